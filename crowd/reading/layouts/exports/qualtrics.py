"""Qualtrics: a row for each respondent and a column for each item, under two or three rows of headings."""

import re

from ... import cells, headings
from ...merging.spellings import class_key
from ...options import ReadOptions
from ...table import Table
from .gathered import Response, gathered

OWN = {
    *("startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished", "recordeddate"),
    *("responseid", "recipientlastname", "recipientfirstname", "recipientemail", "externalreference"),
    *("locationlatitude", "locationlongitude", "distributionchannel", "userlanguage"),
}
NOT_REAL = {
    "1": "preview",
    "survey preview": "preview",
    "2": "test",
    "survey test": "test",
    "8": "spam",
    "spam": "spam",
}


def reshape(table: Table, options: ReadOptions) -> Table | None:
    if (respondent := table.called("ResponseId")) is None:
        return None
    ids = table[respondent].values().to_pylist()
    filled = [row for row, own in enumerate(ids) if own]
    coded = len(filled) > 1 and "importid" in ids[filled[1]].lower()
    if not coded and not (filled and headings.key(ids[filled[0]]) == "responseid"):
        return None
    table.load(range(len(table.header)))
    rows, named = filled[1 + coded :], [table.given(name, "--label-column") for name in options.label_columns]
    columns = [c for c in table.others() if headings.key(table.header[c]) not in OWN]
    if coded:
        # Embedded data, timings and display orders have other ids, and a text box beside a choice ends in _TEXT.
        imports = {c: table[c].at(filled[1]) for c in columns}
        choices = [c for c in columns if re.search(r'"(\d+_)?QID\d+([_#]\d+)*"', imports[c], re.IGNORECASE)]
        columns = choices or [c for c in columns if re.search(r'QID\d+_TEXT"', imports[c], re.IGNORECASE)]
    columns = [c for c in named if c is not None] or _alike(table, columns, rows)
    worker, status = table.given(options.worker_column, "--worker-column"), table.called("Status")
    workers = ids if worker is None else table[worker].values().to_pylist()
    states = [""] * len(ids) if status is None else table[status].values().to_pylist()
    responses = (
        Response(
            table.header[c], workers[row], {"label": own[row]}, own[filled[0]], NOT_REAL.get(states[row].lower(), "")
        )
        for c, own in ((c, table[c].values().to_pylist()) for c in columns)
        for row in rows
        if own[row]
    )
    result = gathered(table.name, "Qualtrics", responses)
    result.flags_used = True
    result.remarks.append(
        f"{table.name}: the items are {table.listing(columns)}. To choose others, give --label-column."
    )
    return result


def _alike(table: Table, columns: list[int], rows: list[int]) -> list[int]:
    """Refuse a column with answers of its own, such as the respondent's country, among the items."""
    answers = {c: {class_key(own) for own in table[c].values().take(rows).to_pylist() if own} for c in columns}
    for column, own in answers.items():
        numbers = all(re.fullmatch(cells.NUMBER, answer) for answer in own)
        others = set().union(*(answers[c] for c in columns if c != column))
        if others and len(own) > (len(others) + 2 if numbers else 1) and not own & others:
            raise table.error(
                f"no other question shares an answer with {table.listing([column])}: "
                "name each item's column with --label-column"
            )
    return columns
