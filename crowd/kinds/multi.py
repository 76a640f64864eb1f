"""Any number of options for each item, or none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import scalar, take, to_arrow
from ..inspection.agreement import Agreement
from ..inspection.answer_review import Columns
from ..methods.answers.options import as_crowd, infer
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
        ends = to_arrow(np.searchsorted(item[self.chosen], np.arange(size + 1)).astype(np.int32))
        lists = pa.ListArray.from_arrays(ends, take(self.data.labels, self.truths["label"][self.chosen]))
        known = (self.judged > 0) | self.data.golden()
        label = pc.if_else(to_arrow(known), pc.binary_join(lists, scalar("|")), pa.nulls(size, pa.string()))
        confidence = np.exp(np.bincount(item, np.log(np.maximum(chance, 1 - chance)), size))
        own = {"label": label, "confidence": np.where(known, confidence, np.nan), "workers": self.judged}
        return {"item": self.data.items, **own}

    def doubts(self) -> tuple[Columns, np.ndarray]:
        columns, gain = super().doubts()
        return self.labels() | columns, gain

    def agreement(self) -> Agreement:
        """On the yes or no of each option."""
        return Agreement(as_crowd(self.data, self.fit.learned["slot"])[2])
