"""Tables in, answers out: aggregating crowd labels, and inspecting workers and items."""

from typing import TYPE_CHECKING

from factorgraph.exports import lazy_exports

if TYPE_CHECKING:
    from factorgraph.models import Calibrated

    from .api import aggregate, load
    from .cluster import aggregate_partitions
    from .consensus import Consensus
    from .errors import InputError
    from .estimates import Estimates
    from .estimator import Aggregator
    from .questionnaire import Questionnaire
    from .simulation import Simulation

__all__ = [
    "Aggregator",
    "Calibrated",
    "Consensus",
    "Estimates",
    "InputError",
    "Questionnaire",
    "Simulation",
    "aggregate",
    "aggregate_partitions",
    "load",
]

__getattr__ = lazy_exports(
    __name__,
    __all__,
    ["errors", "api", "simulation", "consensus", "estimates", "questionnaire", "cluster", "estimator"],
)
