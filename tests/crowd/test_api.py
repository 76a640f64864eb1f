import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from crowds import accuracy_of, answering, assert_equal_results, rows, simulated
from hypothesis import given, settings
from hypothesis import strategies as st

from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.methods.catalogue import MODELS
from factorgraph.models import BCCWords

RUNNABLE = [model for model in MODELS if model not in ("bccwords", "ctm-osf", "discriminative")]
LABELS = st.sampled_from([list("xy"), ["cat", "dog", "eel"], [f"answer {n}" for n in range(30)]])
TABLES = LABELS.flatmap(
    lambda labels: st.lists(
        st.tuples(st.integers(0, 8), st.integers(0, 4), st.sampled_from(labels)), min_size=1, max_size=40
    )
).map(lambda triples: pd.DataFrame(triples, columns=["item", "worker", "label"]).astype(str))


@settings(max_examples=40)
@given(TABLES, st.sampled_from(RUNNABLE), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_row_order_and_file_format_change_nothing(tmp_path_factory, labels, model, form):
    path, shuffled = tmp_path_factory.mktemp("labels") / f"labels.{form}", labels.sample(frac=1, random_state=0)
    if form == "jsonl":
        shuffled.to_json(path, orient="records", lines=True)
    else:
        getattr(shuffled, f"to_{form}")(path, index=False)
    assert_equal_results(aggregate(labels, model=model), aggregate(path, model=model))


@settings(max_examples=40)
@given(TABLES, st.sampled_from(RUNNABLE))
def test_renaming_ids_changes_no_probability(labels, model):
    def flipped(ids):
        return (9 - ids.astype(int)).astype(str)

    renamed = aggregate(
        labels.assign(item=flipped(labels.item), worker=flipped(labels.worker)), model=model
    ).probabilities
    renamed = renamed.assign(item=flipped(renamed.item)).sort_values(["item", "label"], ignore_index=True)
    pd.testing.assert_frame_equal(aggregate(labels, model=model).probabilities, renamed, atol=1e-6)


@settings(max_examples=60)
@given(TABLES, st.sampled_from(RUNNABLE), st.booleans())
def test_any_small_table_gives_finite_results_that_save_exactly(tmp_path_factory, labels, model, with_gold):
    items = pd.DataFrame({"item": ["idle", "0"], "text": ["a word", ""], "topic": ["t", ""]})
    result = aggregate(labels, items, {"0": "other"} if with_gold else None, model)
    folder = tmp_path_factory.mktemp("result")
    result.save(folder)
    assert_equal_results(result, load(folder))
    assert load(folder).summary == json.loads((folder / "summary.json").read_text()) == result.summary
    assert result.probabilities.probability.between(0, 1 + 1e-12).all()
    assert result.workers.eval("0 < accuracy_low <= accuracy <= accuracy_high <= 1").all()
    assert np.isfinite(result.queue().gain).all()
    assert result.confusion(labels.worker[0]).notna().all(axis=None)
    assert result.explain(labels.item[0]).share.notna().all()
    assert len(result.doubtful_gold(0)) <= with_gold
    assert (result.mistakes()["count"] > 0).all()
    assert len(result.update(labels).dataset.item) == len(result.dataset.item)
    assert set(result.predict(labels.assign(item="new")).labels.index) == {"new"}


def test_whole_numbers_in_a_table_come_back_as_whole_numbers(tmp_path):
    result = aggregate(pd.DataFrame({"task": [7, 7, 10], "worker": ["007", "7", "7"], "label": [2, 2, 10]}))
    result.save(tmp_path)
    for own in result, load(tmp_path):
        assert own.labels.label.to_dict() == {7: 2, 10: 10}
        assert own.workers.index.tolist() == ["007", "7"]
        assert own.confusion("7").columns.tolist() == [2, 10]


def test_booleans_come_back_as_booleans():
    labels = pd.DataFrame({"item": ["x", "y"], "worker": "a", "label": [False, True]})
    assert aggregate(labels).labels.label.tolist() == [False, True]


def test_evaluation_splits_ties_and_leaves_out_gold_that_the_fit_saw():
    labels = rows("x a cat; x b dog; y a cat; y b cat; z a dog; z b dog")
    scores = aggregate(labels, gold={"z": "dog"}, model="vote").evaluate(
        {"x": "dog", "y": "cat", "z": "dog", "?": "cat"}
    )
    expected = [2, 0.75, 0.75, -np.log([0.5, 0.9]).mean(), 0.05]
    np.testing.assert_allclose(scores.loc["voting"], expected)
    assert len(scores.attrs["notes"]) == 2


@pytest.mark.parametrize("model", ["auto", "bcc", "bccwords", "ctm", "ctm-lsg", "ebcc", "mace"])
def test_an_update_is_as_good_as_a_refit_and_a_batch_counts_once(tmp_path, model):
    crowd = simulated(24_000, items=6000)
    labels = crowd["labels"].sample(frac=1, random_state=0)
    batch = pd.concat([labels[:500], rows("new newcomer hail")])
    aggregate(labels[500:], crowd["items"], model=model).save(tmp_path)
    updated, refit = load(tmp_path).update(batch), aggregate([labels[500:], batch], crowd["items"], model=model)
    assert accuracy_of(updated, crowd["gold"]) == pytest.approx(accuracy_of(refit, crowd["gold"]), abs=0.005)
    assert updated.labels.loc["new", "label"] == "hail"
    assert updated.summary["changes"][0] < refit.summary["changes"][0]
    assert updated.update(batch).summary["judgments"] == refit.summary["judgments"]


def test_a_model_that_json_cannot_hold_is_asked_for_again(tmp_path):
    crowd, model = simulated(), BCCWords(tokenizer=str.split)
    aggregate(crowd["labels"], crowd["items"], model=model).save(tmp_path)
    with pytest.raises(InputError, match="pass it as model="):
        load(tmp_path).update(rows("new w0 foggy"))
    assert "new" in load(tmp_path).update(rows("new w0 foggy"), model=model).labels.index


@pytest.mark.parametrize("name", ["0.npy", "fit.json", "format.json", "judgments.parquet"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9] + b"0" * 9)])
def test_a_damaged_folder_is_named(tmp_path, name, harm):
    aggregate(rows("x a cat; x b dog")).save(tmp_path)
    harm(tmp_path / "fit" / name)
    with pytest.raises(InputError, match=f"damaged: fit/{name}"):
        load(tmp_path)


