"""What each of these methods is given, and what it leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from factorgraph.algorithms import VMP, Algorithm
from factorgraph.graph import Graph
from factorgraph.posterior import Posterior

from ...data.answers import NAMES, Answers, Rows
from ...data.arrow import positions
from ..fit import Recipe
from ..runner import Settings


@dataclass(frozen=True, eq=False)
class AnswerFit:
    """The outcome of inference on ``data``. Each method says what its columns are.

    Attributes:
        truths: A row for each item, or for each option or span that an item may have.
        workers: A row for each worker.
        learned: All else that ``predict`` holds.
        remarks, facts, seconds: As in a ``Fit``.
    """

    data: Answers
    truths: Rows
    workers: Rows
    learned: Mapping[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    facts: Mapping[str, Any] = field(default_factory=dict)
    recipe: Recipe = Recipe()
    seconds: float | None = None


@dataclass(eq=False)
class Task:
    """Judgments to fit, or with a ``held`` fit of some of them, to score with its workers as they are."""

    settings: Settings
    data: Answers
    held: AnswerFit | None = None
    remarks: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=lambda: {"passes_in_all": 0})

    def run(self, graph: Graph, passes: int, algorithm: Algorithm | None = None, **start: Any) -> Posterior:
        """The graph's posterior after at most so many passes, unless the user has set another limit."""
        posterior = self.settings.run(graph, algorithm or VMP(), self.settings.max_iterations or passes, start)
        self.facts["passes_in_all"] += posterior.iterations
        self.facts |= {key: own for key, own in posterior.details.items() if key in ("jobs", "backend", "sub_models")}
        return posterior

    def found(self, remarks: list[str], facts: Mapping[str, Any]) -> None:
        self.remarks += remarks
        self.facts |= facts

    def places(self, role: str) -> np.ndarray:
        """Where each "item", "worker" or "label" of the held fit now stands, or -1."""
        before = self.held.data if self.held else self.data
        return positions(getattr(before, NAMES[role]), getattr(self.data, NAMES[role]))

    def moved(self, role: str, values: np.ndarray, fill: Any) -> np.ndarray:
        """An array of the held fit's, in today's order, with ``fill`` for the new ones."""
        places = self.places(role)
        moved = np.full((len(getattr(self.data, NAMES[role])), *values.shape[1:]), fill, values.dtype)
        moved[places[places >= 0]] = values[places >= 0]
        return moved

    def result(self, truths: Rows, workers: Rows, **learned: Any) -> AnswerFit:
        return AnswerFit(self.data, truths, workers, learned, self.remarks, self.facts)
