"""Several exports of one project: who is the same worker, and which rows are the same judgment."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from factorgraph.partitions import gathered

from ...data.arrow import how_many, strings
from ...errors import InputError
from ..column import stack
from ..headings import listing
from ..layouts.judgments import Judgments
from ..notes import Notes


def reconciled(parts: Sequence[Judgments], notes: Notes) -> Judgments:
    """The judgments of all the parts, with those that two exports hold counted once."""
    _refuse_other_jobs([part for part in parts if part.scope])
    _refuse_one_shared_annotator([part for part in parts if part.per_file], "name each file after its worker")
    exports = [part for part in parts if part.keys is not None]
    if len({part.source for part in exports}) < 2:
        return Judgments.stacked(parts)
    # One export may name an annotator by number, and another by address.
    used = set().union(*gathered({name for part in exports for name in part.worker.names.to_pylist()}))
    aliases = {own: other for part in exports for own, other in part.aliases.items() if other in used}
    exports = [
        replace(
            part, worker=part.worker.renamed(strings([aliases.get(own, own) for own in part.worker.names.to_pylist()]))
        )
        for part in exports
    ]
    _refuse_one_shared_annotator(exports, "give --worker-per-file")
    whole, keys = Judgments.stacked(exports), stack([part.keys for part in exports if part.keys is not None])
    rows = np.column_stack([own.codes for own in (whole.item, whole.worker, whole.label, keys)])
    kept = keys.blank()
    kept[np.unique(rows, axis=0, return_index=True)[1]] = True
    notes.left_out["repeated annotation"] += how_many(~kept)
    once = replace(whole, item=whole.item[kept], worker=whole.worker[kept], label=whole.label[kept])
    return Judgments.stacked([once, *(part for part in parts if part.keys is None)])


def _refuse_other_jobs(parts: Sequence[Judgments]) -> None:
    """The same id in two jobs is another item, or another question."""
    seen: dict[str, Judgments] = {}
    for part in parts if len({part.scope for part in parts}) > 1 else ():
        for item in part.item.names.to_pylist():
            if (first := seen.setdefault(item, part)).scope != part.scope:
                raise InputError(
                    f"{first.source} and {part.source} both have the item {listing([item])}, but belong to different "
                    f"jobs ({listing([first.scope, part.scope])}): aggregate them apart"
                )


def _refuse_one_shared_annotator(exports: Sequence[Judgments], way_out: str) -> None:
    """People who each run their own server are all its annotator 1."""
    alone = [part for part in exports if len(part.worker.names) == 1]
    answers = [dict(zip(*(own.values().to_pylist() for own in (part.item, part.label)), strict=True)) for part in alone]
    for (one, first), (other, second) in combinations(zip(alone, answers, strict=True), 2):
        same = one.worker.names.equals(other.worker.names) and one.source != other.source
        if same and any(second.get(item, label) != label for item, label in first.items()):
            raise InputError(
                f"{one.source} and {other.source} each have only the annotator "
                f"{listing(one.worker.names.to_pylist())}, with different answers: "
                f"{way_out} if they are different people, or else give only the later file"
            )
