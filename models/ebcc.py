"""Enhanced BCC (Li, Rubinstein and Cohn 2019).

Each class has subtypes, such as its clear and its borderline items, and each worker has a confusion row for each.
Workers thus err together on the items of a hard subtype, and their agreement there is not taken as proof.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorgraph.graph import Graph
from factorgraph.logs import normalise
from factorgraph.partitions import total

from .crowd import Crowd
from .learned_priors import Pooled
from .model import Model
from .worker_priors import anchored_shares, pooled_prior, tried


@dataclass(frozen=True)
class EBCC(Model):
    """``strength`` is the mass of each row's pooled prior, by default more for more classes.

    The class shares lean toward the vote shares, by ``anchor`` observations for each item.
    """

    subtypes: int = 3
    strength: float | None = None
    anchor: float = 1.0
    screened = True

    def graph(self, crowd: Crowd) -> Graph:
        g = Graph()
        items, workers, classes, votes = crowd.plates(g)
        subtypes = g.plate("subtype", self.subtypes)
        crowds = (g.plates["crowd"],) if crowd.separate else ()
        share = g.dirichlet("share", over=classes, per=crowds, prior=anchored_shares(crowd, self.anchor))
        mix = g.dirichlet("mix", over=subtypes, per=classes)
        own, rows = tried(crowd), (workers, subtypes, classes)
        confusion = g.dirichlet("confusion", over=classes, per=rows, prior=self.prior(crowd), sparse=bool(own) or None)
        truth = g.categorical("truth", share[crowds], per=items, observed=crowd.gold, candidates=own)
        subtype = g.categorical("subtype", mix[truth], per=items)
        g.categorical(
            "label", confusion[workers, subtype, truth], per=votes, observed=crowd.label, weights=crowd.weight
        )
        return g

    def prior(self, crowd: Crowd) -> Pooled:
        """That of the confusion matrices."""
        return pooled_prior(crowd, self.strength, crowd.attribute)

    def start(self, crowd: Crowd) -> dict[str, np.ndarray]:
        """Vote shares, with each class's subtypes running from its most contested items to its clearest."""
        shares = crowd.shares_of(tried(crowd))
        if self.subtypes == 1:
            return {"truth": shares}
        if shares.ndim == 1:
            # Among so many classes the prior holds every subtype's row alike.
            return {"truth": shares, "subtype": np.ones((crowd.n_items, self.subtypes))}
        subtype = np.empty((*shares.shape, self.subtypes))
        for label, share in enumerate(shares.T):
            level = np.rint(share * 1e4).astype(np.int32)
            mass = total(np.bincount(level, share, 10**4 + 1).astype(float))
            used = np.flatnonzero(mass)
            level, mass = (np.cumsum(mass > 0, dtype=np.int32) - 1)[level], mass[used]
            rank = (mass.cumsum() - mass / 2) / mass.sum()
            subtype[:, label] = normalise(-2 * (rank[:, None] * self.subtypes - np.arange(self.subtypes) - 0.5) ** 2)[
                level
            ]
        return {"truth": shares, "subtype": subtype}
