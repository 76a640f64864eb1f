"""Which items one more judgment would help most, and whom to ask."""

import numpy as np
from scipy.special import ndtr

from .review import Review

OPTIONS = 4
"""How many leading labels of an item the gain looks at. For an open question, all others count as one more."""

SHORTLIST = 40
"""How many of the best workers are considered for asking."""

STEP = 1.2
"""The spread of what a fourth judgment does to the log odds of two labels. Later ones do a little less."""


def gains(review: Review) -> np.ndarray:
    """``(items,)`` the expected rise in the chance that the label is right, from one more judgment. Gold has none."""
    chances = np.maximum(np.sort(review.options(doubting=True), axis=1)[:, -OPTIONS - 1 :], 1e-300)
    best, rivals = chances[:, -1:], chances[:, :-1]
    # The log odds take a normal step. The label changes if they cross zero, and the rival is then the likelier.
    step = STEP * (3 / np.maximum(review.judged, 1)[:, None]) ** 0.25
    distance = np.log(best / rivals) / step
    gain = (rivals * ndtr(step / 2 - distance) - best * ndtr(-step / 2 - distance)).sum(axis=1)
    return gain if review.data.gold is None else np.where(review.data.gold >= 0, 0.0, gain)


def best_to_ask(review: Review, items: np.ndarray, count: int) -> list[np.ndarray]:
    """For each item, the proven workers who have not judged it and whose judgment would gain the most."""
    shortlist = np.argsort(-review.accuracy.low, kind="stable")[:SHORTLIST]
    options = review.options()[items]
    gain = np.column_stack([_gain(options, rates) for rates in review.option_rates(shortlist)])
    asked = []
    for item, order in zip(items.tolist(), shortlist[np.argsort(-gain, axis=1, kind="stable")].tolist(), strict=True):
        done = set(review.data.worker[review.judgments_of(item)].tolist())
        asked.append(np.array([worker for worker in order if worker not in done][:count], int))
    return asked


def _gain(chances: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The fall in Brier score: E[Σ p'²] - Σ p², where p' follows a label drawn at these ``(true, given)`` rates."""
    after = (chances**2 @ rates**2) / np.maximum(chances @ rates, 1e-300)
    return np.maximum((after - chances**2) @ np.ones(len(rates)), 0)
