"""What a scheduler may ask of a parameter that many factors share, whatever its family. Dirichlet tables are one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from .factors import Term
from .sources import Table
from .tables import TableState


class Family(Protocol):
    """A parameter's posterior so far. It never changes: an update returns a new one.

    A ``place`` says which part of the parameter one term of a factor touches. Only the family looks inside it.
    """

    def started(self, start: Any) -> Family:
        """With the statistics of an earlier run."""

    def expectations(self, place: Any) -> Sequence[np.ndarray]:
        """What a term needs for its messages, or with no place, all of it."""

    def merged(self, statistics: Sequence[tuple[Any, np.ndarray]], learn: bool, total: Callable[[Any], Any]) -> Family:
        """After the update from every term's place and statistics. With ``learn``, a learned prior steps too.

        ``total`` adds to an array of its own the same of the other partitions of the data.
        """

    def distance(self, other: Any) -> float:
        """How far it is from an earlier state."""

    def log_evidence(self) -> float:
        """Its share of the log evidence."""

    def posterior(self) -> Any:
        """As the user sees it."""

    def saved(self) -> dict[str, np.ndarray]:
        """All that ``restored`` needs, beside the state at the start."""

    def restored(self, saved: Mapping[str, np.ndarray]) -> Family:
        """The state that was saved."""


def at_prior(node: Table, terms: Sequence[Term]) -> tuple[Family, Sequence[Any]]:
    """A parameter at its prior, and the place of each term that touches it."""
    return TableState.reached_by(node, terms)
