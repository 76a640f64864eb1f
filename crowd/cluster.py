"""Aggregating on a Dask cluster, with a Parquet data set read and its results written on the Dask workers."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from factorgraph.algorithms import VMP, MessagePassing
from factorgraph.errors import GraphError, TooLarge
from factorgraph.graph import Graph
from factorgraph.models import Crowd, MissingInput, Model
from factorgraph.models.one_sided import graph_with_rules, rule_weights, ruled
from factorgraph.posterior import Categorical, Posterior
from factorgraph.schedulers.loop import Loop

from .data.dataset import Dataset
from .errors import InputError
from .inspection import result_tables
from .inspection.review import Totals
from .inspection.summary import summarise, tallies, write_summary
from .job import cluster_at, recipe_of
from .keywords import settings_of, split_keywords
from .kinds.label import Review
from .methods.catalogue import PARTITIONED, model_named
from .methods.coding import Coded, crowd_of
from .methods.findings import rule_findings, scale_findings
from .methods.fit import Fit
from .methods.graphs import for_inspection
from .methods.runner import MAX_ITERATIONS, learned_by, run_summary
from .output.folder import write_folder
from .output.saved_fit import partition_folder, write_fit
from .output.table_files import write_table
from .reading import partitions
from .reading.formats.sources import parquet_parts


def aggregate_partitions(
    folder: str | Path, out: str | Path, cluster: Any, model: Model | str = "bcc", format: str = "csv", **keywords: Any
) -> dict[str, Any]:
    """Aggregate a folder of Parquet files into ``out``, and return the summary. The client never holds the judgments.

    Every Dask worker must see both folders. ``keywords`` are the reading and running ones of ``aggregate()``.
    """
    sources, options, running = split_keywords(keywords)
    chosen, settings = model_named(model), settings_of(running)
    algorithm = settings.algorithm or VMP()
    if (
        sources
        or options.kind not in (None, "label")
        or options.label_columns[1:]
        or options.question_column
        or not isinstance(chosen, Model)
        or chosen.open_answers
        or not isinstance(algorithm, MessagePassing)
    ):
        raise InputError(f"partitions take labels alone, message passing, and a model such as {', '.join(PARTITIONED)}")
    files = parquet_parts(Path(folder).expanduser().resolve())
    with cluster_at(cluster) as scheduler, write_folder(out, [folder]) as new:
        client = scheduler.client
        data, names = partitions.by_item(client, files, options)

        def total(count: Callable[[Crowd], np.ndarray]) -> np.ndarray:
            return np.sum(client.gather([client.submit(_counted, count, part) for part in data]), axis=0)

        whole = total(attrgetter("share_totals"))
        rules = rule_weights(total) if chosen.screened else np.zeros((len(names.workers), 2, 0))
        numbered = [client.submit(tuple, [number, part]) for number, part in enumerate(data)]
        graph_of = partial(_graph, chosen, whole, rules)
        loop = Loop(settings.max_iterations or MAX_ITERATIONS, settings.stopping_tolerance, settings.callback)
        try:
            job = graph_of((0, names))[0], numbered, graph_of, partial(_write_partition, new, format)
            posterior, sums = scheduler.run_partitions(*job, algorithm, loop, settings.seed)
        except (GraphError, MissingInput, TooLarge) as error:
            raise InputError(str(error)) from error
        remarks, facts = rule_findings(names, rules)
        facts |= run_summary(posterior) | {"passes_in_all": posterior.iterations, "partitions": len(data)}
        truth = Categorical(np.zeros((0, len(names.labels))), len(names.labels))
        found = for_inspection(crowd_of(names), posterior)
        found["learned"] = {"model": learned_by(posterior)}
        found["order"] = settings.order and scale_findings(Coded(names), settings.order)[0]
        fit = Fit(Coded(names), truth, recipe_of(chosen, settings, True), remarks, facts, partitions=len(data), **found)
        review = Review(fit, Totals(*map(partial(np.sum, axis=0), zip(*(totals for totals, _ in sums), strict=True))))
        for name, batches in result_tables.FILES.items():
            path = new / f"{name}.{format}"
            if name in result_tables.BY_ITEM:
                _join([path.with_suffix(f".{number}.{format}") for number in range(len(data))], path)
            else:
                write_table(path, batches(review))
        summary = summarise(review) | {key: sum(counts[key] for _, counts in sums) for key in sums[0][1]}
        write_summary(new, summary)
        write_fit(new, fit)
    return summary


def _counted(count: Callable[[Crowd], np.ndarray], data: Dataset) -> np.ndarray:
    return count(crowd_of(data))


def _graph(
    model: Model, whole: np.ndarray, rules: np.ndarray, partition: tuple[int, Dataset]
) -> tuple[Graph, dict[str, np.ndarray]]:
    crowd, start = ruled(model, replace(crowd_of(partition[1]), whole=whole), rules)
    return graph_with_rules(model, crowd), start() if crowd.n_items else {}


def _write_partition(
    folder: Path, suffix: str, partition: tuple[int, Dataset], beliefs: dict[str, Categorical], posterior: Posterior
) -> tuple[tuple[np.ndarray, ...], dict[str, int]]:
    number, data = partition
    if not folder.is_dir():
        raise InputError(f"a Dask worker cannot see {folder.parents[1]}: put --out on storage that all machines share")
    review = Review(Fit(Coded(data), beliefs["truth"]))
    for name in result_tables.BY_ITEM:
        write_table(folder / f"{name}.{number}.{suffix}", result_tables.FILES[name](review), threads=1)
    shutil.rmtree(partition_folder(folder, number), ignore_errors=True)
    write_fit(partition_folder(folder, number), review.fit)
    return tuple(review.totals), tallies(review)


def _join(pieces: Sequence[Path], path: Path) -> None:
    """Stream the partitions' files into one."""
    if path.suffix == ".parquet":
        write_table(path, (batch for piece in pieces for batch in pq.ParquetFile(piece).iter_batches()))
    else:
        with path.open("wb") as whole:
            for piece in pieces:
                with piece.open("rb") as rows:
                    header = rows.readline()
                    whole.write(header * (piece is pieces[0]))
                    shutil.copyfileobj(rows, whole)
    for piece in pieces:
        piece.unlink()
