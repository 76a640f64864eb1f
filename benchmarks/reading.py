"""Time and peak memory of reading, beside a bare ``pyarrow.csv.read_csv`` with dictionary encoding, and of writing.

    python benchmarks/reading.py --judgments 10000000

Each figure is the best of some runs, each in a fresh process, with imports left out of the time.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from factorgraph.crowd.data.arrow import scalar, strings, take, to_arrow
from factorgraph.crowd.output.table_files import write_table
from factorgraph.crowd.reading import read

CLASSES = ["negative", "neutral", "positive", "unrelated", "unsure"]
JUDGMENTS_AN_ITEM = 5.75


def ids(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(scalar(prefix), to_arrow(numbers).cast(pa.string()), scalar(""))


def make_files(folder: Path, judgments: int) -> None:
    rng = np.random.default_rng(0)
    items = int(judgments / JUDGMENTS_AN_ITEM)
    item = rng.permutation(items)[np.sort(rng.integers(items, size=judgments))]
    worker, label = rng.integers(max(judgments // 290, 3), size=judgments), rng.integers(5, size=judgments)
    table = pa.table({"item": ids("item_", item), "worker": ids("w", worker), "label": take(strings(CLASSES), label)})
    write_table(folder / "grouped.csv", table)
    table = table.take(to_arrow(rng.permutation(judgments)))
    write_table(folder / "shuffled.csv", table)
    pq.write_table(table, folder / "shuffled.parquet")


def bare(path: Path) -> float:
    start = time.perf_counter()
    [column.dictionary_encode() for column in pyarrow.csv.read_csv(path).columns]
    return time.perf_counter() - start


def ours(path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def written(path: Path, items: int) -> float:
    rows = np.arange(items * 5, dtype=np.int32)
    table = pa.table(
        {
            "item": pa.DictionaryArray.from_arrays(to_arrow(rows // 5), ids("item_", np.arange(items))),
            "label": pa.DictionaryArray.from_arrays(to_arrow(rows % 5), strings(CLASSES)),
            "probability": to_arrow(np.random.default_rng(0).random(len(rows))),
        }
    )
    start = time.perf_counter()
    write_table(path, table)
    return time.perf_counter() - start


def with_peak(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = job(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def apart(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, job, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judgments", type=int, default=569_786)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    items = int(arguments.judgments / JUDGMENTS_AN_ITEM)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(make_files, folder, arguments.judgments)
        jobs: dict[str, tuple[Any, ...]] = {}
        for file in ("grouped.csv", "shuffled.csv"):
            jobs |= {f"bare Arrow, {file}": (bare, folder / file), f"read, {file}": (ours, folder / file)}
        jobs["read, shuffled.parquet"] = ours, folder / "shuffled.parquet"
        for file in ("probabilities.csv", "probabilities.parquet"):
            jobs[f"write {items * 5:,} rows, {file}"] = written, folder / file, items
        for title, job in jobs.items():
            seconds, megabytes = min(apart(*job) for _ in range(arguments.runs))
            print(f"{title:<50}{seconds:8.3f} s{megabytes:8.0f} MB", flush=True)


if __name__ == "__main__":
    main()
