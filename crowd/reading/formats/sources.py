"""Whatever a user passes, as tables."""

import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from factorgraph.partitions import here

from ...data.arrow import to_arrow
from ...errors import InputError
from .. import headings
from ..column import Column
from ..layouts.exports import reshaped, sagemaker
from ..notes import Notes
from ..options import ReadOptions
from ..table import Batch, Table, code, from_columns
from .delimited import open_delimited
from .files import check_archive, open_bytes
from .folders import PARQUET, named, parts_in
from .json_records import from_mapping, from_records, json_values, open_json
from .workbook import open_workbook

T = TypeVar("T")
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BATCH_ROWS = 1 << 20


def read_each(
    source: Any, role: str, options: ReadOptions, notes: Notes, extract: Callable[[Table], T], release: bool = True
) -> list[T]:
    """What ``extract`` makes of each table of a source. ``role`` is the argument that it was passed as.

    A source may be a table that is open already, which is then released unless it is to be read again.
    """
    results, headers = [], dict[Path, list[str]]()
    for number, (part, folder, said) in enumerate(own for each in _parts(source, role) for own in _files(each)):
        # Each partition reads its share of the files, but all read what is known of the workers.
        if role != "workers" and not isinstance(part, Table) and number % here().count != here().number:
            continue
        with _named_failures(part if isinstance(part, Path) else part.name if isinstance(part, Table) else role):
            table = _open_path(part, role, options) if isinstance(part, Path) else _open_object(part, role)
            if not table.header and folder:
                continue
            if not table.header:
                raise table.error("it is empty: give a table with a header and at least one row")
            if folder and sorted(headers.setdefault(folder, table.header)) != sorted(table.header):
                raise table.error(f"its columns are not those of the other parts of {folder}: name the files to read")
            table.folder = folder or table.folder
            table = reshaped(table, options) if role == "labels" and table is not part else table
            table.remarks += said
            results.append(extract(table))
        notes.remarks += [own.replace(table.name, str(table.folder or table.name)) for own in table.remarks]
        if table is part and release:
            table.release()
    return results


def _parts(source: Any, role: str) -> list[Any]:
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser()]
    if not isinstance(source, list | tuple):
        return [source]
    if not source and here().count > 1:
        return []
    if not source:
        raise InputError(f"{role} is an empty list: give at least one file or table")
    if isinstance(source[0], dict | list | tuple):
        return [source]
    parts = [part for each in source for part in _parts(each, role)]
    return list({part.resolve() if isinstance(part, Path) else id(part): part for part in parts}.values())


@contextmanager
def _named_failures(name: Path | str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file: check the path") from None
    except PermissionError:
        raise InputError(f"{name}: no permission to read it: change its permissions, or close it elsewhere") from None
    except RecursionError:
        raise InputError(f"{name} has lists or objects nested hundreds of levels deep: flatten them") from None
    except MemoryError:
        raise
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name} cannot be read and may be truncated ({cause}): export or copy it again") from None


def _files(part: Any) -> list[tuple[Any, Path | None, list[str]]]:
    """A folder as its files, each beside it and what to say of it. One machine reads Parquet parts as one table."""
    if not isinstance(part, Path) or not part.is_dir() or sagemaker.response_files(part):
        return [(part, None, [])]
    files, others = parts_in(part)
    said = [f"{part} holds files that are no parts, and were not read: {named(others, part)}."] if others else []
    whole = here().count == 1 and PARQUET.search(files[0].name)
    return [(part, None, said)] if whole else [(own, part, said) for own in files]


def _open_path(path: Path, role: str, options: ReadOptions) -> Table:
    if path.is_dir() and (files := sagemaker.response_files(path)):
        return sagemaker.read(str(path), ((file, json_values(file, options.encoding)[0]) for file in files))
    if path.is_dir():
        return _open_parquet(path, parts_in(path)[0])
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice: save it to a file first")
    with open_bytes(path) as stream:
        start = stream.read(256)
    # --no-header is about the labels: the other files may still have one.
    header = options.header or (False if role == "labels" else None)
    if start.startswith(b"PAR1") and b"\x15" in start or path.suffix.lower() == ".parquet":
        return _open_parquet(path, [path])
    if start.startswith(b"ARROW1"):
        return _in_memory(pa.ipc.open_file(str(path)).read_all(), path)
    if start.startswith(WORKBOOK_MARKS):
        if zipfile.is_zipfile(path):
            check_archive(path)
        return open_workbook(path, role, header, options.sheet if role == "labels" else None)
    opening = start.translate(None, b"\0\xef\xbb\xbf\xff\xfe \t\r\n")
    if opening.startswith((b'{"', b"[{")) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return open_json(path, options.encoding)
    return open_delimited(path, header, options.encoding)


