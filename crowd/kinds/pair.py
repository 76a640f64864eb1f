"""Which of two items is better. Each item gets a score, and each judge a sharpness, a side bias and a tie rate."""

import numpy as np

from factorgraph.models.comparisons import outcome_chances

from ..data.answers import LEFT, RIGHT, TIE, Z90, Answers, Rows, joined, picked
from ..data.arrow import named, positions, strings
from ..inspection.agreement import Agreement
from ..inspection.answer_review import AnswerReview, Columns, Scores, rank_correlation
from ..methods.answers.pairs import as_crowd, infer

__all__ = ["Review", "infer"]


class Review(AnswerReview):
    noun, axes, estimate = "comparisons", ("side_bias", "sharpness"), "score"
    meaning = (
        "A sharpness near 0 means guessing, and one below 0 a judge who prefers the worse item. "
        "A side bias above 0 favours the left item. Rank 1 is the judge who is most surely sharp."
    )

    reading = "A win counts for more against an item with a high score, and from a sharp judge."

    def labels(self) -> Columns:
        mean, group = np.where(self.known, self.truths["mean"], np.nan), self.truths["group"]
        order, reach = self.order, Z90 * np.sqrt(self.truths["variance"])
        # Equal scores share the better rank.
        new = np.append(True, (np.diff(group[order]) != 0) | (np.diff(mean[order].round(9)) != 0))
        rank = np.empty(len(order))
        rank[order] = np.flatnonzero(new)[np.cumsum(new) - 1] - np.searchsorted(group[order], group[order]) + 1
        rank = rank.astype(int) if self.known.all() else np.where(self.known, rank, np.nan)
        own = {"score": mean, "low": mean - reach, "high": mean + reach, "rank": rank, "group": group}
        return {"item": self.data.items, **own, "comparisons": self.record(self.data.rows)[1].astype(int)}

    @property
    def known(self) -> np.ndarray:
        return self.truths["group"] > 0

    @property
    def order(self) -> np.ndarray:
        """The items by group, best first."""
        return np.lexsort((-self.truths["mean"].round(9), self.truths["group"]))

    def record(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """``(items,)`` each one's wins, with a tie as half, and its comparisons."""
        item, won = np.append(rows["item"], rows["rival"]), rows["count"] * rows["outcome"] / LEFT
        each = np.append(won, rows["count"] - won), np.tile(rows["count"], 2)
        return np.bincount(item, each[0], len(self.data.items)), np.bincount(item, each[1], len(self.data.items))

    def habits(self) -> tuple[Columns, np.ndarray]:
        rows, columns = self.data.rows, self.with_intervals("sharpness", "side_bias")
        ties = np.bincount(rows["worker"], rows["count"] * (rows["outcome"] == TIE), len(self.data.workers))
        return columns | {"tie_rate": ties / self.volume}, columns["sharpness_low"]

    def chances(self, left: np.ndarray, right: np.ndarray, worker: np.ndarray) -> np.ndarray:
        """That left wins if there is no tie. An item of -1 is new, a worker of -1 is new, and one of -2 has no bias."""
        new, mean = self.fit.learned["newcomer"], np.append(self.truths["mean"], 0)
        variance = np.append(self.truths["variance"], 1)
        usual = {name: np.average(self.fit.workers[name], weights=self.volume) for name in new}
        fair = usual | {"side_bias": 0, "side_bias_variance": 0}
        own = {name: np.append(self.fit.workers[name], [fair[name], new[name]])[worker] for name in new}
        gap = mean[left] - mean[right]
        # What is not known of the judge adds to their noise.
        noise = np.sqrt(1 + own["sharpness_variance"] * gap**2 + own["side_bias_variance"])
        habits = np.array([own["sharpness"], own["side_bias"], own["margin"]]) / noise
        each = outcome_chances(gap, variance[left] + variance[right], habits)
        return each[LEFT] / (each[LEFT] + each[RIGHT])

    def doubts(self) -> tuple[Columns, np.ndarray]:
        order, variance, group = self.order, self.truths["variance"], self.truths["group"]
        # The next in rank is the closest match. An item never compared meets the middle of the largest group.
        after = np.append(np.diff(group[order]) == 0, False)
        against = np.empty_like(order)
        against[order] = np.where(after, np.roll(order, -1), np.roll(order, 1))
        against[~self.known] = order[group[order] == 1][np.count_nonzero(group == 1) // 2]
        gain = np.sqrt(variance) * (1 - np.sqrt(1 - 2 / np.pi * variance / (1 + variance + variance[against])))
        return self.labels() | {"against": named(against, self.data.items)}, gain

    def evidence(self, items: np.ndarray) -> Columns:
        given = self.data.rows
        swapped = {"item": given["rival"], "rival": given["item"], "outcome": LEFT - given["outcome"]}
        rows = joined([picked(own, items[own["item"]]) for own in (given, {**given, **swapped})])
        rival, outcome = rows["rival"], rows["outcome"]
        return (
            {"item": rows["item"]}
            | self.named(rows, "worker")
            | {
                "against": named(rival, self.data.items),
                "result": named(outcome, strings(["lost", "tie", "won"])),
                "times": rows["count"],
                "their_score": self.truths["mean"][rival],
                "sharpness": self.fit.workers["sharpness"][rows["worker"]],
            }
        )

    def scores(self, gold: Rows, scored: np.ndarray) -> Scores:
        """Spearman's correlation is averaged over the groups."""
        gold, (wins, games) = picked(gold, scored[gold["item"]]), self.record(self.data.rows)
        group, scores = self.truths["group"][gold["item"]], {}
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        for name, own in {"auto": self.truths["mean"], "win rate": wins / games.clip(1)}.items():
            each = [rank_correlation(own[gold["item"][rows]], gold["value"][rows]) for rows in members]
            each = [one for one in each if not np.isnan(one)] or [np.nan]
            scores[name] = {"items": len(group), "spearman": float(np.mean(each))}
        return scores

    def held_out(self, later: Answers) -> Scores:
        """Against comparisons that the fit never saw, without their ties."""
        rows = picked(later.rows, later.rows["outcome"] != TIE)
        left, right = (positions(later.items, self.data.items)[rows[side]] for side in ("item", "rival"))
        wins, games = self.record(self.data.rows)
        rate, scores = np.append((wins + 1) / (games + 2), 0.5), {}
        plain = rate[left] * (1 - rate[right]) / (rate[left] * (1 - rate[right]) + rate[right] * (1 - rate[left]))
        own = self.chances(left, right, positions(later.workers, self.data.workers)[rows["worker"]])
        for name, chance in {"auto": own, "win rate": plain}.items():
            chance, total = np.where(rows["outcome"] == LEFT, chance, 1 - chance), rows["count"].sum()
            each = {"accuracy": (np.sign(chance - 0.5) + 1) / 2, "log_loss": -np.log(chance)}
            scores[name] = {"comparisons": total} | {
                key: rows["count"] @ one / max(total, 1) for key, one in each.items()
            }
        return scores

    def agreement(self) -> Agreement:
        return Agreement(as_crowd(self.data)[0])
