"""Plates: named ranges, joined by foreign keys."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .errors import GraphError
from .indexing import Selection, positions


@dataclass(frozen=True, eq=False)
class Link:
    """Each instance's instance of ``target``."""

    name: str
    target: Plate
    indices: np.ndarray


Route = tuple[Link, ...] | None
"""A chain of links, or None for the way to ``ONCE``, which needs none."""


@dataclass(frozen=True, eq=False, repr=False)
class Plate:
    """``size`` instances of something."""

    name: str
    size: int
    links: tuple[Link, ...] = ()

    @property
    def targets(self) -> tuple[Plate, ...]:
        return tuple(link.target for link in self.links)

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        links = f" -> {', '.join(link.name for link in self.links)}" if self.links else ""
        return f"plate {self.name}({self.size}){links}"

    def routes(self, target: Plate) -> list[tuple[Link, ...]]:
        """Every chain of links to ``target``. A direct link hides longer chains."""
        if target is self:
            return [()]
        direct = [link for link in self.links if link.target is target]
        return [(link, *rest) for link in direct or self.links for rest in link.target.routes(target)]

    def route(self, target: Plate) -> Route:
        """The one chain of links to ``target``."""
        if target is ONCE and self is not ONCE:
            return None
        routes = self.routes(target)
        if not routes:
            raise GraphError(
                f"plate {self.name!r} has no link to plate {target.name!r}: "
                f"give it links={{{target.name}: ...}}, or choose another plate with per="
            )
        if len(routes) > 1:
            ways = " and through ".join(repr(route[0].name) for route in routes)
            raise GraphError(
                f"the link from plate {self.name!r} to plate {target.name!r} is ambiguous, through {ways}: "
                f"link {self.name!r} to {target.name!r} directly"
            )
        return routes[0]

    def along(self, route: Route, instances: Selection = slice(None)) -> np.ndarray:
        """The instance that a route leads to from each of the selected instances."""
        if not route:
            own = positions(instances, self.size)
            return np.zeros_like(own) if route is None else own
        for link in route:
            instances = link.indices[instances]
        return np.asarray(instances)

    def follow(self, target: Plate, instances: Selection = slice(None)) -> np.ndarray:
        """The same along the one route to ``target``."""
        return self.along(self.route(target), instances)


ONCE = Plate("once", 1)
"""The plate of a variable that has a single instance. Every plate reaches it."""
