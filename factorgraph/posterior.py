"""What a run returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .blocks import Block, find_blocks, lift, normalise, project, safe_log
from .errors import GraphError
from .graph import Graph
from .tables import Dirichlet
from .variables import Candidates, Table, Variable
from .wiring import Factor, blocks_of, factor_instances, wire

TIE = 1 - 1e-9
"""Probabilities within this ratio are equal but for rounding."""


@dataclass(frozen=True, eq=False)
class Categorical:
    """A variable's posterior over ``size`` values: ``(instances, size)`` probabilities, or one for each candidate."""

    probabilities: np.ndarray
    size: int
    candidates: Candidates | None = None

    def mean(self) -> np.ndarray:
        """``(instances, size)`` probabilities, zero outside an instance's candidates."""
        if self.candidates is None:
            return self.probabilities
        dense = np.zeros((len(self.candidates.starts) - 1, self.size))
        dense[self.candidates.instance, self.candidates.values] = self.probabilities
        return dense

    def mode(self) -> np.ndarray:
        """``(instances,)`` the lowest of the most probable values, or -1 where there is no candidate."""
        return self.top()[0]

    def top(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``(instances,)`` the mode, its probability, and how many values have that probability but for rounding."""
        own = self.candidates
        instances = len(self.probabilities) if own is None else len(own.starts) - 1
        mode = np.full(instances, self.size, np.int32)
        highest = np.zeros(instances)
        tied = np.zeros(instances, np.int32)
        if own is None:
            for column in self.probabilities.T:
                np.maximum(highest, column, out=highest)
            for value in reversed(range(self.size)):
                best = self.probabilities[:, value] >= highest * TIE
                mode[best] = value
                tied += best
        else:
            np.maximum.at(highest, own.instance, self.probabilities)
            best = self.probabilities >= highest[own.instance] * TIE
            np.minimum.at(mode, own.instance[best], own.values[best])
            tied += np.bincount(own.instance[best], minlength=instances)
        return np.where(tied > 0, mode, -1), highest, tied

    def at(self, instance: np.ndarray, value: np.ndarray) -> np.ndarray:
        """The probability of each (instance, value) pair."""
        if self.candidates is None:
            return self.probabilities.ravel().take(instance * np.int64(self.size) + value)
        return np.append(self.probabilities, 0)[self.candidates.find(instance, value)]


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Mapping[str, Any]):
    """A ``Dirichlet`` for each table and a ``Categorical`` for each variable, by name.

    Attributes:
        log_evidence: The ELBO under VMP and CVB0, EP's estimate under EP, and None under Gibbs.
        changes: How far the tables moved in each pass.
        details: What the scheduler and the algorithm report, such as ``sub_models`` or ``r_hat``.
    """

    graph: Graph
    blocks: Sequence[Block]
    beliefs: Sequence[np.ndarray]
    tables: Mapping[str, Dirichlet]
    log_evidence: float | None
    iterations: int
    converged: bool
    changes: Sequence[float] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str | Table | Variable) -> Any:
        name = name if isinstance(name, str) else name.name
        if name in self.tables:
            return self.tables[name]
        if name not in self.graph.variables:
            raise KeyError(f"{name!r} is not in the graph, which has {', '.join(self)}")
        variable = self.graph.variables[name]
        held = [(block, own) for block, own in zip(self.blocks, self.beliefs, strict=True) if variable in block.members]
        if held:
            probabilities, own = held[0][0].marginal(held[0][1], variable), variable.candidates
        elif variable.fully_observed:
            probabilities, own = np.zeros((variable.per.size, variable.over.size)), None
        else:
            probabilities, own = self.predictive(name), None
        if variable.observed is not None:
            seen = variable.observed[own.instance] if own else variable.observed[:, None]
            values = own.values if own else np.arange(variable.over.size)
            probabilities = np.where(seen >= 0, seen == values, probabilities)
        return Categorical(probabilities, variable.over.size, own)

    def __iter__(self) -> Iterator[str]:
        return iter([*self.tables, *self.graph.variables])

    def __len__(self) -> int:
        return len(self.tables) + len(self.graph.variables)

    def __contains__(self, name: object) -> bool:
        return name in self.tables or name in self.graph.variables

    def predictive(self, name: str, values: ArrayLike | None = None) -> np.ndarray:
        """A fresh draw of a variable: ``(instances, over)`` probabilities, or ``(instances,)`` those of ``values``."""
        variable = self.graph.variables[name]
        if values is None:
            each = [self.predictive(name, np.full(variable.per.size, value)) for value in range(variable.over.size)]
            return np.column_stack(each)
        values = np.asarray(values)
        if values.shape != (variable.per.size,) or not np.all((values >= 0) & (values < variable.over.size)):
            raise GraphError(f"{name!r} needs {variable.per.size} values from 0 to {variable.over.size - 1}")
        factor, entries = wire(variable, self.blocks, slice(None), values)
        per_key = np.einsum("kos,ko->ks", self._chances(factor), factor.joint_of_others(dict(enumerate(self.beliefs))))
        beliefs = project(self.beliefs[factor.block], factor.projection)
        per_entry = np.einsum("es,es->e", per_key[entries.key], beliefs[entries.row])
        return per_entry if entries.source is None else np.bincount(entries.source, per_entry, variable.per.size)

    def log_joint(self, name: str, graph: Graph | None = None) -> np.ndarray:
        """``(instances, values)`` the log probability of each value of a latent together with its observations.

        Tables are held at their means. ``graph`` may be the same model on other data, which this then classifies.
        """
        graph = self.graph if graph is None else graph
        blocks, main, logs = self._held(name, graph)
        values = blocks[main].columns[graph.variables[name]]
        return np.column_stack([reduce(np.logaddexp, logs.T[values == value]) for value in np.unique(values)])

    def classified(self, name: str, graph: Graph) -> Posterior:
        """The posterior of the same model on other data, where ``name`` is its one block of latents.

        Tables are held at their means, and learn nothing from those data.
        """
        blocks, main, logs = self._held(name, graph)
        if any(block.members for block in blocks if block is not blocks[main]):
            raise GraphError(f"every latent must be inferred together with {name!r}")
        beliefs = [normalise(logs) if b == main else np.ones((1, 1)) for b in range(len(blocks))]
        return replace(self, graph=graph, blocks=blocks, beliefs=beliefs)

    def _held(self, name: str, graph: Graph) -> tuple[list[Block], int, np.ndarray]:
        """The graph's blocks, the one that holds a latent, and the ``(rows, width)`` log joint of its states."""
        blocks, latent = find_blocks(graph), graph.variables[name]
        main = next((b for b, block in enumerate(blocks) if latent in block.columns and not block.candidates), None)
        joined = {variable: blocks_of(variable, blocks) for variable in graph.variables.values()}
        if main is None or any(main in own and len(own) > 1 for own in joined.values()):
            raise GraphError(f"{name!r} must be a latent that has no candidates and meets no latent of another plate")
        block, offset = blocks[main], blocks[main].offset()
        logs = np.zeros((block.rows, block.width)) if offset is None else np.array(offset)
        for variable in (variable for variable, own in joined.items() if own == [main]):
            factor, entries = wire(variable, blocks, factor_instances(variable, blocks))
            logs += entries.to_rows(lift(safe_log(self._chances(factor)[:, 0]), factor.projection))
        return blocks, main, logs

    def _chances(self, factor: Factor) -> np.ndarray:
        """The factor's probabilities on its grid, with tables at their means."""
        tables = [(self.tables[term.table], term.cells) for term in factor.terms]
        means = [table.mean(*np.unravel_index(cells, table.cells.table.shape)) for table, cells in tables]
        return reduce(np.add, factor.branch_chances(means))

    def __repr__(self) -> str:
        state = "converged" if self.converged else "stopped"
        evidence = "" if self.log_evidence is None else f", log evidence {self.log_evidence:.6g}"
        return f"<Posterior of {', '.join(self)}: {state} after {self.iterations} passes{evidence}>"
