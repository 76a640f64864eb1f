"""Answers that are packed into one cell, or spread over several, as a column for each."""

import json
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import strings, to_numpy
from .. import cells
from ..column import Column
from ..table import Table
from ..typed_values import cell_text


def unpacked(table: Table, columns: list[int]) -> list[int]:
    """These columns, with each whose cells are records replaced by a new column for each field."""
    for column in (column for column in columns if column not in table.parts):
        own = table[column]
        if not to_numpy(pc.match_substring_regex(own.names, r"""^\[?\s*\{\s*["']""")).any():
            continue
        texts = own.names.to_pylist()
        records = [_fields(cells.structured(text)) for text in texts]
        if any(records) and all(
            record or text in ("", "[]", "{}") for record, text in zip(records, texts, strict=True)
        ):
            # MTurk's new forms put all their answers in one column of this name.
            prefix = table.header[column].removesuffix(".taskAnswers")
            for field in sorted({field for record in records for field in record}):
                values = strings([answer_text(record.get(field)) for record in records])
                table.add(f"{prefix}.{field}", own.renamed(values), [column])
    return list(dict.fromkeys(part for column in columns for part in table.parts.get(column, [column])))


def regrouped(table: Table, columns: list[int]) -> list[int]:
    """These columns, with ticks such as ``Answer.pet.cat`` and ``Answer.pet.dog`` as one ``Answer.pet``."""
    groups: dict[str, list[int]] = {}
    for column in (column for column in columns if column not in table.parts):
        if table.header[column].count(".") > 1 and table[column].among("true", "false", "").all():
            groups.setdefault(".".join(table.header[column].split(".")[:2]), []).append(column)
    for name in groups:
        members = [c for c in columns if table.header[c].startswith(f"{name}.")]
        members = [c for c in members if table[c].among("true", "false", "").all()]
        if len(members) > 1:
            options = np.array([table.header[column][len(name) + 1 :] for column in members])
            ticks = np.column_stack([table[c].among("true") + 2 * table[c].blank() for c in members])
            patterns, codes = np.unique(ticks, axis=0, return_inverse=True)
            texts = [
                "" if (own == 2).all() else answer_text(sorted(set(options[own == 1].tolist()))) for own in patterns
            ]
            table.add(name, Column.of(strings(texts))[codes.ravel()], members)
    return list(dict.fromkeys(part for column in columns for part in table.parts.get(column, [column])))


def answer_text(value: Any) -> str:
    """An answer as a cell, in which an empty list stays an answer: that none applies."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return cell_text(value)


def _fields(value: Any) -> dict[str, Any]:
    """The answers in a record by name, through any records inside it. Nothing, if the value is one answer."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not isinstance(value, dict) or cells.answers_of(value) is not None or cells.spans_of(value) is not None:
        return {}
    found: dict[str, Any] = {}
    for name, own in value.items():
        found |= {f"{name}.{inner}": part for inner, part in _fields(own).items()} or {str(name): own}
    return found
