"""Typed values as the text that a person would have typed, so that the file format makes no difference."""

import datetime
import json
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.arrow import scalar, strings

LISTS = (list, tuple, set, np.ndarray)


def cell_text(value: Any) -> str:
    """A Python value as text. Missing values are blank, and a list of one is its element."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        # Spreadsheets, and pandas columns with a gap, hold whole numbers as floats.
        return "" if value != value else str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, LISTS):
        parts = [
            part if isinstance(part, dict) else list(part) if isinstance(part, LISTS) else cell_text(part)
            for part in value
        ]
        listed = len(parts) > 1 or any(isinstance(part, list) for part in parts)
        return json.dumps(parts, ensure_ascii=False, default=str) if listed else "".join(map(cell_text, parts))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def column_text(values: pa.Array) -> pa.Array:
    """Arrow values of any type as strings without nulls."""
    kind = values.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_integer(kind):
        text = values.cast(pa.string())
        return text.fill_null(scalar("")) if text.null_count else text
    if pa.types.is_float32(kind):
        # Widened directly, 0.1 would read 0.10000000149011612.
        values = values.cast(pa.string()).cast(pa.float64())
    return strings([cell_text(value) for value in values.to_pylist()])
