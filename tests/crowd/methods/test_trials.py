"""What a user may take for granted of ``auto``, on crowds unlike those that it was tuned on."""

import numpy as np
import pandas as pd
import pytest
from crowds import accuracy_of, erring_together, independent, rules
from hypothesis import given, settings
from hypothesis import strategies as st

from factorgraph.crowd import Calibrated, aggregate


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def assert_keeps_up(table, truth, **options):
    """It is hardly below voting, and no surer than it is right."""
    result = aggregate(table, **options)
    ours, voting = result.evaluate(truth).accuracy
    assert ours >= voting - 0.03
    assert result.labels.confidence[truth.index].mean() <= ours + 0.12
    return result


def test_a_rare_class_stays_rare(rng):
    table, truth = independent(rng, 5000, [0.99, 0.01], rng.uniform(0.9, 0.99, 30), 5)
    result = aggregate(table)
    ours, voting = result.evaluate(truth).accuracy
    assert ours >= voting - 8 / len(truth)
    assert result.probabilities.query("label == '1'").probability.sum() <= 3 * (truth == "1").sum()
    assert not result.workers.profile.str.startswith("always").any()


@pytest.mark.parametrize("votes", [1, 2, 3])
def test_a_rare_class_is_still_found_with_few_votes(votes):
    table, truth = independent(np.random.default_rng(0), 5000, [0.97, 0.03], np.linspace(0.9, 0.99, 30), votes)
    assert (aggregate(table).labels.label[truth.index[truth == "1"]] == "1").mean() > 0.8


@pytest.mark.parametrize("shared_items", [0, 1, 20])
def test_a_second_crowd_with_another_class_mix_is_not_inverted(rng, shared_items):
    first, known = independent(rng, 3000, [0.9, 0.1], rng.uniform(0.7, 0.9, 30), 5)
    second, truth = independent(rng, 200, [0.1, 0.9], rng.uniform(0.7, 0.9, 10), 5, 3000, 100)
    tests = [(item, worker, known[item]) for item in known.index[:shared_items] for worker in second.worker.unique()]
    result = assert_keeps_up(pd.concat([first, second, pd.DataFrame(tests, columns=first.columns)]), truth)
    assert "their own prior" in repr(result)
    guessed = aggregate(first).predict(second).labels.label
    assert (guessed[truth.index] == truth).mean() > 0.85


def test_a_reviewer_of_every_item_does_not_lose_every_dispute(rng):
    assert_keeps_up(*independent(rng, 2000, [0.5, 0.5], [0.97] + [0.65] * 29, 2, activity=[1e9] + [1] * 29))


def test_one_sided_rules_keep_up_and_are_named(rng):
    assert len(assert_keeps_up(*rules(rng)).summary["one_sided_sources"]) == 8


@pytest.mark.parametrize("model", ["bcc", "ebcc", "mace", "ctm", "ctm-lsg", "ltm-single", "truthfinder"])
def test_no_named_model_collapses_on_rules(model):
    table, truth = rules(np.random.default_rng(0))
    ours, voting = aggregate(table, model=model).evaluate(truth).accuracy
    assert ours >= voting - 0.03


@pytest.mark.parametrize("accuracy", [0.55, 0.9])
def test_rules_keep_up_beside_a_judge_of_every_item(rng, accuracy):
    table, truth = rules(rng)
    label = np.where(rng.random(len(truth)) < accuracy, truth, truth.map({"0": "1", "1": "0"}))
    assert_keeps_up(pd.concat([table, pd.DataFrame({"item": truth.index, "worker": "judge", "label": label})]), truth)


def test_constant_workers_are_no_rules(rng):
    table, truth = independent(rng, 2000, [0.5, 0.5], rng.uniform(0.7, 0.9, 30), 5)
    worker = table.worker.astype(int)
    result = assert_keeps_up(table.assign(label=table.label.mask(worker < 12, (worker % 2).astype(str))), truth)
    assert "one_sided_sources" not in result.summary


@pytest.mark.parametrize("habit", [1, 0.9])
@pytest.mark.parametrize("votes", [3, 9])
def test_many_workers_with_the_same_habit_do_not_become_the_truth(rng, habit, votes):
    table, truth = independent(rng, 2000, [0.5, 0.5], rng.uniform(0.8, 0.95, 20), votes)
    table.loc[(table.worker.astype(int) < 9) & (rng.random(len(table)) < habit), "label"] = "0"
    assert_keeps_up(table, truth)


