"""Ratings so far from the others of their item that they are slips, or codes such as -99."""

import numpy as np

from factorgraph.models import tuning

SCALE_POINTS = 101
"""With more distinct values than this, ratings are free numbers."""


def codes(item: np.ndarray, value: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of a scale's ``points`` lie far beyond a gap, and recur beside ordinary ratings: codes for no answer."""
    if not 2 < len(points) <= SCALE_POINTS:
        return points[:0]
    gaps, (low, high) = np.diff(points), np.searchsorted(points, np.quantile(value, [0.35, 0.65], method="nearest"))
    for _ in points:
        reach = tuning.WILD * max(points[high] - points[low], gaps.min())
        low, high = low - (low > 0 and gaps[low - 1] <= reach), high + (high < len(gaps) and gaps[high] <= reach)
    inside = np.bincount(item, (value >= points[low]) & (value <= points[high])) > 0
    beyond = np.append(points[:low], points[high + 1 :]) if high - low > 1 else points[:0]
    beside = (inside[item[value == own]] for own in beyond)
    return beyond[np.array([len(own) > 1 and own.mean() > 1 / 3 for own in beside], bool)]


def distances(item: np.ndarray, value: np.ndarray, usual: float) -> tuple[np.ndarray, np.ndarray]:
    """For each rating, its item's median, and the median distance of that item's ratings from it.

    Of two middle ratings, the one nearer the ``usual`` is taken, since the other may be the wild one.
    """
    sizes = np.bincount(item)
    firsts = (np.cumsum(sizes) - sizes)[item]
    below, above = firsts + (sizes[item] - 1) // 2, firsts + sizes[item] // 2
    ordered = _sorted_within(item, value)
    centre = np.where(np.abs(ordered[below] - usual) <= np.abs(ordered[above] - usual), ordered[below], ordered[above])
    return centre, _sorted_within(item, np.abs(value - centre))[below]


def fences(item: np.ndarray, value: np.ndarray, centre: np.ndarray) -> dict[str, float]:
    """How far a rating may lie from its item's median (``reach``), and the range that a lone one may lie in."""
    checked, points = np.bincount(item)[item] > 1, np.unique(value)
    gap, centres = np.abs(value - centre)[checked], centre[checked] if checked.any() else centre
    low, high = np.quantile(centres, [0.05, 0.95], method="nearest")
    # Where nearly all agree, the few who differ may all be wild, and the items' spread is the measure.
    differing = _most(gap[gap > 0]) if gap.any() else np.inf
    reach = tuning.WILD * max(min(differing, max(_most(gap), high - low)), np.diff(points).min(initial=np.inf))
    if len(np.unique(value[(value >= low - reach) & (value <= high + reach)])) > SCALE_POINTS:
        low, high = -np.finfo(float).max / 4, np.finfo(float).max / 4
    reach = min(reach, np.finfo(float).max / 4)
    return {"reach": float(reach), "lowest": float(low - reach), "highest": float(high + reach)}


def wild(
    item: np.ndarray, value: np.ndarray, centre: np.ndarray, spread: np.ndarray, fence: dict[str, float]
) -> np.ndarray:
    """``(votes,)`` which to set aside. An item whose ratings all differ widely has its own, wider fence."""
    # Ratings that are all the same check each other no more than a lone one does.
    lone = np.bincount(item, value != centre)[item] == 0
    off_scale = lone & ((value < fence["lowest"]) | (value > fence["highest"]))
    return off_scale | (np.abs(value - centre) > np.maximum(fence["reach"], 2 * tuning.WILD * spread))


def _most(gaps: np.ndarray) -> float:
    return float(np.quantile(gaps, 0.8, method="lower")) if len(gaps) else 0.0


def _sorted_within(item: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Complex numbers sort by their real part first, which is several times as fast as a lexical sort."""
    return np.sort(item + 1j * value, kind="stable").imag
