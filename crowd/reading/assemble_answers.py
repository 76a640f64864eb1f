"""From sources to ``Answers``, for the kinds that are not one label."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.indexing import expand

from ..data.answers import NAMES, Answers, Rows, grouped, joined, picked, tallied
from ..data.arrow import how_many, positions, scalar, strings, take, to_numpy
from ..errors import InputError
from . import cells
from .assemble import no_judgments, whole_numbers
from .column import Column, stack
from .formats.sources import read_each
from .headings import listing
from .layouts.judgments import Judgments
from .layouts.long import read_judgments
from .layouts.pairs import Comparisons, read_comparisons
from .layouts.side_tables import read_gold_rows, read_items
from .layouts.side_values import Facts
from .merging import attach
from .merging.exports import reconciled
from .merging.ids import Ids
from .merging.spellings import Classes
from .notes import Notes
from .options import ReadOptions
from .questions import remembered, resumed, scoped

NONE = strings([])


def read_answers(
    labels: Any, *, items: Any = None, gold: Any = None, options: ReadOptions, onto: Answers | None = None, **rest: Any
) -> tuple[Answers, list[pa.Array]]:
    """Read judgments of ``options.kind``, and the items that the sources name, as ``read_batch`` does labels."""
    kind, notes = str(options.kind), Notes()
    for name in rest:
        raise InputError(f"{name} are not used with the kind {kind}: leave them out")
    if options.repeats and kind != "rating":
        raise InputError(f"--repeats goes with labels and ratings, and not with the kind {kind}: leave it out")
    old = onto or Answers(kind, NONE, NONE, NONE, {})
    options = resumed(options, old.notes)

    def each(source: Any, role: str, extract: Any, own: ReadOptions = options) -> list[Any]:
        source = scoped(source, role, options)
        return (
            [] if source is None else read_each(source, role, options, notes, lambda table: extract(table, own, notes))
        )

    if kind == "pair":
        batch, columns = _comparisons(each(labels, "labels", read_comparisons))
    else:
        own = options if items is None else replace(options, text_column=None, topic_column=None)
        batch = reconciled([part for parts in each(labels, "labels", read_judgments, own) for part in parts], notes)
    if not len(batch.worker) and onto is None:
        raise no_judgments(labels, notes)
    listed = each(items, "items", lambda table, own, _: read_items(table, own))
    item_ids = Ids.unite(batch.item.names, old.items, [part.names for part in listed])
    worker_ids = Ids.unite(batch.worker.names, old.workers)
    notes.remarks += item_ids.doubts("items") + worker_ids.doubts("workers")
    texts, topics = (
        [
            [facts.known(item_ids.names)[0] for part in parts for facts in getattr(part, what)]
            for parts in ([batch], listed)
        ]
        for what in ("text", "topic")
    )
    text = attach.text(texts, old.text, item_ids)
    topic, topic_names = attach.categories(topics, "topics", old.topic, old.topics, item_ids)

    item, worker = item_ids.new[batch.item.codes], worker_ids.new[batch.worker.codes]
    if kind == "pair":
        rows = {"item": item[: len(worker)], "rival": item[len(worker) :], "worker": worker, **columns}
        new, names = rows | {"label": batch.label.codes}, batch.label.names
    else:
        new, names = unpacked(kind, {"item": item, "worker": worker}, batch.label)
    golds = [
        gold_rows(kind, layer, item_ids.names, notes) for layer in (batch.gold, each(gold, "gold", read_gold_rows))
    ]
    parts: list[tuple[Rows, pa.Array]] = [
        (new, names),
        (_moved(old.rows, item_ids, worker_ids), old.labels),
        (_moved(old.gold, item_ids, worker_ids), old.labels),
        *golds,
    ]
    if kind == "multi":
        known = {name.casefold() for _, own in parts for name in own.to_pylist()}
        parts = [part if number in (1, 2) else _parted(*part, known) for number, part in enumerate(parts)]
    label_names, merged, coded = _on_one_list(kind, parts)
    added, earlier, *layers = (
        within_texts(own, text, item_ids.names, batch if n == 0 else None) for n, own in enumerate(coded)
    )
    answers = Answers(
        kind,
        item_ids.names,
        worker_ids.names,
        label_names,
        _merged(kind, added, earlier, notes),
        _layered(layers),
        text,
        topic=topic,
        topics=topic_names,
    )
    if kind in ("rating", "pair") and answers.gold is not None and (twice := np.diff(answers.gold["item"]) == 0).any():
        conflicts = take(answers.items, answers.gold["item"][1:][twice])
        raise InputError(f"conflicting gold for {listing(conflicts.to_pylist(), 3)}: keep one")
    judged = np.concatenate([answers.rows[name] for name in ("item", "rival") if name in answers.rows])
    notes.counts["items_without_judgments"] = how_many(np.bincount(judged, minlength=len(answers.items)) == 0)
    roles = [role for role in ("item", "worker") if role not in notes.textual and (not onto or role in old.integers)]
    integers = [role for role in roles if whole_numbers(getattr(answers, NAMES[role]))]
    named = [batch.item.names, *(part.names for part in listed)]
    said = notes.as_json(merged_spellings=merged) | remembered(options)
    return replace(answers, notes=said, integers=integers, repeats=options.repeats or old.repeats), named


def unpacked(kind: str, ids: Rows, answers: Column) -> tuple[dict[str, np.ndarray], pa.Array]:
    """A row for each number, option or span in the plain text of some answers, and the names that ``label`` indexes."""
    if kind in ("rating", "pair"):
        return {**ids, "value": cells.numbers(answers)}, NONE
    lists = pc.split_pattern(pc.replace_substring_regex(answers.names, f"^{cells.PARTS}$", ""), cells.PARTS)
    starts, parts = to_numpy(lists.offsets), lists.flatten()
    row, part = expand(starts[:-1][answers.codes], np.diff(starts)[answers.codes])
    rows = picked(ids, row)
    if kind == "span":
        filled = pc.if_else(pc.equal(parts, scalar("")), scalar(cells.FIELDS.join(["0", "0", ""])), parts)
        fields = pc.split_pattern(filled, cells.FIELDS, max_splits=2).flatten()
        start, end, parts = (take(fields, np.arange(n, len(fields), 3)) for n in range(3))
        rows |= {"start": to_numpy(start.cast(pa.int32()))[part], "end": to_numpy(end.cast(pa.int32()))[part]}
    label = Column.of(parts)
    return rows | {"label": label.codes[part]}, label.names


def gold_rows(kind: str, facts: Sequence[Facts], items: pa.Array, notes: Notes) -> tuple[Rows, pa.Array]:
    """The gold of the items that are known, as ``unpacked`` gives it."""
    matched = [own.known(items) for own in facts]
    notes.counts["gold_for_unknown_items"] += sum(unknown for _, unknown in matched)
    item = np.concatenate([np.zeros(0, np.int32), *(own.ids.codes for own, _ in matched)])
    return unpacked(kind, {"item": item}, stack([own.values for own, _ in matched])) if len(item) else ({}, NONE)


def within_texts(rows: Rows, text: pa.Array | None, items: pa.Array, batch: Judgments | None = None) -> Rows:
    """Spans without the spaces that a selection took in at their ends. One past its text's end is an error."""
    if text is None or "start" not in rows:
        return rows
    texts, start, end = text.to_pylist(), rows["start"].tolist(), rows["end"].tolist()
    for row, item in enumerate(rows["item"].tolist()):
        if end[row] and (own := texts[item]) is not None:
            if end[row] > len(own):
                place = (
                    ""
                    if batch is None
                    else batch.place_of(items[item].as_py(), f"{start[row]}{cells.FIELDS}{end[row]}{cells.FIELDS}")
                )
                raise InputError(
                    f"{place}the span from {start[row]} to {end[row]} lies past the end of the text of "
                    f"{listing([items[item].as_py()])}, which has {len(own):,} characters: count characters, not bytes"
                )
            if inner := (marked := own[start[row] : end[row]]).strip():
                start[row] += marked.index(inner)
                end[row] = start[row] + len(inner)
    return {**rows, "start": np.array(start, np.int32), "end": np.array(end, np.int32)}


