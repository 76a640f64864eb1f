"""Zero-order collapsed variational Bayes (Asuncion et al. 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import GraphError
from ..factors import Factor, Incidence, times
from .rules import Groups, MessagePassing, Reading, on_grid, reading_on_grid, row_sums
from .vmp import VMP

SMALLEST = 1e-12
"""Rounding can leave a count, less its own contribution, just below zero."""


@dataclass(frozen=True, eq=False)
class Counts:
    """Pseudo-counts and row totals on a factor's grid."""

    cells: np.ndarray
    totals: np.ndarray
    others: np.ndarray | None
    outcomes: int


@dataclass(frozen=True)
class CVB0(MessagePassing):
    """A cell weighs its posterior mean with the latent instance's own counts left out.

    It is a fast, deterministic stand-in for collapsed Gibbs. Its memory of a tile is the last beliefs.
    """

    name = "cvb0"
    splits_instances = False

    def coupling(self, factor: Factor, entries: Incidence) -> None:
        if (factor.terms or factor.others) and (not factor.plain or not factor.rows_apart):
            raise GraphError(f"CVB0 cannot serve {factor.name!r}, which uses a Switch, Known or logic: use VMP or EP")
        if factor.terms and (factor.chained or factor.block in factor.blocks[1:]):
            raise GraphError(f"CVB0 cannot serve {factor.name!r}, which joins two instances of a latent: use VMP or EP")

    def rule(self, factor: Factor) -> MessagePassing:
        return self if factor.terms else VMP()

    def layout(self, factor: Factor, tile: Incidence) -> tuple[Groups, Groups]:
        """The entries of one latent instance that share their cells, and those that share their rows."""
        term, instance = factor.terms[0], tile.row if tile.instance is None else tile.instance
        first = tile.key.astype(np.int64) * (factor.shape[1] * factor.shape[2])
        cell = first if term.index is None else term.index[first]
        return Groups(instance, cell), Groups(instance, term.row[cell])

    def prepare(self, factor: Factor, readings: Sequence[Reading], others: np.ndarray | None) -> Counts:
        return Counts(*reading_on_grid(factor, readings[0]), others, factor.outcomes)

    def message(
        self, weights: Counts, tile: Incidence, layout: tuple[Groups, Groups], memory: np.ndarray | None
    ) -> np.ndarray:
        logs = _left_out(weights, tile, layout, memory)
        if weights.others is not None:
            return times(tile.onto_rows, np.einsum("eos,eo->es", logs, weights.others.take(tile.key, axis=0)))
        return times(tile.onto_rows, logs[:, 0])

    def absorb(
        self,
        weights: Counts,
        tile: Incidence,
        layout: tuple[Groups, Groups],
        memory: np.ndarray | None,
        beliefs: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        tally = tile.to_keys(beliefs)
        if weights.others is not None:
            heard = np.einsum("eos,es->eo", _left_out(weights, tile, layout, memory), beliefs.take(tile.row, axis=0))
            tally = np.hstack([tally, times(tile.onto_keys, heard)])
        return tally, beliefs

    def to_others(self, weights: Counts, tally: np.ndarray) -> np.ndarray:
        return tally[:, weights.cells.shape[2] :]


def _left_out(counts: Counts, tile: Incidence, layout: tuple[Groups, Groups], last: np.ndarray | None) -> np.ndarray:
    """``(entries, joint states of others, states)`` logs of (a + n - own) / (A + N - own)."""
    cells, totals = counts.cells.take(tile.key, axis=0), counts.totals.take(tile.key, axis=0)
    if last is not None:
        own = last.take(tile.row, axis=0)
        if tile.weight is not None:
            own *= tile.weight[:, None]
        own = on_grid(own, None if counts.others is None else counts.others.take(tile.key, axis=0))
        cells -= layout[0].sums(own)
        totals -= row_sums(layout[1].sums(own), counts.outcomes)
        if cells.min(initial=1.0) < SMALLEST:
            cells, totals = np.maximum(cells, SMALLEST), np.maximum(totals, SMALLEST)
    cells /= totals
    return np.log(cells, out=cells)
