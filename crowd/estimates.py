"""The result of aggregating ratings, options, comparisons or spans: to inspect, save and carry on from."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from .data.answers import Rows
from .data.arrow import positions, take
from .errors import InputError, NothingToScore
from .inspection.agreement import Agreement
from .inspection.answer_review import AnswerReview, Scores
from .inspection.decisions import Decisive
from .inspection.frames import code_of
from .inspection.shares import Measured
from .inspection.summary import answers_in_words, summarise_answers
from .job import fit_answers, with_inputs
from .keywords import arrow_threads, settings_of, split_keywords
from .kinds import kind_named
from .methods.answers.task import AnswerFit
from .output.folder import paths_among
from .reading import ReadOptions, describe, open_all, read_answers
from .reading.layouts.pairs import pair_columns, read_matches
from .results import OneQuestion

if TYPE_CHECKING:
    import pandas as pd

    from .inspection.answer_plots import AnswerPlots
    from .inspection.report.parts import Part


class Prediction(NamedTuple):
    """The ``labels`` and ``probabilities`` of new items, in the form that the result has them."""

    labels: pd.DataFrame
    probabilities: pd.DataFrame | None


class Estimates(Decisive, OneQuestion):
    """What ``aggregate()`` and ``load()`` return for the kinds "rating", "multi", "pair" and "span"."""

    def __init__(self, fit: AnswerFit, inputs: Any = ()) -> None:
        super().__init__(fit.data)
        self.fit, self.dataset, self.kind, self._inputs = fit, fit.data, fit.data.kind, paths_among(inputs)
        self.review: AnswerReview = kind_named(self.kind).Review(fit)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By item, or for spans, a row for each span."""
        return self._frame(self.review.labels(), None if self.kind == "span" else "item")

    @cached_property
    def probabilities(self) -> pd.DataFrame | None:
        """A row for each option or span that an item may have. Ratings and scores have intervals instead, and None."""
        columns = self.review.probabilities()
        return None if columns is None else self._frame(columns)

    @cached_property
    def workers(self) -> pd.DataFrame:
        """By worker: ``judgments``, how they err, and ``rank``."""
        return self._frame(self.review.workers(), "worker")

    @cached_property
    def soft_labels(self) -> pd.DataFrame:
        """For several options: items down, options across. An item that nothing is known of has NaN."""
        if self.kind != "multi":
            raise InputError(f"soft labels are of labels or options, and this result is of the kind {self.kind}")
        known = (self.review.judged > 0) | self.dataset.golden()
        return self._wide(np.where(known[:, None], self.review.chances(), np.nan), self.dataset.labels)  # type: ignore

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The kind, the sizes, how the run went, and what reading left out or merged."""
        return summarise_answers(self.review)

    @property
    def plot(self) -> AnswerPlots:
        """Pictures, each of which returns its matplotlib axes."""
        from .inspection.answer_plots import AnswerPlots

        return AnswerPlots(self.review)

    def describe(self) -> list[str]:
        return answers_in_words(self.summary, self.review.noun)

    @cached_property
    def _agreement(self) -> tuple[Agreement, str, bool]:
        own = self.review.agreement()
        return own, "nominal" if own.values is None else "interval", own.values is not None

    def explain(self, item: object) -> pd.DataFrame:
        """The judgments of an item, each with what was made of it."""
        chosen = np.arange(len(self.dataset.items)) == code_of(item, self.dataset.items, "item")
        return self._frame({name: own for name, own in self.review.evidence(chosen).items() if name != "item"})

    def queue(self, count: int | None = 100, ask: int = 3) -> pd.DataFrame:
        """The items that one more judgment would help most, with the best workers to ``ask``. None lists them all."""
        (columns, gain), (item, worker) = self.review.doubts(), self.review.readings
        items = np.argsort(-gain, kind="stable")
        items = items[~self.dataset.golden()[items]][:count]
        result = self._frame(columns | {"gain": gain}, "item").iloc[items].copy()
        if ask:
            best, names = np.argsort(self.review.rank).tolist(), self.workers.index.tolist()
            ends = np.searchsorted(item, [items, items + 1]).T.tolist()
            # A judge who has seen an item can still compare it with another.
            done = (set() if "against" in columns else set(worker[first:last].tolist()) for first, last in ends)
            result["ask"] = [[names[one] for one in best[: ask + len(own)] if one not in own][:ask] for own in done]
        return result

    def compare(self, pairs: Any) -> np.ndarray:
        """For each row of ``left`` and ``right``, the chance that left wins if there is no tie.

        With a column ``worker`` it is as that judge sees it, and otherwise as a judge with no side bias would.
        """
        if self.kind != "pair":
            raise InputError(f"compare needs a result of comparisons, and this one is of the kind {self.kind}")
        left, right, worker = read_matches(pairs, self.dataset)
        return self.review.chances(left, right, worker)  # type: ignore[attr-defined]

    def evaluate(self, gold: Any) -> pd.DataFrame:
        """The kind's usual scores beside a plain baseline's, on gold that the fit never saw.

        For comparisons, ``gold`` is each item's score, or else further comparisons.
        """
        import pandas as pd

        options, notes = ReadOptions(kind=self.kind), list[str]()
        gold = open_all(gold, "gold", options)
        if self.kind == "pair" and all(pair_columns(table, options) for table in gold):
            scores: Scores = self.review.held_out(read_answers(gold, options=options)[0])  # type: ignore[attr-defined]
        else:
            scores, notes = self._scored(gold, options)
        table = pd.DataFrame.from_dict(scores, orient="index")
        table.attrs["notes"] = notes
        return table

    def update(self, labels: Any = None, **keywords: Any) -> Estimates:
        """The result of all the judgments, gold and texts so far, and these. A known judgment counts once."""
        return self._extended(labels, keywords, held=False)[0]

    def predict(self, labels: Any = None, **keywords: Any) -> Prediction:
        """Results for the items of a batch, with the workers held as they are. It takes the keywords of ``update``."""
        whole, names = self._extended(labels, keywords, held=True)
        items = whole._items_among(names)

        def of_batch(table: pd.DataFrame) -> pd.DataFrame:
            if "item" in table:
                return table[table["item"].isin(items)].reset_index(drop=True)
            return table[table.index.isin(items)]

        return Prediction(
            of_batch(whole.labels), None if whole.probabilities is None else of_batch(whole.probabilities)
        )

    def _tables(self) -> dict[str, Any]:
        return self.review.tables()

    def _parts(self, gold: Any) -> dict[str, Part]:
        from .inspection.report.answers import part

        return {"": part(self, gold)}

    def _scored(self, gold: Any, options: ReadOptions) -> tuple[Scores, list[str]]:
        rows, _, given, notes = self._key(gold, options)
        seen = given & self.dataset.golden()
        scored = given & ~seen & (self.review.judged > 0)
        if not scored.any():
            raise NothingToScore("there is no gold to score: it must name judged items whose gold the fit never saw")
        notes += [f"Gold that the fit was given, left out: {seen.sum():,}"] * bool(seen.any())
        return self.review.scores(rows, scored), notes

    def _key(self, gold: Any, options: ReadOptions) -> tuple[Rows, pa.Array, np.ndarray, list[str]]:
        """Gold's rows, the labels that they index, which items have it, and lines on what was left out."""
        data = self.dataset
        key = read_answers(None, gold=gold, options=options, onto=replace(data, gold=None))[0]
        rows, code = dict(key.gold or {}), positions(key.labels, data.labels)
        # A label that only the gold has stands after the result's own.
        labels = pa.concat_arrays([data.labels, take(key.labels, np.flatnonzero(code < 0))])
        if "label" in rows:
            rows["label"] = np.append(positions(key.labels, labels), -1)[rows["label"]]
        return rows, labels, key.golden(), describe({n: own for n, own in key.notes.items() if n.startswith("gold")})

    def _measured(self, gold: Any) -> tuple[Measured, list[str]]:
        own = self.review.measured(self.dataset.gold, self.dataset.labels)
        if gold is None:
            picked = self.fit.facts.get("gold_was") == "picked"
            return replace(own, signs_of_picking=lambda: "the summary says" if picked else None), []
        rows, labels, _, notes = self._key(gold, ReadOptions(kind=self.kind))
        return self.review.measured(rows, labels), notes

    def _extended(self, labels: Any, keywords: dict[str, Any], held: bool) -> tuple[Estimates, list[pa.Array]]:
        model = keywords.pop("model", None) or "auto"
        sources, options, running = split_keywords(keywords)
        if options.kind not in (None, self.kind):
            raise InputError(f"this result is of the kind {self.kind}: aggregate the kind {options.kind} apart")
        settings = settings_of(running, self.fit.recipe)
        with arrow_threads(settings.n_jobs):
            data, names = read_answers(labels, **sources, options=replace(options, kind=self.kind), onto=self.dataset)
        fit = fit_answers(data, model, settings, self.fit if held else None)
        fit = with_inputs(fit, [labels, *sources.values()], self.fit)
        return Estimates(fit, [*self._inputs, labels, *sources.values()]), names
