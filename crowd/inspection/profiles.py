"""A plain word for how a worker judges, where the evidence supports one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from factorgraph.by_rows import by_rows
from factorgraph.logs import normalise
from factorgraph.models.confusions import Counts
from factorgraph.models.mixture import mixture
from factorgraph.schedulers import Serial

FEWEST = 10
"""No profile is given on fewer judgments."""

TELLING_NATS = 0.07
"""A worker whose judgment tells more than this, a tenth of a bit, is not called random."""

CARE = np.array([0.25, 0.32, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
"""How often a worker follows their rule rather than guessing."""

KINDS = np.array(["random", "random", *["honest"] * len(CARE), *["inverted"] * (2 * len(CARE[2::2]))])


def profiles(counts: Counts, labels: Sequence[str], places: np.ndarray | None = None) -> list[str]:
    """For each worker: "reliable", "random", "inverted", "always X", "leans to X" or "".

    With the classes' ``places`` on a scale, a worker may also be "lenient" or "strict" by so many steps.
    """
    named = [""] * counts.shape[0]
    busy = np.flatnonzero(counts.margins[0].sum(axis=1) >= FEWEST - 1e-6)
    if not len(busy) or len(labels) < 2:
        return named
    true, given, right = (own[busy] for own in counts.margins)
    total = true.sum(axis=1, keepdims=True)
    # For each class: the items that are not of it, and how many of those the worker gave it to.
    others, wrongly = total - true, given - right
    always = (given >= 0.85 * total) & (others >= 3) & (wrongly >= 0.75 * others)
    usual = (wrongly.sum(axis=0) - wrongly + 0.5) / (others.sum(axis=0) - others + len(labels))
    excess = wrongly - usual * others
    leans = (excess > 2.5 * np.sqrt(others * usual * (1 - usual)) + 1) & (given - true > 0.02 * total)
    # A worker who errs toward every class is careless rather than leaning. Several classes may share one lean.
    leans &= excess > 0.04 * others
    pull = (leans * excess).sum(axis=1) / np.sqrt((leans * others * usual * (1 - usual)).sum(axis=1) + 1e-9)
    strong = (leans * excess / others.clip(1)).sum(axis=1) > 0.12
    leaning = strong & (pull > 4) & ((leans * (given - true)).sum(axis=1) > 0.08 * total[:, 0])
    steps, clear = (
        (np.zeros(len(busy), bool),) * 2 if places is None else (own[busy] for own in leniency(counts, places))
    )
    chances = _rules(counts, busy, ~always.any(axis=1))
    random, inverted = (chances[:, kind == KINDS].sum(axis=1) for kind in ("random", "inverted"))
    careful = chances[:, KINDS == "honest"][:, CARE >= 0.5].sum(axis=1)
    # One who is right more often than their habits explain, or whose labels rise with the truth, has swapped nothing.
    inverted *= right.sum(axis=1) < (true * given).sum(axis=1) / total[:, 0]
    if places is not None:
        scale, own = np.nan_to_num(places - np.nanmean(places)), counts.cells
        together = np.bincount(own.worker, own.count * scale[own.true] * scale[own.given], len(named))[busy]
        inverted *= ~(clear & (together > (true @ scale) * (given @ scale) / total[:, 0]))
    random = (random > 0.55) & ~_telling(counts)[busy]
    chosen = np.select([always.any(axis=1), inverted > 0.7, random, clear, leaning, careful > 0.9], range(1, 7))
    words = np.array(["", "", "inverted", "random", "", "", "reliable"], object)[chosen]
    for k in np.flatnonzero(chosen == 1).tolist():
        words[k] = f"always {labels[int(always[k].argmax())]}"
    for k in np.flatnonzero(chosen == 4).tolist():
        words[k] = f"{'lenient' if steps[k] > 0 else 'strict'} by {abs(steps[k]):.1f}"
    for k in np.flatnonzero(chosen == 5).tolist():
        *rest, last = (labels[c] for c in np.flatnonzero(leans[k]).tolist())
        words[k] = "leans to " + " and ".join(filter(None, [", ".join(rest), last]))
    for worker, word in zip(busy.tolist(), words.tolist(), strict=True):
        named[worker] = word
    return named


def leniency(counts: Counts, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``(workers,)`` the mean steps by which their labels lie above the truth, and whether that is large and sure."""
    worker, true, given, count = counts.cells
    gap = places[given] - places[true]
    votes, first, second = (
        np.bincount(worker, count * np.nan_to_num(own), counts.shape[0]) for own in (gap * 0 + 1, gap, gap**2)
    )
    mean = first / np.where(votes > 0, votes, np.nan)
    error = np.sqrt((second - first * mean + 1).clip(0)) / votes.clip(1)
    return mean, np.abs(mean) > np.maximum(3.3 * error, 0.08 * (np.nanmax(places) - np.nanmin(places)))


