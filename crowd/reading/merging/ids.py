"""The items or the workers of a batch and of an earlier data set, under one sorted list of names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.arrow import take
from ..column import Column
from ..headings import listing
from .sorting import in_order


@dataclass(frozen=True, eq=False)
class Ids:
    """``new`` and ``old`` give the code in ``names`` of each of the batch's names and of the earlier ones."""

    names: pa.Array
    new: np.ndarray
    old: np.ndarray

    @classmethod
    def unite(cls, new: pa.Array, old: pa.Array, more: Sequence[pa.Array] = (), numbered: bool = True) -> Ids:
        """Without ``numbered``, even whole numbers go by code point, as where another partition has other ids."""
        if not len(old) and not more:
            return cls(*in_order(new, numbered), np.zeros(0, np.int32))
        together = Column.of(pa.concat_arrays([new, old, *more]))
        names, rank = in_order(together.names, numbered)
        codes = rank[together.codes]
        return cls(names, codes[: len(new)], codes[len(new) : len(new) + len(old)])

    def __len__(self) -> int:
        return len(self.names)

    def doubts(self, what: str) -> list[str]:
        """Remarks on ids that were probably changed on the way here."""
        remarks = []
        if twins := self._twins(in_case=what == "workers"):
            remarks.append(f"Ids are exact, so {listing(twins)} are two {what}. If they are one, spell them alike.")
        rounded = self.names.filter(pc.match_substring(self.names, "E+"))
        rounded = rounded.filter(pc.match_substring_regex(rounded, r"^\d([.,]\d+)?E\+[1-9]\d$"))
        if len(rounded):
            remarks.append(
                f"The id {listing(rounded[:1].to_pylist())} looks rounded by a spreadsheet, which can merge {what}. "
                "Use the original export, or open its ids as text."
            )
        return remarks

    def _twins(self, in_case: bool) -> list[str]:
        """Two ids, if there are any, that differ only in a final ``.0`` or, if asked, in case."""
        if not in_case and not pc.any(pc.ends_with(self.names, ".0")).as_py():
            return []
        plain = pc.replace_substring_regex(self.names, r"^(-?\d+)\.0$", r"\1")
        folded = Column.of(pc.utf8_lower(plain) if in_case else plain)
        uses = np.bincount(folded.codes, minlength=1)
        return take(self.names, np.flatnonzero(folded.codes == uses.argmax())[:2]).to_pylist() if uses.max() > 1 else []

    def carried(self, values: np.ndarray, unknown: float = -1) -> np.ndarray:
        """A row for each earlier id, moved to its new place."""
        result = np.full((len(self), *values.shape[1:]), unknown, values.dtype)
        result[self.old] = values
        return result
