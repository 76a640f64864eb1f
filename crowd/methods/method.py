"""The one interface of voting, the baselines, any graph model and ``auto``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from factorgraph.posterior import Categorical

from .coding import Coded
from .fit import Fit
from .runner import Runner, Settings


@dataclass(frozen=True)
class Method(ABC):
    """A way from judgments to a fit."""

    settings: Settings

    screens: ClassVar[bool] = False
    """Whether the stray labels of a closed set are set aside for it."""

    chooses: ClassVar[bool] = False
    """Whether its fits have ``choices``, which those saved in format 1 lack."""

    def merges(self, is_open: bool) -> bool:
        """Whether spellings are merged for it, given whether the labels as read are open answers."""
        return is_open

    def fit(self, data: Coded, start: Fit | None = None) -> Fit:
        """Learn from the data, carrying on from an earlier fit where there is one."""
        return self.infer(Runner(self.settings, data, start))

    def predict(self, fit: Fit, data: Coded) -> Fit:
        """Label the items of ``data``, which holds the fit's own and more, with all that was learned held as it is."""
        fit = self.fit(fit.data) if self.chooses and fit.choices is None else fit
        return self.infer(Runner(self.settings, data, fit, held=True))

    def beliefs(self, fit: Fit, classes: int) -> Categorical:
        """The truth if workers erred independently among so many ``classes``, which is what calibration corrects."""
        return fit.truth

    @abstractmethod
    def infer(self, runner: Runner) -> Fit:
        """The fit of the runner's data."""
