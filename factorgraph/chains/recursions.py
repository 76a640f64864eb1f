"""The compiled recursions of a chain (Rabiner 1989).

``previous`` is each row's row before, or -1 at the start of a sequence, so sequences may be interleaved. A row's
transition is ``moves[step[row]]``, with the value before on its first axis.
"""

from math import exp, log

import numpy as np

from ..compiling import compiled
from ..logs import IMPOSSIBLE, RULED_OUT

TINY = 1e-60
"""While every state's predicted chance is above this, what underflows beside it cannot matter later."""


@compiled(fastmath={"reassoc", "contract", "arcp", "nsz"})
def smooth(
    states: tuple[int, ...],
    weights: np.ndarray,
    moves: np.ndarray,
    step: np.ndarray,
    previous: np.ndarray,
    beliefs: np.ndarray,
    pairs: np.ndarray,
) -> float:
    """Fill in ``beliefs``, add to each move's ``pairs``, and return the log normaliser, or NaN on underflow.

    ``weights`` is overwritten. ``states`` is any tuple of that length: its type then tells the compiler the length,
    which lets it unroll the loops.
    """
    size, rows = len(states), len(previous)
    own, total, product = np.empty(size), 0.0, 1.0
    for row in range(rows):
        before, scale, least = previous[row], 0.0, 1.0
        if before < 0:
            for j in range(size):
                own[j] = 1.0
        else:
            move = np.uintp(step[row])
            for j in range(size):
                chance = 0.0
                for i in range(size):
                    chance += beliefs[np.uintp(before), i] * moves[move, i, j]
                own[j] = chance
        for j in range(size):
            scale += own[j] * weights[row, j]
            least = min(least, own[j])
        if not (least > TINY and 1e-200 < scale < 1e200):
            return np.nan
        for j in range(size):
            weights[row, j] /= scale
            beliefs[row, j] = own[j] * weights[row, j]
        product *= scale
        if not 1e-100 < product < 1e100:
            total, product = total + log(product), 1.0
    for row in range(rows - 1, -1, -1):
        before = previous[row]
        if before >= 0:
            move = np.uintp(step[row])
            for j in range(size):
                own[j] = weights[row, j]
            for i in range(size):
                filtered, chance = beliefs[before, i], 0.0
                for j in range(size):
                    chance += moves[move, i, j] * own[j]
                    pairs[move, i, j] += filtered * own[j]
                beliefs[before, i] = filtered * chance
                weights[before, i] *= chance
    pairs *= moves
    return total + log(product)


@compiled()
def smooth_logs(
    logs: np.ndarray, moves: np.ndarray, step: np.ndarray, previous: np.ndarray, beliefs: np.ndarray, pairs: np.ndarray
) -> tuple[float, int]:
    """The same with ``logs``, ``moves`` and ``beliefs`` as logs. It also returns the first impossible row, or -1."""
    rows, size = logs.shape
    predicted, own, total = np.zeros((rows, size)), np.empty(size), 0.0
    for row in range(rows):
        before = previous[row]
        for j in range(size):
            if before >= 0:
                for i in range(size):
                    own[i] = beliefs[before, i] + moves[step[row], i, j]
                predicted[row, j] = _log_sum(own)
            beliefs[row, j] = predicted[row, j] + logs[row, j]
        scale = _log_sum(beliefs[row])
        if scale < RULED_OUT:
            return total, row
        for j in range(size):
            beliefs[row, j] = max(beliefs[row, j] - scale, IMPOSSIBLE)
        total += scale
    for row in range(rows - 1, -1, -1):
        before = previous[row]
        for i in range(size if before >= 0 else 0):
            for j in range(size):
                ratio = beliefs[row, j] - predicted[row, j] if beliefs[row, j] > RULED_OUT else IMPOSSIBLE
                own[j] = beliefs[before, i] + moves[step[row], i, j] + ratio
                pairs[step[row], i, j] += exp(own[j])
            beliefs[before, i] = max(_log_sum(own), IMPOSSIBLE)
    return total, -1


@compiled()
def best_path(logs: np.ndarray, moves: np.ndarray, step: np.ndarray, previous: np.ndarray) -> np.ndarray:
    """``(rows,)`` the most probable values of each whole sequence (Viterbi 1967), from logs."""
    rows, size = logs.shape
    best, own, path = logs.copy(), np.empty(size), np.full(rows, -1, np.int32)
    for row in range(rows):
        before = previous[row]
        if before >= 0:
            own[:] = -np.inf
            for i in range(size):
                for j in range(size):
                    own[j] = max(own[j], best[before, i] + moves[step[row], i, j])
            for j in range(size):
                best[row, j] += own[j]
    for row in range(rows - 1, -1, -1):
        before = previous[row]
        if path[row] < 0:
            path[row] = best[row].argmax()
        if before >= 0:
            for i in range(size):
                own[i] = best[before, i] + moves[step[row], i, path[row]]
            path[before] = own.argmax()
    return path


@compiled()
def _log_sum(logs: np.ndarray) -> float:
    top, total = logs.max(), 0.0
    for own in logs:
        total += exp(own - top)
    return top + log(total)
