"""An output folder is replaced whole or not at all, and no other file is harmed."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from .staging import move_all, recover, staging

MANIFEST = ".factorgraph.json"
ADDED_LATER = "report.html"
RESULT_FILES = ("labels.csv", "probabilities.csv", "workers.csv", "confusion.csv", "summary.json")


def check_destination(path: str | Path, inputs: Iterable[Any] = (), files: Iterable[str] = RESULT_FILES) -> None:
    """Refuse a folder that cannot be written, or where writing ``files`` would harm an input or a stranger's file.

    ``inputs`` may hold lists of sources, and sources that are no path.
    """
    folder = resolved(path)
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so {path} cannot be a folder: choose another --out")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: no permission to write there: choose another --out")
    ours, files = _our_files(folder), set(files)
    replaced = [folder / name for name in ours | files if (folder / name).exists()]
    for source in paths_among(inputs):
        inside = source.is_dir() and any(file.is_relative_to(source) for file in (folder, *replaced))
        if inside or any(file.samefile(source) for file in replaced):
            raise InputError(f"writing to {path} would overwrite or change the input {source}: choose another --out")
    if files and any((folder / name).exists() for name in ours - {MANIFEST}) and _contents(ours) != _contents(files):
        raise InputError(
            f"{path} holds {_contents(ours)}, which {_contents(files)} would replace: choose another --out"
        )
    for name in sorted((files | {MANIFEST}) - ours):
        blockers = [parent for parent in Path(name).parents if (folder / parent).is_file()]
        if blockers or os.path.lexists(folder / name):
            taken = Path(path) / (blockers[0] if blockers else name)
            raise InputError(f"{taken} exists and was not written by factorgraph: move it, or choose another --out")


@contextmanager
def write_folder(path: str | Path, inputs: Iterable[Any] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files replace those of an earlier run at ``path`` if the block succeeds.

    Other files at ``path`` stay where they are. After an error or an interrupt, ``path`` is as it was.
    """
    inputs = paths_among(inputs)
    check_destination(path, inputs, ())
    folder = resolved(path)
    whole = _can_swap(folder)
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(staging(folder, inside=not whole))
        except OSError as error:
            raise InputError(f"cannot write {path} ({error.strerror}): choose another --out") from None
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        files = sorted(file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file())
        check_destination(path, inputs, files)
        (new / MANIFEST).write_text(json.dumps({"files": files}, indent=1), encoding="utf-8")
        # Someone may have saved a file there in the meantime.
        if whole and _can_swap(folder):
            if folder.exists():
                shutil.copymode(folder, new)
            move_all(scratch, [(folder, old)] * folder.exists() + [(new, folder)])
        else:
            earlier = [name for name in sorted(_our_files(folder)) if (folder / name).is_file()]
            move_all(
                scratch, [(folder / n, old / n) for n in earlier] + [(new / n, folder / n) for n in (MANIFEST, *files)]
            )


def resolved(path: str | os.PathLike[str]) -> Path:
    """A folder's real path, once what a killed run left there is put right."""
    folder = Path(os.path.realpath(Path(path).expanduser()))
    if any(os.path.islink(place) for place in (folder, *folder.parents)):
        raise InputError(f"{path} is a link that leads back to itself: remove it, or choose another folder")
    recover(folder)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside a file, which takes that file's place if the block succeeds."""
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write {path.name} in: make it first")
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_page(path: Path, page: str) -> None:
    """Replace a report in one step. A file there that is no report of ours is left alone."""
    if os.path.lexists(path) and not _is_report(path):
        raise InputError(f"{path} exists and was not written by factorgraph: move it, or choose another path")
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'<meta name="generator" content="crowd-factorgraph">' in file.read(400)


def paths_among(sources: Iterable[Any]) -> list[Path]:
    """The sources that are existing files or folders."""
    paths = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if isinstance(source, list | tuple):
            paths += paths_among(part for part in source if isinstance(part, str | os.PathLike))
        elif isinstance(source, str | os.PathLike) and os.path.exists(Path(source).expanduser()):
            paths.append(Path(source).expanduser().resolve())
    return paths


def _our_files(folder: Path) -> set[str]:
    try:
        listed = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["files"]
        listed += [MANIFEST, *[ADDED_LATER] * _is_report(folder / ADDED_LATER)]
        return {name for name in listed if (folder / name).resolve().is_relative_to(folder)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _can_swap(folder: Path) -> bool:
    """Whether the folder can be replaced in one rename: it is all ours, and nobody stands in it."""
    if not folder.exists():
        return True
    if Path.cwd().is_relative_to(folder) or os.path.ismount(folder) or not os.access(folder.parent, os.W_OK):
        return False
    files = set(map(Path, _our_files(folder)))
    parents = {parent for file in files for parent in file.parents}
    return all(entry.relative_to(folder) in (parents if entry.is_dir() else files) for entry in folder.rglob("*"))


def _contents(files: Collection[str]) -> str:
    return (
        "a result"
        if "summary.json" in files
        else "a simulation"
        if {"gold.csv", "gold.parquet"} & {*files}
        else "predictions"
    )
