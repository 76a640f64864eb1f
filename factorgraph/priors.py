"""Fixed priors of Dirichlet tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod

import numpy as np

from .cells import Cells, Index, Layout
from .errors import GraphError
from .memory import require_memory


class Prior(ABC):
    """Pseudo-counts as a function of a cell's position, so that a sparse table never needs them all."""

    @abstractmethod
    def cell(self, table: Layout, index: Index) -> np.ndarray:
        """The pseudo-counts at ``index``: one array for each plate of the table, all broadcasting together."""

    def total(self, table: Layout, row: Index) -> np.ndarray:
        """The sum of each row. Override it if the table is over too many values to list."""
        index = (*(along[..., None] for along in row), np.arange(table.over.size))
        return np.broadcast_to(self.cell(table, index), np.broadcast(*index).shape).sum(axis=-1)

    def dense(self, table: Layout) -> np.ndarray:
        """All the pseudo-counts, as an array that broadcasts to the table's shape."""
        return self.cell(table, np.indices(table.shape, sparse=True))

    def refit(self, cells: Cells, counts: np.ndarray) -> Prior:
        """The prior after one step of empirical Bayes on the table's expected counts. A fixed prior returns itself.

        A learned prior is a dataclass whose array fields hold what it has learned; checkpoints store those.
        """
        return self

    def tells_apart(self, table: Layout, axis: int) -> bool:
        """Whether the prior differs along an axis. A latent that nothing tells apart starts from noise."""
        return axis < len(table.per) and table.per[axis] is table.over

    def check(self, table: Layout) -> None:
        """Raise ``GraphError`` unless the prior suits the table."""
        return


@dataclass(frozen=True, eq=False, repr=False)
class PseudoCounts(Prior):
    """A number, or an array that broadcasts to the table's shape."""

    values: np.ndarray

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        return _broadcast_take(self.values, index)

    def total(self, table: Layout, row: Index) -> np.ndarray:
        values = np.atleast_1d(self.values)
        return _broadcast_take(values.sum(axis=-1) * (table.over.size / values.shape[-1]), row)

    def tells_apart(self, table: Layout, axis: int) -> bool:
        from_end = axis - len(table.shape)
        return self.values.ndim >= -from_end and bool(np.ptp(self.values, axis=from_end).any())

    def check(self, table: Layout) -> None:
        require_positive(table, self.values)
        sizes = zip(self.values.shape[::-1], table.shape[::-1], strict=False)
        if self.values.ndim > len(table.shape) or any(own not in (1, size) for own, size in sizes):
            plates = ", ".join(plate.name for plate in (*table.per, table.over))
            raise GraphError(
                f"the prior of {table.name!r} has shape {self.values.shape}, "
                f"which does not broadcast to ({plates}) = {table.shape}"
            )

    def __repr__(self) -> str:
        return f"{self.values:g}" if self.values.ndim == 0 else f"array{self.values.shape}"


@dataclass(frozen=True)
class Diagonal(Prior):
    """One pseudo-count where the value equals the row's own value, as in a confusion matrix, and another elsewhere."""

    diagonal: float
    off_diagonal: float = 1.0

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        return np.where(index[diagonal_axis(table)] == index[-1], float(self.diagonal), float(self.off_diagonal))

    def total(self, table: Layout, row: Index) -> np.ndarray:
        return np.asarray(self.diagonal + self.off_diagonal * (table.over.size - 1), float)

    def check(self, table: Layout) -> None:
        require_positive(table, np.array([self.diagonal, self.off_diagonal]))
        diagonal_axis(table)


def learns(prior: Prior) -> bool:
    """Whether a prior is fitted to its table."""
    return type(prior).refit is not Prior.refit


def dense_prior(prior: Prior, table: Layout) -> np.ndarray:
    """``(*per, over)`` every pseudo-count of a table's prior."""
    require_memory(32 * prod(table.shape), f"listing every cell of table {table.name!r}")
    return np.broadcast_to(prior.dense(table), table.shape)


def diagonal_axis(table: Layout) -> int:
    """The last ``per`` axis on the plate that the table is over."""
    axes = [axis for axis, plate in enumerate(table.per) if plate is table.over]
    if not axes:
        raise GraphError(f"table {table.name!r} has no diagonal: it is over {table.over.name!r} but not per it")
    return axes[-1]


def require_positive(table: Layout, values: np.ndarray) -> None:
    """Raise ``GraphError`` unless all of a prior's values are positive and finite."""
    bad = values[~(np.isfinite(values) & (values > 0))]
    if bad.size:
        raise GraphError(f"the prior of {table.name!r} must be positive and finite, but holds {bad.flat[0]:g}")


def _broadcast_take(values: np.ndarray, index: Index) -> np.ndarray:
    trailing = index[len(index) - values.ndim :]
    return np.asarray(
        values[tuple(along if size > 1 else 0 for along, size in zip(trailing, values.shape, strict=True))]
    )
