"""The job in partitions equals the job on one machine. Threads stand in for the Dask workers here."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from crowds import answering, assert_equal_results, erring_together, in_parts, independent, rules, simulated

from factorgraph import VMP
from factorgraph.crowd import Calibrated, aggregate, load
from factorgraph.crowd.cluster import _Job
from factorgraph.models import BCC
from factorgraph.partitions import here, total
from factorgraph.schedulers import Serial
from factorgraph.schedulers.hosts import Threads
from factorgraph.schedulers.partitioned import Partitioned
from factorgraph.schedulers.peers import Peer, lead

RUN = {"backend", "jobs", "cut", "sub_models", "partitions", "changes", "log_evidence", "correlation"}


def together(job, folder, count=3, listen=None):
    folder.mkdir(exist_ok=True)
    return lead(Threads([Peer(number, count, folder, job) for number in range(count)]), count, listen)


def with_everything():
    """Copiers, strays, spellings, repeats, random gold, texts, topics, teams, predictions and features."""
    made, rng = simulated(4000), np.random.default_rng(0)
    labels, gold = made["labels"].copy(), made["gold"]
    labels.loc[::97, "label"] = labels.label.str.upper()
    odd = pd.DataFrame({"item": ["i5", "lone"], "worker": "w1", "label": ["sunyn", "hial"]})
    labels = pd.concat([labels, labels[:30], odd, *(labels[labels.worker == "w2"].assign(worker=n) for n in "xy")])
    items = made["items"].assign(topic=np.where(gold.index < 10, "early", gold.label.str[0] < "s"))
    hints = pd.get_dummies(gold.set_index("item").label) + rng.random((len(gold), 5)) * 2
    return labels, {
        "items": pd.concat([items, pd.DataFrame({"item": ["unjudged"], "text": items.text[:1]})]),
        "gold": pd.concat([gold.sample(100, random_state=0), pd.DataFrame({"item": ["unknown"], "label": "foggy"})]),
        "workers": pd.DataFrame({"worker": ["w1", "w2", "nobody"], "attribute": "night"}),
        "predictions": hints.div(hints.sum(axis=1), axis=0).reset_index()[::2],
    }


def two_crowds():
    rng = np.random.default_rng(0)
    first, second = (
        independent(rng, 1200, [0.9, 0.1], [0.8] * 20, 4),
        independent(rng, 200, [0.1, 0.9], [0.8] * 8, 4, 1200, 20),
    )
    return pd.concat([first[0], second[0]]), {}


def picked_gold():
    labels, gold = erring_together()
    wrong = gold[aggregate(labels).labels.label != gold][:20]
    return labels, {"gold": wrong.rename_axis("item").reset_index(name="label")}


CROWDS = {
    "everything": with_everything,
    "two crowds": two_crowds,
    "picked gold": picked_gold,
    "rules": lambda: (rules(np.random.default_rng(0))[0], {}),
    "numbers and one word": lambda: (erring_together()[0].astype(str).replace({"item": {"7": "seven"}}), {}),
    "many classes": lambda: (simulated(6000, classes=40, workers=30, words=0)["labels"], {}),
    "open": lambda: (answering(lambda *_: 0.7, classes=900, items=400)[0], {}),
}


def compared(tmp_path, labels, sides, suffix="parquet", atol=1e-6, **keywords):
    parts, out = in_parts(labels, tmp_path / "parts", suffix), tmp_path / "many"
    for role, table in sides.items():
        keywords[role] = tmp_path / f"{role}.csv"
        table.to_csv(keywords[role], index=False)
    out.mkdir()
    one = aggregate(parts, **keywords)
    one.save(tmp_path / "one", soft_labels=not one.fit.open)
    model = keywords.pop("model", "auto")
    together(_Job(parts, model, keywords, out, "csv", not one.fit.open), tmp_path / "post")
    for file in (tmp_path / "one").glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(out / file.name), pd.read_csv(file), atol=atol, rtol=1e-6)
    mine, theirs = (json.loads((tmp_path / name / "summary.json").read_text()) for name in ("many", "one"))
    assert mine["partitions"] == 3
    assert {key: mine[key] for key in theirs.keys() - RUN} == {key: theirs[key] for key in theirs.keys() - RUN}
    assert mine.get("log_evidence") == pytest.approx(theirs.get("log_evidence"))
    assert_equal_results(load(out), one, atol=atol)
    return load(out), one


@pytest.mark.parametrize("crowd", [name for name in CROWDS if name != "open"])
def test_auto_in_partitions_equals_one_machine(crowd, tmp_path):
    labels, sides = CROWDS[crowd]()
    many, one = compared(tmp_path, labels, sides, "csv" if sides else "parquet")
    batch = labels[:50].assign(item="new")
    pd.testing.assert_frame_equal(many.predict(batch).labels, one.predict(batch).labels, atol=1e-6)
    pd.testing.assert_frame_equal(many.shares(), one.shares(), atol=1e-6)


@pytest.mark.parametrize(
    ("crowd", "keywords"),
    [
        *(("everything", {"model": name}) for name in ("vote", "bcc", "bccwords", "ebcc", "mace", "ctm-osf", "ltm")),
        *(("open", {"model": name}) for name in ("vote", "ctm", "ltm-single", Calibrated("ctm"))),
        ("everything", {"model": Calibrated("bcc")}),
        ("everything", {"model": BCC(4, 1), "algorithm": "ep"}),
        ("rules", {"model": "bcc", "algorithm": "cvb0"}),
    ],
    ids=str,
)
def test_each_model_in_partitions_equals_one_machine(crowd, keywords, tmp_path):
    compared(tmp_path, *CROWDS[crowd](), max_iterations=6, **keywords)


@pytest.mark.parametrize("width", [6, 400])
def test_features_in_partitions_equal_one_machine(width, tmp_path):
    labels, gold = answering(lambda *_: 0.6, items=300, classes=3, votes=2)
    rng = np.random.default_rng(0)
    vectors = pd.DataFrame(0.3 * rng.normal(size=(3, width))[gold] + rng.normal(size=(300, width))).add_prefix("x")
    compared(tmp_path, labels[labels.item < 280], {"features": vectors.rename_axis("item").reset_index()}, atol=1e-4)


def test_partitions_resume_from_their_checkpoints_only_together(tmp_path):
    crowd = aggregate(simulated()["labels"], model="vote").review.crowd

    def job(passes):
        own = crowd.only(np.arange(crowd.n_items) % 3 == here().number)
        settings = {"max_iterations": passes, "tolerance": 0, "checkpoints": tmp_path, "checkpoint_seconds": 0}
        return Partitioned("item").run(BCC(4, 1).graph(own), VMP(), **settings).changes

    def passes_of(limit):
        heard = []
        changes = together(partial(job, limit), tmp_path / "post", listen=heard.append)
        assert changes == pytest.approx(
            Serial().run(BCC(4, 1).graph(crowd), VMP(), max_iterations=limit, tolerance=0).changes
        )
        return [progress.iteration for progress in heard]

    assert passes_of(4) == [1, 2, 3, 4]
    assert passes_of(6) == [4, 5, 6]
    next(tmp_path.glob("partition 1/*")).unlink()
    assert passes_of(7)[0] == 1


def test_partitions_that_part_ways_fail_and_do_not_mix_their_sums(tmp_path):
    def job():
        if here().number:
            return total(1)
        return total(2)

    with pytest.raises(RuntimeError, match="different sums"):
        together(job, tmp_path)
