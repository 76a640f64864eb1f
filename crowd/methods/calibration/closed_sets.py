"""The steps that calibrate a closed set, in order: the temperature, other evidence, the hedge, and gold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from factorgraph.by_rows import by_rows
from factorgraph.logs import normalise
from factorgraph.partitions import total
from factorgraph.posterior import Categorical

from ..runner import Runner
from .gold import Correction, checked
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
        self.dependence = held.dependence.moved(runner.moved) if held else Dependence.of(judged, beliefs)

    @cached_property
    def temperature(self) -> np.ndarray:
        return self.dependence.temperature(self.judged)

    @cached_property
    def log_odds(self) -> np.ndarray:
        return tempered(self.judged, self.beliefs, self.prior, self.temperature)

    def finish(self, evidence: np.ndarray | float = 0.0) -> tuple[Calibration, dict[str, Any]]:
        """What was learned, and the fields of a fit, after adding ``(items, classes)`` log evidence."""
        judged, dependence, gold = self.judged, self.dependence, self.runner.crowd.gold
        chances = dependence.hedged(judged, _normalised(self.log_odds, evidence))
        del self.log_odds
        # Caution that the data did not call for would make every worker look mediocre.
        measured = 1 + (self.temperature - 1) * (
            replace(dependence, unseen=0.0).discount / max(dependence.discount, 1e-300)
        )
        reference = _normalised(tempered(judged, self.beliefs, self.prior, measured), evidence)
        remarks = [dependence.remark(self.temperature)]
        facts: dict[str, Any] = {"correlation": dependence.correlation}
        correction = self.held.correction if self.held else None
        if correction:
            correction = replace(correction, relearned=self.runner.moved("worker", correction.relearned))
        elif not self.held and gold is not None and (size := total(np.count_nonzero(gold[judged.voters > 0] >= 0))):
            known = np.where(judged.voters > 0, gold, -1)
            said, given = self.runner.settings.gold_is, f"The {size:,} gold labels"
            correction, remark = checked(said, given, judged, known, self.beliefs, chances, reference, self.temperature)
            remarks, facts["gold_was"] = [*remarks, remark], "random" if correction else "picked"
        unaided = None if gold is None else chances.copy()
        if correction:
            chances = correction.applied(judged, chances, self.temperature)
        if gold is not None:
            chances[gold >= 0] = reference[gold >= 0] = gold[gold >= 0, None] == np.arange(chances.shape[1])
        fields = {"truth": Categorical(chances, chances.shape[1]), "reference": reference, "remarks": remarks}
        return Calibration(dependence, correction), fields | {"facts": facts, "unaided": unaided}


def _normalised(logs: np.ndarray, evidence: np.ndarray | float) -> np.ndarray:
    return by_rows(lambda own, more: normalise(own + more), logs, np.broadcast_to(evidence, logs.shape), out=logs)
