"""Crowds that judge items of their own, with another mix of classes.

Under one class prior, the smaller crowd would seem to be biased workers on ordinary items. A biased worker shows in
the other votes on the same items, but a whole crowd that shares few items with the rest cannot be told from its items.
So the items go into crowds by their workers' caseloads, and each crowd has class shares of its own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from factorgraph.models import tuning
from factorgraph.models.crowd import Separate
from factorgraph.partitions import highest, total

from ..calibration.judged import Judged


@dataclass(frozen=True, eq=False)
class Shares:
    """What the class prior rests on.

    Attributes:
        usual: ``(classes,)`` the mean vote shares.
        caseload: ``(workers, classes)`` how far those of each worker's items differ from them.
        totals: ``(crowds, classes)`` the sum of the vote shares of each crowd's items.
        anchor: How many observations of the class shares an item's vote shares count as.
    """

    usual: np.ndarray
    caseload: np.ndarray
    totals: np.ndarray
    anchor: float

    @classmethod
    def of(cls, everyone: Judged, modelled: Judged) -> Shares:
        """``modelled`` lacks the votes of constant workers, and of rules, whose caseload is their evidence."""
        voted, voters = (modelled.crowd.votes > 0)[:, None], everyone.voters[everyone.voters > 0]
        usual = (total(voted[:, 0] @ modelled.shares) + 1) / (total(voted.sum()) + modelled.crowd.n_labels)
        caseload = modelled.per_worker(modelled.shares - usual)
        caseload /= (modelled.crowd.volume + tuning.CASELOAD_ITEMS)[:, None]
        crowd = _crowds(modelled, usual, caseload)
        shares = np.where(voted, modelled.shares, everyone.shares) * (everyone.voters > 0)[:, None]
        crowds = highest(int(crowd.max())) + 1
        totals = total(np.column_stack([np.bincount(crowd, share, crowds) for share in shares.T]))
        # The fewer votes an item has, and the fewer items there are, the less they can show of the class shares.
        pull = total((1 / (voters - 1).clip(1)).sum()) + tuning.ANCHOR_ITEMS
        return cls(usual, caseload, totals, float(pull / max(total(len(voters)), 1)))

    def separate(self, modelled: Judged) -> Separate | None:
        """The items' crowds, where there are several."""
        if len(self.totals) == 1:
            return None
        crowd = _crowds(modelled, self.usual, self.caseload)
        seen = np.flatnonzero(self.totals.any(axis=1))
        return Separate(np.where(np.isin(crowd, seen), crowd, 0), self.totals)


def _crowds(judged: Judged, usual: np.ndarray, caseload: np.ndarray) -> np.ndarray:
    """``(items,)`` 0 where an item's workers see the usual classes, and else 1 + the class that they see most of."""
    mix = usual + judged.per_item(caseload) / judged.crowd.votes.clip(1e-9)[:, None]
    # One more item of each kind keeps a rare class from doubling by chance.
    items = tuning.CASELOAD_ITEMS
    own, overall = (logit((shares.clip(0, 1) * items + 1) / (items + 2)) for shares in (mix, usual))
    excess = own - overall
    unusual = excess.max(axis=1) > np.log(tuning.TELLING_ODDS)
    return np.where(unusual, excess.argmax(axis=1) + 1, 0).astype(np.int32)
