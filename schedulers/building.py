"""Compiling a cut graph into parts: factors as tiles on chunks, and the routes between parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from factorgraph.algorithms import MessagePassing
from factorgraph.blocks import Block, conflict
from factorgraph.chains.sequences import Sequences
from factorgraph.factors import Factor, Incidence
from factorgraph.indexing import Selection, distinct, positions, split
from factorgraph.informed import Informed
from factorgraph.updates import Chunk, Tile
from factorgraph.wiring import scope_of, wire

from .cut import Cut
from .halo import halos
from .part import Envelope, Part, Visit

ENTRIES_PER_CHUNK = 2**16
"""Small enough that a chunk's arrays stay in cache from one step to the next."""

ENTRIES_PER_KEY = 4
"""Each tile returns a tally for all keys, so it must have several times more entries than there are keys."""

FEW_ROWS = 8
"""Picking rows out costs several times as much as taking all, so a tile does so if it has under one in this many."""

Wired = list[list[tuple[Factor, Incidence]]]


def build_parts(
    informed: Informed,
    algorithm: MessagePassing,
    cut: Cut,
    start: Mapping[str, np.ndarray],
    reals: tuple[Sequence, np.ndarray] | None = None,
) -> list[Part]:
    """One ``Part`` for each range of the cut. ``reals`` is their continuous factors, and each variable's owner."""
    blocks = informed.blocks
    owners = [cut.owners_of(block) for block in blocks]
    wired, further = _wire(informed, algorithm, cut, owners)
    couplings = [
        {
            f: made
            for f, (factor, entries) in enumerate(own)
            if not factor.passive and (made := algorithm.coupling(factor, entries))
        }
        for own in wired
    ]
    # The rows of each published block that each part hears.
    heard: dict[int, list[list[np.ndarray]]] = {block: [[] for _ in wired] for block in further}
    for p, own in enumerate(wired):
        whole = [(factor, entries.row if f in couplings[p] else None) for f, (factor, entries) in enumerate(own)]
        for factor, rows in whole + [(m.factor, m.rows) for m in (reals[0][p].mixings if reals else ())]:
            for block, reached in zip(factor.blocks, [rows, *(other.instance for other in factor.others)], strict=True):
                if reached is not None:
                    heard.setdefault(block, [[] for _ in wired])[p].append(reached)
    published = {block: (blocks[block].rows, blocks[block].width) for block in sorted(heard)}
    parts = [
        Part(p, cut.parts, algorithm, [f for f, _ in own], couplings[p], len(blocks), published, reals and reals[0][p])
        for p, own in enumerate(wired)
    ]
    for b, block in enumerate(blocks):
        tiled = [[(f, own[f][1]) for f in part.led[b]] for part, own in zip(parts, wired, strict=True)]
        _tile(b, block, owners[b], parts, tiled, start, conflict(informed.graph, block.members))
    for b, reached in heard.items():
        owner = np.repeat(np.arange(cut.parts), np.diff(blocks[b].first_rows(owners[b])))
        touched = [
            distinct(np.concatenate([np.zeros(0, int), *(rows if cut.parts > 1 else [])]), len(owner))[0]
            for rows in reached
        ]
        for part, halo in zip(parts, halos(parts, f"block {b}", owner, touched, renumbered=False), strict=True):
            part.halos[b] = halo
    if reals:
        ids = [own.vector.ids for own in reals[0]]
        for own, halo in zip(reals[0], halos(parts, "reals", reals[1], ids, renumbered=True), strict=True):
            own.exchange = halo
    return parts


def _wire(
    informed: Informed, algorithm: MessagePassing, cut: Cut, owners: Sequence[np.ndarray]
) -> tuple[Wired, set[int]]:
    """Each part's discrete factors, and the blocks that are a further latent of some factor."""
    wired: Wired = [[] for _ in range(cut.parts)]
    further: set[int] = set()
    for draw, passive in informed.draws():
        variable, scope = draw.variable, scope_of(draw, informed.blocks, passive)
        (main, route), *others = scope.sides
        further.update(block for block, _ in others)
        whole_rows = all(cut.plate in row.given for row in variable.rows)
        by_link = cut.reaches(variable.per) and (algorithm.splits_instances or whole_rows) and scope.before is None
        for own, instances in zip(
            wired, cut.share(variable.per, draw.instances, None if by_link else (route, owners[main])), strict=True
        ):
            if instances.stop > instances.start if isinstance(instances, slice) else len(instances):
                own += wire(draw._replace(instances=instances), informed.blocks, passive)
    return wired, further


