"""Weights: single Gaussians that a factor sums in all its instances, as a regression does.

Their data are often nearly collinear, and beliefs of their own would then be too narrow by orders of magnitude. The
passes find the right means anyway, so only the covariance is added, once, at the end.

Under EP, the same is done for all the Gaussians of a small graph, but only for predictions. Their own variances may
share a large part, as an intercept and the effects of groups do, which would be counted twice in their sum.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..expressions import GaussianVariable, Real
from ..plates import reaches_of
from ..variables import Variable
from .forms import Forms

MOST_WEIGHTS = 1000
"""Past this many, their covariance is not computed."""

Weight = tuple[str, int]
"""A variable's name, and an instance of it."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """The ``matrix`` of some ``instances``. It is computed when a prediction first needs it, from their precision."""

    instances: list[Weight] = field(default_factory=list)
    precision: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    @cached_property
    def matrix(self) -> np.ndarray:
        units = np.sqrt(np.outer(self.precision.diagonal(), self.precision.diagonal()))
        return np.linalg.inv(self.precision / units + 1e-15 * np.eye(len(units))) / units

    def added_to(self, loadings: csr_array, first: Mapping[str, int], variance: np.ndarray) -> np.ndarray | float:
        """``(rows,)`` what it adds to the variance of some sums, beyond the instances' own ``variance``."""
        own = np.array([first[name] + at for name, at in self.instances], int)
        if not (slopes := loadings[:, own]).nnz:
            return 0.0
        runs = (slopes[row : row + 4096] for row in range(0, slopes.shape[0], 4096))
        return (
            np.concatenate([run.multiply(run @ self.matrix).sum(axis=1) for run in runs])
            - slopes.power(2) @ variance[own]
        )


def find_weights(nodes: Iterable[Variable | Real], eligible: Container[Real], folded: Container[Real]) -> list[Weight]:
    """The weights in the factors of some nodes, and of the variables that are ``folded`` into those."""
    found: dict[Weight, None] = {}
    for node in nodes:
        inner = (use.node.inputs[0] for own in node.inputs for use in own.uses if use.node in folded)
        uses = (use for expression in (*node.inputs, *inner) for use in expression.uses if use.node in eligible)
        single = (use for use in uses if isinstance(use.node, GaussianVariable) and not reaches_of(use.given, node.per))
        placed = ((use.node, int(use.instance(node.per, np.asarray))) for use in single)
        own = dict.fromkeys((v.name, at) for v, at in placed if v.observed is None or np.isnan(v.observed[at]))
        found |= own if len(own) > 1 else {}
    return list(found) if len(found) <= MOST_WEIGHTS else []


def curvature(forms: Forms, precision: np.ndarray, number: np.ndarray, count: int) -> np.ndarray:
    """``(count, count)`` the precision that some rows give the variables that have a ``number`` and not -1."""
    total, own = np.zeros((count, count)), np.flatnonzero(number >= 0)
    pick = csr_array((np.ones(len(own)), (own, number[own])), (len(number), count))
    for rows, _, run in forms.runs if count else ():
        slopes = run.linear @ pick
        weighed = slopes.multiply(precision[rows, None]).tocsr()
        dense = 8 * slopes.nnz > count * slopes.shape[0]
        total += slopes.toarray().T @ weighed.toarray() if dense else (slopes.T @ weighed).toarray()
    return total
