"""How well workers agree, with no model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd

from ..data.answers import grouped
from ..errors import InputError
from ..methods.auto.copying import busiest_of, pair_counts

LEVELS = ("nominal", "ordinal", "interval")
FEWEST_SHARED = 20
"""Two workers are not called alike on fewer items."""


@dataclass(frozen=True, eq=False)
class Agreement:
    """The measures for some judgments. A measure is NaN where no two votes could differ.

    ``values`` is ``(labels,)`` each one's place on a scale, NaN for one that is off it, or None with no scale.
    """

    crowd: Crowd
    values: np.ndarray | None = None

    def measure(self, name: str, level: str) -> float:
        if name not in ("alpha", "fleiss", "cohen") or level not in LEVELS:
            raise InputError(
                "measure must be 'alpha', 'fleiss' or 'cohen', and level 'nominal', 'ordinal' or 'interval'"
            )
        if level != "nominal" and name != "alpha":
            raise InputError(f"kappa takes labels as nominal: for the level {level}, use the measure 'alpha'")
        if level != "nominal" and self.values is None:
            raise InputError(f"the level {level} needs labels that are numbers, or their order: give it with --order")
        if name == "alpha":
            return self.nominal_alpha() if level == "nominal" else self.scale_alpha(level == "ordinal")
        return self.fleiss() if name == "fleiss" else self.cohen()

    def each(self, scale: bool) -> dict[str, float]:
        """Every measure that applies, by its name. ``scale`` says whether the labels are known to be ordered."""
        levels = LEVELS if scale else LEVELS[:1]
        named = {f"Krippendorff's alpha, {level}": self.measure("alpha", level) for level in levels}
        two = np.count_nonzero(self.crowd.volume) == 2
        return named | {"Fleiss' kappa": self.fleiss()} | ({"Cohen's kappa": self.cohen()} if two else {})

    def among(self, workers: Sequence[int]) -> Agreement:
        return self._of(np.isin(self.crowd.worker, workers))

    def nominal_alpha(self) -> float:
        label, support, votes = self._pairable
        totals = np.bincount(label, support)
        observed = (support * (votes - support) / (votes - 1)).sum()
        return _beyond_chance((totals.sum() - 1) * observed, totals.sum() ** 2 - totals @ totals)

    def scale_alpha(self, ordinal: bool) -> float:
        """The ordinal distance of two labels is that of their mid-ranks among the votes."""
        values, crowd = np.asarray(self.values), self.crowd
        item, value, weight = (
            crowd.item,
            values[crowd.label],
            crowd.weights(slice(None)) * ~np.isnan(values[crowd.label]),
        )
        votes = np.bincount(item, weight)[item]
        item, value, weight, votes = (own[(votes > 1 + 1e-9) & (weight > 0)] for own in (item, value, weight, votes))
        if not len(value) or not np.ptp(value):
            return float("nan")
        if ordinal:
            point = np.unique(value, return_inverse=True)[1]
            totals = np.bincount(point, weight)
            value = (np.cumsum(totals) - totals / 2)[point]
        within = (value - np.bincount(item, weight * value)[item] / votes) ** 2 @ (weight * votes / (votes - 1))
        overall = (value - np.average(value, weights=weight)) ** 2 @ weight
        return _beyond_chance(within * (1 - 1 / weight.sum()), overall)

    def fleiss(self) -> float:
        """Each item counts once, however many votes it has."""
        label, support, votes = self._pairable
        shares = np.bincount(label, support / votes)
        observed = (support * (votes - support) / (votes * (votes - 1))).sum()
        return _beyond_chance(observed * shares.sum(), shares.sum() ** 2 - shares @ shares)

    def cohen(self) -> float:
        """Of two workers, on the items that both judged."""
        two = np.flatnonzero(self.crowd.volume)
        if len(two) != 2:
            raise InputError(f"Cohen's kappa is of two workers, and there are {len(two):,}: name two with workers=")
        crowd = self._of(self.crowd.voters[self.crowd.item] == 2).crowd
        cell, first = grouped(crowd.item, crowd.label)
        weight = crowd.weights(slice(None))
        weight = weight / np.bincount(own := np.cumsum(crowd.firsts), weight)[own]
        one, other = (np.bincount(cell, weight * (crowd.worker == worker), len(first)) for worker in two)
        items, label = one.sum(), crowd.label[first]
        return _beyond_chance(
            items * (items - one @ other), items**2 - np.bincount(label, one) @ np.bincount(label, other)
        )

    @cached_property
    def _pairable(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each label given to an item with several votes: the label, its votes, and the item's."""
        crowd = self.crowd
        votes = crowd.votes[crowd.candidates.instance]
        several = votes > 1 + 1e-9
        return crowd.candidates.values[several], crowd.support[several], votes[several]

    def _of(self, rows: np.ndarray) -> Agreement:
        own = {name: getattr(self.crowd, name)[rows] for name in ("item", "worker", "label")}
        return replace(self, crowd=replace(self.crowd, **own, weight=self.crowd.weights(rows)))


def alike(crowd: Crowd) -> dict[str, np.ndarray]:
    """The pairs of busy workers who differ far less often than they do from the others, the closest first."""
    busiest = busiest_of(crowd)
    shared, agreed, by_chance = pair_counts(crowd, busiest)
    first, second = np.nonzero(np.triu(shared >= FEWEST_SHARED, 1))
    own = [(matrix.sum(axis=1) - matrix.diagonal()) for matrix in (shared, agreed)]
    items, same = shared[first, second], agreed[first, second]
    others, with_others = (each[first] + each[second] - 2 * pair for each, pair in zip(own, (items, same), strict=True))
    usual = with_others / others.clip(1)
    distance = (items - same + tuning.COPY_MARGIN / 4) / np.minimum(items * (1 - usual), by_chance[first, second]).clip(
        1e-9
    )
    order = np.argsort(distance, kind="stable")
    order = order[(distance[order] < tuning.ALIKE) & (others[order] > 0)]
    columns = {
        "worker": busiest[first],
        "other": busiest[second],
        "items": items.astype(int),
        "agreement": same / items,
    }
    return {name: column[order] for name, column in (columns | {"with_others": usual}).items()}


def _beyond_chance(observed: float, expected: float) -> float:
    return float(1 - observed / expected) if expected > 1e-9 else float("nan")
