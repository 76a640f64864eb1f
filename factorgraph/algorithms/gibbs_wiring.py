"""The wiring laid out for a sampler: each latent's factor instances, and the cell that each counts in."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..blocks import Block
from ..cells import Cells
from ..wiring import Factor, Incidence


class Links(NamedTuple):
    """Latents are the instances of all blocks, end to end. A state is a candidate ``slot`` and a ``column``.

    Factor instance ``f`` counts in ``cells[point]``. The point is ``points[first[f] + slot]`` for its main latent,
    plus ``steps[step_starts[f, side] + column]`` for each of ``latents[f, side]``. The tables' cells come first, each
    in one of ``rows``. A cell past those holds a log weight, and takes no count.
    """

    widths: np.ndarray
    state_starts: np.ndarray
    neighbour_starts: np.ndarray
    neighbours: np.ndarray
    first: np.ndarray
    latents: np.ndarray
    step_starts: np.ndarray
    weights: np.ndarray
    coupled: np.ndarray
    points: np.ndarray
    steps: np.ndarray
    cells: np.ndarray
    rows: np.ndarray


def link(
    blocks: Sequence[Block],
    wired: Sequence[tuple[Factor, Incidence]],
    reached: Sequence[np.ndarray],
    tables: Sequence[Cells],
) -> Links:
    """Flatten factors, given the cell that each point of each one's grid has ``reached``."""
    latent_start, rows, row_start = [0, *accumulate(block.plate.size for block in blocks)], [np.zeros(0, int)], 0
    for stored in tables:
        count = len(stored.row_sums(np.zeros(stored.size)))
        rows.append(stored.per_cell(row_start + np.arange(count)))
        row_start += count

    # A side that a factor lacks points at the constant block, whose one state steps nowhere.
    sides, constant = 1 + max((len(factor.others) for factor, _ in wired), default=0), latent_start[-2]
    steps, points, cells, first, weights, coupled, passive = ([np.zeros(size, int)] for size in (1, *[0] * 6))
    latents, step_starts = [np.zeros((0, sides), int)], [np.zeros((0, sides), int)]
    for (factor, entries), own in zip(wired, reached, strict=True):
        every = np.arange(len(entries.row))
        leading = every if entries.source is None else np.flatnonzero(np.diff(entries.source, prepend=-1))
        main = (entries.row if entries.instance is None else entries.instance)[leading]
        joined = [(factor.block, main, factor.projection, factor.shape[2])]
        joined += [(o.block, o.instance[entries.key[leading]], o.projection, o.states) for o in factor.others[::-1]]
        latents.append(np.full((len(leading), sides), constant))
        step_starts.append(np.zeros((len(leading), sides), int))
        stride = 1
        for side, (block, instance, projection, states) in enumerate(joined):
            latents[-1][:, side], step_starts[-1][:, side] = latent_start[block] + instance, sum(map(len, steps))
            steps.append(stride * (np.arange(states) if projection is None else projection.argmax(axis=1)))
            stride *= states
        first.append(sum(map(len, points)) + leading)
        points.append(sum(map(len, cells)) + entries.key.astype(np.int64) * stride)
        cells.append(own)
        passive.append(np.full(len(leading), factor.passive))
        weights.append(np.ones(len(leading)) if entries.weight is None else entries.weight[leading])
        coupled.append(np.full(len(leading), bool(factor.others)))

    joins = np.concatenate(latents)
    # A passive factor bears only on its own latent.
    factor_of, side_of = np.nonzero(
        (joins != constant) & (np.concatenate(passive) == 0)[:, None] | (np.arange(sides) == 0)
    )
    latent_of = joins[factor_of, side_of]
    widths = np.repeat([block.width for block in blocks], np.diff(latent_start))
    slots = np.concatenate([np.diff(block.first_rows(np.arange(block.plate.size + 1))) for block in blocks])
    return Links(
        _unsigned(widths),
        np.concatenate([[0], np.cumsum(widths * slots)]),
        _unsigned(np.concatenate([[0], np.cumsum(np.bincount(latent_of, minlength=latent_start[-1]))])),
        _unsigned(factor_of[np.argsort(latent_of, kind="stable")]),
        _unsigned(np.concatenate(first)),
        _unsigned(joins),
        _unsigned(np.concatenate(step_starts)),
        np.concatenate(weights).astype(float),
        np.concatenate(coupled).astype(bool),
        *(_unsigned(np.concatenate(arrays)) for arrays in (points, steps, cells, rows)),
    )


def _unsigned(values: np.ndarray) -> np.ndarray:
    """Unsigned indices spare the compiled loop its test for negative ones."""
    return values.astype(np.uint32 if values.max(initial=0) < 2**32 else np.int64)
