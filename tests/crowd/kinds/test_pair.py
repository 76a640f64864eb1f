import numpy as np
import pandas as pd
import pytest

from factorgraph.crowd import InputError, Simulation, aggregate


def games(*rows):
    return pd.DataFrame([row.split() for row in rows], columns=["worker", "left", "right", "label"])


@pytest.mark.parametrize("items", [300, 1500])
def test_intervals_cover_and_planted_habits_are_recovered(items):
    tables = {name: own.to_pandas() for name, own in Simulation(12_000, items, 60, kind="pair").tables().items()}
    result = aggregate(tables["labels"])
    truth = tables["gold"].set_index("item").score[result.labels.index]
    assert 0.85 <= truth.between(result.labels.low, result.labels.high).mean() <= 0.95
    found = result.workers.join(tables["workers"].set_index("worker").add_suffix("_true"))
    assert found.side_bias.corr(found.side_bias_true) > 0.85 and found.sharpness.corr(found.sharpness_true) > 0.8
    assert found.tie_rate.corr(found.margin_true) > 0.7


def test_an_item_that_never_wins_and_separate_groups_are_finite_and_said():
    result = aggregate(games(*["u a b a", "v b c b", "u a c left"] * 3, "u x y y"))
    assert np.isfinite(result.labels.score).all()
    assert result.labels["rank"].to_dict() == {"a": 1, "b": 2, "c": 3, "x": 2, "y": 1}
    assert result.labels.group.tolist() == [1, 1, 1, 2, 2] and "2 groups that were never compared" in repr(result)
    assert result.queue().against["x"] == "y"


def test_ties_draw_scores_together():
    gaps = [np.ptp(aggregate(games(*["u a b a"] * 3, *["u a b tie"] * ties)).labels.score) for ties in (0, 20)]
    assert gaps[1] < 0.7 * gaps[0]


def test_arena_columns_are_recognised_without_a_judge():
    table = pd.DataFrame(
        {"model_a": ["p", "q", "p"], "model_b": ["q", "p", "q"], "winner": ["model_a", "model_b", "tie (bothbad)"]}
    )
    assert aggregate(table).labels["rank"].to_dict() == {"p": 1, "q": 2}


def test_compare_is_fair_without_a_judge_and_knows_a_judges_side():
    rows = ["u a b a", "u b a a", "lefty a b left", "lefty b a left"] * 20
    result = aggregate(games(*rows))
    pairs = pd.DataFrame({"left": ["a", "b", "new"], "right": ["b", "a", "other"]})
    fair = result.compare(pairs)
    assert fair[0] > 0.6 and fair[0] + fair[1] == pytest.approx(1) and fair[2] == pytest.approx(0.5)
    assert result.compare(pairs.assign(worker="lefty"))[1] > 0.8 > 0.2 > result.compare(pairs.assign(worker="u"))[1]


def test_a_winner_who_is_neither_side_names_its_row(tmp_path):
    games("u a b a", "u a b z").to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=r"(row|line) 3.*'z' is neither side"):
        aggregate(tmp_path / "p.csv")


@pytest.mark.parametrize("share", [0.55, 0.7, 0.9])
def test_compare_gives_the_win_rate_of_two_items(share):
    wins = round(1000 * share)
    result = aggregate(games(*["u a b a", "u b a a"] * wins, *["u a b b", "u b a b"] * (1000 - wins)))
    assert result.compare({"left": ["a"], "right": ["b"]}) == pytest.approx(share, abs=0.01)


def test_an_id_column_leaves_the_kind_and_gold_ranks_start_with_the_best():
    table = games(*["u a b left", "u b c left", "u a c left"] * 3).assign(id=range(9))
    assert aggregate(table).evaluate({"item": list("abc"), "rank": [1, 2, 3]}).spearman["auto"] == 1
