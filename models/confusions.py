"""Workers' confusion matrices, counted from probabilities of the truths."""

import numpy as np
from scipy.sparse import coo_array
from scipy.special import xlogy

from factorgraph.factors import times
from factorgraph.memory import require_memory
from factorgraph.partitions import total

from .crowd import Crowd


def confusion_counts(crowd: Crowd, probabilities: np.ndarray, judgments: np.ndarray | None = None) -> np.ndarray:
    """``(workers, classes, classes)`` from ``(items, classes)`` probabilities, over all judgments or some."""
    k, c = crowd.n_workers, crowd.n_labels
    require_memory(40.0 * k * c * c, f"a full confusion matrix for each of {k:,} workers over {c:,} classes")
    counts = np.zeros((k * c, c))
    for batch in crowd.batches() if judgments is None else [judgments]:
        entries = (crowd.worker[batch] * c + crowd.label[batch], crowd.item[batch])
        counts += times(coo_array((crowd.weights(batch), entries), shape=(k * c, crowd.n_items)), probabilities)
    return np.ascontiguousarray(total(counts).reshape(k, c, c).transpose(0, 2, 1))


def information(rates: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """``(workers,)`` the nats that a judgment tells about the truth, from ``(workers, classes, classes)`` rates."""
    given = shares @ rates
    return (xlogy(rates, rates) @ np.ones(len(shares)) @ shares - xlogy(given, given).sum(axis=1)).clip(0)
