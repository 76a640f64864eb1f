"""Sources that give one label or are silent, such as keyword rules.

Their confusion rows say nothing, since they give the same label whatever the truth. What tells is that they spoke at
all. A rule that fires on few items can be precise, and one that fires on most cannot, so each vote counts by its
source's rarity. Where other workers judge the same items, they show the precision instead. A source that they show to
be no better than chance is a worker who always gives one answer.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from factorgraph.graph import Graph
from factorgraph.partitions import total

from . import tuning
from .crowd import Crowd
from .learned_priors import USUAL_SKILL
from .model import Model

TIE_BREAK = 1e-3


def rule_weights(crowd: Crowd) -> np.ndarray:
    """``(workers, 2, classes)`` the log evidence of a one-sided source's vote and of its silence. Others have zeros."""
    habits = crowd.habits
    volume, label, suspects = habits.sum(axis=1), habits.argmax(axis=1), _surprising(habits)
    if not suspects.any():
        return np.zeros((len(habits), 2, habits.shape[1]))
    if volume @ suspects > volume.sum() / 2:
        # Among rules, a source with a few votes for one label is a rule too.
        suspects = np.count_nonzero(habits, axis=1) == 1
    checks = total(crowd.over_items(lambda own, _: _checks(suspects, own), crowd.n_workers))
    (checked, confirmed), given, items = checks[:, : len(habits)], checks[0, len(habits) : -1], checks[0, -1]
    shares = (given + 1) / (given + 1).sum()
    base, fires, popularity = shares[label], (volume / items).clip(1e-9, 1 - 1e-9), habits.sum(axis=0) + 1e-9

    # The other workers can check a source only as far as they agree, among themselves or with such sources. Sources
    # that all give the same label are nothing without that check, so there the workers are taken on trust.
    chance = np.where(suspects, base, shares @ shares) * checked
    trust = USUAL_SKILL**2 * (np.ptp(label[suspects]) == 0)
    with_suspects, among = (
        (max((confirmed - chance) @ own, 0) + prior) / ((checked - chance) @ own + 1)
        for own, prior in ((suspects, 0), (~suspects, trust))
    )
    reliability = max(with_suspects**2, among)
    # Their own errors hide part of a source's precision.
    confirmed = (chance + (confirmed - chance) / np.sqrt(reliability + 1e-9)).clip(0, checked)
    # Unchecked, a vote counts by its rarity, and at least enough to outweigh a class that more rules speak for.
    rarity = np.maximum(
        1 + tuning.RULE_ODDS * len(shares) * (1 - fires) / fires,
        tuning.TELLING_ODDS * popularity.max() / popularity[label],
    )
    expected = tuning.RULE_TRUST * expit(logit(base) + np.log(rarity))
    precision = (reliability * confirmed + expected) / (reliability * checked + tuning.RULE_TRUST)
    weight = logit(precision) - logit(base)
    # Where most of them prove to be constant workers, the few that seem precise are the lucky ones.
    telling = suspects & (np.minimum(weight, np.median(weight[suspects])) > np.log(tuning.TELLING_ODDS) + 1e-6)
    # However well a source covers its class, it would miss a tenth.
    on_own, on_others = ((fires * odds).clip(max=0.9) for odds in (precision / base, (1 - precision) / (1 - base)))
    evidence = np.column_stack([weight, np.log((1 - on_own) / (1 - on_others))])
    # A few constant workers are the model's to find out. Many would mislead it, so their votes then only break ties.
    idle = suspects * TIE_BREAK * (volume @ suspects > tuning.MINOR_SHARE * volume.sum())
    return np.where(telling[:, None], evidence, idle[:, None] * [1, 0])[:, :, None] * (habits > 0)[:, None]


def with_rules(crowd: Crowd, weights: np.ndarray) -> Crowd:
    """The crowd with its one-sided sources' votes turned into ``evidence``, and weighing nothing themselves."""
    if not weights.any():
        return crowd
    (fired, silent), votes = weights.sum(axis=2).T[:, crowd.worker], crowd.weights(slice(None))
    rest = replace(crowd, weight=votes * (fired == 0), whole=crowd.share_totals)
    # Silence tells only of an item that would be here without any rule's having fired on it.
    heard = rest.votes > 0
    evidence = replace(crowd, weight=votes * (fired - silent * heard[crowd.item])).tally
    return replace(rest, evidence=evidence + heard[:, None] * weights[:, 1].sum(axis=0))


def ruled(model: Model, crowd: Crowd, weights: np.ndarray) -> tuple[Crowd, Callable[[], dict[str, np.ndarray]]]:
    """The crowd ``with_rules``, and the model's start, where a rule has a vote and a constant worker hardly any."""
    if not weights.any():
        return crowd, partial(model.start, crowd)
    votes, fired = crowd.weights(slice(None)), weights[:, 0].sum(axis=1)[crowd.worker]
    rest = replace(with_rules(crowd, weights), basis=crowd.basis and with_rules(crowd.basis, weights))
    return rest, partial(model.start, replace(rest, weight=votes * np.where(fired > 0, fired.clip(max=1), 1)))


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


def _checks(suspects: np.ndarray, crowd: Crowd) -> np.ndarray:
    """Two rows. For each worker: their votes that an unsuspected other worker bears on, and how far those agree.

    After the workers, the first row has the unsuspected workers' vote shares of each class, and the judged items.
    """
    votes = crowd.weights(slice(None))
    trusted = replace(crowd, weight=votes * ~suspects[crowd.worker])
    own = trusted.weights(slice(None))
    others = trusted.votes[crowd.item] - own
    agreeing = (trusted.tally[crowd.item, crowd.label] - own) / others.clip(1e-9)
    checked = votes * (others > 1e-6)
    by_worker = [np.bincount(crowd.worker, values, crowd.n_workers) for values in (checked, checked * agreeing)]
    rest = np.append(trusted.own_share_totals(), np.count_nonzero(crowd.votes))
    return np.hstack([by_worker, [rest, rest]])
