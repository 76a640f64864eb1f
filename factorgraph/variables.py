"""Categorical variables and chains, and the collection of a graph's nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from .errors import GraphError
from .expressions import Expression, Real, Threshold
from .indexing import Selection, distinct, index_type
from .plates import ONCE, Link, Plate, Reach, Selector, reaches_of
from .sources import Known, Row, Source, Table, components, subscript

LISTED_AT_MOST = 2**20
"""A ``Known`` function is listed, to check it, for as many instances as give this many probabilities."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each instance's own values: instance ``i`` ranges over the sorted ``values[starts[i]:starts[i + 1]]``."""

    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def from_pairs(cls, instance: np.ndarray, value: np.ndarray, instances: int) -> Candidates:
        """The distinct values paired with each of ``instances`` instances."""
        instance, value = np.asarray(instance), np.asarray(value)
        if len(value) and (value.min() < 0 or instance.min() < 0 or instance.max() >= instances):
            raise GraphError(f"candidates need values from 0 up, for instances from 0 to {instances - 1}")
        bound = int(value.max(initial=0)) + 1
        owner, values = np.divmod(distinct(instance.astype(np.int64) * bound + value, instances * bound)[0], bound)
        return cls(np.searchsorted(owner, np.arange(instances + 1)), values.astype(index_type(bound)))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> Candidates:
        """One list of values for each instance."""
        instance = np.repeat(np.arange(len(lists)), [len(values) for values in lists])
        return cls.from_pairs(instance, np.array([value for values in lists for value in values], int), len(lists))

    @cached_property
    def instance(self) -> np.ndarray:
        """``(candidates,)`` the instance that each candidate belongs to."""
        instances = len(self.starts) - 1
        return np.repeat(np.arange(instances, dtype=index_type(instances)), np.diff(self.starts))

    def find(self, instance: np.ndarray, value: np.ndarray) -> np.ndarray:
        """The position of each (instance, value) pair, or -1 where it is no candidate."""
        instance, value = np.broadcast_arrays(instance, value)
        place, end = self.starts[instance], self.starts[instance + 1]
        if not len(self.values):
            return np.full(place.shape, -1)
        # A binary search within each instance's few candidates stays in cache, as one over all of them would not.
        for bit in reversed(range(int(np.max(end - place, initial=0)).bit_length())):
            ahead = place + (1 << bit)
            place = np.where((ahead < end) & (self.values.take(ahead, mode="clip") <= value), ahead, place)
        return np.where((place < end) & (self.values.take(place, mode="clip") == value), place, -1)


