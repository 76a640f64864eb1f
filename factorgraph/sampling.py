"""Ancestral sampling: data drawn from a graph."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .errors import GraphError
from .indexing import flat_index, index_type
from .priors import dense_prior
from .variables import Known, Nodes, Row, Switch, Variable

CELLS_AT_ONCE = 2**22


def sample(graph: Nodes, rng: np.random.Generator, given: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    """One joint draw, by name: ``(*per, over)`` for a table and ``(per,)`` for a variable."""
    shapes = {name: table.shape for name, table in graph.tables.items()}
    shapes |= {name: (variable.per.size,) for name, variable in graph.variables.items()}
    drawn = {name: np.asarray(value) for name, value in given.items()}
    for name, value in drawn.items():
        if value.shape != shapes.get(name):
            wanted = f"needs shape {shapes[name]}, not {value.shape}" if name in shapes else "is not in the graph"
            raise GraphError(f"the given {name!r} {wanted}")
    for name, table in graph.tables.items():
        if name not in drawn:
            drawn[name] = draw_dirichlet(dense_prior(table.prior, table), rng)
    for name, variable in graph.variables.items():
        if name not in drawn:
            drawn[name] = _draw_variable(variable, drawn, rng)
    return drawn


def draw_dirichlet(pseudo_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One draw for each row."""
    # Gamma(a) = Gamma(a + 1) * U ** (1 / a), in logs, since small pseudo-counts underflow.
    logs = np.log(rng.gamma(pseudo_counts + 1)) - rng.exponential(size=pseudo_counts.shape) / pseudo_counts
    draws = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return draws / draws.sum(axis=-1, keepdims=True)


def _draw_variable(variable: Variable, drawn: Mapping[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    source = variable.source
    if isinstance(source, Row) and variable.candidates is None:
        # With the rows' cumulative sums laid end to end, one search draws every instance.
        size, cumulative = variable.over.size, np.cumsum(drawn[source.table.name].ravel())
        first = flat_index(_indices(source, variable, slice(None), drawn), source.table.shape[:-1]) * size
        low, high = np.append(0, cumulative)[first], cumulative[first + size - 1]
        place = np.searchsorted(cumulative, low + rng.random(variable.per.size) * (high - low), side="right")
        return np.minimum(place - first, size - 1).astype(index_type(size))
    values = np.empty(variable.per.size, index_type(variable.over.size))
    step = max(1, CELLS_AT_ONCE // variable.over.size)
    for start in range(0, len(values), step):
        batch = slice(start, start + step)
        shape = (len(values[batch]), variable.over.size)
        chances = np.broadcast_to(_chances(variable.source, variable, batch, drawn), shape)
        if (candidates := variable.candidates) is not None:
            own = slice(candidates.starts[start], candidates.starts[start + shape[0]])
            allowed = np.zeros(shape, bool)
            allowed[candidates.instance[own] - start, candidates.values[own]] = True
            chances = chances * allowed
        cumulative = np.cumsum(chances, axis=1)
        values[batch] = (cumulative[:, :-1] <= rng.random((shape[0], 1)) * cumulative[:, -1:]).sum(axis=1)
    return values


def _indices(source: Row | Known, child: Variable, batch: slice, drawn: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    reached = [(node, child.per.along(route, batch)) for node, route in map(child.reach, source.given)]
    return [drawn[node.name][at] if isinstance(node, Variable) else at for node, at in reached]


def _chances(
    source: Row | Known | Switch, child: Variable, batch: slice, drawn: Mapping[str, np.ndarray]
) -> np.ndarray:
    """``(batch, over)``, or an array that broadcasts to it."""
    if isinstance(source, Switch):
        gate = _chances(source.gate, child, batch, drawn)
        shares = [gate[..., [b]] * _chances(branch, child, batch, drawn) for b, branch in enumerate(source.branches)]
        return sum(shares[1:], shares[0])
    index = _indices(source, child, batch, drawn)
    if isinstance(source, Known):
        return np.asarray(source.probability(np.arange(source.over.size), *(along[:, None] for along in index)))
    return drawn[source.table.name].reshape(-1, source.over.size)[flat_index(index, source.table.shape[:-1])]
