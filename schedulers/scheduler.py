"""What every scheduler does to run a graph, and the simplest one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from factorgraph.algorithms import VMP, Algorithm, Exact, Gibbs, MessagePassing
from factorgraph.algorithms.choice import suited
from factorgraph.algorithms.gibbs import Sampler, Trace
from factorgraph.blocks import Blocks, find_blocks
from factorgraph.continuous.wiring import Continuous
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.informed import Informed
from factorgraph.posterior import Posterior
from factorgraph.starts import even_gates, parted_twins, starting_beliefs

from .building import build_parts
from .checkpoints import checkpoint_path
from .cut import WHOLE, Cut
from .hosts import Hosts, Threads, thread_pools
from .loop import Callback, Loop, Progress
from .part import Part
from .session import Session

GAIN = 0.01
"""A rise in the log evidence that is more than the error of stopping at a tolerance."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A graph's cut into parts, the kind of place in which they run, and what to report of that."""

    cut: Cut = WHOLE
    backend: str = "serial"
    details: Mapping[str, Any] = field(default_factory=dict)


class Scheduler:
    """Runs graphs. A subclass says how a graph is cut, and where the parts and Gibbs chains live."""

    def run(
        self,
        graph: Graph,
        algorithm: Algorithm | None = None,
        *,
        max_iterations: int | None = None,
        tolerance: float = 1e-6,
        seed: int = 0,
        start: Mapping[str, Any] | None = None,
        restarts: int = 1,
        callback: Callback | None = None,
        checkpoints: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 60.0,
    ) -> Posterior:
        """Infer the graph's posterior. With no algorithm named, it takes the one that suits the graph.

        Args:
            max_iterations: The most passes; under Gibbs, each chain's sweeps. By default, the algorithm's own.
            tolerance: Stop once, in a pass, no table row moves by this share of its total, no probability by this
                much, and no mean by this many standard deviations. Zero runs every pass.
            seed: Seeds Gibbs, and the noise from which symmetric latents start.
            start: By name, a variable's starting ``probabilities`` (a row of NaN has none) or means, or a table's
                starting counts, dense or as a SciPy ``coo_array``.
            restarts: How many starts to try. The one with the highest evidence is returned.
            callback: Called with a ``Progress`` after each pass.
            checkpoints: A folder to write to every ``checkpoint_seconds``. The same run resumes from it.
        """
        algorithm = suited(graph) if algorithm is None else algorithm
        if not isinstance(algorithm, Algorithm):
            raise GraphError(f"the algorithm must be an instance such as VMP(), not {algorithm!r}")
        passes = algorithm.iterations if max_iterations is None else max_iterations
        if passes < 1 or restarts < 1 or not tolerance >= 0:
            raise GraphError("max_iterations and restarts must be at least 1, and tolerance at least 0")
        with thread_pools().limit(limits=1):
            if isinstance(algorithm, Exact):
                return algorithm.posterior(graph)
            if isinstance(algorithm, Gibbs):
                if checkpoints is not None or restarts > 1:
                    raise GraphError("Gibbs takes neither checkpoints nor restarts: set its chains instead")
                sampler = algorithm.sampler(graph, passes, start or {})
                seeds = np.random.SeedSequence(seed).spawn(algorithm.chains)
                return sampler.posterior(graph, self.chains(sampler, seeds, callback))
            loop, rng = Loop(passes, tolerance, callback, checkpoint_seconds), np.random.default_rng(seed)
            folder = None if checkpoints is None else Path(checkpoints)
            converge = partial(self._converge, graph, algorithm, loop, rng, folder)
            runs = (
                converge(start) if start else _past_saddles(converge, self.starting_again, rng) for _ in range(restarts)
            )
            return max(runs, key=lambda posterior: posterior.log_evidence or 0.0)

    def plan(self, graph: Graph) -> Plan:
        """How to cut the graph."""
        return Plan()

    def hosts(self, plan: Plan, parts: Sequence[Part]) -> Hosts:
        """Place the parts."""
        return Threads(parts)

    def session(self, graph: Graph, hosts: Hosts, parts: int) -> Session:
        """The coordinator, which decides the order of a pass."""
        return Session(graph.tables, hosts, parts)

    def starting_again(self) -> None:
        """Called before a run takes a further start, to leave a saddle."""

    def chains(
        self, sampler: Sampler, seeds: Sequence[np.random.SeedSequence], callback: Callback | None
    ) -> list[Trace]:
        """One Gibbs chain for each seed."""
        done, total = count(1), sampler.sweeps * len(seeds)
        return [sampler.chain(seed, callback and (lambda: callback(Progress(next(done), total)))) for seed in seeds]

    def _converge(
        self,
        graph: Graph,
        algorithm: MessagePassing,
        loop: Loop,
        rng: np.random.Generator,
        folder: Path | None,
        given: Mapping[str, Any],
    ) -> Posterior:
        blocks, plan = find_blocks(graph, keep_logic=algorithm.hears_logs), self.plan(graph)
        informed, start = Informed(graph, blocks), starting_beliefs(graph, blocks, given, rng)
        continuous = Continuous(informed, algorithm.name)
        reals = continuous.build(plan.cut.parts, plan.cut.share_pooled, start, rng) if continuous.nodes else None
        parts = build_parts(informed, algorithm, plan.cut, start, reals)
        known = [array for part in parts for factor in part.factors for array in factor.known]
        known += [own.vector.mean for own in (reals[0] if reals else ())]
        with closing(self.hosts(plan, parts)) as hosts:
            # Other processes now hold the parts, so this one need not.
            del parts, reals
            session, path = self.session(graph, hosts, plan.cut.parts), None
            for name in graph.tables.keys() & start.keys():
                session.tables[name] = session.tables[name].started(start[name])
            if folder:
                if not session.resumable:
                    raise GraphError("the in-turn schedule writes no checkpoints: use the parallel one")
                beliefs = [start[name] for name in graph.variables if name in start]
                path = checkpoint_path(folder, graph, session.tables, algorithm, plan.cut.bounds, *beliefs, *known)

            def gather() -> Posterior:
                posterior = gather_posterior(graph, blocks, session, loop, algorithm, plan.details)
                moments, covariance = continuous.gathered(session.everywhere(Part.result) if continuous.nodes else ())
                return replace(posterior, moments=moments, covariance=covariance)

            return loop.run(session, gather, path)


