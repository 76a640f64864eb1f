"""From sources to a Dataset."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.partitions import anywhere, gathered, here, require_whole, total

from ..data.arrow import how_many, strings, take
from ..data.dataset import Dataset
from ..errors import InputError
from .column import stack
from .formats.sources import read_each
from .layouts import features as described
from .layouts.long import read_judgments
from .layouts.predictions import check_classes, read_predictions
from .layouts.side_tables import read_attributes, read_gold_rows, read_items
from .layouts.side_values import Facts
from .merging import attach
from .merging.exports import reconciled
from .merging.ids import Ids
from .merging.repeats import combine
from .merging.spellings import Classes, lookalikes
from .notes import Notes
from .options import DEFAULTS, ReadOptions
from .questions import remembered, resumed, scoped
from .regrouping import regrouped
from .table import Table

NO_CODES = np.zeros(0, np.int32)
NOTHING = Dataset(strings([]), strings([]), strings([]), NO_CODES, NO_CODES, NO_CODES)


def read(labels: Any, **sources: Any) -> Dataset:
    """The data set of ``read_batch``."""
    return read_batch(labels, **sources)[0]


def read_batch(
    labels: Any,
    *,
    items: Any = None,
    gold: Any = None,
    workers: Any = None,
    predictions: Any = None,
    features: Any = None,
    options: ReadOptions = DEFAULTS,
    onto: Dataset | None = None,
) -> tuple[Dataset, list[pa.Array]]:
    """Read judgments, and what is known of their items and workers. Beside that, the items that the sources name.

    Each source is a path, a folder of Parquet parts, a DataFrame, an Arrow-compatible table, or a list of those.
    ``gold`` may also be a dictionary or a Series from item to label.

    With ``onto``, the sources are a batch to add to that data set, and ``labels`` may be None. A triple in both keeps
    the larger count, so a batch added twice counts once. What is newly known, such as gold or a text, replaces
    the old ones of their item or worker.

    Raises:
        InputError: With the file, row or column, and the way out.
    """
    notes = Notes()
    old = onto or NOTHING
    options = resumed(options, old.notes)

    def each(source: Any, role: str, extract: Callable[..., Any], *arguments: Any) -> list[Any]:
        source = scoped(source, role, options)
        return [] if source is None else read_each(source, role, options, notes, lambda t: extract(t, *arguments))

    def known(facts: Iterable[Facts], ids: Ids, count_unknown_as: str = "") -> list[Facts]:
        matched = [part.known(ids.names) for part in facts]
        notes.counts[count_unknown_as] += sum(unknown for _, unknown in matched)
        return [part for part, _ in matched]

    # With an items file, the text and topic flags are about that file.
    own = options if items is None else replace(options, text_column=None, topic_column=None)
    judgments = [part for parts in each(labels, "labels", read_judgments, own, notes) for part in parts]
    if not total(sum(len(part.item) for part in judgments)) and (
        onto is None or (options.question and labels is not None)
    ):
        raise no_judgments(labels, notes)
    array = None if features is None else described.as_array(features, items, options)
    listed = each(items, "items", read_items, options, array is not None)
    if array is not None:
        require_whole("An array of features, unlike a table with ids,")
        judged = stack([part.item[:0] for part in judgments]).names
        numbers = [described.with_ids(array, [part.rows for part in listed], judged)]
    else:
        extract = partial(described.read_features, options=options)
        numbers = [] if features is None else read_each(features, "features", options, notes, extract)
    numbers = [described.of_question(part, str(options.question)) if options.suffixed else part for part in numbers]
    predicted = each(predictions, "predictions", read_predictions, options, notes)
    given_gold = each(gold, "gold", read_gold_rows, options, notes)

    def beside_judged() -> list[pa.Array]:
        names = [*(part.names for part in listed), *(part.item.names for part in predicted)]
        return names + [part.ids.names for part in numbers if part.ids is not None]

    numbered, (judgments, listed, numbers, predicted, given_gold) = regrouped(
        [*(part.item.names for part in judgments), *beside_judged()], judgments, listed, numbers, predicted, given_gold
    )
    batch, more_items = reconciled(judgments, notes), beside_judged()
    del judgments
    described.check_items([] if onto else numbers, batch.item.names)
    check_classes(predicted, [*gathered(batch.label.names), old.labels])

    pa.default_memory_pool().release_unused()
    item_ids = Ids.unite(batch.item.names, old.items, more_items, numbered)
    worker_ids = Ids.unite(batch.worker.names, old.workers, gathered(batch.worker.names) if here().count > 1 else ())
    notes.remarks += item_ids.doubts("items") + worker_ids.doubts("workers")
    golds = [known(batch.gold, item_ids), known(given_gold, item_ids, "gold_for_unknown_items")]
    texts = [known(batch.text, item_ids), known((facts for part in listed for facts in part.text), item_ids)]
    topics = [known(batch.topic, item_ids), known((facts for part in listed for facts in part.topic), item_ids)]
    attributes = [
        known(
            each(workers, "workers", read_attributes, options),
            worker_ids,
            "" if here().number else "workers_without_judgments",
        )
    ]

    others = [*(facts.values for layer in golds for facts in layer), *(part.label for part in predicted)]
    spellings = [spelling for column in others for spelling in column.names.to_pylist()]
    triples, classes = combine(batch, old, item_ids, worker_ids, spellings, notes)
    topic, topic_names = attach.categories(topics, "topics", old.topic, old.topics, item_ids)
    attribute, attribute_names = attach.categories(attributes, "attributes", old.attribute, old.attributes, worker_ids)
    repeats = options.repeats or old.repeats
    dataset = Dataset(
        items=item_ids.names,
        workers=worker_ids.names,
        labels=classes.names,
        **triples.fields(repeats),
        gold=attach.gold(golds, old, item_ids, classes, notes),
        text=attach.text(texts, old.text, item_ids),
        topic=topic,
        topics=topic_names,
        attribute=attribute,
        attributes=attribute_names,
        predictions=attach.predictions(predicted, old, item_ids, classes),
        features=described.as_matrix(numbers, old.features, item_ids),
    )
    pa.default_memory_pool().release_unused()
    account = _account(dataset, classes, notes)
    roles = [
        role for role in ("item", "worker", "label") if role not in notes.textual and (not onto or role in old.integers)
    ]
    integers = tuple(role for role in roles if not anywhere(not whole_numbers(getattr(dataset, f"{role}s"))))
    return replace(dataset, notes=account | remembered(options), integers=integers), [
        batch.item.names,
        *more_items,
    ]


def whole_numbers(names: pa.Array) -> bool:
    """Whether all the names are whole numbers, or all booleans."""
    patterns = r"^(0|-?[1-9]\d{0,17})$", "^(True|False)$"
    return any(pc.all(pc.match_substring_regex(names, pattern)).as_py() for pattern in patterns)


def no_judgments(labels: Any, notes: Notes) -> InputError:
    """The error for sources in which no row counts."""
    sources = labels if isinstance(labels, list | tuple) else [labels]
    name = (
        ", ".join(
            source.name if isinstance(source, Table) else str(source)
            for source in sources
            if isinstance(source, str | os.PathLike | Table)
        )
        or "labels"
    )
    reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in notes.left_out.items() if rows)
    found = f"every row was left out ({reasons})" if reasons else "the table is empty"
    return InputError(f"{name}: no judgments, as {found}: give rows of item, worker and label")


def _account(dataset: Dataset, classes: Classes, notes: Notes) -> dict[str, Any]:
    next_item = dataset.item[1:] != dataset.item[:-1]
    pairs = how_many(next_item | (dataset.worker[1:] != dataset.worker[:-1])) + 1
    rows = len(dataset.item) if dataset.count is None else dataset.count.sum()
    notes.counts["repeated_judgments"] = rows - pairs
    notes.counts["items_without_judgments"] = len(dataset.items) - how_many(next_item) - 1
    unused = np.ones(len(dataset.labels), int)
    unused[dataset.label] = 0
    unused = total(unused) == here().count
    notes.join(gathered(notes))
    return notes.as_json(
        merged_spellings=classes.merged,
        kept_apart=lookalikes(classes.listed),
        classes_without_judgments=take(dataset.labels, np.flatnonzero(unused)).to_pylist(),
    )
