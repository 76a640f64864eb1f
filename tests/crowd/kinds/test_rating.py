import numpy as np
import pandas as pd
import pytest

from factorgraph.crowd import InputError, Simulation, aggregate


def made(seed=0, **sizes):
    tables = Simulation(**{"judgments": 10_000, "workers": 100} | sizes, kind="rating", seed=seed).tables()
    return [tables[name].to_pandas() for name in ("labels", "gold", "workers")]


def rated(*rows):
    return pd.DataFrame(
        [(i, w, v) for i, row in enumerate(rows) for w, v in enumerate(row)], columns=["item", "worker", "label"]
    )


@pytest.mark.parametrize("sizes", [{}, {"items": 4000}, {"items": 500}, {"workers": 1000}])
def test_intervals_cover_and_planted_habits_are_recovered(sizes):
    covered = []
    for seed in range(3):
        table, gold, workers = made(seed, **sizes)
        result = aggregate(table, kind="rating")
        covered.append(result.evaluate(gold).coverage["auto"])
        found = result.workers.query("judgments >= 25").join(workers.set_index("worker").add_suffix("_true"))
        assert found.bias.corr(found.bias_true) > 0.85 and found.scale.corr(found.scale_true) > 0.55
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize("shift", [4, 25])
def test_random_gold_corrects_a_common_bias_and_its_intervals(shift):
    table, gold, _ = made()
    result = aggregate(table.assign(label=0.8 * table.label + 10 + shift), gold=gold[:60], kind="rating")
    scores = result.evaluate(gold)
    assert scores.rmse["auto"] < 3.2 and 0.85 <= scores.coverage["auto"] <= 0.97


def test_fixes_in_one_direction_are_not_taken_for_a_common_bias():
    table, gold, _ = made()
    over = (aggregate(table, kind="rating").labels.label - gold.set_index("item").label).nlargest(30).index
    assert aggregate(table, gold=gold[gold["item"].isin(over)], kind="rating").summary["gold_was"] == "picked"


def test_wild_values_do_no_harm_and_results_stay_on_the_scale():
    rows = [[5, 5, 4], [1, 1, 2], [3, 4, 3], [5, 5, 5], [2, 2, 1], [1, 1, 1]]
    result = aggregate(rated(*rows, [4, 44, 4], [2, -99], [999]), kind="rating")
    assert result.summary["wild_ratings"] == ["-99", "44", "999"]
    assert result.labels.label[[6, 7]].to_numpy() == pytest.approx([4, 2], abs=0.3)
    assert np.isnan(result.labels.label[8]) and result.labels.low.min() >= 1 and result.labels.high.max() <= 5
    assert result.explain(6).share.tolist() == pytest.approx([0.5, 0, 0.5], abs=0.1)


def test_the_unit_changes_nothing():
    table = made(judgments=2000)[0]
    plain, other = (
        aggregate(table.assign(label=a * table.label + b), kind="rating").labels for a, b in ((1, 0), (1e6, 7))
    )
    assert (other.label - 7).to_numpy() / 1e6 == pytest.approx(plain.label.to_numpy())


def test_equal_ratings_give_that_rating():
    assert aggregate(rated([3, 3], [3, 3]), kind="rating").labels.label.tolist() == [3, 3]


def test_alpha_is_krippendorffs_for_intervals():
    # The worked example of Krippendorff 2011, "Computing Krippendorff's alpha-reliability".
    units = [
        [1, 1, 1],
        [2, 2, 3, 2],
        [3] * 4,
        [3] * 4,
        [2] * 4,
        [1, 2, 3, 4],
        [4] * 4,
        [1, 1, 2, 1],
        [2] * 4,
        [5] * 3,
        [1, 1],
        [3],
    ]
    assert aggregate(rated(*units), kind="rating").agreement() == pytest.approx(0.849, abs=5e-4)


def test_a_word_among_ratings_names_its_row(tmp_path):
    (tmp_path / "r.csv").write_text("item,worker,label\na,u,4\na,v,good\n")
    with pytest.raises(InputError, match=r"(row|line) 3.*'good'.*not a number"):
        aggregate(tmp_path / "r.csv", kind="rating")


def test_numbers_stay_labels_with_a_hint_only_where_they_look_like_a_scale():
    table = made(judgments=3000)[0]
    points = (table.label / 12).round().clip(2, 6).astype(int)
    assert "--kind rating" in repr(aggregate(table.assign(label=points)))
    codes = Simulation(3000, words=0).tables()["labels"].to_pandas()
    assert "--kind rating" not in repr(aggregate(codes.assign(label=pd.factorize(codes.label)[0])))


def test_a_code_for_no_answer_never_outvotes_a_rating():
    rng = np.random.default_rng(0)
    rows = (rng.integers(1, 6, (50, 1)) + rng.integers(-1, 2, (50, 3))).clip(1, 5).tolist()
    result = aggregate(rated([-99, -99, 2], *rows), kind="rating")
    assert result.labels.label[0] == pytest.approx(2, abs=0.3) and result.labels.high[0] < 4
    assert result.predict([(99, w, -99) for w in range(2)]).labels.label.isna().all()
    with pytest.raises(InputError, match="-99"):
        result.update(gold={3: -99})


def test_errors_in_proportion_are_averaged_as_logarithms():
    rng = np.random.default_rng(0)
    truth = rng.lognormal(4, 1.5, 300)
    result = aggregate(rated(*truth[:, None] * rng.lognormal(0, 0.2, (300, 5))), kind="rating")
    labels = result.labels.sort_index()
    assert np.median(np.abs(labels.label / truth - 1)) < 0.07
    assert 0.85 <= np.mean((labels.low <= truth) & (truth <= labels.high)) <= 0.95
    assert result.explain(0).corrected.to_numpy() == pytest.approx(truth[0], rel=0.7)


def test_workers_who_reverse_the_scale_are_named_and_do_not_shrink_it():
    table, gold, _ = made()
    table.loc[table.worker < "w25", "label"] = 100 - table.label
    result = aggregate(table, kind="rating")
    assert result.evaluate(gold).rmse["auto"] < 3.2 and "wrong way round" in repr(result)
