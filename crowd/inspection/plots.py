"""Pictures of a result. Users' text is drawn as it is, never as mathematics."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ..errors import InputError
from .inspector import Inspector
from .scores import mark

if TYPE_CHECKING:
    import pandas as pd

MOST_LABELS = 20
MOST_WORKERS = 1500
COLOURS = {"reliable": "#2a7f62", "leans": "#c98a00", "random": "#c0392b", "always": "#7b4fa3", "inverted": "#222222"}
COLOURS |= {"lenient": "#e377c2", "strict": "#17a5b8", "stray": "#8c564b"}
PLAIN = "#5b84b1"


@dataclass(frozen=True)
class Plots:
    """``result.plot``. Each method draws on ``ax`` or on a new figure, and returns the axes."""

    result: Inspector

    def confusion(self, worker: object = None, ax: Axes | None = None, **subset: Any) -> Axes:
        """A worker's matrix, or the whole crowd's, or with ``topic=`` or ``group=`` that one's."""
        matrix = self._matrix(worker, **subset)
        side = 2.6 + 0.33 * len(matrix)
        ax = ax or new_axes(side + 0.4, side)[0]
        _heatmap(ax, matrix, numbers=len(matrix) <= 12)
        ax.set(xlabel="given label", ylabel="true label")
        title = ["All workers" if worker is None else short(worker), *(f"{k} {v}" for k, v in subset.items())]
        ax.set_title(", ".join(title), parse_math=False)
        return ax

    def workers(self, workers: Iterable[object] | None = None, columns: int = 4) -> np.ndarray:
        """A grid of matrices: of these workers, or of the twelve busiest, best first."""
        table = self.result.workers
        chosen = list(table.nlargest(12, "judgments").sort_values("rank").index if workers is None else workers)
        axes = new_axes(2.7 * min(columns, len(chosen)), 2.8 * -(-len(chosen) // columns), len(chosen), columns)
        for ax, worker in zip(axes, chosen, strict=True):
            matrix, row = self._matrix(worker), table[table.index.astype(str) == str(worker)].iloc[0]
            _heatmap(ax, matrix, numbers=len(matrix) <= 5, size=7)
            caption = f"{short(worker)}: {row['accuracy']:.0%} of {row['judgments']:,}\n{short(row['profile'], 30)}"
            ax.set_title(caption, size=9, parse_math=False)
        axes[0].figure.supxlabel("given label")
        axes[0].figure.supylabel("true label")
        return axes

    def accuracy(self, ax: Axes | None = None) -> Axes:
        """Accuracy against volume, with 90% intervals. Of very many workers, an even sample by volume."""
        everyone, ax = self.result.workers.sort_values("judgments", ascending=False), ax or new_axes(7, 4)[0]
        table = everyone.iloc[:: len(everyone) // MOST_WORKERS + 1]
        kinds, faint = table["profile"].str.split(" ").str[0], min(0.5, 60 / len(table) + 0.05)
        for kind, colour in {"": PLAIN, **COLOURS}.items():
            if len(rows := table[kinds == kind]):
                volume = rows["judgments"].clip(lower=1)
                ax.vlines(volume, rows["accuracy_low"], rows["accuracy_high"], colour, alpha=faint, linewidth=1)
                ax.scatter(
                    volume, rows["accuracy"], 12, colour, label=kind or "no clear profile", linewidths=0, zorder=3
                )
        sample = f" ({len(table):,} of {len(everyone):,} workers)" * (len(table) < len(everyone))
        ax.set(xscale="log", xlabel="judgments" + sample, ylabel="accuracy, with 90% interval", ylim=(0, 1.02))
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(ax.get_xlim())) < 2.5 else (1,)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=5,
            frameon=False,
            fontsize=8,
            columnspacing=0.6,
            handletextpad=0,
        )
        return ax

    def words(self, top: int = 8) -> np.ndarray:
        """Each class's most telling words."""
        classes = list(self.result.telling_words(top).groupby("label", sort=False))[:MOST_LABELS]
        axes = new_axes(2.3 * min(5, len(classes)), (0.9 + 0.22 * top) * -(-len(classes) // 5), len(classes), 5)
        for ax, (label, rows) in zip(axes, classes, strict=True):
            rows = rows.sort_values("log_ratio", ascending=False)
            ax.barh(range(len(rows)), rows["log_ratio"], color=PLAIN)
            ax.set_yticks(range(len(rows)), map(short, rows["word"]), parse_math=False)
            ax.invert_yaxis()
            ax.set_title(short(label), parse_math=False)
        axes[0].figure.supxlabel("log of the word's rate in the class over its rate in the others", size=10)
        return axes

    def convergence(self, ax: Axes | None = None) -> Axes:
        """How far the tables moved in each pass."""
        changes = self.result.summary.get("changes")
        if not changes:
            raise InputError("this fit has no passes to draw: only message passing has them")
        ax = ax or new_axes(5, 3.2)[0]
        ax.semilogy(np.arange(1, len(changes) + 1), np.maximum(changes, 1e-17), color=PLAIN)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="pass", ylabel="largest change in a table row")
        return ax

    def reliability(self, gold: Any, ax: Axes | None = None) -> Axes:
        """Accuracy against confidence on gold that the fit never saw, beside voting. Areas show numbers of items."""
        own, voting, _ = mark(self.result.review, gold)
        return reliability({self.result.summary["model"]: own, "voting": voting}, ax)

    def _matrix(self, worker: object, **subset: Any) -> pd.DataFrame:
        """Of very many labels, those with the most mistakes."""
        matrix = self.result.confusion(worker, **subset)
        if len(matrix) <= MOST_LABELS:
            return matrix
        counts = self.result.confusion(worker, "count", **subset).to_numpy()
        wrong = counts - np.diag(np.diag(counts))
        kept = np.sort(np.argsort(-(wrong.max(axis=0) + wrong.max(axis=1)), kind="stable")[:MOST_LABELS])
        return matrix.iloc[kept, kept]


def reliability(marks: dict[str, Any], ax: Axes | None = None) -> Axes:
    """A reliability diagram with a line for each name's ``Marks``."""
    ax = ax or new_axes(4.4, 4.2)[0]
    ax.plot([0, 1], [0, 1], color="0.75", linewidth=1)
    for (name, own), colour in zip(marks.items(), ["#2a7f62", "0.5", "#c0392b", "#c98a00"], strict=False):
        items, confidence, accuracy = own.reliability()
        shown = items >= min(5, items.max())
        ax.plot(confidence[shown], accuracy[shown], color=colour, label=name)
        ax.scatter(confidence[shown], accuracy[shown], 8 + 250 * items[shown] / items.sum(), colour, zorder=3)
    ax.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1.04), ylim=(0, 1.04), aspect="equal")
    ax.legend(loc="upper left", frameon=False)
    return ax


def new_axes(width: float, height: float, count: int = 1, columns: int = 1) -> np.ndarray:
    import matplotlib.pyplot as plt

    figure, columns = plt.figure(figsize=(width, height), layout="constrained"), min(columns, count)
    return np.array([figure.add_subplot(-(-count // columns), columns, place + 1) for place in range(count)])


def _heatmap(ax: Axes, matrix: pd.DataFrame, numbers: bool, size: int = 9) -> None:
    values, names = matrix.to_numpy(), [short(label) for label in matrix.index]
    ax.imshow(values, cmap="Blues", vmin=0, vmax=1)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if max(map(len, names), default=0) > 2 else {}
    places: Sequence[int] = range(len(names))
    ax.set_xticks(places, names, size=size, parse_math=False, **slanted)
    ax.set_yticks(places, names, size=size, parse_math=False)
    for (row, column), value in np.ndenumerate(values if numbers else np.zeros((0, 0))):
        ax.text(
            column, row, f"{value:.2f}", ha="center", va="center", size=size - 1, color="w" if value > 0.55 else "k"
        )


def short(text: object, width: int = 22) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"
