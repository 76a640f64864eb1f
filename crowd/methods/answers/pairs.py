"""Comparisons: scores as if all judges were alike, then each judge's habits, then the scores again.

``truths`` has each item's ``mean``, ``variance`` and ``group``. Items of different groups were never compared, even
through others.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from factorgraph.algorithms import EP, VMP
from factorgraph.models.comparisons import HABITS, STEPS, judges_graph, outcome_chances, scores_graph
from factorgraph.models.crowd import Crowd
from factorgraph.schedulers import Serial

from ...data.answers import LEFT, TIE, Answers, Rows, grouped, joined, picked
from .task import AnswerFit, Task
from .voices import voices

FIRST_PASSES, PASSES, JUDGE_PASSES = 4, 8, 10
TAUGHT, EACH = 200_000, 12
"""The first scores come from about this many comparisons, or from so many for each item where that is more."""

USUAL_ITEMS = 10
"""Items of the usual spread, which keep the unit of a few scores from resting on those alone."""

JUDGES_AT_ONCE = 2000
GOLD_HABITS = np.array([[10.0], [0.0], [0.001]])
"""Gold is a judge so sharp that it hardly errs."""

NAMES = ("sharpness", "side_bias", "margin")
SIDES = ("item", "rival")


def infer(task: Task) -> AnswerFit:
    data, held, size = task.data, task.held, len(task.data.items)
    rows, voice = _each_once(task)
    if held:
        newcomer = held.learned["newcomer"]
        workers = {name: task.moved("worker", held.workers[name], own) for name, own in newcomer.items()}
        prior: Any = task.moved("item", held.truths["mean"], 0), task.moved("item", held.truths["variance"], 1)
        rows, prior = _against_copies(rows, task.moved("item", held.truths["group"], 0) > 0, prior)
    else:
        prior = np.zeros(size), np.ones(size)
        # The margin at which two random items would tie as often as these do.
        margin = np.sqrt(2) * ndtri(0.5 + np.clip(np.mean(rows["outcome"] == TIE), 0.001, 0.99) / 2)
        alike = np.array([[1], [0], [margin]])
        # Rows are sorted by their items, so a plain stride could skip the same pairs throughout.
        share = max(TAUGHT, EACH * size) / len(rows["item"])
        first = np.random.default_rng(0).random(len(rows["item"])) < share
        workers, newcomer = _judges(
            task, rows, first, alike, *_scores(task, picked(rows, first), alike, prior, FIRST_PASSES)
        )
        workers = {name: own[voice] for name, own in workers.items()}
    habits = np.array([workers[name] for name in NAMES])[:, rows["worker"]]
    mean, variance = (own[:size] for own in _scores(task, rows, habits, prior, PASSES))
    group = _groups(task)
    if not held:
        # Only sharpness times score is seen. The unit is the one in which scores vary as the prior says.
        unit = np.sqrt(((mean**2 + variance) @ (group > 0) + USUAL_ITEMS) / (np.count_nonzero(group) + USUAL_ITEMS))
        mean, variance = mean / unit, variance / unit**2
        for name, power in ("sharpness", 1), ("sharpness_variance", 2):
            workers[name], newcomer[name] = workers[name] * unit**power, newcomer[name] * unit**power
    if data.gold is not None:
        item = data.gold["item"]
        mean[item[np.lexsort((mean[item], data.gold["value"]))]] = np.sort(mean[item])
    truths = {"mean": mean, "variance": variance, "group": group}
    return task.result(truths, workers | {"voice": voice}, newcomer=newcomer)


def as_crowd(data: Answers) -> tuple[Crowd, np.ndarray]:
    """The comparisons as labels of each pair and occasion, whichever side was shown, and the rows in that order."""
    rows, swapped = data.rows, data.rows["item"] > data.rows["rival"]
    sides = rows["item"], rows["rival"]
    question, first = grouped(np.minimum(*sides), np.maximum(*sides), rows["label"])
    order = np.argsort(question * np.int64(len(data.workers)) + rows["worker"], kind="stable")
    label = np.where(swapped, LEFT - rows["outcome"], rows["outcome"]).astype(np.int32)
    return Crowd(question[order], rows["worker"][order], label[order], len(first), len(data.workers), 3), order


def _each_once(task: Task) -> tuple[Rows, np.ndarray]:
    """A row for each time that a comparison was made, less copies and what a held fit has seen, and the voices."""
    crowd, order = as_crowd(task.data)
    rows, voice = picked(task.data.rows, order), voices(task, crowd)
    count = rows["count"].copy()
    if (voice != np.arange(len(voice))).any():
        group = grouped(crowd.item, voice[rows["worker"]])[0]
        first = np.full(len(group), len(voice))
        np.minimum.at(first, group, rows["worker"])
        count *= rows["worker"] == first[group]
    if task.held:
        old = {
            name: task.places(name)[own] if name not in ("outcome", "count") else own
            for name, own in task.held.data.rows.items()
        }
        group, first = grouped(*(own for name, own in joined([rows, old]).items() if name != "count"))
        count = (count - np.bincount(group[len(count) :], old["count"], len(first))[group[: len(count)]]).clip(0)
    each = picked(
        {name: rows[name] for name in (*SIDES, "worker", "outcome")},
        np.repeat(np.arange(len(count)), count.astype(int)),
    )
    return each | {"worker": voice[each["worker"]]}, voice


def _against_copies(
    rows: Rows, known: np.ndarray, prior: tuple[np.ndarray, ...]
) -> tuple[Rows, tuple[np.ndarray, ...]]:
    """A new item meets a copy of each ``known`` one, so that its score does not depend on the rest of its batch."""
    sides = np.array([rows[side] for side in SIDES])
    copied = known[sides] & ~known[sides[::-1]]
    prior = tuple(np.append(own, own[sides[copied]]) for own in prior)
    sides[copied] = len(known) + np.arange(copied.sum())
    return {**rows, **dict(zip(SIDES, sides, strict=True))}, prior


def _gold_rows(data: Answers) -> tuple[Rows, int]:
    """Gold scores as wins and losses against made-up items, one between each two scores, and how many those are."""
    if data.gold is None:
        return dict.fromkeys(SIDES, np.zeros(0, np.int32)), 0
    levels, level = np.unique(data.gold["value"], return_inverse=True)
    item, cut, above, below = data.gold["item"], len(data.items) + level, level > 0, level < len(levels) - 1
    rows = {"item": np.append(item[above], cut[below]), "rival": np.append(cut[above] - 1, item[below])}
    return rows, max(len(levels) - 1, 0)


def _scores(
    task: Task, rows: Rows, habits: np.ndarray, prior: tuple[np.ndarray, ...], passes: int
) -> tuple[np.ndarray, np.ndarray]:
    (gold, cuts), (mean, variance) = _gold_rows(task.data), prior
    size, more = len(rows["item"]), len(gold["item"]) * (task.held is None)
    if not size + more:
        return mean, variance
    if more:
        habits = np.hstack([np.broadcast_to(habits, (3, size)), np.broadcast_to(GOLD_HABITS, (3, more))])
        rows = joined([rows, {**gold, "worker": np.zeros(more, np.int32), "outcome": np.full(more, LEFT)}])
    wider = np.append(mean, np.zeros(cuts)), np.append(variance, np.ones(cuts))
    columns = rows["item"], rows["rival"], rows["worker"], rows["outcome"]
    graph = scores_graph(*columns, np.broadcast_to(habits, (3, size + more)), *wider)
    score = task.run(graph, passes, EP())["score"]
    return score.mean()[: len(mean)].copy(), score.variance()[: len(mean)]


def _judges(
    task: Task, rows: Rows, used: np.ndarray, alike: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """The mean and variance of each judge's habits, and of a new judge's. The scores rest on the ``used`` rows."""
    outcome, size = rows["outcome"], len(task.data.workers)
    gap, doubt = mean[rows["item"]] - mean[rows["rival"]], variance[rows["item"]] + variance[rows["rival"]]
    # A judge is measured against the gap as it would be without their own comparison. Rows are binned for speed.
    for step in 50, 5:
        bins = np.rint(gap * step).astype(np.int32), np.rint(np.log2(1 + doubt) * step * 0.8).astype(np.int32)
        key, first = grouped(bins[0] - bins[0].min(), bins[1], outcome)
        at, spread = bins[0][first, None] / step, 2 ** (bins[1][first, None] / (step * 0.8)) - 1
        own = outcome[first], np.arange(len(first))
        if step == 50:
            logs = np.log(outcome_chances(at + np.array([-0.01, 0.01]), spread, alike)[own])
            gap = gap - used * doubt * ((logs[:, 1] - logs[:, 0]) / 0.02)[key]
    table = np.log(outcome_chances(at, spread, HABITS)[own])
    counts = coo_array((np.ones(len(key)), (rows["worker"], key)), (size, len(first))).tocsr()
    judges = np.flatnonzero(np.diff(counts.indptr))
    sample = judges_graph(counts[judges[:: len(judges) // JUDGES_AT_ONCE + 1]] @ table)
    posterior = Serial().run(sample, VMP(), max_iterations=JUDGE_PASSES)
    powers = np.vstack([HABITS, HABITS**2 + STEPS**2 / 12]).T
    chunks = (judges_graph(counts[start : start + JUDGES_AT_ONCE] @ table) for start in range(0, size, JUDGES_AT_ONCE))
    moments = [posterior.classified("habit", graph)["habit"].probabilities @ powers for graph in chunks]
    first_moments, second = np.split(np.vstack([*moments, posterior["share"].mean() @ powers]).T, 2)
    figures = dict(zip(NAMES, first_moments, strict=True))
    figures |= {f"{name}_variance": own for name, own in zip(NAMES, (second - first_moments**2).clip(0), strict=True)}
    return {name: own[:-1] for name, own in figures.items()}, {name: float(own[-1]) for name, own in figures.items()}


def _groups(task: Task) -> np.ndarray:
    """``(items,)`` from 1 for the largest group, and 0 for an item that was never compared."""
    data, (gold, cuts) = task.data, _gold_rows(task.data)
    left, right = (np.append(data.rows[side], gold[side]) for side in SIDES)
    size = len(data.items) + cuts
    links = coo_array((np.ones(len(left), bool), (left, right)), (size, size))
    component = connected_components(links, directed=False)[1][: len(data.items)]
    sizes = np.bincount(component)
    group = np.where(sizes > 1, np.argsort(np.argsort(-sizes, kind="stable")) + 1, 0)[component]
    if group.max() > 1:
        line = (
            f"The items fall into {group.max():,} groups that were never compared with each other. Scores and ranks "
            "compare only within a group, which the column group gives."
        )
        task.remarks.append(line)
    task.facts["groups"] = int(group.max())
    return group
