"""Frames: a factor's instances grouped by key, with the value of each index on the grid of keys and states.

A *side* is one latent instance that a factor sees: a block, and the route to it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations as pairs
from math import prod

import numpy as np

from .blocks import Blocks, expanded
from .errors import GraphError
from .factors import Factor, Incidence, Other
from .indexing import Selection, combinations, expand, positions, representatives
from .memory import require_memory
from .plates import Plate, Reach, Route

BYTES_PER_CELL = 160
BYTES_PER_STATE = 24
BYTES_PER_ENTRY = 24

Side = tuple[int, Route]


@dataclass(frozen=True, eq=False)
class Scope:
    """What the factor ``name`` on a ``plate`` is indexed by.

    Attributes:
        own: Its own categorical variable, if it has one, and ``values`` that stand in for that.
        before: A chain's value before, if that is to lie among the main block's states.
        leads: Whether its own variable's block is the main one. Otherwise that is the first in update order.
    """

    name: str
    plate: Plate
    blocks: Blocks
    given: Sequence[Reach]
    own: Reach | None = None
    values: np.ndarray | None = None
    before: Reach | None = None
    leads: bool = False

    @property
    def reaches(self) -> list[Reach]:
        return expanded(self.given, self.blocks.computed) + ([] if self.own is None else [self.own])

    def side(self, reach: Reach) -> Side | None:
        """None for an index whose value is at hand."""
        block = self.blocks.of.get(reach.node)
        if block is None or (reach == self.own and self.values is not None):
            return None
        return block, () if reach == self.before else reach.route

    @property
    def sides(self) -> list[Side]:
        """The main one first. A factor with no latent has the constant block."""
        sides = dict.fromkeys(side for reach in self.reaches if (side := self.side(reach)))
        lead = self.side(self.own) if self.leads and self.own is not None else None
        ordered = sorted(sides, key=lambda side: (side != lead, side[0], side[1] != ()))
        return ordered or [(len(self.blocks) - 1, None)]

    def frames(self, instances: Selection, arrays: int) -> Iterator[Frame]:
        """Compile some instances, with room for this many ``arrays`` on the grid.

        Where two routes lead to the same latent instance, it is one side. Those instances get a frame of their own.
        """
        pieces: list[tuple[Selection, dict[Side, Side]]] = [(instances, {})]
        for a, b in (pair for pair in pairs(self.sides, 2) if pair[0][0] == pair[1][0]):
            if (chain := self.blocks[a[0]].chain) is not None:
                one, other = (self.plate.along(route, instances) for _, route in (a, b))
                if np.any((one != other) & (chain.sequence[one] == chain.sequence[other])):
                    raise GraphError(
                        f"VMP and EP cannot serve {self.name!r}, which joins two steps of one sequence of "
                        f"{chain.name!r}: let each state stand for a pair of values, or use Gibbs"
                    )
            for number, (own, merged) in enumerate(list(pieces)):
                same = self.plate.along(a[1], own) == self.plate.along(b[1], own)
                if a not in merged and b not in merged and same.any():
                    own = positions(own, self.plate.size)
                    pieces[number] = own[~same], merged
                    pieces.append((own[same], merged | {b: a}))
        return (Frame.of(self, own, merged, arrays) for own, merged in pieces)


@dataclass(frozen=True, eq=False)
class Frame:
    """A ``factor`` with no terms yet, and its ``entries``.

    Attributes:
        instances: The factor instance of each entry, and ``example`` one entry of each key.
        shape: The keys, and then one axis for each latent. The arrays in ``grid`` broadcast to it.
    """

    scope: Scope
    factor: Factor
    entries: Incidence
    instances: Selection
    example: np.ndarray
    shape: tuple[int, ...]
    grid: dict[Reach, np.ndarray] = field(repr=False)

    @classmethod
    def of(cls, scope: Scope, instances: Selection, merged: Mapping[Side, Side], arrays: int) -> Frame:
        plate, blocks, purpose = scope.plate, scope.blocks, f"inferring {scope.name!r}"
        main, *others = (side for side in scope.sides if side not in merged)
        block = blocks[main[0]]
        if any(blocks[other].candidates for other, _ in others):
            raise GraphError(f"{scope.name!r} cannot use a latent with candidates twice, or in a chain's transition")
        row, source, instance = plate.along(main[1], instances), None, None
        if block.candidates:
            lengths = np.diff(block.candidates.starts)[row]
            require_memory(BYTES_PER_CELL * float(lengths.sum()), purpose)
            source, slots = expand(block.candidates.starts[row], lengths)
            row, instance, instances = slots, row[source], positions(instances, plate.size)[source]

        sides = {reach: scope.side(reach) for reach in scope.reaches}
        same = {reach: Reach(reach.node, merged[side][1]) for reach, side in sides.items() if side and side in merged}
        unknown = {same.get(reach, reach) for reach, side in sides.items() if side and not reach.node.candidates}
        # States lie in their block's own order, so that a factor on all its members needs no projection.
        latents = {s: [r for m in blocks[s[0]].columns if (r := Reach(m, s[1])) in unknown] for s in (*others, main)}
        if scope.before is not None:
            latents[main].insert(0, scope.before)
        axes = [latent for members in latents.values() for latent in members]

        def coordinate(reach: Reach) -> np.ndarray:
            if isinstance(reach.node, Plate):
                return plate.along(reach.route, instances)
            if reach == scope.own and scope.values is not None:
                return scope.values[instances]
            if sides[reach]:
                return reach.node.candidates.values[row]
            return reach.node.observed[instances if reach.route == () else plate.along(reach.route, instances)]

        # Where each instance has keys of its own, leading with it keeps them in the order of the entries.
        elsewhere = {side: Reach(blocks[side[0]].plate, side[1]) for side in others}
        fixed = [reach for reach in sides if same.get(reach, reach) not in axes]
        keyed = [*(reach for reach in fixed if reach.node is plate), *elsewhere.values(), *fixed]
        columns = {reach: coordinate(reach) for reach in dict.fromkeys(keyed)}
        if Reach(plate, ()) in columns and source is None:
            key, keys = positions(slice(None), len(row)), len(row)
        else:
            key, keys = combinations([(column, reach.over.size) for reach, column in columns.items()], len(row))
        sizes = {side: prod(member.over.size for member in members) for side, members in latents.items()}
        shape = (keys, prod(sizes[side] for side in others), sizes[main])
        cost = BYTES_PER_CELL * prod(shape) * arrays + BYTES_PER_STATE * block.rows * block.width
        require_memory(cost + BYTES_PER_ENTRY * len(row), purpose)

        example, grid_shape = representatives(key, keys), (keys, *(latent.over.size for latent in axes))
        key_axis, *state_axes = np.indices(grid_shape, sparse=True)
        grid = {reach: column[example][key_axis] for reach, column in columns.items()}
        grid.update(zip(axes, state_axes, strict=True))
        grid.update({reach: grid[first] for reach, first in same.items()})
        seen = {s: blocks[s[0]].projection([latent.node for latent in latents[s]]) for s in others}
        factor = Factor(
            scope.name,
            main[0],
            shape,
            block.projection([latent.node for latent in latents[main]]) if scope.before is None else None,
            tuple(Other(s[0], columns[elsewhere[s]][example].astype(np.intp), sizes[s], seen[s]) for s in others),
            outcomes=axes[-1].over.size if latents[main] and axes[-1] == scope.own else 1,
            chained=scope.before is not None,
        )
        entries = Incidence((block.rows, keys), row, key, None, source, instance)
        return cls(scope, factor, entries, instances, example, grid_shape, grid)

    @property
    def key_instances(self) -> np.ndarray:
        """One factor instance of each key, as an array that broadcasts to the grid."""
        own = positions(self.instances, self.scope.plate.size)[self.example]
        return own.reshape(-1, *[1] * (len(self.shape) - 1))

    def lookup(self, reach: Reach) -> np.ndarray:
        """An index's values on the grid."""
        if reach in self.grid:
            return self.grid[reach]
        chances = reach.node.source.distributions(reach.node.per, lambda parent: self.lookup(parent.after(reach.route)))
        return chances.argmax(axis=-1)
