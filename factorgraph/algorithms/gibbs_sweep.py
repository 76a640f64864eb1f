"""The compiled loop of collapsed Gibbs sampling, which is sequential by nature."""

from __future__ import annotations

from math import exp, lgamma, log
from typing import TYPE_CHECKING

import numpy as np

from ..compiling import compiled

if TYPE_CHECKING:
    from .gibbs_wiring import Links


@compiled(inline="always")
def _cell(links: Links, factor: int, slot: np.ndarray, column: np.ndarray) -> int:
    """The cell that a factor instance counts in, given the latents' states."""
    point = links.points[links.first[factor] + slot[links.latents[factor, 0]]]
    for side in range(links.latents.shape[1]):
        point += links.steps[links.step_starts[factor, side] + column[links.latents[factor, side]]]
    return links.cells[point]


@compiled()
def tally(links: Links, slot: np.ndarray, column: np.ndarray, cells: int) -> np.ndarray:
    """Each cell's count."""
    counts = np.zeros(cells)
    for factor in range(len(links.first)):
        counts[_cell(links, factor, slot, column)] += links.weights[factor]
    return counts


@compiled()
def find_repeats(links: Links, rows: int) -> np.ndarray:
    """Which latents may count in one table row twice, or with a weight, and so need rising factorials."""
    latents = len(links.widths)
    slot, column = np.zeros(latents, np.int32), np.zeros(latents, np.int32)
    repeats, visited = np.zeros(latents, np.bool_), np.full(rows, -1)
    for v in range(latents):
        for state in range(links.state_starts[v + 1] - links.state_starts[v]):
            slot[v], column[v] = divmod(state, links.widths[v])
            for factor in links.neighbours[links.neighbour_starts[v] : links.neighbour_starts[v + 1]]:
                cell = _cell(links, factor, slot, column)
                if cell >= len(links.rows):
                    continue
                row = links.rows[cell]
                seen = visited[row] == links.state_starts[v] + state
                repeats[v] |= seen or links.weights[factor] != 1 or links.coupled[factor]
                visited[row] = links.state_starts[v] + state
        slot[v] = column[v] = 0
    return repeats


@compiled()
def sweep(
    links: Links,
    order: np.ndarray,
    repeats: np.ndarray,
    offsets: np.ndarray,
    floor: np.ndarray,
    pseudo: np.ndarray,
    totals: np.ndarray,
    slot: np.ndarray,
    column: np.ndarray,
    uniform: np.ndarray,
    beliefs: np.ndarray,
    counted: bool,
) -> None:
    """Redraw the latents in ``order``, in place, and add their conditional probabilities to ``beliefs``.

    Unless ``counted``, the tables hold no counts and gain none, so latents are drawn under the priors alone.
    """
    most = np.diff(links.state_starts).max()
    chance, scale = np.empty(most), np.empty(most)
    for v in order:
        begin, end = links.neighbour_starts[v], links.neighbour_starts[v + 1]
        start, width = links.state_starts[v], links.widths[v]
        states = links.state_starts[v + 1] - start
        if states == 0:
            continue
        if counted:
            _count(links, begin, end, slot, column, floor, pseudo, totals, -1.0)
        slot[v] = column[v] = 0
        top = -np.inf
        for state in range(states):
            product, logs = 1.0, offsets[start + state]
            for at in range(begin, end):
                factor = links.neighbours[at]
                cell = _cell(links, factor, slot, column)
                if cell >= len(floor):
                    logs += links.weights[factor] * pseudo[cell]
                    continue
                row = links.rows[cell]
                if not repeats[v]:
                    product *= pseudo[cell] / totals[row]
                else:
                    weight = links.weights[factor]
                    if weight == 1:
                        product *= pseudo[cell] / totals[row]
                    else:
                        logs += lgamma(pseudo[cell] + weight) - lgamma(pseudo[cell])
                        logs -= lgamma(totals[row] + weight) - lgamma(totals[row])
                    pseudo[cell] += weight
                    totals[row] += weight
                if product < 1e-100:
                    product, logs = 1.0, logs + log(product)
            if repeats[v]:
                _count(links, begin, end, slot, column, floor, pseudo, totals, -1.0)
            chance[state], scale[state], top = product, logs, max(top, logs)
            column[v] += 1
            if column[v] == width:
                slot[v], column[v] = slot[v] + 1, 0
        total = 0.0
        for state in range(states):
            if scale[state] != top:
                chance[state] *= exp(scale[state] - top)
            total += chance[state]
        drawn, below = 0, 0.0
        for state in range(states):
            beliefs[start + state] += chance[state] / total
            below += chance[state]
            drawn += below <= uniform[v] * total
        slot[v], column[v] = divmod(min(drawn, states - 1), width)
        if counted:
            _count(links, begin, end, slot, column, floor, pseudo, totals, 1.0)


@compiled(inline="always")
def _count(
    links: Links,
    begin: int,
    end: int,
    slot: np.ndarray,
    column: np.ndarray,
    floor: np.ndarray,
    pseudo: np.ndarray,
    totals: np.ndarray,
    sign: float,
) -> None:
    for at in range(begin, end):
        factor = links.neighbours[at]
        cell, change = _cell(links, factor, slot, column), sign * links.weights[factor]
        if cell >= len(floor):
            continue
        # Rounding must not take a cell below its prior, which may be tiny.
        pseudo[cell] = max(pseudo[cell] + change, floor[cell])
        totals[links.rows[cell]] = max(totals[links.rows[cell]] + change, floor[cell])
