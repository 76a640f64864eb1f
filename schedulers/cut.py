"""Cutting a graph along a plate into sub-models, and stacking those into parts, one for each process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import isqrt
from typing import Any

import numpy as np

from factorgraph.algorithms import MessagePassing
from factorgraph.blocks import Block
from factorgraph.errors import GraphError
from factorgraph.graph import Graph
from factorgraph.indexing import Selection, distinct, split
from factorgraph.plates import Plate
from factorgraph.updates import Chunk, Tile
from factorgraph.variables import Variable
from factorgraph.wiring import Factor, Incidence, blocks_of, factor_instances, wire

from .part import Envelope, Part, Visit

ENTRIES_PER_CHUNK = 2**16
"""Small enough that a chunk's arrays stay in cache from one step to the next."""

ENTRIES_PER_KEY = 4
"""Each tile returns a tally for all keys, so it must have several times more entries than there are keys."""


@dataclass(frozen=True, eq=False)
class Cut:
    """Part ``p`` holds instances ``bounds[p]`` to ``bounds[p + 1]`` of ``plate``, and the factors that link to them.

    The other factors form the object model. With ``alone`` it is all in part 0, which then holds nothing else.
    Otherwise each part takes a share of it, and with that a share of the merging.
    """

    plate: Plate | None
    bounds: np.ndarray
    alone: bool = False

    @property
    def parts(self) -> int:
        return len(self.bounds) - 1

    def reaches(self, plate: Plate) -> bool:
        return self.plate is not None and len(plate.routes(self.plate)) == 1


WHOLE = Cut(None, np.array([0, 0]))


