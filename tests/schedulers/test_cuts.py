from dataclasses import replace

import numpy as np
import pytest
from graphs import ALL, CONTINUOUS, PLAIN, assert_same, continuous_graph, random_chain, random_graph, random_tree
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles import enumerate_exactly

from factorgraph import CVB0, EP, VMP, Graph, GraphError
from factorgraph.blocks import find_blocks
from factorgraph.informed import Informed
from factorgraph.schedulers import Serial, SharedVariables, building, cut

CASES = [(a, kind) for a in (VMP(), EP()) for kind in ALL] + [(CVB0(), kind) for kind in PLAIN]
PASSES = {"max_iterations": 6, "tolerance": 0}


class OnThreads(SharedVariables):
    """The same parts without the cost of starting processes."""

    def plan(self, graph):
        return replace(super().plan(graph), backend="threads")


def compare(kind_of_scheduler, case, seed, data, jobs):
    algorithm, kind = case
    g = random_graph(kind, seed, n=30, k=12, j=70)
    plate = data.draw(st.sampled_from(["worker", "item", *g.plates]))
    scheduler = kind_of_scheduler(plate, n_jobs=jobs, sub_models=data.draw(st.none() | st.integers(2, 9)))
    assert_same(Serial().run(g, algorithm, **PASSES), scheduler.run(g, algorithm, **PASSES))


@settings(max_examples=200)
@given(st.sampled_from(CASES), st.integers(0, 1000), st.data(), st.integers(1, 7), st.sampled_from([3, 2**16]))
def test_any_cut_into_any_number_of_parts_equals_serial(case, seed, data, jobs, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "ENTRIES_PER_CHUNK", chunk)
        patch.setattr(building, "ENTRIES_PER_KEY", 0)
        compare(OnThreads, case, seed, data, jobs)


@settings(max_examples=8)
@given(st.sampled_from(CASES), st.integers(0, 1000), st.data(), st.integers(2, 3))
def test_any_cut_in_processes_equals_serial(case, seed, data, jobs):
    compare(SharedVariables, case, seed, data, jobs)


@settings(max_examples=60)
@given(st.integers(0, 1000), st.data(), st.integers(2, 5), st.sampled_from([VMP(), EP()]), st.sampled_from([3, 2**16]))
def test_any_cut_of_a_chain_or_a_tree_equals_serial(seed, data, jobs, algorithm, chunk):
    g = random_tree(seed) if seed % 3 == 1 and algorithm == EP() else random_chain(seed, learned=True, tokens=40)
    scheduler = OnThreads(data.draw(st.sampled_from(list(g.plates))), n_jobs=jobs, sub_models=jobs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "ENTRIES_PER_CHUNK", chunk)
        patch.setattr(building, "ENTRIES_PER_KEY", 0)
        assume(np.isfinite(enumerate_exactly(g)[0]) if "tag" not in g.variables else True)
        assert_same(Serial().run(g, algorithm, **PASSES), scheduler.run(g, algorithm, **PASSES))


@pytest.mark.parametrize("kind", [kind for kinds in CONTINUOUS.values() for kind in kinds])
@pytest.mark.parametrize(("plate", "schedule"), [("item", "parallel"), ("worker", "parallel"), ("worker", "in-turn")])
def test_any_cut_of_a_continuous_graph_reaches_the_serial_result(kind, plate, schedule):
    g = continuous_graph(kind, n=20)[0]
    cut = OnThreads(plate, n_jobs=3, schedule=schedule).run(g, tolerance=1e-9)
    assert cut.converged
    assert_same(Serial().run(g, tolerance=1e-9), cut, 1e-6)


@pytest.mark.parametrize("kind", ["ratings", "robust", "probit", "regimes", "ordinal"])
def test_a_continuous_graph_runs_in_processes(kind):
    g = continuous_graph(kind, n=20)[0]
    assert_same(Serial().run(g, **PASSES), SharedVariables("item", n_jobs=2).run(g, **PASSES), 1e-7)


@pytest.mark.parametrize("plate", ["row", "a", "b"])
def test_repeated_observations_of_one_sum_stay_pooled_under_a_cut(plate):
    rng, g = np.random.default_rng(0), Graph()
    a, b = g.plate("a", 4), g.plate("b", 3)
    rows = g.plate("row", links={a: rng.integers(4, size=60), b: rng.integers(3, size=60)})
    g.gaussian(
        "y", g.gaussian("x", 0, 1, per=a) + g.gaussian("z", 0, 1, per=b), 1, per=rows, observed=rng.normal(size=60)
    )
    assert_same(Serial().run(g), OnThreads(plate, n_jobs=3, sub_models=3).run(g))


def test_every_part_merges_a_share_of_a_second_latent():
    g = random_graph("groups", 4, n=300, k=120, j=900)
    blocks = find_blocks(g)
    parts = building.build_parts(Informed(g, blocks), VMP(), cut.stacked_cut(g, "item", 3, lambda _: 3)[0], {})
    groups = blocks.of[g.variables["group"]]
    assert [sum(chunk.shape[0] for chunk in part.chunks[groups]) for part in parts] == [40, 40, 40]


@pytest.mark.parametrize(("workers", "expected"), [(1, 1), (4, 2), (5, 3), (102, 11)])
@pytest.mark.parametrize("jobs", [1, 3])
def test_there_are_root_k_sub_models_whatever_the_jobs(workers, expected, jobs):
    assert OnThreads("worker", n_jobs=jobs).run(random_graph("bcc", 0, k=workers)).details["sub_models"] == expected


def test_sub_models_are_balanced_around_a_busy_worker():
    load = np.ones(100)
    load[0] = 99
    assert cut.balance(load, 4).tolist() == [0, 1, 34, 67, 100]


@pytest.mark.parametrize("case", [(VMP(), "words"), (EP(), "words"), (CVB0(), "candidates"), (VMP(), "switch")])
@pytest.mark.parametrize(("plate", "steps"), [("worker", 1), ("worker", 3), ("item", 2)])
def test_visiting_in_turn_reaches_the_same_fixed_point_in_fewer_passes(case, plate, steps):
    algorithm, g = case[0], random_graph(case[1], 4, n=12, k=9, j=30)
    serial = Serial().run(g, algorithm, tolerance=1e-11)
    in_turn = SharedVariables(plate, schedule="in-turn", local_steps=steps).run(g, algorithm, tolerance=1e-11)
    assert_same(serial, in_turn, 1e-7)
    assert in_turn.iterations < serial.iterations


def test_visiting_in_turn_serves_latents_of_two_plates():
    g = random_graph("groups", 4, n=12, k=9, j=30)
    assert SharedVariables("worker", schedule="in-turn").run(g).converged


def test_a_wrong_plate_or_number_of_jobs_is_named():
    with pytest.raises(GraphError, match="'judge'.*worker"):
        SharedVariables("judge").run(random_graph("bcc", 0))
    with pytest.raises(GraphError, match="n_jobs"):
        SharedVariables("worker", n_jobs=0)
