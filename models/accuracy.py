"""A worker's accuracy, from judgments that are each right with some probability.

Each worker's accuracy lies some shift, in log odds, from the record that those probabilities rest on. The shift moves
the odds that each of their judgments is right, and so how well the other evidence bears the judgment out.
"""

import numpy as np
from scipy.special import expit

from factorgraph.graph import Graph
from factorgraph.sources import Known


def accuracy_graph(judgments: np.ndarray, log_odds: np.ndarray, shifts: np.ndarray, log_prior: np.ndarray) -> Graph:
    """For ``(workers, levels)`` judgments at these ``log_odds``, and a ``(workers, shifts)`` prior on "shift"."""
    (worker, level), g = np.nonzero(judgments), Graph()
    workers, levels = g.plate("worker", len(judgments)), g.plate("level", len(log_odds))
    runs, grid = g.plate("run", links={workers: worker, levels: level}), g.plate("grid", len(shifts))
    shift = g.categorical("shift", Known(grid, lambda _: 1 / len(shifts)), per=workers)
    g.likelihood("prior", shift, log_prior)
    chance = expit(-log_odds.max() - shifts.max()) / expit(-log_odds[:, None] - shifts)
    source = Known(g.plate("two", 2), np.stack([1 - chance, chance], axis=2), (levels, shift))
    g.categorical("borne out", source, per=runs, observed=np.ones(len(worker), int), weights=judgments[worker, level])
    return g
