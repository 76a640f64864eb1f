"""Arithmetic on long arrays, a run of rows at a time. Its temporary arrays then stay in cache, and threads share it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from math import prod
from typing import Any

import numpy as np

THREADS = ContextVar("threads", default=1)
"""How many the calls here may use."""

CELLS_AT_ONCE = 2**16


def by_rows(function: Callable[..., np.ndarray], *arrays: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """What a function gives, where each row depends only on the same rows of the arrays. ``out`` may be one of them."""
    return filled(lambda rows: function(*(own[rows] for own in arrays)), _runs(arrays), len(arrays[0]), out)


def over_rows(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    """What a function gives, where that is a sum over the rows of the arrays."""
    return added(lambda rows: function(*(own[rows] for own in arrays)), _runs(arrays))


def filled(
    function: Callable[[slice], np.ndarray], runs: Sequence[slice], size: int, out: np.ndarray | None = None
) -> np.ndarray:
    """The ``size`` rows that a function gives for some runs of them. It may use the room of ``out``."""
    start = function(runs[0])
    if len(runs) == 1:
        return start
    result = np.empty((size, *start.shape[1:]), start.dtype) if out is None else out
    result[runs[0]] = start
    added(lambda rows: result.__setitem__(rows, function(rows)) or 0, runs[1:])
    return result


def added(function: Callable[[Any], Any], pieces: Sequence[Any]) -> Any:
    """The sum of a function of each piece. It adds in the same order, however many threads there are."""
    if (threads := min(THREADS.get(), len(pieces) // 2)) < 2:
        return sum(map(function, pieces[1:]), function(pieces[0]))
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(function, pieces))


def runs_of(size: int, step: int) -> list[slice]:
    """At least one, even of no rows."""
    return [slice(first, min(first + max(step, 1), size)) for first in range(0, max(size, 1), max(step, 1))]


def _runs(arrays: Sequence[np.ndarray]) -> list[slice]:
    return runs_of(len(arrays[0]), CELLS_AT_ONCE // max(1, *(prod(own.shape[1:]) for own in arrays)))
