"""Any number of options for each item, or none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.answers import Rows, picked
from ..data.arrow import joined_by, take, to_arrow
from ..inspection.agreement import Agreement
from ..inspection.answer_review import Columns
from ..inspection.shares import Measured, check_size
from ..methods.answers.options import as_crowd, infer
from ..methods.calibration.gold import signs_of_picking
from .marking import MarkingReview

__all__ = ["Review", "infer"]


class Review(MarkingReview):
    keys = ("item", "label")

    @property
    def chosen(self) -> np.ndarray:
        return self.truths["probability"] > 0.5

    def labels(self) -> Columns:
        """``confidence`` is the chance that the whole set is right. An item that no one judged has no label."""
        item, chance, size = self.truths["item"], self.truths["probability"], len(self.data.items)
        options = joined_by(item[self.chosen], take(self.data.labels, self.truths["label"][self.chosen]), size, "|")
        known = (self.judged > 0) | self.data.golden()
        label = pc.if_else(to_arrow(known), options, pa.nulls(size, pa.string()))
        confidence = np.exp(np.bincount(item, np.log(np.maximum(chance, 1 - chance)), size))
        own = {"label": label, "confidence": np.where(known, confidence, np.nan), "workers": self.judged}
        return {"item": self.data.items, **own}

    def overview(self) -> Columns:
        options = pc.replace_substring(self.labels()["label"], "|", " | ")
        return {"item": self.data.items, "options": options, "least_sure": self.least_sure(), "workers": self.judged}

    def chances(self, name: str = "probability", labels: int = 0) -> np.ndarray:
        """``(items, options)`` one of the truths' chances, with zeros up to so many ``labels``."""
        check_size(len(self.data.items), labels := max(labels, len(self.data.labels)))
        chances = np.zeros((len(self.data.items), labels))
        chances[self.truths["item"], self.truths["label"]] = self.truths[name]
        return chances

    def measured(self, gold: Rows | None, labels: pa.Array) -> Measured:
        guess, gold = self.chances("unaided", len(labels)), gold or dict.fromkeys(self.keys, np.zeros(0, int))
        gold = picked(gold, self.judged[gold["item"]] > 0)
        known, row = np.unique(gold["item"], return_inverse=True)
        truth = np.zeros((len(known), len(labels) + 1))
        truth[row, gold["label"]] = 1

        def signs() -> str | None:
            said, chances = (
                np.full(guess.shape, -1),
                np.stack([1 - guess, guess], axis=2)[self.judged > 0].reshape(-1, 2),
            )
            said[known] = truth[:, :-1]
            return signs_of_picking(said[self.judged > 0].ravel(), chances, chances)

        return Measured(guess, 1.0 * (self.chances(labels=len(labels)) > 0.5), labels, known, truth[:, :-1], signs)

    def doubts(self) -> tuple[Columns, np.ndarray]:
        columns, gain = super().doubts()
        return self.labels() | columns, gain

    def agreement(self) -> Agreement:
        """On the yes or no of each option."""
        return Agreement(as_crowd(self.data, self.fit.learned["slot"])[2])
