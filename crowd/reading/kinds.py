"""The kind of answer that a table holds, where its columns and cells leave no doubt."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import cells, headings
from .formats.sources import read_each
from .layouts.long import label_columns
from .layouts.pairs import named_sides, pair_columns
from .layouts.roles import Layout
from .notes import Notes
from .options import ReadOptions
from .table import Table

LOOKED_AT = 2000
"""How many distinct answers are looked at."""


def opened(labels: Any, options: ReadOptions, has_texts: bool) -> tuple[list[Table], str]:
    """The tables of some sources, to be read from there, and the kind of answer that they hold."""
    found = read_each(
        labels, "labels", options, Notes(), lambda table: (table, kind_of_table(table, options, has_texts))
    )
    # A file in which everyone chose one option, or marked nothing, looks like labels.
    kinds = sorted({kind for _, kind in found} - {"label"}) or ["label"]
    if len(kinds) > 1:
        raise InputError(f"the files hold different kinds of answer ({', '.join(kinds)}): aggregate each kind apart")
    return [table for table, _ in found], kinds[0]


def kind_of_table(table: Table, options: ReadOptions, has_texts: bool) -> str:
    """Bare numbers stay labels, as they may be the codes of classes."""
    if (columns := pair_columns(table, options)) is not None:
        # Beside an item of its own, "left" and "right" may be that item's classes.
        item = options.item_column or any(headings.is_a(headings.ITEM, name) for name in table.header)
        if not item or headings.is_a(headings.WINNER, table.header[columns[2]]) or np.any(named_sides(table, columns)):
            return "pair"
    found = label_columns(table, options)
    if found is None:
        return "label"
    if found.ends is not None and _are_offsets(table, found.items[0], found.ends[0], has_texts):
        return "span"
    kinds = {found.layout.kind, *(_kind_of_cells(table[column].names, found.layout) for column in found.labels)}
    return next((kind for kind in ("span", "multi", "rating") if kind in kinds), "label")


def _are_offsets(table: Table, item: int, start: int, has_texts: bool) -> bool:
    """Not the times at which work began, nor the place of a clip that is the item."""
    own = table[start]
    small = own.where(lambda names: pc.match_substring_regex(names, r"^(\d{1,7}(\.0*)?)?$"))
    return bool(small.mean() > 0.5 and (has_texts or own.blank().any() or own.varies_within(table[item])))


def _reordered(texts: list[str], mark: str) -> bool:
    """Whether two answers list the same things in another order, and most such things are also given alone."""
    lists = {tuple(map(str.strip, text.split(mark))) for text in texts if mark in text and text[:1] not in "[{"}
    parts = {part for own in lists for part in own}
    return len(set(map(frozenset, lists))) < len(lists) and 2 * len(parts & set(texts)) >= len(parts)


def _kind_of_cells(names: pa.Array, layout: Layout) -> str:
    separator = layout.separator
    if len(names) <= LOOKED_AT and any(_reordered(names.to_pylist(), mark) for mark in ",;"):
        return "multi"
    texts = names.filter(pc.match_substring_regex(names, r"^[\[{]|[|\n]"))[:LOOKED_AT].to_pylist()
    if not texts:
        return "label"
    if any(cells.spans_in(text) for text in texts):
        return "span"
    if any(len(cells.choices(text, separator)) > 1 for text in texts) or ("[]" in texts and not layout.platform):
        return "multi"
    if any(re.match(r'\[?\{"(rating|number)":', text) for text in texts):
        return "rating"
    # A bar may be part of a name or of an open answer, whose pieces are then not answers elsewhere.
    return (
        "multi"
        if cells.recur([*texts, *names.filter(pc.invert(pc.match_substring(names, "|")))[:LOOKED_AT].to_pylist()], "|")
        else "label"
    )
