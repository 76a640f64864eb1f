"""Ratings: set wild ones aside, learn how each worker rates, and weigh their ratings with that undone.

``truths`` has each item's ``mean``, ``variance``, ``low`` and ``high``, and its ``unaided`` mean before gold.
Workers' figures are in the ratings' units:
a rating is ``centre + scale * (truth - centre) + bias``, give or take ``noise``.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.models.ratings import ratings_graph

from ...data.answers import Z90, Answers, Rows, grouped, picked
from ...data.arrow import take
from ...errors import InputError
from ..findings import listed
from . import rating_gold, wild_ratings
from .task import AnswerFit, Task
from .voices import voices

PASSES = 12
TAUGHT = 250_000
"""Workers are learned from about this many ratings, or from a hundred each where that is more."""


def infer(task: Task) -> AnswerFit:
    data, held = task.data, task.held
    points, point = np.unique(data.rows["value"], return_inverse=True)
    code = (point % wild_ratings.SCALE_POINTS).astype(np.int32)
    item, worker = data.rows["item"], data.rows["worker"]
    voice = voices(task, Crowd(item, worker, code, len(data.items), len(data.workers), int(code.max()) + 1))
    coded = np.isin(data.rows["value"], missing := wild_ratings.codes(item, data.rows["value"], points))
    logs = held.learned["logs"] if held else _grows_with_size(picked(data.rows, ~coded), data.gold)
    task.data = replace(data, rows=on_scale(data.rows, logs), gold=data.gold and on_scale(data.gold, logs))
    wild, screen = _wild(task, voice, coded | np.isnan(task.data.rows["value"]))
    if wild.any():
        shown = [f"{own:g}" for own in np.unique(data.rows["value"][wild]).tolist()]
        line = f"Wild ratings, far from the others, set aside: {wild.sum():,}. They are {listed(shown)}."
        task.found([line], {"wild_ratings": shown})
    if data.gold is not None and np.isin(data.gold["value"], missing).any():
        raise InputError(
            f"the gold holds {listed([f'{own:g}' for own in missing])}, a code for no rating: delete those rows"
        )
    rows = weighted(picked(task.data.rows, ~wild), voice, data.repeats)

    if held:
        learned = dict(held.learned)
        workers = {name: task.moved("worker", held.workers[name], own) for name, own in learned["newcomer"].items()}
    else:
        workers, learned = _workers(task, rows)
        workers = {name: own[voice] for name, own in workers.items()}
    workers |= {"voice": voice, "wild": np.bincount(worker, wild, len(voice)).astype(int)}
    mean, variance = _weighed(rows, workers, learned, len(data.items))
    ends = np.array([rows["value"].min(), rows["value"].max()])
    # A crowd's free numbers may all be far from the truth, but gold cannot be far off a scale whose points recur.
    bounded = not logs and 4 * len(points) <= len(item)
    limits = (screen["fence"]["lowest"], screen["fence"]["highest"]) if bounded else (-np.inf, np.inf)
    unaided = np.exp(mean) if logs else mean.copy()
    learned["gold"] = held.learned["gold"] if held else rating_gold.correction(task, mean, variance, limits)
    if learned["gold"] is not None:
        mean, variance = rating_gold.corrected(mean, variance, learned["gold"])
        if logs or len(points) > wild_ratings.SCALE_POINTS:
            ends = np.append(ends, rating_gold.corrected(ends, ends, learned["gold"])[0])
    truths, task.data = _within(task.data, mean, variance, ends) | {"kept": ~wild, "unaided": unaided}, data
    truths |= {name: np.exp(truths[name]) for name in ("mean", "low", "high") if logs}
    for name in ("mean", "low", "high") if data.gold is not None else ():
        truths[name][data.gold["item"]] = data.gold["value"]  # type: ignore[index]
    task.remarks += _remarks(data, workers, logs, learned["gold"] is not None)
    return task.result(truths, workers, **learned | screen | {"logs": logs})


def on_scale(rows: Rows, logs: bool) -> Rows:
    """With the values as the model takes them. NaN where a logarithm is due and there is none."""
    return {**rows, "value": np.log(np.where(rows["value"] > 0, rows["value"], np.nan))} if logs else rows


def _grows_with_size(rows: Rows, gold: Rows | None) -> bool:
    """Whether the items span an order of magnitude, and their ratings' spread is likelier even in logarithms."""
    rows = picked(rows, np.bincount(rows["item"])[rows["item"]] > 1)
    item, value = rows["item"], rows["value"]
    if len(value) < 10 or np.mean(value <= 0) > 0.01 or (gold is not None and (gold["value"] <= 0).any()):
        return False
    item, value = item[value > 0][:TAUGHT], value[value > 0][:TAUGHT]
    centre = wild_ratings.distances(item, value, float(np.median(value)))[0]
    low, high = np.quantile(centre, [0.05, 0.95])
    differs = value != centre
    if high < 10 * low or not differs.any():
        return False
    # The slope of a difference's size on its item's is 0 for even noise, and 1 for noise in proportion.
    size, gap = np.log(centre[differs]), np.log(np.abs(value - centre)[differs])
    return bool(np.cov(size, gap, bias=True)[0, 1] > tuning.PROPORTION * size.var())


