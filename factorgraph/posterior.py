"""What a run returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .blocks import Blocks, find_blocks
from .by_rows import CELLS_AT_ONCE, added, by_rows, runs_of
from .checks import location
from .continuous.distributions import Gamma, Gaussian
from .continuous.predictions import Belief, Moments, Predictor
from .continuous.weights import Covariance
from .errors import GraphError
from .expressions import Expression, GammaVariable, Real
from .factors import Factor, Incidence
from .graph import Graph
from .indexing import Selection, positions, split
from .informed import Informed
from .logs import lift, normalise, project, row_max, safe_log
from .plates import ONCE, Logic, reaches_of
from .sources import Table
from .tables import Dirichlet
from .variables import Candidates, Variable
from .wiring import scope_of, wire, with_terms

TIE = 1 - 1e-9
"""Probabilities within this ratio are equal but for rounding."""


@dataclass(frozen=True, eq=False)
class Categorical:
    """A variable's posterior over ``size`` values: ``(instances, size)`` probabilities, or one for each candidate."""

    probabilities: np.ndarray
    size: int
    candidates: Candidates | None = None
    best_path: np.ndarray | None = None

    def path(self) -> np.ndarray:
        """``(instances,)`` a chain's most probable values, taken a whole sequence at a time."""
        if self.best_path is None:
            raise GraphError("only a chain has a path, and only under VMP or EP: mode() takes each instance alone")
        return self.best_path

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
            highest = by_rows(row_max, self.probabilities)
            mode, tied = by_rows(_first_and_count, self.probabilities, highest).T.copy()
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


