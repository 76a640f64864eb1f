"""A free answer. An item's truth is one of the answers given to it, and each worker has an accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from factorgraph.indexing import expand
from factorgraph.logs import normalise_groups

from ..data.arrow import strings
from ..errors import InputError
from ..inspection import review
from ..inspection.confusions import Entries, sparse_cells
from ..inspection.queue import OPTIONS
from ..methods.auto.open_answers import OpenAuto as Auto
from ..methods.calibration.gold import signs_of_picking
from ..methods.calibration.open_answers import softened

__all__ = ["Auto", "Review"]

LARGEST_MATRIX = 3000
WRONG_ANSWERS = 10
"""How many wrong answers to a question are taken to be equally likely."""


class Review(review.Review):
    def votes_for(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = self.crowd.candidates
        return (
            self.reference.at(own.instance, own.values)[:, None],
            self.crowd.support[:, None],
            self.crowd.votes[own.instance],
        )

    def looks_picked(self, gold: np.ndarray) -> str | None:
        voted, (label, top, _) = self.crowd.voters > 0, self.without_gold().top()
        # The leading answer is one class, and all the others are another.
        chances = np.column_stack([top, 1 - top])[voted].clip([0.501, 0], [1, 0.499])
        return signs_of_picking(np.where(gold < 0, -1, gold != label)[voted], chances, chances)

    def worker_columns(self) -> dict[str, Any]:
        return {
            "profile": strings(
                np.where((self.accuracy if self.correction else self.by_agreement).low >= 0.7, "reliable", "").tolist()
            )
        }

    def entries(self, rows: int) -> Iterator[Entries]:
        yield sparse_cells(self.crowd, self.fit.truth)

    def matrix(self, judgments: np.ndarray, worker: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells = sparse_cells(self.crowd, self.fit.truth, judgments)
        order, place = np.unique(np.append(cells.true, cells.given), return_inverse=True)
        if len(order) > LARGEST_MATRIX:
            raise InputError(f"that matrix would span {len(order):,} answers, over {LARGEST_MATRIX:,}: use mistakes()")
        counts = np.zeros((len(order), len(order)))
        np.add.at(counts, tuple(np.split(place, 2)), cells.count)
        return order, counts, counts + 1 / max(len(order), 1)

    def log_rate(self, judgments: np.ndarray, true: np.ndarray | int) -> np.ndarray:
        right = self.by_agreement.mean[self.data.worker[judgments]]
        return np.log(np.where(self.data.label[judgments] == true, right, (1 - right) / WRONG_ANSWERS))

    def alternatives(self, items: np.ndarray) -> review.Alternatives:
        own, every = self.candidates, self.crowd.candidates
        owner, rows = expand(own.starts[items], np.diff(own.starts)[items])
        chances, ends = self.softened.probabilities[rows], np.cumsum(np.diff(own.starts)[items])
        support = np.append(self.crowd.support, 0)[every.find(items[owner], own.values[rows])]
        # Each item's last label stands for an answer that no one gave.
        rest = (1 - np.bincount(owner, chances, len(items))).clip(0)
        last = (owner, np.arange(len(items))), (own.values[rows], -1), (chances, rest), (support, 0)
        parts = {name: np.insert(logs[rows], ends, 0) for name, logs in self.fit.evidence.items()}
        return review.Alternatives._make([*(np.insert(values, ends, more) for values, more in last), parts])

    def without_gold(self) -> review.Categorical:
        own, starts = self.candidates, np.searchsorted(self.data.item, np.arange(len(self.data.items) + 1))
        option, judgment = expand(starts[own.instance], np.diff(starts)[own.instance])
        logs = self.crowd.weights(judgment) * self.log_rate(judgment, own.values[option])
        beliefs = normalise_groups(np.bincount(option, logs, len(own.values)), own.instance)
        truth = replace(self.fit.truth, probabilities=beliefs)
        return replace(truth, probabilities=softened(self.crowd, truth, None)[0])

    def options(self, doubting: bool = False) -> np.ndarray:
        own, chances, options = self.candidates, self.softened.probabilities, np.zeros((len(self.judged), OPTIONS + 1))
        order, rank = np.lexsort((-chances, own.instance)), np.arange(len(chances)) - own.starts[own.instance]
        options[own.instance[rank < OPTIONS], rank[rank < OPTIONS]] = chances[order][rank < OPTIONS]
        # A model that allows only the answers given is certain of a lone one. Some doubt is due, less with each worker.
        options[:, -1] = np.maximum(1 - options.sum(axis=1), 0.1 / np.maximum(self.judged, 1) ** 2)
        options[self.judged == 0] = 1
        return options / options.sum(axis=1, keepdims=True)

    def option_rates(self, workers: np.ndarray) -> np.ndarray:
        right = self.accuracy.mean[workers, None, None]
        return np.where(np.eye(OPTIONS + 1, dtype=bool), right, (1 - right) / OPTIONS)

    @property
    def candidates(self) -> review.Candidates:
        return self.fit.truth.candidates or self.crowd.candidates
