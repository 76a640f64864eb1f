"""The methods that Mitra and Merugu (2013) compare CTM with. None is a graph: each maps a Dataset to FactScores."""

from factorgraph.crowd.methods.baselines.discriminative import discriminative
from factorgraph.crowd.methods.baselines.facts import Facts, FactScores
from factorgraph.crowd.methods.baselines.three_estimates import three_estimates
from factorgraph.crowd.methods.baselines.truthfinder import truthfinder

__all__ = ["FactScores", "Facts", "discriminative", "three_estimates", "truthfinder"]