@dataclass(frozen=True)
class Serial(Scheduler):
    """The whole graph in this process, on one thread."""


def gather_posterior(
    graph: Graph, blocks: Blocks, session: Session, loop: Loop, algorithm: MessagePassing, details: Mapping[str, Any]
) -> Posterior:
    """Fetch the beliefs of the graph's blocks from the parts that own them."""
    held = session.everywhere(partial(Part.beliefs, blocks=[b for b, block in enumerate(blocks) if block.rows]))
    beliefs = [
        np.concatenate([np.zeros((0, block.width)), *(chunk for part in held for chunk in part.get(b, ()))])
        for b, block in enumerate(blocks)
    ]
    tables = {name: state.posterior() for name, state in session.tables.items()}
    details = {"backend": session.hosts.name, "jobs": 1, **details}
    if session.traffic:
        details["bytes_per_pass"] = session.traffic
    evidence, changes = session.log_evidence(), tuple(session.changes)
    chains = {block.chain.name: b for b, block in enumerate(blocks) if block.chain is not None}
    found = session.everywhere(Part.paths) if chains else []
    paths = {
        name: np.concatenate([np.zeros(0, int), *(p for own in found for p in own[b])]) for name, b in chains.items()
    }
    run = evidence, len(changes), loop.converged(session), changes, details, algorithm.name
    return Posterior(graph, blocks, beliefs, tables, *run, paths)


def _past_saddles(
    converge: Callable[[Mapping[str, Any]], Posterior], warn: Callable[[], None], rng: np.random.Generator
) -> Posterior:
    """Converge, again with any gates open, and again for as long as parting twin values raises the evidence."""
    best = converge({})
    if best.algorithm == VMP.name and (opened := even_gates(best.graph)):
        warn()
        best = max(best, converge(opened), key=lambda posterior: posterior.log_evidence or 0.0)
    while best.converged and (start := parted_twins(best, rng)):
        warn()
        again = converge(start)
        if not (again.log_evidence or 0) > (best.log_evidence or 0) + GAIN:
            break
        best = again
    return best
