"""Large runs: processes against one core, whole jobs from Parquet, and the traffic of each cut on Dask.

The largest job takes 3 GB of temporary disk. Give a number to stop at fewer judgments than 100 million.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from distributed import Client, LocalCluster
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


def whole_jobs(sizes):
    rows = []
    for judgments in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            made = Simulation(judgments, words=0)
            made.write(scratch, "parquet")
            job = ["aggregate", Path(scratch) / "labels.parquet", "--model", "bcc", "--out", Path(scratch) / "out"]
            seconds, megabytes = process([*COMMAND, *job])
            rows.append(
                [
                    f"{judgments:,}",
                    f"{made.n_items:,}",
                    f"{made.n_workers:,}",
                    f"{seconds:.0f}",
                    f"{megabytes / 1e3:.2f}",
                ]
            )
    print_table(["judgments", "items", "workers", "s from Parquet to written results", "peak GB"], rows)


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
    whole_jobs([size for size in (2 * 10**7, 10**8) if size <= most])
    traffic()
