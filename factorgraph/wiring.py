"""Wiring: a variable's factor, compiled to a sparse incidence between latent rows and keys.

A factor's instances differ only in their *key*, the combination of everything that they index by other than the
states of their main block. For ``confusion[workers, truth]`` a key is a (worker, label) pair. All work on tables is
done once for each key, and the work for each instance is two sparse products.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from math import prod
from typing import ClassVar

import numpy as np
from scipy.sparse import coo_array

from .blocks import Block, lift, project
from .indexing import Selection, combinations, distinct, expand, flat_index, positions, representatives
from .memory import require_memory
from .plates import Plate, Route
from .variables import Known, Reach, Row, Switch, Table, Variable, range_of

BYTES_PER_CELL = 160
BYTES_PER_STATE = 24
BYTES_PER_ENTRY = 24


@dataclass(frozen=True, eq=False)
class Term:
    """The cells of one table that a factor reaches.

    Attributes:
        cells, rows: The distinct cells and rows, as flat positions in the table.
        row: Each cell's place in ``rows``.
        index: The place in ``cells`` for each point of the factor's grid, flat; None if that is the point's own.
    """

    table: str
    cells: np.ndarray
    rows: np.ndarray
    row: np.ndarray
    index: np.ndarray | None
    expectations: ClassVar[int] = 2
    """How many arrays it reads from its table: pseudo-counts, and their rows' totals."""

    def to_grid(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return (values if self.index is None else values.take(self.index)).reshape(shape)

    def to_cells(self, grid: np.ndarray) -> np.ndarray:
        return grid.ravel() if self.index is None else np.bincount(self.index, grid.ravel(), len(self.cells))


@dataclass(frozen=True, eq=False)
class Other:
    """A second block in a factor, with each key's ``instance`` of it and the ``states`` that the factor sees."""

    block: int
    instance: np.ndarray
    states: int
    projection: np.ndarray | None

    @cached_property
    def summing(self) -> coo_array:
        """``(instances up to the last one reached, keys)``"""
        return coo_array((np.ones(len(self.instance)), (self.instance, np.arange(len(self.instance)))))


@dataclass(frozen=True, eq=False)
class Factor:
    """The distribution of one variable, on a grid of ``shape`` = (keys, joint states of others, states of the block).

    Attributes:
        block: The main block, the first in update order, and ``projection`` the members of it that the factor sees.
        terms: The tables' cells, and ``branches`` the terms that multiply in each branch of a switch.
        known: Each branch's fixed probabilities on the grid, if it has any.
        outcomes: How many neighbouring states differ only in the variable's own value: 1 if that is observed.
    """

    name: str
    block: int
    shape: tuple[int, int, int]
    projection: np.ndarray | None
    others: tuple[Other, ...]
    terms: tuple[Term, ...]
    branches: tuple[tuple[int, ...], ...]
    known: tuple[np.ndarray | None, ...]
    outcomes: int

    @property
    def plain(self) -> bool:
        """Whether it is a single table row, with no switch and no known distribution."""
        return self.branches == ((0,),) and self.known[0] is None

    def branch_chances(self, chances: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each branch's probability on the grid, from the probabilities of each term's cells."""
        grids = [term.to_grid(own, self.shape) for term, own in zip(self.terms, chances, strict=True)]
        return [
            reduce(np.multiply, [*(grids[term] for term in terms), *([] if known is None else [known])])
            for terms, known in zip(self.branches, self.known, strict=True)
        ]

    def message_to(self, other: Other, logs: np.ndarray, beliefs: Mapping[int, np.ndarray]) -> np.ndarray:
        """``(rows, width)`` for another block, from ``(keys, joint states of others)`` logs and all their beliefs."""
        if len(self.others) > 1:
            logs = (logs * self.joint_of_others(beliefs, other)).reshape(len(logs), *(o.states for o in self.others))
            logs = np.einsum(logs, range(logs.ndim), [0, 1 + self.others.index(other)])
        total = np.zeros((len(beliefs[other.block]), other.states))
        total[: other.summing.shape[0]] = times(other.summing, logs)
        return lift(total, other.projection)

    def joint_of_others(self, beliefs: Mapping[int, np.ndarray], without: Other | None = None) -> np.ndarray:
        """``(keys, joint states of others)`` the product of their beliefs, with ones in place of ``without``."""
        each = [
            np.broadcast_to(1.0, (self.shape[0], other.states))
            if other is without
            else project(beliefs[other.block], other.projection).take(other.instance, axis=0)
            for other in self.others
        ]
        joint = each[0] if each else np.ones((self.shape[0], 1))
        for own in each[1:]:
            joint = (joint[:, :, None] * own[:, None, :]).reshape(len(own), joint.shape[1] * own.shape[1])
        return joint


@dataclass(frozen=True, eq=False)
class Incidence:
    """Entries of a ``shape`` = (latent rows, keys) sparse matrix.

    Each factor instance has one entry, or a run of one for each candidate. With candidates, ``source`` numbers the
    factor instance of each entry and ``instance`` its latent instance.
    """

    shape: tuple[int, int]
    row: np.ndarray
    key: np.ndarray
    weight: np.ndarray | None = None
    source: np.ndarray | None = None
    instance: np.ndarray | None = None

    def part(self, entries: Selection, row: np.ndarray, rows: int) -> Incidence:
        """Some of the entries, on renumbered rows."""
        extras = (None if array is None else array[entries] for array in (self.weight, self.source, self.instance))
        return Incidence((rows, self.shape[1]), row, self.key[entries], *extras)

    def to_rows(self, values: np.ndarray) -> np.ndarray:
        """``(rows, width)`` from ``(keys, width)``: each row's weighted sum over its entries."""
        if not self._same_for_all:
            return times(self.matrix, values)
        # Tiling in two steps copies long runs, which is many times faster than a row at a time.
        return np.tile(np.tile(values[0], 64), self.shape[0] // 64 + 1).reshape(-1, values.shape[1])[: self.shape[0]]

    def to_keys(self, values: np.ndarray) -> np.ndarray:
        """``(keys, width)`` from ``(rows, width)``: each key's weighted sum over its entries."""
        return (self.matrix.data @ values)[None] if self._same_for_all else times(self.transposed, values)

    @cached_property
    def _same_for_all(self) -> bool:
        """Whether each row has one entry, of one key, as in the factor of a latent's own prior."""
        whole = self.shape == (len(self.row), 1) and self.weight is None
        return whole and bool(np.all(self.row[1:] > self.row[:-1]))

    # Coordinate products beat compressed rows, whose loop over a few entries a row defeats branch prediction.
    @cached_property
    def matrix(self) -> coo_array:
        """``(rows, keys)``"""
        return self._matrix(self.row, self.key, self.shape)

    @cached_property
    def transposed(self) -> coo_array:
        """``(keys, rows)``"""
        return self._matrix(self.key, self.row, self.shape[::-1])

    @cached_property
    def onto_rows(self) -> coo_array:
        """``(rows, entries)``"""
        return self._matrix(self.row, positions(slice(None), len(self.row)), (self.shape[0], len(self.row)))

    @cached_property
    def onto_keys(self) -> coo_array:
        """``(keys, entries)``"""
        return self._matrix(self.key, positions(slice(None), len(self.key)), (self.shape[1], len(self.key)))

    def _matrix(self, down: np.ndarray, across: np.ndarray, shape: tuple[int, ...]) -> coo_array:
        values = _ones(len(down).bit_length())[: len(down)] if self.weight is None else self.weight
        return coo_array((values, (down, across)), shape=shape)


def times(matrix: coo_array, values: np.ndarray) -> np.ndarray:
    """``matrix @ values``, always with two axes."""
    return np.reshape(matrix @ values, (matrix.shape[0], values.shape[1]))


def blocks_of(variable: Variable, blocks: Sequence[Block], with_itself: bool = True) -> list[int]:
    """The blocks that a variable's factor joins, the main one first."""
    joined = {*variable.parents, *[variable] * with_itself}
    return [b for b, block in enumerate(blocks) if joined.intersection(block.members)] or [len(blocks) - 1]


def factor_instances(variable: Variable, blocks: Sequence[Block]) -> Selection:
    """The instances of a variable that take part: all, or for one that nothing depends on, those observed."""
    if variable.fully_observed or any(variable in block.members for block in blocks):
        return slice(0, variable.per.size)
    return slice(0, 0) if variable.observed is None else np.flatnonzero(variable.observed >= 0)


def wire(
    variable: Variable, blocks: Sequence[Block], instances: Selection, values: np.ndarray | None = None
) -> tuple[Factor, Incidence]:
    """Compile some instances of a variable's factor. ``values`` stand in for the variable's own."""
    plate, purpose = variable.per, f"inferring {variable.name!r} from {variable.source!r}"
    main, *others = blocks_of(variable, blocks, with_itself=values is None)
    block = blocks[main]
    row, source, instance = plate.follow(block.plate, instances), None, None
    if block.candidates:
        lengths = np.diff(block.candidates.starts)[row]
        require_memory(BYTES_PER_CELL * float(lengths.sum()), purpose)
        source, slots = expand(block.candidates.starts[row], lengths)
        row, instance, instances = slots, row[source], positions(instances, plate.size)[source]

    indices = list(dict.fromkeys(map(variable.reach, [*variable.source.given, variable])))
    itself = variable.reach(variable)
    unknown = [index for index in indices if index != itself or values is None]
    # States lie in their block's own order, so that a factor on all its members needs no projection.
    latents = {b: [i for member in blocks[b].columns for i in unknown if i.node is member] for b in (*others, main)}
    axes = [latent for members in latents.values() for latent in members]

    def coordinate(node: Plate | Variable, route: Route) -> np.ndarray:
        if isinstance(node, Plate):
            return plate.along(route, instances)
        if node is variable and values is not None:
            return values[instances]
        if node.candidates and node in block.members:
            return node.candidates.values[row]
        assert node.observed is not None
        return node.observed[instances if route == () else plate.along(route, instances)]

    # Where each instance has keys of its own, leading with it keeps them in the order of the entries.
    elsewhere = {b: variable.reach(blocks[b].plate) for b in others}
    keyed = [*(i for i in indices if i.node is plate), *elsewhere.values(), *(i for i in indices if i not in axes)]
    columns = {index: coordinate(*index) for index in dict.fromkeys(keyed)}
    key, keys = combinations([(column, range_of(index.node).size) for index, column in columns.items()], len(row))
    sizes = {b: prod(range_of(member.node).size for member in members) for b, members in latents.items()}
    shape = (keys, prod(sizes[b] for b in others), sizes[main])
    cost = BYTES_PER_CELL * prod(shape) * len(variable.rows) + BYTES_PER_STATE * block.rows * block.width
    require_memory(cost + BYTES_PER_ENTRY * len(row), purpose)

    example = representatives(key, keys)
    grid_shape = (keys, *(range_of(latent.node).size for latent in axes))
    key_axis, *state_axes = np.indices(grid_shape, sparse=True)
    grid = {index: column[example][key_axis] for index, column in columns.items()}
    grid.update(zip(axes, state_axes, strict=True))
    terms, branches, known = _branches(variable, grid, grid_shape)
    seen = {b: blocks[b].projection([latent.node for latent in latents[b]]) for b in latents}
    factor = Factor(
        variable.name,
        main,
        shape,
        seen[main],
        tuple(Other(b, columns[elsewhere[b]][example].astype(np.intp), sizes[b], seen[b]) for b in others),
        tuple(terms),
        tuple(branches),
        tuple(None if fixed is None else fixed.reshape(shape) for fixed in known),
        variable.over.size if itself in latents[main] else 1,
    )
    weight = None if variable.weights is None or values is not None else variable.weights[instances]
    return factor, Incidence((block.rows, keys), row, key, weight, source, instance)


def _branches(
    variable: Variable, grid: Mapping[Reach, np.ndarray], shape: tuple[int, ...]
) -> tuple[list[Term], list[tuple[int, ...]], list[np.ndarray | None]]:
    terms: list[Term] = []

    def add(row: Row, value: np.ndarray) -> int:
        terms.append(_term(row.table, [*(grid[variable.reach(index)] for index in row.given), value], shape))
        return len(terms) - 1

    source, own, branches, known = variable.source, grid[variable.reach(variable)], [], []
    for number, branch in enumerate(source.branches if isinstance(source, Switch) else [source]):
        multiplied, fixed = [add(source.gate, np.asarray(number))] if isinstance(source, Switch) else [], None
        if isinstance(branch, Known):
            chances = branch.probability(own, *(grid[variable.reach(index)] for index in branch.given))
            fixed = np.maximum(np.broadcast_to(chances, shape), 1e-100, dtype=float)
        else:
            multiplied.append(add(branch, own))
        branches.append(tuple(multiplied))
        known.append(fixed)
    return terms, branches, known


def _term(table: Table, index: Sequence[np.ndarray], shape: tuple[int, ...]) -> Term:
    reached = np.broadcast_to(flat_index(index, table.shape), shape).ravel()
    cells, place = distinct(reached, prod(table.shape))
    repeats = len(cells) < len(reached)
    cells = cells if repeats else reached
    rows, row = distinct(cells // table.over.size, prod(table.shape[:-1]))
    return Term(table.name, cells, rows, row.astype(np.intp), place.astype(np.intp) if repeats else None)


@lru_cache(maxsize=4)
def _ones(bits: int) -> np.ndarray:
    """Unweighted matrices share their values, which halves the wiring."""
    return np.ones(2**bits)
