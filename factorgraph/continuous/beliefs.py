"""What VMP and EP share: one part's rows, the beliefs about their variables, and the step that moves the means."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar, Protocol

import numpy as np

from ..errors import GraphError
from ..factors import Heard
from .bounded import Bounded
from .forms import Forms
from .mixing import Mixing
from .rows import Piece, Rows
from .weights import curvature

Waits = Generator[None, None, np.ndarray]
"""Work during which parts wait for each other at each ``yield``, and that ends with an array."""

Curve = Callable[[np.ndarray], np.ndarray]

MOST_STEPS = 200
"""The most steps of conjugate gradients in a pass."""

REDUCTION = 0.03
"""A pass ends them once the residual has shrunk by this much, as the next pass changes the equations anyway."""

SETTLING = 1e-5
THOROUGH = 1e-8
"""The same once no belief moves by ``SETTLING``, since a direction in which only a vague prior pulls shows last."""


class Exchange(Protocol):
    """Sums between parts. A part counts only the variables that it ``owned``, so that each is counted once."""

    owned: np.ndarray

    def summed(self, values: np.ndarray) -> Waits:
        """``(variables, ...)`` each variable's sum over the parts that have it. ``values`` may be overwritten."""

    def total(self, values: np.ndarray) -> Waits:
        """The sum of a few numbers over all parts."""


@dataclass(frozen=True, eq=False)
class Vector:
    """Instances of Gaussian and Gamma variables, end to end.

    Attributes:
        ids: Each one's position among those of the whole graph.
        mean, variance: Where it starts. An observed one stays there, with no variance.
        group: Those of one group move together, and never multiply each other. An observed one has -1.
        joint: ``(instances, sets)`` each one's number in each set that gets a covariance, or -1.
        groups: The groups of Gaussians, and then those of Gammas, in the order in which they move.
    """

    ids: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    group: np.ndarray
    joint: np.ndarray
    joint_sizes: Sequence[int]
    groups: tuple[Sequence[int], Sequence[int]]

    def part(self, ids: np.ndarray) -> Vector:
        return replace(
            self, **{name: getattr(self, name)[ids] for name in ("ids", "mean", "variance", "group", "joint")}
        )


