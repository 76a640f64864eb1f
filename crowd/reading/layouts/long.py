"""Tables with a row per judgment: plain ones, and exports."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import how_many, scalar
from .. import headings
from ..column import Column
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .exports import recognise
from .judgments import Judgments, answers_in, span_ends, with_none
from .roles import Layout
from .side_values import Facts
from .wide import read_wide


class Found(NamedTuple):
    """The columns of a table with a row for each judgment."""

    layout: Layout
    items: Sequence[int]
    worker: int
    labels: list[int]
    ends: tuple[int, int] | None


def label_columns(table: Table, options: ReadOptions) -> Found | None:
    """The columns that hold the judgments, or None if the table is wide."""
    item, worker, labels, layout = _layout(table, options)
    if layout.platform is None:
        one_label = len(layout.answers) == 1
        if options.wide or (not one_label and (layout.worker is None or not (layout.item or labels))):
            return None
    items = layout.item if item is None else [item]
    worker = layout.worker if worker is None else worker
    if not items:
        raise table.missing("item", "name it with --item-column")
    if worker is None:
        raise table.missing("worker", "name it with --worker-column")
    if options.kind == "span" and layout.spans:
        layout = replace(layout, answers=layout.spans, mixed=False)
    labels = labels or [_label_column(table, layout, items)]
    # Reading them together takes one pass over the file.
    ends = span_ends(table)
    table.load([*items, worker, *labels, *(ends or ())])
    return Found(layout, items, worker, labels, ends)


def _layout(table: Table, options: ReadOptions) -> tuple[int | None, int | None, list[int], Layout]:
    """The item, worker and label columns that the user named, and the table's layout."""
    item = table.given(options.item_column, "--item-column")
    worker = table.given(options.worker_column, "--worker-column")
    labels = [c for name in options.label_columns if (c := table.given(name, "--label-column")) is not None]
    export = None if options.wide else recognise(table)
    return item, worker, labels, export or _plain_layout(table, item, worker, labels, options)


def read_judgments(table: Table, options: ReadOptions, notes: Notes) -> list[Judgments]:
    """The judgments of any table, in a part for each label column."""
    found = label_columns(table, options)
    if found is None:
        *_, labels, layout = _layout(table, options)
        answers = set(labels or table.others(*layout.item or [0]))
        _note_types(table, notes, item=set(layout.item or [0]), worker={-1}, label=answers)
        return [read_wide(table, layout, labels, options, notes)]
    layout, items, worker, labels, _ = found
    text = table.given(options.text_column, "--text-column")
    topic = table.given(options.topic_column, "--topic-column")
    inputs = [column for column in layout.inputs if column not in (worker, *labels)]
    texts = [_input(table, inputs, headings.TEXT, label, len(labels)) if text is None else text for label in labels]
    topic = _input(table, inputs, headings.TOPIC, labels[0], 1) if topic is None else topic
    table.load([*items, worker, *labels, *texts, topic])
    _remark_on_columns(table, layout, items, worker, labels, options.kind)
    _note_types(table, notes, item=set(items), worker={worker}, label=set(labels))

    ids = _joined([table[column] for column in items])
    data, counted = _counted_rows(table, layout, items[0], worker, labels[0], notes)
    parts = []
    for label, text in zip(labels, texts, strict=True):
        own_ids = ids if len(labels) == 1 else _suffixed(ids, table.header[label])
        part = _judgments(table, layout, own_ids, worker, label, data, counted, options.kind, notes)
        part.text = [] if text is None else [Facts.beside(table, own_ids, table[text], strict=False)]
        part.topic = [] if topic is None else [Facts.beside(table, own_ids, table[topic], strict=False)]
        parts.append(part)
    return parts


def _note_types(table: Table, notes: Notes, **columns: set[int]) -> None:
    notes.textual.update(role for role, own in columns.items() if not own <= table.numeric)


def _plain_layout(
    table: Table, item: int | None, worker: int | None, labels: list[int], options: ReadOptions
) -> Layout:
    roles = {"item": headings.ITEM, "worker": headings.WORKER, "label": headings.LABEL}
    found = {"item": item, "worker": worker, "label": labels[0] if labels else None}
    for role in roles:
        if found[role] is not None or (options.wide and role == "label"):
            continue
        taken = [*found.values(), *labels]
        if table.numbered and not options.header and not options.wide:
            if len(table.header) > 3 and not labels:
                raise table.error("it has no header and over 3 columns: give --label-column a number, or give --wide")
            found[role] = next(iter(table.others(*taken)), None)
        else:
            found[role] = table.find(roles[role], role, f"choose one with --{role}-column", taken)
    item, worker, label = found.values()
    if item is None and worker is not None and label is not None:
        item = table.find(headings.TEXT, "item", "choose one with --item-column", [worker, *labels])
    answers = labels or ([] if label is None else [label])
    return Layout(None, [] if item is None else [item], worker, answers, inputs=table.others())


