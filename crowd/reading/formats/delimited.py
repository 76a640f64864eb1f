"""CSV and its kin.

Arrow streams a regular file, a row to a line. It rejects short rows, and lets an unclosed quote swallow the
rows below, so any other file goes to Python's strict parser, which is slower and can name the row at fault.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...data.arrow import strings
from ...errors import InputError
from .. import headings
from ..column import Column
from ..table import HEAD_ROWS, Batch, Table, code, split_header
from .files import open_bytes, read_text

SEPARATORS = ",\t;|"
BLOCK_BYTES = 8 << 20
HEAD_BYTES = 1 << 18
BATCH_ROWS = 1 << 16


class Irregular(Exception):
    """The file is not one that Arrow can be trusted with."""


def open_delimited(path: Path, header: bool | None, encoding: str | None) -> Table:
    file = _Delimited(path, header, encoding)
    table = Table(str(path), file.header, file.load, file.skipped + 1)
    table.remarks = file.remarks
    return table


class _Delimited:
    def __init__(self, path: Path, header: bool | None, encoding: str | None) -> None:
        csv.field_size_limit(2**31 - 1)
        self.path, self.encoding = path, encoding
        self.text: str | None = None
        self.remarks: list[str] = []
        head = self._head()
        self.separator = max(SEPARATORS, key=lambda separator: _fit(_first_rows(head, separator)))
        rows = _first_rows(head, self.separator)
        self.header, self.skipped = split_header(rows, header)
        # Arrow would keep the quotes of a value that follows a space, and it skips lines, not rows.
        wrapped = any("\n" in cell for row in rows[: self.skipped] for cell in row)
        self.regular = not wrapped and f'{self.separator} "' not in head

    def _head(self) -> str:
        with open_bytes(self.path) as stream:
            raw = stream.read(HEAD_BYTES)
        head = raw.decode("utf-8-sig", errors="replace")
        # The last character may only have been cut in two.
        if "\ufffd" in head[:-1] or b"\0" in raw[:4]:
            return self._text()[:HEAD_BYTES]
        return head

    def _text(self) -> str:
        if self.text is None:
            self.text, remarks = read_text(self.path, self.encoding)
            self.remarks += remarks
        return self.text

    def load(self, wanted: list[int]) -> list[Column]:
        return list(map(_unescaped, self._coded(wanted)))

    def _coded(self, wanted: list[int]) -> list[Column]:
        if self.regular:
            try:
                return code(self._arrow_batches(wanted), len(wanted))
            except (Irregular, pa.ArrowInvalid):
                self.regular = False
        return code(self._strict_batches(wanted), len(wanted))

    def _arrow_batches(self, wanted: list[int]) -> Iterator[Batch]:
        columns = [str(column) for column in range(len(self.header))]
        parse = pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False)
        convert = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()), include_columns=[columns[column] for column in wanted]
        )
        skip = self.skipped
        for block, quoted in self._blocks():
            options = pyarrow.csv.ReadOptions(column_names=columns, skip_rows=skip)
            batch = pyarrow.csv.read_csv(pa.BufferReader(block), options, parse, convert)
            if quoted and not _row_a_line(np.frombuffer(block, np.uint8), skip + batch.num_rows):
                raise Irregular
            skip = 0
            yield batch.columns

    def _blocks(self) -> Iterator[tuple[memoryview, bool]]:
        """Whole lines, many at a time, and whether they hold a quote."""
        # One buffer serves every block: fresh memory costs more than reading into it.
        view = memoryview(data := bytearray(min(BLOCK_BYTES, 4 * HEAD_BYTES + self.path.stat().st_size)))
        size = 0
        with open_bytes(self.path) if self.text is None else io.BytesIO(self.text.encode()) as stream:
            while size := size + stream.readinto(view[size:]):
                end = data.rfind(b"\n") + 1 if size == len(data) else size
                if not end:
                    raise Irregular
                yield view[:end], data.find(b'"', 0, end) >= 0
                size -= end
                view[:size] = view[end : end + size]

    def _strict_batches(self, wanted: list[int]) -> Iterator[Batch]:
        rows = islice(self._strict_rows(), self.skipped, None)
        while batch := list(islice(rows, BATCH_ROWS)):
            yield [strings([row[column] for row in batch]) for column in wanted]

    def _strict_rows(self) -> Iterator[list[str]]:
        """Every row, those of the data padded to the header's width."""
        text, width = self._text(), len(self.header)
        number = last = 0
        narrowest = width
        try:
            for number, row in enumerate(_parser(text, self.separator, strict=True), 1):
                if number > self.skipped:
                    if len(row) > width and "".join(row[width:]).strip():
                        raise InputError(
                            f"{self.path}, row {number}: {len(row)} cells under a header of {width}: "
                            f"put quotes around a value that holds {self.separator!r}, or name every column"
                        )
                    if self.separator == "\t" and any(
                        0 < own.count("\t") == (width - 1) * own.count("\n") for own in row
                    ):
                        raise InputError(
                            f"{self.path}, row {number}: a quote opens a value that takes in the rows below: "
                            "put quotes around that value, and double the quote inside it"
                        )
                    narrowest, last = min(narrowest, last or width), len(row)
                    if last < width:
                        row += [""] * (width - last)
                yield row
        except csv.Error:
            raise InputError(
                f"{self.path}, row {number + 1}: a quote is unclosed, or closed in the middle of a value: "
                "close it, and double any quote inside a value"
            ) from None
        if 0 < last < narrowest and text.rstrip(" ")[-1] not in "\r\n":
            raise InputError(
                f"{self.path}, row {number}: the file ends in the middle of a row, so it looks truncated: "
                "export it again, or complete the row"
            )


def _unescaped(column: Column) -> Column:
    """Without the apostrophe that keeps a spreadsheet from running text such as ``+ve``."""
    if not pc.any(pc.starts_with(column.names, "'")).as_py():
        return column
    return column.cleaned(pc.replace_substring_regex(column.names, r"^'('*\s*[=+\-@])", r"\1"))


def _parser(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    spaced = f'{separator} "' in text or f'{separator}  "' in text
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=strict)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    return list(islice(_parser(head, separator, strict=False), HEAD_ROWS))


def _fit(rows: list[list[str]]) -> tuple[bool, int, int]:
    """How well a separator explains the first rows: a known header, then many rows of one width, then that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return any(map(headings.is_header, rows[:10])), count, width


def _row_a_line(data: np.ndarray, rows: int) -> bool:
    lines = np.count_nonzero(data[:-1] == ord("\n")) + 1
    return bool(lines == rows and np.count_nonzero(data == ord('"')) % 2 == 0)
