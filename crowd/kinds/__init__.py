"""Kinds of answer. Each module has a ``Review``, which makes the result's tables, and ``Auto``, its default method."""

from types import ModuleType


def kind_of(is_open: bool) -> ModuleType:
    """Only the kind that is used is imported, which keeps the command line quick."""
    if is_open:
        from . import open_answer

        return open_answer
    from . import label

    return label
