"""The joint probability of all the latents' values with the tables integrated out, which Gibbs and ``Exact`` share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np

from ..blocks import Blocks
from ..errors import GraphError
from ..factors import Factor, Incidence, Term
from ..informed import Informed
from ..logs import log_of
from ..memory import require_memory
from ..tables import Dirichlet, Place, TableState
from ..wiring import wire
from .gibbs_wiring import Links, link

BYTES_PER_ENTRY = 160


@dataclass(frozen=True, eq=False)
class Weighed:
    """A factor with points that count in no one cell. Each has a log weight, in its ``span`` of all such weights.

    Attributes:
        places: For each term, its table's number and its place there.
        varies: Whether the weights depend on tables, and so change from sweep to sweep.
    """

    factor: Factor
    span: slice
    places: Sequence[tuple[int, Place]]
    varies: bool

    def branches(self, chances: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each branch's probability on the grid, from those of the tables' stored cells."""
        return self.factor.branch_chances([chances[table][cells] * self.varies for table, (cells, _) in self.places])


@dataclass(frozen=True, eq=False)
class Joint:
    """A compiled graph. ``offsets`` is each state's fixed log weight.

    Attributes:
        sampled: The tables that cannot be integrated out, because a switch's own gate is drawn from one, or they meet
            such a table in a factor.
    """

    links: Links
    tables: Sequence[TableState]
    offsets: np.ndarray
    weighed: Sequence[Weighed]
    sampled: frozenset[int]

    @classmethod
    def of(cls, informed: Informed, algorithm: str) -> tuple[Joint, list[tuple[Factor, Incidence]]]:
        graph, blocks = informed.graph, informed.blocks
        for node in (node for node in graph.drawn if node.inputs):
            raise GraphError(f"{algorithm} cannot serve {node.name!r}, which is continuous: use VMP or EP")
        wired = [own for draw, passive in informed.draws() for own in wire(draw, blocks, passive)]
        require_memory(BYTES_PER_ENTRY * sum(len(entries.row) for _, entries in wired), f"running {algorithm}")
        places: dict[Term, tuple[int, Place]] = {}
        names, tables = list(graph.tables), []
        for number, (name, table) in enumerate(graph.tables.items()):
            reaching = [term for factor, _ in wired for term in factor.terms if term.table == name]
            state, found = TableState.reached_by(table, reaching)
            tables.append(state)
            places |= {term: (number, place) for term, place in zip(reaching, found, strict=True)}
        active = [factor for factor, _ in wired if not factor.passive]
        sampled = {term.table for factor in active if not _counts_once(factor) for term in factor.terms}
        for factor in (factor for _ in names if sampled for factor in active):
            met = {term.table for term in factor.terms}
            sampled |= met if met & sampled else set()

        weighed: list[Weighed] = []
        starts, cells = [0, *accumulate(table.cells.size for table in tables)], []
        for factor, _ in wired:
            varies = factor.passive or any(term.table in sampled for term in factor.terms)
            first, own = weighed[-1].span.stop if weighed else 0, [places[term] for term in factor.terms]
            points = np.arange(np.prod(factor.shape)) + first + starts[-1]
            if varies or not factor.plain:
                weighed.append(Weighed(factor, slice(first, first + len(points)), own, varies))
            for terms, known in zip(factor.branches, factor.known, strict=True):
                for term in () if varies else terms:
                    cell = starts[own[term][0]] + factor.terms[term].to_grid(own[term][1][0], (-1,))
                    points = cell if known is None else np.where(known.ravel() > 0, cell, points)
            cells.append(points)
        offsets = [np.zeros((b.rows, b.width)) if (offset := b.offset()) is None else offset for b in blocks]
        links = link(blocks, wired, cells, [table.cells for table in tables])
        return cls(links, tables, flat(offsets), weighed, frozenset(map(names.index, sampled))), wired

    @property
    def spans(self) -> list[slice]:
        """Where each table's cells lie among all."""
        return spans([table.cells.size for table in self.tables])

    def log_weights(self, chances: Sequence[np.ndarray], earlier: np.ndarray | None = None) -> np.ndarray:
        """Those of all weighed factors, given the tables' probabilities. The ``earlier`` ones that are fixed stand."""
        return flat(
            [
                log_of(reduce(np.add, own.branches(chances))) if earlier is None or own.varies else earlier[own.span]
                for own in self.weighed
            ]
        )

    def log_fixed(self, states: np.ndarray, taken: np.ndarray, weights: np.ndarray) -> float:
        """The log joint probability but for the tables', from each latent's state and how often each point is taken."""
        starts = self.links.state_starts
        total = self.offsets[(starts[:-1] + states)[starts[1:] > starts[:-1]]].sum()
        return float(total + sum(taken[own.span] @ weights[own.span] for own in self.weighed if not own.factor.passive))


@dataclass(frozen=True, eq=False)
class States:
    """``(draws, latents)`` joint ``states`` with their ``chances``, and each table's ``(draws, cells)`` counts."""

    blocks: Blocks
    chances: np.ndarray
    states: np.ndarray
    tables: Mapping[str, Dirichlet]

    def __iter__(self) -> Iterator[tuple[float, Sequence[np.ndarray], Mapping[str, Dirichlet]]]:
        each = {name: table.components() for name, table in self.tables.items()}
        latents = spans([block.plate.size for block in self.blocks])
        for chance, states in zip(self.chances, self.states, strict=True):
            beliefs = [np.zeros((block.rows, block.width)) for block in self.blocks]
            for block, own, span in zip(self.blocks, beliefs, latents, strict=True):
                first = block.first_rows(np.arange(block.plate.size + 1)).astype(np.int64) * block.width
                own.ravel()[(first[:-1] + states[span])[first[1:] > first[:-1]]] = 1
            yield chance, beliefs, {name: next(components)[1] for name, components in each.items()}


def flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays end to end."""
    return np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)])


def spans(sizes: Sequence[int]) -> list[slice]:
    """Where arrays of these sizes lie, end to end."""
    return [slice(a, b) for a, b in pairwise(accumulate(sizes, initial=0))]


def _counts_once(factor: Factor) -> bool:
    """Whether each point that takes a table's cell takes that one alone."""
    if factor.plain or not factor.terms:
        return True
    if any(known is None or len(terms) > 1 for terms, known in zip(factor.branches, factor.known, strict=True)):
        return False
    knowns = [known for terms, known in zip(factor.branches, factor.known, strict=True) if terms and known is not None]
    return all(np.all((known == 0) | (known == 1)) for known in knowns)
