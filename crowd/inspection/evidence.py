"""Why an item has its label, and where the crowd contradicts gold.

Both weigh a judgment by the worker's confusion matrix, or for open answers by their accuracy. That is the model itself
for BCC, and a summary of it for the others.
"""

from typing import NamedTuple

import numpy as np

from factorgraph.logs import safe_log

from .review import Review


class Explanation(NamedTuple):
    """The log odds of ``label`` against ``rival``, split among the item's judgments and ``others`` by name."""

    label: int
    rival: int
    judgments: np.ndarray
    others: dict[str, float]


def explain(review: Review, item: int) -> Explanation:
    """The judgments are scaled together so that all the parts come as near as they can to the fit's own odds."""
    fit, span = review.fit, review.judgments_of(item)
    judgments = np.arange(span.start, span.stop)
    if (label := int(review.choice.label[item])) >= fit.truth.size:
        chances = fit.truth.at(np.full(fit.truth.size, item), np.arange(fit.truth.size))
        odds = float(np.log(review.choice.confidence[item]) - safe_log(chances.max()))
        return Explanation(label, int(chances.argmax()), np.zeros(len(judgments)), {"a stray label that leads": odds})
    (labels, chances, parts), weights = review.alternatives(item), review.crowd.weights(judgments)[:, None]
    given = review.data.label[judgments]
    columns = [given == label if review.by_votes else review.log_rate(judgments, label) for label in labels.tolist()]
    votes = weights * np.column_stack(columns)
    total = np.sum([votes.sum(axis=0), *parts.values()], axis=0)
    best = int(np.argmax(labels == review.choice.label[item]))
    rival = max((k for k in range(len(labels)) if k != best), key=lambda k: (chances[k], total[k]), default=best)
    each = votes[:, best] - votes[:, rival]
    others = {name: float(logs[best] - logs[rival]) for name, logs in parts.items()}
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
    if review.data.gold is None:
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    label, chance, _ = review.without_gold().top()
    items = np.flatnonzero((review.data.gold >= 0) & (review.crowd.voters > 0) & (label != review.data.gold))
    return items, label[items], chance[items]
