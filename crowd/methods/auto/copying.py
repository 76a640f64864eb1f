"""Workers who copy one another, found without a model, which they would mislead.

Able workers agree because they are right. How able they are shows in their agreement with everyone else, beside how
well those others agree among themselves. A group that agrees far more than its ability explains is one voice.

A distance here is how often two workers differ, as a share of how often chance would make them: one less Cohen's kappa.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array

from factorgraph.by_rows import by_rows
from factorgraph.indexing import combinations, distinct, representatives
from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import gathered, total

BUSIEST = 500
"""Only this many workers are compared, since the cost grows with the square."""


def find_voices(crowd: Crowd, closed: bool) -> np.ndarray:
    """``(workers,)`` the first of the workers whom each one copies or is copied by, or else the worker's own code."""
    busiest = busiest_of(crowd)
    shared, agreed, by_chance = pair_counts(crowd, busiest)
    volume, varied = shared.diagonal(), by_chance.diagonal().copy()
    group = _copiers(shared.copy(), shared - agreed, by_chance, tuning.COPY_SHARE if closed else tuning.IDENTICAL)
    if closed:
        # Workers who nearly always give one label would hardly differ anyway, so they copy by where they speak.
        from_crowd = crowd.habits[busiest] @ (1 - crowd.habits.sum(axis=0) / crowd.habits.sum())
        lopsided = varied + tuning.COPY_MARGIN < tuning.COPY_SHARE * from_crowd
        for worker in np.flatnonzero(lopsided).tolist():
            same = lopsided & (agreed[worker] > (1 - tuning.ALIKE) * (volume[worker] + volume - shared[worker]))
            same &= shared[worker] - agreed[worker] <= tuning.IDENTICAL * by_chance[worker] + 1e-9
            group[np.isin(group, group[same])] = group[same].min(initial=worker)
    voice = np.arange(crowd.n_workers, dtype=np.int32)
    voice[busiest] = busiest[group]
    return voice


def busiest_of(crowd: Crowd) -> np.ndarray:
    return np.sort(np.argsort(-crowd.volume, kind="stable")[:BUSIEST])


def held_voices(voice: np.ndarray, places: np.ndarray, workers: int) -> np.ndarray:
    """The voices that an earlier fit found, among today's ``workers``, where its own now have these ``places``."""
    moved = np.arange(workers, dtype=np.int32)
    moved[places] = places[voice]
    return moved


def as_voices(crowd: Crowd, voice: np.ndarray) -> Crowd:
    """The crowd with each group of copiers as one worker, whose vote on an item is shared among those who judged it."""
    if (voice == np.arange(len(voice))).all():
        return crowd
    pair, pairs = combinations([(crowd.item, crowd.n_items), (voice[crowd.worker], crowd.n_workers)], len(crowd.item))
    weight = crowd.weights(slice(None)) / np.bincount(pair, crowd.firsts, pairs)[pair]
    vote, votes = combinations([(pair, pairs), (crowd.label, crowd.n_labels)], len(pair))
    one = representatives(vote, votes)
    return replace(
        crowd,
        item=crowd.item[one],
        worker=voice[crowd.worker[one]],
        label=crowd.label[one],
        weight=np.bincount(vote, weight),
    )


def _copiers(shared: np.ndarray, differed: np.ndarray, by_chance: np.ndarray, limit: float) -> np.ndarray:
    """``(workers,)`` each one's first fellow copier. The closest go first, and then bear witness as one voice."""
    group, alone, volume = np.arange(len(differed)), by_chance.diagonal().copy(), shared.diagonal().copy()
    for matrix in shared, by_chance:
        np.fill_diagonal(matrix, 0)
    for members, apart, chance in _clusters(differed, by_chance, limit):
        witness = (members @ by_chance > 0) & ~members
        # Luck can make two workers agree for a while, but hardly many who all judged the same items.
        margin = tuning.COPY_MARGIN / (1 + (members.sum() - 2) * chance / alone[members].max(initial=chance))
        distance = (apart + margin) / chance
        voices, witnesses = len(np.unique(group[members])), len(np.unique(group[witness]))
        identical, weight = apart < tuning.IDENTICAL * chance, 1 / np.bincount(group)[group]
        # Either the cluster errs together or its witnesses do. The larger side is believed, unless it is too alike.
        # One witness alone shows nothing, except against three or more who are identical.
        if witnesses < 2 - (identical and members.sum() > 2) or (distance > tuning.ALIKE and voices > witnesses + 1):
            continue
        sides = np.array([members * weight, witness * weight])
        independent, from_witnesses = _independent(
            sides, shared, differed, by_chance, alone @ sides[0] / (volume @ sides[0])
        )
        if distance < tuning.COPY_SHARE * max(independent, identical * tuning.ALIKE * from_witnesses):
            group[members] = group[members].min()
            for matrix in shared, differed, by_chance:
                matrix[np.ix_(members, members)] = 0
    return group


