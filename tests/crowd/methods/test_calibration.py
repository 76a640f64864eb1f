import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from crowds import accuracy_of, answering, erring_together, independent, simulated

from factorgraph import Diagonal, Graph
from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.cli import commands
from factorgraph.models import BCC, Calibrated, Model

LABELS, GOLD = erring_together()


class Own(Model):
    def graph(self, crowd):
        g = Graph()
        items, workers, classes, votes = crowd.plates(g)
        confusion = g.dirichlet("confusion", over=classes, per=(workers, classes), prior=Diagonal(3))
        truth = g.categorical("truth", g.dirichlet("share", over=classes), per=items, observed=crowd.gold)
        g.categorical("label", confusion[workers, truth], per=votes, observed=crowd.label)
        return g


@pytest.mark.parametrize(
    "model", ["bcc", "ctm", "mace", "ltm-single", "truthfinder", "vote", BCC(5, 1), Own()], ids=str
)
def test_calibration_keeps_a_models_labels_and_mends_its_confidence(model):
    plain, calibrated = (aggregate(LABELS, model=own).evaluate(GOLD).iloc[0] for own in (model, Calibrated(model)))
    assert calibrated.accuracy == pytest.approx(plain.accuracy, abs=0.01)
    assert calibrated.log_loss < min(plain.log_loss + 0.03, 0.5)
    assert calibrated.calibration_error < 0.1


def test_open_answers_are_calibrated_too():
    labels, gold = erring_together(classes=3000, items=600)
    plain, calibrated = (aggregate(labels, model=own).evaluate(gold).iloc[0] for own in ("ctm", Calibrated("ctm")))
    assert calibrated.accuracy == plain.accuracy
    assert calibrated.log_loss < plain.log_loss / 2


@pytest.mark.parametrize(("model", "way_out"), [("ltm", "ltm-single"), ("discriminative", "leave out --calibrate")])
def test_what_cannot_be_calibrated_is_refused(model, way_out):
    with pytest.raises(InputError, match=way_out):
        aggregate(LABELS, gold=GOLD[:100], model=Calibrated(model))


def test_random_gold_of_skewed_classes_is_seldom_called_picked():
    crowds = (
        independent(np.random.default_rng(seed), 3000, [0.92, 0.08], np.linspace(0.7, 0.9, 30), 3) for seed in range(10)
    )
    assert sum(aggregate(table, gold=truth[:200]).summary["gold_was"] == "picked" for table, truth in crowds) <= 2


def test_the_flag_calibrates_and_an_update_remembers_it(tmp_path):
    for name, table in simulated().items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    flags = ["--items", tmp_path / "items.csv", "--model", "bccwords", "--set", "vocabulary_size=50", "--calibrate"]
    run = CliRunner().invoke(
        commands, [*map(str, ["aggregate", tmp_path / "labels.csv", "--out", tmp_path / "o", *flags])]
    )
    assert "bccwords, calibrated" in run.output
    assert json.loads((tmp_path / "o" / "summary.json").read_text())["calibrated"]
    updated = load(tmp_path / "o").update(simulated()["labels"][:5].assign(item="new"))
    assert (updated.summary["calibrated"], updated.summary["settings"]["vocabulary_size"]) == (True, 50)
    assert updated.labels.confidence.max() < 0.9999


@pytest.mark.parametrize("model", ["auto", Calibrated("bcc")], ids=str)
@pytest.mark.parametrize("how", ["a few fixes", "fixes", "one class"])
def test_picked_gold_stands_and_moves_no_other_item(model, how):
    labels, truth = erring_together(votes=9, items=3000)
    clean = aggregate(labels, model=model)
    fixes = truth[clean.labels.label[truth.index] != truth]
    gold = {"a few fixes": fixes[:10], "fixes": fixes[:50], "one class": truth[truth == 0][:30]}[how]
    result = aggregate(labels, gold=gold, model=model)
    assert result.summary["gold_was"] == "picked"
    assert "look picked" in repr(result)
    assert (result.labels.label[gold.index] == gold).all()
    pd.testing.assert_frame_equal(result.labels.drop(gold.index), clean.labels.drop(gold.index))


def test_fixes_hidden_among_random_gold_do_no_harm():
    clean = aggregate(LABELS)
    fixes = GOLD[clean.labels.label[GOLD.index] != GOLD][:25]
    gold = pd.concat([fixes, GOLD.drop(fixes.index)[:25]])
    rest = GOLD.drop(gold.index)
    assert accuracy_of(aggregate(LABELS, gold=gold), rest) >= accuracy_of(clean, rest) - 0.003


def test_random_gold_calibrates_unless_the_user_says_that_it_was_picked():
    labels, truth = answering(lambda *_: 0.7, items=3000, votes=3, classes=4)
    rest, scores = truth[300:], {}
    for said in ("auto", "picked"):
        result = aggregate(labels, gold=truth[:300], gold_is=said)
        scores[result.summary["gold_was"]] = result.evaluate(rest).iloc[0]
    assert scores["picked"].log_loss == aggregate(labels).evaluate(rest).log_loss.iloc[0]
    assert scores["random"].log_loss < scores["picked"].log_loss - 0.03
    assert scores["random"].accuracy > scores["picked"].accuracy - 0.005
    assert result.update(labels[:1].assign(item=-1)).summary["gold_was"] == "picked"


def test_gold_that_the_user_calls_random_can_show_that_the_crowd_is_far_too_sure():
    labels, truth = answering(lambda *_: 0.95, items=2000, votes=7, classes=2)
    truth = truth.mask(np.random.default_rng(0).random(2000) < 0.4, 1 - truth)
    assert aggregate(labels, gold=truth[:500]).summary["gold_was"] == "picked"
    result = aggregate(labels, gold=truth[:500], gold_is="random")
    assert result.labels.confidence.drop(truth.index[:500]).mean() == pytest.approx(
        accuracy_of(result, truth), abs=0.08
    )


def test_an_unknown_kind_of_gold_is_named():
    with pytest.raises(InputError, match="gold_is"):
        aggregate(LABELS, gold_is="sampled")
