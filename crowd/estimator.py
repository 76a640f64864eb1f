"""``aggregate`` as an estimator with crowd-kit's interface."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import pandas as pd

from .api import aggregate
from .errors import InputError
from .inspection.result_tables import confusion
from .inspection.shares import check_size
from .reading.merging.spellings import class_key
from .reading.typed_values import cell_text


class Aggregator:
    """Takes a DataFrame of ``task``, ``worker`` and ``label``. Ids and labels come back as the objects they were.

    Args:
        model: As for ``aggregate``. A number in its place is ``n_iter``, as crowd-kit's first argument is.
        n_iter, tol: The ``max_iterations`` and ``tolerance`` of a named model. ``auto`` sets its own.
        keywords: Those of ``aggregate`` that say how to run, such as ``seed``.

    Attributes:
        labels_: By task, in the order in which the tasks first appear.
        probas_: Tasks down, labels across.
        errors_: By worker and given label, the probability of that label for each true one across.
        skills_, priors_: Each worker's accuracy, and each label's share.
        result_: The whole ``Consensus``, whose items and workers are numbered in order of first appearance.
    """

    def __init__(
        self, model: Any = "auto", tol: float | None = None, *, n_iter: int | None = None, **keywords: Any
    ) -> None:
        self.model: Any = "auto" if isinstance(model, int) else model
        self.n_iter: int | None = model if isinstance(model, int) else n_iter
        self.tol, self.keywords = tol, keywords
        if by_id := keywords.keys() & {"items", "gold", "workers", "predictions", "features"}:
            raise InputError(f"Aggregator takes no {min(by_id)}: call aggregate, or for gold give fit true_labels")

    def fit(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> Aggregator:
        """``true_labels`` is gold by task."""
        task = "item" if "task" not in data and "item" in data else "task"
        if missing := [name for name in (task, "worker", "label") if name not in data]:
            raise InputError(f"the table has no column {missing[0]!r}: give it task, worker and label")
        (item, tasks), (worker, workers), (label, labels) = (
            data[name].factorize() for name in (task, "worker", "label")
        )
        if min(item.min(initial=0), worker.min(initial=0)) < 0:
            raise InputError("a task or a worker is missing: fill it in or delete the row")
        gold, spelled = None, [*map(cell_text, labels), ""]
        if true_labels is not None:
            if true_labels.index.name == "worker" or not true_labels.index.isin(tasks).any():
                raise InputError("true_labels must be gold by task, and names none of the tasks")
            gold = pd.DataFrame(
                {"item": tasks.get_indexer(true_labels.index), "label": true_labels.map(cell_text).array}
            )
            gold = gold[gold["item"] >= 0]
        self._tasks, self._workers = tasks.rename(task), workers.rename("worker")
        self._labels = {class_key(cell_text(own)): own for own in (*(() if gold is None else true_labels), *labels)}  # type: ignore[misc]
        self._labels |= dict(zip(spelled, labels, strict=False))
        table = pd.DataFrame({"item": item, "worker": worker, "label": pd.Index(spelled).take(label)})
        limits: dict[str, Any] = {} if self.model == "auto" else {"max_iterations": self.n_iter, "tolerance": self.tol}
        self.result_ = aggregate(
            table, gold=gold, model=self.model, kind="label", repeats="share", **limits | self.keywords
        )
        for name in ("labels_", "probas_", "errors_", "skills_", "priors_"):
            vars(self).pop(name, None)
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.Series:
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.DataFrame:
        return self.fit(data, true_labels).probas_

    @cached_property
    def labels_(self) -> pd.Series:
        labels = self._fitted.labels["label"].dropna()
        return pd.Series(self._as_given(labels).array, self._tasks[labels.index], name="agg_label")

    @cached_property
    def probas_(self) -> pd.DataFrame:
        soft = self._fitted.soft_labels.dropna()
        return soft.set_axis(self._tasks[soft.index]).set_axis(self._as_given(soft.columns), axis=1)

    @cached_property
    def errors_(self) -> pd.DataFrame:
        result = self._fitted
        cells = result._frame(confusion(result.review)).set_index(["worker", "given_label", "true_label"])
        check_size(len(cells.index.droplevel(2).unique()), len(result.review.data.labels))
        table = cells["probability"].unstack(fill_value=0.0)
        worker, given = (table.index.get_level_values(level) for level in (0, 1))
        index = pd.MultiIndex.from_arrays([self._workers[worker], self._as_given(given)])
        return table.set_axis(index).set_axis(self._as_given(table.columns).rename(None), axis=1)

    @cached_property
    def skills_(self) -> pd.Series:
        accuracy = self._fitted.workers["accuracy"]
        return accuracy.set_axis(self._workers[accuracy.index]).rename("skill")

    @cached_property
    def priors_(self) -> pd.Series:
        return self.probas_.mean().rename("prior")

    @property
    def _fitted(self) -> Any:
        if not hasattr(self, "result_"):
            raise AttributeError("this Aggregator has not been fitted: call fit first")
        return self.result_

    def _as_given(self, names: Any) -> pd.Index:
        codes, distinct = pd.factorize(names)
        given = [self._labels.get(own, self._labels.get(class_key(own), own)) for own in distinct]
        return pd.Index(given, name="label", tupleize_cols=False).take(codes)
