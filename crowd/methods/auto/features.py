"""What each item's features, such as an embedding, say of its class: a ridge regression that leaves the item out."""

import numpy as np

from factorgraph.partitions import evenly, stacked, total

from ..calibration.regression import spaced

PENALTIES = np.geomspace(0.01, 1000, 16)
"""The ridges that are tried, as multiples of the number of features."""

FARTHEST = 5.0
"""A feature counts as at most this many standard deviations from its mean."""

SAMPLE = 8192
"""So many items give each feature's mean and spread."""


def feature_evidence(features: np.ndarray, consensus: np.ndarray) -> np.ndarray:
    """``(items, classes)`` log evidence from ``(items, features)``, which are NaN where unknown.

    The items that have a ``consensus`` teach, and nothing of the others bears on any item but themselves.
    """
    known, evidence = ~np.isnan(features).all(axis=1), np.zeros(consensus.shape)
    teaches = np.flatnonzero(known & consensus.any(axis=1))
    if (size := total(len(teaches))) < 3:
        return evidence
    standard = _standard(features, teaches, size)
    strengths, axes = _axes(standard[teaches], size)
    place, targets = standard @ axes, consensus - total(consensus[teaches].sum(axis=0)) / size
    pull = total(place[teaches].T @ targets[teaches].astype(np.float32))

    def predicted(rows: np.ndarray, penalty: float, taught: bool) -> np.ndarray:
        shrink, own = (1 / (strengths + penalty)).astype(np.float32), place[rows]
        leverage = taught * (own**2 @ shrink + 1 / size).clip(max=0.999)[:, None]
        return (own @ (shrink[:, None] * pull) - leverage * targets[rows]) / (1 - leverage)

    rows, penalties = spaced(teaches, 10 * consensus.shape[1]), PENALTIES * features.shape[1]
    errors = total(np.array([np.sum((predicted(rows, own, True) - targets[rows]) ** 2) for own in penalties]))
    errors /= total(len(rows)) * consensus.shape[1]
    for rows, taught in (np.flatnonzero(known), False), (teaches, True):
        evidence[rows] = predicted(rows, penalties[np.argmin(errors)], taught)
    # Over its error variance, a least-squares prediction of the classes is a linear discriminant's log odds.
    return evidence / (2 * min(errors) + 1e-3)


def _standard(features: np.ndarray, teaches: np.ndarray, size: int) -> np.ndarray:
    """Each feature in standard deviations from its mean, and 0 where it is unknown."""
    some = np.ma.masked_invalid(stacked(features[evenly(teaches, SAMPLE)]).astype(float))
    mean, spread = some.mean(axis=0).filled(0), some.std(axis=0).filled(0)
    standard = features - mean.astype(np.float32)
    standard *= np.divide(1, spread, where=spread > 1e-7 * np.abs(mean), out=np.zeros(len(mean))).astype(np.float32)
    np.clip(standard, -FARTHEST, FARTHEST, out=standard)
    standard[np.isnan(standard)] = 0
    standard -= (total(standard[teaches].sum(axis=0, dtype=float)) / size).astype(np.float32)
    return standard


def _axes(rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares along each principal axis, and ``(features, axes)`` the axes. The shorter side is solved."""
    tall = size >= rows.shape[1]
    rows = rows if tall else stacked(rows)
    strengths, axes = np.linalg.eigh((total(rows.T @ rows) if tall else rows @ rows.T).astype(float))
    kept = strengths > 1e-6 * strengths.max(initial=0) + 1e-12
    axes = axes[:, kept] if tall else rows.T @ axes[:, kept] / np.sqrt(strengths[kept])
    return strengths[kept], axes.astype(np.float32)
