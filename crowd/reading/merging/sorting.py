"""Sorting millions of names. Arrow compares strings; NumPy orders eight bytes of each, as an integer, much faster."""

import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.arrow import take, to_arrow, to_numpy

KEEP_FIRST_BYTES = np.array([(1 << 64) - (1 << 64 - 8 * kept) for kept in range(9)], np.uint64)


def in_order(names: pa.Array, ids: bool = False) -> tuple[pa.Array, np.ndarray]:
    """Distinct strings by code point, and the new position of each. ``ids`` that are whole numbers go by value."""
    if len(names) < 2:
        return names, np.zeros(len(names), np.int32)
    keys = as_numbers(names) if ids else None
    keys = _leading_bytes(names) if keys is None else keys
    order, tied = _ties(keys)
    unsettled = pa.Table.from_arrays([to_arrow(keys[order[tied]]), take(names, order[tied])], ["key", "name"])
    order[tied] = order[tied][to_numpy(pc.sort_indices(unsettled, [("key", "ascending"), ("name", "ascending")]))]
    rank = np.empty(len(names), np.int32)
    rank[order] = np.arange(len(names), dtype=np.int32)
    return take(names, order), rank


def mostly_distinct(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts in order of first appearance, and each one's code. It hashes only those that begin alike."""
    order, tied = _ties(_leading_bytes(texts))
    rows, origin = np.sort(order[tied]), np.arange(len(texts), dtype=np.int32)
    code = to_numpy(take(texts, rows).dictionary_encode().indices)
    origin[rows] = rows[np.diff(np.maximum.accumulate(code), prepend=-1) > 0][code]
    first = origin == np.arange(len(texts), dtype=np.int32)
    return texts.filter(to_arrow(first)), (np.cumsum(first, dtype=np.int32) - 1)[origin]


def _ties(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order of some keys, and in that order, which equal a neighbour."""
    order = np.argsort(keys)
    keys = keys[order]
    tied = np.append(keys[1:] == keys[:-1], False)
    tied[1:] |= tied[:-1]
    return order, tied


def as_numbers(names: pa.Array) -> np.ndarray | None:
    """The values of names that are all whole numbers, or are so before one question's ``:<question>``. Else None."""
    first = re.fullmatch(r"-?[0-9]+(:.*)?", names[0].as_py()) if len(names) else None
    if first and first[1] and pc.all(pc.ends_with(names, first[1])).as_py():
        names = pc.utf8_slice_codeunits(names, 0, -len(first[1]))
    if not first or not pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(names, "-"))).as_py():
        return None
    try:
        return to_numpy(names.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _leading_bytes(names: pa.Array) -> np.ndarray:
    """The first eight bytes after the prefix that all names share, padded with zeros."""
    shared = len(os.path.commonprefix([extreme.as_py().encode() for extreme in pc.min_max(names).values()]))
    _, offset_buffer, data = names.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(names) + 1, 4 * names.offset)
    padded = np.concatenate([np.frombuffer(data, np.uint8, offsets[-1]), np.zeros(8, np.uint8)])
    windows = np.ndarray((len(padded) - 7,), ">u8", padded, strides=(1,))
    return windows[offsets[:-1] + shared] & KEEP_FIRST_BYTES[np.minimum(np.diff(offsets) - shared, 8)]
