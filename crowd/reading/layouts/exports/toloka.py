"""Toloka's results: a row a task. An assignment is a page of tasks, so the inputs identify the item."""

from ...headings import split_prefix
from ...table import Table
from ..roles import Layout, marked, prefixed


def layout(table: Table) -> Layout | None:
    worker, inputs = table.called("ASSIGNMENT:worker_id"), prefixed(table, "input")
    if worker is None or not inputs:
        return None
    answers, golden = prefixed(table, "output"), prefixed(table, "golden")
    field = {column: split_prefix(table.header[column])[1] for column in (*inputs, *answers, *golden)}
    gold = {answer: column for answer in answers for column in golden if field[answer] == field[column]}
    table.load([worker, table.called("ASSIGNMENT:status"), *field])
    left_out = {status: marked(table, "ASSIGNMENT:status", status) for status in ("rejected", "skipped", "expired")}
    item = table.distinct(sorted(inputs, key=field.__getitem__))
    return Layout("Toloka", item, worker, answers, inputs=inputs, gold=gold, left_out=left_out)
