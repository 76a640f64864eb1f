"""Tables in, answers out: aggregating crowd labels, and inspecting workers and items."""

from typing import TYPE_CHECKING

from factorgraph.exports import lazy_exports

if TYPE_CHECKING:
    from factorgraph.crowd.api import aggregate, load
    from factorgraph.crowd.cluster import aggregate_partitions
    from factorgraph.crowd.consensus import Consensus
    from factorgraph.crowd.errors import InputError
    from factorgraph.crowd.simulation import Simulation
    from factorgraph.models import Calibrated

__all__ = ["Calibrated", "Consensus", "InputError", "Simulation", "aggregate", "aggregate_partitions", "load"]

__getattr__ = lazy_exports(__name__, __all__, ["errors", "api", "simulation", "cluster"])
