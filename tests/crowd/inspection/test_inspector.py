import matplotlib
import numpy as np
import pandas as pd
import pytest
from crowds import answering, rows, simulated
from matplotlib.axes import Axes

from factorgraph.crowd import InputError, aggregate
from factorgraph.models import BCC

matplotlib.use("agg")


@pytest.fixture(scope="module")
def result():
    return aggregate(simulated()["labels"], simulated()["items"])


@pytest.mark.parametrize("model", ["auto", "bcc", "vote"])
@pytest.mark.parametrize("items", [4000, 8000])
def test_intervals_cover_true_accuracy(model, items):
    crowd = simulated(24_000, items=items, workers=500, words=0)
    workers = aggregate(crowd["labels"], model=model).workers
    true = crowd["workers"].set_index("worker").accuracy[workers.index]
    # Three votes an item cannot show that workers err independently, so the intervals allow that they do not.
    assert 0.85 <= true.between(workers.accuracy_low, workers.accuracy_high).mean() <= (0.95 if items == 4000 else 0.98)


@pytest.mark.parametrize(("kind", "word"), [("random", "random"), ("constant", "always"), ("inverted", "inverted")])
def test_planted_workers_are_flagged(kind, word):
    crowd = simulated(60_000, workers=700, words=0)
    workers = aggregate(crowd["labels"]).workers.query("judgments >= 30")
    planted, flagged = (
        crowd["workers"].set_index("worker").kind[workers.index] == kind,
        workers.profile.str.startswith(word),
    )
    assert planted[flagged].mean() >= 0.9
    assert flagged[planted].mean() >= 0.9


def test_the_papers_pessimist_and_extremist_are_named():
    """The classes are negative, neutral, positive, not related and unknown."""
    labels, truth = answering(lambda *_: 0.85, items=2500, classes=5, workers=14, votes=6)
    true, luck = truth[labels.item].to_numpy(), np.random.default_rng(0).random(len(labels))
    pessimist = np.where(luck < np.array([0.9, 0.6, 0.55, 0.08, 0.4])[true], 0, 3)
    extremist = np.where(np.isin(true, [1, 4]), np.array([0, 2, 3])[(3 * luck).astype(int)], true)
    labels["label"] = np.select([labels.worker == 0, labels.worker == 1], [pessimist, extremist], labels.label)
    profiles = aggregate(labels).workers.profile
    assert profiles[[0, 1, 2]].tolist() == ["leans to 0 and 3", "leans to 0, 2 and 3", "reliable"]


@pytest.mark.parametrize("model", ["auto", "vote", "bcc", "ctm"])
def test_a_workers_own_votes_prove_nothing_and_newcomers_rank_in_the_middle(model):
    alone = pd.DataFrame({"item": range(200), "worker": "hermit", "label": "foggy"})
    workers = aggregate(pd.concat([simulated()["labels"], alone, rows("i0 newcomer hail")]), model=model).workers
    assert workers.loc["hermit", "accuracy_high"] - workers.loc["hermit", "accuracy_low"] > 0.3
    assert workers.loc["newcomer", "rank"] < len(workers)


def test_a_matrix_is_complete_and_lies_within_its_intervals():
    result = aggregate(pd.concat([simulated()["labels"], rows("i0 newcomer foggy")]))
    mean, low, high, counts = (result.confusion("newcomer", kind) for kind in ("probability", "low", "high", "count"))
    assert mean.shape == (5, 5)
    np.testing.assert_allclose(mean.sum(axis=1), 1)
    assert ((low < mean) & (mean < high)).all(axis=None)
    assert counts["foggy"].sum() == pytest.approx(1) == counts.to_numpy().sum()
    with pytest.raises(InputError, match="no worker 'nobody'"):
        result.confusion("nobody")


