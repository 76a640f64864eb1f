"""Rows whose form u, with some noise, must lie between two bounds, and what that says of u.

Arrays have the shape ``(nodes, values, rows)``. A *node* is a value of the noise's precision, where that is learned.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import GraphError
from ..factors import Heard
from ..logs import IMPOSSIBLE, log_sum
from .forms import Monomials
from .mixing import Mixing
from .rows import Piece
from .truncated import truncated

HOPELESS = -1e12
"""The log of a chance so small that it comes from thresholds that contradict each other."""

NODES = 16


class Tilt(NamedTuple):
    """A log mass's ``slope`` and negative ``curvature`` in u's mean, and the share of u's variance that is ``left``."""

    slope: np.ndarray
    curvature: np.ndarray
    left: np.ndarray

    def mixed(self, chances: np.ndarray, spread: np.ndarray) -> Tilt:
        """``(rows,)`` that of a mixture, for u of variance ``spread``."""
        if chances.shape[:2] == (1, 1):
            return Tilt(*(own[0, 0] for own in self))
        slope, curvature, left = ((chances * own).sum(axis=(0, 1)) for own in self)
        wobble = (chances * (self.slope - slope) ** 2).sum(axis=(0, 1))
        return Tilt(slope, curvature - wobble, left + spread * wobble)


class Nodes(NamedTuple):
    """``(nodes, 1, rows)`` values of a precision, and the logs of their chances."""

    precisions: np.ndarray
    logs: np.ndarray

    @classmethod
    def of(cls, shape: np.ndarray, rate: np.ndarray) -> Nodes:
        """The trapezoid rule on a Gamma's log, out to where its density has fallen by about e¹⁴."""
        reach = np.sqrt(28 / shape)
        logs = np.linspace(-np.minimum(reach + 9 / shape, 20), np.log1p(reach + 11 / shape), NODES)[:, None]
        heights = shape * (logs - np.expm1(logs))
        return cls(shape / rate * np.exp(logs), heights - log_sum(heights, 0))

    def moments(self, chances: np.ndarray) -> np.ndarray:
        """``(2, rows)`` the mean and the shape of the precision, with its nodes at these chances."""
        mean = (chances * self.precisions).sum(axis=(0, 1))
        return np.array([mean, 1 / (chances * (self.precisions / mean - 1) ** 2).sum(axis=(0, 1))])


FIXED = Nodes(np.ones((1, 1, 1)), np.zeros((1, 1, 1)))


class Folded(NamedTuple):
    """A variable that is folded into the noise: where it starts in the vector of all, and its terms for each row."""

    first: int
    coefficient: np.ndarray
    precision: np.ndarray
    learned: bool
    mean: Monomials

    def variance(self, nodes: Nodes) -> np.ndarray:
        return 1 / (self.precision * nodes.precisions if self.learned else self.precision)


class Outcome(NamedTuple):
    """Each value's ``(values, rows)`` log ``mass``, the ``chances`` of nodes and values, and each piece's tilts."""

    mass: np.ndarray
    chances: np.ndarray
    tilts: list[Tilt]


@dataclass(eq=False)
class Bounded:
    """A threshold's ``piece``, and the ``(values + 1, rows)`` ``bounds`` around each value that it may take.

    Attributes:
        levels: Joins the rows to the beliefs, if the value is latent. Otherwise there is one value.
        gap: Between two learned cuts, u is measured from their middle, and these rows have half their distance. That
            is the unit of ``bounds``.
    """

    piece: Piece
    bounds: np.ndarray
    folded: list[Folded] = field(default_factory=list)
    levels: Mixing | None = None
    gap: Piece | None = None

    @property
    def pieces(self) -> list[Piece]:
        return [self.piece, self.gap] if self.gap else [self.piece]

    def within(
        self, centre: np.ndarray, variance: np.ndarray, unit: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, ...]:
        """The log mass, mean and variance between each two bounds, in standard units. ``variance`` has the nodes."""
        bounds = (self.bounds * unit - centre) / np.sqrt(variance + 1e-100)
        found = truncated(bounds[:, :-1].ravel(), bounds[:, 1:].ravel())
        mass, mean, share = (own.reshape(len(bounds), -1, len(centre)) for own in found)
        if (possible := mass > HOPELESS).all():
            return mass, mean, share
        if not (somehow := np.asarray(possible.any(axis=(0, 1)))).all():
            raise GraphError(
                f"the observed value of {self.piece.name!r} at position {self.piece.instances[np.argmin(somehow)]} is "
                "impossible: other observations contradict it. If they are noisy, cut a Gaussian that adds noise"
            )
        return np.where(possible, mass, IMPOSSIBLE), np.where(possible, mean, 0), np.where(possible, share, 1)

    def outcome(self, centres: np.ndarray, spreads: np.ndarray, nodes: Nodes, heard: Heard) -> Outcome:
        """What its factors do to the cavities, whose moments are given for all rows."""
        centre, spread = centres[self.piece.span], spreads[self.piece.span]
        noise = sum((own.coefficient**2 * own.variance(nodes) for own in self.folded), np.full((1, 1, 1), 1e-100))
        if self.gap:
            gap = centres[self.gap.span], spreads[self.gap.span] + 1e-100
            masses, tilts = self._between(centre, spread, noise, *gap)
        else:
            masses, *moments = self.within(centre, spread + noise)
            tilts = [_tilt(spread, noise, *moments)]
        mass = masses[0] if nodes is FIXED else log_sum(masses + nodes.logs, 0)
        chances = np.ones((1, 1, 1)) if nodes is FIXED else np.exp(masses + nodes.logs - mass)
        if self.levels:
            chances = chances * self.levels.sums(heard).reshape(mass.shape[::-1]).T
        return Outcome(mass, chances, tilts)

    def _between(
        self, centre: np.ndarray, spread: np.ndarray, noise: np.ndarray, half: np.ndarray, doubt: np.ndarray
    ) -> tuple[np.ndarray, list[Tilt]]:
        """The cuts must be in order, and given that, the bounds lie at the gap's mean, blurred by its variance.

        That is exact where the gap is well known, and also where it is surely narrow or surely wide.
        """
        deviation = np.sqrt(doubt)
        ordered, lift, kept = truncated(-half / deviation, np.full(len(half), np.inf))
        width, noise = np.maximum(half + deviation * lift, 1e-100), noise + doubt * kept
        whole = spread + noise
        mass, mean, share = self.within(centre, whole, width)
        # The first and second derivatives of the log mass in the width, and that of ``kept`` in the gap's mean.
        heights = np.exp(-((self.bounds * width - centre) ** 2) / (2 * whole) - mass)
        rise = heights.sum(axis=1, keepdims=True) / np.sqrt(2 * np.pi * whole)
        bend = (share + mean**2 - 1) / whole - rise**2
        skew = lift * (width / deviation * (width / deviation + lift) - 1) / deviation
        curvature = (1 - kept) / doubt - bend * kept**2 - rise * skew
        gap = Tilt(lift / deviation + rise * kept, curvature, np.maximum(1 - doubt * curvature, kept / 4))
        return mass + ordered, [_tilt(spread, noise, mean, share), gap]


def _tilt(spread: np.ndarray, noise: np.ndarray, mean: np.ndarray, share: np.ndarray) -> Tilt:
    whole = spread + noise
    return Tilt(mean / np.sqrt(whole), (1 - share) / whole, (noise + spread * share) / whole)
