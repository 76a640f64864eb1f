import numpy as np
import pandas as pd
import pytest
from crowds import accuracy_of, answering, rows, simulated

from factorgraph import Gibbs
from factorgraph.crowd import InputError, aggregate
from factorgraph.crowd.methods.catalogue import GRAPHS
from factorgraph.models import BCC, CTM, CTMLSG, MACE, BCCWords

SKILL = np.random.default_rng(1).uniform(0.2, 0.95, 400)


def with_topics(items):
    return items.assign(topic=np.resize(["a", "b", ""], len(items)))


@pytest.mark.parametrize("model", [*(name for name in GRAPHS if name != "ltm"), MACE(one_coin=True), "auto"], ids=str)
def test_each_model_beats_voting(model):
    crowd = simulated()
    scores = aggregate(crowd["labels"], with_topics(crowd["items"]), model=model).evaluate(crowd["gold"])
    assert scores["accuracy"].iloc[0] > scores["accuracy"].iloc[1] + 0.01


@pytest.mark.parametrize("model", [*GRAPHS, "auto"])
def test_no_model_collapses_on_one_vote_an_item(model):
    crowd = simulated()
    labels = crowd["labels"].sample(frac=1, random_state=0).drop_duplicates("item")
    scores = aggregate(labels, with_topics(crowd["items"]), model=model).evaluate(crowd["gold"])
    assert scores["accuracy"].iloc[0] >= scores["accuracy"].iloc[1] - 0.01


@pytest.mark.parametrize("model", ["auto", "bcc", "ebcc", "mace", "ctm"])
@pytest.mark.parametrize("name", ["rte", "web_relevance", "adult_content"])
def test_no_model_collapses_on_one_real_vote_an_item(shared, name, model):
    folder = shared / "data" / "closed" / name
    labels = pd.read_csv(folder / "labels.csv").sample(frac=1, random_state=0).drop_duplicates("item")
    ours, voting = aggregate(labels, model=model).evaluate(folder / "gold.csv")["accuracy"]
    assert ours >= voting - 0.01


@pytest.mark.parametrize("algorithm", ["ep", "cvb0", Gibbs(chains=2)], ids=str)
@pytest.mark.parametrize(
    "model", ["bcc", "bccwords", "ctm", "ctm-osf", "ctm-lsg", "ebcc", "ltm-single", "mace", "auto"]
)
def test_each_algorithm_agrees_with_vmp_or_refuses(model, algorithm):
    crowd = simulated()
    job = {"labels": crowd["labels"], "items": with_topics(crowd["items"]), "model": model, "max_iterations": 40}
    if (model, algorithm) == ("mace", "cvb0"):
        with pytest.raises(InputError, match="cannot serve 'label'"):
            aggregate(**job, algorithm=algorithm)
    else:
        assert (aggregate(**job, algorithm=algorithm).labels.label == aggregate(**job).labels.label).mean() > 0.95


@pytest.mark.parametrize("algorithm", ["vmp", "ep"])
def test_explicit_priors_give_the_literal_model(shared, algorithm):
    folder = shared / "reference" / "weather"
    result = aggregate(
        pd.read_csv(folder / "labels.csv"), model=BCC(5, 1), algorithm=algorithm, tolerance=1e-11, max_iterations=2000
    )
    found = result.probabilities.pivot(index="item", columns="label", values="probability")
    np.testing.assert_allclose(
        found, pd.read_csv(folder / f"{algorithm}_items.csv", index_col=0).sort_index(), atol=1e-6
    )
    alphas = pd.read_csv(folder / f"{algorithm}_workers.csv", index_col=[0, 1]).loc[7]
    np.testing.assert_allclose(result.confusion(7), alphas.div(alphas.sum(axis=1), axis=0), atol=1e-6)


def test_ctm_osf_recovers_topic_expertise_and_beats_ctm():
    expert, topic = np.random.default_rng(0).random((40, 4)) < 0.4, np.arange(1500) % 4
    labels, gold = answering(lambda item, worker: np.where(expert[worker, topic[item]], 0.9, 0.2))
    items = pd.DataFrame({"item": range(1500), "topic": topic})
    osf = aggregate(labels, items, model="ctm-osf")
    assert accuracy_of(osf, gold) > accuracy_of(aggregate(labels, model="ctm"), gold) + 0.03
    assert ((osf.by_topic()["accuracy"].unstack().sort_index().to_numpy() > 0.6) == expert).mean() > 0.98


def test_ctm_osf_with_no_topic_says_that_it_is_ctm():
    osf, ctm = (aggregate(simulated()["labels"], model=model) for model in ("ctm-osf", "ctm"))
    pd.testing.assert_frame_equal(osf.labels, ctm.labels)
    assert "No item has a topic" in repr(osf)


