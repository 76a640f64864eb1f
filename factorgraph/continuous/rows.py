"""Continuous factors compiled to rows, each a form u and a product ρ of numbers and Gamma variables.

A row's log density is ``power`` ln ρ - ρ u² / 2 + ``constant``. For a Gaussian, u is the variable less its mean, ρ its
precision, and the power ½. For a Gamma, ρ is the variable times its rate, the power its shape, and u² is 2. Gammas are
densities of ln x, so that shapes simply add. A threshold's row has only u.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln

from ..blocks import Blocks
from ..expressions import Expression, GammaVariable, Real
from ..factors import Heard
from ..frames import Frame, Scope
from ..indexing import Selection
from ..plates import Plate, reaches_of
from .forms import Forms, Monomials
from .mixing import Mixing

Offsets = Mapping[Real, int]
"""Where each variable's instances start in the one vector of all."""


@dataclass(eq=False)
class Piece:
    """The rows of one frame. ``instances`` has the factor instance of each key, and ``span`` is set by ``Rows``."""

    name: str
    instances: np.ndarray
    form: Monomials
    scale: Monomials
    mixing: Mixing | None = None
    power: np.ndarray | float = 0.0
    constant: np.ndarray | float = 0.0
    span: slice = field(default_factory=lambda: slice(0))

    @property
    def variables(self) -> list[np.ndarray]:
        return self.form.variables + self.scale.variables