def _label_column(table: Table, layout: Layout, items: Sequence[int]) -> int:
    candidates = [column for column in layout.answers if column not in items]
    if layout.mixed:
        # An input is the same in all the rows of its item, and answers are not.
        candidates = [column for column in candidates if not headings.is_a(headings.REMARK, table.header[column])]
        rows = ~table[items[0]].blank()
        answered = [c for c in candidates if c in layout.gold or table[c][rows].varies_within(table[items[0]][rows])]
        untexted = [
            [c for c in group if not headings.is_a(headings.TEXT, table.header[c])] for group in (answered, candidates)
        ]
        candidates = untexted[0] or answered or untexted[1]
    label = table.only(candidates, "the label", "choose with --label-column")
    if label is None:
        raise table.missing("label", "name it with --label-column")
    return label


def _input(table: Table, inputs: list[int], role: headings.Tiers, label: int, labels: int) -> int | None:
    """The input with a role's usual name. Where a row holds several items, ``text2`` goes with ``label2``."""
    number = "".join(re.findall(r"\d+", table.header[label])[-1:]) if labels > 1 else ""
    fields = {headings.split_prefix(table.header[column])[1]: column for column in reversed(inputs)}
    wanted = (name + ending for tier in role for name in sorted(tier) for ending in (number, ""))
    return next((fields[name] for name in wanted if name in fields), None)


def _remark_on_columns(
    table: Table, layout: Layout, items: Sequence[int], worker: int, labels: list[int], kind: str | None
) -> None:
    chosen = {"items": items, "workers": [worker], "labels": labels}
    keys = [headings.key(table.header[column]) for columns in chosen.values() for column in columns]
    if layout.platform or (len(table.others()) > len(keys) and keys != ["item", "worker", "label"]):
        columns = ", ".join(f"{role} from {table.listing(columns)}" for role, columns in chosen.items())
        table.remarks.append(f"{table.name}: {f'{layout.platform} export, ' if layout.platform else ''}{columns}.")
    if layout.spans and kind != "span":
        table.remarks.append(f"{table.name}: the marked spans were not read. To read them instead, give --kind span.")
    if not layout.platform and (
        gold := [c for c in table.others(*labels) if headings.is_a(headings.GOLD, table.header[c])]
    ):
        table.remarks.append(
            f"{table.name}: {table.listing(gold)} was not used. To use it, also give this file as gold."
        )


def _joined(columns: list[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    joined = pc.binary_join_element_wise(*(column.values() for column in columns), scalar("|"))
    return Column.of(pc.replace_substring_regex(joined, r"^\|+$", ""))


def _suffixed(ids: Column, suffix: str) -> Column:
    suffixed = pc.binary_join_element_wise(ids.names, scalar(suffix), scalar(":"))
    return Column(pc.if_else(pc.equal(ids.names, scalar("")), ids.names, suffixed), ids.codes)


def _counted_rows(
    table: Table, layout: Layout, item: int, worker: int, label: int, notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """The masks of the rows that are data, and of those among them that count."""
    # Files joined end to end repeat their header.
    repeated = table[worker].equals(table.header[worker])
    if repeated.any():
        repeated &= table[item].equals(table.header[item]) & table[label].equals(table.header[label])
        repeated &= not table.numbered
    footer = table[item].footer()
    if footer.any():
        footer &= table[worker].blank() | table[label].blank()
    counted = np.ones(len(footer), bool)
    for reason, rows in {"repeated header": repeated, "footer row": footer, **layout.left_out}.items():
        notes.left_out[reason] += how_many(counted & rows)
        counted &= ~rows
    return ~(repeated | footer), counted


def _judgments(
    table: Table,
    layout: Layout,
    item: Column,
    worker_column: int,
    label_column: int,
    data: np.ndarray,
    counted: np.ndarray,
    kind: str | None,
    notes: Notes,
) -> Judgments:
    worker, label = table[worker_column], answers_in(table, label_column, kind, counted, layout.separator)
    no_item, no_worker = item.blank(), worker.blank()
    label = with_none(label, kind, ~no_item & ~no_worker)
    kept = counted & ~label.blank()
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
    if kept.all():
        return Judgments(item, worker, label, gold, places=places)
    empty = how_many(counted & no_item & no_worker)
    notes.left_out["empty row"] += empty
    notes.left_out["blank label"] += how_many(counted & ~kept) - empty
    # Items stay listed though all their rows were left out, if a row of data names them.
    listed = np.zeros(len(item.names), bool)
    listed[item.codes[data & ~no_item]] = True
    return Judgments(item[kept].keeping(listed), worker[kept].pruned(), label[kept].pruned(), gold, places=places)