def _telling(counts: Counts) -> np.ndarray:
    """``(workers,)`` whether their labels depend on the truth in any way, by a G-test. Such a worker is not random."""
    (true, given, _), total = counts.margins, counts.margins[0].sum(axis=1)
    joint = np.bincount(counts.cells.worker, xlogy(counts.values, counts.values), len(total))
    statistic = 2 * (joint + xlogy(total, total) - (xlogy(true, true) + xlogy(given, given)).sum(axis=1))
    freedom = ((true > 0.5).sum(axis=1) - 1).clip(1) * ((given > 0.5).sum(axis=1) - 1).clip(1)
    return statistic - freedom > np.maximum(3 * np.sqrt(2 * freedom), 2 * TELLING_NATS * total)


def _rules(counts: Counts, busy: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """``(busy, len(KINDS))`` the probability of each rule. How common each is in this crowd is learned too."""
    (worker, true, given, count), most = counts.cells, np.zeros(counts.shape[:2])
    np.maximum.at(most.ravel(), row := worker * counts.shape[1] + true, count)
    top, favourite = np.flatnonzero(count >= most.ravel()[row])[::-1], np.zeros(most.shape, int)
    favourite.ravel()[row[top]] = given[top]
    logs = by_rows(_likelihoods, *(own[busy] for own in (*counts.margins, favourite, most)))
    # VMP weighs a count n as about n - 1/2.
    prior, likelihood = np.where(KINDS == "inverted", 0.05, 1.0) + 0.5, normalise(logs)
    posterior = Serial().run(mixture(likelihood[counted], prior), max_iterations=50, tolerance=1e-3)
    common = posterior["mix"].pseudo_counts - 0.5
    return likelihood * common / (likelihood @ common)[:, None]


def _likelihoods(
    true: np.ndarray, given: np.ndarray, right: np.ndarray, favourite: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """Each rule's log odds against only guessing. For each truth, a worker gave their ``favourite`` label ``most``."""
    (workers, classes), ones = true.shape, np.ones(true.shape[1])
    total = true @ ones
    habit, first = np.maximum(given / total[:, None], 1e-9), classes * np.arange(workers)[:, None]

    def follows(hits: np.ndarray, care: float) -> np.ndarray:
        """Giving some label for each truth with this care, and else guessing. ``hits`` are by the label given."""
        guess = habit
        for _ in range(3):
            guessed = given + 0.01 - hits * care / (care + (1 - care) * guess)
            guess = guessed / (guessed @ ones)[:, None]
        return (given * np.log((1 - care) * guess / habit) + hits * np.log1p(care / (1 - care) / guess)) @ ones

    swapped = np.bincount((first + favourite).ravel(), most.ravel(), true.size).reshape(true.shape)
    # The swap is chosen after seeing the counts, so it pays for that choice. It must also move most of the items.
    moved = (true * (favourite != np.arange(classes))) @ ones > 0.6 * total
    price = np.where(moved, (true > 0.5) @ ones * np.log(classes - 1), np.inf)
    return np.column_stack(
        [
            np.zeros(workers),
            # The truths lean a little toward each vote, so even a guesser seems to take some care.
            follows(right, 0.08),
            *(follows(right, care) for care in CARE),
            *(follows(swapped, care) - price for care in CARE[2::2]),
            *(right @ ones * np.log(1 - care) - (true * np.log1p(-care * habit)) @ ones for care in CARE[2::2]),
        ]
    )
