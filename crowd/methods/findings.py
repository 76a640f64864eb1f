"""What was found out about labels and workers, as lines for the summary and as facts for ``summary.json``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from factorgraph.models import Crowd
from factorgraph.models.one_sided import TIE_BREAK
from factorgraph.partitions import before_and_all, stacked, total

from ..data.arrow import numbers_in, take
from ..data.dataset import Dataset
from ..errors import InputError
from ..reading.merging.spellings import class_key
from .coding import Coded

Findings = tuple[list[str], dict[str, Any]]

SHOWN, LONGEST, SAMPLE = 6, 30, 50_000


def stray_findings(data: Coded) -> Findings:
    if data.strays is None:
        return [], {}
    counts = total(np.bincount(data.strays.label, minlength=len(data.labels)))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    names = take(data.labels, order).to_pylist()
    line = f"Stray labels, too rare to be classes, set aside in {counts.sum():,} judgments: {listed(names)}."
    return [line] * bool(names), {"stray_labels": dict(zip(names, counts[order].tolist(), strict=True))}


def scale_findings(data: Coded, order: list[str] | None) -> tuple[list[str] | None, list[str]]:
    """The labels from lowest to highest, as the user gave them or as their numbers show, and lines that say so."""
    labels = data.kept.labels.to_pylist()
    if order is None:
        values = numbers_in(data.kept.labels)
        if not _is_scale(values, data.crowd):
            return None, []
        hint = "The labels look like points on a scale. If they are, --kind rating is more accurate."
        return [labels[code] for code in np.argsort(values)], [hint]
    keys = [class_key(name) for name in order]
    off = [name for name in labels if class_key(name) not in keys]
    if len(set(keys)) < len(keys) or len(labels) - len(off) < min(2, len(labels)):
        raise InputError(
            f"--order must name two or more of the labels ({listed(labels)}), each once and the lowest first"
        )
    unused = [name for name in order if class_key(name) not in set(map(class_key, labels))]
    lines = {"Labels that the order leaves out, and so are off the scale": off, "In the order, but not given": unused}
    return order, [f"{line}: {listed(names)}." for line, names in lines.items() if names]


def _is_scale(values: np.ndarray, crowd: Crowd) -> bool:
    """Whether the labels are three or more numbers, and workers who differ are mostly near each other."""
    if len(values) < 3 or np.isnan(values).any():
        return False
    rank = np.argsort(np.argsort(values))[stacked(crowd.label[:SAMPLE])[:SAMPLE]]
    item = stacked(crowd.item[:SAMPLE] + before_and_all(crowd.n_items)[0])[:SAMPLE]
    # Two workers of one item, beside two of different items.
    apart = np.random.default_rng(0).permutation(rank)
    gaps = np.abs(np.diff(rank))[np.diff(item) == 0], np.abs(rank - apart)
    near, far = (own[own > 0] for own in gaps)
    return min(len(near), len(far)) > 0 and near.mean() + 2 * far.std() / np.sqrt(len(near)) < 0.97 * far.mean()


def copy_findings(workers: pa.Array, voice: np.ndarray) -> Findings:
    leaders = np.flatnonzero(np.bincount(voice) > 1)
    groups = [take(workers, np.flatnonzero(voice == leader)).to_pylist() for leader in leaders.tolist()]
    lines = [f"These workers answer so alike that they share one vote: {listed(group)}." for group in groups[:SHOWN]]
    lines += [f"So do {len(groups) - SHOWN:,} more groups, listed in summary.json."] * (len(groups) > SHOWN)
    return (lines, {"copying_workers": groups}) if groups else ([], {})


def with_advice(copiers: Findings) -> Findings:
    advice = "If they are experts who agree because they are right, use a named model with --calibrate."
    return copiers[0] + [advice] * bool(copiers[0]), copiers[1]


def rule_findings(data: Dataset, weights: np.ndarray) -> Findings:
    names = take(data.workers, np.flatnonzero(weights.max(axis=(1, 2), initial=0) > TIE_BREAK)).to_pylist()
    line = f"These sources give one label or are silent, so each counts by how selective it is: {listed(names)}."
    return ([line], {"one_sided_sources": names}) if names else ([], {})


def crowd_findings(crowd: Crowd) -> Findings:
    items = 0 if crowd.separate is None else total(np.count_nonzero(crowd.separate.crowd))
    line = f"Items whose workers see another mix of classes than the rest do, and so have their own prior: {items:,}."
    return [line] * bool(items), {}


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:LONGEST] + "…" * (len(name) > LONGEST)) for name in names[:SHOWN])
    return shown + f" and {len(names) - SHOWN:,} more, listed in summary.json" * (len(names) > SHOWN)
