"""The Categorical Truth Model and its variants (Mitra and Merugu 2013, equations 1 to 3).

Each question's truth is one of the answers given to it. Each source answers from its profile's row for that truth.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorgraph.graph import Graph

from .answer_priors import CommonMistakes, popularity
from .crowd import Crowd
from .learned_priors import TiedDiagonal
from .model import Model
from .worker_priors import profile_owners


@dataclass(frozen=True)
class Priors:
    """The paper's data-driven α and β.

    Attributes:
        strength: The mass of a profile's row, for each distinct answer. It is large so that the counts of a question's
            own opinions, which would only confirm them, stay small beside it.
        boost: What each gold answer adds to its β.
    """

    strength: float = 10.0
    boost: float = 5.0

    def alpha(self, crowd: Crowd, accuracy: np.ndarray | float = 0.7, teams: np.ndarray | None = None) -> TiedDiagonal:
        mistakes = CommonMistakes.of(crowd.basis or crowd)
        return TiedDiagonal(self.strength * mistakes.answers, np.asarray(accuracy), mistakes=mistakes, teams=teams)

    def beta(self, crowd: Crowd) -> np.ndarray:
        return popularity(crowd.basis or crowd, self.boost)


@dataclass(frozen=True)
class CTM(Priors, Model):
    """One profile for each source, or with ``share_profiles``, for each value of the sources' attribute."""

    share_profiles: bool = False
    open_answers = screened = True

    def graph(self, crowd: Crowd) -> Graph:
        g = Graph()
        items, _, answers, opinions = crowd.plates(g)
        owners, teams = profile_owners(g, crowd, self.share_profiles)
        share = g.dirichlet("share", over=answers, prior=self.beta(crowd))
        profile = g.dirichlet("profile", over=answers, per=(owners, answers), prior=self.alpha(crowd, teams=teams))
        truth = g.categorical("truth", share, per=items, observed=crowd.gold, candidates=crowd.candidates)
        g.categorical("label", profile[owners, truth], per=opinions, observed=crowd.label, weights=crowd.weight)
        return g


@dataclass(frozen=True)
class CTMOSF(CTM):
    """Observed subject features: each topic has its own shares of the truths, and each source a profile for it."""

    def remarks(self, crowd: Crowd) -> list[str]:
        blank = "No item has a topic, so this is CTM. For topics, give --items a file with the columns item and topic."
        return [blank] if crowd.topic is None else []

    def graph(self, crowd: Crowd) -> Graph:
        if crowd.topic is None:
            return super().graph(crowd)
        g = Graph()
        items, _, answers, opinions = crowd.plates(g)
        (owners, teams), topics = profile_owners(g, crowd, self.share_profiles), g.plates["topic"]
        alpha = self.alpha(crowd, teams=teams)
        share = g.dirichlet("share", over=answers, per=topics, prior=self.beta(crowd))
        profile = g.dirichlet("profile", over=answers, per=(owners, topics, answers), prior=alpha)
        truth = g.categorical("truth", share[topics], per=items, observed=crowd.gold, candidates=crowd.candidates)
        g.categorical("label", profile[owners, topics, truth], per=opinions, observed=crowd.label, weights=crowd.weight)
        return g


@dataclass(frozen=True)
class CTMLSG(Priors, Model):
    """Latent source groups: each source belongs to one of ``groups`` groups, which have the profiles.

    Groups start at different accuracies. Where sources have an attribute, each value has its own shares of the groups.
    """

    groups: int = 5
    open_answers = screened = True

    def graph(self, crowd: Crowd) -> Graph:
        g = Graph()
        items, sources, answers, opinions = crowd.plates(g)
        groups, teams = g.plate("group", self.groups), sources.targets
        alpha = self.alpha(crowd, np.linspace(0.5, 0.9, self.groups))
        share = g.dirichlet("share", over=answers, prior=self.beta(crowd))
        profile = g.dirichlet("profile", over=answers, per=(groups, answers), prior=alpha)
        group = g.categorical("group", g.dirichlet("group share", over=groups, per=teams)[teams], per=sources)
        truth = g.categorical("truth", share, per=items, observed=crowd.gold, candidates=crowd.candidates)
        g.categorical("label", profile[group, truth], per=opinions, observed=crowd.label, weights=crowd.weight)
        return g
