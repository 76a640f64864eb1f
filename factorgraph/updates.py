"""A pass of message passing: how blocks' beliefs are updated, and in which order.

The work is laid out so that it can be shared out. Who holds which rows, and how arrays travel, is a scheduler's part.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import entr

from .algorithms import MessagePassing
from .blocks import lift, normalise, project, safe_log
from .indexing import Selection
from .wiring import Factor, Incidence

Step = Callable[[Any], Any]
"""Something for an ``Updates`` to do, such as one of its methods."""


@dataclass(eq=False)
class Tile:
    """A factor's entries on one chunk, and what the algorithm keeps about them."""

    factor: int
    entries: Incidence
    layout: Any = None
    memory: np.ndarray | None = None
    beliefs: np.ndarray | None = None


@dataclass(eq=False)
class Chunk:
    """Neighbouring rows of a block, with their slices of its candidates' instances, offset and start."""

    shape: tuple[int, int]
    instance: np.ndarray | None
    offset: np.ndarray | None
    start: tuple[np.ndarray, np.ndarray] | None
    tiles: list[Tile] = field(default_factory=list)
    beliefs: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def exchange(self, rows: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The rows' beliefs, once a sub-model's last message is divided out and its new one multiplied in."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.beliefs[rows]) + change
        self.beliefs = self.beliefs.copy()
        self.beliefs[rows] = normalise(logs, None if self.instance is None else self.instance[rows])
        return self.beliefs[rows]


class Updates(ABC):
    """Some factors, and some chunks of each block. A ``published`` block is a factor's second latent."""

    def __init__(
        self, algorithm: MessagePassing, factors: Sequence[Factor], blocks: int, published: frozenset[int]
    ) -> None:
        self.algorithm, self.factors, self.published = algorithm, factors, published
        self.chunks: list[list[Chunk]] = [[] for _ in range(blocks)]
        self.started = False
        self.weights: list[Any] = [None] * len(factors)
        self.tallies: list[Any] = [None] * len(factors)

    @classmethod
    def order(cls, blocks: Sequence[int], shared: Collection[int]) -> Iterator[list[Step]]:
        """A pass: every block in turn, then the statistics. Parts wait for each other between two lists of steps."""
        steps: list[Step] = []
        for block in blocks:
            prepare, send, merge, collect = (
                partial(step, block=block) for step in (cls.prepare, cls.send, cls.merge, cls.collect)
            )
            if block in shared:
                yield [*steps, prepare, send]
                yield [merge]
            steps = [collect] if block in shared else [*steps, prepare, merge]
        yield [*steps, cls.report]

    @abstractmethod
    def send(self, block: int) -> None:
        """Pass on the messages to rows that are held elsewhere."""

    @abstractmethod
    def merge(self, block: int) -> None:
        """``update`` each chunk with the messages from elsewhere, and pass its beliefs back."""

    @abstractmethod
    def collect(self, block: int) -> None:
        """``absorb`` the beliefs of the rows that are held elsewhere."""

    @abstractmethod
    def report(self) -> None:
        """Pass on the ``statistics``."""

    @abstractmethod
    def expectations(self, factor: int) -> list[Any]:
        """What each term of a factor reads from its parameter."""

    @abstractmethod
    def heard(self, block: int) -> np.ndarray:
        """``(rows, width)`` the beliefs of a published block."""

    @abstractmethod
    def tiles(self) -> Iterator[Tile]:
        """All its tiles, always in the same order."""

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        """Go to the start, or to what ``save`` returned."""
        # Freeing one large block raises glibc's thresholds, so that it reuses the chunks' temporary arrays rather
        # than mapping them afresh each time. That halves the time of CVB0.
        np.empty(2**25 - 2**16, np.uint8)
        self.started = saved is not None
        for t, tile in enumerate(self.tiles()):
            tile.layout = self.algorithm.layout(self.factors[tile.factor], tile.entries)
            tile.memory = saved.get(f"memory {t}") if saved else None
        for block, chunks in enumerate(self.chunks):
            for c, chunk in enumerate(chunks):
                if saved is not None and block in self.published:
                    chunk.beliefs = saved[f"beliefs {block} {c}"]
                elif block in self.published or not chunk.tiles:
                    chunk.beliefs = self._believe(chunk, np.zeros(chunk.shape))

    def save(self) -> dict[str, np.ndarray]:
        """All that the next pass depends on, besides the tables."""
        saved = {f"memory {t}": tile.memory for t, tile in enumerate(self.tiles()) if tile.memory is not None}
        return saved | {f"beliefs {b} {c}": k.beliefs for b in self.published for c, k in enumerate(self.chunks[b])}

    def prepare(self, block: int) -> None:
        """Read the tables for the factors of a block, and clear their tallies."""
        for f, factor in enumerate(self.factors):
            if factor.block == block:
                self.weights[f], self.tallies[f] = self._weigh(f), None

    def update(self, chunk: Chunk, elsewhere: Iterable[tuple[Selection, np.ndarray]]) -> None:
        """Set a chunk's beliefs from its own tiles' messages and those for some of its rows, and tally its tiles."""
        logs = self.message(chunk.tiles) if chunk.tiles else np.zeros(chunk.shape)
        for rows, message in elsewhere:
            logs[rows] += message
        chunk.beliefs = self._believe(chunk, logs)
        self.absorb(chunk.tiles, chunk.beliefs, lasting=True)

    def message_to(self, block: int) -> np.ndarray:
        """``(rows, width)`` the factors' messages to a published block."""
        total = np.zeros_like(self.heard(block))
        for f, factor in enumerate(self.factors):
            for other in (other for other in factor.others if other.block == block):
                logs = self.algorithm.to_others(self.weights[f], self.tallies[f])
                total += factor.message_to(other, logs, self._heard_by(factor))
        return total

    def statistics(self) -> Iterator[np.ndarray]:
        """Those of each term of each factor. They end a pass."""
        self.started = True
        for f, factor in enumerate(self.factors):
            yield from self.algorithm.counts(factor, self.weights[f], self.tallies[f], self._others(f))

    def evidence(self) -> float:
        """This part's share of the log evidence, beyond the tables'."""
        total = 0.0
        for chunk in (chunk for chunks in self.chunks for chunk in chunks):
            total += entr(chunk.beliefs).sum() + (0 if chunk.offset is None else np.vdot(chunk.beliefs, chunk.offset))
        for f in range(len(self.factors)):
            total += self.algorithm.factor_evidence(self.weights[f], self.tallies[f], self._others(f))
        current = {f: self._weigh(f) for f in {tile.factor for tile in self.tiles() if tile.memory is not None}}
        for tile in self.tiles():
            if tile.memory is not None and tile.beliefs is not None:
                total += self.algorithm.tile_evidence(
                    current[tile.factor], tile.entries, tile.layout, tile.memory, tile.beliefs
                )
        return float(total)

    def beliefs(self, blocks: Sequence[int]) -> dict[int, list[np.ndarray]]:
        """For each of the blocks, the beliefs of the chunks that this part owns."""
        return {block: [chunk.beliefs for chunk in self.chunks[block]] for block in blocks}

    def message(self, tiles: Sequence[Tile]) -> np.ndarray:
        """``(rows, width)`` the sum of some tiles' log messages to their chunk."""
        messages = (
            lift(
                self.algorithm.message(self.weights[tile.factor], tile.entries, tile.layout, tile.memory),
                self.factors[tile.factor].projection,
            )
            for tile in tiles
        )
        total = next(messages)
        for message in messages:
            total += message
        return total

    def _believe(self, chunk: Chunk, logs: np.ndarray) -> np.ndarray:
        if chunk.start is not None and not self.started:
            logs = np.where(chunk.start[1][:, None], 0.0, logs) + safe_log(chunk.start[0])
        if chunk.offset is not None:
            logs += chunk.offset
        return normalise(logs, chunk.instance)

    def absorb(self, tiles: Sequence[Tile], beliefs: np.ndarray, lasting: bool) -> None:
        """Add to the tiles' tallies from their chunk's new beliefs."""
        for tile in tiles:
            f = tile.factor
            seen = project(beliefs, self.factors[f].projection)
            tally, memory = self.algorithm.absorb(self.weights[f], tile.entries, tile.layout, tile.memory, seen)
            # A reply is overwritten in the next pass, so an algorithm that remembers it needs a copy.
            tile.memory = memory.copy() if memory is beliefs and not lasting else memory
            tile.beliefs = None if memory is None else seen
            self.tallies[f] = tally if self.tallies[f] is None else np.add(self.tallies[f], tally, out=self.tallies[f])

    def _weigh(self, f: int) -> Any:
        return self.algorithm.prepare(self.factors[f], self.expectations(f), self._others(f))

    def _heard_by(self, factor: Factor) -> dict[int, np.ndarray]:
        return {other.block: self.heard(other.block) for other in factor.others}

    def _others(self, f: int) -> np.ndarray | None:
        factor = self.factors[f]
        return factor.joint_of_others(self._heard_by(factor)) if factor.others else None
