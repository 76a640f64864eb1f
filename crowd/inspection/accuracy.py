"""Each worker's accuracy, with an interval that does not take their own vote as proof.

The fit gives each judgment a probability r of being right, which rests partly on the worker's own record â. What the
other evidence says is the ratio λ = odds(r) / odds(â), so the likelihood of accuracy a is the product of aλ + 1 - a.
A judgment that nothing else bears on has λ = 1, and leaves the interval as wide as the crowd's spread.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from factorgraph.algorithms import VMP
from factorgraph.models import tuning
from factorgraph.models.accuracy import accuracy_graph
from factorgraph.schedulers import Serial
from factorgraph.tables import beta_interval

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
    results = []
    for first in range(0, len(seen), WORKERS_AT_ONCE):
        batch = slice(first, first + WORKERS_AT_ONCE)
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
        results.append([np.clip((mass * odds / (1 + odds)).sum(axis=1), *ends), *ends])
    return Accuracy(*np.concatenate(results, axis=1))


def beside_gold(own: Accuracy, hits: np.ndarray, seen: np.ndarray) -> Accuracy:
    """With ``(workers,)`` records on a random sample of gold, which shows the errors that workers share too."""
    variance = ((own.high - own.low) / (2 * ndtri((1 + MASS) / 2))) ** 2
    worth = 1 / (variance / (own.mean * (1 - own.mean)) + 1 / tuning.AGREEMENT_WORTH)
    # What gold shows of the whole crowd moves even a worker who met none of it.
    expected = np.average(own.mean, weights=seen + 1e-12)
    shift = logit((hits.sum() + tuning.AGREEMENT_WORTH * expected) / (seen.sum() + tuning.AGREEMENT_WORTH)) - logit(
        expected
    )
    mean = expit(logit(own.mean) + shift)
    counts = np.column_stack([worth * mean + hits, worth * (1 - mean) + seen - hits])
    low, high = beta_interval(counts)
    return Accuracy(counts[:, 0] / counts.sum(axis=1), low[:, 0], high[:, 0])


def _crowd_prior(right: np.ndarray, seen: np.ndarray) -> tuple[float, float]:
    """A Beta with the crowd's mean and spread, by moments. Two vague workers keep it wide in a small crowd."""
    trust = np.maximum(seen - 1, 0) / (seen + 5)
    rate = right / np.maximum(seen, 1e-9)
    mean = (trust @ rate + 2 * 0.7) / (trust.sum() + 2)
    spread = (rate - mean) ** 2 - rate * (1 - rate) / np.maximum(seen - 1, 1)
    variance = (trust @ spread + 2 * 0.05) / (trust.sum() + 2)
    strength = float(np.clip(mean * (1 - mean) / max(variance, 1e-4) - 1, 2, 50))
    return mean * strength, (1 - mean) * strength
