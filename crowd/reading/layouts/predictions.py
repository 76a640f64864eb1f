"""A classifier's output: long, with a column a class, or as hard labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.arrow import how_many, numbers_in, positions, strings
from ...errors import InputError
from .. import headings
from ..column import Column, stack
from ..merging.spellings import Classes, class_key
from ..notes import Notes
from ..options import ReadOptions
from ..table import Table
from .judgments import single_answers
from .side_tables import id_column, refuse_blank_ids

ROUNDING = 0.05


@dataclass(frozen=True, eq=False)
class Predictions:
    source: str
    item: Column
    label: Column
    probability: np.ndarray


def read_predictions(table: Table, options: ReadOptions, notes: Notes) -> Predictions:
    item = id_column(table, "item", options)
    table.load(range(len(table.header)))
    label = table.find(headings.PREDICTION + headings.LABEL, "label", "name one of them 'label'", [item])
    others = table.others(item)
    if label is None and len(others) > 1:
        refuse_blank_ids(table, item, *others)
        rows = np.tile(np.arange(len(table[item])), len(others))
        classes = Column.of(strings([table.header[column] for column in others]))
        ids, labels = table[item][rows], classes[np.repeat(np.arange(len(others)), len(table[item]))]
        probability = np.concatenate([_probabilities(table, column) for column in others])
    else:
        if not others:
            raise table.missing("label", "give item, label and probability, or a column for each class")
        label = others[0] if label is None else label
        refuse_blank_ids(table, item, label)
        column = table.find(headings.PROBABILITY, "probability", "name one of them 'probability'", [item, label])
        ids, labels = table[item], single_answers(table, label, None)
        probability = np.ones(len(ids)) if column is None else _probabilities(table, column)
        if column is None and (unused := table.others(item, label)):
            table.remarks.append(f"{table.name}: read as hard labels, without {table.listing(unused)}.")
    kept = ~labels.blank() & ~np.isnan(probability)
    notes.counts["predictions_blank"] += how_many(~kept & ~ids.blank())
    return Predictions(table.name, ids[kept].pruned(), labels[kept].pruned(), probability[kept])


def _probabilities(table: Table, column: int) -> np.ndarray:
    """NaN where blank. No probability has a thousands separator, so a comma is a decimal one."""
    cells = table[column]
    values = numbers_in(pc.replace_substring(cells.names, ",", "."))[cells.codes]
    table.refuse(
        ~((values >= 0) & (values <= 1 + 1e-6)) & ~cells.blank(),
        f"{table.listing([column])} is not a probability: give one from 0 to 1",
    )
    return values


def as_matrix(parts: Sequence[Predictions], items: pa.Array, classes: Classes) -> np.ndarray:
    """``(items, classes)``, rows of NaN where unknown. What an item's listed classes leave goes to the others."""
    item, label = stack([part.item for part in parts]), stack([part.label for part in parts])
    rows, columns = positions(item.names, items)[item.codes], classes.codes(label.names)[label.codes]
    given = np.concatenate([part.probability for part in parts])
    matrix = np.full((len(items), len(classes.names)), np.nan)
    matrix[rows, columns] = given
    unlisted = np.isnan(matrix)
    spare, total = unlisted.sum(axis=1), np.nansum(matrix, axis=1)
    known = spare < matrix.shape[1]
    wrong = known & ((total > 1 + ROUNDING) | ((total < 1 - ROUNDING) & (spare == 0)))
    wrong[rows[matrix[rows, columns] != given]] = True
    if wrong.any():
        raise InputError(
            f"{', '.join(part.source for part in parts)}: the predictions for {items[int(wrong.argmax())].as_py()!r} "
            "conflict or do not sum to 1: give each item one label, or one probability a class"
        )
    rest = np.where(known, np.maximum(1 - total, 0) / np.maximum(spare, 1), np.nan)
    matrix = np.where(unlisted, rest[:, None], matrix)
    return matrix / matrix.sum(axis=1, keepdims=True)


def check_classes(parts: Sequence[Predictions], answers: Sequence[pa.Array]) -> None:
    """Refuse predictions that share no class with the workers: they are named otherwise, or are something else."""
    for part in parts:
        given = sorted({answer for group in answers for answer in group.to_pylist()})
        predicted = part.label.names.to_pylist()
        if predicted and set(map(class_key, given)).isdisjoint(map(class_key, predicted)):
            raise InputError(
                f"{part.source}: none of its classes ({headings.listing(predicted)}) is among the workers' "
                f"({headings.listing(given)}): name them as the workers do"
            )
