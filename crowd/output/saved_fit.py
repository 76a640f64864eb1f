"""The saved fit inside an output folder: JSON and NumPy arrays, with a format version and checksums, and no pickle."""

import json
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data import storage
from ..errors import InputError
from ..methods.answers.task import AnswerFit
from ..methods.coding import Coded
from ..methods.fit import Fit
from .fit_json import decoded, encoded, of_format_1
from .joining import joined

FORMAT = 2
FOLDER = "fit"
UNSAVED = ("data", "posterior", "seconds")


def write_fit(output: Path, fit: Fit | AnswerFit, number: int = 0, count: int = 1) -> None:
    """Store the judgments as read, and the fit. Of ``count`` partitions, the first lists the others."""
    folder, arrays = (partition_folder(output, number - 1) if number else output) / FOLDER, list[np.ndarray]()
    if isinstance(fit, AnswerFit):
        folder.mkdir(exist_ok=True)
        contents = encoded(replace(fit, seconds=None), arrays)
    else:
        storage.save(fit.data.read, folder)
        saved = {field.name: getattr(fit, field.name) for field in fields(fit) if field.name not in UNSAVED}
        contents = encoded(saved | {"coding": fit.data.coding, "partitions": 0 if number else count - 1}, arrays)
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
    (folder / "fit.json").write_text(json.dumps(contents), encoding="utf-8")
    checksums = {
        file.name: _checksum(file) for file in sorted(folder.iterdir()) if file.name != "format.json" and file.is_file()
    }
    (folder / "format.json").write_text(json.dumps({"format": FORMAT, "checksums": checksums}), encoding="utf-8")


def partition_folder(output: Path, number: int) -> Path:
    """Where a cluster stores one range of the items, as a result of its own."""
    return output / FOLDER / f"partition {number}"


def question_folder(output: Path, number: int) -> Path:
    """Where one question of several is stored, as a result of its own."""
    return output / "questions" / str(number + 1)


def write_questions(output: Path, names: list[str]) -> None:
    (output / FOLDER).mkdir(exist_ok=True)
    (output / FOLDER / "format.json").write_text(json.dumps({"format": FORMAT, "questions": names}), encoding="utf-8")


def read_questions(output: Path) -> list[str]:
    """The names that ``write_questions`` stored. Any other folder has none, and is for ``read_fit`` to judge."""
    try:
        header = json.loads((output / FOLDER / "format.json").read_text(encoding="utf-8"))
        return list(header["questions"]) if header["format"] <= FORMAT else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


def read_fit(output: Path) -> Fit | AnswerFit:
    """What ``write_fit`` stored, with any partitions joined."""
    fit = _read_one(output)
    if isinstance(fit, AnswerFit):
        return fit
    parts = [_read_one(partition_folder(output, number)) for number in range(fit.partitions)]
    if not parts:
        return fit
    return joined([own for own in (fit, *parts) if len(own.data.read.items)], fit)


def _read_one(output: Path) -> Any:
    folder = output / FOLDER
    if not folder.is_dir():
        raise InputError(f"{output} holds no saved fit: give the folder that `factorgraph aggregate --out` wrote")
    try:
        header = json.loads((folder / "format.json").read_text(encoding="utf-8"))
        newer = header["format"] > FORMAT
        changed = [] if newer else [n for n, known in header["checksums"].items() if _checksum(folder / n) != known]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        newer, changed = False, [Path(getattr(error, "filename", None) or "format.json").name]
    if newer:
        raise InputError(f"{output} has format {header['format']}, newer than {FORMAT}: upgrade crowd-factorgraph")
    if changed:
        raise InputError(
            f"{output} is damaged: {FOLDER}/{changed[0]} is missing or changed. Aggregate the labels again"
        )
    contents = json.loads((folder / "fit.json").read_text(encoding="utf-8"))
    count = sum(name.endswith(".npy") for name in header["checksums"])
    arrays = [np.load(folder / f"{number}.npy") for number in range(count)]
    saved = (of_format_1 if header["format"] == 1 else decoded)(contents, arrays)
    return saved if isinstance(saved, AnswerFit) else Fit(Coded(storage.load(folder), saved.pop("coding")), **saved)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
