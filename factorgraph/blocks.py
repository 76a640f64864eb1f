"""Blocks: latent variables of one plate that meet in a factor, and so are inferred jointly.

A block's beliefs are one ``(rows, width)`` array. Columns are the joint states of its members. A row is an instance,
or one candidate of an instance where a member has its own candidates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from .errors import GraphError
from .graph import Graph
from .indexing import flat_index
from .plates import ONCE, Plate
from .variables import Candidates, Known, Likelihood, Switch, Variable

IMPOSSIBLE = -1e30
"""The log of zero, kept finite so that a zero belief times it is zero."""

WIDEST = 4096
"""Latents with more joint states than this stay apart, under mean field."""


@dataclass(frozen=True, eq=False)
class Block:
    """``members`` in the order of the graph. The block of factors that have no latent has none, and one state."""

    plate: Plate
    members: tuple[Variable, ...]
    likelihoods: tuple[Likelihood, ...] = ()

    @cached_property
    def candidates(self) -> Candidates | None:
        return next((member.candidates for member in self.members if member.candidates), None)

    @cached_property
    def columns(self) -> dict[Variable, np.ndarray]:
        """Each column's value of each member that has no candidates of its own."""
        dense = [member for member in self.members if not member.candidates]
        return dict(zip(dense, (axis.ravel() for axis in np.indices([m.over.size for m in dense])), strict=True))

    @property
    def width(self) -> int:
        return prod(member.over.size for member in self.members if not member.candidates)

    @property
    def rows(self) -> int:
        return len(self.candidates.values) if self.candidates else self.plate.size

    def first_rows(self, instances: np.ndarray) -> np.ndarray:
        """The row at which each instance starts."""
        return self.candidates.starts[instances] if self.candidates else instances

    def projection(self, members: Sequence[Any]) -> np.ndarray | None:
        """``(width, joint states of members)`` zeros and ones that sum the others out; None if there is no need."""
        if list(members) == list(self.columns):
            return None
        sizes = [member.over.size for member in members]
        column = np.broadcast_to(flat_index([self.columns[member] for member in members], sizes), (self.width,))
        return np.eye(prod(sizes))[column]

    def marginal(self, beliefs: np.ndarray, member: Variable) -> np.ndarray:
        """``(instances, values)``, or ``(candidates,)`` for the member that has its own."""
        if member.candidates:
            return beliefs.sum(axis=1)
        beliefs = project(beliefs, self.projection([member]))
        if not self.candidates:
            return beliefs
        return np.column_stack([np.bincount(self.candidates.instance, state, self.plate.size) for state in beliefs.T])

    def spread(self, values: np.ndarray, member: Variable) -> np.ndarray:
        """``(rows, width)`` from values shaped like a member's marginal."""
        if member.candidates:
            return np.broadcast_to(values[:, None], (self.rows, self.width))
        values = values if len(self.columns) == 1 else values[:, self.columns[member]]
        return values[self.candidates.instance] if self.candidates else values

    def offset(self) -> np.ndarray | None:
        """``(rows, width)`` logs of all that is fixed: likelihoods, and observed values of members."""
        logs = [self.spread(np.maximum(given.logs, IMPOSSIBLE), given.variable) for given in self.likelihoods]
        total = sum(logs[1:], logs[0]) if logs else None
        for member in self.members:
            if member.observed is not None:
                own = member.candidates
                seen = member.observed[own.instance] if own else member.observed[:, None]
                excluded = self.spread(
                    (seen >= 0) & (seen != (own.values if own else np.arange(len(member.over)))), member
                )
                # Far below IMPOSSIBLE, so that an observed value stands even against a likelihood of zero.
                total = np.where(excluded, IMPOSSIBLE * 1e10, 0.0 if total is None else total)
        return total

    def start(self, given: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
        """``(rows, width)`` starting beliefs, and ``(rows,)`` where every member has one.

        There the start replaces the first messages. Elsewhere it multiplies them. A member's start may be given for
        each value of its parents in the block: ``(instances, *parents, values)``.
        """
        members = [member for member in self.members if member.name in given]
        if not members:
            return None
        each, complete = [], np.full(self.rows, len(members) == len(self.members))
        for member in members:
            values = np.asarray(given[member.name], float)
            shape = (self.rows,) if member.candidates else (self.plate.size, member.over.size)
            parents = [parent for parent in member.parents if parent in self.columns and not self.candidates]
            if parents and values.shape == (shape[0], *(parent.over.size for parent in parents), member.over.size):
                state = flat_index([self.columns[latent] for latent in (*parents, member)], values.shape[1:])
                values = values.reshape(len(values), prod(values.shape[1:]))[:, state]
            elif values.shape == shape:
                values = self.spread(values, member)
            else:
                raise GraphError(f"the start of {member.name!r} has shape {values.shape}, but needs {shape}")
            if (missing := np.isnan(values[:, 0])).any():
                values, complete = np.where(missing[:, None], 1.0, values), complete & ~missing
            each.append(values)
        return reduce(np.multiply, each), complete


def find_blocks(graph: Graph) -> list[Block]:
    """The graph's blocks in update order: those with candidates, then the larger plates, then the constant one."""
    informed = {parent for variable in graph.variables.values() for parent in variable.parents}
    informed |= {given.variable for given in graph.likelihoods.values()}
    # A variable that nothing depends on is summed out where it is unknown, which is exact.
    latents = [v for v in graph.variables.values() if (v in informed or v.candidates) and not v.fully_observed]
    together: dict[Variable, tuple[Variable, ...]] = {latent: (latent,) for latent in latents}
    for variable in graph.variables.values():
        meeting = [v for v in (*variable.parents, variable) if v in together]
        for first in meeting:
            members = {m for other in meeting if other.per is first.per for m in together[other]}
            if Block(first.per, tuple(members)).width <= WIDEST:
                together.update(dict.fromkeys(members, tuple(v for v in latents if v in members)))
        ragged = [m.name for m in latents if m.candidates and any(m in together[v] for v in meeting)]
        if len(ragged) > 1:
            raise GraphError(f"{variable.name!r} joins {ragged[0]!r} and {ragged[1]!r}; only one may have candidates")
    blocks = [
        Block(members[0].per, members, tuple(g for g in graph.likelihoods.values() if g.variable in members))
        for members in dict.fromkeys(together.values())
    ]
    return [*sorted(blocks, key=lambda block: (not block.candidates, -block.plate.size)), Block(ONCE, ())]


def symmetric_latents(graph: Graph, blocks: Sequence[Block]) -> list[Variable]:
    """The latents whose values nothing tells apart, such as groups and topics."""

    def distinguished(latent: Variable) -> bool:
        for variable in graph.variables.values():
            branches = variable.source.branches if isinstance(variable.source, Switch) else (variable.source,)
            if any(isinstance(branch, Known) and latent in branch.given for branch in branches):
                return True
            for row in variable.rows:
                if any(
                    i is latent and row.table.prior.tells_apart(row.table, axis) for axis, i in enumerate(row.given)
                ):
                    return True
        return False

    return [
        member
        for block in blocks
        for member in block.columns
        if (member.observed is None or member.observed.max() < 0)
        and all(given.variable is not member for given in block.likelihoods)
        and not distinguished(member)
    ]


def starting_beliefs(
    graph: Graph, blocks: Sequence[Block], given: Mapping[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """``given``, and noise for the other symmetric latents, whose values would otherwise stay identical."""
    unknown = set(given) - {*graph.tables, *graph.variables}
    if unknown:
        raise GraphError(f"start names {min(unknown)!r}, which is not in the graph")
    rows = [row for variable in graph.variables.values() for row in variable.rows if row.table.name in given]
    started = {*given, *(index.name for row in rows for index in row.given if isinstance(index, Variable))}
    symmetric = [latent for latent in symmetric_latents(graph, blocks) if latent.name not in started]
    return {**given, **{v.name: rng.exponential(size=(v.per.size, v.over.size)) for v in symmetric}}


def safe_log(values: np.ndarray) -> np.ndarray:
    """Logs that stay finite at zero."""
    return np.log(np.maximum(values, 1e-300, dtype=float))


def project(beliefs: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """Beliefs with some members summed out."""
    return beliefs if projection is None else beliefs @ projection


def lift(message: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """A message about some members, repeated over the others."""
    return message if projection is None else message @ projection.T


def normalise(logs: np.ndarray, instance: np.ndarray | None = None) -> np.ndarray:
    """Softmax over each row of ``logs``, or over all the rows that share an ``instance``."""
    weights, totals = _exponentiate(logs, instance)
    # Subtracting each row's maximum costs more than all the rest, and is rarely needed.
    if not (totals.min(initial=1.0) > 1e-200 and totals.max(initial=1.0) < 1e200):
        top = logs.max(axis=1)
        if instance is not None:
            highest = np.full(instance.max() + 1, -np.inf)
            np.maximum.at(highest, instance, top)
            top = highest[instance]
        weights, totals = _exponentiate(logs - top[:, None], instance)
    weights /= totals[:, None]
    return weights


def normalise_groups(logs: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Softmax of a flat array over the entries that share a ``group``."""
    return normalise(logs[:, None], group)[:, 0]


def _exponentiate(logs: np.ndarray, instance: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):
        weights = np.exp(logs)
        totals = weights @ np.ones(logs.shape[1])
    return weights, totals if instance is None else np.bincount(instance, totals)[instance]
