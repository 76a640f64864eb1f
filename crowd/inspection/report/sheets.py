"""A result's columns as the report shows them. Every figure is rounded here, once, and the script only places text."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.arrow import combined, scalar, strings, take, to_numpy
from ..answer_review import Columns

TITLES = {
    "confidence": "Sure",
    "probability": "Chance",
    "given_label": "Said",
    "given": "Said",
    "true_label": "True label",
    "log_odds": "Pull",
    "information": "Bits",
    "gold_judgments": "Gold seen",
    "gold_accuracy": "Right on gold",
    "attribute": "Team",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "rmse": "RMSE",
    "mae": "MAE",
}
PERCENT = {"confidence", "probability", "accuracy", "gold_accuracy", "precision", "recall", "f1", "macro_f1", "share"}
PERCENT |= {
    "tie_rate",
    "agreement",
    "with_others",
    "average_recall",
    "coverage",
    "calibration_error",
    "least_sure",
    "right",
}
AS_GIVEN = {"given", "rank"}


@dataclass(frozen=True, eq=False)
class Cells:
    """A column in which row ``i`` shows ``texts[codes[i]]``. Sorting the codes sorts the figures.

    Attributes:
        style: "text", "number", "bar" or "heat", or "more" for a column that shows only in an opened row.
        marks: For each text, a bar's start and end, or a shade, in hundredths.
    """

    title: str
    codes: np.ndarray
    texts: pa.Array
    style: str = "text"
    marks: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> Cells:
        """Some rows, with only their own texts."""
        used = np.flatnonzero(held := np.bincount(self.codes[rows], minlength=len(self.texts)) > 0)
        codes = (np.cumsum(held) - 1)[self.codes[rows]]
        return replace(
            self, codes=codes, texts=take(self.texts, used), marks=None if self.marks is None else self.marks[used]
        )

    def shown(self) -> list[tuple[str, Any]]:
        """Each row's text and mark."""
        marks = [None] * len(self.codes) if self.marks is None else self.marks[self.codes].tolist()
        return list(zip(take(self.texts, self.codes).to_pylist(), marks, strict=True))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table. Where it is a detail of another's rows, each of its own rows has an ``owner`` among those."""

    title: str
    columns: list[Cells]
    notes: list[str] = field(default_factory=list)
    owner: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.columns[0].codes)

    def __getitem__(self, rows: np.ndarray) -> Sheet:
        return replace(
            self, columns=[own[rows] for own in self.columns], owner=None if self.owner is None else self.owner[rows]
        )

    def head(self, most: int) -> Sheet:
        """The first rows, with a note if those are not all."""
        note = [f"These are the first {most:,} of {len(self):,}."] * (len(self) > most)
        return replace(self[np.arange(min(most, len(self)))], notes=[*note, *self.notes])

    def rows(self) -> list[tuple[tuple[str, Any], ...]]:
        return list(zip(*(own.shown() for own in self.columns), strict=True))


def sheet(title: str, table: Any, *notes: str, owner: np.ndarray | None = None, **titles: str) -> Sheet:
    """From ``Columns`` or a DataFrame. An interval's ``x_low`` and ``x_high`` become one column with a bar."""
    table, columns = _columns(table), []
    for name, values in table.items():
        heading = titles.get(name) or TITLES.get(name) or name.replace("_", " ").capitalize()
        if name.endswith("low") and (stem := name.removesuffix("low")) + "high" in table:
            if np.isfinite(values).any():
                columns.append(interval(values, table[stem + "high"], stem[:-1] in PERCENT or "share" in table))
        elif not (name.endswith("high") and name.removesuffix("high") + "low" in table):
            columns.append(cells(heading, values, name))
    return Sheet(title, columns, list(notes), owner)


def cells(title: str, values: Any, name: str = "") -> Cells:
    if isinstance(values, np.ndarray) and values.dtype == bool:
        return Cells(title, values.astype(np.uint8), strings(["", "yes"]))
    if isinstance(values, np.ndarray):
        decimals = None if name in AS_GIVEN else 1 if name == "log_odds" else _decimals(values)
        codes, texts, _ = _figures(values, name in PERCENT, decimals, "+" if name in ("log_odds", "leniency") else "")
        return Cells(title, codes, texts, "number")
    if not pa.types.is_dictionary(values.type):
        values = values.dictionary_encode()
    codes = to_numpy(pc.add(values.indices, 1).fill_null(0))
    return Cells(title, codes, pa.concat_arrays([strings([""]), values.dictionary.cast(pa.string())]))


def heat(title: str, shares: np.ndarray) -> Cells:
    codes, texts, points = _figures(shares, True, 0)
    return Cells(title, codes, texts, "heat", np.rint(100 * points).astype(int)[:, None])


def interval(low: np.ndarray, high: np.ndarray, percent: bool) -> Cells:
    """Shares are drawn from 0 to 1, and other figures over their own range."""
    both = np.append(low, high)
    ends, texts, points = _figures(both, percent, _decimals(both))
    pairs, codes = np.unique(ends[: len(low)] * np.int64(len(texts)) + ends[len(low) :], return_inverse=True)
    first, last = np.divmod(pairs, len(texts))
    least, most = (0, 1) if percent else (np.nanmin(points), np.nanmax(points))
    marks = 100 * (points[np.column_stack([first, last])] - least) / ((most - least) or 1)
    shown = pc.binary_join_element_wise(take(texts, first), take(texts, last), scalar(" to "))
    shown = pc.replace_substring_regex(shown, "^ to $", "")
    drawn = np.rint(np.nan_to_num(marks)).astype(int) if percent or len(low) > 1 else None
    return Cells("90% interval", codes, shown, "bar", drawn)


def _figures(
    values: np.ndarray, percent: bool, decimals: int | None, sign: str = ""
) -> tuple[np.ndarray, pa.Array, np.ndarray]:
    """Each value's code, and for each code its text and its rounded value. A share is 0% or 100% only if it is so."""
    if percent:
        whole, near = np.rint(100 * values), (values > 1e-9) & (values < 1 - 1e-9)
        values = np.where(near, whole.clip(0.5, 99.5), whole) / 100
    elif decimals is not None:
        values = values.round(decimals) + 0
    points = np.unique(values)
    edges = {0.005: "<1%", 0.995: ">99%"} if percent else {np.inf: "decides"}
    form = ".0%" if percent else f"{sign},.{decimals}f" if decimals is not None else ",.15g"
    texts = [
        "" if own != own else edges.get(own) or format(own, form if own else form.lstrip("+"))
        for own in points.tolist()
    ]
    return np.searchsorted(points, values), strings(texts), points


def _decimals(values: np.ndarray) -> int:
    """Two for figures of a usual size, fewer for large ones and more for tiny ones."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if values.dtype.kind != "f" or not len(sizes):
        return 0
    usual = int(np.floor(np.log10(np.median(sizes))))
    return max(2 - usual, 0) if usual > 0 else 2 if usual > -3 else -usual + 1


def _columns(table: Any) -> Columns:
    if isinstance(table, dict):
        return {name: combined(own) if isinstance(own, pa.ChunkedArray) else own for name, own in table.items()}
    table = table.reset_index(drop=table.index.name is None)
    names = ("item", "worker", "other", "label", "true_label", "given_label", "group")
    return {
        name: own.to_numpy() if own.dtype.kind in "fi" and name not in names else strings([str(one) for one in own])
        for name, own in table.items()
    }
