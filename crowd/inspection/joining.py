"""A result beside the columns of the user's own table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ..data.arrow import strings
from ..reading import ReadOptions
from ..reading.beside import Keyed, found_among, keyed

if TYPE_CHECKING:
    import pandas as pd


def joined(labels: pd.DataFrame, source: Any, keywords: dict[str, Any]) -> pd.DataFrame:
    """A table with each row's result. One of judgments gives a row for each item, with the columns that describe it.

    A column whose name the result has too gets the ending ``_input``. ``keywords`` are those of ``ReadOptions``.
    """
    import pandas as pd

    labels = labels if "item" in labels else labels.reset_index()
    items, pieces = strings([str(own) for own in labels["item"]]), []
    for part in keyed(source, "table", items, ReadOptions(**keywords)):
        own, codes = _rows_of(part, source if isinstance(source, pd.DataFrame) else None)
        right = labels.set_index(found_among(items, part.ids.names, part.table.name))
        right = right.drop(columns="item") if "item" in own else right
        if not np.isin(codes, right.index).all():
            # Whole numbers stay whole beside a row that has no result.
            kinds = {"i": "Int64", "b": "boolean"}
            right = right.astype({name: kinds[own.kind] for name, own in right.dtypes.items() if own.kind in kinds})
        for name in own.columns.intersection(right.columns):
            other = f"{name}_input"
            while other in own:
                other += "_input"
            own = own.rename(columns={name: other})
        pieces.append(own.set_index(codes).join(right, sort=False))
    return pd.concat(pieces, ignore_index=True)


def _rows_of(part: Keyed, frame: pd.DataFrame | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows and columns to keep, as they stood in the ``frame`` if there was one, and each row's code."""
    table, ids, of_judgments = part
    columns = [own for own, name in enumerate(table.header) if name and own not in table.added]
    # A frame keeps all its rows, so that the result lines up with it.
    rows = np.flatnonzero(~ids.blank() | (frame is not None and not of_judgments))
    if of_judgments or frame is None:
        table.load(columns)
    if of_judgments:
        columns = [
            own for own in columns if not (table[own][rows].varies_within(ids[rows]) or table[own].blank().all())
        ]
        rows = rows[np.sort(np.unique(ids.codes[rows], return_index=True)[1])]
    if frame is None or table.platform or table.first_row is None:
        values = [table[own].verbatim[rows].values() for own in columns]
        return pa.Table.from_arrays(values, [table.header[own] for own in columns]).to_pandas(), ids.codes[rows]
    whole = (
        frame if frame.shape[1] == len(table.header) - len(table.added) else frame.reset_index(allow_duplicates=True)
    )
    return whole.iloc[rows, columns], ids.codes[rows]
