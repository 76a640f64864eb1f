"""Inputs that are too large end quickly and in one line, and no run loses what was there."""

import gzip
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import assert_equal_results, simulated

from factorgraph import memory
from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.cli import commands
from factorgraph.crowd.output import table_files
from factorgraph.crowd.output.folder import write_folder

HEAD = "item,worker,label\n1,1,a\n"
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
from factorgraph.crowd.cli import main
try:
    main()
finally:
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.csv", HEAD + "\n" * 50_000_000)


INPUTS = {
    "many.csv": (lambda path: path.write_text(HEAD + "".join(f"x,w{n},answer {n}\n" for n in range(5000))), "Wrote"),
    "label.csv": (lambda path: path.write_text(HEAD + "1,2," + "x" * 1_100_000), "row 3: a label has over 100,000"),
    "cell.csv": (lambda path: path.write_text(HEAD + "x" * 11_000_000 + ",2,a"), "row 3: a cell holds over"),
    "deep.json": (lambda path: path.write_text("[" * 100_000 + "]" * 100_000), "levels deep"),
    "deep.jsonl": (
        lambda path: path.write_text('{"item":1,"worker":1,"label":"a"}\n' * 60 + '{"label":' + "[" * 100_000),
        "levels deep",
    ),
    "blank.zip": (zipped, "expands to over"),
    "blank.xlsx": (zipped, "expands to over"),
    "blank.csv.gz": (
        lambda path: path.write_bytes(gzip.compress(HEAD.encode()) + gzip.compress(b"\n" * 2**24) * 250),
        "expands to over",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
@pytest.mark.parametrize("name", INPUTS)
def test_a_huge_input_ends_in_one_line_under_a_gigabyte(name, tmp_path):
    write, expected = INPUTS[name]
    write(tmp_path / name)
    line = [sys.executable, "-c", CAPPED, "aggregate", name, "--model", "vote", "--out", "out"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert expected in done.stdout + done.stderr
    assert len(done.stderr.splitlines()) <= 1
    assert int(done.stdout.split()[-1]) < 10**6


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/slurm/job/step", "slurm/job/memory.max"), ("4:cpu,memory:/unit/own", "memory/unit/memory.limit_in_bytes")],
)
def test_the_limit_of_any_group_above_the_process_counts(line, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir(parents=True)
    for name, text in {"cgroup": line, "memory.max": "max", file: "300000000\n"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "MOUNT", tmp_path)
    assert memory.memory_limit() == 300_000_000


def run(line):
    return CliRunner().invoke(commands, line.split(), catch_exceptions=False)


def everything(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_no_command_replaces_what_another_kind_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "simulate --out a", "simulate --out b", "aggregate a/labels.csv --out result":
        assert run(line).exit_code == 0
    os.symlink("loop", "loop")
    before = everything(".")
    for line, message in {
        "simulate --out result": "holds a result",
        "aggregate a/labels.csv --out b": "holds a simulation",
        "predict result a/labels.csv --out b": "holds a simulation",
        "predict result a/labels.csv --out result": "holds a result",
        "aggregate a/labels.csv --out loop/out": "leads back to itself",
        "inspect result --queue queue.xlsx": "end the name in .csv",
    }.items():
        assert message in run(line).output
    assert everything(".") == before


def test_a_failed_queue_leaves_no_file(tmp_path, monkeypatch):
    def full(columns):
        raise OSError("No space left on device")

    aggregate(simulated()["labels"]).save(tmp_path / "out")
    monkeypatch.setattr(table_files, "_lines", full)
    assert "No space" in run(f"inspect {tmp_path}/out --queue {tmp_path}/queue.csv").output
    assert os.listdir(tmp_path) == ["out"]


KILLED = """
import os, pathlib, sys
from factorgraph.crowd.output.folder import write_folder
left, rename = [int(sys.argv[1])], pathlib.Path.rename
def counted(source, target):
    left[0] -= 1
    return os._exit(9) if left[0] < 0 else rename(source, target)
pathlib.Path.rename = counted
with write_folder("out") as new:
    (new / "summary.json").write_text("{}")
"""


@pytest.mark.parametrize(("renames", "stranger"), [(0, False), (1, False), (3, True)])
def test_the_next_run_restores_what_a_killed_one_was_replacing(renames, stranger, tmp_path):
    result = aggregate(simulated()["labels"])
    result.save(tmp_path / "out")
    if stranger:
        (tmp_path / "out/notes.txt").write_text("mine")
    before = everything(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, str(renames)], cwd=tmp_path).returncode == 9
    assert everything(tmp_path) != before
    assert_equal_results(load(tmp_path / "out"), result)
    assert everything(tmp_path) == before
    assert not list(tmp_path.rglob(".factorgraph-*"))


def test_a_living_runs_hidden_folder_is_left_alone(tmp_path):
    with write_folder(tmp_path / "out") as new:
        (new / "labels.csv").write_text("mine")
        with pytest.raises(InputError, match="no saved fit"):
            load(tmp_path / "out")
    assert (tmp_path / "out/labels.csv").read_text() == "mine"


def test_a_cut_off_checkpoint_is_passed_over(tmp_path):
    from factorgraph.schedulers import Serial

    graph = aggregate(simulated()["labels"], model="bcc").posterior.graph
    expected = Serial().run(graph, max_iterations=4, checkpoints=tmp_path, checkpoint_seconds=0)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for size in 0, 20, len(whole) // 2:
        file.write_bytes(whole[:size])
        assert Serial().run(graph, max_iterations=4, checkpoints=tmp_path).changes == expected.changes


@pytest.mark.parametrize(
    "odd",
    [
        '"label":1.10',
        '"label":"2020-01-01"',
        '"label":null',
        '"label":["a"]',
        '"label":"b","more":{"x":1}',
        '"label":7',
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_json_lines_read_the_same_by_arrow_and_by_python(odd, first, tmp_path):
    lines = [f'{{"item":{n // 2},"worker":"w{n % 2}","label":"{"ab"[n % 3 % 2]}","took":0.5}}' for n in range(120)]
    lines.insert(0 if first else 110, f'{{"item":3,"worker":"odd",{odd}}}')
    (tmp_path / "lines.jsonl").write_text("\n".join(lines) + "\n")
    (tmp_path / "list.json").write_text(f"[{','.join(lines)}]")
    one, other = (aggregate(tmp_path / name, model="vote") for name in ("lines.jsonl", "list.json"))
    pd.testing.assert_frame_equal(one.probabilities, other.probabilities)
