"""Running one function as several partitions at once, each in a thread of the process that hosts it.

Sums pass through the caller, and follow the size of the tables. Anything else goes through a folder that all can see.
"""

import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np

from factorgraph.partitions import HERE, Partition, Unsplittable
from factorgraph.updates import Step

from .hosts import HostLost, Hosts

T = TypeVar("T")


class Request(NamedTuple):
    """What a partition waits at: "add", "maximum" or "news", or at its end, "result" or "error"."""

    kind: str
    value: Any
    site: str = ""


class _Stopped(BaseException):
    """The job was given up."""


class Link(Partition):
    """A partition's side of the calls."""

    def __init__(self, number: int, count: int, folder: Path) -> None:
        self.number, self.count, self.folder, self.round = number, count, folder, 0
        self.requests: SimpleQueue[Request] = SimpleQueue()
        self.replies: SimpleQueue[Any] = SimpleQueue()

    def reduce(self, how: np.ufunc, value: Any) -> Any:
        if self.count == 1:
            return value
        combined = self._ask(how.__name__, value)
        return np.array(combined) if isinstance(value, np.ndarray) else np.asarray(combined).item()

    def gather(self, value: T) -> list[T]:
        return self._through_files({"all": value}, "all") if self.count > 1 else [value]

    def exchange(self, parcels: Sequence[T]) -> list[T]:
        received = self._through_files(dict(enumerate(parcels)), self.number)
        for file in self.folder.glob(f"{self.round} from * to {self.number}"):
            file.unlink()
        return received

    def tell(self, news: Any) -> None:
        self._ask("news", news)

    def work(self, job: Callable[[], Any]) -> None:
        HERE.set(self)
        try:
            self.requests.put(Request("result", job()))
        except BaseException as error:
            self.requests.put(Request("error", error))

    def _through_files(self, parcels: dict[Any, T], own: object) -> list[T]:
        self.round += 1
        for receiver, parcel in parcels.items():
            with (self.folder / f"{self.round} from {self.number} to {receiver}").open("wb") as file:
                pickle.dump(parcel, file, pickle.HIGHEST_PROTOCOL)
        self._ask("add", 0)
        return [pickle.loads((self.folder / f"{self.round} from {n} to {own}").read_bytes()) for n in range(self.count)]

    def _ask(self, kind: str, value: Any) -> Any:
        frame: Any = sys._getframe()
        while frame.f_globals["__name__"] in (__name__, Partition.__module__):
            frame = frame.f_back
        self.requests.put(Request(kind, value, f"{frame.f_globals['__name__']}:{frame.f_lineno}"))
        if (reply := self.replies.get()) is _Stopped:
            raise _Stopped
        return reply


class Peer:
    """What a host holds in place of a part: a partition's thread, which runs from one request to the next."""

    def __init__(self, number: int, count: int, folder: Path, job: Callable[[], Any]) -> None:
        self.number, self.link = number, Link(number, count, folder)
        self.thread = threading.Thread(target=self.link.work, args=(job,), daemon=True)
        self.stop = weakref.finalize(self, self.link.replies.put, _Stopped)

    def run(self, steps: Sequence[Step]) -> Any:
        return [step(self) for step in steps][-1]

    def advance(self, reply: Any) -> Request:
        if self.thread.ident is None:
            self.thread.start()
        else:
            self.link.replies.put(reply)
        return self.link.requests.get()


def lead(hosts: Hosts, count: int, listen: Callable[[Any], object] | None) -> Any:
    """Answer the peers' requests until they end, and return the first one's result. ``listen`` gets their news."""
    reply = None
    try:
        while True:
            requests = hosts.call(dict.fromkeys(range(count), [partial(Peer.advance, reply=reply)]))
            errors = [own.value for own in requests if own.kind == "error"]
            if errors:
                raise max(errors, key=lambda error: isinstance(error, Unsplittable))
            if len(sites := {(own.kind, own.site) for own in requests}) > 1:
                raise RuntimeError(f"the partitions wait at different sums: {sorted(sites)}")
            kind, value, _ = requests[0]
            if kind == "result":
                return value
            if kind == "news":
                reply = listen and listen(value) and None
            else:
                reply = reduce(getattr(np, kind), (own.value for own in requests))
    finally:
        with suppress(HostLost):
            hosts.call(dict.fromkeys(range(count), [_stop]))


def _stop(peer: Peer) -> None:
    peer.stop()
