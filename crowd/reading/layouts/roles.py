"""Which columns of a table with a row per judgment mean what."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .. import headings
from ..column import Column
from ..table import Table

MOST_QUESTIONS = 200


@dataclass(frozen=True)
class Layout:
    """Columns by position.

    Attributes:
        platform: The export's name, or None for a plain table.
        item: The columns that together identify an item.
        answers: The columns that could be the label.
        mixed: Whether ``answers`` also holds the task's inputs, because the platform does not mark its answers.
        inputs: The columns that could be the item's text.
        gold: For an answer's column, the column of its gold.
        is_gold: The mask of rows whose own answer is gold.
        left_out: For each reason, the mask of rows that do not count.
        separator: What the platform puts between the choices of a multi-select answer.
        kind: The kind of answer, where the export says which control was used.
        spans: The columns of marked spans beside another answer, which are read only on request.
        question: For each row, the question that it answers.
        each_a_question: Whether all the ``answers`` are read, each as a question.
        blank_is_none: Whether a blank among options or spans says that none applies, and is not a question unasked.
            None says so of spans alone.
        worker_per_file: Whether the worker is the file's name.
        scope: What all the rows ask, where another file may ask something else of the same items.
        keys, aliases: The columns of each judgment's own id, and of another name for its worker.
    """

    platform: str | None
    item: Sequence[int]
    worker: int | None
    answers: Sequence[int]
    mixed: bool = False
    inputs: Sequence[int] = ()
    gold: dict[int, int] = field(default_factory=dict)
    is_gold: np.ndarray | None = None
    left_out: dict[str, np.ndarray] = field(default_factory=dict)
    separator: str | None = None
    spans: Sequence[int] = ()
    kind: str | None = None
    question: Column | None = None
    each_a_question: bool = False
    blank_is_none: bool | None = True
    worker_per_file: bool = False
    keys: int | None = None
    aliases: int | None = None
    scope: str = ""


def prefixed(table: Table, prefix: str) -> list[int]:
    """The columns named like ``Answer.sentiment`` or ``OUTPUT:result``."""
    return [column for column, name in enumerate(table.header) if headings.split_prefix(name)[0] == prefix]


def marked(table: Table, name: str, *words: str) -> np.ndarray:
    """The mask of rows where a column holds one of these words, by default for true. Without the column, False."""
    column = table.called(name)
    # A spreadsheet saves TRUE in its own language.
    words = words or ("true", "1", "1.0", "yes", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "истина")
    return np.array(False) if column is None else table[column].among(*words)
