"""Parts as Dask actors. Dask carries every call; the coordinator forwards what parts post to each other."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from distributed import Client

from factorgraph.updates import Step

from .hosts import HostLost, thread_pools
from .part import Part
from .post import COORDINATOR, Address, Post

Mail = list[tuple[Address, np.ndarray]]

PATIENCE = 60
"""Seconds to wait for a Dask worker when the cluster has none."""


class Outbox(Post):
    """A post that notes what was written for each receiver."""

    def __init__(self) -> None:
        super().__init__()
        self.written: defaultdict[int, set[Address]] = defaultdict(set)

    def slot(self, address: Address, shape: tuple[int, ...]) -> np.ndarray:
        self.written[address[1]].add(address)
        return super().slot(address, shape)

    def put(self, address: Address, array: np.ndarray) -> None:
        self.written[address[1]].add(address)
        super().put(address, array)

    def take(self, receiver: int) -> Mail:
        return [(address, self.arrays[address]) for address in self.written.pop(receiver, ())]


class Resident:
    """The actor. Its methods return (failure, result), so that an error that Dask raises always means a loss."""

    def __init__(self) -> None:
        self.post = Outbox()
        self.part: Part | None = None

    def attempt(self, method: Callable[..., Any], *arguments: Any) -> tuple[Exception | None, Any]:
        if self.part is None and method is not Resident.place:
            return HostLost("Dask made the actor again, without its part"), None
        try:
            with thread_pools().limit(limits=1):
                return None, method(self, self.part, *arguments)
        except Exception as error:
            return error, None

    def place(self, _: None, build: Callable[[], Part]) -> None:
        self.part = build()
        self.part.post = self.post

    def step(self, part: Part, steps: Sequence[Step], mail: Mail) -> tuple[Any, Mail]:
        self.post.arrays.update((tuple(address), array) for address, array in mail)  # type: ignore[misc]
        result = part.run(steps)
        others = [receiver for receiver in list(self.post.written) if receiver != part.number]
        return result, [letter for receiver in others for letter in self.post.take(receiver)]


class Actors:
    """One actor for each of the ``builders``, on which that makes the part. ``traffic`` counts the bytes posted."""

    name = "dask"

    def __init__(self, client: Client, builders: Sequence[Callable[[], Part]]) -> None:
        self.client, self.builders = client, builders
        self.post: Post
        self.futures: list[Any] = []
        self.actors: list[Any] = []
        self.traffic = 0
        self.start()

    def start(self) -> None:
        self.close()
        self.post = self.outbox = Outbox()
        self.client.wait_for_workers(1, timeout=PATIENCE)
        self.futures = [
            self.client.submit(Resident, actor=True, pure=False, workers=[worker], allow_other_workers=True)
            for _, worker in zip(self.builders, cycle(sorted(self.client.nthreads())))
        ]
        self.actors = self.client.gather(self.futures)
        self.homes = {home for homes in self.client.who_has(self.futures).values() for home in homes}
        self._ask({number: (Resident.place, build) for number, build in enumerate(self.builders)})

    def call(self, steps: Mapping[int, Sequence[Step]]) -> list[Any]:
        answers = self._ask(
            {number: (Resident.step, own, self._count(self.outbox.take(number))) for number, own in steps.items()}
        )
        for _, mail in answers:
            for (sender, receiver, subject), array in self._count(mail):
                self.outbox.put((sender, receiver, subject), array)
        self.outbox.written.pop(COORDINATOR, None)
        return [result for result, _ in answers]

    def close(self) -> None:
        self.actors, self.futures = [], []

    def _count(self, mail: Mail) -> Mail:
        self.traffic += sum(array.nbytes for _, array in mail)
        return mail

    def _ask(self, calls: Mapping[int, tuple[Any, ...]]) -> list[Any]:
        try:
            # An actor finds its client through the current one, which need not be the default.
            with self.client.as_current():
                pending = [self.actors[number].attempt(*call) for number, call in calls.items()]
            answers = [self._wait(answer) for answer in pending]
        except (OSError, RuntimeError, ValueError) as error:
            raise HostLost(f"a Dask worker was lost: {error}") from error
        for failure, _ in answers:
            if failure is not None:
                raise failure
        return [result for _, result in answers]

    def _wait(self, answer: Any) -> Any:
        """Dask can leave a call to a dead worker unanswered, so check on the workers while waiting."""
        while True:
            try:
                return answer.result(timeout=2)
            except asyncio.TimeoutError:
                if not self.homes <= self.client.nthreads().keys():
                    raise HostLost("a Dask worker left the cluster") from None
