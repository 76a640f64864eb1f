"""What a user can ask of a result, as DataFrames."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import result_tables
from .agreement import krippendorff_alpha
from .review import Review
from .summary import in_words, summarise

if TYPE_CHECKING:
    import pandas as pd

    from . import frames
else:

    class _Frames:
        """``frames`` on first use, since the command line writes its results without importing pandas."""

        def __getattr__(self, name):
            return getattr(import_module("factorgraph.crowd.inspection.frames"), name)

    frames = _Frames()


class Inspector:
    def __init__(self, review: Review) -> None:
        self.review = review

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By item: ``label``, ``confidence``, whether another label is in a ``tie``, and how many ``workers``."""
        return frames.frame(self.review, result_tables.labels(self.review), "item")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Rows of ``item``, ``label`` and ``probability``."""
        return frames.frame(self.review, result_tables.probabilities(self.review))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """By worker: ``judgments``, ``accuracy`` with its 90% interval, ``rank``, ``information`` and ``profile``."""
        return frames.frame(self.review, result_tables.workers(self.review), "worker")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The model, its settings, how the run went, and what reading left out or merged."""
        return summarise(self.review)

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
        from .scores import score_table

        return score_table(self.review, gold)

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
