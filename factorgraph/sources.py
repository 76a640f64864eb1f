"""What a categorical variable is drawn from: a row of a table, a known distribution, or a switch between such."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .cells import Layout
from .errors import GraphError
from .plates import Logic, Lookup, Plate, Selector
from .priors import Prior

ROUNDING = 1e-5
"""How far a distribution's sum may be from one."""


@dataclass(frozen=True, eq=False, repr=False)
class Table(Layout):
    """One Dirichlet-distributed probability vector ``over`` a plate for each combination of the ``per`` plates."""

    prior: Prior

    def __getitem__(self, indices: Selector | int | tuple[Selector | int, ...]) -> Row:
        """The row chosen, along each ``per`` plate, by that plate's link, by a variable's value or by a number."""
        return Row(self, selectors(indices, self.per, f"table {self.name!r}"))

    def __repr__(self) -> str:
        return f"{self.name}{subscript(self.per)} ~ Dirichlet({self.prior!r}) over {self.over.name}"


@dataclass(frozen=True, eq=False, repr=False)
class Row:
    """A row of a table, as in ``confusion[workers, truth]``."""

    table: Table
    given: tuple[Selector, ...]

    @property
    def over(self) -> Plate:
        return self.table.over

    def __repr__(self) -> str:
        return self.table.name + subscript(self.given)


@dataclass(frozen=True, eq=False)
class Listed:
    """An array of probabilities as a function of (value, *given)."""

    chances: np.ndarray

    def __call__(self, value: np.ndarray, *given: np.ndarray) -> np.ndarray:
        return self.chances[(*given, value)]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Known:
    """A distribution with nothing to learn.

    ``probability`` is an array with an axis for each of ``given`` and a last one for the value, or a function
    ``probability(value, *given)`` of integer arrays that broadcast.
    """

    over: Plate
    probability: Callable[..., Any]
    given: tuple[Selector, ...]
    name: str

    def __init__(
        self,
        over: Plate,
        probability: Callable[..., Any] | ArrayLike,
        given: Selector | Sequence[Selector] = (),
        name: str = "known",
    ) -> None:
        if not isinstance(over, Plate):
            raise GraphError(f"Known takes first the plate of its values, not {type(over).__name__}")
        given = tuple(given) if isinstance(given, tuple | list) else (given,)  # type: ignore[assignment]
        for selector in given:  # type: ignore[union-attr]
            _require_selector(selector, f"Known {name!r}")
        if not callable(probability):
            probability = Listed(numbers(probability, f"the probabilities over {over.name!r}"))
            require_distributions(probability.chances, f"the probabilities over {over.name!r}")
        vars(self).update(over=over, probability=probability, given=given, name=name)

    def chances(self, value: np.ndarray, plate: Plate, lookup: Lookup) -> np.ndarray:
        """The probabilities of some values, for the instances of ``plate`` in hand."""
        return np.asarray(self.probability(value, *(selector.value(plate, lookup) for selector in self.given)), float)

    def distributions(self, plate: Plate, lookup: Lookup) -> np.ndarray:
        """The same for every value, along a new last axis."""
        chances = self.chances(np.arange(self.over.size), plate, lambda reach: lookup(reach)[..., None])
        return np.broadcast_to(chances, (*chances.shape[:-1], self.over.size))

    def __repr__(self) -> str:
        return self.name + subscript(self.given)


class Switch:
    """A mixture: ``gate`` picks a branch for each instance, and the value is drawn from that branch.

    A gate or a branch is a table row, a ``Known`` distribution, or a variable. A variable as the gate picks by its
    value, and as a branch it is copied. Any other gate is drawn afresh for each instance, and summed out.
    """

    def __init__(self, gate: Row | Table | Known | Selector, *branches: Row | Table | Known | Selector) -> None:
        self.gate, *own = (as_distribution(source, "a gate or a branch of a Switch") for source in (gate, *branches))
        self.branches = tuple(own)
        if self.gate.over.size != len(branches):
            name = gate.table.name if isinstance(gate, Row) else gate.name
            raise GraphError(
                f"gate {name!r} is over {self.gate.over.size} values, but the switch has {len(branches)} branches"
            )
        self.over = self.branches[0].over
        for branch in self.branches:
            if branch.over is not self.over:
                raise GraphError(f"branch {branch!r} is over {branch.over.name!r}, not {self.over.name!r} as the first")
        self.given = tuple(index for source in (self.gate, *self.branches) for index in source.given)

    def __repr__(self) -> str:
        return f"Switch({self.gate!r}: {' | '.join(map(repr, self.branches))})"


