"""Exports whose judgments lie inside their cells, gathered into a table with a row for each item and worker."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ....errors import InputError
from ...table import Table, from_columns
from ..roles import Layout, prefixed
from ..unpacking import answer_text

OWN = ("item", "worker", "text", "left out")


class Response(NamedTuple):
    """One worker's ``answers`` about one item, by question, and why they are ``left_out`` if they are."""

    item: Any
    worker: Any
    answers: Mapping[str, Any]
    text: Any = None
    left_out: str = ""


def gathered(name: str, platform: str, responses: Iterable[Response]) -> Table:
    rows = list(responses)
    questions = list({question: None for row in rows for question in row.answers})
    if not questions:
        raise InputError(f"{name}: this {platform} export holds no answers: export it again once there are some")

    def column(at: int) -> list[Any]:
        if at < len(OWN):
            return [getattr(row, OWN[at].replace(" ", "_")) for row in rows]
        return [answer_text(row.answers.get(questions[at - len(OWN)])) for row in rows]

    table = from_columns(name, [*OWN, *(f"answer.{question}" for question in questions)], column, None)
    table.platform = platform
    return table


def layout(table: Table) -> Layout | None:
    if table.platform is None:
        return None
    left_out = {reason: table[3].equals(reason) for reason in table[3].names.to_pylist() if reason}
    answers = [column for column in prefixed(table, "answer") if column not in table.added]
    return Layout(
        table.platform, [0], 1, answers, inputs=[2], left_out=left_out, each_a_question=True, blank_is_none=False
    )
