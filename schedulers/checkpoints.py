"""Snapshots on disk, named by a digest of all that decides the run, so that only the same run resumes from one."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from factorgraph.family import Family
from factorgraph.graph import Graph

from .session import Snapshot

SUFFIX = ".checkpoint.npz"


def checkpoint_path(folder: Path, graph: Graph, tables: Mapping[str, Family], *settings: object) -> Path:
    """The file for this graph, its data and priors, and settings whose ``repr`` or array contents identify them."""
    facts = [graph, *settings, *(own for table in tables.values() for own in table.expectations(None))]
    facts += [link.indices for plate in graph.plates.values() for link in plate.links]
    facts += [given.logs for given in graph.likelihoods.values()]
    facts += [variable.candidates and variable.candidates.values for variable in graph.variables.values()]
    for node in graph.drawn:
        monomials = [monomial for expression in node.inputs for monomial in expression.monomials]
        facts += [array for m in monomials for array in (m.coefficient, *(options for _, options in m.picks))]
        facts += [node.observed, node.weights, getattr(node, "sequence", None)]
    digest = hashlib.sha256()
    for fact in facts:
        digest.update(np.ascontiguousarray(fact).data if isinstance(fact, np.ndarray) else repr(fact).encode())
    return folder / (digest.hexdigest()[:24] + SUFFIX)


def write(path: Path, snapshot: Snapshot) -> None:
    """Replace the file in one step, so that an interruption leaves the earlier checkpoint whole."""
    arrays: dict[str, Any] = {"changes": np.array(snapshot.changes)}
    for t, table in enumerate(snapshot.tables.values()):
        arrays |= {f"table {t}:{name}": array for name, array in table.saved().items()}
    for p, saved in enumerate(snapshot.parts or ()):
        arrays |= {f"part {p}:{name}": array for name, array in saved.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, tables: Mapping[str, Family], parts: int) -> Snapshot | None:
    """The snapshot that ``write`` stored for these tables. None if there is none, or if a crash has cut it off."""
    with (
        suppress(OSError, EOFError, ValueError, KeyError, BadZipFile),
        path.open("rb") as file,
        np.load(file) as stored,
    ):

        def under(heading: str) -> dict[str, Any]:
            return {name.partition(":")[2]: stored[name] for name in stored.files if name.startswith(f"{heading}:")}

        states = {name: table.restored(under(f"table {t}")) for t, (name, table) in enumerate(tables.items())}
        return Snapshot(states, [under(f"part {p}") for p in range(parts)], tuple(stored["changes"].tolist()))
    return None
