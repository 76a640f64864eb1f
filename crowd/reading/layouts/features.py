"""Numbers that describe each item, such as embeddings: an array beside the items, or a table with their ids."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorgraph.partitions import anywhere

from ...data.arrow import combined, numbers_in, positions, scalar, to_arrow, to_numpy
from ...errors import InputError
from .. import headings
from ..column import Column, stack
from ..merging.ids import Ids
from ..merging.sorting import as_numbers
from ..options import ReadOptions
from ..table import Table
from .long import suffixed
from .side_tables import id_column

MOST_FEATURES = 8192


@dataclass(frozen=True, eq=False)
class Features:
    """``(rows, features)`` float32 ``values``, and each row's item. An array has no ``ids`` of its own."""

    source: str
    values: np.ndarray
    ids: Column | None = None


def as_array(source: Any, items: Any, options: ReadOptions) -> Features | None:
    """The features of a source that is an array, a ``.npy`` file or a DataFrame without ids. Any other is a table."""
    name, pandas = "features", sys.modules.get("pandas")
    if isinstance(source, str | os.PathLike):
        if Path(source).suffix.lower() != ".npy":
            return None
        name = str(source)
    elif pandas and isinstance(source, pandas.DataFrame):
        if not _lacks_ids(source, items, options):
            return None
    elif hasattr(source, "__arrow_c_stream__") or not (hasattr(source, "shape") or _is_rows(source)):
        return None
    try:
        array = np.load(Path(name).expanduser(), mmap_mode="r") if name != "features" else source
        _check_width(name, getattr(array, "shape", (0, 0))[1:2])
        values = np.asarray(array.toarray() if hasattr(array, "toarray") else array, np.float32)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"{name} cannot be read as numbers ({error}): give a row of numbers for each item") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} has the shape {values.shape}: give a row of numbers for each item")
    return Features(name, values.reshape(len(values), -1))


def read_features(table: Table, options: ReadOptions) -> Features:
    """Every column beside the ids, each of numbers or of lists of them."""
    item = id_column(table, "item", options)
    columns = table.others(item)
    _check_width(table.name, [len(columns)])
    if not columns:
        raise table.missing("feature", "give columns of numbers beside the ids")
    table.load([item, *columns] if table.typed is None else [item])
    values = np.column_stack([_numbers(table, column) for column in columns])
    _check_width(table.name, values.shape[1:])
    blank = table[item].blank()
    table.refuse(blank & ~np.isnan(values).all(axis=1), "the id is blank: fill it in or delete the row")
    return Features(table.name, values[~blank], table[item][~blank].pruned())


def with_ids(array: Features, listed: Sequence[Column], judged: pa.Array) -> Features:
    """An array's rows are those of the items table. With none, they are the items 0, 1, 2 and so on."""
    rows = len(array.values)
    if listed:
        ids = stack(listed)
        if rows not in (len(ids), len(named := ids[~ids.blank()].pruned())):
            raise InputError(f"{array.source} has {rows:,} rows, and items has {len(named):,}: give one for each item")
        return Features(array.source, array.values if rows == len(named) else array.values[~ids.blank()], named)
    numbers = as_numbers(judged)
    if numbers is None or numbers.min() != 0 or numbers.max() >= rows:
        raise InputError(f"{array.source} does not say which item each row is: give items, with its rows in that order")
    return Features(array.source, array.values, Column.of(to_arrow(np.arange(rows)).cast(pa.string())))


def of_question(part: Features, question: str) -> Features:
    """With ids that end in the question. Bare ids serve every question."""
    assert part.ids is not None
    own = part.ids.where(lambda names: pc.ends_with(names, f":{question}"))
    if own.any():
        return Features(part.source, part.values[own], part.ids[own].pruned())
    return Features(part.source, part.values, suffixed(part.ids, question))


def check_items(parts: Sequence[Features], new: pa.Array) -> None:
    """Refuse features that share no item with the judgments beside them: the ids are spelled otherwise."""
    for part in parts:
        if part.ids is not None and not anywhere((positions(part.ids.names, new) >= 0).any()):
            own, theirs = (headings.listing(names[:3].to_pylist()) for names in (part.ids.names, new))
            raise InputError(
                f"{part.source}: none of its items ({own}) is a judged one ({theirs}): spell the ids alike"
            )


