"""What the report says of one result, and the pieces that every kind of answer shares."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ...data.arrow import named, positions, strings
from ...errors import InputError
from ..answer_review import Columns
from ..decisions import Decisive
from .listings import PRINTED, Listing, View
from .sheets import Cells, Sheet, cells, sheet

if TYPE_CHECKING:
    import pandas as pd

MOST_SHARES, MOST_TOPIC_SHARES, MOST_PAIRS, ASKED = 300, 30, 20, 100
FEWEST_JUDGMENTS = 10
"""A worker with fewer is not put among those to look at."""

SCORES = {
    "accuracy": "Accuracy is the share that is right.",
    "average_recall": "Average recall counts each label equally, so that a rare one matters.",
    "log_loss": "Log-loss punishes being sure and wrong. Lower is better, and a coin toss between two gets 0.69.",
    "calibration_error": "Calibration error is the usual gap between how sure the result is and how often it is right.",
    "rmse": "RMSE and MAE are the usual size of an error. Lower is better.",
    "spearman": "Spearman is 1 where the order is exactly right, and 0 where it is random.",
    "coverage": "Coverage is the share of the intervals that hold the gold, and should be near 90%.",
    "f1": "F1 joins precision, the share of marks that are right, and recall, the share of true ones found.",
}


@dataclass(frozen=True, eq=False)
class Part:
    """``verdict`` is the result in a few sentences. ``results`` stand above the listings, and ``further`` below."""

    result: Decisive
    verdict: list[str]
    results: list[Sheet]
    items: Listing
    workers: Listing
    further: list[Sheet]


def described(result: Decisive, columns: Columns) -> Columns:
    """With the items' texts after their ids."""
    text = result._names.text
    return columns if text is None else {"item": columns["item"], "text": text} | columns


def topics(result: Decisive, items: np.ndarray) -> list[Cells]:
    data = result._names
    return [] if data.topic is None else [hidden("Topic", named(data.topic[items], data.topics))]


def hidden(title: str, values: pa.Array) -> Cells:
    return replace(cells(title, values), style="more")


def item_views(doubt: np.ndarray, known: np.ndarray, gold: np.ndarray, why: str, asked: np.ndarray) -> list[View]:
    """Those of the doubtful items, whose ``doubt`` is over 1, of the queue's among them, of gold and of no result."""
    doubtful, order = known & ~gold & (doubt > 1), np.argsort(-doubt, kind="stable")
    queue = "The doubtful items that one more judgment would help most. Open one to see whom to ask."
    return [
        View(
            "doubtful", "Doubtful", order[doubtful[order]], f"An item is doubtful if {why}. The worst is first.", True
        ),
        View("queue", "Worth another judgment", asked[doubtful[asked]], queue),
        View("gold", "Gold", np.flatnonzero(gold), "Their answers were given, and stand."),
        View("unknown", "No result", np.flatnonzero(~known), "No one judged these."),
    ]


def queue_of(result: Any) -> tuple[np.ndarray, Sheet]:
    """The first items of the relabel queue, and whom to ask about each."""
    queue = result.queue(ASKED)
    items = positions(strings([str(own) for own in queue.index]), result._names.items)
    workers = strings([str(worker) for own in queue["ask"] for worker in own])
    return items, sheet(
        "Best to ask next", {"worker": workers}, owner=np.repeat(items, [len(own) for own in queue["ask"]])
    )


def worker_views(rank: np.ndarray, flagged: np.ndarray, why: str) -> tuple[list[View], np.ndarray]:
    """The views, and the workers in the order in which the page needs them."""
    order = np.argsort(rank)
    worst = order[::-1]
    views = [
        View("flagged", "To look at", worst[flagged[worst]], f"{why} The worst is first.", True),
        View("worst", "Lowest ranks", worst[: PRINTED // 4 * (len(rank) > PRINTED)], "", True),
        View("all", "All workers", order, "", True),
    ]
    return views, np.append(views[0].rows, order[~flagged[order]])


def shares_of(result: Decisive, gold: Any, counts: dict[str, int] | None = None) -> list[Sheet]:
    """Overall, and by topic where there are few. ``counts`` are the items that got each label.

    The ``gold`` that the report is scored on serves where the fit's own gives no interval.
    """
    tables, topics, sample = {"Overall": result.shares()}, result._names.topics, None
    if gold is not None and tables["Overall"]["low"].isna().all():
        with suppress(InputError):
            tables["Overall"], sample = result.shares(gold=gold), gold
    if topics is not None and 1 < len(topics) <= MOST_TOPIC_SHARES / len(tables["Overall"]):
        tables["By topic"] = result.shares("topic", gold=sample).rename(columns={"group": "topic"})
    notes = tables["Overall"].attrs["notes"]
    if tables["Overall"]["low"].isna().all():
        notes = [
            "Any bias that the workers share is in these figures. Checking a random sample would measure it.",
            *notes[2:],
        ]
    else:
        notes = [notes[0].partition(" Intervals")[0], "The true figure very likely lies in the interval.", *notes[1:]]
    if counts is not None:
        overall = tables["Overall"]
        overall.insert(1, "items with it", [counts.get(str(own), 0) for own in overall["label"]])
        tables["Overall"] = overall if len(overall) <= 12 else overall.sort_values("share", ascending=False)
    sheets = [
        sheet(title, own.drop(columns=["items", "gold_items"])).head(MOST_SHARES) for title, own in tables.items()
    ]
    return [replace(sheets[0], notes=[*sheets[0].notes, *notes]), *sheets[1:]]


def scores_of(scores: pd.DataFrame) -> Sheet:
    hints = [SCORES[name] for name in scores if name in SCORES]
    table = scores.rename(index={scores.index[0]: "this result"}).rename_axis("method")
    return sheet("Against gold that the result has not seen", table, " ".join(hints), *scores.attrs["notes"])


def alike_of(result: Decisive) -> list[Sheet]:
    pairs = result.alike()
    note = "Each pair agrees far more than either does with the others. They may copy, or be one model or person."
    table = {name: strings([f"{own:.1%}" for own in pairs[name]]) for name in ("agreement", "with_others")}
    columns = sheet("", pairs[["worker", "other", "items"]], other="And").columns
    columns += [replace(cells(name.replace("_", " ").capitalize(), own), style="number") for name, own in table.items()]
    return [Sheet("Workers who answer alike", columns, [note]).head(MOST_PAIRS)] * bool(len(pairs))
