"""Thresholds compiled to rows whose form u, with some noise, must lie between two bounds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..blocks import Blocks
from ..errors import GraphError
from ..expressions import Expression, GaussianVariable, Real, Threshold
from ..factors import Heard
from ..frames import Scope
from ..indexing import Selection, positions
from ..logs import IMPOSSIBLE
from ..plates import Reach
from ..variables import Nodes, Variable, parents_of
from .forms import Monomials
from .mixing import Mixing
from .rows import Offsets, Piece, frames_of, on_grid
from .truncated import truncated

HOPELESS = -1e12
"""The log of a chance so small that it comes from thresholds that contradict each other."""


@dataclass(eq=False)
class Bounded:
    """A threshold's ``piece``, and the ``(values + 1, rows)`` ``bounds`` around each value that it may take.

    Attributes:
        noise: ``(rows,)`` the variance of the variables that are folded in.
        folded: For each of those, where it starts in the vector of all, its coefficient, its variance and its mean.
        levels: Joins the rows to the beliefs, if the value is latent. Otherwise there is one value.
    """

    piece: Piece
    bounds: np.ndarray
    noise: np.ndarray | float = 0.0
    folded: list[tuple[int, np.ndarray, np.ndarray, Monomials]] = field(default_factory=list)
    levels: Mixing | None = None

    def within(self, centre: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, ...]:
        """``(values, rows)`` the log mass, mean and variance between each two bounds, in standard units."""
        bounds = (self.bounds - centre) / np.sqrt(variance + self.noise + 1e-100)
        found = truncated(bounds[:-1].ravel(), bounds[1:].ravel())
        mass, mean, spread = (own.reshape(len(bounds) - 1, -1) for own in found)
        possible = mass > HOPELESS
        if not possible.all():
            if not possible.any(axis=0).all():
                raise GraphError(
                    f"the observed value of {self.piece.name!r} at position "
                    f"{self.piece.instances[np.argmin(possible.any(axis=0))]} is impossible: other observations "
                    "contradict it. If they are noisy, cut a Gaussian that adds noise for each instance"
                )
            return np.where(possible, mass, IMPOSSIBLE), np.where(possible, mean, 0), np.where(possible, spread, 1)
        return mass, mean, spread

    def matched(self, centre: np.ndarray, variance: np.ndarray, heard: Heard) -> tuple[np.ndarray, ...]:
        """``(rows,)`` the same, averaged over the beliefs about the value."""
        mass, mean, spread = self.within(centre, variance)
        if self.levels is None:
            return mass[0], mean[0], spread[0]
        beliefs = self.levels.sums(heard).reshape(mass.shape[::-1]).T
        overall = (beliefs * mean).sum(axis=0)
        return (beliefs * mass).sum(axis=0), overall, (beliefs * (spread + (mean - overall) ** 2)).sum(axis=0)


def private_variables(graph: Nodes) -> dict[Real, Variable]:
    """The latent Gaussians that only a threshold uses, each instance once, such as performances in a game."""
    users: dict[Real, list[tuple[Variable | Real, bool]]] = {}
    for node in graph.drawn:
        for n, monomial in ((n, m) for n, expression in enumerate(node.inputs) for m in expression.monomials):
            for use in monomial.uses:
                direct = use.node.per is node.per and all(selector is node.per for selector in use.given)
                users.setdefault(use.node, []).append((node, direct and n == 0 and len(monomial.uses) == 1))
    return {
        node: own[0][0]
        for node, own in users.items()
        if len(own) == 1 and own[0][1] and isinstance(own[0][0], Variable) and node.observed is None
    }


def foldable(graph: Nodes) -> list[Real]:
    """The private variables whose noise is fixed. Adding it to their thresholds' is exact, and spares messages."""
    return [
        node
        for node, user in private_variables(graph).items()
        if not node.inputs[1].uses and all(parent.fully_observed for parent in parents_of(node)) and not _split(user)
    ]


def threshold_pieces(
    variable: Variable, instances: Selection, blocks: Blocks, offsets: Offsets, folded: Mapping[Real, int]
) -> Iterator[Bounded]:
    """Its rows. Between learned cuts an observation has two: one above the lower cut, and one below the upper."""
    source, listed = variable.source, positions(instances, variable.per.size)
    assert isinstance(source, Threshold)
    if variable in blocks.of and _split(variable):
        raise GraphError(
            f"{variable.name!r} has several learned cuts, so it can be observed or predicted, but not a latent that "
            "others depend on: make a threshold for each cut"
        )
    seen = np.zeros(0, int) if variable in blocks.of else np.asarray(variable.observed)[listed]
    if not source.learned:
        yield from _pieces(variable, source.x, source.cuts, listed, seen, blocks, offsets, folded)
    for n, cut in enumerate(source.cuts if source.learned else ()):
        near = (seen == n) | (seen == n + 1)
        own = listed if variable in blocks.of else listed[near]
        yield from _pieces(variable, source.x - cut, [Expression(())], own, seen[near] - n, blocks, offsets, folded)


def _split(variable: Variable) -> bool:
    return isinstance(variable.source, Threshold) and variable.source.learned and len(variable.source.cuts) > 1


def _pieces(
    variable: Variable,
    x: Expression,
    cuts: Sequence[Expression],
    instances: np.ndarray,
    seen: np.ndarray,
    blocks: Blocks,
    offsets: Offsets,
    folded: Mapping[Real, int],
) -> Iterator[Bounded]:
    form, inner = Expression(()), []
    for monomial in x.monomials:
        node = monomial.uses[0].node if monomial.uses else None
        if isinstance(node, GaussianVariable) and node in folded:
            inner.append((node, Expression((replace(monomial, uses=()),))))
            form += inner[-1][1] * node.mean
        else:
            form += Expression((monomial,))
    every = [form, *cuts, *(node.precision for node, _ in inner)]
    for frame in frames_of(variable.name, variable.per, every, blocks, instances):
        count = len(instances)
        bounds = [
            np.full(count, -np.inf),
            *(on_grid(cut, frame, offsets).constant for cut in cuts),
            np.full(count, np.inf),
        ]
        if np.any(np.diff(bounds, axis=0) <= 0):
            raise GraphError(f"the cuts of {variable.name!r} must rise")
        piece = Piece(variable.name, instances, on_grid(form, frame, offsets), Monomials(np.ones(count)))
        bounded = Bounded(piece, np.array(bounds))
        if variable in blocks.of:
            scope = Scope(variable.name, variable.per, blocks, [Reach(variable.per, ())], Reach(variable, ()))
            levels = next(scope.frames(instances, 1))
            bounded.levels = Mixing(levels, np.ones((1, len(levels.entries.row))))
        else:
            bounded.bounds = np.take_along_axis(bounded.bounds, np.array([seen, seen + 1]), axis=0)
        for node, numbers in inner:
            coefficient, precision = (on_grid(own, frame, offsets).constant for own in (numbers, node.precision))
            bounded.noise = bounded.noise + coefficient**2 / precision
            bounded.folded.append((folded[node], coefficient, 1 / precision, on_grid(node.mean, frame, offsets)))
        yield bounded
