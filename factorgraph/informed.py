"""Which instances teach. One on which nothing observed depends is only predicted, so that it cannot bias the rest."""

from collections.abc import Container, Iterator
from functools import reduce

import numpy as np

from .blocks import Blocks
from .expressions import Real, Use
from .indexing import Selection, positions
from .plates import Plate, Reach, reaches_of
from .variables import Chain, Draw, Nodes, Variable, parents_of


class Informed:
    """For each variable, the instances that are observed or have an observed descendant.

    ``assumed`` variables count as informed throughout.
    """

    def __init__(self, graph: Nodes, blocks: Blocks, assumed: Container[Variable] = ()) -> None:
        self.graph, self.blocks = graph, blocks
        self.masks: dict[Variable | Real, np.ndarray] = {}
        for node in graph.drawn:
            if isinstance(node, Real):
                self.masks[node] = node.seen
            elif not (node.fully_observed or node in assumed or self._restricted(node)):
                self.masks[node] = np.zeros(node.per.size, bool) if node.observed is None else node.observed >= 0
        for given in graph.likelihoods.values():
            if given.variable in self.masks:
                self.masks[given.variable] |= reduce(np.logical_or, (given.logs != given.logs[:, :1]).T)
        for node in reversed(graph.drawn):
            if isinstance(node, Chain) and node in self.masks:
                last = np.full(int(node.sequence.max(initial=0)) + 1, -1)
                np.maximum.at(last, node.sequence[self.masks[node]], np.flatnonzero(self.masks[node]))
                self.masks[node] = np.arange(node.per.size) <= last[node.sequence]
            self._inform_parents(node)

    def split(self, node: Variable | Real, instances: Selection = slice(None)) -> tuple[Selection, np.ndarray]:
        """Those of some instances that are informed, and the rest."""
        if node not in self.masks or (mask := self.masks[node][instances]).all():
            return instances, np.zeros(0, int)
        listed = positions(instances, node.per.size)
        return listed[mask], listed[~mask]

    def teaching(self, node: Variable | Real, instances: Selection = slice(None)) -> Selection:
        """Those that are informed, and do not weigh zero."""
        own = self.split(node, instances)[0]
        if node.weights is None or (counted := node.weights[own] > 0).all():
            return own
        return positions(own, node.per.size)[counted]

    def draws(self) -> Iterator[tuple[Draw, bool]]:
        """Every draw that takes part in a run, and whether it is passive."""
        for variable in self.graph.variables.values():
            held = variable in self.blocks.of
            for draw in variable.draws if held or variable.observed is not None else ():
                teaching, rest = self.split(variable, draw.instances)
                if isinstance(teaching, slice) or len(teaching):
                    yield draw._replace(instances=teaching), False
                if held and len(rest):
                    yield draw._replace(instances=rest), True

    def _restricted(self, variable: Variable) -> bool:
        """Whether a variable cannot be passive.

        Candidates are evidence, and a block that has them must lead its factors. A latent threshold runs under EP
        alone, in which it sends nothing back unless it is informed.
        """
        of = self.blocks.of
        elsewhere = (of[p] for p in parents_of(variable) if variable in of and of.get(p, of[variable]) != of[variable])
        return bool(variable.candidates or (variable.inputs and variable in of)) or any(
            self.blocks[block].candidates for block in elsewhere
        )

    def _inform_parents(self, node: Variable | Real) -> None:
        sources = [(draw.source.given, draw.instances) for draw in node.draws] if isinstance(node, Variable) else []
        for given, instances in [*sources, *((expression.given, slice(None)) for expression in node.inputs)]:
            for reach in reaches_of(given, node.per):
                if reach.node in self.masks and reach.node is not node:
                    self.masks[reach.node][node.per.along(reach.route, self.teaching(node, instances))] = True
        for use in (use for expression in node.inputs for use in expression.uses):
            if not self.masks[use.node].all():
                self._inform_use(use, node.per, positions(self.teaching(node), node.per.size))

    def _inform_use(self, use: Use, plate: Plate, instances: np.ndarray) -> None:
        """Along a plate on which a latent chooses, any instance may be the one."""

        def lookup(reach: Reach) -> np.ndarray:
            at = plate.along(reach.route, instances)
            return at if isinstance(reach.node, Plate) else reach.node.observed[at]

        index = [
            selector.value(plate, lookup)
            if all(isinstance(r.node, Plate) or r.node.fully_observed for r in selector.reaches(plate))
            else slice(None)
            for selector in use.given
        ]
        if len(instances):
            self.masks[use.node].reshape(use.node.shape)[tuple(index)] = True
