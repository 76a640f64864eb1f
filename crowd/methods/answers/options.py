"""Several options an item: a yes or no for each, with workers judged across the options.

``truths`` has a row for each option that an item may have: ``item``, ``label``, ``probability``, that chance
``unaided`` by gold, and the ``share`` of its workers who picked it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from factorgraph.logs import normalise
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.models.options import options_graph

from ...data.answers import Answers, Rows, grouped, joined, picked
from ..auto.copying import as_voices
from ..calibration.gold import checked
from ..calibration.judged import Judged
from ..calibration.temperature import Dependence, tempered
from .candidates import found_in, marks, records, votes_on
from .task import AnswerFit, Task
from .voices import voices

SPARSEST = 50
"""Options are taken to be on offer everywhere if at least one in this many of them would then be picked."""


def infer(task: Task) -> AnswerFit:
    data, held = task.data, task.held
    slot = task.moved("label", held.learned["slot"], 0) if held else _slots(data)
    truths, marked, crowd = as_crowd(data, slot)
    truths["share"] = crowd.vote_shares[:, 1]
    voice, learned = np.arange(len(data.workers), dtype=np.int32), dict(held.learned if held else {})
    chance = unaided = belief = np.zeros(crowd.n_items)
    if crowd.n_items:
        voice = voices(task, crowd, closed=True)
        chance, unaided, belief, learned = _chances(task, as_voices(crowd, voice), truths)
    # Tempering gives every unpicked option some chance, which would count against every worker's recall.
    belief = _with_gold(data, truths | {"probability": belief})["probability"]
    truths = _with_gold(data, truths | {"probability": chance, "unaided": unaided})
    expected = np.bincount(truths["item"], belief, len(data.items))
    right = belief[found_in(marks(data), {name: truths[name] for name in ("item", "label")})]
    if not slot.any() and len(marked):
        task.remarks.append(
            "Options seldom recur, so each item is taken to offer only those that someone picked for it."
        )
    return task.result(truths, records(data, right, expected) | {"voice": voice}, **learned | {"slot": slot})


def as_crowd(data: Answers, slot: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray, Crowd]:
    """Each item's options, the one that each mark is for, and the yes and no votes on them.

    An option with a ``slot`` of its own is on offer for every item. Those of slot 0 are only where they were picked.
    """
    own, seen, common = marks(data), np.unique(data.rows["item"]), np.flatnonzero(slot).astype(np.int32)
    everywhere = {"item": np.repeat(seen, len(common)), "label": np.tile(common, len(seen))}
    both = joined([everywhere, own])
    group, first = grouped(*both.values())
    truths, marked = picked(both, first), group[len(everywhere["item"]) :]
    votes = votes_on(data, truths["item"], marked)
    label = np.zeros(len(votes.worker), np.int32)
    label[votes.vote] = 1
    topics = {"topic": slot[truths["label"]], "n_topics": int(slot.max(initial=0)) + 1}
    return truths, marked, Crowd(votes.candidate, votes.worker, label, len(first), len(data.workers), 2, **topics)


def _slots(data: Answers) -> np.ndarray:
    """``(labels,)`` a number from 1 for each option that every item offers. One picked only once may be a slip."""
    own, size = marks(data), len(data.labels)
    items = np.bincount(own["label"][grouped(own["item"], own["label"])[1]], minlength=size)
    common = np.bincount(own["label"], minlength=size) > 1
    recurs = 2 * items[items > 1].sum() > items[common].sum()
    dense = len(np.unique(data.rows["item"])) * common.sum() <= SPARSEST * items[common].sum()
    return (np.cumsum(common) * common * (recurs and dense)).astype(np.int32)


def _chances(task: Task, crowd: Crowd, truths: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
    """``(candidates,)`` the calibrated chance that each applies, that before gold, the model's own, and the rest."""
    judged, held = Judged(crowd), task.held.learned if task.held and "rates" in task.held.learned else None
    if held:
        rates, share = task.moved("worker", held["rates"], held["rates"].mean(axis=0)), held["share"]
    else:
        posterior = task.run(options_graph(crowd), tuning.OPTION_PASSES, truth=crowd.vote_shares)
        rates, share = posterior["rates"].mean(), posterior["share"].mean()
    option = np.asarray(crowd.topic)
    odds = np.log(rates[:, :, 1] / rates[:, :, 0])[crowd.worker, option[crowd.item], crowd.label]
    logs = np.bincount(crowd.item, odds * crowd.weights(slice(None)), crowd.n_items) + logit(share[option, 1])
    beliefs = expit(np.column_stack([-logs, logs]))
    dependence = held["dependence"].moved(task.moved) if held else Dependence.of(judged, beliefs)
    temperature = dependence.temperature(judged)
    chances = normalise(tempered(judged, beliefs, share[option], temperature))

    gold, correction = task.data.gold, held and held["correction"]
    if correction:
        correction = replace(correction, relearned=task.moved("worker", correction.relearned, 0))
    elif not held and gold is not None and (golden := task.data.golden()[truths["item"]]).any():
        known = np.where(golden, found_in(truths, gold) >= 0, -1)
        given = f"The {task.data.golden().sum():,} gold items"
        correction, remark = checked(
            task.settings.gold_is, given, judged, known, beliefs, chances, chances, temperature
        )
        task.found([remark], {"gold_was": "random" if correction else "picked"})
    return (
        (correction.applied(judged, chances, temperature) if correction else chances)[:, 1],
        chances[:, 1],
        beliefs[:, 1],
        {"rates": rates, "share": share, "dependence": dependence, "correction": correction},
    )


def _with_gold(data: Answers, truths: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Gold stands, even an option that no one picked."""
    if data.gold is None:
        return truths
    gold, keys = picked(data.gold, data.gold["label"] >= 0), {name: truths[name] for name in ("item", "label")}
    new = picked(gold, found_in(gold, keys) < 0)
    truths = joined([truths, new | dict.fromkeys(truths.keys() - keys.keys(), np.zeros(len(new["item"])))])
    truths["probability"] = np.where(data.golden()[truths["item"]], found_in(truths, gold) >= 0, truths["probability"])
    return picked(truths, np.lexsort((truths["label"], truths["item"])))
