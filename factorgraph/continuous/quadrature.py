"""A Gaussian factor whose precision is a Gamma variable, with that integrated out by the trapezoid rule on its log."""

from math import exp, expm1, lgamma, log, log1p, pi, sqrt

import numpy as np

from ..compiling import compiled

NEGLIGIBLE = 32.0
"""The sum stops where the integrand's log has fallen this far."""

MOST_NODES = 2000


@compiled()
def unknown_precision(
    centre: np.ndarray, spread: np.ndarray, scale: np.ndarray, count: np.ndarray, shape: np.ndarray, rate: np.ndarray
) -> np.ndarray:
    """Moments of N(u; centre, spread) Gamma(τ; shape, rate) N(u; 0, 1 / (scale τ)) ** count.

    Returns:
        ``(6, rows)`` the log normaliser; its slope and its negative curvature in ``centre``; the share of ``spread``
        that is left; and the mean and the shape of τ.
    """
    found = np.empty((6, len(centre)))
    for row in range(len(centre)):
        mu, v, a, b, power = centre[row], spread[row], shape[row], rate[row], shape[row] + count[row] / 2
        # The peak lies below the first of these, and above the second. Nodes are about a standard deviation apart.
        anchor, step = power / b, 0.7 / sqrt(power + 1)
        lowest, unit = log(a / (b + count[row] * scale[row] * mu * mu / 2) / anchor), count[row] * scale[row] * anchor
        top, total, t1, t2, k1, k2, left = -np.inf, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for way in (1, -1):
            for node in range(0 if way > 0 else 1, MOST_NODES):
                d = way * node * step
                t, rho = expm1(d), unit * exp(d)
                kept = 1 / (1 + rho * v)
                k = rho * kept
                height = power * (d - t) - (log1p(rho * v) + k * mu * mu) / 2
                if height > top:
                    less = exp(top - height)
                    total, t1, t2, k1, k2, left = total * less, t1 * less, t2 * less, k1 * less, k2 * less, left * less
                    top = height
                elif height < top - NEGLIGIBLE and (way > 0 or d < lowest or power * (d - t) < top - NEGLIGIBLE):
                    break
                w = exp(height - top)
                total, t1, t2 = total + w, t1 + w * t, t2 + w * t * t
                k1, k2, left = k1 + w * k, k2 + w * k * k, left + w * kept
        t1, t2, k1, k2, left = t1 / total, t2 / total, k1 / total, k2 / total, left / total
        wobble = mu * mu * max(k2 - k1 * k1, 0.0)
        found[0, row] = top + log(total * step) + a * log(power) - power - lgamma(a)
        found[0, row] += count[row] / 2 * log(scale[row] * anchor / (2 * pi))
        found[1, row], found[2, row], found[3, row] = -mu * k1, k1 - wobble, left + v * wobble
        found[4, row], found[5, row] = anchor * (1 + t1), (1 + t1) ** 2 / (t2 - t1 * t1)
    return found
