"""The graph behind ``auto`` for open answers.

A question's truth is one of its candidates, or an answer that no one gave. Each source, at its own rates, copies the
truth, slips to a near spelling of it, or makes a mistake. What slips and mistakes look like is known beforehand.
"""

from dataclasses import dataclass, replace

import numpy as np

from factorgraph.graph import Graph
from factorgraph.sources import Known, Switch
from factorgraph.variables import Candidates

from .crowd import Crowd


@dataclass(frozen=True, eq=False)
class Chances:
    """Probabilities for ``candidates``, in which the value ``n_labels`` is the answer that no one gave.

    ``prior`` has one for each candidate. ``slip`` and ``mistake`` have one for each vote and candidate of its item,
    a vote's run of them starting at ``first[vote]``.
    """

    candidates: Candidates
    first: np.ndarray
    prior: np.ndarray
    slip: np.ndarray
    mistake: np.ndarray


def sources_graph(crowd: Crowd, chances: Chances) -> Graph:
    """The table "ways" holds each source's rates of copying, slipping and erring."""
    own = chances.candidates

    def pair(truth: np.ndarray, vote: np.ndarray) -> np.ndarray:
        return chances.first[vote] + own.find(crowd.item[vote], truth) - own.starts[crowd.item[vote]]

    g = Graph()
    items, sources, answers, votes = replace(crowd, n_labels=crowd.n_labels + 1).plates(g)
    prior = Known(answers, lambda value, item: chances.prior[own.find(item, value)], (items,), "prior")
    truth = g.categorical("truth", prior, per=items, observed=crowd.gold, candidates=own)
    slip = Known(answers, lambda _, *given: chances.slip[pair(*given)], (truth, votes), "slip")
    mistake = Known(answers, lambda _, *given: chances.mistake[pair(*given)], (truth, votes), "mistake")
    ways = g.dirichlet("ways", over=g.plate("way", 3), per=sources)
    answer = Switch(ways[sources], truth, slip, mistake)
    g.categorical("label", answer, per=votes, observed=crowd.label, weights=crowd.weight)
    return g
