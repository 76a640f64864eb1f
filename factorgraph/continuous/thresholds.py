"""Thresholds compiled to bounded rows, with the Gaussians that only they use folded in as noise."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..blocks import Blocks
from ..errors import GraphError
from ..expressions import Expression, GaussianVariable, Real, Threshold
from ..frames import Scope
from ..indexing import Selection, positions
from ..plates import Reach
from ..variables import Nodes, Variable, parents_of
from .bounded import Bounded, Folded
from .forms import Monomials
from .mixing import Mixing
from .rows import Offsets, Piece, frames_of, on_grid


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
    """The private variables whose noise can join their threshold's, which is exact and spares their messages.

    Its precision must be fixed or, for one variable of a threshold, a multiple of one latent Gamma.
    """
    found, learning = [], set()
    for node, user in private_variables(graph).items():
        precision = node.inputs[1]
        learned = len(precision.uses) == len(precision.monomials) == 1 and precision.uses[0].node.observed is None
        if all(p.fully_observed for p in parents_of(node)) and (
            not precision.uses or (learned and user not in learning)
        ):
            found.append(node)
            learning |= {user} if learned else set()
    return found


def threshold_pieces(
    variable: Variable, instances: Selection, blocks: Blocks, offsets: Offsets, folded: Mapping[Real, int]
) -> Iterator[Bounded]:
    """The rows of some of a threshold's instances."""
    source, listed = variable.source, positions(instances, variable.per.size)
    assert isinstance(source, Threshold)
    if variable in blocks.of and source.learned and len(source.cuts) > 1:
        raise GraphError(
            f"{variable.name!r} has several learned cuts, so it can be observed or predicted, but not a latent that "
            "others depend on: make a threshold for each cut"
        )
    seen = np.zeros(len(listed), int) if variable in blocks.of else np.asarray(variable.observed)[listed]
    x, cuts, zero, last = source.x, source.cuts, Expression(()), len(source.cuts)
    pieces = partial(_pieces, variable, blocks, offsets, folded)
    if not source.learned or last == 1:
        yield from pieces(x - cuts[0], [zero], listed, seen) if source.learned else pieces(x, cuts, listed, seen)
        return
    for value, own in ((value, listed[seen == value]) for value in range(last + 1)):
        if value in (0, last):
            yield from pieces(x - cuts[min(value, last - 1)], [zero], own, np.full(len(own), value > 0, int))
            continue
        middle, half = (cuts[value] + cuts[value - 1]) / 2, (cuts[value] - cuts[value - 1]) / 2
        for bounded in pieces(x - middle, [zero - 1, zero + 1], own, np.ones(len(own), int)):
            gap = on_grid(half, next(frames_of(variable.name, variable.per, [half], blocks, own)), offsets)
            yield replace(bounded, gap=Piece(variable.name, own, gap, Monomials(np.ones(len(own)))))


def order_pieces(variable: Variable, instances: Selection, blocks: Blocks, offsets: Offsets) -> Iterator[Bounded]:
    """A row for each two learned cuts between which nothing was observed, since nothing else holds them in order."""
    source = variable.source
    assert isinstance(source, Threshold)
    for value in range(1, len(source.cuts)) if source.learned and variable.observed is not None else ():
        gap = source.cuts[value] - source.cuts[value - 1]
        for frame in frames_of(variable.name, variable.per, [gap], blocks, instances, each=False):
            between = np.bincount(frame.entries.key, np.asarray(variable.observed)[frame.instances] == value)
            own = frame.key_instances[between == 0]
            yield from _pieces(variable, blocks, offsets, {}, gap, [Expression(())], own, np.ones(len(own), int))


def _pieces(
    variable: Variable,
    blocks: Blocks,
    offsets: Offsets,
    folded: Mapping[Real, int],
    x: Expression,
    cuts: Sequence[Expression],
    instances: np.ndarray,
    seen: np.ndarray,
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
            coefficient, precision = on_grid(numbers, frame, offsets).constant, on_grid(node.precision, frame, offsets)
            piece.scale = precision if precision.terms else piece.scale
            fixed = precision.terms[0][0] if precision.terms else precision.constant
            mean = on_grid(node.mean, frame, offsets)
            bounded.folded.append(Folded(folded[node], coefficient, fixed, bool(precision.terms), mean))
        yield bounded
