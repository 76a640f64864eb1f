"""Pictures of ratings, options, comparisons and spans. Users' text is drawn as it is, never as mathematics."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .answer_review import AnswerReview
from .plots import COLOURS, MOST_WORKERS, PLAIN, new_axes, short

NAMED_ITEMS, MOST_ITEMS, NAMED_WORKERS, MOST_LABELS = 40, 400, 12, 20


@dataclass(frozen=True)
class AnswerPlots:
    """``result.plot``. Each method draws on ``ax`` or on a new figure, and returns the axes."""

    review: AnswerReview

    def items(self, ax: Axes | None = None) -> Axes:
        """Ratings or scores in order, with their intervals. For options and spans, how often each label applies."""
        ax = ax or new_axes(7, self.height)[0]
        return self._intervals(ax, self.review.estimate) if self.review.estimate else self._totals(ax)

    @property
    def height(self) -> float:
        """The inches that ``items`` needs."""
        rows = len(self.review.data.items) if self.review.estimate else min(len(self.review.data.labels), MOST_LABELS)
        return max(2.5, 1 + 0.2 * rows) if rows <= NAMED_ITEMS else 4

    def workers(self, ax: Axes | None = None) -> Axes:
        """The two figures that say most about how each worker errs. Areas show judgments, and the busiest are drawn."""
        table, (across, up), ax = self.review.workers(), self.review.axes, ax or new_axes(7, 4)[0]
        shown = np.argsort(-table["judgments"], kind="stable")[:MOST_WORKERS]
        x, y, volume = (table[name][shown] for name in (across, up, "judgments"))
        ax.scatter(x, y, 10 + 150 * volume / volume.max(), PLAIN, alpha=0.6, linewidths=0)
        for code, at in zip(
            shown.tolist() if len(shown) <= NAMED_WORKERS else (), zip(x, y, strict=True), strict=False
        ):
            ax.annotate(short(table["worker"][code]), at, (7, 3), textcoords="offset points", size=8, parse_math=False)
        sample = f" ({len(shown):,} of {len(table['rank']):,} workers)" * (len(shown) < len(table["rank"]))
        ax.set(xlabel=across.replace("_", " ") + sample, ylabel=up)
        ax.margins(0.12)
        return ax

    def _intervals(self, ax: Axes, name: str) -> Axes:
        table = self.review.labels()
        group = table.get("group", np.ones(len(table[name]), int))
        known = np.flatnonzero(~np.isnan(table[name]) & (group == 1))
        order = known[np.argsort(-table[name][known], kind="stable")]
        place = np.unique(np.linspace(0, len(order) - 1, MOST_ITEMS).round().astype(int))
        shown = order[place]
        ax.hlines(place + 1, table["low"][shown], table["high"][shown], PLAIN, alpha=0.5, linewidth=1.2)
        ax.scatter(table[name][shown], place + 1, 16 if len(order) <= NAMED_ITEMS else 3, COLOURS["reliable"], zorder=3)
        if len(order) <= NAMED_ITEMS:
            ax.set_yticks(place + 1, [short(table["item"][code]) for code in shown.tolist()], size=8, parse_math=False)
        else:
            ax.set_ylabel("items, in order" + f" ({len(shown):,} of {len(order):,} drawn)" * (len(shown) < len(order)))
        among = f", in the largest of {group.max():,} groups" * bool(group.max() > 1)
        ax.set_xlabel(f"{'rating' if name == 'label' else name}, with 90% interval{among}")
        ax.invert_yaxis()
        return ax

    def _totals(self, ax: Axes) -> Axes:
        truths, labels = self.review.truths, self.review.data.labels
        chance, left = truths["probability"], np.zeros(min(len(labels), MOST_LABELS))
        bands = {"at least 90% sure": chance >= 0.9, "50% to 90%": (chance >= 0.5) & (chance < 0.9)}
        bands["20% to 50%"] = (chance >= 0.2) & (chance < 0.5)
        order = np.argsort(-np.bincount(truths["label"], chance, len(labels)), kind="stable")[:MOST_LABELS]
        for (band, rows), colour in zip(bands.items(), (COLOURS["reliable"], PLAIN, "0.8"), strict=True):
            counts = np.bincount(truths["label"][rows], minlength=len(labels))[order]
            ax.barh(range(len(order)), counts, left=left, color=colour, label=band)
            left = left + counts
        ax.set_yticks(range(len(order)), [short(labels[code]) for code in order.tolist()], size=8, parse_math=False)
        ax.set_xlabel(
            "times it applies" + f" (the commonest {len(order)} of {len(labels):,})" * (len(order) < len(labels))
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=8)
        ax.invert_yaxis()
        return ax
