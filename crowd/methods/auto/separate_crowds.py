"""Crowds that share no item, and whose classes are mixed differently.

Under one class prior, the smaller would seem to be biased workers on ordinary items, and nothing could show otherwise.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.special import gammaln

from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd, Separate


def find_crowds(crowd: Crowd) -> np.ndarray:
    """``(workers,)`` each one's crowd. Crowd 0 holds all those whose class mix does not differ from the whole's."""
    from scipy.sparse.csgraph import connected_components

    neighbours = np.flatnonzero(crowd.item[1:] == crowd.item[:-1])
    ends = crowd.worker[neighbours], crowd.worker[neighbours + 1]
    links = coo_array((np.ones(len(neighbours), bool), ends), shape=(crowd.n_workers, crowd.n_workers))
    count, component = connected_components(links, directed=False)
    if count == 1:
        return component
    totals, classes = separately(crowd, component).share_totals, crowd.n_labels
    own = gammaln(totals + 1).sum(axis=1) + gammaln(classes) - gammaln(totals.sum(axis=1) + classes)
    differs = own - totals @ np.log(crowd.popularity) > np.log(tuning.OWN_SHARES_ODDS)
    return (np.cumsum(differs) * differs)[component].astype(np.int32)


def separately(crowd: Crowd, crowd_of_worker: np.ndarray) -> Separate:
    """Each item's crowd, which is the last of its workers', and the crowds' vote shares."""
    of_item, size = np.zeros(crowd.n_items, np.int32), crowd_of_worker.max() + 1
    np.maximum.at(of_item, crowd.item, crowd_of_worker[crowd.worker])
    cell = of_item[crowd.item] * np.int64(crowd.n_labels) + crowd.label
    totals = np.bincount(cell, crowd.weights(slice(None)) / crowd.votes[crowd.item], size * crowd.n_labels)
    return Separate(of_item, totals.reshape(size, crowd.n_labels))
