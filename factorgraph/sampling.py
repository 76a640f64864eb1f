"""Ancestral sampling: data drawn from a graph."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .checks import indices, measurements
from .errors import GraphError
from .expressions import Expression, GammaVariable, GaussianVariable, Real
from .indexing import flat_index, index_type, positions
from .plates import Lookup, Plate, Reach
from .priors import dense_prior
from .sources import Known, Row, Source, Switch
from .variables import Chain, Draw, Nodes, Variable

CELLS_AT_ONCE = 2**22

Drawn = Mapping[str, np.ndarray]


def sample(graph: Nodes, rng: np.random.Generator, given: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    """One joint draw, by name: ``(*per, over)`` for a table and ``(*per,)`` for a variable."""
    shapes = {name: table.shape for name, table in graph.tables.items()}
    shapes |= {node.name: node.shape if isinstance(node, Real) else (node.per.size,) for node in graph.drawn}
    drawn = {name: np.atleast_1d(value) for name, value in given.items()}
    for name, value in drawn.items():
        if value.shape != shapes.get(name):
            wanted = f"needs shape {shapes[name]}, not {value.shape}" if name in shapes else "is not in the graph"
            raise GraphError(f"the given {name!r} {wanted}")
        if name in graph.variables:
            indices(value, f"the given {name!r}", None, graph.variables[name].over, lowest=0)
        elif name in graph.reals:
            measurements(value, name, value.shape, positive=isinstance(graph.reals[name], GammaVariable))
    for name, table in graph.tables.items():
        if name not in drawn:
            drawn[name] = draw_dirichlet(dense_prior(table.prior, table), rng)
    for node in (node for node in graph.drawn if node.name not in drawn):
        inputs = [_evaluate(expression, node.per, drawn) for expression in node.inputs]
        if isinstance(node, GaussianVariable):
            drawn[node.name] = rng.normal(inputs[0], inputs[1] ** -0.5).reshape(node.shape)
        elif isinstance(node, Real):
            drawn[node.name] = rng.gamma(inputs[0], 1 / inputs[1]).clip(np.finfo(float).tiny).reshape(node.shape)
        elif inputs:
            drawn[node.name] = np.sum([cut < inputs[0] for cut in inputs[1:]], axis=0)
        elif isinstance(node, Chain):
            drawn[node.name] = _draw_chain(node, drawn, rng)
        else:
            drawn[node.name] = _draw_values(node.draws[0], drawn, rng)
    return drawn


def draw_dirichlet(pseudo_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One draw for each row."""
    # Gamma(a) = Gamma(a + 1) * U ** (1 / a), in logs, since small pseudo-counts underflow.
    logs = np.log(rng.gamma(pseudo_counts + 1)) - rng.exponential(size=pseudo_counts.shape) / pseudo_counts
    draws = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return draws / draws.sum(axis=-1, keepdims=True)


def _draw_chain(chain: Chain, drawn: Drawn, rng: np.random.Generator) -> np.ndarray:
    """Draw each step from every state at once, and then follow the steps that are taken."""
    first, step = chain.draws
    following = np.empty((chain.per.size, chain.over.size), np.min_scalar_type(chain.over.size))
    following[first.instances] = _draw_values(first, drawn, rng)[:, None]
    for state in range(chain.over.size):
        following[step.instances, state] = _draw_values(
            step, {**drawn, chain.name: np.full(len(chain.per), state)}, rng
        )
    values = [0] * chain.per.size
    for instance, before in enumerate(chain.previous.indices.tolist()):
        values[instance] = following.item(instance, values[before])
    return np.array(values, index_type(chain.over.size))


def _draw_values(draw: Draw, drawn: Drawn, rng: np.random.Generator) -> np.ndarray:
    variable, source, size = draw.variable, draw.source, draw.source.over.size
    instances = positions(draw.instances, variable.per.size)
    if isinstance(source, Row) and variable.candidates is None:
        # With the rows' cumulative sums laid end to end, one search draws every instance.
        cumulative = np.cumsum(drawn[source.table.name].ravel())
        first = _row(source, variable.per, partial(_look_up, variable.per, instances, drawn)) * size
        low, high = np.append(0, cumulative)[first], cumulative[first + size - 1]
        place = np.searchsorted(cumulative, low + rng.random(len(instances)) * (high - low), side="right")
        return np.minimum(place - first, size - 1).astype(index_type(size))
    values, step = np.empty(len(instances), index_type(size)), max(1, CELLS_AT_ONCE // size)
    for start in range(0, len(values), step):
        batch = instances[start : start + step]
        chances = _chances(source, variable, partial(_look_up, variable.per, batch, drawn), drawn)
        chances = np.broadcast_to(chances, (len(batch), size))
        if (candidates := variable.candidates) is not None:
            own = slice(candidates.starts[start], candidates.starts[start + len(batch)])
            allowed = np.zeros(chances.shape, bool)
            allowed[candidates.instance[own] - start, candidates.values[own]] = True
            chances = chances * allowed
        cumulative = np.cumsum(chances, axis=1)
        chance = rng.random((len(batch), 1)) * cumulative[:, -1:]
        values[start : start + step] = (cumulative[:, :-1] <= chance).sum(axis=1)
    return values


def _evaluate(expression: Expression, plate: Plate, drawn: Drawn) -> np.ndarray:
    instances, total = np.arange(plate.size), np.zeros(plate.size)
    lookup = partial(_look_up, plate, instances, drawn)
    for monomial in expression.monomials:
        value = monomial.numbers(plate, instances, lookup)
        for use in monomial.uses:
            value = value * drawn[use.node.name].ravel()[use.instance(plate, lookup)]
        total += value
    return total


def _look_up(plate: Plate, instances: np.ndarray, drawn: Drawn, reach: Reach) -> np.ndarray:
    at = plate.along(reach.route, instances)
    return at if isinstance(reach.node, Plate) else drawn[reach.name][at]


def _row(source: Row, plate: Plate, lookup: Lookup) -> np.ndarray:
    return flat_index([selector.value(plate, lookup) for selector in source.given], source.table.shape[:-1])


def _chances(source: Source, child: Variable, lookup: Lookup, drawn: Drawn) -> np.ndarray:
    """``(instances, over)``, or an array that broadcasts to it."""
    if isinstance(source, Switch):
        gate = _chances(source.gate, child, lookup, drawn)
        shares = [gate[..., [b]] * _chances(branch, child, lookup, drawn) for b, branch in enumerate(source.branches)]
        return sum(shares[1:], shares[0])
    if isinstance(source, Known):
        return source.distributions(child.per, lookup)
    return drawn[source.table.name].reshape(-1, source.over.size)[_row(source, child.per, lookup)]
