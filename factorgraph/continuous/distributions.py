"""The posteriors of Gaussian and Gamma variables."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri

from ..tables import tails
from .rows import shape_of


@dataclass(frozen=True, eq=False, repr=False)
class Marginals:
    """Each instance's belief, in arrays of shape ``(*per,)``, or ``(1,)`` for a variable on no plate."""

    means: np.ndarray
    variances: np.ndarray

    def mean(self) -> np.ndarray:
        return self.means

    def variance(self) -> np.ndarray:
        return self.variances

    def interval(self, mass: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The ends of each one's central credible interval."""
        low, high = (self.quantile(share) for share in tails(mass))
        return low, high

    def quantile(self, share: ArrayLike) -> np.ndarray:
        """The value below which that share of each belief lies."""
        raise NotImplementedError

    def __repr__(self) -> str:
        if self.means.size != 1:
            return f"<{type(self).__name__} beliefs of shape {self.means.shape}>"
        return f"{type(self).__name__}(mean {self.means.item():.4g}, variance {self.variances.item():.4g})"


class Gaussian(Marginals):
    """A Gaussian variable's posterior."""

    def quantile(self, share: ArrayLike) -> np.ndarray:
        return self.means + np.sqrt(self.variances) * ndtri(share)


class Gamma(Marginals):
    """A Gamma variable's posterior, whose ``shape`` and ``rate`` can be the next batch's prior."""

    @property
    def shape(self) -> np.ndarray:
        return shape_of(self.means, self.variances)

    @property
    def rate(self) -> np.ndarray:
        return self.shape / self.means

    def quantile(self, share: ArrayLike) -> np.ndarray:
        return np.where(self.variances > 0, gammaincinv(self.shape, share) / self.rate, self.means)
