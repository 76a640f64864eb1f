"""Judgments and what is known about their items and workers, coded as integers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Dataset:
    """What was read, in a form that does not depend on the order of rows or on the file format.

    Attributes:
        items, workers, labels: Arrow string arrays of the names as typed, in sorted order, with ids that are all
            whole numbers by value. Codes index them.
            ``items`` includes items with no judgment, and ``labels`` classes that only gold or predictions name.
        item, worker, label: ``(judgments,)`` int32 codes: distinct triples, sorted by item, worker, label.
        count: ``(judgments,)`` how often each triple was given, or None where each was given once.
        weight: ``(judgments,)`` the votes that each triple carries, or None where each carries one.
        gold: ``(items,)`` int32 label codes, -1 where unknown, or None.
        text: ``(items,)`` Arrow strings, null where unknown, or None.
        topic: ``(items,)`` int32 codes into ``topics``, or None. A blank topic is the topic ``""``.
        attribute: ``(workers,)`` int32 codes into ``attributes``, or None. A blank is the attribute ``""``.
        predictions: ``(items, labels)`` a classifier's probabilities, rows of NaN where unknown, or None.
        features: ``(items, features)`` float32 numbers, NaN where unknown, or None.
        notes: What reading left out or merged, ready for JSON. A later batch reads ``merged_spellings`` from here.
        repeats: ``"share"`` where a worker's repeats on an item share one vote, else ``"separate"``.
        integers: Which of "item", "worker" and "label" came as whole numbers or booleans in a table in memory.
    """

    items: pa.Array
    workers: pa.Array
    labels: pa.Array
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    count: np.ndarray | None = None
    weight: np.ndarray | None = None
    gold: np.ndarray | None = None
    text: pa.Array | None = None
    topic: np.ndarray | None = None
    topics: pa.Array | None = None
    attribute: np.ndarray | None = None
    attributes: pa.Array | None = None
    predictions: np.ndarray | None = None
    features: np.ndarray | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    repeats: str = "share"
    integers: tuple[str, ...] = ()
