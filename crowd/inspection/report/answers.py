"""The page about ratings, options, comparisons or spans."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..answer_plots import AnswerPlots
from ..answer_review import AnswerReview
from ..frames import Tabulated
from . import clipped, filled, picture

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 1000


def render(result: Tabulated, review: AnswerReview, queue: pd.DataFrame, scores: pd.DataFrame | None) -> str:
    """Users' text reaches the page only through Jinja's escaping."""
    plots, labels = AnswerPlots(review), result.labels
    return filled(
        "answers.html",
        lines=result.describe(),
        sizes={"items": len(review.data.items), review.noun: int(review.volume.sum()), "workers": len(review.rank)},
        alpha=result.agreement(),
        meaning=review.meaning,
        pictures={"items": picture(plots.items, 7, plots.height), "workers": picture(plots.workers, 7, 4)},
        scores=None if scores is None else _listed(scores.rename_axis("")),
        notes=[] if scores is None else scores.attrs["notes"],
        labels=_listed(labels.sort_values(["group", "rank"]) if "rank" in labels else labels),
        workers=_listed(result.workers.sort_values("rank")),
        doubtful=_listed(queue.drop(columns="gain")),
    )


def _listed(table: pd.DataFrame) -> dict[str, object]:
    """The first rows as text, beside the headings and whether each column holds numbers."""
    shown = table.head(MOST_ROWS).reset_index(drop=table.index.name is None)
    numeric = [dtype.kind in "fi" and name not in ("item", "worker") for name, dtype in shown.dtypes.items()]
    rows = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
    return {
        "headings": [name.replace("_", " ") for name in shown],
        "numeric": numeric,
        "rows": rows,
        "size": len(table),
    }


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            ""
            if value != value
            else f"{value:,.0f}"
            if abs(value) >= 1000
            else f"{value:#.3g}"
            if 0 < abs(value) < 0.001
            else f"{value:.3f}"
        )
    return clipped(", ".join(map(str, value)) if isinstance(value, list) else value)
