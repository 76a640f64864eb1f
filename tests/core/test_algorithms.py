import json
from pathlib import Path

import numpy as np
import pytest
from graphs import ALL, PLAIN, assert_same, graphs, random_graph
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import enumerate_exactly

from factorgraph import CVB0, EP, VMP, Diagonal, Gibbs, Graph, GraphError
from factorgraph.schedulers import Serial, SharedVariables


def reference_graph(folder):
    item, worker, label = np.loadtxt(folder / "labels.csv", int, delimiter=",", skiprows=1).T
    g = Graph()
    items, workers = g.plate("item", item.max() + 1), g.plate("worker", worker.max() + 1)
    classes, votes = g.plate("class", label.max() + 1), g.plate("vote", links={items: item, workers: worker})
    confusion = g.dirichlet("confusion", over=classes, per=(workers, classes), prior=Diagonal(classes.size, 1))
    truth = g.categorical("truth", g.dirichlet("share", over=classes), per=items)
    g.categorical("label", confusion[workers, truth], per=votes, observed=label)
    return g


@pytest.fixture(params=["tiny", "weather"])
def reference(request):
    if request.param == "tiny":
        return Path(__file__).parents[1] / "reference" / "tiny"
    return request.getfixturevalue("shared") / "reference" / "weather"


@pytest.mark.parametrize("algorithm", [VMP(), EP()], ids=repr)
@pytest.mark.parametrize("scheduler", [Serial(), SharedVariables("worker", n_jobs=2)], ids=["serial", "cut"])
def test_bcc_matches_infer_net(reference, algorithm, scheduler):
    posterior = scheduler.run(reference_graph(reference), algorithm, max_iterations=2000, tolerance=1e-12)
    items, workers = (
        np.loadtxt(reference / f"{algorithm.name}_{kind}.csv", delimiter=",", skiprows=1)
        for kind in ("items", "workers")
    )
    workers = workers[np.lexsort(workers[:, 1::-1].T)]
    summary = json.loads((reference / "summary.json").read_text())[algorithm.name]
    close = {"atol": 1e-6, "rtol": 0}
    np.testing.assert_allclose(posterior["truth"].mean(), items[:, 1:], **close)
    np.testing.assert_allclose(posterior["confusion"].pseudo_counts.reshape(len(workers), -1), workers[:, 2:], **close)
    np.testing.assert_allclose(posterior["share"].pseudo_counts, summary["class_pseudocounts"], **close)
    np.testing.assert_allclose(posterior.log_evidence, summary["log_evidence"], **close)


@settings(max_examples=60)
@given(graphs(j=st.just(4)))
def test_the_elbo_never_falls_and_never_exceeds_the_evidence(g):
    trace = []
    Serial().run(
        g, VMP(), max_iterations=25, tolerance=0, callback=lambda progress: trace.append(progress.log_evidence())
    )
    assert len(trace) == 25
    assert np.all(np.diff(trace) > -1e-9)
    assert trace[-1] <= enumerate_exactly(g)[0] + 1e-9


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("seed", [0, 3])
def test_gibbs_matches_enumeration(kind, seed):
    g = random_graph(kind, seed)
    posterior = Serial().run(g, Gibbs(chains=2, burn_in=50), max_iterations=1200)
    for name, exact in enumerate_exactly(g)[1].items():
        np.testing.assert_allclose(posterior[name].mean(), exact, atol=0.05, err_msg=name)
    assert posterior.details["r_hat"] < 1.05


def test_gibbs_is_seeded_and_chains_give_the_same_in_processes():
    g = random_graph("groups", 1)
    first, other = (Serial().run(g, Gibbs(), max_iterations=20, seed=seed) for seed in (0, 1))
    assert_same(first, SharedVariables("worker", n_jobs=2).run(g, Gibbs(), max_iterations=20))
    assert not np.allclose(first["truth"].mean(), other["truth"].mean())


@pytest.mark.parametrize(("algorithm", "kinds"), [(EP(), ALL), (CVB0(), PLAIN)], ids=["ep", "cvb0"])
def test_leaving_own_counts_out_comes_closer_to_the_exact_posterior_than_vmp(algorithm, kinds):
    errors = []
    for g in (random_graph(kind, seed, n=4, k=5, j=6) for kind in kinds for seed in (2, 4)):
        exact = enumerate_exactly(g)[1]["truth"]
        errors.append([np.abs(Serial().run(g, a)["truth"].mean() - exact).mean() for a in (algorithm, VMP())])
    own, vmp = np.mean(errors, axis=0)
    assert own < 0.03
    assert own < vmp / 2


@given(st.sampled_from(ALL), st.integers(0, 1000), st.sampled_from([VMP(), EP(), CVB0(), Gibbs(chains=1)]))
def test_sparse_and_dense_tables_give_equal_results(kind, seed, algorithm):
    if kind not in (PLAIN if algorithm == CVB0() else ALL):
        with pytest.raises(GraphError, match="cannot serve '(label|z|truth|subtype)'"):
            Serial().run(random_graph(kind, seed), algorithm)
        return
    runs = [Serial().run(random_graph(kind, seed, sparse=s), algorithm, max_iterations=8) for s in (True, False)]
    assert runs[0]["share"].cells.ids is not None
    assert_same(*runs)


@pytest.mark.parametrize("algorithm", [VMP(), EP(), CVB0()], ids=repr)
def test_a_fully_observed_graph_is_exact(algorithm):
    g = Graph()
    g.categorical("toss", g.dirichlet("coin", over=g.plate("side", 2)), per=g.plate("throw", 3), observed=[0, 1, 1])
    posterior = Serial().run(g, algorithm)
    np.testing.assert_allclose(posterior["coin"].pseudo_counts, [2, 3])
    assert posterior.log_evidence == pytest.approx(np.log(1 / 12))


def test_thousands_of_votes_on_an_item_do_not_underflow():
    g = Graph()
    items, classes = g.plate("item", 2), g.plate("class", 2)
    truth = g.categorical("truth", g.dirichlet("share", over=classes), per=items)
    confusion = g.dirichlet("confusion", over=classes, per=classes, prior=Diagonal(2, 1))
    votes = g.plate("vote", links={items: np.repeat([0, 1], 9000)})
    g.categorical("label", confusion[truth], per=votes, observed=np.repeat([0, 1, 1, 0], [6000, 3000] * 2))
    np.testing.assert_allclose(Serial().run(g)["truth"].mean(), np.eye(2), atol=1e-12)
