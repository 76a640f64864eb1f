"""A Dataset on disk: a Parquet file for each group of fields of one length, and JSON for the rest."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .arrow import combined, to_arrow, to_numpy
from .dataset import Dataset

VERSION = 1
GROUPS = {
    "judgments": ("item", "worker", "label", "count", "weight"),
    "items": ("items", "gold", "text", "topic"),
    "workers": ("workers", "attribute"),
    "labels": ("labels",),
    "topics": ("topics",),
    "attributes": ("attributes",),
    "predictions": ("predictions",),
    "features": ("features",),
}


def save(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stored = []
    for group, fields in GROUPS.items():
        values = {field: getattr(dataset, field) for field in fields if getattr(dataset, field) is not None}
        if values:
            arrays = [to_arrow(v.ravel()) if isinstance(v, np.ndarray) else v for v in values.values()]
            table = pa.Table.from_arrays(arrays, list(values))
            # This is written with every result, and encoding would take several times as long as the copy.
            table = table.cast(pa.schema(field.with_nullable(field.name == "text") for field in table.schema))
            path = folder / f"{group}.parquet"
            pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)
            stored.append(group)
    rest = {"version": VERSION, "groups": stored, "repeats": dataset.repeats, "notes": dataset.notes}
    rest["integers"] = dataset.integers
    (folder / "dataset.json").write_text(json.dumps(rest), encoding="utf-8")


def load(folder: Path) -> Dataset:
    try:
        rest = json.loads((folder / "dataset.json").read_text(encoding="utf-8"))
        if rest["version"] != VERSION:
            raise ValueError(f"its format is version {rest['version']}, not {VERSION}")
        fields: dict[str, Any] = {}
        for group in rest["groups"]:
            with pq.ParquetFile(folder / f"{group}.parquet", pre_buffer=False) as file:
                for name in file.schema_arrow.names:
                    column = combined(file.read([name]).column(0))
                    fields[name] = to_numpy(column) if pa.types.is_primitive(column.type) else column
        for name in fields.keys() & {"predictions", "features"}:
            fields[name] = fields[name].reshape(len(fields["items"]), -1)
        return Dataset(**fields, repeats=rest["repeats"], notes=rest["notes"], integers=tuple(rest["integers"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{folder} holds no whole saved data set ({cause}): aggregate the labels again") from None
