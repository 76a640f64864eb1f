"""Amazon Mechanical Turk's batch results: a row an assignment."""

from ...table import Table
from ..roles import Layout, marked, prefixed
from ..unpacking import regrouped


def layout(table: Table) -> Layout | None:
    item, answers = table.called("HITId"), prefixed(table, "answer")
    if item is None or not (answers or table.called("AssignmentStatus") is not None):
        return None
    inputs = prefixed(table, "input")
    worker, status, reject = map(table.called, ("WorkerId", "AssignmentStatus", "Reject"))
    table.load([item, worker, status, reject, *answers, *inputs])
    answers = regrouped(table, [column for column in answers if column not in table.added])
    rejected = marked(table, "AssignmentStatus", "rejected")
    if reject is not None:
        # A requester rejects work by filling this column in and uploading the file.
        rejected = rejected | ~(table[reject].blank() | table[reject].among("false", "0", "no"))
    return Layout("MTurk", [item], worker, answers, inputs=inputs, left_out={"rejected": rejected}, separator="|")
