"""Message passing on factor graphs of Dirichlet tables and categorical variables."""

from typing import TYPE_CHECKING

from .exports import lazy_exports

if TYPE_CHECKING:
    from .algorithms import CVB0, EP, VMP, Gibbs
    from .errors import GraphError, TooLarge
    from .graph import Graph
    from .models.learned_priors import Pooled, TiedDiagonal
    from .plates import Plate
    from .posterior import Categorical, Posterior
    from .priors import Diagonal, Prior
    from .tables import Dirichlet
    from .variables import Candidates, Known, Switch, Table, Variable

__all__ = [
    "CVB0",
    "EP",
    "VMP",
    "Candidates",
    "Categorical",
    "Diagonal",
    "Dirichlet",
    "Gibbs",
    "Graph",
    "GraphError",
    "Known",
    "Plate",
    "Pooled",
    "Posterior",
    "Prior",
    "Switch",
    "Table",
    "TiedDiagonal",
    "TooLarge",
    "Variable",
]

__getattr__ = lazy_exports(
    __name__, __all__, ["errors", "graph", "priors", "variables", "posterior", "algorithms", "models.learned_priors"]
)