class Reals(ABC):
    """The Gaussian and Gamma factors of one part. Each variable's belief is its ``mean`` and ``variance``."""

    state: ClassVar[tuple[str, ...]] = ("mean", "variance", "passes", "settling")
    """The attributes that the next pass depends on."""

    exchange: Exchange

    def __init__(self, vector: Vector, pieces: Sequence[Piece], bounded: Sequence[Bounded], place: np.ndarray) -> None:
        self.vector, self.bounded, self.moved = vector, bounded, 0.0
        self.rows = Rows([*pieces, *(piece for own in bounded for piece in own.pieces)], place, len(vector.ids))
        self.forms, self.free = self.rows.forms, vector.group >= 0
        self.gamma = np.flatnonzero(np.isin(vector.group, vector.groups[1]))

    @property
    def mixings(self) -> list[Mixing]:
        """What joins its rows to categorical latents."""
        return [own for own in (*(p.mixing for p in self.rows.mixed), *(b.levels for b in self.bounded)) if own]

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        """Go to the start, or to what ``save`` returned."""
        self.mean, self.variance = self.vector.mean.copy(), self.vector.variance.copy()
        self.passes, self.settling = np.zeros((), int), np.zeros((), bool)
        self.begin()
        vars(self).update({name: np.array(saved[name]) for name in self.state} if saved else {})

    def save(self) -> dict[str, np.ndarray]:
        """All that the next pass depends on."""
        return {name: np.array(vars(self)[name]) for name in self.state}

    def sweep(self, heard: Heard) -> Iterator[None]:
        """Update every variable once. ``moved`` is then the most that a mean did, in standard deviations."""
        mean, variance = self.mean.copy(), self.variance.copy()
        yield from self.update(heard)
        # A mean far from zero is known only to its last digits.
        shift = np.abs(self.mean - mean) / (np.sqrt(self.variance) + 1e-8 * np.abs(mean) + 1e-300)
        stretch = np.abs(self.variance - variance) / (self.variance + variance + 1e-300)
        self.moved, self.passes = float(np.maximum(shift, stretch).max(initial=0)), self.passes + 1
        if np.isnan(self.moved):
            raise GraphError("a Gaussian or Gamma variable overflowed: scale the data and the priors nearer to 1")
        self.settling = (yield from self.exchange.total(np.array([float(self.moved > SETTLING)])))[0] == 0

    def messages_to(self, block: int, heard: Heard) -> list[np.ndarray]:
        """``(rows, width)`` log messages to the latents that choose among rows."""
        mixed = [(p.mixing, p.span) for p in self.rows.mixed if p.mixing and block in p.mixing.blocks]
        logs = self.rows.log_densities(self.mean, self.variance) if mixed else np.zeros(0)
        return [message for mixing, span in mixed for message in mixing.messages_to(block, logs[:, span], heard)]

    def moments(self, heard: Heard) -> tuple[np.ndarray, ...]:
        """The latent instances that this part owns, and their means and variances."""
        own = self.exchange.owned & self.free
        return self.vector.ids[own], self.mean[own], self.variance[own]

    def result(self, heard: Heard) -> tuple[tuple[np.ndarray, ...], list[np.ndarray]]:
        """Its ``moments``, and the precision matrix that its rows give each of the graph's joint sets."""
        sets = zip(self.vector.joint.T, self.vector.joint_sizes, strict=True)
        return self.moments(heard), [
            curvature(self.forms, self.precision_on(own >= 0), own, size) for own, size in sets
        ]

    @abstractmethod
    def precision_on(self, variables: np.ndarray) -> np.ndarray:
        """``(rows,)`` how precisely each row fixes its sum over some of the variables."""

    @abstractmethod
    def begin(self) -> None:
        """Set the rest of its ``state`` for the first pass."""

    @abstractmethod
    def update(self, heard: Heard) -> Iterator[None]:
        """Update the Gaussians and the Gammas."""

    @abstractmethod
    def evidence(self, heard: Heard) -> float:
        """This part's share of the log evidence."""

    def pull(
        self, precision: np.ndarray, shift: np.ndarray
    ) -> Generator[None, None, tuple[np.ndarray, np.ndarray, Curve]]:
        """The expectation of Σ (shift u - precision u² / 2), as a function of the means.

        Returns:
            Its gradient, its curvature along each variable, and its curvature times any direction within a group.
        """
        found, curves = np.zeros((2, len(self.mean))), []
        for rows, _, forms in self.forms.runs:
            *own, curve = _pull(forms, self.mean, self.variance, precision[rows], shift[rows])
            found += own
            curves.append(curve)
        gradient, diagonal = (yield from self.exchange.summed(found.T)).T
        return gradient, diagonal, lambda direction: reduce(np.add, (curve(direction) for curve in curves))

    def solve(self, moving: np.ndarray, gradient: np.ndarray, diagonal: np.ndarray, curve: Curve) -> Waits:
        """Move some means together to the top of that function by conjugate gradients, and return the gradient there.

        Moved one at a time they would reach the same point, but only after thousands of passes wherever the data fix
        their differences and a weak prior their level, as with skills.
        """
        exchange, inverse = self.exchange, moving / np.maximum(diagonal, 1e-300)
        residual, owned = gradient * moving, exchange.owned * 1.0
        direction = residual * inverse
        size, noise = yield from exchange.total(
            np.array([direction * owned @ residual, (moving * owned * diagonal) @ self.mean**2])
        )
        enough = max(size * (THOROUGH if self.settling else REDUCTION) ** 2, 1e-31 * noise, 1e-30)
        for _ in range(MOST_STEPS):
            if not size > enough:
                break
            bent = yield from exchange.summed(curve(direction))
            step = size / (yield from exchange.total(np.array([direction * owned @ bent])))[0]
            self.mean += step * direction
            residual -= step * bent
            scaled, last = residual * inverse, size
            size = (yield from exchange.total(np.array([scaled * owned @ residual])))[0]
            direction = scaled + size / last * direction
        return residual


def _pull(
    forms: Forms, mean: np.ndarray, variance: np.ndarray, precision: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Curve]:
    slopes, products, squared = forms.slopes(mean), forms.products, forms.squares.products
    matrix = forms.linear if products is None else forms.on_edges(slopes)
    transposed = matrix.T
    gradient = transposed @ (shift - precision * forms.means(mean, slopes))
    if products is None or squared is None:
        return gradient, forms.squares.linear.T @ precision, lambda along: transposed @ (precision * (matrix @ along))
    # The variance of a product grows with the square of each factor's mean.
    unsure, back = precision.take(forms.row) * variance.take(forms.column), products.T
    return (
        gradient - back @ (unsure * slopes),
        forms.on_edges(slopes**2).T @ precision + squared.T @ unsure,
        lambda along: transposed @ (precision * (matrix @ along)) + back @ (unsure * (products @ along)),
    )
