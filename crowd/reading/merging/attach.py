"""Gold, texts, topics, attributes and predictions as the arrays of a Dataset, laid over the earlier ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.partitions import anywhere, gathered

from ...data.arrow import how_many, positions, scalar, strings, take, to_numpy
from ...data.dataset import Dataset
from ...data.relabelling import merged_columns
from ..column import Column
from ..layouts.predictions import Predictions, as_matrix
from ..layouts.side_values import Facts, settle
from ..notes import Notes
from .ids import Ids
from .spellings import Classes

Layers = Sequence[Sequence[Facts]]
"""Facts whose ids are coded as the data set's. A later layer replaces an earlier one, and may not contradict itself."""


def gold(layers: Layers, old: Dataset, items: Ids, classes: Classes, notes: Notes) -> np.ndarray | None:
    def as_class(facts: Facts) -> Facts:
        return replace(facts, values=Column(classes.names, classes.codes(facts.values.names)[facts.values.codes]))

    earlier = None
    if old.gold is not None:
        earlier = Column(classes.names, items.carried(np.append(classes.codes(old.labels), np.int32(-1))[old.gold]))
    settled = _layered([list(map(as_class, layer)) for layer in layers], "gold", items, earlier)
    if settled is None:
        return None
    if earlier is not None:
        notes.counts["gold_replaced"] += how_many((earlier.codes >= 0) & (earlier.codes != settled.codes))
    return settled.codes


def text(layers: Layers, old: pa.Array | None, items: Ids) -> pa.Array | None:
    earlier = None
    if old is not None:
        coded = Column.of(old.fill_null(scalar("")))
        earlier = Column(coded.names, items.carried(np.where(to_numpy(pc.is_valid(old)), coded.codes, -1)))
    settled = _layered(layers, "texts", items, earlier)
    if settled is None:
        return None
    return take(pa.concat_arrays([pa.nulls(1, pa.string()), settled.names]), settled.codes + 1)


def categories(
    layers: Layers, what: str, old_codes: np.ndarray | None, old_names: pa.Array | None, ids: Ids
) -> tuple[np.ndarray | None, pa.Array | None]:
    """Codes and sorted names, with ``""`` for the ids that have none."""
    earlier = None
    if old_codes is not None:
        earlier = Column(old_names, ids.carried(np.where(Column(old_names, old_codes).blank(), -1, old_codes)))
    settled = _layered(layers, what, ids, earlier)
    if settled is None:
        return None, None
    padded = Column(pa.concat_arrays([strings([""]), settled.names]), settled.codes + 1).pruned()
    names = pa.concat_arrays(gathered(padded.names)).unique().sort()
    return positions(padded.names, names)[padded.codes], names


def predictions(parts: Sequence[Predictions], old: Dataset, items: Ids, classes: Classes) -> np.ndarray | None:
    new = as_matrix(parts, items.names, classes) if anywhere(any(len(part.item) for part in parts)) else None
    if old.predictions is None:
        return new
    earlier = items.carried(merged_columns(old.predictions, classes.codes(old.labels), len(classes.names)), np.nan)
    return earlier if new is None else np.where(np.isnan(new), earlier, new)


def _layered(layers: Layers, what: str, ids: Ids, settled: Column | None) -> Column | None:
    for layer in layers:
        if anywhere(any(len(facts.ids) for facts in layer)):
            settled = settle(layer, len(ids), what, settled)
    return settled
