"""A table from any source: named columns that are read when they are asked for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import strings, to_numpy
from ..errors import InputError
from . import headings
from .column import Coder, Column
from .typed_values import cell_text

HEAD_ROWS = 50
LARGEST_CELL = 10_000_000
Batch = Sequence[pa.Array | pa.ChunkedArray]
Loader = Callable[[list[int]], list[Column]]


class Table:
    """Columns are known by position, since names may be blank or repeated.

    Attributes:
        name: What messages call the table.
        header: The columns' names.
        first_row: The number that a person would give the first row of data, or None where rows have no numbers.
        remarks: What a person should know about how the table was read.
        folder: The data set that it is a part of, if any.
        typed: Where the source has types, what gives a column as it stands there.
        numeric: The columns that hold numbers rather than text, in a table that was passed in memory.
        added, parts: The columns made from others, and for each of those others, the columns that now stand for it.
        platform: The export that the table was gathered from, if it was.
        scope: The job or workflow that its items and questions belong to, if the export says.
        flags_used: Whether the flags that name columns were about that export, and not about this table.
    """

    def __init__(self, name: str, header: Iterable[Any], load: Loader, first_row: int | None = 1) -> None:
        self.name = name
        # pandas gives these names to columns that had none.
        self.header = [re.sub(r"^(Unnamed: \d+|__index_level_\d+__)$", "", cell_text(cell).strip()) for cell in header]
        self.first_row = first_row
        self.remarks: list[str] = []
        self.folder: Path | None = None
        self.typed: Callable[[int], Any] | None = None
        self.numeric: set[int] = set()
        self.added: dict[int, Column] = {}
        self.parts: dict[int, list[int]] = {}
        self.platform: str | None = None
        self.flags_used, self.scope = False, ""
        self._load = load
        self._loaded: dict[int, Column] = {}

    @property
    def numbered(self) -> bool:
        """Whether the columns have numbers for names, as they do without a header."""
        return self.header == [str(column + 1) for column in range(len(self.header))]

    def load(self, columns: Iterable[int | None]) -> None:
        """Read several columns in one pass over the source."""
        if wanted := sorted({column for column in columns if column is not None} - {*self._loaded, *self.added}):
            self._loaded.update(zip(wanted, self._load(wanted), strict=True))
        for own in (self._loaded[column] for column in wanted if self._loaded[column].names.nbytes > LARGEST_CELL):
            large = to_numpy(pc.binary_length(own.names)) > LARGEST_CELL
            if large.any():
                self.refuse(large[own.codes], f"a cell holds over {LARGEST_CELL:,} bytes: check the quotes around it")

    def release(self) -> None:
        """Free the columns that were read."""
        self._loaded.clear()

    def __getitem__(self, column: int) -> Column:
        self.load([column])
        return self.added[column] if column in self.added else self._loaded[column]

    def add(self, name: str, values: Column, instead_of: Iterable[int] = ()) -> int:
        """A further column."""
        self.added[column := len(self.header)] = values
        self.header.append(name)
        for source in instead_of:
            self.parts.setdefault(source, []).append(column)
        return column

    def error(self, message: str, row: int | None = None) -> InputError:
        place = "" if row is None or self.first_row is None else f", row {self.first_row + row}"
        return InputError(f"{self.name}{place}: {message}")

    def refuse(self, rows: np.ndarray, message: str) -> None:
        """Raise for the first row of a mask, if it has any."""
        if rows.any():
            others = int(rows.sum()) - 1
            raise self.error(message + (f" ({others:,} more like it)" if others else ""), int(rows.argmax()))

    def listing(self, columns: Iterable[int] | None = None) -> str:
        return headings.listing(self.header if columns is None else [self.header[column] for column in columns])

    def missing(self, what: str, way_out: str) -> InputError:
        return self.error(f"no {what} column among {self.listing()}: {way_out}")

    def called(self, name: str) -> int | None:
        """The column of that name: as typed if there is one, else in any case and punctuation."""
        name = str(name).strip()
        found = [column for column, cell in enumerate(self.header) if cell == name]
        if not found and headings.key(name):
            found = [column for column, cell in enumerate(self.header) if headings.key(cell) == headings.key(name)]
        return self.only(found, f"{name!r}", "rename or delete all but one")

    def given(self, name: str | None, flag: str) -> int | None:
        """The column that the user named with a flag, if any. An export's prefix may be left off."""
        if name is None or self.flags_used:
            return None
        column = self.called(name)
        if column is None:
            found = [c for c in self.others() if headings.split_prefix(self.header[c])[1] == headings.key(str(name))]
            # Toloka has the gold of an answer under the answer's own name.
            found = [c for c in found if headings.split_prefix(self.header[c])[0] != "golden"] or found
            column = self.only(found, repr(name), f"give {flag} the whole name")
        if column is None:
            raise self.missing(repr(name), f"check {flag}")
        return column

    def find(self, role: headings.Tiers, what: str, way_out: str, besides: Sequence[int | None] = ()) -> int | None:
        """The column with the most usual name for a role."""
        keys = {column: headings.key(cell) for column, cell in enumerate(self.header) if column not in besides}
        for tier in role:
            if found := [column for column in keys if keys[column] in tier]:
                return self.only(found, f"the {what}", way_out)
        return None

    def others(self, *taken: int | None) -> list[int]:
        """The named columns beside these."""
        return [column for column, cell in enumerate(self.header) if cell and column not in taken]

    def distinct(self, columns: Sequence[int]) -> list[int]:
        """Without the columns that are empty or copy an earlier one, as spreadsheets leave them."""
        if len(columns) < 2:
            return list(columns)
        self.load(columns)
        kept: list[int] = []
        for column in columns:
            if not self[column].blank().all() and not any(self[column].same_as(self[other]) for other in kept):
                kept.append(column)
        return kept or [columns[0]]

    def only(self, candidates: Sequence[int], what: str, way_out: str) -> int | None:
        """The one column among candidates, or None if there are none."""
        candidates = self.distinct(candidates)
        if len(candidates) > 1:
            raise self.error(f"several columns could be {what} ({self.listing(candidates)}): {way_out}")
        return candidates[0] if candidates else None


