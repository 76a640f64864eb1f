"""Gold to score a finished result against."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.arrow import strings, take, to_arrow
from ..data.dataset import Dataset
from ..errors import NothingToScore
from .column import stack
from .formats.sources import read_each
from .layouts.side_tables import read_gold_rows
from .merging.spellings import class_key
from .notes import Notes
from .options import DEFAULTS, ReadOptions
from .questions import resumed, scoped


def read_gold(source: Any, dataset: Dataset, options: ReadOptions = DEFAULTS) -> pa.Table:
    """A row for each accepted answer of each item that the data set has, sorted by item.

    The columns are ``item`` and ``label``, int32 codes into the data set's names, with label -1 for an answer that is
    none of its classes, and ``answer``, the label as typed. The schema's metadata holds under ``notes`` the JSON of
    what was left out, for ``describe``.
    """
    notes, source = Notes(), scoped(source, "gold", resumed(options, dataset.notes))
    if source is None:
        raise NothingToScore("the gold is all about other questions: give gold for this one")
    parts = read_each(source, "gold", options, notes, lambda table: read_gold_rows(table, options, notes))
    matched = [part.known(dataset.items) for part in parts]
    notes.counts["gold_for_unknown_items"] += sum(unknown for _, unknown in matched)
    item = np.concatenate([facts.ids.codes for facts, _ in matched])
    answers = stack([facts.values for facts, _ in matched])

    code_of = {class_key(name): code for code, name in enumerate(dataset.labels.to_pylist())}
    keys = [class_key(answer) for answer in answers.names.to_pylist()]
    label = np.array([code_of.get(key, -1) for key in keys], np.int32)[answers.codes]
    # Two spellings of one answer are one row.
    _, rows = np.unique(item.astype(np.int64) * len(keys) + answers.renamed(strings(keys)).codes, return_index=True)
    columns = [to_arrow(item[rows]), to_arrow(label[rows]), take(answers.names, answers.codes[rows])]
    return pa.Table.from_arrays(columns, ["item", "label", "answer"], metadata={"notes": json.dumps(notes.as_json())})
