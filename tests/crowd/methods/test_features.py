from functools import cache

import numpy as np
import pandas as pd
import pytest
from crowds import accuracy_of, answering, assert_equal_results

from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.methods.auto.features import feature_evidence


@cache
def embedded():
    """Judgments of the first 900 of 1,000 items, all the truths, the items in a shuffled order, and their features."""
    labels, gold = answering(lambda *_: 0.6, items=1000, classes=3, votes=2)
    rng, items = np.random.default_rng(0), pd.DataFrame({"item": np.random.default_rng(1).permutation(1000)})
    vectors = 0.6 * rng.normal(size=(3, 12))[gold[items["item"]]] + rng.normal(size=(1000, 12))
    return labels[labels.item < 900], gold, items, vectors.round(3)


def test_features_help_and_label_items_that_no_one_judged_and_random_ones_do_no_harm():
    labels, gold, items, vectors = embedded()
    plain, result = accuracy_of(aggregate(labels), gold), aggregate(labels, items, features=vectors)
    assert accuracy_of(result, gold[:900]) > plain + 0.05
    assert accuracy_of(result, gold[900:]) > 0.75
    assert "features" in result.explain(950).source.tolist()
    for width in 5, 2000:
        noise = np.random.default_rng(width).normal(size=(1000, width))
        assert accuracy_of(aggregate(labels, items, features=noise), gold[:900]) > plain - 0.005


@pytest.mark.parametrize("width", [4, 80])
def test_an_items_evidence_is_that_of_a_ridge_regression_without_it(width, monkeypatch):
    monkeypatch.setattr("factorgraph.crowd.methods.auto.features.PENALTIES", np.array([0.5]))
    rng = np.random.default_rng(0)
    features, consensus = rng.normal(size=(40, width)).astype(np.float32), rng.dirichlet(np.ones(3), 40)
    x, expected = np.column_stack([np.ones(40), (features - features.mean(axis=0)) / features.std(axis=0)]), []
    for item in range(40):
        rest, ridge = np.arange(40) != item, np.diag([0] + [0.5 * width] * width)
        expected.append(x[item] @ np.linalg.solve(x[rest].T @ x[rest] + ridge, x[rest].T @ consensus[rest]))
    expected, evidence = np.array(expected) - consensus.mean(axis=0), feature_evidence(features, consensus)
    np.testing.assert_allclose(evidence / evidence.std(), expected / expected.std(), atol=1e-3)


def test_every_form_and_unit_of_features_gives_the_same_result(tmp_path):
    labels, _, items, vectors = embedded()
    expected = aggregate(labels, items, features=vectors)
    wide, listed = items.join(pd.DataFrame(vectors).add_prefix("x")), items.assign(embedding=vectors.tolist())
    np.save(tmp_path / "x.npy", vectors)
    wide.to_csv(tmp_path / "wide.csv", index=False, sep=";", decimal=",")
    listed.to_csv(tmp_path / "listed.csv", index=False)
    listed.to_parquet(tmp_path / "listed.parquet")
    for array in (
        tmp_path / "x.npy",
        pd.DataFrame(vectors),
        vectors.tolist(),
        vectors * np.geomspace(1e-3, 1e6, 12) + 0.01,
    ):
        assert_equal_results(aggregate(labels, items, features=array), expected, atol=1e-3)
    for table in (
        wide,
        wide.set_index("item"),
        listed,
        *(tmp_path / name for name in ("wide.csv", "listed.csv", "listed.parquet")),
    ):
        np.testing.assert_allclose(aggregate(labels, features=table).soft_labels, expected.soft_labels, atol=1e-6)
    by_id = vectors[np.argsort(items["item"])]
    np.testing.assert_allclose(aggregate(labels, features=by_id).soft_labels, expected.soft_labels, atol=1e-6)


def test_a_saved_fit_predicts_from_features_alone_whatever_the_batch(tmp_path):
    labels, _, items, vectors = embedded()
    new, expected = (items["item"] >= 900).to_numpy(), aggregate(labels, items, features=vectors).labels[900:]
    aggregate(labels, items[~new], features=vectors[~new]).save(tmp_path / "out")
    for size in 100, 3:
        guessed = load(tmp_path / "out").predict(items=items[new][:size], features=vectors[new][:size]).labels
        pd.testing.assert_frame_equal(guessed, expected.loc[guessed.index], atol=0.01)
        assert len(guessed) == size


def test_features_that_cannot_be_lined_up_are_refused():
    labels, _, items, vectors = embedded()
    table = items.assign(x=vectors[:, 0])
    for given, message in [
        ({"items": items, "features": vectors[1:]}, "999 rows, and items has 1,000"),
        ({"features": vectors[:500]}, "which item each row is"),
        ({"features": table.assign(note="a word")}, "'note' is not a number"),
        ({"features": table.assign(item=table["item"] + 5000)}, "none of its items"),
        ({"features": table.assign(x=np.inf)}, "infinite"),
        ({"features": pd.concat([table, table.assign(x=9)])}, "differ between its rows"),
        ({"items": items, "features": np.zeros((1000, 9000), np.int8)}, "over 8,192"),
    ]:
        with pytest.raises(InputError, match=message):
            aggregate(labels, **given)
