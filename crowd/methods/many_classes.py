"""Among many classes a fit tries only the labels that an item was given. This then scores all the others too."""

import numpy as np

from factorgraph.by_rows import by_rows
from factorgraph.logs import normalise
from factorgraph.models import Crowd, Model
from factorgraph.models.confusions import Counts, Matrices
from factorgraph.models.learned_priors import Pooled
from factorgraph.posterior import Categorical, Posterior


def was_pruned(posterior: Posterior) -> bool:
    """Whether it is such a fit."""
    table, truth = posterior.tables.get("confusion"), posterior.graph.variables.get("truth")
    return table is not None and isinstance(table.prior, Pooled) and truth is not None and truth.candidates is not None


def truth_of(model: Model, crowd: Crowd, posterior: Posterior) -> Categorical:
    """The model's own, or after such a fit, that of any ``crowd`` of the same workers, by the tables' means."""
    if not was_pruned(posterior):
        return model.truth(crowd, posterior)
    table, shares = posterior["confusion"], np.log(posterior["share"].mean())
    worker, *_, true, given = table.cells.index
    counts = Counts.added(worker, true, given, table.stored, (crowd.n_workers, crowd.n_labels, crowd.n_labels))
    logs = Matrices(counts, table.prior).log_likelihood(crowd)
    logs += shares if crowd.separate is None else shares[crowd.separate.crowd]
    if crowd.evidence is not None:
        logs += crowd.evidence
    chances = by_rows(normalise, logs, out=logs)
    if crowd.gold is not None:
        chances[crowd.gold >= 0] = crowd.gold[crowd.gold >= 0, None] == np.arange(crowd.n_labels)
    return Categorical(chances, crowd.n_labels)
