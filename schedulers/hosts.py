"""Where parts live: in this process, or in joblib's."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

from factorgraph.updates import Step

from .part import Part
from .post import LocalPost, MappedPost, Post


class HostLost(Exception):
    """A process that held a part has died."""


class Hosts(Protocol):
    """Holds parts between passes, and runs their steps."""

    post: Post
    name: str
    traffic: int
    """The bytes of arrays sent over a network so far."""

    def start(self) -> None:
        """Place the parts afresh, as after a loss."""

    def call(self, steps: Mapping[int, Sequence[Step]]) -> list[Any]:
        """Run each numbered part's steps, all at once, and return their results. It may raise ``HostLost``."""

    def close(self) -> None:
        """Release every process and file."""


@cache
def thread_pools() -> ThreadpoolController:
    """The BLAS libraries of this process, whose own threads would only compete with ours."""
    return ThreadpoolController()


class Threads:
    """Parts in this process, on ``threads`` threads. The sparse products release the interpreter lock."""

    traffic = 0

    def __init__(self, parts: Sequence[Part], threads: int = 1) -> None:
        self.parts = parts
        self.post: Post = LocalPost()
        self.name = "threads" if threads > 1 else "serial"
        self.pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None
        self.start()

    def start(self) -> None:
        for part in self.parts:
            part.post = self.post

    def call(self, steps: Mapping[int, Sequence[Step]]) -> list[Any]:
        jobs = [(self.parts[number].run, own) for number, own in steps.items()]
        if self.pool is None:
            return [run(own) for run, own in jobs]
        (run, own), futures = jobs[0], [self.pool.submit(*job) for job in jobs[1:]]
        return [run(own), *(future.result() for future in futures)]

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=True)


class Processes:
    """Each part in a joblib process of its own for the whole run. Wiring and messages are memory-mapped files.

    The files lie in the temporary folder rather than in the shared-memory mount, which containers keep small.
    """

    name, traffic = "processes", 0

    def __init__(self, parts: Sequence[Part]) -> None:
        import joblib

        self.folder, self.post = Path(tempfile.mkdtemp(prefix="factorgraph-")), Post()
        self.files = [self.folder / f"part {part.number}" for part in parts]
        self.pools: list[Any] = []
        try:
            for part, file in zip(parts, self.files, strict=True):
                joblib.dump(part, file)
            self.start()
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._stop()
        messages = self.folder / "messages"
        shutil.rmtree(messages, ignore_errors=True)
        messages.mkdir()
        self.post = MappedPost(messages)
        self.pools = [ProcessPoolExecutor(1, initializer=_settle, initargs=(os.getpid(),)) for _ in self.files]
        self._gather({number: (_load, file, messages) for number, file in enumerate(self.files)})

    def call(self, steps: Mapping[int, Sequence[Step]]) -> list[Any]:
        return self._gather({number: (_run, own) for number, own in steps.items()})

    def close(self) -> None:
        self._stop()
        self.post = Post()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _gather(self, jobs: Mapping[int, tuple[Any, ...]]) -> list[Any]:
        try:
            futures = [self.pools[number].submit(*job) for number, job in jobs.items()]
            return [future.result() for future in futures]
        except BrokenExecutor as error:
            raise HostLost(str(error).splitlines()[0]) from error

    def _stop(self) -> None:
        while self.pools:
            self.pools.pop().shutdown(kill_workers=True)


_resident: list[Part] = []


def _settle(parent: int) -> None:
    """Leave Ctrl-C to the parent, which cleans up, and do not outlive it."""
    from joblib.externals.loky import process_executor

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    # loky takes a process that grows by 300 MB for one that leaks, and would replace it, part and all.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    thread_pools().limit(limits=1)


def _load(path: Path, post: Path) -> None:
    import joblib

    _resident[:] = [joblib.load(path, mmap_mode="r")]
    _resident[0].post = MappedPost(post)


def _run(steps: Sequence[Step]) -> Any:
    if not _resident:
        raise HostLost("joblib replaced a process, which had a part")
    return _resident[0].run(steps)