def as_matrix(parts: Sequence[Features], old: np.ndarray | None, items: Ids) -> np.ndarray | None:
    """``(items, features)`` laid over the earlier ones, with NaN where unknown."""
    if not parts:
        return None if old is None else items.carried(old, np.nan)
    width = (parts[0].values if old is None else old).shape[1]
    matrix = np.full((len(items), width), np.nan, np.float32) if old is None else items.carried(old, np.nan)
    for part in parts:
        assert part.ids is not None
        if part.values.shape[1] != width:
            raise InputError(f"{part.source} has {part.values.shape[1]:,} features, and the earlier items {width:,}")
        rows = positions(part.ids.names, items.names)[part.ids.codes]
        matrix[rows], wrong = part.values, np.isinf(part.values).any(axis=1)
        if len(part.ids.names) < len(rows):
            wrong |= ~np.isclose(matrix[rows], part.values, 1e-3, 1e-4, equal_nan=True).all(axis=1)
        if wrong.any():
            name = headings.listing([part.ids.at(int(wrong.argmax()))])
            raise InputError(f"{part.source}: the features of {name} are infinite, or differ between its rows")
    return matrix


def _lacks_ids(frame: Any, items: Any, options: ReadOptions) -> bool:
    """Whether a DataFrame's rows go by position. An unnamed index of numbers beside ``items`` could be either."""
    index, given = frame.index, options.item_column and headings.key(options.item_column)
    named = (headings.is_a(headings.ITEM + headings.TEXT, str(own)) or headings.key(str(own)) == given for own in frame)
    if index.name is not None or index.dtype.kind not in "iu" or any(named):
        return False
    if (index == np.arange(len(index))).all() or index.equals(getattr(items, "index", None)):
        return True
    if items is not None:
        raise InputError("the index of features may be ids or row numbers: name it 'item', or give features.to_numpy()")
    return False


def _is_rows(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], list | np.ndarray)


def _check_width(name: str, widths: Sequence[int]) -> None:
    if max(widths, default=0) > MOST_FEATURES:
        raise InputError(f"{name} has {max(widths):,} features, over {MOST_FEATURES:,}: reduce them, as with PCA")


def _numbers(table: Table, column: int) -> np.ndarray:
    """``(rows, features)`` from one column."""
    values: Any = table.typed and table.typed(column)
    values = combined(values) if isinstance(values, pa.ChunkedArray) else values
    typed = isinstance(values, pa.Array) and not pa.types.is_dictionary(values.type)
    if not typed or not _is_numeric(getattr(values.type, "value_type", values.type)):
        return _from_text(table, column)
    listed = not pa.types.is_primitive(values.type)
    flat = (values.flatten() if listed else values).cast(pa.float32(), safe=False)
    flat = to_numpy(flat.fill_null(scalar("nan").cast(pa.float32())))
    sizes = to_numpy(pc.list_value_length(values).fill_null(0)) if listed else np.ones(len(values), int)
    return _as_rows(table, column, flat, sizes, np.arange(len(values)))


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _from_text(table: Table, column: int) -> np.ndarray:
    """Numbers, with a decimal point or comma, or lists such as ``[0.1, 0.2]``."""
    cells = table[column]
    listed = pc.any(pc.starts_with(cells.names, "[")).as_py()
    texts = pc.replace_substring(cells.names, ",", " " if listed else ".")
    lists = pc.split_pattern_regex(pc.utf8_trim(texts, "[] \r\n"), r"\s+" if listed else "\0")
    parts, sizes = lists.flatten(), to_numpy(pc.list_value_length(lists))
    flat, owner = numbers_in(parts), np.repeat(np.arange(len(sizes)), sizes)
    absent = to_numpy(pc.match_substring_regex(parts, "(?i)^(|nan?|null)$"))
    wrong = np.bincount(owner, np.isnan(flat) & ~absent, len(sizes)) > 0
    table.refuse(wrong[cells.codes], f"{table.listing([column])} is not a number: keep only the ids and the features")
    blank = to_numpy(pc.equal(cells.names, scalar("")))
    return _as_rows(table, column, flat[~blank[owner]], sizes * ~blank, cells.codes)


def _as_rows(table: Table, column: int, flat: np.ndarray, sizes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    width = int(sizes.max(initial=0))
    table.refuse(((sizes > 0) & (sizes < width))[codes], f"{table.listing([column])} has fewer than {width:,} numbers")
    rows = np.full((len(sizes), width), np.nan, np.float32)
    rows[sizes > 0] = flat.reshape(-1, max(width, 1))
    return rows[codes]
