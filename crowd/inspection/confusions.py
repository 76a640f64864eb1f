"""How each worker errs: counts of (true label, given label), weighted by the truth's probabilities."""

from typing import NamedTuple

import numpy as np

from factorgraph.indexing import Selection, distinct, expand
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import here, stacked
from factorgraph.posterior import Categorical

from ..data.answers import grouped

NEGLIGIBLE = 0.01
"""A candidate less probable than this is left out of the lists of mistakes."""


class Entries(NamedTuple):
    """Entries of confusion matrices, sorted by worker, true label and given label."""

    worker: np.ndarray
    true: np.ndarray
    given: np.ndarray
    probability: np.ndarray
    count: np.ndarray  # type: ignore[assignment]


def sparse_cells(crowd: Crowd, truth: Categorical, judgments: Selection = slice(None)) -> Entries:
    """The cells that judgments reach, for open answers. A probability is the cell's share of its row."""
    assert truth.candidates is not None
    likely, size = np.flatnonzero(truth.probabilities >= NEGLIGIBLE), np.int64(crowd.n_labels)
    starts, item = np.searchsorted(likely, truth.candidates.starts), crowd.item[judgments]
    which, place = expand(starts[item], np.diff(starts)[item])
    rows, row = distinct(
        crowd.worker[judgments][which] * size + truth.candidates.values[likely[place]], crowd.n_workers * int(size)
    )
    cells, cell = distinct(row * size + crowd.label[judgments][which], len(rows) * int(size))
    count = np.bincount(cell, truth.probabilities[likely[place]] * crowd.weights(judgments)[which], len(cells))
    row, given = np.divmod(cells, size)
    worker, true = np.divmod(rows[row], size)
    if here().count > 1:
        worker, true, given, count = (stacked(own) for own in (worker, true, given, count))
        cell, first = grouped(worker, true, given)
        worker, true, given, count = worker[first], true[first], given[first], np.bincount(cell, count)
        row = grouped(worker, true)[0]
    return Entries(worker, true, given, count / np.bincount(row, count)[row], count)
