"""Whom to trust in a closed set: a confusion matrix for each worker, and from there one for each kind of item."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from factorgraph.models import EBCC, Crowd, tuning
from factorgraph.models.learned_priors import Pooled
from factorgraph.models.one_sided import graph_with_rules
from factorgraph.partitions import cached_property, total
from factorgraph.posterior import Posterior

from ..calibration.closed_sets import Calibrator
from ..calibration.temperature import dependence_level, showing, unseen_correlation
from ..many_classes import truth_of, was_pruned
from ..runner import Runner

Calibrating = Callable[[Posterior, np.ndarray], Calibrator]
"""From a posterior and its ``(items, classes)`` truths."""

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
class Trust:
    """The fits of a ``crowd``. ``telling`` makes it without constant workers' votes, for the start.

    Only the items that ``teaches`` marks are fitted, since a lone judgment can only confirm itself.
    """

    runner: Runner
    crowd: Crowd
    telling: Callable[[], Crowd]
    teaches: np.ndarray
    anchor: float

    def fitted(self, calibrating: Calibrating) -> tuple[Posterior, Calibrator]:
        """EBCC's posterior of every item, and what calibrates it."""
        passes, earlier = _passes(self.runner), self.runner.earlier
        if earlier and (learned := earlier.learned.get("subtypes")):
            model = self._model(learned["mix"].values.shape[1])
            return self._finished(model, self._run(model, dict, passes), calibrating)
        model = self._model(1)
        first = self._run(model, lambda: self._start(model), tuning.FIRST_PASSES)
        if was_pruned(model, first):
            # Among so many classes the prior would hold every subtype's row alike.
            return self._finished(model, first, calibrating)
        # Subtypes are for errors that workers share. Without those they only add noise, at several times the cost.
        if dependence_level(unseen_correlation(total(showing(self.teaching.votes).sum()))) < tuning.INDEPENDENT:
            if (found := self._finished(model, first, calibrating))[1].dependence.level < tuning.INDEPENDENT:
                return found
            del found
        truth, model = first["truth"].probabilities, self._model(tuning.SUBTYPES)
        # From the votes alone, subtypes can come to stand for the classes that the votes get wrong.
        start = self._start(model)
        start["truth"] = (1 - tuning.LEAD) * start["truth"] + tuning.LEAD * truth
        del first, truth
        return self._finished(model, self._run(model, lambda: start, passes), calibrating)

    @cached_property
    def teaching(self) -> Crowd:
        return self.crowd.only(self.teaches)

    def _model(self, subtypes: int) -> EBCC:
        return FreerEBCC(subtypes, anchor=self.anchor)

    def _start(self, model: EBCC) -> dict[str, np.ndarray]:
        return model.start(self.telling().only(self.teaches))

    def _run(self, model: EBCC, start: Callable[[], Mapping[str, np.ndarray]], passes: int) -> Posterior:
        return self.runner.run("subtypes", graph_with_rules(model, self.teaching), start, passes)

    def _finished(self, model: EBCC, posterior: Posterior, calibrating: Calibrating) -> tuple[Posterior, Calibrator]:
        # The floor is only for VMP's way of weighing. Left in, it would drown the evidence for a rare class.
        confusion = posterior["confusion"]
        bare = replace(confusion, prior=replace(confusion.prior, floor=0.0))
        posterior = replace(posterior, tables={**posterior.tables, "confusion": bare})
        if not was_pruned(model, posterior):
            posterior = posterior.classified("truth", graph_with_rules(model, self.crowd))
        return posterior, calibrating(posterior, truth_of(model, self.crowd, posterior).probabilities)


def _passes(runner: Runner) -> int:
    """Fewer for a small update. A large one drops the earlier fit, since the start decides what the subtypes become."""
    if runner.earlier and not runner.held:
        judgments = len(runner.data.kept.item)
        added = 1 - len(runner.earlier.data.kept.item) / judgments
        if added <= WARM_SHARE and judgments > WARM_JUDGMENTS:
            return max(2, ceil(tuning.PASSES / 2 * added / WARM_SHARE))
        runner.earlier = None
    return tuning.PASSES
