"""The methods that Mitra and Merugu (2013) compare CTM with. None is a graph: each maps a Dataset to FactScores."""

from .discriminative import discriminative
from .facts import Facts, FactScores
from .three_estimates import three_estimates
from .truthfinder import truthfinder

__all__ = ["FactScores", "Facts", "discriminative", "three_estimates", "truthfinder"]
