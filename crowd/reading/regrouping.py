"""What the partitions read from their own files, regrouped so that each has a range of whole items."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.partitions import anywhere, gathered, here, require_whole

from ..data.arrow import numbers_in, scalar, take, to_numpy
from .column import Column, stack
from .layouts.features import Features
from .layouts.judgments import Judgments
from .layouts.predictions import Predictions
from .layouts.side_tables import Items
from .layouts.side_values import Facts
from .merging.sorting import as_numbers

SAMPLES = 256
"""So many judgments of each file show where to cut."""

Within = Callable[[pa.Array], np.ndarray]
"""Gives the mask of some ids that lie in a range."""


def regrouped(named: Sequence[pa.Array], judgments: list[Judgments], *others: list[Any]) -> tuple[bool, list[Any]]:
    """Whether the items go in number order, and each list of parts as this partition has it.

    ``named`` are all the ids that will be items.
    """
    lists = [judgments, *others]
    if here().count == 1:
        return True, lists
    numbered = not anywhere(any(len(own) and (as_numbers(own) is None or ":" in own[0].as_py()) for own in named))
    bounds = _bounds(judgments, numbered)
    places: dict[int, np.ndarray] = {}

    def place(ids: pa.Array) -> np.ndarray:
        if id(ids) not in places and numbered:
            places[id(ids)] = np.searchsorted(bounds, numbers_in(ids), "right")
        elif id(ids) not in places:
            places[id(ids)] = sum(to_numpy(pc.greater_equal(ids, scalar(own))).astype(np.int32) for own in bounds)  # type: ignore[assignment]
        return places[id(ids)]

    def parcel(number: int) -> list[list[Any]]:
        return [[_within(part, lambda ids: place(ids) == number) for part in parts] for parts in lists]

    received = here().exchange([parcel(number) for number in range(here().count)])
    return numbered, [[part for own in parts for part in own] for parts in zip(*received, strict=True)]


def _bounds(judgments: Sequence[Judgments], numbered: bool) -> list[Any]:
    """The first judged item of each partition after the first, chosen so that all have about as many judgments."""
    samples = []
    for part in (own for own in judgments if len(own.item)):
        ids = take(part.item.names, part.item.codes[np.linspace(0, len(part.item) - 1, SAMPLES).astype(int)])
        samples += [(own, len(part.item)) for own in (numbers_in(ids).tolist() if numbered else ids.to_pylist())]
    samples = sorted(sample for own in gathered(samples) for sample in own)
    below = np.cumsum([0, *(rows for _, rows in samples)])
    cuts = np.searchsorted(below[:-1], np.arange(here().count) * below[-1] / here().count)
    bounds = sorted({samples[cut][0] for cut in cuts if cut < len(samples)})
    if len(bounds) < here().count:
        require_whole("A job with so few items")
    return bounds[1:]


def _within(part: Any, own: Within) -> Any:
    def rows_of(ids: Column) -> tuple[np.ndarray, Column]:
        rows = np.flatnonzero((names := own(ids.names))[ids.codes])
        return rows, ids[rows].keeping(names)

    def each(facts: Sequence[Facts]) -> list[Facts]:
        return [_within(one, own) for one in facts]

    if isinstance(part, Items):
        return Items(take(part.names, np.flatnonzero(own(part.names))), each(part.text), each(part.topic), stack([]))
    rows, ids = rows_of(part.item if isinstance(part, Judgments | Predictions) else part.ids)
    if isinstance(part, Facts):
        return replace(
            part, ids=ids, values=part.values[rows].pruned(), rows=None if part.rows is None else part.rows[rows]
        )
    if isinstance(part, Features):
        return replace(part, ids=ids, values=part.values[rows])
    if isinstance(part, Predictions):
        return replace(part, item=ids, label=part.label[rows], probability=part.probability[rows])
    columns = {
        name: getattr(part, name)[rows].pruned()
        for name in ("worker", "label", "keys")
        if getattr(part, name) is not None
    }
    return replace(part, item=ids, **columns, **{name: each(getattr(part, name)) for name in ("gold", "text", "topic")})
