"""Scoring a result against gold, beside voting."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from factorgraph.logs import safe_log
from factorgraph.posterior import TIE, Categorical

from ..data.arrow import positions, strings, to_numpy
from ..errors import NothingToScore
from ..methods.voting import SMOOTHING, vote
from ..reading import describe, read_gold
from .review import Review

BINS = 10
SMALLEST = 1e-6


class Marks(NamedTuple):
    """For each scored item: credit, split among tied labels; the top probability; that of gold; and gold's class."""

    credit: np.ndarray
    confidence: np.ndarray
    chance_of_gold: np.ndarray
    gold: np.ndarray

    def reliability(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each occupied tenth of confidence: its items, their mean confidence, and their accuracy."""
        tenth = np.minimum((self.confidence * BINS).astype(int), BINS - 1)
        items, confidence, credit = (
            np.bincount(tenth, values, BINS) for values in (None, self.confidence, self.credit)
        )
        used = items > 0
        return items[used], confidence[used] / items[used], credit[used] / items[used]

    def scores(self) -> dict[str, float]:
        items, confidence, accuracy = self.reliability()
        classes = np.unique(self.gold, return_inverse=True)[1]
        return {
            "items": len(self.credit),
            "accuracy": float(self.credit.mean()),
            "average_recall": float((np.bincount(classes, self.credit) / np.bincount(classes)).mean()),
            "log_loss": float(-np.log(np.maximum(self.chance_of_gold, SMALLEST)).mean()),
            "calibration_error": float(items @ np.abs(confidence - accuracy) / items.sum()),
        }


def answer_rows(review: Review, gold: Any) -> tuple[np.ndarray, np.ndarray, pa.Array, list[str]]:
    """The item and the label of each row of gold, the labels' names, and lines that say what gold was left out."""
    key, coding = read_gold(gold, review.fit.data.read), review.fit.data.coding
    item, label, answers = to_numpy(key["item"]), to_numpy(key["label"]), key["answer"].to_pylist()
    if coding.answers is not None:
        from ..text.normalising import answer_key

        code_of = {answer_key(name): code for code, name in enumerate(coding.answers)}
        label = np.array([code_of.get(answer_key(answer), -1) for answer in answers], int)
    if coding.stray is not None:
        label = np.append(positions(review.fit.data.merged.labels, review.labels), -1)[label]
    # An answer that is no class counts as a class of its own.
    others, place = np.unique(np.array(answers, str)[label < 0], return_inverse=True)
    label = label.copy()
    label[label < 0] = len(review.labels) + place
    names = pa.concat_arrays([review.labels, strings(others.tolist())])
    return item, label, names, describe(json.loads(key.schema.metadata[b"notes"]))


def mark(review: Review, gold: Any) -> tuple[Marks, Marks, list[str]]:
    """The fit's marks, voting's, and lines that say what gold was left out."""
    item, label, _, notes = answer_rows(review, gold)
    given = np.zeros(len(item), bool) if review.data.gold is None else review.data.gold[item] >= 0
    scored = ~given & review.informed[item]
    if not scored.any():
        cause = "the fit was given all of it" if given.any() else "it names no item that has a label"
        raise NothingToScore(f"no gold to score against, as {cause}: give gold for other items of the labels file")
    pairs = np.unique(np.column_stack([item, label])[scored], axis=0).T
    voting = review.fit.data.beside_strays(vote(review.crowd, review.fit.open, SMOOTHING))
    for reason, rows in ("whose gold the fit was given", given), ("with no label", ~given & ~scored):
        notes += [f"Items {reason}, left out: {len(np.unique(item[rows])):,}"] * bool(rows.any())
    return _marks(review, review.softened, pairs, review.fit.several_truths), _marks(review, voting, pairs), notes


def _marks(review: Review, truth: Categorical, pairs: np.ndarray, several: bool = False) -> Marks:
    item, label = pairs
    items, first, which = np.unique(item, return_index=True, return_inverse=True)
    (led, own), (_, top, tied) = review.with_strays(truth), truth.top()
    _, top[led], tied[led] = own.top()
    top, tied, among = top[items], tied[items], np.isin(item, led)
    chance = truth.at(item, np.minimum(label, truth.size - 1)) * (label < truth.size)
    chance[among] = own.at(np.searchsorted(led, item[among]), label[among])
    credit = np.bincount(which, (chance >= top[which] * TIE) & (chance > 0)) / np.maximum(tied, 1)
    # Where several answers can be true, gold is met if any accepted one is.
    met = -np.expm1(np.bincount(which, safe_log(1 - chance))) if several else np.bincount(which, chance)
    return Marks(credit, top, met, label[first])
