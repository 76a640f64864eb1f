"""A fit beside its judgments, with the quantities that the tables, pictures and explanations share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from factorgraph.by_rows import added, runs_of
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import cached_property, total
from factorgraph.posterior import Categorical
from factorgraph.variables import Candidates

from ..data.arrow import how_many, numbers_in, positions, to_numpy
from ..data.dataset import Dataset
from ..methods.coding import crowd_of
from ..methods.fit import Fit
from ..methods.strays import Leading
from ..reading.merging.spellings import class_key
from . import accuracy, on_gold
from .accuracy import Accuracy
from .confusions import Entries


class Choice(NamedTuple):
    """``(items,)`` each one's label, or -1 if nothing is known of it, its probability, and whether another ties."""

    label: np.ndarray
    confidence: np.ndarray
    tie: np.ndarray


class Alternatives(NamedTuple):
    """For each label that some items could have, in order of the ``owner``, which is the item's place among them.

    ``support`` is the label's votes, and ``parts`` by name the log evidence for it beside the votes.
    """

    owner: np.ndarray
    labels: np.ndarray
    chances: np.ndarray
    support: np.ndarray
    parts: dict[str, np.ndarray]


class Review(ABC):
    """What differs between kinds of answer is left to their own reviews."""

    has_matrices = False

    def __init__(self, fit: Fit) -> None:
        self.fit, self.by_votes = fit, fit.softened is not None

    @property
    def volume(self) -> np.ndarray:
        """``(workers,)`` each one's votes."""
        return np.rint(self.everyone.volume).astype(np.int64)

    @abstractmethod
    def votes_for(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arguments of ``accuracy.apparent_level``."""

    @abstractmethod
    def looks_picked(self, gold: np.ndarray) -> str | None:
        """Why ``(items,)`` gold that the fit has seen is no random sample, or None if it may be."""

    @abstractmethod
    def worker_columns(self) -> dict[str, Any]:
        """The kind's own columns of the workers' table."""

    @abstractmethod
    def entries(self, rows: int) -> Iterator[Entries]:
        """The cells of the workers' matrices that are listed, in batches of about so many rows."""

    @abstractmethod
    def matrix(self, judgments: np.ndarray, worker: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels, counts and pseudo-counts of some judgments, which may be all of one ``worker``'s."""

    @abstractmethod
    def log_rate(self, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
        """The log probability of each judgment, if the truth were ``true``."""

    @abstractmethod
    def alternatives(self, items: np.ndarray) -> Alternatives:
        """The labels that some items could have."""

    @abstractmethod
    def without_gold(self) -> Categorical:
        """The calibrated truth by the workers' records alone."""

    @abstractmethod
    def options(self, doubting: bool = False) -> np.ndarray:
        """``(items, options)`` probabilities for the relabel queue, with ``doubting`` less sure of a split item."""

    @abstractmethod
    def option_rates(self, workers: np.ndarray) -> np.ndarray:
        """``(workers, options, options)``"""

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
    def informed(self) -> np.ndarray:
        """``(items,)`` whether anything that the model used bears on each."""
        data, informed = self.data, self.judged > 0
        if data.gold is not None:
            informed |= data.gold >= 0
        # With one class, a text cannot show that an item is of it.
        if data.text is not None and len(data.labels) > 1 and "text" in self.fit.evidence:
            informed |= to_numpy(data.text.is_valid())
        if data.predictions is not None and "predictions" in self.fit.evidence:
            informed |= ~np.isnan(data.predictions[:, 0])
        if data.features is not None and len(data.labels) > 1 and "features" in self.fit.evidence:
            informed |= self.fit.evidence["features"].any(axis=1)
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
            np.where(self.informed, label, -1),
            np.where(self.informed, top, np.nan),
            self.informed & (tied > 1) & (not self.fit.several_truths),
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

    def places(self, labels: pa.Array) -> np.ndarray | None:
        """Where some labels stand on the fit's scale, from 0, and NaN for those off it. None with no scale."""
        place = {class_key(name): float(at) for at, name in enumerate(self.fit.order or ())}
        return np.array([place.get(class_key(name), np.nan) for name in labels.to_pylist()]) if place else None

    @cached_property
    def class_order(self) -> np.ndarray:
        """The codes of the classes along their scale, or by value if all are numbers, so that 10 follows 9."""
        values = self.places(self.data.labels)
        return np.argsort(numbers_in(self.data.labels) if values is None else values, kind="stable")

    def mistakes(self) -> Entries:
        """The listed cells that lie off the diagonal."""
        cells = Entries(*map(np.concatenate, zip(*self.entries(2**20), strict=True)))
        return Entries(*(column[cells.true != cells.given] for column in cells))

    @cached_property
    def signs_of_picking(self) -> str | None:
        """Why the gold is no random sample, or None if it is, or if there is none."""
        said = self.fit.facts.get("gold_was", self.fit.recipe.gold_is)
        if said != "auto" or not self.checks:
            return "the summary says" if said == "picked" else None
        return self.looks_picked(np.where(self.crowd.voters > 0, np.asarray(self.data.gold), -1))

    @cached_property
    def checks(self) -> int:
        """How many judged items have gold."""
        return 0 if self.data.gold is None else total(how_many((self.data.gold >= 0) & (self.crowd.voters > 0)))

    @property
    def why_not_random(self) -> str | None:
        """Why there is no random gold, or None if there is."""
        return "the fit had no gold" if not self.checks else self.signs_of_picking and "the gold counts as picked"

    @cached_property
    def record(self) -> on_gold.Record:
        """The workers' judgments of gold items, with the strays numbered after the classes."""
        data = self.fit.data.merged
        own, code = on_gold.Record.of(data, data.worker, len(data.workers)), positions(data.labels, self.labels)
        return replace(own, true=code[own.true], given=code[own.given])

    @cached_property
    def hidden_error(self) -> float:
        """How far agreement with the consensus may overstate accuracy."""
        return tuning.SHARED_ERROR * accuracy.apparent_level(*self.votes_for())

    @cached_property
    def by_agreement(self) -> Accuracy:
        """The workers' accuracy if the consensus is right. A stray is wrong where another worker gave a class."""
        records, strays = self.histogram(self.crowd.worker, self.crowd.n_workers), self.fit.data.strays
        if strays is not None:
            weight = strays.weight * (self.crowd.voters[strays.item] > 0)
            records += accuracy.histogram(strays.worker, np.zeros(len(weight)), weight, len(records))
        return accuracy.estimate(total(records))

    @cached_property
    def correction(self) -> on_gold.Correction | None:
        if self.why_not_random:
            return None
        return self.record.corrected(self.by_agreement, self.everyone.volume, self.hidden_error)

    @cached_property
    def accuracy(self) -> Accuracy:
        return self.correction.accuracy if self.correction else accuracy.widened(self.by_agreement, self.hidden_error)

    @property
    def meaning(self) -> str:
        """What the workers' accuracy is."""
        if self.why_not_random:
            return (
                f"Accuracy here is agreement with the consensus, since {self.why_not_random}. A mistake that most "
                "workers share counts as right, which the intervals allow for only roughly. Random gold would show it."
            )
        return f"Accuracy is agreement with the consensus, corrected by {self.checks:,} random gold items."

    def checked(self, owner: np.ndarray, owners: int) -> tuple[Accuracy, on_gold.Record, on_gold.Correction | None]:
        """The accuracy, the record on gold and the correction of each owner of judgments, such as a group."""
        own, record = accuracy.estimate(self.histogram(owner, owners)), on_gold.Record.of(self.data, owner, owners)
        if self.why_not_random:
            return accuracy.widened(own, self.hidden_error), record, None
        correction = record.corrected(own, np.bincount(owner, self.data.weight, owners), self.hidden_error)
        return correction.accuracy, record, correction

    def histogram(self, owner: np.ndarray, owners: int) -> np.ndarray:
        """The ``accuracy.histogram`` for each owner of judgments, of those that another worker or gold bears on."""
        checked = (self.crowd.voters > 1) | (self.data.gold is not None and self.data.gold >= 0)
        reference, crowd = self.reference, self.crowd

        def of(batch: slice) -> np.ndarray:
            item = crowd.item[batch]
            return accuracy.histogram(
                owner[batch], reference.at(item, crowd.label[batch]), crowd.weights(batch) * checked[item], owners
            )

        return added(of, runs_of(len(owner), max(2**18, owners * len(accuracy.LOG_ODDS) // 4)))

    def judgments_of(self, item: int) -> slice:
        """Where an item's judgments stand."""
        return slice(*np.searchsorted(self.data.item, np.array([item, item + 1], self.data.item.dtype)).tolist())