def _clusters(differed: np.ndarray, by_chance: np.ndarray, limit: float) -> Iterator[tuple[np.ndarray, float, float]]:
    """Average linkage up to ``limit``: each cluster as it forms, how often its two parts differ, and chance would."""

    def distances(apart: np.ndarray, chance: np.ndarray) -> np.ndarray:
        distance = (apart + tuning.COPY_MARGIN) / chance.clip(1e-9)
        return np.where((distance < tuning.COPY_SHARE) & (apart < limit * chance), distance, np.inf)

    near = np.flatnonzero(np.isfinite(distances(differed, by_chance)).any(axis=1))
    apart, chance = differed[np.ix_(near, near)], by_chance[np.ix_(near, near)]
    distance, members = distances(apart, chance), near[:, None] == np.arange(len(differed))
    while np.isfinite(distance.min(initial=np.inf)):
        pair = first, second = list(np.unravel_index(distance.argmin(), distance.shape))
        sizes = members[pair].sum(axis=1)
        members[first] |= members[second]
        yield members[first], apart[first, second], chance[first, second]
        for matrix in apart, chance:
            matrix[first] = matrix[:, first] = sizes @ matrix[pair] / sizes.sum()
            matrix[second] = matrix[:, second] = matrix[first, first] = 0
        distance[pair] = distances(apart[pair], chance[pair])
        distance[:, pair] = distance[pair].T


def _independent(
    sides: np.ndarray, shared: np.ndarray, differed: np.ndarray, by_chance: np.ndarray, variance: float
) -> tuple[float, float]:
    """The distance of two independent workers as able as a cluster's members, and the members' from the witnesses.

    ``sides`` is ``(2, workers)`` weights of the members and of the witnesses. Two workers' correlation is the product
    of their skills, which gives the members' skill from the witnesses'. ``variance`` is that of the members' labels.
    """
    items, apart, chance = (sides @ (matrix @ sides[1]) + 1e-9 for matrix in (shared, differed, by_chance))
    (with_members, among), spread = (chance - apart) / items, (chance[1] + 1) / (items[1] + 1)
    doubt = tuning.COPY_DOUBT * spread
    return 1 - (with_members**2 / (variance + 1e-9) + doubt) / (max(among, 0) + doubt), apart[0] / chance[0]


def pair_counts(crowd: Crowd, workers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``(workers, workers)`` the items that two share, that they agree on, and that they would differ on by chance."""
    place = np.full(crowd.n_workers, -1, np.int32)
    place[workers] = np.arange(len(workers))
    own = np.flatnonzero(by_rows(lambda worker: (place >= 0)[worker], crowd.worker))
    item, source = crowd.item[own], place[crowd.worker[own]]
    # A worker who gave an item two labels would seem to differ even from an exact copy.
    new = np.r_[True, (np.diff(item) != 0) | (np.diff(source) != 0), True][: len(own) + 1]
    once = new[:-1] & new[1:]
    label, source, ones = crowd.label[own[once]], source[once], np.ones(np.count_nonzero(once))
    judged, item = distinct(item[once], crowd.n_items)

    def overlap(column: np.ndarray, columns: int) -> np.ndarray:
        matrix = csr_array((ones, (column, source)), shape=(columns, len(workers)))
        return total((matrix.T.tocsr() @ matrix).toarray())

    shared = overlap(item, len(judged))
    agreed = overlap(*combinations([(item, len(judged)), (label, crowd.n_labels)], len(item)))
    volume = np.diag(shared).clip(1)
    habits = reduce(add, gathered(csr_array((ones, (label, source)), shape=(crowd.n_labels, len(workers)))))
    return shared, agreed, shared * (1 - (habits.T.tocsr() @ habits).toarray() / np.outer(volume, volume))
