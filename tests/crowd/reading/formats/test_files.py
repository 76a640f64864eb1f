import bz2
import csv
import gzip
import json
import lzma
import subprocess
import sys
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd.data.arrow import strings
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.reading import ReadOptions, describe, read
from factorgraph.crowd.reading.merging.sorting import in_order

CLEAN = "item,worker,label\nx,a,café\nx,b,dog\ny,a,dog\n"
ROWS = [("x", "a", "café"), ("x", "b", "dog"), ("y", "a", "dog")]
WIDE = "photo,a,b\nx,café,dog\ny,dog,\n"
SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "title": lambda text: "Pets, round 2\n\n" + text,
    "padded title": lambda text: "Pets,,\nExported,today,\n,,\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows": lambda text: text.replace("\ny", "\n\n  \n,,\ny") + "\n,,\n",
    "spaces": lambda text: text.replace(",", " , "),
    "space before a quote": lambda text: text.replace(",dog", ', "dog"'),
    "empty column": lambda text: text.replace("\n", ",\n"),
    "no last line end": str.rstrip,
    "total": lambda text: text + "Total,,3\n",
    "code fence": lambda text: f"```csv\n{text}```\n",
    "wrapped heading": lambda text: text.replace("item,", '"item\nid",').replace("photo,", '"my\nphoto",'),
    "headings": lambda text: text.replace("item,worker,label", "Task ID,Annotator,ANSWER"),
}


@pytest.mark.parametrize("text", [CLEAN, WIDE], ids=["long", "wide"])
@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(way, text, file, rows):
    dataset = read(file(SAVED[way](text)))
    assert rows(dataset) == ROWS
    assert dataset.items.to_pylist() == ["x", "y"]


LEGACY = {
    "cp1252": ["café", "größer übel"],
    "mac_roman": ["café", "größer übel"],
    "cp1250": ["špatný", "średni"],
    "cp1251": ["положительный", "да"],
    "cp1254": ["değil"],
    "gb18030": ["正面", "负面"],
    "cp932": ["はい", "猫"],
    "big5": ["正面"],
}


@pytest.mark.parametrize("encoding", LEGACY)
def test_a_legacy_encoding_is_read_rightly_or_asked_for(encoding, file):
    for word in LEGACY[encoding]:
        try:
            assert word in read(file(CLEAN.replace("café", word).encode(encoding))).labels.to_pylist()
        except InputError as error:
            assert "give --encoding" in str(error)


def test_a_guessed_encoding_is_shown_and_can_be_given(file, rows):
    assert "give --encoding" in describe(read(file(CLEAN.replace("café", "положительный").encode("cp1251"))).notes)[0]
    path = file(CLEAN.replace("café", "猫").encode("cp932"))
    dataset = read(path, gold=file('{"x": "猫"}', "gold.json"), options=ReadOptions(encoding="cp932"))
    assert (dataset.labels.to_pylist(), dataset.notes) == (["dog", "猫"], {})


def test_compressed_files(file, rows, tmp_path):
    with zipfile.ZipFile(tmp_path / "labels.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.csv", CLEAN)
    packers = {"gz": gzip, "bz2": bz2, "xz": lzma}
    paths = [file(module.compress(CLEAN.encode()), f"labels.csv.{suffix}") for suffix, module in packers.items()]
    for path in (*paths, tmp_path / "labels.zip"):
        assert rows(read(path)) == ROWS


def test_several_files_and_files_joined_end_to_end(file, rows):
    first, second = "item,worker,label\nx,a,café\nx,b,dog\n", "label,task,rater\ndog,y,a\n"
    assert rows(read([file(first, "1.csv"), file(second, "2.csv")])) == ROWS
    joined = read(file(first + "item,worker,label\ny,a,dog\n"))
    assert (rows(joined), len(joined.items), joined.notes["left_out"]) == (ROWS, 2, {"repeated header": 1})


