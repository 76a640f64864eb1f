"""Arithmetic on beliefs and their logs."""

from collections.abc import Callable
from functools import reduce

import numpy as np

IMPOSSIBLE = -1e30
"""The log of zero, kept finite so that a zero belief times it is zero."""

RULED_OUT = -1e20
"""A log below this comes from a zero, whatever weight it has been multiplied by."""


def log_of(chances: np.ndarray) -> np.ndarray:
    """Logs in which zero is ``IMPOSSIBLE``."""
    return np.log(chances, out=np.full(np.shape(chances), IMPOSSIBLE), where=chances > 0)


def log_sum(logs: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The log of the sum of what finite ``logs`` stand for."""
    top = logs.max(axis=axis, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis)


def log_project(logs: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """``project`` for logs."""
    if projection is None:
        return logs
    return log_sum(logs[:, np.argsort(projection.argmax(axis=1)).reshape(projection.shape[1], -1)], 2)


def log_normalise(logs: np.ndarray, instance: np.ndarray | None) -> np.ndarray:
    """The logs of ``normalise``, which keep what would underflow."""
    logs = logs - _highest(logs, instance)[:, None]
    return logs - np.log(_exponentiate(logs, instance)[1])[:, None]


def safe_log(values: np.ndarray) -> np.ndarray:
    """Logs that stay finite at zero."""
    return np.log(np.maximum(values, 1e-300, dtype=float))


def project(beliefs: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """Beliefs with some members summed out."""
    return beliefs if projection is None else beliefs @ projection


def lift(message: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """A message about some members, repeated over the others."""
    return message if projection is None else message @ projection.T


def normalise(
    logs: np.ndarray, instance: np.ndarray | None = None, impossible: Callable[[int], object] | None = None
) -> np.ndarray:
    """Softmax over each row of ``logs``, or over all the rows that share an ``instance``.

    ``impossible`` is called with the first row, if any, whose instance has no possible state.
    """
    weights, totals = _exponentiate(logs, instance)
    # Subtracting each row's maximum costs more than all the rest, and is rarely needed.
    if not (totals.min(initial=1.0) > 1e-200 and totals.max(initial=1.0) < 1e200):
        top = _highest(logs, instance)
        if impossible and top.min() < RULED_OUT:
            impossible(int(np.argmax(top < RULED_OUT)))
        weights, totals = _exponentiate(logs - top[:, None], instance)
    weights /= totals[:, None]
    return weights


def row_max(values: np.ndarray) -> np.ndarray:
    """``values.max(axis=1)``, which NumPy is slow at for few columns."""
    return reduce(np.maximum, values.T) if 0 < values.shape[1] <= 16 else values.max(axis=1)


def normalise_groups(logs: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Softmax of a flat array over the entries that share a ``group``."""
    return normalise(logs[:, None], group)[:, 0]


def _exponentiate(logs: np.ndarray, instance: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):
        weights = np.exp(logs)
        totals = weights @ np.ones(logs.shape[1])
    return weights, totals if instance is None else np.bincount(instance, totals)[instance]


def _highest(logs: np.ndarray, instance: np.ndarray | None) -> np.ndarray:
    top = row_max(logs)
    if instance is None:
        return top
    highest = np.full(instance.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest, instance, top)
    return highest[instance]
