"""Each case is of one kind, and how common each kind is, is learned."""

import numpy as np
from numpy.typing import ArrayLike

from factorgraph.graph import Graph
from factorgraph.logs import safe_log


def mixture(likelihoods: np.ndarray, prior: ArrayLike) -> Graph:
    """The graph of ``(cases, kinds)`` likelihoods, with the variable "kind" and the table "mix"."""
    g = Graph()
    cases, kinds = g.plate("case", len(likelihoods)), g.plate("kind", likelihoods.shape[1])
    kind = g.categorical("kind", g.dirichlet("mix", over=kinds, prior=prior), per=cases)
    g.likelihood("seen", kind, safe_log(likelihoods))
    return g
