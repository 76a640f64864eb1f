"""Options and spans as questions of their own, each answered by every worker who saw its item."""

from typing import NamedTuple

import numpy as np

from factorgraph.indexing import expand
from factorgraph.tables import beta_interval

from ...data.answers import Answers, Rows, grouped, joined, picked


class Votes(NamedTuple):
    """A vote for each candidate and each reader of its item, sorted so, and the ``vote`` of each row that marks one."""

    candidate: np.ndarray
    worker: np.ndarray
    vote: np.ndarray


def marks(data: Answers) -> Rows:
    """The rows in which something was picked or marked."""
    return picked(data.rows, data.rows["label"] >= 0)


def votes_on(data: Answers, item: np.ndarray, marked: np.ndarray) -> Votes:
    """``item`` is each candidate's, and ``marked`` the candidate of each of the ``marks``."""
    reading, first = grouped(data.rows["item"], data.rows["worker"])
    starts = np.searchsorted(data.rows["item"][first], np.arange(len(data.items) + 1))
    sizes = np.diff(starts)[item]
    candidate, reader = expand(starts[item], sizes)
    vote = (np.cumsum(sizes) - sizes - starts[item])[marked] + reading[data.rows["label"] >= 0]
    return Votes(candidate.astype(np.int32), data.rows["worker"][first][reader], vote)


def found_in(rows: Rows, among: Rows) -> np.ndarray:
    """For each row, where it stands ``among`` others, or -1. Only the columns of ``among`` are compared."""
    size = len(among["item"])
    group, first = grouped(*joined([among, rows]).values())
    place = np.full(len(first), -1)
    place[group[:size]] = np.arange(size)
    return place[group[size:]]


def records(data: Answers, right: np.ndarray, expected: np.ndarray) -> dict[str, np.ndarray]:
    """Each worker's precision and recall, given the chance that each mark is ``right``, and each item's true marks."""
    size, marker, first = len(data.workers), marks(data)["worker"], grouped(data.rows["item"], data.rows["worker"])[1]
    hits, reader = np.bincount(marker, right, size), data.rows["worker"][first]
    chances = {
        "precision": np.bincount(marker, minlength=size),
        "recall": np.bincount(reader, expected[data.rows["item"][first]], size),
    }
    columns: dict[str, np.ndarray] = {}
    for name, tries in chances.items():
        # Two tries at the crowd's rate keep a worker with few from the top and the bottom.
        usual = (hits.sum() + 0.5) / (tries.sum() + 1)
        counts = np.column_stack([hits + 2 * usual, (tries - hits).clip(0) + 2 - 2 * usual])
        low, high = beta_interval(counts)
        columns |= {name: counts[:, 0] / counts.sum(axis=1), f"{name}_low": low[:, 0], f"{name}_high": high[:, 0]}
    return columns
