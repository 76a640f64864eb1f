"""The fits of a cluster's partitions as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from factorgraph.variables import Candidates

from ..methods.coding import Coded
from ..methods.fit import Fit


def joined(parts: Sequence[Fit], common: Fit) -> Fit:
    """The ``common`` fit with what each of the ``parts`` has for its own items and judgments, one after another."""
    data, firsts = [part.data.read for part in parts], np.cumsum([0, *(len(part.data.read.items) for part in parts)])
    read = _stacked(data, "items", "worker", "label", "gold", "text", "topic", "predictions", "features")
    read["item"] = np.concatenate([own.item + np.int32(first) for own, first in zip(data, firsts, strict=False)])
    for name, kind in ("count", np.int32), ("weight", float):
        if any(getattr(own, name) is not None for own in data):
            each = (np.ones(len(own.item), kind) if getattr(own, name) is None else getattr(own, name) for own in data)
            read[name] = np.concatenate(list(each))
    truth = replace(common.truth, **_stacked([part.truth for part in parts], "probabilities"))
    if candidates := [part.truth.candidates for part in parts if part.truth.candidates]:
        starts = np.cumsum(np.concatenate([[0], *(np.diff(own.starts) for own in candidates)]))
        truth = replace(truth, candidates=Candidates(starts, _stacked(candidates, "values")["values"]))
    own = _stacked(parts, "unaided", "softened", "reference")
    own["evidence"] = {name: np.concatenate([part.evidence[name] for part in parts]) for name in parts[0].evidence}
    if side := getattr(common.choices, "side", None):
        side = replace(side, **_stacked([part.choices.side for part in parts], "consensus"))
        own["choices"] = replace(common.choices, side=side)
    return replace(
        common, data=Coded(replace(common.data.read, **read), common.data.coding), truth=truth, partitions=0, **own
    )


def _stacked(records: Sequence[Any], *names: str) -> dict[str, Any]:
    columns = {name: [getattr(own, name) for own in records] for name in names if getattr(records[0], name) is not None}
    return {
        name: (pa.concat_arrays if isinstance(own[0], pa.Array) else np.concatenate)(own)
        for name, own in columns.items()
    }
