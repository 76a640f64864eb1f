"""Flags that several commands share."""

import json
from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from ..methods.catalogue import ALGORITHMS


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def _jobs(ctx: click.Context, parameter: click.Parameter, value: str) -> int | str:
    if value != "auto" and value != "-1" and not (value.isdecimal() and int(value)):
        raise click.BadParameter("give auto, a number of processes, or -1 for one on each core")
    return value if value == "auto" else int(value)


def _pairs(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    try:
        return {name.replace("-", "_"): json.loads(value) for name, value in (pair.split("=", 1) for pair in values)}
    except ValueError:
        raise click.BadParameter("write NAME=VALUE with a JSON value, such as diagonal=5 or single=true") from None


output = _together(
    click.option("--out", required=True, metavar="DIR", help="The folder to write."),
    click.option("--format", "form", type=click.Choice(["csv", "parquet"]), default="csv", help="Parquet is exact."),
)

soft_labels = click.option("--soft-labels", is_flag=True, help="Also write the probabilities with a column a class.")

sources = _together(
    click.option("--items", metavar="FILE", help="Each item's text or topic."),
    click.option("--gold", metavar="FILE", help="Known labels, which always stand."),
    click.option("--workers", metavar="FILE", help="An attribute of each worker, such as a team."),
    click.option("--predictions", metavar="FILE", help="A classifier's or LLM's probabilities for each item."),
    click.option("--features", metavar="FILE", help="Numbers for each item, such as embeddings: a table or .npy."),
)

KINDS = click.Choice(["label", "rating", "multi", "pair", "span"], case_sensitive=False)

reading = _together(
    click.option("--kind", type=KINDS, help="The kind of answer; by default the input shows it."),
    click.option("--item-column", metavar="NAME"),
    click.option("--worker-column", metavar="NAME"),
    click.option("--label-column", metavar="NAME", multiple=True, callback=lambda *given: list(given[2]) or None),
    click.option("--question-column", metavar="NAME", help="The column that says which question a row answers."),
    click.option("--question", metavar="NAME", help="Read only this question."),
    click.option("--worker-per-file", is_flag=True, help="Each file is one worker's, who is named after it."),
    click.option(
        "--blank",
        metavar="VALUE",
        multiple=True,
        callback=lambda *given: list(given[2]) or None,
        help="A mark for no answer.",
    ),
    click.option("--text-column", metavar="NAME"),
    click.option("--topic-column", metavar="NAME"),
    click.option("--attribute-column", metavar="NAME"),
    click.option("--no-header", "header", flag_value=False, default=True, help="Columns are then named 1, 2, 3, ..."),
    click.option("--wide", is_flag=True, help="Every column beside the item's is a worker."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="The encoding of text that is not UTF-8, such as cp1252."),
    click.option("--repeats", type=click.Choice(["share", "separate"]), help="Repeats share one vote, by default."),
)

model_settings = click.option(
    "--set", "settings", metavar="NAME=VALUE", multiple=True, callback=_pairs, help="A setting of the model."
)

running = _together(
    click.option(
        "--gold-is",
        type=click.Choice(["random", "picked", "auto"]),
        help="Only a random sample calibrates; by default the data decide.",
    ),
    click.option("--order", metavar="LOW,...,HIGH", help="The labels as a scale, such as fail,borderline,pass."),
    click.option("--algorithm", type=click.Choice(list(ALGORITHMS), case_sensitive=False), help="By default vmp."),
    click.option("--chains", type=click.IntRange(1), help="Gibbs chains, by default 4."),
    click.option("--burn-in", type=click.IntRange(0), help="Gibbs sweeps to drop, by default a quarter."),
    click.option(
        "--jobs", "n_jobs", metavar="N", default="auto", callback=_jobs, help="Processes; by default threads."
    ),
    click.option("--cut", type=click.Choice(["worker", "item"]), help="The plate to split into sub-models."),
    click.option("--in-turn", is_flag=True, help="Visit sub-models one after another, as in the BCCWords paper."),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on."),
    click.option("--seed", type=click.IntRange(0)),
    click.option("--max-iterations", type=click.IntRange(1), help="The most passes of each graph."),
    click.option("--tolerance", type=click.FloatRange(0), help="By default 1e-4; 0 runs every pass."),
    click.option("--normalise/--no-normalise", default=None, help="Merge spellings of open answers, by default."),
)
