"""The confidence of open answers, given that wrong answers herd."""

from dataclasses import dataclass

import numpy as np

from factorgraph.logs import normalise_groups, safe_log
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import total
from factorgraph.posterior import Categorical


@dataclass(frozen=True)
class Herding:
    """The chance that two wrong votes on an item coincide."""

    rate: float


def softened(crowd: Crowd, truth: Categorical, held: Herding | None) -> tuple[np.ndarray, Herding]:
    """Softer probabilities in the same order. What an item's fall short of one is the chance of an answer not given."""
    assert truth.candidates is not None
    item, votes, every, beliefs = truth.candidates.instance, crowd.votes, crowd.candidates, truth.probabilities
    answer = every.find(item, truth.candidates.values)
    squares = np.bincount(crowd.candidate, None if crowd.weight is None else crowd.weight**2, len(every.values))

    def others(values: np.ndarray) -> np.ndarray:
        return np.bincount(every.instance, values, crowd.n_items)[item] - np.append(values, 0)[answer]

    alike = beliefs @ others(crowd.support**2 - squares)
    pairs = beliefs @ (others(crowd.support) ** 2 - others(squares))
    herding = held or Herding(float((total(alike) + 1) / (total(pairs) + 2)))
    temperature = 1 + tuning.HERDING * herding.rate * (votes - 1).clip(0)
    # The answer that no one gave is one more option. What rounding leaves of it is no evidence for it.
    rest = 1 - np.bincount(item, beliefs, crowd.n_items)
    options, owner = np.append(beliefs, np.where(rest > 1e-9, rest, 0)), np.append(item, np.arange(crowd.n_items))
    chances = normalise_groups(safe_log(options) / temperature[owner], owner)[: len(item)]
    return chances * (1 - tuning.DOUBT / votes.clip(1))[item], herding
