"""What follows from the beliefs about a variable's parents, which but for weights are taken as independent."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import ndtr

from ..blocks import Blocks
from ..expressions import Expression, GammaVariable, Real, Threshold
from ..factors import Heard
from ..indexing import Selection
from ..plates import Plate
from ..variables import Variable
from .rows import Rows, frames_of, plain_piece, shape_of
from .weights import Covariance

Moments = tuple[np.ndarray, np.ndarray]
"""Flat means and variances."""

UNBOUNDED = 1e100
"""Stands in for a variance that does not exist, since infinity times zero has no value."""


class Predictor:
    """Predicts from categorical beliefs, and from the ``moments`` of Gaussian and Gamma variables."""

    def __init__(
        self, blocks: Blocks, heard: Heard, moments: Callable[[Real], Moments], covariance: Covariance
    ) -> None:
        self.blocks, self.heard, self.moments, self.covariance = blocks, heard, moments, covariance

    def variable(self, node: Real, instances: Selection, cautious: bool = True) -> Moments:
        """Those of a fresh draw, with zeros outside ``instances``.

        Unless ``cautious``, Gamma parents are held at their means, so that a vague one leaves the variance finite.
        """
        first, second = node.inputs
        found = []
        for rows, owner, (mean, variance), (centre, spread) in self._rows(
            node.name, node.per, first, second, instances
        ):
            shape = shape_of(mean[rows.used], variance[rows.used]) if cautious else np.full(len(rows.used), 1e30)
            # E[1 / x] is shape / (shape - 1) over the mean. E[1 / x²] is its square times (shape - 1) / (shape - 2).
            once, twice = (
                np.exp(rows.log_product(np.where(shape > n, np.log1p(1 / np.maximum(shape - n, 1e-30)), 70.0)))
                for n in (1, 2)
            )
            inverse = 1 / rows.scaled(mean)
            if isinstance(node, GammaVariable):
                finite = twice < 1e20
                once, twice = np.where(finite, once, 1), np.where(finite, twice, 1)
                centre, spread = (
                    centre * inverse * once,
                    (inverse * once) ** 2 * centre * ((centre + 1) * twice - centre),
                )
            else:
                spread = spread + np.where(once < 1e20, inverse * once, UNBOUNDED)
            found.append((owner, rows.sums(self.heard)[0], centre, spread))
        return _mixed(found, node.per.size)

    def expression(self, expression: Expression, plate: Plate) -> Moments:
        """Those of a sum of monomials, for each instance of a plate."""
        each = self._rows("the expression", plate, expression, Expression(()) + 1, slice(None))
        return _mixed([(owner, r.sums(self.heard)[0], *own) for r, owner, _, own in each], plate.size)

    def levels(self, variable: Variable) -> np.ndarray:
        """``(instances, values)`` the chances of a threshold's values."""
        source = variable.source
        assert isinstance(source, Threshold)
        gaps = (self.expression(source.x - cut, variable.per) for cut in source.cuts)
        above = np.minimum.accumulate([ndtr((mean - 1e-150) / np.sqrt(variance + 1e-305)) for mean, variance in gaps])
        return -np.diff(above.T, prepend=1, append=0)

    def _rows(
        self, name: str, plate: Plate, form: Expression, scale: Expression, instances: Selection
    ) -> Iterator[tuple[Rows, np.ndarray, Moments, Moments]]:
        """For each frame: its rows, the instance of each, the moments of their variables, and those of ``form``."""
        nodes = list(dict.fromkeys(use.node for use in (*form.uses, *scale.uses)))
        offsets = dict(zip(nodes, np.cumsum([0, *(node.per.size for node in nodes)]).tolist(), strict=False))
        mean, variance = (np.concatenate([np.zeros(0), *(self.moments(node)[n] for node in nodes)]) for n in (0, 1))
        for frame in frames_of(name, plate, [form, scale], self.blocks, instances):
            piece = plain_piece(name, frame, form, scale, offsets)
            rows = Rows([piece], np.arange(len(mean)), len(mean))
            owner = np.repeat(piece.instances, len(rows.scale) // len(piece.instances))
            centre, spread = rows.forms.moments(mean, variance)
            spread = (spread + self.covariance.added_to(rows.forms, mean, offsets)).clip(0)
            yield rows, owner, (mean, variance), (centre, spread)


def _mixed(found: Sequence[tuple[np.ndarray, ...]], size: int) -> Moments:
    """Each instance's moments, from its rows' chances, means and variances."""
    if not found:
        return np.zeros(size), np.zeros(size)
    owner, chance, centre, spread = map(np.concatenate, zip(*found, strict=True))
    mean = np.bincount(owner, chance * centre, size)
    return mean, np.bincount(owner, chance * (spread + (centre - mean[owner]) ** 2), size).clip(max=UNBOUNDED)
