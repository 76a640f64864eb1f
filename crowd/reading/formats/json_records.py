"""JSON, JSON Lines and lists of dictionaries."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...errors import InputError
from ..headings import is_header, listing
from ..layouts.exports import label_studio, sagemaker
from ..layouts.unpacking import answer_text
from ..table import HEAD_ROWS, Table, from_columns
from .files import open_bytes, read_text

# Numbers stay as typed: 1.10 is not 1.1.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
PLAIN = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
HEAD_BYTES = 1 << 18
SPACE = re.compile(r"\s*")


def open_json(path: Path, encoding: str | None) -> Table:
    return _flat_lines(path, encoding) or _any_json(path, encoding)


def _flat_lines(path: Path, encoding: str | None) -> Table | None:
    """JSON Lines through Arrow, if every line has the plain fields of the first ones, with values of the same types."""
    import pyarrow.json

    with open_bytes(path) as stream:
        lines = stream.read(HEAD_BYTES).split(b"\n")[:-1][:HEAD_ROWS]
    try:
        records, kinds = [json.loads(line) for line in lines if line.strip()], dict[str, Any]()
        for name, value in (field for record in records for field in record.items()):
            kinds[name] = kinds.get(name) if value is None or kinds.get(name) == pa.float64() else PLAIN[type(value)]
        schema = pa.schema({name: kind or pa.string() for name, kind in kinds.items()})
        if len(records) < 2 or {"data", "id"} <= kinds.keys():
            return None
        with open_bytes(path) as stream:
            parse = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
            table = pyarrow.json.read_json(stream, parse_options=parse)
        table.validate(full=True)
    except (ValueError, KeyError, AttributeError, RecursionError):
        return None
    # Only Python's reader keeps a fraction as it was typed, so it serves such a column, if that is asked for.
    typed = cache(lambda: json_values(path, encoding)[0])

    def column(at: int) -> Any:
        return [own.get(schema.names[at]) for own in typed()] if schema.types[at] == pa.float64() else table.column(at)

    return from_columns(str(path), schema.names, column)


def _any_json(path: Path, encoding: str | None) -> Table:
    values, remarks = json_values(path, encoding)
    lone = values[0] if len(values) == 1 and isinstance(values[0], dict) else None
    if sagemaker.is_response(values):
        table = sagemaker.read(str(path), [(path, values)])
    elif lone is not None and (_is_columns(lone) or _is_labelling(lone) or _is_nested(lone)):
        table = from_mapping(str(path), lone)
    else:
        table = from_records(str(path), values)
    table.remarks += remarks
    return table


def json_values(path: Path, encoding: str | None) -> tuple[list[Any], list[str]]:
    """The elements of a JSON list, or the values on a file's lines, and the remarks of ``read_text``."""
    text, remarks = read_text(path, encoding)
    text, at, values = text.rstrip(), 0, []
    try:
        while at < len(text):
            value, at = DECODER.raw_decode(text, SPACE.match(text, at).end())  # type: ignore[union-attr]
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: invalid or truncated JSON ({error.msg}): mend it or export it again"
        ) from None
    return values, remarks


def from_records(name: str, records: Sequence[Any]) -> Table:
    header: dict[Any, Any] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number}: expected an object with named fields, such as item and label")
        header |= record
    if {"data", "id"} <= header.keys() and header.keys() & {"annotations", "completions"}:
        table = from_records(name, label_studio.annotation_rows(name, records))
        table.first_row = None
        return table
    fields = list(header)
    return from_columns(name, fields, lambda column: [record.get(fields[column]) for record in records])


def from_mapping(name: str, mapping: Mapping[Any, Any]) -> Table:
    """A dictionary of columns, one from item to label, or one of those for each judge."""
    if _is_nested(mapping):
        return _from_nested(name, mapping)
    if not _is_columns(mapping):
        return from_columns(name, ["item", "label"], [list(mapping), list(mapping.values())].__getitem__)
    if len(set(map(len, mapping.values()))) > 1:
        raise InputError(f"{name}: the columns differ in length: give each a value for every row")
    return from_columns(name, mapping, list(mapping.values()).__getitem__)


def _from_nested(name: str, mapping: Mapping[Any, Any]) -> Table:
    inner = list({key: None for own in mapping.values() for key in own})
    if is_header(map(str, mapping)):
        # pandas writes a table as a dictionary of columns, each from row to value.
        return from_mapping(name, {column: [own.get(row) for row in inner] for column, own in mapping.items()})
    rows = [(judge, item, answer_text(own)) for judge, answers in mapping.items() for item, own in answers.items()]
    # With more judges than items, it may well be the other way round, and the user must say.
    header = ["worker", "item"] if len(mapping) <= len(inner) else ["outer key", "inner key"]
    table = from_columns(name, [*header, "label"], lambda column: [row[column] for row in rows], None)
    if header[0] == "worker":
        table.remarks.append(
            f"{name}: the workers are {listing(map(str, mapping), 3)}. If those are items, "
            "give --item-column worker --worker-column item."
        )
    return table


def _is_nested(mapping: Mapping[Any, Any]) -> bool:
    return bool(mapping) and all(isinstance(value, dict) for value in mapping.values())


def _is_labelling(mapping: Mapping[str, Any]) -> bool:
    """Whether a lone JSON object maps items to labels, and is not one record."""
    return not is_header(mapping) and not any(isinstance(value, dict) for value in mapping.values())


def _is_columns(mapping: Mapping[Any, Any]) -> bool:
    return all(hasattr(value, "__len__") and not isinstance(value, str | dict) for value in mapping.values())
