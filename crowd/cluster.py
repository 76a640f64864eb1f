"""The whole job on a Dask cluster. Each Dask worker runs ``aggregate`` as one partition, and writes its own results."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from factorgraph.partitions import Unsplittable, here

from .api import aggregate
from .errors import InputError, Unshared
from .job import Choice, cluster_at
from .keywords import SOURCES, settings_of, split_keywords
from .methods.catalogue import model_named
from .output.folder import paths_among, write_folder
from .output.table_files import check_format


def aggregate_partitions(
    folder: Any,
    out: str | Path,
    cluster: Any,
    model: Choice = "auto",
    format: str = "csv",
    soft_labels: bool = False,
    **keywords: Any,
) -> dict[str, Any]:
    """Aggregate on the Dask workers, write ``out`` there, and return the summary. The client never holds the judgments.

    ``folder`` is a folder of Parquet or CSV parts, or any other ``labels`` of ``aggregate()``, whose ``keywords`` this
    takes. Every Dask worker must see the files and ``out``. A job that cannot be split runs on one of them.
    """
    return run_on_workers(folder, out, cluster, model, format, soft_labels, keywords)[0]


def run_on_workers(
    labels: Any, out: str | Path, cluster: Any, model: Choice, format: str, soft_labels: bool, keywords: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The summary, and the same in plain lines."""
    sources, _, running = split_keywords(keywords)
    settings, model = settings_of(running), model_named(model)
    check_format(format)
    if settings.scheduler is not None or settings.cut not in (None, "item"):
        raise InputError("partitions are cut by item: for another cut or scheduler, call aggregate with the cluster")
    inputs = paths_among([labels, *sources.values()])
    with cluster_at(cluster) as scheduler, write_folder(out, inputs) as new:
        if unseen := scheduler.unseen([*inputs, new]):
            place = out if unseen == new else unseen
            raise Unshared(f"a Dask worker cannot see {place}: put the input and --out on storage that all share")
        # Without a folder of the user's, checkpoints still serve a run that loses a Dask worker.
        own = {
            "callback": None,
            "n_jobs": "auto",
            "checkpoints": _absolute(settings.checkpoints) or new.parent / "runs",
        }
        given = {name: _absolute(value) if name in SOURCES else value for name, value in keywords.items()}
        job = _Job(_absolute(labels), model, given | own, new, format, soft_labels)
        try:
            return scheduler.run_partitions(job, new.parent, settings.callback)
        except Unsplittable as what:
            alone = replace(job, remark=f"{what} cannot be split, so one Dask worker held all the data.")
            return scheduler.run_partitions(alone, new.parent, settings.callback, 1)


@dataclass(frozen=True, eq=False)
class _Job:
    labels: Any
    model: Choice
    keywords: dict[str, Any]
    folder: Path
    format: str
    soft_labels: bool
    remark: str | None = None

    def __call__(self) -> tuple[dict[str, Any], list[str]]:
        callback = None if here().count > 1 else lambda own: here().tell(replace(own, log_evidence=type(None)))
        keywords: dict[str, Any] = self.keywords | {"callback": callback}
        result = aggregate(self.labels, model=self.model, **keywords)
        result._note({"partitions": here().count}, [self.remark] if self.remark else [])
        result._write(self.folder, self.format, self.soft_labels)
        return result.summary, result.describe()


def _absolute(source: Any) -> Any:
    """Paths as a process in another folder finds them."""
    if isinstance(source, list | tuple) and all(isinstance(own, str | os.PathLike) for own in source):
        return list(map(_absolute, source))
    return Path(source).expanduser().absolute() if isinstance(source, str | os.PathLike) else source
