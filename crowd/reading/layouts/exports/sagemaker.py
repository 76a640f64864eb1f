"""SageMaker Ground Truth: a worker response file for each item, in a folder named by its line in the manifest."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ....errors import InputError
from ... import cells
from ...table import Table
from .gathered import Response, gathered


def response_files(folder: Path) -> list[Path]:
    """Those in a job's output folder, or in any part of it."""
    return [file for file in sorted(folder.resolve().rglob("*.json")) if "worker-response" in file.parts]


def is_response(records: Sequence[Any]) -> bool:
    first = records[0] if records and isinstance(records[0], dict) else {}
    answers = first.get("answers") or first.get("humanAnswers")
    listed = isinstance(answers, list) and isinstance(answers[0], dict) and "answerContent" in answers[0]
    return listed or {"datasetObjectId", "annotations"} <= first.keys()


def read(name: str, files: Iterable[tuple[Path, Sequence[Any]]]) -> Table:
    """From each file's path and records. Consolidation requests and Augmented AI's outputs name their own items."""
    files = list(files)
    jobs = {
        str(path.resolve()).partition("worker-response")[0]
        for path, _ in files
        if "worker-response" in path.resolve().parts
    }
    if len(jobs) > 1:
        raise InputError(
            f"{name} holds several jobs, each with its own line numbers: aggregate each job's folder apart"
        )
    table = gathered(name, "SageMaker", (own for path, records in files for own in _responses(path, records)))
    table.scope = "".join(jobs)
    return table


def _responses(path: Path, records: Sequence[Any]) -> Iterator[Response]:
    try:
        for number, record in enumerate(records):
            item = record.get("datasetObjectId", record.get("humanLoopName"))
            item = (number if len(records) > 1 else path.resolve().parent.name) if item is None else item
            for answer in record.get("answers") or record.get("humanAnswers") or record.get("annotations") or ():
                content = answer.get("answerContent") or cells.structured(answer["annotationData"]["content"])
                yield Response(item, answer["workerId"], dict(content), record.get("dataObject", {}).get("content"))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path}: not laid out as SageMaker's worker responses: copy the job's output again") from None
