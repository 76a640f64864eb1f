"""Sources that hold several questions, as each question sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from factorgraph.partitions import gathered

from ..data.arrow import to_arrow
from ..errors import InputError
from . import headings
from .column import Column
from .formats.sources import read_each
from .layouts.finding import columns_of
from .layouts.long import suffixed
from .layouts.pairs import is_of_pairs
from .layouts.side_tables import id_column
from .notes import Notes
from .options import ReadOptions
from .table import Table


def open_all(source: Any, role: str, options: ReadOptions) -> list[Table]:
    """The tables of a source, to be read from there any number of times."""
    return [] if source is None else read_each(source, role, options, Notes(), lambda table: table)


def questions_in(tables: Sequence[Table], options: ReadOptions, known: Sequence[str] = ()) -> list[str]:
    """The questions that the tables declare, or answer among the ``known``, in order."""
    found = read_each(tables, "labels", options, Notes(), lambda table: _asked(table, options), release=False)
    names = list(dict.fromkeys(name for own in found for name, declared in own if declared or name in known))
    for table, own in zip(tables, found, strict=True):
        if (len(names) > 1 or known) and not any(name in names for name, _ in own):
            raise table.error(
                f"it does not say which of {headings.listing(known or names)} it answers: "
                "give --label-column or --question-column, or aggregate it apart"
            )
    return names


def chosen_among(tables: Sequence[Table], names: list[str], options: ReadOptions) -> ReadOptions:
    """The options for reading one question: the one that the user named, or the only one."""
    if options.question is None:
        # Gold may speak of the columns that were not chosen.
        others = (
            [table.header[c] for table in tables for c in table.others()] if len(options.label_columns) == 1 else []
        )
        others = [
            name
            for name in others
            if not headings.is_a(headings.ITEM + headings.WORKER + headings.GOLD + headings.LABEL, name)
        ]
        return replace(options, among=list(dict.fromkeys(name for own in gathered(others) for name in own)))
    wanted = [name for name in names if name == options.question or headings.key(options.question) in _keys(name)]
    if not wanted:
        raise InputError(f"there is no question {options.question!r} among {headings.listing(names) or 'none'}")
    return replace(options, question=options.question if options.question in wanted else wanted[0], among=names)


def for_question(tables: Sequence[Table], role: str, question: str, every: Sequence[str], options: ReadOptions) -> Any:
    """Tables of items, gold or predictions with only this question's rows, or None if none has any.

    A row belongs to a question by its id, ``<item>:<question>``, or by a column ``question``. Gold may also have a
    column for each question. An item's text under its bare id serves every question.
    """
    if role == "workers":
        return list(tables) or None
    views = (_view(table, role, question, every, options) for table in tables)
    return [view for view in views if view is not None] or None


def resumed(options: ReadOptions, notes: Mapping[str, Any]) -> ReadOptions:
    """With the question that the data set of these ``notes`` was read for, if it was one of several."""
    if options.question is not None or "question" not in notes:
        return options
    kept = notes["question"]
    return replace(options, **kept | {"question_column": options.question_column or kept["question_column"]})


def remembered(options: ReadOptions) -> dict[str, Any]:
    """What ``resumed`` needs in the notes."""
    kept = {name: getattr(options, name) for name in ("question", "question_column", "suffixed")}
    return {"question": kept | {"among": list(options.among)}} if options.among and options.question else {}


def scoped(source: Any, role: str, options: ReadOptions) -> Any:
    """A source beside the labels, without what it says of other questions than the one being read."""
    question = options.question or next(iter(options.label_columns), None)
    if source is None or question not in options.among or role == "labels":
        return source
    return for_question(open_all(source, role, options), role, str(question), options.among, options)


def _asked(table: Table, options: ReadOptions) -> list[tuple[str, bool]]:
    found = None if options.kind == "pair" or is_of_pairs(table, options) else columns_of(table, options)
    if found is None and options.question_column:
        raise table.error(
            "--question-column needs a row for each item, worker and answer: aggregate each question apart"
        )
    return [] if found is None else [(question.name, question.declared) for question in found.questions]


def _keys(name: str) -> tuple[str, str]:
    return headings.key(name), headings.split_prefix(name)[1]


def _view(table: Table, role: str, question: str, every: Sequence[str], options: ReadOptions) -> Table | None:
    item = id_column(table, "item", options)
    ids, header = table[item], list(table.header)
    # Of two questions that both end an id, the longer is meant.
    ends, owner = sorted(every, key=len), np.full(len(ids), -1)
    for number, name in enumerate(ends):
        owner[ids.where(partial(pc.ends_with, pattern=f":{name}"))] = number
    own, asked = (owner < 0) & ~ids.blank(), table.called(options.question_column or "question")
    columns = {name: c for name in every for c in table.others(item) if _keys(header[c])[1] == _keys(name)[1]}
    if asked is not None and asked != item and (known := table[asked].among(*map(str.lower, every))).any():
        table.refuse(own & ~known & (role != "items"), f"the question is none of {headings.listing(every)}: correct it")
        own &= table[asked].among(question.lower()) | ~known
        header[asked] = ""
    elif role == "gold" and (question in columns or (columns and options.suffixed)):
        own &= question in columns
        header = ["item" if c == item else "gold" if c == columns.get(question) else "" for c in range(len(header))]
    elif role != "items" and options.suffixed:
        if (owner < 0).all():
            way_out = f"write ids such as {headings.listing([f'<item>:{question}'])}, or add a column question"
            raise table.error(f"it does not say which question each row is about: {way_out}")
        own[:] = False
    kept = own | (owner == ends.index(question))
    if not kept.any():
        return None
    bare = pc.if_else(to_arrow(own), ids.values(), pc.utf8_slice_codeunits(ids.values(), 0, -len(question) - 1))
    named = suffixed(Column.of(bare), question) if options.suffixed else Column.of(bare)

    def load(wanted: list[int]) -> list[Column]:
        table.load(wanted)
        each = (named if column == item else table[column] for column in wanted)
        return [replace(one.blanked(~kept), raw=one.verbatim.blanked(~kept)) for one in each]

    return Table(table.name, header, load, table.first_row)
