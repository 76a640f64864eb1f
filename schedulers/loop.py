"""The loop of passes: convergence, checkpoints, and recovery from a lost process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import checkpoints
from .hosts import HostLost
from .session import Session, Snapshot

Result = TypeVar("Result")

MOST_LOSSES = 3
"""How often one stretch of passes may lose a process before the run gives up."""


@dataclass(frozen=True)
class Progress:
    """What a callback sees after each pass. Under Gibbs, ``change`` and ``log_evidence()`` are None."""

    iteration: int
    max_iterations: int
    change: float | None = None
    log_evidence: Callable[[], float | None] = lambda: None


Callback = Callable[[Progress], object]


@dataclass(frozen=True)
class Loop:
    """Passes until no table moves by ``tolerance``. A snapshot is kept every ``checkpoint_seconds``."""

    max_iterations: int
    tolerance: float
    callback: Callback | None = None
    checkpoint_seconds: float = 60.0

    def converged(self, session: Session) -> bool:
        return len(session.changes) > 1 and session.changes[-1] < self.tolerance

    def run(self, session: Session, finish: Callable[[], Result], path: Path | None = None) -> Result:
        """Take passes, then return what ``finish`` gathers from the parts. ``path`` is the checkpoint."""
        snapshot, losses = Snapshot(session.tables), 0
        if path and path.exists():
            stored = checkpoints.read(path, session.tables, session.parts)
            snapshot = stored if len(stored.changes) < self.max_iterations else snapshot
        while True:
            try:
                if losses:
                    session.hosts.start()
                session.restore(snapshot)
                saved = time.monotonic()
                while not self._pass(session):
                    if time.monotonic() - saved >= self.checkpoint_seconds:
                        snapshot, saved, losses = session.save(), time.monotonic(), 0
                        if path:
                            checkpoints.write(path, snapshot)
                return finish()
            except HostLost:
                losses += 1
                if losses > MOST_LOSSES:
                    raise

    def _pass(self, session: Session) -> bool:
        session.sweep()
        done = len(session.changes)
        if self.callback:
            self.callback(Progress(done, self.max_iterations, session.changes[-1], session.log_evidence))
        return done >= self.max_iterations or self.converged(session)
