"""The result of aggregating: labels, probabilities and workers, to inspect, save and carry on from."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from factorgraph.crowd import tables
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.inspection.agreement import krippendorff_alpha
from factorgraph.crowd.inspection.review import Review
from factorgraph.crowd.keywords import arrow_threads, settings_of, split_keywords
from factorgraph.crowd.methods.catalogue import model_named
from factorgraph.crowd.methods.fit import Fit
from factorgraph.crowd.methods.job import fit_model
from factorgraph.crowd.reading import read
from factorgraph.crowd.reading.arrays import positions
from factorgraph.crowd.saved import write_fit
from factorgraph.crowd.summary import in_words, summarise, write_summary
from factorgraph.crowd.writing import write_folder, write_table
from factorgraph.models import Calibrated, Model
from factorgraph.posterior import Posterior

if TYPE_CHECKING:
    import pandas as pd

    from factorgraph.crowd import frames
    from factorgraph.crowd.plots import Plots
else:

    class _Frames:
        """``frames`` on first use, since the command line writes its results without importing pandas."""

        def __getattr__(self, name):
            return getattr(import_module("factorgraph.crowd.frames"), name)

    frames = _Frames()


class Prediction(NamedTuple):
    """The ``labels`` and ``probabilities`` of new items, in the form that a ``Consensus`` has them."""

    labels: pd.DataFrame
    probabilities: pd.DataFrame


class Consensus:
    """What ``aggregate()`` and ``load()`` return."""

    def __init__(self, fit: Fit, model: Model | Calibrated | str | None = None, inputs: Any = ()) -> None:
        self.dataset, self.fit, self._model = fit.data.read, fit, model
        paths = (part for source in inputs for part in (source if isinstance(source, list | tuple) else [source]))
        self._inputs = [Path(path).expanduser().resolve() for path in paths if isinstance(path, str | PathLike)]

    @cached_property
    def review(self) -> Review:
        """The arrays behind the tables."""
        return Review(self.fit)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By item: ``label``, ``confidence``, whether another label is in a ``tie``, and how many ``workers``."""
        return frames.frame(self.review, tables.labels(self.review), "item")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Rows of ``item``, ``label`` and ``probability``."""
        return frames.frame(self.review, tables.probabilities(self.review))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """By worker: ``judgments``, ``accuracy`` with its 90% interval, ``rank``, ``information`` and ``profile``."""
        return frames.frame(self.review, tables.workers(self.review), "worker")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The model, its settings, how the run went, and what reading left out or merged."""
        return summarise(self.review)

    @property
    def posterior(self) -> Posterior | None:
        """The engine's posterior for the model's graph, or for the last that ``auto`` ran. It is not saved."""
        return self.fit.posterior

    @property
    def plot(self) -> Plots:
        """Pictures, each of which returns its matplotlib axes."""
        from factorgraph.crowd.plots import Plots

        return Plots(self)

    def confusion(
        self, worker: object = None, values: str = "probability", *, topic: object = None, group: int | None = None
    ) -> pd.DataFrame:
        """True labels down, given labels across: a worker's matrix, a ``group``'s, or else the whole crowd's.

        ``values`` is "probability", "count", or "low" or "high" for the ends of the 90% credible intervals.
        """
        return frames.confusion(self.review, worker, values, topic, group)

    def mistakes(self, worker: object = None, top: int = 10) -> pd.DataFrame:
        """The commonest mistakes of a worker, or of everyone."""
        return frames.mistakes(self.review, worker, top)

    def by_topic(self) -> pd.DataFrame:
        """Each worker's accuracy on each topic."""
        return frames.by_topic(self.review)

    def by_group(self) -> pd.DataFrame:
        """The size and accuracy of each group of workers."""
        return frames.by_group(self.review)

    def telling_words(self, top: int = 10) -> pd.DataFrame:
        """Each class's most telling words, with their log probability in it and its excess over the other classes."""
        return frames.telling_words(self.review, top)

    def queue(self, count: int | None = 100, ask: int = 3) -> pd.DataFrame:
        """The items that one more judgment would help most, with the best workers to ``ask``. None lists them all."""
        return frames.relabel_queue(self.review, count, ask)

    def doubtful_gold(self, confidence: float = 0.9) -> pd.DataFrame:
        """Gold labels that the judgments contradict with at least this confidence."""
        return frames.doubtful_gold(self.review, confidence)

    def explain(self, item: object) -> pd.DataFrame:
        """How the evidence splits the log odds of the item's label against the runner-up. ``attrs`` names both."""
        return frames.explanation(self.review, item)

    def agreement(self) -> float:
        """Krippendorff's alpha."""
        return krippendorff_alpha(self.review.crowd)

    def evaluate(self, gold: Any) -> pd.DataFrame:
        """Accuracy, average recall, log-loss and calibration error, beside voting's, on gold that the fit never saw."""
        from factorgraph.crowd.evaluation import score_table

        return score_table(self.review, gold)

    def update(
        self, labels: Any = None, *, model: Model | Calibrated | str | None = None, **keywords: Any
    ) -> Consensus:
        """A new result with more judgments, gold or texts, fitted from this one. A known judgment counts once.

        It takes the keywords of ``aggregate()``. Those left out stay as they were.
        """
        return self._extended(labels, model, keywords, held=False)

    def predict(
        self, labels: Any = None, *, model: Model | Calibrated | str | None = None, **keywords: Any
    ) -> Prediction:
        """Labels for the items of a batch, with the workers held as they are. It takes the keywords of ``update``."""
        whole = self._extended(labels, model, keywords, held=True)
        if labels is None:
            asked = positions(whole.dataset.items, self.dataset.items) < 0
        else:
            sources, options, _ = split_keywords(keywords)
            asked = positions(whole.dataset.items, read(labels, items=sources.get("items"), options=options).items) >= 0
        items = frames.frame(whole.review, {"item": tables.named(np.flatnonzero(asked), whole.dataset.items)})["item"]
        probabilities = whole.probabilities[whole.probabilities["item"].isin(items)].reset_index(drop=True)
        return Prediction(whole.labels[whole.labels.index.isin(items)], probabilities)

    def save(self, folder: str | PathLike[str], format: str = "csv") -> None:
        """Write the tables as "csv" or "parquet", the summary and the fit. An earlier result is replaced whole."""
        if format not in ("csv", "parquet"):
            raise InputError(f"format is {format!r}: use 'csv' or 'parquet'")
        with write_folder(Path(folder), self._inputs) as new:
            for name, batches in tables.FILES.items():
                write_table(new / f"{name}.{format}", batches(self.review))
            write_summary(new, self.summary)
            write_fit(new, self.fit)

    def report(self, path: str | PathLike[str], gold: Any = None) -> None:
        """Write one self-contained HTML page. With ``gold``, it scores the result too."""
        from factorgraph.crowd.report import write_report

        write_report(self, Path(path), gold)

    def describe(self) -> list[str]:
        """What was read and what was run, in plain lines."""
        return in_words(self.summary)

    def __repr__(self) -> str:
        return "\n".join(self.describe())

    def _repr_html_(self) -> str:
        from html import escape

        lines = "".join(f"<p>{escape(line)}</p>" for line in self.describe())
        shown = self.labels.head(5), self.workers.sort_values("rank").head(5)
        # The classes keep MathJax from typesetting users' text.
        body = lines + "".join(table.to_html(float_format="{:.3f}".format) for table in shown)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _extended(
        self, labels: Any, model: Model | Calibrated | str | None, keywords: dict[str, Any], held: bool
    ) -> Consensus:
        before, chosen = self.fit.recipe, model or self._model
        if chosen is None and not before.built_in:
            raise InputError(f"the model {before.model} cannot be made again from a saved folder: pass it as model=")
        if chosen is None:
            chosen = model_named(Calibrated(before.model) if before.calibrated else before.model, dict(before.settings))
        chosen = model_named(chosen)
        sources, options, running = split_keywords(keywords)
        settings = settings_of(running, before)
        with arrow_threads(settings.n_jobs):
            dataset = read(labels, **sources, options=options, onto=self.dataset)
        fit = fit_model(dataset, chosen, settings, self.fit, held)
        return Consensus(fit, chosen, [*self._inputs, labels, *sources.values()])
