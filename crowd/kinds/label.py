"""One label of a closed set of classes. Each worker has a confusion matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from factorgraph.logs import normalise
from factorgraph.models.confusions import confusion_counts, information
from factorgraph.partitions import cached_property, total

from ..data.arrow import strings, to_arrow
from ..inspection import review
from ..inspection.confusions import Entries, pseudo_counts
from ..inspection.on_gold import Correction, Record
from ..inspection.profiles import FEWEST, leniency, profiles
from ..methods.auto.closed_sets import ClosedAuto as Auto
from ..methods.calibration.gold import signs_of_picking
from ..methods.calibration.judged import Judged
from ..methods.calibration.temperature import Dependence, tempered
from ..methods.graphs import COMPLETE_CELLS
from ..methods.voting import SMOOTHING

__all__ = ["Auto", "Review"]

VOTES = 0.25
"""The weight of plain vote shares in the relabel queue, so that a split item is looked at even if the fit is sure."""


class Review(review.Review):
    has_matrices = True

    def count(self) -> review.Totals:
        sizes = total((self.judged > 0) @ self.fit.truth.probabilities)
        counts = confusion_counts(self.crowd, self.reference.probabilities)
        return super().count()._replace(class_sizes=sizes, counts=counts)

    def votes_for(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.reference.probabilities, self.crowd.tally, self.crowd.votes

    def looks_picked(self, gold: np.ndarray) -> str | None:
        voted = self.crowd.voters > 0
        chances = self.without_gold().probabilities[voted]
        return signs_of_picking(gold[voted], chances, chances)

    @cached_property
    def confusions(self) -> tuple[np.ndarray, np.ndarray]:
        """``(workers, classes, classes)`` counts and pseudo-counts, corrected by random gold.

        A model whose prior the user fixed keeps its own posterior.
        """
        if self.correction is None or self.fit.confusion is not None:
            return self.totals.counts, self.pseudo_counts
        return _corrected(self.totals.counts, self.record, self.correction)

    def worker_columns(self) -> dict[str, Any]:
        # A stray tells nothing, and the matrices do not hold it.
        volume, (counts, pseudo) = self.totals.volume, self.confusions
        kept = np.where(volume > 0, counts.sum(axis=(1, 2)) / volume.clip(1), 1).round(6).clip(max=1)
        kept = kept if self.fit.data.strays else np.ones(len(kept))
        straying, places = (kept < 0.5) & (volume >= FEWEST), self.places(self.data.labels)
        named = np.where(straying, "stray labels", profiles(counts, self.data.labels.to_pylist(), places))
        bits = kept * information(pseudo / pseudo.sum(axis=2, keepdims=True), self.shares) / np.log(2)
        columns = {"information": to_arrow(bits), "profile": strings(named.tolist())}
        return columns if places is None else columns | {"leniency": to_arrow(leniency(counts, places)[0])}

    def entries(self, rows: int) -> Iterator[Entries]:
        counts, pseudo = self.confusions
        for first in range(0, len(counts), step := max(1, rows // counts[0].size)):
            batch = slice(first, first + step)
            listed = counts[batch] >= (0.005 if counts.size > COMPLETE_CELLS else -np.inf)
            worker, true, given = np.nonzero(listed)
            rates = pseudo[batch] / pseudo[batch].sum(axis=2, keepdims=True)
            yield Entries(worker + first, true, given, rates[listed], counts[batch][listed])

    def matrix(self, judgments: np.ndarray, worker: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if worker is not None:
            counts, pseudo = (own[worker] for own in self.confusions)
        else:
            both = confusion_counts(self.crowd, self.reference.probabilities, judgments).sum(axis=0, keepdims=True)
            owner = np.ones(len(self.data.item), np.int32)
            owner[judgments] = 0
            record, correction = self.checked(owner, 2)[1:]
            if correction and self.fit.confusion is None:
                rest = (self.totals.counts.sum(axis=0) - both).clip(0)
                counts, pseudo = (own[0] for own in _corrected(np.concatenate([both, rest]), record, correction))
            else:
                counts, pseudo = both[0], pseudo_counts(both)[0]
        order = self.class_order
        return order, counts[np.ix_(order, order)], pseudo[np.ix_(order, order)]

    def log_rate(self, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
        return np.log(self.rates[self.data.worker[judgments], true, self.data.label[judgments]])

    def alternatives(self, items: np.ndarray) -> review.Alternatives:
        owner, labels = np.divmod(np.arange(len(items) * self.fit.truth.size), self.fit.truth.size)
        parts = {name: logs[items].ravel() for name, logs in self.fit.evidence.items()}
        parts |= {} if self.by_votes else {"class shares": np.log(self.shares)[labels]}
        chances, support = self.softened.probabilities[items].ravel(), self.crowd.tally[items].ravel()
        return review.Alternatives(owner, labels, chances, support, parts)

    def without_gold(self) -> review.Categorical:
        judged = Judged(self.crowd)
        beliefs = normalise(judged.total(np.log(self.rates)) + np.log(self.shares))
        dependence = Dependence.of(judged, beliefs)
        chances = normalise(tempered(judged, beliefs, self.shares, dependence.temperature(judged)))
        return review.Categorical(dependence.hedged(judged, chances), self.fit.truth.size)

    def options(self, doubting: bool = False) -> np.ndarray:
        chances = self.softened.probabilities
        if not doubting:
            return chances
        smoothed = self.crowd.tally + SMOOTHING
        return (1 - VOTES) * chances + VOTES * smoothed / smoothed.sum(axis=1, keepdims=True)

    def option_rates(self, workers: np.ndarray) -> np.ndarray:
        return self.rates[workers]


def _corrected(counts: np.ndarray, record: Record, correction: Correction) -> tuple[np.ndarray, np.ndarray]:
    """Counts, and pseudo-counts that are only as many as the evidence is worth."""
    counts = record.confusions(counts, correction)
    worth = (correction.size / counts.sum(axis=(1, 2)).clip(1e-9)).clip(max=1)
    return counts, pseudo_counts(counts) * worth[:, None, None]