@pytest.mark.parametrize("model", ["auto", "bcc", Calibrated("bcc")], ids=str)
@pytest.mark.parametrize("rare", [1, 8, 60, 300])
def test_an_only_vote_stands_however_rare_its_label(model, rare):
    table = pd.DataFrame(
        {"item": range(3000), "worker": np.arange(3000) % 31, "label": ["fraud"] * rare + ["ok"] * (3000 - rare)}
    )
    assert aggregate(table, model=model).labels.label.sort_index().tolist() == table.label.tolist()


@pytest.mark.parametrize("model", ["auto", "bcc"])
@pytest.mark.parametrize(
    ("workers", "sources"),
    [
        (1, [(0, 0.5, 0.02), (1, 0.5, 0.02)] * 3),
        (1, [(0, 0.1, 0.1)] * 8),
        (1, [(0, 0.3, 0.03)] * 8),
        (0, [(0, 0.3, 0.08)] * 8 + [(1, 0.8, 0.05)]),
        (0, [(0, 0.8, 0.05), (1, 0.8, 0.05), (0, 0.05, 0.04), (1, 0.05, 0.04)] * 3),
    ],
    ids=["precise", "chance", "one class", "eight against one", "narrow junk"],
)
def test_any_mix_of_rules_and_a_lone_worker_keeps_up(model, workers, sources):
    """A source is its label, and how often it fires on that class and on the other."""
    rng = np.random.default_rng(0)
    table, truth = independent(rng, 3000, [0.5, 0.5], rng.uniform(0.75, 0.9, 30), workers)
    for number, (label, own, other) in enumerate(sources):
        fired = truth.index[rng.random(3000) < np.where(truth == str(label), own, other)]
        table = pd.concat([table, pd.DataFrame({"item": fired, "worker": f"rule {number}", "label": str(label)})])
    ours, voting = aggregate(table, model=model).evaluate(truth).accuracy
    # With no worker to check them, nothing shows that one broad rule is better than eight narrow ones.
    assert ours >= voting - (0.08 if not workers and len(sources) == 9 else 0.03)


def test_identical_workers_beside_one_other_share_a_vote():
    table, truth = independent(np.random.default_rng(0), 1500, [0.4, 0.3, 0.3], [0.65, 0.9], 2)
    copies = (table[table.worker == "0"].assign(worker=name) for name in "abcd")
    assert assert_keeps_up(pd.concat([table, *copies]), truth).summary["copying_workers"] == [list("0abcd")]


@pytest.mark.parametrize(("skill", "rare"), [(0.995, 0.03), (0.98, 0.01)])
def test_experts_on_a_rare_class_are_no_copiers(rng, skill, rare):
    table, _ = independent(rng, 2000, [1 - rare, rare], [skill] * 3 + [0.8] * 3, 6)
    assert "copying_workers" not in aggregate(table).summary


def test_colluders_share_a_vote_and_are_named(rng):
    table, truth = independent(rng, 2000, [0.5, 0.5], rng.uniform(0.75, 0.9, 30), 7)
    ring = table.worker.astype(int) < 12
    table.loc[ring, "label"] = rng.integers(0, 2, len(truth))[table.item[ring].astype(int)].astype(str)
    (named,) = assert_keeps_up(table, truth).summary["copying_workers"]
    assert set(named) == set(table.worker[ring])


@pytest.mark.parametrize(("noise", "habit"), [(0, 0), (0.1, 0), (0, 0.99), (0, 1)])
def test_clones_gain_no_power(rng, noise, habit):
    """The cloned worker is weak, or gives one label out of ``habit``. Each clone redraws a share ``noise``."""
    table, truth = independent(rng, 1000, [0.4, 0.3, 0.3], [0.5, *rng.uniform(0.7, 0.9, 7)], 4)
    table.loc[(table.worker == "0") & (rng.random(len(table)) < habit), "label"] = "1"
    own = table[table.worker == "0"]
    redrawn = (own.label.mask(rng.random(len(own)) < noise, rng.choice(table.label, len(own))) for _ in range(5))
    result = aggregate(pd.concat([table, *(own.assign(worker=f"c{n}", label=new) for n, new in enumerate(redrawn))]))
    assert accuracy_of(result, truth) >= accuracy_of(aggregate(table), truth) - (0.01 if noise else 1e-9)
    assert result.summary["copying_workers"] == [["0", "c0", "c1", "c2", "c3", "c4"]]


