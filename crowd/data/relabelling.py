"""Merging the classes of a Dataset."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from .dataset import Dataset
from .triples import Keys, tally


def relabelled(dataset: Dataset, code_of_label: np.ndarray, names: pa.Array) -> Dataset:
    """With label ``i`` renamed ``names[code_of_label[i]]``, which merges the classes that share a code."""
    code = np.asarray(code_of_label, np.int32)
    if code.shape != (len(dataset.labels),) or code.min() < 0 or code.max() >= len(names):
        raise ValueError("code_of_label must give each label a position in names")
    items, workers = len(dataset.items), len(dataset.workers)
    keys = Keys(items, workers, len(names))
    packed = keys.pack([(dataset.item, np.arange(items)), (dataset.worker, np.arange(workers)), (dataset.label, code)])
    return replace(
        dataset,
        labels=names,
        **keys.unpack(*tally(packed, dataset.count)).fields(dataset.repeats),
        gold=None if dataset.gold is None else np.where(dataset.gold < 0, dataset.gold, code[dataset.gold]),
        predictions=None if dataset.predictions is None else merged_columns(dataset.predictions, code, len(names)),
    )


def merged_columns(predictions: np.ndarray, code_of_label: np.ndarray, classes: int) -> np.ndarray:
    """``(items, classes)``: the probabilities of merged labels added up. Unknown rows stay NaN."""
    merged = np.zeros((len(predictions), classes))
    for label, code in enumerate(code_of_label):
        merged[:, code] += predictions[:, label]
    merged[np.isnan(predictions[:, 0])] = np.nan
    return merged
