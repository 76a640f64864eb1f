"""``auto`` for a closed set. It leaves the votes only as far as the data justify, in four steps.

1. Who speaks: copiers become one voice, one-sided sources become evidence, and separate crowds get their own shares.
2. Whom to trust: a confusion matrix for each worker, and from there one for each kind of item.
3. What else is known: texts, topics and predictions.
4. How sure to be: calibration, which gold can check.
"""

from dataclasses import dataclass, replace

import numpy as np

from factorgraph.by_rows import by_rows
from factorgraph.logs import normalise, safe_log
from factorgraph.models import BCC, BCCWords, Crowd, Model, tuning
from factorgraph.models.one_sided import rule_weights, with_rules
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
from .trust import Trust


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

        def telling() -> Crowd:
            return crowd if variety.min() == 1 else replace(crowd, weight=_weighted(crowd, variety))

        modelled = Judged(telling())
        shares = held.shares if held else Shares.of(judged, modelled)
        shares = replace(shares, caseload=runner.moved("worker", shares.caseload)) if held else shares
        crowd = replace(
            crowd, gold=None, topic=None, whole=shares.totals.sum(axis=0), separate=shares.separate(modelled)
        )

        del modelled

        def calibrating(posterior: Posterior, beliefs: np.ndarray) -> Calibrator:
            prior = posterior["share"].mean()
            prior = prior if crowd.separate is None else prior[crowd.separate.crowd]
            if held:
                # New workers may be another crowd, so the classes that the fit saw say nothing of their items.
                known = runner.moved("worker", np.ones((len(held.speakers.voice), 1)))
                strange = (judged.per_item(known) == 0) & (voices.voters > 0)[:, None]
                beliefs = np.where(strange, normalise(safe_log(beliefs / prior)), beliefs)
                prior = np.where(strange, 1 / crowd.n_labels, prior)
            return Calibrator(runner, judged, beliefs, prior, held and held.calibration)

        posterior, calibrator = Trust(runner, crowd, telling, voices.voters > 1, shares.anchor).fitted(calibrating)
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


def _weighted(crowd: Crowd, by_worker: np.ndarray) -> np.ndarray:
    weight = by_rows(by_worker.take, crowd.worker)
    return weight if crowd.weight is None else weight * crowd.weight
