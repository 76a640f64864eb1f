"""Exact posteriors, straight from a graph's definition: discrete ones by enumeration, Gaussian ones by algebra."""

from collections import Counter
from itertools import product
from math import lgamma, log

import numpy as np
from scipy.special import logsumexp

from factorgraph import Known, Plate, Switch
from factorgraph.priors import dense_prior
from factorgraph.variables import Chain


def enumerate_exactly(g, leaves=False):
    """The log evidence and each latent's (instances, values) marginals. With `leaves`, unobserved leaves count too."""
    slots, states, logs = joint_states(g, leaves)
    evidence = logsumexp(logs) if np.isfinite(logs).any() else -np.inf
    marginals = {v.name: np.zeros((v.per.size, v.over.size)) for v, _ in slots if not isinstance(v, tuple)}
    for state, chance in zip(states, np.exp(logs - evidence) if evidence > -np.inf else 0 * states[:, 0], strict=True):
        for (v, i), value in zip(slots, state, strict=True):
            if not isinstance(v, tuple):
                marginals[v.name][i, value] += chance
    return evidence, marginals


def joint_states(g, leaves=False):
    """Each (variable, instance), every joint value of them, and its log probability with the observations."""
    parents = {p for v in g.variables.values() for p in v.parents} | {h.variable for h in g.likelihoods.values()}
    latents = [v for v in g.variables.values() if leaves or v in parents or isinstance(v, Chain)]
    slots = [(v, i) for v in latents for i in range(v.per.size)]
    ranges = [_values(v, i) for v, i in slots]
    for v in g.variables.values():
        if isinstance(v.source, Switch):
            drawn = [i for i in range(v.per.size) if v in latents or (v.observed is not None and v.observed[i] >= 0)]
            if not isinstance(v.source.gate, Known) or v.source.gate.name != "copy":
                slots += [((v, "branch"), i) for i in drawn]
                ranges += [range(len(v.source.branches))] * len(drawn)
    priors = {table: dense_prior(table.prior, table) for table in g.tables.values()}
    states = list(product(*ranges))
    logs = [_log_joint(g, dict(zip(slots, state, strict=True)), priors) for state in states]
    return slots, np.array(states, int).reshape(len(states), -1), np.array(logs)


def _values(v, i):
    if v.observed is not None and v.observed[i] >= 0:
        return [v.observed[i]]
    return (
        v.candidates.values[v.candidates.starts[i] : v.candidates.starts[i + 1]] if v.candidates else range(len(v.over))
    )


def _log_joint(g, state, priors):
    cells, total = Counter(), 0.0
    for v in g.variables.values():
        for i in range(v.per.size):
            value = state.get((v, i), -1 if v.observed is None else v.observed[i])
            if value < 0:
                continue

            def lookup(reach, i=i):
                at = 0 if reach.route is None else i
                for link in reach.route or ():
                    at = link.indices[at]
                return at if isinstance(reach.node, Plate) else state[reach.node, at]

            source, before = v.source, None
            if isinstance(v, Chain):
                earlier = np.flatnonzero(v.sequence[:i] == v.sequence[i])
                source, before = (source, state[v, earlier[-1]]) if len(earlier) else (v.first, None)
            draws = [(source, value)]
            if isinstance(source, Switch):
                branch = state.get(((v, "branch"), i))
                branch = source.gate.given[0].value(v.per, lookup) if branch is None else branch
                draws = [(source.gate, branch), (source.branches[branch], value)]
            weight = 1 if v.weights is None else v.weights[i]
            for source, drawn in draws:
                index = [before if x is v.over and before is not None else x.value(v.per, lookup) for x in source.given]
                if not isinstance(source, Known):
                    cells[source.table, tuple(map(int, index)), int(drawn)] += weight
                elif chance := source.probability(drawn, *index):
                    total += weight * log(chance)
                elif weight:
                    return -np.inf
    rows = Counter()
    for (table, row, value), count in cells.items():
        total += lgamma(priors[table][row][value] + count) - lgamma(priors[table][row][value])
        rows[table, row] += count
    total -= sum(
        lgamma(priors[t][row].sum() + count) - lgamma(priors[t][row].sum()) for (t, row), count in rows.items()
    )
    for given in g.likelihoods.values():
        v = given.variable
        for i in range(v.per.size):
            total += given.logs[v.candidates.find(i, state[v, i])] if v.candidates else given.logs[i, state[v, i]]
    return total


def conditioned(coupling, constant, precision, values):
    """For x = coupling @ x + constant + noise: the log density of the `values` that are not NaN, then x's moments."""
    spread = np.linalg.inv(np.eye(len(constant)) - coupling)
    mean, covariance, seen = spread @ constant, spread / precision @ spread.T, ~np.isnan(values)
    among, gap = covariance[np.ix_(seen, seen)], values[seen] - mean[seen]
    gain = np.linalg.solve(among, covariance[seen]).T
    evidence = -(gap @ np.linalg.solve(among, gap) + np.linalg.slogdet(2 * np.pi * among)[1]) / 2
    return evidence, mean + gain @ gap, np.diag(covariance - gain @ covariance[seen])
