"""How likely one answer is as a slip for another: "Marx" for "Karl Marx", or a transcript with a word misheard."""

import numpy as np
import pyarrow as pa

from factorgraph.indexing import distinct

from ..data.arrow import take
from .normalising import normalised

# Comparing two texts costs the product of their lengths.
COMPARED_CHARACTERS = 2_000
CHANCE_PAIRS = 2_000


def similarity(labels: pa.Array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``(pairs,)`` likeness of the labels with codes ``first`` and ``second``: symmetric, from 0 to 1.

    It is the mean of two edit ratios that ignore word order. One forgives missing words and the other does not, so
    a part of an answer is near it, but less near than a reordering.
    """
    from rapidfuzz import fuzz, process

    pairs, pair_of = distinct(
        np.minimum(first, second).astype(np.int64) * len(labels) + np.maximum(first, second), len(labels) ** 2
    )
    used, ends = distinct(np.concatenate(np.divmod(pairs, len(labels))), len(labels))
    forms = np.array([normalised(text[:COMPARED_CHARACTERS]) for text in take(labels, used).to_pylist()], dtype=object)
    left, right = np.split(forms[ends], 2)
    forgiving = process.cpdist(left, right, scorer=fuzz.token_set_ratio, dtype=np.float64)
    strict = process.cpdist(left, right, scorer=fuzz.token_sort_ratio, dtype=np.float64)
    return ((forgiving + strict) / 200)[pair_of]


def slip_probability(
    labels: pa.Array, given: np.ndarray, meant: np.ndarray, known: pa.Array | None = None
) -> np.ndarray:
    """``(pairs,)`` the probability that a slip for the label ``meant`` comes out as ``given``; 0 where they are equal.

    Among L labels, a pair weighs ``L ** similarity**2 - 1``: nothing if unlike, and as much as all the labels together
    if alike. The exact normaliser would compare all pairs of labels, so it is taken to be one perfect match plus L
    times the mean weight of chance pairs. Labels that all look alike (``class_17``, ``class_71``) thus earn little.
    Those L labels are the ``known`` ones, by default all.
    """
    known = labels if known is None else known
    size = len(known)

    def weight(names: pa.Array, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where(first == second, 0.0, size ** similarity(names, first, second) ** 2 - 1)

    # A fixed seed, since this is a quadrature over the labels and no part of the inference.
    chance = weight(known, *np.random.default_rng(0).integers(size, size=(2, CHANCE_PAIRS))).mean()
    return weight(labels, given, meant) / (size * (1 + chance))
