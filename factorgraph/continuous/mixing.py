"""How much of a factor's data each of its rows carries, where categorical latents choose among the rows."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array

from ..factors import Heard, times
from ..frames import Frame
from ..logs import lift, project


class Mixing:
    """Sums over a frame's entries, for each point of its grid, of some *features* times the chance of that point.

    The features of Gaussian data are 1, x and x², so a mixture's pass is two products with one matrix.
    """

    def __init__(self, frame: Frame, features: np.ndarray) -> None:
        self.factor, entries, self.count = frame.factor, frame.entries, len(features)
        rows, keys = entries.shape
        self.blocks = self.factor.blocks if frame.scope.blocks[self.factor.block].members else []
        self.rows = entries.row
        if not self.blocks:
            self.fixed = np.array([np.bincount(entries.key, own, keys) for own in features])
            return
        column = (entries.key + np.arange(self.count)[:, None] * keys).ravel()
        matrix = coo_array((features.ravel(), (np.tile(entries.row, self.count), column)), (rows, self.count * keys))
        self.matrix = matrix.toarray() if rows * keys <= 4 * len(entries.row) else matrix
        self.transposed = self.matrix.T

    def sums(self, heard: Heard) -> np.ndarray:
        """``(features, points)``"""
        if not self.blocks:
            return self.fixed
        return (self._tally(heard)[:, :, None] * self._others(heard)[:, :, None]).reshape(self.count, -1)

    def messages_to(self, block: int, logs: np.ndarray, heard: Heard) -> list[np.ndarray]:
        """``(rows, width)`` for each side in a block, from ``(features, points)`` coefficients of the log density."""
        factor, logs, messages = self.factor, logs[: self.count].reshape(self.count, *self.factor.shape), []
        if block == factor.block:
            per_key = np.einsum("fkos,ko->fks", logs, self._others(heard)).reshape(-1, factor.shape[2])
            messages.append(lift(times(self.matrix, per_key), factor.projection))
        for other in (other for other in factor.others if other.block == block):
            per_key = np.einsum("fkos,fks->ko", logs, self._tally(heard))
            messages.append(factor.message_to(other, per_key, {own: heard(own) for own in self.blocks}))
        return messages

    def _tally(self, heard: Heard) -> np.ndarray:
        beliefs = project(heard(self.factor.block), self.factor.projection)
        return times(self.transposed, beliefs).reshape(self.count, self.factor.shape[0], -1)

    def _others(self, heard: Heard) -> np.ndarray:
        return self.factor.joint_of_others({other.block: heard(other.block) for other in self.factor.others})
