"""Tables with a row for each comparison of two items."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...data.answers import LEFT, RIGHT, TIE, Answers, grouped
from ...data.arrow import how_many, positions, strings
from .. import headings
from ..column import Column, stack
from ..formats.sources import read_each
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .exports import recognise
from .finding import columns_of

TIES = ("tie", "draw", "equal", "tie (bothbad)", "both_bad")
OCCASIONS = ("prompt", "promptid", "question", "questionid", "item", "itemid", "task", "taskid", "turn", "id")
"""Columns that tell two comparisons of one pair apart."""


class Comparisons(NamedTuple):
    left: Column
    right: Column
    worker: Column
    occasion: Column
    outcome: np.ndarray


def pair_columns(table: Table, options: ReadOptions) -> tuple[int, int, int] | None:
    """The columns of the left item, the right item and the winner, if the table has them."""
    left, right = (table.find(role, "side", "keep one") for role in (headings.LEFT, headings.RIGHT))
    if left is None or right is None or recognise(table):
        return _in_export(table, options)
    named = [column for name in options.label_columns if (column := table.called(name)) is not None]
    winner = named[0] if named else table.find(headings.WINNER + headings.LABEL, "winner", "give --label-column")
    return None if winner is None else (left, right, winner)


def _in_export(table: Table, options: ReadOptions) -> tuple[int, int, int] | None:
    """The sides are two inputs such as ``INPUT:left`` and ``INPUT:right``, or ``image_left`` and ``image_right``."""
    fields = {headings.split_prefix(table.header[column])[1]: column for column in table.others()}
    sides = [
        (column, fields[other])
        for name, column in fields.items()
        for one, two in (("left", "right"), ("modela", "modelb"), ("itema", "itemb"))
        if one in name and (other := name.replace(one, two)) in fields
    ]
    found = columns_of(table, options) if sides and recognise(table) else None
    return (
        (*sides[0], found.labels[0]) if found and len(found.labels) == 1 and found.labels[0] not in sides[0] else None
    )


def is_of_pairs(table: Table, options: ReadOptions) -> bool:
    if options.kind not in (None, "pair") or (columns := pair_columns(table, options)) is None:
        return False
    if recognise(table):
        return bool(np.all((_outcomes(table, columns) >= 0) | table[columns[2]].blank()))
    item = options.item_column or any(headings.is_a(headings.ITEM, name) for name in table.header)
    if not item or headings.is_a(headings.WINNER, table.header[columns[2]]) or np.any(named_sides(table, columns)):
        return True
    # Beside an item of its own, "left" and "right" are that item's classes, unless the sides meet several rivals.
    left, right = table[columns[0]], table[columns[1]]
    recur = len(stack([left, right]).names) < 1.5 * len(grouped(left.codes, right.codes)[1])
    return recur and not options.item_column and bool(np.mean(_outcomes(table, columns) >= 0) > 0.5)


def _outcomes(table: Table, columns: tuple[int, int, int]) -> np.ndarray:
    """``(rows,)`` who won, or -1. An id comes first, since an item may be called "a" or "tie"."""
    winner, (left, right) = table[columns[2]], (table.header[column].lower() for column in columns[:2])
    words = (
        winner.among(left, "left", "a", "model_a"),
        winner.among(right, "right", "b", "model_b"),
        winner.among(*TIES),
    )
    return np.select([*named_sides(table, columns), *words], [LEFT, RIGHT, LEFT, RIGHT, TIE], -1).astype(np.int8)


def named_sides(table: Table, columns: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The masks of the rows whose winner is the left item's id, and the right one's."""
    left, right, winner = (table[column] for column in columns)
    won = (positions(winner.names, side.names)[winner.codes] == side.codes for side in (left, right))
    return next(won), next(won)


def read_matches(source: Any, data: Answers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's left item, right item and judge, as codes. A new one is -1, and with no column of judges, -2."""

    def codes(table: Table) -> np.ndarray:
        left, right = (table.find(role, "side", "keep one") for role in (headings.LEFT, headings.RIGHT))
        if left is None or right is None:
            raise table.missing("left or right", "name them so, or model_a and model_b")
        judge = table.find(headings.WORKER, "worker", "keep one", (left, right))
        sides = [positions(table[side].names, data.items)[table[side].codes] for side in (left, right)]
        known = (
            np.full(len(sides[0]), -2)
            if judge is None
            else positions(table[judge].names, data.workers)[table[judge].codes]
        )
        return np.array([*sides, known])

    left, right, judge = np.hstack(read_each(source, "pairs", ReadOptions(), Notes(), codes))
    return left, right, judge


def read_comparisons(table: Table, options: ReadOptions, notes: Notes) -> Comparisons:
    """With no column of workers, all the rows are one judge's."""
    columns = pair_columns(table, options)
    if columns is None:
        raise table.missing("left, right or label", "name them so, or model_a, model_b and winner")
    export = columns_of(table, options) if recognise(table) else None
    judge = export.worker if export else table.given(options.worker_column, "--worker-column")
    judge = (
        table.find(headings.WORKER, "worker", "choose one with --worker-column", columns) if judge is None else judge
    )
    occasions = [c for c in table.others(judge, *columns) if headings.key(table.header[c]) in OCCASIONS]
    occasions = [column for column in export.items if column not in columns] if export else occasions
    table.load([*columns, judge, *occasions])
    left, right, winner = (table[column] for column in columns)
    nobody = np.zeros(len(left), np.int32)
    worker = Column(strings(["all"]), nobody) if judge is None else table[judge]
    notes.textual.update(
        role for role, own in {"item": columns[:2], "worker": [judge]}.items() if {*own} - table.numeric
    )

    header = left.equals(table.header[columns[0]]) & right.equals(table.header[columns[1]])
    left_out = {
        "repeated header": header,
        "empty row": left.blank() & right.blank() & winner.blank(),
        "footer row": (left.footer() | worker.footer()) & (right.blank() | winner.blank()),
        **(export.layout.left_out if export else {}),
        "blank label": winner.blank() | winner.among(*options.blanks),
        "an item against itself": (positions(left.names, right.names)[left.codes] == right.codes) & ~left.blank(),
    }
    kept = np.ones(len(left), bool)
    for reason, rows in left_out.items():
        notes.left_out[reason] += how_many(kept & rows)
        kept &= ~rows
    for role, own in ("left", left), ("right", right), ("worker", worker):
        table.refuse(own.blank() & kept, f"the {role} id is blank: fill it in or delete the row")

    outcome = _outcomes(table, columns)
    if (neither := (outcome < 0) & kept).any():
        said_there, *sides = (own.at(int(neither.argmax())) for own in (winner, left, right))
        table.refuse(
            neither,
            f"the winner {headings.listing([said_there])} is neither side ({headings.listing(sides)}): "
            "write one of them, or left, right or tie",
        )
    occasion = Column(strings([""]), nobody)
    if occasions:
        parts = [table[column].values() for column in sorted(occasions, key=lambda c: headings.key(table.header[c]))]
        occasion = Column.of(pc.binary_join_element_wise(*parts, strings(["|"])[0]))
    left, right, worker, occasion = (own[kept].pruned() for own in (left, right, worker, occasion))
    return Comparisons(left, right, worker, occasion, outcome[kept])
