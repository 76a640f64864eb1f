"""Why an item has its label, and where the crowd contradicts gold.

Both weigh a judgment by the worker's confusion matrix, or for open answers by their accuracy. That is the model itself
for BCC, and a summary of it for the others.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from factorgraph.blocks import normalise, safe_log
from factorgraph.crowd.inspection.review import Review
from factorgraph.indexing import expand

WRONG_ANSWERS = 10
"""How many wrong answers to an open question are taken to be equally likely."""


class Explanation(NamedTuple):
    """The log odds of ``label`` against ``rival``, split among the item's judgments and ``others`` by name."""

    label: int
    rival: int
    judgments: np.ndarray
    others: dict[str, float]


def log_rate(review: Review, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
    """The weighted log probability of each judgment, if the truth were ``true``."""
    worker, given = review.data.worker[judgments], review.data.label[judgments]
    if review.fit.open:
        right = review.accuracy.mean[worker]
        rate = np.where(given == true, right, (1 - right) / WRONG_ANSWERS)
    else:
        rate = review.rates[worker, true, given]
    return review.crowd.weights(judgments) * np.log(rate)


def explain(review: Review, item: int) -> Explanation:
    """The judgments are scaled together so that all the parts come as near as they can to the fit's own odds."""
    fit, span = review.fit, review.judgments_of(item)
    own, judgments = fit.truth.candidates, np.arange(span.start, span.stop)
    if (label := int(review.choice.label[item])) >= fit.truth.size:
        chances = fit.truth.at(np.full(fit.truth.size, item), np.arange(fit.truth.size))
        odds = float(np.log(review.choice.confidence[item]) - safe_log(chances.max()))
        return Explanation(label, int(chances.argmax()), np.zeros(len(judgments)), {"a stray label that leads": odds})
    rows = item if own is None else slice(own.starts[item], own.starts[item + 1])
    labels, chances = (
        np.arange(fit.truth.size) if own is None else own.values[rows],
        review.softened.probabilities[rows],
    )
    parts = {name: logs[rows] for name, logs in fit.evidence.items()}
    if own is None and fit.recipe.model != "vote":
        parts["class shares"] = np.log(review.shares)
    if own is not None:
        # The last label stands for an answer that no one gave.
        labels, chances = np.append(labels, -1), np.append(chances, max(1 - chances.sum(), 0))
        parts = {name: np.append(logs, 0) for name, logs in parts.items()}
    votes = np.column_stack([log_rate(review, judgments, label) for label in labels.tolist()])
    if fit.recipe.model == "vote":
        votes = review.crowd.weights(judgments)[:, None] * (review.data.label[judgments, None] == labels)
    total = np.sum([votes.sum(axis=0), *parts.values()], axis=0)
    best = int(np.argmax(labels == review.choice.label[item]))
    rival = max((k for k in range(len(labels)) if k != best), key=lambda k: (chances[k], total[k]), default=best)
    each, others = (
        votes[:, best] - votes[:, rival],
        {name: float(logs[best] - logs[rival]) for name, logs in parts.items()},
    )
    if review.data.gold is not None and review.data.gold[item] >= 0:
        others["gold"] = np.inf
    elif chances[rival] > 0:
        left = np.log(chances[best] / chances[rival]) - sum(others.values())
        each *= np.clip(left / each.sum(), 0.1, 1.5) if abs(each.sum()) > 1e-9 else 1
        if abs(left - each.sum()) > 1e-6:
            others["the rest of the model"] = float(left - each.sum())
    return Explanation(int(labels[best]), int(labels[rival]), each, others)


def crowd_against_gold(review: Review) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gold items where the judgments alone favour another label, that label, and its probability."""
    data, own = review.data, review.fit.truth.candidates
    items = np.zeros(0, int) if data.gold is None else np.flatnonzero((data.gold >= 0) & (review.judged > 0))
    if data.gold is None or not len(items):
        return items, items, np.zeros(0)
    size = len(data.labels)
    firsts, lengths = (0 * items, 0 * items + size) if own is None else (own.starts[items], np.diff(own.starts)[items])
    which, place = expand(firsts, lengths)
    label = place if own is None else own.values[place]
    starts, ends = np.searchsorted(data.item, items), np.searchsorted(data.item, items, side="right")
    option, judgment = expand(starts[which], (ends - starts)[which])
    # Workers who contradict gold often err together, so they never count as fully independent here.
    correlation = max(review.fit.correlation, 0.1)
    logs = np.bincount(option, log_rate(review, judgment, label[option]), len(label))
    discount = 1 + correlation * (review.judged[items][which] - 1)
    chance = normalise((logs / discount + (np.log(review.shares)[label] if own is None else 0))[:, None], which)[:, 0]
    best = np.lexsort((-chance, which))[np.cumsum(lengths) - lengths]
    differs = label[best] != data.gold[items]
    return items[differs], label[best][differs], chance[best][differs]
