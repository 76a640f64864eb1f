"""The checks that every method must meet."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from crowds import accuracy_of, answering, assert_equal_results

from factorgraph.crowd import Calibrated, InputError, aggregate, load
from factorgraph.crowd.methods.catalogue import MODELS
from factorgraph.models import BCC

SKILL = np.linspace(0.4, 0.95, 8)
CLOSED_ONLY = ("bcc", "bccwords", "ebcc", "mace")


@cache
def job(classes):
    """Judgments of 600 items with texts and topics, of which the first 400 are fitted, and gold for 60 of those."""
    labels, truth = answering(lambda _, worker: SKILL[worker], items=600, workers=8, classes=classes)
    items = pd.DataFrame({"item": truth.index, "text": [f"about w{n % 7} w{n % 3}" for n in truth], "topic": truth % 2})
    return labels, items, truth


def part(classes, chosen):
    labels, items, _ = job(classes)
    return {"labels": labels[labels.item.isin(chosen)], "items": items[items.item.isin(chosen)]}


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (model, classes)
        for model in (*MODELS, Calibrated("bccwords"), Calibrated("ctm"), Calibrated("truthfinder"), BCC(4, 1))
        for classes in (3, 400)
        if classes == 3 or not (isinstance(model, BCC) or getattr(model, "model", model) in CLOSED_ONLY)
    ],
    ids=str,
)
def test_a_method_fits_predicts_updates_and_saves(tmp_path, model, classes):
    truth, later = job(classes)[2], range(400, 600)
    result = aggregate(**part(classes, range(400)), gold=truth[:60], model=model)
    ours, voting = result.evaluate(truth[:400]).accuracy
    assert ours >= voting - 0.03
    assert (result.labels.label[truth.index[:60]] == truth[:60]).all()

    result.save(tmp_path)
    loaded = load(tmp_path)
    assert_equal_results(result, loaded)

    whole = result.predict(**part(classes, later))
    assert set(whole.labels.index) == set(later)
    batches = [loaded.predict(**part(classes, own)).probabilities for own in (later[:1], later[1:30], later[30:])]
    one, many = (
        own.sort_values(["item", "label"], ignore_index=True) for own in (whole.probabilities, pd.concat(batches))
    )
    pd.testing.assert_frame_equal(one, many, atol=1e-9, rtol=0)

    updated, refit = (
        loaded.update(**part(classes, later)),
        aggregate(**part(classes, range(600)), gold=truth[:60], model=model),
    )
    assert accuracy_of(updated, truth) == pytest.approx(accuracy_of(refit, truth), abs=0.015)
    assert updated.summary["judgments"] == refit.summary["judgments"]


@pytest.mark.parametrize("model", ["auto", "bcc", "mace", "ctm-lsg", "truthfinder", "three-estimates"])
@pytest.mark.parametrize("classes", [3, 900])
def test_predict_holds_the_workers(model, classes):
    classes = 3 if model in CLOSED_ONLY else classes
    labels, _ = answering(lambda _, worker: np.where(worker == 0, 0.98, 0.45), workers=6, classes=classes)
    result, (one, other) = aggregate(labels, model=model), labels.label.unique()[:2]
    new = pd.DataFrame({"item": -1, "worker": [0, 1], "label": [one, other]})
    # Were these learned from, worker 0 would lose their standing.
    slander = pd.DataFrame([(-n, w, other if w else one) for n in range(2, 900) for w in range(6)], columns=new.columns)
    alone, among = (result.predict(batch).labels for batch in (new, pd.concat([new, slander])))
    assert alone.index.tolist() == [-1]
    assert alone.loc[-1, "label"] == among.loc[-1, "label"] == one
    assert alone.loc[-1, "confidence"] == pytest.approx(among.loc[-1, "confidence"], abs=1e-9)


@pytest.mark.parametrize("classes", [3, 60])
@pytest.mark.parametrize(
    "model", [*MODELS, BCC(4, 1), *map(Calibrated, ["vote", "bcc", "mace", "ctm", "truthfinder"])], ids=str
)
def test_other_items_typos_and_gold_do_not_move_a_prediction(model, classes):
    truth, asked = job(classes)[2], part(classes, range(400, 430))
    result = aggregate(**part(classes, range(200)), gold=truth[:60], model=model)
    label = asked["labels"].label.astype(str)
    others = pd.DataFrame({"item": range(700, 740), "worker": 0, "label": [*map("typo {}".format, range(39)), "0"]})
    batch, gold = pd.concat([asked["labels"].assign(label=label), others]), pd.Series("0", others.item[20:])
    alone, among = result.predict(**asked).labels, result.predict(batch, items=asked["items"], gold=gold).labels
    np.testing.assert_allclose(among.confidence[among.index < 700], alone.confidence, rtol=0, atol=1e-9)


def test_predict_reads_a_stream_once():
    result, batch = aggregate(**part(3, range(400))), pa.Table.from_pandas(part(3, range(400, 410))["labels"])
    assert result.predict(batch.to_reader()).labels.index.tolist() == list(range(400, 410))


@pytest.mark.parametrize("other", ["mace", BCC(strength=3), Calibrated("bcc")], ids=str)
def test_predict_refuses_another_model(other):
    result = aggregate(**part(3, range(400)), model="bcc")
    assert len(result.predict(**part(3, [500]), model=BCC()).labels) == 1
    with pytest.raises(InputError, match="use update"):
        result.predict(**part(3, [500]), model=other)


def test_autos_posterior_has_the_items_with_one_vote():
    labels = job(3)[0]
    result = aggregate(labels[(labels.item < 500) | ~labels.item.duplicated()])
    lone = (result.labels.workers == 1).to_numpy()
    assert lone.sum() == 100
    assert (result.posterior["truth"].mode()[lone] == result.labels.label[lone]).all()


def test_two_true_answers_are_no_tie_and_score_a_possible_log_loss():
    both = [(item, worker, f"{side}{item}") for item in range(30) for worker in range(5) for side in ("left", "right")]
    labels = pd.DataFrame(both, columns=["item", "worker", "label"])
    result = aggregate(labels, model="ltm")
    assert result.summary["ties"] == result.labels.tie.sum() == 0
    scores = result.evaluate(labels[["item", "label"]].drop_duplicates()).iloc[0]
    assert scores.accuracy == 1
    assert 0 <= scores.log_loss < 0.01
