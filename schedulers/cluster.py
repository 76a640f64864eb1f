"""The same sub-models and merge on a Dask cluster."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client

from factorgraph.algorithms.gibbs import Sampler, Trace
from factorgraph.graph import Graph
from factorgraph.plates import Plate

from .actors import Actors
from .cut import stacked_cut
from .hosts import HostLost, Hosts
from .loop import MOST_LOSSES, Callback
from .part import Part
from .peers import Peer, lead
from .scheduler import Plan, Scheduler


@dataclass(frozen=True)
class Cluster(Scheduler):
    """Cuts a plate into sub-models, which stay on the Dask workers between passes.

    Args:
        client: A ``distributed.Client``.
        cut: The plate, or its name. Cutting the plate of the latents shares only tables, the least traffic.
        sub_models: How many. By default ⌈√size⌉; they are stacked into one part for each Dask worker.
    """

    client: Client
    cut: Plate | str
    sub_models: int | None = None

    def plan(self, graph: Graph) -> Plan:
        self.client.wait_for_workers(1, timeout=60)
        cut, details = stacked_cut(graph, self.cut, self.sub_models, lambda work: len(self.client.nthreads()))
        return Plan(cut, "dask", details)

    def hosts(self, plan: Plan, parts: Sequence[Part]) -> Hosts:
        return Actors(self.client, [partial(_given, part) for part in parts])

    def chains(
        self, sampler: Sampler, seeds: Sequence[np.random.SeedSequence], callback: Callback | None
    ) -> list[Trace]:
        return self.client.gather([self.client.submit(sampler.chain, seed, pure=False) for seed in seeds])

    def unseen(self, paths: Sequence[Path]) -> Path | None:
        """One of some paths that a Dask worker cannot see, if any."""
        self.client.wait_for_workers(1, timeout=60)
        return next((path for path in paths if not all(self.client.run(os.path.exists, str(path)).values())), None)

    def run_partitions(
        self,
        job: Callable[[], Any],
        folder: Path,
        listen: Callable[[Any], object] | None = None,
        count: int | None = None,
    ) -> Any:
        """Call a function as ``count`` partitions, by default one on each Dask worker, and return the first's result.

        They meet at the calls of ``factorgraph.partitions``, and pass data through a ``folder`` that all can see.
        If a Dask worker is lost, all begin again, and their graphs resume from any checkpoints.
        """
        count, losses = count or len(self.client.nthreads()), 0
        while True:
            post = Path(tempfile.mkdtemp(dir=folder))
            try:
                builders: list[Any] = [partial(Peer, number, count, post, job) for number in range(count)]
                with closing(Actors(self.client, builders)) as hosts:
                    return lead(hosts, count, listen)
            except HostLost:
                if (losses := losses + 1) > MOST_LOSSES:
                    raise
            finally:
                shutil.rmtree(post, ignore_errors=True)


def _given(part: Part) -> Part:
    return part
