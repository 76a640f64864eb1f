"""Argilla's records: flat, with lists in ``label.responses`` and its ``.users``, or nested in ``responses``."""

from collections.abc import Iterator
from typing import Any

from ... import cells, headings
from ...table import Table
from .gathered import Response, gathered

UNSENT = ("draft", "discarded")


def reshape(table: Table) -> Table | None:
    flat = [name[: -len(".responses.users")] for name in table.header if name.lower().endswith(".responses.users")]
    if not flat and not {"responses", "fields"} <= set(table.header):
        return None
    own = [
        c
        for c, name in enumerate(table.header)
        if ".responses" in name.lower() or name.lower() in ("id", "responses", "fields")
    ]
    table.load([*own, text := table.find(headings.TEXT, "text", "keep one")])
    columns = {table.header[c].lower(): table[c].values().to_pylist() for c in own}
    columns |= {} if text is None else {"text": table[text].verbatim.values().to_pylist()}
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    responses = (own for row, record in enumerate(records) for own in _responses(table, row, record, flat))
    return gathered(table.name, "Argilla", responses)


def _responses(table: Table, row: int, record: dict[str, str], flat: list[str]) -> Iterator[Response]:
    given: list[tuple[str, Any, Any, Any]] = []
    for question in flat:
        values, users, states = (
            record.get(f"{question.lower()}.responses{end}", "") for end in ("", ".users", ".status")
        )
        names = _list(users)
        if len(each := _list(values) if values else [None] * len(names)) != len(names):
            raise table.error(f"the responses to {question!r} and their users differ in number: export it again", row)
        given += zip([question] * len(names), names, each, _list(states) + [None] * len(names), strict=False)
    nested, fields = (cells.structured(record.get(name, "")) for name in ("responses", "fields"))
    for question, own in nested.items() if isinstance(nested, dict) else ():
        given += [(question, one.get("user_id"), one.get("value"), one.get("status")) for one in own or ()]
    answers: dict[tuple[Any, str], dict[str, Any]] = {}
    for question, user, value, state in given:
        answers.setdefault((user, state if state in UNSENT else ""), {})[question] = value
    item, text = record.get("id") or row + 1, fields.get("text") if isinstance(fields, dict) else record.get("text")
    return (Response(item, user, own, text, state) for (user, state), own in answers.items())


def _list(cell: str) -> list[Any]:
    """A list of one plain value has become that value."""
    value = cells.structured(cell)
    return value if isinstance(value, list) else [cell] * bool(cell)
