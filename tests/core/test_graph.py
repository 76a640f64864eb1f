import matplotlib
import numpy as np
import pytest
from graphs import ALL, assert_same, continuous_graph, random_graph
from scipy.stats import chisquare

from factorgraph import Diagonal, Gibbs, Graph, GraphError, Known, Switch, TooLarge
from factorgraph.schedulers import Serial

matplotlib.use("agg")


class Parts:
    def __init__(self):
        self.g = g = Graph()
        self.items, self.workers, self.classes = g.plate("item", 3), g.plate("worker", 2), g.plate("class", 2)
        self.votes = g.plate("vote", links={self.items: [0, 1, 2, 2], self.workers: [0, 0, 1, 0]})
        self.share = g.dirichlet("share", over=self.classes)
        self.confusion = g.dirichlet("confusion", over=self.classes, per=(self.workers, self.classes))
        self.truth = g.categorical("truth", self.share, per=self.items)

    def label(self, **options):
        return self.g.categorical("label", self.confusion[self.workers, self.truth], **{"per": self.votes} | options)

    def ambiguous(self):
        pairs = self.g.plate("pair", links={self.votes: [0], self.g.plate("copy", links={self.items: [1]}): [0]})
        self.g.categorical("x", self.confusion[self.workers, self.truth], per=pairs)