def code(batches: Iterable[Batch], width: int) -> list[Column]:
    """A stream of batches, each of ``width`` arrays, as coded columns."""
    coders = [Coder() for _ in range(width)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        # The columns of one batch are coded while the next is read.
        adding: Iterable[None] = ()
        for batch in batches:
            list(adding)
            adding = pool.map(Coder.add, coders, batch)
        list(adding)
        return list(pool.map(Coder.finish, coders))


def from_columns(name: str, header: Iterable[Any], values: Callable[[int], Any], first_row: int | None = 1) -> Table:
    """A table in memory. ``values(position)`` gives a column as Arrow or as Python values."""

    def as_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
        return column if isinstance(column, pa.Array | pa.ChunkedArray) else strings(list(map(cell_text, column)))

    table = Table(name, header, lambda wanted: code([[as_arrow(values(c)) for c in wanted]], len(wanted)), first_row)
    table.typed = values
    return table


def split_header(rows: Sequence[Sequence[str]], header: bool | None) -> tuple[list[str], int]:
    """The columns' names and how many rows precede the data, from the first rows of a sheet or a text file.

    Titles and export details above a table are narrower than it. ``header=None`` expects no header but takes one
    that has the usual names.
    """
    filled = [[column for column, cell in enumerate(row) if cell.strip()] for row in rows]
    widths = Counter(row[-1] + 1 for row in filled if len(row) > 1) or Counter(row[-1] + 1 for row in filled if row)
    if not widths:
        return [], 0
    usual = max(widths, key=lambda width: (widths[width], width))
    top = next(i for i, row in enumerate(filled) if row and row[-1] + 1 >= usual and len(row) >= min(2, max(widths)))
    if header is not False and not headings.is_a(headings.ITEM, rows[top][0]):
        top = next((i for i, row in enumerate(rows[: top + 8]) if headings.is_header(row)), top)
    elif header is not False:
        top = next((i for i, row in enumerate(rows[:top]) if headings.is_header(row)), top)
    if header or (header is None and headings.is_header(rows[top])):
        return list(rows[top]), top + 1
    # With no header to go by, a narrow first row may be data with a blank label.
    return [str(column + 1) for column in range(max(map(len, rows)))], 0
