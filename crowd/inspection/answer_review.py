"""A fit of ratings, options, comparisons or spans, with what each of those kinds must say of it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from ..data.answers import Z90, Rows, grouped
from ..data.arrow import named, to_arrow
from ..errors import InputError
from ..methods.answers.task import AnswerFit
from .agreement import Agreement
from .shares import Measured

SURE = 0.9
"""An item whose answer is less probable than this is called doubtful."""

Columns = dict[str, Any]
"""NumPy or Arrow arrays of one length, by name."""

Scores = dict[str, dict[str, float]]
"""For "auto" and for a plain baseline, each score by name."""


class AnswerReview(ABC):
    noun: ClassVar[str]
    """What one row of the input is called."""

    axes: ClassVar[tuple[str, str]]
    """The two columns of the workers' table that a picture shows."""

    estimate: ClassVar[str | None] = None
    """The column of the labels that has an interval, if any."""

    meaning: ClassVar[str]
    """How to read the workers' table."""

    reading: ClassVar[str]
    """How to read an item's ``evidence``."""

    doubt: ClassVar[str] = "it has few judgments or workers disagree, so that one more would help far more than usual"
    """Why an item is ``doubtful``."""

    def __init__(self, fit: AnswerFit) -> None:
        self.fit, self.data, self.truths = fit, fit.data, fit.truths

    @abstractmethod
    def labels(self) -> Columns:
        """The result, with an ``item`` first."""

    def probabilities(self) -> Columns | None:
        """A row for each option or span that an item may have."""
        return None

    def measured(self, gold: Rows | None, labels: pa.Array) -> Measured:
        """What shares are taken of. The ``labels`` of the gold start with the result's own."""
        raise InputError(f"shares are of labels, options or ratings, and this result is of the kind {self.data.kind}")

    @abstractmethod
    def habits(self) -> tuple[Columns, np.ndarray]:
        """The kind's own columns of the workers' table, and the ``(workers,)`` merit that ranks them."""

    @abstractmethod
    def doubts(self) -> tuple[Columns, np.ndarray]:
        """``(items,)`` the kind's own columns of the queue, and what one more judgment would gain."""

    @abstractmethod
    def evidence(self, items: np.ndarray) -> Columns:
        """The judgments of the items in a mask, each with its ``item`` as a code, and what was made of it."""

    @abstractmethod
    def scores(self, gold: Rows, scored: np.ndarray) -> Scores:
        """Against the gold of the ``(items,)`` that are ``scored``."""

    @abstractmethod
    def agreement(self) -> Agreement:
        """Of the judgments as labels."""

    def overview(self) -> Columns:
        """``(items,)`` the result for each, in brief."""
        return self.labels()

    def candidates(self) -> Columns | None:
        """The ``probabilities`` that are worth showing beside an item."""
        return None

    def doubtful(self) -> np.ndarray:
        """``(items,)`` how doubtful each is. From 1 it is called so."""
        gain = self.doubts()[1]
        usual = gain[np.isfinite(gain) & (gain > 0)]
        return gain / (1.5 * np.median(usual)) if len(usual) else np.zeros(len(gain))

    @cached_property
    def readings(self) -> tuple[np.ndarray, np.ndarray]:
        """The item and the worker of each pair of them that has a judgment, in that order."""
        rows = self.data.rows
        item = np.concatenate([rows[side] for side in ("item", "rival") if side in rows])
        worker = np.resize(rows["worker"], len(item))
        first = grouped(item, worker)[1]
        return item[first], worker[first]

    @cached_property
    def judged(self) -> np.ndarray:
        """``(items,)`` how many workers judged each."""
        return np.bincount(self.readings[0], minlength=len(self.data.items))

    @property
    def volume(self) -> np.ndarray:
        """``(workers,)`` each one's judgments."""
        return np.bincount(self.data.rows["worker"], self.data.rows["count"], len(self.data.workers)).astype(int)

    @cached_property
    def rank(self) -> np.ndarray:
        """``(workers,)`` from 1 for the best."""
        return np.argsort(np.argsort(-self.habits()[1].round(9), kind="stable")) + 1

    def workers(self) -> Columns:
        return {"worker": self.data.workers, "judgments": self.volume, **self.habits()[0], "rank": self.rank}

    def named(self, rows: Rows, *columns: str) -> Columns:
        """Some columns, with names for those that hold codes."""
        names = {"item": self.data.items, "worker": self.data.workers, "label": self.data.labels}
        return {name: named(rows[name], names[name]) if name in names else rows[name] for name in columns}

    def with_intervals(self, *names: str) -> Columns:
        """Figures of the workers whose variance the fit has, each with its 90% interval."""
        columns: Columns = {}
        for name in names:
            mean, reach = self.fit.workers[name], Z90 * np.sqrt(self.fit.workers[f"{name}_variance"])
            columns |= {name: mean, f"{name}_low": mean - reach, f"{name}_high": mean + reach}
        return columns

    def tables(self) -> dict[str, pa.Table]:
        """The files of a result, by name."""
        tables = {"labels": self.labels(), "probabilities": self.probabilities(), "workers": self.workers()}
        return {name: table_of(columns) for name, columns in tables.items() if columns is not None}


def table_of(columns: Columns) -> pa.Table:
    arrays = [to_arrow(own) if isinstance(own, np.ndarray) else own for own in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Spearman's, or NaN where either does not vary."""
    from scipy.stats import spearmanr

    return float(spearmanr(one, other)[0]) if len(one) and np.ptp(one) and np.ptp(other) else float("nan")
