"""Opinions recast as facts: (item, candidate) pairs, each true or false."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from factorgraph.logs import normalise_groups

from ...data.dataset import Dataset
from ..coding import crowd_of


@dataclass(frozen=True, eq=False)
class Trust:
    """What a baseline learned: ``(workers,)`` from 0 to 1, NaN for one with no judgment, and its other ``weights``."""

    trust: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class FactScores:
    """What a baseline concludes.

    Attributes:
        item, label: ``(facts,)`` codes, sorted by item, then label. An item with no judgment and no gold has no facts.
        probability: ``(facts,)`` summing to 1 over each item.
        score: ``(facts,)`` the method's own belief in each fact, from 0 to 1, which need not sum to 1.
    """

    item: np.ndarray
    label: np.ndarray
    probability: np.ndarray
    score: np.ndarray
    learned: Trust


class Facts:
    """Every answer given to an item, and its gold answer even if no one gave it.

    Attributes:
        item, label: ``(facts,)`` codes, sorted by item, then label.
        known, true: ``(facts,)`` whether the fact's item has gold, and whether the fact is that gold.
        of_judgment, source, weight: ``(judgments,)`` the fact asserted, by whom, and with how many votes.
        votes: ``(facts,)`` the weight of the judgments that assert each fact.
    """

    def __init__(self, data: Dataset) -> None:
        crowd = crowd_of(data)
        self.item, self.label = crowd.candidates.instance, crowd.candidates.values
        gold = np.full(len(self.item), -1) if data.gold is None else data.gold[self.item]
        self.known, self.true = gold >= 0, gold == self.label
        self.of_judgment, self.source, self.weight = crowd.candidate, data.worker, crowd.weights(slice(None))
        self._sources, self.votes = crowd.n_workers, crowd.support

    def support(self, of_source: np.ndarray) -> np.ndarray:
        """``(facts,)`` the weighted sum of a ``(workers,)`` value over the sources that assert each fact."""
        return np.bincount(self.of_judgment, self.weight * of_source[self.source], len(self.item))

    def item_sum(self, of_fact: np.ndarray) -> np.ndarray:
        """``(facts,)`` the sum of a value over each fact's item."""
        return np.bincount(self.item, of_fact)[self.item]

    def item_max(self, of_fact: np.ndarray) -> np.ndarray:
        """``(facts,)`` the largest value on each fact's item."""
        _, starts, sizes = np.unique(self.item, return_index=True, return_counts=True)
        return np.repeat(np.maximum.reduceat(of_fact, starts), sizes)

    def rivals(self, of_fact: np.ndarray) -> np.ndarray:
        """``(facts,)`` the sum of a value over the item's other facts, which stands in for listing negative claims."""
        return self.item_sum(of_fact) - of_fact

    def source_mean(self, of_fact: np.ndarray) -> np.ndarray:
        """``(workers,)`` the weighted mean of a value over the facts that each source asserts."""
        total = np.bincount(self.source, self.weight * of_fact[self.of_judgment], self._sources)
        with np.errstate(invalid="ignore"):
            return total / np.bincount(self.source, self.weight, self._sources)

    def with_gold(self, belief: np.ndarray) -> np.ndarray:
        """``(facts,)`` beliefs, replaced by 1 and 0 on items with gold."""
        return np.where(self.known, self.true, belief)

    def scored(self, score: np.ndarray, logit: np.ndarray, trust: np.ndarray, weights: ArrayLike = ()) -> FactScores:
        """The result, whose probabilities are the softmax of ``logit`` over each item."""
        probability = self.with_gold(normalise_groups(logit, self.item))
        return FactScores(
            self.item, self.label, probability, self.with_gold(score), Trust(trust, np.asarray(weights, float))
        )
