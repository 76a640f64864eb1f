"""What follows from the beliefs about a variable's parents: its moments, or a threshold's chances.

A predicted Gaussian is its parents' sum plus noise of its own. Each instance's *loadings* say how much of each inferred
instance and each noise it holds, so that what two instances share cancels or adds up as it should.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr, ndtri, stdtrit

from ..blocks import Blocks
from ..expressions import Expression, GammaVariable, Real, Threshold
from ..factors import Heard
from ..indexing import Selection
from ..plates import Plate
from ..variables import Variable
from .rows import Rows, frames_of, plain_piece, shape_of
from .weights import Covariance

Moments = tuple[np.ndarray, np.ndarray]
"""Flat means and variances."""

HEAVY = 2.0
"""Under a precision of smaller shape, a variance says little or is infinite. The 90% interval is matched instead."""


class Belief(NamedTuple):
    """``(instances,)`` moments, and ``(instances, all instances)`` loadings."""

    mean: np.ndarray
    variance: np.ndarray
    loadings: csr_array


class Predictor:
    """Predicts from categorical beliefs, and from what is ``known`` of some Gaussian and Gamma ``nodes``.

    Args:
        known: A variable's moments, with NaN for the instances that are to be predicted.
        cautious: Without it, Gamma parents are held at their means.
    """

    def __init__(
        self,
        blocks: Blocks,
        heard: Heard,
        nodes: Sequence[Real],
        known: Callable[[Real], Moments],
        covariance: Covariance,
        cautious: bool = True,
    ) -> None:
        self.blocks, self.heard, self.known, self.covariance, self.cautious = blocks, heard, known, covariance, cautious
        starts = np.cumsum([0, *(node.per.size for node in nodes)]).tolist()
        self.first, self.noise = dict(zip((node.name for node in nodes), starts, strict=False)), np.zeros(starts[-1])
        self.beliefs: dict[Real, Belief] = {}

    def belief(self, node: Real) -> Belief:
        """What is known of a variable, and predictions for the rest."""
        if node not in self.beliefs:
            (mean, variance), size, first = self.known(node), node.per.size, self.first[node.name]
            noise = variance
            loadings = csr_array((np.ones(size), np.arange(size) + first, np.arange(size + 1)), (size, len(self.noise)))
            if (missing := np.isnan(mean)).any():
                drawn = self.variable(node, np.flatnonzero(missing))
                mean, variance = np.where(missing, drawn[:2], (mean, variance))
                noise, loadings = (variance - self._variance(drawn.loadings)).clip(0), loadings + drawn.loadings
            self.noise[first : first + size], self.beliefs[node] = noise, Belief(mean, variance, loadings)
        return self.beliefs[node]

    def variable(self, node: Real, instances: Selection) -> Belief:
        """That of a fresh draw, with zeros outside ``instances``. Its loadings leave its own noise out."""
        found = []
        for rows, owner, parents, form in self._rows(node.name, node.per, *node.inputs, instances):
            shape = shape_of(parents.mean[rows.used], parents.variance[rows.used] * self.cautious)
            inverse = 1 / rows.scaled(parents.mean)
            if isinstance(node, GammaVariable):
                # E[1 / x] is shape / (shape - 1) over the mean. E[1 / x²] is its square by (shape - 1) / (shape - 2).
                shape = np.where(shape > 2, shape, np.inf)
                once, twice = (np.exp(rows.log_product(np.log1p(1 / (shape - n)))) for n in (1, 2))
                mean = form.mean * inverse * once
                form = Belief(mean, mean**2 * ((1 + 1 / form.mean) * twice - 1), form.loadings)
            else:
                heavy = (stdtrit(2 * shape.clip(0.01, HEAVY), 0.95) / ndtri(0.95)) ** 2
                widening = np.where(shape < HEAVY, heavy, 1 + 1 / (shape.clip(HEAVY) - 1))
                form = form._replace(variance=form.variance + inverse * np.exp(rows.log_product(np.log(widening))))
            found.append((owner, rows.sums(self.heard)[0], form))
        return self._mixed(found, node.per.size)

    def expression(self, expression: Expression, plate: Plate) -> Belief:
        """That of a sum of monomials, for each instance of a plate."""
        each = self._rows("the expression", plate, expression, Expression(()) + 1, slice(None))
        return self._mixed([(owner, rows.sums(self.heard)[0], form) for rows, owner, _, form in each], plate.size)

    def levels(self, variable: Variable) -> np.ndarray:
        """``(instances, values)`` the chances of a threshold's values."""
        source = variable.source
        assert isinstance(source, Threshold)
        gaps = (self.expression(source.x - cut, variable.per) for cut in source.cuts)
        above = np.minimum.accumulate([ndtr((gap.mean - 1e-150) / np.sqrt(gap.variance + 1e-305)) for gap in gaps])
        return -np.diff(above.T, prepend=1, append=0)

    def _rows(
        self, name: str, plate: Plate, form: Expression, scale: Expression, instances: Selection
    ) -> Iterator[tuple[Rows, np.ndarray, Belief, Belief]]:
        """For each frame: its rows, the instance of each, and the beliefs about their variables and about ``form``."""
        nodes = list(dict.fromkeys(use.node for use in (*form.uses, *scale.uses)))
        offsets = dict(zip(nodes, np.cumsum([0, *(node.per.size for node in nodes)]).tolist(), strict=False))
        parents = self._stacked([self.belief(node) for node in nodes])
        for frame in frames_of(name, plate, [form, scale], self.blocks, instances):
            piece = plain_piece(name, frame, form, scale, offsets)
            rows = Rows([piece], np.arange(len(parents.mean)), len(parents.mean))
            slopes, squared = rows.forms.slopes(parents.mean), rows.forms.squares.products
            loadings = rows.forms.on_edges(slopes) @ parents.loadings
            variance = self._variance(loadings)
            if squared is not None:
                variance += rows.forms.on_edges(squared @ parents.variance / 2) @ parents.variance
            owner = np.repeat(piece.instances, len(variance) // len(piece.instances))
            yield rows, owner, parents, Belief(rows.forms.means(parents.mean, slopes), variance, loadings)

    def _variance(self, loadings: csr_array) -> np.ndarray:
        own = loadings.power(2) @ self.noise + self.covariance.added_to(loadings, self.first, self.noise)
        return own.clip(0)

    def _stacked(self, beliefs: Sequence[Belief]) -> Belief:
        mean, variance, loadings = zip(
            Belief(np.zeros(0), np.zeros(0), csr_array((0, len(self.noise)))), *beliefs, strict=True
        )
        return Belief(np.concatenate(mean), np.concatenate(variance), vstack(loadings, format="csr"))

    def _mixed(self, found: Sequence[tuple[np.ndarray, np.ndarray, Belief]], size: int) -> Belief:
        """Each instance's belief, from its rows' chances and beliefs."""
        owner, chance = (np.concatenate([np.zeros(0, int), *(own[n] for own in found)]) for n in (0, 1))
        rows = self._stacked([belief for *_, belief in found])
        mixing = csr_array((chance * 1.0, (owner, np.arange(len(owner)))), (size, len(owner)))
        mean = mixing @ rows.mean
        return Belief(mean, mixing @ (rows.variance + (rows.mean - mean[owner]) ** 2), mixing @ rows.loadings)
