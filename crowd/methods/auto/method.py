"""``auto`` as a method."""

from abc import abstractmethod
from dataclasses import replace

from factorgraph.algorithms import VMP
from factorgraph.models import Model

from ..fit import Fit
from ..graphs import GraphModel
from ..method import Method
from ..runner import Runner


class Auto(Method):
    screens = chooses = True

    def infer(self, runner: Runner) -> Fit:
        if isinstance(algorithm := self.settings.algorithm or VMP(), VMP):
            return self.weigh(runner)
        single = self.single_model(runner)
        fit = GraphModel(self.settings, single).infer(runner)
        remark = f"auto's graphs need VMP, so under {type(algorithm).__name__} it ran {type(single).__name__}."
        return replace(fit, remarks=[remark, *fit.remarks], choices=algorithm.name)

    @abstractmethod
    def weigh(self, runner: Runner) -> Fit:
        """The fit under VMP."""

    @abstractmethod
    def single_model(self, runner: Runner) -> Model:
        """What runs under another algorithm."""
