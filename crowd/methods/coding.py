"""From a data set as read to what a method sees: closed or open, with spellings merged and stray labels set aside."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from factorgraph.models import tuning
from factorgraph.models.crowd import Crowd
from factorgraph.partitions import total
from factorgraph.posterior import Categorical

from ..data.arrow import positions, strings, take
from ..data.dataset import Dataset
from ..data.relabelling import relabelled
from .strays import Strays, find_strays, set_aside


@dataclass(frozen=True, eq=False)
class Coding:
    """The choices made about a data set's labels.

    Attributes:
        open: Whether they are open answers.
        answers, answer_of: Where spellings are merged, each answer's commonest, and the answer of each label as read.
        stray: For each label after merging, whether it is set aside. None where none is.
    """

    open: bool = False
    answers: list[str] | None = None
    answer_of: np.ndarray | None = None
    stray: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Coded:
    """A data set as ``read``, and what its ``coding`` makes of it."""

    read: Dataset
    coding: Coding = Coding()

    @cached_property
    def merged(self) -> Dataset:
        """With spellings merged."""
        answers, answer_of = self.coding.answers, self.coding.answer_of
        return self.read if answers is None or answer_of is None else relabelled(self.read, answer_of, strings(answers))

    @cached_property
    def _split(self) -> tuple[Dataset, Strays | None]:
        return (self.merged, None) if self.coding.stray is None else set_aside(self.merged, self.coding.stray)

    @property
    def kept(self) -> Dataset:
        """With stray labels set aside too. Its labels are the classes."""
        return self._split[0]

    @property
    def strays(self) -> Strays | None:
        return self._split[1]

    @cached_property
    def crowd(self) -> Crowd:
        """The kept judgments without their names."""
        return crowd_of(self.kept)

    @cached_property
    def labels(self) -> pa.Array:
        """The classes, and after them the strays."""
        stray = self.coding.stray
        return self.kept.labels if stray is None else take(self.merged.labels, np.argsort(stray, kind="stable"))

    def shaped(self, truth: Categorical) -> Categorical:
        """Probabilities of candidates, listed over all the classes if the set is closed."""
        return truth if self.coding.open else Categorical(truth.mean(), truth.size)

    def beside_strays(self, truth: Categorical) -> Categorical:
        """The classes' probabilities, less what the strays that lead an item take."""
        if self.strays is None:
            return truth
        taken = np.bincount(self.strays.leading.item, self.strays.leading.probability, len(self.read.items))
        return Categorical(truth.mean() * (1 - taken)[:, None], truth.size)


def coded(read: Dataset, merges: bool, screens: bool, earlier: Coded | None = None, held: bool = False) -> Coded:
    """Choose a coding. That of an ``earlier`` fit stays closed or open, and with ``held`` keeps its classes too.

    Args:
        merges: Whether to merge spellings.
        screens: Whether to set the strays of a closed set aside.
    """
    data = Coded(read, _spellings(read, earlier if held else None) if merges else Coding())
    stray = None
    if screens and not (earlier and earlier.coding.open):
        merged = data.merged
        stray = positions(merged.labels, earlier.kept.labels) < 0 if earlier and held else find_strays(merged)
    is_open = earlier.coding.open if earlier else _is_open(data, stray)
    coding = replace(data.coding, open=is_open, stray=None if is_open or stray is None or not stray.any() else stray)
    return Coded(read, coding)


def crowd_of(data: Dataset) -> Crowd:
    """The judgments without their names."""
    return Crowd(
        data.item,
        data.worker,
        data.label,
        n_items=len(data.items),
        n_workers=len(data.workers),
        n_labels=len(data.labels),
        weight=data.weight,
        gold=data.gold,
        topic=data.topic,
        n_topics=1 if data.topics is None else len(data.topics),
        attribute=data.attribute,
        n_attributes=1 if data.attributes is None else len(data.attributes),
    )


def _is_open(data: Coded, stray: np.ndarray | None) -> bool:
    """Whether classes are too many to fill confusion matrices, or in a small set, hardly any is given to two items."""
    merged = data.merged
    classes, judgments = len(merged.labels) - (0 if stray is None else int(stray.sum())), total(len(merged.item))
    if classes > tuning.FEW_LABELS and classes**2 * max(1, len(merged.workers) / 100) > judgments:
        return True
    return judgments < 1000 and classes > 3 and total(len(data.crowd.candidates.values)) < 1.25 * classes


def _spellings(data: Dataset, held: Coded | None) -> Coding:
    """The answer that each label is a spelling of. A held fit's answers keep the spellings that it shows."""
    from ..text.normalising import merge_answers

    uses = total(np.bincount(data.label, data.count, len(data.labels)).astype(float))
    if held:
        uses = uses + (positions(data.labels, held.merged.labels) >= 0) * (uses.sum() + 1)
    answer_of, answers = merge_answers(data.labels, uses)
    return Coding(answers=answers.to_pylist(), answer_of=answer_of)
