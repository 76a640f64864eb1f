"""The kind of answer that a table holds, where its columns and cells leave no doubt."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..data.answers import grouped
from ..errors import InputError
from . import cells
from .formats.sources import read_each
from .layouts.finding import Found, columns_of
from .layouts.pairs import is_of_pairs
from .layouts.roles import Layout
from .notes import Notes
from .options import ReadOptions
from .table import Table

LOOKED_AT = 2000
"""How many distinct answers are looked at."""


def kind_in(tables: Sequence[Table], options: ReadOptions, has_texts: bool) -> str:
    """The kind of answer that some open tables hold, for ``options.question`` if that is given."""
    found = read_each(
        tables, "labels", options, Notes(), lambda own: kind_of_table(own, options, has_texts), release=False
    )
    # A file in which everyone chose one option, or marked nothing, looks like labels.
    kinds = sorted(set(found) - {"label"}) or ["label"]
    if len(kinds) > 1:
        raise InputError(f"the files hold different kinds of answer ({', '.join(kinds)}): aggregate each kind apart")
    return kinds[0]


def kind_of_table(table: Table, options: ReadOptions, has_texts: bool) -> str:
    """Bare numbers stay labels, as they may be the codes of classes."""
    if is_of_pairs(table, options):
        return "pair"
    found = columns_of(table, options)
    if found is None:
        return "label"
    if found.ends is not None and _are_offsets(table, found, found.ends, has_texts):
        return "span"
    asked = found.asked(options)
    answers = (table[own.column] if own.rows is None else table[own.column][own.rows].pruned() for own in asked)
    kinds = {found.layout.kind, *(_kind_of_cells(own.names, found.layout) for own in answers)}
    return next((kind for kind in ("span", "multi", "rating") if kind in kinds), "label")


def _are_offsets(table: Table, found: Found, ends: tuple[int, int], has_texts: bool) -> bool:
    """Not the times at which work began, on which no two workers agree, nor the place of a clip that is the item."""
    item, worker, start, end = (table[column] for column in (found.items[0], found.worker, *ends))
    if start.where(lambda names: pc.match_substring_regex(names, r"^(\d{1,7}(\.0*)?)?$")).mean() <= 0.5:
        return False
    shared = (len(grouped(item.codes, *own)[1]) < 0.9 * len(item) for own in ([start.codes, end.codes], [worker.codes]))
    return bool(has_texts or start.blank().any() or (start.varies_within(item) and any(shared)))


def _reordered(texts: list[str], mark: str) -> bool:
    """Whether two answers list the same things in another order, and most such things are also given alone."""
    lists = {tuple(map(str.strip, text.split(mark))) for text in texts if mark in text and text[:1] not in "[{"}
    parts = {part for own in lists for part in own}
    return len(set(map(frozenset, lists))) < len(lists) and 2 * len(parts & set(texts)) >= len(parts)


def _kind_of_cells(names: pa.Array, layout: Layout) -> str:
    separator = layout.separator
    if len(names) <= LOOKED_AT and any(_reordered(names.to_pylist(), mark) for mark in ",;"):
        return "multi"
    if layout.platform in ("Qualtrics", "Toloka") and len(names) <= LOOKED_AT:
        # These put commas between the choices of a multi-select answer.
        alone = set(names.to_pylist())
        if any("," in text and set(text.split(",")) <= alone for text in alone):
            return "multi"
    texts = names.filter(pc.match_substring_regex(names, r"^[\[{]|[|\n#]"))[:LOOKED_AT].to_pylist()
    if not texts:
        return "label"
    if any(cells.spans_in(text) for text in texts):
        return "span"
    if any(len(cells.choices(text, separator)) > 1 for text in texts) or (
        "[]" in texts and layout.platform in (None, "Zooniverse", "Argilla")
    ):
        return "multi"
    if any(re.match(r'\[?\{\s*"(rating|number)":', text) for text in texts):
        return "rating"
    # A bar may be part of a name or of an open answer, whose pieces are then not answers elsewhere.
    return (
        "multi"
        if cells.recur([*texts, *names.filter(pc.invert(pc.match_substring(names, "|")))[:LOOKED_AT].to_pylist()], "|")
        else "label"
    )
