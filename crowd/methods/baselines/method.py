"""A baseline as a method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from factorgraph.posterior import Categorical

from ..fit import Fit
from ..method import Method
from ..runner import Runner
from ..voting import reference
from .facts import FactScores


@dataclass(frozen=True)
class Baseline(Method):
    score: Callable[..., FactScores]

    def merges(self, is_open: bool) -> bool:
        return True

    def infer(self, runner: Runner) -> Fit:
        given = {"max_iterations": self.settings.max_iterations, "tolerance": self.settings.tolerance}
        crowd, is_open = runner.data.crowd, runner.data.coding.open
        scores = self.score(runner.data.kept, **{name: value for name, value in given.items() if value is not None})
        truth = Categorical(scores.probability, crowd.n_labels, crowd.candidates)
        truth = truth if is_open else Categorical(truth.mean(), truth.size)
        return runner.result(truth, reference=reference(runner, is_open), facts={"iterations": None, "converged": None})
