"""A closed set's confidence, given that workers err together.

Real crowds do, so n workers who agree prove less than n independent ones would. The crowd is taken to be as dependent
as real ones are, unless it has enough items with enough votes to show otherwise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from factorgraph.by_rows import by_rows
from factorgraph.logs import row_max, safe_log
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import evenly, stacked, total

from .judged import Judged

MEASURED_ITEMS = 250_000
"""An even sample of so many items shows a correlation to about 0.001."""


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
        crowd, matrices, ones = judged.crowd, judged.matrices(beliefs), np.ones(judged.crowd.n_labels)
        # A worker who gives only one label is right or wrong by the truth alone, and so shows no correlation.
        varies, right = 1.0 * (np.count_nonzero(crowd.habits, axis=1) > 1), matrices.right()
        by_worker = np.column_stack([right, np.sqrt(right * (1 - right)), right**2, right * (1 - right), varies])

        sample = np.zeros(crowd.n_items, bool)
        sample[evenly(np.arange(crowd.n_items), MEASURED_ITEMS)] = True
        sampled = beliefs if sample.all() else beliefs[sample]

        def sums(own: Crowd, rows: slice) -> np.ndarray:
            truth, tally, votes = sampled[rows], own.tally, own.votes.clip(1e-12)
            shares, several, each = tally / votes[:, None], own.voters > 1, own.by_worker.to_rows(by_worker)
            agreeing = np.vdot(truth, shares), row_max(shares).sum(), several @ (shares**2 @ ones), several.sum()
            pairs = _residual_products(own, truth, right, np.split(each[:, :-1], 4, axis=1))
            return np.r_[pairs, showing(each[:, -1]).sum(), agreeing, np.ones(len(truth)) @ truth, len(truth)]

        seen, most, items, followed, leading, same, several, *sizes, size = total(
            crowd.only(sample).over_items(sums, 0)
        )
        return cls(
            float(np.clip(seen / (most + 1e-9), 0, 1)),
            unseen_correlation(items),
            float((same + 0.5) / (several + 1)),
            float(np.clip(1 - followed / (leading + 1e-9), 0, 1)),
            matrices.information((np.array(sizes) + 1) / (size + len(ones))).clip(1e-12),
            crowd.volume.clip(1) ** -2.0,
        )

    def moved(self, move: Callable[[str, np.ndarray, float], np.ndarray]) -> Dependence:
        """For today's workers, of whom the new ones are average and have no record."""
        information = move("worker", self.information, self.information.mean())
        return replace(self, information=information, one_off=move("worker", self.one_off, 1))

    @property
    def level(self) -> float:
        """From 0 for workers who are shown to be independent, to 1 for a usual crowd."""
        return dependence_level(self.correlation + self.unseen)

    @property
    def discount(self) -> float:
        """What each informative voter adds to an item's temperature."""
        return self.level * tuning.DISCOUNT * self.agreement**tuning.AGREEMENT_POWER

    def temperature(self, judged: Judged) -> np.ndarray:
        """``(items, 1)`` what to divide each item's log evidence by."""
        # Workers who tell nothing cannot be counted twice, so the number that matters weighs each by what they tell.
        by_worker = np.column_stack([np.sqrt(self.information), self.information])

        def informative(own: Crowd, _: slice) -> np.ndarray:
            roots, whole = own.by_worker.to_rows(by_worker).T
            return roots**2 / whole.clip(1e-300)

        return 1 + self.discount * judged.crowd.by_items(informative)[:, None]

    def hedged(self, judged: Judged, chances: np.ndarray) -> np.ndarray:
        """Probabilities with some weight on the plain vote shares, and some on the votes' saying nothing.

        They may overwrite the ``chances``.
        """

        def mixed(chances: np.ndarray, shares: np.ndarray, voters: np.ndarray, strangers: np.ndarray) -> np.ndarray:
            # The further the model has left the votes, the more it risks by trusting the wrong workers.
            votes = self.level * self.departure * (voters > 0)
            chances = chances + np.maximum(votes, strangers**2 / (strangers**2 + tuning.STRANGERS**2)) * (
                shares - chances
            )
            return chances + self.level * tuning.DOUBT / voters.clip(1) * (1 / chances.shape[1] - chances)

        one_off = self.one_off[:, None]

        def of(own: Crowd, rows: slice) -> np.ndarray:
            return mixed(chances[rows], judged.shares[rows], judged.voters[rows, None], own.by_worker.to_rows(one_off))

        return judged.crowd.by_items(of, out=chances)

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
    return by_rows(_tempered, judged.shares, beliefs, np.broadcast_to(safe_log(prior), beliefs.shape), temperature)


def _tempered(shares: np.ndarray, beliefs: np.ndarray, log_prior: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    even = safe_log(beliefs) / temperature
    logs = even + log_prior * (temperature**-tuning.PRIOR_POWER - 1 / temperature)
    # The prior's greater weight may not take an item from the model's label to one that has fewer votes.
    rows = np.flatnonzero(row_max(np.where(beliefs >= row_max(beliefs)[:, None], logs, -np.inf)) < row_max(logs))
    rows = rows[shares[rows, logs[rows].argmax(axis=1)] < shares[rows, beliefs[rows].argmax(axis=1)] - 1e-9]
    logs[rows] = even[rows]
    return logs if logs.shape[1] <= 2 else logs + _lumped(shares < 1e-9, logs, temperature)


def _lumped(unchosen: np.ndarray, logs: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """The shift that tempers the classes that no one chose as one, so that their number does not lift them."""
    below, ones = np.where(unchosen, logs, -1e4), np.ones((logs.shape[1], 1))
    below -= row_max(below)[:, None]
    # Of n equal classes, tempering each would give n^(1 - 1/T) times what tempering their sum does.
    sharp, plain = (np.log(np.exp(np.maximum(own, -700)) @ ones) for own in (below * temperature, below))
    return unchosen * (sharp / temperature - plain)


def _residual_products(own: Crowd, beliefs: np.ndarray, right: np.ndarray, sums: list[np.ndarray]) -> np.ndarray:
    """The sum of the products of two workers' residuals on one item, and the most that it could be.

    ``sums`` are ``(items, classes)`` over the votes: of a worker's chance of being ``right``, of its standard
    deviation, and of the squares of both.
    """
    (expected, spread, squares, variance), tally = sums, own.tally
    hits = replace(own, weight=own.weights(slice(None)) * right[own.worker, own.label]).tally
    pairs = (tally - expected) ** 2 - (tally - 2 * hits + squares), spread**2 - variance
    return np.array([(1 / own.votes.clip(1)) @ (beliefs * each) @ np.ones(own.n_labels) for each in pairs])
