"""Large runs: processes against one core, whole jobs from Parquet, many classes, and the client's part on Dask.

The largest job takes 8 GB of temporary disk. Give a number to stop at fewer judgments than 100 million, and after it
the path of another release's ``factorgraph`` command, to time that beside this one.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from distributed import Client, LocalCluster
from pyarrow.dataset import write_dataset
from pyarrow.parquet import write_table
from timing import COMMAND, PAPER_SIZE, best_of, per_pass, print_table, process

from factorgraph.crowd import Simulation, aggregate
from factorgraph.crowd.job import fit_model
from factorgraph.crowd.keywords import settings_of
from factorgraph.crowd.reading import read
from factorgraph.models import BCC


def parallel(sizes):
    rows = []
    for judgments, workers in sizes:
        data = read(Simulation(judgments, workers=workers, words=0).tables()["labels"])

        def run(data=data, **keywords):
            fit_model(data, BCC(), settings_of(keywords))

        passes = 10 if judgments > 10**6 else 100
        times = best_of({jobs: partial(per_pass, partial(run, n_jobs=jobs), passes) for jobs in (1, 2, "auto")})
        ratios = (f"{times[1] / times[jobs]:.2f}×" for jobs in (2, "auto"))
        rows.append([f"{judgments:,}", f"{len(data.workers):,}", f"{times[1] * 1e3:.2f}", *ratios])
    print_table(["judgments", "workers", "ms a sweep, `n_jobs=1`", "speed-up on 2 processes", "with `auto`"], rows)


def job(folder, command=COMMAND, *flags):
    """The default job's seconds and peak megabytes. What it wrote is removed, so that each run starts alike."""
    measured = process([*command, "aggregate", next(folder.glob("labels.*")), "--out", folder / "out", *flags])
    shutil.rmtree(folder / "out")
    return measured


def whole_jobs(sizes, other):
    rows = []
    for judgments in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            made, commands = Simulation(judgments, words=0), {"this": COMMAND}
            made.write(scratch, "parquet")
            commands |= {"other": [other]} if other and judgments <= 2 * 10**7 else {}
            best = best_of(
                {name: partial(job, Path(scratch), own) for name, own in commands.items()},
                3 if judgments < 10**8 else 1,
            )
            cells = [f"{seconds:.1f} / {megabytes / 1e3:.2f}" for seconds, megabytes in best.values()]
            rows.append([f"{judgments:,}", f"{made.n_workers:,}", *[*cells, ""][:2]])
    print_table(["judgments", "workers", "s / GB", "the other release"], rows)


def many_classes():
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {}
        for classes, model in (5, "auto"), (100, "auto"), (200, "bcc"):
            Simulation(**PAPER_SIZE | {"classes": classes}, words=0).write(folder := Path(scratch) / str(classes))
            jobs[classes, model] = partial(job, folder, COMMAND, "--model", model)
        best = best_of(jobs)
    print_table(
        ["classes", "model", "s", "peak MB"], [[*key, f"{s:.1f}", f"{mb:.0f}"] for key, (s, mb) in best.items()]
    )


def partitions(sizes):
    rows, options = [], {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, **options) as cluster:
        for judgments in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                tables, folder = Simulation(judgments, workers=PAPER_SIZE["workers"]).tables(), Path(scratch)
                write_dataset(
                    tables["labels"],
                    folder / "labels.parts",
                    format="parquet",
                    max_rows_per_file=judgments // 4 + 1,
                    max_rows_per_group=judgments // 4,
                )
                write_table(tables["items"], folder / "items.parquet")
                write_table(tables["gold"][:500], folder / "gold.parquet")
                sides = "--items", folder / "items.parquet", "--gold", folder / "gold.parquet"
                each = (
                    job(folder, COMMAND, *sides),
                    job(folder, COMMAND, *sides, "--cluster", cluster.scheduler_address),
                )
                rows.append([f"{judgments:,}", *(f"{seconds:.1f} / {megabytes:,.0f}" for seconds, megabytes in each)])
    print_table(["judgments", "one machine: s / MB", "two Dask workers: s / the client's MB"], rows)


def traffic():
    rows, options = [], {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        for judgments in (PAPER_SIZE["judgments"], 10 * PAPER_SIZE["judgments"]):
            labels = Simulation(judgments, workers=PAPER_SIZE["workers"], words=0).tables()["labels"]
            for cut in ("item", "worker"):
                run = partial(aggregate, labels, model="bcc", cluster=client, cut=cut)
                megabytes = run(max_iterations=3).summary["bytes_per_pass"] / 1e6
                rows.append([f"{judgments:,}", cut, f"{megabytes:.1f}", f"{per_pass(run, 10) * 1e3:.0f}"])
    print_table(["judgments", "cut", "MB a pass", "ms a pass"], rows)


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 10**8
    sizes = [(10**4, None), (10**5, None), (310_000, None), (PAPER_SIZE["judgments"], None), (3 * 10**6, None)]
    parallel([size for size in [*sizes, (2 * 10**7, 1960), (2 * 10**7, None)] if size[0] <= most])
    whole_jobs([size for size in (2 * 10**6, 2 * 10**7, 10**8) if size <= most], sys.argv[2] if sys.argv[2:] else None)
    many_classes()
    partitions([size for size in (PAPER_SIZE["judgments"], 10 * PAPER_SIZE["judgments"]) if size <= most])
    traffic()
