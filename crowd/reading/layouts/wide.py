"""Sheets with a row an item and a column a worker, or the other way round."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from ...data.arrow import how_many, strings, to_arrow
from ...errors import InputError
from .. import headings
from ..column import Column, stack
from ..merging.spellings import class_key
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .judgments import Judgments, answers_in
from .roles import Layout
from .side_values import Facts


def read_wide(table: Table, layout: Layout, columns: list[int], options: ReadOptions, notes: Notes) -> Judgments:
    """``columns`` are those that the user named as holding labels, if any."""
    table.load(range(len(table.header)))
    first = next((column for column in range(len(table.header)) if not table[column].blank().all()), 0)
    by_worker = not layout.item and layout.worker is not None and (layout.worker == first or options.worker_column)
    side = layout.item[0] if layout.item else layout.worker if by_worker and layout.worker else first
    told = options.wide or bool(columns)
    if told and not layout.item and not by_worker and _is_a_worker(table, side, columns):
        columns, side = columns or table.others(*_described(table, options)), _row_numbers(table)
        columns = [column for column in columns if column != side]
    ids = table[side]
    if told and not options.repeats:
        again = np.ones(len(ids), bool)
        again[np.unique(ids.codes, return_index=True)[1]] = False
        table.refuse(
            again & ~ids.blank(),
            f"the id in {table.listing([side])} is used above, but a wide table has one row for each: "
            "name the ids with --item-column, or give --repeats share",
        )
    text = table.given(options.text_column, "--text-column")
    topic = table.given(options.topic_column, "--topic-column")
    if not by_worker:
        text = table.find(headings.TEXT, "text", "choose with --text-column", [side]) if text is None else text
        topic = table.find(headings.TOPIC, "topic", "choose with --topic-column", [side]) if topic is None else topic
    if not columns:
        columns = table.others(side, text, topic)
        if not options.wide:
            columns = [
                c
                for c in columns
                if not headings.is_a(headings.GOLD + headings.REMARK + headings.ITEM, table.header[c])
            ]
            _check_shape(table, side, columns, options.kind)
    columns = _without_copies(table, columns)
    unused = [
        c for c in range(len(table.header)) if c not in (side, text, topic, *columns) and not table[c].blank().all()
    ]
    table.remarks.append(
        f"{table.name}: wide table, a row for each {'worker' if by_worker else 'item'} and labels from "
        f"{table.listing(columns)}" + (f"; not from {table.listing(unused)}." if unused else ".")
    )

    blanks = options.blanks if options.blank is not None else _silence(table, columns, options.kind)
    silent = [table[column].among(*blanks) for column in columns]
    answers = [answers_in(table, c, options.kind, ~own).blanked(own) for c, own in zip(columns, silent, strict=True)]
    footer = ids.footer()
    if any(np.isin(column.codes[footer & ~column.blank()], column.codes[~footer]).any() for column in answers):
        # It holds labels, so it is an item with an unlucky name.
        footer[:] = False
    notes.left_out["footer row"] += how_many(footer)
    filled = [np.flatnonzero(~column.blank() & ~footer) for column in answers]
    rows = np.concatenate([np.zeros(0, int), *filled])
    no_id = ids.blank()
    table.refuse(no_id & (np.bincount(rows, minlength=len(ids)) > 0), "the id is blank: fill it in or delete the row")
    label = stack([column[kept] for column, kept in zip(answers, filled, strict=True)]).pruned()
    down = ids[rows].keeping(np.bincount(ids.codes[~no_id & ~footer], minlength=len(ids.names)) > 0)
    across = Column.of(strings([table.header[column] for column in columns]))
    across = across[np.repeat(np.arange(len(columns)), list(map(len, filled)))]
    item, worker = (across, down) if by_worker else (down, across)
    judgments = Judgments(item, worker.pruned(), label)
    notes.counts["workers_without_judgments"] += len(worker.names) - len(judgments.worker.names)
    judgments.text = [] if text is None else [Facts.beside(table, ids, table[text], strict=False)]
    judgments.topic = [] if topic is None else [Facts.beside(table, ids, table[topic], strict=False)]
    return judgments


def _is_a_worker(table: Table, first: int, named: list[int]) -> bool:
    """Whether the first column holds answers like the others, so that the table has no ids."""
    rest = named or table.others(first)
    if first in named or not rest or not table.header[first]:
        return first in named
    own = table[first][~table[first].blank()].pruned()
    stems = {re.sub(r"\d+|(?<=[ _])[A-Za-z]$", "", table.header[column]) for column in (first, *rest)}
    others = {class_key(name) for column in rest for name in table[column].names.to_pylist()}
    shared = sum(class_key(name) in others for name in own.names.to_pylist())
    return (len(stems) == 1 and stems != {""}) or (len(own.names) < len(own) and 2 * shared > len(own.names))


def _described(table: Table, options: ReadOptions) -> list[int | None]:
    named = table.given(options.text_column, "--text-column"), table.given(options.topic_column, "--topic-column")
    return [*named, *(c for c in table.others() if headings.is_a(headings.TEXT + headings.TOPIC, table.header[c]))]


def _row_numbers(table: Table) -> int:
    """A new column that numbers the rows which are not empty, from 1."""
    filled = np.any([~table[column].blank() for column in table.others()], axis=0)
    table.remarks.append(f"{table.name}: no column holds ids, so the items are numbered from 1.")
    return table.add("", Column.of(to_arrow(np.cumsum(filled)).cast(pa.string())).blanked(~filled))


def _silence(table: Table, columns: list[int], kind: str | None) -> list[str]:
    """-1, where the table is a matrix of labelling rules as Snorkel writes it: classes from 0, and -1 for silence."""
    each = [{class_key(name) for name in table[column].names[:100].to_pylist()} - {""} for column in columns]
    values = set().union(*each)
    if kind not in (None, "label") or not {"-1", "0"} <= values or not all(own.isdigit() for own in values - {"-1"}):
        return []
    one_sided = sum(len(own - {"-1"}) <= 1 for own in each)
    if values == {"-1", "0", "1"} and 2 * one_sided <= len(each):
        raise table.error(
            "-1 may be a class or may mean no answer: give --blank=-1 for no answer, or --blank='' for a class"
        )
    table.remarks.append(f"{table.name}: -1 is read as no answer. If it is a class, give --blank=''.")
    return ["-1", "-1.0"]


def _without_copies(table: Table, columns: list[int]) -> list[int]:
    """Two workers may agree throughout, so only a column of the same name is a copy."""
    by_name: dict[str, list[int]] = {}
    for column in columns:
        by_name.setdefault(table.header[column], []).append(column)
    chosen = (table.only(group, repr(name), "rename or delete all but one") for name, group in by_name.items())
    return [column for column in chosen if column is not None]


def _check_shape(table: Table, side: int, columns: list[int], kind: str | None) -> None:
    """Refuse what may be a long table with unusual names, or with none: read as wide, it would give nonsense."""
    ids = table[side][~table[side].blank()]
    if not len(ids):
        raise table.error("it has no rows under its header: give at least one judgment")
    if len(columns) < 2 or len(np.unique(ids.codes)) < len(ids):
        raise _not_wide(table, "its ids repeat" if len(columns) > 1 else "it has too few columns")
    answers = {column: set(map(class_key, table[column].names.to_pylist())) - {""} for column in columns}
    users = Counter(answer for column in columns for answer in answers[column])
    # A worker with an answer or two may share none by chance. A column of something else has many, or one throughout.
    lonely = [
        column
        for column in columns
        if answers[column]
        and all(users[answer] == 1 for answer in answers[column])
        and 2 * how_many(~table[column].blank()) > len(ids)
    ]
    if lonely and kind in (None, "label"):
        raise _not_wide(table, f"no other column shares a value with {table.listing(lonely)}")
    unnamed = table.header[side] and not headings.is_a(headings.ITEM + headings.WORKER, table.header[side])
    if unnamed and all(class_key(table.header[column]) in users for column in columns):
        raise _not_wide(table, "its first row looks like data")


def _not_wide(table: Table, reason: str) -> InputError:
    absent = [
        role
        for role, usual in {"item": headings.ITEM, "worker": headings.WORKER, "label": headings.LABEL}.items()
        if not any(headings.is_a(usual, name) for name in table.header)
    ] or ["worker"]
    flags = ", ".join(f"--{role}-column" for role in absent)
    return table.missing(
        " or ".join(absent),
        f"give {flags}; or --no-header if that row is data; or --wide for a column a worker (not assumed, as {reason})",
    )
