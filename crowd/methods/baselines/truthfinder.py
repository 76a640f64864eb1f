"""TruthFinder (Yin, Han and Yu 2008): trusted sources make facts credible, and credible facts make sources trusted."""

import numpy as np

from ...data.dataset import Dataset
from .facts import Facts, FactScores, Trust

INITIAL_TRUST = 0.9
DAMPENING = 0.3  # γ: sources are not independent
RIVALRY = 0.5  # ρ: an item's facts exclude each other, so each implies -1 of the others
MAX_TRUST = 1 - 1e-6  # full trust would be infinite evidence


def truthfinder(
    data: Dataset, held: Trust | None = None, *, max_iterations: int = 100, tolerance: float = 1e-6
) -> FactScores:
    """Score facts by the trust of their sources, until no trust moves by ``tolerance``. It need not converge."""
    from scipy.special import expit

    facts = Facts(data)
    trust = held.trust if held else np.full(len(data.workers), INITIAL_TRUST)
    for _ in range(1 if held else max_iterations):
        evidence = facts.support(-np.log1p(-np.minimum(trust, MAX_TRUST)))
        logit = DAMPENING * (evidence - RIVALRY * facts.rivals(evidence))
        previous, trust = trust, facts.source_mean(facts.with_gold(expit(logit)))
        if not np.any(np.abs(trust - previous) >= tolerance):
            break
    return facts.scored(expit(logit), logit, trust)
