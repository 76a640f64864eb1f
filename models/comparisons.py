"""Comparisons by judges who each have a sharpness, a side bias and a margin for ties (after Thurstone 1927).

Each item has a score. A judge sees the left item lead by their sharpness times the difference of the two scores, plus
their side bias, plus Gaussian noise. They call a tie if that lead is within their margin.

The model is two graphs, each given the other's beliefs: the scores, and which of a grid of habits each judge has.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import ndtr

from factorgraph.cells import Cells, Index, Layout
from factorgraph.graph import Graph
from factorgraph.priors import Prior

SHARPNESS = np.array([-1, 0, 0.25, 0.5, 0.75, 1, 1.4, 2, 2.8])
SIDE_BIAS = np.array([-2, -1, -0.5, -0.2, 0, 0.2, 0.5, 1, 2])
MARGIN = np.array([0.003, 0.05, 0.15, 0.3, 0.5, 0.8, 1.3, 2.2])
HABITS = np.array([axis.ravel() for axis in np.meshgrid(SHARPNESS, SIDE_BIAS, MARGIN, indexing="ij")])
"""``(3, habits)`` every combination of the three."""

STEPS = np.array([own.ravel() for own in np.meshgrid(*map(np.gradient, (SHARPNESS, SIDE_BIAS, MARGIN)), indexing="ij")])
"""The width that each of those values stands for."""

USUAL = (
    np.where(SHARPNESS > 0, np.exp(-2 * np.log(SHARPNESS.clip(0.01)) ** 2), 0.05),
    np.exp(-4 * np.abs(SIDE_BIAS)),
    np.ones(len(MARGIN)),
)
"""How common each value is taken to be, until the judges show otherwise."""


def scores_graph(
    left: np.ndarray,
    right: np.ndarray,
    worker: np.ndarray,
    outcome: np.ndarray | None,
    habits: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> Graph:
    """``habits`` is ``(3, comparisons)``. ``mean`` and ``variance`` are the ``(items,)`` prior."""
    g, (sharpness, side_bias, margin) = Graph(), habits
    items, workers = g.plate("item", len(mean)), g.plate("worker", int(worker.max()) + 1)
    pairs = g.plate("comparison", links={"left": (items, left), "right": (items, right), workers: worker})
    score = g.gaussian("score", mean=mean, precision=1 / variance, per=items)
    lead = g.gaussian("lead", sharpness * (score.at("left") - score.at("right")) + side_bias, precision=1, per=pairs)
    g.threshold("outcome", lead, cuts=[-margin, margin], per=pairs, observed=outcome)
    return g


def judges_graph(logs: np.ndarray) -> Graph:
    """``logs`` is ``(workers, habits)``: the log probability of each judge's outcomes."""
    g = Graph()
    share = g.dirichlet("share", over=g.plate("habits", HABITS.shape[1]), prior=Unrelated.of([0, 0, 0]))
    g.likelihood("outcomes", g.categorical("habit", share, per=g.plate("judge", len(logs))), logs)
    return g


def outcome_chances(gap: np.ndarray, variance: np.ndarray, habits: np.ndarray) -> np.ndarray:
    """``(3, ...)`` the chances that right wins, of a tie, and that left wins, given a belief about the scores' gap."""
    sharpness, side_bias, margin = habits
    lead, spread = sharpness * gap + side_bias, np.sqrt(1 + sharpness**2 * variance)
    right, left = ndtr((-lead - margin) / spread), ndtr((lead - margin) / spread)
    return np.stack([right, 1 - right - left, left]).clip(1e-6)


@dataclass(frozen=True, eq=False, repr=False)
class Unrelated(Prior):
    """Shares of the habits in which sharpness, side bias and margin are independent, each learned from the judges."""

    shares: np.ndarray
    STRENGTH = 1e12
    LEANING = 3.0

    @classmethod
    def of(cls, counts: list[np.ndarray] | list[int]) -> "Unrelated":
        each = [own + cls.LEANING * usual / usual.sum() for own, usual in zip(counts, USUAL, strict=True)]
        return cls(reduce(np.multiply.outer, [own / own.sum() for own in each]).ravel())

    def cell(self, table: Layout, index: Index) -> np.ndarray:
        return self.STRENGTH * self.shares[index[-1]]

    def refit(self, cells: Cells, counts: np.ndarray) -> Prior:
        grid = cells.sum_onto((0,), counts).reshape([len(usual) for usual in USUAL])
        return replace(self, shares=self.of([grid.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]).shares)
