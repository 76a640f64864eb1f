from dataclasses import replace

import numpy as np
import pytest
from graphs import ALL, PLAIN, assert_same, random_graph
from hypothesis import given, settings
from hypothesis import strategies as st

from factorgraph import CVB0, EP, VMP, GraphError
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
