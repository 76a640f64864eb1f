import numpy as np
import pandas as pd
import pytest
from crowds import assert_equal_results, rows, simulated

from factorgraph.crowd import aggregate, load

CLEAN = simulated(6000)["labels"]


def written_in(count, seed=0):
    table, chosen = CLEAN.copy(), np.random.default_rng(seed).choice(len(CLEAN), count, replace=False)
    table.loc[chosen, "label"] = [f"typo {n}" for n in range(count)]
    return table, CLEAN.drop(chosen)


@pytest.mark.parametrize("model", ["auto", "bcc", "ebcc", "mace", "ctm"])
@pytest.mark.parametrize("count", [1, 300])
def test_write_ins_count_as_no_vote_and_are_named(model, count):
    table, without = written_in(count)
    result = aggregate(table, model=model)
    pd.testing.assert_frame_equal(result.probabilities, aggregate(without, model=model).probabilities)
    assert (result.summary["classes"], result.summary["judgments"]) == (5, len(CLEAN))
    assert len(result.summary["stray_labels"]) == count
    assert "'typo 0'" in repr(result)
    assert result.labels.workers.sum() == result.workers.judgments.sum() == len(CLEAN)


def test_a_worker_who_writes_only_strays_is_wrong():
    garbage = CLEAN.drop_duplicates("item")[:50].assign(worker="cat", label=[f"asdf {n}" for n in range(50)])
    cat = aggregate(pd.concat([CLEAN, garbage])).workers.loc["cat"]
    assert (cat.accuracy < 0.2, cat.information, cat.profile) == (True, 0, "stray labels")


def test_a_rare_label_is_a_class_if_workers_agree_on_it_or_gold_names_it():
    table = pd.concat([CLEAN, rows("x w1 hail; x w2 hail; y w1 sleet; y w2 sunny; z w1 suny; z w2 sunny")])
    result = aggregate(table, gold={"i0": "sleet"})
    assert result.summary["stray_labels"] == {"suny": 1}
    assert result.labels.label[["x", "z", "i0"]].tolist() == ["hail", "sunny", "sleet"]


def test_an_item_with_only_strays_keeps_one_as_its_label(tmp_path):
    result = aggregate(pd.concat([CLEAN, rows("a w1 hail; z w1 sleet; z w2 mist")]))
    assert result.labels.loc[["a", "z"]].round(3).to_numpy().tolist() == [
        ["hail", 0.667, False, 1],
        ["mist", 0.4, True, 2],
    ]
    np.testing.assert_allclose(result.probabilities.groupby("item").probability.sum(), 1)
    assert result.probabilities.item.is_monotonic_increasing
    assert result.evaluate({"a": "hail", "z": "sleet"}).accuracy.tolist() == [0.75, 0.75]
    assert result.explain("a").attrs["label"] == result.queue(None).label["a"] == "hail"
    result.save(tmp_path / "out")
    result.report(tmp_path / "report.html")
    assert_equal_results(result, load(tmp_path / "out"))


def test_predict_keeps_the_classes_and_an_update_can_add_one(tmp_path):
    aggregate(CLEAN).save(tmp_path)
    batch = rows("x w1 hail; x w2 hail; x w3 hail; x w4 sunny; y w1 sunny; y w2 oops; z w1 sunny")
    guessed = load(tmp_path).predict(batch, gold={"z": "fog"}).labels
    assert guessed.label.tolist() == ["hail", "sunny", "fog"]
    assert guessed.confidence[["x", "z"]].tolist() == pytest.approx([2 / 3, 1])
    assert load(tmp_path).update(batch).summary["classes"] == 6


def test_closed_or_open_is_kept_by_an_update():
    closed, answers = aggregate(CLEAN[:300]), CLEAN[:300].assign(label=CLEAN.item + CLEAN.label)
    assert not closed.update(answers[:150].assign(item="new " + answers.item)).fit.open
    assert aggregate(answers).update(CLEAN.assign(item="new " + CLEAN.item)).fit.open


def test_many_one_off_answers_beside_one_common_answer_are_open():
    labels = pd.DataFrame({"item": range(3000), "worker": "a", "label": [n % 3 and f"n{n}" for n in range(3000)]})
    assert aggregate(labels.astype(str)).fit.open