Source = Row | Known | Switch


def as_distribution(source: Row | Table | Known | Selector, role: str) -> Row | Known:
    """A table stands for its one row, and a selector for a copy of its value."""
    if isinstance(source, Selector):
        return Known(source.over, np.equal, (source,), "copy")
    if not isinstance(source, Row | Table | Known):
        raise GraphError(f"{role} must be a table row, Known or a variable, not {type(source).__name__}")
    return source[()] if isinstance(source, Table) else source


def components(source: Source) -> tuple[Row | Known, ...]:
    """A switch's gate and branches, or the source itself."""
    return (source.gate, *source.branches) if isinstance(source, Switch) else (source,)


def selectors(indices: Any, plates: Sequence[Plate], owner: str) -> tuple[Selector, ...]:
    """What stands between square brackets, as one selector for each plate."""
    indices = indices if isinstance(indices, tuple) else (indices,)
    if len(indices) != len(plates):
        raise GraphError(f"{owner} is per ({_names(plates)}), so it takes {len(plates)} indices, not {len(indices)}")
    checked = []
    for index, plate in zip(indices, plates, strict=True):
        if isinstance(index, bool | slice | list | np.ndarray):
            raise GraphError(
                f"{owner} takes one index for each plate, not a {type(index).__name__}: link a plate to it to pick "
                "several, and write a ^ b for whether two booleans differ"
            )
        if isinstance(index, int | np.integer):
            if not 0 <= index < plate.size:
                raise GraphError(f"{owner} is given the index {index}, outside {plate.name!r} (0 to {plate.size - 1})")
            index = Logic(str(index), plate, partial(int, index))
        _require_selector(index, owner)
        if index.over is not plate:
            raise GraphError(
                f"{owner} needs an index over {plate.name!r} where it is given {index.name!r}, "
                f"which is over {index.over.name!r}; its plates are ({_names(plates)})"
            )
        checked.append(index)
    return tuple(checked)


def numbers(given: Any, role: str) -> np.ndarray:
    """A copy as floats, with NaN where it is masked."""
    try:
        return np.ma.filled(np.ma.array(given, float, copy=True), np.nan)
    except (TypeError, ValueError):
        raise GraphError(f"{role} must be a number or an array of numbers, not {type(given).__name__}") from None


def require_probabilities(chances: np.ndarray, role: str) -> None:
    """Raise ``GraphError`` unless every value is from 0 to 1."""
    if not (chances.min(initial=0) >= 0 and chances.max(initial=0) <= 1 + ROUNDING):
        wrong = chances[~((chances >= 0) & (chances <= 1 + ROUNDING))]
        raise GraphError(f"{role} must lie from 0 to 1, but hold {wrong.flat[0]:g}")


def require_distributions(chances: np.ndarray, role: str) -> None:
    """The same, and unless they sum to one along the last axis."""
    require_probabilities(chances, role)
    sums = np.atleast_1d(chances).sum(axis=-1)
    if (off := np.abs(sums - 1) > ROUNDING).any():
        raise GraphError(f"{role} must sum to 1 over the values, which are the last axis, but sum to {sums[off][0]:g}")


def subscript(nodes: Sequence[Selector]) -> str:
    """Names in square brackets, or nothing."""
    return f"[{_names(nodes)}]" if nodes else ""


def _require_selector(index: object, owner: str) -> None:
    if not isinstance(index, Selector):
        raise GraphError(
            f"{owner} is indexed by plates and by categorical variables made before it, not by {type(index).__name__}; "
            "a variable cannot depend on itself or on a later one, as that would be a cycle"
        )


def _names(nodes: Sequence[Selector]) -> str:
    return ", ".join(node.name for node in nodes)
