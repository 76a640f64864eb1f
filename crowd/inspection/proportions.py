"""A result of labels as a column for each class: its soft labels, and what its shares are taken of."""

from dataclasses import replace
from typing import Any

import numpy as np

from factorgraph.partitions import stacked
from factorgraph.posterior import TIE, Categorical

from ..data.arrow import take
from ..errors import InputError
from ..methods.calibration.gold import signs_of_picking
from ..methods.voting import vote
from ..reading.headings import listing
from .review import Review
from .scores import answer_rows
from .shares import Measured, check_size


def listed(review: Review, truth: Categorical, more: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """``(items, labels)`` probabilities, and the labels' codes: the classes in order, leading strays, and ``more``."""
    leading, classes = review.leading, truth.size
    others = np.setdiff1d(
        np.append(stacked(leading.label), [] if more is None else more).astype(int), np.arange(classes)
    )
    check_size(len(review.judged), classes + len(others))
    chances = np.pad(truth.mean()[:, review.class_order], [(0, 0), (0, len(others))])
    chances[leading.item, classes + np.searchsorted(others, leading.label)] = leading.probability
    return chances, np.append(review.class_order, others)


def measured(review: Review, gold: Any) -> tuple[Measured, list[str]]:
    """With the fit's gold, or else with this, and lines on what of it was left out."""
    fit, own = review.fit, review.data.gold
    if gold is None:
        item, names, notes = np.flatnonzero(() if own is None else own >= 0), review.labels, list[str]()
        label = item if own is None else own[item]
    else:
        item, label, names, notes = answer_rows(review, gold)
    if len(twice := item[1:][np.diff(item) == 0]):
        raise InputError(f"conflicting gold for {listing(take(review.data.items, twice[:3]).to_pylist())}: keep one")
    truth = fit.truth
    if own is not None:
        # A named model has learned from the gold, so only the votes are sure not to flatter the sample.
        blind = (
            vote(replace(review.crowd, gold=None), fit.open, 0)
            if fit.unaided is None
            else Categorical(fit.unaided, truth.size)
        )
        truth = fit.data.beside_strays(blind)
    guess, order = listed(review, truth, label)
    judged = review.judged > 0
    item, column = item[judged[item]], (label[judged[item], None] == order).argmax(axis=1)

    def signs() -> str | None:
        if gold is None:
            return review.signs_of_picking
        said = np.full(len(guess), -1)
        said[item] = column
        return signs_of_picking(said[judged], guess[judged], listed(review, review.reference, label)[0][judged])

    truths = (column[:, None] == np.arange(len(order))).astype(float)
    final = listed(review, fit.truth, label)[0]
    chosen = final > 0.5 if fit.several_truths else (final >= final.max(axis=1, keepdims=True) * TIE) & (final > 0)
    plain = chosen / (1 if fit.several_truths else chosen.sum(axis=1, keepdims=True).clip(1))
    return Measured(guess, plain, take(names, order), item, truths, signs, not fit.several_truths), notes
