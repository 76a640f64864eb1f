"""Tables 3 and 4 of the CTM paper, and its precision and recall over facts, on the quizmaster set.

Then each CTM model's memory on every open set, and its time on ten times the data.
"""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
from open_scoring import AnswerKey
from real_sets import DATA, folders, table
from timing import COMMAND, best_of, print_table, process, seconds

from factorgraph.crowd import aggregate
from factorgraph.crowd.methods import baselines

FOLDER = DATA / "open" / "quizmaster"
CTMS = ("ctm", "ctm-osf", "ctm-lsg")
# The paper's right answers out of 6,076, then its precision and recall.
TABLE_3 = {
    "vote": (5317, ""),
    "truthfinder": (5348, "0.87, 0.58"),
    "three-estimates": (5340, "0.85, 0.94"),
    "ltm": (3846, ""),
    "ltm-single": (5242, "0.86, 0.86"),
    "ctm": (5513, "0.91, 0.91"),
    "ctm-osf": (5523, "0.91, 0.91"),
    "ctm-lsg": (5508, "0.91, 0.91"),
    "auto": (None, ""),
}
# The paper's right answers out of 4,876, at each level of supervision.
TABLE_4 = {
    "vote": (4280, 4280, 4280, 4280),
    "truthfinder": (3789, 4268, 4287, 4319),
    "discriminative": (None, 4226, 4249, 4249),
    "three-estimates": (4253, 4248, 4237, 4275),
    "ctm": (4429, 4434, 4434, 4437),
    "ctm-osf": (4433, 4438, 4443, 4449),
    "ctm-lsg": (4427, 4430, 4429, 4429),
}
LEVELS = (0, 0.25, 0.5, 1)


def accuracy(key, result, items):
    """An item counts if it has answers and all are right."""
    rows = result.labels[result.labels.index.isin(items)]
    return pd.Series(key.marks(rows.index, rows.label.fillna("\0 none")), rows.index).groupby(level=0).min().mean()


def precision_and_recall(key, result, model):
    """Over (question, answer) facts. The trust methods use the threshold with the best F-measure, as in the paper."""
    facts = result.probabilities
    true = key.marks(facts["item"], facts["label"])
    if model in ("truthfinder", "three-estimates"):
        score = getattr(baselines, model.replace("-", "_"))(result.review.data).score[~np.isnan(true)]
        hits = np.cumsum(true[~np.isnan(true)][np.argsort(-score, kind="stable")])
        best = np.argmax(hits / (np.arange(1, len(hits) + 1) + hits[-1]))
        return f"{hits[best] / (best + 1):.2f}, {hits[best] / hits[-1]:.2f}"
    chosen = result.labels.dropna(subset="label")
    right = key.marks(chosen.index, chosen.label)
    return f"{np.nanmean(right):.2f}, {np.nansum(right) / np.nansum(true):.2f}"


def table_3(key, labels, items):
    rows, exact = [], items["item"][items.topic_source == "exact"]
    for model, (right, paper) in TABLE_3.items():
        result = aggregate(labels, items, model=model)
        ours = [f"{accuracy(key, result, own):.3f}" for own in (items["item"], exact)]
        rows.append(
            [model, f"{right / 6076:.3f}" if right else "", *ours, paper, precision_and_recall(key, result, model)]
        )
    for algorithm in ("gibbs", "cvb0", "ep"):
        result = aggregate(labels, model="ctm", algorithm=algorithm)
        rows.append(
            [
                f"ctm under {algorithm}",
                "",
                *(f"{accuracy(key, result, own):.3f}" for own in (items["item"], exact)),
                "",
                "",
            ]
        )
    print_table(["model", "paper", "here", "on exact topics", "paper's precision, recall", "here"], rows)


def table_4(key, labels, items, runs=10):
    gold, scores = table(FOLDER, "gold"), {}
    for seed in range(runs):
        aside = gold.sample(frac=0.2, random_state=seed)
        test = gold["item"].drop(aside.index)
        for level in LEVELS:
            given = aside[: round(level * len(aside))]
            used = labels[labels["item"].isin([*test, *given["item"]])]
            for model in TABLE_4:
                if level or model != "discriminative":
                    result = aggregate(used, items, given if level else None, model)
                    scores.setdefault((model, level), []).append(accuracy(key, result, test))
    rows = [
        [
            model,
            *(
                f"{np.mean(scores[model, level]):.3f} ({right / 4876:.3f})" if right else ""
                for level, right in zip(LEVELS, paper, strict=True)
            ),
        ]
        for model, paper in TABLE_4.items()
    ]
    print_table(["here (paper)", *(f"{level:.0%}" for level in LEVELS)], rows)


def costs(labels, items):
    def tenfold(rows):
        """Ten copies with their own questions, sources and answers."""
        named = [column for column in ("item", "worker", "label") if column in rows]
        return pd.concat([rows.assign(**{c: rows[c] + f" copy{copy}" for c in named}) for copy in range(10)])

    rows, sizes = [], {"one": (labels, items), "ten": (tenfold(labels), tenfold(items))}
    with tempfile.TemporaryDirectory() as scratch:
        for model in (*CTMS, "auto"):
            peaks = []
            for folder in folders("open"):
                topics = ["--items", folder / "items.csv"] if (folder / "items.csv").exists() else []
                job = [folder / "labels.csv", *topics, "--model", model, "--out", f"{scratch}/out"]
                peaks.append(process([*COMMAND, "aggregate", *job])[1])
            run = partial(aggregate, model=model, max_iterations=20, tolerance=0)
            times = best_of({name: partial(seconds, partial(run, *tables)) for name, tables in sizes.items()})
            rows.append([model, f"{max(peaks):.0f}", f"{times['one']:.2f}", f"{times['ten'] / times['one']:.1f}×"])
    print_table(["model", "most MB on any open set", "s on quizmaster, 20 passes", "on ten times the data"], rows)


if __name__ == "__main__":
    folders("open")
    quiz = AnswerKey(FOLDER), table(FOLDER, "labels"), table(FOLDER, "items")
    table_3(*quiz)
    table_4(*quiz)
    costs(*quiz[1:])
