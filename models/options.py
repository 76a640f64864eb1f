"""Several options an item, each of which applies or does not.

An option applies to an item at that option's own rate. Each worker who saw the item picks it at one rate if it applies,
and at another if it does not. A worker's rates for one option lean on their rates for all, and those on the crowd's.
"""

from dataclasses import dataclass, replace

import numpy as np

from factorgraph.cells import Cells, Index, Layout
from factorgraph.graph import Graph
from factorgraph.priors import Prior

from . import tuning
from .crowd import Crowd


def options_graph(picks: Crowd) -> Graph:
    """In ``picks``, an item is one option of one item, its topic is the option, and a label is 1 for a pick."""
    g = Graph()
    candidates, workers, answers, votes = picks.plates(g)
    options, usual = g.plates["topic"], 2 * picks.popularity
    share = g.dirichlet("share", over=answers, per=options, prior=usual + 0.5, sparse=False)
    prior = AcrossOptions(np.broadcast_to(AcrossOptions.FIRST, (picks.n_workers, 2, 2)))
    rates = g.dirichlet("rates", over=answers, per=(workers, options, answers), prior=prior, sparse=False)
    truth = g.categorical("truth", share[options], per=candidates)
    g.categorical("label", rates[workers, options, truth], per=votes, observed=picks.label, weights=picks.weight)
    return g


@dataclass(frozen=True, eq=False, repr=False)
class AcrossOptions(Prior):
    """Rows around each worker's ``(workers, 2, 2)`` rates over all the options."""

    rates: np.ndarray
    FIRST = np.array([[0.75, 0.25], [0.25, 0.75]])

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        # VMP weighs a count n as about n - 1/2.
        return tuning.OPTION_LEANING * self.rates[index[0], index[2], index[3]] + 0.5

    def refit(self, cells: Cells, counts: np.ndarray) -> Prior:
        own = cells.sum_onto((0, 2, 3), counts)
        crowd = own.sum(axis=0) + self.FIRST
        own = own + tuning.PICKER_LEANING * crowd / crowd.sum(axis=-1, keepdims=True)
        return replace(self, rates=own / own.sum(axis=-1, keepdims=True))
