"""One self-contained HTML page about a result."""

from __future__ import annotations

import base64
import hashlib
import io
import warnings
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from ...data.arrow import positions, strings
from ...errors import InputError
from ..inspector import Inspector
from ..plots import Plots
from ..review import Review

if TYPE_CHECKING:
    import pandas as pd

GENERATOR = '<meta name="generator" content="crowd-factorgraph">'
MOST_CELLS = 600_000
MOST_WORKERS = 10_000
MOST_CLASSES = 30
DOUBTFUL_ITEMS = 100
LONGEST_TEXT = 400


def write_page(path: Path, page: str) -> None:
    """Replace the page in one step. A file there that is no report of ours is left alone."""
    if path.exists() and GENERATOR.encode() not in path.read_bytes()[:400]:
        raise InputError(f"{path} exists and was not written by factorgraph: move it, or choose another path")
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(page, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def render(result: Inspector, gold: Any = None) -> str:
    """The page. Users' text reaches it only through Jinja's escaping, or as JSON that the script sets as text."""
    review, confidence = result.review, result.review.choice.confidence
    matrices = review.has_matrices and len(review.data.labels) <= MOST_CLASSES
    cells = len(review.data.labels) ** 2 if matrices else 40
    listed = np.argsort(-review.totals.volume, kind="stable")[: min(MOST_WORKERS, MOST_CELLS // cells)]
    pictures = {"accuracy": picture(Plots(result).accuracy, 7, 4)}
    if matrices:
        pictures["confusion"] = picture(lambda ax: Plots(result).confusion(ax=ax), 4.6, 4)
    if gold is not None:
        pictures["reliability"] = picture(lambda ax: Plots(result).reliability(gold, ax), 4.2, 4)
    return filled(
        "page.html",
        summary=result.summary,
        lines=result.describe(),
        alpha=result.agreement(),
        confident=float(np.mean(confidence[review.informed] >= 0.9)),
        flagged=int((~result.workers["profile"].isin(["", "reliable"])).sum()),
        pictures=pictures,
        scores=None if gold is None else result.evaluate(gold),
        classes=result.labels["label"].value_counts().head(MOST_CLASSES) if review.has_matrices else None,
        mistakes=result.mistakes(),
        groups=result.by_group() if review.fit.groups is not None else None,
        words=result.telling_words(8).groupby("label", sort=False) if review.fit.word_counts is not None else None,
        doubtful=_with_context(review, result.queue(DOUBTFUL_ITEMS)),
        contradicted=_with_context(review, result.doubtful_gold().head(DOUBTFUL_ITEMS)),
        has_text=review.data.text is not None,
        data=_worker_data(result, listed, matrices),
    )


def render_questions(summary: dict[str, Any], pages: dict[str, str]) -> str:
    """A table of the questions, above each one's own page."""
    return filled("questions.html", questions=summary["questions"], pages=pages)


def filled(template: str, **values: Any) -> str:
    def text(name: str) -> str:
        return (files(__name__) / name).read_text("utf-8")

    style, script = text("page.css"), text("page.js")
    values |= {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(text), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template(template).render(generator=GENERATOR, style=style, **values)


def picture(draw: Callable[[Any], object], width: float, height: float) -> str:
    """An SVG as a data address. It keeps its text as text, so that the browser's fonts serve any script."""
    import matplotlib

    figure, buffer = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        draw(figure.add_subplot())
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def clipped(text: object, width: int = LONGEST_TEXT) -> str:
    line = "" if text is None else str(text)
    return line if len(line) <= width else line[:width] + "…"


def _with_context(review: Review, table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table indexed by item, as rows that also have its text and its votes."""
    data, rows = review.data, table.reset_index().to_dict("records")
    for row, item in zip(
        rows, positions(strings([str(name) for name in table.index]), data.items).tolist(), strict=True
    ):
        labels, votes = np.unique(data.label[review.judgments_of(item)], return_counts=True)
        order = np.argsort(-votes, kind="stable")[:5]
        row["votes"] = [(clipped(data.labels[int(labels[k])].as_py(), 120), int(votes[k])) for k in order]
        row["text"] = "" if data.text is None else clipped(data.text[item].as_py())
        row["labelled"] = bool(review.informed[item])
    return rows


def _worker_data(result: Inspector, listed: np.ndarray, matrices: bool) -> dict[str, Any]:
    """What the script shows: a row for each listed worker, with their matrix or their commonest mistakes."""
    review, table = result.review, result.workers.iloc[listed].reset_index()
    labels = review.data.labels.to_pylist()
    table["worker"] = table["worker"].astype(str)
    rows = table.round(3).to_dict("records")
    order = review.class_order if matrices else np.zeros(0, int)
    if matrices:
        rates, counts = (matrix[np.ix_(listed, order, order)] for matrix in (review.rates, review.totals.counts))
        for row, own_rates, own_counts in zip(rows, rates.round(2).tolist(), counts.round(1).tolist(), strict=True):
            row |= {"rates": own_rates, "counts": own_counts}
    else:
        worker, true, given, _, count = review.mistakes()
        wrong = np.flatnonzero(count >= 0.25)
        wrong = wrong[np.lexsort((-count[wrong], worker[wrong]))]
        starts = np.searchsorted(worker[wrong], np.arange(len(review.totals.volume) + 1))
        for row, code in zip(rows, listed.tolist(), strict=True):
            worst = wrong[starts[code] : starts[code + 1]][:5]
            row["mistakes"] = [
                [clipped(labels[true[k]], 80), clipped(labels[given[k]], 80), round(count[k], 1)] for k in worst
            ]
    return {"labels": [clipped(labels[code], 40) for code in order], "workers": rows}