def test_no_header(file, rows, refusal, gold_of):
    path = file(CLEAN.split("\n", 1)[1] + "y,b,\n")
    assert "--no-header" in refusal(path)
    for gold in ("x,dog\n", "item,label\nx,dog\n"):
        dataset = read(path, gold=file(gold, "gold.csv"), options=ReadOptions(header=False))
        assert (rows(dataset), gold_of(dataset)) == (ROWS, {"x": "dog"})
    swapped = read(path, options=ReadOptions(header=False, item_column="2", worker_column="1"))
    assert rows(swapped)[0] == ("a", "x", "café")


def test_wide_tables(file, rows, refusal):
    assert rows(read(file("rater,x,y\na,café,dog\nb,dog,\n"))) == ROWS
    assert rows(read(pd.DataFrame({"a": ["café", "dog"], "b": ["dog", None]}, index=["x", "y"]))) == ROWS
    path = file("item,text,a,b,batch\nx,hi,café,dog,B1\ny,ho,dog,,B1\n")
    assert "no other column shares a value with 'batch'" in refusal(path)
    dataset = read(path, options=ReadOptions(label_column=["a", "b"]))
    assert (rows(dataset), dataset.text.to_pylist()) == (ROWS, ["hi", "ho"])
    assert read(path, options=ReadOptions(wide=True)).workers.to_pylist() == ["a", "b", "batch"]


def test_a_long_table_with_unusual_names_is_not_taken_for_wide(file, rows, refusal):
    path = file(CLEAN.replace("item,worker,label", "photo,who,pet"))
    assert "give --item-column, --worker-column, --label-column" in refusal(path)
    assert rows(read(path, options=ReadOptions("photo", "who", "pet"))) == ROWS


def test_workbook_sheets(tmp_path, rows, refusal, gold_of):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([(7, "a", 1.0), ("007", "a", 1.5)], columns=["item", "worker", "label"]).to_excel(
            book, sheet_name="May"
        )
        pd.DataFrame({"item": [7], "label": [1.5]}).to_excel(book, sheet_name="Gold", index=False)
    assert "('May', 'Gold'): choose one with --sheet" in refusal(path)
    dataset = read(path, gold=path, options=ReadOptions(sheet="may"))
    assert (rows(dataset), gold_of(dataset)) == ([("007", "a", "1.5"), ("7", "a", "1")], {"7": "1.5"})


def test_typed_columns(rows):
    frame = pd.DataFrame(
        {
            "task": [1.0, 2.0, 2.0],
            "worker": pd.Categorical(["a", "a", "b"], categories=["unused", "b", "a"]),
            "label": [1, "NA", None],
        }
    )
    for source in (frame, frame.set_index(["task", "worker"])["label"]):
        assert rows(read(source)) == [("1", "a", "1"), ("2", "a", "NA")]
        assert read(source).workers.to_pylist() == ["a"]
    table = pa.table({"item": [2**60 + 1], "worker": [True], "label": [["cat"]]})
    assert rows(read(table)) == [(str(2**60 + 1), "True", "cat")]
    assert rows(read(pl.DataFrame(ROWS, ["item", "worker", "label"], orient="row").cast(pl.Categorical))) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("item,worker,label\n", "no judgments"),
        ("item,worker,label\nx,a,\n", "every row was left out (blank label: 1)"),
        ("item,label\nx,cat\n", "no worker column among 'item', 'label': name it with --worker-column"),
        ("Title\n" + CLEAN + "\n ,a,cat\n", "row 7: the item id is blank"),
        (CLEAN + "z,,cat\n", "row 5: the worker id is blank"),
        (CLEAN + 'z,a,"cat\nz,b,dog\n', "row 5: a quote is unclosed"),
        (CLEAN + 'z,a,"cat\nz,b,"dog\n', "row 5: a quote is unclosed"),
        (CLEAN + 'z,a,"ca', "row 5: a quote is unclosed"),
        ('item,worker,label,note\nx,a,cat,"so\nx,b,dog,\n', "row 2: a quote is unclosed"),
        (CLEAN + "z,a", "row 5: the file ends in the middle of a row"),
        (CLEAN + "z,a,cat, or dog\n", "row 5: 4 cells under a header of 3"),
        ("item,worker,label\nx,a,cat, or dog\nx,b,cat, or not\n", "row 2: 4 cells under a header of 3"),
        ("item,worker,label,Label\nx,a,cat,dog\n", "several columns could be the label ('label', 'Label')"),
        ('{"item": 1, "worker": 1, "label": 1}\n{"item": 1, "wor', "line 2: invalid or truncated JSON"),
    ],
)
def test_bad_files(content, message, file, refusal):
    path = file(content)
    assert refusal(path).startswith(str(path))
    assert message in refusal(path)


