"""Where a run starts when nothing tells a latent's values apart, and how it leaves a point at which two are twins."""

from collections.abc import Iterator, Mapping
from itertools import combinations as pairs
from math import prod

import numpy as np
from scipy.sparse import coo_array

from .blocks import Blocks
from .errors import GraphError
from .expressions import Real, Use
from .factors import times
from .indexing import combinations
from .logs import normalise
from .plates import Plate, Selector, reaches_of
from .posterior import Posterior
from .sources import Known, Row, Switch, Table, components
from .variables import Nodes, Variable, given_to

CLUSTERED = 2000
"""How many instances the starting clusters are found on."""

CLUSTERINGS = 5
"""The best of this many is taken."""

TWINS = 0.02
"""Two values whose instances and table rows differ by less than this are twins."""


def symmetric_latents(graph: Nodes, blocks: Blocks) -> list[Variable]:
    """The latents whose values nothing tells apart, such as groups and topics."""

    def distinguished(latent: Variable) -> bool:
        for node in graph.drawn:
            for draw in node.draws if isinstance(node, Variable) else ():
                for source in components(draw.source):
                    gate = isinstance(draw.source, Switch) and source is draw.source.gate
                    if isinstance(source, Known) and _uses(source.given, node, latent):
                        if not gate or any(isinstance(branch, Known) for branch in components(draw.source)[1:]):
                            return True
                    elif isinstance(source, Row) and node is not latent and _tells_apart(source, node, latent):
                        return True
            for monomial in (monomial for expression in node.inputs for monomial in expression.monomials):
                if any(
                    _uses([selector], node, latent) and options.dtype != bool for selector, options in monomial.picks
                ):
                    return True
                if any(_priors_differ(use, node, latent) for use in monomial.uses):
                    return True
        return False

    return [
        member
        for block in blocks
        for member in block.columns
        if (member.observed is None or member.observed.max() < 0)
        and all(given.variable is not member for given in block.likelihoods)
        and not member.inputs
        and not distinguished(member)
    ]


