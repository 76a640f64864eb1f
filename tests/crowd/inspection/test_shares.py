from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import simulated

from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.cli import commands


@cache
def judged(kind):
    """Judges who favour the system c, the true answers, and each item's system."""
    rng = np.random.default_rng(0)
    system = pd.Series(np.repeat(["a", "b", "c"], 400))
    true = system.map({"a": 0.0, "b": 0.6, "c": 0.0}) + rng.normal(size=1200)
    seen = true.to_numpy() + 0.2 + 0.7 * (system == "c").to_numpy() + rng.normal(0, 0.5, (4, 1200))
    answer = {
        "rating": lambda score: score.round(2),
        "label": lambda score: np.where(score > 0.3, "pass", "fail"),
        "multi": lambda score: np.where(score > 1, "good|great", np.where(score > 0, "good", "")),
    }[kind]
    labels = pd.DataFrame(
        {"item": np.tile(true.index, 4), "worker": np.repeat(range(4), 1200), "label": answer(seen.ravel())}
    )
    return labels, pd.Series(answer(true.to_numpy())), system


def truth_of(table, gold, system):
    own = (gold[system == group] for group in table["group"])
    if "mean" in table:
        return pd.Series([values.mean() for values in own])
    return pd.Series([values.str.contains(label).mean() for values, label in zip(own, table["label"], strict=True)])


@pytest.mark.parametrize("kind", ["label", "rating", "multi"])
def test_intervals_hold_each_groups_truth_though_the_judges_favour_one(kind):
    labels, gold, system = judged(kind)
    result, held, differences = aggregate(labels, kind=kind), [], []
    for seed in range(100):
        table = result.shares(system, gold=gold.sample(120, random_state=seed), gold_is="random", against="a")
        true, per_group = truth_of(table, gold, system), len(table) // 3
        held.append(true.between(table.low, table.high))
        differences.append((true - np.tile(true[:per_group], 3)).between(table.difference_low, table.difference_high))
    assert np.mean(held, axis=0).min() >= 0.75
    assert 0.86 <= np.mean(held) <= 0.98
    assert np.mean(np.array(differences)[:, per_group:]) >= 0.88


@pytest.mark.parametrize(
    ("kind", "model"), [("label", "auto"), ("label", "bcc"), ("rating", "auto"), ("multi", "auto")]
)
def test_the_fits_own_gold_does_not_flatter_the_interval(kind, model, tmp_path):
    labels, gold, _ = judged(kind)
    sample = gold.sample(150, random_state=1)
    aggregate(labels, gold=sample, kind=kind, model=model, gold_is="random").save(tmp_path / "out")
    own, apart = load(tmp_path / "out").shares(), aggregate(labels, kind=kind).shares(gold=sample, gold_is="random")
    np.testing.assert_allclose(own[["low", "high"]], apart[["low", "high"]], atol=0.015)
    pd.testing.assert_frame_equal(load(tmp_path / "out").shares(gold=sample, gold_is="random"), own)


def test_without_random_gold_there_is_no_interval_but_the_gold_that_one_needs():
    labels, gold, system = judged("label")
    result = aggregate(labels)
    table, fixes = result.shares(width=0.1), gold[result.labels.label != gold][:50]
    assert table.share.tolist() == pytest.approx(result.labels.label.value_counts(normalize=True)[table.label].tolist())
    for own in (
        table,
        result.shares(gold=fixes),
        aggregate(labels, gold=fixes).shares(system),
        result.shares(gold=gold[:5]),
    ):
        assert own[["low", "high"]].isna().all(axis=None)
        assert "no intervals" in own.attrs["notes"][0]
    enough = result.shares(gold=gold[result.sample(table.attrs["gold_needed"]).index])
    assert 0.04 < (enough.high - enough.low).max() < 0.1


