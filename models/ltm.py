"""The Latent Truth Model (Zhao et al. 2012), in both readings of the CTM paper.

A fact is a (question, answer) pair, and is true or false. A source that answers a question asserts its own answer
and denies the others. It does so at its own rates for true and for false facts: binary BCC over facts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorgraph.graph import Graph
from factorgraph.indexing import combinations, expand, representatives
from factorgraph.logs import normalise_groups, safe_log
from factorgraph.memory import require_memory
from factorgraph.posterior import Categorical, Posterior

from .crowd import Crowd
from .model import Model


@dataclass(frozen=True)
class LTM(Model):
    """Any number of a question's answers may be true, or with ``single``, exactly one.

    ``false_facts`` and ``true_facts`` are the prior counts of a source's (denials, assertions).
    """

    single: bool = False
    false_facts: tuple[float, float] = (90.0, 10.0)
    true_facts: tuple[float, float] = (30.0, 70.0)
    open_answers = True

    @property
    def several_truths(self) -> bool:  # type: ignore[override]
        return not self.single

    def graph(self, crowd: Crowd) -> Graph:
        fact, source, asserted = _claims(crowd)
        own = crowd.candidates
        gold = None if crowd.gold is None else crowd.gold[own.instance]
        known = None if gold is None else np.where(gold < 0, -1, gold == own.values)

        g = Graph()
        items, sources, _, _ = crowd.plates(g)
        facts, values = g.plate("fact", links={items: own.instance}), g.plate("truth value", 2)
        claims = g.plate("claim", links={facts: fact, sources: source})
        quality = g.dirichlet("quality", over=values, per=(sources, values), prior=[self.false_facts, self.true_facts])
        holds = g.categorical("holds", g.dirichlet("share", over=values), per=facts, observed=known)
        g.categorical("says", quality[sources, holds], per=claims, observed=asserted)
        return g

    def truth(self, crowd: Crowd, posterior: Posterior) -> Categorical:
        false, true = posterior["holds"].probabilities.T
        if self.single:
            # The facts' independent beliefs, given that exactly one of a question's facts holds.
            log_odds = safe_log(true) - safe_log(false)
            true = normalise_groups(log_odds, crowd.candidates.instance)
        return Categorical(np.ascontiguousarray(true), crowd.n_labels, crowd.candidates)


def _claims(crowd: Crowd) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``(claims,)`` the fact and source of each, and whether it is an assertion."""
    own = crowd.candidates
    pair, pairs = combinations([(crowd.item, crowd.n_items), (crowd.worker, crowd.n_workers)], len(crowd.item))
    vote = representatives(pair, pairs)
    starts, lengths = own.starts[crowd.item[vote]], np.diff(own.starts)[crowd.item[vote]]
    require_memory(100 * float(lengths.sum()), "a claim by each source on each answer to its questions")
    which, fact = expand(starts, lengths)
    asserted = np.zeros(len(fact), bool)
    asserted[(np.cumsum(lengths) - lengths - starts)[pair] + crowd.candidate] = True
    return fact, crowd.worker[vote][which], asserted
