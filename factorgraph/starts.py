"""Where a run starts when nothing tells a latent's values apart, and how it leaves a point at which two are twins."""

from collections.abc import Iterator, Mapping
from itertools import combinations as pairs
from math import prod

import numpy as np

from .blocks import Blocks
from .errors import GraphError
from .expressions import Real, Use
from .leanings import leanings
from .plates import Reach, Selector, reaches_of
from .posterior import Posterior
from .sources import Known, Row, Switch, Table, components
from .variables import Nodes, Variable

COMPARED = 2000
"""How many instances two values are compared on."""

TWINS = 0.02
"""Two values whose instances and table rows differ by less than this are twins."""


def symmetric_latents(graph: Nodes, blocks: Blocks) -> list[Variable]:
    """The latents whose values nothing tells apart, such as groups and topics."""

    def distinguished(latent: Variable) -> bool:
        for node in graph.drawn:
            for draw in node.draws if isinstance(node, Variable) else ():
                for source in components(draw.source):
                    gate = isinstance(draw.source, Switch) and source is draw.source.gate
                    if isinstance(source, Known) and _uses(source.given, node, latent):
                        if not gate or any(isinstance(branch, Known) for branch in components(draw.source)[1:]):
                            return True
                    elif isinstance(source, Row) and node is not latent and _tells_apart(source, node, latent):
                        return True
            for monomial in (monomial for expression in node.inputs for monomial in expression.monomials):
                if any(
                    _uses([selector], node, latent) and options.dtype != bool for selector, options in monomial.picks
                ):
                    return True
                if any(_priors_differ(use, node, latent) for use in monomial.uses):
                    return True
        return False

    return [
        member
        for block in blocks
        for member in block.columns
        if member.over.size > 1
        and (member.observed is None or member.observed.max() < 0)
        and all(given.variable is not member for given in block.likelihoods)
        and not member.inputs
        and not distinguished(member)
    ]


def starting_beliefs(
    graph: Nodes, blocks: Blocks, given: Mapping[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """``given``, and noise for the other symmetric latents, whose values would otherwise stay identical."""
    unknown = set(given) - {*graph.tables, *graph.variables, *graph.reals}
    if unknown:
        raise GraphError(f"start names {min(unknown)!r}, which is not in the graph")
    symmetric = [
        latent
        for latent in symmetric_latents(graph, blocks)
        if (learned := {node.name for node, _ in _chosen_by(graph, latent)})
        and not given.keys() & {latent.name, *learned}
    ]
    return {**given, **{latent.name: leanings(graph, latent, latent.over.size, None, rng) for latent in symmetric}}


def even_gates(graph: Nodes) -> dict[str, np.ndarray]:
    """Even beliefs for the latents that switch between something learned and something else.

    Under VMP a vague prior explains the data badly, so the usual start shuts its branch before it has learned.
    """
    gates: list[Reach] = []
    for node in graph.drawn:
        for draw in node.draws if isinstance(node, Variable) else ():
            if isinstance(draw.source, Switch) and any(isinstance(branch, Row) for branch in draw.source.branches):
                gates += reaches_of(draw.source.gate.given, node.per)
        monomials = (monomial for expression in node.inputs for monomial in expression.monomials if monomial.uses)
        gates += reaches_of((selector for monomial in monomials for selector, _ in monomial.picks), node.per)
    latents = (gate.node for gate in gates if isinstance(gate.node, Variable) and not gate.node.fully_observed)
    return {latent.name: np.ones((latent.per.size, latent.over.size)) for latent in latents if not latent.candidates}


def parted_twins(posterior: Posterior, rng: np.random.Generator) -> dict[str, np.ndarray] | None:
    """A start like the posterior's beliefs, but with twin values told apart. None if there are no twins."""
    graph, start, found = posterior.graph, {}, False
    for latent in (member for block in posterior.blocks for member in block.columns):
        chosen = list(_chosen_by(graph, latent))
        start[latent.name] = beliefs = np.array(posterior[latent].probabilities)
        mass = np.ones(len(beliefs)) @ beliefs
        shares = beliefs[:: len(beliefs) // COMPARED + 1] / (mass + 1e-300) * (len(beliefs) // COMPARED + 1)
        left = set(np.flatnonzero(mass >= 1).tolist() if chosen and latent.over.size <= 200 else ())
        for a, b in pairs(sorted(left), 2):
            alike = {a, b} <= left and np.abs(shares[:, a] - shares[:, b]).sum() < TWINS
            if alike and all(_same_rows(posterior, node.name, axis, a, b) for node, axis in chosen):
                both = beliefs[:, a] + beliefs[:, b]
                beliefs[:, [a, b]] = both[:, None] * leanings(graph, latent, 2, both, rng)
                left, found = left - {a, b}, True
    return start if found else None


def _same_rows(posterior: Posterior, name: str, axis: int | None, a: int, b: int) -> bool:
    if name not in posterior.tables or axis is None:
        return True
    if prod(posterior.graph.tables[name].shape) > 2**22:
        return False
    means = posterior[name].mean()
    return bool(np.abs(means.take(a, axis) - means.take(b, axis)).max() < TWINS)


def _chosen_by(graph: Nodes, latent: Variable) -> Iterator[tuple[Real | Table, int | None]]:
    """The tables and variables among whose instances a latent chooses, and the axis on which it does."""
    for node in graph.drawn:
        for draw in node.draws if isinstance(node, Variable) else ():
            gated = isinstance(draw.source, Switch) and _uses(draw.source.gate.given, node, latent)
            for row in (source for source in components(draw.source) if isinstance(source, Row)):
                axes = [axis for axis, selector in enumerate(row.given) if _uses([selector], node, latent)]
                direct = [axis if row.given[axis].over is latent.over else None for axis in axes]
                yield from ((row.table, axis) for axis in direct or [None] * gated)
        for monomial in (monomial for expression in node.inputs for monomial in expression.monomials):
            picked = [selector for selector, _ in monomial.picks]
            yield from ((use.node, None) for use in monomial.uses if _uses([*use.given, *picked], node, latent))


def _uses(selectors: list[Selector] | tuple[Selector, ...], child: Variable | Real, latent: Variable) -> bool:
    return any(reach.node is latent for reach in reaches_of(selectors, child.per))


def _tells_apart(row: Row, child: Variable | Real, latent: Variable) -> bool:
    axes = (axis for axis, selector in enumerate(row.given) if _uses([selector], child, latent))
    return any(row.table.prior.tells_apart(row.table, axis) for axis in axes)


def _priors_differ(use: Use, child: Variable | Real, latent: Variable) -> bool:
    arrays = [m.coefficient for expression in use.node.inputs for m in expression.monomials if m.coefficient.ndim]
    arrays += [] if use.node.observed is None else [np.nan_to_num(use.node.observed)]
    axes = [axis for axis, selector in enumerate(use.given) if _uses([selector], child, latent)]
    return any(np.ptp(array.reshape(use.node.shape), axis=axis).any() for array in arrays for axis in axes)
