"""Rows that several parts touch. Each has one owner, which sums what the others send and tells them the result."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Waits = Generator[None, None, np.ndarray]


@dataclass(eq=False)
class Halo:
    """By part number, the rows of one ``part`` that others own (``visits``), and that others touch (``guests``)."""

    part: Any
    subject: str
    owned: np.ndarray
    visits: dict[int, np.ndarray] = field(default_factory=dict)
    guests: dict[int, np.ndarray] = field(default_factory=dict)
    totals: int = 0

    def tell(self, values: np.ndarray) -> None:
        """Send this part's values to their rows' owners."""
        self._put(self.visits, "told", values)

    def gather(self, values: np.ndarray) -> None:
        """Add what the guests told."""
        for guest, rows in self.guests.items():
            values[rows] += self.part.post.get((guest, self.part.number, self._about("told", values)))

    def announce(self, values: np.ndarray) -> None:
        """Send the owned rows to their guests."""
        self._put(self.guests, "announced", values)

    def listen(self, values: np.ndarray) -> None:
        """Fill in what the owners announced."""
        for owner, rows in self.visits.items():
            values[rows] = self.part.post.get((owner, self.part.number, self._about("announced", values)))

    def summed(self, values: np.ndarray) -> Waits:
        """Each row's sum over the parts that touch it, in place."""
        if self.part.parts > 1:
            self.tell(values)
            yield
            self.gather(values)
            self.announce(values)
            yield
            self.listen(values)
        return values

    def total(self, values: np.ndarray) -> Waits:
        """The sum of a few numbers over all parts. Each adds them in the same order, so all choose alike."""
        part = self.part
        if part.parts == 1:
            return values
        # A fast part may send its next numbers while a slow one still reads these, so two addresses take turns.
        self.totals += 1
        subject = self._about(f"total {self.totals % 2}", values[None])
        for other in range(part.parts):
            part.post.put((part.number, other, subject), values)
        yield
        return np.sum([part.post.get((other, part.number, subject)) for other in range(part.parts)], axis=0)

    def _put(self, receivers: dict[int, np.ndarray], verb: str, values: np.ndarray) -> None:
        for receiver, rows in receivers.items():
            self.part.post.put((self.part.number, receiver, self._about(verb, values)), values[rows])

    def _about(self, verb: str, values: np.ndarray) -> str:
        return " ".join(map(str, [self.subject, verb, *values.shape[1:]]))


def halos(
    parts: Sequence[Any], subject: str, owner: np.ndarray, touched: Sequence[np.ndarray], renumbered: bool
) -> list[Halo]:
    """Each part's halo, from each row's ``owner`` (or -1) and the sorted rows that each part touches.

    With ``renumbered``, a part's arrays hold only those rows. Otherwise they hold all.
    """
    own = [
        Halo(p, subject, (owner[rows] if renumbered else owner) == p.number)
        for p, rows in zip(parts, touched, strict=True)
    ]
    for guest, rows in enumerate(touched):
        for host in set(np.unique(owner[rows]).tolist()) - {guest, -1}:
            places = np.flatnonzero(owner[rows] == host)
            own[guest].visits[host] = places if renumbered else rows[places]
            own[host].guests[guest] = np.searchsorted(touched[host], rows[places]) if renumbered else rows[places]
    return own
