"""A fit that tries only the labels given, and matrices that hold only the cells reached, against the full ones."""

import numpy as np
import pandas as pd
import pytest
from crowds import answering, erring_together, simulated
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.by_rows import THREADS
from factorgraph.crowd import aggregate, load
from factorgraph.crowd.data.arrow import strings
from factorgraph.crowd.reading.merging.sorting import mostly_distinct
from factorgraph.models import Crowd, tuning
from factorgraph.models.confusions import Counts, Matrices


@given(st.integers(0, 999), st.integers(2, 7))
def test_sparse_matrices_equal_dense_ones(seed, classes):
    rng = np.random.default_rng(seed)
    whole = rng.random((5, classes, classes)) * (rng.random((5, classes, classes)) < 0.3) * 9
    cells = np.nonzero(whole)
    dense, sparse = (
        Matrices.pooling(own) for own in (Counts.whole(whole), Counts.added(*cells, whole[cells], whole.shape))
    )
    crowd = Crowd(
        np.repeat(np.arange(8), 3),
        rng.integers(5, size=24),
        rng.integers(classes, size=24),
        9,
        5,
        classes,
        rng.random(24),
    )
    shares = rng.dirichlet(np.ones(classes))
    for ask in (
        Matrices.rates,
        Matrices.right,
        lambda own: own.information(shares),
        lambda own: own.log_likelihood(crowd),
    ):
        np.testing.assert_allclose(ask(sparse), ask(dense), atol=1e-10)


@pytest.mark.parametrize("model", ["auto", "bcc", "ebcc", "mace", "vote"])
def test_trying_only_the_labels_given_changes_next_to_nothing(model, monkeypatch, tmp_path):
    made = simulated(12_000, classes=40, workers=40, words=0)
    lone = pd.DataFrame({"item": ["lone"], "worker": "w1", "label": "c3"})
    job = {"labels": pd.concat([made["labels"], lone]), "gold": made["gold"][:20], "model": model}
    pruned = aggregate(**job)
    pruned.save(tmp_path / "out")
    workers, soft = pruned.workers, pruned.soft_labels
    guessed = load(tmp_path / "out").predict(made["labels"][-30:].assign(item=lambda own: "new " + own["item"]))
    assert guessed.labels.label.iloc[-1] == pruned.labels.label[made["labels"]["item"].iloc[-1]]
    monkeypatch.setattr(tuning, "MANY_CLASSES", 1000)
    full = aggregate(**job)
    assert model == "vote" or (pruned.posterior["truth"].candidates and not full.posterior["truth"].candidates)
    assert np.abs(soft - full.soft_labels).sum(axis=1).mean() < 0.03
    assert soft.loc["lone"].max() == pytest.approx(full.soft_labels.loc["lone"].max(), abs=0.03)
    np.testing.assert_allclose(
        workers[["accuracy", "information"]], full.workers[["accuracy", "information"]], atol=0.08
    )


def test_the_second_fit_is_skipped_only_where_workers_are_shown_to_be_independent():
    shape = {"items": 12_000, "classes": 3, "votes": 7}
    apart, together = (aggregate(own[0]) for own in (answering(lambda *_: 0.8, **shape), erring_together(**shape)))
    assert [own.posterior.graph.plates["subtype"].size for own in (apart, together)] == [1, tuning.SUBTYPES]
    assert apart.update(answering(lambda *_: 0.8, items=20, classes=3)[0]).posterior.graph.plates["subtype"].size == 1


def test_runs_bands_and_threads_change_no_result(monkeypatch):
    made = simulated(6000)
    job = {"labels": made["labels"], "items": made["items"], "gold": made["gold"].sample(100, random_state=0)}
    whole = aggregate(**job)
    expected = whole.soft_labels, whole.workers
    for name in (
        "by_rows.CELLS_AT_ONCE",
        "posterior.CELLS_AT_ONCE",
        "models.crowd.JUDGMENTS_AT_ONCE",
        "factors.CACHED_CELLS",
    ):
        monkeypatch.setattr(f"factorgraph.{name}", 100)
    token = THREADS.set(2)
    result = aggregate(**job)
    pd.testing.assert_frame_equal(result.soft_labels, expected[0], atol=1e-7)
    pd.testing.assert_frame_equal(result.workers, expected[1], atol=1e-7)
    THREADS.reset(token)


@given(st.lists(st.sampled_from(["", "a", "a long id, one", "a long id, two", "é"]) | st.text(max_size=12), min_size=2))
def test_coding_by_sorting_equals_coding_by_hashing(texts):
    names, codes = mostly_distinct(strings(texts))
    expected = strings(texts).dictionary_encode()
    assert (names.to_pylist(), codes.tolist()) == (expected.dictionary.to_pylist(), expected.indices.to_pylist())
