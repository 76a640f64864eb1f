"""What commands print, and the single tables that they write."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer the terminal."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def show(title: str, table: pd.DataFrame, decimals: int = 3) -> None:
    """A titled table, with its index if that has a name."""
    click.secho("\n" + printable(title), bold=True)
    indexed = table.index.names != [None] or table.index.dtype.kind != "i"
    options = {"float_format": f"{{:.{decimals}f}}".format, "na_rep": "", "max_colwidth": 60, "index": indexed}
    say(table.to_string(**options) if len(table) else "(none)")


def write_new(path: str, table: pd.DataFrame, rows: str) -> None:
    """Write a table whole or not at all, to a file that does not exist yet."""
    from ..output.table_files import as_arrow, write_new_table

    write_new_table(path, as_arrow(table))
    say(f"Wrote {len(table):,} {rows} to {path}")


@contextmanager
def progress_bar() -> Iterator[Callable[[Any], None] | None]:
    """A callback that draws each graph's passes, or None where there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc="inferring", unit=" passes", leave=False) as bar:

        def advance(progress: Any) -> None:
            if progress.iteration <= bar.n or bar.total != progress.max_iterations:
                bar.reset(progress.max_iterations)
            if progress.change is not None:
                bar.set_postfix_str(f"change {progress.change:.1e}", refresh=False)
            bar.update(progress.iteration - bar.n)

        yield advance
