"""A column of text held as its distinct values and an integer a row, so that most work is done once a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.arrow import combined, how_many, scalar, strings, take, to_numpy
from .merging.sorting import mostly_distinct
from .typed_values import column_text

FIRST_ROUND_BYTES = 4 << 20
ROUND_BYTES = 128 << 20
RUN_SAMPLE = 256
HASHED = 500_000
"""Beyond so many distinct values a hash table outgrows the cache, and sorting is faster."""


@dataclass(frozen=True, eq=False)
class Column:
    """Row ``i`` holds ``names[codes[i]]``. The names are distinct, and some may be held by no row.

    ``raw`` is the column as it stood in its source, where reading changed any value.
    """

    names: pa.Array
    codes: np.ndarray
    raw: Column | None = None

    @property
    def verbatim(self) -> Column:
        """With the spaces around each value, which the offsets of spans count."""
        return self if self.raw is None else self.raw

    def cleaned(self, names: pa.Array) -> Column:
        """Renamed, but still knowing how it stood."""
        return self if names.equals(self.names) else replace(self.renamed(names), raw=self.verbatim)

    @classmethod
    def of(cls, values: pa.Array) -> Column:
        """Strings without nulls, coded."""
        coded = values.dictionary_encode()
        return cls(coded.dictionary, to_numpy(coded.indices))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> Column:
        return Column(self.names, self.codes[rows])

    def at(self, row: int) -> str:
        return self.names[int(self.codes[row])].as_py()

    def values(self) -> pa.Array:
        return take(self.names, self.codes)

    def where(self, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
        """The mask of rows whose value passes a test, which is given the names."""
        passed = to_numpy(test(self.names))
        return passed[self.codes] if passed.any() else np.zeros(len(self), bool)

    def equals(self, text: str) -> np.ndarray:
        return self.where(lambda names: pc.equal(names, scalar(text)))

    def blank(self) -> np.ndarray:
        return self.equals("")

    def footer(self) -> np.ndarray:
        """The mask of the last filled row if it names a total or closes a code fence, and no row above does."""
        rows = self.among("total", "totals", "grand total", "sum", "```")
        if rows.any() and not self[int(rows.argmax()) + 1 :].blank().all():
            rows[:] = False
        return rows

    def among(self, *words: str) -> np.ndarray:
        """The mask of rows that hold one of these lower-case words, in any case."""
        return self.where(lambda names: pc.is_in(pc.utf8_lower(names), value_set=strings(words)))

    def same_as(self, other: Column) -> bool:
        return len(self.names) == len(other.names) and self.values().equals(other.values())

    def varies_within(self, groups: Column) -> bool:
        """Whether two rows of one group differ."""
        one = np.zeros(len(groups.names), np.int32)
        one[groups.codes] = self.codes
        return bool((one[groups.codes] != self.codes).any())

    def renamed(self, names: pa.Array) -> Column:
        """With a new name for each name. Those that become equal are merged."""
        if names.equals(self.names):
            return self
        merged = Column.of(names)
        return Column(merged.names, merged.codes[self.codes])

    def replaced(self, rows: np.ndarray, text: str) -> Column:
        """With this text in the rows of a mask."""
        if not rows.any():
            return self
        both = stack([self, Column.of(strings([text]))])
        return Column(both.names, np.where(rows, both.codes[-1], both.codes[:-1]))

    def blanked(self, rows: np.ndarray) -> Column:
        """With the rows of a mask blank, and without the names that only they held."""
        return self.replaced(rows, "").pruned() if rows.any() else self

    def keeping(self, kept: np.ndarray) -> Column:
        """With only the names of a mask, which covers every row's."""
        if kept.all():
            return self
        return Column(take(self.names, np.flatnonzero(kept)), (np.cumsum(kept, dtype=np.int32) - 1)[self.codes])

    def pruned(self) -> Column:
        """Without the names that no row holds."""
        held = np.zeros(len(self.names), bool)
        held[self.codes] = True
        return self.keeping(held)


