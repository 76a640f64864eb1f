"""Reading files on Dask workers, and regrouping their rows so that each partition has a range of whole items."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.arrow import named, positions, take
from ..data.dataset import Dataset
from ..data.relabelling import relabelled
from . import ReadOptions, read
from .assemble import NOTHING
from .merging.repeats import spelling_uses
from .merging.spellings import Classes, lookalikes

JUDGMENTS_PER_PARTITION = 5_000_000
SAMPLES_PER_FILE = 64


def by_item(client: Any, files: Sequence[Path], options: ReadOptions) -> tuple[list[Any], Dataset]:
    """Futures of data sets that code workers and labels alike, and one with those names, the notes and no items."""
    as_read = [client.submit(read, file, options=options, pure=False) for file in files]
    workers, uses, samples, notes = zip(*client.gather([client.submit(_survey, part) for part in as_read]), strict=True)
    classes = Classes(sum(uses, Counter()))
    names = replace(NOTHING, workers=pa.concat_arrays(workers).unique().sort(), labels=classes.names)

    marks, rows = zip(*sorted(sample for own in samples for sample in own), strict=True)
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


def _survey(data: Dataset) -> tuple[pa.Array, Counter[str], list[tuple[str, float]], dict[str, Any]]:
    """A file's workers and spellings, some of its judged items with the rows that each stands for, and its notes."""
    sampled = data.item[np.linspace(0, len(data.item) - 1, SAMPLES_PER_FILE).astype(int)]
    samples = [(name, len(data.item) / SAMPLES_PER_FILE) for name in take(data.items, sampled).to_pylist()]
    return data.workers, spelling_uses(data), samples, data.notes


def _rows(data: Dataset, low: str | None, high: str | None) -> pa.Table:
    """The rows of the items from ``low`` up to ``high``, with a blank one for each item that has no judgment."""
    first, last = (
        end if name is None else bisect_left(data.items, name, key=lambda item: item.as_py())
        for name, end in ((low, 0), (high, len(data.items)))
    )
    rows = np.arange(*np.searchsorted(data.item, [first, last]))
    rows = rows if data.count is None else np.repeat(rows, data.count[rows])
    idle = np.flatnonzero(np.bincount(data.item[rows] - first, minlength=last - first) == 0)
    blank = np.full(len(idle), -1)
    columns = {
        "item": named(np.append(data.item[rows] - first, idle), take(data.items, np.arange(first, last))),
        "worker": named(np.append(data.worker[rows], blank), data.workers),
        "label": named(np.append(data.label[rows], blank), data.labels),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _regrouped(pieces: Sequence[pa.Table], names: Dataset, classes: Classes, repeats: str | None) -> Dataset:
    data = read(pa.concat_tables(pieces), options=ReadOptions(repeats=repeats))
    data = replace(data, workers=names.workers, worker=positions(data.workers, names.workers)[data.worker])
    return relabelled(data, classes.codes(data.labels), classes.names)
