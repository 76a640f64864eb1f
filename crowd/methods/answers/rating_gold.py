"""Gold ratings as a check on the crowd's common bias, which no comparison among workers can show."""

import numpy as np

from factorgraph.models import tuning

from ...errors import InputError
from .task import Task


def correction(task: Task, mean: np.ndarray, variance: np.ndarray, ends: tuple[float, float]) -> np.ndarray | None:
    """What random gold teaches of the ``(items,)`` estimates, for ``corrected``. None without such gold.

    Gold beyond the ``ends`` is an error.
    """
    gold, said = task.data.gold, task.settings.gold_is
    if gold is None or not (rated := ~np.isnan(mean[gold["item"]])).any():
        return None
    off_scale = gold["value"][(gold["value"] < ends[0]) | (gold["value"] > ends[1])]
    if len(off_scale):
        raise InputError(
            f"the gold rating {off_scale[0]:g} is far off the workers' scale: correct it, or delete its row"
        )
    item, everything = gold["item"][rated], mean[~np.isnan(mean)]
    error, own = gold["value"][rated] - mean[item], variance[item].mean()
    given, signs = (
        f"The {len(item):,} gold ratings",
        said == "auto" and signs_of_picking(mean[item], everything, error, own),
    )
    task.facts["gold_was"] = "picked" if said == "picked" or signs else "random"
    if task.facts["gold_was"] == "picked":
        why = f"look picked, as {signs}. If they are a random sample, say --gold-is random" if signs else "were picked"
        task.remarks.append(f"{given} {why}. They stand, and the other items are not corrected by them.")
        return None
    centre, spread = everything.mean(), np.sqrt(everything.var() + own)
    terms = np.column_stack([np.ones(len(item)), (mean[item] - centre) / spread])
    # The line's own residuals give the noise. The crowd's error bars count for three of them.
    noise = (np.sum((error - terms @ np.linalg.lstsq(terms, error)[0]) ** 2) + 3 * own) / max(len(item) + 1, 3)
    covariance = np.linalg.inv(terms.T @ terms / noise + np.eye(2) / (tuning.GOLD_SLACK * spread) ** 2)
    line = covariance @ terms.T @ error / noise
    # What chance could explain is not corrected (positive-part shrinkage), since such a correction only adds noise.
    chance = tuning.GOLD_SURPRISE * covariance.diagonal()
    shift, tilt = line * (1 - chance / np.maximum(line**2, chance)) + 0.0
    overrule = " If they were picked, say --gold-is picked." * (said == "auto")
    task.remarks.append(f"{given} count as a random sample, and move the mean rating by {shift:+.3g}.{overrule}")
    return np.array([centre, shift, max(tilt / spread, -1), (noise + np.trace(covariance)) / own])


def corrected(mean: np.ndarray, variance: np.ndarray, by: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, shift, slope, widening = by
    return mean + shift + slope * (mean - centre), variance * widening


def signs_of_picking(sample: np.ndarray, everything: np.ndarray, error: np.ndarray, variance: float) -> str | None:
    """Why gold is no random sample of the items, or None if it may be."""
    size, centre = len(sample), everything.mean()
    for own, whole in (sample, everything), (np.abs(sample - centre), np.abs(everything - centre)):
        if abs(own.mean() - whole.mean()) > (tuning.GOLD_SURPRISE + 1) * whole.std() / np.sqrt(size) + 1e-12:
            return "their items are not rated as the others are"
    # Fixes are the tail of the errors, which starts at an edge. A common bias moves a whole bell of them.
    sizes, up = np.abs(error), np.clip(np.mean(error > 0), 1e-9, 1 - 1e-9)
    edge = np.quantile(sizes, 1 / size)
    tail = up * np.log(up) + (1 - up) * np.log(1 - up) - 1 - np.log(sizes.mean() - sizes.min() + 1e-300)
    spread = max(error.var(), variance)
    bell = -(np.log(2 * np.pi * spread) + error.var() / spread) / 2
    return "the crowd is far off on every one" if edge**2 > variance and tail > bell else None