@pytest.mark.parametrize("skills", [[0.995, 0.995, 0.7], [0.98] * 3 + [0.6] * 10, [0.97] * 3 + [0.5] * 9, [0.99] * 5])
def test_experts_who_agree_are_no_copiers(rng, skills):
    result = assert_keeps_up(*independent(rng, 2000, [0.5, 0.5], skills, len(skills)))
    assert "copying_workers" not in result.summary


def test_predictions_that_echo_a_vote_add_nothing(rng):
    table, truth = independent(rng, 2000, [0.5, 0.5], rng.uniform(0.7, 0.9, 30), 3)
    echoed = aggregate(table, predictions=table.groupby("item").head(1)[["item", "label"]])
    assert accuracy_of(echoed, truth) >= accuracy_of(aggregate(table), truth) - 0.005
    assert "repeat a vote" in repr(echoed)


@pytest.mark.parametrize("items", [120, 400], ids=["open", "closed"])
def test_a_prediction_does_not_depend_on_its_batch(rng, items):
    table, truth = independent(rng, items + 400, np.full(20, 0.05), rng.uniform(0.4, 0.95, 8), 3)
    fit, later = aggregate(table[table.item.astype(int) < items]), truth.index[items:]
    whole, few = (fit.predict(table[table.item.isin(own)]).labels.loc[later[:10]] for own in (later, later[:10]))
    pd.testing.assert_frame_equal(whole, few, atol=1e-9, rtol=0)


def test_many_classes_do_not_drown_the_confidence():
    table, truth = independent(np.random.default_rng(0), 4000, np.full(50, 0.02), np.linspace(0.4, 0.9, 30), 3)
    result = aggregate(table)
    assert result.labels.confidence.mean() > accuracy_of(result, truth) - 0.2


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 7), st.sets(st.integers(0, 3)))
def test_renaming_workers_items_or_classes_changes_nothing_but_ties(seed, classes, votes, extras):
    rng = np.random.default_rng(seed)
    table, truth = erring_together(seed, classes=classes, votes=votes, items=300, workers=9)
    one = table[table.worker == 0]
    rule = pd.DataFrame({"item": truth.index[truth == 1][:40], "worker": 30, "label": 1})
    more = [one.assign(worker=20), rule, one[:3].assign(worker=40, label=[7, 8, 9][: len(one)])]
    table = pd.concat([table, *(more[n] for n in extras - {3})])
    gold = truth[:60].rename_axis("item").reset_index(name="label") if 3 in extras else None
    names = {column: rng.permutation(300) for column in table}

    def renamed(frame):
        return None if frame is None else frame.assign(**{c: names[c][frame[c]] for c in names if c in frame})

    before, after = renamed(aggregate(table, gold=gold).probabilities), aggregate(renamed(table), gold=renamed(gold))
    before, after = (own.set_index(["item", "label"]).sort_index() for own in (before, after.probabilities))
    pd.testing.assert_frame_equal(before, after, atol=1e-5, rtol=0)


def test_a_small_set_of_biased_workers_does_not_drift_to_one_class(shared):
    folder = shared / "data" / "closed" / "bluebird"
    thinned = (
        pd.read_csv(folder / "labels.csv").sample(frac=1, random_state=n).groupby("item").head(5) for n in range(8)
    )
    ours, voting = np.mean([aggregate(table).evaluate(folder / "gold.csv").accuracy for table in thinned], axis=0)
    assert ours >= voting - 0.03


@pytest.mark.parametrize(("kind", "accuracy", "log_loss"), [("closed", 0.827, 0.5), ("varied", 0.785, 0.67)])
def test_it_meets_its_targets_and_no_real_set_collapses(shared, kind, accuracy, log_loss):
    folders = [folder for folder in (shared / "data" / kind).iterdir() if folder.is_dir()]
    scores = [aggregate(folder / "labels.csv").evaluate(folder / "gold.csv") for folder in folders]
    own, voting = (pd.DataFrame([table.iloc[row] for table in scores], [f.name for f in folders]) for row in (0, 1))
    assert own.accuracy.mean() >= accuracy
    assert own.log_loss.mean() <= log_loss
    assert kind == "varied" or own.calibration_error.mean() <= 0.07
    assert voting.accuracy.mean() == pytest.approx({"closed": 0.7898, "varied": 0.7254}[kind], abs=5e-4)
    gain = own.accuracy - voting.accuracy
    assert gain[own["items"] >= 200].min() > -0.015
    assert (gain.filter(like="rules") > 0).all()
    assert (own.log_loss / voting.log_loss).max() <= 1.3
