"""Collapsed Gibbs sampling: tables are integrated out where they can be, and each latent is drawn given the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..blocks import Blocks, conflict, find_blocks
from ..cells import Cells
from ..errors import GraphError
from ..factors import Factor, Incidence
from ..graph import Graph
from ..informed import Informed
from ..logs import RULED_OUT, lift, safe_log
from ..posterior import Posterior
from ..starts import symmetric_latents
from ..tables import Dirichlet, TableState
from .joint import Joint, States, flat, spans

KEPT_NUMBERS = 2**23
KEPT_DRAWS = (8, 500)
"""Intervals and predictions average over as many draws as fit in ``KEPT_NUMBERS``, from 8 to 500 of each chain."""

SETTLED = 1.1
"""The R-hat below which chains are taken to agree."""


@dataclass(frozen=True)
class Gibbs:
    """``chains`` independent chains. Each drops its first ``burn_in`` sweeps, by default a quarter of them."""

    chains: int = 4
    burn_in: int | None = None
    name: ClassVar[str] = "gibbs"
    iterations: ClassVar[int] = 400

    def sampler(self, graph: Graph, sweeps: int, start: Mapping[str, np.ndarray]) -> Sampler:
        """Compile a graph for chains of this many sweeps, burn-in included."""
        burn_in = sweeps // 4 if self.burn_in is None else self.burn_in
        if self.chains < 1 or not 0 <= burn_in < sweeps:
            raise GraphError(f"Gibbs needs a chain or more, and more iterations ({sweeps}) than burn-in ({burn_in})")
        blocks = find_blocks(graph, chained=False)
        joint, wired = Joint.of(Informed(graph, blocks), "Gibbs")
        _require_mixing(blocks, wired)
        first = [safe_log(s[0]) if (s := b.start(start)) else np.zeros((b.rows, b.width)) for b in blocks]
        # A latent that is only predicted follows its parents, so it is drawn after them.
        stage, latents = np.zeros(len(joint.links.widths), int), spans([block.plate.size for block in blocks])
        for number, (factor, entries) in enumerate(wired, 1):
            if factor.passive:
                stage[latents[factor.block]][entries.row if entries.instance is None else entries.instance] = number
        order = np.split(np.argsort(stage, kind="stable").astype(np.uint32), [np.count_nonzero(stage == 0)])
        draws = int(np.clip(KEPT_NUMBERS // (self.chains * (len(stage) + len(joint.links.rows))), *KEPT_DRAWS))
        error = conflict(graph, list(blocks.of))
        return Sampler(
            joint, joint.offsets + flat(first), order, sweeps, burn_in, -(-(sweeps - burn_in) // draws), error
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """Mean beliefs, the tables as last learned, and ``(2, 3, cells + 1)`` moments for each half of the kept sweeps.

    The moments are the number, sum and sum of squares of each cell's count, and last, of the log joint probability.
    ``states`` and ``counts`` have a row for each of some evenly spaced sweeps.
    """

    beliefs: np.ndarray
    tables: Sequence[TableState]
    moments: np.ndarray
    states: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Sampler:
    """A compiled graph, with each state's log weight for the first draw, and the ``order`` of a sweep's two stages."""

    joint: Joint
    first_offsets: np.ndarray
    order: Sequence[np.ndarray]
    sweeps: int
    burn_in: int
    thinning: int
    conflict: str

    def chain(self, seed: np.random.SeedSequence, after_sweep: Callable[[], object] | None = None) -> Trace:
        """Run one chain. Learned priors are refitted during burn-in, then held."""
        from .gibbs_sweep import find_repeats, sweep, tally

        rng, joint, links, tables = np.random.default_rng(seed), self.joint, self.joint.links, self.joint.tables
        latents, cells, places = len(links.widths), len(links.rows), joint.spans
        slot, column = np.zeros(latents, np.uint32), rng.integers(links.widths).astype(np.uint32)
        repeats = find_repeats(links, sum(len(table.totals) for table in tables))
        beliefs, moments, kept_draws = np.zeros(len(joint.offsets)), np.zeros((2, 3, cells + 1)), []
        weights, varying = None, any(own.varies for own in joint.weighed)
        for done in range(self.sweeps + 1):
            kept, uniform = done - self.burn_in, rng.random(latents)
            if kept == 1:
                beliefs[:] = 0
            for stage, order in enumerate(self.order):
                if not len(order):
                    continue
                if varying or weights is None:
                    chances = [_chances(t, rng if done and n in joint.sampled else None) for n, t in enumerate(tables)]
                    weights = joint.log_weights(chances, weights)
                pseudo, totals = flat([*(t.pseudo_counts for t in tables), weights]), flat([t.totals for t in tables])
                offsets, floor = joint.offsets if done else self.first_offsets, flat([t.base for t in tables])
                sweep(links, order, repeats, offsets, floor, pseudo, totals, slot, column, uniform, beliefs, done > 0)
                taken = tally(links, slot, column, len(pseudo))
                counts = self._with_branches(taken, chances, rng)
                learn = kept <= 0 and (stage == 1 or not len(self.order[1]))
                tables = [table.updated(counts[span], learn) for table, span in zip(tables, places, strict=True)]
            if kept > 0:
                states, weights = slot * links.widths + column, np.asarray(weights)
                fixed = joint.log_fixed(states, taken[cells:], weights)
                draw = np.append(counts, fixed + sum(table.log_evidence() for table in tables))
                moments[int(2 * kept > self.sweeps - self.burn_in)] += [np.ones_like(draw), draw, draw**2]
                kept_draws += [(states, counts)] * ((self.sweeps - done) % self.thinning == 0)
            if done and after_sweep:
                after_sweep()
        if fixed < RULED_OUT:
            raise GraphError(self.conflict)
        kept_states, kept_counts = map(np.array, zip(*kept_draws, strict=True))
        return Trace(beliefs / (self.sweeps - self.burn_in), tables, moments, kept_states, kept_counts)

    def posterior(self, graph: Graph, chains: Sequence[Trace]) -> Posterior:
        """Average the chains. Chains number a symmetric latent's values differently, so the first one's are used."""
        blocks = find_blocks(graph, chained=False)
        symmetric = set(symmetric_latents(graph, blocks))
        unaligned = {
            row.table.name
            for variable in graph.variables.values()
            for row in variable.rows
            if symmetric.intersection([variable, *variable.parents])
        }
        moments = np.concatenate([chain.moments for chain in chains])
        beliefs, r_hats = [], [_r_hat(moments[..., -1:])]
        for block, span in zip(blocks, spans([block.rows * block.width for block in blocks]), strict=True):
            each = np.array([chain.beliefs[span].reshape(block.rows, block.width) for chain in chains])
            mean = each.mean(axis=0)
            if symmetric.intersection(block.members):
                aligned = block.projection([member for member in block.columns if member not in symmetric])
                same = np.eye(block.width) if aligned is None else aligned @ aligned.T
                mean = (each[0] + 1e-300) / ((each[0] + 1e-300) @ same) * (mean @ same)
            elif len(chains) > 1:
                within = (each * (1 - each)).sum() / len(chains)
                r_hats.append(float(np.sqrt(1 + each.var(axis=0, ddof=1).sum() / (within + 1e-9))))
            beliefs.append(mean)
        states, counts = (np.concatenate([getattr(c, field) for c in chains]) for field in ("states", "counts"))
        tables, every, even = {}, {}, np.full(len(states), 1 / len(states))
        for state, span in zip(chains[0].tables, self.joint.spans, strict=True):
            name = state.cells.table.name
            used = moments[: 2 if name in unaligned else None, :, span]
            own = chains[0].counts[:, span] if name in unaligned else counts[:, span]
            fields = Cells(graph.tables[name], state.cells.ids), state.prior, used[:, 1].sum(0) / used[:, 0].sum(0)
            tables[name] = Dirichlet(*fields, own, np.full(len(own), 1 / len(own)))
            every[name] = Dirichlet(*fields, counts[:, span], even)
            r_hats.append(_r_hat(used))
        details = {"chains": len(chains), "burn_in": self.burn_in, "r_hat": max(r_hats)}
        run = None, self.sweeps, max(r_hats) < SETTLED, (), details, Gibbs.name
        return Posterior(graph, blocks, beliefs, tables, *run, draws=States(blocks, even, states, every))

    def _with_branches(self, taken: np.ndarray, chances: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Each cell's count, once every instance on a sampled table has drawn its branch."""
        cells, places = len(self.joint.links.rows), self.joint.spans
        counts = taken[:cells].copy()
        for own in (own for own in self.joint.weighed if own.varies and not own.factor.passive):
            shares = taken[cells:][own.span, None]
            if len(own.factor.branches) > 1:
                odds = np.column_stack([branch.ravel() for branch in own.branches(chances)]) + 1e-300
                shares = rng.multinomial(shares[:, 0].round().astype(int), odds / odds.sum(axis=1, keepdims=True))
            for share, terms in zip(shares.T, own.factor.branches, strict=True):
                for term in terms:
                    table, (place, _) = own.places[term]
                    counts[places[table]][place] += own.factor.terms[term].to_cells(share)
        return counts


