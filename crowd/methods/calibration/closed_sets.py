"""The steps that calibrate a closed set, in order: the temperature, other evidence, the hedge, and gold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorgraph.logs import normalise
from factorgraph.posterior import Categorical

from ..runner import Runner
from .gold import Correction, signs_of_picking
from .judged import Judged
from .temperature import Dependence, tempered


@dataclass(frozen=True, eq=False)
class Calibration:
    """All that calibration learned."""

    dependence: Dependence
    correction: Correction | None = None


class Calibrator:
    """Calibrates a model's ``(items, classes)`` beliefs, which rest on a class ``prior`` and have not seen gold.

    It measures the crowd, unless it is given a ``held`` calibration. ``log_odds`` are the tempered beliefs.
    """

    def __init__(
        self, runner: Runner, judged: Judged, beliefs: np.ndarray, prior: np.ndarray, held: Calibration | None
    ) -> None:
        self.runner, self.judged, self.beliefs, self.prior, self.held = runner, judged, beliefs, prior, held
        if held is None:
            self.dependence = Dependence.of(self.judged, beliefs)
        else:
            known = held.dependence.information
            self.dependence = replace(
                held.dependence,
                information=runner.moved("worker", known, known.mean()),
                one_off=runner.moved("worker", held.dependence.one_off, 1),
            )
        self.temperature = self.dependence.temperature(self.judged)
        self.log_odds = tempered(self.judged, beliefs, prior, self.temperature)

    def finish(self, evidence: np.ndarray | float = 0.0) -> tuple[Calibration, dict[str, Any]]:
        """What was learned, and the fields of a fit, after adding ``(items, classes)`` log evidence."""
        judged, dependence, gold = self.judged, self.dependence, self.runner.crowd.gold
        chances = dependence.hedged(judged, normalise(self.log_odds + evidence))
        # Caution that the data did not call for would make every worker look mediocre.
        measured = replace(dependence, unseen=0.0).temperature(judged)
        reference = normalise(tempered(judged, self.beliefs, self.prior, measured) + evidence)
        remarks = [dependence.remark(self.temperature)]
        facts: dict[str, Any] = {"correlation": dependence.correlation}
        correction = self.held.correction if self.held else None
        if correction:
            correction = replace(correction, relearned=self.runner.moved("worker", correction.relearned))
        elif not self.held and gold is not None and (gold[judged.voters > 0] >= 0).any():
            correction, remark = self._checked(np.where(judged.voters > 0, gold, -1), chances, reference)
            remarks, facts["gold_was"] = [*remarks, remark], "random" if correction else "picked"
        if correction:
            chances = correction.applied(judged, chances, self.temperature)
        if gold is not None:
            chances[gold >= 0] = reference[gold >= 0] = gold[gold >= 0, None] == np.arange(chances.shape[1])
        fields = {"truth": Categorical(chances, chances.shape[1]), "reference": reference, "remarks": remarks}
        return Calibration(dependence, correction), fields | {"facts": facts}

    def _checked(self, gold: np.ndarray, chances: np.ndarray, boldest: np.ndarray) -> tuple[Correction | None, str]:
        """The correction that gold calls for, if it is a random sample, and a line that says which it is."""
        said, judged, given = self.runner.settings.gold_is, self.judged, f"The {(gold >= 0).sum():,} gold labels"
        voted = judged.voters > 0
        signs = signs_of_picking(gold[voted], chances[voted], boldest[voted]) if said == "auto" else None
        if said == "picked" or signs:
            why = f"look picked, as {signs}" if signs else "were picked"
            overrule = " If they are a random sample, say --gold-is random." * bool(signs)
            return None, f"{given} {why}. They stand, and the other items are not calibrated on them.{overrule}"
        correction = Correction.of(judged, gold, self.beliefs, chances, self.temperature)
        why = "are" if said == "random" else "look like"
        overrule = "" if said == "random" else " If they were picked, say --gold-is picked."
        return correction, f"{given} {why} a random sample, and scale the log odds by {correction.scale:.2f}.{overrule}"
