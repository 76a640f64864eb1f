"""A part: the sub-models of one process, stacked, with the steps that they take in a pass.

Each row of a block is merged by one part, its owner. Other parts whose factors touch the row ``send`` it their
messages; the owner adds them in ``merge`` and replies with the beliefs, which they ``collect`` as counts. A block that
is a factor's second latent is owned by part 0, which hears from every part and publishes its beliefs to all.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorgraph.indexing import Selection
from factorgraph.updates import Chunk, Step, Tile, Updates
from factorgraph.wiring import Term

from .post import COORDINATOR, Address, Post


@dataclass(frozen=True, eq=False)
class Envelope:
    """The ``rows`` of a chunk that a guest touches, and their ``span`` in the array that it shares with the owner."""

    block: int
    guest: int
    owner: int
    span: slice
    rows: Selection

    @property
    def out(self) -> Address:
        return (self.guest, self.owner, f"messages {self.block}")

    @property
    def back(self) -> Address:
        return (self.owner, self.guest, f"beliefs {self.block}")


@dataclass(frozen=True, eq=False)
class Visit:
    """A part's tiles on another part's chunk."""

    envelope: Envelope
    tiles: list[Tile]


class Part(Updates):
    """Part ``number`` of ``parts``: its updates, its chunks' guests, and its visits to other parts' chunks."""

    def __init__(self, number: int, parts: int, *updates: Any) -> None:
        super().__init__(*updates)
        self.number, self.parts, self.post = number, parts, Post()
        self.guests: dict[Chunk, list[Envelope]] = defaultdict(list)
        self.visits: list[list[Visit]] = [[] for _ in self.chunks]
        self.envelopes: dict[tuple[int, int, int], tuple[int, int]] = {}

    def run(self, steps: Sequence[Step]) -> Any:
        """Take the steps in turn, and return what the last one returns."""
        return [step(self) for step in steps][-1]

    def reached(self) -> tuple[list[Term], set[int], set[int]]:
        """Its terms, without their grids; then the blocks that it works on, and those that it shares."""
        terms = [replace(term, row=term.row[:0], index=None) for factor in self.factors for term in factor.terms]
        visited = {block for block, visits in enumerate(self.visits) if visits}
        return terms, {factor.block for factor in self.factors} | self.published, visited | self.published

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        super().restore(saved)
        for block in self.published:
            self._publish(block)

    def send(self, block: int) -> None:
        for visit in self.visits[block]:
            self.mail(visit.envelope, visit.envelope.out, self.message(visit.tiles))
        if block in self.published:
            self.post.put((self.number, 0, f"told {block}"), self.message_to(block))

    def merge(self, block: int) -> None:
        first, tellers = 0, range(self.parts if block in self.published else 0)
        for chunk in self.chunks[block]:
            rows, first = slice(first, first + chunk.shape[0]), first + chunk.shape[0]
            sent = [(guest.rows, self.post.get_span(guest.out, guest.span)) for guest in self.guests[chunk]]
            self.update(chunk, sent + [(slice(None), self.post.get((p, 0, f"told {block}"))[rows]) for p in tellers])
            for guest in self.guests[chunk]:
                self.mail(guest, guest.back, chunk.beliefs[guest.rows])
        self._publish(block)

    def collect(self, block: int) -> None:
        for visit in self.visits[block]:
            self.absorb(visit.tiles, self.post.get_span(visit.envelope.back, visit.envelope.span), lasting=False)

    def report(self) -> None:
        for term, statistics in enumerate(self.statistics()):
            self.post.put((self.number, COORDINATOR, f"statistics {term}"), statistics)

    def expectations(self, factor: int) -> list[Any]:
        first = sum(len(earlier.terms) for earlier in self.factors[:factor])
        return [
            [self.post.get((COORDINATOR, self.number, f"expectation {t} {n}")) for n in range(term.expectations)]
            for t, term in enumerate(self.factors[factor].terms, first)
        ]

    def heard(self, block: int) -> np.ndarray:
        return self.post.get((0, self.number, f"published {block}"))

    def tiles(self) -> Iterator[Tile]:
        for chunks, visits in zip(self.chunks, self.visits, strict=True):
            yield from (tile for tiles in (*(c.tiles for c in chunks), *(v.tiles for v in visits)) for tile in tiles)

    def mail(self, envelope: Envelope, address: Address, rows: np.ndarray) -> None:
        """Post an envelope's messages, or its reply."""
        self.post.put_span(address, self.envelopes[envelope.block, envelope.guest, envelope.owner], envelope.span, rows)

    def _publish(self, block: int) -> None:
        if block in self.published and self.chunks[block]:
            beliefs = np.concatenate([chunk.beliefs for chunk in self.chunks[block]])
            for part in range(self.parts):
                self.post.put((0, part, f"published {block}"), beliefs)
