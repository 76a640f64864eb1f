"""A pass of message passing: how blocks' beliefs are updated, and in which order.

The work is laid out so that it can be shared out. Who holds which rows, and how arrays travel, is a scheduler's part.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NoReturn

import numpy as np
from scipy.special import entr

from .algorithms import MessagePassing
from .algorithms.rules import Coupling
from .algorithms.vmp import Forward
from .chains.sequences import Sequences
from .errors import GraphError
from .factors import Factor, Incidence
from .indexing import Selection
from .logs import RULED_OUT, lift, log_normalise, normalise, project, safe_log

Step = Callable[[Any], Any]
"""Something for an ``Updates`` to do, such as one of its methods."""


@dataclass(eq=False)
class Tile:
    """A factor's entries on one chunk, and what the algorithm keeps about them.

    Where it touches few of the chunk's rows, as the first values of sequences do, its own rows are only those ``rows``.
    """

    factor: int
    entries: Incidence
    rows: np.ndarray | None = None
    layout: Any = None
    memory: np.ndarray | None = None
    beliefs: np.ndarray | None = None


@dataclass(eq=False)
class Chunk:
    """Neighbouring ``rows`` of a block, with their slices of its candidates' instances, offset and start.

    Attributes:
        conflict: The error for an instance with no possible state, and ``first`` the chunk's first instance.
        sequences: Where the block is a chain. Its transitions are the tiles in ``steps``.
        logs: Those of the beliefs, where other factors hear them so.
    """

    rows: slice
    width: int
    instance: np.ndarray | None
    offset: np.ndarray | None
    start: tuple[np.ndarray, np.ndarray] | None
    conflict: str
    first: int
    sequences: Sequences | None = None
    tiles: list[Tile] = field(default_factory=list)
    steps: list[Tile] = field(default_factory=list)
    beliefs: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    logs: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.width

    def exchange(self, rows: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The rows' beliefs, once a sub-model's last message is divided out and its new one multiplied in."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.beliefs[rows]) + change
        self.beliefs = self.beliefs.copy()
        self.beliefs[rows] = normalise(logs, None if self.instance is None else self.instance[rows])
        return self.beliefs[rows]

    def impossible(self, row: int) -> NoReturn:
        """Refuse the observations that leave a row no state."""
        raise GraphError(
            f"{self.conflict} at position {self.first + (row if self.instance is None else self.instance[row])}"
        )


class Updates(ABC):
    """Some factors, and some chunks of each block.

    Most factors work through tiles on their main block. The rest are ``couplings``, which hear the whole beliefs of
    all their blocks and send to each. ``reals`` does the same for the factors of Gaussian and Gamma variables. A block
    that is heard so, or is a tile's further latent, is ``published``, with the shape given there.
    """

    def __init__(
        self,
        algorithm: MessagePassing,
        factors: Sequence[Factor],
        couplings: Mapping[int, Coupling],
        blocks: int,
        published: Mapping[int, tuple[int, int]],
        reals: Any,
    ) -> None:
        self.algorithm, self.factors, self.couplings = algorithm, factors, couplings
        self.published, self.reals = published, reals
        self.rules = [Forward() if factor.passive else algorithm.rule(factor) for factor in factors]
        self.chunks: list[list[Chunk]] = [[] for _ in range(blocks)]
        self.led: list[list[int]] = [[] for _ in range(blocks)]
        self.joined: list[list[int]] = [[] for _ in range(blocks)]
        for f, factor in enumerate(factors):
            self.led[factor.block] += [f] * (f not in couplings)
            for block in set(factor.blocks if f in couplings else () if factor.passive else factor.blocks[1:]):
                self.joined[block].append(f)
        self.started, self.watching, self.moved = False, False, 0.0
        self.weights: list[Any] = [None] * len(factors)
        self.tallies: list[Any] = [None] * len(factors)

    def sweep(self, blocks: Sequence[int], shared: Collection[int], watching: bool) -> Iterator[None]:
        """A pass: every block in turn, the reals, then the statistics. Parts wait for each other at each ``yield``.

        Afterwards ``moved`` is the most that a belief did, among published blocks or, if ``watching``, all.
        """
        self.watching, self.moved = watching, 0.0
        for block in blocks:
            self.prepare(block)
            self.send(block)
            yield from [None] * (block in shared)
            self.merge(block)
            yield from [None] * (block in shared)
            self.collect(block)
        if self.reals:
            yield from self.reals.sweep(self.heard)
        self.report()
        self.moved = max([self.moved, *(own.moved for own in self._whole())])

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
    def announced(self, block: int) -> np.ndarray:
        """``(rows, width)`` the beliefs of a published block, or their logs if the algorithm hears those."""

    @abstractmethod
    def tiles(self) -> Iterator[Tile]:
        """All its tiles, always in the same order."""

    def heard(self, block: int) -> np.ndarray:
        """``(rows, width)`` the beliefs of a published block."""
        return np.exp(self.announced(block)) if self.algorithm.hears_logs else self.announced(block)

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        """Go to the start, or to what ``save`` returned."""
        # Freeing one large block raises glibc's thresholds, so that it reuses the chunks' temporary arrays rather
        # than mapping them afresh each time. That halves the time of CVB0.
        np.empty(2**25 - 2**16, np.uint8)
        self.started = saved is not None
        for t, tile in enumerate(self.tiles()):
            tile.layout = self.rules[tile.factor].layout(self.factors[tile.factor], tile.entries)
            tile.memory = saved.get(f"memory {t}") if saved else None
        for n, own in enumerate(self._whole()):
            own.restore(saved and {name.partition("/")[2]: saved[name] for name in saved if name.startswith(f"{n}/")})
        for block, chunks in enumerate(self.chunks):
            for c, chunk in enumerate(chunks):
                chunk.beliefs = np.zeros((0, 0))
                if saved is not None and block in self.published:
                    chunk.beliefs, chunk.logs = saved[f"beliefs {block} {c}"], saved.get(f"logs {block} {c}")
                elif block in self.published or not chunk.tiles:
                    self._believe(block, chunk, np.zeros(chunk.shape), alone=True)

    def save(self) -> dict[str, np.ndarray]:
        """All that the next pass depends on, besides the tables."""
        saved = {f"memory {t}": tile.memory for t, tile in enumerate(self.tiles())}
        for block, c, chunk in ((b, c, chunk) for b in self.published for c, chunk in enumerate(self.chunks[b])):
            saved |= {f"beliefs {block} {c}": chunk.beliefs, f"logs {block} {c}": chunk.logs}
        saved |= {f"{n}/{name}": array for n, own in enumerate(self._whole()) for name, array in own.save().items()}
        return {name: array for name, array in saved.items() if array is not None}

    def prepare(self, block: int) -> None:
        """Read the tables for the factors of a block, and clear their tallies."""
        for f in self.led[block]:
            self.weights[f], self.tallies[f] = self._weigh(f), None

    def update(self, block: int, chunk: Chunk, elsewhere: Iterable[tuple[Selection, np.ndarray]]) -> None:
        """Set a chunk's beliefs from its own tiles' messages and those for some of its rows, and tally its tiles."""
        whole = [tile for tile in chunk.tiles if tile.rows is None]
        logs = self.message(whole) if whole else np.zeros(chunk.shape)
        for rows, message in [*((t.rows, self.message([t])) for t in chunk.tiles if t.rows is not None), *elsewhere]:
            logs[rows] += message
        before = chunk.beliefs if self.watching or block in self.published else None
        self._believe(block, chunk, logs)
        if before is not None:
            change = chunk.beliefs - before if before.shape == chunk.shape else np.ones(1)
            self.moved = max(self.moved, float(change.max(initial=0)), -float(change.min(initial=0)))
        self.absorb(chunk.tiles, chunk.beliefs, lasting=True)

    def message_to(self, block: int) -> np.ndarray:
        """``(rows, width)`` the messages to a published block, other than from tiles on it."""
        messages = self.reals.messages_to(block, self.heard) if self.reals else []
        for f in self.joined[block]:
            factor = self.factors[f]
            if f in self.couplings:
                messages.append(self.couplings[f].message_to(block, self.expectations(f), self.announced))
                continue
            logs, heard = self.rules[f].to_others(self.weights[f], self.tallies[f]), self._heard_by(factor)
            messages += [factor.message_to(other, logs, heard) for other in factor.others if other.block == block]
        return reduce(_add_to, messages) if messages else np.zeros(self.published[block])

    def statistics(self) -> Iterator[np.ndarray]:
        """Those of each term of each factor. They end a pass."""
        self.started = True
        for f, factor in enumerate(self.factors):
            if f in self.couplings:
                yield from self.couplings[f].counts(self.expectations(f), self.announced)
            elif factor.terms:
                yield from self.rules[f].counts(factor, self.weights[f], self.tallies[f], self._others(f))

    def evidence(self) -> float:
        """This part's share of the log evidence, beyond the tables'."""
        total = self.reals.evidence(self.heard) if self.reals else 0.0
        for chunk in (chunk for chunks in self.chunks for chunk in chunks):
            total += entr(chunk.beliefs).sum() + (0 if chunk.offset is None else np.vdot(chunk.beliefs, chunk.offset))
            total -= chunk.sequences.dependence() if chunk.sequences else 0
        for f, rule in enumerate(self.rules):
            if f in self.couplings:
                total += self.couplings[f].evidence(self.expectations(f), self.announced)
            else:
                total += rule.factor_evidence(self.weights[f], self.tallies[f], self._others(f))
        current = {f: self._weigh(f) for f in {tile.factor for tile in self.tiles() if tile.memory is not None}}
        for tile in self.tiles():
            if tile.memory is not None and tile.beliefs is not None:
                total += self.rules[tile.factor].tile_evidence(
                    current[tile.factor], tile.entries, tile.layout, tile.memory, tile.beliefs
                )
        return float(total)

    def beliefs(self, blocks: Sequence[int]) -> dict[int, list[np.ndarray]]:
        """For each of the blocks, the beliefs of the chunks that this part owns."""
        return {block: [chunk.beliefs for chunk in self.chunks[block]] for block in blocks}

    def paths(self) -> list[list[np.ndarray]]:
        """For each block, the best path through each chunk that is a chain's."""
        return [[chunk.sequences.path() for chunk in chunks if chunk.sequences] for chunks in self.chunks]

    def result(self) -> Any:
        """What this part found about Gaussian and Gamma variables."""
        return self.reals.result(self.heard) if self.reals else None

    def message(self, tiles: Sequence[Tile]) -> np.ndarray:
        """``(rows, width)`` the sum of some tiles' log messages to their chunk."""
        return reduce(_add_to, (lift(self._message(tile), self.factors[tile.factor].projection) for tile in tiles))

    def absorb(self, tiles: Sequence[Tile], beliefs: np.ndarray, lasting: bool) -> None:
        """Add to the tiles' tallies from their chunk's new beliefs."""
        for tile in tiles:
            f = tile.factor
            seen = project(beliefs if tile.rows is None else beliefs[tile.rows], self.factors[f].projection)
            tally, memory = self.rules[f].absorb(self.weights[f], tile.entries, tile.layout, tile.memory, seen)
            # A reply is overwritten in the next pass, so an algorithm that remembers it needs a copy.
            tile.memory = memory.copy() if memory is beliefs and not lasting else memory
            tile.beliefs = None if memory is None else seen
            self.tallies[f] = tally if self.tallies[f] is None else np.add(self.tallies[f], tally, out=self.tallies[f])

    def _message(self, tile: Tile) -> np.ndarray:
        return self.rules[tile.factor].message(self.weights[tile.factor], tile.entries, tile.layout, tile.memory)

    def _believe(self, block: int, chunk: Chunk, logs: np.ndarray, alone: bool = False) -> None:
        """Set a chunk's beliefs from its summed messages. With ``alone``, a chain's transitions are left out."""
        if chunk.start is not None and not self.started:
            # A start replaces the first messages, but cannot make possible what they rule out.
            logs = np.where(chunk.start[1][:, None] & (logs > RULED_OUT), 0.0, logs) + safe_log(chunk.start[0])
        if chunk.offset is not None:
            logs += chunk.offset
        as_logs = self.algorithm.hears_logs and block in self.published
        if chunk.sequences is None or alone:
            chunk.beliefs = normalise(logs, chunk.instance, chunk.impossible)
            chunk.logs = log_normalise(logs, chunk.instance) if as_logs else None
            return
        moves = [self._message(tile) for tile in chunk.steps]
        chunk.beliefs, exact, pairs = chunk.sequences.smooth(logs, moves, as_logs, chunk.impossible)
        chunk.logs = exact if as_logs else None
        for tile, own in zip(chunk.steps, pairs, strict=True):
            self.absorb([tile], own, lasting=True)

    def _whole(self) -> list[Any]:
        return [*self.couplings.values(), *([self.reals] if self.reals else [])]

    def _weigh(self, f: int) -> Any:
        return self.rules[f].prepare(self.factors[f], self.expectations(f), self._others(f))

    def _heard_by(self, factor: Factor) -> dict[int, np.ndarray]:
        return {other.block: self.heard(other.block) for other in factor.others}

    def _others(self, f: int) -> np.ndarray | None:
        factor = self.factors[f]
        return factor.joint_of_others(self._heard_by(factor)) if factor.others else None


def _add_to(total: np.ndarray, message: np.ndarray) -> np.ndarray:
    return np.add(total, message, out=total)
