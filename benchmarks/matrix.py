"""Every model, algorithm, reader and command, at three sizes and in awkward shapes.

Name sections to run only those: models, shapes, kinds, concepts, readers, commands. A cell is seconds;
a model's cell also has the milliseconds of a pass.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import COMMAND, PAPER_SIZE, print_table, process, seconds

from factorgraph import Gibbs
from factorgraph.crowd import InputError, Simulation, aggregate
from factorgraph.crowd.methods.catalogue import MODELS
from factorgraph.crowd.reading import read

PAPER = PAPER_SIZE["judgments"]
SIZES = {
    "1,000": {"judgments": 1000},
    "paper size": PAPER_SIZE,
    "10 × paper": {"judgments": 10 * PAPER, "workers": 1960},
}
SHAPES = {
    "2 classes": {"judgments": PAPER, "classes": 2},
    "200 classes": {"judgments": PAPER, "classes": 200},
    "30 workers": {"judgments": PAPER, "workers": 30},
    "200,000 workers": {"judgments": PAPER, "workers": 200_000},
    "one worker has half": {"judgments": PAPER, "items": PAPER // 2},
}
PASSES = 10


def made(root, name, sizes):
    """A folder with labels, items with texts and topics, gold, and a little gold to train on."""
    folder = root / name
    if not folder.exists():
        Simulation(**sizes).write(folder)
        items = pd.read_csv(folder / "items.csv")
        items.assign(topic=np.arange(len(items)) % 4).drop(columns="text").to_csv(folder / "topics.csv", index=False)
        pd.read_csv(folder / "gold.csv")[::10].to_csv(folder / "known.csv", index=False)
        if name == "one worker has half":
            labels = pd.read_csv(folder / "labels.csv")
            labels.assign(worker=labels.worker.mask(labels.index % 2 == 0, "busy")).to_csv(
                folder / "labels.csv", index=False
            )
    return folder


def inputs(folder, model):
    files = {"bccwords": ("items", "items"), "ctm-osf": ("items", "topics"), "discriminative": ("gold", "known")}
    return {files[model][0]: folder / f"{files[model][1]}.csv"} if model in files else {}


def cell(folder, model, algorithm=None):
    """The API from a file to tables in memory, and then the command to written results, both with ten passes."""
    stamps, extra = [], inputs(folder, model)
    sampler = Gibbs(chains=1) if algorithm == "gibbs" else algorithm
    keywords = {"max_iterations": PASSES, "tolerance": 0, "callback": lambda _: stamps.append(time.perf_counter())}
    try:
        api = seconds(
            lambda: aggregate(folder / "labels.csv", model=model, algorithm=sampler, **extra, **keywords).workers
        )
    except InputError:
        return "refused"
    flags = [
        "--model",
        model,
        "--max-iterations",
        PASSES,
        "--tolerance",
        0,
        *(x for k, v in extra.items() for x in (f"--{k}", v)),
    ]
    flags += ["--algorithm", algorithm, *["--chains", 1] * (algorithm == "gibbs")] if algorithm else []
    whole, megabytes = process([*COMMAND, "aggregate", folder / "labels.csv", "--out", folder / "out", *flags])
    a_pass = f"{np.median(np.diff(stamps[-PASSES:])) * 1e3:.3g}" if stamps else "-"
    return f"{a_pass} / {api:.2f} / {whole:.1f} / {megabytes:,.0f}"


def fits(root, crowds, jobs):
    folders = [made(root, name, sizes) for name, sizes in crowds.items()]
    rows = [[" under ".join(job), *(cell(folder, *job) for folder in folders)] for job in jobs]
    print_table(["ms a pass / API s / command s / MB", *crowds], rows)


def models(root):
    fits(
        root,
        SIZES,
        [(model,) for model in MODELS if model != "ltm-single"] + [("bcc", name) for name in ("ep", "cvb0", "gibbs")],
    )


def shapes(root):
    fits(root, SHAPES, [("auto",), ("vote",), ("bcc",), ("mace",), ("ctm",), ("ctm-lsg",)])


def kinds(root):
    rows = []
    for kind in "rating", "multi", "pair", "span":
        rows.append([kind])
        for judgments in 1000, PAPER:
            Simulation(judgments, kind=kind).write(folder := root / f"{kind} {judgments}")
            api = seconds(lambda: aggregate(folder / "labels.csv", kind=kind).workers)  # noqa: B023
            whole, megabytes = process(
                [*COMMAND, "aggregate", folder / "labels.csv", "--kind", kind, "--out", folder / "out"]
            )
            rows[-1].append(f"{api:.2f} / {whole:.1f} / {megabytes:,.0f}")
    print_table(["API s / command s / MB", "1,000", "paper size"], rows)


def concepts(root):
    """The engine has no command, so these are through the API alone."""
    from concepts import chain_times, game_times, mixture_times

    cases = {
        "a chain's pass, by tokens": partial(chain_times, length=20),
        "thresholds to convergence, by games": partial(game_times, games_each=10),
        "a Gaussian mixture's pass, by points": mixture_times,
    }
    rows = [[name, *(f"{case(size)[0]() * 1e3:,.1f}" for size in (1000, 500_000))] for name, case in cases.items()]
    print_table(["ms", "1,000", "500,000"], rows)


def readers(root):
    writers = {
        "csv": lambda table, path: table.to_csv(path, index=False),
        "csv.gz": lambda table, path: table.to_csv(
            path, index=False, compression={"method": "gzip", "compresslevel": 1}
        ),
        "utf-16.csv": lambda table, path: table.to_csv(path, index=False, encoding="utf-16"),
        "parquet": lambda table, path: table.to_parquet(path),
        "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
        "xlsx": lambda table, path: table.to_excel(path, index=False),
    }
    rows = {name: [] for name in ("DataFrame", *writers)}
    for size, sizes in SIZES.items():
        labels = pd.read_csv(made(root, size, sizes) / "labels.csv")
        rows["DataFrame"].append(f"{seconds(partial(read, labels)):.3f}")
        for name, write in writers.items():
            if name == "xlsx" and len(labels) >= 2**20:
                rows[name].append("beyond a sheet")
                continue
            write(labels, root / f"labels.{name}")
            rows[name].append(f"{seconds(partial(read, root / f'labels.{name}')):.3f}")
    print_table(["reading, s", *SIZES], [[name, *cells] for name, cells in rows.items()])


def commands(root):
    rows = {}
    for size, sizes in SIZES.items():
        folder = made(root, size, sizes)
        batch = pd.read_csv(folder / "labels.csv", nrows=sizes["judgments"] // 100)
        batch.assign(item="new " + batch["item"]).to_csv(folder / "batch.csv", index=False)
        lines = {
            "simulate": ["--judgments", sizes["judgments"], "--out", folder / "again"],
            "aggregate": [folder / "labels.csv", "--items", folder / "items.csv", "--out", folder / "out"],
            "update": [folder / "out", folder / "batch.csv", "--out", folder / "updated"],
            "predict": [folder / "out", folder / "batch.csv", "--out", folder / "predicted"],
            "evaluate": [folder / "out", "--gold", folder / "gold.csv"],
            "inspect": [folder / "out"],
            "shares": [folder / "out", "--gold", folder / "known.csv"],
            "report": [folder / "out"],
        }
        for name, arguments in lines.items():
            rows.setdefault(name, []).append("{:.1f} / {:,.0f}".format(*process([*COMMAND, name, *arguments])))
    print_table(["`auto` with texts: s / MB", *SIZES], [[name, *cells] for name, cells in rows.items()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in (models, shapes, kinds, concepts, readers, commands):
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section(Path(scratch))
