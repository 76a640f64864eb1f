"""Labelling platforms' exports. Each module's ``layout`` recognises one from its columns, or returns None.

Those whose judgments lie inside cells or across columns are first reshaped, and then share the layout in ``gathered``.
"""

from ...options import ReadOptions
from ...table import Table
from ..roles import Layout
from . import appen, argilla, doccano, gathered, label_studio, mturk, prodigy, qualtrics, toloka, zooniverse


def reshaped(table: Table, options: ReadOptions) -> Table:
    new = zooniverse.reshape(table) or argilla.reshape(table) or qualtrics.reshape(table, options) or table
    new.remarks = list(dict.fromkeys(table.remarks + new.remarks))
    return new


def recognise(table: Table) -> Layout | None:
    platforms = gathered, mturk, appen, toloka, label_studio, prodigy, zooniverse, doccano
    return next((layout for platform in platforms if (layout := platform.layout(table))), None)