def _wild(task: Task, voice: np.ndarray, coded: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """``(votes,)`` which to set aside beside the ``coded``, and the limits that say so."""
    held, rows = task.held and task.held.learned, picked(task.data.rows, ~coded)
    item, worker, value = rows["item"], rows["worker"], rows["value"]
    usual = held["usual"] if held else float(np.median(value))
    # One voice has one say in an item's median.
    speaks = voice[worker] == worker
    speaks |= np.bincount(item, speaks)[item] == 0
    each = np.zeros((2, len(task.data.items)))
    each[:, item[speaks]] = wild_ratings.distances(item[speaks], value[speaks], usual)
    fence = held["fence"] if held else wild_ratings.fences(item[speaks], value[speaks], each[0, item[speaks]])
    wild = coded.copy()
    wild[~coded] = wild_ratings.wild(item, value, each[0, item], each[1, item], fence)
    return wild, {"usual": usual, "fence": fence}


def _remarks(data: Answers, workers: Rows, logs: bool, corrected: bool) -> list[str]:
    backward = take(
        data.workers, np.flatnonzero(workers["scale"] < -Z90 * np.sqrt(workers["scale_variance"]))
    ).to_pylist()
    lines = {
        "Errors grow with the numbers, so logarithms were averaged. Bias and noise are shares of a value.": logs,
        f"These workers use the scale the wrong way round, which was undone: {listed(backward)}.": backward,
        "The intervals leave out any error that all workers share. Random gold would measure it.": not corrected,
    }
    return [line for line, holds in lines.items() if holds]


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
    scale = scale / max(part @ np.abs(scale), 0.1)
    bias = bias - scale * (part @ (bias * np.sign(scale)))
    workers = {"scale": scale, "bias": unit * bias, "noise": unit / np.sqrt(care)}
    workers |= {"scale_variance": scale_variance, "bias_variance": unit**2 * bias_variance}
    spread = {"scale_variance": float(part @ ((np.abs(scale) - 1) ** 2 + scale_variance))}
    spread["bias_variance"] = float(unit**2 * part @ (bias**2 + bias_variance))
    newcomer = {"scale": 1.0, "bias": 0.0, "noise": float(np.sqrt(part @ workers["noise"] ** 2)), **spread}
    return workers, {"centre": centre, "newcomer": newcomer, "common": float(part @ part)}


def _weighed(rows: Rows, workers: Rows, learned: dict[str, Any], size: int) -> tuple[np.ndarray, np.ndarray]:
    """``(items,)`` the weighted mean of the ratings with bias and scale undone, and its variance. NaN with none."""
    item, worker, (scale, precision) = rows["item"], rows["worker"], shares(rows, workers)
    total = np.bincount(item, precision * scale**2, size)
    total = np.where(total > 0, total, np.nan)
    pull = precision * scale * (rows["value"] - learned["centre"] - workers["bias"][worker])
    mean = np.bincount(item, pull, size) / total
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
