"""Random small graphs of every structure."""

import numpy as np
from hypothesis import strategies as st

from factorgraph import Diagonal, Graph, Known, Switch, choose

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


def random_distributions(rng, shape, zeros):
    chances = rng.dirichlet(np.full(shape[-1], 0.7), shape[:-1]) + 1e-3
    chances *= (rng.random(shape) >= zeros) | (chances == chances.max(axis=-1, keepdims=True))
    return chances / chances.sum(axis=-1, keepdims=True)


class Forest:
    """Joins instances, and knows which are joined already."""

    def __init__(self, rng):
        self.rng, self.roots = rng, {}

    def root(self, node):
        return self.root(self.roots[node]) if node in self.roots else node

    def parents(self, name, size, pool):
        """For `size` new instances: up to three of the (name, size) `pool`, and links that close no loop."""
        for count in range(min(len(pool) * 2, int(self.rng.integers(4))), -1, -1):
            for _ in range(10):
                chosen = [pool[n] for n in self.rng.integers(max(len(pool), 1), size=count)]
                links, before = [self.rng.integers(own, size=size) for _, own in chosen], dict(self.roots)
                edges = (
                    ((name, i), (p, int(to[i]))) for (p, _), to in zip(chosen, links, strict=True) for i in range(size)
                )
                if all(self.join(*edge) for edge in edges):
                    return [parent for parent, _ in chosen], links
                self.roots = before
        raise AssertionError

    def join(self, a, b):
        a, b = self.root(a), self.root(b)
        return a != b and not self.roots.update({a: b})


def random_tree(seed, zeros=0.0):
    """Known tables, switches and logic on several plates, joined by named links into a forest."""
    rng, g = np.random.default_rng(seed), Graph()
    forest, two, three, budget = Forest(rng), g.plate("two", 2), g.plate("three", 3), 11

    def known(over, given):
        return Known(over, random_distributions(rng, (*(s.over.size for s in given), over.size), zeros), given)

    for n in range(6):
        size, over = int(rng.integers(1, 3)), two if rng.random() < 0.75 else three
        if (budget := budget - size * np.log2(over.size)) < 0:
            break
        names, links = forest.parents(f"v{n}", size, [(v.name, v.per.size) for v in g.variables.values()])
        parents = [g.variables[name] for name in names]
        plate = g.plate(f"p{n}", size, links={f"l{k}": (p.per, links[k]) for k, p in enumerate(parents)})
        given = [parent.at(f"l{k}") for k, parent in enumerate(parents)]
        boolean, form = len(given) > 1 and given[0].over is given[1].over is two, rng.integers(5)
        if form == 0 and given:
            source = Switch(given[0], *(known(over, given[1:]) for _ in range(given[0].over.size)))
        elif form == 1 and boolean:
            source = given[0] & ~given[1]
        elif form == 2 and boolean:
            source = known(over, [given[0] | given[1], *given[2:]])
        elif form == 3 and given and zeros:
            source = given[0]
        else:
            source = known(over, given)
        observed = np.where(rng.random(size) < 0.6, rng.integers(source.over.size, size=size), -1)
        variable = g.categorical(f"v{n}", source, per=plate, observed=observed if rng.random() < 0.6 else None)
        if rng.random() < 0.15:
            g.likelihood(f"hint {n}", variable, rng.normal(size=(size, source.over.size)))
    return g


