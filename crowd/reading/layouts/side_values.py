"""One value for each item or worker: gold, texts, topics and attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...data.arrow import positions
from ...errors import InputError
from ..column import Column, stack
from ..headings import listing
from ..merging.sorting import in_order
from ..table import Table


@dataclass(frozen=True, eq=False)
class Facts:
    """Rows of an id and a value, neither blank.

    Attributes:
        source: What messages call the table.
        rows: Each row's number there, or None.
        strict: Whether two values for one id are an error. A text repeated on each judgment may vary harmlessly.
    """

    ids: Column
    values: Column
    source: str = ""
    rows: np.ndarray | None = None
    strict: bool = True

    @classmethod
    def beside(
        cls, table: Table, ids: Column, values: Column, kept: np.ndarray | bool = True, strict: bool = True
    ) -> Facts:
        rows = np.flatnonzero(kept & ~ids.blank() & ~values.blank())
        numbers = rows + table.first_row if strict and table.first_row is not None else None
        return cls(ids[rows], values[rows].pruned(), table.name, numbers, strict)

    @classmethod
    def described(
        cls,
        table: Table,
        ids: Column,
        column: int | None,
        kind: str | None,
        kept: np.ndarray | bool = True,
        strict: bool = True,
    ) -> list[Facts]:
        """The texts or topics in a column, if there is one. Spans need their texts to the character."""
        if column is None:
            return []
        return [cls.beside(table, ids, table[column].verbatim if kind == "span" else table[column], kept, strict)]

    def known(self, names: pa.Array) -> tuple[Facts, int]:
        """The rows whose id is among ``names``, with ids coded as there, and how many other ids there were."""
        codes = positions(self.ids.names, names)[self.ids.codes]
        kept = codes >= 0
        rows = None if self.rows is None else self.rows[kept]
        facts = Facts(Column(names, codes[kept]), self.values[kept].pruned(), self.source, rows, self.strict)
        return facts, len(np.unique(self.ids.codes[~kept]))


def settle(facts: Sequence[Facts], size: int, what: str, earlier: Column | None = None) -> Column:
    """A row for each of ``size`` ids, with code -1 where nothing is known. The facts replace ``earlier`` values."""
    values = stack([*(each.values for each in facts), *([] if earlier is None else [earlier[earlier.codes >= 0]])])
    names, rank = in_order(values.names)
    codes = rank[values.codes]
    ids = np.concatenate([np.zeros(0, np.int32), *(each.ids.codes for each in facts)])
    settled = np.full(size, -1, np.int32)
    # The last in sorted order, so that the order of rows plays no part.
    np.maximum.at(settled, ids, codes[: len(ids)])
    start = 0
    for each in facts:
        differs = settled[each.ids.codes] != codes[start : start + len(each.ids)]
        start += len(each.ids)
        if each.strict and differs.any():
            row = int(differs.argmax())
            place = each.source if each.rows is None else f"{each.source}, row {each.rows[row]}"
            both = listing([each.values.at(row), names[int(settled[each.ids.codes[row]])].as_py()])
            raise InputError(f"{place}: conflicting {what} for {listing([each.ids.at(row)])} ({both}): keep one")
    if earlier is not None:
        old = np.full(size, -1, np.int32)
        old[earlier.codes >= 0] = codes[len(ids) :]
        settled = np.where(settled >= 0, settled, old)
    return Column(names, settled)
