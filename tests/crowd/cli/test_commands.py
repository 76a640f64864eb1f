import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from factorgraph.crowd import aggregate
from factorgraph.crowd.cli import commands

INPUTS = Path(__file__).parents[2] / "inputs"
EXPORTS = sorted(path for path in (INPUTS / "exports").iterdir() if path.name != "expected.csv")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, *paths, succeeds=True):
    done = CliRunner().invoke(commands, [*line.split(), *map(str, paths)], catch_exceptions=False)
    assert (done.exit_code == 0) == succeeds, done.output
    return done.output


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def labels_both_ways(path, model="auto"):
    run(f"aggregate --model {model} --format parquet --out out", path)
    written = pd.read_parquet("out/labels.parquet").set_index("item")
    pd.testing.assert_frame_equal(written, aggregate(path, model=model).labels)
    return written


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.name)
@pytest.mark.parametrize("model", ["auto", "vote"])
def test_each_export_gives_the_expected_labels(path, model):
    assert labels_both_ways(path, model).label.to_dict() == dict(table(INPUTS / "exports" / "expected.csv").to_numpy())


@pytest.mark.parametrize("model", ["auto", "vote"])
@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "looks_missing": {"007": "NA", "7": "None"},
        "blank_labels": {"x": "cat", "y": "", "z": "dog"},
        "repeated_vote": {"x": "cat", "y": "dog", "z": "cat"},
        "column_names_as_labels": {"x": "label", "y": "worker", "z": "item"},
        "spellings": {"x": "cat", "y": "dog", "z": "cat"},
        "numbers": {"x": "1", "y": "-1"},
        "tie": {"x": "cat"},
        "markup": {"=1+1": "@cat", "y": "<i>dog</i>"},
    }.items(),
)
def test_each_awkward_file_gives_its_result(name, expected, model):
    labels = labels_both_ways(INPUTS / "awkward" / f"{name}.csv", model)
    assert labels.label.fillna("").to_dict() == expected
    assert labels.tie.any() == (name == "tie")
    assert name != "tie" or labels.confidence["x"] == pytest.approx(0.5)


def test_what_is_left_out_is_counted_and_nothing_opens_as_a_formula():
    assert "blank label: 3" in run("aggregate --out out", INPUTS / "awkward" / "blank_labels.csv")
    assert json.loads(Path("out/summary.json").read_text())["reading"]["left_out"] == {"blank label": 3}
    run("aggregate --out out", INPUTS / "awkward" / "markup.csv")
    run("inspect out --queue queue.csv")
    cells = [cell for path in Path().rglob("*.csv") for cell in table(path).to_numpy().ravel()]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_a_days_work():
    run("simulate --out made --judgments 3000")
    said = run("aggregate made/labels.csv --items made/items.csv --model bccwords --set vocabulary_size=50 --out out")
    assert "3,000 judgments" in said
    for name, columns in {
        "labels": "item,label,confidence",
        "probabilities": "item,label,probability",
        "workers": "worker,judgments,accuracy,accuracy_low,accuracy_high",
        "confusion": "worker,true_label,given_label,probability,count",
    }.items():
        assert Path(f"out/{name}.csv").read_text().startswith(columns)
    assert len(table("out/confusion.csv")) == 20 * 25
    assert "voting" in run("evaluate out --gold made/gold.csv")
    assert "Telling words" in run("inspect out")
    assert "90% intervals" in run("inspect out --worker w3 --item i5")
    run("report out")
    Path("more.csv").write_text("item,worker,label\nnew,w1,sunny\n")
    run("predict out more.csv --out guessed")
    assert table("guessed/labels.csv").item.tolist() == ["new"]
    assert "3,001 judgments" in run("update out more.csv --out out")
    assert json.loads(Path("out/summary.json").read_text())["settings"]["vocabulary_size"] == 50
    assert sorted(path.name for path in Path().iterdir()) == ["guessed", "made", "more.csv", "out"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--jobs 2", "5 sub-models on 2 processes"),
        ("--in-turn", "converged"),
        ("--algorithm gibbs --chains 2", "R-hat"),
    ],
)
def test_schedules_and_algorithms_have_flags(flags, said):
    run("simulate --out made --judgments 600")
    assert said in run(f"aggregate made/labels.csv --model bcc --out out {flags}")


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        ("", "", "empty"),
        ("item,worker,label\n", "", "empty"),
        ("item,label\nx,cat\nx,dog\n", "", "--worker-column"),
        ("item,worker,label\nx,,cat\n", "", "row 2"),
        ("item,worker,label\nx,a,cat\n", "--model bcc --set diagonal=0", "positive"),
        ("item,worker,label\nx,a,cat\n", "--model bcc --set diagonol=2", "diagonol"),
        ("item,worker,label\nx,a,cat\n", "--model bcc --set diagonal=[]", "diagonal"),
        ("item,worker,label\nx,a,cat\n", "--model mace --algorithm cvb0", "use VMP"),
        ("item,worker,label\nx,a,cat\n", "--out .", "overwrite"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_earlier_result(content, flags, said):
    run("aggregate --out out", INPUTS / "exports" / "clean.csv")
    before = Path("out/labels.csv").read_text()
    Path("labels.csv").write_text(content)
    output = run(f"aggregate labels.csv --out out {flags}", succeeds=False)
    assert said in output
    assert output.count("\n") == 1
    assert (Path("out/labels.csv").read_text(), Path("labels.csv").read_text()) == (before, content)


def test_users_text_cannot_steer_the_terminal():
    Path("labels.csv").write_text("item,worker,label\nx,\x1b]0;a\x07,cat\n")
    run("aggregate labels.csv --out out")
    assert "\\x1b]0;a\\x07" in run("inspect out")


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "factorgraph", "aggregate", INPUTS / "exports" / "clean.csv", "--out", "out"]
    env = os.environ | {"PYTHONPATH": str(INPUTS.parents[2]), "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(command, stderr=theirs, env=env, check=True)
    assert b"inferring" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)
