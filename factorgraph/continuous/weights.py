"""Weights: single Gaussians that a factor sums in all its instances, as a regression does.

Their data are often nearly collinear, and beliefs of their own would then be too narrow by orders of magnitude. The
passes find the right means anyway, so only the covariance is added, once, at the end.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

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
    """That between each two ``weights``, with zeros on its diagonal."""

    weights: list[Weight] = field(default_factory=list)
    between: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def added_to(self, forms: Forms, mean: np.ndarray, offsets: Mapping[Real, int]) -> np.ndarray | float:
        """``(rows,)`` what it adds to the variance of some forms."""
        first = {node.name: offset for node, offset in offsets.items()}
        used = [n for n, (name, _) in enumerate(self.weights) if name in first]
        if len(used) < 2:
            return 0.0
        slopes = forms.on_edges(forms.slopes(mean))[:, [first[self.weights[n][0]] + self.weights[n][1] for n in used]]
        return slopes.multiply(slopes @ self.between[np.ix_(used, used)]).sum(axis=1)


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


def curvature(forms: Forms, precision: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """``(count, count)`` the precision that some rows give the weights, from each variable's ``weight`` or -1."""
    total, own = np.zeros((count, count)), np.flatnonzero(weight >= 0)
    pick = csr_array((np.ones(len(own)), (own, weight[own])), (len(weight), count))
    for rows, _, run in forms.runs if count else ():
        slopes = run.linear @ pick
        reached = np.flatnonzero(np.diff(slopes.indptr))
        dense = slopes[reached].toarray()
        total += dense.T * precision[rows][reached] @ dense
    return total
