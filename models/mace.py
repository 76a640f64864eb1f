"""MACE (Hovy et al. 2013): for each judgment a worker either copies the truth or guesses, by habits of their own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorgraph.graph import Graph
from factorgraph.partitions import total
from factorgraph.sources import Known, Switch

from .crowd import Crowd
from .model import Model
from .worker_priors import anchored_shares, tried


@dataclass(frozen=True)
class MACE(Model):
    """``care`` is the prior counts of copying and of guessing. With ``one_coin``, guesses are uniform."""

    care: tuple[float, float] = (6.0, 4.0)
    one_coin: bool = False
    screened = True

    def graph(self, crowd: Crowd) -> Graph:
        g = Graph()
        items, workers, classes, votes = crowd.plates(g)
        stiffness = _stiffness(crowd.basis or crowd)[:, None]
        share = g.dirichlet("share", over=classes, prior=anchored_shares(crowd))
        care = g.dirichlet("care", over=g.plate("way", 2), per=workers, prior=stiffness * self.care)
        truth = g.categorical("truth", share, per=items, observed=crowd.gold, candidates=tried(crowd))
        if self.one_coin:
            answer = Switch(care[workers], truth, Known(classes, lambda label: 1 / crowd.n_labels, name="uniform"))
        else:
            habit = g.dirichlet("habit", over=classes, per=workers, prior=stiffness * 10 * crowd.popularity)
            answer = Switch(care[workers], truth, habit[workers])
        g.categorical("label", answer, per=votes, observed=crowd.label, weights=crowd.weight)
        return g


def _stiffness(crowd: Crowd) -> np.ndarray:
    """``(workers,)`` a factor on each one's priors. It grows where they judge alone, and could only confirm a drift."""
    alone = total(np.bincount(crowd.worker[(crowd.votes < 1.5)[crowd.item]], minlength=crowd.n_workers)).astype(float)
    return 1 + alone**2 / np.maximum(total(np.bincount(crowd.worker, minlength=crowd.n_workers)), 1)
