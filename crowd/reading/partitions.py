"""Reading files on Dask workers, and regrouping their rows so that each partition has a range of whole items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import named, positions, scalar, strings, take, to_numpy
from ..data.dataset import Dataset
from ..data.relabelling import relabelled
from . import ReadOptions, read
from .assemble import NOTHING
from .merging.repeats import spelling_uses
from .merging.sorting import as_numbers, in_order
from .merging.spellings import Classes, lookalikes

JUDGMENTS_PER_PARTITION = 5_000_000
SAMPLES_PER_FILE = 64


def by_item(client: Any, files: Sequence[Path], options: ReadOptions) -> tuple[list[Any], Dataset]:
    """Futures of data sets that code workers and labels alike, and one with those names, the notes and no items."""
    as_read = [client.submit(read, file, options=options, pure=False) for file in files]
    workers, uses, samples, notes, numbered = zip(
        *client.gather([client.submit(_survey, part) for part in as_read]), strict=True
    )
    classes = Classes(sum(uses, Counter()))
    names = replace(NOTHING, workers=in_order(pa.concat_arrays(workers).unique(), ids=True)[0], labels=classes.names)

    marks, rows = zip(*(sample for own in samples for sample in own), strict=True)
    values = as_numbers(strings(marks)) if all(numbered) else None
    marks, rows = zip(*sorted(zip(marks if values is None else values.tolist(), rows, strict=True)), strict=True)
    count = max(len(client.nthreads()), round(sum(rows) / JUDGMENTS_PER_PARTITION))
    cuts = np.searchsorted(np.cumsum(rows), np.arange(1, count) * sum(rows) / count)
    bounds = [None, *sorted({marks[cut] for cut in cuts} - {marks[0]}), None]
    data = [
        client.submit(
            _regrouped, [client.submit(_rows, part, *ends) for part in as_read], names, classes, options.repeats
        )
        for ends in pairwise(bounds)
    ]
    after = client.gather([client.submit(getattr, part, "notes") for part in data])
    account = {
        "left_out": dict(sum((Counter(own.get("left_out")) for own in notes), Counter())),
        **{key: sum(own.get(key, 0) for own in after) for key in ("repeated_judgments", "items_without_judgments")},
        "merged_spellings": classes.merged,
        "kept_apart": lookalikes(classes.listed),
        "remarks": list(dict.fromkeys(remark for own in notes for remark in own.get("remarks", []))),
    }
    return data, replace(names, repeats=options.repeats or "share", notes={k: v for k, v in account.items() if v})


def _survey(data: Dataset) -> tuple[pa.Array, Counter[str], list[tuple[str, float]], dict[str, Any], bool]:
    """A file's workers, spellings, items with the rows that each stands for, notes, and whether ids are numbers."""
    sampled = data.item[np.linspace(0, len(data.item) - 1, SAMPLES_PER_FILE).astype(int)]
    samples = [(name, len(data.item) / SAMPLES_PER_FILE) for name in take(data.items, sampled).to_pylist()]
    return data.workers, spelling_uses(data), samples, data.notes, as_numbers(data.items) is not None


def _rows(data: Dataset, low: str | float | None, high: str | float | None) -> pa.Table:
    """The rows of the items from ``low`` up to ``high``, with a blank one for each item that has no judgment."""

    def before(bound: str | float) -> np.ndarray:
        if isinstance(bound, str):
            return to_numpy(pc.less(data.items, scalar(bound)))
        return np.asarray(as_numbers(data.items)) < bound

    own = np.ones(len(data.items), bool) if low is None else ~before(low)
    own &= high is None or before(high)
    rows, place = np.flatnonzero(own[data.item]), np.cumsum(own) - 1
    rows = rows if data.count is None else np.repeat(rows, data.count[rows])
    idle = np.flatnonzero(np.bincount(place[data.item[rows]], minlength=own.sum()) == 0)
    blank = np.full(len(idle), -1)
    columns = {
        "item": named(np.append(place[data.item[rows]], idle), take(data.items, np.flatnonzero(own))),
        "worker": named(np.append(data.worker[rows], blank), data.workers),
        "label": named(np.append(data.label[rows], blank), data.labels),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _regrouped(pieces: Sequence[pa.Table], names: Dataset, classes: Classes, repeats: str | None) -> Dataset:
    data = read(pa.concat_tables(pieces), options=ReadOptions(repeats=repeats))
    data = replace(data, workers=names.workers, worker=positions(data.workers, names.workers)[data.worker])
    return relabelled(data, classes.codes(data.labels), classes.names)
