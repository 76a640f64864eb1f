"""Among many classes a fit tries only the labels that an item was given. This then scores all the others too."""

from dataclasses import replace

import numpy as np

from factorgraph.by_rows import by_rows
from factorgraph.logs import normalise
from factorgraph.models import BCC, EBCC, MACE, Crowd, Model
from factorgraph.models.confusions import Counts, Matrices
from factorgraph.posterior import Categorical, Posterior


def was_pruned(model: Model, posterior: Posterior) -> bool:
    """Whether it is such a fit."""
    return isinstance(model, BCC | EBCC | MACE) and posterior.graph.variables["truth"].candidates is not None


def truth_of(model: Model, crowd: Crowd, posterior: Posterior) -> Categorical:
    """The model's own, or after such a fit, that of any ``crowd`` of the same workers, by the tables' means."""
    if not was_pruned(model, posterior):
        return model.truth(crowd, posterior)
    logs, shares = (
        (_by_care if "care" in posterior else _by_confusion)(crowd, posterior),
        np.log(posterior["share"].mean()),
    )
    logs += shares if crowd.separate is None else shares[crowd.separate.crowd]
    if crowd.evidence is not None:
        logs += crowd.evidence
    chances = by_rows(normalise, logs, out=logs)
    if crowd.gold is not None:
        chances[crowd.gold >= 0] = crowd.gold[crowd.gold >= 0, None] == np.arange(crowd.n_labels)
    return Categorical(chances, crowd.n_labels)


def _by_confusion(crowd: Crowd, posterior: Posterior) -> np.ndarray:
    table = posterior["confusion"]
    worker, *_, true, given = table.cells.index
    counts = Counts.added(worker, true, given, table.stored, (crowd.n_workers, crowd.n_labels, crowd.n_labels))
    return Matrices(counts, table.prior).log_likelihood(crowd)


def _by_care(crowd: Crowd, posterior: Posterior) -> np.ndarray:
    """A guess is as likely under any truth, so a vote only adds to the label that it is for."""
    copies, guesses = posterior["care"].mean()[crowd.worker].T
    guesses *= posterior["habit"].mean()[crowd.worker, crowd.label] if "habit" in posterior else 1 / crowd.n_labels
    return replace(crowd, weight=crowd.weights(slice(None)) * np.log1p(copies / guesses)).tally
