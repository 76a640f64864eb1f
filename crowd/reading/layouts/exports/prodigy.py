"""Prodigy's ``db-out``: a record an answer."""

from dataclasses import replace

import numpy as np

from ....data.arrow import strings
from ... import cells
from ...column import Column
from ...table import Table
from ..roles import MOST_QUESTIONS, Layout, marked


def layout(table: Table) -> Layout | None:
    item, answer = table.called("_input_hash"), table.called("answer")
    if item is None or answer is None:
        return None
    worker, choices, spans = map(table.called, ("_annotator_id", "accept", "spans"))
    worker = table.called("_session_id") if worker is None else worker
    ignored = {"ignored": marked(table, "answer", "ignore")}
    binary = Layout("Prodigy", [item], worker, [answer], inputs=table.others(), left_out=ignored)
    manual = replace(binary, left_out=ignored | {"rejected": marked(table, "answer", "reject")})
    if choices is not None and not table[choices].blank().all():
        style = [column for name in ("config", "config.choice_style") if (column := table.called(name)) is not None]
        several = any('multiple"' in own or own == "multiple" for c in style for own in table[c].names.to_pylist())
        return _told_apart(table, replace(manual, answers=[choices], kind="multi" if several else None))
    # A binary task shows spans too, but only a manual one has tokens to mark them on.
    if spans is not None and table.called("tokens") is not None:
        return replace(manual, answers=[spans])
    return _told_apart(table, binary)


def _told_apart(table: Table, layout: Layout) -> Layout:
    """An input may have several tasks. Their label or options name the question, and failing that each is an item."""
    item, label, options, task = table[layout.item[0]], *map(table.called, ("label", "options", "_task_hash"))
    names = [table[label]] if label is not None else []
    if options is not None:
        names.append(table[options].renamed(strings([_option_ids(own) for own in table[options].names.to_pylist()])))
    asked = next((own for own in names if own.varies_within(item) and len(own.names) <= MOST_QUESTIONS), None)
    layout = replace(layout, scope=" ".join(own.at(0) for own in names if len(own.names) == 1))
    if asked is not None:
        layout = replace(layout, question=asked.renamed(strings([own or "other" for own in asked.names.to_pylist()])))
    if task is None or layout.worker is None:
        return layout
    # Shuffled options also change the hash, so it counts only where one worker met two tasks.
    each = np.column_stack([item.codes, table[layout.worker].codes, (asked or item).codes])
    meeting = np.unique(each, axis=0, return_inverse=True)[1].ravel()
    met_twice = table[task].varies_within(Column(strings([""] * len(meeting)), meeting))
    return replace(layout, item=[*layout.item, task]) if met_twice else layout


def _option_ids(cell: str) -> str:
    options = cells.structured(cell)
    listed = options if isinstance(options, list) else [options] * bool(options)
    return "/".join(sorted(str(own.get("id") if isinstance(own, dict) else own) for own in listed))