class Draws(Protocol):
    """Joint values of all the latents, from Gibbs or ``Exact``."""

    def __iter__(self) -> Iterator[tuple[float, Sequence[np.ndarray], Mapping[str, Dirichlet]]]:
        """Each one's chance, its values as each block's beliefs, and the tables given those."""


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Mapping[str, Any]):
    """By name, a ``Dirichlet`` for each table, and a ``Categorical``, ``Gaussian`` or ``Gamma`` for each variable.

    Attributes:
        log_evidence: The ELBO under VMP and CVB0, EP's estimate under EP, exact under ``Exact``, and None under Gibbs.
        changes: How far the tables and beliefs moved in each pass.
        details: What the scheduler and the algorithm report, such as ``sub_models`` or ``r_hat``.
        algorithm: The name of the one that ran.
    """

    graph: Graph
    blocks: Blocks
    beliefs: Sequence[np.ndarray]
    tables: Mapping[str, Dirichlet]
    log_evidence: float | None
    iterations: int
    converged: bool
    changes: Sequence[float] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    algorithm: str = "vmp"
    paths: Mapping[str, np.ndarray] = field(default_factory=dict)
    moments: Mapping[str, Moments] = field(default_factory=dict)
    covariance: Covariance = field(default_factory=Covariance)
    draws: Draws | None = None

    def __getitem__(self, name: str | Table | Variable | Real | Expression) -> Any:
        if isinstance(name, Expression):
            return self._expression(name)
        if isinstance(name, Logic):
            raise GraphError(f"{name.name} is not in the graph: add it with g.categorical(name, ...), and run again")
        name = name if isinstance(name, str) else name.name
        if name in self.tables:
            return self.tables[name]
        if name in self.graph.reals:
            node = self.graph.reals[name]
            return _marginals(
                Gamma if isinstance(node, GammaVariable) else Gaussian, self._predictor.belief(node), node.shape
            )
        if name not in self.graph.variables:
            raise KeyError(f"{name!r} is not in the graph, which has {', '.join(self)}")
        variable, own = self.graph.variables[name], None
        if (block := self.blocks.of.get(variable)) is not None:
            probabilities, own = self.blocks[block].marginal(self.beliefs[block], variable), variable.candidates
        elif variable.fully_observed:
            probabilities = np.zeros((variable.per.size, variable.over.size))
        else:
            probabilities = self.predictive(name)
        if variable.observed is not None:
            seen = variable.observed[own.instance] if own else variable.observed[:, None]
            values = own.values if own else np.arange(variable.over.size)
            probabilities = np.where(seen >= 0, seen == values, probabilities)
        path = variable.observed if variable.fully_observed else self.paths.get(name)
        return Categorical(probabilities, variable.over.size, own, path)

    def __iter__(self) -> Iterator[str]:
        return iter([*self.tables, *(node.name for node in self.graph.drawn)])

    def __len__(self) -> int:
        return len(self.tables) + len(self.graph.drawn)

    def __contains__(self, name: object) -> bool:
        return name in self.tables or name in self.graph.variables or name in self.graph.reals

    def predictive(self, name: str, values: ArrayLike | None = None) -> Any:
        """A fresh draw of a variable: ``(instances, over)`` probabilities, or ``(instances,)`` those of ``values``.

        For a Gaussian or Gamma variable, it is the distribution of that family with the draw's mean and variance.
        """
        if name in self.graph.reals:
            node = self.graph.reals[name]
            if values is not None:
                raise GraphError(f"{name!r} is continuous, so its values have no probabilities: leave them out")
            moments = self._predictor.variable(node, slice(None))
            return _marginals(Gamma if isinstance(node, GammaVariable) else Gaussian, moments, node.shape)
        variable = self.graph.variables[name]
        if values is None and variable.inputs:
            return self._predictor.levels(variable)
        if values is None:
            each = [self.predictive(name, np.full(variable.per.size, value)) for value in range(variable.over.size)]
            return np.column_stack(each)
        values = np.asarray(values)
        if values.shape != (variable.per.size,) or not np.all((values >= 0) & (values < variable.over.size)):
            raise GraphError(f"{name!r} needs {variable.per.size} values from 0 to {variable.over.size - 1}")
        if variable.inputs:
            return self.predictive(name)[np.arange(len(values)), values]
        found = np.zeros(len(values))
        for draw in variable.draws:
            for frame in scope_of(draw, self.blocks, values=values).frames(draw.instances, len(variable.rows)):
                factor, entries, total = with_terms(draw, frame), frame.entries, 0.0
                for chance, beliefs, tables in self.draws or [(1.0, self.beliefs, self.tables)]:
                    others = factor.joint_of_others(dict(enumerate(beliefs)))
                    per_key = np.einsum("kos,ko->ks", _chances(factor, tables), others)
                    main = project(beliefs[factor.block], factor.projection)
                    total += chance * np.einsum("es,es->e", per_key[entries.key], main[entries.row])
                found += np.bincount(positions(frame.instances, len(values)), total, len(values))
        return found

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
        beliefs = [by_rows(normalise, logs, out=logs) if b == main else np.ones((1, 1)) for b in range(len(blocks))]
        return replace(self, graph=graph, blocks=blocks, beliefs=beliefs)

    def _held(self, name: str, graph: Graph) -> tuple[Blocks, int, np.ndarray]:
        """The graph's blocks, the one that holds a latent, and the ``(rows, width)`` log joint of its states."""
        blocks = find_blocks(graph, chained=False)
        main = blocks.of.get(graph.variables[name])
        wired = [own for draw, _ in Informed(graph, blocks).draws() for own in wire(draw, blocks)]
        wired = [(factor, entries) for factor, entries in wired if main in factor.blocks]
        if main is None or blocks[main].candidates or graph.reals or any(factor.others for factor, _ in wired):
            raise GraphError(
                f"{name!r} must be a discrete graph's latent that has no candidates and meets no other latent instance"
            )
        block, offset = blocks[main], blocks[main].offset()
        logs = np.zeros((block.rows, block.width)) if offset is None else np.array(offset)
        for factor, entries in wired:
            _add_messages(logs, entries, lift(safe_log(_chances(factor, self.tables)[:, 0]), factor.projection))
        return blocks, main, logs

    @cached_property
    def _predictor(self) -> Predictor:
        nodes = list(self.graph.reals.values())
        return Predictor(self.blocks, self.beliefs.__getitem__, nodes, self._known, self.covariance)

    def _known(self, node: Real) -> Moments:
        """The observed values, what the run found, and NaN for the rest."""
        mean, variance = self.moments.get(node.name, np.full((2, node.per.size), np.nan))
        if node.observed is None:
            return mean, variance
        return np.where(node.seen, node.observed, mean), np.where(node.seen, 0, variance)

    def _expression(self, expression: Expression) -> Gaussian:
        """A sum of Gaussian variables, on the first plate of the graph from which all that it uses is reached."""
        if any(self.graph.reals.get(use.node.name) is not use.node for use in expression.uses):
            raise GraphError(f"{expression!r} uses a variable of another graph")
        sizes = {m.coefficient.size for m in expression.monomials} - {1}
        for plate in (ONCE, *self.graph.plates.values()):
            try:
                reaches_of(expression.given, plate)
            except GraphError:
                continue
            if sizes <= {plate.size}:
                fitted = location(expression, (plate.size,), "the expression")
                return _marginals(Gaussian, self._predictor.expression(fitted, plate), (plate.size,))
        raise GraphError(f"no plate of the graph has one instance for each value of {expression!r}")

    def __repr__(self) -> str:
        state = "converged" if self.converged else "stopped"
        evidence = "" if self.log_evidence is None else f", log evidence {self.log_evidence:.6g}"
        return f"<Posterior of {', '.join(self)}: {self.algorithm} {state} after {self.iterations} passes{evidence}>"


def _first_and_count(probabilities: np.ndarray, highest: np.ndarray) -> np.ndarray:
    best = probabilities >= highest[:, None] * TIE
    return np.column_stack([best.argmax(axis=1), best @ np.ones(best.shape[1], np.float32)]).astype(np.int32)


def _add_messages(logs: np.ndarray, entries: Incidence, by_key: np.ndarray) -> None:
    runs = runs_of(len(logs), CELLS_AT_ONCE * 4 // logs.shape[1])

    def add(run: tuple[slice, Selection]) -> int:
        rows, own = run
        logs[rows] += entries.part(own, entries.row[own] - rows.start, rows.stop - rows.start).to_rows(by_key)
        return 0

    added(add, list(zip(runs, split(entries.row, np.array([0, *(run.stop for run in runs)])), strict=True)))


def _chances(factor: Factor, tables: Mapping[str, Dirichlet]) -> np.ndarray:
    """The factor's probabilities on its grid, with tables at their means."""
    own = [(tables[term.table], term.cells) for term in factor.terms]
    means = [table.mean(*np.unravel_index(cells, table.cells.table.shape)) for table, cells in own]
    return reduce(np.add, factor.branch_chances(means))


def _marginals(family: Any, belief: Belief, shape: tuple[int, ...]) -> Any:
    return family(belief.mean.reshape(shape), belief.variance.reshape(shape))