def _tile(
    b: int,
    block: Block,
    owners: np.ndarray,
    parts: Sequence[Part],
    wired: Sequence[Sequence[tuple[int, Incidence]]],
    given: Mapping[str, np.ndarray],
    error: str,
) -> None:
    """Give each part its chunks of a block, and its tiles of entries on its own chunks and on others'."""
    everything = [entries for own in wired for _, entries in own]
    per_chunk = max(
        [
            ENTRIES_PER_CHUNK * (1 if block.chain is not None else parts[0].algorithm.tile_scale),
            *(ENTRIES_PER_KEY * entries.shape[1] * len(parts) for entries in everything),
        ]
    )
    chunks = sum(len(entries.row) for entries in everything) / per_chunk * np.diff(owners) / max(block.plate.size, 1)
    ranges = zip(pairwise(owners), np.maximum(chunks.round(), 1).astype(int), strict=True)
    edges = np.concatenate([np.linspace(*ends, count + 1).astype(int) for ends, count in ranges])
    edges = np.unique(edges if block.chain is None else block.chain.gaps[np.searchsorted(block.chain.gaps, edges)])
    row_edges = block.first_rows(edges)
    pieces = [[split(entries.row, row_edges) for _, entries in own] for own in wired]
    offset, start = block.offset(), block.start(given)
    for c, (first, last) in enumerate(pairwise(row_edges.tolist())):
        owner, span = parts[int(np.searchsorted(owners, edges[c], side="right")) - 1], slice(first, last)
        chunk = Chunk(
            span,
            block.width,
            block.candidates.instance[span] - int(edges[c]) if block.candidates else None,
            None if offset is None else offset[span],
            None if start is None else (start[0][span], start[1][span]),
            error,
            int(edges[c]),
        )
        owner.chunks[b].append(chunk)
        for part, own, cuts in zip(parts, wired, pieces, strict=True):
            tiles = [
                Tile(f, entries.part(piece[c], entries.row[piece[c]] - first, last - first))
                for (f, entries), piece in zip(own, cuts, strict=True)
            ]
            tiles = [tile for tile in tiles if len(tile.entries.row)]
            for tile in tiles if block.chain is None and part.algorithm.by_key else ():
                tile.entries = tile.entries.banded(block.width)
            if part is owner:
                chunk.tiles.extend(tile for tile in tiles if not part.factors[tile.factor].chained)
                for tile in chunk.tiles:
                    if FEW_ROWS * len(tile.entries.row) < last - first:
                        tile.rows = _on_own_rows([tile], last - first, FEW_ROWS)
                chunk.steps.extend(tile for tile in tiles if part.factors[tile.factor].chained)
            elif tiles:
                _visit(part, owner, b, chunk, tiles)
        if block.chain is not None:
            previous = block.chain.previous.indices[span]
            by_key = [owner.rules[tile.factor].by_key for tile in chunk.steps]
            chunk.sequences = Sequences(
                np.where(previous < 0, -1, previous - first), _steps(chunk, by_key), block.projection([block.chain])
            )


def _steps(chunk: Chunk, by_key: Sequence[bool]) -> np.ndarray:
    """Give a chunk's tiles of transitions a row for each distinct one, and return each row's place among those."""
    step, first = np.zeros(chunk.shape[0], np.int32), 0
    for tile, shared in zip(chunk.steps, by_key, strict=True):
        entries = tile.entries
        key = positions(slice(None), entries.shape[1]) if shared else entries.key
        rows = positions(slice(None), len(key))
        step[entries.row], first = first + (entries.key if shared else rows), first + len(key)
        tile.entries = Incidence((len(key), entries.shape[1]), rows, key)
    return step


def _visit(guest: Part, owner: Part, block: int, chunk: Chunk, tiles: list[Tile]) -> None:
    """Connect a part's tiles to another's chunk. Where they touch few of its rows, only those rows travel."""
    rows, width = chunk.shape
    reached = _on_own_rows(tiles, rows, 2)
    touched: Selection = slice(0, rows) if reached is None else reached
    rows = rows if reached is None else len(reached)
    key = (block, guest.number, owner.number)
    filled = guest.envelopes.get(key, (0, width))[0]
    guest.envelopes[key] = owner.envelopes[key] = (filled + rows, width)
    envelope = Envelope(*key, slice(filled, filled + rows), touched)
    guest.visits[block].append(Visit(envelope, tiles))
    owner.guests[chunk].append(envelope)


def _on_own_rows(tiles: Sequence[Tile], rows: int, one_in: int) -> np.ndarray | None:
    """If some tiles touch at most ``one_in`` so many rows, renumber their entries to those rows, and return them."""
    reached = distinct(np.concatenate([tile.entries.row for tile in tiles]), rows)[0]
    if one_in * len(reached) > rows:
        return None
    for tile in tiles:
        row = np.searchsorted(reached, tile.entries.row).astype(tile.entries.row.dtype)
        tile.entries = replace(tile.entries, shape=(len(reached), tile.entries.shape[1]), row=row)
    return reached
