"""A chunk of a chain: from its rows' summed messages and its transitions to beliefs, an entropy and a path."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import entr

from ..logs import RULED_OUT, lift, log_project

UNROLLED = 64
"""The most states for which the fast recursion is compiled."""

WORTH_COMPILING = 2**17
"""With fewer pairs of states than this, the recursion on logs takes milliseconds, and serves every size."""


class Sequences:
    """Whole sequences.

    Args:
        previous: ``(rows,)`` each row's row before, or -1.
        step: ``(rows,)`` each row's transition among those that ``smooth`` is given.
        projection: From the block's states to the chain's, if other latents are inferred with it.
    """

    def __init__(self, previous: np.ndarray, step: np.ndarray, projection: np.ndarray | None) -> None:
        self.previous, self.step, self.projection = previous, step, projection

    def smooth(
        self, logs: np.ndarray, steps: Sequence[np.ndarray], as_logs: bool, impossible: Callable[[int], object]
    ) -> tuple[np.ndarray, np.ndarray | None, list[np.ndarray]]:
        """The ``(rows, width)`` beliefs, their logs if asked for, and the expected pairs of states of ``steps``.

        Each of ``steps`` is ``(transitions, pairs of states)`` logs.
        """
        from . import recursions

        own = log_project(logs, self.projection)
        size = own.shape[1]
        moves = np.concatenate([np.zeros((0, size * size)), *steps]).reshape(-1, size, size)
        beliefs, pairs, total, exact = np.empty(own.shape), np.zeros(moves.shape), np.nan, None
        fast = not as_logs and size <= UNROLLED and own.size * size >= WORTH_COMPILING
        # Subtracting each row's maximum costs as much as the recursion, and is rarely needed.
        for shifted in (False, True) if fast else ():
            top = own.max(axis=1, keepdims=True) if shifted else np.zeros(1)
            with np.errstate(over="ignore"):
                weights = np.exp(own - top if shifted else own)
            if top.min() > RULED_OUT:
                total = recursions.smooth((0,) * size, weights, np.exp(moves), self.step, self.previous, beliefs, pairs)
            if not np.isnan(total := total + top.sum()):
                break
        if np.isnan(total):
            total, row = recursions.smooth_logs(own, moves, self.step, self.previous, beliefs, pairs)
            if row >= 0:
                impossible(row)
            exact, beliefs = beliefs, np.exp(beliefs)
        self.last = own, moves, beliefs, pairs, total
        if self.projection is not None:
            given = logs - lift(own, self.projection)
            exact = None if exact is None else given + lift(exact, self.projection)
            beliefs = np.exp(given) * lift(beliefs, self.projection)
        ends = np.cumsum([len(step) for step in steps], dtype=int)
        return beliefs, exact, np.split(pairs.reshape(len(moves), size * size), ends)[:-1]

    def dependence(self) -> float:
        """How far the chain's entropy lies below the sum of its rows' entropies."""
        logs, moves, beliefs, pairs, total = self.last
        return float(entr(beliefs).sum() - (total - np.vdot(beliefs, logs) - np.vdot(pairs, moves)))

    def path(self) -> np.ndarray:
        """``(rows,)`` the most probable values of each whole sequence."""
        from .recursions import best_path

        return best_path(*self.last[:2], self.step, self.previous)
