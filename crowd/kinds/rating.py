"""A number on a scale, or a free one. Each worker has a bias, a scale and a noise."""

from functools import partial

import numpy as np
import pyarrow as pa

from factorgraph.models.crowd import Crowd

from ..data.answers import Z90, Rows, picked
from ..inspection.agreement import Agreement
from ..inspection.answer_review import AnswerReview, Columns, Scores, rank_correlation
from ..inspection.shares import Measured
from ..methods.answers.rating_gold import signs_of_picking
from ..methods.answers.ratings import infer, on_scale, shares, weighted

__all__ = ["Review", "infer"]


class Review(AnswerReview):
    noun, axes, estimate = "ratings", ("bias", "noise"), "label"
    meaning = (
        "Bias is how far above the average worker someone rates. A scale over 1 spreads the ratings more widely. "
        "Noise is the usual size of what is left. Rank 1 tells the most about an item."
    )

    reading = (
        "Corrected is the rating without the worker's usual bias, and share is its part in the result. "
        "A wild rating is far from the others, and was set aside."
    )

    def labels(self) -> Columns:
        own = {"label": self.truths["mean"], "low": self.truths["low"], "high": self.truths["high"]}
        return {"item": self.data.items, **own, "workers": self.judged}

    def measured(self, gold: Rows | None, labels: pa.Array) -> Measured:
        guess = self.truths["unaided"]
        gold = (
            picked(gold, ~np.isnan(guess[gold["item"]])) if gold else {"item": np.zeros(0, int), "value": np.zeros(0)}
        )
        item, value, rated = gold["item"], gold["value"], guess[~np.isnan(guess)]
        noise = np.nanmean((self.truths["high"] - self.truths["low"]) ** 2) / (2 * Z90) ** 2
        signs = partial(signs_of_picking, guess[item], rated, value - guess[item], noise)
        return Measured(guess[:, None], self.truths["mean"][:, None], None, item, value[:, None], signs)

    def habits(self) -> tuple[Columns, np.ndarray]:
        own = self.fit.workers
        columns = self.with_intervals("bias", "scale") | {"noise": own["noise"], "wild": own["wild"]}
        return columns, own["scale"] / own["noise"] * self.fit.learned["newcomer"]["noise"]

    def doubts(self) -> tuple[Columns, np.ndarray]:
        variance, noise = self.truths["variance"], self.fit.learned["newcomer"]["noise"]
        narrowed = np.sqrt(variance) - np.sqrt(variance * noise**2 / (variance + noise**2))
        # A worker who is far from the others shows that this item is harder than its interval says.
        logs = self.fit.learned["logs"]
        rows, mean = (
            on_scale(picked(self.data.rows, self.truths["kept"]), logs),
            on_scale({"value": self.truths["mean"]}, logs),
        )
        squares = np.bincount(rows["item"], (rows["value"] - mean["value"][rows["item"]]) ** 2, len(variance))
        split = np.sqrt((squares / noise**2 + 3) / (np.bincount(rows["item"], minlength=len(variance)) + 2))
        return self.labels(), np.where(np.isnan(variance), np.inf, narrowed * split)

    def evidence(self, items: np.ndarray) -> Columns:
        own, centre = items[self.data.rows["item"]], self.fit.learned["centre"]
        rows, kept = picked(self.data.rows, own), self.truths["kept"][own]
        scale, precision = shares(
            weighted(picked(rows, kept), self.fit.workers["voice"], self.data.repeats), self.fit.workers
        )
        share, corrected = np.zeros(len(kept)), np.full(len(kept), np.nan)
        share[kept] = scale**2 * precision / np.bincount(rows["item"][kept], scale**2 * precision)[rows["item"][kept]]
        value = on_scale(rows, self.fit.learned["logs"])["value"]
        corrected[kept] = centre + (value - centre - self.fit.workers["bias"][rows["worker"]])[kept] / scale
        corrected = np.exp(corrected) if self.fit.learned["logs"] else corrected
        return (
            {"item": rows["item"]}
            | self.named(rows, "worker")
            | {
                "given": rows["value"],
                "corrected": corrected,
                "share": share,
                "wild": ~kept,
            }
        )

    def scores(self, gold: Rows, scored: np.ndarray) -> Scores:
        rows, gold = self.data.rows, picked(gold, (scored & ~np.isnan(self.truths["mean"]))[gold["item"]])
        item, truth = gold["item"], gold["value"]
        plain = (
            np.bincount(rows["item"], rows["value"] * rows["count"])[item]
            / np.bincount(rows["item"], rows["count"])[item]
        )
        scores = {
            name: {
                "items": len(item),
                "rmse": np.sqrt(np.mean((own - truth) ** 2)),
                "mae": np.mean(np.abs(own - truth)),
                "spearman": rank_correlation(own, truth),
            }
            for name, own in {"auto": self.truths["mean"][item], "mean": plain}.items()
        }
        scores["auto"]["coverage"] = np.mean((self.truths["low"][item] <= truth) & (truth <= self.truths["high"][item]))
        return scores

    def agreement(self) -> Agreement:
        """Without the wild ratings."""
        rows, data = picked(self.data.rows, self.truths["kept"]), self.data
        values, label = np.unique(rows["value"], return_inverse=True)
        weight = weighted(rows, np.arange(len(data.workers)), data.repeats)["weight"]
        sizes = len(data.items), len(data.workers), len(values)
        return Agreement(Crowd(rows["item"], rows["worker"], label, *sizes, weight), values)
