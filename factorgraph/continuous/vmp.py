"""Variational message passing for Gaussians and Gammas. Each update raises the ELBO."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import digamma, gammaln

from ..factors import Heard
from .beliefs import Reals, Vector
from .bounded import Bounded
from .rows import Piece, shape_of

PLAIN_PASSES = 30
OVERSHOOT = 0.8
"""Groups that multiply each other creep along the ways in which one can make up for the other. After ``PLAIN_PASSES``
each goes past its top by this share of the step, which still raises the ELBO."""


class MeanField(Reals):
    """Every instance has a belief of its own. One that a threshold bounds has a truncated Gaussian."""

    def __init__(self, vector: Vector, pieces: Sequence[Piece], bounded: Sequence[Bounded], place: np.ndarray) -> None:
        super().__init__(vector, pieces, bounded, place)
        self.cut = [self.forms.column[self.forms.linear.indptr[own.piece.span]] for own in bounded]
        self.whole = np.ones(len(vector.ids), bool)
        for variables in self.cut:
            self.whole[variables] = False

    def begin(self) -> None:
        self.entropies = np.zeros(len(self.bounded))

    def update(self, heard: Heard) -> Iterator[None]:
        rows, (count, first, second) = self.rows, self.rows.sums(heard)
        rho = rows.scaled(self.mean)
        self.precision = rho * count
        for group in self.vector.groups[0]:
            gradient, diagonal, curve = yield from self.pull(self.precision, -rho * first)
            moving = (self.vector.group == group) & self.whole
            self.variance[moving] = 1 / diagonal[moving]
            before = self.mean[moving]
            yield from self.solve(moving, gradient, diagonal, curve)
            if self.passes >= PLAIN_PASSES and len(self.vector.groups[0]) > 1:
                self.mean[moving] += OVERSHOOT * (self.mean[moving] - before)
            self._truncate(group, gradient, diagonal)
        if self.vector.groups[1]:
            centre, spread = self.forms.moments(self.mean, self.variance)
            load = (count * (centre**2 + spread) + 2 * first * centre + second) / 2
        for group in self.vector.groups[1]:
            sent = rows.gammas.T @ np.column_stack([count * rows.power, load * rows.scaled(self.mean)])
            moving = self.vector.group == group
            shape, rate_by_mean = (yield from self.exchange.summed(sent))[moving].T
            self.mean[moving] *= shape / rate_by_mean
            self.variance[moving] = self.mean[moving] ** 2 / shape

    def precision_on(self, variables: np.ndarray) -> np.ndarray:
        return self.precision

    def evidence(self, heard: Heard) -> float:
        own = self.exchange.owned & self.free & self.whole
        gamma = self.gamma[own[self.gamma]]
        own[gamma], shape = False, shape_of(self.mean[gamma], self.variance[gamma])
        total = np.vdot(self.rows.sums(heard), self.rows.log_densities(self.mean, self.variance))
        total += (np.log(2 * np.pi * self.variance[own]) + 1).sum() / 2 + self.entropies.sum()
        return float(total + (gammaln(shape) - shape * digamma(shape) + shape).sum())

    def _truncate(self, group: int, gradient: np.ndarray, diagonal: np.ndarray) -> None:
        """Update the bounded variables of a group. Each is alone in its row, which its bounds are scaled to."""
        for n, (own, variables) in enumerate(zip(self.bounded, self.cut, strict=True)):
            if self.vector.group[variables[0]] == group:
                slope = self.forms.linear.data[self.forms.linear.indptr[own.piece.span]]
                variance = 1 / diagonal[variables]
                centre = self.mean[variables] + gradient[variables] * variance
                where = self.forms.constant[own.piece.span] + slope * centre, (slope**2 * variance)[None, None]
                mass, mean, spread = (each[0, 0] for each in own.within(*where))
                self.mean[variables] = centre + np.sign(slope) * np.sqrt(variance) * mean
                self.variance[variables] = variance * spread
                self.entropies[n] = (mass + (np.log(2 * np.pi * variance) + mean**2 + spread) / 2).sum()
