"""Ids in order, soft labels, joins, and the estimator."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import answering, rows, simulated
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd import Aggregator, InputError, aggregate
from factorgraph.crowd.cli import commands


@given(
    st.lists(st.integers(-50, 10**20) | st.integers(0, 30), min_size=2, unique=True),
    st.sampled_from(["label", "rating"]),
)
def test_whole_number_ids_come_back_in_number_order(ids, kind):
    labels = pd.DataFrame({"item": list(map(str, ids)), "worker": list(map(str, ids)), "label": "1"})
    result = aggregate(labels[:1], kind=kind).update(labels[1:])
    assert list(map(int, result.labels.index)) == list(map(int, result.workers.index)) == sorted(ids)


def test_number_order_holds_in_files_in_questions_and_beside_gold_of_two_digits(tmp_path):
    labels, gold = answering(lambda *_: 0.9, items=300, classes=12, votes=5)
    result = aggregate(labels.sample(frac=1, random_state=0), gold=gold[:100])
    assert (result.labels.label.to_numpy()[:100] == gold[:100]).all()
    result.save(tmp_path / "out", soft_labels=True)
    soft = pd.read_csv(tmp_path / "out/soft_labels.csv", index_col="item")
    assert pd.read_csv(tmp_path / "out/labels.csv").item.tolist() == soft.index.tolist() == list(range(300))
    assert soft.columns.tolist() == list(map(str, range(12)))
    both = aggregate(labels.assign(odd=labels.label % 2), label_column=["label", "odd"])
    assert both["odd"].labels.index.tolist() == [f"{item}:odd" for item in range(300)]


@pytest.mark.parametrize("kind", ["label", "multi"])
def test_soft_labels_are_the_probabilities_across(kind):
    labels = pd.concat([simulated(kind=kind)["labels"], rows("lone w1 hial")])
    result = aggregate(labels, pd.DataFrame({"item": ["unjudged"]}), kind=kind)
    expected = result.probabilities.pivot(index="item", columns="label", values="probability").fillna(0)
    pd.testing.assert_frame_equal(result.soft_labels.drop("unjudged"), expected, check_like=True)
    assert result.soft_labels.loc["unjudged"].isna().all()


def test_a_table_keeps_its_rows_order_and_types_and_gains_the_result():
    labels, _ = answering(lambda *_: 0.9, items=50, classes=3)
    result, own = aggregate(labels), pd.DataFrame({"item": [30, 2, 999, 2], "weight": [0.5, 1, 2, 3], "label": "mine"})
    joined = result.join(own)
    pd.testing.assert_frame_equal(joined.iloc[:, :3], own.rename(columns={"label": "label_input"}))
    assert joined.label.dropna().tolist() == result.labels.label[[30, 2, 2]].tolist()
    assert joined.label.isna().tolist() == [False, False, True, False]
    with pytest.raises(InputError, match="none of its ids"):
        result.join(own.assign(item="x"))


def test_an_export_gives_a_row_for_each_item_with_its_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels, _ = answering(lambda *_: 0.9, items=20, classes=3, workers=5)
    export = pd.DataFrame({"INPUT:query": "=" + labels.item.astype(str) * 500, "INPUT:page": labels.item % 3})
    export = export.assign(**{"OUTPUT:result": labels.label, "ASSIGNMENT:worker_id": labels.worker})
    export.to_csv("toloka.tsv", sep="\t", index=False)
    for line in "aggregate toloka.tsv --out result", "join result toloka.tsv --out joined.parquet":
        assert CliRunner().invoke(commands, line.split(), catch_exceptions=False).exit_code == 0
    joined = pd.read_parquet("joined.parquet")
    assert joined["INPUT:query"].tolist() == export["INPUT:query"].unique().tolist()
    assert joined.label.astype(int).tolist() == aggregate(labels).labels.label.tolist()
    assert "ASSIGNMENT:worker_id" not in joined


def test_each_question_is_joined_to_its_item():
    labels, _ = answering(lambda *_: 0.9, items=30, classes=3)
    result = aggregate(labels.assign(odd=labels.label % 2), label_column=["label", "odd"])
    joined = result.join(pd.DataFrame({"item": [7, 3], "url": ["seven", "three"]}))
    assert joined[["url", "question"]].to_numpy().tolist() == [
        ["seven", "label"],
        ["seven", "odd"],
        ["three", "label"],
        ["three", "odd"],
    ]
    assert joined.label.tolist() == result.labels.label[["7:label", "7:odd", "3:label", "3:odd"]].tolist()


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [0.5, 1.0, 1e9], ["cat", " dog", "-1"], [True, False, "maybe"], [(1, 2), (3, 4), (5, 6)]]
)
def test_the_estimator_has_crowd_kits_tables_in_the_users_own_objects(names):
    labels, gold = answering(lambda *_: 0.8, items=200, classes=3, workers=8)
    labels = labels.sample(frac=1, random_state=0)
    expected, task, name = aggregate(labels), labels.item / 2, pd.Series(names, dtype=object).get
    table = pd.DataFrame({"task": task, "worker": "w " + labels.worker.astype(str), "label": labels.label.map(name)})
    if isinstance(names[0], tuple):
        with pytest.raises(InputError, match="multi-select"):
            Aggregator().fit(table)
        return
    estimator = Aggregator(n_iter=100, tol=1e-5)
    found = estimator.fit_predict(table)
    assert (found.name, found.index.name, found.index.tolist()) == ("agg_label", "task", task.unique().tolist())
    assert found.sort_index().tolist() == list(map(name, expected.labels.label))
    np.testing.assert_allclose(estimator.probas_.sort_index().reindex(columns=names), expected.soft_labels, atol=1e-3)
    errors = estimator.errors_.xs("w 3").reindex(index=names, columns=names)
    np.testing.assert_allclose(errors.T, expected.confusion(3), atol=1e-3)
    np.testing.assert_allclose(estimator.skills_.sort_index(), expected.workers.accuracy, atol=1e-3)
    known = gold[:5].map(lambda own: name((own + 1) % 3)).set_axis(np.arange(5) / 2).astype(object)
    assert estimator.fit(table, known).labels_[known.index].tolist() == known.tolist()


def test_the_estimator_takes_a_model_and_refuses_skills_for_gold():
    table = simulated()["labels"].rename(columns={"item": "task"})
    assert Aggregator("bcc", n_iter=3).fit(table).result_.summary["iterations"] == 3
    assert Aggregator(100).fit_predict_proba(table).sum(axis=1).tolist() == pytest.approx([1] * table.task.nunique())
    with pytest.raises(InputError, match="gold by task"):
        Aggregator().fit(table, Aggregator().fit(table).skills_)
    with pytest.raises(AttributeError, match="call fit"):
        _ = Aggregator().labels_


def test_row_numbers_are_never_taken_for_ids():
    labels, gold = answering(lambda *_: 0.7, items=200, classes=2, votes=2)
    items = pd.DataFrame({"uid": range(200), "x": gold}).sample(frac=1, random_state=0).reset_index(drop=True)
    with pytest.raises(InputError, match="ids or row numbers"):
        aggregate(labels).join(items[items.uid > 5])
    labels, items = labels.rename(columns={"item": "uid"}), items.sample(frac=1, random_state=1)
    expected = aggregate(labels, features=gold.to_numpy(), item_column="uid").soft_labels
    for more in {"features": items}, {"items": items[["uid"]], "features": items[["x"]]}:
        np.testing.assert_allclose(aggregate(labels, item_column="uid", **more).soft_labels, expected, atol=1e-6)
    with pytest.raises(InputError, match="ids or row numbers"):
        aggregate(labels, items[["uid"]].reset_index(drop=True), features=items[["x"]], item_column="uid")


def test_a_table_of_items_is_not_taken_for_judgments_by_its_names():
    result = aggregate(rows("x a cat; x b cat; y a dog; z a dog"))
    own = pd.DataFrame({"id": [*"xyzz"], "question": [*"pqrs"], "source": [*"abcd"], "label": 1, "label_input": 2})
    joined = result.join(own)
    assert joined.label.tolist() == ["cat", "dog", "dog", "dog"]
    assert joined.columns.is_unique
    assert joined.source.tolist() == [*"abcd"]
