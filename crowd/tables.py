"""The result tables, as Arrow batches: one source for the files and for the DataFrames."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.crowd.inspection.confusions import Entries, sparse_cells
from factorgraph.crowd.inspection.profiles import FEWEST, information, profiles
from factorgraph.crowd.inspection.review import Review
from factorgraph.crowd.methods.graphs import COMPLETE_CELLS
from factorgraph.crowd.reading.arrays import strings, to_arrow

ROWS_AT_ONCE = 2**20


def named(codes: np.ndarray, names: pa.Array) -> pa.Array:
    """Codes as their names, and -1 as null."""
    indices = to_arrow(codes.astype(np.int32, copy=False))
    if codes.min(initial=0) < 0:
        indices = pc.if_else(to_arrow(codes >= 0), indices, pa.nulls(len(codes), pa.int32()))
    return pa.DictionaryArray.from_arrays(indices, names, safe=False)


def labels(review: Review) -> Iterator[pa.RecordBatch]:
    """A row for each item, or where an item may have several true answers, for each of those."""
    data, truth = review.data, review.fit.truth
    item, (label, confidence, tie) = np.arange(len(data.items), dtype=np.int32), review.choice
    if review.fit.several_truths and truth.candidates:
        true = truth.probabilities > 0.5
        none = np.setdiff1d(item, truth.candidates.instance[true])
        item = np.append(truth.candidates.instance[true], none)
        order = np.argsort(item, kind="stable")
        label = np.append(truth.candidates.values[true], np.full(len(none), -1))[order]
        confidence = np.append(truth.probabilities[true], np.full(len(none), np.nan))[order]
        item, tie = item[order], np.zeros(len(item), bool)
    for rows in _ranges(len(item), ROWS_AT_ONCE):
        columns = {"item": named(item[rows], data.items), "label": named(label[rows], review.labels)}
        numbers = {"confidence": confidence[rows], "tie": tie[rows], "workers": review.judged[item[rows]]}
        yield _batch(columns, numbers)


def probabilities(review: Review) -> Iterator[pa.RecordBatch]:
    """A row for each label of each item that has one, or for open answers, for each candidate."""
    data, truth = review.data, review.fit.truth
    own, flat, leading = truth.candidates, truth.probabilities.ravel(), review.leading
    for rows in _ranges(len(flat), ROWS_AT_ONCE):
        if own is None:
            item, label = np.divmod(np.arange(*rows.indices(len(flat))), truth.size)
        else:
            item, label = own.instance[rows], own.values[rows]
        kept = review.informed[item]
        item, label, chance = item[kept], label[kept], flat[rows][kept]
        # A stray that leads its item stands after the item's last class.
        last = (leading.item + np.int64(1)) * truth.size - 1
        if (here := (last >= rows.start) & (last < rows.stop)).any():
            at = np.searchsorted(item, leading.item[here], side="right")
            item, label, chance = (
                np.insert(values, at, more[here])
                for values, more in ((item, leading.item), (label, leading.label), (chance, leading.probability))
            )
        yield _batch({"item": named(item, data.items), "label": named(label, review.labels)}, {"probability": chance})


def workers(review: Review) -> Iterator[pa.RecordBatch]:
    """A row for each worker. Rank 1 has the highest expected accuracy, in which few judgments count for little."""
    data, (mean, low, high) = review.data, review.accuracy
    rank = np.argsort(np.argsort(-mean.round(9), kind="stable")) + 1
    numbers = {"judgments": review.volume, "accuracy": mean, "accuracy_low": low, "accuracy_high": high, "rank": rank}
    batch = _batch({"worker": data.workers}, numbers)
    if review.fit.open:
        profile = strings(np.where(low >= 0.7, "reliable", "").tolist())
    else:
        # A stray tells nothing, and the matrices do not hold it.
        kept = (
            np.where(review.volume > 0, review.counts.sum(axis=(1, 2)) / review.volume.clip(1), 1).round(6).clip(max=1)
            if review.fit.data.strays
            else np.ones(len(rank))
        )
        batch = batch.append_column("information", to_arrow(kept * information(review.rates, review.shares)))
        junk = (kept < 0.5) & (review.volume >= FEWEST)
        profile = strings(np.where(junk, "stray labels", profiles(review.counts, data.labels.to_pylist())).tolist())
    batch = batch.append_column("profile", profile)
    if (groups := review.fit.groups) is not None:
        batch = batch.append_column("group", to_arrow(groups.argmax(axis=1)))
        batch = batch.append_column("group_probability", to_arrow(groups.max(axis=1)))
    if data.attribute is not None:
        batch = batch.append_column("attribute", named(data.attribute, data.attributes))
    yield batch


def confusion(review: Review) -> Iterator[pa.RecordBatch]:
    """Every cell of every worker's matrix, or for open answers, the cells that judgments reach."""
    data = review.data
    for cells in [sparse_cells(review.crowd, review.fit.truth)] if review.fit.open else _dense_cells(review):
        columns = {"true_label": named(cells.true, data.labels), "given_label": named(cells.given, data.labels)}
        numbers = {"probability": cells.probability, "count": cells.count}
        yield _batch({"worker": named(cells.worker, data.workers), **columns}, numbers)


def _dense_cells(review: Review) -> Iterator[Entries]:
    counts = review.counts
    for batch in _ranges(len(counts), max(1, ROWS_AT_ONCE // counts[0].size)):
        listed = counts[batch] >= (0.005 if counts.size > COMPLETE_CELLS else -np.inf)
        worker, true, given = np.nonzero(listed)
        yield Entries(worker + batch.start, true, given, review.rates[batch][listed], counts[batch][listed])


def _ranges(length: int, step: int) -> Iterator[slice]:
    return (slice(first, first + step) for first in range(0, max(length, 1), step))


def _batch(columns: dict[str, pa.Array], numbers: dict[str, np.ndarray]) -> pa.RecordBatch:
    arrays = [*columns.values(), *map(to_arrow, numbers.values())]
    return pa.RecordBatch.from_arrays(arrays, [*columns, *numbers])


BY_ITEM = ("labels", "probabilities")
FILES = {"labels": labels, "probabilities": probabilities, "workers": workers, "confusion": confusion}
