"""A part: the sub-models of one process, stacked, with the steps that they take in a pass.

Each row of a block is merged by one part, its owner. Other parts whose factors touch the row ``send`` it their
messages; the owner adds them in ``merge`` and replies with the beliefs, which they ``collect`` as counts. A published
block is shared out in the same way. Its owners also hear the other messages to their rows, through a ``Halo``, and
announce each row's beliefs to the parts that touch it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from factorgraph.factors import Term
from factorgraph.indexing import Selection
from factorgraph.updates import Chunk, Step, Tile, Updates

from .halo import Halo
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
        self.first_terms = list(accumulate((len(factor.terms) for factor in self.factors), initial=0))
        self.halos: dict[int, Halo] = {}
        self.told: dict[int, np.ndarray] = {}
        self.known: dict[int, np.ndarray] = {}

    def run(self, steps: Sequence[Step]) -> Any:
        """Take the steps in turn, and return what the last one returns."""
        return [step(self) for step in steps][-1]

    def reached(self) -> tuple[list[Term], set[int], set[int]]:
        """Its terms, without their grids; then the blocks that it works on, and those that it shares."""
        terms = [replace(term, row=term.row[:0], index=None) for factor in self.factors for term in factor.terms]
        visited = {block for block, visits in enumerate(self.visits) if visits}
        busy = {factor.block for factor in self.factors} | {b for b, chunks in enumerate(self.chunks) if chunks}
        return terms, busy, visited | self.published.keys()

    def begin(self, blocks: Sequence[int], shared: Collection[int], watching: bool) -> None:
        """Set up a pass, which ``resume`` takes."""
        self.passing = self.sweep(blocks, shared if self.parts > 1 else (), watching)

    def resume(self) -> float | None:
        """Go on until the parts must wait for each other. At the end of the pass, return how far the beliefs moved."""
        for _ in self.passing:
            return None
        return self.moved

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        super().restore(saved)
        for block in self.published:
            self._announce(block)

    def listen(self) -> None:
        """Hear what the other parts announced when they were restored."""
        for block, halo in self.halos.items():
            halo.listen(self.known[block])

    def send(self, block: int) -> None:
        for visit in self.visits[block]:
            self.mail(visit.envelope, visit.envelope.out, self.message(visit.tiles))
        if block in self.published:
            self.told[block] = self.message_to(block)
            self.halos[block].tell(self.told[block])

    def merge(self, block: int) -> None:
        told = self.told.pop(block, None)
        if told is not None:
            self.halos[block].gather(told)
        for chunk in self.chunks[block]:
            sent = [(guest.rows, self.post.get_span(guest.out, guest.span)) for guest in self.guests[chunk]]
            self.update(block, chunk, sent if told is None else [*sent, (slice(None), told[chunk.rows])])
            for guest in self.guests[chunk]:
                self.mail(guest, guest.back, chunk.beliefs[guest.rows])
        if told is not None:
            self._announce(block)

    def collect(self, block: int) -> None:
        for visit in self.visits[block]:
            self.absorb(visit.tiles, self.post.get_span(visit.envelope.back, visit.envelope.span), lasting=False)
        if block in self.published:
            self.halos[block].listen(self.known[block])

    def report(self) -> None:
        for term, statistics in enumerate(self.statistics()):
            self.post.put((self.number, COORDINATOR, f"statistics {term}"), statistics)

    def expectations(self, factor: int) -> list[Any]:
        return [
            [self.post.get((COORDINATOR, self.number, f"expectation {t} {n}")) for n in range(term.expectations)]
            for t, term in enumerate(self.factors[factor].terms, self.first_terms[factor])
        ]

    def announced(self, block: int) -> np.ndarray:
        return self.known[block]

    def tiles(self) -> Iterator[Tile]:
        for chunks, visits in zip(self.chunks, self.visits, strict=True):
            yield from (
                tile for tiles in (*(c.tiles + c.steps for c in chunks), *(v.tiles for v in visits)) for tile in tiles
            )

    def mail(self, envelope: Envelope, address: Address, rows: np.ndarray) -> None:
        """Post an envelope's messages, or its reply."""
        self.post.put_span(address, self.envelopes[envelope.block, envelope.guest, envelope.owner], envelope.span, rows)

    def _announce(self, block: int) -> None:
        own = [(chunk.rows, chunk.beliefs if chunk.logs is None else chunk.logs) for chunk in self.chunks[block]]
        if len(own) == 1 and own[0][1].shape == self.published[block]:
            self.known[block] = own[0][1]
        else:
            if block not in self.known:
                self.known[block] = np.zeros(self.published[block])
            for rows, beliefs in own:
                self.known[block][rows] = beliefs
        self.halos[block].announce(self.known[block])
