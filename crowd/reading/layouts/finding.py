"""Where a table with a row for each judgment has its items, its workers and the answers to each question."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import scalar, strings
from .. import headings
from ..column import Column
from ..options import ReadOptions
from ..table import Table
from .behaviour import answering, is_remark
from .exports import recognise
from .judgments import span_ends
from .roles import MOST_QUESTIONS, Layout
from .unpacking import unpacked


class Question(NamedTuple):
    """The ``column`` of a question's answers, and the mask of its ``rows``, or None for all.

    A table's only column of answers is not ``declared``: it goes with another table's, whatever each is called.
    """

    name: str
    column: int
    rows: np.ndarray | None = None
    declared: bool = True


class Found(NamedTuple):
    """The columns of a table. ``texts`` has one for each of the ``labels``."""

    layout: Layout
    items: Sequence[int]
    worker: int
    labels: list[int]
    texts: list[int | None]
    topic: int | None
    ends: tuple[int, int] | None
    questions: list[Question]

    def asked(self, options: ReadOptions) -> list[Question]:
        """The questions to read. A table's only answers are to the question at hand, unless named as another's."""
        return [
            own
            for own in self.questions
            if options.question in (None, own.name) or not (own.declared or own.name in options.among)
        ]


def columns_of(table: Table, options: ReadOptions) -> Found | None:
    """The columns that hold the judgments, or None if the table is wide."""
    item, worker, labels, layout = layout_of(table, options)
    if layout.platform is None and not options.worker_per_file:
        one_label = len(layout.answers) == 1
        if options.wide or (not one_label and (layout.worker is None or not (layout.item or labels))):
            return None
    items = layout.item if item is None else [item]
    worker = layout.worker if worker is None else worker
    if not items:
        raise table.missing("item", "name it with --item-column")
    if options.worker_per_file or (worker is None and layout.worker_per_file):
        worker = _file_as_worker(table, items[0])
    if worker is None:
        raise table.missing("worker", "name it with --worker-column, or give --worker-per-file")
    if options.kind == "span" and layout.spans:
        layout = replace(layout, answers=layout.spans, mixed=False)
    asked, ends = table.given(options.question_column, "--question-column"), span_ends(table)
    candidates = labels or [column for column in layout.answers if column not in (*items, worker, asked)]
    text, topic = table.given(options.text_column, "--text-column"), table.given(options.topic_column, "--topic-column")
    inputs = [column for column in layout.inputs if column not in (worker, asked, *labels)]
    topic = _input(table, inputs, headings.TOPIC, "") if topic is None else topic
    # Reading them together takes one pass over the file.
    table.load(
        [*items, worker, asked, topic, text, _input(table, inputs, headings.TEXT, ""), *candidates, *(ends or ())]
    )
    fields = unpacked(table, candidates)
    labels = fields if labels else _chosen(table, layout, fields, fields != candidates, items, worker)
    # Where a row holds several items, ``text2`` goes with ``label2``.
    numbers = ["".join(re.findall(r"\d+", table.header[label])[-1:]) * (len(labels) > 1) for label in labels]
    inputs = [column for column in inputs if column not in labels]
    texts = [_input(table, inputs, headings.TEXT, number) if text is None else text for number in numbers]
    questions = _questions(table, layout, labels, layout.question if asked is None else table[asked], options)
    return Found(layout, items, worker, labels, texts, topic, ends, questions)


def layout_of(table: Table, options: ReadOptions) -> tuple[int | None, int | None, list[int], Layout]:
    """The item, worker and label columns that the user named, and the table's layout."""
    item = table.given(options.item_column, "--item-column")
    worker = table.given(options.worker_column, "--worker-column")
    export = None if options.wide else recognise(table)
    # A field of a packed column can be named once that is unpacked.
    for name in (name for name in options.label_columns if table.called(name) is None):
        packed = table.called(name.partition(".")[0])
        unpacked(table, [*(export.answers if export else ()), *[packed] * (packed is not None)])  # type: ignore[list-item]
    labels = [c for name in options.label_columns if (c := table.given(name, "--label-column")) is not None]
    return item, worker, labels, export or _plain_layout(table, item, worker, labels, options)


def joined_ids(columns: Sequence[Column]) -> Column:
    """Ids from several columns. Blank ones are left out, unless that would make two items one."""
    if len(columns) == 1:
        return columns[0]
    whole = Column.of(pc.binary_join_element_wise(*(column.values() for column in columns), scalar("\x1f")))
    short = pc.replace_substring_regex(pc.utf8_trim(whole.names, "\x1f"), "\x1f+", "\x1f")
    names = short if len(short.unique()) == len(short) else pc.replace_substring_regex(whole.names, "^\x1f+$", "")
    return whole.renamed(pc.replace_substring(names, "\x1f", "|"))


