"""From a result to what users decide or train on: shares, a sample to check, and their own columns."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.arrow import how_many, named, strings, take
from ..errors import InputError
from ..reading import ReadOptions
from ..reading.beside import read_groups
from ..reading.column import Column
from ..reading.merging.sorting import in_order
from ..reading.typed_values import cell_text
from .frames import Tabulated, code_of
from .joining import joined
from .shares import Means, Measured

if TYPE_CHECKING:
    import pandas as pd

FEWEST_GOLD = 10
"""Fewer gold items give no interval."""

LATE_SHARE = 0.02
"""Gold stays a sample of the items while updates have added no more than this share of them."""

WIDTH = 0.1
"""The width that a share's interval is asked to have, and half that of a mean's, in standard deviations."""


class Decisive(Tabulated):
    review: Any

    @abstractmethod
    def _measured(self, gold: Any) -> tuple[Measured, list[str]]:
        """With the fit's gold, or else with this, and lines on what of it was left out."""

    def shares(
        self,
        by: Any = None,
        *,
        against: object = None,
        gold: Any = None,
        gold_is: str = "auto",
        items: Any = None,
        item_column: str | None = None,
        width: float | None = None,
    ) -> pd.DataFrame:
        """Each label's ``share`` of the judged items, or for ratings the ``mean``, with a 90% interval.

        ``low`` and ``high`` are NaN without random gold. ``attrs["notes"]`` says what the figures rest on.

        Args:
            by: The items' groups: "topic", a Series or a dictionary by item, or a column of ``items``.
            against: A group to give each other group's ``difference`` from, with its interval.
            gold: A random sample to use in place of the fit's gold, such as the filled-in table of ``sample``.
            gold_is: "random" to take the gold for a random sample, however it looks.
            width: The width of interval for which ``attrs["gold_needed"]`` is worked out.
        """
        if gold_is not in ("auto", "random") or not (width is None or width > 0):
            raise InputError("gold_is must be 'auto' or 'random', and width over 0")
        if against is not None and by is None:
            raise InputError("against names a group, so it needs by")
        of, notes = self._measured(gold)
        judged = (self.review.judged > 0) & ~np.isnan(of.guess[:, 0])
        groups = self._groups_of(by, items, item_column, judged, notes)
        known = of.known[groups.codes[of.known] >= 0]
        drawn = gold is not None and np.isin(known, self._drawn()[: len(of.known)]).all()
        if gold is not None and gold_is != "random":
            of.check_filled_in()
        why_not, later = None, self.review.fit.facts.get("items_after_gold", 0)
        if len(known) < FEWEST_GOLD:
            why_not = f"there are fewer than {FEWEST_GOLD} gold items" if len(known) else "there is no gold"
        elif gold_is != "random" and gold is None and later > LATE_SHARE * how_many(judged):
            why_not = f"{later:,} items came after the gold, which is thus no sample of them"
        elif gold_is != "random" and not drawn and (signs := of.signs_of_picking()):
            why_not = f"the gold looks picked, as {signs}. If it is a random sample, say --gold-is random"
        means = Means(of, groups.codes, why_not is None)

        figures = dict(zip(("low", "high"), means.interval(), strict=True))
        figures = {"mean" if of.labels is None else "share": means.mean, **figures}
        if against is not None:
            gaps = means.against(code_of(cell_text(against), groups.names, "group"))
            figures |= dict(zip(("difference", "difference_low", "difference_high"), gaps, strict=True))
        figures |= {"items": means.items, "gold_items": means.gold}
        group, column = np.indices(means.mean.shape).reshape(2, -1)
        names = {} if of.labels is None else {"label": named(column, of.labels)}
        table = self._frame(
            names | {name: np.broadcast_to(own, means.mean.shape).ravel() for name, own in figures.items()}
        )
        if by is not None:
            given = {} if isinstance(by, str) else {cell_text(own).strip(): own for own in dict(by).values()}
            table.insert(0, "group", [given.get(own, own) for own in take(groups.names, group).to_pylist()])
        width = width or (WIDTH if of.labels is not None else float(f"{2 * WIDTH * np.nanstd(of.guess):.1g}") or WIDTH)
        table.attrs["gold_needed"] = needed = means.gold_for(width)
        wide = f"{width:g}" if of.labels is None else f"{100 * width:g} points"
        table.attrs["notes"] = [*_basis(why_not, len(known), needed, wide), *notes]
        return table

    def sample(self, count: int = 100) -> pd.DataFrame:
        """Judged items drawn at random, with a blank ``label`` to fill in. A larger sample extends a smaller."""
        if count < 1:
            raise InputError("a sample needs one item or more")
        items, data = self._drawn()[:count], self._names
        texts = {} if data.text is None else {"text": take(data.text, items)}
        return self._frame({"item": named(items, data.items), **texts}, "item").assign(label=None)

    def join(self, table: Any, **keywords: Any) -> pd.DataFrame:
        """A table of the user's own, in its order, with the columns of ``labels`` added. See ``joined``."""
        return joined(self.labels, table, keywords)

    def _drawn(self) -> np.ndarray:
        return np.random.default_rng([self.review.fit.recipe.seed, 16]).permutation(np.flatnonzero(self.review.judged))

    def _groups_of(self, by: Any, items: Any, item_column: str | None, judged: np.ndarray, notes: list[str]) -> Column:
        """The group of each judged item, or -1."""
        data, options = self._names, ReadOptions(item_column=item_column)
        if by is None:
            groups = Column(strings(["all"]), np.zeros(len(judged), np.int32))
        elif isinstance(by, str) and items is not None:
            groups = read_groups(items, by, data.items, options)
        elif isinstance(by, str):
            if by != "topic" or data.topic is None:
                raise InputError(f"this result holds no {by!r}: give the table that has that column as items")
            groups = Column(data.topics, np.where(Column(data.topics, data.topic).blank(), -1, data.topic))
        elif hasattr(by, "keys") and not hasattr(by, "columns"):
            groups, index = read_groups(by, "label", data.items, options), getattr(by, "index", None)
            if getattr(index, "name", "") is None and getattr(index, "inferred_type", "") == "integer":
                notes.append("The unnamed index of by was taken for the items' ids.")
        else:
            raise InputError("by must be 'topic', a column of items, or a Series or a dictionary from item to group")
        kept = judged & (groups.codes >= 0)
        if not kept.any():
            raise InputError("no judged item has a group: check by")
        for what, left in {"no judgment": ~judged, "no group": judged & ~kept}.items():
            notes += [f"Items with {what}, left out: {how_many(left):,}"] * bool(left.any())
        own, codes = groups[kept].pruned(), np.full(len(kept), -1)
        names, rank = in_order(own.names, ids=True)
        codes[kept] = rank[own.codes]
        return Column(names, codes)


def _basis(why_not: str | None, gold: int, needed: int, width: str) -> list[str]:
    if why_not is None:
        more = f"Intervals {width} wide would need about {needed:,} in all." if needed > gold else ""
        return [f"Corrected by {gold:,} gold items, taken as a random sample. {more}".strip()]
    return [
        f"There are no intervals, and any bias that the workers share is in these figures, since {why_not}.",
        f"Intervals {width} wide need at most {needed:,} random gold items. To draw them, use inspect --sample.",
    ]
