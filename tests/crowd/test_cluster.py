import os
import signal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import assert_equal_results, in_parts

from factorgraph.crowd import InputError, Simulation, aggregate, aggregate_partitions, load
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


@pytest.mark.parametrize(("model", "form"), [("auto", "csv"), ("mace", "parquet")])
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


def test_partitions_survive_a_killed_worker(dask_client, parts, tmp_path):
    aggregate_partitions(parts, tmp_path / "out", dask_client, callback=kill_one_in_pass_three(dask_client), **PASSES)
    dask_client.wait_for_workers(2, timeout=60)
    assert_close(load(tmp_path / "out"), aggregate(parts, **PASSES))


def test_gold_and_texts_inside_an_exports_parts_count_on_dask(dask_client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = CROWD["labels"].to_pandas().merge(CROWD["items"].to_pandas())
    export = pd.DataFrame({"INPUT:text": rows.text, "OUTPUT:result": rows.label, "ASSIGNMENT:worker_id": rows.worker})
    export["GOLDEN:result"] = np.where(rows["item"] == "i7", "dog", None)
    in_parts(export, tmp_path / "parts", "csv")
    summary = aggregate_partitions("parts", "out", dask_client)
    assert summary["partitions"] == 2
    assert load("out").labels.label[rows.text[rows["item"] == "i7"].iloc[0]] == "dog"
    assert "text" in load("out").fit.evidence
    assert_equal_results(load("out"), aggregate("parts"), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "keywords", "said"),
    [
        ("label", {"model": "bcc", "algorithm": "gibbs", "max_iterations": 20}, "The algorithm Gibbs"),
        ("label", {"model": "ctm-lsg"}, "belong to no item"),
        ("label", {"model": "truthfinder"}, "The model truthfinder"),
        ("label", {"label_column": ["label", "worker"], "worker_column": "judge"}, "questions"),
        *((kind, {"kind": kind}, f"The kind {kind}") for kind in ("rating", "multi", "pair", "span")),
    ],
)
def test_what_cannot_be_split_runs_on_one_dask_worker_and_says_so(dask_client, kind, keywords, said, tmp_path):
    table = Simulation(600, kind=kind).tables()["labels"].to_pandas()
    table = table.assign(judge=table.worker) if "worker_column" in keywords else table
    parts, passes = in_parts(table, tmp_path / "parts"), []
    summary = aggregate_partitions(parts, tmp_path / "out", dask_client, callback=passes.append, **keywords)
    assert f"{said}" in str(summary)
    assert "one Dask worker held all the data" in str(summary)
    assert passes or "truthfinder" in said
    pd.testing.assert_frame_equal(load(tmp_path / "out").labels, aggregate(parts, **keywords).labels)


def test_bad_input_on_a_dask_worker_is_one_line_and_leaves_nothing(dask_client, tmp_path):
    parts = in_parts(CROWD["labels"].to_pandas().replace({"w3": ""}), tmp_path / "parts", "csv")
    with pytest.raises(InputError, match=r"\d.csv, row \d+: the worker id is blank"):
        aggregate_partitions(parts, tmp_path / "out", dask_client)
    assert os.listdir(tmp_path) == ["parts"]
