"""What a model is given: judgments as integer arrays, and the plates that every crowd model shares."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from factorgraph.graph import Graph
from factorgraph.indexing import Selection, index_type
from factorgraph.memory import require_memory
from factorgraph.partitions import cached_property, total
from factorgraph.plates import Plate
from factorgraph.variables import Candidates

JUDGMENTS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Words:
    """``(tokens,)`` each token's item and word, in a vocabulary of ``size`` words. ``word`` is None for sampling."""

    item: np.ndarray
    word: np.ndarray | None
    size: int


@dataclass(frozen=True, eq=False)
class Separate:
    """``(items,)`` each one's ``crowd``, and ``(crowds, classes)`` the ``share_totals`` of each crowd."""

    crowd: np.ndarray
    share_totals: np.ndarray


@dataclass(frozen=True, eq=False)
class Crowd:
    """Judgments, and what is known of their items and workers.

    On a cluster it is one partition's items, and its sums by worker and by class are over all the partitions.

    Attributes:
        item, worker, label: ``(votes,)`` codes below ``n_items``, ``n_workers`` and ``n_labels``.
        weight: ``(votes,)`` or None.
        gold: ``(items,)`` labels, -1 where unknown, or None.
        topic: ``(items,)`` codes below ``n_topics``, or None.
        attribute: ``(workers,)`` codes below ``n_attributes``, or None.
        whole: Where these judgments are a selection, ``(classes,)`` the ``share_totals`` of all of them.
        evidence: ``(items, classes)`` log evidence from one-sided sources, whose own votes then weigh nothing.
        separate: Where crowds that share no item differ in their classes, each item's crowd, and the crowds' totals.
        basis: Where new items are only being scored, the earlier judgments, which data-driven priors should rest on.
        labels_then: In such a basis, how many labels there were.
    """

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    n_items: int
    n_workers: int
    n_labels: int
    weight: np.ndarray | None = None
    gold: np.ndarray | None = None
    topic: np.ndarray | None = None
    n_topics: int = 1
    attribute: np.ndarray | None = None
    n_attributes: int = 1
    words: Words | None = None
    whole: np.ndarray | None = None
    evidence: np.ndarray | None = None
    separate: Separate | None = None
    basis: Crowd | None = None
    labels_then: int | None = None

    def plates(self, g: Graph) -> tuple[Plate, Plate, Plate, Plate]:
        """Add the plates "item", "worker", "class" and "vote", and return them.

        Items link to a plate "topic", and workers to a plate "attribute", where those are known.
        """
        topics = {} if self.topic is None else {g.plate("topic", self.n_topics): self.topic}
        attributes = {} if self.attribute is None else {g.plate("attribute", self.n_attributes): self.attribute}
        separate = self.separate
        crowds = {} if separate is None else {g.plate("crowd", len(separate.share_totals)): separate.crowd}
        items = g.plate("item", self.n_items, links=topics | crowds)
        workers = g.plate("worker", self.n_workers, links=attributes)
        classes = g.plate("class", self.n_labels)
        return items, workers, classes, g.plate("vote", links={items: self.item, workers: self.worker})

    @cached_property
    def candidates(self) -> Candidates:
        """The answers given to each item, and its gold even if no one gave it."""
        if self.gold is None:
            return Candidates.from_pairs(self.item, self.label, self.n_items)
        known = np.flatnonzero(self.gold >= 0)
        return Candidates.from_pairs(np.append(self.item, known), np.append(self.label, self.gold[known]), self.n_items)

    @cached_property
    def candidate(self) -> np.ndarray:
        """``(votes,)`` the candidate that each vote is for."""
        return self.candidates.find(self.item, self.label)

    @cached_property
    def support(self) -> np.ndarray:
        """``(candidates,)`` the votes for each."""
        return np.bincount(self.candidate, self.weight, len(self.candidates.values)).astype(float)

    @cached_property
    def votes(self) -> np.ndarray:
        """``(items,)`` the votes on each."""
        return self._sum_by(self.item, self.n_items)

    @cached_property
    def volume(self) -> np.ndarray:
        """``(workers,)`` the votes by each."""
        return total(self._sum_by(self.worker, self.n_workers))

    @cached_property
    def habits(self) -> np.ndarray:
        """``(workers, classes)`` the votes by each worker for each class."""
        return total(self._by_label(self.worker, self.n_workers, "workers"))

    @property
    def firsts(self) -> np.ndarray:
        """``(votes,)`` whether each is its worker's first on its item, given that those stand together."""
        first = np.ones(len(self.item), bool)
        first[1:] = (self.item[1:] != self.item[:-1]) | (self.worker[1:] != self.worker[:-1])
        return first

    @cached_property
    def voters(self) -> np.ndarray:
        """``(items,)`` how many workers judged each."""
        voters = np.zeros(self.n_items, np.int32)
        np.add.at(voters, self.item[self.firsts], np.int32(1))
        return voters

    @cached_property
    def share_totals(self) -> np.ndarray:
        """``(classes,)`` the sum of the items' vote shares."""
        if self.whole is not None:
            return self.whole
        if self.basis is not None:
            return self.basis.share_totals
        totals = np.zeros(self.n_labels)
        for batch in self.batches():
            shares = self.weights(batch) / self.votes[self.item[batch]].clip(1e-12)
            totals += np.bincount(self.label[batch], shares, self.n_labels)
        return total(totals)

    @property
    def popularity(self) -> np.ndarray:
        """``(classes,)`` the mean of the items' vote shares, with one more item for each class."""
        return (self.share_totals + 1) / (self.share_totals + 1).sum()

    @property
    def tally(self) -> np.ndarray:
        """``(items, classes)`` the votes for each class."""
        return self._by_label(self.item, self.n_items, "items")

    @property
    def vote_shares(self) -> np.ndarray:
        """``(items, classes)`` each class's share of the votes, even where there are none."""
        shares = self.tally
        shares += 1e-12
        shares /= self.votes[:, None] + 1e-12 * self.n_labels
        return shares

    def only(self, kept: np.ndarray) -> Crowd:
        """The judgments of the items in a mask, and nothing else of those items."""
        if kept.all():
            return replace(self, gold=None, topic=None, words=None, whole=self.share_totals)
        votes = kept[self.item]
        return replace(
            self,
            item=(np.cumsum(kept, dtype=np.int32) - 1)[self.item[votes]],
            worker=self.worker[votes],
            label=self.label[votes],
            weight=None if self.weight is None else self.weight[votes],
            n_items=int(kept.sum()),
            gold=None,
            topic=None,
            words=None,
            whole=self.share_totals,
            evidence=None if self.evidence is None else self.evidence[kept],
            separate=self.separate and replace(self.separate, crowd=self.separate.crowd[kept]),
        )

    def weights(self, judgments: Selection) -> np.ndarray:
        """The votes that the selected judgments carry."""
        return np.ones(len(self.item[judgments])) if self.weight is None else self.weight[judgments]

    def batches(self) -> Iterator[slice]:
        """Ranges of the judgments that are small enough for temporary arrays."""
        return (slice(first, first + JUDGMENTS_AT_ONCE) for first in range(0, len(self.item), JUDGMENTS_AT_ONCE))

    def _by_label(self, owner: np.ndarray, owners: int, kind: str) -> np.ndarray:
        require_memory(32.0 * owners * self.n_labels, f"{self.n_labels:,} classes for each of {owners:,} {kind}")
        cell = owner * index_type(owners * self.n_labels)(self.n_labels) + self.label
        return self._sum_by(cell, owners * self.n_labels).reshape(-1, self.n_labels)

    def _sum_by(self, owner: np.ndarray, owners: int) -> np.ndarray:
        # np.bincount would first copy the codes to 64 bits.
        sums = np.zeros(owners)
        np.add.at(sums, owner, 1.0 if self.weight is None else self.weight)
        return sums
