"""Results as DataFrames, and as a notebook shows them. pandas loads late, since the command line writes without it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ..data.answers import Answers
from ..data.arrow import named, positions, strings
from ..data.dataset import Dataset
from ..errors import InputError
from .agreement import Agreement, alike

if TYPE_CHECKING:
    import pandas as pd

ROLES = {"true_label": "label", "given_label": "label", "gold": "label", "crowd_label": "label", "against": "item"}
ROLES |= {"other": "worker"}


class Tabulated(ABC):
    """What results of every kind of answer share. ``names`` is the data set whose codes they use."""

    labels: Any
    workers: Any

    def __init__(self, names: Dataset | Answers) -> None:
        self._names = names

    @abstractmethod
    def describe(self) -> list[str]:
        """What was read and what was run, in plain lines."""

    @property
    @abstractmethod
    def _agreement(self) -> tuple[Agreement, str, bool]:
        """The judgments as labels, the level that suits them, and whether they are known to be on a scale."""

    def agreement(
        self, level: str | None = None, measure: str = "alpha", workers: Iterable[object] | None = None
    ) -> float:
        """Krippendorff's "alpha", or the kappa of "fleiss" or "cohen", among all the workers or some.

        Alpha's ``level`` is "nominal", "ordinal" or "interval". By default it is the last for ratings, else the first.
        """
        own, usual, _ = self._agreement
        if workers is not None:
            own = own.among([code_of(worker, self._names.workers, "worker") for worker in workers])
        return own.measure(measure, level or (usual if measure == "alpha" else "nominal"))

    def agreements(self) -> pd.Series:
        """Every measure of agreement that applies, by its name."""
        import pandas as pd

        own, _, scale = self._agreement
        return pd.Series(own.each(scale), name="agreement").rename_axis("measure")

    def alike(self) -> pd.DataFrame:
        """Pairs of workers who answer alike: their shared ``items``, their ``agreement``, and that ``with_others``."""
        columns: dict[str, Any] = alike(self._agreement[0].crowd)
        return self._frame(columns | {side: named(columns[side], self._names.workers) for side in ("worker", "other")})

    def __repr__(self) -> str:
        return "\n".join(self.describe())

    def _repr_html_(self) -> str:
        from html import escape

        lines = "".join(f"<p>{escape(line)}</p>" for line in self.describe())
        shown = self.labels.head(5), self.workers.sort_values("rank").head(5)
        # The classes keep MathJax from typesetting users' text.
        body = lines + "".join(table.to_html(float_format="{:.3f}".format) for table in shown)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _items_among(self, names: Iterable[pa.Array]) -> pd.Series:
        """The items that a batch names, as the tables have them."""
        asked = np.unique(positions(pa.concat_arrays([strings([]), *names]), self._names.items))
        return self._frame({"item": named(asked, self._names.items)})["item"]

    def _wide(self, values: np.ndarray, labels: pa.Array) -> pd.DataFrame:
        """``(items, labels)`` numbers."""
        import pandas as pd

        names = {"item": self._names.items, "label": labels}
        return pd.DataFrame(values, *(self._frame({role: own}, role).index for role, own in names.items()))

    def _frame(self, columns: Iterable[pa.RecordBatch] | dict[str, Any], index: str | None = None) -> pd.DataFrame:
        """Columns as a DataFrame. Ids and labels that came as whole numbers or booleans are so again."""
        table = pa.table(columns) if isinstance(columns, dict) else pa.Table.from_batches(list(columns))
        for at, field in enumerate(table.schema):
            column = table.column(at)
            if pa.types.is_dictionary(field.type):
                column = pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], field.type.value_type)
            if (role := ROLES.get(field.name, field.name)) in self._names.integers:
                boolean = getattr(self._names, f"{role}s")[0].as_py() in ("True", "False")
                # Gold may name a label that is no number.
                with suppress(pa.ArrowInvalid):
                    column = column.cast(pa.bool_() if boolean else pa.int64())
            table = table.set_column(at, field.name, column)
        result = table.to_pandas(integer_object_nulls=True)
        return result if index is None else result.set_index(index)


def code_of(name: object, names: pa.Array | None, kind: str) -> int:
    """The code of an id or a topic."""
    code = -1 if names is None else int(positions(strings([str(name)]), names)[0])
    if code < 0:
        examples = "none" if names is None else ", ".join(map(repr, names[:3].to_pylist())) + ", ..." * (len(names) > 3)
        raise InputError(f"there is no {kind} {name!r}: this result has {examples}")
    return code
