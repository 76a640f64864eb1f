"""Labelled stretches of each item's text."""

import numpy as np
import pyarrow.compute as pc

from ..data.answers import Rows, picked
from ..data.arrow import joined_by, scalar, strings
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

    def overview(self) -> Columns:
        own, size = self.labels(), len(self.data.items)
        place = (
            own["text"]
            if "text" in own
            else strings([f"{a}-{b}" for a, b in zip(own["start"], own["end"], strict=True)])
        )
        each = pc.binary_join_element_wise(
            place, scalar(" ["), own["label"].dictionary_decode(), scalar("]"), scalar("")
        )
        spans = joined_by(self.truths["item"][self.chosen], each, size, ", ")
        return {"item": self.data.items, "spans": spans, "least_sure": self.least_sure(), "workers": self.judged}

    def evidence(self, items: np.ndarray) -> Columns:
        return super().evidence(items) | self._text(picked(self.data.rows, items[self.data.rows["item"]]))

    def agreement(self) -> Agreement:
        """On the label, or none, of each stretch that someone marked."""
        return Agreement(crowd_of(as_labels(self.data)[1]))

    def _text(self, rows: Rows) -> Columns:
        if self.data.text is None:
            return {}
        texts, spans = self.data.text.to_pylist(), zip(*(rows[name].tolist() for name in STRETCH), strict=True)
        return {"text": strings([(texts[item] or "")[start:end] for item, start, end in spans])}
