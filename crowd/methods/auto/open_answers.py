"""``auto`` for open answers, and for more classes than the judgments can fill confusion matrices for."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from factorgraph.indexing import expand
from factorgraph.models import CTM, Crowd, Model, tuning
from factorgraph.models.sources import Chances, sources_graph
from factorgraph.posterior import Categorical
from factorgraph.variables import Candidates

from ...data.arrow import positions
from ...text.similarity import slip_probability
from ..calibration.open_answers import Herding, softened
from ..findings import copy_findings, with_advice
from ..fit import Fit
from ..runner import Runner
from .copying import as_voices, find_voices, held_voices
from .method import Auto
from .recurrence import Recurrence

MOST_CANDIDATES = 32
"""Only an item's best-supported answers can be its truth, which keeps the cost in step with the opinions."""


@dataclass(frozen=True, eq=False)
class OpenChoices:
    """``(workers,)`` the worker whose vote each one shares, and how wrong answers herd."""

    voice: np.ndarray
    herding: Herding


class OpenAuto(Auto):
    def weigh(self, runner: Runner) -> Fit:
        """Alternate between the graph and estimates, from the other items, of popular answers and common mistakes."""
        data, held = runner.data.kept, runner.choices
        voice = (
            held_voices(held.voice, runner.places["worker"], len(data.workers))
            if held
            else find_voices(runner.data.crowd, closed=False)
        )
        crowd = _with_classifier(as_voices(runner.data.crowd, voice), data.predictions)
        taught_by = runner.places.old if held else data
        teaches = positions(data.items, taught_by.items) >= 0
        if runner.earlier:
            runner.places["worker"] = np.append(runner.places["worker"], len(data.workers))
        options = Options(crowd, data.labels, teaches, taught_by.labels)
        beliefs = options.votes / np.maximum(crowd.votes, 1e-9)[options.item]
        for stage in range(tuning.STAGES):
            graph = sources_graph(crowd, options.chances(beliefs))
            posterior = runner.run(f"stage {stage}", graph, passes=tuning.PASSES)
            beliefs = posterior["truth"].probabilities
        ways, given = posterior["ways"].counts, ~options.none
        item, label = options.item[given], options.label[given]
        truth = Categorical(beliefs[given], crowd.n_labels, Candidates.from_pairs(item, label, crowd.n_items))
        chances, herding = softened(crowd, truth, held and held.herding)
        # An answer given once may be a slip for one that no one gave.
        copies, slips, _ = ways.sum(axis=0) + 1
        unseen = tuning.UNSEEN * slips / copies * (options.votes[given] <= 1)
        chances /= 1 + np.bincount(item, chances * unseen)[item]
        if crowd.gold is not None:
            chances = np.where(crowd.gold[item] >= 0, truth.probabilities, chances)
        evidence = {}
        if data.predictions is not None:
            copies, _, errors = ways[-1] + 1
            named = (data.predictions.argmax(axis=1)[item] == label) & ~np.isnan(data.predictions[item, 0])
            evidence["predictions"] = named * np.log1p(copies / errors)
        used = "each source's accuracy, how popular each answer is, common wrong answers and near spellings"
        used += "".join(f", and the {name}" for name in ("topics", "predictions") if getattr(data, name) is not None)
        chose = f"With {crowd.n_labels:,} different labels, auto treats them as open answers. It weighs {used}."
        copying, facts = with_advice(copy_findings(data.workers, voice))
        return runner.result(
            replace(truth, probabilities=chances),
            posterior,
            remarks=[chose, *copying],
            facts={"correlation": herding.rate, **facts},
            reference=truth.probabilities,
            evidence=evidence,
            choices=OpenChoices(voice, herding),
        )

    def single_model(self, runner: Runner) -> Model:
        return CTM()


