"""Random small graphs of every structure, and their exact posteriors by enumeration."""

from collections import Counter
from itertools import product
from math import lgamma, log

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp

from factorgraph import Diagonal, Graph, Known, Switch, Variable
from factorgraph.priors import dense_prior

SINGLE = ["bcc", "words", "candidates", "subtypes", "topics", "tokens"]
COUPLED = ["groups", "candidates and groups", "candidates and subtypes", "hierarchy", "two others"]
PLAIN = SINGLE + COUPLED
ALL = [*PLAIN, "switch", "switch on candidates"]


def graphs(kinds=ALL, **options):
    return st.builds(random_graph, st.sampled_from(kinds), st.integers(0, 10**6), **options)


def random_graph(kind, seed, n=3, k=2, j=7, sparse=None, weighted=True):
    rng, g = np.random.default_rng(seed), Graph()
    c = int(rng.integers(2, 4))
    topics, classes, two = g.plate("topic", 2), g.plate("class", c), g.plate("two", 2)
    items, workers = g.plate("item", links={topics: rng.integers(2, size=n)}), g.plate("worker", k)
    item, label = rng.integers(n, size=j), rng.integers(c, size=j)
    votes = g.plate("vote", links={items: item, workers: rng.integers(k, size=j)})
    gold = np.where(rng.random(n) < 0.2, rng.integers(c, size=n), -1) if seed % 2 else None
    candidates = None
    if "candidates" in kind:
        extra = rng.integers(c, size=n) if gold is None else np.maximum(gold, 0)
        candidates = [[*label[item == i], extra[i]] for i in range(n)]

    def table(name, over, *per, prior=None):
        prior = rng.uniform(0.3, 3, [p.size for p in (*per, over)]) if prior is None else prior
        return g.dirichlet(name, over=over, per=per, prior=prior, sparse=sparse)

    def binary(name, per):
        return g.categorical(name, table(f"{name} share", two), per=per)

    share = table("share", classes, topics)[topics] if kind == "topics" else table("share", classes)
    truth = g.categorical("truth", share, per=items, observed=gold, candidates=candidates)
    if seed % 3 == 0:
        g.likelihood("hint", truth, rng.normal(size=len(truth.candidates.values) if candidates else (n, c)))
    diagonal = Diagonal(rng.uniform(1, 4), rng.uniform(0.5, 1))
    if kind == "two others":
        mood = g.categorical("mood", table("mood share", two))
        source = table("confusion", classes, two, two, classes)[binary("group", workers), mood, truth]
    elif "groups" in kind:
        source = table("confusion", classes, two, classes, prior=diagonal)[binary("group", workers), truth]
    elif "subtypes" in kind:
        subtype = g.categorical("subtype", table("mix", two, classes)[truth], per=items)
        source = table("confusion", classes, workers, classes, two, prior=diagonal)[workers, truth, subtype]
    elif "switch" in kind:
        near = Known(classes, lambda given, true: (given == (true + 1) % c) * 1.0, (truth,))
        gate = table("skill", g.plate("way", 3), workers)[workers]
        source = Switch(gate, truth, near, table("guess", classes, workers)[workers])
    else:
        source = table("confusion", classes, workers, classes, prior=diagonal)[workers, truth]
    weights = rng.choice([0.5, 1, 2], j) if weighted and seed % 5 == 0 and "switch" not in kind else None
    missing = np.where(rng.random(j) < 0.1, -1, label)
    g.categorical("label", source, per=votes, observed=missing, weights=weights)
    if kind in ("words", "tokens", "hierarchy"):
        size = 2 * n if kind == "words" else n
        vocabulary, tokens = g.plate("word", 4), g.plate("token", links={items: rng.integers(n, size=size)})
        if kind == "words":
            usage = table("usage", vocabulary, classes)[truth]
        else:
            mix = table("mix", two, items)[items] if kind == "tokens" else table("mix", two, classes)[truth]
            usage = table("usage", vocabulary, two)[g.categorical("z", mix, per=tokens)]
        g.categorical("text", usage, per=tokens, observed=rng.integers(4, size=size))
    return g


def enumerate_exactly(g):
    """The log evidence and each latent's (instances, values) marginals, straight from the graph's definition."""
    parents = {p for v in g.variables.values() for p in v.parents}
    latents = [v for v in g.variables.values() if v in parents]
    slots = [(v, i) for v in latents for i in range(v.per.size)]
    ranges = [_values(v, i) for v, i in slots]
    for v in g.variables.values():
        if isinstance(v.source, Switch):
            slots += [((v, "branch"), i) for i in np.flatnonzero(v.observed >= 0)]
            ranges += [range(len(v.source.branches))] * int((v.observed >= 0).sum())
    priors = {table: dense_prior(table.prior, table) for table in g.tables.values()}
    states = list(product(*ranges))
    logs = np.array([_log_joint(g, dict(zip(slots, state, strict=True)), priors) for state in states])
    evidence = logsumexp(logs)
    marginals = {v.name: np.zeros((v.per.size, v.over.size)) for v in latents}
    for state, chance in zip(states, np.exp(logs - evidence), strict=True):
        for (v, i), value in zip(slots, state, strict=True):
            if isinstance(v, Variable):
                marginals[v.name][i, value] += chance
    return evidence, marginals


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
            value = state[v, i] if (v, i) in state else v.observed[i]
            if value < 0:
                continue
            draws = [(v.source, value)]
            if isinstance(v.source, Switch):
                branch = state[(v, "branch"), i]
                draws = [(v.source.gate, branch), (v.source.branches[branch], value)]
            for source, drawn in draws:
                index = [
                    state[x, v.per.follow(x.per)[i]] if isinstance(x, Variable) else v.per.follow(x)[i]
                    for x in source.given
                ]
                if not isinstance(source, Known):
                    cells[source.table, tuple(index), drawn] += 1 if v.weights is None else v.weights[i]
                elif chance := source.probability(drawn, *index):
                    total += log(chance)
                else:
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


def assert_same(a, b, tolerance=1e-9):
    for name in a:
        field = "pseudo_counts" if name in a.tables else "probabilities"
        np.testing.assert_allclose(
            getattr(a[name], field), getattr(b[name], field), rtol=0, atol=tolerance, err_msg=name
        )
    np.testing.assert_allclose(a.log_evidence or 0, b.log_evidence or 0, rtol=1e-11, atol=tolerance)