def starting_beliefs(
    graph: Nodes, blocks: Blocks, given: Mapping[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """``given``, and noise for the other symmetric latents, whose values would otherwise stay identical."""
    unknown = set(given) - {*graph.tables, *graph.variables, *graph.reals}
    if unknown:
        raise GraphError(f"start names {min(unknown)!r}, which is not in the graph")
    symmetric = [
        latent
        for latent in symmetric_latents(graph, blocks)
        if (learned := {node.name for node, _ in _chosen_by(graph, latent)})
        and not given.keys() & {latent.name, *learned}
    ]
    return {**given, **{latent.name: _noise(graph, latent, latent.over.size, None, rng) for latent in symmetric}}


def parted_twins(posterior: Posterior, rng: np.random.Generator) -> dict[str, np.ndarray] | None:
    """A start like the posterior's beliefs, but with twin values told apart. None if there are no twins."""
    graph, start, found = posterior.graph, {}, False
    for latent in (member for block in posterior.blocks for member in block.columns):
        chosen = list(_chosen_by(graph, latent))
        start[latent.name] = beliefs = np.array(posterior[latent].probabilities)
        mass = np.ones(len(beliefs)) @ beliefs
        shares = beliefs[:: len(beliefs) // CLUSTERED + 1] / (mass + 1e-300) * (len(beliefs) // CLUSTERED + 1)
        left = set(np.flatnonzero(mass >= 1).tolist() if chosen and latent.over.size <= 200 else ())
        for a, b in pairs(sorted(left), 2):
            alike = {a, b} <= left and np.abs(shares[:, a] - shares[:, b]).sum() < TWINS
            if alike and all(_same_rows(posterior, node.name, axis, a, b) for node, axis in chosen):
                both = beliefs[:, a] + beliefs[:, b]
                beliefs[:, [a, b]] = both[:, None] * _noise(graph, latent, 2, both, rng)
                left, found = left - {a, b}, True
    return start if found else None


def _same_rows(posterior: Posterior, name: str, axis: int | None, a: int, b: int) -> bool:
    if name not in posterior.tables or axis is None:
        return True
    if prod(posterior.graph.tables[name].shape) > 2**22:
        return False
    means = posterior[name].mean()
    return bool(np.abs(means.take(a, axis) - means.take(b, axis)).max() < TWINS)


def _chosen_by(graph: Nodes, latent: Variable) -> Iterator[tuple[Real | Table, int | None]]:
    """The tables and variables among whose instances a latent chooses, and the axis on which it does."""
    for node in graph.drawn:
        for draw in node.draws if isinstance(node, Variable) else ():
            gated = isinstance(draw.source, Switch) and _uses(draw.source.gate.given, node, latent)
            for row in (source for source in components(draw.source) if isinstance(source, Row)):
                axes = [axis for axis, selector in enumerate(row.given) if _uses([selector], node, latent)]
                direct = [axis if row.given[axis].over is latent.over else None for axis in axes]
                yield from ((row.table, axis) for axis in direct or [None] * gated)
        for monomial in (monomial for expression in node.inputs for monomial in expression.monomials):
            picked = [selector for selector, _ in monomial.picks]
            yield from ((use.node, None) for use in monomial.uses if _uses([*use.given, *picked], node, latent))


def _uses(selectors: list[Selector] | tuple[Selector, ...], child: Variable | Real, latent: Variable) -> bool:
    return any(reach.node is latent for reach in reaches_of(selectors, child.per))


def _tells_apart(row: Row, child: Variable | Real, latent: Variable) -> bool:
    axes = (axis for axis, selector in enumerate(row.given) if _uses([selector], child, latent))
    return any(row.table.prior.tells_apart(row.table, axis) for axis in axes)


def _priors_differ(use: Use, child: Variable | Real, latent: Variable) -> bool:
    arrays = [m.coefficient for expression in use.node.inputs for m in expression.monomials if m.coefficient.ndim]
    arrays += [] if use.node.observed is None else [np.nan_to_num(use.node.observed)]
    axes = [axis for axis, selector in enumerate(use.given) if _uses([selector], child, latent)]
    return any(np.ptp(array.reshape(use.node.shape), axis=axis).any() for array in arrays for axis in axes)


def _noise(
    graph: Nodes, latent: Variable, values: int, mass: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """``(instances, values)`` random beliefs, in which instances with like observations lean the same way.

    Noise that ignored the data would average out over many instances, and leave the tables all but equal.
    """
    size = latent.per.size
    leaning, measured = np.zeros((size, values)), [np.zeros((size, 0))]
    for child in graph.drawn:
        if child.observed is None or child is latent:
            continue
        seen = np.flatnonzero(child.seen if isinstance(child, Real) else child.observed >= 0)
        for reach in (reach for reach in reaches_of(given_to(child), child.per) if reach.node is latent and len(seen)):
            instance = child.per.along(reach.route, seen)
            if isinstance(child, Real):
                measured.append(_measured(child, latent, instance, seen))
            else:
                weight = np.ones(len(seen)) if child.weights is None else child.weights[seen]
                counts = coo_array((weight, (instance, child.observed[seen])), (size, child.over.size))
                leaning += times(counts, rng.normal(size=(child.over.size, values)))
    if (features := np.hstack(measured)).size:
        return 0.01 / values + 0.99 * np.eye(values)[_clusters(features, values, mass, rng)]
    leaning = (leaning - leaning.mean(axis=0)) / (leaning.std(axis=0) + 1e-9) if size else leaning
    return normalise(leaning + np.log(rng.exponential(size=leaning.shape)))


def _measured(child: Real, latent: Variable, instance: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """``(instances, dimensions)`` standardised means of a child's observations."""
    uses = [use for expression in child.inputs for use in expression.uses if _uses(use.given, child, latent)]
    plates = [r for use in uses for r in reaches_of(use.given, child.per) if isinstance(r.node, Plate)]
    key, keys = combinations([(child.per.along(r.route, seen), r.node.size) for r in dict.fromkeys(plates)], len(seen))
    size, values = latent.per.size, np.asarray(child.observed)[seen]
    count = np.bincount(key)
    values = values - (np.bincount(key, values) / count)[key]
    values /= np.sqrt(np.bincount(key, values**2) / count + 1e-300)[key]
    if keys * size > 4 * len(seen):
        key, keys = np.zeros_like(key), 1
    cell = instance * np.int64(keys) + key
    return (np.bincount(cell, values, size * keys) / np.bincount(cell, None, size * keys).clip(1)).reshape(size, keys)


def _clusters(features: np.ndarray, count: int, mass: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """``(instances,)`` the nearest of some centres, found by greedy k-means++ on a sample."""
    from scipy.cluster.vq import kmeans, vq

    sample = features[rng.choice(len(features), CLUSTERED, p=None if mass is None else mass / mass.sum())]
    found = []
    for _ in range(CLUSTERINGS):
        centres, distance = np.zeros((0, sample.shape[1])), np.full(CLUSTERED, 1e300)
        for _ in range(count):
            tried = sample[rng.choice(CLUSTERED, 4, p=(distance + 1e-300) / (distance + 1e-300).sum())]
            nearer = np.minimum(distance, ((sample - tried[:, None]) ** 2).sum(axis=2))
            best = nearer.sum(axis=1).argmin()
            centres, distance = np.vstack([centres, tried[best]]), nearer[best]
        found.append(kmeans(sample, centres, thresh=1e-3))
    return vq(features, min(found, key=lambda result: result[1])[0])[0]
