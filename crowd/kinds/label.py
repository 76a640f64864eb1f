"""One label of a closed set of classes. Each worker has a confusion matrix."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from factorgraph.by_rows import runs_of
from factorgraph.logs import normalise
from factorgraph.models.confusions import Counts, Matrices
from factorgraph.partitions import cached_property, total

from ..data.arrow import strings, to_arrow
from ..inspection import review
from ..inspection.confusions import Entries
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

    @cached_property
    def shares(self) -> np.ndarray:
        """``(classes,)`` among the judged items."""
        sizes = total((self.judged > 0) @ self.fit.truth.probabilities) + 1
        return sizes / sizes.sum()

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.crowd, self.reference.probabilities)

    @cached_property
    def matrices(self) -> Matrices:
        """The model's own confusion table, or the counts under the crowd's prior."""
        own = self.fit.confusion
        return Matrices.pooling(self.counts) if own is None else Matrices(Counts.whole(own))

    def votes_for(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.reference.probabilities, self.crowd.tally, self.crowd.votes

    def looks_picked(self, gold: np.ndarray) -> str | None:
        voted = self.crowd.voters > 0
        chances = self.without_gold().probabilities[voted]
        return signs_of_picking(gold[voted], chances, chances)

    @cached_property
    def confusions(self) -> tuple[Counts, Matrices]:
        """The counts and the matrices that are shown, which random gold corrects unless the user fixed the prior."""
        if self.correction is None or self.fit.confusion is not None:
            return self.counts, self.matrices
        return _corrected(self.counts.dense(), self.record, self.correction)

    def worker_columns(self) -> dict[str, Any]:
        # A stray tells nothing, and the matrices do not hold it.
        volume, (counts, matrices) = self.volume, self.confusions
        kept = np.where(volume > 0, counts.margins[0].sum(axis=1) / volume.clip(1), 1).round(6).clip(max=1)
        kept = kept if self.fit.data.strays else np.ones(len(kept))
        straying, places = (kept < 0.5) & (volume >= FEWEST), self.places(self.data.labels)
        named = np.where(straying, "stray labels", profiles(counts, self.data.labels.to_pylist(), places))
        columns = {"information": to_arrow(kept * matrices.information(self.shares) / np.log(2))}
        columns["profile"] = strings(named.tolist())
        return columns if places is None else columns | {"leniency": to_arrow(leniency(counts, places)[0])}

    def entries(self, rows: int) -> Iterator[Entries]:
        counts, matrices = self.confusions
        (workers, classes, _), complete = counts.shape, prod(counts.shape) <= COMPLETE_CELLS
        for batch in runs_of(workers, rows // classes**2) if complete else ():
            whole = counts.dense(batch)
            worker, true, given = np.indices(whole.shape, np.int32).reshape(3, -1)
            yield Entries(worker + batch.start, true, given, matrices.rates(batch).ravel(), whole.ravel())
        if not complete:
            worker, true, given, count = (own[counts.values >= 0.005] for own in counts.cells)
            yield Entries(worker, true, given, matrices.rate(worker, true, given), count)

    def matrix(self, judgments: np.ndarray, worker: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts, matrices = self.confusions
        if worker is None:
            # The judgments are one worker's, and all the others another's.
            owner = np.ones(len(self.data.item), np.int32)
            owner[judgments], worker = 0, 0
            both = Counts.of(replace(self.crowd, worker=owner, n_workers=2), self.reference.probabilities).dense()
            counts, (_, record, correction) = Counts.whole(both[:1]), self.checked(owner, 2)
            matrices = Matrices.pooling(counts)
            if correction and self.fit.confusion is None:
                counts, matrices = _corrected(both, record, correction)
        own, order = slice(worker, worker + 1), np.ix_(self.class_order, self.class_order)
        return self.class_order, counts.dense(own)[0][order], matrices.pseudo_counts(own)[0][order]

    def log_rate(self, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
        return np.log(self.matrices.rate(self.data.worker[judgments], np.asarray(true), self.data.label[judgments]))

    def alternatives(self, items: np.ndarray) -> review.Alternatives:
        owner, labels = np.divmod(np.arange(len(items) * self.fit.truth.size), self.fit.truth.size)
        parts = {name: logs[items].ravel() for name, logs in self.fit.evidence.items()}
        parts |= {} if self.by_votes else {"class shares": np.log(self.shares)[labels]}
        chances, support = self.softened.probabilities[items].ravel(), self.crowd.tally[items].ravel()
        return review.Alternatives(owner, labels, chances, support, parts)

    def without_gold(self) -> review.Categorical:
        judged = Judged(self.crowd)
        beliefs = normalise(self.matrices.log_likelihood(self.crowd) + np.log(self.shares))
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
        return self.matrices.rates(workers)


def _corrected(counts: np.ndarray, record: Record, correction: Correction) -> tuple[Counts, Matrices]:
    """Counts, and matrices whose pseudo-counts are only as many as the evidence is worth."""
    counts = record.confusions(counts, correction)
    worth, own = (correction.size / counts.sum(axis=(1, 2)).clip(1e-9)).clip(max=1), Counts.whole(counts)
    return own, Matrices(Counts.whole(Matrices.pooling(own).pseudo_counts() * worth[:, None, None]))