def frames_of(
    name: str, plate: Plate, expressions: Sequence[Expression], blocks: Blocks, instances: Selection, each: bool = True
) -> Iterator[Frame]:
    """The frames of some expressions. With ``each``, no two instances share a key."""
    given = [*([plate] if each else []), *(selector for expression in expressions for selector in expression.given)]
    scope = Scope(name, plate, blocks, reaches_of(given, plate))
    arrays = max(1, sum(len(expression.uses) for expression in expressions) // 2)
    return (frame for frame in scope.frames(instances, arrays) if len(frame.entries.row))


def on_grid(expression: Expression, frame: Frame, offsets: Offsets) -> Monomials:
    """An expression at each point of a frame's grid."""

    def flat(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, frame.shape).ravel()

    plate, instances, found = frame.scope.plate, frame.key_instances, Monomials(np.zeros(prod(frame.shape)))
    for monomial in expression.monomials:
        numbers = flat(monomial.numbers(plate, instances, frame.lookup))
        variables = [flat(offsets[use.node] + use.instance(plate, frame.lookup)) for use in monomial.uses]
        if variables:
            found.terms.append((numbers, variables))
        else:
            found.constant += numbers
    return found


def plain_piece(name: str, frame: Frame, form: Expression, scale: Expression, offsets: Offsets) -> Piece:
    """Two expressions on a frame, in which each entry counts once."""
    monomials = on_grid(form, frame, offsets), on_grid(scale, frame, offsets)
    return Piece(name, frame.key_instances.ravel(), *monomials, Mixing(frame, np.ones((1, len(frame.entries.row)))))


def density_pieces(node: Real, instances: Selection, blocks: Blocks, offsets: Offsets, pool: bool) -> Iterator[Piece]:
    """The factor of a Gaussian or Gamma variable. With ``pool``, instances that differ only in data share rows."""
    first, second = node.inputs
    values = np.zeros(0) if node in offsets else np.nan_to_num(np.asarray(node.observed))
    own = node.expression if node in offsets else Expression(()) + values
    if isinstance(node, GammaVariable):
        form, scale, data = Expression(()) + np.sqrt(2), own * second, []
    else:
        monomials, scale = (own - first).monomials, second
        form = Expression(tuple(m for m in monomials if m.uses or m.picks))
        data = [m.coefficient for m in monomials if not (m.uses or m.picks)]
    pooled = pool and not isinstance(node, GammaVariable)
    pooled = pooled and not any(m.coefficient.ndim for m in (*form.monomials, *scale.monomials))
    for frame in frames_of(node.name, node.per, [form, scale, first], blocks, instances, each=not pooled):
        entries, keys = frame.entries, frame.key_instances.ravel()
        piece = Piece(node.name, keys, on_grid(form, frame, offsets), on_grid(scale, frame, offsets))
        weight = np.ones(len(entries.row)) if node.weights is None else node.weights[frame.instances]
        offset = sum((own[frame.instances] if own.ndim else own for own in data), np.zeros(len(weight)))
        # Sums of squares are taken about each key's mean, or they would lose the digits that matter.
        centre = np.bincount(entries.key, offset) / np.bincount(entries.key)
        offset -= centre[entries.key]
        piece.form.constant += np.repeat(centre, prod(frame.shape[1:]))
        spread = [weight * offset, weight * offset**2] if len(keys) < len(weight) and pooled else []
        piece.mixing = Mixing(frame, np.array([weight, *spread]))
        piece.power, piece.constant = 0.5, -np.log(2 * np.pi) / 2
        if isinstance(node, GammaVariable):
            seen = np.ones(len(keys)) if node.observed is None else np.nan_to_num(node.observed[keys], nan=1)
            piece.power = on_grid(first, frame, offsets).constant
            piece.constant = -gammaln(piece.power) - np.repeat(np.log(seen), prod(frame.shape[1:]))
        yield piece


class Rows:
    """Pieces laid end to end, on the ``size`` variables that ``place`` renumbers.

    Attributes:
        scale: ``(rows,)`` the numbers in ρ, and ``gammas`` a ``(rows, variables)`` matrix of ones for its variables.
    """

    def __init__(self, pieces: Sequence[Piece], place: np.ndarray, size: int) -> None:
        self.pieces, self.forms, first = pieces, Forms.of([piece.form for piece in pieces], place, size), 0
        self.scale, self.power, self.constant = np.zeros((3, len(self.forms.constant)))
        factors = []
        for piece in pieces:
            piece.span, first = slice(first, first + len(piece.form.constant)), first + len(piece.form.constant)
            self.scale[piece.span] = sum((numbers for numbers, _ in piece.scale.terms), piece.scale.constant)
            self.power[piece.span], self.constant[piece.span] = piece.power, piece.constant
            ones = [((numbers != 0) * 1.0, [one]) for numbers, variables in piece.scale.terms for one in variables]
            factors.append(Monomials(piece.scale.constant, ones))
            piece.form = piece.scale = Monomials(np.zeros(0))
        self.gammas: csr_array = Forms.of(factors, place, size).linear
        self.used = np.flatnonzero(np.bincount(self.gammas.indices, minlength=size))
        self.mixed = [piece for piece in pieces if piece.mixing and piece.mixing.blocks]
        self._sums = np.zeros((3, first))
        for piece in pieces:
            if piece.mixing and not piece.mixing.blocks:
                self._sums[: piece.mixing.count, piece.span], piece.mixing = piece.mixing.fixed, None

    def sums(self, heard: Heard) -> np.ndarray:
        """``(3, rows)`` the expected count of each row's instances, and the sums of their offsets and squares."""
        sums = self._sums.copy() if self.mixed else self._sums
        for piece in self.mixed:
            assert piece.mixing is not None
            sums[: piece.mixing.count, piece.span] = piece.mixing.sums(heard)
        return sums

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """``(rows,)`` ρ, with each Gamma variable at one of ``values``."""
        return self.scale * np.exp(self.log_product(np.log(values[self.used]))) if len(self.used) else self.scale

    def log_product(self, logs: np.ndarray) -> np.ndarray:
        """``(rows,)`` sums over ρ's variables, from logs for those that are ``used``."""
        every = np.zeros(self.gammas.shape[1])
        every[self.used] = logs
        return self.gammas @ every

    def log_densities(self, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """``(3, rows)`` the expected log density, as coefficients of the three ``sums``."""
        centre, spread = self.forms.moments(mean, variance)
        shape = shape_of(mean[self.used], variance[self.used])
        logs = np.log(self.scale) + self.log_product(np.log(mean[self.used]) + digamma(shape) - np.log(shape))
        rho = self.scaled(mean)
        return np.array([self.power * logs + self.constant - rho * (centre**2 + spread) / 2, -rho * centre, -rho / 2])


def shape_of(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The shape of a Gamma with these moments. An observed value has one so large that it acts as a point."""
    return 1 / np.maximum(variance / mean / mean, 1e-30)
