"""The account of what reading left out, merged or guessed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .headings import listing

MOST_LINES = 5
COUNTS = {
    "repeated_judgments": "Repeated judgments of an item by one worker",
    "judgments_already_known": "Judgments that the earlier result already held",
    "items_without_judgments": "Items with no judgment",
    "workers_without_judgments": "Workers with no judgment, left out",
    "gold_for_unknown_items": "Gold labels for unknown items, left out",
    "gold_blank": "Blank gold labels, left out",
    "gold_with_several_answers": "Test questions that accept several answers, not used as gold",
    "gold_replaced": "Earlier gold labels replaced",
    "predictions_blank": "Blank predictions, left out",
}


@dataclass
class Notes:
    """Gathers ``Dataset.notes``. ``counts`` has the keys of ``COUNTS``, and ``left_out`` counts rows by reason."""

    left_out: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    textual: set[str] = field(default_factory=set)
    """Which of "item", "worker" and "label" came as text in some table."""

    def join(self, every: Sequence["Notes"]) -> None:
        """Become the sum of every partition's notes."""
        self.left_out, self.counts = (
            sum((getattr(own, name) for own in every), Counter()) for name in ("left_out", "counts")
        )
        self.remarks = [remark for own in every for remark in own.remarks]
        self.textual = {role for own in every for role in own.textual}

    def as_json(self, **lists: Any) -> dict[str, Any]:
        """Only what there is to say: a clean table has no notes."""
        notes = {
            "left_out": {reason: int(rows) for reason, rows in sorted(self.left_out.items()) if rows},
            **{name: int(self.counts[name]) for name in COUNTS},
            **lists,
            "remarks": list(dict.fromkeys(self.remarks)),
        }
        return {name: value for name, value in notes.items() if value}


def describe(notes: Mapping[str, Any]) -> list[str]:
    """``Dataset.notes`` as plain lines for a terminal."""
    lines = list(notes.get("remarks", []))
    lines += [f"Left out, {reason}: {rows:,}" for reason, rows in notes.get("left_out", {}).items()]
    lines += [f"{phrase}: {notes[name]:,}" for name, phrase in COUNTS.items() if name in notes]
    merged = [
        f"Merged into {listing([name])}: {listing(spelling for spelling in spellings if spelling != name)}"
        for name, spellings in notes.get("merged_spellings", {}).items()
    ]
    apart = [f"Kept apart, though they may be one class: {listing(group)}" for group in notes.get("kept_apart", [])]
    for what, group in {"merged classes": merged, "groups kept apart": apart}.items():
        lines += group[:MOST_LINES]
        if len(group) > MOST_LINES:
            lines.append(f"... and {len(group) - MOST_LINES:,} more {what}, listed in summary.json")
    if unused := notes.get("classes_without_judgments"):
        lines.append(f"Classes that only gold or predictions name: {listing(unused, MOST_LINES)}")
    return lines
