"""Zooniverse's classifications: a row for each, with the answers to all its tasks in one cell, or flattened."""

from collections.abc import Iterator
from typing import Any

from ... import cells, headings
from ...table import Table
from ..roles import Layout
from .gathered import Response, gathered

ANSWERS = (frozenset({"choice", "species", "value"}), *headings.LABEL)


def reshape(table: Table) -> Table | None:
    subject, packed = table.called("subject_ids"), table.called("annotations")
    if subject is None or packed is None:
        return None
    # One who is not logged in has no user id, but a name made from their address.
    names = [
        c for name in ("user_name", "user_id", "user_ip", "classification_id") if (c := table.called(name)) is not None
    ]
    workflow = table.called("workflow_id")
    table.load([subject, packed, workflow, *names])
    if not names:
        raise table.missing("user_name", "export the classifications again")
    parsed, drawn = [cells.structured(text) for text in table[packed].names.to_pylist()], set[str]()
    data = ~table[subject].blank() & ~table[packed].blank() & ~table[packed].equals(table.header[packed])
    tasks = table[packed].where(lambda _: cells.mask([not isinstance(own, list) for own in parsed]))
    table.refuse(tasks & data, "the annotations are no JSON list, as a spreadsheet may cut them: export them again")
    answers = [dict(_answers(own, drawn)) if isinstance(own, list) else {} for own in parsed]
    several = workflow is not None and len(table[workflow][data].pruned().names) > 1
    columns = [table[c][data].values().to_pylist() for c in (subject, workflow if several else subject, *names)]  # type: ignore[index]
    responses = (
        Response(
            item,
            next(filter(None, users), ""),
            {f"{flow}." * several + task: own for task, own in answers[code].items()},
        )
        for code, item, flow, *users in zip(table[packed].codes[data].tolist(), *columns, strict=True)
    )
    result = gathered(table.name, "Zooniverse", responses)
    result.scope = "" if workflow is None or several else f"workflow {table[workflow].at(int(data.argmax()))}"
    result.remarks += [
        f"{table.name}: drawings are not read, and so neither is {headings.listing(sorted(drawn))}."
    ] * bool(drawn)
    return result


def layout(table: Table) -> Layout | None:
    """A flattened file, in which ``task`` is the question."""
    subject = table.called("subject_ids")
    if subject is None or (worker := table.called("user_name")) is None:
        return None
    task, label = table.called("task"), table.find(ANSWERS, "label", "choose with --label-column")
    answers = table.others(subject, worker, task) if label is None else [label]
    return Layout("Zooniverse", [subject], worker, answers, mixed=True, question=None if task is None else table[task])


def _answers(tasks: list[Any], drawn: set[str]) -> Iterator[tuple[str, Any]]:
    for task in (task for task in tasks if isinstance(task, dict) and "task" in task):
        name, value = str(task["task"]), task.get("value")
        parts = [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []
        if not parts:
            yield name, value
        elif "task" in parts[0]:
            yield from _answers(parts, drawn)
        elif "choice" in parts[0]:
            yield name, sorted({str(part.get("choice")) for part in parts})
        elif "option" in parts[0] or "select_label" in parts[0]:
            yield name, " > ".join(str(own) for part in parts if (own := part.get("label") or part.get("value")))
        else:
            drawn.add(name)
