"""A fit beside its judgments, with the quantities that the tables, pictures and explanations share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from factorgraph.crowd.coding import crowd_of
from factorgraph.crowd.dataset import Dataset
from factorgraph.crowd.inspection import accuracy
from factorgraph.crowd.inspection.confusions import dense_counts, pseudo_counts
from factorgraph.crowd.methods.fit import Fit
from factorgraph.crowd.reading.arrays import to_numpy
from factorgraph.crowd.strays import Leading
from factorgraph.models.crowd import Crowd
from factorgraph.posterior import Categorical
from factorgraph.variables import Candidates


class Choice(NamedTuple):
    """``(items,)`` each one's label, or -1 if nothing is known of it, its probability, and whether another ties."""

    label: np.ndarray
    confidence: np.ndarray
    tie: np.ndarray


@dataclass(frozen=True, eq=False)
class Review:
    fit: Fit

    @property
    def data(self) -> Dataset:
        """The judgments that the fit was made on: with open answers merged, and without stray labels."""
        return self.fit.data.kept

    @property
    def crowd(self) -> Crowd:
        return self.fit.data.crowd

    @property
    def labels(self) -> pa.Array:
        """The names of an item's possible labels: the classes, and then the strays."""
        return self.fit.data.labels

    @cached_property
    def everyone(self) -> Crowd:
        """The judgments with the strays."""
        return self.crowd if self.fit.data.strays is None else crowd_of(self.fit.data.merged)

    @cached_property
    def leading(self) -> Leading:
        """The strays that lead an item's votes."""
        none = np.zeros(0, np.int32)
        return Leading(none, none, np.zeros(0)) if self.fit.data.strays is None else self.fit.data.strays.leading

    @property
    def judged(self) -> np.ndarray:
        """``(items,)`` how many workers judged each."""
        return self.everyone.voters

    @cached_property
    def volume(self) -> np.ndarray:
        """``(workers,)`` how many votes each cast."""
        return np.rint(self.everyone.volume).astype(np.int64)

    @cached_property
    def informed(self) -> np.ndarray:
        """``(items,)`` whether anything that the model used bears on each."""
        data, informed = self.data, self.judged > 0
        if data.gold is not None:
            informed |= data.gold >= 0
        if data.text is not None and "text" in self.fit.evidence:
            informed |= to_numpy(data.text.is_valid())
        if data.predictions is not None and "predictions" in self.fit.evidence:
            informed |= ~np.isnan(data.predictions[:, 0])
        own = self.fit.truth.candidates
        informed &= own is None or np.diff(own.starts) > 0
        informed[self.leading.item] = True
        return informed

    @cached_property
    def choice(self) -> Choice:
        """Of labels that tie, the first in sorted order."""
        label, top, tied = self.fit.truth.top()
        items, own = self.with_strays(self.fit.truth)
        label[items], top[items], tied[items] = own.top()
        return Choice(
            np.where(self.informed, label, -1), np.where(self.informed, top, np.nan), self.informed & (tied > 1)
        )

    def with_strays(self, truth: Categorical) -> tuple[np.ndarray, Categorical]:
        """The items that a stray leads, and their probabilities over the classes and their own strays."""
        leading, classes = self.leading, truth.size
        items, place = np.unique(leading.item, return_inverse=True)
        row, label = np.divmod(np.arange(len(items) * classes), classes)
        chances = np.append(truth.at(items[row], label), leading.probability)
        row, label = np.append(row, place), np.append(label, leading.label)
        own = Candidates.from_pairs(row, label, len(items))
        return items, Categorical(chances[np.lexsort((label, row))], len(self.labels), own)

    @property
    def softened(self) -> Categorical:
        """The truth as probabilities, which bare vote shares are not."""
        return self.fit.truth if self.fit.softened is None else replace(self.fit.truth, probabilities=self.fit.softened)

    @property
    def reference(self) -> Categorical:
        """The truth that workers are judged against."""
        own = self.fit.reference
        return self.fit.truth if own is None else replace(self.fit.truth, probabilities=own)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """``(classes,)`` the expected number of judged items in each class of a closed set."""
        return (self.judged > 0) @ self.fit.truth.probabilities

    @property
    def shares(self) -> np.ndarray:
        return (self.class_sizes + 1) / (self.class_sizes + 1).sum()

    @cached_property
    def counts(self) -> np.ndarray:
        """``(workers, classes, classes)`` of a closed set."""
        return dense_counts(self.crowd, self.reference.probabilities)

    @cached_property
    def pseudo_counts(self) -> np.ndarray:
        """``(workers, classes, classes)`` the model's own confusion table, or the counts under the crowd's prior."""
        return pseudo_counts(self.counts) if self.fit.confusion is None else self.fit.confusion

    @cached_property
    def rates(self) -> np.ndarray:
        """``(workers, classes, classes)`` the probability of each given label for each true one."""
        return self.pseudo_counts / (self.pseudo_counts @ np.ones(len(self.data.labels)))[:, :, None]

    @cached_property
    def records(self) -> np.ndarray:
        """The ``histogram`` of each worker. A stray label is wrong where another worker gave a class."""
        records, strays = self.histogram(self.data.worker, len(self.data.workers)), self.fit.data.strays
        if strays is not None:
            weight = strays.weight * (self.crowd.voters[strays.item] > 0)
            records += accuracy.histogram(strays.worker, np.zeros(len(weight)), weight, len(records))
        return records

    @cached_property
    def accuracy(self) -> accuracy.Accuracy:
        return accuracy.estimate(self.records)

    def totals(self) -> dict[str, np.ndarray]:
        """All that the workers' tables need. Each array adds up over partitions of the items."""
        return {name: getattr(self, name) for name in ("volume", "class_sizes", "counts", "records")}

    @classmethod
    def of_totals(cls, fit: Fit, partitions: Sequence[Mapping[str, np.ndarray]]) -> Review:
        """The review of workers whose judgments lie elsewhere, from each partition's ``totals``."""
        review = cls(fit)
        vars(review).update({name: sum(totals[name] for totals in partitions) for name in partitions[0]})
        return review

    def histogram(self, owner: np.ndarray, owners: int) -> np.ndarray:
        """The ``accuracy.histogram`` for each owner of judgments, of those that another worker or gold bears on."""
        checked = (self.crowd.voters > 1) | (self.data.gold is not None and self.data.gold >= 0)
        total = np.zeros((owners, len(accuracy.LOG_ODDS)))
        for batch in self.crowd.batches():
            weight = self.crowd.weights(batch) * checked[self.data.item[batch]]
            right = self.reference.at(self.data.item[batch], self.data.label[batch])
            total += accuracy.histogram(owner[batch], right, weight, owners)
        return total

    def judgments_of(self, item: int) -> slice:
        """Where an item's judgments stand."""
        return slice(*np.searchsorted(self.data.item, np.array([item, item + 1], self.data.item.dtype)).tolist())
