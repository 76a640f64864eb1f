"""The coordinator of a run: it holds the tables, and leads the parts through a pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from factorgraph.factors import Term
from factorgraph.family import Family, at_prior
from factorgraph.sources import Table
from factorgraph.updates import Step

from .hosts import Hosts
from .part import Part
from .post import COORDINATOR


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run between two passes. ``parts`` is None before the first."""

    tables: Mapping[str, Family]
    parts: Sequence[Mapping[str, np.ndarray]] | None = None
    changes: tuple[float, ...] = ()


class Session:
    """One run on placed parts. Each table's prior is applied once, here, to the statistics of all parts."""

    resumable = True

    def __init__(self, tables: Mapping[str, Table], hosts: Hosts, parts: int) -> None:
        self.hosts, self.parts = hosts, parts
        terms, busy, shared = zip(*self.everywhere(Part.reached), strict=True)
        self.blocks, self.shared = sorted(set().union(*busy)), set().union(*shared)
        self.tables: dict[str, Family] = {}
        self.places: dict[str, dict[tuple[int, int], Any]] = {}
        for name, table in tables.items():
            own = {(p, t): term for p in range(parts) for t, term in enumerate(terms[p]) if term.table == name}
            self.tables[name], places = at_prior(table, [*own.values(), *self.elsewhere(list(own.values()))])
            self.places[name] = dict(zip(own, places, strict=False))
        self.changes: list[float] = []
        self.traffic = 0

    def elsewhere(self, terms: Sequence[Term]) -> list[Term]:
        """Where the data lie in partitions, the others' terms of the table that these are of."""
        return []

    def total(self, value: Any) -> Any:
        """With the other partitions' added."""
        return value

    def highest(self, value: Any) -> Any:
        """The highest of any partition."""
        return value

    def everywhere(self, *steps: Step) -> list[Any]:
        """Have every part take the same steps."""
        return self.hosts.call(dict.fromkeys(range(self.parts), steps))

    def save(self) -> Snapshot:
        return Snapshot(dict(self.tables), self.everywhere(Part.save), tuple(self.changes))

    def restore(self, snapshot: Snapshot) -> None:
        self.tables, self.changes = dict(snapshot.tables), list(snapshot.changes)
        self.hosts.call(
            {p: [partial(Part.restore, saved=snapshot.parts[p] if snapshot.parts else None)] for p in range(self.parts)}
        )
        self.everywhere(Part.listen)
        for name in self.tables:
            self.announce(name)

    def sweep(self, watching: bool) -> None:
        """One pass: every block in order, then the tables. With ``watching``, its change covers every belief."""
        before, sent = dict(self.tables), self.hosts.traffic
        moved = self.highest(self.advance(watching))
        self.traffic = self.hosts.traffic - sent
        self.changes.append(max([moved, *(self.tables[name].distance(old) for name, old in before.items())]))

    def advance(self, watching: bool) -> float:
        """Update everything once, and return how far the beliefs moved."""
        moved = self.everywhere(
            partial(Part.begin, blocks=self.blocks, shared=self.shared, watching=watching), Part.resume
        )
        while moved[0] is None:
            moved = self.everywhere(Part.resume)
        for name in self.tables:
            self.update(name)
        return max(moved)

    def update(self, name: str, learn: bool = True) -> None:
        """Merge the parts' last statistics of a table, and announce the result."""
        post, places = self.hosts.post, self.places[name]
        statistics = [(place, post.get((p, COORDINATOR, f"statistics {t}"))) for (p, t), place in places.items()]
        self.tables[name] = self.tables[name].merged(statistics, learn, self.total)
        self.announce(name)

    def announce(self, name: str) -> None:
        """Post to each part what its terms read from a table."""
        for (part, term), place in self.places[name].items():
            for number, array in enumerate(self.tables[name].expectations(place)):
                self.hosts.post.put((COORDINATOR, part, f"expectation {term} {number}"), array)

    def log_evidence(self) -> float:
        return self.total(sum(self.everywhere(Part.evidence))) + sum(
            table.log_evidence() for table in self.tables.values()
        )