def _plain_layout(
    table: Table, item: int | None, worker: int | None, labels: list[int], options: ReadOptions
) -> Layout:
    roles = {"item": headings.ITEM, "worker": headings.WORKER, "label": headings.LABEL}
    found = {"item": item, "worker": worker, "label": labels[0] if labels else None}
    besides = [table.given(options.question_column, "--question-column"), *table.added]
    for role in roles:
        if found[role] is not None or (options.wide and role == "label"):
            continue
        taken = [*found.values(), *labels, *besides]
        if table.numbered and not options.header and not options.wide:
            if len(table.header) > 3 and not labels:
                raise table.error("it has no header and over 3 columns: give --label-column a number, or give --wide")
            found[role] = (
                None if role == "worker" and options.worker_per_file else next(iter(table.others(*taken)), None)
            )
        else:
            found[role] = table.find(roles[role], role, f"choose one with --{role}-column", taken)
    item, worker, label = found.values()
    if item is None and (worker is not None or options.worker_per_file) and label is not None:
        item = table.find(headings.TEXT, "item", "choose one with --item-column", [worker, *labels])
    answers = labels or ([] if label is None else [label])
    return Layout(None, [] if item is None else [item], worker, answers, inputs=table.others())


def _file_as_worker(table: Table, item: int) -> int:
    name = PurePath(table.name).name.partition(", sheet ")[0]
    name = re.sub(r"\.\w+(\.(gz|bz2|xz|zst|lz4|zip))?$", "", name)
    if (column := table.called("(the file's name)")) is not None:
        return column
    return table.add("(the file's name)", Column(strings(["", name]), (~table[item].blank()).astype(np.int32)).pruned())


def _chosen(
    table: Table, layout: Layout, candidates: list[int], fields: bool, items: Sequence[int], worker: int
) -> list[int]:
    """The column of answers, or one for each question where the source says that they all are answers."""
    if len(candidates) > 1:
        item = joined_ids([table[column] for column in items])
        if layout.mixed:
            candidates = answering(table, candidates, item, table[worker], layout.gold)
        elif not layout.each_a_question:
            # An optional comment beside the answer, or a model's reasons.
            optional = [c for c in candidates if fields or table[c][~item.blank()].blank().mean() > 0.5]
            remarks = [c for c in optional if is_remark(table[c], item) and len(table[c].names) > 3]
            candidates = [c for c in candidates if c not in remarks] or candidates
    if layout.each_a_question and candidates:
        return [column for column in candidates if not table[column].blank().all()] or candidates[:1]
    label = table.only(candidates, "the label", "choose with --label-column, once for each question")
    if label is None:
        raise table.missing("label", "name it with --label-column")
    return [label]


def _questions(
    table: Table, layout: Layout, labels: list[int], asked: Column | None, options: ReadOptions
) -> list[Question]:
    names = [table.header[column] for column in labels]
    if layout.each_a_question and not options.label_columns:
        names = [name.partition(".")[2] for name in names]
    if asked is None:
        # The numbered answers of one HIT are several items of one question, if they have classes in common.
        numbered = layout.platform == "MTurk" and len({re.sub(r"\d+", "", name) for name in names}) == 1
        first, *rest = (set(table[c].names.to_pylist()) - {""} for c in labels) if numbered else [set()]
        pooled = numbered and all(first & other for other in rest)
        declared = not pooled and (len(labels) > 1 or (layout.each_a_question and layout.platform != "Label Studio"))
        return [Question(name, column, None, declared) for name, column in zip(names, labels, strict=True)]
    for column in labels:
        table.refuse(asked.blank() & ~table[column].blank(), "the question is blank: fill it in or delete the row")
    spellings = sorted(set(asked.pruned().names.to_pylist()) - {"", options.question_column})
    each = (
        sorted(
            {
                own.lower(): own for own in (*spellings, *options.among) if own.lower() in map(str.lower, spellings)
            }.values()
        )
        if len(spellings) <= 4 * MOST_QUESTIONS
        else spellings
    )
    if len(each) > MOST_QUESTIONS:
        raise table.error(
            f"it would hold {len(each):,} questions, over {MOST_QUESTIONS}: if they are items, give --item-column"
        )
    return [
        Question(own + f".{name}" * (len(labels) > 1), column, asked.among(pc.utf8_lower(scalar(own)).as_py()))
        for own in each
        for name, column in zip(names, labels, strict=True)
    ]


def _input(table: Table, inputs: list[int], role: headings.Tiers, number: str) -> int | None:
    """The input with a role's usual name, with this number after it if there is such a one."""
    fields = {headings.split_prefix(table.header[column])[1]: column for column in reversed(inputs)}
    wanted = (name + ending for tier in role for name in sorted(tier) for ending in (number, ""))
    return next((fields[name] for name in wanted if name in fields), None)
