"""Variational message passing (Winn and Bishop 2005): coordinate ascent on the ELBO."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import digamma, entr

from ..wiring import Factor, Incidence
from .rules import MessagePassing, Reading, on_grid

LOWEST = -200.0
"""A floor on the logs in a switch, whose products then cannot underflow."""


@dataclass(frozen=True, eq=False)
class Potentials:
    """A factor's log potentials on its grid, ``to_block`` with the others averaged out, and each branch's share."""

    factor: Factor
    logs: np.ndarray
    to_block: np.ndarray
    shares: list[np.ndarray]


@dataclass(frozen=True)
class VMP(MessagePassing):
    """A cell weighs exp(ψ(pseudo-count) - ψ(row total)). It serves every graph, and its ELBO never falls."""

    name = "vmp"
    tile_scale = 4

    def prepare(self, factor: Factor, readings: Sequence[Reading], others: np.ndarray | None) -> Potentials:
        expected = [
            digamma(cells) - digamma(totals)[term.row]
            for term, (cells, totals) in zip(factor.terms, readings, strict=True)
        ]
        if factor.plain:
            logs, shares = factor.terms[0].to_grid(expected[0], factor.shape), []
        else:
            # A switch is summed out for each state; mean field between the two would freeze at the start.
            shares = factor.branch_chances([np.exp(np.maximum(own, LOWEST)) for own in expected])
            total = reduce(np.add, shares)
            logs, shares = np.log(total), [share / total for share in shares]
        return Potentials(factor, logs, logs[:, 0] if others is None else np.einsum("kos,ko->ks", logs, others), shares)

    def message(self, weights: Potentials, tile: Incidence, layout: None, memory: np.ndarray | None) -> np.ndarray:
        return tile.to_rows(weights.to_block)

    def absorb(
        self, weights: Potentials, tile: Incidence, layout: None, memory: np.ndarray | None, beliefs: np.ndarray
    ) -> tuple[np.ndarray, None]:
        return tile.to_keys(beliefs), None

    def to_others(self, weights: Potentials, tally: np.ndarray) -> np.ndarray:
        return np.einsum("kos,ks->ko", weights.logs, tally)

    def counts(
        self, factor: Factor, weights: Potentials, tally: np.ndarray, others: np.ndarray | None
    ) -> list[np.ndarray]:
        instances = on_grid(tally, others)
        taken = [instances * share for share in weights.shares] or [instances]
        return [factor.terms[term].to_cells(taken[b]) for b, terms in enumerate(factor.branches) for term in terms]

    def factor_evidence(self, weights: Potentials, tally: np.ndarray, others: np.ndarray | None) -> float:
        if weights.factor.plain:
            return 0.0
        per_instance = sum(
            entr(share) + (0 if known is None else share * np.log(known))
            for share, known in zip(weights.shares, weights.factor.known, strict=True)
        )
        return float((on_grid(tally, others) * per_instance).sum())