MISTAKES = {
    r"observed of 'label' has shape \(3,\).* 4 instances": lambda p: p.label(observed=[0, 1, 0]),
    "observed of 'label' holds 2 at position 3, outside 'class'": lambda p: p.label(observed=[0, 1, 0, 2]),
    "'label' must hold whole numbers": lambda p: p.label(observed=["a", "b", "a", "b"]),
    "link from 'tag' to 'item' holds -1": lambda p: p.g.plate("tag", links={p.items: [0, -1]}),
    "link from 'tag' to 'worker' has shape": lambda p: p.g.plate("tag", links={p.items: [0], p.workers: [0, 1]}),
    "'label' cannot reach 'worker'": lambda p: p.label(per=p.items),
    "'pair' to plate 'item' is ambiguous, through 'vote' and through 'copy'": Parts.ambiguous,
    "cycle": lambda p: p.confusion[p.workers, "label"],
    "prior of 't' must be positive": lambda p: p.g.dirichlet("t", over=p.classes, prior=[1, 0]),
    "prior of 'u' must be positive": lambda p: p.g.dirichlet("u", over=p.classes, per=p.classes, prior=Diagonal(-1)),
    r"prior of 't' has shape \(3,\)": lambda p: p.g.dirichlet("t", over=p.classes, prior=[1, 1, 1]),
    "'t' has no diagonal": lambda p: p.g.dirichlet("t", over=p.classes, per=p.workers, prior=Diagonal(2)),
    "'confusion' needs an index over 'worker'": lambda p: p.confusion[p.truth, p.workers],
    "takes 2 indices, not 0": lambda p: p.g.categorical("x", p.confusion, per=p.votes),
    "already has a table or variable named 'truth'": lambda p: p.g.dirichlet("truth", over=p.classes),
    "'item', belongs to another graph": lambda p: p.g.dirichlet("t", over=Parts().items),
    "weights of 'label' must be finite": lambda p: p.label(observed=[0, 0, 0, 0], weights=[1, 1, -1, 1]),
    "position 1 is not among its candidates": lambda p: p.label(observed=[0, 1, 0, 0], candidates=[[0]] * 4),
    "switch has 1 branches": lambda p: Switch(p.share, p.truth),
    "probabilities over 'class' must lie from 0 to 1, but hold 3": lambda p: Known(p.classes, [3, 7]),
    "over 'class' must lie from 0 to 1, but hold nan": lambda p: Known(p.classes, [np.nan, 1]),
    "must sum to 1 .* but sum to 1.1": lambda p: Known(p.classes, [[0.9, 0.2], [0.1, 0.8]], p.truth),
    "probabilities of 'x' must sum to 1": lambda p: p.g.categorical("x", Known(p.classes, lambda value: 0.3)),
    r"'x' have shape \(2,\), but need \(truth, class\)": lambda p: p.g.categorical(
        "x", Known(p.classes, [0.5, 0.5], p.truth), per=p.items
    ),
    "no link named 'winer'": lambda p: p.g.categorical("x", p.truth.at("winer"), per=p.votes),
    r"say which, as in .at\('a'\)": lambda p: p.g.categorical(
        "x", p.truth, per=p.g.plate("pair", links={"a": (p.items, [0]), "b": (p.items, [1])})
    ),
    "link 'a' of plate 'pair' must be a pair": lambda p: p.g.plate("pair", links={"a": [0, 1, 2]}),
    r"write &, \| and ~": lambda p: p.truth and p.truth,
    "== cannot compare 'truth' with a number": lambda p: p.truth == 1,
    "not a bool": lambda p: p.confusion[p.workers, p.truth == p.items],
    "weights of 'label' must be finite and": lambda p: p.label(
        observed=[0] * 4, weights=np.ma.masked_equal([1, 1, 1, 5], 5)
    ),
    "the given 'truth' holds -1": lambda p: p.g.sample(given={"truth": [0, -1, 0]}),
    "two values, and 'item' has 3": lambda p: p.truth & p.items,
    "transition of 'c' must be": lambda p: p.g.chain("c", p.share, p.share, per=p.votes, within=p.items),
    "precision of 'x' must be positive": lambda p: p.g.gaussian("x", 0, 0),
    "mean of 'x' holds NaN": lambda p: p.g.gaussian("x", np.nan, 1),
    r"mean of 'x' holds an array of shape \(3,\)": lambda p: p.g.gaussian("x", [1, 2, 3], 1, per=p.votes),
    "mean of 'x' uses the Gamma variable 't'": lambda p: p.g.gaussian("x", p.g.gamma("t", 1, 1), 1),
    "precision of 'x' can use only Gamma": lambda p: p.g.gaussian("x", 0, p.g.gaussian("m", 0, 1)),
    "precision of 'x' is a sum": lambda p: p.g.gaussian("x", 0, p.g.gamma("t", 1, 1) + 1),
    "at most two variables, which must differ": lambda p: p.g.gaussian("x", (m := p.g.gaussian("m", 0, 1)) * m, 1),
    "'truth' is not a number": lambda p: p.g.gaussian("x", p.truth, 1, per=p.items),
    "observed of 'x' holds -1 at position 0": lambda p: p.g.gamma("x", 1, 1, observed=-1),
    "observed of 'x' holds inf": lambda p: p.g.gaussian("x", 0, 1, observed=np.inf),
    "cuts of 't' must rise": lambda p: p.g.threshold("t", p.g.gaussian("x", 0, 1), [1, 0]),
    "write g.threshold": lambda p: p.g.gaussian("x", 0, 1) > 0,
    "input of 'x', 'm', belongs to another graph": lambda p: p.g.gaussian("x", Graph().gaussian("m", 0, 1), 1),
    "likelihood 'hint' has shape": lambda p: p.g.likelihood("hint", p.truth, np.zeros((3, 3))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_caught_as_the_graph_is_built_in_the_users_names(message):
    with pytest.raises(GraphError, match=message):
        MISTAKES[message](Parts())


def test_a_graph_prints_and_draws():
    p = Parts()
    p.label(observed=[0, 1, 1, 0])
    assert "label[vote] ~ confusion[worker, truth]: observed" in repr(p.g)
    assert set(p.g.to_networkx().edges) == {("share", "truth"), ("truth", "label"), ("confusion", "label")}
    assert {"truth", "confusion", "vote (4)"} <= {text.get_text() for text in p.g.draw().texts}


def test_continuous_variables_and_chains_print_and_draw():
    g = continuous_graph("regimes")[0]
    assert "y[vote] ~ Gaussian(centre[z] + skill[worker.at(by)], tight[z]): partly observed" in repr(g)
    assert {("z", "y"), ("centre", "y"), ("tight", "y"), ("move", "z")} <= set(g.to_networkx().edges)
    assert {"Chain", "N", "Gamma"} <= {text.get_text() for text in g.draw().texts}


def test_a_run_leaves_the_graph_as_it_was():
    g = random_graph("subtypes", 3)
    assert_same(Serial().run(g), Serial().run(g), 0)


def coin(tosses, prior=1.0):
    g = Graph()
    bias = g.dirichlet("bias", over=g.plate("side", 2), prior=prior)
    g.categorical("toss", bias, per=g.plate("throw", len(tosses)), observed=tosses)
    return Serial().run(g)


def test_a_posterior_serves_as_the_next_prior_and_evidence_multiplies():
    first, whole = coin([0, 1, 1]), coin([0, 1, 1, 1, 0, 1])
    second = coin([1, 0, 1], first["bias"])
    np.testing.assert_allclose(second["bias"].pseudo_counts, whole["bias"].pseudo_counts)
    assert first.log_evidence + second.log_evidence == pytest.approx(whole.log_evidence)


def test_an_unobserved_value_gets_its_predictive_distribution():
    posterior = coin([1, 1, -1])
    np.testing.assert_allclose(posterior["toss"].mean(), [[0, 1], [0, 1], [0.25, 0.75]])
    np.testing.assert_allclose(
        posterior["bias"].interval(0.9),
        [[1 - 0.95 ** (1 / 3), 0.05 ** (1 / 3)], [1 - 0.05 ** (1 / 3), 0.95 ** (1 / 3)]],
    )


def test_a_masked_value_is_unobserved():
    tosses = np.ma.array(np.array([1, 1, 0], np.uint8), mask=[False, False, True])
    np.testing.assert_allclose(coin(tosses)["bias"].pseudo_counts, [1, 3])


@pytest.mark.parametrize("kind", ALL)
def test_predictive_distributions_sum_to_one(kind):
    np.testing.assert_allclose(Serial().run(random_graph(kind, 2)).predictive("label").sum(axis=1), 1)


def test_a_weight_of_two_equals_the_observation_twice():
    twice, weighted = Parts(), Parts()
    weighted.label(observed=[0, 1, 1, 0], weights=[1, 1, 1, 2])
    votes = twice.g.plate("more", links={twice.items: [0, 1, 2, 2, 2], twice.workers: [0, 0, 1, 0, 0]})
    twice.label(per=votes, observed=[0, 1, 1, 0, 0])
    np.testing.assert_allclose(*(Serial().run(p.g)["truth"].mean() for p in (twice, weighted)))


def test_restarts_keep_the_highest_evidence():
    g = random_graph("groups", 4, n=30, k=12, j=90)
    runs = [Serial().run(g, restarts=restarts, max_iterations=3).log_evidence for restarts in (1, 2, 8)]
    assert runs[0] <= runs[1] <= runs[2]
    assert runs[0] < runs[2]


@pytest.mark.parametrize("kind", ["words", "subtypes", "candidates"])
def test_starting_from_the_tables_of_a_run_continues_it(kind):
    g = random_graph(kind, 2, n=20, j=60)
    early = Serial().run(g, max_iterations=3, tolerance=0)
    start = {name: table.counts for name, table in early.tables.items()}
    assert_same(Serial().run(g, start=start, max_iterations=2), Serial().run(g, max_iterations=5, tolerance=0))


def test_samples_follow_given_tables_switches_and_candidates():
    g = Graph()
    items, classes = g.plate("item", 20_000), g.plate("class", 3)
    truth = g.categorical("truth", g.dirichlet("share", over=classes), per=items, candidates=[[0, 2]] * 20_000)
    guess = Known(classes, lambda value: (value == 1) * 1.0)
    g.categorical("label", Switch(g.dirichlet("care", over=g.plate("way", 2)), truth, guess), per=items)
    drawn = g.sample(0, {"share": [0.1, 0.6, 0.3], "care": [0.8, 0.2]})
    np.testing.assert_allclose(np.bincount(drawn["label"]) / 20_000, [0.2, 0.2, 0.6], atol=0.01)
    assert np.all((drawn["label"] == drawn["truth"]) | (drawn["label"] == 1))


def test_simulation_based_calibration_of_gibbs():
    """Talts et al. 2018: a parameter's rank among posterior draws is uniform over data sets drawn from the graph."""

    def graph(labels=None):
        g = Graph()
        sets, classes = g.plate("set", 600), g.plate("class", 2)
        items, workers = (
            g.plate(n, links={sets: np.repeat(np.arange(600), k)}) for n, k in (("item", 8), ("worker", 3))
        )
        item = np.repeat(np.arange(4800), 3)
        votes = g.plate("vote", links={items: item, workers: item // 8 * 3 + np.tile([0, 1, 2], 4800)})
        truth = g.categorical("truth", g.dirichlet("share", over=classes, per=sets)[sets], per=items)
        confusion = g.dirichlet("confusion", over=classes, per=(workers, classes), prior=Diagonal(3, 1))
        g.categorical("label", confusion[workers, truth], per=votes, observed=labels)
        return g

    planted = graph().sample(1)
    observed = graph(planted["label"])
    draws = [Serial().run(observed, Gibbs(1, burn_in=59), max_iterations=60, seed=seed) for seed in range(9)]
    for name, cell in (("share", np.s_[:, 0]), ("confusion", np.s_[::3, 0, 0])):
        ranks = sum(draw[name].sample(seed)[cell] < planted[name][cell] for seed, draw in enumerate(draws))
        assert chisquare(np.bincount(ranks, minlength=10)).pvalue > 0.01


def test_a_graph_beyond_memory_is_refused_with_the_estimate():
    g, rng = Graph(), np.random.default_rng(0)
    items, workers, classes = g.plate("item", 10**5), g.plate("worker", 1000), g.plate("class", 10**6)
    votes = g.plate("vote", links={items: np.arange(10**5), workers: rng.integers(1000, size=10**5)})
    truth = g.categorical("truth", g.dirichlet("share", over=classes), per=items)
    confusion = g.dirichlet("confusion", over=classes, per=(workers, classes), prior=Diagonal(2))
    g.categorical("label", confusion[workers, truth], per=votes, observed=rng.integers(10**6, size=10**5))
    with pytest.raises(TooLarge, match=r"needs about [\d,.]+ GB"):
        Serial().run(g)
