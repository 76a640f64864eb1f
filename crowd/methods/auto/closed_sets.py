"""``auto`` for a closed set. It leaves the votes only as far as the data justify, in four steps.

1. Who speaks: copiers become one voice, one-sided sources become evidence, and separate crowds get their own shares.
2. Whom to trust: a confusion matrix for each worker, and from there one for each kind of item.
3. What else is known: texts, topics and predictions.
4. How sure to be: calibration, which gold can check.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from factorgraph.logs import normalise, safe_log
from factorgraph.models import BCC, EBCC, BCCWords, Crowd, Model, tuning
from factorgraph.models.learned_priors import Pooled
from factorgraph.models.one_sided import graph_with_rules, rule_weights, with_rules
from factorgraph.posterior import Posterior

from ..calibration.closed_sets import Calibration, Calibrator
from ..calibration.judged import Judged
from ..findings import copy_findings, crowd_findings, rule_findings, with_advice
from ..fit import Fit
from ..runner import Runner
from .copying import as_voices, find_voices, held_voices
from .method import Auto
from .separate_crowds import Shares
from .side_evidence import SideWeights, side_evidence

FLOOR = 0.5
"""VMP weighs a count n as about n - 1/2, which flatters the workers with the fewest judgments. This adds it back."""

WARM_SHARE = 0.1
"""An update that adds more than this share of the judgments starts afresh."""

WARM_JUDGMENTS = 20_000
"""With fewer, a fresh fit takes a few hundredths of a second, so an update simply is one."""


class FreerEBCC(EBCC):
    """Its workers follow their own records more. That is safe only in few passes, with no lone judgments."""

    def prior(self, crowd: Crowd) -> Pooled:
        return replace(super().prior(crowd), floor=FLOOR, leaning=tuning.LEANING)


@dataclass(frozen=True, eq=False)
class Speakers:
    """For each worker: whose vote they share, their ``rule_weights``, and how much their labels vary."""

    voice: np.ndarray
    rules: np.ndarray
    variety: np.ndarray


@dataclass(frozen=True, eq=False)
class ClosedChoices:
    speakers: Speakers
    shares: Shares
    side: SideWeights | None
    calibration: Calibration


class ClosedAuto(Auto):
    def weigh(self, runner: Runner) -> Fit:
        data, held = runner.data.kept, runner.choices
        voice = (
            held_voices(held.speakers.voice, runner.places["worker"], len(data.workers))
            if held
            else find_voices(runner.data.crowd, closed=True)
        )
        voices = as_voices(runner.data.crowd, voice)
        rules = runner.moved("worker", held.speakers.rules) if held else rule_weights(voices)
        judged = Judged(voices)
        crowd = with_rules(voices, rules)
        variety = runner.moved("worker", held.speakers.variety, 1) if held else _variety(crowd)
        modelled = judged
        if crowd is not voices or variety.min() < 1:
            modelled = Judged(replace(crowd, weight=crowd.weights(slice(None)) * variety[crowd.worker]))
        shares = held.shares if held else Shares.of(judged, modelled)
        shares = replace(shares, caseload=runner.moved("worker", shares.caseload)) if held else shares
        crowd = replace(
            crowd, gold=None, topic=None, whole=shares.totals.sum(axis=0), separate=shares.separate(modelled)
        )

        posterior = _trust(runner, crowd, modelled.crowd, voices.voters > 1, shares.anchor)
        beliefs, prior = posterior["truth"].probabilities, posterior["share"].mean()
        prior = prior if crowd.separate is None else prior[crowd.separate.crowd]
        if held:
            # Workers who are all new may be another crowd, so the classes that the fit saw say nothing of their items.
            known = runner.moved("worker", np.ones((len(held.speakers.voice), 1)))
            strange = (judged.per_item(known) == 0) & (voices.voters > 0)[:, None]
            beliefs = np.where(strange, normalise(safe_log(beliefs / prior)), beliefs)
            prior = np.where(strange, 1 / crowd.n_labels, prior)
        calibrator = Calibrator(runner, judged, beliefs, prior, held and held.calibration)
        side = side_evidence(runner, calibrator, held and held.side)
        calibration, fields = calibrator.finish(sum(side.evidence.values()))

        for remarks, facts in (
            with_advice(copy_findings(data.workers, voice)),
            rule_findings(data, rules[voice]),
            crowd_findings(crowd),
        ):
            fields["remarks"] += remarks
            fields["facts"] |= facts
        fields["remarks"] += side.remarks
        return runner.result(
            posterior=posterior,
            evidence=side.evidence | ({} if crowd.evidence is None else {"one-sided sources": crowd.evidence}),
            words=side.words,
            word_counts=side.word_counts,
            choices=ClosedChoices(Speakers(voice, rules, variety), shares, side.weights, calibration),
            **fields,
        )

    def single_model(self, runner: Runner) -> Model:
        return BCC() if runner.data.kept.text is None else BCCWords()


def _variety(crowd: Crowd) -> np.ndarray:
    """``(workers,)`` from 0 for one who always gives the same label, to 1 where labels vary as the crowd's do.

    Such votes must not shape the start or the class prior, or enough of them would pass for the truth.
    """
    own = crowd.habits + tuning.LEANING * crowd.popularity
    varied = 1 - (own**2).sum(axis=1) / own.sum(axis=1) ** 2
    return ((tuning.VARIETY * varied + 1e-12) / (1 - crowd.popularity @ crowd.popularity + 1e-12)).clip(max=1)


def _trust(runner: Runner, crowd: Crowd, telling: Crowd, teaches: np.ndarray, anchor: float) -> Posterior:
    """EBCC's posterior of every item. A lone judgment can only confirm itself, so its item teaches nothing."""
    teaching, passes = crowd.only(teaches), _passes(runner)
    model = FreerEBCC(tuning.SUBTYPES, anchor=anchor)

    def start() -> dict[str, np.ndarray]:
        # From the votes alone, subtypes can come to stand for the classes that the votes get wrong.
        plain, votes = replace(model, subtypes=1), model.start(telling.only(teaches))
        graph = graph_with_rules(plain, teaching)
        first = runner.run(None, graph, lambda: {"truth": votes["truth"]}, tuning.FIRST_PASSES)["truth"].probabilities
        return votes | {"truth": (1 - tuning.LEAD) * votes["truth"] + tuning.LEAD * first}

    posterior = runner.run("subtypes", graph_with_rules(model, teaching), start, passes)
    # The floor is only for VMP's way of weighing. Left in, it would drown the evidence for a rare class.
    confusion = posterior["confusion"]
    bare = replace(confusion.prior, pseudo_counts=confusion.prior.pseudo_counts - FLOOR, floor=0.0)
    posterior = replace(posterior, tables={**posterior.tables, "confusion": replace(confusion, prior=bare)})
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
