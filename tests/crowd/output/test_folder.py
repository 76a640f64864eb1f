import csv
import math
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd.errors import InputError
from factorgraph.crowd.output import folder as writing
from factorgraph.crowd.output.folder import check_destination, write_folder
from factorgraph.crowd.output.table_files import write_table

REPORT = '<meta name="generator" content="crowd-factorgraph">'


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != writing.MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def write(path, files, inputs=()):
    with write_folder(path, inputs) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def test_csv_text(tmp_path):
    table = pa.table({"item": ["a", 'b,"c"', "d"], "label": ["-1", None, "+1"], "confidence": [0.5, math.nan, -1e-9]})
    write_table(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_bytes() == b'item,label,confidence\na,-1,0.5\n"b,""c""",,\nd,+1,-1e-9\n'
    write_table(tmp_path / "a.csv", table.schema.empty_table())
    assert (tmp_path / "a.csv").read_text() == "item,label,confidence\n"


@pytest.mark.parametrize("coded", [False, True])
def test_formulas_are_escaped_in_csv_and_exact_in_parquet(coded, tmp_path):
    formulas, harmless = ["=1+1", "@cat", "-1+2", "+A1", " =1", "\tx"], ["-1", "+1", "-0.5", "-", "a=b", "<i>"]
    names = pa.array(formulas + harmless)
    table = pa.table({"=name": names.dictionary_encode() if coded else names})
    write_table(tmp_path / "a.csv", table)
    write_table(tmp_path / "a.parquet", table)
    assert [row[0] for row in cells(tmp_path / "a.csv")] == ["'=name", *(f"'{text}" for text in formulas), *harmless]
    assert pq.read_table(tmp_path / "a.parquet").equals(pa.table({"=name": names}))


@given(
    st.lists(st.tuples(st.text('ab,;"\r\né ').map("x{}".format), st.floats(allow_nan=False)), min_size=1),
    st.integers(1, 3),
)
def test_batches_read_back_to_seven_digits_and_in_order(tmp_path_factory, rows, threads):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    parts = (list(zip(*rows[start : start + 2], strict=True)) for start in range(0, len(rows), 2))
    batches = (pa.record_batch({"name": pa.array(names).dictionary_encode(), "p": list(p)}) for names, p in parts)
    write_table(path, batches, threads=threads)
    assert [(name, float(p)) for name, p in cells(path)[1:]] == [
        (name, p if abs(p) >= 1e4 else pytest.approx(p, rel=1e-6, abs=1e-38)) for name, p in rows
    ]
    assert all(
        len(p.split("e")[0].replace(".", "").lstrip("-0")) <= 7 for _, p in cells(path)[1:] if abs(float(p)) < 1e4
    )


@pytest.mark.parametrize("strangers", [{}, {"notes.txt": "mine", "data/mine.txt": "mine too"}, {"report.html": "mine"}])
def test_a_second_run_replaces_only_the_first(strangers, tmp_path):
    out = tmp_path / "runs/out"
    write(out, {"labels.csv": "old", "stale.csv": "old", "data/a": "old"})
    for name, text in {"report.html": REPORT, **strangers}.items():
        (out / name).write_text(text)
    write(out, {"labels.csv": "new", "data/b": "new"})
    assert contents(out) == {"labels.csv": "new", "data/b": "new", **strangers}
    assert not list(tmp_path.rglob(".factorgraph-*"))


@pytest.mark.parametrize("strangers", [{}, {"notes.txt": "mine"}])
@pytest.mark.parametrize("renames", [None, 1, 2])
def test_an_interrupt_leaves_the_earlier_folder_whole(renames, strangers, tmp_path, monkeypatch):
    write(tmp_path / "out", {"labels.csv": "old"})
    for name, text in strangers.items():
        (tmp_path / "out" / name).write_text(text)
    before, done, rename = contents(tmp_path), [], Path.rename

    def interrupted(source, target):
        done.append(rename(source, target))
        if len(done) == renames:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), write_folder(tmp_path / "out") as folder:
        (folder / "labels.csv").write_text("new")
        if renames is None:
            raise KeyboardInterrupt
    assert contents(tmp_path) == before
    assert not list(tmp_path.rglob(".factorgraph-*"))


def test_the_current_folder_and_an_empty_one(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "empty", {"labels.csv": "new"})
    monkeypatch.chdir(tmp_path)
    Path("votes.csv").write_text("input")
    for text in ("first", "second"):
        write(".", {"labels.csv": text}, ["votes.csv", None, [Path("votes.csv")], pa.table({})])
    assert contents(Path()) == {"empty/labels.csv": "new", "votes.csv": "input", "labels.csv": "second"}


def test_inputs_and_strangers_are_never_overwritten(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    write(tmp_path / "out", {"gold.csv": "old"})
    before = contents(tmp_path)
    for path, inputs, message in [
        (tmp_path, [tmp_path / "labels.csv"], "the input"),
        (tmp_path, [], "labels.csv exists and was not written by factorgraph"),
        (tmp_path / "out", [[tmp_path / "out/gold.csv"]], "the input"),
        (tmp_path / "out", [tmp_path / "out"], "the input"),
        (tmp_path / "labels.csv/out", [], "is a file"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destination(path, inputs)
        with pytest.raises(InputError, match=message):
            write(path, {"labels.csv": "new"}, inputs)
    assert contents(tmp_path) == before
