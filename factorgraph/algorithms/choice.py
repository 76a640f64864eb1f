"""The algorithm that a run takes when none is named."""

from math import prod

import numpy as np

from ..blocks import Blocks, expanded, find_blocks
from ..continuous.wiring import refusal, taking_part
from ..errors import GraphError
from ..expressions import GammaVariable
from ..frames import Scope
from ..graph import Graph
from ..informed import Informed
from ..plates import ONCE, reaches_of
from ..priors import learns
from ..sources import Row, Switch, components
from ..starts import symmetric_latents
from ..variables import Chain, Draw, Variable
from ..wiring import scope_of
from .ep import EP
from .exact import Exact, few_states
from .vmp import VMP

EP_POINTS = 2**21
"""EP keeps several numbers for each state of each instance. Past this many, it is not chosen where VMP is sound."""


def suited(graph: Graph) -> EP | VMP | Exact:
    """VMP where it only has to learn tables and precisions, and EP where latents have to pass exact messages."""
    blocks = find_blocks(graph, keep_logic=True)
    informed = Informed(graph, blocks)
    scopes = [(draw, scope_of(draw, blocks)) for draw, passive in informed.draws() if not passive]
    continuous = taking_part(informed)
    if against_ep := refusal(informed, "ep"):
        if against_vmp := refusal(informed, "vmp"):
            reasons = (reason.rpartition(": use")[0] or reason for reason in (against_ep, against_vmp))
            raise GraphError("no algorithm serves this graph. {}. {}".format(*reasons))
        return VMP()
    if _weighs_hypotheses(informed, scopes) or _is_small_and_loopy(informed):
        return Exact()
    joined = [(draw, scope) for draw, scope in scopes if len(scope.sides) > 1]
    if any(scope.before is not None for _, scope in joined):
        return VMP()
    symmetric = set(symmetric_latents(graph, blocks)) if joined else set()
    if any(_needs_messages(*own, symmetric) for own in joined) or any(isinstance(n, Variable) for n in continuous):
        return EP()
    if any(_has_latent_gate(draw, blocks) and draw.variable.rows for draw, _ in scopes):
        return EP()
    latent = [use.node for node in continuous for own in node.inputs for use in own.uses if not use.node.seen.all()]
    if latent:
        return VMP() if any(isinstance(node, GammaVariable) for node in latent) else EP()
    return VMP() if any(draw.variable.rows for draw, _ in scopes) else EP()


def _weighs_hypotheses(informed: Informed, scopes: list[tuple[Draw, Scope]]) -> bool:
    """Whether a few latents decide which table rows explain the data. Message passing would be far too sure of them."""
    graph, blocks = informed.graph, informed.blocks
    if not any(draw.variable.rows and blocks[scope.sides[0][0]].members for draw, scope in scopes):
        return False
    if any(node.inputs for node in graph.drawn) or any(learns(table.prior) for table in graph.tables.values()):
        return False
    switches = [draw for v in graph.variables.values() for draw in v.draws if isinstance(draw.source, Switch)]
    if not all(_gate_is_variable(draw) for draw in switches):
        return False
    gated = any(_has_latent_gate(draw, blocks) for draw in switches)
    return (gated or all(block.plate is ONCE for block in blocks)) and few_states(find_blocks(graph, chained=False))


def _gate_is_variable(draw: Draw) -> bool:
    return isinstance(draw.source, Switch) and getattr(draw.source.gate, "probability", None) is np.equal


def _has_latent_gate(draw: Draw, blocks: Blocks) -> bool:
    reaches = expanded(reaches_of(components(draw.source)[0].given, draw.variable.per), blocks.computed)
    return _gate_is_variable(draw) and any(reach.node in blocks.of for reach in reaches)


def _is_small_and_loopy(informed: Informed) -> bool:
    """Whether known tables join a few latent instances in a loop, around which EP would count evidence twice."""
    graph, blocks = informed.graph, informed.blocks
    if graph.tables or any(node.inputs or isinstance(node, Chain) for node in graph.drawn):
        return False
    scopes = [scope_of(draw, blocks) for variable in graph.variables.values() for draw in variable.draws]
    joined = [scope for scope in scopes if len(scope.sides) > 1]
    if not joined or not few_states(find_blocks(graph, chained=False)):
        return False
    from scipy.cluster.hierarchy import DisjointSet

    forest = DisjointSet((b, instance) for b, block in enumerate(blocks) for instance in range(block.plate.size))
    for scope in joined:
        for instances in zip(*(scope.plate.along(route).tolist() for _, route in scope.sides), strict=True):
            first, *others = set(zip((block for block, _ in scope.sides), instances, strict=True))
            if not all(forest.merge(first, other) for other in others):
                return True
    return False


def _needs_messages(draw: Draw, scope: Scope, symmetric: set[Variable]) -> bool:
    """Whether mean field between a factor's latents would do harm. Between learned clusters it is the usual choice."""
    if not all(isinstance(source, Row) for source in components(draw.source)):
        return True
    latents = [reach.node for reach in scope.reaches if scope.side(reach)]
    points = scope.plate.size * prod(latent.over.size for latent in latents)
    return symmetric.isdisjoint(latents) and points <= EP_POINTS
