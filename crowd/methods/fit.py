"""What any method leaves behind. Every table, picture and explanation is derived from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from factorgraph.posterior import Categorical, Posterior

from .coding import Coded


@dataclass(frozen=True, eq=False)
class Learned:
    """A table's counts, or a latent's beliefs, with the names of their plates: a start for a later run."""

    plates: list[str]
    values: np.ndarray | coo_array


@dataclass(frozen=True)
class Recipe:
    """The model and the settings of a fit, which an update takes over.

    ``built_in`` says whether the ``model``'s name and its ``settings`` are enough to make it again.
    """

    model: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)
    built_in: bool = True
    calibrated: bool = False
    algorithm: str | None = None
    algorithm_settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    max_iterations: int | None = None
    tolerance: float | None = None
    normalise: bool = True
    gold_is: str = "auto"
    order: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of inference on ``data``.

    Attributes:
        truth: Over the classes for a closed set, and over each item's candidates for open answers.
        remarks: What the method found and chose, in plain lines.
        facts: The same, and how the run went, ready for JSON. They are shown, and decide nothing.
        several_truths: Whether an item may have any number of true answers.
        order: The labels from lowest to highest, where they are points on a scale.
        unaided: Where there is gold, the truth's probabilities before it was seen.
        softened: The truth's probabilities where they are vote shares, which would count as certain.
        reference: The truth's probabilities for judging workers, where the fit's own would bias that.
        evidence: Log evidence by its source, such as "text", shaped like the truth's probabilities.
        confusion: ``(workers, classes, classes)`` pseudo-counts, where the model's prior is fixed.
        groups: ``(workers, groups)`` probabilities.
        words, word_counts: The vocabulary, and ``(classes, words)`` pseudo-counts.
        learned: For each graph that was run, and each of its tables.
        choices: The method's own record of all else that ``predict`` needs.
        partitions: How many further ranges of the items a cluster saved as fits of their own.
        posterior, seconds: The core's own result, and the time that inference took. Neither is saved.
    """

    data: Coded
    truth: Categorical
    recipe: Recipe = Recipe()
    remarks: list[str] = field(default_factory=list)
    facts: Mapping[str, Any] = field(default_factory=dict)
    several_truths: bool = False
    order: list[str] | None = None
    unaided: np.ndarray | None = None
    softened: np.ndarray | None = None
    reference: np.ndarray | None = None
    evidence: Mapping[str, np.ndarray] = field(default_factory=dict)
    confusion: np.ndarray | None = None
    groups: np.ndarray | None = None
    words: list[str] | None = None
    word_counts: np.ndarray | None = None
    learned: Mapping[str, Mapping[str, Learned]] = field(default_factory=dict)
    choices: Any = None
    partitions: int = 0
    posterior: Posterior | None = None
    seconds: float | None = None

    @property
    def open(self) -> bool:
        return self.truth.candidates is not None
