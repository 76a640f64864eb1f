"""``auto`` for a closed set. It leaves the votes only as far as the data justify, in four steps.

1. Who speaks: copiers become one voice, one-sided sources become evidence, and separate crowds get their own shares.
2. Whom to trust: a confusion matrix for each worker, and from there one for each kind of item.
3. What else is known: texts, topics and predictions.
4. How sure to be: calibration, which gold can check.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from factorgraph.models import EBCC, Crowd, tuning
from factorgraph.models.one_sided import graph_with_rules, rule_weights, with_rules
from factorgraph.posterior import Posterior

from ..calibration.closed_sets import Calibration, Calibrator
from ..findings import copy_findings, rule_findings
from ..fit import Fit
from ..runner import Runner
from .copying import as_voices, find_voices, held_voices
from .separate_crowds import find_crowds, separately
from .side_evidence import SideWeights, side_evidence

WARM_SHARE = 0.1
"""An update that adds more than this share of the judgments starts afresh."""

WARM_JUDGMENTS = 20_000
"""With fewer, a fresh fit takes a few hundredths of a second, so an update simply is one."""


@dataclass(frozen=True, eq=False)
class Speakers:
    """Who speaks, and what the priors rest on.

    Attributes:
        voice, crowd: ``(workers,)`` the worker whose vote each one shares, and each one's separate crowd.
        rules: ``(workers, classes)`` the evidence of one-sided sources.
        share_totals: ``(crowds, classes)`` the sum of the items' vote shares.
        anchor: How many observations of the class shares each item's vote shares count as.
    """

    voice: np.ndarray
    crowd: np.ndarray
    rules: np.ndarray
    share_totals: np.ndarray
    anchor: float


@dataclass(frozen=True, eq=False)
class ClosedChoices:
    speakers: Speakers
    side: SideWeights | None
    calibration: Calibration


def fit_closed(runner: Runner) -> Fit:
    data, held = runner.data.kept, runner.choices
    speakers, voices = _held_speakers(runner, held.speakers) if held else _speakers(runner.data.crowd)
    crowd = with_rules(replace(voices, gold=None, topic=None, whole=speakers.share_totals.sum(axis=0)), speakers.rules)
    if len(speakers.share_totals) > 1:
        crowd = replace(crowd, separate=replace(separately(voices, speakers.crowd), share_totals=speakers.share_totals))

    posterior = _trust(runner, crowd, voices.voters > 1, speakers.anchor)
    shares = posterior["share"].mean()
    prior = shares if crowd.separate is None else shares[crowd.separate.crowd]
    calibrator = Calibrator(runner, voices, posterior["truth"].probabilities, prior, held and held.calibration)
    side = side_evidence(runner, calibrator, held and held.side)
    calibration, fields = calibrator.finish(sum(side.evidence.values()))

    (copying, copy_facts), (rules, rule_facts) = (
        copy_findings(data, speakers.voice),
        rule_findings(data, speakers.rules),
    )
    separate = f"Crowds that share no item with the rest and have a class mix of their own: {len(shares) - 1:,}."
    fields["remarks"] += [*copying, *rules, *[separate] * (crowd.separate is not None), *side.remarks]
    fields["facts"] |= copy_facts | rule_facts
    return runner.result(
        posterior=posterior,
        evidence=side.evidence | ({} if crowd.evidence is None else {"one-sided sources": crowd.evidence}),
        words=side.words,
        word_counts=side.word_counts,
        choices=ClosedChoices(speakers, side.weights, calibration),
        **fields,
    )


def _speakers(crowd: Crowd) -> tuple[Speakers, Crowd]:
    """Who speaks, and the crowd with its copiers as one voice."""
    voice = find_voices(crowd, closed=True)
    voices = as_voices(crowd, voice)
    rules, separate = rule_weights(lambda count: count(voices))[voice], find_crowds(voices)[voice]
    totals = separately(voices, separate).share_totals if separate.any() else voices.share_totals[None]
    # The fewer votes an item has, the less it can show of the class shares by itself.
    pull = (1 / (voices.voters[voices.voters > 1] - 1)).sum() / max(np.count_nonzero(voices.voters), 1)
    return Speakers(voice, separate, rules, totals, tuning.ANCHOR * float(pull)), voices


def _held_speakers(runner: Runner, held: Speakers) -> tuple[Speakers, Crowd]:
    """The same, as an earlier fit found. A new worker is an ordinary one, of crowd 0."""
    voice = held_voices(runner, held.voice)
    crowd, rules = runner.moved("worker", held.crowd), runner.moved("worker", held.rules)
    return replace(held, voice=voice, crowd=crowd, rules=rules), as_voices(runner.data.crowd, voice)


def _trust(runner: Runner, crowd: Crowd, teaches: np.ndarray, anchor: float) -> Posterior:
    """EBCC's posterior of every item. A lone judgment can only confirm itself, so its item teaches nothing."""
    teaching, passes = crowd.only(teaches), _passes(runner)
    model = EBCC(tuning.SUBTYPES, anchor=anchor)

    def start() -> dict[str, np.ndarray]:
        # From the votes alone, subtypes can come to stand for the classes that the votes get wrong.
        plain, votes = replace(model, subtypes=1), model.start(teaching)
        graph = graph_with_rules(plain, teaching)
        first = runner.run(None, graph, lambda: {"truth": votes["truth"]}, tuning.FIRST_PASSES)["truth"].probabilities
        return votes | {"truth": (1 - tuning.LEAD) * votes["truth"] + tuning.LEAD * first}

    posterior = runner.run("subtypes", graph_with_rules(model, teaching), start, passes)
    return posterior.classified("truth", graph_with_rules(model, crowd))


def _passes(runner: Runner) -> int:
    """Fewer for a small update. A large one drops the earlier fit, since the start decides what the subtypes become."""
    if runner.earlier and not runner.held:
        judgments = len(runner.data.kept.item)
        added = 1 - len(runner.earlier.data.kept.item) / judgments
        if added <= WARM_SHARE and judgments > WARM_JUDGMENTS:
            return max(2, ceil(tuning.PASSES / 2 * added / WARM_SHARE))
        runner.earlier = None
    return tuning.PASSES
