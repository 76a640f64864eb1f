"""Conversions between Arrow, NumPy and Python that go through raw buffers.

``pa.array``, ``pa.scalar`` and ``Array.to_numpy`` all import pandas, which takes longer than reading most files.
A Python value passed to a compute function becomes a ``pa.scalar``, so pass ``scalar(text)`` there.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def to_arrow(values: np.ndarray) -> pa.Array:
    """A one-dimensional array of numbers or booleans as Arrow, sharing memory where it can."""
    if values.dtype == bool:
        return to_arrow(values.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow numbers or booleans without nulls as NumPy, sharing memory where it can."""
    if isinstance(values, pa.ChunkedArray):
        values = combined(values)
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(bool)
    kind = "f" if pa.types.is_floating(values.type) else "i" if pa.types.is_signed_integer(values.type) else "u"
    dtype = np.dtype(f"{kind}{values.type.bit_width // 8}")
    return np.frombuffer(values.buffers()[1] or b"", dtype, len(values), values.offset * dtype.itemsize)


def combined(values: pa.ChunkedArray) -> pa.Array:
    """The chunks as one array, not copied where there is only one."""
    if values.num_chunks == 1:
        return values.chunk(0)
    return pa.concat_arrays(values.chunks) if values.num_chunks else pa.nulls(0, values.type)


def strings(texts: Sequence[str]) -> pa.Array:
    """Python strings as an Arrow string array."""
    joined = "".join(texts)
    # Half of a surrogate pair, which JSON can hold in a clipped text, has no UTF-8 form: it becomes "?".
    data = joined.encode(errors="replace")
    sizes = map(len, texts) if len(data) == len(joined) else (len(text.encode(errors="replace")) for text in texts)
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(sizes, np.int64, len(texts)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def scalar(text: str) -> pa.Scalar:
    """A Python string as an Arrow scalar."""
    return strings([text])[0]


def take(values: pa.Array, codes: np.ndarray) -> pa.Array:
    """``values[codes]``."""
    return values.take(to_arrow(codes))


def named(codes: np.ndarray, names: pa.Array) -> pa.Array:
    """Codes as their names, and -1 as null."""
    indices = to_arrow(codes.astype(np.int32, copy=False))
    if codes.min(initial=0) < 0:
        indices = pc.if_else(to_arrow(codes >= 0), indices, pa.nulls(len(codes), pa.int32()))
    return pa.DictionaryArray.from_arrays(indices, names, safe=False)


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each of ``values`` stands in ``among``, or -1."""
    return to_numpy(pc.index_in(values, value_set=among).fill_null(to_arrow(np.array([-1], np.int32))[0]))


def joined_by(owner: np.ndarray, texts: pa.Array, owners: int, separator: str) -> pa.Array:
    """Each owner's texts as one. The texts are in order of their ``owner``."""
    ends = to_arrow(np.searchsorted(owner, np.arange(owners + 1)).astype(np.int32))
    return pc.binary_join(pa.ListArray.from_arrays(ends, texts), scalar(separator))


def numbers_in(texts: pa.Array) -> np.ndarray:
    """Each text as a number, or NaN where it is none."""
    number = pc.match_substring_regex(texts, r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
    return to_numpy(pc.if_else(number, texts, scalar("nan")).cast(pa.float64()))


def how_many(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))
