"""From a data set as read, a model and settings to a fit."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass, replace
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from factorgraph.algorithms import VMP
from factorgraph.errors import GraphError, TooLarge
from factorgraph.models import Calibrated, MissingInput, Model
from factorgraph.partitions import require_whole

from .data.answers import Answers
from .data.arrow import how_many
from .data.dataset import Dataset
from .errors import InputError
from .kinds import kind_named, kind_of
from .methods import baselines
from .methods.answers.task import AnswerFit, Task
from .methods.calibration.method import Calibrating
from .methods.catalogue import algorithm_named, describe_model
from .methods.coding import Coded, coded
from .methods.findings import scale_findings, stray_findings
from .methods.fit import Fit, Recipe
from .methods.graphs import GraphModel
from .methods.method import Method
from .methods.runner import REMEMBERED, Settings
from .methods.voting import Voting

AnyFit = TypeVar("AnyFit", Fit, AnswerFit)
Choice = Model | Calibrated | str
"""A model as the user gives it."""


def method_of(model: Choice, settings: Settings, is_open: bool) -> Method:
    """The method for what ``model_named`` returns."""
    if isinstance(model, Calibrated):
        return Calibrating(settings, method_of(model.model, settings, is_open))
    if isinstance(model, Model):
        return GraphModel(settings, model)
    if model not in ("auto", "vote") or (is_open and model == "auto"):
        require_whole("The model auto on open answers" if model == "auto" else f"The model {model}")
    if model in ("auto", "vote"):
        return kind_of(is_open).Auto(settings) if model == "auto" else Voting(settings)
    return baselines.Baseline(settings, getattr(baselines, model.replace("-", "_")))


def fit_model(read: Dataset, model: Choice, settings: Settings, earlier: Fit | None = None, held: bool = False) -> Fit:
    """Fit a model, starting from an ``earlier`` fit of some of the data. With ``held``, only score the items."""
    if settings.cluster is not None:
        with cluster_at(settings.cluster, settings.cut) as scheduler:
            return fit_model(read, model, replace(settings, scheduler=scheduler, cluster=None), earlier, held)
    identity = attrgetter("model", "settings", "calibrated")
    if earlier and held and identity(recipe_of(model, settings, True)) != identity(earlier.recipe):
        raise InputError(f"predict needs the fit's own model, {earlier.recipe.model}: use update to change it")
    started, method, before = time.perf_counter(), method_of(model, settings, False), earlier.data if earlier else None
    # A held model of classes has no room for a new one, however the labels look.
    fixed = held and earlier is not None and not earlier.open and bool(earlier.learned) and not earlier.several_truths
    if before and fixed:
        before = Coded(before.read, replace(before.coding, open=False))
    try:
        data = coded(read, False, method.screens or fixed, before, held)
        if settings.normalise and method.merges(data.coding.open):
            data = coded(read, True, method.screens or fixed, before, held)
        method = method_of(model, settings, data.coding.open)
        fit = method.predict(earlier, data) if earlier and held else method.fit(data, earlier)
    except TooLarge as error:
        raise InputError(f"{error}: use --model auto or ctm, whose memory follows the judgments") from None
    except (GraphError, MissingInput) as error:
        raise InputError(str(error)) from error
    if fit.posterior and fit.posterior.graph.reals and settings.algorithm is None:
        settings = replace(settings, algorithm=algorithm_named(fit.posterior.algorithm))
    strays, facts = stray_findings(data)
    order, on_scale = scale_findings(data, settings.order)
    unused = [
        kind
        for kind in ("text", "predictions", "features")
        if getattr(read, kind) is not None and kind not in fit.evidence
    ]
    return replace(
        fit,
        truth=data.beside_strays(fit.truth),
        order=order,
        recipe=recipe_of(model, settings, bool(fit.learned)),
        remarks=[
            *fit.remarks,
            *strays,
            *on_scale,
            *(f"This model does not use the items' {kind}." for kind in unused),
        ],
        facts={**fit.facts, **facts},
        seconds=time.perf_counter() - started,
    )


def fit_answers(data: Answers, model: Choice, settings: Settings, held: AnswerFit | None = None) -> AnswerFit:
    """Fit ratings, options, comparisons or spans. With a ``held`` fit of some of them, only score the items."""
    if model != "auto" or settings.algorithm is not None:
        raise InputError(
            f"the kind {data.kind} has one model, which picks its algorithm: leave out --model and --algorithm"
        )
    if settings.order is not None:
        raise InputError(f"--order goes with labels, and not with the kind {data.kind}: leave it out")
    if settings.cluster is not None:
        with cluster_at(settings.cluster, settings.cut or "worker") as scheduler:
            return fit_answers(data, model, replace(settings, scheduler=scheduler, cluster=None), held)
    started = time.perf_counter()
    try:
        fit: AnswerFit = kind_named(data.kind).infer(Task(settings, data, held))
    except (GraphError, TooLarge) as error:
        raise InputError(str(error)) from error
    return replace(fit, recipe=recipe_of(model, settings, False), seconds=time.perf_counter() - started)


def with_inputs(fit: AnyFit, sources: Iterable[Any], earlier: AnyFit | None = None) -> AnyFit:
    """With the names of the files that it was made from, and how many items were judged since gold was last added."""
    files = (own for source in sources for own in (source if isinstance(source, list | tuple) else [source]))
    names: list[str] = [Path(own).name for own in files if isinstance(own, str | PathLike)]
    names = list(dict.fromkeys([*(earlier.facts.get("inputs", []) if earlier else []), *names]))
    facts: dict[str, Any] = {"inputs": names}
    if earlier:
        (judged, gold), (judged_then, gold_then) = _sizes(fit), _sizes(earlier)
        late = earlier.facts.get("items_after_gold", 0) + judged - judged_then
        facts["items_after_gold"] = late * (0 < gold == gold_then)
    return replace(fit, facts={**fit.facts, **{name: own for name, own in facts.items() if own}})


def _sizes(fit: Fit | AnswerFit) -> tuple[int, int]:
    """How many items are judged, and how many have gold."""
    if isinstance(fit, AnswerFit):
        return how_many(np.diff(fit.data.rows["item"], prepend=-1) > 0), how_many(fit.data.golden())
    gold = fit.data.read.gold
    return how_many(fit.data.crowd.voters > 0), 0 if gold is None else how_many(gold >= 0)


@contextmanager
def cluster_at(cluster: Any, cut: str | None = None) -> Iterator[Any]:
    """The scheduler for a ``distributed.Client``, or for a connection to an address that lasts for the block."""
    try:
        from factorgraph.schedulers.cluster import Client, Cluster
    except ImportError:
        raise InputError("a cluster needs Dask: install crowd-factorgraph with the extra [cluster]") from None
    if isinstance(cluster, Client):
        yield Cluster(cluster, cut or "item")
        return
    try:
        client = Client(cluster, set_as_default=False, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {cluster}: start one with `dask scheduler`") from None
    with client:
        yield Cluster(client, cut or "item")


def recipe_of(model: Choice, settings: Settings, ran_graphs: bool) -> Recipe:
    algorithm = settings.algorithm or VMP()
    described = describe_model(model)
    described["calibrated"] = isinstance(algorithm, VMP) if model == "auto" else isinstance(model, Calibrated)
    return Recipe(
        **described,
        algorithm=algorithm.name if ran_graphs else None,
        algorithm_settings=asdict(algorithm) if is_dataclass(algorithm) else {},
        **{name: getattr(settings, name) for name in REMEMBERED},
    )
