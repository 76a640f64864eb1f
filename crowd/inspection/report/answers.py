"""The report's part about ratings, options, comparisons or spans."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...data.arrow import to_numpy
from ...errors import InputError
from ..answer_review import AnswerReview
from . import parts
from .listings import Listing, View
from .sheets import Cells, Sheet, sheet


def part(result: Any, gold: Any) -> parts.Part:
    try:
        results = parts.shares_of(result, gold)
    except InputError:
        results = []
    results += [] if gold is None else [parts.scores_of(result.evaluate(gold))]
    return parts.Part(
        result, [], results, _items(result, result.review), _workers(result.review), parts.alike_of(result)
    )


def _items(result: Any, review: AnswerReview) -> Listing:
    size, columns, gold = len(review.data.items), review.overview(), review.data.golden()
    (asked, whom), doubt, known = parts.queue_of(result), review.doubtful(), (review.judged > 0) | gold
    views = parts.item_views(doubt, known, gold, review.doubt, asked)
    if "rank" in columns:
        group, rank = columns["group"], columns.pop("rank")
        columns = {"rank": rank} | {name: own for name, own in columns.items() if name != "group" or group.max() > 1}
        note = "Items whose intervals overlap much may be in either order." + " Ranks hold within a group." * (
            "group" in columns
        )
        views.insert(
            0, View("ranking", "Ranking", np.lexsort((rank, group))[np.count_nonzero(group == 0) :], note, True)
        )
    table = sheet("", parts.described(result, columns), label="Rating")
    fixed = [whom]
    if (chances := review.candidates()) is not None:
        fixed.insert(0, sheet("What has a chance of 1% or more", chances, owner=to_numpy(chances.pop("item").indices)))

    def details(items: np.ndarray) -> tuple[list[Cells], list[Sheet]]:
        rows = review.evidence(np.bincount(items, minlength=size) > 0)
        rows = {name: own for name, own in rows.items() if name not in review.axes}
        return parts.topics(result, items), [sheet("Judgments", rows, review.reading, owner=rows.pop("item")), *fixed]

    views.append(View("all", "All items", np.arange(size)))
    cost = np.bincount(review.data.rows["item"], minlength=size) * (1 + ("rival" in review.data.rows))
    return Listing("items", table, views, np.argsort(-np.where(known, doubt, 0), kind="stable"), cost, details)


def _workers(review: AnswerReview) -> Listing:
    columns, merit = review.workers(), review.habits()[1]
    busy = review.volume >= parts.FEWEST_JUDGMENTS
    flagged = busy & (merit < 0.5 * np.median(merit[busy] if busy.any() else merit))
    views, need = parts.worker_views(review.rank, flagged, "These are not half as good as a usual worker.")
    table = sheet("", {"rank": review.rank} | columns, review.meaning, "Few judgments make an interval wide.")
    return Listing("workers", table, views, need, np.ones(len(need), int), lambda _: ([], []))
