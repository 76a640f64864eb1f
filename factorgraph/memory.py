"""Refusing a job that cannot fit, before its memory is allocated."""

from collections.abc import Iterator
from pathlib import Path

from .errors import TooLarge

ALWAYS_FITS = 2**28
GROUPS, MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The bytes that the machine offers, or fewer if a container, Slurm, systemd or ``ulimit`` says so."""
    import psutil

    limits = [path.read_text().strip() for path in _limit_files() if path.exists()]
    if hasattr(psutil, "RLIMIT_AS"):
        limits += [str(psutil.Process().rlimit(kind)[0]) for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def _limit_files() -> Iterator[Path]:
    """Those of this process's control group and of each above it, in both versions of the interface."""
    for line in GROUPS.read_text().splitlines() if GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        for own in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
            if not controllers:
                yield MOUNT / own / "memory.max"
            elif "memory" in controllers.split(","):
                yield MOUNT / "memory" / own / "memory.limit_in_bytes"


def require_memory(needed: float, purpose: str) -> None:
    """Raise ``TooLarge`` if ``needed`` bytes exceed the limit."""
    if needed > ALWAYS_FITS and needed > (limit := memory_limit()):
        raise TooLarge(f"{purpose} needs about {needed / 1e9:,.1f} GB, and this job may use {limit / 1e9:,.1f} GB")
