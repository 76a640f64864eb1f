"""Forms: many sums of monomials over one vector of independent variables, as sparse matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from ..indexing import index_type

EDGES_PER_RUN = 2**17


@dataclass(eq=False)
class Monomials:
    """Forms before they are compiled: ``(rows,)`` constants, and for each monomial its coefficients and variables."""

    constant: np.ndarray
    terms: list[tuple[np.ndarray, list[np.ndarray]]] = field(default_factory=list)

    @property
    def variables(self) -> list[np.ndarray]:
        return [own[coefficient != 0] for coefficient, variables in self.terms for own in variables]


@dataclass(frozen=True, eq=False)
class Forms:
    """A row is a constant, plus variables times numbers, plus products of two variables times numbers.

    An *edge* is a variable in a row. ``linear`` is ``(rows, variables)`` with an entry for each edge, and
    ``products`` is ``(edges, variables)``: how an edge's slope grows with each variable that multiplies it.
    """

    constant: np.ndarray
    linear: csr_array
    products: csr_array | None = None

    @classmethod
    def of(cls, pieces: Sequence[Monomials], place: np.ndarray, size: int) -> Forms:
        """``place`` gives each variable's position among the ``size`` that are held here."""
        each = [cls._of_one(piece, place, size) for piece in pieces or [Monomials(np.zeros(0))]]
        products = None
        if any(own.products is not None for own in each):
            blank = (csr_array((len(own.column), size)) if own.products is None else own.products for own in each)
            products = vstack(list(blank), format="csr")
        linear = vstack([own.linear for own in each], format="csr")
        return cls(np.concatenate([own.constant for own in each]), linear, products)

    @classmethod
    def _of_one(cls, piece: Monomials, place: np.ndarray, size: int) -> Forms:
        count = len(piece.constant)
        edges = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))]
        for numbers, variables in piece.terms:
            own = np.flatnonzero(numbers)
            used = [place[one[own]] for one in variables]
            partners = used[::-1] if len(used) > 1 else [np.full(len(own), -1)]
            edges += [(own, one, numbers[own], partner) for one, partner in zip(used, partners, strict=True)]
        row, variable, coefficient, partner = map(np.concatenate, zip(*edges, strict=True))
        alone, kind = partner < 0, index_type(max(len(row), count, size))
        forms = cls(
            piece.constant, csr_array((coefficient * alone, (row.astype(kind), variable.astype(kind))), (count, size))
        )
        if alone.all():
            return forms
        edge = np.searchsorted(forms.row * np.int64(size) + forms.column, row[~alone] * size + variable[~alone])
        return replace(
            forms, products=csr_array((coefficient[~alone], (edge, partner[~alone])), (len(forms.row), size))
        )

    @property
    def column(self) -> np.ndarray:
        """``(edges,)`` each one's variable."""
        return self.linear.indices

    @cached_property
    def row(self) -> np.ndarray:
        """``(edges,)`` each one's row."""
        return np.repeat(np.arange(len(self.constant), dtype=self.column.dtype), np.diff(self.linear.indptr))

    @cached_property
    def squares(self) -> Forms:
        """The same with every number squared."""
        return Forms(
            self.constant, self.on_edges(self.linear.data**2), None if self.products is None else self.products.power(2)
        )

    @cached_property
    def runs(self) -> list[tuple[slice, slice, Forms]]:
        """Runs of rows that stay in cache from one step to the next: their rows, their edges, and their forms."""
        starts, count = self.linear.indptr, len(self.column) // max(EDGES_PER_RUN, 2 * self.linear.shape[1])
        if count < 2:
            return [(slice(None), slice(None), self)]
        bounds = [0, *np.searchsorted(starts, np.linspace(0, starts[-1], count + 1)[1:-1]), len(self.constant)]
        spans = [(slice(a, b), slice(starts[a], starts[b])) for a, b in pairwise(bounds)]
        return [
            (
                rows,
                edges,
                Forms(self.constant[rows], self.linear[rows], None if self.products is None else self.products[edges]),
            )
            for rows, edges in spans
        ]

    @cached_property
    def _zeros(self) -> np.ndarray:
        return np.zeros_like(self.column)

    def on_edges(self, values: np.ndarray) -> csr_array:
        """``(rows, variables)`` with one value for each edge."""
        return csr_array((values, self.column, self.linear.indptr), self.linear.shape)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """``(rows,)`` from one value for each edge."""
        return csr_array((values, self._zeros, self.linear.indptr), (len(self.constant), 1)) @ np.ones(1)

    def variable_sums(self, values: np.ndarray) -> np.ndarray:
        """``(variables,)`` from the same."""
        return self.on_edges(values).T @ np.ones(self.linear.shape[0])

    def slopes(self, mean: np.ndarray) -> np.ndarray:
        """``(edges,)`` each row's derivative by each of its variables."""
        return self.linear.data if self.products is None else self.linear.data + self.products @ mean

    def means(self, mean: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """``(rows,)`` expected values. The slopes count each product twice."""
        matrix = self.linear if self.products is None else self.on_edges((self.linear.data + slopes) / 2)
        return self.constant + matrix @ mean

    def moments(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``(rows,)`` means and variances."""
        found = np.empty((2, len(self.constant)))
        for rows, _, own in self.runs:
            slopes, products = own.slopes(mean), own.squares.products
            squares = own.squares.linear if products is None else own.on_edges(slopes**2 + products @ variance / 2)
            found[0, rows], found[1, rows] = own.means(mean, slopes), squares @ variance
        return found[0], found[1]
