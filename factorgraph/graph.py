"""The graph: a checked description of a model and its data. Running it never changes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .errors import GraphError
from .expressions import GammaVariable, GaussianVariable, Real, Threshold
from .indexing import index_type
from .memory import require_memory
from .plates import ONCE, Link, Plate, Selector
from .priors import Prior, PseudoCounts
from .sampling import sample
from .sources import Known, Row, Switch, Table, as_distribution
from .variables import Candidates, Chain, Likelihood, Nodes, Variable, given_to

if TYPE_CHECKING:
    import networkx
    from matplotlib.axes import Axes

Node = TypeVar("Node", bound=Table | Variable | Real | Likelihood)
Distribution = Table | Row | Known | Switch | Selector


class Graph(Nodes):
    """Plates, Dirichlet tables and variables. Each refers only to earlier ones, so there is no cycle."""

    def plate(self, name: str, size: int | None = None, *, links: Mapping[Any, Any] | None = None) -> Plate:
        """Add a plate of ``size`` instances.

        ``links={other: indices}`` gives each one's instance of ``other``. ``links={name: (other, indices)}`` names
        the link, so that several can lead to one plate.
        """
        if name in self.plates:
            raise GraphError(f"the graph already has a plate named {name!r}")
        keys: list[Link] = []
        for key, value in (links or {}).items():
            if isinstance(key, str) and not (isinstance(value, tuple | list) and len(value) == 2):
                raise GraphError(f"the link {key!r} of plate {name!r} must be a pair: (plate, indices)")
            target, indices = value if isinstance(key, str) else (key, value)
            self._require(target, f"a link of plate {name!r}")
            called = key if isinstance(key, str) else target.name
            if any(link.name == called for link in keys):
                raise GraphError(f"plate {name!r} has two links named {called!r}")
            keys.append(
                Link(called, target, checks.indices(indices, f"the link from {name!r} to {called!r}", size, target, 0))
            )
            size = len(keys[-1].indices)
        if not isinstance(size, int | np.integer) or size < 0:
            raise GraphError(f"plate {name!r} needs links, or a size that is a whole number from 0 up, not {size!r}")
        self.plates[name] = Plate(name, int(size), tuple(keys))
        return self.plates[name]

    def dirichlet(
        self,
        name: str,
        *,
        over: Plate,
        per: Plate | Sequence[Plate] = (),
        prior: Prior | ArrayLike = 1.0,
        sparse: bool | None = None,
    ) -> Table:
        """Add a table of probability vectors ``over`` a plate, one for each combination of the ``per`` plates.

        Args:
            prior: A number, an array that broadcasts to ``(*per, over)``, a ``Prior``, or a table's posterior.
            sparse: Whether to store only the cells that the data reach. It is chosen by size, and changes no result.
        """
        plates = tuple(per) if isinstance(per, tuple | list) else (per,)
        for plate in (over, *plates):
            self._require(plate, f"a plate of table {name!r}")
        if over.size == 0:
            raise GraphError(f"table {name!r} is over plate {over.name!r}, which is empty")
        if np.prod([plate.size for plate in (over, *plates)], dtype=float) >= 2.0**63:
            raise GraphError(f"table {name!r} has more than 2**63 cells")
        prior = prior if isinstance(prior, Prior) else PseudoCounts(np.array(prior, float))
        table = Table(name, over, plates, sparse, prior)
        prior.check(table)
        return self._add(self.tables, table)

    def categorical(
        self,
        name: str,
        source: Distribution,
        *,
        per: Plate = ONCE,
        observed: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        candidates: Candidates | Sequence[Sequence[int]] | None = None,
    ) -> Variable:
        """Add one variable for each instance of ``per``, drawn from ``source``, or equal to it if that is logic.

        Args:
            observed: ``(per,)`` its values, -1 or masked where unknown. Leave it out for a latent variable.
            weights: ``(per,)`` how many observations each one counts as.
            candidates: The values that each instance may take, where that is not all of them.
        """
        source = source if isinstance(source, Switch) else as_distribution(source, f"the source of {name!r}")
        values = self._observed(name, observed, per, source.over)
        if candidates is not None and not isinstance(candidates, Candidates):
            candidates = Candidates.from_lists(candidates)
        return self._draw(Variable(name, source, per, values, checks.weights_of(weights, name, values), candidates))

    def chain(
        self,
        name: str,
        first: Distribution,
        transition: Table | Row | Known,
        *,
        per: Plate,
        within: Plate = ONCE,
        observed: ArrayLike | None = None,
    ) -> Variable:
        """Add a Markov chain over the instances of ``per``, in their order, afresh in each instance of ``within``.

        Args:
            first: What each sequence's first value is drawn from.
            transition: A table with a row for each state, or ``Known`` with a square array. Among the indices of a
                row, or what ``Known`` is given, the plate of states stands for the value before.
        """
        first = first if isinstance(first, Switch) else as_distribution(first, f"the first value of {name!r}")
        states, values = first.over, self._observed(name, observed, per, first.over)
        self._require(within, f"the sequences of {name!r}")
        if isinstance(transition, Table):
            transition = transition[transition.per]
        elif isinstance(transition, Known) and not transition.given:
            transition = Known(transition.over, transition.probability, (states,))
        if not isinstance(transition, Row | Known) or transition.over is not states or states not in transition.given:
            raise GraphError(f"the transition of {name!r} must be a table or Known, both over and per {states.name!r}")
        sequence = per.follow(within)
        order = np.argsort(sequence, kind="stable").astype(index_type(per.size))
        previous = np.full_like(order, -1)
        previous[order[1:]] = np.where(np.diff(sequence[order]) == 0, order[:-1], -1)
        link = Link("previous", per, previous)
        return self._draw(
            Chain(name, per=per, observed=values, source=transition, first=first, sequence=sequence, previous=link)
        )

    def gaussian(
        self,
        name: str,
        mean: Any,
        precision: Any,
        *,
        per: Plate | Sequence[Plate] = (),
        observed: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Real:
        """Add one Gaussian variable for each combination of the ``per`` plates.

        Args:
            mean: A sum of numbers, Gaussian variables and products of two. An array has a number for each instance.
            precision: 1 / variance: a product of positive numbers and Gamma variables.
            observed: ``(*per,)`` its values, NaN or masked where unknown. Leave it out for a latent variable.
            weights: ``(*per,)`` how many observations each one counts as.
        """
        shape, fields = self._real(name, per, observed, weights, positive=False)
        mean = checks.location(mean, shape, f"the mean of {name!r}")
        return self._draw(GaussianVariable(*fields, mean, checks.scale(precision, shape, f"the precision of {name!r}")))

    def gamma(
        self,
        name: str,
        shape: Any,
        rate: Any,
        *,
        per: Plate | Sequence[Plate] = (),
        observed: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Real:
        """Add positive variables with mean ``shape / rate``, as ``gaussian`` does. The rate may use Gamma variables."""
        sizes, fields = self._real(name, per, observed, weights, positive=True)
        shape = checks.scale(shape, sizes, f"the shape of {name!r}", fixed=True)
        return self._draw(GammaVariable(*fields, shape, checks.scale(rate, sizes, f"the rate of {name!r}")))

    def threshold(
        self,
        name: str,
        x: Any,
        cuts: Any = (0,),
        *,
        per: Plate = ONCE,
        observed: ArrayLike | None = None,
        over: Plate | None = None,
    ) -> Variable:
        """Add a categorical variable whose value is the number of ``cuts`` below ``x``, for each instance of ``per``.

        Args:
            cuts: In rising order, each a number, an array or an expression. A Gaussian variable stands for the list
                of its instances along its last plate.
            over: The plate of its values. By default a new one, which the variable's ``over`` gives.
        """
        self._require(per, f"the plate of {name!r}")
        if isinstance(cuts, Real) and cuts.plates:
            cuts = [cuts[(*cuts.plates[:-1], cut)] for cut in range(cuts.shape[-1])]
        if not hasattr(cuts, "__len__") or not len(cuts):
            raise GraphError(f"the cuts of {name!r} must be a list of one or more, such as [0]")
        cuts = tuple(checks.location(cut, (per.size,), f"a cut of {name!r}") for cut in cuts)
        levels = Plate(f"{name} level", len(cuts) + 1) if over is None else over
        if over is not None:
            self._require(over, f"the values of {name!r}")
        elif levels.name in self.plates and name not in self.variables:
            raise GraphError(f"the graph already has a plate named {levels.name!r}: pass it as over=")
        source = Threshold(levels, checks.location(x, (per.size,), f"what {name!r} cuts"), cuts)
        variable = self._draw(Variable(name, source, per, self._observed(name, observed, per, levels)))
        self.plates[levels.name] = levels
        return variable

    def likelihood(self, name: str, variable: Variable, logs: ArrayLike) -> Likelihood:
        """Add outside evidence: ``(instances, values)`` log-likelihoods, or one for each candidate."""
        self._require(variable, f"the variable of {name!r}", Variable)
        logs = np.asarray(logs, float)
        shape = variable.candidates.values.shape if variable.candidates else (variable.per.size, variable.over.size)
        if logs.shape != shape:
            raise GraphError(f"likelihood {name!r} has shape {logs.shape}, but {variable.name!r} needs {shape}")
        if not np.all(logs < np.inf):
            raise GraphError(f"likelihood {name!r} holds NaN or +inf")
        return self._add(self.likelihoods, Likelihood(name, variable, logs))

    def sample(
        self, seed: int | np.random.Generator = 0, given: Mapping[str, ArrayLike] | None = None
    ) -> dict[str, np.ndarray]:
        """Draw every table and variable, observed ones too, except those that ``given`` fixes by name."""
        return sample(self, np.random.default_rng(seed), given or {})

    def to_networkx(self) -> networkx.DiGraph:
        """The graph of names, with an edge from each table or variable to what is drawn from it."""
        from .drawing import structure

        return structure(self)

    def draw(self, ax: Axes | None = None) -> Axes:
        """Draw the factor graph with its plates."""
        from .drawing import draw

        return draw(self, ax)

    def __repr__(self) -> str:
        nodes = [*self.plates.values(), *self.tables.values(), *self.drawn, *self.likelihoods.values()]
        return "\n".join(map(repr, nodes)) or "Graph()"

    def _observed(self, name: str, observed: ArrayLike | None, per: Plate, over: Plate) -> np.ndarray | None:
        self._require(per, f"the plate of {name!r}")
        if observed is None:
            return None
        return checks.indices(np.atleast_1d(observed), f"observed of {name!r}", per.size, over, lowest=-1)

    def _real(
        self, name: str, per: Plate | Sequence[Plate], observed: Any, weights: Any, positive: bool
    ) -> tuple[tuple[int, ...], tuple[str, tuple[Plate, ...], Plate, np.ndarray | None, np.ndarray | None]]:
        """The shape of a Gaussian or Gamma variable, and the fields that both have."""
        plates = tuple(p for p in (per if isinstance(per, tuple | list) else (per,)) if p is not ONCE)
        for plate in plates:
            self._require(plate, f"a plate of {name!r}")
        if len(set(plates)) < len(plates):
            raise GraphError(f"{name!r} is on one plate twice: make a plate of the pairs, with named links")
        shape, whole = tuple(plate.size for plate in plates) or (1,), plates[0] if plates else ONCE
        if len(plates) > 1:
            require_memory(100.0 * prod(shape), f"the variable {name!r}")
            axes = np.indices(shape, index_type(max(shape))).reshape(len(shape), -1)
            links = tuple(Link(plate.name, plate, axis) for plate, axis in zip(plates, axes, strict=True))
            whole = Plate(" × ".join(plate.name for plate in plates), prod(shape), links)
        values = checks.measurements(observed, name, shape, positive)
        weights = checks.weights_of(weights, name, values)
        if values is None:
            return shape, (name, plates, whole, None, None)
        weights = None if weights is None else np.where(np.isnan(values), 1, weights).ravel()
        return shape, (name, plates, whole, values.ravel(), weights)

    def _draw(self, node: Any) -> Any:
        """Add a variable, once all that it depends on is of this graph and within reach."""
        for selector in given_to(node):
            try:
                reaches = selector.reaches(node.per)
            except GraphError as error:
                raise GraphError(f"{node.name!r} cannot reach {selector.name!r}: {error}") from None
            for reach in reaches:
                if reach.node is not node:
                    self._require(reach.node, f"an index of {node.name!r}", Plate | Variable)
        for use in (use for expression in node.inputs for use in expression.uses):
            self._require(use.node, f"an input of {node.name!r}", Real)
        if isinstance(node, Variable):
            for row in node.rows:
                self._require(row.table, f"the table of {node.name!r}", Table)
            checks.check_candidates(node)
            checks.check_threshold(node)
            checks.check_known(node)
        self.drawn.append(
            self._add(self.variables, node) if isinstance(node, Variable) else self._add(self.reals, node)
        )
        return node

    def _add(self, group: dict[str, Node], node: Node) -> Node:
        if node.name in {*self.tables, *self.variables, *self.reals, *self.likelihoods}:
            raise GraphError(f"the graph already has a table or variable named {node.name!r}")
        group[node.name] = node
        return node

    def _require(self, node: Any, role: str, kind: Any = Plate) -> None:
        if not isinstance(node, kind):
            raise GraphError(f"{role} must be what the graph's own methods return, not {type(node).__name__}")
        groups: list[Mapping[str, object]] = [self.plates, self.tables, self.variables, self.reals]
        if node is not ONCE and not any(group.get(node.name) is node for group in groups):
            raise GraphError(f"{role}, {node.name!r}, belongs to another graph")