class Options:
    """Each item's candidates followed by "none of them", and the pairs of a vote and an option of its item.

    Only the items in the mask ``teaches``, which have the ``known`` answers, show what is popular or mistaken.
    """

    def __init__(self, crowd: Crowd, labels: pa.Array, teaches: np.ndarray, known: pa.Array) -> None:
        self.teaches, self.flat = teaches, 1 / (len(known) + 1)
        self.crowd, every, size = crowd, crowd.candidates, crowd.n_labels
        is_gold = False if crowd.gold is None else crowd.gold[every.instance] == every.values
        support = np.where(is_gold, np.inf, crowd.support)
        order = np.lexsort((-np.bincount(every.values)[every.values], -support, every.instance))
        kept = order[np.arange(len(order)) - every.starts[every.instance] < MOST_CANDIDATES]
        items = np.append(every.instance[kept], np.arange(crowd.n_items))
        answers = np.append(every.values[kept], np.full(crowd.n_items, size))
        self.own = Candidates.from_pairs(items, answers, crowd.n_items)
        self.item, self.label, self.none = self.own.instance, self.own.values, self.own.values == size
        self.answer = every.find(self.item, self.label)
        self.votes = np.append(crowd.support, 0)[self.answer]

        lengths = np.diff(self.own.starts)[crowd.item]
        self.first = np.cumsum(lengths) - lengths
        self.vote, self.option = expand(self.own.starts[crowd.item], lengths)
        self.rival = np.flatnonzero(~self.none[self.option] & (self.label[self.option] != crowd.label[self.vote]))
        true, wrong = self.label[self.option[self.rival]], self.vote[self.rival]
        given, item = crowd.label[wrong], crowd.item[wrong]
        self.slip = np.zeros(len(self.vote))
        self.slip[self.rival] = slip_probability(labels, given, true, known)
        listed = every.values, every.instance
        self.overall = Recurrence(np.zeros_like(every.values), *listed)
        self.by_topic = None if crowd.topic is None else Recurrence(crowd.topic[every.instance], *listed)
        self.confused = Recurrence(np.r_[true, given], np.r_[given, true], np.r_[item, item], len(true))

    def of_answers(self, beliefs: np.ndarray) -> np.ndarray:
        """``(options,)`` beliefs as one for each answer given, zero for those that are no option."""
        return np.bincount(self.answer[~self.none], beliefs[~self.none], len(self.crowd.support)).astype(float)

    def chances(self, beliefs: np.ndarray) -> Chances:
        """What the other items say, given ``(options,)`` beliefs."""
        crowd, flat, taught = self.crowd, self.flat, self.teaches[self.crowd.candidates.instance]
        true = self.of_answers(beliefs) * taught
        prior = self.overall.estimate(true, flat)
        if self.by_topic:
            prior = self.by_topic.estimate(true, prior)
        prior = np.append(prior, 0)[self.answer]
        prior[self.none] = np.maximum(1 - np.bincount(self.item, prior), flat)
        mistake = self.overall.estimate((taught - true) * crowd.support, flat)[crowd.candidate[self.vote]]
        errors = (beliefs * self.teaches[self.item])[self.option[self.rival]] * crowd.weights(self.vote[self.rival])
        mistake[self.rival] = self.confused.estimate(np.r_[errors, tuning.REVERSE * errors], mistake[self.rival])
        return Chances(self.own, self.first, prior, self.slip, mistake)


def _with_classifier(crowd: Crowd, predictions: np.ndarray | None) -> Crowd:
    """A classifier is one more source, who gives its likeliest label and whose accuracy is learned."""
    if predictions is None:
        return crowd
    item = np.flatnonzero(~np.isnan(predictions[:, 0]))
    return replace(
        crowd,
        item=np.append(crowd.item, item),
        worker=np.append(crowd.worker, np.full(len(item), crowd.n_workers)),
        label=np.append(crowd.label, predictions[item].argmax(axis=1)),
        weight=None if crowd.weight is None else np.append(crowd.weight, np.ones(len(item))),
        n_workers=crowd.n_workers + 1,
        attribute=None,
    )
