"""The public data sets, which lie outside the project."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("FACTORGRAPH_SHARED", Path(__file__).parents[2] / "shared")) / "data"


def folders(kind: str) -> list[Path]:
    """The sets of a kind, "closed", "varied" or "open"."""
    if not DATA.is_dir():
        raise SystemExit(f"no real data in {DATA}: set FACTORGRAPH_SHARED")
    return sorted(folder for folder in (DATA / kind).iterdir() if folder.is_dir())


@cache
def table(folder: Path, name: str) -> pd.DataFrame | None:
    path = folder / f"{name}.csv"
    return pd.read_csv(path, dtype=str, keep_default_na=False) if path.exists() else None


def thinned(labels: pd.DataFrame, votes: int, seed: int = 0) -> pd.DataFrame:
    """At most so many workers an item, at random."""
    return labels.sample(frac=1, random_state=seed).drop_duplicates(["item", "worker"]).groupby("item").head(votes)