def test_krippendorffs_alpha_matches_its_definition():
    labels = simulated()["labels"].sample(900, random_state=0)
    pairs = labels.merge(labels, on="item").query("worker_x != worker_y")
    weight = 1 / (pairs.item.map(labels.item.value_counts()) - 1)
    totals = weight.groupby(pairs.label_x).sum()
    expected = (totals.sum() ** 2 - (totals**2).sum()) / (totals.sum() - 1)
    assert aggregate(labels).agreement() == pytest.approx(1 - weight[pairs.label_x != pairs.label_y].sum() / expected)


def test_the_queue_leads_with_wrong_labels_and_asks_good_workers_who_have_not_judged(result):
    crowd, queue = simulated(), result.queue(40)
    wrong = result.labels.label != crowd["gold"].set_index("item").label[result.labels.index]
    assert queue.gain.is_monotonic_decreasing
    assert wrong[queue.index].sum() >= 0.6 * wrong.sum()
    asked = queue["ask"].explode().rename("worker").reset_index()
    assert asked.merge(crowd["labels"]).empty
    assert asked.merge(crowd["workers"]).accuracy.mean() > crowd["workers"].accuracy.median()


@pytest.mark.parametrize("classes", [5, 900])
def test_wrong_gold_is_found(classes):
    labels, truth = answering(lambda *_: 0.9, classes=classes, votes=6)
    gold = truth[:100].where(truth.index[:100] >= 5, (truth[:100] + 1) % classes)
    doubtful = aggregate(labels, gold=gold).doubtful_gold(0.8)
    assert doubtful.crowd_label.sort_index().to_dict() == truth[:5].to_dict()


def test_under_literal_bcc_each_part_of_an_explanation_is_the_models_own():
    """The judgments' parts are the log ratios of the fit's matrices, and account for its odds."""
    result = aggregate(simulated()["labels"], model=BCC(4, 1))
    for item in result.queue(20).index:
        why, chances = result.explain(item), result.probabilities.set_index(["item", "label"]).probability[item]
        label, rival, votes = why.attrs["label"], why.attrs["against"], why.query("source == 'judgment'")
        rates = [
            result.confusion(worker).loc[[label, rival], given]
            for worker, given in zip(votes.worker, votes.given_label, strict=True)
        ]
        expected = np.array([np.log(own[label] / own[rival]) for own in rates])
        assert label == result.labels.label[item]
        assert len(votes) == result.labels.workers[item]
        scale = votes.log_odds.to_numpy() @ expected / (expected @ expected)
        np.testing.assert_allclose(votes.log_odds, scale * expected, atol=1e-9)
        shares = why.set_index("source").log_odds["class shares"]
        assert expected.sum() + shares == pytest.approx(np.log(chances[label] / chances[rival]), abs=0.7)


def test_an_explanation_names_the_text(result):
    assert "text" in result.explain("i0").source.tolist()


def test_the_commonest_mistake_among_open_answers():
    labels, truth = answering(lambda *_: 0.9, classes=900, votes=5)
    labels.loc[labels.item < 30, "label"] = np.where(labels.worker[labels.item < 30] % 5 == 0, 1001, 1000)
    assert aggregate(labels).mistakes().iloc[0, :2].tolist() == [1000, 1001]


def test_pictures_return_axes_and_draw_users_text_literally(result):
    plot = result.plot
    for ax in plot.confusion("w1"), plot.accuracy(), plot.convergence(), plot.reliability(simulated()["gold"]):
        assert isinstance(ax, Axes)
    assert [len(plot.workers()), len(plot.words())] == [12, 5]
    odd = aggregate(rows("x $x^$ $\\cat$; x <b>a</b> $^$"))
    for ax in odd.plot.confusion("$x^$"), odd.plot.workers()[0]:
        ax.figure.canvas.draw()
        assert {label.get_text() for label in ax.get_xticklabels()} == {"$\\cat$", "$^$"}
    assert "&lt;b&gt;a" in odd._repr_html_()
    matplotlib.pyplot.close("all")
