"""EP for any discrete factor: switches, known distributions, and several latents. With no table it is sum-product.

Arrays here have the entries on their last axis, and an axis before that for each side: the others, then the main one.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod

import numpy as np
from scipy.sparse import coo_array

from ..factors import Factor, Heard, Incidence, times
from ..indexing import combinations, representatives
from ..logs import IMPOSSIBLE, RULED_OUT, lift, log_of, log_project, log_sum
from ..memory import require_memory
from .rules import Coupling, Reading
from .sites import matched_sites, site_scales

UNDAMPED = 30
"""The passes in which messages move all the way, which is enough for most trees. Half steps then calm loops."""

LOWEST = -1e9
"""Around a loop, a log message can grow without end. It must never come to look like a zero."""


class TableSites:
    """What each factor instance adds to one table: a site for each cell that it may have been drawn from."""

    def __init__(self, factor: Factor, terms: Sequence[int], key: np.ndarray, run: np.ndarray, weight: np.ndarray):
        self.terms, own = terms, [factor.terms[term] for term in terms]
        self.bounds = np.cumsum([0, *(len(term.cells) for term in own)])
        places = [
            t.to_grid(first + np.arange(len(t.cells)), factor.shape) for t, first in zip(own, self.bounds, strict=False)
        ]
        place = np.stack([grid.reshape(len(grid), -1)[key].T for grid in places])
        cell, instance = (
            np.concatenate([term.cells for term in own])[place].ravel(),
            np.broadcast_to(run, place.shape).ravel(),
        )
        slot, slots = combinations([(instance, len(weight)), (cell, int(cell.max()) + 1)], len(cell))
        example = representatives(slot, slots)
        self.slot, self.place = slot.reshape(place.shape), place.ravel()[example]
        rows = cell[example] // own[0].values
        self.row, count = combinations([(instance[example], len(weight)), (rows, int(rows.max()) + 1)], slots)
        self.starts = np.searchsorted(self.row, np.arange(count))
        self.reached = np.bincount(self.row)[self.row]
        self.whole, self.weight = self.reached == own[0].values, weight[instance[example]]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each site's row's sum."""
        return np.add.reduceat(values, self.starts)[self.row]

    def cavity(self, factor: Factor, readings: Sequence[Reading], sites: np.ndarray) -> Reading:
        """Each site's pseudo-count and row total, without its own instance."""
        cells = np.concatenate([readings[term][0] for term in self.terms])[self.place]
        totals = np.concatenate([readings[term][1][factor.terms[term].row] for term in self.terms])[self.place]
        own = sites * np.minimum(self.weight, 1)
        return np.maximum(cells - own, 1e-14 * cells), np.maximum(totals - self.sums(own), 1e-14 * totals)

    def matched(self, cavity: Reading, chances: np.ndarray) -> np.ndarray:
        """New sites, from the chance of each ``(terms, points, entries)``."""
        taken = np.bincount(self.slot.ravel(), chances.ravel(), len(self.place))
        least = np.minimum.reduceat(taken / cavity[0], self.starts)[self.row] * self.whole
        return matched_sites(taken, self.sums(taken), cavity[1], (cavity[0], least))

    def counts(self, sites: np.ndarray) -> list[np.ndarray]:
        return np.split(np.bincount(self.place, sites * self.weight, self.bounds[-1]), self.bounds[1:-1])


