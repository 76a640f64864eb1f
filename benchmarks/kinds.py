"""Accuracy on real ratings, options, comparisons and spans. Name ratings, multi, pairs or spans to run only those."""

import sys
from pathlib import Path

import pandas as pd
from real_sets import DATA

from factorgraph.crowd import aggregate


def scored(folder: Path, kind: str) -> pd.DataFrame:
    items = folder / "items.csv" if kind == "span" else None
    return aggregate(folder / "labels.csv", items, kind=kind).evaluate(folder / "gold.csv")


def ratings(folder: Path) -> dict[str, float]:
    scores = scored(folder, "rating")
    return {
        "rmse": scores.rmse["auto"],
        "over the mean's": scores.rmse["auto"] / scores.rmse["mean"],
        "coverage": scores.coverage["auto"],
    }


def multi(folder: Path) -> dict[str, float]:
    return dict(scored(folder, "multi").f1)


def spans(folder: Path) -> dict[str, float]:
    return dict(scored(folder, "span").f1)


def pairs(folder: Path) -> dict[str, float]:
    table = pd.read_csv(folder / "comparisons.csv", dtype=str, keep_default_na=False)
    held_out = aggregate(table[table.fold == "train"]).evaluate(table[table.fold == "test"]).log_loss
    scores = {"log-loss": held_out["auto"], "win rate's": held_out["win rate"]}
    if (folder / "gold.csv").exists():
        scores["spearman"] = aggregate(table).evaluate(folder / "gold.csv").spearman["auto"]
    return scores


if __name__ == "__main__":
    for score in ratings, multi, pairs, spans:
        if score.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table = pd.DataFrame({own.name: score(own) for own in sorted((DATA / score.__name__).iterdir())}).T
            table.loc["mean"] = table.mean()
            print(table.round(4), end="\n\n", flush=True)
