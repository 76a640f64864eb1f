"""The loop of passes: convergence, checkpoints, and recovery from a lost process."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import checkpoints
from .hosts import HostLost
from .session import Session, Snapshot

Result = TypeVar("Result")

MOST_LOSSES = 3
"""How often one stretch of passes may lose a process before the run gives up."""

NEARLY = 3
"""Comparing every belief costs a tenth of a pass, so it begins once the tables are within this many tolerances."""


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
    """Passes until no table and no belief moves by ``tolerance``. A snapshot is kept every ``checkpoint_seconds``."""

    max_iterations: int
    tolerance: float
    callback: Callback | None = None
    checkpoint_seconds: float = 60.0

    def converged(self, session: Session) -> bool:
        changes = session.changes
        return len(changes) > 1 and changes[-1] < self.tolerance and self._watching(session, changes[:-1])

    def run(self, session: Session, finish: Callable[[], Result], path: Path | None = None) -> Result:
        """Take passes, then return what ``finish`` gathers from the parts. ``path`` is the checkpoint."""
        snapshot, losses = Snapshot(session.tables), 0
        stored = path and checkpoints.read(path, session.tables, session.parts)
        done = len(stored.changes) if stored else 0
        # Partitions that died between two of their checkpoints stand at different passes.
        if session.highest(done) + session.highest(-done) == 0 and stored and done < self.max_iterations:
            snapshot = stored
        while True:
            try:
                if losses:
                    session.hosts.start()
                session.restore(snapshot)
                saved = time.monotonic()
                while not self._pass(session):
                    if session.highest(time.monotonic() - saved) >= self.checkpoint_seconds:
                        snapshot, saved, losses = session.save(), time.monotonic(), 0
                        if path:
                            checkpoints.write(path, snapshot)
                return finish()
            except HostLost:
                losses += 1
                if losses > MOST_LOSSES:
                    raise

    def _watching(self, session: Session, changes: Sequence[float]) -> bool:
        return not session.tables or min(changes, default=1.0) < NEARLY * self.tolerance

    def _pass(self, session: Session) -> bool:
        session.sweep(self._watching(session, session.changes))
        done = len(session.changes)
        if self.callback:
            self.callback(Progress(done, self.max_iterations, session.changes[-1], session.log_evidence))
        return done >= self.max_iterations or self.converged(session)
