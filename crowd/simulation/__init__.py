"""A made-up crowd with known truths. Its labels are sampled from the BCCWords graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.models import BCCWords, Crowd, Words

from ..data.arrow import scalar, strings, take, to_arrow
from ..errors import InputError
from ..inspection.answer_review import table_of
from ..output.folder import check_destination, write_folder
from ..output.table_files import write_table
from .answers import DRAWN

CLASS_NAMES = ["foggy", "rainy", "snowy", "sunny", "windy"]
SYLLABLES = ["ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru", "sa", "te"]
KINDS = {"honest": 0.85, "random": 0.05, "constant": 0.03, "inverted": 0.02, "leaning": 0.05}
JUDGMENTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Simulation:
    """A crowd of honest workers and a few of each other kind, some far busier than others.

    By default there are about six ``judgments`` for each of ``items``, and 300 for each of ``workers``.
    Each item has a text of ``words`` words, which hint at its class. For the ``kind`` "multi" or "span",
    ``classes`` are the options or the spans' labels.
    """

    judgments: int = 6000
    items: int | None = None
    workers: int | None = None
    classes: int = 5
    words: int = 8
    seed: int = 0
    kind: str = "label"

    def __post_init__(self) -> None:
        if min(self.judgments, self.n_items, self.n_workers, self.classes - 1, self.words + 1) < 1:
            raise InputError("a simulation needs a judgment, an item, a worker and two classes, or more")
        if self.kind not in ("label", *DRAWN) or (self.kind == "pair" and self.n_items < 2):
            raise InputError(f"the kind must be label, {', '.join(DRAWN)}, and comparisons need two items")
        if not self.n_items <= self.judgments <= (np.inf if self.kind == "pair" else self.n_items * self.n_workers):
            raise InputError(f"--judgments must lie between --items ({self.n_items:,}) and --items times --workers")

    @property
    def n_items(self) -> int:
        return max(1, round(self.judgments / 5.75664)) if self.items is None else self.items

    @property
    def n_workers(self) -> int:
        return (
            max(20, 3 * self.judgments // self.n_items, round(self.judgments / 290.7))
            if self.workers is None
            else self.workers
        )

    @cached_property
    def planted(self) -> dict[str, np.ndarray]:
        """The graph's tables "share", "confusion" and "usage", and each worker's "kind" and "activity"."""
        rng, k, c = np.random.default_rng([self.seed, 0]), self.n_workers, self.classes
        kind = rng.choice(list(KINDS), k, p=list(KINDS.values()))
        care, favourite = rng.beta(7, 3, (k, 1, 1)), np.eye(c)[rng.integers(c, size=k)][:, None, :]
        honest = care * np.eye(c) + (1 - care) * rng.dirichlet(np.full(c, 2.0), (k, c))
        others = {
            "random": np.full((c, c), 1 / c),
            "constant": favourite,
            "inverted": np.roll(honest, 1, axis=2),
            "leaning": 0.6 * honest + 0.4 * favourite,
        }
        confusion = np.select([kind[:, None, None] == name for name in others], list(others.values()), honest)
        usage = rng.lognormal(0, 0.8, (c, len(SYLLABLES) ** 3)) / np.arange(5, len(SYLLABLES) ** 3 + 5)
        return {
            "share": rng.dirichlet(np.full(c, 8.0)),
            "confusion": confusion,
            "usage": usage / usage.sum(axis=1, keepdims=True),
            "kind": kind,
            "activity": rng.lognormal(0, 1, k),
        }

    def tables(self) -> dict[str, pa.Table]:
        """Arrow tables "labels", "gold", "workers" (their true accuracy and kind) and, if there are words, "items"."""
        return {name: pa.Table.from_batches(list(batches)) for name, batches in self._batches().items()}

    def write(self, folder: str | Path, suffix: str = "csv") -> None:
        """Write those tables, a batch at a time."""
        check_destination(folder, (), [f"gold.{suffix}"])
        with write_folder(folder) as new:
            for name, batches in self._batches().items():
                write_table(new / f"{name}.{suffix}", batches)

    def _batches(self) -> dict[str, Iterator[pa.RecordBatch]]:
        planted, spans = self.planted, np.linspace(0, self.n_items, -(-self.judgments // JUDGMENTS_AT_ONCE) + 1)
        workers = _numbered("w", np.arange(self.n_workers))
        classes = strings(CLASS_NAMES[: self.classes] if self.classes <= 5 else [f"c{c}" for c in range(self.classes)])
        if self.kind != "label":
            return self._answers(workers, classes)
        vocabulary = strings(["".join(word) for word in product(SYLLABLES, repeat=3)])
        vocabulary = take(vocabulary, np.random.default_rng(0).permutation(len(vocabulary)))

        def drawn(table: str) -> Iterator[pa.RecordBatch]:
            for first, last in zip(spans[:-1].astype(int).tolist(), spans[1:].astype(int).tolist(), strict=True):
                crowd, sample = self._sample(first, last, table)
                items = _numbered("i", np.arange(first, last))
                if table == "labels":
                    columns = {"worker": take(workers, crowd.worker), "label": take(classes, sample["label"])}
                    yield pa.record_batch({"item": take(items, crowd.item), **columns})
                elif table == "gold":
                    yield pa.record_batch({"item": items, "label": take(classes, sample["truth"])})
                else:
                    ends = to_arrow(np.arange(len(items) + 1, dtype=np.int32) * self.words)
                    texts = pa.ListArray.from_arrays(ends, take(vocabulary, sample["text"]))
                    yield pa.record_batch({"item": items, "text": pc.binary_join(texts, scalar(" "))})

        accuracy = to_arrow(np.einsum("c,kcc->k", planted["share"], planted["confusion"]))
        truths = pa.record_batch({"worker": workers, "accuracy": accuracy, "kind": strings(planted["kind"].tolist())})
        names = ["labels", "gold", *["items"] * (self.words > 0)]
        return {name: drawn(name) for name in names} | {"workers": iter([truths])}

    def _answers(self, workers: pa.Array, classes: pa.Array) -> dict[str, Iterator[pa.RecordBatch]]:
        rng, items = np.random.default_rng([self.seed, 3]), _numbered("i", np.arange(self.n_items))
        item = np.arange(self.judgments) * self.n_items // self.judgments
        # A judge may meet an item many times, each against another.
        worker = self._assign(np.arange(len(item)) if self.kind == "pair" else item, rng)
        tables = DRAWN[self.kind](rng, item, worker, self.n_workers, classes)
        tables["workers"] = {"worker": np.arange(self.n_workers)} | tables["workers"]
        names = {"item": items, "left": items, "right": items, "worker": workers}
        for columns in tables.values():
            columns |= {name: take(names[name], columns[name]) for name in names if name in columns}
        return {name: iter(table_of(columns).to_batches()) for name, columns in tables.items()}

    def _sample(self, first: int, last: int, table: str) -> tuple[Crowd, dict[str, np.ndarray]]:
        """One table's share of a batch of items. The truths are drawn first, so they are the same for every table."""
        rng, n = np.random.default_rng([self.seed, 1, first]), last - first
        votes = np.diff(np.arange(first, last + 1) * self.judgments // self.n_items) * (table == "labels")
        item = np.repeat(np.arange(n, dtype=np.int32), votes)
        words = Words(np.repeat(np.arange(n), self.words * (table == "items")), None, len(SYLLABLES) ** 3)
        crowd = Crowd(item, self._assign(item, rng), np.zeros_like(item), n, self.n_workers, self.classes, words=words)
        tables = {name: self.planted[name] for name in ("share", "confusion", "usage")}
        return crowd, BCCWords(diagonal=1).graph(crowd).sample(np.random.default_rng([self.seed, 2, first]), tables)

    def _assign(self, item: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Different workers for each item's votes, drawn by activity."""
        k, activity = self.n_workers, np.cumsum(self.planted["activity"])
        pair = np.sort(item * np.int64(k) + np.searchsorted(activity, rng.random(len(item)) * activity[-1]))
        while len(twice := np.flatnonzero(pair[1:] == pair[:-1])):
            pair[twice] += rng.integers(k, size=len(twice)) - pair[twice] % k
            pair.sort(kind="stable")
        return (pair % k).astype(np.int32)


def _numbered(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(scalar(prefix), to_arrow(numbers).cast(pa.string()), scalar(""))
