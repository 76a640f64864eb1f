"""What makes a graph a crowd model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from factorgraph.graph import Graph
from factorgraph.posterior import Categorical, Posterior

from .crowd import Crowd
from .vocabulary import Vocabulary


class Model(ABC):
    """A function from judgments to a graph with a variable "truth" on the plate "item".

    That is all that ``aggregate()``, the schedulers, inspection and saving need.
    """

    open_answers: ClassVar[bool] = False
    """Whether answers are free text, whose spellings are merged before the graph is built."""

    screened: ClassVar[bool] = False
    """Whether, on a closed set, stray labels are set aside and one-sided sources become a likelihood of the truth."""

    several_truths: ClassVar[bool] = False
    """Whether an item may have any number of true answers, so that its probabilities need not sum to one."""

    @property
    def vocabulary(self) -> Vocabulary | None:
        """The words that ``crowd.words`` should hold, if the model reads the items' texts."""
        return None

    @abstractmethod
    def graph(self, crowd: Crowd) -> Graph:
        """The model of these judgments."""

    def start(self, crowd: Crowd) -> dict[str, np.ndarray]:
        """Starting beliefs by name. By default there are none, and tables start at their priors."""
        return {}

    def remarks(self, crowd: Crowd) -> list[str]:
        """Lines for the summary."""
        return []

    def truth(self, crowd: Crowd, posterior: Posterior) -> Categorical:
        """Each item's label probabilities."""
        return posterior["truth"]


@dataclass(frozen=True)
class Calibrated:
    """``model``, an instance or a name, with its confidence corrected for workers who err together.

    The model is fitted without gold. A random sample of gold then checks the confidence, and all gold stands.
    """

    model: Model | str


class MissingInput(ValueError):
    """A model needs texts or worker attributes that the judgments came without."""
