"""Workers' figures where the consensus is wrong."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from crowds import answering, erring_together

from factorgraph.crowd import aggregate


@cache
def fooled(seed):
    """Six judges, most of whom give the same wrong label to a quarter of the items. The last is never fooled."""
    labels, gold = answering(lambda *_: 0.85, items=2000, workers=6, votes=6, classes=3, seed=seed)
    misled = (labels.item % 4 == 0) & (labels.worker < 5) & (np.random.default_rng(seed).random(len(labels)) < 0.8)
    labels["label"] = labels.label.mask(misled, (gold[labels.item].to_numpy() + 1) % 3)
    return labels, gold, (labels.label == gold[labels.item].to_numpy()).groupby(labels.worker).mean()


def held(workers, true):
    return true.between(workers.accuracy_low, workers.accuracy_high).mean()


@pytest.mark.parametrize("model", ["auto", "bcc", "vote"])
def test_random_gold_corrects_accuracies_ranks_and_matrices(model):
    coverage = []
    for seed in range(5):
        labels, gold, true = fooled(seed)
        sample = gold.sample(200, random_state=seed)
        alone, checked = aggregate(labels, model=model), aggregate(labels, gold=sample, model=model, gold_is="random")
        coverage.append(held(checked.workers, true))
        assert (alone.workers["rank"][5], checked.workers["rank"][5]) == (6, 1)
        real = pd.crosstab(
            gold[labels.item].to_numpy()[labels.worker == 0], labels.label[labels.worker == 0].to_numpy()
        )
        errors = [np.abs(own.confusion(0, "count") - real).to_numpy().sum() for own in (alone, checked)]
        assert errors[1] < 0.6 * errors[0]
        pd.testing.assert_series_equal(checked.confusion(0, "count").sum(), real.sum() * 1.0, check_names=False)
    assert np.mean(coverage) >= 0.8


def test_each_workers_score_on_gold_is_shown_and_picked_gold_corrects_nothing():
    labels, gold, _ = fooled(0)
    alone = aggregate(labels)
    fixes = gold[alone.labels.label != gold][:60]
    result, seen = aggregate(labels, gold=fixes), labels[labels.item.isin(fixes.index)]
    expected = (seen.label == gold[seen.item].to_numpy()).groupby(seen.worker).mean()
    np.testing.assert_allclose(result.workers.gold_accuracy, expected)
    assert result.workers.gold_judgments.tolist() == [60] * 6
    np.testing.assert_allclose(result.workers.accuracy, alone.workers.accuracy, atol=0.03)
    assert "picked" in result.review.meaning
    assert "no gold" in alone.review.meaning
    assert "gold_accuracy" not in alone.workers


def test_without_gold_only_a_crowd_that_errs_together_gets_wider_intervals():
    apart, together = (
        aggregate(own[0]).review for own in (answering(lambda *_: 0.8, classes=3, votes=7), erring_together())
    )
    assert 2 * apart.hidden_error < together.hidden_error
    assert (together.accuracy.low < together.accuracy.mean - together.hidden_error).all()


def test_random_gold_is_seldom_taken_for_picked_by_a_crowd_that_is_worse_than_it_seems(shared):
    folder = shared / "data/closed/llm_judges"
    labels, gold = (pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("labels", "gold"))
    true = (labels.label == labels.item.map(gold.set_index("item").label)).groupby(labels.worker).mean()
    results = [aggregate(labels, gold=gold.sample(100, random_state=seed)) for seed in range(6)]
    assert {own.summary["gold_was"] for own in results} == {"random"}
    assert np.mean([held(own.workers.loc[true.index], true) for own in results]) > 0.7


def test_lenient_and_strict_workers_are_named_with_their_steps():
    rng = np.random.default_rng(0)
    true, shift = rng.integers(1, 6, 800), np.array([0.8, -0.8, 0, 0, 0, 0])
    given = (true + shift[:, None] + rng.normal(0, 0.5, (6, 800))).round().clip(1, 5).astype(int)
    workers = aggregate(pd.DataFrame(given.T).rename_axis("item"), wide=True).workers
    np.testing.assert_allclose(workers.leniency, (given - true).mean(axis=1), atol=0.06)
    assert workers.profile.tolist()[:3] == [
        f"lenient by {workers.leniency.iloc[0]:.1f}",
        f"strict by {-workers.leniency.iloc[1]:.1f}",
        "reliable",
    ]
