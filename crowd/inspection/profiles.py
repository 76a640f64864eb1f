"""A plain word for how a worker judges, where the evidence supports one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from factorgraph.logs import normalise
from factorgraph.models.mixture import mixture
from factorgraph.schedulers import Serial

FEWEST = 10
"""No profile is given on fewer judgments."""

TELLING_NATS = 0.07
"""A worker whose judgment tells more than this, a tenth of a bit, is not called random."""

CARE = np.array([0.25, 0.32, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
"""How often a worker follows their rule rather than guessing."""

KINDS = np.array(["random", "random", *["honest"] * len(CARE), *["inverted"] * (2 * len(CARE[2::2]))])


def profiles(counts: np.ndarray, labels: Sequence[str], places: np.ndarray | None = None) -> list[str]:
    """From ``(workers, classes, classes)`` counts: "reliable", "random", "inverted", "always X", "leans to X" or "".

    With the classes' ``places`` on a scale, a worker may also be "lenient" or "strict" by so many steps.
    """
    named = [""] * len(counts)
    busy = np.flatnonzero(counts.sum(axis=(1, 2)) >= FEWEST - 1e-6)
    if not len(busy) or len(labels) < 2:
        return named
    counts = counts[busy]
    true, given = counts.sum(axis=2), counts.sum(axis=1)
    total = true.sum(axis=1, keepdims=True)
    # For each class: the items that are not of it, and how many of those the worker gave it to.
    others, wrongly = total - true, given - np.einsum("kcc->kc", counts)
    always = (given >= 0.85 * total) & (others >= 3) & (wrongly >= 0.75 * others)
    usual = (wrongly.sum(axis=0) - wrongly + 0.5) / (others.sum(axis=0) - others + len(labels))
    excess = wrongly - usual * others
    leans = (excess > 2.5 * np.sqrt(others * usual * (1 - usual)) + 1) & (given - true > 0.02 * total)
    # A worker who errs toward every class is careless rather than leaning. Several classes may share one lean.
    leans &= excess > 0.04 * others
    pull = (leans * excess).sum(axis=1) / np.sqrt((leans * others * usual * (1 - usual)).sum(axis=1) + 1e-9)
    strong = (leans * excess / others.clip(1)).sum(axis=1) > 0.12
    leaning = strong & (pull > 4) & ((leans * (given - true)).sum(axis=1) > 0.08 * total[:, 0])
    steps, clear = (np.zeros(len(busy), bool),) * 2 if places is None else leniency(counts, places)
    chances = _rules(counts, given / total, ~always.any(axis=1))
    random, inverted = (chances[:, kind == KINDS].sum(axis=1) for kind in ("random", "inverted"))
    careful = chances[:, KINDS == "honest"][:, CARE >= 0.5].sum(axis=1)
    # One who is right more often than their habits explain, or whose labels rise with the truth, has swapped nothing.
    beyond = counts - true[:, :, None] * given[:, None, :] / total[:, :, None]
    scale = np.zeros(len(labels)) if places is None else np.nan_to_num(places - np.nanmean(places))
    inverted *= (np.einsum("kcc->k", beyond) < 0) & ~(clear & (beyond @ scale @ scale > 0))
    telling = _telling(counts)
    for k, worker in enumerate(busy.tolist()):
        if always[k].any():
            named[worker] = f"always {labels[int(always[k].argmax())]}"
        elif inverted[k] > 0.7:
            named[worker] = "inverted"
        elif random[k] > 0.55 and not telling[k]:
            named[worker] = "random"
        elif clear[k]:
            named[worker] = f"{'lenient' if steps[k] > 0 else 'strict'} by {abs(steps[k]):.1f}"
        elif leaning[k]:
            *rest, last = (labels[c] for c in np.flatnonzero(leans[k]).tolist())
            named[worker] = "leans to " + " and ".join(filter(None, [", ".join(rest), last]))
        elif careful[k] > 0.9:
            named[worker] = "reliable"
    return named


def leniency(counts: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``(workers,)`` the mean steps by which their labels lie above the truth, and whether that is large and sure."""
    gap = places - places[:, None]
    votes, first, second = (np.tensordot(counts, np.nan_to_num(own), 2) for own in (gap * 0 + 1, gap, gap**2))
    mean = first / np.where(votes > 0, votes, np.nan)
    error = np.sqrt((second - first * mean + 1).clip(0)) / votes.clip(1)
    return mean, np.abs(mean) > np.maximum(3.3 * error, 0.08 * np.nanmax(gap))


def _telling(counts: np.ndarray) -> np.ndarray:
    """``(workers,)`` whether their labels depend on the truth in any way, by a G-test. Such a worker is not random."""
    true, given, total = counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2))
    expected = true[:, :, None] * given[:, None, :] / total[:, None, None]
    statistic = 2 * xlogy(counts, counts / expected.clip(1e-300)).sum(axis=(1, 2))
    freedom = ((true > 0.5).sum(axis=1) - 1).clip(1) * ((given > 0.5).sum(axis=1) - 1).clip(1)
    return statistic - freedom > np.maximum(3 * np.sqrt(2 * freedom), 2 * TELLING_NATS * total)


def _rules(counts: np.ndarray, habit: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """``(workers, len(KINDS))`` the probability of each rule. How common each is in this crowd is learned too."""
    classes, true, given = counts.shape[1], counts.sum(axis=2), counts.sum(axis=1)
    total, habit = true.sum(axis=1), np.maximum(habit, 1e-9)

    def follows(target: np.ndarray, care: float) -> np.ndarray:
        """Giving ``target[worker, truth]`` with this care, and else guessing: its log odds against only guessing."""
        hits = np.take_along_axis(counts, target[:, :, None], axis=2)[:, :, 0]
        guess = habit
        for _ in range(3):
            boost = care / (1 - care) / np.take_along_axis(guess, target, axis=1)
            guessed = given + 0.01
            np.subtract.at(guessed, (np.arange(len(counts))[:, None], target), hits * boost / (1 + boost))
            guess = guessed / guessed.sum(axis=1, keepdims=True)
        boost = care / (1 - care) / np.take_along_axis(guess, target, axis=1)
        return (given * np.log((1 - care) * guess / habit) + hits * np.log1p(boost)).sum(axis=1)

    def avoids(care: float) -> np.ndarray:
        return np.einsum("kcc->k", counts) * np.log(1 - care) - (true * np.log1p(-care * habit)).sum(axis=1)

    same, favourite = np.broadcast_to(np.arange(classes), true.shape), counts.argmax(axis=2)
    # The swap is chosen after seeing the counts, so it pays for that choice. It must also move most of the items.
    moved = (true * (favourite != same)).sum(axis=1) > 0.6 * total
    price = np.where(moved, (true > 0.5).sum(axis=1) * np.log(classes - 1), np.inf)
    logs = np.column_stack(
        [
            np.zeros(len(counts)),
            # The truths lean a little toward each vote, so even a guesser seems to take some care.
            follows(same, 0.08),
            *(follows(same, care) for care in CARE),
            *(follows(favourite, care) - price for care in CARE[2::2]),
            *(avoids(care) for care in CARE[2::2]),
        ]
    )
    # VMP weighs a count n as about n - 1/2.
    prior, likelihood = np.where(KINDS == "inverted", 0.05, 1.0) + 0.5, normalise(logs)
    posterior = Serial().run(mixture(likelihood[counted], prior), max_iterations=50, tolerance=1e-3)
    common = posterior["mix"].pseudo_counts - 0.5
    return likelihood * common / (likelihood @ common)[:, None]
