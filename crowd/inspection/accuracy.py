"""Each worker's accuracy, with an interval that does not take their own vote as proof.

The fit gives each judgment a probability r of being right, which rests partly on the worker's own record â. What the
other evidence says is the ratio λ = odds(r) / odds(â), so the likelihood of accuracy a is the product of aλ + 1 - a.
A judgment that nothing else bears on has λ = 1, and leaves the interval as wide as the crowd's spread.

That is the worker's agreement with the consensus. Where workers err together, the consensus errs with them, so the
interval is then widened.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from factorgraph.algorithms import VMP
from factorgraph.by_rows import filled, over_rows, runs_of
from factorgraph.models import tuning
from factorgraph.models.accuracy import accuracy_graph
from factorgraph.partitions import total
from factorgraph.schedulers import Serial

from ..methods.calibration.temperature import dependence_level, showing, unseen_correlation

STEP, LIMIT = 0.25, 7.0
LOG_ODDS = np.arange(-LIMIT, LIMIT + STEP / 2, STEP)
SHIFTS = 0.04 * np.sinh(np.linspace(-5.8, 5.8, 97))
"""The grid of logit(a) - logit(â): fine near zero, where a busy worker's posterior lies."""

WORKERS_AT_ONCE = 2048
MASS = 0.9


class Accuracy(NamedTuple):
    """``(workers,)`` the posterior mean, and the ends of the 90% interval."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def histogram(worker: np.ndarray, right: np.ndarray, weight: np.ndarray | None, workers: int) -> np.ndarray:
    """``(workers, len(LOG_ODDS))`` judgments by their log odds of being right. Histograms of batches add up."""
    right = np.clip(right, expit(-LIMIT), expit(LIMIT))
    place = np.rint((np.log(right / (1 - right)) + LIMIT) / STEP).astype(np.int64)
    place += worker * np.int64(len(LOG_ODDS))
    return np.bincount(place, weight, workers * len(LOG_ODDS)).reshape(workers, -1).astype(float)


def estimate(judgments: np.ndarray) -> Accuracy:
    """From a ``histogram`` of the judgments that something else bears on."""
    seen, right = judgments.sum(axis=1), judgments @ expit(LOG_ODDS)
    hits, misses = _crowd_prior(right, seen)
    record = logit((right + hits) / (seen + hits + misses))
    edges = np.r_[SHIFTS[0], (SHIFTS[1:] + SHIFTS[:-1]) / 2, SHIFTS[-1]]

    def of(batch: slice) -> np.ndarray:
        log_odds = record[batch, None] + SHIFTS
        odds = np.exp(log_odds)
        prior = hits * log_odds - (seen[batch, None] + hits + misses) * np.log(1 + odds) + np.log(np.diff(edges))
        mass = (
            Serial()
            .run(accuracy_graph(judgments[batch], LOG_ODDS, SHIFTS, prior), VMP(), max_iterations=1)["shift"]
            .mean()
        )
        below, rows, ends = np.cumsum(mass, axis=1), np.arange(len(mass)), []
        for level in ((1 - MASS) / 2, (1 + MASS) / 2):
            at = (below >= level).argmax(axis=1)
            shift = edges[at + 1] - np.diff(edges)[at] * (below[rows, at] - level) / mass[rows, at]
            ends.append(expit(record[batch] + shift))
        return np.column_stack([np.clip((mass * odds / (1 + odds)).sum(axis=1), *ends), *ends])

    return Accuracy(*filled(of, runs_of(len(seen), WORKERS_AT_ONCE), len(seen)).T)


def apparent_level(beliefs: np.ndarray, support: np.ndarray, votes: np.ndarray) -> float:
    """A quick ``Dependence.level`` that takes the workers as equal, from how often two are right together.

    ``beliefs`` and ``support`` are ``(items, classes)`` probabilities and votes, and ``votes`` is ``(items,)``.
    """

    def sums(beliefs: np.ndarray, support: np.ndarray, votes: np.ndarray) -> np.ndarray:
        votes, weighted = votes.clip(1), beliefs * support
        both, one = (1 / votes) @ (weighted * (support - 1).clip(0)), (1 - 1 / votes) @ weighted
        return np.array([both, one, (votes - 1) @ beliefs, showing(votes) @ beliefs])

    both, one, pairs, items = total(over_rows(sums, beliefs, support, votes))
    by_chance = one @ (one / (pairs + 1e-9))
    correlation = max((both.sum() - by_chance) / (one.sum() - by_chance + 1e-9), 0)
    return dependence_level(correlation + unseen_correlation(items.sum()))


def widened(own: Accuracy, hidden: float) -> Accuracy:
    low, high = np.hypot(own.mean - own.low, hidden), np.hypot(own.high - own.mean, tuning.SHARED_UPSIDE * hidden)
    return Accuracy(own.mean, (own.mean - low).clip(0), (own.mean + high).clip(max=1))


def _crowd_prior(right: np.ndarray, seen: np.ndarray) -> tuple[float, float]:
    """A Beta with the crowd's mean and spread, by moments. Two vague workers keep it wide in a small crowd."""
    trust = np.maximum(seen - 1, 0) / (seen + 5)
    rate = right / np.maximum(seen, 1e-9)
    mean = (trust @ rate + 2 * 0.7) / (trust.sum() + 2)
    spread = (rate - mean) ** 2 - rate * (1 - rate) / np.maximum(seen - 1, 1)
    variance = (trust @ spread + 2 * 0.05) / (trust.sum() + 2)
    strength = float(np.clip(mean * (1 - mean) / max(variance, 1e-4) - 1, 2, 50))
    return mean * strength, (1 - mean) * strength
