"""From a data set as read, a model and settings to a fit."""

from __future__ import annotations

import time
from dataclasses import asdict, is_dataclass, replace

from factorgraph.algorithms import VMP
from factorgraph.crowd.coding import coded
from factorgraph.crowd.dataset import Dataset
from factorgraph.crowd.errors import InputError
from factorgraph.errors import GraphError, TooLarge
from factorgraph.models import Calibrated, MissingInput, Model

from . import baselines
from .auto.method import Auto
from .baselines.method import Baseline
from .calibration.method import Calibrating
from .catalogue import describe_model
from .findings import stray_findings
from .fit import Fit, Recipe
from .graphs import GraphModel
from .method import Method
from .runner import REMEMBERED, Settings
from .voting import Voting


def method_of(model: Model | Calibrated | str, settings: Settings) -> Method:
    """The method for what ``model_named`` returns."""
    if isinstance(model, Calibrated):
        return Calibrating(settings, method_of(model.model, settings))
    if isinstance(model, Model):
        return GraphModel(settings, model)
    if model in ("auto", "vote"):
        return Auto(settings) if model == "auto" else Voting(settings)
    return Baseline(settings, getattr(baselines, model.replace("-", "_")))


def fit_model(
    read: Dataset, model: Model | Calibrated | str, settings: Settings, earlier: Fit | None = None, held: bool = False
) -> Fit:
    """Fit a model, starting from an ``earlier`` fit of some of the data. With ``held``, only score the items."""
    if settings.cluster is not None:
        from factorgraph.crowd.cluster import cluster_at

        with cluster_at(settings.cluster, settings.cut) as scheduler:
            return fit_model(read, model, replace(settings, scheduler=scheduler, cluster=None), earlier, held)
    started, method, before = time.perf_counter(), method_of(model, settings), earlier.data if earlier else None
    try:
        data = coded(read, False, method.screens, before, held)
        if settings.normalise and method.merges(data.coding.open):
            data = coded(read, True, method.screens, before, held)
        fit = method.predict(earlier, data) if earlier and held else method.fit(data, earlier)
    except TooLarge as error:
        raise InputError(f"{error}: use --model auto or ctm, whose memory follows the judgments") from None
    except (GraphError, MissingInput) as error:
        raise InputError(str(error)) from error
    strays, facts = stray_findings(data)
    unused = [kind for kind in ("text", "predictions") if getattr(read, kind) is not None and kind not in fit.evidence]
    return replace(
        fit,
        truth=data.beside_strays(fit.truth),
        recipe=recipe_of(model, settings, bool(fit.learned)),
        remarks=[*fit.remarks, *strays, *(f"This model does not use the items' {kind}." for kind in unused)],
        facts={**fit.facts, **facts},
        seconds=time.perf_counter() - started,
    )


def recipe_of(model: Model | Calibrated | str, settings: Settings, ran_graphs: bool) -> Recipe:
    algorithm = settings.algorithm or VMP()
    described = describe_model(model)
    described["calibrated"] = isinstance(algorithm, VMP) if model == "auto" else isinstance(model, Calibrated)
    return Recipe(
        **described,
        algorithm=algorithm.name if ran_graphs else None,
        algorithm_settings=asdict(algorithm) if is_dataclass(algorithm) else {},
        **{name: getattr(settings, name) for name in REMEMBERED},
    )
