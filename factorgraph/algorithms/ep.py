"""Expectation propagation (Minka 2001). Tiles serve a table row that one latent picks; ``Propagation`` the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..errors import GraphError
from ..factors import Factor, Incidence, times
from ..memory import require_memory
from .belief_propagation import Propagation
from .rules import Coupling, Groups, MessagePassing, Reading, reading_on_grid, row_sums
from .sites import matched_sites, site_scales
from .vmp import VMP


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
    """A cell weighs its cavity mean. All sites update together. Its memory of a tile is the sites."""

    name = "ep"
    hears_logs = True

    def coupling(self, factor: Factor, entries: Incidence) -> Coupling | None:
        if factor.chained and factor.others:
            raise GraphError(f"EP cannot serve the chain {factor.name!r}, whose transition a latent chooses: use VMP")
        if not factor.terms and not factor.others:
            return None
        partnered = entries.source is not None and (factor.shape[2] > 1 or factor.projection is not None)
        if factor.others or partnered or not factor.plain or not factor.rows_apart:
            return Propagation(factor, entries)
        require_memory(16.0 * len(entries.row) * factor.shape[2], f"keeping EP's sites for {factor.name!r}")
        return None

    def rule(self, factor: Factor) -> MessagePassing:
        # A factor with no table and one latent sends the same message under every algorithm.
        return self if factor.terms else VMP()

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
        totals, taken = _cavity_totals(weights, tile, layout, memory), beliefs.take(tile.row, axis=0)
        whole = None
        if layout.outcomes > 1:
            cells = _cavity_cells(weights, tile, layout, memory)
            least = reduce(np.minimum, (taken / cells).reshape(-1, layout.outcomes).T)
            whole = cells, np.repeat(least, layout.outcomes).reshape(cells.shape)
        sites = matched_sites(taken, layout.sums(taken), totals, whole)
        return times(tile.onto_keys, sites), sites

    def tile_evidence(
        self, weights: Reading, tile: Incidence, layout: Sharing, memory: np.ndarray, beliefs: np.ndarray
    ) -> float:
        cells, totals = _cavity_cells(weights, tile, layout, memory), _cavity_totals(weights, tile, layout, memory)
        scales = site_scales(cells, totals, memory, layout.sums(memory), layout.sums(np.ones_like(cells)))
        return float(times(tile.onto_keys, scales + beliefs.take(tile.row, axis=0) * np.log(cells / totals)).sum())


def _cavity_cells(reading: Reading, tile: Incidence, sharing: Sharing, sites: np.ndarray | None) -> np.ndarray:
    cells = reading[0].take(tile.key, axis=0)
    return cells if sites is None else np.subtract(cells, sharing.own(sites), out=cells)


def _cavity_totals(reading: Reading, tile: Incidence, sharing: Sharing, sites: np.ndarray | None) -> np.ndarray:
    totals = reading[1].take(tile.key, axis=0)
    return totals if sites is None else np.subtract(totals, sharing.sums(sharing.own(sites)), out=totals)
