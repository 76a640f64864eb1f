"""Running a model's graphs with the user's settings, from an earlier fit where there is one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array

from factorgraph.algorithms import CVB0, VMP, Algorithm, Gibbs
from factorgraph.algorithms.choice import suited
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import here
from factorgraph.posterior import Categorical, Posterior
from factorgraph.schedulers import Scheduler, Serial, SharedVariables
from factorgraph.schedulers.loop import Callback
from factorgraph.schedulers.partitioned import Partitioned
from factorgraph.tables import TableState
from factorgraph.variables import Variable

from ..data.arrow import positions
from ..data.dataset import Dataset
from .coding import Coded
from .fit import Fit, Learned

MAX_ITERATIONS = 300
TOLERANCE = 1e-4
MANY_ITEMS = 250_000
"""Below this, the beliefs that a cut on workers exchanges stay in cache."""

REMEMBERED = ("seed", "max_iterations", "tolerance", "normalise", "gold_is", "order")
"""The settings that a fit records and an update takes over, besides the algorithm."""


@dataclass(frozen=True)
class Settings:
    """How to run. None leaves the choice to the model."""

    algorithm: Algorithm | None = None
    n_jobs: int | Literal["auto"] = "auto"
    seed: int = 0
    max_iterations: int | None = None
    tolerance: float | None = None
    normalise: bool = True
    gold_is: Literal["auto", "random", "picked"] = "auto"
    order: list[str] | None = None
    scheduler: Scheduler | None = None
    cluster: Any = None
    cut: str | None = None
    callback: Callback | None = None
    checkpoints: Path | None = None

    @property
    def stopping_tolerance(self) -> float:
        return TOLERANCE if self.tolerance is None else self.tolerance

    def run(self, graph: Graph, algorithm: Algorithm, passes: int | None, start: Mapping[str, Any]) -> Posterior:
        """The graph's posterior, from where and how these settings say."""
        sampled = isinstance(algorithm, Gibbs)
        return self._scheduler(graph).run(
            graph,
            algorithm,
            max_iterations=passes or (None if sampled else MAX_ITERATIONS),
            tolerance=self.stopping_tolerance,
            seed=self.seed,
            start=start,
            callback=self.callback,
            checkpoints=None if sampled else self.checkpoints,
        )

    def _scheduler(self, graph: Graph) -> Scheduler:
        if here().count > 1:
            return Partitioned("item")
        if self.scheduler is not None:
            return self.scheduler
        if self.cut is None and (self.n_jobs == 1 or "worker" not in graph.plates):
            return Serial()
        return SharedVariables(
            self.cut or ("item" if self.n_jobs == "auto" and _item_heavy(graph) else "worker"), self.n_jobs
        )


def _item_heavy(graph: Graph) -> bool:
    """Whether threads do better to share the tables than the beliefs: the items are many, and outnumber the workers."""
    items, workers = (graph.plates.get(name) for name in ("item", "worker"))
    apart = not graph.reals and items and all(node.per.routes(items) for node in graph.drawn)
    return bool(apart and items and workers and items.size > max(MANY_ITEMS, 20 * workers.size))


class Places(dict[str, Any]):
    """For a plate's name, where each of its earlier instances now stands, or -1. None where nothing moved."""

    NAMES = {"item": "items", "worker": "workers", "class": "labels", "topic": "topics", "attribute": "attributes"}

    def __init__(self, old: Dataset, new: Dataset) -> None:
        self.old, self.new = old, new

    def __missing__(self, plate: str) -> np.ndarray | None:
        before, now = (getattr(data, self.NAMES.get(plate, ""), None) for data in (self.old, self.new))
        self[plate] = None if before is None or now is None else positions(before, now)
        return self[plate]


