"""Ratings by workers who each have a bias, a scale and a noise.

Each item has a true value. A worker's rating of it is their scale times that value, plus their bias, plus Gaussian
noise. Every worker is held near the crowd: a scale of one, no bias, and the usual noise.
"""

import numpy as np

from factorgraph.graph import Graph

from . import tuning


def ratings_graph(
    item: np.ndarray, worker: np.ndarray, value: np.ndarray, weight: np.ndarray, n_workers: int, noise: float
) -> Graph:
    """The ``(votes,)`` values have mean 0 and variance 1, of which ``noise`` lies within items."""
    g = Graph()
    items, workers = g.plate("item", int(item.max()) + 1), g.plate("worker", n_workers)
    votes = g.plate("vote", links={items: item, workers: worker})
    truth = g.gaussian("truth", mean=0, precision=1 / max(1 - noise, tuning.LEAST_SIGNAL), per=items)
    scale = g.gaussian("scale", mean=1, precision=tuning.SCALE_PRECISION, per=workers)
    bias = g.gaussian("bias", mean=0, precision=tuning.BIAS_PRECISION / noise, per=workers)
    usual = g.gamma("usual noise", shape=1, rate=1 / noise)
    care = g.gamma("care", shape=tuning.NOISE_SHAPE, rate=tuning.NOISE_SHAPE * usual, per=workers)
    g.gaussian("rating", mean=scale * truth + bias, precision=care, per=votes, observed=value, weights=weight)
    return g
