"""What the confusion models share in their priors."""

import numpy as np

from factorgraph.graph import Graph
from factorgraph.plates import Plate
from factorgraph.variables import Candidates

from . import tuning
from .crowd import Crowd
from .learned_priors import Pooled
from .model import MissingInput


def profile_owners(g: Graph, crowd: Crowd, shared: bool) -> tuple[Plate, np.ndarray | None]:
    """The plate that has confusion profiles, and the teams among which its priors are pooled.

    Workers with one attribute share a profile if ``shared``. Otherwise their attribute selects their prior.
    """
    if shared and crowd.attribute is None:
        raise MissingInput("shared profiles need an attribute: give --workers a file with each worker's team")
    return (g.plates["attribute"], None) if shared else (g.plates["worker"], crowd.attribute)


def anchored_shares(crowd: Crowd, anchor: float = 1.0) -> np.ndarray:
    """A prior for the class shares that keeps thin data from drifting to one class: the vote shares, many times.

    It is ``(classes,)``, or ``(crowds, classes)`` where there are separate crowds.
    """
    return anchor * (crowd.separate or crowd).share_totals + 1


def pooled_prior(crowd: Crowd, strength: float | None, teams: np.ndarray | None) -> Pooled:
    """The default prior of workers' confusion matrices. Labels that are hardly given add nothing to its strength."""
    strength = float(_classes(crowd) ** tuning.STRENGTH_POWER) if strength is None else strength
    return Pooled(strength, crowd.popularity, teams)


def tried(crowd: Crowd) -> Candidates | None:
    """Among many classes, the labels that each item was given, so that a fit's cost follows the votes."""
    many = _classes(crowd) > tuning.MANY_CLASSES and crowd.attribute is None and crowd.words is None
    return crowd.candidates if many else None


def _classes(crowd: Crowd) -> float:
    totals = crowd.share_totals + 1e-9
    return max(np.minimum(totals / (tuning.FULL_CLASS * totals.max()), 1).sum(), 2)