def test_a_newer_or_foreign_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="no saved fit"):
        load(tmp_path)
    aggregate(rows("x a cat")).save(tmp_path)
    (tmp_path / "fit" / "format.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="upgrade"):
        load(tmp_path)


def test_a_job_beyond_memory_is_refused_with_the_estimate_and_a_way_out():
    labels, _ = answering(lambda *_: 0.5, items=60_000, classes=50_000, votes=2)
    with pytest.raises(InputError, match=r"about [\d,.]+ GB.*--model auto"):
        aggregate(labels, model="bcc")


@pytest.mark.parametrize("wrong", [{"model": "dawid"}, {"algorithm": "em"}, {"n_jobs": 0}, {"max_iterations": 0}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        aggregate(rows("x a cat"), **wrong)


def test_the_main_job_and_the_help_import_nothing_heavy(tmp_path):
    simulated()["labels"].to_csv(tmp_path / "labels.csv", index=False)
    simulated()["items"].to_csv(tmp_path / "items.csv", index=False)
    for arguments, unwanted in (
        (["--help"], {"numpy"}),
        (["aggregate", tmp_path / "labels.csv", "--items", tmp_path / "items.csv", "--out", tmp_path / "out"], set()),
    ):
        command = [sys.executable, "-X", "importtime", "-m", "factorgraph", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2]).stderr
        imported = {line.split("|")[-1].strip() for line in log.splitlines()}
        assert not imported & {"pandas", "numba", "matplotlib", "joblib", "networkx", *unwanted}
