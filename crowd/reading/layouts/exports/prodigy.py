"""Prodigy's ``db-out``: a record an answer."""

from ...table import Table
from ..roles import Layout, marked


def layout(table: Table) -> Layout | None:
    item, answer = table.called("_input_hash"), table.called("answer")
    if item is None or answer is None:
        return None
    worker, choices, question = map(table.called, ("_annotator_id", "accept", "label"))
    if worker is None:
        worker = table.called("_session_id")
    left_out = {"ignored": marked(table, "answer", "ignore")}
    if choices is not None and not table[choices].blank().all():
        left_out["rejected"] = marked(table, "answer", "reject")
        style = [column for name in ("config", "config.choice_style") if (column := table.called(name)) is not None]
        several = any('multiple"' in own or own == "multiple" for c in style for own in table[c].names.to_pylist())
        kind = "multi" if several else None
        return Layout("Prodigy", [item], worker, [choices], inputs=table.others(), left_out=left_out, kind=kind)
    spans = table.called("spans")
    # A binary task shows spans too, but only a manual one has tokens to mark them on.
    if spans is not None and table.called("tokens") is not None:
        left_out["rejected"] = marked(table, "answer", "reject")
        return Layout("Prodigy", [item], worker, [spans], inputs=table.others(), left_out=left_out)
    # A binary task may ask about several labels of one input, and each is a question of its own.
    items = [item, question] if question is not None and table[question].varies_within(table[item]) else [item]
    return Layout("Prodigy", items, worker, [answer], inputs=table.others(), left_out=left_out)
