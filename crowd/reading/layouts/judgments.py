"""One table's judgments, still in the table's own names."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import strings, to_numpy
from ..column import Column, stack
from ..headings import listing
from ..table import Table
from .side_values import Facts


@dataclass
class Judgments:
    """Rows that count. The names of ``item`` also hold the items whose rows were all left out."""

    item: Column
    worker: Column
    label: Column
    gold: list[Facts] = field(default_factory=list)
    text: list[Facts] = field(default_factory=list)
    topic: list[Facts] = field(default_factory=list)

    @classmethod
    def stacked(cls, parts: Sequence[Judgments]) -> Judgments:
        return cls(
            stack([part.item for part in parts]),
            stack([part.worker for part in parts]),
            stack([part.label for part in parts]),
            [facts for part in parts for facts in part.gold],
            [facts for part in parts for facts in part.text],
            [facts for part in parts for facts in part.topic],
        )

    def release(self) -> None:
        """Free the rows, which at a hundred million take over a gigabyte."""
        self.item = self.worker = self.label = stack([])


def single_answers(table: Table, column: int, counted: np.ndarray | None, separator: str | None = None) -> Column:
    """A column of answers with lists of one choice unwrapped. Several choices in a counted row are an error."""
    answers = table[column]
    suspect = to_numpy(pc.match_substring_regex(answers.names, r"""^(\[|\{"choices")|[|\n]"""))
    if not suspect.any():
        return answers
    texts = answers.names.to_pylist()
    several = np.zeros(len(texts), bool)
    for code in np.flatnonzero(suspect):
        choices = _choices(texts[code], separator)
        several[code] = len(choices) > 1
        if not several[code]:
            texts[code] = "".join(choices).strip()
    rows = several[answers.codes] if counted is None else several[answers.codes] & counted
    table.refuse(
        rows,
        f"{listing([answers.at(int(rows.argmax()))])} in {table.listing([column])} is a multi-select answer: "
        "keep one choice, or make each choice a yes/no item of its own",
    )
    return answers.renamed(strings(texts))


def _choices(answer: str, separator: str | None) -> list[str]:
    try:
        # pandas saves a list in a CSV cell with single quotes.
        value = json.loads(answer.replace("'", '"') if answer[:2] == "['" else answer, parse_float=str, parse_int=str)
    except ValueError:
        return answer.split(separator) if separator else [answer]
    choices = value.get("choices") if isinstance(value, dict) else value
    return list(map(str, choices)) if isinstance(choices, list) else [answer]
