"""Integer array operations that the wiring rests on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Selection = slice | np.ndarray


def index_type(bound: int) -> type[np.signedinteger]:
    """The narrower of int32 and int64 that holds every index below ``bound``."""
    return np.int32 if bound < 2**31 else np.int64


def positions(selection: Selection, size: int) -> np.ndarray:
    """A selection from ``size`` things, as an array."""
    return np.arange(*selection.indices(size), dtype=index_type(size)) if isinstance(selection, slice) else selection


def distinct(codes: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values of ``codes``, all below ``bound``, and each code's place among them."""
    if bound > 8 * codes.size + 4096:
        values, place = np.unique(codes, return_inverse=True)
        return values, place.reshape(codes.shape).astype(index_type(len(values)))
    seen = np.zeros(bound, bool)
    seen[codes] = True
    values = np.flatnonzero(seen)
    if len(values) == bound:
        return values, codes
    return values, (np.cumsum(seen, dtype=index_type(bound)) - 1)[codes]


def combinations(columns: Sequence[tuple[np.ndarray, int]], length: int) -> tuple[np.ndarray, int]:
    """Number the distinct rows of (codes, bound) columns in sorted order: each row's number, and how many."""
    code, bound = np.zeros(length, np.int32), 1
    for column, size in columns:
        if bound * size >= 2**63:
            values, code = distinct(code, bound)
            bound = len(values)
        bound *= size
        code = code.astype(index_type(bound), copy=False)
        code *= size
        code += column
    values, code = distinct(code, bound)
    return code.astype(index_type(len(values)), copy=False), len(values)


def representatives(group: np.ndarray, groups: int) -> np.ndarray:
    """The position of one member of each group."""
    member = np.empty(groups, index_type(len(group)))
    member[group] = positions(slice(None), len(group))
    return member


def split(values: np.ndarray, bounds: np.ndarray) -> list[Selection]:
    """Where ``values`` lie between each pair of neighbouring ``bounds``: slices if they are sorted."""
    if len(bounds) == 2:
        return [slice(0, len(values))]
    if np.all(values[:-1] <= values[1:]):
        return [slice(a, b) for a, b in pairwise(np.searchsorted(values, bounds.astype(values.dtype)).tolist())]
    ranges = len(bounds) - 1
    which = np.repeat(np.arange(ranges, dtype=np.min_scalar_type(ranges)), np.diff(bounds))[values]
    if ranges <= 4:
        return [np.flatnonzero(which == part).astype(index_type(len(values))) for part in range(ranges)]
    order = np.argsort(which, kind="stable").astype(index_type(len(values)))
    return list(np.split(order, np.cumsum(np.bincount(which, minlength=ranges))[:-1]))


def expand(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay ranges end to end: the range that each position comes from, and the position."""
    kind = index_type(int(lengths.sum()) + int(starts.max(initial=0)))
    source = np.repeat(np.arange(len(starts), dtype=kind), lengths)
    shift = (starts - (np.cumsum(lengths) - lengths)).astype(kind)
    return source, np.arange(len(source), dtype=kind) + shift[source]


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value stored under each wanted key among the sorted ``keys``, or zero."""
    if not len(keys):
        return np.zeros(np.shape(wanted))
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[place] == wanted, values[place], 0.0)


def flat_index(index: Sequence[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    """C-order positions for index arrays that broadcast together."""
    flat = np.zeros((), np.int64)
    for along, size in zip(index, shape, strict=True):
        flat = flat * size + along
    return flat
