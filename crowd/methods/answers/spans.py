"""Spans: each stretch that someone marked is an item for ``auto``, whose classes are the labels and "no span".

``truths`` has a row for each stretch: ``item``, ``start``, ``end``, its likeliest ``label``, that label's
``probability``, and whether it is ``chosen``. Chosen spans never overlap, unless gold does.
"""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.models import tuning

from ...data.answers import Answers, Rows, grouped, joined, picked
from ...data.arrow import positions, scalar, strings, take, to_arrow
from ...data.dataset import Dataset
from ..auto.closed_sets import ClosedAuto
from ..coding import Coded, Coding
from ..findings import stray_findings
from ..fit import Fit
from ..strays import find_strays
from .candidates import found_in, marks, records, votes_on
from .task import AnswerFit, Task

STRETCH = ("item", "start", "end")
SAID = ("These workers", "So do", "The ")
"""How the remarks of ``auto`` begin that hold for spans too: those on copiers, and on gold."""


def infer(task: Task) -> AnswerFit:
    data, held = task.data, task.held
    truths, labels = as_labels(data)
    label, chance, learned = np.zeros(0, np.int32), np.zeros(0), dict(held.learned if held else {})
    if len(labels.items):
        label, chance, learned = _likeliest(task, labels)
    truths |= {"label": label, "probability": chance}
    cut = learned["cut"] = held.learned["cut"] if held else _cut(truths)
    truths["chosen"] = without_overlaps(truths, chance > cut)
    if data.gold is not None:
        gold = picked(data.gold, data.gold["label"] >= 0)
        gold |= {"probability": np.ones(len(gold["item"])), "chosen": np.ones(len(gold["item"]), bool)}
        truths = joined([picked(truths, ~data.golden()[truths["item"]]), gold])
        truths = picked(truths, np.lexsort([truths[name] for name in STRETCH[::-1]]))
    right = np.append(truths["probability"], 0)[found_in(marks(data), {n: truths[n] for n in (*STRETCH, "label")})]
    expected = np.bincount(truths["item"], truths["probability"], len(data.items))
    return task.result(truths, records(data, right, expected), **learned)


def as_labels(data: Answers) -> tuple[dict[str, np.ndarray], Dataset]:
    """The stretches, and every reader's label for each. The first class, "", is no span."""
    own = marks(data)
    marked, first = grouped(*(own[name] for name in STRETCH))
    stretches = {name: own[name][first] for name in STRETCH}
    votes = votes_on(data, stretches["item"], marked)
    silent = np.flatnonzero(np.bincount(votes.vote, minlength=len(votes.worker)) == 0)
    vote, label = np.append(votes.vote, silent), np.append(own["label"] + 1, np.zeros(len(silent), np.int32))
    order = np.argsort(vote, kind="stable")
    vote, label = vote[order], label[order].astype(np.int32)
    weight = 1 / np.bincount(vote)[vote] if len(vote) > len(votes.worker) else None
    ends = (to_arrow(stretches[name]).cast(pa.string()) for name in STRETCH[1:])
    names = pc.binary_join_element_wise(*ends, take(data.items, stretches["item"]), scalar(" "))
    classes, gold = pa.concat_arrays([strings([""]), data.labels]), None
    if data.gold is not None:
        known = np.append(data.gold["label"] + 1, 0)[found_in(stretches, {n: data.gold[n] for n in STRETCH})]
        gold = np.where(data.golden()[stretches["item"]], known, -1).astype(np.int32)
    return stretches, Dataset(
        names, data.workers, classes, votes.candidate[vote], votes.worker[vote], label, None, weight, gold
    )


def without_overlaps(spans: Rows, likely: np.ndarray) -> np.ndarray:
    """Which of the ``likely`` spans are kept, when the likeliest go first and none may overlap one before it."""
    chosen, taken = np.zeros(len(likely), bool), dict[int, list[tuple[int, int]]]()
    order = np.flatnonzero(likely)[np.argsort(-spans["probability"][likely].round(12), kind="stable")]
    for row, item, start, end in zip(order.tolist(), *(spans[name][order].tolist() for name in STRETCH), strict=True):
        own = taken.setdefault(item, [])
        if all(end <= other[0] or other[1] <= start for other in own):
            own.append((start, end))
            chosen[row] = True
    return chosen


def _likeliest(task: Task, labels: Dataset) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """``(stretches,)`` each one's likeliest label and its probability, and what ``auto`` learned."""
    method, held = ClosedAuto(task.settings), task.held
    if held and "choices" in held.learned:
        before = Coded(as_labels(held.data)[1], held.learned["coding"])
        earlier = Fit(before, **{name: held.learned[name] for name in ("truth", "learned", "choices")})
        data = _coded(labels, positions(labels.labels, before.kept.labels) < 0)
        fit = method.predict(earlier, data)
    else:
        data = _coded(labels, find_strays(labels))
        fit = method.fit(data)
    lines = [
        line.replace("gold labels", "stretches marked on gold items") for line in fit.remarks if line.startswith(SAID)
    ]
    kept = ("passes_in_all", "copying_workers", "gold_was", "jobs", "backend", "sub_models")
    task.found(lines, {key: fit.facts[key] for key in kept if key in fit.facts})
    task.found(*stray_findings(data))

    # Caution that the data did not call for would lift every stretch that one worker marked over the cut.
    truth = (
        fit.truth if fit.choices.calibration.correction else replace(fit.truth, probabilities=np.asarray(fit.reference))
    )
    chances = data.beside_strays(truth).probabilities.copy()
    chances[:, 0] = 0
    label, chance = chances.argmax(axis=1), chances.max(axis=1)
    if data.strays is not None:
        item, stray, own = astuple(data.strays.leading)
        ahead = own > chance[item]
        label[item[ahead]], chance[item[ahead]] = stray[ahead], own[ahead]
    learned = {"coding": data.coding, "truth": fit.truth, "learned": fit.learned, "choices": fit.choices}
    return positions(data.labels, task.data.labels)[label], chance, learned


def _coded(labels: Dataset, stray: np.ndarray | None) -> Coded:
    stray = None if stray is None else stray & (np.arange(len(stray)) > 0)
    return Coded(labels, Coding(stray=stray if stray is not None and stray.any() else None))


def _cut(spans: Rows) -> float:
    """The probability above which keeping a span raises the expected F1."""
    chances = np.sort(spans["probability"][without_overlaps(spans, spans["probability"] > 0.05)])[::-1]
    expected = 2 * np.cumsum(chances) / (np.arange(1, len(chances) + 1) + spans["probability"].sum())
    return float(tuning.SPAN_CUT * expected.max(initial=0))
