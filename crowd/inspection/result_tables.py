"""The result tables, as Arrow batches: one source for the files and for the DataFrames."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from factorgraph.indexing import index_type

from ..data.arrow import named, to_arrow
from .review import Review

ROWS_AT_ONCE = 2**18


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
    everything = review.informed.all()
    for rows in _ranges(len(flat), ROWS_AT_ONCE):
        if own is None:
            item, label = np.divmod(np.arange(*rows.indices(len(flat)), dtype=index_type(len(flat))), truth.size)
        else:
            item, label = own.instance[rows], own.values[rows]
        kept = slice(None) if everything else review.informed[item]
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
    numbers = {
        "judgments": review.volume,
        "accuracy": mean,
        "accuracy_low": low,
        "accuracy_high": high,
        "rank": rank,
    }
    batch = _batch({"worker": data.workers}, numbers)
    for name, column in review.worker_columns().items():
        batch = batch.append_column(name, column)
    if data.gold is not None:
        seen, hits = review.record.seen, review.record.hits
        batch = batch.append_column("gold_judgments", to_arrow(np.rint(seen).astype(np.int64)))
        batch = batch.append_column("gold_accuracy", to_arrow(hits / np.where(seen > 0, seen, np.nan)))
    if (groups := review.fit.groups) is not None:
        batch = batch.append_column("group", to_arrow(groups.argmax(axis=1)))
        batch = batch.append_column("group_probability", to_arrow(groups.max(axis=1)))
    if data.attribute is not None:
        batch = batch.append_column("attribute", named(data.attribute, data.attributes))
    yield batch


def confusion(review: Review) -> Iterator[pa.RecordBatch]:
    """Every cell of every worker's matrix, or for open answers, the cells that judgments reach."""
    data = review.data
    for cells in review.entries(ROWS_AT_ONCE):
        columns = {"true_label": named(cells.true, data.labels), "given_label": named(cells.given, data.labels)}
        numbers = {"probability": cells.probability, "count": cells.count}
        yield _batch({"worker": named(cells.worker, data.workers), **columns}, numbers)


def _ranges(length: int, step: int) -> Iterator[slice]:
    return (slice(first, first + step) for first in range(0, max(length, 1), step))


def _batch(columns: dict[str, pa.Array], numbers: dict[str, np.ndarray]) -> pa.RecordBatch:
    arrays = [*columns.values(), *map(to_arrow, numbers.values())]
    return pa.RecordBatch.from_arrays(arrays, [*columns, *numbers])


FILES = {"labels": labels, "probabilities": probabilities, "workers": workers, "confusion": confusion}
