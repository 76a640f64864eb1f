"""How a table's cells are stored: all of them, or only those that the data reach."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from scipy.special import gammaln

from .indexing import distinct, flat_index, look_up
from .plates import Plate

Index = tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """What a prior needs to know of a table: it has a row for each combination of the ``per`` plates, ``over`` one."""

    name: str
    over: Plate
    per: tuple[Plate, ...]
    sparse: bool | None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(plate.size for plate in self.per), self.over.size)


class Cells:
    """The stored cells of a table, in C order. Values for them are flat arrays.

    Unreached cells keep their prior, and so cancel from every message and from the evidence: sparse storage is exact.
    """

    def __init__(self, table: Layout, ids: np.ndarray | None = None) -> None:
        self.table, self.ids = table, ids
        self.size = prod(table.shape) if ids is None else len(ids)
        self._targets: dict[tuple[int, ...], np.ndarray] = {}
        self.row_ids: np.ndarray | None = None
        if ids is not None:
            self.row_ids, self._row = distinct(ids // table.over.size, prod(table.shape[:-1]))

    @classmethod
    def reaching(cls, table: Layout, reached: Sequence[np.ndarray]) -> Cells:
        """Storage for a table in which factors reach these flat positions."""
        sparse = prod(table.shape) > 4 * sum(map(len, reached)) + 4096 if table.sparse is None else table.sparse
        if not sparse:
            return cls(table)
        return cls(table, distinct(np.concatenate([np.zeros(0, np.int64), *reached]), prod(table.shape))[0])

    @cached_property
    def index(self) -> Index:
        """The cells' position along each plate. The arrays broadcast to ``shape``."""
        return _unravel(self.ids, self.table.shape)

    @cached_property
    def row_index(self) -> Index:
        """The stored rows' position along each ``per`` plate."""
        return _unravel(self.row_ids, self.table.shape[:-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape if self.ids is None else (self.size,)

    def place(self, ids: np.ndarray) -> np.ndarray:
        """Where the cells with these flat positions are stored."""
        return ids if self.ids is None else np.searchsorted(self.ids, ids)

    def row_place(self, ids: np.ndarray) -> np.ndarray:
        """Where the rows with these flat positions are stored."""
        return ids if self.row_ids is None else np.searchsorted(self.row_ids, ids)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """Each stored row's sum."""
        if self.row_ids is None:
            return values.reshape(-1, self.table.over.size) @ np.ones(self.table.over.size)
        return np.bincount(self._row, values, len(self.row_ids))

    def per_cell(self, row_values: np.ndarray) -> np.ndarray:
        """Each stored row's value, for each of its cells."""
        return np.repeat(row_values, self.table.over.size) if self.ids is None else row_values[self._row]

    def sum_onto(self, axes: Sequence[int], values: np.ndarray) -> np.ndarray:
        """``values`` summed over all other axes: a dense array with these axes, in this order."""
        shape = self.table.shape
        if self.ids is None:
            return np.einsum(values.reshape(shape), range(len(shape)), [axis % len(shape) for axis in axes])
        kept = [shape[axis] for axis in axes]
        if tuple(axes) not in self._targets:
            flat = flat_index([self.index[axis] for axis in axes], kept)
            self._targets[tuple(axes)] = np.ascontiguousarray(np.broadcast_to(flat, self.shape))
        return np.bincount(self._targets[tuple(axes)], values, prod(kept)).reshape(kept)

    def at(self, values: np.ndarray, index: Index) -> np.ndarray:
        """``values`` at any cells of the table, zero at those not stored."""
        flat = flat_index(index, self.table.shape)
        return values[flat] if self.ids is None else look_up(self.ids, values, flat)

    def row_at(self, row_values: np.ndarray, row: Index) -> np.ndarray:
        """``row_values`` at any rows of the table, zero at those not stored."""
        flat = flat_index(row, self.table.shape[:-1])
        return row_values[flat] if self.row_ids is None else look_up(self.row_ids, row_values, flat)


def log_beta_ratio(prior: np.ndarray, prior_totals: np.ndarray, posterior: np.ndarray, totals: np.ndarray) -> float:
    """ln B(posterior) - ln B(prior): the probability of the counts, with the table integrated out."""
    return float((gammaln(posterior) - gammaln(prior)).sum() - (gammaln(totals) - gammaln(prior_totals)).sum())


def _unravel(ids: np.ndarray | None, shape: tuple[int, ...]) -> Index:
    if ids is None or not shape:
        return tuple(np.indices(shape, sparse=True))
    return np.unravel_index(ids, shape)
