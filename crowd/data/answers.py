"""Judgments that are not one label: ratings, sets of options, comparisons and spans."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from factorgraph.indexing import combinations, representatives

Rows = Mapping[str, np.ndarray]
"""Columns of one length, by name."""

NAMES = {"item": "items", "rival": "items", "worker": "workers", "label": "labels"}
"""The columns that hold codes, and the field of ``Answers`` that has their names."""

RIGHT, TIE, LEFT = 0, 1, 2
"""A comparison's ``outcome``."""

Z90 = 1.6448536269514722
"""A 90% interval reaches this many standard deviations from the mean."""


@dataclass(frozen=True, eq=False)
class Answers:
    """What was read, in a form that does not depend on the order of rows or on the file format.

    ``rows`` are distinct and sorted, with an ``item``, a ``worker``, how often each was given (``count``), and by kind:

    - rating: ``value``.
    - multi: ``label``, one row for each option, or -1 for "none applies".
    - pair: ``item`` is the left one, and ``rival`` the right. ``outcome`` says who won, and ``label`` is the occasion,
      such as a prompt.
    - span: ``start``, ``end`` and ``label``, which is -1 where nothing was marked.

    Attributes:
        items, workers, labels: Arrow string arrays of the names, in sorted order.
        gold: The same columns with no ``worker`` and ``count``. For pairs it has an item's score as its ``value``.
        text, topic, topics, notes, integers, repeats: As in a ``Dataset``.
    """

    kind: str
    items: pa.Array
    workers: pa.Array
    labels: pa.Array
    rows: Rows
    gold: Rows | None = None
    text: pa.Array | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    integers: Sequence[str] = ()
    repeats: str = "share"
    topic: np.ndarray | None = None
    topics: pa.Array | None = None

    def golden(self) -> np.ndarray:
        """``(items,)`` which have gold."""
        return np.bincount(np.zeros(0, int) if self.gold is None else self.gold["item"], minlength=len(self.items)) > 0


def picked(rows: Rows, which: np.ndarray | slice) -> dict[str, np.ndarray]:
    """Some of the rows."""
    return {name: column[which] for name, column in rows.items()}


def joined(parts: Sequence[Rows]) -> dict[str, np.ndarray]:
    """The rows of several tables with the same columns, one under another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def grouped(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of some columns in sorted order: each row's number, and one row of each."""
    coded = [np.unique(own, return_inverse=True)[1] if own.dtype.kind == "f" else own + 1 for own in columns]
    group, groups = combinations([(own, int(own.max(initial=0)) + 1) for own in coded], len(columns[0]))
    return group, representatives(group, groups)


def tallied(rows: Rows) -> dict[str, np.ndarray]:
    """The distinct rows in order, with their ``count``, or their counts added up."""
    group, first = grouped(*(column for name, column in rows.items() if name != "count"))
    return picked(rows, first) | {"count": np.bincount(group, rows.get("count"), len(first)).astype(np.int32)}
