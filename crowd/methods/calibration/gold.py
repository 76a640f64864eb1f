"""Gold as a check on a fit that has not seen it.

A random sample shows how sure the fit should be, which classes it misses and whom it should trust. Gold that was
picked, as fixes or as examples of a class, shows none of that: it would teach that the crowd is always wrong.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from factorgraph.logs import normalise, safe_log
from factorgraph.models import tuning
from factorgraph.models.confusions import Counts
from factorgraph.partitions import stacked, total
from factorgraph.posterior import TIE

from .judged import Judged
from .regression import fit_weights, spaced


@dataclass(frozen=True, eq=False)
class Correction:
    """What random gold taught.

    Attributes:
        scale, biases: The factor on the log probabilities, and ``(classes,)`` what is added to them.
        relearned: ``(workers, classes, classes)`` what each judgment adds for each truth, before the temperature.
    """

    scale: float
    biases: np.ndarray
    relearned: np.ndarray

    @classmethod
    def of(
        cls, judged: Judged, gold: np.ndarray, beliefs: np.ndarray, chances: np.ndarray, temperature: np.ndarray
    ) -> Correction:
        """Fitted by a regression of gold on the calibrated ``chances``. ``beliefs`` are the model's own."""
        known = (gold[:, None] == np.arange(chances.shape[1])).astype(float)
        rates = judged.matrices(beliefs).rates()
        table = tuning.LEANING * rates + Counts.of(judged.crowd, known).dense()
        totals = table.sum(axis=2, keepdims=True)
        relearned = np.log(table / totals / rates)
        # An item's own gold is left out of its evidence.
        own = known * judged.total(np.log((table - 1).clip(1e-12) / (totals - 1).clip(1e-12) / (table / totals)))
        rows = spaced(np.flatnonzero(gold >= 0), known.shape[1])
        logs, workers = stacked(safe_log(chances[rows])), stacked(((judged.total(relearned) + own) / temperature)[rows])
        # A little gold cannot be shown to be random, so it may change the confidence but hardly a label.
        sway = 1 / (1 + (tuning.GOLD_SWAY / len(logs)) ** 2)
        (scale, trust), biases = fit_weights(
            logs,
            [logs, workers],
            stacked(known[rows]),
            [tuning.GOLD_SLACK, sway],
            sway,
            [-max(sway, 0.5), 0],
            tuning.WRONG_GOLD,
        )
        return cls(1 + float(scale), biases, trust * relearned)

    def applied(self, judged: Judged, chances: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        return normalise(self.scale * safe_log(chances) + self.biases + judged.total(self.relearned) / temperature)


def checked(
    said: str,
    given: str,
    judged: Judged,
    gold: np.ndarray,
    beliefs: np.ndarray,
    chances: np.ndarray,
    boldest: np.ndarray,
    temperature: np.ndarray,
) -> tuple[Correction | None, str]:
    """The correction that gold calls for, if it is a random sample, and a line that says which it is.

    ``said`` is what the user says it is, and ``given`` begins the line.
    """
    voted = judged.voters > 0
    signs = signs_of_picking(gold[voted], chances[voted], boldest[voted]) if said == "auto" else None
    if said == "picked" or signs:
        why = f"look picked, as {signs}" if signs else "were picked"
        overrule = " If they are a random sample, say --gold-is random." * bool(signs)
        return None, f"{given} {why}. They stand, and the other items are not calibrated on them.{overrule}"
    correction = Correction.of(judged, gold, beliefs, chances, temperature)
    why = "are" if said == "random" else "look like"
    overrule = "" if said == "random" else " If they were picked, say --gold-is picked."
    return correction, f"{given} {why} a random sample, and scale the log odds by {correction.scale:.2f}.{overrule}"


def signs_of_picking(gold: np.ndarray, chances: np.ndarray, boldest: np.ndarray) -> str | None:
    """Why gold is no random sample of the items, or None if it may be.

    The crowd should give its items each class as often as it does all items, and be as sure of them. It should err on
    them about as often as the ``(items, classes)`` chances expect, or the ``boldest`` ones, which assume no
    dependence beyond that measured.
    """
    known, top = np.flatnonzero(gold >= 0), chances.max(axis=1)
    leading = chances >= top[:, None] * TIE
    leading = leading / leading.sum(axis=1, keepdims=True)
    errors = np.count_nonzero(chances[known, gold[known]] < top[known] * TIE)
    size, errors, sure_of_gold, *classes = total(
        np.r_[len(known), errors, top[known].sum(), leading[known].sum(axis=0)]
    )
    items, *sums = total(np.r_[len(top), top.sum(), top @ top, boldest.max(axis=1).sum(), leading.sum(axis=0)])
    sure, squared, bold, *usual = np.array(sums) / items
    share = (np.append(errors, classes) + 0.5) / (size + 1)
    wrong = np.clip(share[0], *sorted([1 - sure, 1 - bold]))
    expected = np.append(wrong, usual).clip(1e-4, 1 - 1e-4)
    variance = 4 / (size * (share + expected) * (2 - share - expected))
    surprise = np.abs(logit(share) - logit(expected)) / np.sqrt(tuning.GOLD_SLACK**2 + variance)
    # A crowd that is worse than it seems errs too often on a random sample too, but is then as sure there as elsewhere.
    unusual = abs(sure_of_gold / size - sure) * np.sqrt(size / (max(squared - sure**2, 0) + 1e-12))
    if surprise[0] > tuning.GOLD_SURPRISE * (1 if unusual > tuning.GOLD_SURPRISE else tuning.GOLD_ALONE):
        return f"the crowd is wrong on {errors:,.0f} of them, where about {size * expected[0]:,.0f} would be expected"
    if surprise[1:].max() > tuning.GOLD_SURPRISE:
        return "their classes are not mixed as the items' are"
    if unusual > 2 * tuning.GOLD_SURPRISE:
        return f"the crowd is far {'more' if sure_of_gold / size > sure else 'less'} sure of them than of the others"
    return None
