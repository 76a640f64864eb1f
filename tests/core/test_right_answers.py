"""Small discrete graphs whose answers are known, run as a newcomer would run them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from graphs import PLAIN, assert_same, random_graph, random_tree
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import enumerate_exactly

from factorgraph import CVB0, EP, VMP, Exact, Gibbs, Graph, GraphError, Known, Switch
from factorgraph.schedulers import Serial

WEAK, STRONG = np.array([[0.6, 0.4], [0.4, 0.6]]), np.array([[0.9, 0.1], [0.1, 0.9]])
EVERY = [None, VMP(), EP(), CVB0(), Gibbs(), Exact()]
run = Serial().run


def assert_exact(g, algorithm, within=1e-7, **options):
    evidence, marginals = enumerate_exactly(g, leaves=True)
    if evidence == -np.inf:
        with pytest.raises(GraphError, match="impossible"):
            run(g, algorithm, **options)
        return
    posterior = run(g, algorithm, **options)
    assert posterior.converged
    for name, exact in marginals.items():
        np.testing.assert_allclose(posterior[name].mean(), exact, atol=within, err_msg=name)
    assert posterior.log_evidence is None or posterior.log_evidence == pytest.approx(evidence, abs=within)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.4]), st.sampled_from([None, EP(), Exact()]))
def test_ep_equals_enumeration_on_trees(seed, zeros, algorithm):
    assert_exact(random_tree(seed, zeros), algorithm)


@pytest.mark.parametrize("seed", range(12))
def test_gibbs_matches_enumeration_on_known_tables(seed):
    assert_exact(random_tree(seed), Gibbs(2), 0.06, max_iterations=1000)


@pytest.mark.parametrize("kind", PLAIN)
def test_exact_equals_enumeration_with_learned_tables(kind):
    g = random_graph(kind, 5)
    (evidence, marginals), posterior = enumerate_exactly(g), run(g, Exact())
    assert posterior.log_evidence == pytest.approx(evidence)
    np.testing.assert_allclose(posterior["truth"].mean(), marginals["truth"], atol=1e-12)


def star(between, views):
    """A root, a child of it for each view, and those views."""
    g = Graph()
    two, children = g.plate("two", 2), g.plate("child", len(views))
    root = g.categorical("root", Known(two, [0.4, 0.6]))
    child = g.categorical("state", Known(two, between, root), per=children)
    g.categorical("view", Known(two, WEAK, child), per=children, observed=views)
    return g


@pytest.mark.parametrize("algorithm", [None, EP()], ids=repr)
def test_a_tree_of_known_tables_runs_under_ep_and_says_so(algorithm):
    posterior = run(star(STRONG, [0, 0, 0, 1, 1]), algorithm)
    assert posterior["root"].mean()[0, 0] == pytest.approx(0.4793, abs=1e-4)
    assert posterior.algorithm == "ep"
    assert "ep converged" in repr(posterior)


@pytest.mark.parametrize("algorithm", EVERY, ids=repr)
def test_exact_copies_of_a_coin_are_summed_out(algorithm):
    g = Graph()
    two = g.plate("two", 2)
    coin = g.categorical("coin", Known(two, [0.4, 0.6]))
    for n in range(14):
        copy = g.categorical(f"copy {n}", Known(two, np.equal, coin))
        g.categorical(f"view {n}", Known(two, WEAK, copy), observed=[n % 2])
    for graph, name in ((g, "coin"), (star(np.eye(2), [0, 1] * 7), "root")):
        assert run(graph, algorithm)[name].mean()[0, 0] == pytest.approx(0.4)


@pytest.mark.parametrize("algorithm", [VMP(), CVB0(), Gibbs()], ids=repr)
def test_a_constraint_between_two_latents_is_refused_where_it_would_lock(algorithm):
    g = Graph()
    two, coins = g.plate("two", 2), g.plate("coin", 2)
    side = g.categorical("side", Known(two, [0.4, 0.6]), per=coins)
    pair = g.plate("pair", links={"a": (coins, [0]), "b": (coins, [1])})
    g.categorical("differ", side.at("a") ^ side.at("b"), per=pair, observed=[1])
    with pytest.raises(GraphError, match="cannot serve 'differ'.*EP"):
        run(g, algorithm)
    np.testing.assert_allclose(run(g)["side"].mean(), 0.5)


@pytest.mark.parametrize("algorithm", [None, EP(), Gibbs()], ids=repr)
def test_a_loop_and_two_links_to_one_instance(algorithm):
    g = Graph()
    two, coins = g.plate("two", 2), g.plate("coin", 3)
    side = g.categorical("side", Known(two, [[0.4, 0.6], [0.7, 0.3], [0.5, 0.5]], coins), per=coins)
    pairs = g.plate("pair", links={"a": (coins, [0, 1, 2, 1]), "b": (coins, [1, 2, 0, 1])})
    g.categorical("view", Known(two, WEAK, side.at("a") & side.at("b")), per=pairs, observed=[1, 0, 1, 1])
    assert_exact(g, algorithm, 1e-9 if algorithm is None else 0.02)


def test_a_zero_outweighs_any_amount_of_evidence_and_cavities_do_not_underflow():
    g = Graph()
    two, coins = g.plate("two", 2), g.plate("coin", 2)
    side = g.categorical("side", Known(two, [0.5, 0.5]), per=coins)
    g.likelihood("hint", side, [[0, -2000], [-2001, 0]])
    pair = g.plate("pair", links={"a": (coins, [0]), "b": (coins, [1])})
    g.categorical("differ", side.at("a") ^ side.at("b"), per=pair, observed=[0])
    np.testing.assert_allclose(run(g)["side"].mean()[:, 1], 1 / (1 + np.exp(-1)))


@pytest.mark.parametrize("algorithm", EVERY, ids=repr)
def test_an_impossible_observation_is_named(algorithm):
    def graph(effects):
        g = Graph()
        two, rows = g.plate("two", 2), g.plate("row", 2)
        cause = g.categorical("cause", Known(two, [0.3, 0.7]), per=rows)
        for name, (table, observed) in effects.items():
            g.categorical(name, Known(two, table, cause), per=rows, observed=observed)
        return g

    with pytest.raises(GraphError, match="value 1 of 'effect' at position 1 is impossible"):
        run(graph({"effect": ([[1, 0], [1, 0]], [0, 1])}), algorithm)
    with pytest.raises(GraphError, match="'first', 'second' is impossible.*'cause'"):
        run(graph({"first": (np.eye(2), [0, 1]), "second": (np.eye(2), [0, 0])}), algorithm)


@pytest.mark.parametrize("algorithm", [None, Gibbs()], ids=repr)
def test_a_variable_as_a_gate_weighs_two_hypotheses(algorithm):
    g = Graph()
    two, arms = g.plate("two", 2), g.plate("arm", 2)
    patients, works = (
        g.plate("patient", links={arms: [0] * 5 + [1] * 5}),
        g.categorical("works", Known(two, [0.5, 0.5])),
    )
    outcome = Switch(works, g.dirichlet("shared", over=two), g.dirichlet("own", over=two, per=arms)[arms])
    g.categorical("cured", outcome, per=patients, observed=[0, 0, 1, 0, 0, 1, 0, 1, 1, 1])
    assert run(g, algorithm)["works"].mean()[0, 1] == pytest.approx(2772 / (2772 + 900))


@pytest.mark.parametrize("algorithm", [None, VMP()], ids=repr)
def test_a_gate_does_not_shut_a_learned_branch_before_it_has_learned(algorithm):
    g, heads = Graph(), np.repeat([90, 50], 10)
    two, coins = g.plate("two", 2), g.plate("coin", 20)
    tosses, fair = g.plate("toss", links={coins: np.repeat(np.arange(20), 100)}), Known(two, [0.5, 0.5])
    side = Switch(g.categorical("biased", fair, per=coins), fair, g.dirichlet("bias", over=two, per=coins)[coins])
    g.categorical("side", side, per=tosses, observed=(np.arange(100) < heads[:, None]).ravel())
    assert run(g, algorithm)["biased"].mode().tolist() == [1] * 10 + [0] * 10


def test_convergence_waits_for_the_beliefs_where_no_table_moves():
    g = Graph()
    two, last = g.plate("two", 2), None
    for n in range(40):
        plate = g.plate(f"step {n}", links={last.per: [0]}) if n else g.plate("step 0", 1)
        source = Known(two, [[0.99, 0.01], [0.01, 0.99]], last) if n else Known(two, [0.5, 0.5])
        last = g.categorical(f"state {n}", source, per=plate, observed=[1] if n == 39 else None)
    assert run(g)["state 0"].mean()[0, 1] == pytest.approx((1 + 0.98**39) / 2, abs=1e-5)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4])
def test_no_belief_moved_by_the_tolerance_in_the_last_pass(tolerance):
    g = random_graph("bcc", 2, n=300, k=3, j=900)
    last = run(g, tolerance=tolerance)
    before = run(g, max_iterations=last.iterations - 1, tolerance=0)
    assert np.abs(last["truth"].mean() - before["truth"].mean()).max() < tolerance


def test_gibbs_predicts_a_variable_that_is_neither_observed_nor_a_parent():
    g = Graph()
    two = g.plate("two", 2)
    cause = g.categorical("cause", g.dirichlet("share", over=two, prior=[3, 1]))
    g.categorical("effect", g.dirichlet("rows", over=two, per=two, prior=10 * STRONG)[cause])
    assert run(g, Gibbs(), max_iterations=1000)["effect"].mean()[0, 0] == pytest.approx(0.7, abs=0.03)


def test_gibbs_intervals_average_over_samples():
    g = Graph()
    two, people = g.plate("two", 2), g.plate("person", 200)
    ill = g.categorical("ill", g.dirichlet("prevalence", over=two), per=people)
    test = g.dirichlet("test", over=two, per=two, prior=1e7 * np.array([[0.65, 0.35], [0.35, 0.65]]))
    g.categorical("result", test[ill], per=people, observed=np.arange(200) % 2)
    interval = run(g, Gibbs(), max_iterations=4000)["prevalence"].interval(0.9)
    np.testing.assert_allclose(np.array(interval)[:, 0], [0.3075, 0.6925], atol=0.03)


def test_gibbs_predictions_survive_label_switching():
    g = Graph()
    documents, topics, words = g.plate("document", 3), g.plate("topic", 2), g.plate("word", 4)
    tokens = g.plate("token", links={documents: np.r_[np.repeat(range(3), 4), 0]})
    topic = g.categorical("about", g.dirichlet("mix", over=topics, per=documents, prior=0.3)[documents], per=tokens)
    usage = g.dirichlet("usage", over=words, per=topics, prior=0.3)
    g.categorical("text", usage[topic], per=tokens, observed=[0, 0, 1, 1, 2, 2, 3, 3, 0, 1, 2, 3, -1])
    predicted = run(g, Gibbs(), max_iterations=1500)["text"].mean()[-1]
    np.testing.assert_allclose(predicted, [0.384, 0.384, 0.116, 0.116], atol=0.03)


@pytest.mark.parametrize("algorithm", [None, VMP(), EP(), CVB0(), Gibbs()], ids=repr)
def test_rows_with_nothing_observed_teach_nothing(algorithm):
    def fit(blank):
        g = Graph()
        two, rows = g.plate("two", 2), g.plate("row", 3 + blank)
        cause = g.categorical("cause", g.dirichlet("share", over=two), per=rows, observed=[0, 0, 1] + [-1] * blank)
        table = g.dirichlet("rows", over=two, per=two)
        g.categorical("effect", table[cause], per=rows, observed=[0, 0, 1] + [-1] * blank)
        return run(g, algorithm)

    few, many = fit(0), fit(500)
    np.testing.assert_allclose(many["share"].interval(), few["share"].interval(), atol=1e-7)
    assert many.log_evidence == pytest.approx(few.log_evidence)
    assert many["effect"].mean()[3:, 0].mean() == pytest.approx(0.6 * 3 / 4 + 0.4 / 3, abs=0.005)


def views(truth, prior=1.0, gold=None, beside=False):
    rng, g, kinds = np.random.default_rng(0), Graph(), truth.max() + 1
    rows, values, sides = g.plate("row", len(truth)), g.plate("kind", kinds), g.plate("side", 1 + beside)
    hidden = g.categorical("hidden", g.dirichlet("share", over=values), per=rows, observed=gold)
    seen = g.categorical(
        "seen", g.dirichlet("sides", over=sides), per=rows, observed=rng.integers(1 + beside, size=len(truth))
    )
    for n in range(4):
        table = g.dirichlet(f"table {n}", over=values, per=(values, sides), prior=prior)
        view = np.where(rng.random(len(truth)) < 0.85, truth, rng.integers(kinds, size=len(truth)))
        g.categorical(f"view {n}", table[hidden, seen], per=rows, observed=view)
    return g


@pytest.mark.parametrize("seed", range(5))
def test_a_hidden_cause_is_found_beside_an_observed_parent(seed):
    g = views((np.arange(4000) % 4 == 0) * 1, beside=True)
    assert run(g, seed=seed)["share"].mean().min() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("told", ["prior", "gold"])
def test_a_run_parts_two_values_that_nothing_tells_apart_though_a_third_is(told):
    truth, prior = np.arange(1500) % 3, np.ones((3, 1, 3))
    prior[0, 0, 0] = 5
    g = views(truth, prior) if told == "prior" else views(truth, gold=np.where(np.arange(1500) % 30, -1, 0))
    found = run(g)["hidden"].mode()
    assert max(np.mean(found == truth), np.mean(found == -truth % 3)) > 0.95


@pytest.mark.parametrize("together", [0.5, 0.02])
def test_a_block_model_finds_its_communities(together):
    rng, g, (a, b) = np.random.default_rng(0), Graph(), np.triu_indices(90, 1)
    nodes, kinds = g.plate("node", 90), g.plate("kind", 3)
    pairs = g.plate("pair", links={"a": (nodes, a), "b": (nodes, b)})
    kind = g.categorical("of", g.dirichlet("share", over=kinds), per=nodes)
    table = g.dirichlet("rates", over=g.plate("two", 2), per=(kinds, kinds))
    linked = rng.random(len(a)) < np.where(a % 3 == b % 3, together, 0.55 - together)
    g.categorical("linked", table[kind.at("a"), kind.at("b")], per=pairs, observed=linked)
    found = run(g)["of"].mode()
    np.testing.assert_array_equal(found[a] == found[b], a % 3 == b % 3)


def test_vmp_stays_the_choice_where_it_only_learns_tables():
    g = random_graph("bcc", 1, n=30, j=90)
    assert_same(run(g), run(g, VMP()), 0)


def test_gibbs_runs_where_numba_can_write_no_cache():
    script = (
        "import numba.core.caching as c; c.CacheImpl._locator_classes.clear()\n"
        "from graphs import random_graph; from factorgraph import Gibbs; from factorgraph.schedulers import Serial\n"
        "assert Serial().run(random_graph('bcc', 1), Gibbs(1), max_iterations=8).iterations == 8"
    )
    tests = Path(__file__).parents[1]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tests, tests.parent]))}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
