"""Priors of confusion matrices that learn from their own table, by one step of empirical Bayes in each pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from factorgraph.cells import Cells, Index, Layout
from factorgraph.errors import GraphError
from factorgraph.indexing import Selection
from factorgraph.memory import require_memory
from factorgraph.priors import Prior, diagonal_axis, require_positive

USUAL_SKILL = 0.6
"""How often an owner of whom nothing is known copies the truth, rather than guesses."""


@dataclass(frozen=True, eq=False, repr=False)
class TiedDiagonal(Prior):
    """Rows of mass ``strength``, whose diagonal share is learned and tied across the classes of each owner.

    The table is per (*owners, classes) and over classes. An owner's share leans on that of its first plates, and so on
    up to the whole table's, so a worker's accuracy on a topic leans on their accuracy, and that on the crowd's.

    Attributes:
        accuracy: The shares now, broadcasting to the owners' plates.
        leaning: For each of the owners' plates, how many observations the level above it is worth.
        mistakes: ``mistakes(true, given)``, each wrong value's share of a row's errors. By default they are equal.
        teams: For the first plate, each instance's team, which is one more level between it and the whole.
    """

    strength: float
    accuracy: np.ndarray = field(default_factory=lambda: np.array(0.7))
    leaning: tuple[float, ...] = (2.0, 10.0)
    mistakes: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    teams: np.ndarray | None = None
    _asked: list[Any] = field(default_factory=list)

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        *owner, true, given = index
        accuracy = np.broadcast_to(self.accuracy, table.shape[:-2])[tuple(owner)]
        # Every pass asks about the same stored cells, so their shares of the errors are looked up once.
        if not self._asked or self._asked[0] is not index:
            even = 1 / max(table.over.size - 1, 1)
            self._asked[:] = index, even if self.mistakes is None else self.mistakes(true, given)
        wrong = (1 - accuracy) * self._asked[1]
        return self.strength * np.where(true == given, accuracy if table.over.size > 1 else 1, wrong)

    def total(self, table: Layout, row: Index) -> np.ndarray:
        return np.asarray(float(self.strength))

    def refit(self, cells: Cells, counts: np.ndarray) -> Prior:
        owners = range(len(cells.table.per) - 1)
        on_diagonal = np.broadcast_to(cells.index[-2] == cells.index[-1], cells.shape).ravel()
        hits, seen = cells.sum_onto(owners, counts * on_diagonal), cells.sum_onto(owners, counts)
        return replace(self, accuracy=shrunk_rates(hits, seen, self.leaning, self.teams))

    def tells_apart(self, table: Layout, axis: int) -> bool:
        accuracy = np.broadcast_to(self.accuracy, table.shape[:-2])
        return axis >= accuracy.ndim or bool(np.ptp(accuracy, axis=axis).any())

    def check(self, table: Layout) -> None:
        require_positive(table, np.array([self.strength, self.accuracy.min(), 1 - self.accuracy.max()]))
        require_square(table)

    def __repr__(self) -> str:
        return f"TiedDiagonal({self.strength:g})"


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Prior):
    """Rows of mass ``strength`` around everyone's confusion matrix, its diagonal tilted by each owner's own accuracy.

    The table is per (owners, ..., classes) and over classes. An owner with three observations thus borrows the pattern
    of errors from all the others, and the level from their own rows.

    Attributes:
        popularity: ``(classes,)`` how often each value is given. Guesses follow it.
        teams: Each owner's team, within which the matrices are pooled.
        floor: Added to every cell, beyond the rows' ``strength``.
        leaning: How many observations the crowd's accuracy is worth in an owner's own.
        common, lift: As learned so far: ``(teams, classes, classes)`` the pooled matrices, and ``(owners,)`` the
            factor on the odds of each owner's being right, less one.
    """

    strength: float
    popularity: np.ndarray
    teams: np.ndarray | None = None
    floor: float = 0.0
    leaning: float = 10.0
    common: np.ndarray | None = None
    lift: np.ndarray | None = None

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        return self._learned(table).at(index[0], index[-2], index[-1])

    def total(self, table: Layout, row: Index) -> np.ndarray:
        return np.asarray(float(self.strength + self.floor * table.over.size))

    def dense(self, table: Layout) -> np.ndarray:
        return np.expand_dims(self._learned(table).matrices(), tuple(range(1, len(table.per) - 1)))

    def refit(self, cells: Cells, counts: np.ndarray) -> Prior:
        if cells.ids is None:
            return self.of_matrices(cells.sum_onto((0, -2, -1), counts))
        return self.of_cells(cells.index[0], cells.index[-2], cells.index[-1], counts, cells.table.shape[0])

    def of_matrices(self, counts: np.ndarray) -> Pooled:
        """Fitted to ``(owners, classes, classes)`` counts."""
        flat, team = counts.reshape(len(counts), -1), self._team(len(counts))
        pooled = np.array([(team == own) @ flat for own in range(team.max(initial=0) + 1)])
        return self._fitted(flat @ np.eye(counts.shape[1]).ravel(), flat @ np.ones(flat.shape[1]), pooled)

    def of_cells(
        self, owner: np.ndarray, true: np.ndarray, given: np.ndarray, count: np.ndarray, owners: int
    ) -> Pooled:
        """Fitted to the counts of some cells."""
        classes, team = len(self.popularity), self._team(owners)
        pooled = np.bincount((team[owner] * classes + true) * classes + given, count, (team.max() + 1) * classes**2)
        return self._fitted(
            np.bincount(owner, count * (true == given), owners), np.bincount(owner, count, owners), pooled
        )

    def at(self, owner: np.ndarray, true: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The pseudo-counts of some cells, once fitted."""
        common, lift, team = self.factors()
        tilt = lift[owner] * common[team[owner], true, true]
        return self.strength * (common[team[owner], true, given] + (true == given) * tilt) / (1 + tilt) + self.floor

    def matrices(self, owners: Selection = slice(None)) -> np.ndarray:
        """``(owners, classes, classes)`` the pseudo-counts, once fitted."""
        (common, _, team), tilt = self.factors(), self.tilts(owners)
        scale, classes = self.strength / (1 + tilt), tilt.shape[1]
        # One product scales every owner's rows, where broadcasting over so few columns would be slow.
        if len(common) == 1 and classes <= 16:
            result = scale @ (np.eye(classes)[:, :, None] * common).reshape(classes, -1)
        else:
            result = (scale[:, :, None] * (common if len(common) == 1 else common[team[owners]])).reshape(len(tilt), -1)
        result[:, :: classes + 1] += scale * tilt
        result += self.floor
        return result.reshape(-1, classes, classes)

    def tilts(self, owners: Selection = slice(None)) -> np.ndarray:
        """``(owners, classes)`` what is added to the diagonal of the common matrix, before the rows are scaled."""
        common, lift, team = self.factors()
        return lift[owners, None] * np.einsum("tcc->tc", common)[team[owners]]

    def factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``common``, ``lift``, and each owner's team."""
        assert self.common is not None and self.lift is not None
        return self.common, self.lift, self._team(len(self.lift))

    def _team(self, owners: int) -> np.ndarray:
        return np.zeros(owners, np.intp) if self.teams is None else self.teams.astype(np.intp)

    def _learned(self, table: Layout) -> Pooled:
        none = np.zeros(0, np.intp)
        return self if self.common is not None else self.of_cells(none, none, none, np.zeros(0), table.shape[0])

    def _fitted(self, hits: np.ndarray, seen: np.ndarray, pooled: np.ndarray) -> Pooled:
        """From each owner's counts on the diagonal and in all, and each team's matrix of counts."""
        classes, team, chance = len(self.popularity), self._team(len(hits)), self.popularity @ self.popularity
        pooled = pooled.reshape(-1, classes, classes)
        if classes == 1:
            return replace(self, common=np.ones(pooled.shape), lift=np.zeros(len(hits)))
        # The common matrix is halfway between the pooled counts and "copy the truth, or guess", so that it cannot
        # drift toward a relabelling of the classes. Ten observations at the usual skill stand behind that.
        right, votes = np.einsum("tcc->t", pooled), pooled.sum(axis=(1, 2))
        skill = np.clip((right - chance * votes + 10 * USUAL_SKILL) / ((1 - chance) * votes + 10), 0.05, 0.9999)
        plain = skill[:, None, None] * (np.eye(classes) - self.popularity) + self.popularity
        common = (_shares(pooled + classes * plain) + plain) / 2
        usual = np.einsum("tc,tcc->t", _shares(pooled.sum(axis=2) + self.popularity), common)[team]
        own = (hits + self.leaning * (chance + skill * (1 - chance))[team]) / (seen + self.leaning)
        return replace(self, common=common, lift=own / (1 - own) * (1 - usual) / usual - 1)

    def check(self, table: Layout) -> None:
        require_positive(table, np.append(self.popularity, self.strength))
        require_square(table)
        owners, classes = 1 if table.sparse else table.shape[0], table.over.size
        require_memory(
            64.0 * owners * classes**2, f"table {table.name!r} with {owners:,} matrices of {classes:,} classes"
        )

    def __repr__(self) -> str:
        return f"Pooled({self.strength:g})"


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def shrunk_rates(
    hits: np.ndarray, seen: np.ndarray, leaning: tuple[float, ...], teams: np.ndarray | None
) -> np.ndarray:
    """``hits / seen``, with each axis in turn leaning on the rates without it. The whole leans on two at 0.7."""
    rate = np.asarray((hits.sum() + 1.4) / (seen.sum() + 2))
    for axis in range(hits.ndim):
        lean, rest = leaning[min(axis, len(leaning) - 1)], tuple(range(axis + 1, hits.ndim))
        own_hits, own_seen, above = hits.sum(axis=rest), seen.sum(axis=rest), rate[..., None]
        if axis == 0 and teams is not None:
            above = ((np.bincount(teams, own_hits) + lean * rate) / (np.bincount(teams, own_seen) + lean))[teams]
        rate = (own_hits + lean * above) / (own_seen + lean)
    return rate


def require_square(table: Layout) -> None:
    """Raise ``GraphError`` unless the table's last ``per`` plate is the one that it is over."""
    if diagonal_axis(table) != len(table.per) - 1:
        raise GraphError(f"the prior of {table.name!r} needs {table.over.name!r} as the last of its per plates")
