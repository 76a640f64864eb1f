"""Variational message passing (Winn and Bishop 2005): coordinate ascent on the ELBO."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import digamma, entr, xlogy

from ..errors import GraphError
from ..factors import Factor, Heard, Incidence
from ..logs import lift, log_of, project
from .rules import Coupling, MessagePassing, Reading, on_grid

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
    """A cell weighs exp(ψ(pseudo-count) - ψ(row total)). Latents of different blocks are mean field."""

    name = "vmp"
    tile_scale = 4
    by_key = True

    def coupling(self, factor: Factor, entries: Incidence) -> Coupling | None:
        if factor.zeros is not None and (factor.zeros != factor.zeros[:, :1]).any():
            raise GraphError(
                f"VMP cannot serve {factor.name!r}, which rules out some joint values of latents that it holds apart, "
                "so that it would lock on its first guess: use EP"
            )
        return Mutual(factor, entries) if factor.block in factor.blocks[1:] else None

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
            logs, shares = log_of(total), [share / np.maximum(total, 1e-300) for share in shares]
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
            entr(share) + (0 if known is None else xlogy(share, known))
            for share, known in zip(weights.shares, weights.factor.known, strict=True)
        )
        return float((on_grid(tally, others) * per_instance).sum())


class Forward(VMP):
    """The rule of a passive factor: its variable follows its parents and the tables' means, and nothing flows back."""

    def prepare(self, factor: Factor, readings: Sequence[Reading], others: np.ndarray | None) -> Potentials:
        means = [cells / totals[term.row] for term, (cells, totals) in zip(factor.terms, readings, strict=True)]
        chances = reduce(np.add, factor.branch_chances(means))
        logs = log_of(chances[:, 0] if others is None else np.einsum("kos,ko->ks", chances, others))
        return Potentials(factor, logs, logs, [])

    def counts(
        self, factor: Factor, weights: Potentials, tally: np.ndarray, others: np.ndarray | None
    ) -> list[np.ndarray]:
        return [np.zeros(len(term.cells)) for term in factor.terms]

    def factor_evidence(self, weights: Potentials, tally: np.ndarray, others: np.ndarray | None) -> float:
        # This cancels the variable's entropy, as summing it out would.
        return float(np.vdot(tally, weights.to_block))


class Mutual(Coupling):
    """A factor on two instances of one block. All of them move at once, so it takes half steps against swinging."""

    def __init__(self, factor: Factor, entries: Incidence) -> None:
        self.factor, self.entries = factor, entries

    def restore(self, saved: Mapping[str, np.ndarray] | None) -> None:
        self.last = saved["last"] if saved else None

    def save(self) -> dict[str, np.ndarray]:
        return {} if self.last is None else {"last": self.last}

    def message_to(self, block: int, readings: Sequence[Reading], heard: Heard) -> np.ndarray:
        factor, (weights, tally, _) = self.factor, self._now(readings, heard)
        logs, beliefs = VMP().to_others(weights, tally), {own: heard(own) for own in factor.blocks}
        message = sum(factor.message_to(other, logs, beliefs) for other in factor.others if other.block == block)
        if block == factor.block:
            message += lift(self.entries.to_rows(weights.to_block), factor.projection)
            self.last = message if self.last is None else (message + self.last) / 2
            return self.last.copy()
        return np.asarray(message)

    def counts(self, readings: Sequence[Reading], heard: Heard) -> list[np.ndarray]:
        self.counted = self._now(readings, heard)
        return VMP().counts(self.factor, *self.counted)

    def evidence(self, readings: Sequence[Reading], heard: Heard) -> float:
        return VMP().factor_evidence(*self.counted)

    def _now(self, readings: Sequence[Reading], heard: Heard) -> tuple[Potentials, np.ndarray, np.ndarray]:
        factor = self.factor
        others = factor.joint_of_others({block: heard(block) for block in factor.blocks})
        tally = self.entries.to_keys(project(heard(factor.block), factor.projection))
        return VMP().prepare(factor, readings, others), tally, others
