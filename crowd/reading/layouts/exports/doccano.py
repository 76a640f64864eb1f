"""doccano: a file for each annotator, named after them, with a row for every example."""

from ... import headings
from ...table import Table
from ..roles import Layout


def layout(table: Table) -> Layout | None:
    item, comments = table.called("id"), table.called("Comments")
    answers = [column for name in ("label", "cats", "entities") if (column := table.called(name)) is not None]
    shown = table.called("text") is not None or table.called("filename") is not None
    if item is None or comments is None or not answers or not shown:
        return None
    if any(headings.is_a(headings.WORKER[:-1], name) for name in table.header):
        return None
    return Layout(
        "doccano", [item], None, answers, inputs=table.others(), separator="#", worker_per_file=True, blank_is_none=None
    )