class Propagation(Coupling):
    """Each factor instance keeps its message to each side, and hears each side's beliefs without it."""

    def __init__(self, factor: Factor, entries: Incidence) -> None:
        count = len(entries.row)
        needed = 8.0 * count * prod(factor.shape[1:]) * (6 + 8 * len(factor.terms))
        require_memory(needed, f"keeping EP's messages for {factor.name!r}")
        self.factor, self.key, self.moved = factor, entries.key, 0.0
        # The entries of one factor instance, one for each candidate, lie in a run.
        self.starts = None if entries.source is None else np.flatnonzero(np.diff(entries.source, prepend=-1))
        self.run = np.arange(count) if entries.source is None else np.unique(entries.source, return_inverse=True)[1]
        first = slice(None) if self.starts is None else self.starts
        self.sides = [(o.block, o.instance[entries.key[first]], o.projection, o.states) for o in factor.others]
        self.sides.append((factor.block, entries.row, factor.projection, factor.shape[2]))
        self.shape = (*(states for *_, states in self.sides), count)
        self.weight = entries.weight
        weight = (np.ones(count) if entries.weight is None else entries.weight)[first]
        names = [term.table for term in factor.terms]
        self.tables = [
            TableSites(factor, [t for t, own in enumerate(names) if own == name], entries.key, self.run, weight)
            for name in dict.fromkeys(names)
        ]
        self.known = [None if k is None else k.reshape(len(k), -1)[entries.key].T.copy() for k in factor.known]
        self.fixed = None if self.tables else self._potentials(self._branches([]))

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        shapes = [(states, len(rows)) for _, rows, _, states in self.sides] + [t.place.shape for t in self.tables]
        arrays = [saved[str(n)] if saved else np.zeros(shape) for n, shape in enumerate(shapes)]
        self.messages, self.sites = arrays[: len(self.sides)], arrays[len(self.sides) :]
        self.passes, self.changes = int(saved["passes"]) if saved else 0, [0.0]

    def save(self) -> dict[str, np.ndarray]:
        return {str(n): own for n, own in enumerate([*self.messages, *self.sites])} | {"passes": np.array(self.passes)}

    def message_to(self, block: int, readings: Sequence[Reading], heard: Heard) -> np.ndarray:
        logs = self._potentials(self._branches(self._tables(readings))) if self.fixed is None else self.fixed
        cavities, total = self._cavities(heard), np.zeros(heard(block).shape)
        for side, (own, rows, projection, _) in enumerate(self.sides):
            if own == block:
                joint = reduce(np.add, cavities[:side] + cavities[side + 1 :], logs)
                message = self._settled(side, log_sum(joint, tuple(set(range(len(self.sides))) - {side})))
                onto = coo_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (len(total), len(rows)))
                total += lift(times(onto, message.T), projection)
        return total

    def counts(self, readings: Sequence[Reading], heard: Heard) -> list[np.ndarray]:
        counts: dict[int, np.ndarray] = {}
        if self.tables:
            cavities = self._tables(readings)
            branches = self._branches(cavities)
            joint = reduce(np.add, self._cavities(heard), self._potentials(branches)).reshape(branches[0].shape)
            tilted = np.exp(joint - self._over_runs(log_sum(joint, 0))[self.run]) / np.maximum(sum(branches), 1e-300)
            taken = {term: tilted * branches[b] for b, terms in enumerate(self.factor.branches) for term in terms}
            for n, (table, cavity) in enumerate(zip(self.tables, cavities, strict=True)):
                sites = table.matched(cavity, np.stack([taken[term] for term in table.terms]))
                self.sites[n] = sites if self.passes < UNDAMPED else (sites + self.sites[n]) / 2
                counts.update(zip(table.terms, table.counts(self.sites[n]), strict=True))
        self.passes, self.moved, self.changes = self.passes + 1, max(self.changes), [0.0]
        return [counts[term] for term in range(len(counts))]

    def evidence(self, readings: Sequence[Reading], heard: Heard) -> float:
        cavities = self._tables(readings)
        joint = reduce(np.add, self._cavities(heard), self._potentials(self._branches(cavities)))
        total = self._over_runs(log_sum(joint, tuple(range(len(self.sides))))).sum()
        for (block, rows, projection, _), message in zip(self.sides, self.messages, strict=True):
            total += np.vdot(np.exp(log_project(heard(block), projection)[rows].T), message)
        for table, (cells, totals), sites in zip(self.tables, cavities, self.sites, strict=True):
            total += table.weight @ site_scales(cells, totals, sites, table.sums(sites), table.reached)
        return float(total)

    def _tables(self, readings: Sequence[Reading]) -> list[Reading]:
        return [table.cavity(self.factor, readings, own) for table, own in zip(self.tables, self.sites, strict=True)]

    def _branches(self, cavities: Sequence[Reading]) -> list[np.ndarray]:
        """``(points, entries)`` each branch's probability, with tables at their cavities' means."""
        means: dict[int, np.ndarray] = {}
        for table, (cells, totals) in zip(self.tables, cavities, strict=True):
            means.update(zip(table.terms, (cells / totals)[table.slot], strict=True))
        return [
            reduce(np.multiply, [*(means[term] for term in terms), *([] if known is None else [known])])
            for terms, known in zip(self.factor.branches, self.known, strict=True)
        ]

    def _potentials(self, branches: Sequence[np.ndarray]) -> np.ndarray:
        logs = log_of(reduce(np.add, branches))
        return (logs if self.weight is None else logs * self.weight).reshape(self.shape)

    def _cavities(self, heard: Heard) -> list[np.ndarray]:
        """Each side's log beliefs without this factor. A state that is ruled out stays so, which loses nothing."""
        cavities = []
        for side, ((block, rows, projection, states), message) in enumerate(
            zip(self.sides, self.messages, strict=True)
        ):
            logs = log_project(heard(block), projection).T.take(rows, axis=1)
            logs = np.where(logs > RULED_OUT, logs - message, IMPOSSIBLE)
            logs = logs if len(rows) == len(self.run) else logs[:, self.run]
            cavities.append(logs.reshape(*(states if s == side else 1 for s in range(len(self.sides))), -1))
        return cavities

    def _over_runs(self, logs: np.ndarray) -> np.ndarray:
        return logs if self.starts is None else np.logaddexp.reduceat(logs, self.starts, axis=-1)

    def _settled(self, side: int, logs: np.ndarray) -> np.ndarray:
        """Keep a side's new message, scaled so that its largest value is 1."""
        old = self.messages[side]
        logs = logs if side == len(self.sides) - 1 else self._over_runs(logs)
        possible, top = logs > RULED_OUT, logs.max(axis=0)
        if self.starts is not None and side == len(self.sides) - 1:
            top = np.maximum.reduceat(top, self.starts)[self.run]
        logs = np.maximum(logs - top, LOWEST)
        if self.passes >= UNDAMPED:
            logs = (logs + np.maximum(old, LOWEST)) / 2
        self.messages[side] = np.where(possible, logs, IMPOSSIBLE)
        self.changes.append(float(np.abs(np.exp(self.messages[side]) - np.exp(old)).max()))
        return self.messages[side]
