"""A graph's Gaussian and Gamma variables, numbered, started and compiled for an algorithm."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..errors import GraphError
from ..expressions import GammaVariable, GaussianVariable, Real
from ..indexing import Selection, distinct, positions
from ..informed import Informed
from ..logs import normalise
from ..plates import Plate, Reach, reaches_of
from ..sources import numbers
from ..variables import Variable, parents_of
from .beliefs import Reals, Vector
from .bounded import Bounded
from .ep import Propagated
from .predictions import Moments, Predictor
from .rows import Piece, density_pieces
from .thresholds import foldable, order_pieces, private_variables, threshold_pieces
from .vmp import MeanField
from .weights import MOST_WEIGHTS, Covariance, Weight, find_weights

THRESHOLDS_PER_RUN = 2**16
"""Few enough that the many arrays of their moments stay in cache."""


def taking_part(informed: Informed) -> list[Variable | Real]:
    """The continuous factors in a run: the variables and thresholds that have an informed instance."""
    nodes = [node for node in informed.graph.drawn if node.inputs]
    return [node for node in nodes if len(informed.split(node)[1]) < node.per.size]


def refusal(informed: Informed, algorithm: str) -> str | None:
    """Why the algorithm of this name cannot serve the continuous factors, or None if it can."""
    private, of = private_variables(informed.graph), informed.blocks.of
    for node in taking_part(informed):
        monomials = [monomial for expression in node.inputs for monomial in expression.monomials]
        latent = [[use for use in monomial.uses if not use.node.seen.all()] for monomial in monomials]
        reason = None
        if algorithm not in ("vmp", "ep"):
            reason = "which is continuous: use VMP or EP"
        elif algorithm == "vmp" and isinstance(node, Variable):
            used = [use.node for expression in node.inputs for use in expression.uses]
            if node in of:
                reason = "a threshold that other variables depend on: use EP"
            elif len(used) != 1 or used[0] not in private or not _nonzero(node, used[0]):
                reason = "unless its cuts are fixed and it cuts one Gaussian of its own plate, which nothing else uses"
        elif algorithm == "ep":
            own = isinstance(node, Real) and not node.seen.all()
            own_latent = own and any(
                use.node is node for user in informed.graph.drawn for e in user.inputs for use in e.uses
            )
            choosers = [parent for parent in parents_of(node) if not parent.fully_observed]
            if any(len(m.uses) > 1 and isinstance(m.uses[0].node, GaussianVariable) for m in monomials):
                reason = "which multiplies two variables: use VMP"
            elif any(len(uses) + (own_latent and isinstance(node, GammaVariable)) > 1 for uses in latent):
                reason = "which joins two latent Gamma variables: use VMP"
            elif choosers and (own_latent or any(latent) or len({of.get(parent) for parent in choosers}) > 1):
                reason = f"in which the latent {choosers[0].name!r} chooses beside other latents: use VMP"
        if reason:
            return f"{algorithm.upper()} cannot serve {node.name!r}, {reason}"
    return None


class Continuous:
    """The numbering of a graph's Gaussian and Gamma instances.

    Those that others use come first, at ``offsets``, and take part in the passes. The ``folded`` ones follow.
    """

    def __init__(self, informed: Informed, algorithm: str) -> None:
        if reason := refusal(informed, algorithm):
            raise GraphError(reason)
        self.informed, self.exact, self.nodes = informed, algorithm == "ep", taking_part(informed)
        used = {use.node for node in self.nodes for expression in node.inputs for use in expression.uses}
        folded = [node for node in foldable(informed.graph) if node in used and self.exact]
        held = [node for node in informed.graph.reals.values() if node in used and node not in folded]
        starts = np.cumsum([0, *(node.per.size for node in (*held, *folded))]).tolist()
        self.offsets = dict(zip(held, starts, strict=False))
        self.folded, self.size = dict(zip(folded, starts[len(held) :], strict=False)), starts[-1]
        self.products, bounded = self._products(), {} if self.exact else private_variables(informed.graph)
        self.colours = self._colours(bounded)
        alone = [node for node in held if not self.products.get(node) and node not in bounded]
        self.weights = find_weights((node for node in self.nodes if node not in folded), set(alone), folded)
        taught = [(node, informed.masks[node] & ~node.seen) for node in held if isinstance(node, GaussianVariable)]
        few = self.exact and sum(int(mask.sum()) for _, mask in taught) <= MOST_WEIGHTS
        every = [(node.name, at) for node, mask in taught if few for at in np.flatnonzero(mask).tolist()]
        self.joint = [own for own in (self.weights, every) if own]

    def build(
        self,
        parts: int,
        share: Callable[[Plate, Selection, Sequence[Reach] | None], Sequence[Selection]],
        given: Mapping[str, Any],
        rng: np.random.Generator,
    ) -> tuple[list[Reals], np.ndarray]:
        """The factors of each part, as ``share`` deals a plate's instances out, and the part that owns each latent."""
        vector, blocks = self._vector(given, rng), self.informed.blocks
        pieces: list[list[Piece]] = [[] for _ in range(parts)]
        bounded: list[list[Bounded]] = [[] for _ in range(parts)]
        owner = np.full(len(vector.ids), -1)
        for node in (node for node in self.nodes if node not in self.folded):
            if isinstance(node, Variable) and node not in blocks.of:
                bounded[0] += order_pieces(node, self.informed.teaching(node), blocks, self.offsets)
            for part, instances in enumerate(share(node.per, self.informed.teaching(node), self._keys(node))):
                if isinstance(node, Variable):
                    listed = positions(instances, node.per.size)
                    for run in np.split(listed, range(THRESHOLDS_PER_RUN, len(listed), THRESHOLDS_PER_RUN)):
                        bounded[part] += threshold_pieces(node, run, blocks, self.offsets, self.folded)
                    continue
                # EP's site on a latent precision beside a latent mean is for one observation.
                pool = not (self.exact and all(expression.uses for expression in node.inputs))
                pieces[part] += density_pieces(node, instances, blocks, self.offsets, pool)
                if node in self.offsets:
                    owner[self.offsets[node] + positions(instances, node.per.size)] = part
        built: list[Reals] = []
        for own, cuts in zip(pieces, bounded, strict=True):
            used = [
                ids for piece in (*own, *(piece for cut in cuts for piece in cut.pieces)) for ids in piece.variables
            ]
            used += [ids for cut in cuts for *_, mean in cut.folded for ids in mean.variables]
            ids = distinct(np.concatenate([np.zeros(0, int), *used]), len(vector.ids))[0]
            place = np.zeros(len(vector.ids), int)
            place[ids] = np.arange(len(ids))
            built.append((Propagated if self.exact else MeanField)(vector.part(ids), own, cuts, place))
        return built, np.where(vector.group < 0, -1, owner)

    def gathered(self, results: Iterable[Any]) -> tuple[dict[str, Moments], Covariance]:
        """Each variable's moments, NaN where no part inferred them, and the covariance for predictions."""
        mean, variance = np.full((2, self.size), np.nan)
        precisions = [np.zeros((len(own), len(own))) for own in self.joint]
        for (ids, *own), curvatures in results:
            mean[ids], variance[ids] = own
            precisions = [total + more for total, more in zip(precisions, curvatures, strict=True)]
        covariances = [Covariance(*own) for own in zip(self.joint, precisions, strict=True)] or [Covariance()]
        if self.weights:
            variance[self._ids(self.weights)] = covariances[0].matrix.diagonal()
        spans = {node: slice(first, first + node.per.size) for node, first in (self.offsets | self.folded).items()}
        return {node.name: (mean[span], variance[span]) for node, span in spans.items()}, covariances[-1]

    def _keys(self, node: Variable | Real) -> list[Reach] | None:
        """The plates by which EP pools a factor's instances. A pool that was split between parts would be a loop."""
        monomials = [monomial for expression in node.inputs for monomial in expression.monomials]
        if not self.exact or isinstance(node, Variable) or node in self.offsets or len(node.inputs[0].uses) < 2:
            return None
        if any(monomial.coefficient.ndim and monomial.uses for monomial in monomials):
            return None
        return [reach for reach in reaches_of(node.inputs[0].given, node.per) if isinstance(reach.node, Plate)]

    def _ids(self, instances: Sequence[Weight]) -> list[int]:
        return [self.offsets[self.informed.graph.reals[name]] + at for name, at in instances]

    def _vector(self, given: Mapping[str, Any], rng: np.random.Generator) -> Vector:
        """Each instance at its prior, or where ``given`` starts it."""
        blocks, products = self.informed.blocks, self.products

        @cache
        def prior(node: Real) -> Moments:
            mean, variance, _ = even.variable(node, slice(None))
            # Two factors that both start at zero would hold each other there.
            partners = [other for other in products.get(node, ()) if self.offsets[other] < self.offsets[node]]
            if node.name in given:
                start = _start(node, given[node.name])
                mean = np.where(np.isnan(start), mean, start)
            elif isinstance(node, GaussianVariable) and any(not prior(other)[0].all() for other in partners):
                mean = np.where(mean == 0, rng.normal(size=len(mean)) * np.sqrt(variance), mean)
            if node.observed is None:
                return mean, variance
            return np.where(node.seen, node.observed, mean), np.where(node.seen, 0, variance)

        even = Predictor(blocks, lambda b: _even(blocks[b]), list(self.offsets), prior, Covariance(), cautious=False)
        colours = self.colours
        each = [(*prior(node), np.where(node.seen, -1, colours[node])) for node in self.offsets]
        mean, variance, group = (np.concatenate([np.zeros(0, int), *(own[n] for own in each)]) for n in range(3))
        gaussians, gammas = (
            sorted({colour for node, colour in colours.items() if isinstance(node, family) and not node.seen.all()})
            for family in (GaussianVariable, GammaVariable)
        )
        joint = np.full((len(mean), len(self.joint)), -1)
        for numbers_of_set, own in zip(joint.T, self.joint, strict=True):
            numbers_of_set[self._ids(own)] = np.arange(len(own))
        return Vector(
            np.arange(len(mean)),
            mean * 1.0,
            variance * 1.0,
            group,
            joint,
            list(map(len, self.joint)),
            (gaussians, gammas),
        )

    def _products(self) -> dict[Real, list[Real]]:
        """For each variable, those that it multiplies."""
        found: dict[Real, list[Real]] = {}
        for node in self.nodes:
            for monomial in (monomial for expression in node.inputs for monomial in expression.monomials):
                own = [node] if isinstance(node, GammaVariable) and node in self.offsets else []
                factors = [*own, *(use.node for use in monomial.uses)]
                for factor in factors:
                    found.setdefault(factor, []).extend(other for other in factors if other is not factor)
        return found

    def _colours(self, bounded: Container[Real]) -> dict[Real, int]:
        """Each variable's group: the first of its family's with none that it multiplies."""
        colours: dict[Real, int] = {}
        count = len(self.offsets)
        for n, node in enumerate(self.offsets):
            taken = {colours.get(other) for other in self.products.get(node, ())}
            first = 2 * count if isinstance(node, GammaVariable) else count
            free = next(colour for colour in range(first, first + count) if colour not in taken)
            # A bounded variable has a group of its own, which moves first, so that the rest start from its bounds.
            colours[node] = n if node in bounded else free
        return colours


def _nonzero(threshold: Variable, node: Real) -> bool:
    """Whether a variable counts in every instance of what a threshold cuts."""
    monomials = (m for m in threshold.inputs[0].monomials if m.uses)
    return all(m.coefficient.all() and all(options.all() for _, options in m.picks) for m in monomials)


def _even(block: Any) -> np.ndarray:
    return normalise(np.zeros((block.rows, block.width)), block.candidates.instance if block.candidates else None)


def _start(node: Real, given: Any) -> np.ndarray:
    start = np.atleast_1d(numbers(given, f"the start of {node.name!r}"))
    if start.shape != node.shape:
        raise GraphError(f"the start of {node.name!r} has shape {start.shape}, but needs {node.shape}")
    if np.isinf(start).any() or (isinstance(node, GammaVariable) and (start <= 0).any()):
        raise GraphError(f"the start of {node.name!r} must be finite, and for a Gamma variable positive")
    return start.ravel()
