"""Exact inference by listing every joint value of the latents, with the tables integrated out."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from ..blocks import Blocks, conflict, find_blocks
from ..errors import GraphError
from ..graph import Graph
from ..informed import Informed
from ..logs import RULED_OUT
from ..memory import require_memory
from ..posterior import Posterior
from ..priors import learns
from ..tables import Dirichlet
from .joint import Joint, States, spans

MOST_STATES = 4096


@dataclass(frozen=True)
class Exact:
    """It serves discrete graphs whose latents have at most 4,096 joint values, such as a choice between hypotheses."""

    name: ClassVar[str] = "exact"
    iterations: ClassVar[int] = 1

    def posterior(self, graph: Graph) -> Posterior:
        from .gibbs_sweep import tally

        blocks = find_blocks(graph, chained=False)
        if not few_states(blocks):
            raise GraphError(f"Exact cannot serve this graph, whose latents have over {MOST_STATES:,} joint values")
        joint, _ = Joint.of(Informed(graph, blocks, assumed=blocks.of), "Exact")
        for table in (table for n, table in enumerate(joint.tables) if n in joint.sampled or learns(table.prior)):
            raise GraphError(
                f"Exact cannot serve table {table.cells.table.name!r}, which has a learned prior, or is in a Switch "
                "whose gate is no variable: use Gibbs"
            )
        links, cells = joint.links, len(joint.links.rows)
        each = np.split(joint.offsets, links.state_starts[1:-1])
        allowed = [np.flatnonzero(own > RULED_OUT) if len(own) else [0] for own in each]
        states = np.array(list(product(*allowed)), np.uint32).reshape(-1, len(each))
        require_memory(16.0 * len(states) * cells, "listing the counts of every joint value")
        weights = joint.log_weights([table.base for table in joint.tables])
        counts, logs = np.zeros((len(states), cells)), np.zeros(len(states))
        for n, state in enumerate(states):
            taken = tally(links, *np.divmod(state, links.widths), cells + len(weights))
            counts[n], logs[n] = taken[:cells], joint.log_fixed(state, taken[cells:], weights)
            logs[n] += sum(
                t.updated(taken[span]).log_evidence() for t, span in zip(joint.tables, joint.spans, strict=True)
            )
        if logs.max(initial=-np.inf) < RULED_OUT:
            raise GraphError(conflict(graph, [member for block in blocks for member in block.members]))
        evidence, kept = float(logsumexp(logs)), logs > RULED_OUT
        chances, states, counts = np.exp(logs[kept] - evidence), states[kept], counts[kept]
        tables = {
            name: Dirichlet(table.cells, table.prior, chances @ counts[:, span], counts[:, span], chances)
            for name, table, span in zip(graph.tables, joint.tables, joint.spans, strict=True)
        }
        present = np.diff(links.state_starts) > 0
        taken = (links.state_starts[:-1] + states)[:, present]
        flat = np.bincount(taken.ravel(), np.repeat(chances, present.sum()), len(joint.offsets))
        places = spans([block.rows * block.width for block in blocks])
        beliefs = [flat[span].reshape(block.rows, block.width) for block, span in zip(blocks, places, strict=True)]
        draws = States(blocks, chances, states, tables)
        return Posterior(graph, blocks, beliefs, tables, evidence, 1, True, algorithm=self.name, draws=draws)


def few_states(blocks: Blocks) -> bool:
    """Whether the latents have few enough joint values."""
    choices = []
    for block in blocks:
        offset = block.offset()
        rows = np.full(block.rows, block.width) if offset is None else (offset > RULED_OUT).sum(axis=1)
        own = np.bincount(block.candidates.instance, rows) if block.candidates else rows
        choices += own[own > 1][:MOST_STATES].tolist()
    return prod(map(int, choices)) <= MOST_STATES
