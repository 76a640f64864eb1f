"""One label of a closed set of classes. Each worker has a confusion matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from factorgraph.logs import normalise
from factorgraph.models.confusions import confusion_counts, information

from ..data.arrow import strings, to_arrow
from ..inspection import review
from ..inspection.confusions import Entries, pseudo_counts
from ..inspection.profiles import FEWEST, profiles
from ..methods.auto.closed_sets import ClosedAuto as Auto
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
        sizes = (self.judged > 0) @ self.fit.truth.probabilities
        counts = confusion_counts(self.crowd, self.reference.probabilities)
        return super().count()._replace(class_sizes=sizes, counts=counts)

    def worker_columns(self) -> dict[str, Any]:
        # A stray tells nothing, and the matrices do not hold it.
        volume, counts = self.totals.volume, self.totals.counts
        kept = np.where(volume > 0, counts.sum(axis=(1, 2)) / volume.clip(1), 1).round(6).clip(max=1)
        kept = kept if self.fit.data.strays else np.ones(len(kept))
        straying = (kept < 0.5) & (volume >= FEWEST)
        named = np.where(straying, "stray labels", profiles(counts, self.data.labels.to_pylist()))
        bits = kept * information(self.rates, self.shares) / np.log(2)
        return {"information": to_arrow(bits), "profile": strings(named.tolist())}

    def entries(self, rows: int) -> Iterator[Entries]:
        counts = self.totals.counts
        for first in range(0, len(counts), step := max(1, rows // counts[0].size)):
            batch = slice(first, first + step)
            listed = counts[batch] >= (0.005 if counts.size > COMPLETE_CELLS else -np.inf)
            worker, true, given = np.nonzero(listed)
            yield Entries(worker + first, true, given, self.rates[batch][listed], counts[batch][listed])

    def matrix(self, judgments: np.ndarray, worker: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if worker is not None:
            counts, pseudo = self.totals.counts[worker], self.pseudo_counts[worker]
        else:
            counts = confusion_counts(self.crowd, self.reference.probabilities, judgments).sum(axis=0)
            pseudo = pseudo_counts(counts[None])[0]
        order = self.class_order
        return order, counts[np.ix_(order, order)], pseudo[np.ix_(order, order)]

    def log_rate(self, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
        return np.log(self.rates[self.data.worker[judgments], true, self.data.label[judgments]])

    def alternatives(self, item: int) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        parts = {name: logs[item] for name, logs in self.fit.evidence.items()}
        prior = {} if self.by_votes else {"class shares": np.log(self.shares)}
        return np.arange(self.fit.truth.size), self.softened.probabilities[item], parts | prior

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
