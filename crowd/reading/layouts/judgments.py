"""One table's judgments, still in the table's own names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import strings, to_numpy
from .. import cells, headings
from ..column import Column, stack
from ..table import Table
from .side_values import Facts

LONGEST_LABEL = 100_000


@dataclass
class Judgments:
    """Rows that count. The names of ``item`` also hold the items whose rows were all left out."""

    item: Column
    worker: Column
    label: Column
    gold: list[Facts] = field(default_factory=list)
    text: list[Facts] = field(default_factory=list)
    topic: list[Facts] = field(default_factory=list)
    places: list[Facts] = field(default_factory=list)
    """For spans, the rows that they stand in."""

    source: str = ""
    keys: Column | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    """From an export that has them: each judgment's own id, and other names of the workers."""

    scope: str = ""
    per_file: bool = False
    """The job that the answers belong to, and whether the worker is named after the file."""

    @classmethod
    def stacked(cls, parts: Sequence[Judgments]) -> Judgments:
        return cls(
            stack([part.item for part in parts]),
            stack([part.worker for part in parts]),
            stack([part.label for part in parts]),
            [facts for part in parts for facts in part.gold],
            [facts for part in parts for facts in part.text],
            [facts for part in parts for facts in part.topic],
            [facts for part in parts for facts in part.places],
        )

    def place_of(self, item: str, text: str) -> str:
        """The start of a message about the first row of an item whose answer holds this text."""
        for own in self.places:
            rows = np.flatnonzero(
                own.ids.equals(item) & own.values.where(lambda names: pc.match_substring(names, text))
            )
            if len(rows):
                return f"{own.source}: " if own.rows is None else f"{own.source}, row {own.rows[rows[0]]}: "
        return ""

    def release(self) -> None:
        """Free the rows, which at a hundred million take over a gigabyte."""
        self.item = self.worker = self.label = stack([])


def span_ends(table: Table) -> tuple[int, int] | None:
    """The columns of a span's start and end, if the table has both."""
    start, end = (table.find(role, "offset", "keep one") for role in (headings.START, headings.END))
    return None if start is None or end is None else (start, end)


def answers_in(
    table: Table, column: int, kind: str | None, counted: np.ndarray | None, separator: str | None = None
) -> Column:
    """A column's answers as the plain text of their kind. An answer that cannot be one in a counted row is an error."""
    if kind in ("rating", "pair"):
        return cells.ratings(table, column, counted)
    if kind == "multi":
        return cells.options(table, column, counted, separator)
    if kind == "span":
        return cells.spans(table, column, counted, span_ends(table))
    return single_answers(table, column, counted, separator)


def with_none(answers: Column, kind: str | None, answered: np.ndarray) -> Column:
    """Among options and spans, a blank in an ``answered`` row is an answer: that none applies."""
    return answers.replaced(answers.blank() & answered, cells.PARTS) if kind in ("multi", "span") else answers


def single_answers(table: Table, column: int, counted: np.ndarray | None, separator: str | None = None) -> Column:
    """A column of answers with lists of one choice unwrapped. Several choices in a counted row are an error."""
    answers = table[column]
    long = to_numpy(pc.utf8_length(answers.names)) > LONGEST_LABEL
    if long.any():
        table.refuse(
            long[answers.codes] & (counted is None or counted),
            f"a label has over {LONGEST_LABEL:,} characters: check the quotes around it",
        )
    suspect = to_numpy(pc.match_substring_regex(answers.names, r"^[\[{]|[|\n#]"))
    if not suspect.any():
        return answers
    texts = answers.names.to_pylist()
    several, packed = np.zeros((2, len(texts)), bool)
    for code in np.flatnonzero(suspect):
        choices = cells.choices(texts[code], separator)
        several[code], packed[code] = len(choices) > 1, cells.is_packed(texts[code])
        if not several[code]:
            texts[code] = "".join(choices).strip()
    cells.refuse(table, column, several, counted, "is a multi-select answer: give --kind multi, or keep one choice")
    cells.refuse(table, column, packed, counted, "is a dictionary or a list, and no label: keep only the answer there")
    return answers.renamed(strings(texts))
