"""Results as labelled DataFrames. Only this module and the pictures need pandas."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factorgraph.tables import beta_interval

from ..data.arrow import named, positions, strings
from ..errors import InputError
from . import accuracy, evidence, queue
from .review import Review

ROLES = {"true_label": "label", "given_label": "label", "gold": "label", "crowd_label": "label"}


def frame(review: Review, columns: Iterable[pa.RecordBatch] | dict[str, Any], index: str | None = None) -> pd.DataFrame:
    """Columns as a DataFrame. Ids and labels that came as whole numbers or booleans are so again."""
    table = pa.table(columns) if isinstance(columns, dict) else pa.Table.from_batches(list(columns))
    for at, field in enumerate(table.schema):
        column = table.column(at)
        if pa.types.is_dictionary(field.type):
            column = pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], field.type.value_type)
        if (role := ROLES.get(field.name, field.name)) in review.data.integers:
            boolean = getattr(review.data, f"{role}s")[0].as_py() in ("True", "False")
            column = column.cast(pa.bool_() if boolean else pa.int64())
        table = table.set_column(at, field.name, column)
    result = table.to_pandas(integer_object_nulls=True)
    return result if index is None else result.set_index(index)


def code_of(name: object, names: pa.Array | None, kind: str) -> int:
    """The code of an id or a topic."""
    code = -1 if names is None else int(positions(strings([str(name)]), names)[0])
    if code < 0:
        examples = "none" if names is None else ", ".join(map(repr, names[:3].to_pylist())) + ", ..." * (len(names) > 3)
        raise InputError(f"there is no {kind} {name!r}: this result has {examples}")
    return code


def confusion(review: Review, worker: object, values: str, topic: object, group: int | None) -> pd.DataFrame:
    """One matrix: a worker's, a group's or the whole crowd's, on all items or on one topic's."""
    data, chosen = review.data, np.ones(len(review.data.item), bool)
    if values not in ("probability", "count", "low", "high"):
        raise InputError(f"values is {values!r}: use 'probability', 'count', 'low' or 'high'")
    code = None if worker is None else code_of(worker, data.workers, "worker")
    if code is not None:
        chosen &= data.worker == code
    if group is not None:
        chosen &= _groups(review)[data.worker] == group
    if topic is not None:
        wanted = code_of(topic, data.topics, "topic")
        chosen &= np.asarray(data.topic)[data.item] == wanted
    order, counts, pseudo = review.matrix(np.flatnonzero(chosen), code if topic is None and group is None else None)
    if values in ("low", "high"):
        matrix = beta_interval(pseudo)[values == "high"]
    else:
        matrix = counts if values == "count" else pseudo / pseudo.sum(axis=1, keepdims=True)
    labels = frame(review, {"label": named(order, data.labels)}, "label").index
    return pd.DataFrame(matrix, labels.rename("true_label"), labels.rename("given_label"))


def mistakes(review: Review, worker: object, top: int) -> pd.DataFrame:
    """The commonest pairs of a true label and another given for it."""
    data, code = review.data, None if worker is None else code_of(worker, review.data.workers, "worker")
    batches = (pd.DataFrame(own._asdict()) for own in review.mistakes())
    cells = pd.concat(own if code is None else own[own["worker"] == code] for own in batches)
    totals = cells.groupby(["true", "given"])["count"].sum()
    true, given = (totals.index.get_level_values(level).to_numpy() for level in (0, 1))
    order = np.argsort(-totals.to_numpy(), kind="stable")
    order = order[totals.to_numpy()[order] >= 0.25][:top]
    columns = {"true_label": named(true[order], data.labels), "given_label": named(given[order], data.labels)}
    return frame(review, {**columns, "count": totals.to_numpy()[order]})


def by_topic(review: Review) -> pd.DataFrame:
    """Each worker's accuracy on each topic that they judged."""
    data = review.data
    if data.topic is None or data.topics is None:
        raise InputError("there are no topics: give items with a column topic")
    pairs, owner = np.unique(data.worker * np.int64(len(data.topics)) + data.topic[data.item], return_inverse=True)
    worker, topic = np.divmod(pairs, len(data.topics))
    names = {"worker": named(worker, data.workers), "topic": named(topic, data.topics)}
    return frame(review, names | _accuracies(review, owner, len(pairs))).set_index(["worker", "topic"])


