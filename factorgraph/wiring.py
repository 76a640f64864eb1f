"""Wiring: the draws of a categorical variable, compiled to factors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from .blocks import Blocks
from .errors import GraphError
from .factors import Factor, Incidence, Term
from .frames import Frame, Scope
from .indexing import distinct, flat_index, positions
from .plates import Reach, reaches_of
from .sources import Known, Row, Switch, Table, require_probabilities
from .variables import Chain, Draw


def scope_of(draw: Draw, blocks: Blocks, passive: bool = False, values: np.ndarray | None = None) -> Scope:
    """What a draw is indexed by. ``values`` stand in for the variable's own."""
    variable, given = draw.variable, reaches_of(draw.source.given, draw.variable.per)
    held = variable in blocks.of and values is None
    before = None
    if held and isinstance(variable, Chain) and blocks[blocks.of[variable]].chain is variable:
        before = variable.before if variable.before in given else None
    own, leads = Reach(variable, ()), passive or before is not None
    return Scope(variable.name, variable.per, blocks, given, own, values, before, leads)


def wire(draw: Draw, blocks: Blocks, passive: bool = False) -> Iterator[tuple[Factor, Incidence]]:
    """Compile a draw. An observation that no state of its parents allows is an error."""
    variable = draw.variable
    for frame in scope_of(draw, blocks, passive).frames(draw.instances, len(variable.rows)):
        if not len(frame.entries.row):
            continue
        factor = replace(with_terms(draw, frame), passive=passive)
        weight = None if variable.weights is None or passive else variable.weights[frame.instances]
        if factor.zeros is not None and variable.observed is not None and frame.entries.source is None:
            hopeless = np.asarray(factor.zeros.all(axis=(1, 2)))[frame.entries.key] & (weight is None or weight > 0)
            if hopeless.any():
                at = positions(frame.instances, variable.per.size)[np.argmax(hopeless)]
                raise GraphError(
                    f"the observed value {variable.observed[at]} of {variable.name!r} at position {at} is impossible: "
                    f"{draw.source!r} gives it probability 0"
                )
        yield factor, replace(frame.entries, weight=weight)


def with_terms(draw: Draw, frame: Frame) -> Factor:
    """The frame's factor, with the cells and the known probabilities that each point of its grid multiplies."""
    variable, source = draw.variable, draw.source
    terms: list[Term] = []
    own, branches, known = frame.lookup(Reach(variable, ())), [], []
    for number, branch in enumerate(source.branches if isinstance(source, Switch) else [source]):
        multiplied, fixed = [], None
        taken: list[tuple[Row | Known, np.ndarray]] = [(branch, own)]
        for step, value in [(source.gate, np.asarray(number)), *taken] if isinstance(source, Switch) else taken:
            if isinstance(step, Known):
                chances = step.chances(value, variable.per, frame.lookup)
                require_probabilities(chances, f"the probabilities of {variable.name!r}")
                fixed = chances if fixed is None else fixed * chances
            else:
                index = [selector.value(variable.per, frame.lookup) for selector in step.given]
                multiplied.append(len(terms))
                terms.append(_term(step.table, [*index, value], frame.shape))
        branches.append(tuple(multiplied))
        known.append(None if fixed is None else np.broadcast_to(fixed, frame.shape).reshape(frame.factor.shape))
    return replace(frame.factor, terms=tuple(terms), branches=tuple(branches), known=tuple(known))


def _term(table: Table, index: Sequence[np.ndarray], shape: tuple[int, ...]) -> Term:
    reached = np.broadcast_to(flat_index(index, table.shape), shape).ravel()
    cells, place = distinct(reached, prod(table.shape))
    repeats = len(cells) < len(reached)
    cells = cells if repeats else reached
    rows, row = distinct(cells // table.over.size, prod(table.shape[:-1]))
    return Term(
        table.name, cells, rows, row.astype(np.intp), place.astype(np.intp) if repeats else None, table.over.size
    )
