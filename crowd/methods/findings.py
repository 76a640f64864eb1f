"""What was found out about labels and workers, as lines for the summary and as facts for ``summary.json``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from factorgraph.models import Crowd
from factorgraph.models.one_sided import TIE_BREAK

from ..data.arrow import take, to_numpy
from ..data.dataset import Dataset
from .coding import Coded

Findings = tuple[list[str], dict[str, Any]]

SHOWN, LONGEST, SAMPLE = 6, 30, 50_000


def stray_findings(data: Coded) -> Findings:
    if data.strays is None:
        return [], {}
    counts = np.bincount(data.strays.label, minlength=len(data.labels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    names = take(data.labels, order).to_pylist()
    line = f"Stray labels, too rare to be classes, set aside in {counts.sum():,} judgments: {listed(names)}."
    return [line] * bool(names), {"stray_labels": dict(zip(names, counts[order].tolist(), strict=True))}


def scale_findings(data: Coded) -> list[str]:
    """A hint where the labels are three or more numbers, and workers who differ are mostly near each other."""
    labels, crowd = data.kept.labels, data.crowd
    try:
        values = to_numpy(labels.cast(pa.float64()))
    except pa.ArrowInvalid:
        return []
    rank, item = np.argsort(np.argsort(values))[crowd.label[:SAMPLE]], crowd.item[:SAMPLE]
    # Two workers of one item, beside two of different items.
    apart = np.random.default_rng(0).permutation(rank)
    gaps = np.abs(np.diff(rank))[np.diff(item) == 0], np.abs(rank - apart)
    near, far = (own[own > 0] for own in gaps)
    scale = len(values) > 2 and min(len(near), len(far)) > 0
    scale = scale and near.mean() + 2 * far.std() / np.sqrt(len(near)) < 0.97 * far.mean()
    return ["The labels look like points on a scale. If they are, --kind rating is more accurate."] * bool(scale)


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
    items = 0 if crowd.separate is None else np.count_nonzero(crowd.separate.crowd)
    line = f"Items whose workers see another mix of classes than the rest do, and so have their own prior: {items:,}."
    return [line] * bool(items), {}


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:LONGEST] + "…" * (len(name) > LONGEST)) for name in names[:SHOWN])
    return shown + f" and {len(names) - SHOWN:,} more, listed in summary.json" * (len(names) > SHOWN)
