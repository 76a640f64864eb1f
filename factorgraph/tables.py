"""The Dirichlet family: a table's running state, and its posterior."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.special import betainc, betaincinv

from .cells import Cells, Index, Layout, log_beta_ratio
from .errors import GraphError
from .factors import Term
from .indexing import flat_index
from .memory import require_memory
from .priors import Prior, dense_prior, learns
from .sampling import draw_dirichlet
from .sources import Table

SETTLING_STEPS = 10

Place = tuple[np.ndarray, np.ndarray]
"""Where a term's cells and rows are stored."""


@dataclass(frozen=True, eq=False, repr=False)
class Dirichlet(Prior):
    """A table's posterior: its ``prior``, as learned, plus expected ``stored`` counts. It can be another's prior.

    Under Gibbs and ``Exact`` it is a mixture: ``draws`` has the counts of each, with these ``chances``. The mean,
    intervals and samples are the mixture's.
    """

    cells: Cells
    prior: Prior
    stored: np.ndarray
    draws: np.ndarray | None = None
    chances: np.ndarray | None = None

    def components(self) -> Iterator[tuple[float, Dirichlet]]:
        """The mixture's Dirichlets, each with its chance."""
        if self.draws is None or self.chances is None:
            return iter([(1.0, self)])
        return ((c, Dirichlet(self.cells, self.prior, own)) for c, own in zip(self.chances, self.draws, strict=True))

    @cached_property
    def pseudo_counts(self) -> np.ndarray:
        """``(*per, over)`` prior plus counts."""
        return np.array(dense_prior(self, self.cells.table))

    @property
    def counts(self) -> np.ndarray:
        """``(*per, over)`` expected counts alone."""
        return self.cells.at(self.stored, np.indices(self.pseudo_counts.shape, sparse=True))

    def mean(self, *index: ArrayLike) -> np.ndarray:
        """``(*per, over)`` expected probabilities, or those at one index array for each plate."""
        if self.draws is not None:
            return reduce(np.add, (chance * own.mean(*index) for chance, own in self.components()))
        if not index:
            return self.pseudo_counts / self.pseudo_counts.sum(axis=-1, keepdims=True)
        arrays = tuple(np.asarray(along) for along in index)
        return self.cell(self.cells.table, arrays) / self.total(self.cells.table, arrays[:-1])

    def interval(self, mass: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """``(*per, over)`` the ends of each probability's central credible interval."""
        if self.draws is None:
            return beta_interval(self.pseudo_counts, mass)
        from scipy.optimize.elementwise import find_root

        require_memory(32.0 * len(self.draws) * self.pseudo_counts.size, f"the intervals of {self.cells.table.name!r}")
        each = np.array([own.pseudo_counts for _, own in self.components()])
        own, rest = (a.reshape(len(each), -1) for a in (each, np.maximum(each.sum(-1, keepdims=True) - each, 1e-300)))

        def excess(end: np.ndarray, cell: np.ndarray, share: np.ndarray) -> np.ndarray:
            return self.chances @ betainc(own[:, cell.astype(int)], rest[:, cell.astype(int)], end) - share

        ends = (
            find_root(excess, (0, 1), args=(np.arange(own.shape[1]), s), tolerances={"xatol": 1e-9})
            for s in tails(mass)
        )
        low, high = (end.x.reshape(each.shape[1:]) for end in ends)
        return low, high

    def sample(self, seed: int | np.random.Generator = 0) -> np.ndarray:
        """``(*per, over)`` one draw."""
        rng, own = np.random.default_rng(seed), self
        if self.draws is not None:
            own = Dirichlet(self.cells, self.prior, self.draws[rng.choice(len(self.draws), p=self.chances)])
        return draw_dirichlet(own.pseudo_counts, rng)

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        return self.prior.cell(self.cells.table, index) + self.cells.at(self.stored, index)

    def total(self, table: Layout, row: Index) -> np.ndarray:
        return self.prior.total(self.cells.table, row) + self.cells.row_at(self.cells.row_sums(self.stored), row)

    def tells_apart(self, table: Layout, axis: int) -> bool:
        return True

    def check(self, table: Layout) -> None:
        if table.shape != self.cells.table.shape:
            raise GraphError(f"the prior of {table.name!r} is {self!r}, but the table has shape {table.shape}")

    def __repr__(self) -> str:
        return f"the posterior of {self.cells.table.name} with shape {self.cells.table.shape}"


@dataclass(frozen=True, eq=False)
class TableState:
    """A prior and expected ``counts`` on stored cells. ``base`` and ``base_totals`` are the prior's values there."""

    cells: Cells
    prior: Prior
    base: np.ndarray
    base_totals: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, cells: Cells, prior: Prior, counts: np.ndarray | None = None) -> TableState:
        values = prior.dense(cells.table) if cells.ids is None else prior.cell(cells.table, cells.index)
        base = np.ascontiguousarray(np.broadcast_to(values, cells.shape), float).ravel()
        if cells.row_ids is None:
            totals = cells.row_sums(base)
        else:
            totals = np.broadcast_to(prior.total(cells.table, cells.row_index), cells.row_ids.shape).astype(float)
        return cls(cells, prior, base, totals, np.zeros(cells.size) if counts is None else counts)

    @classmethod
    def reached_by(cls, table: Table, terms: Sequence[Term]) -> tuple[TableState, list[Place]]:
        """The table at its prior, stored as far as the terms reach it, and their places."""
        cells = Cells.reaching(table, [term.cells for term in terms])
        return cls.of(cells, table.prior), [(cells.place(term.cells), cells.row_place(term.rows)) for term in terms]

    def expectations(self, place: Place | None) -> tuple[np.ndarray, np.ndarray]:
        if place is None:
            return self.pseudo_counts, self.totals
        return self.pseudo_counts.take(place[0], mode="clip"), self.totals.take(place[1], mode="clip")

    def merged(
        self, statistics: Sequence[tuple[Place, np.ndarray]], learn: bool, total: Callable[[Any], Any]
    ) -> TableState:
        counts = np.zeros(self.cells.size)
        for (cells, _), own in statistics:
            np.add.at(counts, cells, own)
        return self.updated(total(counts), learn)

    def updated(self, counts: np.ndarray, learn: bool = True) -> TableState:
        """The state with new counts, after a step of empirical Bayes if the prior is learned."""
        prior = self.prior.refit(self.cells, counts) if learn else self.prior
        if prior is self.prior:
            return TableState(self.cells, prior, self.base, self.base_totals, counts)
        return TableState.of(self.cells, prior, counts)

    def started(self, counts: np.ndarray | coo_array) -> TableState:
        """The state with ``(*per, over)`` counts from an earlier run, and a learned prior fitted to them."""
        table, cells = self.cells.table, self.cells
        if np.shape(counts) != table.shape:
            raise GraphError(f"the start of {table.name!r} has shape {np.shape(counts)}, but needs {table.shape}")
        given = coo_array(counts)
        ids = flat_index(given.coords, table.shape)
        kept = slice(None) if cells.ids is None else np.isin(ids, cells.ids)
        stored, prior = np.bincount(cells.place(ids[kept]), given.data[kept], cells.size).astype(float), self.prior
        for _ in range(SETTLING_STEPS):
            prior = prior.refit(cells, stored)
        return TableState.of(cells, prior, stored)

    @cached_property
    def pseudo_counts(self) -> np.ndarray:
        return self.base + self.counts

    @cached_property
    def totals(self) -> np.ndarray:
        return self.base_totals + self.cells.row_sums(self.counts)

    def distance(self, other: TableState) -> float:
        """The most that any row's pseudo-counts differ, summed over the row, as a share of its total."""
        difference = self.pseudo_counts - other.pseudo_counts
        return float((self.cells.row_sums(np.abs(difference, out=difference)) / self.totals).max(initial=0.0))

    def log_evidence(self) -> float:
        return log_beta_ratio(self.base, self.base_totals, self.pseudo_counts, self.totals)

    def posterior(self) -> Dirichlet:
        return Dirichlet(self.cells, self.prior, self.counts)

    def saved(self) -> dict[str, np.ndarray]:
        return {"": self.counts} | {
            name: v for name, v in vars(self.prior).items() if learns(self.prior) and isinstance(v, np.ndarray)
        }

    def restored(self, saved: Mapping[str, np.ndarray]) -> TableState:
        prior: Any = self.prior
        learned = {name: array for name, array in saved.items() if name}
        return TableState.of(self.cells, replace(prior, **learned) if learned else prior, saved[""])


def beta_interval(pseudo_counts: np.ndarray, mass: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each probability's central credible interval, for rows of Dirichlet pseudo-counts."""
    rest = np.maximum(pseudo_counts.sum(axis=-1, keepdims=True) - pseudo_counts, 1e-300)
    low, high = (betaincinv(pseudo_counts, rest, share) for share in tails(mass))
    return low, high


def tails(mass: float) -> tuple[float, float]:
    """The shares of a distribution that lie below each end of its central interval."""
    if not 0 <= mass <= 1:
        raise GraphError(f"an interval's mass is a share from 0 to 1, such as 0.9, not {mass}")
    return (1 - mass) / 2, (1 + mass) / 2
