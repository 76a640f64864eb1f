"""Why an item has its label, and where the crowd contradicts gold.

Both weigh a judgment by the worker's confusion matrix, or for open answers by their accuracy. That is the model itself
for BCC, and a summary of it for the others.
"""

from typing import NamedTuple

import numpy as np

from factorgraph.indexing import expand
from factorgraph.logs import safe_log

from ..data.arrow import named, positions, strings
from .answer_review import Columns
from .review import Review


class Explanations(NamedTuple):
    """The log odds of each item's label against its ``rival``, which is -1 for an answer that no one gave.

    ``rows`` has one for each judgment and each other ``source``, with the ``item`` as a code.
    """

    rival: np.ndarray
    rows: Columns


def explain(review: Review, items: np.ndarray) -> Explanations:
    """For some items that have a label, in order. An item's judgments are scaled together to match the fit's odds."""
    data, size, label = review.data, len(items), review.choice.label[items]
    owner, labels, chances, support, parts = review.alternatives(items)
    own, led = labels == label[owner], label >= review.fit.truth.size
    # Gold and certain items leave the others equal, and the votes then say which came next.
    merit, starts = np.where(own, -np.inf, safe_log(chances) + 1e-9 * support), np.searchsorted(owner, np.arange(size))
    rival = _first(merit >= np.maximum.reduceat(merit, starts)[owner], owner)
    best = rival.copy()
    best[owner[own]] = np.flatnonzero(own)

    place, judgment = _judgments(data.item, items)
    given = data.label[judgment]
    sides = (
        given == one if review.by_votes else review.log_rate(judgment, one)
        for one in (labels[best][place], labels[rival][place])
    )
    each = review.crowd.weights(judgment) * np.subtract(*sides, dtype=float)
    others = {name: np.where(led, np.nan, logs[best] - logs[rival]) for name, logs in parts.items()}
    gold = np.zeros(size, bool) if data.gold is None else data.gold[items] >= 0
    odds = safe_log(np.where(led, review.choice.confidence[items], chances[best])) - safe_log(chances[rival])
    left, total = odds - sum(others.values()), np.bincount(place, each, size)
    free = ~gold & ~led & (chances[rival] > 0)
    scale = np.divide(left, total, where=free & (np.abs(total) > 1e-9), out=np.ones(size)).clip(0.1, 1.5)
    others["the rest of the model"] = np.where(
        free & (np.abs(left - scale * total) > 1e-6), left - scale * total, np.nan
    )
    others |= {"gold": np.where(gold, np.inf, np.nan), "a stray label that leads": np.where(led, odds, np.nan)}

    # The judgments that were set aside are listed too, with no say.
    merged = review.fit.data.merged
    place, judgment = _judgments(merged.item, items)
    given = positions(merged.labels, review.labels)[merged.label[judgment]]
    stray, log_odds = given >= len(data.labels), np.zeros(len(given))
    log_odds[~stray] = each * scale[place[~stray]]
    source, other = np.nonzero(~np.isnan(values := np.array(list(others.values()))))
    blank = np.full(len(other), -1)
    rows = {
        "item": items[np.append(place, other)],
        "source": named(np.append(stray, source + 2), strings(["judgment", "stray label, set aside", *others])),
        "worker": named(np.append(merged.worker[judgment], blank), data.workers),
        "given_label": named(np.append(given, blank), review.labels),
        **({} if merged.count is None else {"times": np.append(merged.count[judgment], blank + 1)}),
        "log_odds": np.append(log_odds, values[source, other]),
    }
    return Explanations(labels[rival], rows)


def _judgments(judged: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each judgment of some items: its item's place among them, and its own among the ``judged``."""
    first, last = (np.searchsorted(judged, items.astype(judged.dtype), side) for side in ("left", "right"))
    return expand(first, last - first)


def _first(mask: np.ndarray, owner: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(mask)
    return rows[np.diff(owner[rows], prepend=-1) > 0]


def crowd_against_gold(review: Review) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gold items where the judgments alone favour another label, that label, and its probability."""
    if review.data.gold is None:
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    label, chance, _ = review.without_gold().top()
    items = np.flatnonzero((review.data.gold >= 0) & (review.crowd.voters > 0) & (label != review.data.gold))
    return items, label[items], chance[items]
