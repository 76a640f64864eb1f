"""Workers' confusion matrices, counted from probabilities of the truths."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from factorgraph.by_rows import by_rows
from factorgraph.factors import Incidence
from factorgraph.indexing import Selection, distinct, expand, flat_index, look_up, positions
from factorgraph.memory import require_memory
from factorgraph.partitions import gathered, total

from . import tuning
from .crowd import Crowd
from .learned_priors import Pooled

NEGLIGIBLE = 0.01
"""Among many classes, a truth less probable than this adds to no count."""


class Cells(NamedTuple):
    """Some cells of the workers' matrices, in order."""

    worker: np.ndarray
    true: np.ndarray
    given: np.ndarray
    count: np.ndarray  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Counts:
    """``shape`` = (workers, true, given) counts: all of them, or among many classes, those at the flat ``ids``."""

    shape: tuple[int, int, int]
    values: np.ndarray
    ids: np.ndarray | None = None

    @classmethod
    def of(cls, crowd: Crowd, probabilities: np.ndarray, counted: np.ndarray | None = None) -> Counts:
        """From ``(items, classes)`` probabilities, over all the items or those of a mask."""
        k, c = crowd.n_workers, crowd.n_labels

        def of_rows(rows: slice) -> np.ndarray:
            return probabilities[rows] if counted is None else probabilities[rows] * counted[rows, None]

        if c <= tuning.MANY_CLASSES:
            require_memory(40.0 * k * c * c, f"a full confusion matrix for each of {k:,} workers over {c:,} classes")
            counts = crowd.over_items(lambda own, rows: own.by_worker_and_label.banded(c).to_keys(of_rows(rows)), k * c)
            return cls.whole(total(counts).reshape(k, c, c).transpose(0, 2, 1))
        item, true = np.nonzero(probabilities >= NEGLIGIBLE)
        # What is left out goes to the likely truths, so that each judgment counts once.
        chance = probabilities[item, true]
        whole = probabilities @ np.ones(c) * (1 if counted is None else counted)
        chance *= (whole / np.bincount(item, chance, crowd.n_items).clip(1e-300))[item]
        starts = np.searchsorted(item, np.arange(crowd.n_items + 1))
        vote, place = expand(starts[crowd.item], np.diff(starts)[crowd.item])
        own = crowd.worker[vote], true[place], crowd.label[vote], chance[place] * crowd.weights(vote)
        worker, true, given, count = map(np.concatenate, zip(*gathered(own), strict=True))
        return cls.added(worker, true, given, count, (k, c, c))

    @classmethod
    def added(
        cls, worker: np.ndarray, true: np.ndarray, given: np.ndarray, count: np.ndarray, shape: tuple[int, int, int]
    ) -> Counts:
        """From counts of cells that may recur."""
        ids, cell = distinct(flat_index((worker, true, given), shape), prod(shape))
        return cls(shape, np.bincount(cell, count, len(ids)), ids)

    @classmethod
    def whole(cls, counts: np.ndarray) -> Counts:
        return cls(counts.shape, counts.ravel())

    @cached_property
    def cells(self) -> Cells:
        flat = positions(slice(None), len(self.values)) if self.ids is None else self.ids
        row, given = np.divmod(flat, self.shape[2])
        return Cells(*np.divmod(row, self.shape[1]), given, self.values)

    @cached_property
    def margins(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``(workers, classes)`` the counts of each true label, of each given one, and of both at once."""
        if self.ids is None:
            whole, ones = self.values.reshape(self.shape), np.ones(self.shape[1])
            return (
                whole.reshape(-1, len(ones)).dot(ones).reshape(self.shape[:2]),
                np.einsum("kcg->kg", whole),
                np.einsum("kcc->kc", whole),
            )
        own = self.cells
        return (
            self.by(own.true, own.count),
            self.by(own.given, own.count),
            self.by(own.true, own.count * (own.true == own.given)),
        )

    def by(self, label: np.ndarray, values: np.ndarray) -> np.ndarray:
        """``(workers, classes)`` the sums of the ``cells``' values, by one of their labels."""
        k, c, _ = self.shape
        return np.bincount(self.cells.worker * c + label, values, k * c).reshape(k, c)

    def at(self, worker: np.ndarray, true: np.ndarray, given: np.ndarray) -> np.ndarray:
        flat = flat_index((worker, true, given), self.shape)
        return self.values[flat] if self.ids is None else look_up(self.ids, self.values, flat)

    def dense(self, workers: Selection = slice(None)) -> np.ndarray:
        """``(workers, classes, classes)``"""
        if self.ids is None:
            return self.values.reshape(self.shape)[workers]
        workers, size = positions(workers, self.shape[0]), self.shape[1] ** 2
        require_memory(40.0 * len(workers) * size, f"a full matrix for each of {len(workers):,} workers")
        first, last = (np.searchsorted(self.ids, (workers + end) * np.int64(size)) for end in (0, 1))
        (row, place), whole = expand(first, last - first), np.zeros((len(workers), size))
        whole[row, self.ids[place] % size] = self.values[place]
        return whole.reshape(-1, *self.shape[1:])


@dataclass(frozen=True, eq=False)
class Matrices:
    """Each worker's ``counts`` under a light ``prior`` that is pooled from all, or with no prior, pseudo-counts."""

    counts: Counts
    prior: Pooled | None = None

    @classmethod
    def of(cls, crowd: Crowd, probabilities: np.ndarray, counted: np.ndarray, popularity: np.ndarray) -> Matrices:
        return cls.pooling(Counts.of(crowd, probabilities, counted), popularity)

    @classmethod
    def pooling(cls, counts: Counts, popularity: np.ndarray | None = None) -> Matrices:
        """By default, guesses follow the labels that the counts hold."""
        given = counts.margins[1].sum(axis=0) + 1
        prior = Pooled(len(given), given / given.sum() if popularity is None else popularity)
        if counts.ids is None:
            return cls(counts, prior.of_matrices(counts.dense()))
        return cls(counts, prior.of_cells(*counts.cells, counts.shape[0]))

    @cached_property
    def totals(self) -> np.ndarray:
        """``(workers, classes)`` the pseudo-counts of each row."""
        return self.counts.margins[0] + (self.prior.strength if self.prior else 0)

    def pseudo_counts(self, workers: Selection = slice(None)) -> np.ndarray:
        """``(workers, classes, classes)``"""
        return self.counts.dense(workers) + (self.prior.matrices(workers) if self.prior else 0)

    def rates(self, workers: Selection = slice(None)) -> np.ndarray:
        """``(workers, classes, classes)`` the probability of each given label for each true one."""
        return self.pseudo_counts(workers) / self.totals[workers][:, :, None]

    def rate(self, worker: np.ndarray, true: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The same of some cells."""
        prior = self.prior.at(worker, true, given) if self.prior else 0
        return (self.counts.at(worker, true, given) + prior) / self.totals[worker, true]

    def right(self) -> np.ndarray:
        """``(workers, classes)`` the diagonals of the rates."""
        worker, label = np.arange(len(self.totals))[:, None], np.arange(self.totals.shape[1])
        return (self.counts.margins[2] + (self.prior.at(worker, label, label) if self.prior else 0)) / self.totals

    def log_likelihood(self, crowd: Crowd) -> np.ndarray:
        """``(items, classes)`` the log probability of each item's votes under each truth."""
        classes = crowd.n_labels
        if self.counts.ids is None or self.prior is None:
            by_key = np.log(self.rates()).transpose(0, 2, 1).reshape(-1, classes)
            return crowd.by_items(lambda own, _: own.by_worker_and_label.to_rows(by_key))
        # A row is its own multiple of the common row, but for its diagonal and its counted cells.
        (common, _, scale), cells = self._factors, self.counts.cells
        owner, label = np.divmod(np.arange(scale.size), classes)
        listed = zip(cells, (owner, label, label), strict=False)
        worker, true, given = (np.append(own[cells.true != cells.given], diagonal) for own, diagonal in listed)
        excess = np.log(self.rate(worker, true, given) / (scale[worker, true] * common[true, given]))
        by_key, by_worker, by_label = (
            csr_array((excess, (worker * classes + given, true)), (scale.size, classes)),
            np.log(scale),
            np.log(common.T),
        )

        def of(own: Crowd, _: slice) -> np.ndarray:
            logs = own.by_worker.to_rows(by_worker) + (own.by_worker_and_label.matrix.tocsr() @ by_key).toarray()
            return logs + Incidence((own.n_items, classes), own.item, own.label, own.weight).to_rows(by_label)

        return crowd.by_items(of)

    @property
    def _factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The prior's common matrix, and ``(workers, classes)`` its tilts and the factor on each row."""
        assert self.prior is not None
        tilt = self.prior.tilts()
        return self.prior.factors()[0][0], tilt, self.prior.strength / (1 + tilt) / self.totals

    def information(self, shares: np.ndarray) -> np.ndarray:
        """``(workers,)`` the nats that a judgment tells about a truth with these ``(classes,)`` shares."""
        if self.counts.ids is None or self.prior is None:
            return by_rows(
                lambda rates: _information(xlogy(rates, rates) @ np.ones(len(shares)), shares @ rates, shares),
                self.rates(),
            )
        (common, tilt, scale), (worker, true, given, count) = self._factors, self.counts.cells
        own, plain, rate = (
            np.diag(common) * scale,
            scale[worker, true] * common[true, given],
            self.rate(worker, true, given),
        )
        rows = (
            scale * xlogy(common, common).sum(axis=1)
            + xlogy(scale, scale)
            + xlogy(right := self.right(), right)
            - xlogy(own, own)
        )
        rows += self.counts.by(true, (true != given) * (xlogy(rate, rate) - xlogy(plain, plain)))
        counted = self.counts.by(given, shares[true] * count / self.totals[worker, true])
        return _information(rows, (shares * scale) @ common + shares * scale * tilt + counted, shares)


def _information(rows: np.ndarray, given: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From each row's negative entropy, and the chance of each label's being given."""
    return (rows @ shares - xlogy(given, given) @ np.ones(len(shares))).clip(0)