def _open_parquet(path: Path, parts: list[Path]) -> Table:
    import pyarrow.parquet as pq

    # Some writers give a part with no rows no columns either.
    parts = [part for part in parts if len(parts) == 1 or pq.read_metadata(part).num_rows] or parts[:1]
    header = pq.read_schema(parts[0]).names

    def batches(wanted: list[str]) -> Iterator[Batch]:
        for part in parts:
            with (
                _named_failures(part),
                pq.ParquetFile(part, pre_buffer=False, buffer_size=1 << 20, read_dictionary=_coded(part)) as file,
            ):
                if absent := set(wanted) - set(file.schema_arrow.names):
                    raise InputError(
                        f"{part} lacks {headings.listing(sorted(absent))}: give all parts the same columns"
                    )
                for batch in file.iter_batches(BATCH_ROWS, columns=wanted):
                    yield [batch.column(name) for name in wanted]

    def load(wanted: list[int]) -> list[Column]:
        return code(batches([header[column] for column in wanted]), len(wanted))

    if len(set(header)) < len(header):
        return _in_memory(pa.concat_tables(pq.ParquetFile(part).read() for part in parts), path)
    table = Table(str(path), header, load)
    table.typed = lambda column: pa.chunked_array([own for (own,) in batches([header[column]])])
    return table


def _coded(part: Path) -> list[str]:
    """The columns that a Parquet file stores as codes, which can be read without hashing each row's text."""
    import pyarrow.parquet as pq

    stored = pq.read_metadata(part)
    columns = [stored.row_group(0).column(at) for at in range(stored.num_columns if stored.num_row_groups else 0)]
    few = (own for own in columns if own.has_dictionary_page and own.total_uncompressed_size < 3.5 * own.num_values)
    return [own.path_in_schema for own in few if own.physical_type == "BYTE_ARRAY" and "." not in own.path_in_schema]


def _in_memory(table: pa.Table, path: Path) -> Table:
    return from_columns(str(path), table.column_names, table.column)


def _open_object(source: Any, name: str) -> Table:
    pandas = sys.modules.get("pandas")
    if isinstance(source, Table):
        return source
    if pandas and isinstance(source, pandas.Series):
        return _open_frame(
            source.rename_axis("item").to_frame("label") if source.index.nlevels == 1 else source.to_frame("label"),
            name,
        )
    if pandas and isinstance(source, pandas.DataFrame):
        return _open_frame(source, name)
    if isinstance(source, np.ndarray) and name == "labels":
        return _open_matrix(source)
    if isinstance(source, Mapping):
        return from_mapping(name, source)
    if isinstance(source, list | tuple):
        if not isinstance(source[0], dict):
            fields = ("item", "worker", "label") if name == "labels" else ("item", "label")
            source = [dict(zip(fields, row, strict=True)) if len(row) == len(fields) else row for row in source]
        return from_records(name, source)
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"{name} is a {type(source).__name__}: give a path, a DataFrame or an Arrow-compatible table")
    table = pa.RecordBatchReader.from_stream(source).read_all()
    opened = from_columns(name, table.column_names, table.column)
    kinds = enumerate(table.schema.types)
    opened.numeric = {column for column, kind in kinds if pa.types.is_integer(kind) or pa.types.is_boolean(kind)}
    return opened


def _open_matrix(matrix: np.ndarray) -> Table:
    """Snorkel's label matrix: a row for each item and a column for each rule, with -1 for silence."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "iuf":
        raise InputError("labels as an array must be numbers, with a row for each item and a column for each worker")
    item, worker = np.nonzero((matrix != -1) & (matrix == matrix))
    silent = np.flatnonzero(np.bincount(item, minlength=len(matrix)) == 0)
    columns = [to_arrow(own) for own in (np.append(item, silent), worker, matrix[item, worker])]
    columns[1:] = (pa.chunked_array([own, pa.nulls(len(silent), own.type)]) for own in columns[1:])
    table = from_columns("labels", ["item", "worker", "label"], columns.__getitem__, None)
    table.numeric = {0, 1, 2}
    return table


def _open_frame(frame: Any, name: str) -> Table:
    index = frame.index
    if any(level is not None for level in index.names) or type(index).__name__ != "RangeIndex":
        frame = frame.rename_axis([level or "" for level in index.names]).reset_index(allow_duplicates=True)

    def values(column: int) -> Any:
        series = frame.iloc[:, column]
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            # Arrow has no type for a column of mixed Python values.
            return series.astype(object).where(series.notna(), None)

    opened = from_columns(name, frame.columns, values)
    opened.numeric = {column for column, dtype in enumerate(frame.dtypes) if dtype.kind in "iufb"}
    return opened
