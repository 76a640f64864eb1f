import krippendorff
import numpy as np
import pandas as pd
import pytest
from crowds import answering
from hypothesis import assume, given
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from factorgraph.crowd import InputError, aggregate


def graded(seed, workers, missing, points=(1, 2, 3, 5, 10)):
    """A row for each worker, and the same as judgments."""
    rng = np.random.default_rng(seed)
    step = (rng.integers(len(points), size=60) + rng.integers(-1, 2, (workers, 60))).clip(0, len(points) - 1)
    matrix = np.where(rng.random(step.shape) < missing, np.nan, np.array(points, float)[step])
    worker, item = np.nonzero(~np.isnan(matrix))
    return matrix, pd.DataFrame({"item": item, "worker": worker, "label": matrix[worker, item]})


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([0, 0.4]), st.sampled_from(["label", "rating"]))
def test_alpha_matches_the_krippendorff_package(seed, workers, missing, kind):
    matrix, labels = graded(seed, workers, missing, (1, 2, 3, 5, 6) if kind == "rating" else (1, 2, 3, 5, 10))
    result = aggregate(labels, kind=kind)
    assume(not result.summary.get("wild_ratings"))
    for level in "nominal", "ordinal", "interval":
        assert result.agreement(level) == pytest.approx(krippendorff.alpha(matrix, level_of_measurement=level))
    assert result.agreement() == result.agreement("interval" if kind == "rating" else "nominal")


@given(st.integers(0, 999), st.integers(2, 6))
def test_kappas_match_statsmodels(seed, workers):
    matrix, labels = graded(seed, workers, 0)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(matrix.T)[0])
    assert aggregate(labels).agreement(measure="fleiss") == pytest.approx(expected)
    matrix, labels = graded(seed, workers, 0.3)
    both = matrix[:2, ~np.isnan(matrix[:2]).any(axis=0)]
    codes = np.unique(both, return_inverse=True)[1].reshape(2, -1)
    table = np.zeros((codes.max() + 1,) * 2)
    np.add.at(table, tuple(codes), 1)
    expected = inter_rater.cohens_kappa(table).kappa
    assert aggregate(labels).agreement(measure="cohen", workers=[0, 1]) == pytest.approx(expected)


def test_words_need_an_order_and_then_count_as_their_places():
    _, labels = graded(0, 4, 0.2, (0, 1, 2))
    words = labels.assign(label=labels.label.map({0: "low", 1: "mid", 2: "high"}))
    with pytest.raises(InputError, match="--order"):
        aggregate(words).agreement("ordinal")
    ordered = aggregate(words, order="Low, mid, high")
    assert ordered.agreement("interval") == pytest.approx(aggregate(labels).agreement("interval"))
    assert ordered.confusion().index.tolist() == ordered.soft_labels.columns.tolist() == ["low", "mid", "high"]
    assert ordered.update(words.head(3)).agreements().index.str.contains("ordinal").any()
    with pytest.raises(InputError, match="two or more of the labels"):
        aggregate(words, order=["bad", "good"])
    with pytest.raises(InputError, match="name two"):
        ordered.agreement(measure="cohen")


def test_workers_who_answer_alike_are_listed_and_able_ones_are_not():
    labels, _ = answering(lambda _, worker: np.where(worker < 2, 0.9, 0.7), classes=3, workers=8, votes=8)
    assert aggregate(labels).alike().empty
    pairs = aggregate(pd.concat([labels, labels[labels.worker == 5].assign(worker=50)])).alike()
    assert pairs[["worker", "other", "items", "agreement"]].to_numpy().tolist() == [[5, 50, 1500, 1]]
