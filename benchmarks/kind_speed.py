"""Ratings, comparisons and options against crowd-kit and against `--model bcc`. It needs the extra `bench`."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from crowdkit.aggregation import BinaryRelevance, DawidSkene, NoisyBradleyTerry
from real_sets import DATA
from timing import COMMAND, PAPER_SIZE, best_of, print_table, process, seconds

from factorgraph.crowd import Simulation, aggregate

MILLION = {"rating": {}, "pair": {"items": 20_000}}


def against_peers(data: Path) -> None:
    read = partial(pd.read_csv, dtype=str, keep_default_na=False)
    pairs = read(data / "pairs/ukpconvarg1/comparisons.csv")
    rivals = {"ukpconvarg1": (pairs, partial(NoisyBradleyTerry().fit, pairs[pairs.label != "tie"]))}
    for name in "tweet_events", "chexpert_models", "ecg":
        table = read(data / "multi" / name / "labels.csv")
        lists = table.assign(task=table["item"], label=[own.split("|") if own else [] for own in table.label])
        rivals[name] = table, partial(BinaryRelevance(DawidSkene(n_iter=100)).fit, lists)
    rows = []
    for name, (table, peer) in rivals.items():
        ours = partial(aggregate, table, kind="pair" if table is pairs else "multi")
        times = best_of({"ours": partial(seconds, ours), "peer": partial(seconds, peer)}, 2 if table is pairs else 5)
        rows.append([name, f"{times['ours']:.3f}", f"{times['peer']:.2f}", f"{times['peer'] / times['ours']:.1f}×"])
    print_table(["set", "ours, s", "crowd-kit, s", "ratio"], rows)


def at_a_million(folder: Path) -> None:
    Simulation(**PAPER_SIZE, words=0).write(folder / "label")
    flags, peaks = {"label": ["--model", "bcc"]}, {}
    for kind, sizes in MILLION.items():
        Simulation(1_000_000, kind=kind, **sizes).write(folder / kind)
        flags[kind] = ["--kind", kind]

    def timed(kind: str) -> float:
        taken, peaks[kind] = process(
            [*COMMAND, "aggregate", folder / kind / "labels.csv", "--out", folder / "out", *flags[kind]]
        )
        return taken

    times = best_of({kind: partial(timed, kind) for kind in flags})
    rows = [[kind, f"{own:.2f}", f"{own / times['label']:.1f}×", f"{peaks[kind]:.0f}"] for kind, own in times.items()]
    print_table(["kind", "seconds", "over bcc", "peak MB"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        at_a_million(Path(scratch))
    against_peers(DATA)
