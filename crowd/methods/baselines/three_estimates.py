"""3-Estimates (Galland et al. 2010): a source errs on a fact with probability its error times the fact's difficulty.

A source that answers an item asserts its own answer and denies the item's other facts. The paper stretches all three
estimates over [0, 1], which makes the worst source a liar however good it is; here errors and difficulties are only
scaled down, and truths then stay in range.
"""

import numpy as np

from ...data.dataset import Dataset
from .facts import Facts, FactScores, Trust

INITIAL_ERROR = 0.1
MAX_ERROR = 0.4  # at 0.5, equally reliable sources would say nothing on the hardest fact
FLOOR = 1e-3  # errors and difficulties are divisors


def three_estimates(
    data: Dataset, held: Trust | None = None, *, max_iterations: int = 100, tolerance: float = 1e-6
) -> FactScores:
    """Estimate truth, difficulty and error in turn, until no truth moves by ``tolerance``. It need not converge."""
    facts = Facts(data)
    views = np.maximum(facts.item_sum(facts.votes), FLOOR)
    candidates = facts.source_mean(facts.item_sum(np.ones(len(facts.item))))
    error = 1 - held.trust if held else np.full(len(data.workers), INITIAL_ERROR)
    difficulty = np.ones(len(facts.item))
    truth = np.zeros(len(facts.item))
    for _ in range(max_iterations):
        doubt = facts.support(error)
        previous, truth = truth, facts.with_gold((facts.votes + difficulty * (facts.rivals(doubt) - doubt)) / views)

        # Updates that divide by the other factor leave their range, and only the product of the two is identified.
        care = facts.support(1 / error)
        hardness = ((1 - truth) * care + truth * facts.rivals(care)) / views
        hardest = held.weights[0] if held else hardness.max(initial=FLOOR)
        difficulty = (hardness / hardest).clip(FLOOR, 1)
        if not held:
            wrong = facts.source_mean((1 - truth) / difficulty + facts.rivals(truth / difficulty)) / candidates
            error = np.maximum(MAX_ERROR * wrong / np.nanmax(wrong, initial=FLOOR), FLOOR)
            if np.all(np.abs(truth - previous) < tolerance):
                break
    return facts.scored(truth, np.log(np.maximum(truth, np.finfo(float).tiny)), 1 - error, [hardest])
