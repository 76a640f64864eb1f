"""Label Studio: CSV and JSON-MIN with a row an annotation, and JSON with the annotations inside each task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....errors import InputError
from ... import cells
from ...headings import key
from ...table import Table
from ..roles import Layout, marked, prefixed

OWN = {
    *("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime"),
    *("wascancelled", "groundtruth", "lastaction", "reviews", "updatedby"),
}
WHOLE_ITEM_CONTROLS = ("choices", "text", "taxonomy", "datetime", "selected")


def layout(table: Table) -> Layout | None:
    if not {"id", "annotator", "annotationid"} <= set(map(key, table.header)):
        return None
    item, worker = table.called("id"), table.called("annotator")
    assert item is not None
    free = [column for column in table.others(*table.added) if key(table.header[column]) not in OWN]
    free = [column for column in free if table.header[column] not in ("_repeated", "_address")]
    from_json = "_repeated" in table.header
    results = prefixed(table, "result") if from_json else []
    spans = [column for column in free if from_json and table.header[column].startswith("spans.")]
    table.load([item, worker, *free])
    # The platform's own agreement is a figure for the whole task.
    free = [c for c in free if key(table.header[c]) != "agreement" or table[c].varies_within(table[item])]
    left_out = {"cancelled": marked(table, "was_cancelled"), "repeated annotation": marked(table, "_repeated")}
    return Layout(
        "Label Studio",
        [item],
        worker,
        (results or spans) if from_json else free,
        mixed=not from_json,
        inputs=[column for column in free if column not in (*results, *spans)],
        spans=spans if results else (),
        is_gold=marked(table, "ground_truth"),
        left_out=left_out | {"rejected": _rejected(table)},
        each_a_question=from_json,
        keys=table.called("annotation_id"),
        aliases=table.called("_address") if from_json else None,
    )


def _rejected(table: Table) -> np.ndarray:
    """The rows that a reviewer rejected, and that were not changed since."""
    rejected, reviews, action = marked(table, "last_action", "rejected"), *map(table.called, ("reviews", "last_action"))
    if reviews is None:
        return rejected
    last = (cells.structured(text) for text in table[reviews].names.to_pylist())
    last = (own[-1] if isinstance(own, list) and own else own for own in last)
    refused = cells.mask([isinstance(own, dict) and own.get("accepted") is False for own in last])
    return rejected | table[reviews].where(lambda _: refused) & (action is None or table[action].blank())


def annotation_rows(name: str, tasks: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The tasks of a JSON export as the rows of a CSV export. A task that nobody annotated keeps one row."""
    rows = []
    seen = set()
    for task in tasks:
        try:
            shared = {"id": task["id"], **{f"data.{field}": value for field, value in task["data"].items()}}
            for annotation in task.get("annotations") or task.get("completions") or [{}]:
                row = shared | _annotation(annotation)
                identity = (row["id"], row["annotation_id"])
                rows.append(row | {"_repeated": row["annotation_id"] is not None and identity in seen})
                seen.add(identity)
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{name}, task {task.get('id')}: not laid out as a Label Studio task: export it again as JSON"
            ) from None
    return rows


def _annotation(annotation: dict[str, Any]) -> dict[str, Any]:
    worker = annotation.get("completed_by")
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or []:
        value = result.get("value", {})
        # A result with a position belongs to a span or a box, not to the item.
        if "start" in value and "labels" in value:
            answers.setdefault(f"spans.{result['from_name']}", []).append(value)
        elif scale := [{control: value[control]} for control in ("rating", "number") if control in value]:
            answers.setdefault(f"result.{result['from_name']}", []).extend(
                scale * ("x" not in value and "start" not in value)
            )
        elif "start" not in value and "x" not in value:
            for answer in (value[control] for control in WHOLE_ITEM_CONTROLS if control in value):
                chosen = answers.setdefault(f"result.{result['from_name']}", [])
                # A taxonomy's choice is a path from its root.
                parts = answer if isinstance(answer, list) else [answer]
                chosen += [" > ".join(part) if isinstance(part, list) else part for part in parts]
    return {
        "annotation_id": annotation.get("id"),
        "annotator": worker.get("id", worker.get("email")) if isinstance(worker, dict) else worker,
        "_address": worker.get("email") if isinstance(worker, dict) else None,
        **{name: annotation.get(name) for name in ("was_cancelled", "ground_truth", "last_action", "reviews")},
        **answers,
    }
