"""The shared-variable scheduler of the BCCWords paper, for any plate of any graph."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from factorgraph.algorithms.gibbs import Sampler, Trace
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.plates import Plate

from .cut import stacked_cut
from .hosts import Hosts, Processes, Threads
from .in_turn import InTurn
from .loop import Callback, Progress
from .part import Part
from .scheduler import Plan, Scheduler
from .session import Session

WORK_PER_THREAD = 150_000
"""Below this many factor instances for each thread, handing the work over costs more than it saves."""


@dataclass(frozen=True)
class SharedVariables(Scheduler):
    """Cuts a plate into sub-models, which merge through the variables that they share.

    Args:
        cut: The plate, or its name.
        n_jobs: That many joblib processes, or -1 for one on each core. ``"auto"`` uses threads, as many as pay.
        sub_models: How many, whatever ``n_jobs`` is. By default ⌈√size⌉.
        schedule: ``"parallel"`` gives the serial result. ``"in-turn"`` is the paper's, and runs in this process.
        local_steps: Under ``"in-turn"``, the steps that a sub-model takes at each visit.
    """

    cut: Plate | str
    n_jobs: int | Literal["auto"] = "auto"
    sub_models: int | None = None
    schedule: Literal["parallel", "in-turn"] = "parallel"
    local_steps: int = 1

    def __post_init__(self) -> None:
        if self.n_jobs not in ("auto", -1) and not (isinstance(self.n_jobs, int | np.integer) and self.n_jobs > 0):
            raise GraphError(f"n_jobs must be 'auto', -1 or a whole number from 1 up, not {self.n_jobs!r}")
        if self.schedule not in ("parallel", "in-turn"):
            raise GraphError(f"schedule must be 'parallel' or 'in-turn', not {self.schedule!r}")
        if self.local_steps < 1 or (self.local_steps > 1 and self.schedule == "parallel"):
            raise GraphError("local_steps must be 1, or more with schedule='in-turn'")

    def plan(self, graph: Graph) -> Plan:
        cut, details = stacked_cut(graph, self.cut, self.sub_models, None if self.schedule == "in-turn" else self.jobs)
        return Plan(
            cut, "serial" if details["jobs"] == 1 else "threads" if self.n_jobs == "auto" else "processes", details
        )

    def jobs(self, work: int) -> int:
        """How many parts to run at once, for this many factor instances."""
        if self.n_jobs == "auto":
            return 1 if work < 2 * WORK_PER_THREAD else min(work // WORK_PER_THREAD, _cores())
        return _cores() if self.n_jobs == -1 else int(self.n_jobs)

    def hosts(self, plan: Plan, parts: Sequence[Part]) -> Hosts:
        if plan.backend == "processes":
            try:
                return Processes(parts)
            except OSError:
                # No room for the mapped files or for joblib's semaphores. Threads need neither, and give the same.
                pass
        return Threads(parts, threads=1 if plan.backend == "serial" else len(parts))

    def session(self, graph: Graph, hosts: Hosts, parts: int) -> Session:
        if self.schedule == "in-turn" and isinstance(hosts, Threads):
            return InTurn(graph.tables, hosts, self.local_steps)
        return super().session(graph, hosts, parts)

    def chains(
        self, sampler: Sampler, seeds: Sequence[np.random.SeedSequence], callback: Callback | None
    ) -> list[Trace]:
        """Whole chains run side by side, since a chain cut into sub-models would only be approximate."""
        jobs = min(self.jobs(20 * len(sampler.joint.links.first)), len(seeds))
        if jobs == 1:
            return super().chains(sampler, seeds, callback)
        from joblib import Parallel, delayed

        pool = Parallel(jobs, prefer="threads" if self.n_jobs == "auto" else "processes", return_as="generator")
        chains = []
        for chain in pool(delayed(sampler.chain)(seed) for seed in seeds):
            chains.append(chain)
            if callback:
                callback(Progress(len(chains) * sampler.sweeps, len(seeds) * sampler.sweeps))
        return chains


def _cores() -> int:
    """The cores that this process may use. Asking joblib would cost its import, which threads do not need."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
