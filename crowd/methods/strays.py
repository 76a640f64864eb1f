"""Stray labels of a closed set, such as typos and write-ins: too rare to be classes, and never agreed on."""

from dataclasses import dataclass, replace

import numpy as np

from factorgraph.indexing import combinations, representatives
from factorgraph.models import tuning
from factorgraph.partitions import total

from ..data.arrow import take
from ..data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Leading:
    """Strays that have more votes on their item than any class, by item and label, and the probability each gets."""

    item: np.ndarray
    label: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class Strays:
    """``(stray judgments,)`` arrays. Their labels are numbered on from the last class."""

    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    leading: Leading


def find_strays(data: Dataset) -> np.ndarray:
    """``(labels,)`` those that are rare, that gold and predictions do not name, and that do not win with two votes."""
    counts = total(np.bincount(data.label, minlength=len(data.labels))).astype(float)
    stray = (counts > 0) & (counts <= tuning.STRAY_COUNT * np.sqrt(counts @ counts / counts.sum().clip(1)))
    if data.gold is not None:
        stray &= total(np.bincount(data.gold[data.gold >= 0], minlength=len(stray))) == 0
    if data.predictions is not None:
        stray &= total((data.predictions > 0).sum(axis=0)) == 0
    if stray.any():
        item, label, votes, workers = _support(data, stray)
        wins = (votes >= _most(item, votes)) & ((workers > 1) | (np.bincount(item)[item] == 1))
        stray &= total(np.bincount(label, workers * wins, len(stray))) < 2
    return stray & (counts @ stray <= tuning.MINOR_SHARE * counts.sum())


def set_aside(data: Dataset, stray: np.ndarray) -> tuple[Dataset, Strays]:
    """The data set of the classes alone, and the rest."""
    code = np.argsort(np.argsort(stray, kind="stable")).astype(np.int32)
    aside = stray[data.label]
    kept = ~aside
    gold = data.gold
    classes = replace(
        data,
        labels=take(data.labels, np.flatnonzero(~stray)),
        item=data.item[kept],
        worker=data.worker[kept],
        label=code[data.label[kept]],
        count=None if data.count is None else data.count[kept],
        weight=None if data.weight is None else data.weight[kept],
        gold=None if gold is None else np.where((gold < 0) | stray[gold], np.int32(-1), code[gold]),
        predictions=None if data.predictions is None else data.predictions[:, ~stray],
    )
    weight = np.ones(np.count_nonzero(aside)) if data.weight is None else data.weight[aside]
    leading = _leading(data, stray)
    leading = replace(leading, label=code[leading.label])
    return classes, Strays(data.item[aside], data.worker[aside], code[data.label[aside]], weight, leading)


def _leading(data: Dataset, stray: np.ndarray) -> Leading:
    """A stray that leads gets its share of the votes, with half a vote more for its being a slip. Gold stands."""
    item, label, votes, _ = _support(data, stray)
    leads = stray[label] & (votes > _most(item, votes * ~stray[label]))
    probability = votes / (np.bincount(item, votes)[item] + 0.5)
    if data.gold is not None:
        known = np.flatnonzero((data.gold >= 0) & stray[data.gold])
        leads = np.append(leads & (data.gold[item] < 0), np.ones(len(known), bool))
        item, label = np.append(item, known), np.append(label, data.gold[known])
        probability = np.append(probability, np.ones(len(known)))
    order = np.flatnonzero(leads)[np.argsort(item[leads], kind="stable")]
    return Leading(item[order], label[order], probability[order])


def _support(data: Dataset, stray: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For the items that have a stray: each pair of an item and a label, with its votes and its workers."""
    touched = np.zeros(len(data.items), bool)
    touched[data.item[stray[data.label]]] = True
    rows = np.flatnonzero(touched[data.item])
    pair, pairs = combinations([(data.item[rows], len(data.items)), (data.label[rows], len(data.labels))], len(rows))
    first = rows[representatives(pair, pairs)]
    votes = np.bincount(pair, None if data.weight is None else data.weight[rows], pairs).astype(float)
    return data.item[first], data.label[first], votes, np.bincount(pair, minlength=pairs)


def _most(item: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """For each entry, the most votes on its item."""
    most = np.zeros(item.max(initial=0) + 1)
    np.maximum.at(most, item, votes)
    return most[item]
