"""Made-up ratings, options, comparisons and spans. Each gives the labels, the gold and the workers' habits."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.models.comparisons import scores_graph

from ..data.arrow import scalar, strings, take, to_arrow
from ..inspection.answer_review import Columns

Tables = dict[str, Columns]
WORDS, WIDTH = 12, 5
"""A text has this many words, each of four letters and a space."""


def ratings(rng: np.random.Generator, item: np.ndarray, worker: np.ndarray, workers: int, _: pa.Array) -> Tables:
    truth = rng.normal(50, 10, item.max() + 1)
    bias, scale, noise = rng.normal(0, 5, workers), rng.normal(1, 0.2, workers), 6 * rng.lognormal(0, 0.3, workers)
    value = 50 + scale[worker] * (truth[item] - 50) + bias[worker] + noise[worker] * rng.normal(size=len(item))
    return {
        "labels": {"item": item, "worker": worker, "label": value.round(1)},
        "gold": {"item": np.arange(len(truth)), "label": truth.round(2)},
        "workers": {"bias": bias, "scale": scale, "noise": noise},
    }


def comparisons(rng: np.random.Generator, item: np.ndarray, worker: np.ndarray, workers: int, _: pa.Array) -> Tables:
    size = item.max() + 1
    rival, truth = (item + rng.integers(1, size, len(item))) % size, rng.normal(size=size)
    left, right = np.where(rng.random(len(item)) < 0.5, [item, rival], [rival, item])
    habits = {
        "sharpness": rng.lognormal(0, 0.3, workers) * (rng.random(workers) > 0.1),
        "side_bias": rng.normal(0, 0.4, workers),
        "margin": rng.uniform(0.01, 0.5, workers),
    }
    each = np.array(list(habits.values()))[:, worker]
    graph = scores_graph(left, right, worker, None, each, np.zeros(size), np.ones(size))
    label = take(strings(["right", "tie", "left"]), graph.sample(rng, {"score": truth})["outcome"])
    return {
        "labels": {"worker": worker, "left": left, "right": right, "label": label},
        "gold": {"item": np.arange(size), "score": truth},
        "workers": habits,
    }


def options(rng: np.random.Generator, item: np.ndarray, worker: np.ndarray, workers: int, names: pa.Array) -> Tables:
    truth = rng.random((item.max() + 1, len(names))) < rng.uniform(0.05, 0.4, len(names))
    hit, slip = rng.beta(7, 2.5, workers), rng.beta(1.5, 15, workers)
    given = rng.random((len(item), len(names))) < np.where(truth[item], hit[worker, None], slip[worker, None])

    def joined(picks: np.ndarray) -> pa.Array:
        ends = to_arrow(np.append(0, picks.sum(axis=1).cumsum()).astype(np.int32))
        return pc.binary_join(pa.ListArray.from_arrays(ends, take(names, np.nonzero(picks)[1])), scalar("|"))

    return {
        "labels": {"item": item, "worker": worker, "label": joined(given)},
        "gold": {"item": np.arange(len(truth)), "label": joined(truth)},
        "workers": {"recall": hit, "false_picks": slip},
    }


def spans(rng: np.random.Generator, item: np.ndarray, worker: np.ndarray, workers: int, names: pa.Array) -> Tables:
    """Each run of three words may start with a span of one or two. Workers miss some, add some and mistake some."""
    size, classes = item.max() + 1, len(names)
    shape, votes = (size, WORDS // 3), (len(item), WORDS // 3)
    true, words, label = rng.random(shape) < 0.3, rng.integers(1, 3, shape), rng.integers(classes, size=shape)
    hit, slip = rng.beta(7, 2.5, workers), rng.beta(1.5, 25, workers)
    marked = rng.random(votes) < np.where(true[item], hit[worker, None], slip[worker, None])
    longer, other = (rng.random(votes) < 2 * slip[worker, None] for _ in range(2))
    given = np.where(other | ~true[item], rng.integers(classes, size=votes), label[item])

    def rows(ids: dict[str, np.ndarray], marked: np.ndarray, words: np.ndarray, label: np.ndarray) -> Columns:
        row, place = np.nonzero(np.column_stack([marked, ~marked.any(axis=1)]))
        some, place = to_arrow(place < marked.shape[1]), place % marked.shape[1]
        start = place * 3 * WIDTH
        ends = {"start": to_arrow(start), "end": to_arrow(start + words[row, place] * WIDTH - 1)}
        own = ends | {"label": take(names, label[row, place])}
        blanked = {name: pc.if_else(some, column, pa.nulls(len(row), column.type)) for name, column in own.items()}
        return {name: column[row] for name, column in ids.items()} | blanked

    letters = rng.choice(np.frombuffer(b"bdgklmnprst", np.uint8), (size, WORDS, WIDTH))
    letters[:, :, 1::2], letters[:, :, -1] = rng.choice(np.frombuffer(b"aeiou", np.uint8), (size, WORDS, 2)), ord(" ")
    return {
        "labels": rows({"item": item, "worker": worker}, marked, words[item] + longer, given),
        "gold": rows({"item": np.arange(size)}, true, words, label),
        "workers": {"recall": hit * (1 - 2 * slip) * (1 - 2 * slip * (1 - 1 / classes)), "false_marks": slip},
        "items": {"item": np.arange(size), "text": strings([own.tobytes().decode()[:-1] for own in letters])},
    }


DRAWN: dict[str, Callable[..., Tables]] = {"rating": ratings, "pair": comparisons, "multi": options, "span": spans}
