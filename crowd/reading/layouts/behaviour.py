"""Which of an export's columns hold answers, by how their values vary over items and workers."""

from collections.abc import Collection, Sequence

import numpy as np

from .. import headings
from ..column import Column
from ..table import Table


def answering(
    table: Table, candidates: Sequence[int], item: Column, worker: Column, sure: Collection[int]
) -> list[int]:
    """The candidates that behave most like answers. Those that are ``sure`` are answers however they behave.

    An input is the same in all the rows of its item, and a worker's attribute in all of theirs. Remarks differ, but no
    two workers write the same one. Names decide only among columns that behave alike.
    """
    rows = ~item.blank() & ~worker.blank()
    item, worker, own = item[rows], worker[rows], {c: table[c][rows] for c in table.distinct(candidates)}
    varying = [c for c in own if own[c].varies_within(item)]
    agreed = [c for c in own if c in sure or (c in varying and not is_remark(own[c], item))]
    if agreed:
        return [c for c in agreed if c in sure or own[c].varies_within(worker)] or agreed
    rest = [c for c in own if c not in varying or not _named(table, c, headings.REMARK)] or list(own)
    written = [c for c in rest if c in varying]
    if written:
        # Open answers fill their column. A column that is mostly blank may be remarks beside unanimous answers.
        return written if all(own[c].blank().mean() < 0.5 for c in written) else rest
    rest = [c for c in rest if not _named(table, c, headings.TEXT)] or rest
    return [c for c in rest if len(own[c].pruned().names) < len(item.pruned().names)] or rest


def is_remark(values: Column, item: Column) -> bool:
    """Whether no two rows of an item hold the same, in a column that is mostly blank or whose values hardly recur."""
    filled = ~values.blank()
    codes, size = values.codes[filled], int(filled.sum())
    never_agreed = len(np.unique(item.codes[filled] * np.int64(len(values.names)) + codes)) == size
    return never_agreed and (2 * size < len(filled) or (size >= 5 and len(np.unique(codes)) > 0.8 * size))


def _named(table: Table, column: int, role: headings.Tiers) -> bool:
    return headings.is_a(role, table.header[column].rpartition(".")[2])
