"""Bayesian classifier combination (Kim and Ghahramani 2012), and BCCWords (Venanzi et al., figure 2).

Each item has a true class. Each worker labels it from the row of their confusion matrix for that class. In BCCWords
the item's words are drawn too, each from that class's distribution over the vocabulary.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from factorgraph.graph import Graph
from factorgraph.priors import Diagonal, Prior

from .crowd import Crowd
from .model import MissingInput, Model
from .vocabulary import Vocabulary
from .worker_priors import anchored_shares, pooled_prior, profile_owners, tried


@dataclass(frozen=True)
class BCC(Model):
    """By default each worker's prior is learned from the crowd, with the mass ``strength`` in each row.

    The class shares then lean toward the vote shares, by ``anchor`` observations for each item.
    Given ``diagonal`` or ``off_diagonal`` pseudo-counts, it is the literal model, with a flat prior on the shares.
    With ``share_profiles``, workers who have the same attribute have one confusion matrix.
    """

    diagonal: float | None = None
    off_diagonal: float | None = None
    strength: float | None = None
    anchor: float = 1.0
    share_profiles: bool = False

    @property
    def literal(self) -> bool:
        return self.diagonal is not None or self.off_diagonal is not None

    @property
    def screened(self) -> bool:  # type: ignore[override]
        return not self.literal

    def graph(self, crowd: Crowd) -> Graph:
        g = Graph()
        items, _, classes, votes = crowd.plates(g)
        owners, teams = profile_owners(g, crowd, self.share_profiles)
        share_prior, confusion_prior = self.priors(crowd, teams)
        share = g.dirichlet("share", over=classes, prior=share_prior)
        own = None if self.literal else tried(crowd)
        confusion = g.dirichlet(
            "confusion", over=classes, per=(owners, classes), prior=confusion_prior, sparse=bool(own) or None
        )
        truth = g.categorical("truth", share, per=items, observed=crowd.gold, candidates=own)
        g.categorical("label", confusion[owners, truth], per=votes, observed=crowd.label, weights=crowd.weight)
        return g

    def priors(self, crowd: Crowd, teams: np.ndarray | None) -> tuple[np.ndarray | float, Prior]:
        """Those of the class shares and of the confusion matrices."""
        if self.literal:
            given = (self.diagonal, 4), (self.off_diagonal, 1)
            return 1.0, Diagonal(*(default if value is None else value for value, default in given))
        return anchored_shares(crowd, self.anchor), pooled_prior(crowd, self.strength, teams)

    def start(self, crowd: Crowd) -> dict[str, np.ndarray]:
        """The literal model starts from its priors, as Infer.NET does."""
        return {} if self.literal else {"truth": crowd.shares_of(tried(crowd))}


@dataclass(frozen=True)
class BCCWords(BCC):
    """The vocabulary is the ``vocabulary_size`` most frequent words that are no ``stop_words``.

    A word counts as ``word_weight`` observations: one in the literal model, and otherwise a quarter. At full weight,
    words that recur together can outvote the workers and turn the classes into subjects.
    """

    word_weight: float | None = None
    vocabulary_size: int = 300
    stop_words: Collection[str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        Vocabulary(self.vocabulary_size, self.stop_words)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary_size, self.stop_words, self.tokenizer)

    def graph(self, crowd: Crowd) -> Graph:
        if crowd.words is None:
            raise MissingInput("bccwords needs texts: give --items a file with the columns item and text")
        g = super().graph(crowd)
        tokens = g.plate("token", links={g.plates["item"]: crowd.words.item})
        usage = g.dirichlet("usage", over=g.plate("word", crowd.words.size), per=g.plates["class"])
        weight = (1.0 if self.literal else 0.25) if self.word_weight is None else self.word_weight
        weights = None if weight == 1 or crowd.words.word is None else np.broadcast_to(weight, tokens.size)
        g.categorical("text", usage[g.variables["truth"]], per=tokens, observed=crowd.words.word, weights=weights)
        return g
