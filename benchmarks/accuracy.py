"""Accuracy and calibration on the real sets, beside the peers. It draws reliability.png, or the file named."""

import sys

import matplotlib
import numpy as np
import pandas as pd
from open_scoring import AnswerKey
from real_sets import DATA, folders, table, thinned
from timing import print_table

from factorgraph.crowd import aggregate
from factorgraph.crowd.evaluation import Marks, mark
from factorgraph.crowd.plots import reliability

PEERS = {"vote": "voting", "dawid_skene": "Dawid-Skene", "bcc": "BCC (4, 1)", "ebcc": "EBCC"}
TEXT_HELPS = ["weather_amt", "weather_cf20", "weather_crowdscale", "sentiment_polarity"]
SCORES = ["accuracy", "log_loss", "calibration_error"]


def scores(labels, answers, **keywords):
    return aggregate(labels, **keywords).evaluate(answers).iloc[0][SCORES].to_numpy(float)


def closed_sets(picture):
    peers, rows, pooled = pd.read_csv(DATA / "closed" / "peers.csv", index_col="set"), {}, {"auto": [], "voting": []}
    for folder in folders("closed"):
        result = aggregate(folder / "labels.csv")
        own, voting, _ = mark(result.review, folder / "gold.csv")
        accuracy, log_loss, error = (own.scores()[name] for name in SCORES)
        peer = peers.loc[folder.name]
        others = [peer[f"{name}_accuracy"] for name in PEERS]
        rows[folder.name] = [
            accuracy,
            *others,
            log_loss,
            peer.vote_log_loss,
            peer.ebcc_log_loss,
            error,
            peer.vote_ece,
            peer.ebcc_ece,
        ]
        pooled["auto"].append(own)
        pooled["voting"].append(voting)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    header = ["set", "auto", *PEERS.values(), "log-loss: auto", "voting", "EBCC", "ECE: auto", "voting", "EBCC"]
    print_table(header, [[name, *(f"{value:.3f}" for value in row)] for name, row in rows.items()])
    marks = {name: Marks(*map(np.concatenate, zip(*each, strict=True))) for name, each in pooled.items()}
    reliability(marks).figure.savefig(picture, dpi=100)


def named_models():
    sets = [(table(folder, "labels"), table(folder, "gold")) for folder in folders("closed")]
    lone, rows = [(thinned(labels, 1), gold) for labels, gold in sets], []
    voting = np.array([scores(*pair, model="vote")[0] for pair in lone])
    for model in (
        "auto",
        "vote",
        "bcc",
        "ebcc",
        "mace",
        "ctm",
        "ctm-lsg",
        "ltm-single",
        "truthfinder",
        "three-estimates",
    ):
        means = np.mean([scores(*pair, model=model) for pair in sets], axis=0)
        gap = (np.array([scores(*pair, model=model)[0] for pair in lone]) - voting).min()
        rows.append([model, *(f"{value:.3f}" for value in means), f"{100 * gap:+.1f}"])
    print_table(["model", "accuracy", "log-loss", "ECE", "worst gap to voting at one vote an item, points"], rows)


def text(seeds=5):
    rows = {}
    for folder in folders("closed"):
        labels, gold, items = (table(folder, name) for name in ("labels", "gold", "items"))
        if items is not None and "text" in items:
            versions = [*(thinned(labels, 3, seed) for seed in range(seeds)), labels]
            gains = [scores(own, gold, items=items)[0] - scores(own, gold)[0] for own in versions]
            rows[folder.name] = [100 * np.mean(gains[:-1]), 100 * gains[-1]]
    rows["weather and polarity"] = np.mean([rows[name] for name in TEXT_HELPS], axis=0)
    rows["all six"] = np.mean(list(rows.values())[:-1], axis=0)
    lines = [[name, *(f"{value:+.2f}" for value in row)] for name, row in rows.items()]
    print_table(["set", "points that text adds at 3 votes an item", "with all votes"], lines)


def some_gold(seeds=3):
    results = []
    for folder in folders("closed"):
        labels, gold = table(folder, "labels"), table(folder, "gold")
        for given in (gold.sample(frac=0.1, random_state=seed) for seed in range(seeds)):
            rest = gold.drop(given.index)
            results.append([scores(labels, rest), scores(labels, rest, gold=given)])
    rows = zip(("none", "a tenth"), np.mean(results, axis=0), strict=True)
    print_table(
        ["gold given", "accuracy on the rest", "log-loss", "ECE"], [[n, *(f"{v:.3f}" for v in row)] for n, row in rows]
    )


def open_sets():
    models, rows = ["auto", "vote", "ctm", "ctm-lsg", "ltm-single", "truthfinder", "three-estimates"], []
    for folder in folders("open"):
        key, labels, items = AnswerKey(folder), table(folder, "labels"), table(folder, "items")
        chosen = [aggregate(labels, items, model=model).labels.dropna(subset="label") for model in models]
        right = key.marks(chosen[0].index, chosen[0].label)
        scored = ~np.isnan(right)
        error = Marks(right[scored], chosen[0].confidence.to_numpy()[scored], right[scored], right[scored]).scores()
        accuracies = (key.accuracy(own.index, own.label) for own in chosen)
        rows.append([folder.name, *(f"{value:.3f}" for value in (*accuracies, error["calibration_error"]))])
    print_table(["set", *models, "ECE of auto"], rows)


if __name__ == "__main__":
    matplotlib.use("agg")
    closed_sets(sys.argv[1] if len(sys.argv) > 1 else "reliability.png")
    for section in (named_models, text, some_gold, open_sets):
        section()
