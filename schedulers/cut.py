"""Cutting a graph along a plate into sub-models, and stacking those into parts, one for each process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np

from factorgraph.blocks import Block
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.indexing import Selection, split
from factorgraph.plates import ONCE, Plate, Reach, Route


@dataclass(frozen=True, eq=False)
class Cut:
    """Part ``p`` holds instances ``bounds[p]`` to ``bounds[p + 1]`` of ``plate``, and the factors that link to them.

    The other factors form the object model. With ``alone`` it is all in part 0, which then holds nothing else.
    Otherwise each part takes a share of it, and with that a share of the merging.
    """

    plate: Plate | None
    bounds: np.ndarray
    alone: bool = False

    @property
    def parts(self) -> int:
        return len(self.bounds) - 1

    def reaches(self, plate: Plate) -> bool:
        return self.plate is not None and bool(plate.routes(self.plate))

    def linked(self, plate: Plate, instances: Selection = slice(None)) -> np.ndarray:
        """The instances of the cut plate that some of another lead to, by the first of several routes."""
        assert self.plate is not None
        return plate.along(plate.routes(self.plate)[0], instances)

    def owners(self, plate: Plate) -> np.ndarray:
        """Bounds of the instances of a plate whose messages each part merges."""
        if self.parts == 1 or (self.alone and not self.reaches(plate)):
            return np.array([0, *[plate.size] * self.parts])
        if self.reaches(plate):
            return np.searchsorted(np.sort(self.linked(plate), kind="stable"), self.bounds)
        return np.linspace(0, plate.size, self.parts + 1).astype(int)

    def owners_of(self, block: Block) -> np.ndarray:
        """The same for a block. A chain's sequences stay whole."""
        bounds = self.owners(block.plate)
        return bounds if block.chain is None else block.chain.gaps[np.searchsorted(block.chain.gaps, bounds)]

    def share(
        self, plate: Plate, instances: Selection, follow: tuple[Route, np.ndarray] | None = None
    ) -> list[Selection]:
        """Each part's instances of a factor: by their link to the cut plate, or else in even runs.

        With ``follow``, they go to the owners of the instances that its route leads to, which have its bounds.
        """
        if self.parts == 1:
            return [instances]
        if follow is None and self.reaches(plate):
            shares = split(self.linked(plate, instances), self.bounds)
        else:
            route, bounds = follow or ((), self.owners(plate))
            shares = split(plate.along(route, instances), bounds)
        return shares if isinstance(instances, slice) else [instances[own] for own in shares]

    def share_pooled(self, plate: Plate, instances: Selection, keys: Sequence[Reach] | None) -> list[Selection]:
        """The same, with the instances that agree in all the ``keys`` in one part."""
        if keys is None:
            return self.share(plate, instances)
        key = next((key for key in keys if key.node is self.plate), keys[0] if keys else Reach(ONCE, None))
        return self.share(plate, instances, (key.route, self.owners(key.node)))


WHOLE = Cut(None, np.array([0, 0]))


def sub_model_bounds(graph: Graph, plate: Plate, sub_models: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Ranges of a plate, by default ⌈√size⌉, with about equal loads of factor instances: their bounds and loads."""
    count = max(1, min(plate.size, sub_models or isqrt(max(plate.size - 1, 0)) + 1))
    load = np.ones(plate.size)
    for per in {node.per for node in graph.drawn if node.per.routes(plate)}:
        for start in range(0, per.size, 2**22):
            load += np.bincount(per.along(per.routes(plate)[0], slice(start, start + 2**22)), minlength=plate.size)
    bounds = balance(load, count)
    return bounds, np.diff(np.append(0, np.cumsum(load))[bounds])


def stacked_cut(
    graph: Graph, cut: Plate | str, sub_models: int | None, jobs: Callable[[int], int] | None
) -> tuple[Cut, dict[str, Any]]:
    """The cut with its sub-models stacked into ``jobs(load)`` even parts, or with none stacked, and its description."""
    plate = graph.plates.get(cut if isinstance(cut, str) else cut.name)
    if plate is None:
        raise GraphError(f"cannot cut {cut!r}: the graph's plates are {', '.join(graph.plates)}")
    bounds, loads = sub_model_bounds(graph, plate, sub_models)
    parts = min(jobs(int(loads.sum())), len(loads)) if jobs else 1
    stacked = Cut(plate, bounds[balance(loads, parts)]) if jobs else Cut(plate, np.append(0, bounds), alone=True)
    return stacked, {"cut": plate.name, "sub_models": len(loads), "jobs": parts}


def balance(load: np.ndarray, ranges: int) -> np.ndarray:
    """Bounds of ``ranges`` runs, none empty while there are enough instances, with about equal sums of ``load``."""
    middles, bounds = np.cumsum(load) - load / 2, [0]
    total = float(load.sum())
    for left in range(ranges, 1, -1):
        done = middles[bounds[-1]] - load[bounds[-1]] / 2
        even = int(np.searchsorted(middles, done + (total - done) / left))
        bounds.append(min(max(even, bounds[-1] + 1), len(load) - left + 1))
    return np.array([*bounds, len(load)])
