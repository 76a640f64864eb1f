"""Tables to search, filter and open, packed into the page as compressed data within a limit on its size."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ...data.arrow import scalar, to_arrow, to_numpy
from .sheets import Cells, Sheet

MOST_ROWS, MOST_JUDGMENTS = 150_000, 1_000_000
LONGEST, SHORTEST, WHOLE = 20_000, 40, 500
"""Texts are cut at the first, or to save space as far as the second, except for so many rows that are needed most."""

TEXT_BYTES = 12_000_000
PRINTED = 100


@dataclass(frozen=True, eq=False)
class View:
    """Some rows in some order. ``printed`` says whether its first rows go on paper."""

    key: str
    title: str
    rows: np.ndarray
    note: str = ""
    printed: bool = False


@dataclass(frozen=True, eq=False)
class Listing:
    """A ``table`` whose first text column names its rows.

    Attributes:
        views: The last is of all the rows.
        need, cost: The rows in the order in which they are kept, and the judgments that each brings with it.
        details: For some rows in order, further columns of theirs, and the sheets that they open to.
    """

    noun: str
    table: Sheet
    views: list[View]
    need: np.ndarray
    cost: np.ndarray
    details: Callable[[np.ndarray], tuple[list[Cells], list[Sheet]]]

    def printed(self) -> list[Sheet]:
        """What stands in for the listing on paper, and where no script runs."""
        sheets = []
        for view in (own for own in self.views if own.printed and len(own.rows)):
            rows, size = view.rows[:PRINTED], len(view.rows)
            place = np.searchsorted(ordered := np.sort(rows), rows)
            columns = [*self.table[rows].columns, *(own[place] for own in self.details(ordered)[0])]
            columns = [_cut(own, 600) if own.title == "Text" else own for own in columns if own.style != "more"]
            title = view.title + f": the first {PRINTED} of {size:,}" * (size > PRINTED)
            sheets.append(Sheet(title, columns, [view.note]))
        return sheets

    def packed(self, most_bytes: float) -> tuple[str, list[str]]:
        """The data for the script, and lines that say what had to be left out."""
        count = min(MOST_ROWS, max(1, int(np.searchsorted(np.cumsum(self.cost[self.need]), MOST_JUDGMENTS, "right"))))
        text = next((own for own in self.table.columns if own.title == "Text"), None)
        lengths = np.zeros(len(self.table), int) if text is None else to_numpy(pc.utf8_length(text.texts))[text.codes]
        room = float(TEXT_BYTES)
        while True:
            kept = self.need[:count]
            longest = _longest(lengths[kept[WHOLE:]], room)
            data, text_bytes = self._bytes(np.sort(kept), longest)
            excess = len(data) + len(text_bytes) - 0.97 * most_bytes
            if excess <= 0.03 * most_bytes or count == 1:
                break
            if longest > SHORTEST and excess < len(text_bytes) and count > WHOLE:
                room = np.minimum(lengths[kept[WHOLE:]], longest).sum() * (1 - excess / len(text_bytes))
            else:
                share = 0.97 * most_bytes / (len(data) + len(text_bytes))
                count, room = max(1, int(len(kept) * share)), room * share
        notes = []
        if len(kept) < len(self.table):
            notes.append(
                f"To keep the page small, it holds only the {len(kept):,} of {len(self.table):,} {self.noun} that most "
                "need a look. The saved tables have all, and factorgraph inspect shows any."
            )
        if cut := np.count_nonzero(lengths[kept] > np.where(np.arange(len(kept)) < WHOLE, LONGEST, longest)):
            notes.append(
                f"To keep the page small, {cut:,} long texts are cut, most of them after {longest:,} characters."
            )
        return " ".join(base64.b64encode(own).decode() for own in (data, text_bytes)), notes

    def _bytes(self, rows: np.ndarray, longest: int) -> tuple[bytes, bytes]:
        """Everything but the items' texts, and those."""
        place = np.full(len(self.table), -1)
        place[rows] = np.arange(len(rows))
        (more, details), columns, texts = self.details(rows), self.table[rows].columns, []
        for at, own in enumerate(columns):
            if own.title == "Text":
                needed = np.bincount(own.codes[place[self.need[: min(WHOLE, len(rows))]]], minlength=len(own.texts)) > 0
                texts = pc.if_else(to_arrow(needed), _cut(own, LONGEST).texts, _cut(own, longest).texts).to_pylist()
                columns[at] = replace(own, texts=own.texts[:0])
        sheets = []
        for sheet in details:
            owner = place[np.asarray(sheet.owner)]
            order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
            sizes = np.bincount(owner[order], minlength=len(rows))
            sheets.append({"title": sheet.title, "notes": sheet.notes, "sizes": sizes, "columns": sheet[order].columns})
        views = [{**vars(own), "size": len(own.rows), "rows": (at := place[own.rows])[at >= 0]} for own in self.views]
        return _deflated({"columns": [*columns, *more], "views": views, "details": sheets}), _deflated(texts)


def _longest(lengths: np.ndarray, room: float) -> int:
    """The most characters of each text that fit."""
    lengths = np.sort(lengths)
    total = np.cumsum(lengths) + lengths * np.arange(len(lengths))[::-1]
    if (over := int(np.searchsorted(total, room, "right"))) == len(lengths):
        return LONGEST
    return int(np.clip((room - lengths[:over].sum()) / (len(lengths) - over), SHORTEST, LONGEST))


def _cut(own: Cells, longest: int) -> Cells:
    short = pc.binary_join_element_wise(pc.utf8_slice_codeunits(own.texts, 0, longest), scalar("…"), scalar(""))
    return replace(own, texts=pc.if_else(to_arrow(to_numpy(pc.utf8_length(own.texts)) > longest), short, own.texts))


def _deflated(contents: Any) -> bytes:
    """Arrays of codes with their low bytes first, which packs better, then JSON that points to them, and its start."""
    arrays = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, Cells):
            marks = None if value.marks is None else value.marks.tolist()
            return {**vars(value), "texts": value.texts.to_pylist(), "marks": marks}
        codes = value.astype(np.min_scalar_type(int(value.max(initial=0))).newbyteorder("<"))
        place = [len(arrays), len(codes), codes.itemsize]
        arrays.extend(codes.view(np.uint8).reshape(-1, codes.itemsize).T.tobytes())
        return place

    text = json.dumps(contents, default=plain, ensure_ascii=False, separators=(",", ":")).encode()
    return zlib.compress(arrays + text + len(arrays).to_bytes(4, "little"), 3)
