"""Sources that give one label or are silent, such as keyword rules.

Their confusion rows say nothing, since they give the same label whatever the truth. What tells is that they spoke at
all. A rule that fires on few items can be precise, and one that fires on most cannot, so each vote counts by its
source's rarity. Where other workers judge the same items, they show the precision instead. A source that they show to
be no better than chance is a worker who always gives one answer, and is left to the model.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from factorgraph.graph import Graph

from . import tuning
from .crowd import Crowd
from .model import Model

Total = Callable[[Callable[[Crowd], np.ndarray]], np.ndarray]
"""Sums a function of a crowd over the partitions of the items."""


def rule_weights(total: Total) -> np.ndarray:
    """``(workers, classes)`` the log evidence of each one-sided source's vote, and zeros for everyone else."""
    habits = total(_habits)
    volume, label, suspects = habits.sum(axis=1), habits.argmax(axis=1), _surprising(habits)
    if not suspects.any():
        return np.zeros(habits.shape)
    if volume @ suspects > volume.sum() / 2:
        # Among rules, a source with a few votes for one label is a rule too.
        suspects = np.count_nonzero(habits, axis=1) == 1
    checks = total(partial(_checks, suspects))
    (checked, confirmed), given, items = checks[:, : len(habits)], checks[0, len(habits) : -1], checks[0, -1]
    base = (given + 1) / (given + 1).sum()
    # The other workers can check a source only as far as they agree, among themselves or with such sources.
    chance = np.where(suspects, base[label], base @ base) * checked
    with_suspects, among = (
        max((confirmed - chance) @ own, 0) / ((checked - chance) @ own + 1) for own in (suspects, ~suspects)
    )
    reliability = max(with_suspects**2, among)
    # Their own errors hide part of a source's precision.
    confirmed = (chance + (confirmed - chance) / np.sqrt(reliability + 1e-9)).clip(0, checked)
    rarity = np.log1p(habits.shape[1] * (items - volume).clip(0) / volume.clip(1e-9))
    expected = tuning.RULE_TRUST * expit(logit(base[label]) + rarity)
    precision = (reliability * confirmed + expected) / (reliability * checked + tuning.RULE_TRUST)
    weight = logit(precision) - logit(base[label])
    # Where most of them prove to be constant workers, the few that seem precise are the lucky ones.
    telling = suspects & (np.minimum(weight, np.median(weight[suspects])) > np.log(tuning.TELLING_ODDS))
    return np.where(telling, weight, 0)[:, None] * (habits > 0)


def with_rules(crowd: Crowd, weights: np.ndarray) -> Crowd:
    """The crowd with its one-sided sources' votes turned into ``evidence``, and weighing nothing themselves."""
    if not weights.any():
        return crowd
    strength, votes = weights.sum(axis=1)[crowd.worker], crowd.weights(slice(None))
    evidence = replace(crowd, weight=votes * strength).tally
    return replace(crowd, weight=votes * (strength == 0), evidence=evidence, whole=crowd.share_totals)


def graph_with_rules(model: Model, crowd: Crowd) -> Graph:
    """The model's graph, with the crowd's ``evidence`` as a likelihood of the truth."""
    g = model.graph(crowd)
    if crowd.evidence is not None:
        truth = g.variables["truth"]
        own = truth.candidates
        g.likelihood("rules", truth, crowd.evidence if own is None else crowd.evidence[own.instance, own.values])
    return g


def _surprising(habits: np.ndarray) -> np.ndarray:
    """``(workers,)`` who gave one label too often for chance, from ``(workers, classes)`` votes."""
    volume, popularity = habits.sum(axis=1), habits.sum(axis=0) / habits.sum()
    chance = popularity[habits.argmax(axis=1)] ** volume * np.count_nonzero(volume)
    return (np.count_nonzero(habits, axis=1) == 1) & (chance < tuning.ONE_SIDED_CHANCE)


def _habits(crowd: Crowd) -> np.ndarray:
    return crowd.habits


def _checks(suspects: np.ndarray, crowd: Crowd) -> np.ndarray:
    """Two rows. For each worker: their votes that an unsuspected other worker bears on, and how far those agree.

    After the workers, the first row has the unsuspected workers' vote shares of each class, and the judged items.
    """
    votes = crowd.weights(slice(None))
    trusted = replace(crowd, weight=votes * ~suspects[crowd.worker], whole=None, basis=None)
    own = trusted.weights(slice(None))
    others = trusted.votes[crowd.item] - own
    agreeing = (trusted.tally[crowd.item, crowd.label] - own) / others.clip(1e-9)
    checked = votes * (others > 1e-6)
    by_worker = [np.bincount(crowd.worker, values, crowd.n_workers) for values in (checked, checked * agreeing)]
    rest = np.append(trusted.share_totals, np.count_nonzero(crowd.votes))
    return np.hstack([by_worker, [rest, rest]])
