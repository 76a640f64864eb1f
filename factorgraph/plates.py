"""Plates, which are named ranges joined by links, and the selectors that pick an instance of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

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

Lookup = Callable[["Reach"], np.ndarray]
"""Gives the values of a plate or a variable, for the instances in hand."""


class Selector:
    """Picks an instance of the plate that it is ``over``. A plate picks by links, and a variable by its value."""

    name: str
    over: Plate

    def at(self, *links: str) -> Selector:
        """The instance that the links of these names lead to."""
        return At(self, links)

    def reach(self, plate: Plate, links: Sequence[str] = ()) -> Reach:
        """How the instances of a plate reach it."""
        raise NotImplementedError

    def reaches(self, plate: Plate) -> list[Reach]:
        """The plates and variables that its value depends on."""
        return [self.reach(plate)]

    def value(self, plate: Plate, lookup: Lookup) -> np.ndarray:
        """Its value, from theirs."""
        return lookup(self.reach(plate))

    def __and__(self, other: Selector) -> Logic:
        return _logic(np.bitwise_and, "({} & {})", self, other)

    def __or__(self, other: Selector) -> Logic:
        return _logic(np.bitwise_or, "({} | {})", self, other)

    def __xor__(self, other: Selector) -> Logic:
        return _logic(np.bitwise_xor, "({} ^ {})", self, other)

    def __invert__(self) -> Logic:
        return _logic(np.logical_not, "~{}", self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float | np.number | np.ndarray):
            raise GraphError(f"== cannot compare {self.name!r} with a number: use choose({self.name}, [...]) or Known")
        return self is other

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise GraphError(f"{self.name!r} has no truth value of its own: write &, | and ~ for and, or and not")


@dataclass(frozen=True, eq=False, repr=False)
class Plate(Selector):
    """``size`` instances of something."""

    name: str
    size: int
    links: tuple[Link, ...] = ()

    @property
    def over(self) -> Plate:  # type: ignore[override]
        return self

    @property
    def targets(self) -> tuple[Plate, ...]:
        return tuple(link.target for link in self.links)

    def __len__(self) -> int:
        return self.size

    def __bool__(self) -> bool:
        return self.size > 0

    def __repr__(self) -> str:
        names = [k.name if k.name == k.target.name else f"{k.name}: {k.target.name}" for k in self.links]
        return f"plate {self.name}({self.size})" + (f" -> {', '.join(names)}" if names else "")

    def reach(self, plate: Plate, links: Sequence[str] = ()) -> Reach:
        return Reach(self, plate.route(self, links))

    def routes(self, target: Plate, through: Sequence[str] = ()) -> list[tuple[Link, ...]]:
        """Every chain of links to ``target`` that has links of these names. A direct link hides longer chains."""
        if through:
            named = [link for link in self.links if link.name == through[0]]
            left = through[1:] if named else through
            return [(link, *rest) for link in named or self.links for rest in link.target.routes(target, left)]
        if target is self:
            return [()]
        direct = [link for link in self.links if link.target is target]
        return [(link, *rest) for link in direct or self.links for rest in link.target.routes(target)]

    def route(self, target: Plate, through: Sequence[str] = ()) -> Route:
        """The one such chain."""
        if target is ONCE and self is not ONCE and not through:
            return None
        routes = self.routes(target, through)
        if not routes and through:
            raise GraphError(f"no link named {through[0]!r} leads from {self!r} to plate {target.name!r}")
        if not routes:
            raise GraphError(
                f"plate {self.name!r} has no link to plate {target.name!r}: "
                f"give it links={{{target.name}: ...}}, or choose another plate with per="
            )
        if len(routes) > 1:
            forks = next(step for step in zip(*routes, strict=False) if len(set(step)) > 1)
            ways = list(dict.fromkeys(repr(link.name) for link in forks))
            raise GraphError(
                f"the link from plate {self.name!r} to plate {target.name!r} is ambiguous, through "
                f"{' and through '.join(ways)}: say which, as in .at({ways[0]})"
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


class Through(Selector):
    """A plate or a variable, ``node``, as it is seen through some links."""

    node: Any

    @property
    def over(self) -> Plate:  # type: ignore[override]
        return self.node.over


@dataclass(frozen=True)
class Reach(Through):
    """One index of a factor: a plate or a variable, and the route to the instance of it that is meant."""

    node: Any
    route: Route

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.node.name

    def reach(self, plate: Plate, links: Sequence[str] = ()) -> Reach:
        return self

    def after(self, route: Route) -> Reach:
        """The same from a plate whose ``route`` leads to this one's."""
        return Reach(self.node, None if route is None or self.route is None else route + self.route)


@dataclass(frozen=True, eq=False)
class At(Through):
    """What ``.at()`` returns. The route is found once the plate that uses it is known."""

    node: Any
    links: tuple[str, ...]

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.node.name}.at({', '.join(self.links)})"

    def reach(self, plate: Plate, links: Sequence[str] = ()) -> Reach:
        return self.node.reach(plate, (*links, *self.links))


@dataclass(frozen=True, eq=False)
class Logic(Selector):
    """A function of other selectors, such as ``rain | sprinkler``. It is computed where it is used."""

    name: str
    over: Plate
    function: Callable[..., Any]
    given: tuple[Selector, ...] = ()

    def at(self, *links: str) -> Logic:
        return replace(self, given=tuple(selector.at(*links) for selector in self.given))

    def reaches(self, plate: Plate) -> list[Reach]:
        return reaches_of(self.given, plate)

    def value(self, plate: Plate, lookup: Lookup) -> np.ndarray:
        return np.asarray(self.function(*(selector.value(plate, lookup) for selector in self.given)), np.intp)


def reaches_of(selectors: Iterable[Selector], plate: Plate) -> list[Reach]:
    """The distinct plates and variables that some selectors depend on."""
    return list(dict.fromkeys(reach for selector in selectors for reach in selector.reaches(plate)))


def _logic(function: Callable[..., Any], pattern: str, *operands: Selector) -> Logic:
    for operand in operands:
        if not isinstance(operand, Selector):
            raise GraphError(f"&, | and ^ join variables, not {type(operand).__name__}")
        if operand.over.size != 2:
            raise GraphError(
                f"&, |, ^ and ~ take variables of two values, and {operand.name!r} has {len(operand.over)}"
            )
    return Logic(pattern.format(*(operand.name for operand in operands)), operands[0].over, function, operands)