def _chances(table: TableState, rng: np.random.Generator | None) -> np.ndarray:
    """The stored cells' probabilities: one draw, or with no ``rng`` their means."""
    if rng is None:
        return table.pseudo_counts / table.cells.per_cell(table.totals)
    drawn = rng.gamma(table.pseudo_counts) + 1e-100
    unstored = rng.gamma(np.maximum(table.totals - table.cells.row_sums(table.pseudo_counts), 0))
    return drawn / table.cells.per_cell(table.cells.row_sums(drawn) + unstored)


def _require_mixing(blocks: Blocks, wired: Sequence[tuple[Factor, Incidence]]) -> None:
    """Refuse zeros that could trap a sampler which moves one latent at a time.

    They cannot where one of the factor's latents has a state that is possible whatever the others are.
    """
    safe = [np.full(block.width, not block.candidates) for block in blocks]
    for own, offset in zip(safe, (block.offset() for block in blocks), strict=True):
        own &= offset is None or (offset > RULED_OUT).all(axis=0)
    active = [(factor, entries) for factor, entries in wired if not factor.passive]
    for factor, entries in active:
        if len(factor.branches) > 1 and factor.terms and entries.weight is not None and (entries.weight % 1).any():
            raise GraphError(
                f"Gibbs cannot serve {factor.name!r}, a Switch whose weights are not whole numbers: use VMP"
            )
        if factor.zeros is not None:
            zeros = factor.zeros.any(axis=0).reshape(*(other.states for other in factor.others), -1)
            projections = [*(other.projection for other in factor.others), factor.projection]
            for axis, (block, projection) in enumerate(
                zip([*factor.blocks[1:], factor.block], projections, strict=True)
            ):
                ruled = np.moveaxis(zeros, axis, 0).reshape(zeros.shape[axis], -1).any(axis=1)
                safe[block] &= lift(np.asarray(ruled, float), projection) == 0
    for factor, _ in active:
        if factor.zeros is not None and factor.others and not any(safe[block].any() for block in factor.blocks):
            raise GraphError(
                f"Gibbs cannot serve {factor.name!r}, which rules out some joint values of latents that it draws one "
                "at a time, so that it could never leave its start: use EP"
            )


def _r_hat(moments: np.ndarray) -> float:
    """Split R-hat (Gelman et al. 2013, section 11.4), with variances pooled over the last axis."""
    draws, total, squares = moments.transpose(1, 0, 2)
    if draws.min(initial=2) < 2:
        return float("inf")
    means = total / draws
    within = ((squares - draws * means**2) / (draws - 1)).mean(axis=0).sum()
    between, rounding = means.var(axis=0, ddof=1).sum(), 1e-12 * (1 + (means**2).sum())
    return float(np.sqrt(1 - 1 / draws.max(initial=2) + between / max(within, rounding)))
