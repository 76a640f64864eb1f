"""The full report of Appen, once Figure Eight and CrowdFlower: a row a judgment."""

from ...headings import key
from ...table import Table
from ..roles import Layout, marked

OWN = {
    *("unitid", "createdat", "golden", "id", "missed", "startedat", "tainted", "channel", "trust", "workerid"),
    *("country", "region", "city", "ip"),
}


def layout(table: Table) -> Layout | None:
    item, worker = table.called("_unit_id"), table.called("_worker_id")
    if (
        item is None
        or worker is None
        or not (table.header[item].startswith("_") or table.called("_tainted") is not None)
    ):
        return None
    keys = {column: key(table.header[column]) for column in table.others() if table.header[column][0] != "_"}
    gold = {column: other for column in keys for other in keys if keys[other] == keys[column] + "gold"}
    # Some programs drop the underscore that marks the platform's own columns.
    marks_its_own = table.header[item].startswith("_")
    free = [
        column
        for column, name in keys.items()
        if (marks_its_own or name not in OWN) and column not in gold.values() and not name.endswith("goldreason")
    ]
    table.load([item, worker, table.called("_tainted"), *free, *gold.values()])
    left_out = {"tainted": marked(table, "_tainted")}
    return Layout("Appen", [item], worker, free, mixed=True, inputs=free, gold=gold, left_out=left_out, separator="\n")
