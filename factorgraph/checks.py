"""The checks that a graph makes of what it is given. Each error speaks in the user's names."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import GraphError
from .expressions import Expression, GammaVariable, GaussianVariable, Threshold, fitted
from .indexing import index_type
from .plates import Plate
from .sources import Known, Listed, components, numbers, require_distributions
from .variables import Variable


def indices(given: ArrayLike, role: str, length: int | None, target: Plate, lowest: int) -> np.ndarray:
    values = np.asarray(given)
    if isinstance(given, np.ma.MaskedArray):
        values = np.where(given.mask, np.int64(-1), values)
    if values.ndim != 1 or length not in (None, len(values)):
        raise GraphError(
            f"{role} has shape {values.shape}, but needs one value for each of {length or 'the'} instances"
        )
    hint = ": write -1 for an unknown value" * (lowest < 0)
    if len(values) and values.dtype.kind not in "iub":
        raise GraphError(f"{role} must hold whole numbers that index {target.name!r}, not {values.dtype}" + hint)
    if len(values) and (values.min() < lowest or values.max() >= target.size):
        at = int(np.argmax((values < lowest) | (values >= target.size)))
        raise GraphError(
            f"{role} holds {values[at]} at position {at}, outside {target.name!r} (0 to {target.size - 1})"
        )
    return values.astype(index_type(target.size), copy=False)


def weights_of(given: ArrayLike | None, name: str, observed: np.ndarray | None) -> np.ndarray | None:
    if given is None:
        return None
    if observed is None:
        raise GraphError(f"{name!r} has weights but is not observed: only observations can be weighted")
    weights = numbers(given, f"weights of {name!r}") if np.ma.isMaskedArray(given) else np.asarray(given, float)
    weights = np.ascontiguousarray(np.broadcast_to(weights, observed.shape) if weights.ndim == 0 else weights)
    if weights.shape != observed.shape:
        raise GraphError(f"weights of {name!r} has shape {weights.shape}, but its observations have {observed.shape}")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise GraphError(f"weights of {name!r} must be finite and not negative")
    return weights


def check_candidates(variable: Variable) -> None:
    candidates, name = variable.candidates, variable.name
    if candidates is None:
        return
    if len(candidates.starts) != variable.per.size + 1:
        raise GraphError(f"{name!r} has candidates for {len(candidates.starts) - 1} instances, not {variable.per.size}")
    indices(candidates.values, f"candidates of {name!r}", None, variable.over, lowest=0)
    if variable.observed is not None:
        seen = np.flatnonzero(variable.observed >= 0)
        outside = seen[candidates.find(seen, variable.observed[seen]) < 0]
        if len(outside):
            raise GraphError(f"the observed value of {name!r} at position {outside[0]} is not among its candidates")


def check_known(variable: Variable) -> None:
    """Each ``Known`` must be a distribution. Beside candidates, a function need be right only where it is reached."""
    restricted = any(node.candidates for node in (variable, *variable.parents))
    for known in (source for draw in variable.draws for source in components(draw.source) if isinstance(source, Known)):
        role = f"the probabilities of {variable.name!r}"
        if isinstance(known.probability, Listed):
            axes, shape = (*known.given, known.over), known.probability.chances.shape
            if shape != (needed := tuple(axis.over.size for axis in axes)):
                raise GraphError(f"{role} have shape {shape}, but need ({', '.join(a.name for a in axes)}) = {needed}")
        elif not restricted:
            require_distributions(variable.listed(known)[0], role)


def measurements(given: ArrayLike | None, name: str, shape: tuple[int, ...], positive: bool) -> np.ndarray | None:
    """The observations of a Gaussian or Gamma variable, with NaN for the unknown ones."""
    if given is None:
        return None
    values = np.atleast_1d(numbers(given, f"observed of {name!r}"))
    if values.shape != shape:
        raise GraphError(f"observed of {name!r} has shape {values.shape}, but its plates have {shape}")
    if (wrong := np.isinf(values) | (positive & (values <= 0))).any():
        at = int(np.argmax(wrong))
        raise GraphError(f"observed of {name!r} holds {values.flat[at]:g} at position {at}; write NaN for an unknown")
    return values


def location(value: Any, shape: tuple[int, ...], role: str) -> Expression:
    """A sum of numbers, Gaussian variables and products of two."""
    expression = fitted(value, shape, role)
    for monomial in expression.monomials:
        nodes = [use.node for use in monomial.uses]
        for node in nodes:
            if not isinstance(node, GaussianVariable):
                raise GraphError(f"{role} uses the Gamma variable {node.name!r}, which can only be a precision or rate")
        if len(nodes) > 2 or len(set(nodes)) < len(nodes):
            raise GraphError(f"{role} holds {monomial!r}, but a product takes at most two variables, which must differ")
    return expression


def scale(value: Any, shape: tuple[int, ...], role: str, fixed: bool = False) -> Expression:
    """A product of positive numbers and, unless it is ``fixed``, Gamma variables."""
    expression = fitted(value, shape, role)
    if fixed and expression.uses:
        raise GraphError(f"{role} must be numbers, but uses {expression.uses[0].node.name!r}")
    if expression.summed:
        raise GraphError(f"{role} is a sum, but must be a product of positive numbers and Gamma variables")
    for monomial in expression.monomials:
        nodes = [use.node for use in monomial.uses]
        for node in nodes:
            if not isinstance(node, GammaVariable) or nodes.count(node) > 1:
                raise GraphError(f"{role} can use only Gamma variables, each once, and not so {node.name!r}")
        for array in (monomial.coefficient, *(options for _, options in monomial.picks if options.dtype != bool)):
            if array.min(initial=1) <= 0:
                raise GraphError(f"{role} must be positive, but holds {array.min():g}")
    return expression


def check_threshold(variable: Variable) -> None:
    """There must be a value for each count of cuts, and cuts that are plain numbers must rise."""
    name, source = variable.name, variable.source
    if not isinstance(source, Threshold):
        return
    for parent in (parent for parent in variable.parents if not parent.fully_observed):
        raise GraphError(f"{name!r} is indexed by the latent {parent.name!r}: cut a Gaussian whose mean it chooses")
    if source.over.size != len(source.cuts) + 1:
        raise GraphError(f"{name!r} has {len(source.cuts) + 1} values, but {source.over.name!r} has {source.over.size}")
    plain = [cut.monomials[0].coefficient for cut in source.cuts if not cut.given and not cut.uses and not cut.summed]
    if any(np.any(low >= high) for low, high in pairwise(plain)):
        raise GraphError(f"the cuts of {name!r} must rise")
