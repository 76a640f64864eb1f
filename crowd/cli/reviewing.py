"""The commands that look at a result: evaluate, inspect and report."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from factorgraph import crowd

from .terminal import printable, say, show, write_new


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--gold", required=True, metavar="FILE", help="The right labels. An item may have several rows.")
def evaluate(folder: str, gold: str) -> None:
    """Score the result in DIR against gold, beside a plain baseline."""
    scores = crowd.load(folder).evaluate(gold)
    show("Scores", scores, decimals=4)
    say(*scores.attrs["notes"])


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--worker", metavar="ID", help="Show one worker's confusion matrix and mistakes.")
@click.option("--item", metavar="ID", help="Show why one item has its label.")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="Rows in each list.")
@click.option("--queue", metavar="FILE", help="Write the whole relabel queue to a new CSV or Parquet file.")
@click.option("--sample", metavar="FILE", help="Write items drawn at random to a new file, to label as gold.")
@click.option("--size", type=click.IntRange(1), default=100, show_default=True, help="Items in that sample.")
@click.option("--question", metavar="NAME", help="Of several questions, look only at this one.")
def inspect(
    folder: str,
    question: str | None,
    worker: str | None,
    item: str | None,
    top: int,
    queue: str | None,
    sample: str | None,
    size: int,
) -> None:
    """Show whom to trust and what to relabel in the result in DIR."""
    result = crowd.load(folder)
    each: dict[Any, Any] = dict(result) if isinstance(result, crowd.Questionnaire) else {None: result}
    if question is not None:
        if question not in each:
            names = ", ".join(map(repr, filter(None, each))) or "only one"
            raise crowd.InputError(f"there is no question {question!r}: this result has {names}")
        result = each[question]
        each = {None: result}
    if worker is not None:
        answered = {name: own for name, own in each.items() if worker in own.dataset.workers.to_pylist()}
        for own in _headed(answered or each):
            _worker(own, worker, top)
    if item is not None:
        why = result.explain(item)
        rivals = why.attrs and f": {why.attrs['label']}, against {why.attrs['against'] or 'an answer that no one gave'}"
        show(f"Item {item}{rivals or ''}", why)
    if queue is not None:
        whole = result.queue(None)
        write_new(queue, whole.assign(ask=[", ".join(map(str, workers)) for workers in whole["ask"]]), "items")
    if sample is not None:
        write_new(sample, result.sample(size).astype({"label": "string"}), "items")
    if worker is None and item is None and queue is None and sample is None:
        for own in _headed(each):
            _overview(own, top)


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--gold", metavar="FILE", help="Add scores and a reliability diagram.")
def report(folder: str, gold: str | None) -> None:
    """Write DIR/report.html, one page to forward."""
    path = Path(folder).expanduser() / "report.html"
    crowd.load(folder).report(path, gold)
    say(f"Wrote {path}")


def _headed(results: dict[Any, Any]) -> Iterator[Any]:
    """Each result, under the name of its question if it has one."""
    for name, own in results.items():
        if name is not None:
            click.secho(printable(f"\nQuestion {name}"), bold=True, underline=True)
        yield own


def _overview(result: crowd.Consensus | crowd.Estimates, top: int) -> None:
    say(*result.describe(), *(f"{name}: {value:.3f}" for name, value in result.agreements().dropna().items()))
    ranked = result.workers.sort_values("rank")
    if len(ranked) <= 2 * top:
        show("Workers", ranked)
    else:
        show("Best workers", ranked.head(top))
        show("Worst workers", ranked.tail(top)[::-1])
    say(result.review.meaning)
    if len(alike := result.alike()):
        show(f"Workers who answer alike ({min(top, len(alike)):,} of {len(alike):,} pairs)", alike.head(top))
    if isinstance(result, crowd.Estimates):
        if "rank" in result.labels:
            show("Best items", result.labels.dropna().sort_values(["group", "rank"]).head(top))
        show("Relabel first", result.queue(top))
        return
    if result.fit.groups is not None:
        show("Groups", result.by_group())
    show("Commonest mistakes", result.mistakes(top=top), decimals=1)
    show("Relabel first", result.queue(top))
    if result.dataset.gold is not None:
        show("Gold that the crowd contradicts", result.doubtful_gold().head(top))
    if result.fit.word_counts is not None:
        click.secho("\nTelling words", bold=True)
        say(
            *(
                f"{label}: {', '.join(rows['word'])}"
                for label, rows in result.telling_words(top).groupby("label", sort=False)
            )
        )


def _worker(result: crowd.Consensus | crowd.Estimates, worker: str, top: int) -> None:
    from ..inspection.frames import code_of

    show(f"Worker {worker}", result.workers.iloc[[code_of(worker, result.dataset.workers, "worker")]])
    say(result.review.meaning)
    if isinstance(result, crowd.Estimates):
        return
    if result.review.has_matrices:
        mean, low, high = (
            result.confusion(worker, kind).map("{:.2f}".format) for kind in ("probability", "low", "high")
        )
        show("Confusion matrix, with 90% intervals", mean + " (" + low + "-" + high + ")")
        show("Counts", result.confusion(worker, "count"), decimals=1)
    show("Commonest mistakes", result.mistakes(worker, top), decimals=1)
    if result.dataset.topic is not None:
        topics = result.by_topic()
        show("By topic", topics[topics.index.get_level_values("worker").astype(str) == worker].droplevel("worker"))


COMMANDS = (evaluate, inspect, report)
