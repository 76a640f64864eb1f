"""A closed set's confidence, given that workers err together.

Real crowds do, so n workers who agree prove less than n independent ones would. The crowd is taken to be as dependent
as real ones are, unless it has enough items with enough votes to show otherwise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from factorgraph.logs import normalise, safe_log
from factorgraph.models import tuning
from factorgraph.models.confusions import information
from factorgraph.partitions import evenly, stacked, total

from .judged import Judged


@dataclass(frozen=True, eq=False)
class Dependence:
    """How far a crowd's workers err together.

    Attributes:
        correlation: Of two workers' being right on one item, given its truth.
        unseen: The further correlation that so few items with so few votes could hide.
        agreement: The chance that two votes drawn from one item are the same.
        departure: The share of the leading labels' votes that the model gives up by choosing other labels.
        information: ``(workers,)`` the nats that each one's judgment tells.
        one_off: ``(workers,)`` 1 for a worker with one judgment, and soon 0 with more.
    """

    correlation: float
    unseen: float
    agreement: float
    departure: float
    information: np.ndarray
    one_off: np.ndarray

    @classmethod
    def of(cls, judged: Judged, beliefs: np.ndarray) -> Dependence:
        """Measured against ``(items, classes)`` beliefs about the truths."""
        rates, several, ones = judged.rates(beliefs), judged.voters > 1, np.ones(judged.crowd.n_labels)
        # A worker who gives only one label is right or wrong by the truth alone, and so shows no correlation.
        votes = judged.per_item(1.0 * (np.count_nonzero(judged.crowd.habits, axis=1) > 1)[:, None])[:, 0]
        return cls(
            _correlation(judged, beliefs, np.einsum("kcc->kc", rates)),
            unseen_correlation(total(showing(votes).sum())),
            float((total(several @ (judged.shares**2 @ ones)) + 0.5) / (total(several.sum()) + 1)),
            _departure(judged, beliefs),
            information(rates, (total(np.ones(len(beliefs)) @ beliefs) + 1) / (total(len(beliefs)) + len(ones))).clip(
                1e-12
            ),
            judged.crowd.volume.clip(1) ** -2.0,
        )

    def moved(self, move: Callable[[str, np.ndarray, float], np.ndarray]) -> Dependence:
        """For today's workers, of whom the new ones are average and have no record."""
        information = move("worker", self.information, self.information.mean())
        return replace(self, information=information, one_off=move("worker", self.one_off, 1))

    @property
    def level(self) -> float:
        """From 0 for workers who are shown to be independent, to 1 for a usual crowd."""
        return dependence_level(self.correlation + self.unseen)

    def temperature(self, judged: Judged) -> np.ndarray:
        """``(items, 1)`` what to divide each item's log evidence by."""
        # Workers who tell nothing cannot be counted twice, so the number that matters weighs each by what they tell.
        roots, whole = judged.per_item(np.column_stack([np.sqrt(self.information), self.information])).T
        informative = roots**2 / whole.clip(1e-300)
        return 1 + self.level * tuning.DISCOUNT * self.agreement**tuning.AGREEMENT_POWER * informative[:, None]

    def hedged(self, judged: Judged, chances: np.ndarray) -> np.ndarray:
        """Probabilities with some weight on the plain vote shares, and some on the votes' saying nothing."""
        # The further the model has left the votes, the more it risks by trusting the wrong workers.
        votes = self.level * self.departure * (judged.voters > 0)[:, None]
        strangers = judged.per_item(self.one_off[:, None]) ** 2
        chances = chances + np.maximum(votes, strangers / (strangers + tuning.STRANGERS**2)) * (judged.shares - chances)
        return chances + self.level * tuning.DOUBT / judged.voters.clip(1)[:, None] * (1 / chances.shape[1] - chances)

    def remark(self, temperature: np.ndarray) -> str:
        if self.level < 0.5:
            found = f"Workers err nearly independently (correlation {self.correlation:.2f})."
        elif self.correlation > self.unseen:
            found = f"Workers err together (correlation {self.correlation:.2f})."
        else:
            found = "There are too few items or votes to show that workers err independently, so that is not assumed."
        usual = np.median(stacked(evenly(temperature, 100_000)))
        return f"{found} A typical item's votes count {1 / usual:.0%} of what independent votes would."


def showing(votes: np.ndarray) -> np.ndarray:
    """``(items,)`` how far an item with so many votes can show correlation, from 0 to 1."""
    return (votes - tuning.ABSORBED_VOTES).clip(0) / votes.clip(1)


def unseen_correlation(items_showing: float) -> float:
    return tuning.BLINDNESS / float(np.sqrt(items_showing + 1e-9))


def dependence_level(correlation: float) -> float:
    return min(correlation / tuning.USUAL_CORRELATION, 1.0)


def tempered(judged: Judged, beliefs: np.ndarray, prior: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """``(items, classes)`` log odds: the evidence in the beliefs over the temperature, plus the class ``prior``."""
    log_prior = safe_log(prior)
    even = safe_log(beliefs) / temperature
    logs = even + log_prior * (temperature**-tuning.PRIOR_POWER - 1 / temperature)
    # The prior's greater weight may not take an item from the model's label to one that has fewer votes.
    rows = np.arange(len(logs))
    fewer = judged.shares[rows, logs.argmax(axis=1)] < judged.shares[rows, beliefs.argmax(axis=1)] - 1e-9
    logs[fewer] = even[fewer]
    return logs if logs.shape[1] <= 2 else logs + _lumped(judged, logs, temperature)


def _lumped(judged: Judged, logs: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """The shift that tempers the classes that no one chose as one, so that their number does not lift them."""
    unchosen = judged.shares < 1e-9
    # Of n equal classes, tempering each would give n^(1 - 1/T) times what tempering their sum does.
    weights = normalise(np.where(unchosen, logs, -1e4))
    together = safe_log(weights**temperature @ np.ones(logs.shape[1]))[:, None] / temperature
    return unchosen * together


def _departure(judged: Judged, beliefs: np.ndarray) -> float:
    shares = judged.shares * (judged.voters > 0)[:, None]
    return float(
        np.clip(1 - total(np.vdot(beliefs, shares)) / (total(reduce(np.maximum, shares.T).sum()) + 1e-9), 0, 1)
    )


def _correlation(judged: Judged, beliefs: np.ndarray, right: np.ndarray) -> float:
    """The mean product of two workers' residuals on one item, over the most that it could be."""
    classes, votes = judged.crowd.n_labels, judged.crowd.votes.clip(1)
    residual, spread = np.eye(classes) - right[:, :, None], np.sqrt(right * (1 - right))
    seen, most = (
        total((beliefs * (summed(values) ** 2 - summed(values**2))) @ np.ones(classes) @ (1 / votes))
        for summed, values in ((judged.total, residual), (judged.per_item, spread))
    )
    return float(np.clip(seen / (most + 1e-9), 0, 1))