@dataclass(eq=False)
class Runner:
    """Runs graphs of ``data`` under names, and keeps what each learned for the next update.

    It carries on from an ``earlier`` fit. With ``held``, what that learned is not changed, and items are only scored.
    """

    settings: Settings
    data: Coded
    earlier: Fit | None = None
    held: bool = False
    learned: dict[str, dict[str, Learned]] = field(default_factory=dict)
    passes: int = 0

    @cached_property
    def places(self) -> Places:
        """Where the earlier fit's items, workers and classes now stand."""
        return Places((self.earlier.data if self.earlier else self.data).kept, self.data.kept)

    @cached_property
    def crowd(self) -> Crowd:
        """The judgments for a model. Where the fit is held, so are the data that its priors rest on."""
        crowd, places = self.data.crowd, self.places
        if not self.held:
            return crowd
        old = places.old
        kept = places["class"][old.label] >= 0
        item, worker = places["item"][old.item[kept]], places["worker"][old.worker[kept]]
        label, weight = places["class"][old.label[kept]], None if old.weight is None else old.weight[kept]
        gold = None if old.gold is None else self.moved("item", np.append(places["class"], -1)[old.gold], -1)
        basis = replace(crowd, item=item, worker=worker, label=label, weight=weight, gold=gold)
        return replace(crowd, basis=replace(basis, labels_then=len(old.labels)))

    @property
    def choices(self) -> Any:
        """The held fit's own record, or None where the method is to choose afresh."""
        return self.earlier.choices if self.earlier and self.held else None

    def moved(self, plate: str, values: np.ndarray, fill: Any = 0) -> np.ndarray:
        """An earlier array with a row for each "worker" or "item", in today's order, and ``fill`` for the new ones."""
        size = self.data.crowd.n_workers if plate == "worker" else self.data.crowd.n_items
        moved = np.full((size, *values.shape[1:]), fill, values.dtype)
        moved[self.places[plate]] = values
        return moved

    def result(self, truth: Categorical, posterior: Posterior | None = None, **fields: Any) -> Fit:
        """A fit of the data with what the graphs learned, and how the run of ``posterior`` went."""
        run = run_summary(posterior) if posterior else {"iterations": 0, "converged": True}
        facts = run | {"passes_in_all": self.passes} | fields.pop("facts", {})
        return Fit(self.data, truth, facts=facts, learned=self.learned, posterior=posterior, **fields)

    def run(
        self, name: str | None, graph: Graph, cold: Callable[[], Mapping[str, Any]] = dict, passes: int | None = None
    ) -> Posterior:
        """The graph's posterior. ``cold`` gives the start where there is no earlier run to take one from.

        ``passes`` is the model's own limit, which the user's overrides. What a run with no name learns is not kept.
        """
        settings = self.settings
        algorithm = settings.algorithm or (suited(graph) if graph.reals else VMP())
        passes = settings.max_iterations or passes
        if self.held and graph.reals:
            raise GraphError(f"predict cannot hold the continuous variable {min(graph.reals)!r} as it is: use update")
        if self.held:
            algorithm, passes = CVB0() if isinstance(algorithm, Gibbs) else algorithm, 1
        sampled = isinstance(algorithm, Gibbs)
        start = ({} if sampled or name is None else self.warm_start(name, graph)) or cold()
        posterior = settings.run(graph, algorithm, passes, start)
        if self.held and start:
            # The one pass read the earlier tables. What it then added to them is dropped.
            fresh = {n: TableState.of(posterior[n].cells, graph.tables[n].prior) for n in start if n in graph.tables}
            held = {name: state.started(start[name]).posterior() for name, state in fresh.items()}
            posterior = replace(posterior, tables={**posterior.tables, **held})
        if name is not None:
            self.learned[name] = learned_by(posterior)
        self.passes += posterior.iterations
        return posterior

    def warm_start(self, name: str, graph: Graph) -> dict[str, Any]:
        """What the earlier run of this name learned, moved to where its workers, classes and items now stand."""
        start: dict[str, Any] = {}
        for key, learned in (self.earlier.learned.get(name, {}) if self.earlier else {}).items():
            if key in graph.tables:
                plates = (*graph.tables[key].per, graph.tables[key].over)
            elif key in graph.variables:
                plates = (graph.variables[key].per, graph.variables[key].over)
            else:
                continue
            if [plate.name for plate in plates] == learned.plates:
                start[key] = self._moved(learned, tuple(plate.size for plate in plates))
                if key in graph.variables:
                    beliefs = start[key].toarray()
                    start[key] = np.where(beliefs.any(axis=1, keepdims=True), beliefs, np.nan)
        return start

    def _moved(self, learned: Learned, shape: tuple[int, ...]) -> coo_array:
        places, old = self.places, coo_array(learned.values)
        index = [
            along if places[p] is None else places[p][along]
            for p, along in zip(learned.plates, old.coords, strict=True)
        ]
        kept = np.all([(along >= 0) & (along < size) for along, size in zip(index, shape, strict=True)], axis=0)
        return coo_array((old.data[kept], tuple(along[kept] for along in index)), shape=shape)


def worker_latents(posterior: Posterior) -> list[Variable]:
    """The latents of which each worker has one, such as a group."""
    return [member for block in posterior.blocks if block.plate.name == "worker" for member in block.columns]


def learned_by(posterior: Posterior) -> dict[str, Learned]:
    """Every table's counts, and the beliefs about workers: all that the next pass needs."""
    learned = {}
    for name, table in posterior.tables.items():
        cells, node, stored = table.cells, table.cells.table, table.stored
        counts = stored.reshape(cells.shape) if cells.ids is None else coo_array((stored, cells.index), node.shape)
        learned[name] = Learned([plate.name for plate in (*node.per, node.over)], counts)
    for latent in worker_latents(posterior):
        learned[latent.name] = Learned(["worker", latent.over.name], posterior[latent].probabilities)
    return learned


def run_summary(posterior: Posterior) -> dict[str, Any]:
    """How a run went, ready for JSON."""
    facts = {"iterations": posterior.iterations, "converged": posterior.converged, **posterior.details}
    finite = {key: None if isinstance(fact, float) and not np.isfinite(fact) else fact for key, fact in facts.items()}
    return finite | {"log_evidence": posterior.log_evidence, "changes": list(posterior.changes)}
