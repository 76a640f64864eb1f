"""Running a graph that is never whole in one place: each partition has its own instances of one plate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from factorgraph.algorithms import Algorithm, MessagePassing
from factorgraph.blocks import find_blocks
from factorgraph.factors import Term
from factorgraph.graph import Graph
from factorgraph.partitions import gathered, here, highest, require_whole, total
from factorgraph.posterior import Posterior
from factorgraph.starts import symmetric_latents

from .hosts import Hosts
from .loop import Progress
from .scheduler import Plan, Scheduler
from .session import Session


@dataclass(frozen=True)
class Partitioned(Scheduler):
    """Every partition runs its own graph with this at once, and they share the tables.

    The posterior has all the tables, and the beliefs of the partition's own instances of the ``cut`` plate.
    """

    cut: str

    def run(self, graph: Graph, algorithm: Algorithm | None = None, **settings: Any) -> Posterior:
        plate, start = graph.plates[self.cut], settings.get("start") or {}
        if not isinstance(algorithm, MessagePassing):
            require_whole(f"The algorithm {type(algorithm).__name__}")
        if graph.reals or any(not node.per.routes(plate) for node in graph.drawn):
            require_whole(f"A model with continuous variables, or with variables that belong to no {self.cut},")
        if any(own.routes(plate) for table in graph.tables.values() for own in table.per):
            require_whole(f"A model with a table for each {self.cut}")
        if any(latent.name not in start for latent in symmetric_latents(graph, find_blocks(graph))):
            require_whole("A model that starts from noise")
        if settings.get("checkpoints") is not None:
            settings["checkpoints"] = settings["checkpoints"] / f"partition {here().number}"
        settings["callback"] = _tell
        return super().run(graph, algorithm, **settings)

    def plan(self, graph: Graph) -> Plan:
        return Plan(details={"cut": self.cut, "jobs": here().count, "backend": "dask"})

    def session(self, graph: Graph, hosts: Hosts, parts: int) -> Session:
        return Joined(graph.tables, hosts, parts)

    def starting_again(self) -> None:
        require_whole("A model that needs several starts")


class Joined(Session):
    """One partition's coordinator, which adds its sums to the others'."""

    def total(self, value: Any) -> Any:
        return total(value)

    def highest(self, value: Any) -> Any:
        return highest(value)

    def elsewhere(self, terms: Sequence[Term]) -> list[Term]:
        return [term for number, own in enumerate(gathered(terms)) if number != here().number for term in own]


def _tell(progress: Progress) -> None:
    here().tell(Progress(progress.iteration, progress.max_iterations, progress.change))
