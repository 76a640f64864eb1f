import numpy as np
import pandas as pd
import pytest
from crowds import accuracy_of, answering, rows, simulated

from factorgraph.crowd import aggregate

SKILL = np.random.default_rng(1).uniform(0.25, 0.9, 400)


def table(item, worker, label):
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def test_it_tells_independent_workers_from_those_who_err_together():
    hard = np.arange(1500) % 3 == 0
    apart = aggregate(answering(lambda item, _: 0.65, votes=10, classes=3)[0])
    together = aggregate(answering(lambda item, _: np.where(hard[item], 0.05, 0.95), votes=10, classes=3)[0])
    assert apart.summary["correlation"] < 0.02 < 0.1 < together.summary["correlation"]
    assert "independently" in apart.summary["chose"][0]
    assert "together" in together.summary["chose"][0]


def test_a_lone_worker_is_never_near_certain():
    result = aggregate(table(range(500), "a", np.arange(500) % 50 == 0))
    assert result.labels.confidence.max() <= 0.9 + 1e-9
    assert result.workers.eval("accuracy_high - accuracy_low").iloc[0] > 0.4


def test_one_off_workers_who_split_evenly_stay_near_the_vote_shares():
    labels = pd.concat([simulated(classes=2)["labels"], table("split", range(300), ["foggy"] * 156 + ["rainy"] * 144)])
    assert aggregate(labels).labels.loc["split", "confidence"] == pytest.approx(0.52, abs=0.03)


@pytest.mark.parametrize(
    "shape", [{"workers": 3, "votes": 3}, {"workers": 40, "votes": 1}, {"classes": 1000, "items": 3000}]
)
def test_odd_shapes_do_no_worse_than_voting(shape):
    labels, gold = answering(lambda _, worker: SKILL[worker], **shape)
    scores = aggregate(labels).evaluate(gold)
    assert scores.accuracy.iloc[0] >= scores.accuracy.iloc[1] - 0.005


def test_text_helps_where_it_can_and_labels_an_item_with_no_judgment():
    crowd = simulated(4500, items=1500, words=20)
    labels, items = crowd["labels"].query("item != 'i0'"), crowd["items"]
    alone, read = accuracy_of(aggregate(labels), crowd["gold"]), aggregate(labels, items)
    assert accuracy_of(read, crowd["gold"]) > alone + 0.03
    assert read.labels.loc["i0", "label"] == crowd["gold"].label[0]
    shuffled = aggregate(labels, items.assign(text=items.text.sample(frac=1, random_state=0).to_numpy()))
    assert accuracy_of(shuffled, crowd["gold"]) == pytest.approx(alone, abs=0.01)
    assert "hardly predicted" in shuffled.summary["chose"][1]


@pytest.mark.parametrize("classes", [4, 300])
@pytest.mark.parametrize("source", ["predictions", "items"])
def test_predictions_and_topics_help_or_are_ignored(classes, source):
    labels, gold = answering(lambda _, worker: SKILL[worker], votes=2, classes=classes, items=3000)
    rng, alone = np.random.default_rng(5), accuracy_of(aggregate(labels), gold)
    for right, least in (0.8, 0.03), (0.0, -0.015):
        guess = np.where(rng.random(3000) < right, gold, rng.choice(labels.label, 3000))
        hints = pd.DataFrame({"item": range(3000), "label" if source == "predictions" else "topic": guess})
        result = aggregate(labels, **{source: hints})
        assert accuracy_of(result, gold) > alone + least
        assert accuracy_of(result.update(table([0], -1, gold[0])), gold) > alone + least


def test_a_model_says_what_it_does_not_use():
    result = aggregate(simulated()["labels"], simulated()["items"], model="bcc", predictions=simulated()["gold"])
    assert [line.split()[-1] for line in result.summary["chose"]] == ["text.", "predictions."]


def test_gold_improves_the_log_loss_of_the_other_items():
    crowd = simulated(6000, items=2000)
    given, rest = crowd["gold"][:200], crowd["gold"][200:]
    without, checked = (aggregate(crowd["labels"], gold=gold).evaluate(rest).iloc[0] for gold in (None, given))
    assert checked.log_loss < without.log_loss - 0.05
    assert checked.accuracy > without.accuracy - 0.005


def test_near_spellings_support_each_other():
    labels = rows("q a Lenin; q b Karl_Marx; q c Marx; r a Oslo; r b Oslo; r c Oslo; s a 1066; s b 1066; s c Hastings")
    assert "Marx" in aggregate(labels.replace("Karl_Marx", "Karl Marx")).labels.loc["q", "label"]


def test_sources_that_copy_share_a_vote():
    labels, gold = answering(lambda _, worker: np.where(worker == 0, 0.5, 0.8), workers=4, classes=5000, items=400)
    copies = [labels[labels.worker == 0].assign(worker=worker) for worker in (10, 11, 12)]
    result = aggregate(pd.concat([labels, *copies]))
    assert accuracy_of(result, gold) > 0.9
    assert result.summary["copying_workers"] == [["0", "10", "11", "12"]]
