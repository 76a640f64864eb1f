"""What a user can ask of a result, as DataFrames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from factorgraph.partitions import cached_property
from factorgraph.tables import beta_interval

from ..data.arrow import named, numbers_in, strings, take
from ..errors import InputError
from . import evidence, proportions, queue, result_tables
from .agreement import Agreement
from .decisions import Decisive
from .frames import code_of
from .review import Review
from .scores import mark
from .shares import Measured
from .summary import in_words, summarise

if TYPE_CHECKING:
    import pandas as pd


class Inspector(Decisive):
    def __init__(self, review: Review) -> None:
        super().__init__(review.data)
        self.review: Review = review

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By item: ``label``, ``confidence``, whether another label is in a ``tie``, and how many ``workers``."""
        return self._frame(result_tables.labels(self.review), "item")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Rows of ``item``, ``label`` and ``probability``."""
        return self._frame(result_tables.probabilities(self.review))

    @cached_property
    def soft_labels(self) -> pd.DataFrame:
        """Items down, classes across. An item that nothing bears on has NaN."""
        chances, order = proportions.listed(self.review, self.review.fit.truth)
        return self._wide(np.where(self.review.informed[:, None], chances, np.nan), take(self.review.labels, order))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """By worker: ``judgments``, ``accuracy`` with its 90% interval, ``rank``, ``information`` and ``profile``."""
        return self._frame(result_tables.workers(self.review), "worker")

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
        data, chosen = self.review.data, np.ones(len(self.review.data.item), bool)
        if values not in ("probability", "count", "low", "high"):
            raise InputError(f"values is {values!r}: use 'probability', 'count', 'low' or 'high'")
        code = None if worker is None else code_of(worker, data.workers, "worker")
        if code is not None:
            chosen &= data.worker == code
        if group is not None:
            chosen &= self._groups()[data.worker] == group
        if topic is not None:
            wanted = code_of(topic, data.topics, "topic")
            chosen &= np.asarray(data.topic)[data.item] == wanted
        order, counts, pseudo = self.review.matrix(
            np.flatnonzero(chosen), code if topic is None and group is None else None
        )
        if values in ("low", "high"):
            matrix = beta_interval(pseudo)[values == "high"]
        else:
            matrix = counts if values == "count" else pseudo / pseudo.sum(axis=1, keepdims=True)
        import pandas as pd

        labels = self._frame({"label": named(order, data.labels)}, "label").index
        return pd.DataFrame(matrix, labels.rename("true_label"), labels.rename("given_label"))

    def mistakes(self, worker: object = None, top: int = 10) -> pd.DataFrame:
        """The commonest mistakes of a worker, or of everyone."""
        data, code = self.review.data, None if worker is None else code_of(worker, self.review.data.workers, "worker")
        worker_of, true, given, _, count = self.review.mistakes()
        own, size = slice(None) if code is None else worker_of == code, len(data.labels)
        pairs, pair = np.unique(true[own] * np.int64(size) + given[own], return_inverse=True)
        totals, (true, given) = np.bincount(pair, count[own]), np.divmod(pairs, size)
        order = np.argsort(-totals, kind="stable")
        order = order[totals[order] >= 0.25][:top]
        columns = {"true_label": named(true[order], data.labels), "given_label": named(given[order], data.labels)}
        return self._frame({**columns, "count": totals[order]})

    def by_topic(self) -> pd.DataFrame:
        """Each worker's accuracy on each topic."""
        data = self.review.data
        if data.topic is None or data.topics is None:
            raise InputError("there are no topics: give items with a column topic")
        pairs, owner = np.unique(data.worker * np.int64(len(data.topics)) + data.topic[data.item], return_inverse=True)
        worker, topic = np.divmod(pairs, len(data.topics))
        names = {"worker": named(worker, data.workers), "topic": named(topic, data.topics)}
        return self._frame(names | self._accuracies(owner, len(pairs))).set_index(["worker", "topic"])

    def by_group(self) -> pd.DataFrame:
        """The size and accuracy of each group of workers."""
        groups, member_of, sizes = np.unique(self._groups(), return_inverse=True, return_counts=True)
        accuracies = self._accuracies(member_of[self.review.data.worker], len(groups))
        return self._frame({"group": groups, "workers": sizes, **accuracies}, "group")

    def telling_words(self, top: int = 10) -> pd.DataFrame:
        """Each class's most telling words, with their log probability in it and its excess over the other classes."""
        if self.review.fit.words is None or self.review.fit.word_counts is None:
            raise InputError(
                "this fit read no words: give items with a column text, and use the model auto or bccwords"
            )
        words = self.review.fit.words
        counts = self.review.fit.word_counts[:, : len(words)]
        rates, others = (
            part / part.sum(axis=1, keepdims=True) for part in (counts, counts.sum(axis=0) - counts + 1e-9)
        )
        log_ratio, order = np.log(rates / others), self.review.class_order
        # The z-score of Monroe et al. 2008, which keeps a rare word from leading by chance.
        strength = log_ratio / np.sqrt(1 / counts + 1 / (counts.sum(axis=0) - counts + 1e-9))
        word = np.argsort(-strength[order], axis=1, kind="stable")[:, :top]
        label = np.repeat(order, word.shape[1])
        columns = {"label": named(label, self.review.data.labels), "word": named(word.ravel(), strings(words))}
        cell = label, word.ravel()
        return self._frame({**columns, "log_probability": np.log(rates[cell]), "log_ratio": log_ratio[cell]})

    def queue(self, count: int | None = 100, ask: int = 3) -> pd.DataFrame:
        """The items that one more judgment would help most, with the best workers to ``ask``. None lists them all."""
        data, gain = self.review.data, queue.gains(self.review)
        items = np.argsort(-gain.round(12), kind="stable")
        items = (items if data.gold is None else items[data.gold[items] < 0])[:count]
        columns = {
            "item": named(items, data.items),
            "label": named(self.review.choice.label[items], self.review.labels),
        }
        columns |= {
            "confidence": self.review.choice.confidence[items],
            "workers": self.review.judged[items],
            "gain": gain[items],
        }
        result = self._frame(columns, "item")
        if ask:
            workers = self._frame({"worker": data.workers})["worker"].to_numpy()
            result["ask"] = [workers[best].tolist() for best in queue.best_to_ask(self.review, items, ask)]
        return result

    def doubtful_gold(self, confidence: float = 0.9) -> pd.DataFrame:
        """Gold labels that the judgments contradict with at least this confidence."""
        data, (item, label, chance) = self.review.data, evidence.crowd_against_gold(self.review)
        order = np.argsort(-chance, kind="stable")[: int((chance >= confidence).sum())]
        gold = item[order] if data.gold is None else data.gold[item[order]]
        columns = {"item": named(item[order], data.items), "gold": named(gold, data.labels)}
        columns |= {"crowd_label": named(label[order], data.labels), "confidence": chance[order]}
        return self._frame({**columns, "workers": self.review.judged[item[order]]}, "item")

    def explain(self, item: object) -> pd.DataFrame:
        """How the evidence splits the log odds of the item's label against the runner-up. ``attrs`` names both."""
        data = self.review.data
        code = code_of(item, data.items, "item")
        if not self.review.informed[code]:
            raise InputError(f"item {item!r} has no judgment, and so no label to explain")
        rival, columns = evidence.explain(self.review, np.array([code]))
        log_odds, _ = columns["log_odds"], columns.pop("item")
        sizes = np.isinf(log_odds) * 1.0 if np.isinf(log_odds).any() else log_odds
        result = self._frame(columns | {"share": sizes / max(np.abs(sizes).sum(), 1e-300)})
        result = result.sort_values("log_odds", ascending=False, kind="stable", ignore_index=True)
        sides = named(np.append(self.review.choice.label[code], rival), self.review.labels).to_pylist()
        result.attrs.update(zip(("label", "against"), sides, strict=True))
        return result

    @cached_property
    def _agreement(self) -> tuple[Agreement, str, bool]:
        review, labels = self.review, self.review.fit.data.merged.labels
        values = numbers_in(labels)
        if review.fit.recipe.order or np.isnan(numbers_in(review.data.labels)).any():
            values = review.places(labels)  # type: ignore[assignment]
        return Agreement(review.everyone, values), "nominal", review.fit.order is not None

    def evaluate(self, gold: Any) -> pd.DataFrame:
        """Accuracy, average recall, log-loss and calibration error, beside voting's, on gold that the fit never saw."""
        import pandas as pd

        own, voting, notes = mark(self.review, gold)
        table = pd.DataFrame([own.scores(), voting.scores()], [self.review.fit.recipe.model, "voting"])
        table.attrs["notes"] = notes
        return table

    def describe(self) -> list[str]:
        """What was read and what was run, in plain lines."""
        return in_words(self.summary)

    def _measured(self, gold: Any) -> tuple[Measured, list[str]]:
        return proportions.measured(self.review, gold)

    def _groups(self) -> np.ndarray:
        if self.review.fit.groups is None:
            raise InputError("this fit has no worker groups: use the model ctm-lsg")
        return self.review.fit.groups.argmax(axis=1)

    def _accuracies(self, owner: np.ndarray, owners: int) -> dict[str, np.ndarray]:
        mean, low, high = self.review.checked(owner, owners)[0]
        judgments = np.rint(np.bincount(owner, self.review.data.weight, owners)).astype(int)
        return {"judgments": judgments, "accuracy": mean, "accuracy_low": low, "accuracy_high": high}
