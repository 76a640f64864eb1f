"""Whether the intervals of workers and of shares hold on real sets, and what features add."""

import numpy as np
import pandas as pd
from real_sets import DATA, folders, table, thinned
from timing import print_table

from factorgraph.crowd import aggregate

GOLD, DRAWS, FEWEST_JUDGMENTS, Z90 = 100, 10, 20, 1.645


def covered(figures, truth, name=""):
    """The share of the intervals that hold the truth, and their mean width. A missing interval is a miss."""
    low, high = figures[f"{name}low"], figures[f"{name}high"]
    return truth.between(low - 1e-9, high + 1e-9).mean(), (high - low).mean()


def one_set(labels, gold):
    judged = labels[labels["item"].isin(gold.index)].drop_duplicates()
    right = (judged["label"] == judged["item"].map(gold)).groupby(judged["worker"]).agg(["mean", "size"])
    accuracy, shares = right["mean"][right["size"] >= FEWEST_JUDGMENTS], gold.value_counts(normalize=True)
    alone, draws = aggregate(labels), []
    low, high = (pd.Series(own, alone.workers.index) for own in alone.review.by_agreement[1:])
    for seed in range(DRAWS):
        sample = gold.sample(GOLD, random_state=seed)
        result, seen = (
            aggregate(labels, gold=sample),
            sample.value_counts(normalize=True).reindex(shares.index).fillna(0),
        )
        coverage, width = covered(result.shares().set_index("label").reindex(shares.index), shares)
        by_gold = 2 * Z90 * np.sqrt(seen * (1 - seen) / GOLD * (1 - GOLD / len(gold))).mean()
        workers = covered(result.workers.loc[accuracy.index], accuracy, "accuracy_")[0]
        draws.append([workers, coverage, width / by_gold, result.summary["gold_was"] == "picked"])
    coverage, width = covered(alone.workers.loc[accuracy.index], accuracy, "accuracy_")
    return [coverage, width, (high - low)[accuracy.index].mean(), *np.nanmean(draws, axis=0)]


def intervals():
    rows = {}
    for folder in [*folders("closed"), *folders("varied")]:
        labels, gold = table(folder, "labels"), table(folder, "gold").drop_duplicates("item").set_index("item")["label"]
        gold, items = gold[gold.index.isin(labels["item"])], labels["item"].nunique()
        if items >= 500 and len(gold) >= 0.9 * items:
            rows[folder.name] = one_set(labels, gold)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print_table(
        [
            "set",
            "workers, no gold",
            "their width",
            "unwidened",
            "workers, gold",
            "shares",
            "width ratio",
            "taken as picked",
        ],
        [[name, *(f"{own:.2f}" for own in row)] for name, row in rows.items()],
    )


def features():
    rows = []
    for votes in 1, 2, 3:
        gains = []
        for file in sorted((DATA / "embeddings").glob("*.npy")):
            folder, vectors = DATA / "closed" / file.stem, np.load(file)
            items, gold = table(folder, "items"), table(folder, "gold")
            for seed in range(DRAWS):
                labels = thinned(table(folder, "labels"), votes, seed)
                noise = np.random.default_rng(seed).normal(size=vectors.shape)
                given = [
                    (None, None),
                    (items, None),
                    (items, vectors),
                    (items[["item"]], vectors),
                    (items[["item"]], noise),
                ]
                scores = [
                    aggregate(labels, own, features=more).evaluate(gold)["accuracy"].iloc[0] for own, more in given
                ]
                gains.append(100 * (np.array(scores[1:]) - scores[0]))
        rows.append([votes, *(f"{own:+.2f}" for own in np.mean(gains, axis=0))])
    print_table(["votes an item", "text", "text and features", "features", "random features"], rows)


if __name__ == "__main__":
    intervals()
    features()