def by_group(review: Review) -> pd.DataFrame:
    """The size and accuracy of each group that has members."""
    groups, member_of, sizes = np.unique(_groups(review), return_inverse=True, return_counts=True)
    accuracies = _accuracies(review, member_of[review.data.worker], len(groups))
    return frame(review, {"group": groups, "workers": sizes, **accuracies}, "group")


def telling_words(review: Review, top: int) -> pd.DataFrame:
    """For each class, the words that most surely favour it over the other classes."""
    if review.fit.words is None or review.fit.word_counts is None:
        raise InputError("this fit read no words: give items with a column text, and use the model auto or bccwords")
    words = review.fit.words
    counts = review.fit.word_counts[:, : len(words)]
    rates, others = (part / part.sum(axis=1, keepdims=True) for part in (counts, counts.sum(axis=0) - counts + 1e-9))
    log_ratio, order = np.log(rates / others), review.class_order
    # The z-score of Monroe et al. 2008, which keeps a rare word from leading by chance.
    strength = log_ratio / np.sqrt(1 / counts + 1 / (counts.sum(axis=0) - counts + 1e-9))
    word = np.argsort(-strength[order], axis=1, kind="stable")[:, :top]
    label = np.repeat(order, word.shape[1])
    columns = {"label": named(label, review.data.labels), "word": named(word.ravel(), strings(words))}
    cell = label, word.ravel()
    return frame(review, {**columns, "log_probability": np.log(rates[cell]), "log_ratio": log_ratio[cell]})


def relabel_queue(review: Review, count: int | None, ask: int) -> pd.DataFrame:
    """Items by the expected gain from one more judgment."""
    data, gain = review.data, queue.gains(review)
    items = np.argsort(-gain.round(12), kind="stable")
    items = (items if data.gold is None else items[data.gold[items] < 0])[:count]
    columns = {"item": named(items, data.items), "label": named(review.choice.label[items], review.labels)}
    columns |= {"confidence": review.choice.confidence[items], "workers": review.judged[items], "gain": gain[items]}
    result = frame(review, columns, "item")
    if ask:
        workers = frame(review, {"worker": data.workers})["worker"].to_numpy()
        result["ask"] = pd.Series(
            [workers[best].tolist() for best in queue.best_to_ask(review, items, ask)], result.index, object
        )
    return result


def doubtful_gold(review: Review, confidence: float) -> pd.DataFrame:
    """Gold that the judgments alone contradict with at least this probability."""
    data, (item, label, chance) = review.data, evidence.crowd_against_gold(review)
    order = np.argsort(-chance, kind="stable")[: int((chance >= confidence).sum())]
    gold = item[order] if data.gold is None else data.gold[item[order]]
    columns = {"item": named(item[order], data.items), "gold": named(gold, data.labels)}
    columns |= {"crowd_label": named(label[order], data.labels), "confidence": chance[order]}
    return frame(review, {**columns, "workers": review.judged[item[order]]}, "item")


def explanation(review: Review, item: object) -> pd.DataFrame:
    """A row for each judgment and each other source of evidence."""
    data = review.data
    code = code_of(item, data.items, "item")
    if not review.informed[code]:
        raise InputError(f"item {item!r} has no judgment, and so no label to explain")
    why, span = evidence.explain(review, code), review.judgments_of(code)
    blank, log_odds = np.full(len(why.others), -1), np.append(why.judgments, list(why.others.values()))
    sizes = np.isinf(log_odds) * 1.0 if np.isinf(log_odds).any() else log_odds
    columns = {
        "source": strings(["judgment"] * len(why.judgments) + list(why.others)),
        "worker": named(np.append(data.worker[span], blank), data.workers),
        "given_label": named(np.append(data.label[span], blank), data.labels),
        "log_odds": log_odds,
        "share": sizes / max(np.abs(sizes).sum(), 1e-300),
    }
    result = frame(review, columns).sort_values("log_odds", ascending=False, kind="stable", ignore_index=True)
    result.attrs.update(zip(("label", "against"), named(np.array(why[:2]), review.labels).to_pylist(), strict=True))
    return result


def _groups(review: Review) -> np.ndarray:
    if review.fit.groups is None:
        raise InputError("this fit has no worker groups: use the model ctm-lsg")
    return review.fit.groups.argmax(axis=1)


def _accuracies(review: Review, owner: np.ndarray, owners: int) -> dict[str, np.ndarray]:
    mean, low, high = accuracy.estimate(review.histogram(owner, owners))
    judgments = np.rint(np.bincount(owner, review.data.weight, owners)).astype(int)
    return {"judgments": judgments, "accuracy": mean, "accuracy_low": low, "accuracy_high": high}
