"""Accuracy and calibration on the real sets, beside the peers. It draws reliability.png, or the file named."""

import sys

import matplotlib
import numpy as np
import pandas as pd
from open_scoring import AnswerKey
from real_sets import DATA, folders, table, thinned
from timing import print_table

from factorgraph.crowd import aggregate
from factorgraph.crowd.inspection.plots import reliability
from factorgraph.crowd.inspection.scores import Marks, mark
from factorgraph.models import BCC, BCCWords, Calibrated

KINDS = ("closed", "varied")
TEXT_HELPS = ["weather_amt", "weather_cf20", "weather_crowdscale", "sentiment_polarity"]
SCORES = ["accuracy", "log_loss", "calibration_error"]


def scores(labels, answers, **keywords):
    return aggregate(labels, **keywords).evaluate(answers).iloc[0][SCORES].to_numpy(float)


def peers(kind):
    """Accuracy, log-loss and ECE by set and peer, from the file that comes with the data."""
    listed = pd.read_csv(DATA / kind / "peers.csv")
    if "method" in listed:
        return listed.set_index(["set", "method"])[["accuracy", "log_loss", "ece"]]
    names = {"vote": "voting", "dawid_skene": "dawid_skene", "ebcc": "ebcc"}
    wide = listed.set_index("set")
    each = {
        new: wide[[f"{old}_accuracy", f"{old}_log_loss", f"{old}_ece"]].set_axis(SCORES, axis=1)
        for old, new in names.items()
    }
    return pd.concat(each).swaplevel()


def closed_sets(picture):
    pooled, everything = {"auto": [], "voting": []}, []
    for kind in KINDS:
        theirs, rows = peers(kind), {}
        for folder in folders(kind):
            own, voting, _ = mark(aggregate(folder / "labels.csv").review, folder / "gold.csv")
            others = theirs.loc[folder.name].reindex(["voting", "dawid_skene", "ebcc"]).to_numpy()
            rows[folder.name] = np.vstack([[own.scores()[name] for name in SCORES], others])
            pooled["auto"].append(own)
            pooled["voting"].append(voting)
        everything += rows.values()
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        print_scores(kind, rows)
    print_scores("all sets", {f"mean of {len(everything)}": np.mean(everything, axis=0)})
    marks = {name: Marks(*map(np.concatenate, zip(*each, strict=True))) for name, each in pooled.items()}
    reliability(marks).figure.savefig(picture, dpi=100)


def print_scores(title, rows):
    """Rows of ``(methods, scores)``. A method that has no figures is left out."""
    known = ~np.isnan(next(iter(rows.values()))[:, 0])
    methods = np.array(["auto", "voting", "Dawid-Skene", "EBCC"])[known]
    print_table([title, *methods], [[name, *map(cell, row[known])] for name, row in rows.items()])


def cell(values):
    return ", ".join(f"{value:.3f}" for value in values)


def named_models():
    sets = {f.name: (table(f, "labels"), table(f, "gold")) for kind in KINDS for f in folders(kind)}
    hard = {
        "lone": [(thinned(labels, 1), gold) for labels, gold in sets.values()],
        "rules": [pair for name, pair in sets.items() if name.startswith("rules")],
    }
    rows = []
    for model in "auto vote bcc ebcc mace ctm ctm-lsg ltm-single truthfinder three-estimates".split():  # noqa: SIM905
        means = (
            np.mean([scores(*pair, model=own) for pair in sets.values()], axis=0) for own in (model, Calibrated(model))
        )
        gaps = (
            min(scores(*pair, model=model)[0] - scores(*pair, model="vote")[0] for pair in own) for own in hard.values()
        )
        rows.append([model, *map(cell, means), *(f"{100 * gap:+.1f}" for gap in gaps)])
    print_table(["model", "as it is", "calibrated", "worst gap to voting: one vote an item", "rules"], rows)


def bccwords_paper():
    models = {"voting": "vote", "literal BCC": BCC(4, 1), "literal BCCWords": BCCWords(4, 1), "BCCWords": BCCWords()}
    rows = []
    for folder in (folder for folder in folders("closed") if folder.name.startswith("weather")):
        labels, gold, items = (table(folder, name) for name in ("labels", "gold", "items"))
        for name, own in (folder.name, labels), ("at 2 votes an item", thinned(labels, 2)):
            results = (
                aggregate(own, items, model=model).evaluate(gold).iloc[0] for model in (*models.values(), "auto")
            )
            rows.append([name, *(cell([result.accuracy, result.average_recall]) for result in results)])
    print_table(["accuracy, average recall", *models, "auto"], rows)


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
    for section in (named_models, bccwords_paper, text, some_gold, open_sets):
        section()
