import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd.data import storage
from factorgraph.crowd.data.relabelling import relabelled
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.reading import ReadOptions, describe, read, read_gold

PETS = [("x", "a", "cat"), ("x", "b", "dog"), ("y", "a", "dog")]


def test_ids_are_exact_and_na_is_a_label(inputs):
    dataset = read(inputs / "awkward/looks_missing.csv")
    assert (dataset.items.to_pylist(), dataset.labels.to_pylist()) == (["007", "7"], ["EU", "NA", "None"])


def test_ids_that_look_alike_are_pointed_out():
    lines = describe(read([("1", "Ann", "cat"), ("1.0", "ann", "cat")]).notes)
    assert "'1', '1.0' are two items" in lines[0]
    assert "'Ann', 'ann' are two workers" in lines[1]
    assert "rounded by a spreadsheet" in describe(read([("1.23457E+17", "a", "cat")]).notes)[0]


def test_blank_labels(inputs):
    dataset = read(inputs / "awkward/blank_labels.csv")
    assert (dataset.items.to_pylist(), dataset.item.tolist()) == (["x", "y", "z"], [0, 0, 2, 2])
    assert describe(dataset.notes) == ["Left out, blank label: 3", "Items with no judgment: 1"]


def test_column_names_as_labels(inputs, rows):
    labels = {item: label for item, _, label in rows(read(inputs / "awkward/column_names_as_labels.csv"))}
    assert labels == {"x": "label", "y": "worker", "z": "item"}


def test_merged_spellings_are_listed(inputs):
    assert read(inputs / "awkward/spellings.csv").notes == {"merged_spellings": {"cat": {"CAT": 1, "Cat": 1, "cat": 4}}}
    assert read(inputs / "awkward/numbers.csv").labels.to_pylist() == ["-1", "1"]


@pytest.mark.parametrize(
    ("one", "other", "classes"),
    [
        *[(a, b, 1) for a, b in [("not sure", "Not\xa0 Sure"), ("café", "cafe\u0301"), ("ok", "ｏｋ"), ("-2", "-2.0")]],
        *[(a, b, 2) for a, b in [("1", "01"), ("1.1", "1.10"), ("1", "+1"), ("a", "A"), ("x2", "x²")]],
    ],
)
def test_which_spellings_are_one_class(one, other, classes):
    assert len(read([("x", "a", one), ("x", "b", other)]).labels) == classes
    assert len(read([("x", "a", one)], gold={"x": other}).labels) == classes


def test_one_letter_labels_are_kept_apart_aloud():
    assert describe(read([("x", "a", "a"), ("x", "b", "A")]).notes) == [
        "Kept apart, though they may be one class: 'A', 'a'"
    ]


@pytest.mark.parametrize("key_bits", [63, 0])
def test_repeats(key_bits, monkeypatch):
    monkeypatch.setattr("factorgraph.crowd.data.triples.KEY_BITS", key_bits)
    judgments = [*PETS, *[("x", "a", "dog")] * 3, ("y", "a", "dog")]
    shared, separate = read(judgments), read(judgments, options=ReadOptions(repeats="separate"))
    assert shared.count.tolist() == separate.weight.tolist() == [1, 3, 1, 2]
    assert shared.weight.tolist() == [0.25, 0.75, 1, 1]
    assert shared.notes == {"repeated_judgments": 4}
    assert read(PETS).count is read(PETS).weight is None


def test_gold(file, gold_of, refusal):
    gold = {"x": "CAT", "y": "bird", "z": "fish"}
    for source in (gold, pd.Series(gold), file("Task;Truth\nx;CAT\nx;cat\ny;bird\nz;fish\n", "gold.csv")):
        dataset = read(PETS, gold=source)
        assert gold_of(dataset) == {"x": "cat", "y": "bird"}
        assert dataset.labels.to_pylist() == ["bird", "cat", "dog"]
        assert (dataset.notes["gold_for_unknown_items"], dataset.notes["classes_without_judgments"]) == (1, ["bird"])
    conflict = file("item,label\nx,cat\nx,dog\n", "gold.csv")
    assert "gold.csv, row 2: conflicting gold for 'x' ('cat', 'dog')" in refusal(PETS, gold=conflict)
    assert "no item column" in refusal(PETS, gold=file("x,cat\ny,dog\n", "gold.csv"))


def test_a_gold_column_among_the_labels_is_used_only_on_request(file, gold_of):
    path = file("item,worker,label,gold\nx,a,cat,dog\nx,b,dog,dog\n")
    assert read(path).gold is None
    assert gold_of(read(path, gold=path)) == {"x": "dog"}


def test_items_and_workers(file):
    dataset = read(
        PETS,
        items=file('item,text,topic\nz,"two\nlines",pets\nx,hello,\n', "items.csv"),
        workers=file("worker,team\nb,night\nidle,day\n", "workers.csv"),
    )
    assert dataset.text.to_pylist() == ["hello", None, "two\nlines"]
    assert (dataset.topics.to_pylist(), dataset.topic.tolist()) == (["", "pets"], [0, 0, 1])
    assert (dataset.attributes.to_pylist(), dataset.attribute.tolist()) == (["", "night"], [0, 1])
    assert dataset.notes == {"items_without_judgments": 1, "workers_without_judgments": 1}


