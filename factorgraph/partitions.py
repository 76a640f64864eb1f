"""Sums over data that lie in partitions.

Every partition runs the same code on its own items, and they meet at each of these calls. So all must make the same
calls in the same order: whether one is made may depend on sums, but never on a partition's own data.
One machine is the case of one partition, in which each call returns what it is given.
"""

import functools
import sys
from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

T = TypeVar("T")


if TYPE_CHECKING or sys.version_info >= (3, 12):
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """Without the lock that all instances share, which one partition would hold while it waits for another."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


class Unsplittable(Exception):
    """The job needs all its data in one place. The message names what of it does."""


class Partition:
    """The only one. A scheduler's subclass is ``number`` of ``count``, and reaches the others."""

    number, count = 0, 1

    def reduce(self, how: np.ufunc, value: Any) -> Any:
        """Every partition's array or number, combined."""
        return value

    def gather(self, value: T) -> list[T]:
        """Every partition's value, in order."""
        return [value]

    def exchange(self, parcels: Sequence[T]) -> list[T]:
        """Send each partition its parcel, and return those that each sent to this one."""
        return list(parcels)

    def tell(self, news: Any) -> None:
        """Pass the first partition's news on to whoever started the job."""


HERE: ContextVar[Partition] = ContextVar("partition", default=Partition())  # noqa: B039


def here() -> Partition:
    return HERE.get()


def total(value: T) -> T:
    return here().reduce(np.add, value)


def highest(value: T) -> T:
    return here().reduce(np.maximum, value)


def anywhere(condition: object) -> bool:
    return bool(highest(int(bool(condition))))


def gathered(value: T) -> list[T]:
    return here().gather(value)


def stacked(rows: np.ndarray) -> np.ndarray:
    """Every partition's rows, one under another. It is for samples and other arrays that stay small."""
    return rows if here().count == 1 else np.concatenate(gathered(rows))


def before_and_all(size: int) -> tuple[int, int]:
    """How many of some things the earlier partitions have, and how many there are in all."""
    sizes = total(np.eye(1, here().count, here().number, int)[0] * size)
    return int(sizes[: here().number].sum()), int(sizes.sum())


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """This partition's share of an even sample of at most so many of all the rows."""
    before, size = before_and_all(len(rows))
    step = size // most + 1
    return rows[-before % step :: step]


def require_whole(what: str) -> None:
    """Raise ``Unsplittable`` if there are several partitions. One partition may call it alone."""
    if here().count > 1:
        raise Unsplittable(what)
