"""Sums over each item's judgments, and counts over each worker's, for a closed set."""

import numpy as np

from factorgraph.factors import Incidence
from factorgraph.models.confusions import confusion_counts
from factorgraph.models.crowd import Crowd
from factorgraph.models.learned_priors import Pooled
from factorgraph.partitions import total


class Judged:
    def __init__(self, crowd: Crowd) -> None:
        self.crowd, self.shares, self.voters = crowd, crowd.vote_shares, crowd.voters
        key = crowd.worker * np.int32(crowd.n_labels) + crowd.label
        self.keys = Incidence((crowd.n_items, crowd.n_workers * crowd.n_labels), crowd.item, key, crowd.weight)

    def total(self, table: np.ndarray) -> np.ndarray:
        """``(items, columns)`` the sum of ``table[worker, column, label]`` over each item's judgments."""
        return self.keys.to_rows(table.transpose(0, 2, 1).reshape(-1, table.shape[1]))

    def per_item(self, values: np.ndarray) -> np.ndarray:
        """``(items, columns)`` the sum of ``values[worker, column]`` over each item's judgments."""
        return self.keys.to_rows(np.repeat(values, self.crowd.n_labels, axis=0))

    def per_worker(self, values: np.ndarray) -> np.ndarray:
        """``(workers, columns)`` the sum of ``values[item, column]`` over each worker's judgments."""
        return total(self.keys.to_keys(values).reshape(self.crowd.n_workers, -1, values.shape[1]).sum(axis=1))

    def rates(self, beliefs: np.ndarray) -> np.ndarray:
        """``(workers, classes, classes)`` from the items that several workers judged, under a light pooled prior."""
        counts = confusion_counts(self.crowd, beliefs * (self.voters > 1)[:, None])
        counts += Pooled(self.crowd.n_labels, self.crowd.popularity).fitted(counts, None)
        return counts / counts.sum(axis=2, keepdims=True)
