"""Expectation propagation (Minka 2001), with Infer.NET's projection onto a Dirichlet.

Each observation keeps a *site*: the pseudo-counts that it adds to the table. Its *cavity* is the table without them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import gammaln

from ..errors import GraphError
from ..memory import require_memory
from ..wiring import Factor, Incidence, times
from .rules import Groups, MessagePassing, Reading, reading_on_grid, require_plain, row_sums


@dataclass(frozen=True, eq=False)
class Sharing:
    """Which of an observation's states lie in one table row: runs of ``outcomes``, and entries in one group."""

    outcomes: int
    groups: Groups | None
    removed: np.ndarray | None
    """``(entries, 1)`` the part of a site that its cavity drops, where an observation weighs less than one."""

    def sums(self, values: np.ndarray) -> np.ndarray:
        return row_sums(self.groups.sums(values) if self.groups else values, self.outcomes)

    def own(self, sites: np.ndarray) -> np.ndarray:
        return sites if self.removed is None else sites * self.removed


@dataclass(frozen=True)
class EP(MessagePassing):
    """A cell weighs its cavity mean. All sites update together, undamped. Its memory of a tile is the sites."""

    name = "ep"

    def check(self, factor: Factor, tile: Incidence) -> None:
        require_plain(factor, "EP")
        require_memory(16.0 * len(tile.row) * factor.shape[2], f"keeping EP's sites for {factor.name!r}")
        if factor.others:
            raise GraphError(f"EP cannot serve {factor.name!r}, which joins latents of two plates: use VMP or Gibbs")
        if tile.source is not None and (factor.shape[2] > 1 or factor.projection is not None):
            raise GraphError(f"EP cannot serve {factor.name!r}, whose latent has candidates and a partner: use VMP")

    def layout(self, factor: Factor, tile: Incidence) -> Sharing:
        term, groups = factor.terms[0], None
        if tile.source is not None:
            groups = Groups(tile.source, term.to_grid(term.row, factor.shape).ravel()[tile.key])
        return Sharing(factor.outcomes, groups, None if tile.weight is None else np.minimum(tile.weight, 1)[:, None])

    def prepare(self, factor: Factor, readings: Sequence[Reading], others: np.ndarray | None) -> Reading:
        cells, totals = reading_on_grid(factor, readings[0])
        return cells[:, 0], totals[:, 0]

    def message(self, weights: Reading, tile: Incidence, layout: Sharing, memory: np.ndarray | None) -> np.ndarray:
        means = _cavity_cells(weights, tile, layout, memory)
        means /= _cavity_totals(weights, tile, layout, memory)
        return times(tile.onto_rows, np.log(means, out=means))

    def absorb(
        self, weights: Reading, tile: Incidence, layout: Sharing, memory: np.ndarray | None, beliefs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # Match the mean of the tilted mixture with the smallest total at which no count falls. For a row with
        # cavity a, total A, beliefs r that sum to R, and u = min(r / a) over all of the row's cells:
        #     site = A (r - a u) / (A + 1 - R + A u)
        totals, sites = _cavity_totals(weights, tile, layout, memory), beliefs.take(tile.row, axis=0)
        divisor = totals - layout.sums(sites)
        divisor += 1
        if layout.outcomes > 1:
            cells = _cavity_cells(weights, tile, layout, memory)
            least = reduce(np.minimum, (sites / cells).reshape(-1, layout.outcomes).T)
            least = np.repeat(least, layout.outcomes).reshape(cells.shape)
            sites -= cells * least
            divisor += totals * least
        sites *= totals
        sites /= divisor
        return times(tile.onto_keys, sites), sites

    def tile_evidence(
        self, weights: Reading, tile: Incidence, layout: Sharing, memory: np.ndarray, beliefs: np.ndarray
    ) -> float:
        # The expected log message, and ln B(cavity) - ln B(cavity + site) for each site.
        cells, totals = _cavity_cells(weights, tile, layout, memory), _cavity_totals(weights, tile, layout, memory)
        sharers = layout.sums(np.ones_like(cells))
        scales = gammaln(cells) - gammaln(cells + memory)
        scales -= (gammaln(totals) - gammaln(totals + layout.sums(memory))) / sharers
        return float(times(tile.onto_keys, scales + beliefs.take(tile.row, axis=0) * np.log(cells / totals)).sum())


def _cavity_cells(reading: Reading, tile: Incidence, sharing: Sharing, sites: np.ndarray | None) -> np.ndarray:
    cells = reading[0].take(tile.key, axis=0)
    return cells if sites is None else np.subtract(cells, sharing.own(sites), out=cells)


def _cavity_totals(reading: Reading, tile: Incidence, sharing: Sharing, sites: np.ndarray | None) -> np.ndarray:
    totals = reading[1].take(tile.key, axis=0)
    return totals if sites is None else np.subtract(totals, sharing.sums(sharing.own(sites)), out=totals)