def stack(columns: Sequence[Column]) -> Column:
    """The rows of several columns, one under another."""
    if len(columns) == 1:
        return columns[0]
    merged = Column.of(pa.concat_arrays([strings([]), *(column.names for column in columns)]))
    codes = np.empty(sum(map(len, columns)), np.int32)
    row = name = 0
    for column in columns:
        codes[row : row + len(column)] = merged.codes[name:][column.codes]
        row, name = row + len(column), name + len(column.names)
    return Column(merged.names, codes)


class Coder:
    """Builds a Column from a stream of chunks, holding only a bounded part of them as text."""

    def __init__(self) -> None:
        self._names = strings([])
        self._codes: list[np.ndarray] = [np.zeros(0, np.int8)]
        self._pending: list[tuple[pa.Array, np.ndarray | None]] = []
        self._pending_bytes = 0
        self._fresh = False
        """Whether most values of the last round were new, as the ids of items are."""

    def add(self, values: pa.Array | pa.ChunkedArray) -> None:
        for chunk in values.chunks if isinstance(values, pa.ChunkedArray) else [values]:
            if len(chunk):
                self._pending.append(_shortened(chunk))
                self._pending_bytes += self._pending[-1][0].nbytes
            # Each round hashes the known names again, so rounds grow with them to keep the total linear.
            known = self._names.nbytes
            if self._pending_bytes > max(FIRST_ROUND_BYTES, min(32 * known, ROUND_BYTES), 2 * known):
                self._code_pending()

    def finish(self) -> Column:
        """The column, with the spaces around each value removed."""
        self._code_pending()
        column = Column(self._names, np.concatenate(self._codes))
        self._codes.clear()
        return column.cleaned(pc.utf8_trim_whitespace(column.names))

    def _code_pending(self) -> None:
        if not self._pending:
            return
        # Values are coded in order of first appearance, so the known names, put first, keep their codes.
        texts = pa.chunked_array([self._names, *(text for text, _ in self._pending)])
        if len(texts) > HASHED and self._fresh:
            names, codes = mostly_distinct(combined(texts))
        else:
            chunks = texts.dictionary_encode().chunks
            names, codes = chunks[-1].dictionary, np.concatenate([to_numpy(own.indices) for own in chunks])
            del chunks
        self._fresh = 2 * (len(names) - len(self._names)) > len(texts) - len(self._names)
        pieces = np.split(codes, np.cumsum([len(chunk) for chunk in texts.chunks])[:-1])[1:]
        for own, (_, rows) in zip(pieces, self._pending, strict=True):
            own = own.astype(np.min_scalar_type(-len(names) - 1))
            self._codes.append(own if rows is None else own[rows])
        self._names = names
        self._pending, self._pending_bytes = [], 0
        if self._names.nbytes > FIRST_ROUND_BYTES:
            # Arrow's allocator would keep the hash table's pages, which NumPy cannot use.
            del texts, codes, pieces
            pa.default_memory_pool().release_unused()


def _shortened(values: pa.Array) -> tuple[pa.Array, np.ndarray | None]:
    """A chunk as text, with repeats taken out where that is cheap, and then each row's place in that text."""
    if pa.types.is_dictionary(values.type):
        if values.null_count or len(values.dictionary) > len(values):
            return _shortened(column_text(values.dictionary).take(values.indices))
        used = Column(column_text(values.dictionary), to_numpy(values.indices)).pruned()
        return used.names, used.codes
    if pa.types.is_primitive(values.type) and not pa.types.is_null(values.type):
        coded = values.dictionary_encode(null_encoding="encode")
        return column_text(coded.dictionary), to_numpy(coded.indices)
    text = column_text(values)
    sample = text[:RUN_SAMPLE]
    if 2 * how_many(to_numpy(pc.equal(sample[1:], sample[:-1]))) < RUN_SAMPLE:
        return text, None
    # The rows of an item usually stand together, and comparing neighbours is cheaper than hashing.
    first = np.concatenate([[True], to_numpy(pc.not_equal(text[1:], text[:-1]))])
    return take(text, np.flatnonzero(first)), np.cumsum(first, dtype=np.int32) - 1
