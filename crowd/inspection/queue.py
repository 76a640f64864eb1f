"""Which items one more judgment would help most, and whom to ask."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from factorgraph.crowd.inspection.review import Review
from factorgraph.crowd.methods.voting import SMOOTHING

OPTIONS = 4
"""How many leading labels of an item the gain looks at. For an open question, all others count as one more."""

SHORTLIST = 40
"""How many of the best workers are considered for asking."""

STEP = 1.2
"""The spread of what a fourth judgment does to the log odds of two labels. Later ones do a little less."""

VOTES = 0.25
"""The weight of plain vote shares beside the fit, so that a split item is looked at even if the fit is sure."""


def gains(review: Review) -> np.ndarray:
    """``(items,)`` the expected rise in the chance that the label is right, from one more judgment. Gold has none."""
    chances = _options(review)
    if not review.fit.open:
        smoothed = review.crowd.tally + SMOOTHING
        chances = (1 - VOTES) * chances + VOTES * smoothed / smoothed.sum(axis=1, keepdims=True)
    chances = np.maximum(np.sort(chances, axis=1)[:, -OPTIONS - 1 :], 1e-300)
    best, rivals = chances[:, -1:], chances[:, :-1]
    # The log odds take a normal step. The label changes if they cross zero, and the rival is then the likelier.
    step = STEP * (3 / np.maximum(review.judged, 1)[:, None]) ** 0.25
    distance = np.log(best / rivals) / step
    gain = (rivals * ndtr(step / 2 - distance) - best * ndtr(-step / 2 - distance)).sum(axis=1)
    return gain if review.data.gold is None else np.where(review.data.gold >= 0, 0.0, gain)


def best_to_ask(review: Review, items: np.ndarray, count: int) -> list[np.ndarray]:
    """For each item, the proven workers who have not judged it and whose judgment would gain the most."""
    shortlist = np.argsort(-review.accuracy.low, kind="stable")[:SHORTLIST]
    options = _options(review)[items]
    gain = np.column_stack([_gain(options, rates) for rates in _rates(review, shortlist)])
    asked = []
    for item, order in zip(items.tolist(), shortlist[np.argsort(-gain, axis=1, kind="stable")].tolist(), strict=True):
        done = set(review.data.worker[review.judgments_of(item)].tolist())
        asked.append(np.array([worker for worker in order if worker not in done][:count], int))
    return asked


def _gain(chances: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The fall in Brier score: E[Σ p'²] - Σ p², where p' follows a label drawn at these ``(true, given)`` rates."""
    after = (chances**2 @ rates**2) / np.maximum(chances @ rates, 1e-300)
    return np.maximum((after - chances**2) @ np.ones(len(rates)), 0)


def _options(review: Review) -> np.ndarray:
    """``(items, options)`` probabilities."""
    truth = review.softened
    if truth.candidates is None:
        return truth.probabilities
    item, options = truth.candidates.instance, np.zeros((len(review.data.items), OPTIONS + 1))
    order = np.lexsort((-truth.probabilities, item))
    rank = np.arange(len(item)) - truth.candidates.starts[item]
    options[item[rank < OPTIONS], rank[rank < OPTIONS]] = truth.probabilities[order][rank < OPTIONS]
    # A model that allows only the answers given is certain of a lone one. Some doubt is due, less with each worker.
    options[:, -1] = np.maximum(1 - options.sum(axis=1), 0.1 / np.maximum(review.judged, 1) ** 2)
    options[review.judged == 0] = 1
    return options / options.sum(axis=1, keepdims=True)


def _rates(review: Review, workers: np.ndarray) -> np.ndarray:
    """``(workers, options, options)``"""
    if not review.fit.open:
        return review.rates[workers]
    right = review.accuracy.mean[workers, None, None]
    return np.where(np.eye(OPTIONS + 1, dtype=bool), right, (1 - right) / OPTIONS)
