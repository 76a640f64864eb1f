"""Random starting beliefs that follow the data, for a latent whose values nothing else tells apart."""

import numpy as np
from scipy.sparse import coo_array

from .expressions import Real
from .factors import times
from .indexing import combinations
from .logs import normalise
from .plates import Plate, Reach, reaches_of
from .variables import Nodes, Variable, given_to

CLUSTERED = 2000
"""How many instances the starting clusters are found on."""

CLUSTERINGS = 10
"""The best of this many is taken."""

POWER_STEPS = 20
"""The steps that find the leading directions of a network."""


def leanings(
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
        ends = [reach for reach in reaches_of(given_to(child), child.per) if reach.node is latent and len(seen)]
        for reach in ends[:1]:
            instance = child.per.along(reach.route, seen)
            if len(ends) > 1:
                measured.append(_network(child, ends, seen, values, rng))
            elif isinstance(child, Real):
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
    uses = [use for expression in child.inputs for use in expression.uses]
    chosen = [own for own in (reaches_of(use.given, child.per) for use in uses) if latent in (r.node for r in own)]
    plates = [reach for own in chosen for reach in own if isinstance(reach.node, Plate)]
    key, keys = combinations([(child.per.along(r.route, seen), r.node.size) for r in dict.fromkeys(plates)], len(seen))
    size, values = latent.per.size, np.asarray(child.observed)[seen]
    count = np.bincount(key)
    values = values - (np.bincount(key, values) / count)[key]
    values /= np.sqrt(np.bincount(key, values**2) / count + 1e-300)[key]
    if keys * size > 4 * len(seen):
        key, keys = np.zeros_like(key), 1
    cell = instance * np.int64(keys) + key
    return (np.bincount(cell, values, size * keys) / np.bincount(cell, None, size * keys).clip(1)).reshape(size, keys)


def _network(
    child: Variable | Real, ends: list[Reach], seen: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """``(instances, count)`` where each lies along the leading directions of what is observed between pairs."""
    size, values = ends[0].node.per.size, np.asarray(child.observed)[seen]
    values = values if isinstance(child, Real) else rng.normal(size=child.over.size)[values]
    a, b = (child.per.along(end.route, seen) for end in ends[:2])
    pairs = coo_array((np.tile(values - values.mean(), 2), (np.append(a, b), np.append(b, a))), (size, size))
    directions = rng.normal(size=(size, count))
    for _ in range(POWER_STEPS):
        directions = times(pairs, np.linalg.qr(directions)[0])
    return directions / (directions.std() + 1e-300)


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
