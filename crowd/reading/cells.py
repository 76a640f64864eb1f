"""What a cell of each kind of answer may hold, and one plain text for all the ways to write the same answer.

In that text, ``PARTS`` stands between the options or spans of an answer, and alone for none. ``FIELDS`` stands between
a span's start, end and label.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import scalar, strings, to_arrow, to_numpy
from .column import Column
from .headings import listing
from .table import Table

PARTS, FIELDS = "\x1e", "\x1f"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"
CONTROLS = ("choices", "rating", "number", "text", "label", "labels", "choice", "value", "selected")
"""The keys under which platforms wrap an answer."""

MISSING = ("na", "n/a", "#n/a", "nan", "null")
"""What statistics programs and spreadsheets write for a missing number."""


def structured(cell: str) -> Any:
    """The list or dictionary in a cell, with its numbers as text, or else None."""
    if cell[:1] not in ("[", "{"):
        return None
    try:
        return json.loads(cell, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        try:
            # pandas saves a list in a CSV cell as Python writes it.
            value = ast.literal_eval(cell)
            return value if isinstance(value, list | dict | set) and ... not in list(value) else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def mask(flags: list[bool]) -> pa.Array:
    return to_arrow(np.array(flags, bool))


def answers_of(value: Any) -> list[str] | None:
    """The answers in a value from a cell, or None if it holds something else, such as several fields."""
    if isinstance(value, dict):
        if len(value) > 1 and all(isinstance(own, bool) for own in value.values()):
            return [str(name) for name, ticked in value.items() if ticked]
        if isinstance(paths := value.get("taxonomy"), list):
            return [" > ".join(map(str, path)) if isinstance(path, list) else str(path) for path in paths]
        key = next((key for key in CONTROLS if key in value and (len(value) == 1 or key == "choices")), None)
        return None if key is None else answers_of(value[key])
    if isinstance(value, list | set | tuple):
        parts = [None if isinstance(part, list) else answers_of(part) for part in value]
        return None if None in parts else [answer for part in parts for answer in part or ()]
    return [] if value is None else [str(value)]


def choices(cell: str, separator: str | None) -> list[str]:
    """The answers in a cell: those of a list or of an export's control, or those between separators."""
    value = structured(cell)
    if value is None:
        return cell.split(separator) if separator else [cell]
    found = answers_of(value)
    return [cell] if found is None else found


def is_packed(cell: str) -> bool:
    """Whether a cell is a dictionary or a list that holds no plain answers."""
    return (value := structured(cell)) is not None and answers_of(value) is None


def spans_of(value: Any) -> list[dict[str, Any]] | None:
    """The spans in a value from a cell, each with a ``start`` and an ``end``, or None if it holds something else."""
    value = value.get("entities", [value]) if isinstance(value, dict) else value
    if not isinstance(value, list):
        return None
    spans = [
        {re.sub("_?offset$", "", str(key).lower()): own for key, own in span.items()}
        if isinstance(span, dict)
        else dict(zip(("start", "end", "label"), span, strict=True))
        if isinstance(span, list | tuple) and len(span) == 3 and str(span[0]).isdigit()
        else {}
        for span in value
    ]
    return spans if all({"start", "end"} <= span.keys() for span in spans) else None


def spans_in(cell: str) -> list[dict[str, Any]] | None:
    return spans_of(structured(cell))


