"""Workers' records on a random sample of gold, which show the errors that their agreement hides.

A worker's true accuracy is their agreement, moved by a shift that the whole crowd shares and by one of their own.
The gold measures the first, and how large the second usually is. That says how many gold items agreement is worth.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, expit, logit

from factorgraph.logs import normalise
from factorgraph.partitions import before_and_all, stacked
from factorgraph.tables import beta_interval

from ..data.answers import Z90
from ..data.dataset import Dataset
from .accuracy import Accuracy

SPREADS = np.geomspace(0.01, 0.9, 24)
"""The grid of how far workers' own shifts spread, in standard deviations of one judgment's being right."""

SPREAD_DOUBT = 0.6
"""The standard deviation of that spread's logarithm, before gold is seen."""


@dataclass(frozen=True, eq=False)
class Record:
    """``(judgments of gold items,)`` arrays. An ``owner`` is a worker, or a set of judgments such as a group's."""

    item: np.ndarray
    owner: np.ndarray
    true: np.ndarray
    given: np.ndarray
    weight: np.ndarray
    owners: int

    @classmethod
    def of(cls, data: Dataset, owner: np.ndarray, owners: int) -> Record:
        gold = np.full(len(data.items), -1) if data.gold is None else data.gold
        rows = np.flatnonzero((gold >= 0)[data.item])
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
        item = np.unique(stacked(data.item[rows] + before_and_all(len(gold))[0]), return_inverse=True)[1]
        own = [stacked(column) for column in (owner[rows], gold[data.item[rows]], data.label[rows], weight)]
        return cls(item, own[0], own[1], own[2], own[3], owners)

    @cached_property
    def seen(self) -> np.ndarray:
        return np.bincount(self.owner, self.weight, self.owners)

    @cached_property
    def hits(self) -> np.ndarray:
        return np.bincount(self.owner, self.weight * (self.true == self.given), self.owners)

    def corrected(self, own: Accuracy, volume: np.ndarray, hidden: float) -> Correction:
        """``own`` is the agreement of so many votes, and ``hidden`` the shared error that it may well hide."""
        hits, seen, usual = self.hits, self.seen, float(np.average(own.mean, weights=self.seen))
        unit = usual * (1 - usual)
        # An item's judgments are right or wrong together, so the items are the sample.
        missed = np.bincount(self.item, self.weight * ((self.true == self.given) - own.mean[self.owner]))
        sizes = np.bincount(self.item, self.weight)
        shift = missed.sum() / sizes.sum()
        noise = (np.sum((missed - shift * sizes) ** 2) + unit * sizes.mean() ** 2) / sizes.sum() ** 2
        expected = max(hidden**2, shift**2 - noise)
        trust = expected / (expected + noise)
        moved = expit(logit(own.mean) + logit(np.clip(usual + trust * shift, 0.01, 0.99)) - logit(usual))

        # Judgments of gold items are in the agreement too, and must not count twice.
        vague = ((own.high - own.low) / (2 * Z90)) ** 2 / (own.mean * (1 - own.mean))
        vague /= (1 - seen / volume.clip(1e-9)).clip(1e-3)
        worth, met = 1 / (vague + SPREADS[:, None] ** 2), seen > 0
        right, wrong = (worth * moved)[:, met], (worth * (1 - moved))[:, met]
        logs = (betaln(right + hits[met], wrong + (seen - hits)[met]) - betaln(right, wrong)).sum(axis=1)
        logs -= (np.log(SPREADS / max(hidden / np.sqrt(unit), SPREADS[0])) / SPREAD_DOUBT) ** 2 / 2
        worth = 1 / (vague + normalise(logs[None])[0] @ SPREADS**2)

        mean = (worth * moved + hits) / (worth + seen)
        size = 1 / (1 / (worth + seen) + trust * noise / unit * (1 - (seen / (worth + seen)) ** 2))
        low, high = (end[:, 0] for end in beta_interval(size[:, None] * np.column_stack([mean, 1 - mean]) + 0.5))
        return Correction(Accuracy(mean, np.minimum(low, mean), np.maximum(high, mean)), worth, size, unit / expected)

    def confusions(self, counts: np.ndarray, by: Correction) -> np.ndarray:
        """``(owners, classes, classes)`` counts, corrected. What each gave is known, and so only the truths move."""
        on_gold, classes = np.zeros_like(counts), counts.shape[1]
        known = (self.true < classes) & (self.given < classes)
        np.add.at(on_gold, (self.owner[known], self.true[known], self.given[known]), self.weight[known])
        given = counts.sum(axis=1, keepdims=True)
        joint = counts / given.sum(axis=2, keepdims=True).clip(1e-12)
        # In the crowd's matrix each gold item counts once, beside what agreement is worth.
        items, votes = self.item.max() + 1, self.weight.sum()
        expected = np.tensordot(self.seen / votes, joint, 1)
        crowd = (by.crowd_worth * expected + items * on_gold.sum(axis=0) / votes) / (by.crowd_worth + items)
        floor = 0.01 * expected.sum(axis=0) / classes + 1e-12
        moved = (joint + 0.01 * joint.sum(axis=1, keepdims=True) / classes) * (crowd + floor) / (expected + floor)
        moved *= joint.sum(axis=1, keepdims=True) / moved.sum(axis=1, keepdims=True).clip(1e-300)
        both = by.worth[:, None, None] * moved + on_gold
        return given * both / both.sum(axis=1, keepdims=True).clip(1e-300)


@dataclass(frozen=True, eq=False)
class Correction:
    """The corrected ``accuracy``.

    Attributes:
        worth, size: ``(owners,)`` how many gold judgments agreement is worth, and all the evidence together.
        crowd_worth: How many gold items the whole crowd's agreement is worth.
    """

    accuracy: Accuracy
    worth: np.ndarray
    size: np.ndarray
    crowd_worth: float
