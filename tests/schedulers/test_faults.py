import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest
from graphs import assert_same, continuous_graph, random_chain, random_graph

from factorgraph import CVB0, EP, VMP, Gibbs, Graph, Known, Switch
from factorgraph.schedulers import Cluster, Serial, SharedVariables

PASSES = {"max_iterations": 12, "tolerance": 0}
CASES = [(VMP(), "words"), (VMP(), "candidates and groups"), (EP(), "bcc"), (CVB0(), "groups")]
CASES += [(EP(), "two others"), (VMP(), "regimes"), (EP(), "chain"), (EP(), "ability"), (EP(), "ordinal")]


def graph(kind):
    if kind in ("regimes", "ability", "ordinal"):
        return continuous_graph(kind, n=20)[0]
    if kind == "chain":
        return random_chain(5, learned=True, tokens=60)
    return random_graph(kind, 4, n=40, k=12, j=150)


def once_at(iteration, action):
    done = []

    def callback(progress):
        if progress.iteration == iteration and not done:
            done.append(action())

    return callback, done


def joblib_processes(parent=None):
    return [child for child in psutil.Process(parent).children() if "popen_loky" in " ".join(child.cmdline())]


@pytest.mark.parametrize(("algorithm", "kind"), [*CASES[1:3], (EP(), "ability")])
def test_a_killed_process_costs_time_and_not_the_result(algorithm, kind):
    others = joblib_processes()
    callback, done = once_at(5, lambda: next(p for p in joblib_processes() if p not in others).kill())
    posterior = SharedVariables("worker", n_jobs=2).run(graph(kind), algorithm, callback=callback, **PASSES)
    assert done
    assert posterior.details["backend"] == "processes"
    assert_same(posterior, Serial().run(graph(kind), algorithm, **PASSES))


@pytest.mark.parametrize(("algorithm", "kind"), CASES)
@pytest.mark.parametrize("plate", ["worker", "item"])
def test_dask_equals_serial(dask_client, algorithm, kind, plate):
    plate = {"worker": "token", "item": "sentence"}[plate] if kind == "chain" else plate
    posterior = Cluster(dask_client, plate).run(graph(kind), algorithm, **PASSES)
    assert posterior.details["jobs"] == 2
    assert posterior.details["bytes_per_pass"] > 0
    assert_same(posterior, Serial().run(graph(kind), algorithm, **PASSES))


def test_gibbs_chains_run_on_dask(dask_client):
    g = graph("bcc")
    assert_same(Cluster(dask_client, "item").run(g, Gibbs(2), **PASSES), Serial().run(g, Gibbs(2), **PASSES))


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_killed_dask_worker_costs_time_and_not_the_result(dask_client, seconds):
    g, pids = graph("candidates and groups"), dask_client.run(os.getpid)
    callback, done = once_at(5, lambda: os.kill(max(pids.values()), signal.SIGKILL))
    posterior = Cluster(dask_client, "worker").run(g, callback=callback, checkpoint_seconds=seconds, **PASSES)
    dask_client.wait_for_workers(2, timeout=60)
    assert done
    assert_same(posterior, Serial().run(g, **PASSES))


@pytest.mark.parametrize(("algorithm", "kind"), CASES)
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, algorithm, kind):
    def interrupt():
        raise KeyboardInterrupt

    options = {"checkpoints": tmp_path, "checkpoint_seconds": 0, **PASSES}
    with pytest.raises(KeyboardInterrupt):
        Serial().run(graph(kind), algorithm, callback=once_at(7, interrupt)[0], **options)
    seen = []
    resumed = Serial().run(graph(kind), algorithm, callback=lambda progress: seen.append(progress.iteration), **options)
    assert seen == list(range(7, 13))
    assert_same(resumed, Serial().run(graph(kind), algorithm, **PASSES), 0)


def test_other_data_do_not_resume_from_a_checkpoint(tmp_path):
    Serial().run(graph("bcc"), checkpoints=tmp_path, checkpoint_seconds=0, **PASSES)
    other = random_graph("bcc", 4, n=40, k=12, j=151)
    assert_same(Serial().run(other, checkpoints=tmp_path, **PASSES), Serial().run(other, **PASSES), 0)


def test_other_numbers_in_an_expression_do_not_resume_from_a_checkpoint(tmp_path):
    def line(x):
        g = Graph()
        g.gaussian("y", g.gaussian("slope", 0, 1) * x, g.gamma("noise", 1, 1), per=g.plate("n", 3), observed=[1, 2, 4])
        return g

    Serial().run(line([1, 2, 3]), checkpoints=tmp_path, checkpoint_seconds=0, **PASSES)
    seen = []
    Serial().run(line([3, 2, 1]), checkpoints=tmp_path, callback=seen.append, **PASSES)
    assert len(seen) == 12


def test_another_known_distribution_does_not_resume_from_a_checkpoint(tmp_path):
    def mixture(heads):
        g = Graph()
        sides = g.plate("side", 2)
        coins = [Known(sides, lambda side, p=p: np.where(side, p, 1 - p)) for p in (heads, 0.5)]
        g.categorical("toss", Switch(g.dirichlet("which", over=sides), *coins), per=g.plate("n", 3), observed=[1, 1, 0])
        return g

    Serial().run(mixture(0.9), checkpoints=tmp_path, checkpoint_seconds=0, **PASSES)
    assert_same(Serial().run(mixture(0.1), checkpoints=tmp_path, **PASSES), Serial().run(mixture(0.1), **PASSES), 0)


def test_with_no_room_for_mapped_files_the_parts_run_on_threads(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    posterior = SharedVariables("worker", n_jobs=2).run(graph("bcc"), **PASSES)
    assert posterior.details["backend"] == "threads"
    assert_same(posterior, Serial().run(graph("bcc"), **PASSES))


def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    script = (
        "from graphs import random_graph\n"
        "from factorgraph.schedulers import SharedVariables\n"
        "say = lambda progress: progress.iteration == 2 and print(flush=True)\n"
        "SharedVariables('worker', 2).run(random_graph('bcc', 1), max_iterations=10**8, tolerance=0, callback=say)"
    )
    tests = Path(__file__).parents[1]
    env = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(map(str, [tests, tests.parent]))}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as run:
        run.stdout.readline()
        children = joblib_processes(run.pid)
        assert len(children) == 2
        assert list(tmp_path.iterdir())
        os.killpg(run.pid, signal.SIGINT)
        assert run.communicate(timeout=30)[1].count(b"KeyboardInterrupt") == 1
    assert not any(child.is_running() for child in children)
    assert not list(tmp_path.iterdir())
