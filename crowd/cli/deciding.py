"""The commands that carry a result into a decision or a pipeline: shares and join."""

from __future__ import annotations

from typing import Any

import click

from factorgraph import crowd

from .terminal import say, show, write_new


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--by", metavar="COLUMN", help="The items' groups: topic, or a column of --items.")
@click.option("--items", metavar="FILE", help="The table that has that column.")
@click.option("--item-column", metavar="NAME", help="The ids in --items.")
@click.option("--against", metavar="GROUP", help="Add each group's difference from this one.")
@click.option("--gold", metavar="FILE", help="A random sample to use in place of the fit's gold.")
@click.option("--gold-is", type=click.Choice(["random", "auto"]), default="auto", help="By default the data decide.")
@click.option("--width", type=click.FloatRange(0, min_open=True), help="Say how much gold this width would need.")
@click.option("--out", metavar="FILE", help="Also write the table to a new CSV or Parquet file.")
def shares(folder: str, out: str | None, **given: Any) -> None:
    """Show each label's share of the items in DIR, or the mean rating, with intervals from random gold."""
    table = crowd.load(folder).shares(**given)
    show("Shares" if "share" in table else "Means", table.dropna(axis=1, how="all"))
    say(*table.attrs["notes"])
    if out is not None:
        write_new(out, table, "rows")


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("tables", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="FILE", help="The new CSV or Parquet file to write.")
@click.option("--item-column", metavar="NAME")
@click.option("--worker-column", metavar="NAME")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="The encoding of text that is not UTF-8.")
def join(folder: str, tables: tuple[str, ...], out: str, **given: Any) -> None:
    """Write the labels in DIR beside the columns of your own table or export."""
    write_new(out, crowd.load(folder).join(list(tables), **given), "rows")


COMMANDS = (shares, join)
