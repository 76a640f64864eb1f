"""A compiled factor: a sparse incidence between latent rows and keys, and a grid of states for each key.

A factor's instances differ only in their *key*, the combination of everything that they index by other than the
states of their main block. For ``confusion[workers, truth]`` a key is a (worker, label) pair. All work on tables is
done once for each key, and the work for each instance is two sparse products.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import ClassVar

import numpy as np
from scipy.sparse import coo_array

from .indexing import Selection, positions
from .logs import lift, project

CACHED_CELLS, BANDS = 2**19, 6

Heard = Callable[[int], np.ndarray]
"""Gives a block's ``(rows, width)`` beliefs, or in EP's discrete factors, their logs."""


@dataclass(frozen=True, eq=False)
class Term:
    """The cells of one table that a factor reaches.

    Attributes:
        cells, rows: The distinct cells and rows, as flat positions in the table.
        row: Each cell's place in ``rows``.
        index: The place in ``cells`` for each point of the factor's grid, flat; None if that is the point's own.
        values: How many cells a row of the table has.
    """

    table: str
    cells: np.ndarray
    rows: np.ndarray
    row: np.ndarray
    index: np.ndarray | None
    values: int
    expectations: ClassVar[int] = 2
    """How many arrays it reads from its table: pseudo-counts, and their rows' totals."""

    def to_grid(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        return (values if self.index is None else values.take(self.index)).reshape(shape)

    def to_cells(self, grid: np.ndarray) -> np.ndarray:
        return grid.ravel() if self.index is None else np.bincount(self.index, grid.ravel(), len(self.cells))


@dataclass(frozen=True, eq=False)
class Other:
    """A further latent instance in a factor, with each key's ``instance`` of it and the ``states`` seen."""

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
        passive: Whether nothing observed depends on these instances. They are then predicted, and teach nothing.
        chained: Whether it is a chain's transition, whose states are the pairs (value before, value).
    """

    name: str
    block: int
    shape: tuple[int, int, int]
    projection: np.ndarray | None
    others: tuple[Other, ...]
    terms: tuple[Term, ...] = ()
    branches: tuple[tuple[int, ...], ...] = ()
    known: tuple[np.ndarray | None, ...] = ()
    outcomes: int = 1
    passive: bool = False
    chained: bool = False

    @property
    def blocks(self) -> list[int]:
        """The main block, and the others. A factor on two instances of one block lists it twice."""
        return [self.block, *(other.block for other in self.others)]

    @cached_property
    def zeros(self) -> np.ndarray | None:
        """The points of the grid that no table can make possible, or None if there is none."""
        fixed = [known == 0 for known in self.known if known is not None]
        zeros = reduce(np.logical_and, fixed) if fixed and len(fixed) == len(self.known) else None
        return zeros if zeros is not None and zeros.any() else None

    @property
    def plain(self) -> bool:
        """Whether it is a single table row, with no switch and no known distribution."""
        return self.branches == ((0,),) and self.known[0] is None

    @property
    def rows_apart(self) -> bool:
        """Whether states lie in one table row only in runs of ``outcomes``. Logic can send several to one row."""
        rows = self.terms[0].to_grid(self.terms[0].row, self.shape)[:, :, :: self.outcomes]
        return bool(np.diff(np.sort(rows)).all())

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

    def banded(self, width: int) -> Incidence:
        """With the entries in a few bands of keys, if ``width`` numbers for each key would not stay in cache.

        A product then works on one band of the table at a time, and still passes through the rows in order.
        """
        if self.shape[1] * width < CACHED_CELLS or len(self.key) < self.shape[1]:
            return self
        order = np.argsort((self.key // (self.shape[1] // BANDS + 1)).astype(np.uint8), kind="stable")
        return self.part(order, self.row[order], self.shape[0])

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


@lru_cache(maxsize=4)
def _ones(bits: int) -> np.ndarray:
    """Unweighted matrices share their values, which halves the wiring."""
    return np.ones(2**bits)
