"""Several options, and spans."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factorgraph.crowd import InputError, Simulation, aggregate

SPAN = ["item", "worker", "start", "end", "label"]


def picks(*items):
    rows = [(i, w, own) for i, answers in enumerate(items) for w, own in enumerate(answers)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


@pytest.mark.parametrize("kind", ["multi", "span"])
def test_probabilities_are_calibrated_and_planted_recall_is_recovered(kind):
    tables = {name: own.to_pandas() for name, own in Simulation(10_000, workers=60, kind=kind).tables().items()}
    result, gold = aggregate(tables["labels"]), tables["gold"].dropna()
    gold = gold.assign(label=gold.label.str.split("|")).explode("label").assign(true=1)
    own = result.probabilities.merge(gold, how="left").fillna({"true": 0})
    bins = own.groupby((own.probability * 5).astype(int))
    assert (bins.true.sum() - bins.probability.sum()).abs().sum() / len(own) < 0.05
    found = result.workers.join(tables["workers"].set_index("worker").add_suffix("_true"))
    assert found.recall.corr(found.recall_true) > 0.85
    # A span that no one marked cannot count against anyone, which flatters recall a little.
    assert abs((found.recall - found.recall_true).mean()) < (0.04 if kind == "span" else 0.015)


def test_lists_bars_and_any_order_are_the_same_and_none_is_an_answer():
    bars = picks(["b|a", "a|b", "a"], ["", "", "a"], ["b", "b", "b|a"], ["a", "a", ""])
    lists = bars.assign(label=[own.split("|")[::-1] if own else [] for own in bars.label])
    for table in bars, lists:
        result = aggregate(table)
        assert result.labels.label.tolist() == ["a|b", "", "b", "a"] and (result.labels.workers == 3).all()
        assert len(result.probabilities) == 8


def test_options_that_differ_by_item_are_offered_only_there():
    result = aggregate(picks(*([f"p{n}|q{n}", f"p{n}", f"p{n}"] for n in range(20))), kind="multi")
    assert len(result.probabilities) == 40 and result.labels.label.to_dict() == {n: f"p{n}" for n in range(20)}


def test_a_bar_inside_a_class_name_is_no_list():
    assert aggregate(picks(["N|A", "N|A", "yes"], ["no", "no", "yes"])).kind == "label"


def test_nothing_marked_at_all_is_a_result():
    assert aggregate(picks(["", ""], ["", ""]), kind="multi").labels.label.tolist() == ["", ""]
    assert aggregate(pd.DataFrame([("a", "u", None, None, None)], columns=SPAN), kind="span").labels.empty


def test_spans_count_characters_in_any_script_and_silence_counts():
    items = pd.DataFrame({"item": ["a", "b"], "text": ["😀 東京に行く", "nothing here"]})
    rows = (
        [("a", w, 2, 4, "LOC") for w in "uvw"]
        + [("b", "u", 0, 7, "LOC")]
        + [("b", w, None, None, None) for w in "vwxy"]
    )
    assert aggregate(pd.DataFrame(rows, columns=SPAN), items).labels.text.tolist() == ["東京"]


def test_a_span_past_the_end_names_its_row(tmp_path):
    pd.DataFrame([("a", "u", 0, 2, "X"), ("a", "v", 0, 9, "X")], columns=SPAN).to_csv(tmp_path / "s.csv", index=False)
    with pytest.raises(InputError, match=r"(row|line) 3.*past the end"):
        aggregate(tmp_path / "s.csv", pd.DataFrame({"item": ["a"], "text": ["four"]}))


@given(st.lists(st.tuples(*(st.integers(0, n) for n in (2, 3, 8, 4)), st.sampled_from("XY")), min_size=1, max_size=30))
def test_spans_were_marked_by_someone_and_never_overlap(rows):
    table = pd.DataFrame([(i, w, start, start + more + 1, label) for i, w, start, more, label in rows], columns=SPAN)
    spans = aggregate(table, kind="span").labels
    assert spans.confidence.between(0, 1).all()
    assert len(spans.merge(table[SPAN[:1] + SPAN[2:4]].drop_duplicates())) == len(spans)
    assert all(np.all(own.start.to_numpy()[1:] >= own.end.to_numpy()[:-1]) for _, own in spans.groupby("item"))


def test_a_small_batch_and_gold_keep_the_separator_of_the_fit():
    fit = aggregate(picks(*[[own] * 3 for own in ("bug,ui", "bug", "ui")] * 5), kind="multi")
    assert fit.predict([(99, w, "bug,ui") for w in range(3)]).labels.label.tolist() == ["bug|ui"]
    assert fit.update(gold={1: "ui, bug"}).labels.label[1] == "bug|ui"


def test_spaces_before_a_text_count(tmp_path):
    pd.DataFrame({"item": ["a", "b"], "text": ["  Ada left", "two\nlines"]}).to_csv(tmp_path / "items.csv", index=False)
    table = pd.DataFrame([("a", w, 2, 5, "PER") for w in "uv"], columns=SPAN)
    assert aggregate(table, tmp_path / "items.csv").labels.text.tolist() == ["Ada"]


def test_times_of_work_are_no_spans():
    rows = [(n // 3, n % 3, 10 * n, 10 * n + 7, "cat") for n in range(30)]
    assert aggregate(pd.DataFrame(rows, columns=SPAN)).kind == "label"