def _comparisons(parts: Sequence[Comparisons]) -> tuple[Judgments, Rows]:
    """All left items and then all right ones as ``item``, and the occasions as ``label``."""
    item = stack([*(part.left for part in parts), *(part.right for part in parts)])
    outcome = np.concatenate([np.zeros(0, np.int8), *(part.outcome for part in parts)])
    return Judgments(item, stack([p.worker for p in parts]), stack([p.occasion for p in parts])), {"outcome": outcome}


def _parted(rows: Rows, names: pa.Array, known: set[str]) -> tuple[Rows, pa.Array]:
    """A small batch, or gold, may not show its separator. An option that is a list of ``known`` ones is those."""
    each = [[own.strip() for own in re.split("[,;]", name)] for name in names.to_pylist()]
    listed = [len(own) > 1 and all(part.casefold() in known for part in own) for own in each]
    if not any(listed):
        return rows, names
    texts = [
        cells.PARTS.join(own) if split else name
        for own, split, name in zip(each, listed, names.to_pylist(), strict=True)
    ]
    return unpacked("multi", rows, Column(strings(texts), rows["label"]))


def _moved(rows: Rows | None, items: Ids, workers: Ids) -> Rows:
    places = {"item": items.old, "rival": items.old, "worker": workers.old}
    return {name: places[name][own] if name in places else own for name, own in (rows or {}).items()}


