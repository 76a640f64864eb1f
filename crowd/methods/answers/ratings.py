"""Ratings: set wild ones aside, learn how each worker rates, and weigh their ratings with that undone.

``truths`` has each item's ``mean``, ``variance``, ``low`` and ``high``. Workers' figures are in the ratings' units:
a rating is ``centre + scale * (truth - centre) + bias``, give or take ``noise``.
"""

from typing import Any

import numpy as np

from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.models.ratings import ratings_graph

from ...data.answers import Z90, Answers, Rows, grouped, picked
from ..findings import listed
from . import rating_gold, wild_ratings
from .task import AnswerFit, Task
from .voices import voices

PASSES = 12
TAUGHT = 250_000
"""Workers are learned from about this many ratings, or from a hundred each where that is more."""


def infer(task: Task) -> AnswerFit:
    data, held = task.data, task.held
    item, worker, value = (data.rows[name] for name in ("item", "worker", "value"))
    points, point = np.unique(value, return_inverse=True)
    code = (point % wild_ratings.SCALE_POINTS).astype(np.int32)
    voice = voices(task, Crowd(item, worker, code, len(data.items), len(data.workers), int(code.max()) + 1))

    # One voice has one say in an item's median.
    usual = held.learned["usual"] if held else float(np.median(value))
    speaks = voice[worker] == worker
    speaks |= np.bincount(item, speaks)[item] == 0
    each = np.zeros((2, len(data.items)))
    each[:, item[speaks]] = wild_ratings.distances(item[speaks], value[speaks], usual)
    fence = held.learned["fence"] if held else wild_ratings.fences(item[speaks], value[speaks], each[0, item[speaks]])
    wild = wild_ratings.wild(item, value, each[0, item], each[1, item], fence)
    if wild.any():
        shown = [f"{own:g}" for own in np.unique(value[wild]).tolist()]
        line = f"Wild ratings, far from the others, set aside: {wild.sum():,}. They are {listed(shown)}."
        task.found([line], {"wild_ratings": shown})
    rows = weighted(picked(data.rows, ~wild), voice, data.repeats)

    if held:
        learned = dict(held.learned)
        workers = {name: task.moved("worker", held.workers[name], own) for name, own in learned["newcomer"].items()}
    else:
        workers, learned = _workers(task, rows)
        workers = {name: own[voice] for name, own in workers.items()}
    workers |= {"voice": voice, "wild": np.bincount(worker, wild, len(voice)).astype(int)}
    mean, variance = _weighed(rows, workers, learned, len(data.items))
    ends = np.array([rows["value"].min(initial=usual), rows["value"].max(initial=usual)])
    learned["gold"] = held.learned["gold"] if held else rating_gold.correction(task, mean, variance)
    if learned["gold"] is None:
        task.remarks.append("The intervals leave out any error that all workers share. Random gold would measure it.")
    else:
        mean, variance = rating_gold.corrected(mean, variance, learned["gold"])
        if len(points) > wild_ratings.SCALE_POINTS:
            ends = np.append(ends, rating_gold.corrected(ends, ends, learned["gold"])[0])
    truths = _within(data, mean, variance, ends) | {"kept": ~wild}
    return task.result(truths, workers, **learned | {"usual": usual, "fence": fence})


def shares(rows: Rows, workers: Rows) -> tuple[np.ndarray, np.ndarray]:
    """For each rating, its worker's scale, and its precision given what is not known of that worker."""
    worker = rows["worker"]
    return workers["scale"][worker], rows["weight"] / (workers["noise"] ** 2 + workers["bias_variance"])[worker]


def weighted(rows: Rows, voice: np.ndarray, repeats: str) -> Rows:
    """With each rating's ``voice`` and ``weight``. A voice's ratings of an item share one vote, unless separate."""
    group, count = grouped(rows["item"], voice[rows["worker"]])[0], rows["count"]
    sharing = (
        np.bincount(group[grouped(group, rows["worker"])[1]]) if repeats == "separate" else np.bincount(group, count)
    )
    return {**rows, "voice": voice[rows["worker"]], "weight": count / sharing[group]}


