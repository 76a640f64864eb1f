"""The tables beside the judgments: items, workers and gold."""

import re
from dataclasses import dataclass

import pyarrow as pa

from ...data.arrow import how_many, strings
from .. import headings
from ..column import Column
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .judgments import answers_in, with_none
from .side_values import Facts


@dataclass(frozen=True)
class Items:
    names: pa.Array
    text: list[Facts]
    topic: list[Facts]
    rows: Column


def id_column(table: Table, what: str, options: ReadOptions) -> int:
    """The column of item or worker ids: named as in the labels or as usual, or the first if it has no name."""
    given, role = (options.item_column, headings.ITEM) if what == "item" else (options.worker_column, headings.WORKER)
    column = None if given is None or table.numbered else table.called(given)
    if column is None:
        column = table.find(role + headings.ITEM[-1:], what, f"name one of them {what!r}")
    if column is None and (not table.header[0] or (table.numbered and not options.header)):
        column = 0
    if column is None:
        column = table.find(headings.TEXT, what, f"name one of them {what!r}")
    if column is None:
        raise table.missing(what, f"name it {what!r} in a header row")
    return column


def value_column(table: Table, role: headings.Tiers, what: str, way_out: str, ids: int) -> int:
    """The column with a role's usual name, or else the only one beside the ids."""
    column = table.find(role, what, way_out, [ids])
    if column is None:
        column = table.only(table.others(ids), f"the {what}", way_out)
    if column is None:
        raise table.missing(what, way_out)
    return column


def refuse_blank_ids(table: Table, ids: int, *values: int | None) -> None:
    table.load([ids, *values])
    for column in values:
        if column is not None:
            table.refuse(table[ids].blank() & ~table[column].blank(), "the id is blank: fill it in or delete the row")


def read_items(table: Table, options: ReadOptions, for_ids: bool = False) -> Items:
    """With ``for_ids``, the table may be there only to name the rows of an array of features."""
    item = id_column(table, "item", options)
    text = table.given(options.text_column, "--text-column")
    topic = table.given(options.topic_column, "--topic-column")
    if topic is None:
        topic = table.find(headings.TOPIC, "topic", "choose one with --topic-column", [item, text])
    if text is None:
        text = table.find(headings.TEXT, "text", "choose one with --text-column", [topic])
    if text is None and topic is None and not for_ids and (others := table.others(item)):
        if len(others) > 1:
            raise table.missing("text or topic", "name one with --text-column or --topic-column")
        text = others[0]
        table.remarks.append(f"{table.name}: texts from {table.listing(others)}. For topics, give --topic-column.")
    refuse_blank_ids(table, item, text, topic)
    ids = table[item]
    texts, topics = (Facts.described(table, ids, c, options.kind) for c in (text, topic))
    return Items(ids[~ids.blank()].pruned().names, texts, topics, ids)


def read_attributes(table: Table, options: ReadOptions) -> Facts:
    worker = id_column(table, "worker", options)
    column = table.given(options.attribute_column, "--attribute-column")
    if column is None:
        column = value_column(table, headings.ATTRIBUTE, "attribute", "name it with --attribute-column", worker)
    refuse_blank_ids(table, worker, column)
    return Facts.beside(table, table[worker], table[column])


def read_gold_rows(table: Table, options: ReadOptions, notes: Notes) -> Facts:
    item = id_column(table, "item", options)
    # A column called gold comes first, so that a table of judgments can be its own gold file.
    as_in_labels = frozenset(headings.split_prefix(name)[1] for name in options.label_columns if options.header)
    role = (*headings.GOLD, headings.LABEL[0], as_in_labels, *headings.LABEL[1:], *headings.SCORE)
    column = value_column(table, role, "gold label", "name it 'label' or 'gold'", item)
    refuse_blank_ids(table, item, column)
    labels = with_none(answers_in(table, column, options.kind, None), options.kind, ~table[item].blank())
    if options.kind == "pair" and re.search("rank|place|position", headings.key(table.header[column])):
        # The first rank is the best, and so the highest score.
        labels = labels.renamed(strings([own and str(-float(own)) for own in labels.names.to_pylist()]))
    notes.counts["gold_blank"] += how_many(labels.blank() & ~table[item].blank())
    return Facts.beside(table, table[item], labels)