def _on_one_list(kind: str, parts: Sequence[tuple[Rows, pa.Array]]) -> tuple[pa.Array, dict[str, Any], list[Rows]]:
    """The labels of several tables as one sorted list, the spellings that it merges, and the tables coded by it."""
    if kind == "pair":
        ids = Ids.unite(parts[0][1], parts[1][1])
        names, merged, codes = ids.names, {}, [positions(own, ids.names) for _, own in parts]
    else:
        uses: Counter[str] = Counter()
        for rows, own in (part for part in parts if "label" in part[0]):
            counts = np.bincount(rows["label"] + 1, rows.get("count"), len(own) + 1)[1:] * ("worker" in rows)
            uses.update(dict(zip(own.to_pylist(), counts.astype(int).tolist(), strict=True)))
        classes = Classes({name: count for name, count in uses.items() if name})
        names, merged = classes.names, classes.merged
        codes = [classes.codes(own) if "label" in rows else np.zeros(0, np.int32) for rows, own in parts]
    coded = (
        {**rows, "label": np.append(own, np.int32(-1))[rows["label"]]} if "label" in rows else rows
        for (rows, _), own in zip(parts, codes, strict=True)
    )
    return names, merged, list(coded)


def _merged(kind: str, batch: Rows, earlier: Rows, notes: Notes) -> Rows:
    """A batch's rows with the earlier ones. A row in both counts once.

    Comparisons that name no occasion repeat by chance, though. Where the earlier ones do, a batch is added whole,
    unless it holds them all or they hold all of it.
    """
    batch = tallied(batch)
    if not earlier:
        return batch
    both = joined([batch, earlier])
    group, first = grouped(*(own for name, own in both.items() if name != "count"))
    sides = np.split(np.arange(len(group)), [len(batch["count"])])
    new, old = (np.bincount(group[own], both["count"][own], len(first)).astype(np.int32) for own in sides)
    added = kind == "pair" and not both["label"].any() and old.max() > 1 and (new > old).any() and (old > new).any()
    notes.counts["judgments_already_known"] += 0 if added else int(np.minimum(new, old).sum())
    return picked(both, first) | {"count": new + old if added else np.maximum(new, old)}


def _layered(layers: Sequence[Rows]) -> Rows | None:
    """Gold in which a later layer replaces an earlier one's, item by item."""
    gold: Rows | None = None
    for layer in (layer for layer in layers if layer):
        gold = layer if gold is None else joined([picked(gold, ~np.isin(gold["item"], layer["item"])), layer])
    return None if gold is None else picked(gold, grouped(*gold.values())[1])
