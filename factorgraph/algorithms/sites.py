"""Infer.NET's projection onto a Dirichlet, which both forms of EP use.

An observation keeps a *site*: the pseudo-counts that it adds to a table. Its *cavity* is the table without them.
"""

import numpy as np
from scipy.special import gammaln


def matched_sites(
    taken: np.ndarray, row_taken: np.ndarray, totals: np.ndarray, whole: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """Sites that match the tilted mixture's mean, with the smallest total at which no count falls.

    For a row with cavity a and total A, cells ``taken`` with chances r that sum to R, and u = min(r / a) over all of
    the row's cells, the site is A (r - a u) / (A + 1 - R + A u). ``whole`` is (a, u), or None where some cell of each
    row cannot be taken, so that u is zero. ``taken`` is overwritten.
    """
    divisor = totals - row_taken
    divisor += 1
    if whole is not None:
        taken -= whole[0] * whole[1]
        divisor += totals * whole[1]
    taken *= totals
    taken /= divisor
    return taken


def site_scales(
    cells: np.ndarray, totals: np.ndarray, sites: np.ndarray, row_sites: np.ndarray, sharers: np.ndarray
) -> np.ndarray:
    """ln B(cavity) - ln B(cavity + site), shared among the cells that an observation reaches in a row."""
    return gammaln(cells) - gammaln(cells + sites) - (gammaln(totals) - gammaln(totals + row_sites)) / sharers
