"""A few weights, fitted so that a softmax predicts given targets."""

from collections.abc import Sequence

import numpy as np

from factorgraph.logs import normalise
from factorgraph.partitions import evenly

MOST_CELLS = 100_000
"""A handful of weights needs no more than this many items times classes."""


def spaced(rows: np.ndarray, classes: int) -> np.ndarray:
    """This partition's share of an even sample of ``rows`` that is large enough to fit weights on."""
    return evenly(rows, max(MOST_CELLS // classes, 2000))


def fit_weights(
    base: np.ndarray,
    features: Sequence[np.ndarray],
    targets: np.ndarray,
    spreads: Sequence[float],
    bias_spread: float = 0.0,
    lowest: Sequence[float] | None = None,
    noise: float = 1e-12,
) -> tuple[np.ndarray, np.ndarray]:
    """The most probable weights and class biases of softmax(base + biases + Σ weight × feature).

    Each has a normal prior around zero with its spread, and each weight its ``lowest`` value, by default zero.
    A share ``noise`` of the targets may be random.
    """
    from scipy.optimize import minimize

    stacked, classes = np.array(features), targets.shape[1]
    scale, count = np.append(spreads, np.full(classes, bias_spread)), len(features)

    def loss(standard: np.ndarray) -> tuple[float, np.ndarray]:
        weights = standard * scale
        chances = normalise(base + weights[count:] + np.tensordot(weights[:count], stacked, 1))
        noisy = (1 - noise) * chances + noise / classes
        pull = targets * (1 - noise) * chances / noisy
        slope = chances * (pull @ np.ones(classes))[:, None] - pull
        gradient = np.append(np.tensordot(stacked, slope, 2), slope.sum(axis=0))
        return standard @ standard / 2 - np.vdot(targets, np.log(noisy)), standard + scale * gradient

    bounds = [*((low / spread, None) for low, spread in zip(lowest or [0] * count, spreads, strict=True))]
    best = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", bounds=bounds + [(None, None)] * classes)
    return best.x[:count] * scale[:count], best.x[count:] * scale[count:]
