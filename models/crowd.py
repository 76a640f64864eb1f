"""What a model is given: judgments as integer arrays, and the plates that every crowd model shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorgraph.by_rows import added, filled, runs_of
from factorgraph.factors import Incidence
from factorgraph.graph import Graph
from factorgraph.indexing import Selection, index_type
from factorgraph.memory import require_memory
from factorgraph.partitions import cached_property, total
from factorgraph.plates import Plate
from factorgraph.variables import Candidates

JUDGMENTS_AT_ONCE = 2**17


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
        item, worker, label: ``(votes,)`` codes below ``n_items``, ``n_workers`` and ``n_labels``, in order of item.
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
        return self.by_items(lambda own, _: own._sum_by(own.item, own.n_items))

    @cached_property
    def volume(self) -> np.ndarray:
        """``(workers,)`` the votes by each."""
        return total(self.over_items(lambda own, _: own._sum_by(own.worker, own.n_workers), self.n_workers))

    @cached_property
    def habits(self) -> np.ndarray:
        """``(workers, classes)`` the votes by each worker for each class."""
        cells = self._cells(self.n_workers, "workers")
        return total(self.over_items(lambda own, _: own._by_label(own.worker, own.n_workers), cells))

    @property
    def firsts(self) -> np.ndarray:
        """``(votes,)`` whether each is its worker's first on its item, given that those stand together."""
        first = np.ones(len(self.item), bool)
        first[1:] = (self.item[1:] != self.item[:-1]) | (self.worker[1:] != self.worker[:-1])
        return first

    @cached_property
    def voters(self) -> np.ndarray:
        """``(items,)`` how many workers judged each."""
        return self.by_items(lambda own, _: np.bincount(own.item[own.firsts], minlength=own.n_items).astype(np.int32))

    @cached_property
    def share_totals(self) -> np.ndarray:
        """``(classes,)`` the sum of the items' vote shares."""
        if self.whole is not None:
            return self.whole
        if self.basis is not None:
            return self.basis.share_totals
        return total(self.over_items(lambda own, _: own.own_share_totals(), self.n_labels))

    def own_share_totals(self) -> np.ndarray:
        """The same of these judgments alone."""
        return np.bincount(self.label, self.weights(slice(None)) / self.votes.clip(1e-12)[self.item], self.n_labels)

    @property
    def popularity(self) -> np.ndarray:
        """``(classes,)`` the mean of the items' vote shares, with one more item for each class."""
        return (self.share_totals + 1) / (self.share_totals + 1).sum()

    @property
    def tally(self) -> np.ndarray:
        """``(items, classes)`` the votes for each class."""
        self._cells(self.n_items, "items")
        return self.by_items(lambda own, _: own._by_label(own.item, own.n_items))

    @property
    def vote_shares(self) -> np.ndarray:
        """``(items, classes)`` each class's share of the votes, even where there are none."""
        self._cells(self.n_items, "items")
        return self.by_items(lambda own, _: (own.tally + 1e-12) / (own.votes[:, None] + 1e-12 * own.n_labels))

    def shares_of(self, candidates: Candidates | None) -> np.ndarray:
        """The ``vote_shares``, or ``(candidates,)`` those of the crowd's own."""
        return (
            self.vote_shares
            if candidates is None
            else (self.support + 1e-12) / (self.votes[candidates.instance] + 1e-12)
        )

    @property
    def by_worker(self) -> Incidence:
        """The votes as a sparse matrix of items by workers."""
        return Incidence((self.n_items, self.n_workers), self.item, self.worker, self.weight)

    @property
    def by_worker_and_label(self) -> Incidence:
        """The same with a column for each label of each worker."""
        keys = self.n_workers * self.n_labels
        return Incidence(
            (self.n_items, keys), self.item, self.worker * index_type(keys)(self.n_labels) + self.label, self.weight
        )

    def by_items(self, function: Callable[[Crowd, slice], np.ndarray], out: np.ndarray | None = None) -> np.ndarray:
        """The rows that a function gives for the items, a run at a time. It gets their judgments and their place."""
        return filled(lambda rows: function(self._run(rows), rows), self._runs(0), self.n_items, out)

    def over_items(self, function: Callable[[Crowd, slice], Any], size: int) -> Any:
        """The sum of what it gives for each run of this partition's items, which has about ``size`` rows."""
        return added(lambda rows: function(self._run(rows), rows), self._runs(size))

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

    def _runs(self, size: int) -> list[slice]:
        judgments = max(JUDGMENTS_AT_ONCE // max(self.n_labels // 16, 1), 4 * size)
        return runs_of(self.n_items, -(-self.n_items // max(len(self.item) // judgments, 1)))

    def _run(self, rows: slice) -> Crowd:
        if rows.stop - rows.start == self.n_items:
            return self
        own = slice(*np.searchsorted(self.item, np.array([rows.start, rows.stop], self.item.dtype)))
        weight, sizes = None if self.weight is None else self.weight[own], (self.n_workers, self.n_labels)
        return Crowd(
            self.item[own] - rows.start, self.worker[own], self.label[own], rows.stop - rows.start, *sizes, weight
        )

    def _cells(self, owners: int, kind: str) -> int:
        require_memory(32.0 * owners * self.n_labels, f"{self.n_labels:,} classes for each of {owners:,} {kind}")
        return owners * self.n_labels

    def _by_label(self, owner: np.ndarray, owners: int) -> np.ndarray:
        return self._sum_by(owner * np.int64(self.n_labels) + self.label, owners * self.n_labels).reshape(
            -1, self.n_labels
        )

    def _sum_by(self, owner: np.ndarray, owners: int) -> np.ndarray:
        return np.bincount(owner, self.weight, owners).astype(float, copy=False)
