"""Shares of classes and mean ratings, with intervals that a random sample of gold makes honest.

The model's own probabilities cannot show the errors that workers share. So its mean over all the items is corrected by
its mean error on the sample, with a fitted weight on the model (prediction-powered inference).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import stdtrit

from ..data.answers import Z90
from ..errors import InputError

MOST_CELLS = 100_000_000

BORROWED = 2.0
"""How many gold items a group's mean error and its spread borrow from the whole sample, and the weight from 1."""

UNSEEN_ERROR = 1.0
"""The errors added to those that the sample shows, each a wrong label, or a rating off by a standard deviation."""


@dataclass(frozen=True, eq=False)
class Measured:
    """What is to be averaged over the items.

    Attributes:
        guess: ``(items, columns)`` the model's values, made without gold, and NaN where nothing is known.
        plain: The same of the result's own answers, with a tie split. Without random gold, these are averaged.
        labels: The names of the columns, or None for the one column of ratings.
        known, truth: The gold items, and their ``(known, columns)`` true values.
        signs_of_picking: Why that gold is no random sample, or None if it may be.
        exclusive: Whether an item's values sum to 1.
    """

    guess: np.ndarray
    plain: np.ndarray
    labels: pa.Array | None
    known: np.ndarray
    truth: np.ndarray
    signs_of_picking: Callable[[], str | None]
    exclusive: bool = False

    def check_filled_in(self) -> None:
        """Refuse gold that has other labels than the workers', or whose blanks are rows that no one got to."""
        if self.labels is None or not len(self.known):
            return
        said, blank = self.plain[self.known].any(axis=1), ~self.truth.any(axis=1)
        if (said & blank).sum() > max(5, said.sum() / 4):
            raise InputError(
                f"the gold is blank for {(said & blank).sum():,} items that the workers gave options, which says that "
                "none applies: delete the rows that are not filled in, or say --gold-is random"
            )
        if not blank.all() and not self.truth[:, self.guess.any(axis=0)].any():
            raise InputError("none of the gold's labels is one that the workers gave: spell them as the workers do")


def check_size(items: int, labels: int) -> None:
    if items * labels > MOST_CELLS:
        raise InputError(f"{labels:,} labels for each of {items:,} items are too many to list: use probabilities")


