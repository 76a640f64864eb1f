"""What options and spans share: each is marked or not, and a worker has a precision and a recall."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ..data.answers import Rows, grouped, picked
from ..inspection.answer_review import SURE, AnswerReview, Columns, Scores
from ..methods.answers.candidates import found_in, marks


class MarkingReview(AnswerReview):
    noun, axes = "judgments", ("recall", "precision")
    meaning = (
        "Precision is the share of a worker's marks that are right, and recall the share of the true ones that they "
        "marked, both measured against the result. Rank 1 has the best F1."
    )

    reading = "Each row is a mark, with the chance that it is right. A row with no label says that none applies."
    doubt = f"it is less than {SURE:.0%} sure whether some mark applies"

    keys: ClassVar[tuple[str, ...]]
    """The columns that make two marks the same."""

    @property
    @abstractmethod
    def chosen(self) -> np.ndarray:
        """Which of the ``truths`` are in the result."""

    @property
    def volume(self) -> np.ndarray:
        return np.bincount(self.readings[1], minlength=len(self.data.workers))

    def probabilities(self) -> Columns:
        return self.named(self.truths, *self.keys, "probability")

    def candidates(self) -> Columns:
        rows = picked(self.truths, self.truths["probability"] >= 0.01)
        return self.named(rows, *self.keys, "probability") | self._text(rows)

    def _text(self, rows: Rows) -> Columns:
        """The column of what the rows mark, if they mark text."""
        return {}

    def habits(self) -> tuple[Columns, np.ndarray]:
        own = {
            f"{name}{end}": self.fit.workers[f"{name}{end}"]
            for name in self.axes[::-1]
            for end in ("", "_low", "_high")
        }
        f1 = 2 / (1 / own["precision"] + 1 / own["recall"])
        return own | {"f1": f1}, f1

    def doubts(self) -> tuple[Columns, np.ndarray]:
        chance, size = self.truths["probability"], len(self.data.items)
        errors = np.bincount(self.truths["item"], np.where(self.chosen, 1 - chance, chance), size)
        # One more judgment counts for less beside many, and may find what few have missed.
        gain = np.where(self.judged > 0, (errors + 0.1 / self.judged.clip(1)) / np.sqrt(self.judged + 1), np.inf)
        return {"item": self.data.items, "expected_errors": errors, "workers": self.judged}, gain

    def doubtful(self) -> np.ndarray:
        return (1 - self.least_sure()) / (1 - SURE)

    def least_sure(self) -> np.ndarray:
        """``(items,)`` how sure each one's most doubtful mark is, either way. NaN where nothing is known."""
        sure, chance = np.where((self.judged > 0) | self.data.golden(), 1.0, np.nan), self.truths["probability"]
        np.fmin.at(sure, self.truths["item"], np.maximum(chance, 1 - chance))
        return sure

    def evidence(self, items: np.ndarray) -> Columns:
        rows, own = (picked(table, items[table["item"]]) for table in (self.data.rows, self.truths))
        chance = np.append(own["probability"], 0)[found_in(rows, self.keyed(own))]
        columns = (
            {"item": rows["item"]}
            | self.named(rows, "worker", *self.keys[1:])
            | {"probability": np.where(rows["label"] < 0, np.nan, chance)}
        )
        return columns | {name: self.fit.workers[name][rows["worker"]] for name in self.axes[::-1]}

    def scores(self, gold: Rows, scored: np.ndarray) -> Scores:
        """Voting keeps what more than half of an item's workers marked."""
        gold, own = picked(gold, scored[gold["item"]] & (gold["label"] >= 0)), self.keyed(marks(self.data))
        group, first = grouped(*own.values())
        voted = picked(own, first[2 * np.bincount(group) > self.judged[own["item"][first]]])
        size, scores = len(self.data.labels) + int(gold["label"].max(initial=0)) + 1, {}
        true = np.bincount(gold["label"], minlength=size)
        for name, rows in {"auto": picked(self.truths, self.chosen), "voting": voted}.items():
            rows = picked(rows, scored[rows["item"]])
            right = found_in(rows, gold) >= 0
            hits, said = np.bincount(rows["label"], right, size), np.bincount(rows["label"], minlength=size)
            scores[name] = {
                "items": int(scored.sum()),
                "precision": _ratio(hits.sum(), said.sum()),
                "recall": _ratio(hits.sum(), true.sum()),
                "f1": _ratio(2 * hits.sum(), said.sum() + true.sum()),
                "macro_f1": _ratio((2 * hits / (said + true).clip(1))[true > 0].sum(), int(np.count_nonzero(true))),
            }
        return scores

    def keyed(self, rows: Rows) -> Rows:
        return {name: rows[name] for name in self.keys}


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
