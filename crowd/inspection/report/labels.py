"""The report's part about a result of labels."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.answers import grouped
from ...data.arrow import joined_by, named, positions, scalar, strings, take, to_arrow, to_numpy
from .. import evidence, result_tables
from ..answer_review import SURE, Columns
from ..inspector import Inspector
from ..review import Review
from ..scores import mark
from . import parts
from .listings import Listing, View
from .sheets import Cells, Sheet, cells, heat, sheet

MOST_CLASSES, MOST_MISTAKES, LONGEST_WORD = 30, 10, 40

PULL = (
    "A pull above 0 speaks for the label, and one below 0 for the runner-up. A worker with a good record pulls harder. "
    "A worker's repeats share one vote, unless they were read as separate."
)
BITS = (
    "Bits say how much one judgment tells: 0 is a guess, and {:.1f} is perfect. The interval is where the accuracy "
    "very likely lies, and few judgments make it wide."
)
FLAGS = (
    "These guess (random), always give one label, swap labels (inverted), give some too often (leans, lenient, "
    "strict), or are right far less often than the others."
)


def part(result: Inspector, gold: Any) -> parts.Part:
    review, fit = result.review, result.review.fit
    label, confidence, _ = review.choice
    wrong = round(float(np.nansum(1 - confidence)))
    verdict = [f"By its own estimate, about {wrong:,} of the {np.count_nonzero(label >= 0):,} labels are wrong."] * (
        wrong > 1
    )
    if not fit.recipe.calibrated:
        verdict = ["This model is not calibrated, so how sure it says it is should not be taken at its word."]
    results, further = [], parts.alike_of(result)
    if review.has_matrices:
        counts = np.bincount(label[label >= 0], minlength=len(review.labels)).tolist()
        results += parts.shares_of(result, gold, dict(zip(review.labels.to_pylist(), counts, strict=True)))
    if gold is not None:
        items, sure, right = mark(review, gold)[0].reliability()
        verdict = [f"Checked against gold, {items @ right / items.sum():.0%} of {items.sum():,} labels are right."]
        note = "Items are grouped by how sure the result was. The last two columns should be close."
        table = {"items": items, "confidence": sure, "right": right}
        results += [parts.scores_of(result.evaluate(gold)), sheet("Is it right as often as it says?", table, note)]
    mistakes = result.mistakes(top=MOST_MISTAKES)
    further += [
        sheet(
            "Commonest mistakes",
            mistakes.assign(count=np.ceil(mistakes["count"] - 0.5).clip(1).astype(int)),
            count="Times, about",
        )
    ]
    if review.has_matrices and len(review.data.labels) <= MOST_CLASSES:
        further.append(_matrices("How the whole crowd answers", review, result.confusion().to_numpy()[None]))
    if fit.groups is not None:
        further.append(sheet("Groups of workers", result.by_group()))
    if fit.word_counts is not None:
        words = result.telling_words(8)
        words = words[words["word"].str.len() <= LONGEST_WORD].groupby("label", sort=False)[["word"]].agg(", ".join)
        further.append(sheet("Telling words", words, word="Words").head(parts.MOST_SHARES))
    return parts.Part(result, verdict, results, _items(result), _workers(result), [own for own in further if len(own)])


def _items(result: Inspector) -> Listing:
    review, data = result.review, result.review.data
    (label, confidence, _), size = review.choice, len(data.items)
    columns = {"item": data.items, "label": named(label, review.labels), "confidence": confidence}
    asked, whom = parts.queue_of(result)
    gold, doubt = np.zeros(size, bool) if data.gold is None else data.gold >= 0, (1 - confidence) / (1 - SURE) - 1e-9
    views = parts.item_views(doubt, review.informed, gold, f"its label is less than {SURE:.0%} sure", asked)
    against = positions(strings([str(own) for own in result.doubtful_gold().index]), data.items)
    note = "The workers are at least 90% sure of another label. Check this gold."
    views.insert(2, View("contradicted", "Gold that the crowd contradicts", against, note, True))
    need = np.argsort(-np.nan_to_num(doubt, nan=-1) - 100 * np.isin(np.arange(size), against), kind="stable")
    table = sheet("", parts.described(result, columns))
    chances = _chances(review)

    def details(items: np.ndarray) -> tuple[list[Cells], list[Sheet]]:
        labelled = review.informed[items]
        rival, rows = evidence.explain(review, items[labelled])
        runner_up = np.full(len(items), -1)
        runner_up[labelled] = np.where(rival < 0, len(review.labels), rival)
        rivals = pa.concat_arrays([review.labels, strings(["an answer that no one gave"])])
        more = [cells("Votes", _votes(review, rows, items)), parts.hidden("Runner-up", named(runner_up, rivals))]
        return more + parts.topics(result, items), [chances, _why(review, rows), whom]

    return Listing("items", table, [*views, View("all", "All items", np.arange(size))], need, review.judged, details)


def _votes(review: Review, rows: Columns, items: np.ndarray) -> pa.Array:
    """For each item, all its labels with how often each was given, the commonest first."""
    given = to_numpy(rows["given_label"].indices.fill_null(-1))
    item, times, given = (own[given >= 0] for own in (rows["item"], rows.get("times", np.ones(len(given))), given))
    group, first = grouped(item, given)
    times = np.bincount(group, times, len(first)).astype(int)
    order = np.lexsort((-times, item[first]))
    each = pc.binary_join_element_wise(
        take(review.labels, given[first][order]), to_arrow(times[order]).cast(pa.string()), scalar("\u00a0×")
    )
    return joined_by(np.searchsorted(items, item[first][order]), each, len(items), ", ")


def _why(review: Review, rows: Columns) -> Sheet:
    """A row for each worker, and then for each other source, in words for a newcomer."""
    words = {"class shares": "how common the label is", "the rest of the model": "the rest of the evidence"}
    others = [f"({words.get(own, own)})" for own in rows["source"].dictionary.to_pylist()]
    worker, source = to_numpy(rows["worker"].indices.fill_null(-1)), to_numpy(rows["source"].indices)
    names = pa.concat_arrays([review.data.workers, strings(others)])
    table = {"worker": named(np.where(worker < 0, source + len(review.data.workers), worker), names)}
    table |= {name: rows[name] for name in ("given_label", "times", "log_odds") if name in rows}
    if "times" in table:
        table["times"] = named(
            np.where(worker < 0, -1, table["times"]), strings(list(map(str, range(table["times"].max(initial=0) + 1))))
        )
    order = np.argsort((-10 * rows["log_odds"].clip(-99, 99)).round().astype(np.int16), kind="stable")
    return sheet("Why", table, PULL, owner=rows["item"])[order]


def _chances(review: Review) -> Sheet:
    table = pa.Table.from_batches(result_tables.probabilities(review))
    item, label = (np.concatenate([to_numpy(own.indices) for own in table[name].chunks]) for name in ("item", "label"))
    chance = to_numpy(table["probability"])
    rows = np.flatnonzero(chance >= 0.01)
    rows = rows[np.argsort(item[rows] - chance[rows] / 2, kind="stable")]
    columns = {"label": named(label[rows], review.labels), "probability": chance[rows]}
    return sheet("Labels with a chance of 1% or more", columns, owner=item[rows])


def _workers(result: Any) -> Listing:
    review, (batch,) = result.review, result_tables.workers(result.review)
    own = {name: batch[name] for name in ("rank", *batch.schema.names) if name != "group_probability"}
    own = {name: to_numpy(values) if pa.types.is_primitive(values.type) else values for name, values in own.items()}
    volume, (mean, _, high) = own["judgments"], review.accuracy
    flagged = ~np.isin(own["profile"].to_pylist(), ["", "reliable"])
    flagged |= (volume >= parts.FEWEST_JUDGMENTS) & (high < 0.75 * np.median(mean))
    views, need = parts.worker_views(own["rank"], flagged, FLAGS)
    notes, classes = [review.meaning], len(review.data.labels)
    if review.has_matrices:
        notes.append(BITS.format(-review.shares @ np.log2(review.shares)))
        notes += ["Leniency is the steps on the scale by which a worker's labels lie too high."] * ("leniency" in own)
        notes += [f"With over {MOST_CLASSES} labels, a worker's row opens to mistakes, and not to a matrix."] * (
            classes > MOST_CLASSES
        )
    matrices = review.has_matrices and classes <= MOST_CLASSES
    details = partial(_worker_matrices if matrices else _worker_mistakes, review)
    return Listing(
        "workers",
        sheet("", own, *notes, judgments="Judgments" if review.data.repeats == "separate" else "Items judged"),
        views,
        need,
        np.full(len(volume), classes**2 if matrices else 10),
        details,
    )


def _worker_matrices(review: Any, workers: np.ndarray) -> tuple[list[Cells], list[Sheet]]:
    (counts, matrices), order = review.confusions, review.class_order
    own = _matrices("How this worker answers", review, matrices.rates(workers)[:, order][:, :, order])
    seen = cells("Items, about", np.rint(counts.margins[0][workers][:, order]).astype(int).ravel())
    return [], [Sheet(own.title, [*own.columns, seen], own.notes, np.repeat(workers, len(order)))]


def _matrices(title: str, review: Review, rates: np.ndarray) -> Sheet:
    """``(matrices, classes, classes)`` in the order of the classes, one under another."""
    order = review.class_order
    columns = [
        heat(name, rates[:, :, at].ravel()) for at, name in enumerate(take(review.data.labels, order).to_pylist())
    ]
    note = "Each row is a true label, and shows how often each label is given for it. A dark diagonal is good."
    return Sheet(title, [cells("True label", named(np.tile(order, len(rates)), review.data.labels)), *columns], [note])


def _worker_mistakes(review: Review, workers: np.ndarray) -> tuple[list[Cells], list[Sheet]]:
    worker, true, given, _, count = review.mistakes()
    rows = np.flatnonzero(count >= 0.5)
    rows = rows[np.lexsort((-count[rows], worker[rows]))]
    rows = rows[np.arange(len(rows)) - np.searchsorted(worker[rows], worker[rows]) < MOST_MISTAKES]
    table = {"true_label": named(true[rows], review.labels), "given_label": named(given[rows], review.labels)}
    table["count"] = np.floor(count[rows] + 0.5).astype(int)
    return [], [sheet(f"Commonest mistakes, up to {MOST_MISTAKES}", table, owner=worker[rows], count="Times, about")]
