"""What a user can say about how to read the input."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError

KINDS = ("label", "rating", "multi", "pair", "span")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of ``aggregate()`` and a flag. None leaves the choice to the reader.

    Attributes:
        kind: One of ``KINDS``. None takes it from the input where that leaves no doubt, and otherwise reads labels.
        item_column, worker_column: The columns of the ids.
        label_column: The column of the answers. Several are several questions, or in a wide table the workers.
        question_column: The column that says which question each row answers.
        question: The only question to read.
        suffixed: Whether its items are called ``<item>:<question>``, as where it is one of several in a result.
        among: All the questions that the sources may speak of.
        worker_per_file: True where each file holds one worker's answers, who is then named after it.
        blank: What stands for no answer, beside an empty cell. With None, -1 does in a wide table of rules.
        text_column, topic_column: Columns of the items file, or of the labels file where there is no items file.
        attribute_column: A column of the workers file.
        header: False where the first row is data. The columns are then named ``1``, ``2``, ``3`` and so on.
        wide: True to take every column beside the item's as a worker, whatever it holds.
        sheet: The sheet of a workbook that holds the labels.
        encoding: The encoding of text files that are not UTF-8.
        repeats: ``"share"`` gives a worker one vote an item, and ``"separate"`` one a row. None means ``"share"``,
            or for a batch added to a data set, whatever that data set was read with.
    """

    item_column: str | None = None
    worker_column: str | None = None
    label_column: str | Sequence[str] | None = None
    text_column: str | None = None
    topic_column: str | None = None
    attribute_column: str | None = None
    header: bool = True
    wide: bool = False
    sheet: str | None = None
    encoding: str | None = None
    repeats: str | None = None
    kind: str | None = None
    question_column: str | None = None
    question: str | None = None
    worker_per_file: bool = False
    blank: str | int | Sequence[str | int] | None = None
    suffixed: bool = False
    among: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise InputError(f"--kind is {self.kind!r}: use one of {', '.join(KINDS)}")
        if self.repeats not in (None, "share", "separate"):
            raise InputError(f"--repeats is {self.repeats!r}: use 'share' or 'separate'")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is unknown: try cp1252, mac_roman or utf-16") from None

    @property
    def label_columns(self) -> list[str]:
        """``label_column`` as a list, which may be empty."""
        if isinstance(self.label_column, str | int):
            return [str(self.label_column)]
        return [] if self.label_column is None else list(dict.fromkeys(map(str, self.label_column)))

    @property
    def blanks(self) -> list[str]:
        """``blank`` as a list of lower-case texts."""
        given = [self.blank] if isinstance(self.blank, str | int | float) else self.blank or []
        return [str(own).strip().lower() for own in given]


DEFAULTS = ReadOptions()
