"""A batch's rows and an earlier data set's triples, as one set of triples over one set of classes."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from factorgraph.indexing import look_up
from factorgraph.partitions import gathered

from ...data.arrow import how_many
from ...data.dataset import Dataset
from ...data.triples import CHUNK, Keys, Triples, tally
from ..layouts.judgments import Judgments
from ..notes import Notes
from .ids import Ids
from .spellings import Classes


def combine(
    batch: Judgments, old: Dataset, items: Ids, workers: Ids, other_spellings: Iterable[str], notes: Notes
) -> tuple[Triples, Classes]:
    """``other_spellings`` are labels that no worker need have given."""
    earlier_uses = Counter(dict.fromkeys(other_spellings, 0))
    earlier_uses.update(spelling_uses(old))

    def classes_from(codes: np.ndarray) -> Classes:
        uses = earlier_uses.copy()
        counts = _occurrences(codes, len(batch.label.names))
        uses.update(dict(zip(batch.label.names.to_pylist(), counts.tolist(), strict=True)))
        first, *others = gathered(uses)
        for own in others:
            first.update(own)
        return Classes(first)

    def packed(classes: Classes) -> tuple[Keys, np.ndarray, np.ndarray]:
        keys = Keys(len(items), len(workers), len(classes.names))
        label = batch.label.codes, classes.codes(batch.label.names)
        new = keys.pack([(batch.item.codes, items.new), (batch.worker.codes, workers.new), label])
        label = old.label, classes.codes(old.labels)
        return keys, new, keys.pack([(old.item, items.old), (old.worker, workers.old), label])

    classes = classes_from(batch.label.codes)
    keys, new, earlier = packed(classes)
    if not len(earlier):
        batch.release()
        new, count = tally(new)
        return keys.unpack(new, count), classes
    # np.isin would hash every earlier judgment, which takes far longer than sorting them.
    known = look_up(np.sort(earlier), np.ones(len(earlier), bool), new) > 0
    notes.counts["judgments_already_known"] += how_many(known)
    if known.any() and classes.merged:
        # Rows that were already counted get no second say in what their class is called.
        classes = classes_from(batch.label.codes[~known])
        keys, new, earlier = packed(classes)
    parts = [tally(new), tally(earlier, old.count)]
    counts = np.concatenate([np.ones(len(part), np.int32) if count is None else count for part, count in parts])
    return keys.unpack(*tally(np.concatenate([part for part, _ in parts]), counts, np.maximum)), classes


def _occurrences(codes: np.ndarray, size: int) -> np.ndarray:
    # np.bincount copies its argument to 64 bits, so it is given a piece at a time.
    pieces = np.array_split(codes, 1 + len(codes) // max(CHUNK, size))
    return sum((np.bincount(piece, minlength=size) for piece in pieces), np.zeros(size, int))


def spelling_uses(dataset: Dataset) -> Counter[str]:
    """How often each spelling of each class was given."""
    uses: Counter[str] = Counter()
    totals = np.bincount(dataset.label, dataset.count, len(dataset.labels)).astype(int)
    for name, total in zip(dataset.labels.to_pylist(), totals.tolist(), strict=True):
        uses.update(dataset.notes.get("merged_spellings", {}).get(name, {name: total}))
    return uses
