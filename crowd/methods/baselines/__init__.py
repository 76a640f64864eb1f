"""The methods that Mitra and Merugu (2013) compare CTM with. None is a graph: each maps a Dataset to FactScores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from factorgraph.posterior import Categorical

from ..fit import Fit
from ..method import Method
from ..runner import Runner
from ..voting import reference
from .discriminative import discriminative
from .facts import Facts, FactScores
from .three_estimates import three_estimates
from .truthfinder import truthfinder

__all__ = ["Baseline", "FactScores", "Facts", "discriminative", "three_estimates", "truthfinder"]


@dataclass(frozen=True)
class Baseline(Method):
    score: Callable[..., FactScores]
    chooses = True

    def merges(self, is_open: bool) -> bool:
        return True

    def infer(self, runner: Runner) -> Fit:
        given = {"max_iterations": self.settings.max_iterations, "tolerance": self.settings.tolerance}
        data, held = runner.data, runner.choices
        # A new worker is as good as the average of the others.
        held = held and replace(held, trust=runner.moved("worker", held.trust, np.nanmean(held.trust)))
        scores = self.score(data.kept, held, **{name: value for name, value in given.items() if value is not None})
        truth = data.shaped(Categorical(scores.probability, data.crowd.n_labels, data.crowd.candidates))
        run = {"iterations": None, "converged": None}
        return runner.result(truth, reference=reference(runner), facts=run, choices=scores.learned)
