"""What each item's features, such as an embedding, say of its class: a ridge regression that leaves the item out."""

import numpy as np

from ..calibration.regression import spaced

PENALTIES = np.geomspace(0.01, 1000, 16)
"""The ridges that are tried, as multiples of the number of features."""

FARTHEST = 5.0
"""A feature counts as at most this many standard deviations from its mean."""

ROWS_AT_ONCE = 8192


def feature_evidence(features: np.ndarray, consensus: np.ndarray) -> np.ndarray:
    """``(items, classes)`` log evidence from ``(items, features)``, which are NaN where unknown.

    The items that have a ``consensus`` teach, and nothing of the others bears on any item but themselves.
    """
    known, evidence = ~np.isnan(features).all(axis=1), np.zeros(consensus.shape)
    teaches = np.flatnonzero(known & consensus.any(axis=1))
    if len(teaches) < 3:
        return evidence
    standard = _standard(features, teaches)
    strengths, axes = _axes(standard[teaches])
    place, targets = standard @ axes, consensus - consensus[teaches].mean(axis=0)
    pull = place[teaches].T @ targets[teaches].astype(np.float32)

    def predicted(rows: np.ndarray, penalty: float, taught: bool) -> np.ndarray:
        shrink, own = (1 / (strengths + penalty)).astype(np.float32), place[rows]
        leverage = taught * (own**2 @ shrink + 1 / len(teaches)).clip(max=0.999)[:, None]
        return (own @ (shrink[:, None] * pull) - leverage * targets[rows]) / (1 - leverage)

    rows, penalties = spaced(teaches, 10 * consensus.shape[1]), PENALTIES * features.shape[1]
    errors = [np.mean((predicted(rows, own, True) - targets[rows]) ** 2) for own in penalties]
    for rows, taught in (np.flatnonzero(known), False), (teaches, True):
        evidence[rows] = predicted(rows, penalties[np.argmin(errors)], taught)
    # Over its error variance, a least-squares prediction of the classes is a linear discriminant's log odds.
    return evidence / (2 * min(errors) + 1e-3)


def _standard(features: np.ndarray, teaches: np.ndarray) -> np.ndarray:
    """Each feature in standard deviations from its mean, and 0 where it is unknown."""
    some = np.ma.masked_invalid(features[teaches[:: len(teaches) // ROWS_AT_ONCE + 1]].astype(float))
    mean, spread = some.mean(axis=0).filled(0), some.std(axis=0).filled(0)
    standard = features - mean.astype(np.float32)
    standard *= np.divide(1, spread, where=spread > 1e-7 * np.abs(mean), out=np.zeros(len(mean))).astype(np.float32)
    np.clip(standard, -FARTHEST, FARTHEST, out=standard)
    standard[np.isnan(standard)] = 0
    standard -= standard[teaches].mean(axis=0, dtype=float).astype(np.float32)
    return standard


def _axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares along each principal axis, and ``(features, axes)`` the axes. The shorter side is solved."""
    tall = len(rows) >= rows.shape[1]
    strengths, axes = np.linalg.eigh((rows.T @ rows if tall else rows @ rows.T).astype(float))
    kept = strengths > 1e-6 * strengths.max(initial=0) + 1e-12
    axes = axes[:, kept] if tall else rows.T @ axes[:, kept] / np.sqrt(strengths[kept])
    return strengths[kept], axes.astype(np.float32)
