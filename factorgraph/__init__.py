"""Message passing on factor graphs of Dirichlet tables and categorical, Gaussian and Gamma variables."""

from typing import TYPE_CHECKING

from .exports import lazy_exports

if TYPE_CHECKING:
    from .algorithms import CVB0, EP, VMP, Exact, Gibbs
    from .continuous.distributions import Gamma, Gaussian
    from .errors import GraphError, TooLarge
    from .expressions import choose
    from .graph import Graph
    from .models.learned_priors import Pooled, TiedDiagonal
    from .plates import Plate
    from .posterior import Categorical, Posterior
    from .priors import Diagonal, Prior
    from .sources import Known, Switch, Table
    from .tables import Dirichlet
    from .variables import Candidates, Variable

__all__ = [
    "CVB0",
    "EP",
    "VMP",
    "Candidates",
    "Categorical",
    "Diagonal",
    "Dirichlet",
    "Exact",
    "Gamma",
    "Gaussian",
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
    "choose",
]

__getattr__ = lazy_exports(
    __name__,
    __all__,
    [
        "errors",
        "graph",
        "priors",
        "sources",
        "expressions",
        "variables",
        "posterior",
        "algorithms",
        "models.learned_priors",
    ],
)
