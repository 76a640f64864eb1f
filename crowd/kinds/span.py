"""Labelled stretches of each item's text."""

import numpy as np

from ..data.answers import Rows, picked
from ..data.arrow import strings
from ..inspection.agreement import Agreement
from ..inspection.answer_review import Columns
from ..methods.answers.spans import STRETCH, as_labels, infer
from ..methods.coding import crowd_of
from .marking import MarkingReview

__all__ = ["Review", "infer"]


class Review(MarkingReview):
    keys = (*STRETCH, "label")

    @property
    def chosen(self) -> np.ndarray:
        return self.truths["chosen"]

    def labels(self) -> Columns:
        rows = picked(self.truths, self.chosen)
        return self.named(rows, *self.keys) | {"confidence": rows["probability"]} | self._text(rows)

    def evidence(self, item: int) -> Columns:
        return super().evidence(item) | self._text(picked(self.data.rows, self.data.rows["item"] == item))

    def agreement(self) -> Agreement:
        """On the label, or none, of each stretch that someone marked."""
        return Agreement(crowd_of(as_labels(self.data)[1]))

    def _text(self, rows: Rows) -> Columns:
        if self.data.text is None:
            return {}
        texts, spans = self.data.text.to_pylist(), zip(*(rows[name].tolist() for name in STRETCH), strict=True)
        return {"text": strings([(texts[item] or "")[start:end] for item, start, end in spans])}
