"""Sorting millions of names. Arrow compares strings; NumPy orders eight bytes of each, as an integer, much faster."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.arrow import take, to_numpy

KEEP_FIRST_BYTES = np.array([(1 << 64) - (1 << 64 - 8 * kept) for kept in range(9)], np.uint64)


def in_order(names: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Distinct strings sorted by code point, and the new position of each."""
    if len(names) < 2:
        return names, np.zeros(len(names), np.int32)
    keys = _leading_bytes(names)
    order = np.argsort(keys)
    keys = keys[order]
    tied = np.append(keys[1:] == keys[:-1], False)
    tied[1:] |= tied[:-1]
    unsettled = order[tied]
    order[tied] = unsettled[to_numpy(pc.sort_indices(take(names, unsettled)))]
    rank = np.empty(len(names), np.int32)
    rank[order] = np.arange(len(names), dtype=np.int32)
    return take(names, order), rank


def _leading_bytes(names: pa.Array) -> np.ndarray:
    """The first eight bytes after the prefix that all names share, padded with zeros."""
    shared = len(os.path.commonprefix([extreme.as_py().encode() for extreme in pc.min_max(names).values()]))
    _, offset_buffer, data = names.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(names) + 1, 4 * names.offset)
    padded = np.concatenate([np.frombuffer(data, np.uint8, offsets[-1]), np.zeros(8, np.uint8)])
    windows = np.ndarray((len(padded) - 7,), ">u8", padded, strides=(1,))
    return windows[offsets[:-1] + shared] & KEEP_FIRST_BYTES[np.minimum(np.diff(offsets) - shared, 8)]