@pytest.mark.parametrize(
    ("content", "x", "z"),
    [
        ("item,label,probability\nx,Cat,0.75\nx,dog,0.25\nz,dog,1\n", [0.75, 0.25], [0, 1]),
        ("item;dog;cat\nx;0,25;0,75\nz;1;0\n", [0.75, 0.25], [0, 1]),
        ("item,label,confidence\nx,cat,0.75\nz,dog,0.5\n", [0.75, 0.25], [0.5, 0.5]),
        ("item,label\nx,cat\nz,dog\n", [1, 0], [0, 1]),
    ],
)
def test_predictions(content, x, z, file):
    np.testing.assert_array_equal(read(PETS, predictions=file(content)).predictions, [x, [np.nan] * 2, z])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,cat,dog\nx,2.5,-1\n", "row 2: 'cat' is not a probability"),
        ("item,cat,dog\nx,0.9,0.9\n", "for 'x' conflict or do not sum to 1"),
        ("item,label\nx,cat\nx,dog\n", "for 'x' conflict or do not sum to 1"),
        ("item,p0,p1\nx,0.5,0.5\n", "none of its classes ('p0', 'p1')"),
    ],
)
def test_bad_predictions(content, message, file, refusal):
    assert message in refusal(PETS, predictions=file(content))


JUDGMENT = st.tuples(
    st.sampled_from("wxyz"), st.sampled_from("abc"), st.sampled_from(["cat", "Cat", "DOG", "dog", "Emu"])
)


@given(st.lists(JUDGMENT, min_size=1, max_size=20), st.sampled_from(["share", "separate"]))
def test_batches_add_up_and_none_counts_twice(assert_same, judgments, repeats):
    options = ReadOptions(repeats=repeats)
    first = [row for row in judgments if row[1] == judgments[0][1]]
    second = [row for row in judgments if row not in first] or None
    start, whole = read(first, options=options), read(judgments, options=options)
    added = read(second, onto=start)
    for dataset in (added, read(second, onto=added), read(judgments, onto=start)):
        assert_same(dataset, whole)
        assert dataset.notes.get("merged_spellings") == whole.notes.get("merged_spellings")


@pytest.fixture
def full():
    return read(
        [*PETS, ("x", "a", "cat"), ("x", "a", "dog"), ("y", "b", "emu")],
        items=pa.table({"item": ["x", "z"], "text": ["hello", None], "topic": ["pets", "farm"]}),
        gold={"x": "cat", "y": "emu"},
        workers=pa.table({"worker": ["b"], "group": ["night"]}),
        predictions=pa.table({"item": ["y"], "cat": [0.5], "dog": [0.25], "emu": [0.25]}),
    )


def test_a_batch_keeps_what_it_does_not_replace(full, gold_of, assert_same):
    assert_same(read(None, onto=full), full)
    texts = pa.table({"item": ["new"], "text": ["hi"]})
    dataset = read([("new", "_", "ant")], gold={"x": "Dog"}, items=texts, predictions={"x": "ant"}, onto=full)
    assert (gold_of(dataset), dataset.notes["gold_replaced"]) == ({"x": "dog", "y": "emu"}, 1)
    assert dataset.text.to_pylist() == ["hi", "hello", None, None]
    assert dataset.topics.take(dataset.topic).to_pylist() == ["", "pets", "", "farm"]
    assert dataset.attributes.take(dataset.attribute).to_pylist() == ["", "", "night"]
    np.testing.assert_array_equal(dataset.predictions[:3], [[np.nan] * 4, [1, 0, 0, 0], [0, 0.5, 0.25, 0.25]])


def test_relabelled(full, rows, gold_of):
    merged = relabelled(full, np.array([1, 1, 0]), pa.array(["bird", "pet"]))
    assert rows(merged) == [("x", "a", "pet"), ("x", "b", "pet"), ("y", "a", "pet"), ("y", "b", "bird")]
    assert (merged.count.tolist(), merged.weight) == ([3, 1, 1, 1], None)
    assert gold_of(merged) == {"x": "pet", "y": "bird"}
    np.testing.assert_array_equal(merged.predictions, [[np.nan] * 2, [0.25, 0.75], [np.nan] * 2])


def test_storage_is_exact(full, tmp_path, assert_same):
    for dataset in (full, read(PETS, options=ReadOptions(repeats="separate"))):
        storage.save(dataset, tmp_path)
        assert_same(storage.load(tmp_path), dataset, besides=())
    (tmp_path / "items.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="no whole saved data set"):
        storage.load(tmp_path)


def test_gold_for_scoring(file):
    table = read_gold(file("item,label\ny,DOG\ny,hound\ny,dog\nx,cat\nz,cat\n"), read(PETS))
    assert table.to_pydict() == {"item": [0, 1, 1], "label": [0, 1, -1], "answer": ["cat", "DOG", "hound"]}
    assert json.loads(table.schema.metadata[b"notes"]) == {"gold_for_unknown_items": 1}
    assert read_gold({"z": "cat"}, read(PETS)).num_rows == 0
