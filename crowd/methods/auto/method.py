"""``auto`` as a method."""

from __future__ import annotations

from dataclasses import replace

from factorgraph.algorithms import VMP
from factorgraph.crowd.coding import Coded
from factorgraph.models import BCC, CTM, BCCWords

from ..fit import Fit
from ..graphs import GraphModel
from ..method import Method
from ..runner import Runner


class Auto(Method):
    @property
    def screens(self) -> bool:
        return True

    def predict(self, fit: Fit, data: Coded) -> Fit:
        # A fit that was saved in format 1 holds none of the choices, so they are made now, on its own judgments.
        return super().predict(fit if fit.choices else self.fit(fit.data), data)

    def infer(self, runner: Runner) -> Fit:
        is_open = runner.data.coding.open
        if not isinstance(algorithm := self.settings.algorithm or VMP(), VMP):
            single = CTM() if is_open else BCC() if runner.data.kept.text is None else BCCWords()
            fit = GraphModel(self.settings, single).infer(runner)
            remark = f"auto's graphs need VMP, so under {type(algorithm).__name__} it ran {type(single).__name__}."
            return replace(fit, remarks=[remark, *fit.remarks], choices=algorithm.name)
        if is_open:
            from .open_answers import fit_open

            return fit_open(runner)
        from .closed_sets import fit_closed

        return fit_closed(runner)
