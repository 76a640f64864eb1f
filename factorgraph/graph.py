"""The graph: a checked description of a model and its data. Running it never changes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .errors import GraphError
from .indexing import index_type
from .plates import ONCE, Link, Plate
from .priors import Prior, PseudoCounts
from .sampling import sample
from .variables import Candidates, Known, Likelihood, Nodes, Row, Switch, Table, Variable

if TYPE_CHECKING:
    import networkx
    from matplotlib.axes import Axes

Node = TypeVar("Node", Table, Variable, Likelihood)


class Graph(Nodes):
    """Plates, Dirichlet tables and categorical variables. Each refers only to earlier ones, so there is no cycle."""

    def plate(self, name: str, size: int | None = None, *, links: Mapping[Plate, ArrayLike] | None = None) -> Plate:
        """Add a plate of ``size`` instances. ``links={other: indices}`` gives each one's instance of ``other``."""
        if name in self.plates:
            raise GraphError(f"the graph already has a plate named {name!r}")
        keys = []
        for target, indices in (links or {}).items():
            self._require(target, f"a link of plate {name!r}")
            checked = _indices(indices, f"the link from {name!r} to {target.name!r}", size, target, lowest=0)
            keys.append(Link(target.name, target, checked))
            size = len(checked)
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
        source: Table | Row | Known | Switch,
        *,
        per: Plate = ONCE,
        observed: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        candidates: Candidates | Sequence[Sequence[int]] | None = None,
    ) -> Variable:
        """Add one variable for each instance of ``per``, drawn from ``source``.

        Args:
            observed: ``(per,)`` its values, -1 or masked where unknown. Leave it out for a latent variable.
            weights: ``(per,)`` how many observations each one counts as.
            candidates: The values that each instance may take, where that is not all of them.
        """
        source = source[()] if isinstance(source, Table) else source
        if not isinstance(source, Row | Known | Switch):
            raise GraphError(f"{name!r} must be drawn from a table row, Known or Switch, not {type(source).__name__}")
        self._require(per, f"the plate of {name!r}")
        for index in source.given:
            self._require(index, f"an index of {name!r}", Plate | Variable)
            try:
                per.route(index.per if isinstance(index, Variable) else index)
            except GraphError as error:
                raise GraphError(f"{name!r} cannot reach {index.name!r}: {error}") from None
        values = None if observed is None else _indices(observed, f"observed of {name!r}", per.size, source.over, -1)
        if candidates is not None and not isinstance(candidates, Candidates):
            candidates = Candidates.from_lists(candidates)
        variable = Variable(name, source, per, values, _weights(weights, name, values), candidates)
        for row in variable.rows:
            self._require(row.table, f"the table of {name!r}", Table)
        _check_candidates(variable)
        return self._add(self.variables, variable)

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
        groups: list[Mapping[str, object]] = [self.plates, self.tables, self.variables, self.likelihoods]
        return "\n".join(repr(node) for group in groups for node in group.values()) or "Graph()"

    def _add(self, group: dict[str, Node], node: Node) -> Node:
        if node.name in {*self.tables, *self.variables, *self.likelihoods}:
            raise GraphError(f"the graph already has a table or variable named {node.name!r}")
        group[node.name] = node
        return node

    def _require(self, node: Any, role: str, kind: Any = Plate) -> None:
        if not isinstance(node, kind):
            raise GraphError(f"{role} must be what the graph's own methods return, not {type(node).__name__}")
        if node is not ONCE and node not in [*self.plates.values(), *self.tables.values(), *self.variables.values()]:
            raise GraphError(f"{role}, {node.name!r}, belongs to another graph")


def _indices(given: ArrayLike, role: str, length: int | None, target: Plate, lowest: int) -> np.ndarray:
    values = np.asarray(given)
    if isinstance(given, np.ma.MaskedArray):
        values = np.where(given.mask, np.int64(-1), values)
    if values.ndim != 1 or length not in (None, len(values)):
        raise GraphError(
            f"{role} has shape {values.shape}, but needs one value for each of {length or 'the'} instances"
        )
    if len(values) and values.dtype.kind not in "iub":
        raise GraphError(f"{role} must hold whole numbers that index {target.name!r}, not {values.dtype}")
    if len(values) and (values.min() < lowest or values.max() >= target.size):
        at = int(np.argmax((values < lowest) | (values >= target.size)))
        raise GraphError(
            f"{role} holds {values[at]} at position {at}, outside {target.name!r} (0 to {target.size - 1})"
        )
    return values.astype(index_type(target.size), copy=False)


def _weights(given: ArrayLike | None, name: str, observed: np.ndarray | None) -> np.ndarray | None:
    if given is None:
        return None
    if observed is None:
        raise GraphError(f"{name!r} has weights but is not observed: only observations can be weighted")
    weights = np.ascontiguousarray(given, float)
    if weights.shape != observed.shape:
        raise GraphError(f"weights of {name!r} has shape {weights.shape}, but its plate has {len(observed)} instances")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise GraphError(f"weights of {name!r} must be finite and not negative")
    return weights


def _check_candidates(variable: Variable) -> None:
    candidates, name = variable.candidates, variable.name
    if candidates is None:
        return
    if len(candidates.starts) != variable.per.size + 1:
        raise GraphError(f"{name!r} has candidates for {len(candidates.starts) - 1} instances, not {variable.per.size}")
    _indices(candidates.values, f"candidates of {name!r}", None, variable.over, lowest=0)
    if variable.observed is not None:
        seen = np.flatnonzero(variable.observed >= 0)
        outside = seen[candidates.find(seen, variable.observed[seen]) < 0]
        if len(outside):
            raise GraphError(f"the observed value of {name!r} at position {outside[0]} is not among its candidates")