@dataclass(frozen=True, eq=False)
class Means:
    """The means of the groups of items. ``group`` is ``(items,)`` codes, with -1 for an item that is left out."""

    of: Measured
    group: np.ndarray
    random: bool

    @cached_property
    def items(self) -> np.ndarray:
        """``(groups, 1)``"""
        return np.bincount(self.group[self.group >= 0])[:, None]

    @cached_property
    def gold(self) -> np.ndarray:
        """``(groups, 1)``"""
        return self._sum(self._sample[0], np.ones((len(self._sample[0]), 1))).astype(int)

    @cached_property
    def mean(self) -> np.ndarray:
        """``(groups, columns)``. Gold items count as their gold, and the others as the model's corrected values."""
        own, guess, truth = self._sample
        if self.random:
            weight, error, _, _ = self._fitted
            rest = (
                weight * (self._sum(self.group, self.of.guess) - self._sum(own, guess))
                + (self.items - self.gold) * error
            )
        else:
            rest = self._sum(self.group, self.of.plain) - self._sum(
                self.group[self.of.known], self.of.plain[self.of.known]
            )
        mean = self._bounded((self._sum(own, truth) + rest) / self.items)
        return mean / mean.sum(axis=1, keepdims=True).clip(1e-12) if self.of.exclusive else mean

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """For the mean of these very items. NaN without random gold."""
        reach = stdtrit(self._freedom, 0.95) * np.sqrt(self._variance)
        down = up = reach
        if self.of.labels is not None:
            # A class that the sample hardly shows may be as common as Wilson's interval for none of it allows.
            unseen, seen = (1 - self.gold / self.items) * Z90**2 / (self.gold + Z90**2), self._sum(*self._sample[::2])
            down, up = (np.maximum(reach, unseen * (own < Z90**2)) for own in (self.gold - seen, seen))
        return self._bounded(self.mean - down), self._bounded(self.mean + up)

    def against(self, base: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each group's mean less another's, and an interval that also allows for the luck of which items each got."""
        parts, freedom = self._variance + self._spread / self.items, self._freedom
        total, gap = parts + parts[base], self.mean - self.mean[base]
        # Welch's degrees of freedom, with those of the sampling of all the items taken as many.
        vague = self._variance**2 / freedom + (self._spread / self.items) ** 2 / self.items
        reach = stdtrit(total**2 / (vague + vague[base] + 1e-300) + 1e-9, 0.95) * np.sqrt(total)
        reach[base], limit = np.nan, np.inf if self.of.labels is None else 1
        return gap, (gap - reach).clip(-limit), (gap + reach).clip(max=limit)

    def gold_for(self, width: float) -> int:
        """How many random gold items would make every interval this wide. Without any yet, it is the most needed."""
        noise = self._fitted[2] if self.random else self._spread
        share = (1 / (1 + self.items * (width / (2 * Z90)) ** 2 / noise.clip(1e-300))).max()
        return int(np.ceil(share * self.items.sum()))

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The group, the guess and the truth of each gold item that is not left out."""
        kept = self.group[self.of.known] >= 0
        return self.group[self.of.known[kept]], self.of.guess[self.of.known[kept]], self.of.truth[kept]

    @cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The weight on the model, and by group its mean error, one error's variance, and the degrees of freedom."""
        (own, guess, truth), gold = self._sample, self.gold
        x, y = (values - (self._sum(own, values) / gold.clip(1))[own] for values in (guess, truth))
        prior = BORROWED * self.of.guess[self.group >= 0].var(axis=0) + 1e-300
        weight = (((x * y).sum(axis=0) + prior) / ((x * x).sum(axis=0) + prior)).clip(0)
        errors, squares = truth - weight * guess, self._sum(own, (y - weight * x) ** 2)
        error = (self._sum(own, errors) + BORROWED * errors.mean(axis=0)) / (gold + BORROWED)
        # The spread that is borrowed holds the differences between groups, which a group with no gold must allow for.
        overall = errors.var(axis=0) * len(own) / max(len(own) - 2, 1)
        freedom = (gold - 1).clip(0) + BORROWED * (1 - gold / len(own))
        unseen = UNSEEN_ERROR * (prior / BORROWED if self.of.labels is None else 1)
        noise = (squares + BORROWED * (1 - gold / len(own)) * overall + unseen) / freedom.clip(1)
        return weight, error, noise, freedom.clip(1)

    @property
    def _freedom(self) -> np.ndarray:
        return self._fitted[3] if self.random else self.items

    @property
    def _variance(self) -> np.ndarray:
        if not self.random:
            return np.full(self.mean.shape, np.nan)
        rest = self.items - self.gold
        return self._fitted[2] * (rest + rest**2 / self.gold.clip(1)) / self.items**2

    @property
    def _spread(self) -> np.ndarray:
        """``(groups, columns)`` the variance of one item's true value."""
        if self.of.labels is not None:
            share = (self.mean * self.items + 1) / (self.items + 2)
            return share * (1 - share)
        mean = self._sum(self.group, self.of.guess) / self.items
        own = self._sum(self.group, (self.of.guess - mean[self.group]) ** 2) / (self.items - 1).clip(1)
        return self._fitted[0] ** 2 * own + self._fitted[2] if self.random else own

    def _bounded(self, mean: np.ndarray) -> np.ndarray:
        """A share lies between those with none and all of the other items in its class."""
        if self.of.labels is None:
            return mean
        least = self._sum(*self._sample[::2]) / self.items
        return mean.clip(least, least + 1 - self.gold / self.items)

    def _sum(self, group: np.ndarray, values: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(group >= 0)
        return csr_array((np.ones(len(rows)), (group[rows], rows)), shape=(len(self.items), len(group))) @ values
