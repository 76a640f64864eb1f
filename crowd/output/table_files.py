"""Tables as Parquet, or as CSV that opens as no formula."""

import os
import shutil
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.arrow import scalar, strings, to_arrow, to_numpy
from ..errors import InputError
from .folder import replacing

BATCH_ROWS = 1 << 15
EXACT_FROM = 1e4
"""Numbers this large are rare, and may be amounts or times in which every digit counts."""

POWERS = 10.0 ** np.arange(60)
FORMULA = r"^('*\s*[=+\-@]|[\t\r])"
# A signed number, or signs alone, is an ordinary label that no spreadsheet computes.
HARMLESS = r"^([+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?%?|[+-]+)$"
# Spreadsheets in many countries split at semicolons, and some at tabs.
NEEDS_QUOTES = r'[",;\t\r\n]'


def check_format(format: str) -> None:
    if format not in ("csv", "parquet"):
        raise InputError(f"format is {format!r}: use 'csv' or 'parquet'")


def write_table(path: str | Path, batches: pa.Table | Iterable[pa.RecordBatch], threads: int | None = None) -> None:
    """Write a table, or at least one batch, as Parquet if the suffix says so and else as CSV.

    Parquet holds the exact values, with dictionaries as plain columns. In CSV, fractions have seven digits, text that
    a spreadsheet would run gets a leading apostrophe, and nulls and NaN are blank.
    ``threads`` defaults to the cores, up to four.
    """
    if isinstance(batches, pa.Table):
        batches = batches.to_batches() or [
            pa.record_batch([pa.nulls(0, f.type) for f in batches.schema], batches.schema)
        ]
    rest = iter(batches)
    first = next(rest)
    if Path(path).suffix.lower() == ".parquet":
        _write_parquet(Path(path), first.schema, chain([first], rest))
    else:
        _write_csv(Path(path), first.schema, chain([first], rest), threads or min(4, pa.cpu_count()))


def write_new_table(path: str | Path, table: pa.Table) -> None:
    """``write_table`` to a new file whose name says its format. After a failure there is no file."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: tables are written as CSV or Parquet: end the name in .csv or .parquet")
    if os.path.lexists(path):
        raise InputError(f"{path} exists: give the name of a new file")
    with replacing(path) as partial:
        write_table(partial, table)


def join_tables(pieces: Sequence[Path]) -> None:
    """Stream tables with the same columns onto the first, and remove the others."""
    first, *rest = pieces
    if rest and first.suffix == ".parquet":
        import pyarrow.parquet as pq

        with replacing(first) as whole:
            batches = (batch for piece in pieces for batch in pq.ParquetFile(piece).iter_batches())
            _write_parquet(whole, pq.read_schema(first), batches)
    for piece in rest:
        if first.suffix == ".csv":
            with first.open("ab") as file, piece.open("rb") as rows:
                # A heading may hold a line break between its quotes.
                heading = rows.readline()
                while heading.count(b'"') % 2:
                    heading += rows.readline()
                shutil.copyfileobj(rows, file)
        piece.unlink()


def as_arrow(table: Any) -> pa.Table:
    """A DataFrame to write. A column in which questions have values of different types becomes text."""
    table = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    columns = (
        own.astype("string") if own.dtype == object and own.dropna().map(type).nunique() > 1 else own
        for _, own in table.items()
    )
    arrays = [pa.array(own, from_pandas=True) for own in columns]
    return pa.Table.from_arrays(arrays, list(map(str, table.columns)))


def _write_parquet(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    # Written as it is, a dictionary of millions of items would be repeated in every row group.
    plain = pa.schema(f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in schema)
    coded = [field.name for field in plain if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, plain, use_dictionary=coded) as writer:
        for batch in batches:
            columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch.columns]
            writer.write_batch(pa.record_batch(columns, schema=plain))


def _write_csv(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch], threads: int) -> None:
    escaped: dict[int, tuple[pa.Array, pa.Array]] = {}

    def with_escaped_names(position: int, column: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(column.type):
            return column
        if position not in escaped or not _same_memory(escaped[position][0], column.dictionary):
            escaped[position] = column.dictionary, _cells(column.dictionary)
        return pa.DictionaryArray.from_arrays(column.indices, escaped[position][1], safe=False)

    with path.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        file.write(",".join(_cells(strings(schema.names)).to_pylist()).encode() + b"\n")
        pending: deque[Future[pa.Buffer]] = deque()
        for batch in batches:
            columns = [with_escaped_names(*pair) for pair in enumerate(batch.columns)]
            for start in range(0, batch.num_rows, BATCH_ROWS):
                pending.append(pool.submit(_lines, [column.slice(start, BATCH_ROWS) for column in columns]))
                if len(pending) >= 2 * threads - 1:
                    file.writelines([pending.popleft().result(), b"\n"])
        for future in pending:
            file.writelines([future.result(), b"\n"])


def _same_memory(one: pa.Array, other: pa.Array) -> bool:
    def place(array: pa.Array) -> tuple[Any, ...]:
        return array.offset, len(array), *(buffer.address for buffer in array.buffers() if buffer is not None)

    return place(one) == place(other)


def _lines(columns: list[pa.Array]) -> pa.Buffer:
    """Rows as text, with no final line end. Dictionaries are already escaped."""
    cells = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else _cells(c) for c in columns]
    # Arrow's own writer is three times as fast, but takes no cell that has been quoted.
    with suppress(pa.ArrowInvalid):
        table, sink = pa.RecordBatch.from_arrays(cells, [""] * len(cells)), pa.BufferOutputStream()
        pyarrow.csv.write_csv(
            table, sink, pyarrow.csv.WriteOptions(include_header=False, batch_size=4096, quoting_style="none")
        )
        return sink.getvalue()[:-1]
    rows = pc.binary_join_element_wise(*cells, scalar(","), null_handling="replace")
    whole = pa.ListArray.from_arrays(to_arrow(np.array([0, len(rows)], np.int32)), rows)
    return pc.binary_join(whole, scalar("\n"))[0].as_buffer()


def _figures(values: np.ndarray) -> pa.Array:
    """Seven significant digits, except from ``EXACT_FROM`` up. NaN is blank."""
    size = np.abs(values)
    scale = POWERS.take(6 - np.floor(np.log10(np.fmin(size, EXACT_FROM).clip(1e-45))).astype(int))
    with np.errstate(over="ignore", invalid="ignore"):
        text = to_arrow((np.rint(values * scale) / scale).astype(np.float32)).cast(pa.string())
    if (large := ~(size < EXACT_FROM)).any():
        exact = pc.if_else(to_arrow(size == size), to_arrow(values).cast(pa.string()), pa.nulls(len(text), pa.string()))
        text = pc.if_else(to_arrow(large), exact, text)
    return text


def _cells(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return _figures(to_numpy(values.fill_null(scalar("nan").cast(values.type)) if values.null_count else values))
    text = values.cast(pa.string())
    if pa.types.is_primitive(values.type):
        return text
    if pc.any(pc.match_substring_regex(text, f"{FORMULA}|{NEEDS_QUOTES}")).as_py():
        runs = pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, HARMLESS))
        text = pc.if_else(runs, pc.binary_join_element_wise(scalar("'"), text, scalar("")), text)
        quoted = pc.binary_join_element_wise(
            scalar('"'), pc.replace_substring(text, '"', '""'), scalar('"'), scalar("")
        )
        text = pc.if_else(pc.match_substring_regex(text, NEEDS_QUOTES), quoted, text)
    return text
