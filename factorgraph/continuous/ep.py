"""Expectation propagation for Gaussians and Gammas, with a belief for each instance, as in Infer.NET.

Each row keeps a Gaussian *site* on its form u, as a ``precision`` and a ``shift``. Variances pass along the edges as in
belief propagation. The means that those messages would settle on solve one linear system, which is solved directly.
A site never lowers a precision: where it would, it matches the mean alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import gammaln

from ..errors import GraphError
from ..factors import Heard
from .beliefs import Reals, Vector, Waits
from .bounded import FIXED, Bounded, Nodes, Outcome, Tilt
from .forms import Forms
from .rows import Piece, shape_of

UNDAMPED = 30
"""The passes in which sites move all the way. Half steps then calm those that swing."""

WARM_UP = 5
"""The passes in which Gammas move as under EM. From a vague prior, all their sites at once would overshoot."""

SLACK = 0.75
"""Sites that lower a Gamma's shape or rate may take this share of what the others leave in its smallest cavity."""

FLAT = 1e-14
"""A cavity keeps this share of a variable's precision, so that one with nothing else to go on is still a Gaussian."""


class Propagated(Reals):
    """``sent`` is each edge's precision message. ``centre`` and ``spread`` are the moments of u under the cavities.

    A row has at most one latent Gamma. The ``scaled`` rows have one, ``which``, and add their ``sites`` to its shape
    and rate. That is exact unless the row is a threshold's, or is ``mixed``, which means that it has a latent Gaussian.
    """

    state = (*Reals.state, "precision", "shift", "sent", "centre", "spread", "sites")

    def __init__(self, vector: Vector, pieces: Sequence[Piece], bounded: Sequence[Bounded], place: np.ndarray) -> None:
        super().__init__(vector, pieces, bounded, place)
        rows, forms, entries = self.rows, self.forms, self.rows.gammas.tocoo()
        self.gaussian = np.isin(vector.group, vector.groups[0])
        self.scale = rows.scaled(np.where(self.free, 1.0, vector.mean))
        self.scaled, self.which = entries.row[self.free[entries.col]], entries.col[self.free[entries.col]]
        latent = forms.squares.linear[self.scaled] @ (self.gaussian * 1.0) > 0
        self.mixed = np.flatnonzero(latent & (rows.power[self.scaled] > 0))
        self.folded = [[Forms.of([each.mean], place, len(vector.ids)) for each in own.folded] for own in bounded]

    def begin(self) -> None:
        self.precision, self.shift = np.zeros((2, len(self.scale)))
        self.sent, self.sites = np.zeros(len(self.forms.column)), np.zeros((len(self.scaled), 2))
        self.centre, self.spread = self.forms.moments(self.mean, self.variance)

    def messages_to(self, block: int, heard: Heard) -> list[np.ndarray]:
        messages = super().messages_to(block, heard)
        for own in self.bounded:
            if own.levels and block in own.levels.blocks:
                messages += own.levels.messages_to(block, self._outcome(own, heard)[2].mass.T.reshape(1, -1), heard)
        return messages

    def update(self, heard: Heard) -> Iterator[None]:
        count, first, _ = sums = self.rows.sums(heard)
        rho, matched = self.rows.scaled(self.mean), []
        precision, shift = rho * count, -rho * first
        for own in self.bounded:
            at, nodes, outcome = self._outcome(own, heard)
            for piece, tilt in zip(own.pieces, outcome.tilts, strict=True):
                centre, spread = self.centre[piece.span], self.spread[piece.span]
                precision[piece.span], shift[piece.span] = _site(centre, spread, tilt.mixed(outcome.chances, spread))
            if len(at):
                # Taking the change in the nodes' own moments cancels most of the rule's error.
                (shape, rate), change = (
                    self._cavity(at),
                    nodes.moments(outcome.chances) / nodes.moments(np.exp(nodes.logs)),
                )
                matched.append((at, change[0] * shape / rate, change[1] * shape))
        if len(self.mixed) and self.passes >= WARM_UP:
            (_, *own_tilt, mean, shape), at = self._tilted(count), self.scaled[self.mixed]
            precision[at], shift[at] = _site(self.centre[at], self.spread[at], Tilt(*own_tilt))
            matched.append((self.mixed, mean, shape))
        if self.vector.groups[1]:
            yield from self._gammas(sums, rho, matched)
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
            at, _, outcome = self._outcome(own, heard)
            logs[own.piece.span] = (outcome.chances.sum(axis=0) * outcome.mass).sum(axis=0)
            logs[self.scaled[at]] += self._site_scales(at)
        if len(self.mixed):
            logs[self.scaled[self.mixed]] = self._tilted(count)[0] + self._site_scales(self.mixed)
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
            _, nodes, (_, chances, (tilt, *_)) = self._outcome(own, heard)
            for folded, mean in zip(own.folded, means, strict=True):
                noise, coefficient = folded.variance(nodes), folded.coefficient
                before = noise + mean.linear.power(2).multiply(cavities[own.piece.span]).sum(axis=1)
                after, moved = (
                    before * np.maximum(1 - coefficient**2 * before * tilt.curvature, FLAT),
                    before * tilt.slope,
                )
                after = after + coefficient**2 * (moved - (chances * moved).sum(axis=(0, 1))) ** 2
                centre = (
                    mean.constant + mean.linear @ self.mean + (chances * coefficient * noise * tilt.slope).sum((0, 1))
                )
                found.append((folded.first + own.piece.instances, centre, (chances * after).sum(axis=(0, 1))))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def precision_on(self, variables: np.ndarray) -> np.ndarray:
        forms = self.forms
        others = forms.row_sums(forms.squares.linear.data * self._cavities() * ~variables[forms.column])
        return self.precision / (1 + self.precision * others)

    def _outcome(self, own: Bounded, heard: Heard) -> tuple[np.ndarray, Nodes, Outcome]:
        """A threshold's places among the ``scaled`` rows, the nodes of its precision, and its outcome."""
        at = np.arange(*np.searchsorted(self.scaled, [own.piece.span.start, own.piece.span.stop]))
        nodes = Nodes.of(*self._cavity(at)) if len(at) else FIXED
        return at, nodes, own.outcome(self.centre, self.spread, nodes, heard)

    def _damped(self, new: np.ndarray, old: np.ndarray) -> np.ndarray:
        return new if self.passes < UNDAMPED else (new + old) / 2

    def _gammas(self, sums: np.ndarray, rho: np.ndarray, matched: Sequence[tuple[np.ndarray, ...]]) -> Iterator[None]:
        """Update the Gammas. Some ``scaled`` rows have a ``matched`` mean and shape, and the rest are conjugate."""
        (count, first, second), rows = sums[:, self.scaled], self.scaled
        kept = 1 / (1 + rho[rows] * count * self.spread[rows])
        centre, spread = self.centre[rows] * kept, self.spread[rows] * kept
        load = (count * (centre**2 + spread) + 2 * first * centre + second) / 2
        sites = np.column_stack([count * self.rows.power[rows], load * self.scale[rows]])
        excess, squares = np.zeros((2, *sites.shape))
        for at, mean, shape in matched:
            # First the least site that matches the mean and lowers nothing, and how far it exceeds the true one.
            cavity = self._cavity(at)
            raised = np.maximum(shape, np.maximum(cavity[0], mean * cavity[1]))
            sites[at] = (np.array([raised, raised / mean]) - cavity).T
            excess[at], squares[at] = np.column_stack([raised - shape, (raised - shape) / mean]), sites[at] ** 2
        # Then as much of the excess is taken back as leaves every cavity proper. No site exceeds the root.
        totals, excesses, squares = np.hsplit((yield from self._per_gamma(np.hstack([sites, excess, squares]))), 3)
        room = SLACK * (totals - np.sqrt(squares)).clip(0) / np.maximum(excesses, 1e-100)
        self.sites = self._damped(sites - excess * np.minimum(room.min(axis=1), 1)[self.which, None], self.sites)
        shape, rate = (yield from self._per_gamma(self.sites))[self.gamma].T
        self.mean[self.gamma], self.variance[self.gamma] = shape / rate, shape / rate**2

    def _per_gamma(self, values: np.ndarray) -> Waits:
        sums = [np.bincount(self.which, own, len(self.mean)) for own in values.T]
        return self.exchange.summed(np.column_stack(sums).astype(float))

    def _cavity(self, at: np.ndarray, without: bool = True) -> np.ndarray:
        """``(2, some scaled rows)`` the shape and rate of each one's Gamma, ``without`` its site or with it."""
        which = self.which[at]
        shape = shape_of(self.mean[which], self.variance[which])
        whole = np.array([shape, shape / self.mean[which]])
        return np.maximum(whole - self.sites[at].T * without, FLAT * whole)

    def _site_scales(self, at: np.ndarray) -> np.ndarray:
        return _log_gamma(*self._cavity(at)) - _log_gamma(*self._cavity(at, without=False))

    def _tilted(self, count: np.ndarray) -> np.ndarray:
        from .quadrature import unknown_precision

        at = self.scaled[self.mixed]
        found = unknown_precision(
            self.centre[at], self.spread[at], self.scale[at], count[at], *self._cavity(self.mixed)
        )
        if not (fine := np.isfinite(found).all(axis=0) & (found[4] > 1e-150)).all():
            name = next(piece.name for piece in self.rows.pieces if at[np.argmin(fine)] < piece.span.stop)
            raise GraphError(
                f"EP found no finite variance for {name!r}, as happens with few data and a vague prior on the "
                "precision: give that a firmer prior, or use VMP"
            )
        return found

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


def _site(centre: np.ndarray, spread: np.ndarray, tilt: Tilt) -> tuple[np.ndarray, np.ndarray]:
    """The precision and shift that turn a cavity into a Gaussian with the tilted moments."""
    # A site that pulls keeps a little precision, or the cavity beyond it would lie at infinity.
    precision = np.maximum(tilt.curvature, 1e-6 * tilt.slope**2) / tilt.left
    return precision, tilt.slope + precision * (centre + spread * tilt.slope)


def _log_gamma(shape: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return gammaln(shape) - shape * np.log(rate)