def random_chain(seed, learned=False, tokens=6, zeros=0.0):
    """Ragged, interleaved sequences, some empty, with blanks, known tags and sometimes a second latent a token."""
    rng, g = np.random.default_rng(seed), Graph()
    states, words, two = g.plate("state", int(rng.integers(2, 4))), g.plate("word", 3), g.plate("two", 2)
    sentence = rng.integers(tokens // 3 + 1, size=tokens)
    sentences = g.plate("sentence", links={two: rng.integers(2, size=tokens // 3 + 1)})
    plate = g.plate("token", links={sentences: sentence if seed % 4 == 0 else np.sort(sentence)})

    def source(name, over, *given):
        chances = random_distributions(rng, (*(s.over.size for s in given), over.size), zeros)
        if not learned:
            return Known(over, chances, given)
        return g.dirichlet(name, over=over, per=[s.over for s in given], prior=0.3 + 6 * chances)[given]

    gold = np.where(rng.random(tokens) < 0.2, rng.integers(states.size, size=tokens), -1) if seed % 2 else None
    transition = source("transition", states, *([two] if seed % 3 == 0 else []), states)
    tag = g.chain("tag", source("first", states), transition, per=plate, within=sentences, observed=gold)
    cause = g.categorical("style", source("styles", two, tag), per=plate) if seed % 5 == 0 and tokens != 6 else tag
    text = np.where(rng.random(tokens) < 0.25, -1, rng.integers(3, size=tokens))
    g.categorical("text", source("usage", words, cause), per=plate, observed=text)
    return g


def random_gaussians(seed, loops=False):
    """A linear Gaussian graph on several plates, and the arguments of `oracles.conditioned` for it."""
    rng, g = np.random.default_rng(seed), Graph()
    sizes = rng.integers(1, 4, 6)
    firsts, forest = np.cumsum([0, *sizes]), Forest(rng)
    coupling, constant = np.zeros((firsts[-1], firsts[-1])), rng.normal(size=firsts[-1]) * 3
    precision, values = np.exp(rng.normal(size=firsts[-1]) * 1.5), np.full(firsts[-1], np.nan)
    for n, size in enumerate(sizes):
        names, links = (Forest(rng) if loops else forest).parents(
            f"x{n}", size, [(f"x{m}", sizes[m]) for m in range(n)]
        )
        own, parents = np.arange(firsts[n], firsts[n + 1]), [g.reals[name] for name in names]
        links = [rng.integers(parent.per.size, size=size) for parent in parents] if loops else links
        plate = g.plate(f"p{n}", size, links={f"l{k}": (p.per, links[k]) for k, p in enumerate(parents)})
        mean = constant[own]
        for k, parent in enumerate(parents):
            weight = rng.normal(size=size if rng.random() < 0.5 else None)
            mean = mean - weight * parent.at(f"l{k}") if k % 2 else parent.at(f"l{k}") / (1 / weight) + mean
            np.add.at(coupling, (own, firsts[int(parent.name[1:])] + links[k]), -weight if k % 2 else weight)
        seen = rng.random() < 0.6
        values[own] = np.where(seen & (rng.random(size) < 0.7), rng.normal(size=size) * 3, np.nan)
        g.gaussian(f"x{n}", mean, precision[own], per=plate, observed=values[own] if seen else None)
    return g, (coupling, constant, precision, values)


CONTINUOUS = {"vmp": ["ratings", "mixture", "robust", "probit", "regimes"], "ep": ["skills", "ordinal", "ability"]}


def continuous_graph(kind, seed=0, n=40, k=7):
    """A model of each continuous concept, on data drawn from itself with some left blank."""
    rng = np.random.default_rng(seed)
    item, worker, rival = np.repeat(np.arange(n), 4), rng.integers(k, size=4 * n), rng.integers(k, size=4 * n)

    def graph(y=None):
        g = Graph()
        items, workers, two = g.plate("item", n), g.plate("worker", k), g.plate("two", 2)
        votes = g.plate("vote", links={items: item, "by": (workers, worker), "against": (workers, rival)})
        quality, skill = g.gaussian("quality", 0, 1, per=items), g.gaussian("skill", 0, 1, per=workers)
        noise, by = g.gamma("noise", 6, 2, per=workers), workers.at("by")
        if kind == "ratings":
            mean = g.gaussian("scale", 1, 10, per=workers)[by] * quality + skill[by]
            g.gaussian("y", mean, noise[by] * g.gamma("trust", 3, 3, per=votes), per=votes, observed=y)
        elif kind in ("mixture", "regimes"):
            share, centre = g.dirichlet("share", over=two, prior=5), g.gaussian("centre", [-2, 2], 1, per=two)
            if kind == "mixture":
                z = g.categorical("z", share, per=items)
            else:
                z = g.chain("z", share, g.dirichlet("move", over=two, per=two, prior=3), per=votes, within=items)
            g.gaussian("y", centre[z] + skill[by], g.gamma("tight", 4, 2, per=two)[z], per=votes, observed=y)
        elif kind == "robust":
            wild = g.categorical("wild", Known(two, [0.9, 0.1]), per=votes)
            g.gaussian("y", quality, choose(wild, [noise[by], 0.01]), per=votes, observed=y)
        elif kind == "probit":
            felt = g.gaussian("felt", skill[by] * quality + g.gaussian("level", 0, 1), 1, per=votes)
            g.threshold("y", felt, [-0.5, 0.5], per=votes, observed=y)
        elif kind == "skills":
            first, second = (g.gaussian(side, skill.at(side), 1, per=votes) for side in ("by", "against"))
            margin = g.gaussian("margin", 0, 4)
            g.threshold("y", first - second, [margin], per=votes, observed=y)
        elif kind == "ordinal":
            cuts = g.gaussian("cuts", [-1, 1], 20, per=(workers, two))
            felt = g.gaussian("felt", quality, noise[by], per=votes)
            g.threshold("y", felt, [cuts[by, 0], cuts[by, 1]], per=votes, observed=y)
        else:
            knows = g.threshold("knows", g.gaussian("edge", skill[by] - quality, 2, per=votes), per=votes)
            answers = g.plate("answer", 3)
            truth = g.categorical("truth", g.dirichlet("share", over=answers, prior=5), per=items)
            g.categorical("y", Switch(knows, Known(answers, [1 / 3] * 3), truth), per=votes, observed=y)
        return g

    planted = graph().sample(seed)
    return graph(np.ma.array(planted["y"], mask=rng.random(4 * n) < 0.1)), planted


def assert_same(a, b, tolerance=1e-9):
    for name in a:
        fields = ["means", "variances"] if name in a.graph.reals else ["probabilities"]
        for field in ["pseudo_counts"] if name in a.tables else fields:
            np.testing.assert_allclose(getattr(a[name], field), getattr(b[name], field), 0, tolerance, err_msg=name)
    for name, path in a.paths.items():
        np.testing.assert_array_equal(path, b.paths[name])
    np.testing.assert_allclose(a.log_evidence or 0, b.log_evidence or 0, rtol=1e-11, atol=tolerance)
