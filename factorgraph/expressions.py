"""Gaussian and Gamma variables, and the arithmetic that joins them into means, precisions and thresholds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NoReturn

import numpy as np

from .errors import GraphError
from .indexing import flat_index
from .plates import Lookup, Plate, Selector
from .sources import numbers, selectors, subscript


class Arithmetic:
    """What can be added to, taken from and multiplied by numbers, arrays and others of its kind."""

    # NumPy and pandas then leave ``array * variable`` to the methods here.
    __array_ufunc__ = None
    __pandas_priority__ = 10_000

    @property
    def expression(self) -> Expression:
        raise NotImplementedError

    def __add__(self, other: Any) -> Expression:
        return Expression(self.expression.monomials + expression_of(other).monomials, summed=True)

    def __mul__(self, other: Any) -> Expression:
        left, right = self.expression, expression_of(other)
        return Expression(tuple(a * b for a, b in product(left.monomials, right.monomials)), left.summed | right.summed)

    def __truediv__(self, other: Any) -> Expression:
        if isinstance(other, Arithmetic):
            self.__rtruediv__(other)
        with np.errstate(divide="ignore"):
            return self * (1 / numbers(other, "a divisor"))

    def __rtruediv__(self, other: Any) -> NoReturn:
        raise GraphError("only numbers and arrays can divide; a Gaussian takes a precision, which is 1 / variance")

    def __neg__(self) -> Expression:
        return self * -1

    def __sub__(self, other: Any) -> Expression:
        return self + -expression_of(other)

    def __rsub__(self, other: Any) -> Expression:
        return -self + other

    def __gt__(self, other: Any) -> NoReturn:
        raise GraphError("a comparison is a variable of its own: write g.threshold(name, left - right, cuts=[0])")

    def __pow__(self, other: Any) -> NoReturn:
        raise GraphError("a variable has no powers: a mean takes sums, and products of two different variables")

    __radd__, __rmul__ = __add__, __mul__
    __lt__ = __le__ = __ge__ = __gt__


@dataclass(frozen=True, eq=False)
class Use:
    """The instance of a variable that one selector for each of its plates picks."""

    node: Real
    given: tuple[Selector, ...]

    def instance(self, plate: Plate, lookup: Lookup) -> np.ndarray:
        return flat_index(
            [selector.value(plate, lookup) for selector in self.given], [len(p) for p in self.node.plates]
        )


@dataclass(frozen=True, eq=False)
class Monomial:
    """A product: a number or one for each instance, numbers that selectors pick, and variables."""

    coefficient: np.ndarray
    picks: tuple[tuple[Selector, np.ndarray], ...] = ()
    uses: tuple[Use, ...] = ()

    def __mul__(self, other: Monomial) -> Monomial:
        try:
            return Monomial(self.coefficient * other.coefficient, self.picks + other.picks, self.uses + other.uses)
        except ValueError:
            raise GraphError(f"cannot multiply shapes {self.coefficient.shape} and {other.coefficient.shape}") from None

    def numbers(self, plate: Plate, instances: np.ndarray, lookup: Lookup) -> np.ndarray:
        """All of it but the variables."""
        value = self.coefficient[instances] if self.coefficient.ndim else self.coefficient
        for selector, options in self.picks:
            value = value * options[selector.value(plate, lookup)]
        return value

    def __repr__(self) -> str:
        names = [f"choice[{selector.name}]" for selector, _ in self.picks]
        names += [use.node.name + subscript(use.given) for use in self.uses]
        number = f"array{self.coefficient.shape}" if self.coefficient.ndim else f"{self.coefficient:g}"
        return " * ".join(names if names and number == "1" else [number, *names])


@dataclass(frozen=True, eq=False, repr=False)
class Expression(Arithmetic):
    """A sum of monomials. Unless it is ``summed``, they are the options of a choice, and only one counts at a time."""

    monomials: tuple[Monomial, ...]
    summed: bool = False

    @property
    def expression(self) -> Expression:
        return self

    @property
    def uses(self) -> list[Use]:
        return [use for monomial in self.monomials for use in monomial.uses]

    @property
    def given(self) -> list[Selector]:
        picked = [selector for monomial in self.monomials for selector, _ in monomial.picks]
        return picked + [selector for use in self.uses for selector in use.given]

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.monomials)).replace("+ -1 * ", "- ")


def expression_of(value: Any) -> Expression:
    """A number, an array or a variable as an expression."""
    if isinstance(value, Arithmetic):
        return value.expression
    if isinstance(value, Selector):
        raise GraphError(f"{value.name!r} is not a number: write choose({value.name}, [...]) with one for each value")
    return Expression((Monomial(numbers(value, "an operand")),))


def choose(selector: Selector, options: Any) -> Expression:
    """The option that a categorical variable's value, or a plate's link, picks: a number or an expression."""
    if not isinstance(selector, Selector):
        raise GraphError(f"choose takes first a categorical variable or a plate, not {type(selector).__name__}")
    if not hasattr(options, "__len__") or len(options) != selector.over.size:
        raise GraphError(f"choose needs one option for each of the {selector.over.size} values of {selector.name!r}")
    if all(map(np.isscalar, options)):
        return Expression((Monomial(np.ones(()), ((selector, numbers(options, "the options")),)),))
    each = [expression_of(option) for option in options]
    chosen = [Monomial(np.ones(()), ((selector, np.arange(len(each)) == k),)) for k in range(len(each))]
    monomials = [monomial * own for option, own in zip(each, chosen, strict=True) for monomial in option.monomials]
    return Expression(tuple(monomials), any(option.summed for option in each))


@dataclass(frozen=True, eq=False, repr=False)
class Real(Arithmetic):
    """One number for each instance of ``per``, which is the product of ``plates``. ``observed`` is NaN if unknown."""

    name: str
    plates: tuple[Plate, ...]
    per: Plate
    observed: np.ndarray | None
    weights: np.ndarray | None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(plate.size for plate in self.plates) or (1,)

    @property
    def seen(self) -> np.ndarray:
        """``(per,)`` which instances are observed."""
        return np.zeros(self.per.size, bool) if self.observed is None else ~np.isnan(self.observed)

    @property
    def inputs(self) -> tuple[Expression, Expression]:
        """The two parameters of its distribution."""
        raise NotImplementedError

    @property
    def expression(self) -> Expression:
        return self[self.plates]

    def __getitem__(self, indices: Selector | int | tuple[Selector | int, ...]) -> Expression:
        """The instance chosen, along each plate, by that plate's link, by a variable's value or by a number."""
        return Expression((Monomial(np.ones(()), (), (Use(self, selectors(indices, self.plates, repr(self.name))),)),))

    def at(self, *links: str) -> Expression:
        """The instance that the links of these names lead to."""
        if len(self.plates) != 1:
            raise GraphError(f"{self.name!r} is not on one plate, so index it, as in {self.name}[plate.at(link), ...]")
        return self[self.plates[0].at(*links)]

    def __rmatmul__(self, data: Any) -> Expression:
        """``(instances, size)`` data times a variable on one plate of that size."""
        data = numbers(data, "the left side of @")
        if len(self.plates) != 1 or data.ndim != 2 or data.shape[1] != self.per.size:
            raise GraphError(
                f"@ needs a column for each instance of {self.name!r}, on one plate, not shape {data.shape}"
            )
        return Expression(tuple((self[n] * column).monomials[0] for n, column in enumerate(data.T)), summed=True)

    def __iter__(self) -> NoReturn:
        raise GraphError(f"{self.name!r} is a variable, not a list: index it, as in {self.name}[0]")

    def __repr__(self) -> str:
        seen = "latent" if self.observed is None else "observed" if self.seen.all() else "partly observed"
        family, weighted = type(self).__name__.removesuffix("Variable"), ", weighted" * (self.weights is not None)
        return f"{self.name}{subscript(self.plates)} ~ {family}{self.inputs!r}: {seen}{weighted}"


@dataclass(frozen=True, eq=False, repr=False)
class GaussianVariable(Real):
    """Its ``mean`` is made of Gaussian variables, and its ``precision`` of Gamma variables."""

    mean: Expression
    precision: Expression

    @property
    def inputs(self) -> tuple[Expression, Expression]:
        return self.mean, self.precision


@dataclass(frozen=True, eq=False, repr=False)
class GammaVariable(Real):
    """Its shape, ``concentration``, is fixed. Its ``rate`` is made of Gamma variables."""

    concentration: Expression
    rate: Expression

    @property
    def inputs(self) -> tuple[Expression, Expression]:
        return self.concentration, self.rate


@dataclass(frozen=True, eq=False, repr=False)
class Threshold:
    """The source of a categorical variable that counts the ``cuts`` below ``x``."""

    over: Plate
    x: Expression
    cuts: tuple[Expression, ...]

    @property
    def inputs(self) -> tuple[Expression, ...]:
        return self.x, *self.cuts

    @property
    def given(self) -> tuple[Selector, ...]:
        return tuple(selector for expression in self.inputs for selector in expression.given)

    @property
    def learned(self) -> bool:
        return any(cut.uses for cut in self.cuts)

    def __repr__(self) -> str:
        return f"Threshold({self.x!r}, cuts {list(self.cuts)!r})"


def fitted(value: Any, shape: tuple[int, ...], role: str) -> Expression:
    """An expression for a variable of this shape: each array in it is flat, with one number for each instance."""
    expression, monomials = expression_of(value), []
    for monomial in expression.monomials:
        own = monomial.coefficient
        if not all(np.isfinite(array).all() for array in (own, *(options for _, options in monomial.picks))):
            raise GraphError(f"{role} holds NaN or infinity")
        try:
            own = own.reshape(()) if own.size == 1 else np.broadcast_to(own, shape).ravel()
        except ValueError:
            raise GraphError(
                f"{role} holds an array of shape {own.shape}, but needs a number or shape {shape}; "
                "for numbers on a linked plate, write choose(plate, array)"
            ) from None
        monomials.append(replace(monomial, coefficient=own))
    return Expression(tuple(monomials), expression.summed)
