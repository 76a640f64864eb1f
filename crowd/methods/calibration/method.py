"""Any method, calibrated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorgraph.partitions import total
from factorgraph.posterior import Categorical

from ...errors import InputError
from ..baselines import Baseline, discriminative
from ..coding import Coded
from ..fit import Fit
from ..method import Method
from ..runner import Runner
from .closed_sets import Calibration, Calibrator
from .judged import Judged
from .open_answers import Herding, softened


@dataclass(frozen=True, eq=False)
class Wrapped:
    """The ``inner`` method's choices, and what calibration learned. A closed set has its ``(classes,)`` shares too."""

    inner: Any
    calibration: Calibration | Herding
    shares: np.ndarray | None = None


@dataclass(frozen=True)
class Calibrating(Method):
    inner: Method
    screens = chooses = True

    def merges(self, is_open: bool) -> bool:
        return self.inner.merges(is_open)

    def infer(self, runner: Runner) -> Fit:
        data, earlier, held = runner.data, runner.earlier, runner.choices
        if isinstance(self.inner, Baseline) and self.inner.score is discriminative:
            raise InputError("the discriminative model learns from the gold that would check it: leave out --calibrate")
        # Gold can check a closed set's fit only if that has not seen it.
        is_open = data.coding.open and self.inner.merges(True)
        blind = data if is_open else Coded(replace(data.read, gold=None), data.coding)
        start = earlier and replace(earlier, choices=getattr(earlier.choices, "inner", None))
        fit = self.inner.infer(Runner(self.settings, blind, start, runner.held))
        if fit.several_truths:
            raise InputError("a model with several true answers for an item cannot be calibrated: use ltm-single")
        truth = self.inner.beliefs(fit, len((runner.places.old if runner.held else data.kept).labels))
        if fit.open:
            chances, herding = softened(data.crowd, truth, held and held.calibration)
            if (gold := data.crowd.gold) is not None and truth.candidates:
                chances = np.where(gold[truth.candidates.instance] >= 0, fit.truth.probabilities, chances)
            remark = f"Two wrong answers to an item are the same {herding.rate:.0%} of the time, and count for less."
            fields: dict[str, Any] = {
                "truth": Categorical(chances, truth.size, truth.candidates),
                "reference": fit.truth.probabilities if fit.reference is None else fit.reference,
                "remarks": [remark],
                "facts": {"correlation": herding.rate},
            }
            choices = Wrapped(fit.choices, herding)
        else:
            # Only a graph's beliefs rest on class shares.
            sizes = total((data.crowd.voters > 0) @ truth.probabilities) * bool(fit.learned) + 1
            shares = held.shares if held else sizes / sizes.sum()
            # A model that allows only the labels given leaves an item with no judgment without beliefs.
            beliefs = np.where(truth.probabilities.any(axis=1, keepdims=True), truth.probabilities, shares)
            calibrator = Calibrator(runner, Judged(data.crowd), beliefs, shares, held and held.calibration)
            calibration, fields = calibrator.finish()
            choices = Wrapped(fit.choices, calibration, shares)
        fields |= {"remarks": fit.remarks + fields["remarks"], "facts": {**fit.facts, **fields["facts"]}}
        return replace(fit, data=data, softened=None, choices=choices, **fields)
