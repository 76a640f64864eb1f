import os
import signal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import assert_equal_results, rules

from factorgraph.crowd import Simulation, aggregate, aggregate_partitions, load
from factorgraph.crowd.cli import commands

PASSES = {"max_iterations": 8, "tolerance": 0}
CROWD = Simulation(3000).tables()


def assert_close(a, b):
    assert_equal_results(a, b, atol=1e-9)


def kill_one_in_pass_three(client):
    victims = [max(client.run(os.getpid).values())]
    return lambda progress: progress.iteration == 3 and victims and os.kill(victims.pop(), signal.SIGKILL)


@pytest.mark.parametrize("model", ["bcc", "bccwords", "ctm-lsg", "auto"])
def test_dask_equals_serial_with_a_worker_killed_mid_run(dask_client, model):
    job = {"labels": CROWD["labels"], "items": CROWD["items"], "model": model, **PASSES}
    on_dask = aggregate(**job, cluster=dask_client, callback=kill_one_in_pass_three(dask_client))
    dask_client.wait_for_workers(2, timeout=60)
    assert on_dask.summary["backend"] == "dask"
    assert_close(on_dask, aggregate(**job, n_jobs=1))


@pytest.fixture
def parts(tmp_path):
    """Items lie scattered over the files, with a repeat, a blank, and a spelling that only one file has."""
    rows = CROWD["labels"].to_pandas().sample(frac=1, random_state=0)
    rows.iloc[:40, 2] = rows.iloc[:40, 2].str.upper()
    rows = pd.concat([rows, rows[:3], pd.DataFrame({"item": ["idle"], "worker": "w0", "label": ""})])
    (tmp_path / "parts").mkdir()
    for number, piece in enumerate(np.array_split(np.arange(len(rows)), 3)):
        rows.iloc[piece].to_parquet(tmp_path / "parts" / f"{number}.parquet", index=False)
    return tmp_path / "parts"


@pytest.mark.parametrize(("model", "form"), [("bcc", "csv"), ("mace", "parquet")])
def test_partitions_give_the_files_of_one_machine(dask_client, parts, tmp_path, model, form):
    flags = ["--model", model, "--format", form, "--max-iterations", "8", "--tolerance", "0"]
    for name, more in ("one", []), ("many", ["--cluster", dask_client.scheduler.address]):
        run = CliRunner().invoke(commands, ["aggregate", str(parts), "--out", str(tmp_path / name), *flags, *more])
        assert run.exit_code == 0, run.output
    assert "read and written on the Dask workers" in run.output
    for table in ("labels", "probabilities", "workers", "confusion"):
        one, many = (getattr(pd, f"read_{form}")(tmp_path / name / f"{table}.{form}") for name in ("one", "many"))
        pd.testing.assert_frame_equal(one, many, atol=1e-9, rtol=0)
    one, many = load(tmp_path / "one"), load(tmp_path / "many")
    assert_close(one, many)
    assert one.summary["reading"] == many.summary["reading"]
    assert_close(one.update(CROWD["labels"]), many.update(CROWD["labels"]))


def test_partitions_weigh_one_sided_sources_as_one_machine_does(dask_client, tmp_path):
    (tmp_path / "parts").mkdir()
    rules(np.random.default_rng(0))[0].to_parquet(tmp_path / "parts" / "0.parquet", index=False)
    summary = aggregate_partitions(tmp_path / "parts", tmp_path / "out", dask_client, **PASSES)
    assert (summary["partitions"], len(summary["one_sided_sources"])) == (2, 8)
    assert_close(load(tmp_path / "out"), aggregate(tmp_path / "parts", model="bcc", **PASSES))


def test_partitions_survive_a_killed_worker(dask_client, parts, tmp_path):
    aggregate_partitions(parts, tmp_path / "out", dask_client, callback=kill_one_in_pass_three(dask_client), **PASSES)
    dask_client.wait_for_workers(2, timeout=60)
    assert_close(load(tmp_path / "out"), aggregate(parts, model="bcc", **PASSES))
