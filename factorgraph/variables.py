"""The nodes of a graph: Dirichlet tables, categorical variables, and what a variable is drawn from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .cells import Layout
from .errors import GraphError
from .indexing import distinct, index_type
from .plates import ONCE, Plate, Route
from .priors import Prior


@dataclass(frozen=True, eq=False, repr=False)
class Table(Layout):
    """One Dirichlet-distributed probability vector ``over`` a plate for each combination of the ``per`` plates."""

    prior: Prior

    def __getitem__(self, indices: Plate | Variable | tuple[Plate | Variable, ...]) -> Row:
        """The row chosen, along each ``per`` plate, by that plate's link or by a variable's value."""
        indices = indices if isinstance(indices, tuple) else (indices,)
        if len(indices) != len(self.per):
            raise GraphError(
                f"table {self.name!r} is per ({_names(self.per)}), so it takes {len(self.per)} indices, "
                f"not {len(indices)}"
            )
        for index, plate in zip(indices, self.per, strict=True):
            _check_index(index, f"table {self.name!r}")
            if range_of(index) is not plate:
                raise GraphError(
                    f"table {self.name!r} needs an index over {plate.name!r} where it is given {index.name!r}, "
                    f"which is over {range_of(index).name!r}; its plates are ({_names(self.per)})"
                )
        return Row(self, indices)

    def __repr__(self) -> str:
        return f"{self.name}{_subscript(self.per)} ~ Dirichlet({self.prior!r}) over {self.over.name}"


@dataclass(frozen=True, eq=False, repr=False)
class Row:
    """A row of a table, as in ``confusion[workers, truth]``."""

    table: Table
    given: tuple[Plate | Variable, ...]

    @property
    def over(self) -> Plate:
        return self.table.over

    def __repr__(self) -> str:
        return self.table.name + _subscript(self.given)


@dataclass(frozen=True, eq=False, repr=False)
class Known:
    """A distribution with nothing to learn: ``probability(value, *given)``, on integer arrays that broadcast."""

    over: Plate
    probability: Callable[..., np.ndarray | float]
    given: tuple[Plate | Variable, ...] = ()
    name: str = "known"

    def __post_init__(self) -> None:
        for index in self.given:
            _check_index(index, f"Known {self.name!r}")

    def __repr__(self) -> str:
        return self.name + _subscript(self.given)


class Switch:
    """A mixture: each instance draws a branch from ``gate``, and its value from that branch.

    A branch is a table row, a ``Known`` distribution, or a variable, whose value is copied. The choice is summed out.
    """

    def __init__(self, gate: Row | Table, *branches: Row | Table | Known | Variable) -> None:
        self.gate = gate[()] if isinstance(gate, Table) else gate
        self.branches = tuple(_as_branch(branch) for branch in branches)
        if self.gate.over.size != len(branches):
            raise GraphError(
                f"gate {self.gate.table.name!r} is over {self.gate.over.size} values, "
                f"but the switch has {len(branches)} branches"
            )
        self.over = self.branches[0].over
        for branch in self.branches:
            if branch.over is not self.over:
                raise GraphError(f"branch {branch!r} is over {branch.over.name!r}, not {self.over.name!r} as the first")
        self.given = tuple(index for source in (self.gate, *self.branches) for index in source.given)

    def __repr__(self) -> str:
        return f"Switch({self.gate!r}: {' | '.join(map(repr, self.branches))})"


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


@dataclass(frozen=True, eq=False, repr=False)
class Variable:
    """One categorical variable for each instance of ``per``. ``observed`` is -1 where the value is unknown."""

    name: str
    source: Row | Known | Switch
    per: Plate
    observed: np.ndarray | None = None
    weights: np.ndarray | None = None
    candidates: Candidates | None = None

    @property
    def over(self) -> Plate:
        return self.source.over

    @cached_property
    def fully_observed(self) -> bool:
        return self.observed is not None and bool(self.observed.min(initial=0) >= 0)

    def reach(self, index: Plate | Variable) -> Reach:
        """How its instances reach one of its source's indices, or itself."""
        return Reach(index, self.per.route(index if isinstance(index, Plate) else index.per))

    @property
    def parents(self) -> list[Variable]:
        return list(dict.fromkeys(index for index in self.source.given if isinstance(index, Variable)))

    @property
    def rows(self) -> list[Row]:
        """The table rows that it is drawn from."""
        sources = (self.source.gate, *self.source.branches) if isinstance(self.source, Switch) else (self.source,)
        return [source for source in sources if isinstance(source, Row)]

    def __repr__(self) -> str:
        seen = "latent" if self.observed is None else "observed" if self.fully_observed else "partly observed"
        notes = [seen, *["weighted"] * (self.weights is not None), *["own candidates"] * (self.candidates is not None)]
        return f"{self.name}{_subscript(() if self.per is ONCE else (self.per,))} ~ {self.source!r}: {', '.join(notes)}"


class Reach(NamedTuple):
    """One index of a factor: a plate or a variable, and the route to the instance of it that is meant."""

    node: Plate | Variable
    route: Route


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood:
    """Outside evidence about a variable: ``(instances, values)`` logs, or one for each candidate."""

    name: str
    variable: Variable
    logs: np.ndarray

    def __repr__(self) -> str:
        return f"{self.name}: likelihood of {self.variable.name}"


class Nodes:
    """A graph's contents by name, in the order in which they were added."""

    def __init__(self) -> None:
        self.plates: dict[str, Plate] = {}
        self.tables: dict[str, Table] = {}
        self.variables: dict[str, Variable] = {}
        self.likelihoods: dict[str, Likelihood] = {}


def range_of(index: Plate | Variable) -> Plate:
    """The plate whose instances an index stands for."""
    return index.over if isinstance(index, Variable) else index


def _as_branch(branch: Row | Table | Known | Variable) -> Row | Known:
    if isinstance(branch, Variable):
        return Known(branch.over, np.equal, (branch,), "copy")
    return branch[()] if isinstance(branch, Table) else branch


def _check_index(index: object, owner: str) -> None:
    if not isinstance(index, Plate | Variable):
        raise GraphError(
            f"{owner} is indexed by plates and by variables made before it, not by {type(index).__name__}; "
            "a variable cannot depend on itself or on a later one, as that would be a cycle"
        )


def _names(nodes: Sequence[Plate | Variable]) -> str:
    return ", ".join(node.name for node in nodes)


def _subscript(nodes: Sequence[Plate | Variable]) -> str:
    return f"[{_names(nodes)}]" if nodes else ""
