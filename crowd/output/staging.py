"""A hidden folder in which files are prepared, and from which they move into place: all of them, or none.

It holds a lock while its run lives, and a list of its moves while it makes them. So a later run can tell that it was
left by a killed one, put back what that had moved, and remove it.
"""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

Moves = Sequence[tuple[Path, Path]]
JOURNAL, LOCK = "moves.json", "lock"


@contextmanager
def staging(folder: Path, inside: bool) -> Iterator[Path]:
    """Yield a hidden folder, in the one that it serves or beside it. An error undoes the moves that were under way."""
    place = folder if inside else folder.parent
    place.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_prefix(folder, inside), dir=place))
    try:
        with FileLock(scratch / LOCK):
            try:
                yield scratch
            finally:
                _undo(scratch)
    finally:
        # If even undoing failed, the hidden folder holds the only copy.
        if not (scratch / JOURNAL).exists():
            shutil.rmtree(scratch, ignore_errors=True)


def move_all(scratch: Path, moves: Moves) -> None:
    listed = [[os.path.relpath(own, scratch) for own in move] for move in moves]
    (scratch / "listing").write_text(json.dumps(listed), encoding="utf-8")
    os.replace(scratch / "listing", scratch / JOURNAL)
    for source, target in moves:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
    (scratch / JOURNAL).unlink()


def recover(folder: Path) -> None:
    """Undo and remove what killed runs left of their work on a folder. A living run's is left alone."""
    for place, inside in (folder.parent, False), (folder, True):
        # A run makes "new" once it has the lock.
        for scratch in {
            own.parent for name in ("new", "old") for own in place.glob(f"{_prefix(folder, inside)}*/{name}")
        }:
            with suppress(OSError):
                with FileLock(scratch / LOCK, timeout=0):
                    _undo(scratch)
                shutil.rmtree(scratch)


def _prefix(folder: Path, inside: bool) -> str:
    return f".factorgraph-{'here' if inside else format(zlib.crc32(os.fsencode(folder.name)), '08x')}-"


def _undo(scratch: Path) -> None:
    if not (scratch / JOURNAL).exists():
        return
    for move in reversed(json.loads((scratch / JOURNAL).read_text(encoding="utf-8"))):
        source, target = (Path(os.path.normpath(scratch / own)) for own in move)
        if (
            source.is_relative_to(scratch.parent)
            and target.is_relative_to(scratch.parent)
            and not os.path.lexists(source)
        ):
            target.rename(source)
    (scratch / JOURNAL).unlink()
