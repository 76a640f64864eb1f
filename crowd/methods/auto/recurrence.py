"""How often a value recurs on other items: estimates that leave an item's own opinions out."""

import numpy as np

from factorgraph.indexing import combinations

STRENGTHS = np.exp(np.arange(0.0, 14.1, 0.5))
TRIED_ON = 20_000


class Recurrence:
    """Entries that each have a context, a value and an item. The first ``asked`` of them get estimates."""

    def __init__(self, context: np.ndarray, value: np.ndarray, item: np.ndarray, asked: int | None = None) -> None:
        def groups(*columns: np.ndarray) -> np.ndarray:
            return combinations([(column, int(column.max(initial=0)) + 1) for column in columns], len(item))[0]

        cell, self.asked = groups(context, value), slice(asked)
        self.groups = [(whole, groups(whole, item)) for whole in (cell, context)]

    def estimate(self, counts: np.ndarray, base: np.ndarray | float) -> np.ndarray:
        """P(value | context) from the counts on other items, shrunk to ``base`` as far as predicts the counts best."""
        same, total = (
            np.maximum(np.bincount(whole, counts)[whole] - np.bincount(own, counts)[own], 0)[self.asked]
            for whole, own in self.groups
        )
        base, counts = np.broadcast_to(base, same.shape), counts[self.asked]
        some = np.flatnonzero(counts > 1e-3)
        some = some[:: len(some) // TRIED_ON + 1]
        tried = (same[some] + STRENGTHS[:, None] * base[some]) / (total[some] + STRENGTHS[:, None])
        # On a tie, as with no counts at all, the strongest wins.
        strength = STRENGTHS[::-1][np.argmax((np.log(tried) @ counts[some])[::-1])]
        return (same + strength * base) / (total + strength)
