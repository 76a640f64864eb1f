"""The standard Gaussian between two bounds."""

import numpy as np
from scipy.special import log_ndtr

FAR = 100.0
NARROW = 1e-3
"""Beyond ``FAR``, or between bounds this close, the usual moments cancel to noise, and the density is exponential."""


def truncated(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log of the mass from ``low`` to ``high``, and the mean and variance there. One bound may be infinite."""
    # By symmetry, work in the upper half, where the tail's logs keep their digits.
    sign = np.where(low + high < 0, -1.0, 1.0)
    low, high = np.minimum(low * sign, high * sign), np.maximum(low * sign, high * sign)
    mass, closed = log_ndtr(-low), np.flatnonzero(high < np.inf)
    with np.errstate(all="ignore"):
        mass[closed] += np.log(-np.expm1(log_ndtr(-high[closed]) - mass[closed]))
        mean = _density(low, mass)
        variance = 1 + low * mean
        at_high = _density(high[closed], mass[closed])
        mean[closed] -= at_high
        variance[closed] -= high[closed] * at_high
        variance -= mean**2
        steep = np.flatnonzero((low > FAR) | (high - low < NARROW))
        start, width = low[steep], high[steep] - low[steep]
        rate = start + np.minimum(width / 2, 2 / np.abs(start))
        flat, cut = np.abs(rate * width) < 0.01, np.nan_to_num(width / np.expm1(rate * width))
        mean[steep] = start + np.where(flat, width / 2 - rate * width**2 / 12, 1 / rate - cut)
        variance[steep] = np.where(flat, width**2 / 12, 1 / rate**2 - np.nan_to_num(cut * (cut + width)))
    return mass, mean * sign, variance


def _density(at: np.ndarray, log_mass: np.ndarray) -> np.ndarray:
    return np.exp(-(at**2) / 2 - np.log(2 * np.pi) / 2 - log_mass)
