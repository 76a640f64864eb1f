"""Blocks: latent variables of one plate that meet in a factor, and so are inferred jointly.

A block's beliefs are one ``(rows, width)`` array. Columns are the joint states of its members. A row is an instance,
or one candidate of an instance where a member has its own candidates.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from .errors import GraphError
from .indexing import flat_index
from .logs import IMPOSSIBLE, project
from .plates import ONCE, Plate, Reach, reaches_of
from .sources import Known
from .variables import Candidates, Chain, Likelihood, Nodes, Variable, given_to, parents_of

WIDEST = 4096
"""Latents with more joint states than this stay apart."""

LOGIC = 256
"""A function of latents with more joint states than this stays a variable, so that its children's grids stay small."""


@dataclass(frozen=True, eq=False)
class Block:
    """``members`` in the order of the graph. The block of factors that have no latent has none, and one state."""

    plate: Plate
    members: tuple[Variable, ...]
    likelihoods: tuple[Likelihood, ...] = ()
    chain: Chain | None = None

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
        if [own for own in members if own.over.size > 1] == [own for own in self.columns if own.over.size > 1]:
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
        values = values if self.width == values.shape[1] else values[:, self.columns[member]]
        return values[self.candidates.instance] if self.candidates else values

    def offset(self) -> np.ndarray | None:
        """``(rows, width)`` logs of all that is fixed: likelihoods, and observed values of members."""
        logs = [self._hint(given) for given in self.likelihoods]
        total = sum(logs[1:], logs[0]) if logs else None
        for member in self.members:
            if member.observed is not None:
                own = member.candidates
                seen = member.observed[own.instance] if own else member.observed[:, None]
                excluded = self.spread(
                    (seen >= 0) & (seen != (own.values if own else np.arange(len(member.over)))), member
                )
                total = np.where(excluded, IMPOSSIBLE, 0.0 if total is None else total)
        return total

    def _hint(self, given: Likelihood) -> np.ndarray:
        variable, logs = given.variable, np.maximum(given.logs, IMPOSSIBLE)
        if variable in self.members or variable.observed is None:
            return self.spread(logs, variable)
        seen = np.arange(variable.per.size), variable.observed
        return logs[variable.candidates.find(*seen) if variable.candidates else seen].sum().reshape(1, 1)

    def start(self, given: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
        """``(rows, width)`` starting beliefs, and ``(rows,)`` where every member has one.

        There the start replaces the first messages. Elsewhere it multiplies them. A member's start may be given for
        each value of its parents in the block: ``(instances, *parents, values)``.
        """
        members = [member for member in self.members if member.name in given]
        if not members:
            return None
        each, complete = [], np.full(self.rows, all(own in members or own.over.size == 1 for own in self.members))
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


class Blocks(tuple[Block, ...]):
    """A graph's blocks in update order. A latent parent that is in none is a function of its own parents."""

    @cached_property
    def of(self) -> dict[Variable, int]:
        """Each member's block."""
        return {member: b for b, block in enumerate(self) for member in block.members}

    def computed(self, node: object) -> bool:
        """Whether an index is such a function."""
        return isinstance(node, Variable) and not node.fully_observed and node not in self.of


def find_blocks(graph: Nodes, *, keep_logic: bool = False, chained: bool = True) -> Blocks:
    """The graph's blocks: those with candidates, then chains, then the larger plates, then the constant one.

    Args:
        keep_logic: Whether a function of latents of several plates stays a variable. Replacing it could make a loop.
        chained: Whether a chain is inferred whole, and not an instance at a time.
    """
    variables = graph.variables.values()
    hinted = {given.variable for given in graph.likelihoods.values()}
    used = {parent for node in graph.drawn for parent in parents_of(node)} | hinted
    computed: set[Variable] = set()
    for variable in (v for v in variables if v in used and v not in hinted and _is_function(v)):
        reaches = [r for r in expanded(reaches_of(given_to(variable), variable.per), computed.__contains__) if _open(r)]
        if prod(r.over.size for r in reaches) <= LOGIC and not (keep_logic and len({r.route for r in reaches}) > 1):
            computed.add(variable)
    # A variable that nothing depends on is summed out where it is unknown, which is exact.
    latents = [v for v in variables if v in used or v.candidates or isinstance(v, Chain)]
    together: dict[Variable, tuple[Variable, ...]]
    together = {v: (v,) for v in latents if not v.fully_observed and v not in computed}
    place = {variable: number for number, variable in enumerate(variables)}
    for node in graph.drawn:
        reaches = expanded(reaches_of(given_to(node), node.per), computed.__contains__) + [Reach(node, ())]
        meeting = [reach for reach in reaches if reach.node in together]
        for route in dict.fromkeys(reach.route for reach in meeting):
            members = {member for reach in meeting if reach.route == route for member in together[reach.node]}
            if _may_join(members):
                together.update(dict.fromkeys(members, tuple(sorted(members, key=place.__getitem__))))
        ragged = list(dict.fromkeys(m.name for reach in meeting for m in together[reach.node] if m.candidates))
        if len(ragged) > 1:
            raise GraphError(f"{node.name!r} joins {ragged[0]!r} and {ragged[1]!r}; only one may have candidates")

    def block(plate: Plate, members: tuple[Variable, ...], hinted: Container[Variable]) -> Block:
        chain = next((member for member in members if isinstance(member, Chain) and chained), None)
        return Block(plate, members, tuple(g for g in graph.likelihoods.values() if g.variable in hinted), chain)

    blocks = [block(members[0].per, members, members) for members in dict.fromkeys(together.values())]
    blocks.sort(key=lambda b: (not b.candidates, 1 if b.chain is None else -place[b.chain], -b.plate.size))
    return Blocks([*blocks, block(ONCE, (), hinted - together.keys())])


def conflict(graph: Nodes, latents: Sequence[Variable]) -> str:
    """The error for observations that leave some latents no possible value."""
    seen = [v.name for v in graph.variables.values() if v.observed is not None and (v in latents or not v.rows)]
    seen = seen or [v.name for v in graph.variables.values() if v.observed is not None]
    seen += [name for name, given in graph.likelihoods.items() if given.logs.min(initial=0) == -np.inf]
    observed, left = (
        ", ".join([*map(repr, own[:6]), *["..."] * (len(own) > 6)]) for own in (seen, [v.name for v in latents])
    )
    return f"what is observed of {observed} is impossible" + f": it leaves no value for {left}" * bool(left)


def expanded(reaches: Iterable[Reach], computed: Callable[[Any], bool]) -> list[Reach]:
    """The distinct reaches, with each computed variable replaced by what it is computed from."""
    found: list[Reach] = []
    for reach in reaches:
        if computed(reach.node):
            own = reaches_of(given_to(reach.node), reach.node.per)
            found += expanded((parent.after(reach.route) for parent in own), computed)
        else:
            found.append(reach)
    return list(dict.fromkeys(found))


def _open(reach: Reach) -> bool:
    return isinstance(reach.node, Variable) and not reach.node.fully_observed


def _is_function(variable: Variable) -> bool:
    """Whether its parents' values settle its own."""
    if not isinstance(variable.source, Known) or isinstance(variable, Chain) or variable.observed is not None:
        return False
    if any(node.candidates for node in (variable, *variable.parents)):
        return False
    chances, whole = variable.listed(variable.source)
    return whole and bool(np.all(np.count_nonzero(chances, axis=-1) == 1))


def _may_join(members: set[Variable]) -> bool:
    chains = [member for member in members if isinstance(member, Chain)]
    if chains and (len(chains) > 1 or any(m.candidates or m in chains[0].parents for m in members)):
        return False
    return prod(member.over.size for member in members if not member.candidates) <= WIDEST
