"""The data-driven priors of the CTM paper (section 2.2.1), each with a floor of one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorgraph.indexing import distinct, expand, look_up
from factorgraph.partitions import stacked, total

from .crowd import Crowd


def popularity(crowd: Crowd, boost: float) -> np.ndarray:
    """``(answers,)`` β: how often each answer is given, and ``boost`` more each time that it is gold."""
    gold = np.zeros(0, int) if crowd.gold is None else crowd.gold[crowd.gold >= 0]
    given = np.bincount(crowd.label, crowd.weight, crowd.n_labels)
    return 1.0 + total(given + boost * np.bincount(gold, minlength=crowd.n_labels))


@dataclass(frozen=True, eq=False)
class CommonMistakes:
    """The shape of α off its diagonal: how often each answer is given where another is the most frequent."""

    pairs: np.ndarray
    counts: np.ndarray
    totals: np.ndarray
    answers: int

    @classmethod
    def of(cls, crowd: Crowd) -> CommonMistakes:
        own, size, top = crowd.candidates, crowd.n_labels, np.zeros(crowd.n_items)
        np.maximum.at(top, own.instance, crowd.support)
        leaders = np.flatnonzero(crowd.support > top[own.instance] - 1e-9)
        item = own.instance[leaders]
        which, rival = expand(own.starts[item], np.diff(own.starts)[item])
        true, given = own.values[leaders][which], own.values[rival]
        counts = crowd.support[rival] / np.bincount(item)[item][which] * (true != given)
        pairs, pair = distinct(true.astype(np.int64) * size + given, size * size)
        by_pair, totals = stacked(np.bincount(pair, counts, len(pairs))), total(np.bincount(true, counts, size))
        pairs, pair = distinct(stacked(pairs), size * size)
        return cls(pairs, np.bincount(pair, by_pair, len(pairs)), totals, crowd.labels_then or size)

    def __call__(self, true: np.ndarray, given: np.ndarray) -> np.ndarray:
        counts = look_up(self.pairs, self.counts, true * np.int64(len(self.totals)) + given)
        return (counts + 1) / (self.totals[true] + max(self.answers - 1, 1))