def test_gold_for_every_item_gives_its_own_shares_and_a_class_that_no_one_chose_is_listed():
    labels, gold, _ = judged("label")
    gold = gold.mask(gold.index < 60, "unclear")
    table = aggregate(labels).shares(gold=gold).set_index("label")
    for column in "share", "low", "high":
        assert table[column].to_dict() == pytest.approx(gold.value_counts(normalize=True).to_dict())


def test_a_class_that_the_sample_lacks_is_not_ruled_out():
    labels, gold, _ = judged("label")
    result = aggregate(labels.assign(label=labels.label.mask(labels.item < 3, "odd")))
    table = result.shares(gold=gold[3:].sample(100, random_state=0)).set_index("label")
    assert table.high["odd"] > 0.02


def test_groups_come_from_topics_a_series_or_a_column_in_any_order():
    labels, gold, system = judged("rating")
    items = system.rename_axis("item").to_frame("topic").sample(frac=1, random_state=0)
    result = aggregate(labels, items, gold.sample(90, random_state=0), kind="rating")
    for other in result.shares(items["topic"]), result.shares("model", items=items.set_axis(["model"], axis=1)):
        pd.testing.assert_frame_equal(other, result.shares("topic"))
    assert result.shares(pd.Series(np.arange(1100) // 100)).group.tolist() == list(range(11))
    assert "no group, left out: 400" in result.shares(system[:800]).attrs["notes"][-1]
    with pytest.raises(InputError, match="none of its ids"):
        result.shares({"x": "a"})
    with pytest.raises(InputError, match="no group 'z'"):
        result.shares("topic", against="z")


def test_the_commands_go_from_a_sample_to_intervals(tmp_path, monkeypatch):
    def run(line):
        done = CliRunner().invoke(commands, line.split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    monkeypatch.chdir(tmp_path)
    labels, gold, system = judged("label")
    labels.assign(system=labels.item.map(system)).to_csv("labels.csv", index=False)
    run("aggregate labels.csv --out result")
    assert "random gold items" in run("shares result")
    run("inspect result --sample check.csv --size 150")
    sample = pd.read_csv("check.csv")
    assert sample.label.isna().all()
    assert sample.item.tolist()[:100] == list(map(int, load("result").sample().index))
    sample.assign(label=sample.item.map(gold)).to_csv("check.csv", index=False)
    run("shares result --gold check.csv --by system --items labels.csv --against a --out table.csv")
    expected = aggregate(labels).shares(system, gold=gold[sample.item], against="a")
    pd.testing.assert_frame_equal(pd.read_csv("table.csv"), expected, check_dtype=False, atol=1e-6)


def test_each_question_has_its_own_shares_and_comparisons_have_none():
    labels, gold, system = judged("label")
    result = aggregate(labels.assign(other=labels.label.str[:2]), label_column=["label", "other"])
    sample = gold.sample(100, random_state=0)
    table = result.shares(system, gold=pd.DataFrame({"label": sample, "other": sample.str[:2]}).rename_axis("item"))
    for _, own in table.groupby("question"):
        np.testing.assert_allclose(own.low, aggregate(labels).shares(system, gold=sample).low, atol=1e-6)
    with pytest.raises(InputError, match="kind pair"):
        aggregate(simulated(kind="pair")["labels"]).shares()


def test_gold_that_is_stale_unfilled_or_in_another_coding_gives_no_interval():
    labels, gold, _ = judged("label")
    first, sample = labels[labels.item < 800], gold[:800].sample(100, random_state=0)
    result = aggregate(first, gold=sample, gold_is="random")
    assert result.shares().low.notna().all()
    assert "400 items came after the gold" in result.update(labels).update(first).shares().attrs["notes"][0]
    assert result.update(labels, gold=gold[800:].sample(50, random_state=0)).shares().low.notna().all()
    with pytest.raises(InputError, match="none of the gold's labels"):
        result.shares(gold=(sample == "pass") * 1)
    options = aggregate(judged("multi")[0], kind="multi")
    with pytest.raises(InputError, match="not filled in"):
        options.shares(gold=options.sample().fillna(""))
