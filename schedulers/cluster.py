"""The same sub-models and merge on a Dask cluster."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from distributed import Client

from factorgraph.algorithms import MessagePassing
from factorgraph.algorithms.gibbs import Sampler, Trace
from factorgraph.blocks import Blocks, find_blocks
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.informed import Informed
from factorgraph.plates import Plate
from factorgraph.posterior import Categorical, Posterior
from factorgraph.starts import starting_beliefs

from .actors import Actors
from .building import build_parts
from .cut import Cut, stacked_cut
from .hosts import Hosts
from .loop import Callback, Loop
from .part import Part
from .scheduler import Plan, Scheduler, gather_posterior
from .session import Session

Builder = Callable[[Any], tuple[Graph, Mapping[str, np.ndarray]]]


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
        return Actors(self.client, [None] * len(parts), [partial(_given, part) for part in parts])

    def chains(
        self, sampler: Sampler, seeds: Sequence[np.random.SeedSequence], callback: Callback | None
    ) -> list[Trace]:
        return self.client.gather([self.client.submit(sampler.chain, seed, pure=False) for seed in seeds])

    def run_partitions(
        self,
        skeleton: Graph,
        partitions: Sequence[Any],
        graph_of: Builder,
        finish: Callable[[Any, Mapping[str, Categorical], Posterior], Any],
        algorithm: MessagePassing,
        loop: Loop,
        seed: int = 0,
    ) -> tuple[Posterior, list[Any]]:
        """Run a graph that is never whole in one place: each partition holds its own instances of the cut plate.

        Args:
            skeleton: The graph with no instance of the cut plate. It gives the tables.
            partitions: Futures of each partition's data, which ``graph_of`` turns into a graph and its start.
            finish: Called there at the end with the data, its latents' beliefs and the skeleton's posterior.

        Returns:
            The skeleton's posterior, and what each call of ``finish`` returned.
        """
        plate, count = self.cut if isinstance(self.cut, str) else self.cut.name, len(partitions)
        builders = [partial(_compile, graph_of, plate, p, count, algorithm, seed) for p in range(count)]
        with closing(Actors(self.client, partitions, builders)) as hosts:
            session, blocks = Session(skeleton.tables, hosts, count), _blocks(skeleton, algorithm)

            def gather() -> tuple[Posterior, list[Any]]:
                posterior = gather_posterior(skeleton, blocks, session, loop, algorithm, {"cut": plate, "jobs": count})
                return posterior, hosts.apply(partial(_finish, graph_of, finish, posterior))

            return loop.run(session, gather)


def _blocks(graph: Graph, algorithm: MessagePassing) -> Blocks:
    for node in (node for node in graph.drawn if node.inputs):
        raise GraphError(
            f"{node.name!r} is continuous, so its graph runs whole with Cluster.run, and not in partitions"
        )
    return find_blocks(graph, keep_logic=algorithm.hears_logs)


def _given(part: Part, data: None) -> Part:
    return part


def _compile(
    graph_of: Builder, plate: str, number: int, parts: int, algorithm: MessagePassing, seed: int, data: Any
) -> Part:
    graph, given = graph_of(data)
    blocks, size = _blocks(graph, algorithm), graph.plates[plate].size
    cut = Cut(graph.plates[plate], np.where(np.arange(parts + 1) > number, size, 0), apart=True)
    start = starting_beliefs(graph, blocks, given, np.random.default_rng([seed, number]))
    informed = Informed(graph, blocks, assumed=[latent for latent in blocks.of if not cut.reaches(latent.per)])
    part = build_parts(informed, algorithm, cut, start)[number]
    if part.envelopes:
        raise GraphError(f"a graph runs in partitions only if each factor on {plate!r} has a latent on that plate")
    return part


def _finish(graph_of: Builder, finish: Callable[..., Any], posterior: Posterior, part: Part, data: Any) -> Any:
    blocks = _blocks(graph_of(data)[0], part.algorithm)
    beliefs = {
        member.name: Categorical(block.marginal(np.concatenate(held), member), member.over.size, member.candidates)
        for block, held in zip(blocks, part.beliefs(range(len(blocks))).values(), strict=True)
        if sum(map(len, held)) == block.rows > 0
        for member in block.members
    }
    return finish(data, beliefs, posterior)
