"""Coded rows as distinct, sorted triples, and the votes that they carry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

KEY_BITS = 63
CHUNK = 1 << 16

Coded = tuple[np.ndarray, np.ndarray]
"""A code for each row, and the final code that each of those stands for."""


@dataclass(frozen=True, eq=False)
class Triples:
    """Distinct triples sorted by item, worker and label, as in ``Dataset``."""

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    count: np.ndarray | None

    def fields(self, repeats: str) -> dict[str, Any]:
        """The fields of a Dataset that follow from these triples."""
        return {**vars(self), "weight": self.weights(repeats), "repeats": repeats}

    def weights(self, repeats: str) -> np.ndarray | None:
        """The votes that each triple carries, or None where each carries one."""
        if repeats == "separate":
            return None if self.count is None else self.count.astype(float)
        first = _starts(self.item, self.worker)
        if first.all():
            return None
        # Only the few rows of a pair that has several labels need any arithmetic.
        shared = ~first
        shared[:-1] |= ~first[1:]
        pair = np.cumsum(first[shared]) - 1
        count = np.ones(len(pair)) if self.count is None else self.count[shared]
        weight = np.ones(len(first))
        weight[shared] = count / np.bincount(pair, count)[pair]
        return weight


class Keys:
    """Packs a triple into one integer, since NumPy sorts those many times faster than it orders three columns."""

    def __init__(self, items: int, workers: int, labels: int) -> None:
        self._bits = [max(size - 1, 0).bit_length() for size in (items, workers, labels)]
        # Millions of items, workers and answers at once overflow int64, and fall back on Python's integers.
        self._dtype = np.dtype(np.int64 if sum(self._bits) <= KEY_BITS else object)

    def pack(self, columns: Sequence[Coded]) -> np.ndarray:
        keys = np.zeros(len(columns[0][0]), self._dtype)
        for start in range(0, len(keys), CHUNK):
            part = keys[start : start + CHUNK]
            for (codes, final), bits in zip(columns, self._bits, strict=True):
                part <<= bits
                part |= final.take(codes[start : start + CHUNK]).astype(self._dtype)
        return keys

    def unpack(self, keys: np.ndarray, count: np.ndarray | None) -> Triples:
        item, worker, label = columns = [np.empty(len(keys), np.int32) for _ in self._bits]
        for start in range(0, len(keys), CHUNK):
            part = keys[start : start + CHUNK]
            for column, bits in zip(columns[::-1], self._bits[::-1], strict=True):
                column[start : start + CHUNK] = part & ((1 << bits) - 1)
                part = part >> bits
        return Triples(item, worker, label, None if count is None or (count == 1).all() else count)


def tally(
    keys: np.ndarray, count: np.ndarray | None = None, how: np.ufunc = np.add
) -> tuple[np.ndarray, np.ndarray | None]:
    """The distinct keys in order, and their counts combined, or None for all ones. May sort ``keys`` in place."""
    if count is not None:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(_starts(keys))
        return keys[starts], how.reduceat(count[order], starts).astype(np.int32)
    keys.sort()
    first = _starts(keys)
    if first.all():
        return keys, None
    repeats = np.flatnonzero(~first)
    count = np.ones(len(keys) - len(repeats), np.int32)
    np.add.at(count, repeats - np.arange(1, len(repeats) + 1), np.int32(1))
    return keys[first], count


def _starts(*columns: np.ndarray) -> np.ndarray:
    """The mask of sorted rows that differ from the row above."""
    first = np.zeros(len(columns[0]), bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first
