"""Collapsed Gibbs sampling: tables are integrated out, and each latent is drawn given all the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from ..blocks import find_blocks, safe_log, symmetric_latents
from ..cells import Cells
from ..errors import GraphError
from ..graph import Graph
from ..memory import require_memory
from ..posterior import Posterior
from ..tables import Dirichlet, TableState
from ..wiring import factor_instances, wire
from .gibbs_wiring import Links, link
from .rules import require_plain

BYTES_PER_ENTRY = 160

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
        blocks = find_blocks(graph)
        wired = [wire(variable, blocks, factor_instances(variable, blocks)) for variable in graph.variables.values()]
        wired = [(factor, entries) for factor, entries in wired if len(entries.row)]
        for factor, _ in wired:
            require_plain(factor, "Gibbs")
        require_memory(BYTES_PER_ENTRY * sum(len(entries.row) for _, entries in wired), "Gibbs sampling")
        cells = {
            name: Cells.reaching(table, [f.terms[0].cells for f, _ in wired if f.terms[0].table == name])
            for name, table in graph.tables.items()
        }
        fixed = [np.zeros((b.rows, b.width)) if (offset := b.offset()) is None else offset for b in blocks]
        first = [logs + (safe_log(s[0]) if (s := b.start(start)) else 0) for b, logs in zip(blocks, fixed, strict=True)]
        tables = [TableState.of(stored, graph.tables[name].prior) for name, stored in cells.items()]
        return Sampler(link(blocks, wired, cells), tables, _flat(fixed), _flat(first), sweeps, burn_in)


@dataclass(frozen=True, eq=False)
class Chain:
    """Mean beliefs, the tables as last learned, and ``(2, 3, cells + 1)`` moments for each half of the kept sweeps.

    The moments are the number, sum and sum of squares of each cell's count, and last, of the log joint probability.
    """

    beliefs: np.ndarray
    tables: Sequence[TableState]
    moments: np.ndarray


@dataclass(frozen=True, eq=False)
class Sampler:
    """A compiled graph, with each state's fixed log weight: ``offsets``, and ``first_offsets`` for the first draw."""

    links: Links
    tables: Sequence[TableState]
    offsets: np.ndarray
    first_offsets: np.ndarray
    sweeps: int
    burn_in: int

    def chain(self, seed: np.random.SeedSequence, after_sweep: Callable[[], object] | None = None) -> Chain:
        """Run one chain. Learned priors are refitted during burn-in, then held."""
        from .gibbs_sweep import find_repeats, sweep, tally

        rng, links, tables = np.random.default_rng(seed), self.links, self.tables
        latents, spans = len(links.widths), _spans([table.cells.size for table in tables])
        slot, column = np.zeros(latents, np.uint32), rng.integers(links.widths).astype(np.uint32)
        repeats = find_repeats(links, sum(len(table.totals) for table in tables))
        beliefs, moments = np.zeros(len(self.offsets)), np.zeros((2, 3, len(links.rows) + 1))
        for done in range(self.sweeps + 1):
            kept = done - self.burn_in
            if kept == 1:
                beliefs[:] = 0
            floor, pseudo = _flat([t.base for t in tables]), _flat([t.pseudo_counts for t in tables])
            offsets, totals = self.offsets if done else self.first_offsets, _flat([t.totals for t in tables])
            sweep(links, repeats, offsets, floor, pseudo, totals, slot, column, rng.random(latents), beliefs, done > 0)
            counts = tally(links, slot, column, len(floor))
            tables = [table.updated(counts[span], learn=kept <= 0) for table, span in zip(tables, spans, strict=True)]
            if kept > 0:
                state = np.minimum(links.state_starts[:-1] + slot * links.widths + column, len(offsets) - 1)
                fixed = offsets[state[np.diff(links.state_starts) > 0]].sum()
                draw = np.append(counts, fixed + sum(table.log_evidence() for table in tables))
                moments[int(2 * kept > self.sweeps - self.burn_in)] += [np.ones_like(draw), draw, draw**2]
            if done and after_sweep:
                after_sweep()
        return Chain(beliefs / (self.sweeps - self.burn_in), tables, moments)

    def posterior(self, graph: Graph, chains: Sequence[Chain]) -> Posterior:
        """Average the chains. Chains number a symmetric latent's values differently, so the first one's are used."""
        blocks = find_blocks(graph)
        symmetric = set(symmetric_latents(graph, blocks))
        unaligned = {
            row.table.name
            for variable in graph.variables.values()
            for row in variable.rows
            if symmetric.intersection([variable, *row.given])
        }
        beliefs = []
        for block, span in zip(blocks, _spans([block.rows * block.width for block in blocks]), strict=True):
            each = [chain.beliefs[span].reshape(block.rows, block.width) for chain in chains]
            mean = np.mean(each, axis=0)
            if symmetric.intersection(block.members):
                aligned = block.projection([member for member in block.columns if member not in symmetric])
                same = np.eye(block.width) if aligned is None else aligned @ aligned.T
                mean = (each[0] + 1e-300) / ((each[0] + 1e-300) @ same) * (mean @ same)
            beliefs.append(mean)
        moments = np.concatenate([chain.moments for chain in chains])
        tables, r_hats = {}, [_r_hat(moments[..., -1:])]
        for state, span in zip(chains[0].tables, _spans([table.cells.size for table in self.tables]), strict=True):
            name = state.cells.table.name
            used = moments[: 2 if name in unaligned else None, :, span]
            cells = Cells(graph.tables[name], state.cells.ids)
            tables[name] = Dirichlet(cells, state.prior, used[:, 1].sum(axis=0) / used[:, 0].sum(axis=0))
            r_hats.append(_r_hat(used))
        details = {"chains": len(chains), "burn_in": self.burn_in, "r_hat": max(r_hats)}
        return Posterior(graph, blocks, beliefs, tables, None, self.sweeps, max(r_hats) < SETTLED, (), details)


def _r_hat(moments: np.ndarray) -> float:
    """Split R-hat (Gelman et al. 2013, section 11.4), with variances pooled over the last axis."""
    draws, total, squares = moments.transpose(1, 0, 2)
    if draws.min(initial=2) < 2:
        return float("inf")
    means = total / draws
    within = ((squares - draws * means**2) / (draws - 1)).mean(axis=0).sum()
    between, rounding = means.var(axis=0, ddof=1).sum(), 1e-12 * (1 + (means**2).sum())
    return float(np.sqrt(1 - 1 / draws.max(initial=2) + between / max(within, rounding)))


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)])


def _spans(sizes: Sequence[int]) -> list[slice]:
    return [slice(a, b) for a, b in pairwise(accumulate(sizes, initial=0))]
