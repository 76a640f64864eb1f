"""Crowds that judge items of their own, with another mix of classes.

Under one class prior, the smaller crowd would seem to be biased workers on ordinary items. A biased worker shows in
the other votes on the same items, but a whole crowd that shares few items with the rest cannot be told from its items.
So the items go into crowds by their workers' caseloads, and each crowd has class shares of its own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from factorgraph.logs import row_max
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd, Separate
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
        crowd, voters = modelled.crowd, everyone.voters[everyone.voters > 0]
        voted, volume = crowd.votes > 0, crowd.volume[:, None]
        usual = (total(voted @ modelled.shares) + 1) / (total(voted.sum()) + crowd.n_labels)
        seen = total(crowd.over_items(lambda own, rows: own.by_worker.to_keys(modelled.shares[rows]), crowd.n_workers))
        caseload = (seen - volume * usual) / (volume + tuning.CASELOAD_ITEMS)
        member = _crowds(modelled, usual, caseload)
        crowds = highest(int(member.max(initial=0))) + 1

        def sums(own: Crowd, rows: slice) -> np.ndarray:
            shares = (
                modelled.shares[rows]
                if voted[rows].all()
                else np.where(voted[rows, None], modelled.shares[rows], own.vote_shares)
            )
            return ((member[rows] == np.arange(crowds)[:, None]) * (everyone.voters[rows] > 0)) @ shares

        totals = total(everyone.crowd.over_items(sums, 0))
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
    # One more item of each kind keeps a rare class from doubling by chance.
    items = tuning.CASELOAD_ITEMS
    overall = logit((usual.clip(0, 1) * items + 1) / (items + 2))
    least = (expit(overall + np.log(tuning.TELLING_ODDS)) * (items + 2) - 1) / items

    def of(own: Crowd, _: slice) -> np.ndarray:
        mix = (usual + own.by_worker.to_rows(caseload) / own.votes.clip(1e-9)[:, None]).clip(0, 1)
        member, unusual = np.zeros(len(mix), np.int32), np.flatnonzero(row_max(mix - least) > 0)
        member[unusual] = (logit((mix[unusual] * items + 1) / (items + 2)) - overall).argmax(axis=1) + 1
        return member

    return judged.crowd.by_items(of)
