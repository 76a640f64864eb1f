"""What was found out about labels and workers, as lines for the summary and as facts for ``summary.json``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from factorgraph.models import Crowd
from factorgraph.models.one_sided import TIE_BREAK

from ..data.arrow import take
from ..data.dataset import Dataset
from .coding import Coded

Findings = tuple[list[str], dict[str, Any]]

SHOWN, LONGEST = 6, 30


def stray_findings(data: Coded) -> Findings:
    if data.strays is None:
        return [], {}
    counts = np.bincount(data.strays.label, minlength=len(data.labels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    names = take(data.labels, order).to_pylist()
    line = f"Stray labels, too rare to be classes, set aside in {counts.sum():,} judgments: {_listed(names)}."
    return [line] * bool(names), {"stray_labels": dict(zip(names, counts[order].tolist(), strict=True))}


def copy_findings(data: Dataset, voice: np.ndarray) -> Findings:
    leaders = np.flatnonzero(np.bincount(voice) > 1)
    groups = [take(data.workers, np.flatnonzero(voice == leader)).to_pylist() for leader in leaders.tolist()]
    lines = [f"These workers answer so alike that they share one vote: {_listed(group)}." for group in groups[:SHOWN]]
    lines += [f"So do {len(groups) - SHOWN:,} more groups, listed in summary.json."] * (len(groups) > SHOWN)
    lines += ["If they are experts who agree because they are right, use a named model with --calibrate."]
    return (lines, {"copying_workers": groups}) if groups else ([], {})


def rule_findings(data: Dataset, weights: np.ndarray) -> Findings:
    names = take(data.workers, np.flatnonzero(weights.max(axis=(1, 2), initial=0) > TIE_BREAK)).to_pylist()
    line = f"These sources give one label or are silent, so each counts by how selective it is: {_listed(names)}."
    return ([line], {"one_sided_sources": names}) if names else ([], {})


def crowd_findings(crowd: Crowd) -> Findings:
    items = 0 if crowd.separate is None else np.count_nonzero(crowd.separate.crowd)
    line = f"Items whose workers see another mix of classes than the rest do, and so have their own prior: {items:,}."
    return [line] * bool(items), {}


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:LONGEST] + "…" * (len(name) > LONGEST)) for name in names[:SHOWN])
    return shown + f" and {len(names) - SHOWN:,} more, listed in summary.json" * (len(names) > SHOWN)