def test_ctm_lsg_recovers_groups_and_beats_ctm():
    group = np.arange(100) % 3
    labels, gold = answering(lambda _, worker: np.array([0.9, 0.5, 0.2])[group[worker]], workers=100, decoy=group == 2)
    lsg = aggregate(labels, model=CTMLSG(groups=3))
    assert accuracy_of(lsg, gold) > accuracy_of(aggregate(labels, model="ctm"), gold)
    assert (lsg.workers["group"].sort_index() == 2 - group).mean() > 0.95
    assert lsg.by_group()["accuracy"].is_monotonic_increasing
    assert lsg.confusion(group=0).loc[3].idxmax() == 4


@pytest.mark.parametrize("kind", [BCC, CTM])
def test_an_attribute_selects_or_shares_profiles(kind):
    good = np.arange(1500) % 2 == 0
    labels, gold = answering(lambda _, worker: np.where(good[worker], 0.9, 0.25), workers=1500, classes=4)
    teams = pd.DataFrame({"worker": range(1500), "team": good})
    alone = accuracy_of(aggregate(labels, model=kind()), gold)
    for model in kind(), kind(share_profiles=True):
        assert accuracy_of(aggregate(labels, model=model, workers=teams), gold) > alone + 0.02


def test_ltm_finds_several_true_answers_or_exactly_one():
    both = [(item, worker, f"{author}{item}") for item in range(30) for worker in range(5) for author in ("ann", "bob")]
    labels = pd.DataFrame([*both, (0, 0, "typo")], columns=["item", "worker", "label"])
    assert aggregate(labels, model="ltm").labels.loc[0, "label"].tolist() == ["ann0", "bob0"]
    single = aggregate(labels, model="ltm-single")
    assert len(single.labels) == 30
    np.testing.assert_allclose(single.probabilities.groupby("item").probability.sum(), 1)


@pytest.mark.parametrize("model", [*GRAPHS, "auto", "vote", "truthfinder", "three-estimates", "discriminative"])
def test_gold_stands_even_in_a_class_that_no_one_chose(model):
    crowd = simulated()
    gold = {"i0": "hail", **crowd["gold"].set_index("item").label[1:20]}
    labels = aggregate(crowd["labels"], with_topics(crowd["items"]), gold, model).labels
    assert labels.loc[list(gold), "label"].tolist() == list(gold.values())
    assert (labels.loc[list(gold), "confidence"] == 1).all()


def test_gold_boosts_an_answers_prior():
    labels = rows("x a rome; x b paris; y a paris; y b rome; z c oslo")
    assert aggregate(labels, gold={"z": "rome"}, model="ctm").labels.loc["x", "label"] == "rome"
    assert aggregate(labels, gold={"z": "paris"}, model="ctm").labels.loc["x", "label"] == "paris"


def test_spellings_of_an_answer_merge_unless_turned_off():
    labels = pd.DataFrame(
        {"item": "q", "worker": list("abcde"), "label": ["Émile Zola", "emile zola!", "Émile Zola", "C", "C++"]}
    )
    merged = aggregate(labels, model="ctm")
    assert set(merged.probabilities.label) == {"Émile Zola", "C", "C++"}
    assert merged.summary["merged_answers"] == {"Émile Zola": ["emile zola!", "Émile Zola"]}
    assert len(aggregate(labels, model="ctm", normalise=False).probabilities) == 4


def test_the_vocabulary_can_be_set():
    items = pd.DataFrame({"item": list("xyz"), "text": ["The sun-sun SUN", "the rain", "今日は雨 बारिश ☔"]})
    labels = rows("x a dry; y a wet; z a wet")

    def words(**settings):
        return aggregate(labels, items, model=BCCWords(**settings)).fit.words

    assert {"sun", "rain", "雨", "今日", "बारिश", "☔"} <= set(words())
    assert "the" not in words()
    assert words(vocabulary_size=2, stop_words=[]) == ["sun", "the"]
    assert "sun-sun" in words(tokenizer=str.split)


def test_bccwords_beats_voting_on_weather_and_names_telling_words(shared):
    folder = shared / "data" / "closed" / "weather_cf20"
    result = aggregate(folder / "labels.csv", folder / "items.csv", model="bccwords", n_jobs=2)
    assert (result.summary["backend"], result.summary["sub_models"]) == ("processes", 11)
    assert accuracy_of(result, folder / "gold.csv") > 0.845
    assert {("2", "sunny"), ("0", "cold")} <= set(result.telling_words()[["label", "word"]].itertuples(index=False))


@pytest.mark.parametrize(("model", "wanted"), [("bccwords", "--items"), (BCC(share_profiles=True), "--workers")])
def test_a_model_names_the_input_that_it_lacks(model, wanted):
    with pytest.raises(InputError, match=wanted):
        aggregate(rows("x a cat; x b dog"), model=model)
