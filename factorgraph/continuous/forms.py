"""Forms: many sums of monomials over one vector of independent variables, as sparse matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from ..indexing import index_type


@dataclass(eq=False)
class Monomials:
    """Forms before they are compiled: ``(rows,)`` constants, and for each monomial its coefficients and variables."""

    constant: np.ndarray
    terms: list[tuple[np.ndarray, list[np.ndarray]]] = field(default_factory=list)

    @property
    def variables(self) -> list[np.ndarray]:
        return [own[coefficient != 0] for coefficient, variables in self.terms for own in variables]


class Forms:
    """A row is a constant, plus variables times numbers, plus products of two variables times numbers.

    An *edge* is a variable in a row. ``linear`` is ``(rows, variables)`` with an entry for each edge, and
    ``products`` is ``(edges, variables)``: how an edge's slope grows with each variable that multiplies it.
    """

    def __init__(self, pieces: Sequence[Monomials], place: np.ndarray, size: int) -> None:
        """``place`` gives each variable's position among the ``size`` that are held here."""
        self.constant = np.concatenate([np.zeros(0), *(piece.constant for piece in pieces)])
        none, first = np.zeros(0, int), 0
        row, variable, coefficient, partner = [none], [none], [np.zeros(0)], [none]
        for piece in pieces:
            for numbers, variables in piece.terms:
                own = np.flatnonzero(numbers)
                for n, one in enumerate(variables):
                    row.append(own + first)
                    variable.append(place[one[own]])
                    coefficient.append(numbers[own])
                    partner.append(place[variables[1 - n][own]] if len(variables) > 1 else np.full(len(own), -1))
            first += len(piece.constant)
        rows, variables_, coefficients, partners = map(np.concatenate, (row, variable, coefficient, partner))
        alone, kind = partners < 0, index_type(max(len(rows), first, size))
        self.linear = csr_array((coefficients * alone, (rows.astype(kind), variables_.astype(kind))), (first, size))
        self.column, self.products = self.linear.indices, None
        self.row = np.repeat(np.arange(first, dtype=kind), np.diff(self.linear.indptr))
        if not alone.all():
            wanted = rows[~alone] * size + variables_[~alone]
            edge = np.searchsorted(self.row.astype(np.int64) * size + self.column, wanted)
            self.products = csr_array((coefficients[~alone], (edge, partners[~alone])), (len(self.row), size))
            self.squared_products = self.products.power(2)

    def on_edges(self, values: np.ndarray) -> csr_array:
        """``(rows, variables)`` with one value for each edge."""
        return csr_array((values, self.column, self.linear.indptr), self.linear.shape)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """``(rows,)`` from one value for each edge."""
        return self.on_edges(values) @ np.ones(self.linear.shape[1])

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
        slopes = self.slopes(mean)
        squares = slopes**2 if self.products is None else slopes**2 + self.squared_products @ variance / 2
        return self.means(mean, slopes), self.on_edges(squares) @ variance