def _workers(task: Task, rows: Rows) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Each worker's figures, and the crowd's. A lone rating can only confirm itself, so its item teaches nothing."""
    size, votes = len(task.data.workers), np.bincount(rows["item"], rows["weight"])
    teaches = votes > 1 + 1e-9
    step = max(1, round(len(rows["item"]) / max(TAUGHT, 100 * size)))
    # The items of workers with few ratings always teach.
    few = np.bincount(rows["voice"])[rows["voice"]] < 30
    teaches &= (np.arange(len(votes)) % step == 0) | (np.bincount(rows["item"], few) > 0)
    rows = picked(rows, teaches[rows["item"]]) if teaches.any() else rows
    value, weight, item = rows["value"], rows["weight"], (np.cumsum(teaches) - 1)[rows["item"]]
    centre = float(np.average(value, weights=weight))
    unit = float(np.sqrt(np.average((value - centre) ** 2, weights=weight))) or 1e-9
    value, noise = (value - centre) / unit, 1.0
    scale, bias, care = np.ones(size), np.zeros(size), np.ones(size)
    if teaches.any():
        means = np.bincount(item, weight * value) / votes[teaches]
        # One more degree of freedom at a tenth of the spread keeps a few ratings that agree from claiming no noise.
        noise = float((weight @ (value - means[item]) ** 2 + 0.1) / (weight.sum() - len(means) + 1))
        posterior = task.run(ratings_graph(item, rows["voice"], value, weight, size, noise), PASSES)
        scale, bias, care = (posterior[name].mean() for name in ("scale", "bias", "care"))
    else:
        task.remarks.append("No item has two ratings, so nothing shows how workers err, and intervals are wide.")
    volume = np.bincount(rows["voice"], weight, size) * teaches.any()
    scale_variance = 1 / (tuning.SCALE_PRECISION + volume * care * max(1 - noise, tuning.LEAST_SIGNAL))
    bias_variance = 1 / (tuning.BIAS_PRECISION / noise + volume * care)
    # The truth is on the scale of the average worker, since only gold can show a bias that all share.
    part = (volume + 1e-12) / (volume + 1e-12).sum()
    scale = scale / max(part @ scale, 0.1)
    bias = bias - scale * (part @ bias)
    workers = {"scale": scale, "bias": unit * bias, "noise": unit / np.sqrt(care)}
    workers |= {"scale_variance": scale_variance, "bias_variance": unit**2 * bias_variance}
    spread = {"scale_variance": float(part @ ((scale - 1) ** 2 + scale_variance))}
    spread["bias_variance"] = float(unit**2 * part @ (bias**2 + bias_variance))
    newcomer = {"scale": 1.0, "bias": 0.0, "noise": float(np.sqrt(part @ workers["noise"] ** 2)), **spread}
    return workers, {"centre": centre, "newcomer": newcomer, "common": float(part @ part)}


def _weighed(rows: Rows, workers: Rows, learned: dict[str, Any], size: int) -> tuple[np.ndarray, np.ndarray]:
    """``(items,)`` the weighted mean of the ratings with bias and scale undone, and its variance. NaN with none."""
    item, worker, (scale, precision) = rows["item"], rows["worker"], shares(rows, workers)
    total = np.bincount(item, precision * scale**2, size)
    total = np.where(total > 0, total, np.nan)
    mean = np.bincount(item, precision * scale * (rows["value"] - learned["centre"] - workers["bias"][worker]), size)
    mean = mean / total
    stretch = np.bincount(item, (precision * scale) ** 2 * workers["scale_variance"][worker], size) / total**2
    # These workers' average is itself off, by the spread among workers over their number.
    crowd, common = learned["newcomer"], learned["common"]
    variance = 1 / total + mean**2 * (stretch + common * crowd["scale_variance"]) + common * crowd["bias_variance"]
    return learned["centre"] + mean, variance


def _within(data: Answers, mean: np.ndarray, variance: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
    """The estimates inside the range of the ratings and the gold, with gold as given."""
    if data.gold is not None:
        mean[data.gold["item"]], variance[data.gold["item"]] = data.gold["value"], 0
        ends = np.append(ends, data.gold["value"])
    reach = Z90 * np.sqrt(variance)
    mean = mean.clip(ends.min(), ends.max())
    low, high = (own.clip(ends.min(), ends.max()) for own in (mean - reach, mean + reach))
    return {"mean": mean, "variance": variance, "low": low, "high": high}
