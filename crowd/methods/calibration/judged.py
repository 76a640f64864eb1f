"""Sums over each item's judgments, and counts over each worker's, for a closed set."""

from functools import cached_property

import numpy as np

from factorgraph.models.confusions import Matrices
from factorgraph.models.crowd import Crowd


class Judged:
    def __init__(self, crowd: Crowd) -> None:
        self.crowd, self.voters = crowd, crowd.voters

    @cached_property
    def shares(self) -> np.ndarray:
        return self.crowd.vote_shares

    def total(self, table: np.ndarray) -> np.ndarray:
        """``(items, columns)`` the sum of ``table[worker, column, label]`` over each item's judgments."""
        by_key = table.transpose(0, 2, 1).reshape(-1, table.shape[1])
        return self.crowd.by_items(lambda own, _: own.by_worker_and_label.to_rows(by_key))

    def per_item(self, values: np.ndarray) -> np.ndarray:
        """``(items, columns)`` the sum of ``values[worker, column]`` over each item's judgments."""
        return self.crowd.by_items(lambda own, _: own.by_worker.to_rows(values))

    def matrices(self, beliefs: np.ndarray) -> Matrices:
        """From the items that several workers judged."""
        return Matrices.of(self.crowd, beliefs, self.voters > 1, self.crowd.popularity)