class Draw(NamedTuple):
    """Some instances of a variable, and what they are drawn from."""

    variable: Variable
    source: Source
    instances: Selection


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Selector):
    """One categorical variable for each instance of ``per``. ``observed`` is -1 where the value is unknown."""

    name: str
    source: Source | Threshold
    per: Plate
    observed: np.ndarray | None = None
    weights: np.ndarray | None = None
    candidates: Candidates | None = None

    @property
    def over(self) -> Plate:  # type: ignore[override]
        return self.source.over

    @cached_property
    def fully_observed(self) -> bool:
        return self.observed is not None and bool(self.observed.min(initial=0) >= 0)

    def reach(self, plate: Plate, links: Sequence[str] = ()) -> Reach:
        return Reach(self, plate.route(self.per, links))

    @property
    def draws(self) -> list[Draw]:
        """Its discrete factors. A threshold has none."""
        return [] if isinstance(self.source, Threshold) else [Draw(self, self.source, slice(0, self.per.size))]

    @property
    def inputs(self) -> tuple[Expression, ...]:
        """The expressions that it depends on. Only a threshold has any."""
        return self.source.inputs if isinstance(self.source, Threshold) else ()

    @property
    def parents(self) -> list[Variable]:
        return parents_of(self)

    @property
    def rows(self) -> list[Row]:
        """The table rows that it is drawn from."""
        return [source for draw in self.draws for source in components(draw.source) if isinstance(source, Row)]

    def listed(self, known: Known) -> tuple[np.ndarray, bool]:
        """A source's distributions, for every value of its latent parents, and whether those are all of them."""
        reaches = reaches_of(known.given, self.per)
        latent = [r for r in reaches if isinstance(r.node, Variable) and not r.node.fully_observed]
        sizes = [reach.over.size for reach in latent]
        instances = self.per.size if len(latent) < len(reaches) else 1
        count = min(instances, LISTED_AT_MOST // (prod(sizes) * self.over.size))
        if not count:
            return np.zeros((0, self.over.size)), False
        instance, *states = np.indices((count, *sizes), sparse=True)

        def lookup(reach: Reach) -> np.ndarray:
            if reach in latent:
                return states[latent.index(reach)]
            at = self.per.along(reach.route, instance)
            return at if isinstance(reach.node, Plate) else reach.node.observed[at]

        return known.distributions(self.per, lookup), count == instances

    def __repr__(self) -> str:
        seen = "latent" if self.observed is None else "observed" if self.fully_observed else "partly observed"
        notes = [seen, *["weighted"] * (self.weights is not None), *["own candidates"] * (self.candidates is not None)]
        sources = ", then ".join(repr(draw.source) for draw in self.draws) or repr(self.source)
        return f"{self.name}{subscript(() if self.per is ONCE else (self.per,))} ~ {sources}: {', '.join(notes)}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Chain(Variable):
    """A Markov chain in each sequence. ``source`` is the transition, in which the plate of states is the last value.

    Attributes:
        sequence: ``(per,)`` the sequence of each instance.
        previous: Leads to the instance before, which is -1 at the start of a sequence.
    """

    source: Row | Known
    first: Source
    sequence: np.ndarray
    previous: Link

    @property
    def before(self) -> Reach:
        return Reach(self, (self.previous,))

    @cached_property
    def draws(self) -> list[Draw]:
        source, starts = self.source, self.previous.indices < 0
        given = tuple(self.before if selector is self.over else selector for selector in source.given)
        step = Row(source.table, given) if isinstance(source, Row) else Known(self.over, source.probability, given)
        return [Draw(self, self.first, np.flatnonzero(starts)), Draw(self, step, np.flatnonzero(~starts))]

    @cached_property
    def gaps(self) -> np.ndarray:
        """The positions, from 0 to the plate's size, at which it can be cut with every sequence whole."""
        own = np.arange(self.per.size + 1)
        earliest = np.append(np.where(self.previous.indices < 0, own[:-1], self.previous.indices), self.per.size)
        return np.flatnonzero(np.minimum.accumulate(earliest[::-1])[::-1] == own)


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood:
    """Outside evidence about a variable: ``(instances, values)`` logs, or one for each candidate."""

    name: str
    variable: Variable
    logs: np.ndarray

    def __repr__(self) -> str:
        return f"{self.name}: likelihood of {self.variable.name}"


class Nodes:
    """A graph's contents by name, in the order in which they were added. ``drawn`` has the variables of both kinds."""

    def __init__(self) -> None:
        self.plates: dict[str, Plate] = {}
        self.tables: dict[str, Table] = {}
        self.variables: dict[str, Variable] = {}
        self.reals: dict[str, Real] = {}
        self.likelihoods: dict[str, Likelihood] = {}
        self.drawn: list[Variable | Real] = []


def given_to(node: Variable | Real) -> list[Selector]:
    """Every selector in the factors of a variable."""
    sources = [draw.source for draw in node.draws] if isinstance(node, Variable) else []
    return [selector for source in (*sources, *node.inputs) for selector in source.given]


def parents_of(node: Variable | Real) -> list[Variable]:
    """The other categorical variables that a variable depends on."""
    reached = (reach.node for reach in reaches_of(given_to(node), node.per))
    return list(dict.fromkeys(parent for parent in reached if isinstance(parent, Variable) and parent is not node))
