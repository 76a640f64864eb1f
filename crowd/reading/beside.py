"""The user's own tables beside a result: the group of each item, and the columns to join the result to."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import positions
from ..errors import InputError
from . import headings
from .column import Column, stack
from .formats.sources import read_each
from .layouts.exports import recognise
from .layouts.finding import joined_ids
from .layouts.side_tables import id_column
from .layouts.side_values import Facts, settle
from .notes import Notes
from .options import ReadOptions
from .table import Table


class Keyed(NamedTuple):
    """A table, each row's item, and whether its rows are judgments."""

    table: Table
    ids: Column
    of_judgments: bool


def keyed(source: Any, options: ReadOptions) -> list[Keyed]:
    """A source's tables, with ids made as they are for judgments."""

    def of(table: Table) -> Keyed:
        given, export = table.given(options.item_column, "--item-column"), recognise(table)
        items = [given] if given is not None else export.item if export and export.item else None
        ids = joined_ids([table[column] for column in items or [id_column(table, "item", options)]])
        by_workers = export is not None or any(headings.is_a(headings.WORKER, name) for name in table.header)
        return Keyed(table, ids, by_workers or options.worker_column is not None)

    return read_each(source, "labels", options, Notes(), of, release=False)


def found_among(items: pa.Array, ids: pa.Array, source: str) -> np.ndarray:
    """Where a result's items stand among a table's ids, or -1. ``<item>:<question>`` is found as ``<item>``."""
    found = positions(items, ids)
    for bare in (r":[^:]*$", r":.*$") if (found < 0).all() else ():
        found = np.where(found < 0, positions(pc.replace_substring_regex(items, bare, ""), ids), found)
    if (found < 0).all():
        raise InputError(
            f"{source}: none of its ids ({headings.listing(ids[:3].to_pylist())}) is an item of the result "
            f"({headings.listing(items[:3].to_pylist())}): name the ids with --item-column"
        )
    return found


def read_groups(source: Any, column: str, items: pa.Array, options: ReadOptions) -> Column:
    """Each item's value in a column, with the code -1 where it has none. A Series or a dictionary is that column."""
    parts, facts = keyed(source, options), []
    ids = stack([part.ids for part in parts]).names
    for table, own, _ in parts:
        table.flags_used = False
        facts.append(Facts.beside(table, own, table[table.given(column, "--by") or 0]).known(ids)[0])
    settled, found = settle(facts, len(ids), "groups"), found_among(items, ids, parts[0].table.name)
    return Column(settled.names, np.append(settled.codes, -1)[found])
