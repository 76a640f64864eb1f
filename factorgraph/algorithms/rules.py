"""What a message-passing algorithm provides, and the pieces that several share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import coo_array

from ..errors import GraphError
from ..indexing import combinations
from ..wiring import Factor, Incidence, times

Reading = tuple[np.ndarray, np.ndarray]
"""A term's pseudo-counts, one for each of its cells, and totals, one for each of its rows."""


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

    def check(self, factor: Factor, tile: Incidence) -> None:
        """Raise ``GraphError`` if the algorithm cannot serve the factor."""
        return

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


def require_plain(factor: Factor, algorithm: str) -> None:
    """Refuse switches and known distributions."""
    if not factor.plain:
        raise GraphError(f"{algorithm} cannot serve {factor.name!r}, which is drawn from a Switch or Known: use VMP")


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
