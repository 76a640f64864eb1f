"""Labelling platforms' exports. Each module's ``layout`` recognises one from its columns, or returns None."""

from ...table import Table
from ..roles import Layout
from . import appen, label_studio, mturk, prodigy, toloka


def recognise(table: Table) -> Layout | None:
    layouts = (platform.layout(table) for platform in (mturk, appen, toloka, label_studio, prodigy))
    return next((layout for layout in layouts if layout), None)