def sub_model_bounds(graph: Graph, plate: Plate, sub_models: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Ranges of a plate, by default ⌈√size⌉, with about equal loads of factor instances: their bounds and loads."""
    count = max(1, min(plate.size, sub_models or isqrt(max(plate.size - 1, 0)) + 1))
    load = np.ones(plate.size)
    for per in {variable.per for variable in graph.variables.values() if len(variable.per.routes(plate)) == 1}:
        for start in range(0, per.size, 2**22):
            load += np.bincount(per.follow(plate, slice(start, start + 2**22)), minlength=plate.size)
    bounds = balance(load, count)
    return bounds, np.diff(np.append(0, np.cumsum(load))[bounds])


def stacked_cut(
    graph: Graph, cut: Plate | str, sub_models: int | None, jobs: Callable[[int], int] | None
) -> tuple[Cut, dict[str, Any]]:
    """The cut with its sub-models stacked into ``jobs(load)`` even parts, or with none stacked, and its description."""
    plate = graph.plates.get(cut if isinstance(cut, str) else cut.name)
    if plate is None:
        raise GraphError(f"cannot cut {cut!r}: the graph's plates are {', '.join(graph.plates)}")
    bounds, loads = sub_model_bounds(graph, plate, sub_models)
    parts = min(jobs(int(loads.sum())), len(loads)) if jobs else 1
    stacked = Cut(plate, bounds[balance(loads, parts)]) if jobs else Cut(plate, np.append(0, bounds), alone=True)
    return stacked, {"cut": plate.name, "sub_models": len(loads), "jobs": parts}


def balance(load: np.ndarray, ranges: int) -> np.ndarray:
    """Bounds of ``ranges`` runs, none empty while there are enough instances, with about equal sums of ``load``."""
    middles, bounds = np.cumsum(load) - load / 2, [0]
    total = float(load.sum())
    for left in range(ranges, 1, -1):
        done = middles[bounds[-1]] - load[bounds[-1]] / 2
        even = int(np.searchsorted(middles, done + (total - done) / left))
        bounds.append(min(max(even, bounds[-1] + 1), len(load) - left + 1))
    return np.array([*bounds, len(load)])


def build_parts(
    graph: Graph, blocks: Sequence[Block], algorithm: MessagePassing, cut: Cut, start: Mapping[str, np.ndarray]
) -> list[Part]:
    """Compile the graph into one ``Part`` for each range of the cut."""
    joined = {variable: blocks_of(variable, blocks) for variable in graph.variables.values()}
    published = frozenset(block for main, *others in joined.values() for block in others)
    owners = [_owners(block, cut, central=b in published) for b, block in enumerate(blocks)]
    wired: list[list[tuple[Factor, Incidence]]] = [[] for _ in range(cut.parts)]
    for variable, (main, *_) in joined.items():
        for part, instances in enumerate(_distribute(variable, blocks, main, owners[main], cut, algorithm)):
            if instances.stop > instances.start if isinstance(instances, slice) else len(instances):
                factor, entries = wire(variable, blocks, instances)
                algorithm.check(factor, entries)
                if len(entries.row):
                    wired[part].append((factor, entries))
    parts = [
        Part(p, cut.parts, algorithm, [factor for factor, _ in own], len(blocks), published)
        for p, own in enumerate(wired)
    ]
    for b, block in enumerate(blocks):
        mine = [[(f, entries) for f, (factor, entries) in enumerate(own) if factor.block == b] for own in wired]
        _tile(b, block, owners[b], parts, mine, start)
    return parts


def _owners(block: Block, cut: Cut, central: bool) -> np.ndarray:
    """Bounds of the instances whose messages each part merges."""
    if central or cut.parts == 1 or (cut.alone and not cut.reaches(block.plate)):
        return np.array([0, *[block.plate.size] * cut.parts])
    if cut.plate is not None and cut.reaches(block.plate):
        return np.searchsorted(np.sort(block.plate.follow(cut.plate), kind="stable"), cut.bounds)
    return np.linspace(0, block.plate.size, cut.parts + 1).astype(int)


def _distribute(
    variable: Variable, blocks: Sequence[Block], main: int, owners: np.ndarray, cut: Cut, algorithm: MessagePassing
) -> list[Selection]:
    """Each part's instances of a factor: by their link to the cut plate, or else with their main latent."""
    instances = factor_instances(variable, blocks)
    if cut.parts == 1:
        return [instances]
    whole_rows = all(cut.plate in row.given for row in variable.rows)
    if cut.plate is not None and cut.reaches(variable.per) and (algorithm.splits_instances or whole_rows):
        shares = split(variable.per.follow(cut.plate, instances), cut.bounds)
    else:
        shares = split(variable.per.follow(blocks[main].plate, instances), owners)
    return shares if isinstance(instances, slice) else [instances[share] for share in shares]


def _tile(
    b: int,
    block: Block,
    owners: np.ndarray,
    parts: Sequence[Part],
    wired: Sequence[Sequence[tuple[int, Incidence]]],
    given: Mapping[str, np.ndarray],
) -> None:
    """Give each part its chunks of a block, and its tiles of entries on its own chunks and on others'."""
    everything = [entries for own in wired for _, entries in own]
    per_chunk = max(
        [
            ENTRIES_PER_CHUNK * parts[0].algorithm.tile_scale,
            *(ENTRIES_PER_KEY * entries.shape[1] * len(parts) for entries in everything),
        ]
    )
    chunks = sum(len(entries.row) for entries in everything) / per_chunk * np.diff(owners) / max(block.plate.size, 1)
    ranges = zip(pairwise(owners), np.maximum(chunks.round(), 1).astype(int), strict=True)
    edges = np.unique(np.concatenate([np.linspace(*ends, count + 1).astype(int) for ends, count in ranges]))
    row_edges = block.first_rows(edges)
    pieces = [[split(entries.row, row_edges) for _, entries in own] for own in wired]
    offset, start = block.offset(), block.start(given)
    for c, (first, last) in enumerate(pairwise(row_edges.tolist())):
        owner, span = parts[int(np.searchsorted(owners, edges[c], side="right")) - 1], slice(first, last)
        chunk = Chunk(
            (last - first, block.width),
            block.candidates.instance[span] - int(edges[c]) if block.candidates else None,
            None if offset is None else offset[span],
            None if start is None else (start[0][span], start[1][span]),
        )
        owner.chunks[b].append(chunk)
        for part, own, cuts in zip(parts, wired, pieces, strict=True):
            tiles = [
                Tile(f, entries.part(piece[c], entries.row[piece[c]] - first, last - first))
                for (f, entries), piece in zip(own, cuts, strict=True)
            ]
            tiles = [tile for tile in tiles if len(tile.entries.row)]
            if part is owner:
                chunk.tiles.extend(tiles)
            elif tiles:
                _visit(part, owner, b, chunk, tiles)


def _visit(guest: Part, owner: Part, block: int, chunk: Chunk, tiles: list[Tile]) -> None:
    """Connect a part's tiles to another's chunk. Where they touch few of its rows, only those rows travel."""
    rows, width = chunk.shape
    reached = distinct(np.concatenate([tile.entries.row for tile in tiles]), rows)[0]
    touched: Selection = slice(0, rows)
    if 2 * len(reached) <= rows:
        touched, rows = reached, len(reached)
        for tile in tiles:
            row = np.searchsorted(reached, tile.entries.row).astype(tile.entries.row.dtype)
            tile.entries = replace(tile.entries, shape=(rows, tile.entries.shape[1]), row=row)
    key = (block, guest.number, owner.number)
    filled = guest.envelopes.get(key, (0, width))[0]
    guest.envelopes[key] = owner.envelopes[key] = (filled + rows, width)
    envelope = Envelope(*key, slice(filled, filled + rows), touched)
    guest.visits[block].append(Visit(envelope, tiles))
    owner.guests[chunk].append(envelope)
