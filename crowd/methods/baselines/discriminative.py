"""The supervised baseline of Mitra and Merugu (2013, section 3.1): logistic regression on how opinions are spread.

The paper does not list its features, so these are our own.
"""

from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...errors import InputError
from .facts import Facts, FactScores, Trust


def discriminative(
    data: Dataset, held: Trust | None = None, *, max_iterations: int = 100, tolerance: float = 1e-6
) -> FactScores:
    """Learn from the items with gold which facts are true. A source's trust is the mean score of its answers."""
    from scipy.optimize import minimize
    from scipy.special import expit

    facts = Facts(data)
    # A gold answer that no one gave would teach that having no votes makes a fact true.
    training = facts.known & (facts.votes > 0)
    if not training.any():
        raise InputError("the discriminative model learns from gold: give --gold for some judged items, or use ctm")
    features = _features(facts)
    examples, true = features[training], facts.true[training]
    # Shrinking towards voting, not towards zero, keeps the fit sane on a handful of gold items.
    voting = np.eye(features.shape[1])[0]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logit, shift = examples @ weights, weights - voting
        value = np.logaddexp(0, logit).sum() - logit @ true + shift @ shift / 2
        return value, (expit(logit) - true) @ examples + shift

    limits: dict[str, Any] = {"tol": tolerance, "options": {"maxiter": max_iterations}}
    weights = held.weights if held else minimize(loss, voting, jac=True, method="L-BFGS-B", **limits).x
    logit = features @ weights
    return facts.scored(expit(logit), logit, facts.source_mean(facts.with_gold(expit(logit))), weights)


def _features(facts: Facts) -> np.ndarray:
    """``(facts, features)``, the log of the votes first."""
    given = facts.votes > 0
    return np.column_stack(
        [
            np.log1p(facts.votes),
            facts.votes / np.maximum(facts.item_sum(facts.votes), 1),
            facts.votes == facts.item_max(facts.votes),
            np.log1p(facts.rivals(facts.votes)),
            np.log1p(facts.item_sum(given)),
            np.ones(len(given)),
        ]
    )