def ratings(table: Table, column: int, counted: np.ndarray | None) -> Column:
    """Numbers with a decimal point, and blanks."""
    cells = table[column]
    odd = np.flatnonzero(~to_numpy(pc.match_substring_regex(cells.names, f"{NUMBER}|^$")))
    if not len(odd):
        return cells
    texts, wrong = cells.names.to_pylist(), np.zeros(len(cells.names), bool)
    # 1,250 may be over a thousand, unless another cell shows that the comma is a decimal one.
    decimal = any(re.fullmatch(r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)", texts[code]) for code in odd)
    for code in odd:
        text = "|".join(choices(texts[code], None)).replace("−", "-")
        text = "" if text.lower() in MISSING else text.replace(",", ".") if decimal else text
        texts[code], wrong[code] = text, bool(text) and not re.fullmatch(NUMBER, text, re.ASCII)
    refuse(
        table, column, wrong, counted, "is not a number: write digits with at most a decimal point, or leave it blank"
    )
    return cells.renamed(strings(["" if bad else text for text, bad in zip(texts, wrong, strict=True)]))


def options(table: Table, column: int, counted: np.ndarray | None, separator: str | None) -> Column:
    """Options between ``PARTS``. Where no cell has a list or a bar, they may stand between commas or semicolons."""
    texts = table[column].names.to_pylist()
    if separator is None and not any("|" in text or text[:1] in ("[", "{") for text in texts):
        separator = next((mark for mark in ";," if _separates(texts, mark)), None)
    each = (filter(None, map(str.strip, choices(text, separator or "|"))) for text in texts)
    plain = [PARTS.join(own) or PARTS * bool(text) for own, text in zip(each, texts, strict=True)]
    refuse(table, column, np.array([is_packed(text) for text in texts], bool), counted, "is no list of options")
    return table[column].renamed(strings(plain))


def spans(table: Table, column: int, counted: np.ndarray | None, ends: tuple[int, int] | None) -> Column:
    """Spans from a label and the columns of its two ``ends``, or from an export's list."""
    if ends is None:
        texts = [_exported_spans(text) for text in table[column].names.to_pylist()]
        wrong = np.array([text is None for text in texts], bool)
        refuse(table, column, wrong, counted, "is no list of spans: give the columns start and end, in characters")
        return table[column].renamed(strings([text or "" for text in texts]))
    blank, kept = table[column].blank(), True if counted is None else counted
    start, end = (table[own].renamed(pc.replace_substring_regex(table[own].names, r"\.0*$", "")) for own in ends)
    for own, offsets in zip(ends, (start, end), strict=True):
        digits = to_numpy(pc.match_substring_regex(offsets.names, r"^\d{0,9}$"))
        table.refuse(
            ~digits[offsets.codes] & kept, f"{table.listing([own])} must be a whole number of characters, from 0 up"
        )
        table.refuse(
            (offsets.blank() != blank) & kept, "a span needs a start, an end and a label: fill in all, or none"
        )
    first, last = (numbers(own, lambda names: pc.match_substring_regex(names, r"^\d{1,9}$")) for own in (start, end))
    table.refuse((last <= first) & ~blank & kept, "the span ends where it starts, or before: its end is excluded")
    joined = pc.binary_join_element_wise(start.values(), end.values(), table[column].values(), scalar(FIELDS))
    return Column.of(pc.if_else(pc.equal(table[column].values(), scalar("")), scalar(""), joined))


def numbers(cells: Column, valid: Callable[[pa.Array], pa.Array] | None = None) -> np.ndarray:
    """``(rows,)`` the numbers in checked cells, with NaN for blanks and for those that are not ``valid``."""
    good = pc.not_equal(cells.names, scalar("")) if valid is None else valid(cells.names)
    text = pc.if_else(good, pc.utf8_ltrim(cells.names, "+"), scalar("nan"))
    return to_numpy(text.cast(pa.float64()))[cells.codes] + 0.0


def recur(texts: list[str], mark: str) -> bool:
    """Whether most of what stands between these marks also stands in another of the distinct ``texts``."""
    parts = [{part.strip() for part in text.split(mark)} for text in texts]
    uses = Counter(part for own in parts for part in own)
    shared = [uses[part] > 1 for own in parts if len(own) > 1 for part in own]
    return 2 * sum(shared) > len(shared)


def _separates(texts: list[str], mark: str) -> bool:
    return any(mark in text for text in texts) and recur(texts, mark)


def _exported_spans(cell: str) -> str | None:
    found, parts = spans_in(cell) if cell else [], []
    for span in found or ():
        start, end, labels = str(span["start"]), str(span["end"]), span.get("labels", [span.get("label")])
        if not (re.fullmatch(r"\d{1,9} \d{1,9}", f"{start} {end}", re.ASCII) and int(start) < int(end)):
            return None
        parts += [FIELDS.join([start, end, str(label or "span")]) for label in labels or [None]]
    return None if found is None else PARTS.join(parts)


def refuse(table: Table, column: int, wrong: np.ndarray, counted: np.ndarray | None, why: str) -> None:
    """Raise for the first counted row whose cell is among the ``wrong`` names."""
    rows = wrong[table[column].codes] & (True if counted is None else counted)
    if rows.any():
        table.refuse(rows, f"{listing([table[column].at(int(rows.argmax()))])} in {table.listing([column])} {why}")
