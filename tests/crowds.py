"""Small crowds with planted structure, as DataFrames."""

from functools import cache

import numpy as np
import pandas as pd

from factorgraph.crowd import Simulation


@cache
def simulated(judgments=3000, **sizes):
    return {name: table.to_pandas() for name, table in Simulation(judgments, **sizes).tables().items()}


def rows(text):
    """``"x a cat; x b dog"`` as judgments."""
    return pd.DataFrame([row.split() for row in text.split(";")], columns=["item", "worker", "label"])


def answering(accuracy, items=1500, workers=40, classes=10, votes=4, decoy=None, seed=0):
    """Judgments and gold where ``accuracy(item, worker)`` is the chance of the truth. ``decoy`` workers err one way."""
    rng = np.random.default_rng(seed)
    truth, item = rng.integers(classes, size=items), np.repeat(np.arange(items), votes)
    worker = rng.random((items, workers)).argsort(axis=1)[:, :votes].ravel()
    wrong = rng.integers(classes, size=len(item))
    if decoy is not None:
        wrong = np.where(decoy[worker] & (rng.random(len(item)) < 0.6), (truth[item] + 1) % classes, wrong)
    label = np.where(rng.random(len(item)) < accuracy(item, worker), truth[item], wrong)
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), pd.Series(truth)


def accuracy_of(result, gold):
    return result.evaluate(gold)["accuracy"].iloc[0]


def assert_equal_results(a, b, atol=0):
    for table in ("labels", "probabilities", "workers"):
        pd.testing.assert_frame_equal(getattr(a, table), getattr(b, table), check_exact=not atol, atol=atol, rtol=0)


def independent(rng, items, shares, skills, votes, first_item=0, first_worker=0, activity=None):
    """Judgments as strings by independent workers of these accuracies, and the truths."""
    classes, skills = len(shares), np.asarray(skills)
    truth = rng.choice(classes, items, p=shares)
    keys = rng.gumbel(size=(items, len(skills))) + (0 if activity is None else np.log(activity))
    worker, item = np.argsort(-keys)[:, :votes].ravel(), np.repeat(np.arange(items), votes)
    wrong = (truth[item] + rng.integers(1, classes, len(item))) % classes
    label = np.where(rng.random(len(item)) < skills[worker], truth[item], wrong)
    table = pd.DataFrame({"item": item + first_item, "worker": worker + first_worker, "label": label}).astype(str)
    return table, pd.Series(truth, (np.arange(items) + first_item).astype(str)).astype(str)


def rules(rng, items=1500):
    """Eight sources that each give one class or are silent, and the truths of the items that they reach."""
    truth, fired = rng.integers(0, 2, items), []
    for rule in range(8):
        fires = rng.random(items) < np.where(truth == rule % 2, rng.uniform(0.2, 0.6), rng.uniform(0.01, 0.08))
        fired += [(item, f"rule {rule}", rule % 2) for item in np.flatnonzero(fires)]
    table = pd.DataFrame(fired, columns=["item", "worker", "label"]).astype(str)
    return table, pd.Series(truth, np.arange(items).astype(str)).astype(str)[table.item.unique()]


def erring_together(seed=0, **shape):
    """On a third of the items most workers give the same wrong label, as on the hard items of a real set."""
    shape = {"classes": 3, "votes": 7} | shape
    skill = np.random.default_rng(seed).uniform(0.6, 0.98, 400)
    labels, gold = answering(lambda _, worker: skill[worker], seed=seed, **shape)
    fooled = (labels.item % 3 == 0) & (np.random.default_rng(seed + 1).random(len(labels)) < 0.5)
    decoy = (gold[labels.item].to_numpy() + 1 + labels.item // 3 % (shape["classes"] - 1)) % shape["classes"]
    return labels.assign(label=labels.label.mask(fooled, decoy)), gold


def in_parts(table, folder, suffix="parquet"):
    """A table's rows scattered over three files, beside one with no rows and one with no bytes."""
    folder.mkdir()
    table = table.sample(frac=1, random_state=0)
    for number, own in enumerate([*np.array_split(np.arange(len(table)), 3), []]):
        getattr(table.iloc[own], f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)
    (folder / f"4.{suffix}").touch()
    return folder
