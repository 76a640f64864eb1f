"""What a message-passing algorithm provides, and the pieces that several share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import coo_array

from ..factors import Factor, Heard, Incidence, times
from ..indexing import combinations

Reading = tuple[np.ndarray, np.ndarray]
"""A term's pseudo-counts, one for each of its cells, and totals, one for each of its rows."""


class Coupling(ABC):
    """A factor that tiles cannot serve. It hears the whole beliefs of each of its blocks, and sends to each."""

    moved = 0.0
    """The most that one of its messages did in the last pass."""

    @abstractmethod
    def message_to(self, block: int, readings: Sequence[Reading], heard: Heard) -> np.ndarray:
        """``(rows, width)`` its new log message to one of its blocks."""

    @abstractmethod
    def counts(self, readings: Sequence[Reading], heard: Heard) -> list[np.ndarray]:
        """Each term's expected counts. They end a pass."""

    @abstractmethod
    def evidence(self, readings: Sequence[Reading], heard: Heard) -> float:
        """Its share of the log evidence, beyond the tables' and the beliefs' entropy."""

    @abstractmethod
    def save(self) -> dict[str, np.ndarray]:
        """All that the next pass depends on."""

    @abstractmethod
    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        """Go to the start, or to what ``save`` returned."""


class MessagePassing(ABC):
    """Pure updates for one factor. A pass calls ``prepare``, then ``message`` and ``absorb`` on tiles of its entries.

    ``others`` is ``(keys, joint states of others)``, the beliefs about the factor's other blocks, or None.
    ``memory`` is what ``absorb`` last returned for the tile, or None in the first pass.
    A ``tally`` has one row for each key, and adds up over tiles.
    """

    name: ClassVar[str]
    iterations: ClassVar[int] = 500
    tile_scale: ClassVar[int] = 1
    """An algorithm that makes no array for each entry works best on larger tiles."""
    splits_instances: ClassVar[bool] = True
    """Whether a latent instance's observations of one table row may lie in different sub-models."""
    hears_logs: ClassVar[bool] = False
    """Whether it passes messages between latents exactly, for which it needs the logs of their beliefs."""
    by_key: ClassVar[bool] = False
    """Whether all the entries of a key send the same message."""

    def coupling(self, factor: Factor, entries: Incidence) -> Coupling | None:
        """What serves a factor if tiles cannot. It raises ``GraphError`` if the algorithm cannot serve it at all."""
        return None

    def rule(self, factor: Factor) -> MessagePassing:
        """What updates a factor's tiles."""
        return self

    def layout(self, factor: Factor, tile: Incidence) -> Any:
        """Whatever the algorithm derives once from a tile."""
        return None

    @abstractmethod
    def prepare(self, factor: Factor, readings: Sequence[Reading], others: np.ndarray | None) -> Any:
        """The work on tables that all tiles share: ``weights``."""

    @abstractmethod
    def message(self, weights: Any, tile: Incidence, layout: Any, memory: np.ndarray | None) -> np.ndarray:
        """``(rows, states)`` the log message to the main block."""

    @abstractmethod
    def absorb(
        self, weights: Any, tile: Incidence, layout: Any, memory: np.ndarray | None, beliefs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The tile's tally and new memory, from the block's new ``(rows, states)`` beliefs."""

    def to_others(self, weights: Any, tally: np.ndarray) -> np.ndarray:
        """``(keys, joint states of others)`` the log message to the other blocks."""
        raise NotImplementedError

    def counts(self, factor: Factor, weights: Any, tally: np.ndarray, others: np.ndarray | None) -> list[np.ndarray]:
        """Each term's expected counts, one for each of its cells."""
        return [factor.terms[0].to_cells(on_grid(tally[:, : factor.shape[2]], others))]

    def factor_evidence(self, weights: Any, tally: np.ndarray, others: np.ndarray | None) -> float:
        """The factor's share of the log evidence, beyond the tables' and the beliefs' entropy."""
        return 0.0

    def tile_evidence(self, weights: Any, tile: Incidence, layout: Any, memory: Any, beliefs: np.ndarray) -> float:
        """A tile's share of the same, with ``weights`` from the tables as they now stand."""
        return 0.0


def on_grid(tally: np.ndarray, others: np.ndarray | None) -> np.ndarray:
    """``(keys, joint states of others, states)`` expected instances."""
    return tally[:, None, :] if others is None else tally[:, None, :] * others[:, :, None]


def reading_on_grid(factor: Factor, reading: Reading) -> Reading:
    """The pseudo-count and the row total at each point of a plain factor's grid."""
    term = factor.terms[0]
    return term.to_grid(reading[0], factor.shape), term.to_grid(reading[1][term.row], factor.shape)


class Groups:
    """Sums over the entries of a tile that agree in every one of some columns."""

    def __init__(self, *columns: np.ndarray) -> None:
        group, _ = combinations([(c, int(c.max(initial=0)) + 1) for c in columns], len(columns[0]))
        self.shared = np.flatnonzero(np.bincount(group)[group] > 1)
        groups, self.group = np.unique(group[self.shared], return_inverse=True)
        self.matrix = coo_array((np.ones(len(self.shared)), (self.group, self.shared)), shape=(len(groups), len(group)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each entry's group's sum of ``values``."""
        if not len(self.shared):
            return values
        sums = times(self.matrix, values.reshape(len(values), -1)).take(self.group, axis=0)
        if len(self.shared) == len(values):
            return sums.reshape(values.shape)
        result = values.copy()
        result[self.shared] = sums.reshape(-1, *values.shape[1:])
        return result


def row_sums(values: np.ndarray, outcomes: int) -> np.ndarray:
    """``values`` summed over each run of ``outcomes`` states, which share a table row, and repeated over the run."""
    if outcomes == 1:
        return values
    return np.repeat(values.reshape(-1, outcomes) @ np.ones(outcomes), outcomes).reshape(values.shape)
