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
from .layouts.roles import prefixed
from .layouts.side_tables import id_column
from .layouts.side_values import Facts, settle
from .merging.sorting import as_numbers
from .notes import Notes
from .options import ReadOptions
from .table import Table


class Keyed(NamedTuple):
    """A table, each row's item, and whether its rows are judgments."""

    table: Table
    ids: Column
    of_judgments: bool


def keyed(source: Any, name: str, items: pa.Array, options: ReadOptions) -> list[Keyed]:
    """A source's tables, with ids made as they are for judgments. One in memory is called ``name``."""

    def of(table: Table) -> Keyed:
        table.name = name if table.name == "labels" else table.name
        given, export = table.given(options.item_column, "--item-column"), recognise(table)
        columns = [given] if given is not None else export and export.item or _id_columns(table, items, options)
        ids = joined_ids([table[column] for column in columns])
        by_workers = options.worker_column or any(headings.is_a(headings.WORKER, own) for own in table.header)
        return Keyed(table, ids, export is not None or bool(by_workers and len(ids) >= 1.5 * len(ids.names)))

    return read_each(source, "labels", options, Notes(), of, release=False)


def _id_columns(table: Table, items: pa.Array, options: ReadOptions) -> list[int]:
    """Of the columns with an id's name, the usual one that names some ``items``. A Toloka task has its inputs."""
    for tier in headings.ITEM:
        for column in (own for own in table.others() if headings.is_a((tier,), table.header[own])):
            if (_places(items, table[column].names) >= 0).any():
                return [column]
    if inputs := prefixed(table, "input"):
        return inputs
    column = id_column(table, "item", options)
    if not table.header[column] and as_numbers(table[column].names) is not None:
        raise table.error("its unnamed numbers may be ids or row numbers: name the ids 'item', or give --item-column")
    return [column]


def _places(items: pa.Array, ids: pa.Array) -> np.ndarray:
    found = positions(items, ids)
    for bare in (r":[^:]*$", r":.*$") if (found < 0).all() else ():
        found = np.where(found < 0, positions(pc.replace_substring_regex(items, bare, ""), ids), found)
    return found


def found_among(items: pa.Array, ids: pa.Array, source: str) -> np.ndarray:
    """Where a result's items stand among a table's ids, or -1. ``<item>:<question>`` is found as ``<item>``."""
    if ((found := _places(items, ids)) < 0).all():
        raise InputError(
            f"{source}: none of its ids ({headings.listing(ids[:3].to_pylist())}) is an item of the result "
            f"({headings.listing(items[:3].to_pylist())}): spell them alike, or for a table give --item-column"
        )
    return found


def read_groups(source: Any, column: str, items: pa.Array, options: ReadOptions) -> Column:
    """Each item's value in a column, with the code -1 where it has none. A Series or a dictionary is that column."""
    parts, facts = keyed(source, "by" if column == "label" else "items", items, options), []
    ids = stack([part.ids for part in parts]).names
    for table, own, _ in parts:
        table.flags_used = False
        facts.append(Facts.beside(table, own, table[table.given(column, "--by") or 0]).known(ids)[0])
    settled, found = settle(facts, len(ids), "groups"), found_among(items, ids, parts[0].table.name)
    return Column(settled.names, np.append(settled.codes, -1)[found])
