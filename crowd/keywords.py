"""Sorting the keywords of ``aggregate()`` and ``update()`` into sources, reading options and run settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import pyarrow as pa

from factorgraph.by_rows import THREADS
from factorgraph.errors import GraphError
from factorgraph.schedulers import SharedVariables
from factorgraph.schedulers.hosts import thread_pools

from .errors import InputError
from .methods.catalogue import algorithm_named
from .methods.fit import Recipe
from .methods.runner import REMEMBERED, Settings
from .reading import ReadOptions
from .reading.typed_values import cell_text

MOST_THREADS = 8
SOURCES = ("items", "gold", "workers", "predictions", "features")
READING = tuple(field.name for field in fields(ReadOptions) if field.name not in ("suffixed", "among"))
RUNNING = tuple(field.name for field in fields(Settings))


@contextmanager
def arrow_threads(n_jobs: int | str) -> Iterator[None]:
    """Hold reading, writing and the arithmetic around the graphs to the same number of threads as inference."""
    before = pa.cpu_count()
    pa.set_cpu_count(min(n_jobs, before) if isinstance(n_jobs, int) and n_jobs > 0 else before)
    token = THREADS.set(min(pa.cpu_count(), MOST_THREADS))
    try:
        with thread_pools().limit(limits=1):
            yield
    finally:
        THREADS.reset(token)
        pa.set_cpu_count(before)


def split_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], ReadOptions, dict[str, Any]]:
    """The sources, the reading options and the run settings that were given and are not None.

    One question of several is passed its ``options`` whole.
    """
    for name in keywords.keys() - {*SOURCES, *READING, *RUNNING, "options"}:
        near = get_close_matches(name, [*SOURCES, *READING, *RUNNING], 1)
        raise TypeError(f"unknown keyword {name!r}" + (f": did you mean {near[0]!r}?" if near else ""))
    sources, reading, running = (
        {name: keywords[name] for name in names if keywords.get(name) is not None}
        for names in (SOURCES, READING, RUNNING)
    )
    return sources, keywords.get("options") or ReadOptions(**reading), running


def settings_of(given: Mapping[str, Any], earlier: Recipe | None = None) -> Settings:
    """Checked settings. Those not given come from an ``earlier`` fit's recipe."""
    values = {name: getattr(earlier, name) for name in REMEMBERED} if earlier else {}
    if earlier and earlier.algorithm:
        values["algorithm"] = algorithm_named(earlier.algorithm, dict(earlier.algorithm_settings))
    values |= given
    if (order := values.get("order")) is not None:
        values["order"] = [cell_text(own).strip() for own in (order.split(",") if isinstance(order, str) else order)]
    settings = Settings(**values | {"algorithm": algorithm_named(values.get("algorithm"))})
    try:
        SharedVariables("worker", settings.n_jobs)
    except GraphError as error:
        raise InputError(str(error)) from None
    no_pass = settings.max_iterations is not None and settings.max_iterations < 1
    if no_pass or settings.seed < 0 or not (settings.tolerance or 0) >= 0:
        raise InputError("seed and tolerance must be 0 or more, and max_iterations 1 or more")
    if settings.gold_is not in ("auto", "random", "picked"):
        raise InputError(f"gold_is is {settings.gold_is!r}: use 'random', 'picked' or 'auto'")
    return settings
