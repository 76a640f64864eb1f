"""JSON, JSON Lines and lists of dictionaries."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..headings import is_header
from ..layouts.exports import label_studio
from ..table import Table, from_columns
from .files import read_text

# Numbers stay as typed: 1.10 is not 1.1.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
SPACE = re.compile(r"\s*")


def open_json(path: Path, encoding: str | None) -> Table:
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
    if len(values) == 1 and isinstance(values[0], dict) and (_is_columns(values[0]) or _is_labelling(values[0])):
        table = from_mapping(str(path), values[0])
    else:
        table = from_records(str(path), values)
    table.remarks += remarks
    return table


def from_records(name: str, records: Sequence[Any]) -> Table:
    header: dict[Any, Any] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number}: expected an object with named fields, such as item and label")
        header |= record
    if {"annotations", "data", "id"} <= header.keys():
        table = from_records(name, label_studio.annotation_rows(name, records))
        table.first_row = None
        return table
    fields = list(header)
    return from_columns(name, fields, lambda column: [record.get(fields[column]) for record in records])


def from_mapping(name: str, mapping: Mapping[Any, Any]) -> Table:
    """A dictionary of columns, or one from item to label."""
    if not _is_columns(mapping):
        return from_columns(name, ["item", "label"], [list(mapping), list(mapping.values())].__getitem__)
    if len(set(map(len, mapping.values()))) > 1:
        raise InputError(f"{name}: the columns differ in length: give each a value for every row")
    return from_columns(name, mapping, list(mapping.values()).__getitem__)


def _is_labelling(mapping: Mapping[str, Any]) -> bool:
    """Whether a lone JSON object maps items to labels, and is not one record."""
    return not is_header(mapping) and not any(isinstance(value, dict) for value in mapping.values())


def _is_columns(mapping: Mapping[Any, Any]) -> bool:
    return all(hasattr(value, "__len__") and not isinstance(value, str | dict) for value in mapping.values())
