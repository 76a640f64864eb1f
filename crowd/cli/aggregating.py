"""The commands that write a folder: aggregate, update, predict and simulate."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from factorgraph import crowd

from ..errors import InputError, Unshared
from ..methods.catalogue import MODELS, algorithm_named, model_named
from . import options
from .terminal import progress_bar, say

MODEL = click.Choice(MODELS, case_sensitive=False)


@click.command()
@click.argument("labels", nargs=-1, required=True)
@options.output
@options.soft_labels
@options.sources
@click.option("--model", type=MODEL, default="auto", help="By default auto.")
@options.model_settings
@click.option("--calibrate", is_flag=True, help="Correct the confidence of a named model, as auto does its own.")
@options.running
@options.reading
def aggregate(
    labels: tuple[str, ...],
    out: str,
    form: str,
    model: str,
    settings: dict[str, Any],
    calibrate: bool,
    soft_labels: bool,
    **given: Any,
) -> None:
    """Infer each item's label from the judgments in LABELS."""
    with _job(labels, out, form, given) as keywords:
        chosen, lines = model_named(crowd.Calibrated(model) if calibrate else model, settings), None
        if (
            given["cluster"]
            and given["cut"] != "worker"
            and "scheduler" not in given
            and all(map(os.path.isdir, labels))
        ):
            from ..cluster import run_on_workers

            try:
                own = keywords | {"cluster": None}
                lines = run_on_workers(list(labels), out, given["cluster"], chosen, form, soft_labels, own)[1]
            except Unshared as cause:
                say(f"The client reads and writes, since {cause}.")
        if lines is None:
            result = crowd.aggregate(list(labels), model=chosen, **keywords)
            result.save(out, form, soft_labels)
            lines = result.describe()
    say(*lines, f"Wrote {out}")


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("labels", nargs=-1)
@options.output
@options.soft_labels
@options.sources
@options.running
@options.reading
def update(folder: str, labels: tuple[str, ...], out: str, form: str, soft_labels: bool, **given: Any) -> None:
    """Add judgments, gold or texts to the result in DIR, starting from it."""
    with _job(labels, out, form, given) as keywords:
        result = crowd.load(folder).update(list(labels) or None, **keywords)
        result.save(out, form, soft_labels)
    say(*result.describe(), f"Wrote {out}")


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("labels", nargs=-1)
@options.output
@options.sources
@options.reading
def predict(folder: str, labels: tuple[str, ...], out: str, form: str, **given: Any) -> None:
    """Label new items, with the workers held as they are in DIR."""
    from ..output.folder import check_destination, write_folder
    from ..output.table_files import as_arrow, write_table

    check_destination(out, _inputs(labels, given), [f"labels.{form}"])
    prediction = crowd.load(folder).predict(list(labels) or None, **given)
    with write_folder(out, _inputs(labels, given)) as new:
        for name, table in prediction._asdict().items():
            if table is not None:
                write_table(new / f"{name}.{form}", as_arrow(table))
    say(f"Wrote labels for {prediction.labels.reset_index()['item'].nunique():,} items to {out}")


@click.command()
@options.output
@click.option("--kind", type=options.KINDS, default="label", show_default=True)
@click.option("--judgments", type=int, default=6000, show_default=True)
@click.option("--items", type=int, help="By default, one for about every 6 judgments.")
@click.option("--workers", type=int, help="By default, one for about every 300 judgments.")
@click.option("--classes", type=int, default=5, show_default=True)
@click.option("--words", type=int, default=8, show_default=True, help="In each item's text; 0 writes no texts.")
@click.option("--seed", type=click.IntRange(0), default=0)
def simulate(out: str, form: str, **sizes: Any) -> None:
    """Write a made-up crowd's labels and items, with their gold and how the workers truly err."""
    simulation = crowd.Simulation(**sizes)
    simulation.write(out, form)
    made = f"{simulation.judgments:,} judgments of {simulation.n_items:,} items by {simulation.n_workers:,} workers"
    say(f"Wrote {made} to {out}")


def _inputs(labels: tuple[str, ...], given: dict[str, Any]) -> list[str]:
    from ..keywords import SOURCES

    return [*labels, *filter(None, (given[name] for name in SOURCES))]


@contextmanager
def _job(labels: tuple[str, ...], out: str, form: str, given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The keywords of a fit. The destination is checked first, and checkpoints are removed once all went well."""
    from factorgraph.schedulers import SharedVariables
    from factorgraph.schedulers.checkpoints import SUFFIX

    from ..keywords import arrow_threads
    from ..output.folder import RESULT_FILES, check_destination

    check_destination(out, _inputs(labels, given), [name.replace(".csv", f".{form}") for name in RESULT_FILES])
    in_turn = given.pop("in_turn")
    sampling = {name: value for name in ("chains", "burn_in") if (value := given.pop(name)) is not None}
    if sampling and given["algorithm"] != "gibbs":
        raise InputError("--chains and --burn-in go with --algorithm gibbs")
    given["algorithm"] = algorithm_named(given["algorithm"], sampling)
    checkpoints = Path(out).expanduser().resolve()
    checkpoints = checkpoints.with_name(checkpoints.name + ".checkpoints")
    resumable = not in_turn and os.access(next(p for p in checkpoints.parents if p.exists()), os.W_OK)
    with ExitStack() as stack:
        stack.enter_context(arrow_threads(given["n_jobs"]))
        if in_turn:
            given["scheduler"] = SharedVariables(given["cut"] or "worker", schedule="in-turn")
        yield given | {
            "callback": stack.enter_context(progress_bar()),
            "checkpoints": checkpoints if resumable else None,
        }
    for checkpoint in [*checkpoints.glob(f"*{SUFFIX}"), *checkpoints.glob(f"partition */*{SUFFIX}")]:
        checkpoint.unlink()
    for own in [*checkpoints.glob("partition *"), checkpoints]:
        with suppress(OSError):
            own.rmdir()


COMMANDS = (aggregate, update, predict, simulate)