def test_broken_and_missing_files(file, refusal, tmp_path):
    pq.write_table(pa.table({"item": ["x"]}), whole := tmp_path / "whole.parquet")
    assert "truncated" in refusal(file(whole.read_bytes()[:-20], "cut.parquet"))
    assert "truncated" in refusal(file(gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz"))
    assert "not a whole, unprotected workbook" in refusal(file(b"PK\x03\x04cut", "cut.xlsx"))
    assert "no such file" in refusal(tmp_path / "absent.csv")
    assert "no 'pet' column" in refusal(file(CLEAN), {"label_column": "pet"})
    assert "labels is a int" in refusal(3)


@pytest.mark.parametrize("last", ["z,a,cat", '"z",a,"cat"', 'z,a,"c\nat"'])
def test_many_blocks(last, file, rows, small_blocks):
    many = [(f"item {n // 3:03}", f"w{n % 3}", f"c{n * n % 7}") for n in range(600)]
    dataset = read(file("\n".join(["item,worker,label", *map(",".join, many), last])))
    assert rows(dataset) == [*many, tuple(next(csv.reader([last])))]


NAME = st.text('aAb01 .,;"\n\té猫=-', min_size=1, max_size=4).filter(str.strip)


@given(st.lists(st.tuples(NAME, NAME, NAME), min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_row_order_and_format_change_nothing(tmp_path_factory, assert_same, judgments, random):
    folder, header = tmp_path_factory.mktemp("formats"), ["item", "worker", "label"]
    judgments += random.choices(judgments, k=3)
    expected = read(judgments)
    random.shuffle(judgments)
    frame = pd.DataFrame(judgments, columns=header)
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_csv(folder / "a.tsv", sep="\t", index=False, quoting=csv.QUOTE_ALL)
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    (folder / "parts").mkdir()
    frame[:2].to_parquet(folder / "parts/0.parquet", index=False)
    frame[2:].astype("category").to_parquet(folder / "parts/1.parquet", index=False)
    for source in (*folder.iterdir(), frame, pl.from_dicts(frame.to_dict("records")), [frame[:1], frame[1:]]):
        assert_same(read(source), expected, besides=())


@given(st.sampled_from(["", "item_é"]), st.sets(st.text("ab\0é", max_size=12)))
def test_names_sort_as_python_sorts_them(prefix, endings):
    names = [prefix + ending for ending in sorted(endings, key=lambda ending: ending[::-1])]
    ordered, rank = in_order(strings(["cut off", *names])[1:])
    assert ordered.to_pylist() == sorted(names)
    assert [ordered[int(place)].as_py() for place in rank] == names


def test_pandas_is_not_imported(inputs, tmp_path):
    pq.write_table(pa.table({"item": [101, 9], "worker": ["a", None], "label": [1.0, None]}), tmp_path / "a.parquet")
    script = """
import sys
from pathlib import Path
from factorgraph.crowd.data import storage
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.reading import read
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.reading import read_gold
from factorgraph.crowd.output.folder import write_folder
from factorgraph.crowd.output.table_files import write_table
exports, out = map(Path, sys.argv[1:])
gold = exports / "expected.csv"
dataset = read([path for path in exports.iterdir() if path != gold], gold=gold, predictions=gold, items=gold)
with write_folder(out / "out") as folder:
    storage.save(read(out / "a.parquet", onto=dataset), folder)
    for name in ("gold.csv", "gold.parquet"):
        write_table(folder / name, read_gold(gold, storage.load(folder)))
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, inputs / "exports", tmp_path], check=True)
