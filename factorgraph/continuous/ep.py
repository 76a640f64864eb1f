"""Expectation propagation for Gaussians and Gammas, with a belief for each instance, as in Infer.NET.

Each row keeps a Gaussian *site* on its form u, as a ``precision`` and a ``shift``. Variances pass along the edges as in
belief propagation. The means that those messages would settle on solve one linear system, which is solved directly.
A site never lowers a precision: where it would, it matches the mean alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import gammaln

from ..factors import Heard
from .beliefs import Reals, Vector, Waits
from .forms import Forms
from .rows import Piece, shape_of
from .thresholds import Bounded

UNDAMPED = 30
"""The passes in which sites move all the way. Half steps then calm those that swing."""

WARM_UP = 5
"""The passes in which Gammas move as under EM. From a vague prior, all their sites at once would overshoot."""

SLACK = 0.75
"""Sites that lower a Gamma's shape or rate may take this share of what the others leave in its smallest cavity."""

FLAT = 1e-14
"""A cavity keeps this share of a variable's precision, so that one with nothing else to go on is still a Gaussian."""


class Propagated(Reals):
    """``sent`` is each edge's precision message. ``centre`` and ``spread`` are the moments of u under the cavities."""

    state = (*Reals.state, "precision", "shift", "sent", "centre", "spread", "sites")

    def __init__(self, vector: Vector, pieces: Sequence[Piece], bounded: Sequence[Bounded], place: np.ndarray) -> None:
        super().__init__(vector, pieces, bounded, place)
        rows, forms = self.rows, self.forms
        self.gaussian = np.isin(vector.group, vector.groups[0])
        # A row has at most one latent Gamma. Its site is exact unless the row also has a latent Gaussian.
        self.scale = rows.scaled(np.where(self.free, 1.0, vector.mean))
        entries = rows.gammas.tocoo()
        self.scaled, self.which = entries.row[self.free[entries.col]], entries.col[self.free[entries.col]]
        self.inexact = np.flatnonzero(forms.squares.linear[self.scaled] @ (self.gaussian * 1.0) > 0)
        self.folded = [[Forms.of([mean], place, len(vector.ids)) for *_, mean in own.folded] for own in bounded]

    def begin(self) -> None:
        self.precision, self.shift = np.zeros((2, len(self.scale)))
        self.sent, self.sites = np.zeros(len(self.forms.column)), np.zeros((len(self.scaled), 2))
        self.centre, self.spread = self.forms.moments(self.mean, self.variance)

    def messages_to(self, block: int, heard: Heard) -> list[np.ndarray]:
        messages = super().messages_to(block, heard)
        for own in self.bounded:
            if own.levels and block in own.levels.blocks:
                mass = own.within(self.centre[own.piece.span], self.spread[own.piece.span])[0]
                messages += own.levels.messages_to(block, mass.T.reshape(1, -1), heard)
        return messages

    def update(self, heard: Heard) -> Iterator[None]:
        count, first, _ = sums = self.rows.sums(heard)
        rho = self.rows.scaled(self.mean)
        precision, shift = rho * count, -rho * first
        for own in self.bounded:
            span = own.piece.span
            slope, curvature, left = self._bounded(own, heard)
            precision[span], shift[span] = _site(self.centre[span], self.spread[span], slope, curvature, left)
        if self.vector.groups[1]:
            yield from self._gammas(sums, precision, shift)
        self.precision, self.shift = self._damped(precision, self.precision), self._damped(shift, self.shift)
        yield from self._variances()
        self.gradient = yield from self.solve(self.gaussian, *(yield from self.pull(self.precision, self.shift)))
        # Without a row's pull, each of its variables would lie where the other rows' lead.
        for rows, edges, forms in self.forms.runs:
            value, cavity = forms.constant + forms.linear @ self.mean, self._cavities(edges)
            self.spread[rows] = spread = forms.row_sums(forms.squares.linear.data * cavity)
            pull = self.shift[rows] - self.precision[rows] * value
            self.centre[rows] = value - pull * spread + forms.on_edges(forms.linear.data * cavity) @ self.gradient

    def evidence(self, heard: Heard) -> float:
        rows, (count, first, second) = self.rows, self.rows.sums(heard)
        precision, shift, centre, spread = self.scale * count, -self.scale * first, self.centre, self.spread
        logs = count * (rows.constant + rows.power * np.log(self.scale))
        gaussian = (spread * shift**2 + 2 * shift * centre - precision * centre**2) / (1 + precision * spread)
        gaussian -= np.log1p(precision * spread) + self.scale * second
        gaussian[self.scaled] = 0
        logs += gaussian / 2
        for own in self.bounded:
            logs[own.piece.span] = own.matched(centre[own.piece.span], spread[own.piece.span], heard)[0]
        if len(self.inexact):
            whole, cavity = self._gamma_cavities()
            logs[self.scaled[self.inexact]] = self._tilted(count)[0] + _log_gamma(*cavity) - _log_gamma(*whole)
        # Each edge adds the log normaliser of its cavity, less that of its variable's belief.
        total = logs.sum()
        for span, edges, forms in self.forms.runs:
            pull = self.shift[span] - self.precision[span] * (forms.constant + forms.linear @ self.mean)
            others = self.gradient.take(forms.column) - forms.linear.data * pull.take(forms.row)
            kept = np.maximum(1 - self.variance.take(forms.column) * self.sent[edges], FLAT)
            total += (others**2 @ self._cavities(edges) - np.log(kept).sum()) / 2
        total += np.log(2 * np.pi * self.variance[self.gaussian & self.exchange.owned]).sum() / 2
        gamma = self.gamma[self.exchange.owned[self.gamma]]
        shape = shape_of(self.mean[gamma], self.variance[gamma])
        return float(total + _log_gamma(shape, shape / self.mean[gamma]).sum())

    def moments(self, heard: Heard) -> tuple[np.ndarray, ...]:
        found, cavities = [super().moments(heard)], self.forms.on_edges(self._cavities())
        for own, means in zip(self.bounded, self.folded, strict=True):
            slope, curvature, _ = self._bounded(own, heard)
            for (first, coefficient, noise, _), mean in zip(own.folded, means, strict=True):
                before = noise + mean.linear.power(2).multiply(cavities[own.piece.span]).sum(axis=1)
                centre = mean.constant + mean.linear @ self.mean + coefficient * noise * slope
                after = before * np.maximum(1 - coefficient**2 * before * curvature, FLAT)
                found.append((first + own.piece.instances, centre, after))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def precision_on(self, variables: np.ndarray) -> np.ndarray:
        forms = self.forms
        others = forms.row_sums(forms.squares.linear.data * self._cavities() * ~variables[forms.column])
        return self.precision / (1 + self.precision * others)

    def _bounded(self, own: Bounded, heard: Heard) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slope and the negative curvature of a threshold's log mass, and the share of ``spread`` that is left."""
        spread = self.spread[own.piece.span]
        _, mean, share = own.matched(self.centre[own.piece.span], spread, heard)
        whole = spread + own.noise + 1e-100
        return mean / np.sqrt(whole), (1 - share) / whole, (own.noise + spread * share + 1e-100) / whole

    def _damped(self, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        return new if self.passes < UNDAMPED else (new + old) / 2

    def _gammas(self, sums: np.ndarray, precision: np.ndarray, shift: np.ndarray) -> Iterator[None]:
        """Update the Gammas, and set the Gaussian sites of the rows that have one."""
        (count, first, second), at = sums[:, self.scaled], self.scaled
        kept = 1 / (1 + precision[at] * self.spread[at])
        centre, spread = self.centre[at] * kept, self.spread[at] * kept
        load = (count * (centre**2 + spread) + 2 * first * centre + second) / 2
        sites = np.column_stack([count * self.rows.power[at], load * self.scale[at]])
        if self.passes >= WARM_UP:
            excess, squares = np.zeros((2, *sites.shape))
            if len(self.inexact):
                _, slope, curvature, left, mean, shape = self._tilted(sums[0])
                at, cavity = at[self.inexact], self._gamma_cavities()[1]
                precision[at], shift[at] = _site(self.centre[at], self.spread[at], slope, curvature, left)
                # First the least site that matches the mean and lowers nothing, and how far it exceeds the true one.
                raised = np.maximum(shape, np.maximum(cavity[0], mean * cavity[1]))
                sites[self.inexact] = (np.array([raised, raised / mean]) - cavity).T
                excess[self.inexact] = np.column_stack([raised - shape, (raised - shape) / mean])
                squares[self.inexact] = sites[self.inexact] ** 2
            # Then as much of the excess is taken back as leaves every cavity proper. No site exceeds the root.
            totals, excesses, squares = np.split(
                (yield from self._per_gamma(np.hstack([sites, excess, squares]))), 3, 1
            )
            room = SLACK * (totals - np.sqrt(squares)).clip(0) / np.maximum(excesses, 1e-100)
            sites -= excess * np.minimum(room.min(axis=1), 1)[self.which, None]
        self.sites = self._damped(sites, self.sites)
        shape, rate = (yield from self._per_gamma(self.sites))[self.gamma].T
        self.mean[self.gamma], self.variance[self.gamma] = shape / rate, shape / rate**2

    def _per_gamma(self, values: np.ndarray) -> Waits:
        return self.exchange.summed(np.column_stack([np.bincount(self.which, own, len(self.mean)) for own in values.T]))

    def _gamma_cavities(self) -> tuple[np.ndarray, np.ndarray]:
        """``(2, inexact rows)`` the shape and rate of each one's Gamma, with its site and without."""
        which = self.which[self.inexact]
        shape = shape_of(self.mean[which], self.variance[which])
        whole = np.array([shape, shape / self.mean[which]])
        return whole, np.maximum(whole - self.sites[self.inexact].T, FLAT * whole)

    def _tilted(self, count: np.ndarray) -> np.ndarray:
        from .quadrature import unknown_precision

        at = self.scaled[self.inexact]
        return unknown_precision(
            self.centre[at], self.spread[at], self.scale[at], count[at], *self._gamma_cavities()[1]
        )

    def _cavities(self, edges: slice = slice(None)) -> np.ndarray:
        """``(edges,)`` each variable's variance without the edge's message."""
        variance = self.variance.take(self.forms.column[edges])
        return variance / np.maximum(1 - variance * self.sent[edges], FLAT)

    def _variances(self) -> Iterator[None]:
        total = np.zeros(len(self.mean))
        for rows, edges, forms in self.forms.runs:
            own = forms.squares.linear.data * self._cavities(edges)
            whole = forms.row_sums(own).take(forms.row)
            others = whole - own
            # Where one edge has nearly all of a row's variance, the others' must be summed afresh.
            if len(large := np.flatnonzero(others < 1e-4 * whole)):
                own[large] = 0
                others[large] = forms.row_sums(own)[forms.row[large]]
            precision = self.precision[rows].take(forms.row)
            self.sent[edges] = forms.squares.linear.data * precision / (1 + precision * others)
            total += forms.variable_sums(self.sent[edges])
        self.variance[self.gaussian] = 1 / (yield from self.exchange.summed(total))[self.gaussian]


def _site(
    centre: np.ndarray, spread: np.ndarray, slope: np.ndarray, curvature: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The precision and shift that turn a cavity into a Gaussian with the tilted moments."""
    # A site that pulls keeps a little precision, or the cavity beyond it would lie at infinity.
    precision = np.maximum(curvature, 1e-6 * slope**2) / left
    return precision, slope + precision * (centre + spread * slope)


def _log_gamma(shape: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return gammaln(shape) - shape * np.log(rate)
