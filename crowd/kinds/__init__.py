"""Kinds of answer. Each module has a ``Review``, which makes the result's tables, and its default method.

That is the class ``Auto`` for labels and open answers, and the function ``infer`` for the others.
"""

from importlib import import_module
from types import ModuleType


def kind_named(name: str) -> ModuleType:
    """Only the kind that is used is imported, which keeps the command line quick."""
    return import_module(f"{__name__}.{name}")


def kind_of(is_open: bool) -> ModuleType:
    return kind_named("open_answer" if is_open else "label")
