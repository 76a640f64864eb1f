"""Tables with a row per judgment: plain ones, and exports."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import how_many, scalar
from .. import headings
from ..column import Column
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .finding import Found, Question, columns_of, joined_ids, layout_of
from .judgments import Judgments, answers_in, with_none
from .roles import Layout
from .side_values import Facts
from .wide import read_wide

REPEATS, CROWDED, SAMPLE = 3, 1000, 200_000
"""Workers who judge each item this many times are implausible, if it has so many rows or another column may be it."""


def read_judgments(table: Table, options: ReadOptions, notes: Notes) -> list[Judgments]:
    """The judgments of any table, in a part for each label column, or those of ``options.question``."""
    found = columns_of(table, options)
    if found is None:
        *_, labels, layout = layout_of(table, options)
        answers = set(labels or table.others(*layout.item or [0]))
        _note_types(table, notes, item=set(layout.item or [0]), worker={-1}, label=answers)
        return [read_wide(table, layout, labels, options, notes)]
    questions = found.asked(options)
    if len(questions) > 1 and not options.label_columns[1:]:
        raise table.error(
            f"it holds several questions ({headings.listing(own.name for own in questions)}): name one with --question"
        )
    layout, items, worker, labels = found[:4]
    _remark_on_columns(table, found, options.kind)
    _note_types(table, notes, item=set(items), worker={worker}, label={own.column for own in questions})

    ids, parts = joined_ids([table[column] for column in items]), []
    for number, question in enumerate(questions):
        rows = _counted_rows(table, layout, items[0], worker, question, notes if number == 0 else Notes())
        own_ids = suffixed(ids, question.name) if options.suffixed or len(questions) > 1 else ids
        part = _judgments(table, layout, own_ids, worker, question.column, *rows, options, notes)
        _refuse_crowding(table, found, part, options)
        part.text, part.topic = (
            Facts.described(table, own_ids, column, options.kind, rows[0], strict=False)
            for column in (found.texts[labels.index(question.column)], found.topic)
        )
        parts.append(part)
    return parts


def _refuse_crowding(table: Table, found: Found, part: Judgments, options: ReadOptions) -> None:
    """The column that was taken for the item may be the question, or the batch."""
    rows, items, workers = len(part.item), len(part.item.names), len(part.worker.names)
    told = options.item_column or options.repeats or options.kind in ("multi", "span")
    asked = None if found.layout.platform or options.question_column or options.repeats else table.called("question")
    other = asked is not None and asked not in (*found.items, *found.labels, *found.texts)
    if other and table[asked or 0].varies_within(joined_ids([table[found.items[0]], table[found.worker]])):
        raise table.error("workers answer several questions about an item: give --question-column question")
    if told or rows < items * min(20, REPEATS * workers):
        return
    meetings = len(np.unique(part.item.codes[:SAMPLE] * np.int64(workers) + part.worker.codes[:SAMPLE]))
    others = table.others(*found.items, found.worker, *found.labels)
    others = [c for c in others if not found.layout.platform and headings.is_a(headings.ITEM[:-1], table.header[c])]
    if min(rows, SAMPLE) >= REPEATS * max(meetings, 1) and (others or rows >= CROWDED * items):
        raise table.error(
            f"with items from {table.listing(found.items)}, workers would judge each item again and again "
            f"({rows:,} rows for {items:,}): give --item-column, and --question-column if there are questions, "
            "or else --repeats share"
        )


def _note_types(table: Table, notes: Notes, **columns: set[int]) -> None:
    notes.textual.update(role for role, own in columns.items() if not own <= table.numeric)


def _remark_on_columns(table: Table, found: Found, kind: str | None) -> None:
    layout, items, worker, labels = found[:4]
    chosen = {"items": items, "workers": [worker], "labels": labels}
    keys = [headings.key(table.header[column]) for columns in chosen.values() for column in columns]
    if table.platform:
        table.remarks.append(f"{table.name}: {table.platform} export.")
    elif layout.platform or (len(table.others()) > len(keys) and keys != ["item", "worker", "label"]):
        columns = ", ".join(f"{role} from {table.listing(columns)}" for role, columns in chosen.items())
        table.remarks.append(f"{table.name}: {f'{layout.platform} export, ' if layout.platform else ''}{columns}.")
    if kind in (None, "label") and found.ends and not layout.platform:
        table.remarks.append(f"{table.name}: start and end were not used. If they mark spans, give --kind span.")
    if layout.spans and kind != "span":
        table.remarks.append(f"{table.name}: the marked spans were not read. To read them instead, give --kind span.")
    if not layout.platform and (
        gold := [c for c in table.others(*labels) if headings.is_a(headings.GOLD, table.header[c])]
    ):
        table.remarks.append(
            f"{table.name}: {table.listing(gold)} was not used. To use it, also give this file as gold."
        )


def suffixed(ids: Column, suffix: str) -> Column:
    longer = pc.binary_join_element_wise(ids.names, scalar(suffix), scalar(":"))
    return Column(pc.if_else(pc.equal(ids.names, scalar("")), ids.names, longer), ids.codes)


def _counted_rows(
    table: Table, layout: Layout, item: int, worker: int, question: Question, notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """The masks of the rows that are data, and of those among them that count."""
    # Files joined end to end repeat their header.
    label, repeated = question.column, table[worker].equals(table.header[worker])
    if repeated.any():
        repeated &= table[item].equals(table.header[item]) & table[label].equals(table.header[label])
        repeated &= not table.numbered
    footer = table[item].footer()
    if footer.any():
        footer &= table[worker].blank() | table[label].blank()
    data = np.ones(len(footer), bool) if question.rows is None else question.rows
    counted = data.copy()
    for reason, rows in {"repeated header": repeated, "footer row": footer, **layout.left_out}.items():
        notes.left_out[reason] += how_many(counted & rows)
        counted &= ~rows
    return data & ~(repeated | footer), counted


def _judgments(
    table: Table,
    layout: Layout,
    item: Column,
    worker_column: int,
    label_column: int,
    data: np.ndarray,
    counted: np.ndarray,
    options: ReadOptions,
    notes: Notes,
) -> Judgments:
    kind, worker, silent = options.kind, table[worker_column], table[label_column].among(*options.blanks)
    label = answers_in(table, label_column, kind, counted & ~silent, layout.separator)
    no_item, no_worker = item.blank(), worker.blank()
    if layout.blank_is_none or (layout.blank_is_none is None and kind == "span"):
        label = with_none(label, kind, ~no_item & ~no_worker)
    elif kind == "span":
        label = with_none(label, kind, ~table[label_column].blank())
    kept = counted & ~silent & ~label.blank()
    places = [Facts.beside(table, item, label, kept)] if kind == "span" else []
    for role, blank in (("item", no_item), ("worker", no_worker)):
        table.refuse(blank & kept, f"the {role} id is blank: fill it in or delete the row")
    gold = []
    if label_column in layout.gold:
        answers = table[layout.gold[label_column]]
        several = answers.where(lambda texts: pc.match_substring(texts, "\n")) & (kind != "multi")
        if kind not in (None, "label"):
            answers = answers_in(table, layout.gold[label_column], kind, counted & ~several, layout.separator)
        notes.counts["gold_with_several_answers"] += len(np.unique(item.codes[several]))
        gold.append(Facts.beside(table, item, answers, counted & ~several))
    if layout.is_gold is not None and layout.is_gold.any():
        gold.append(Facts.beside(table, item, label, kept & layout.is_gold))
    more: dict[str, Any] = {"gold": gold, "places": places, "source": table.name, "scope": layout.scope or table.scope}
    more["per_file"] = options.worker_per_file or layout.worker_per_file
    if layout.keys is not None:
        more["keys"] = table[layout.keys][kept]
    if layout.aliases is not None:
        more["aliases"] = dict(zip(*(own.values().to_pylist() for own in (worker, table[layout.aliases])), strict=True))
    if kept.all():
        return Judgments(item, worker, label, **more)
    empty = how_many(counted & no_item & no_worker)
    notes.left_out["empty row"] += empty
    # In a gathered table, a blank is a question that the worker was not asked.
    notes.left_out["blank label"] += (how_many(counted & ~kept) - empty) * (table.platform is None)
    # Items stay listed though all their rows were left out, if a row of data names them.
    listed = np.zeros(len(item.names), bool)
    listed[item.codes[data & ~no_item]] = True
    return Judgments(item[kept].keeping(listed), worker[kept].pruned(), label[kept].pruned(), **more)
