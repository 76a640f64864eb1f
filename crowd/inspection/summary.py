"""The summary of a result: ``summary.json``, and the same in plain lines."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from factorgraph.partitions import total

from ..reading import describe
from .answer_review import AnswerReview
from .review import Review


def tallies(review: Review) -> dict[str, int]:
    """Of all the partitions."""
    data = review.fit.data.read
    rows = len(data.item) if data.count is None else int(data.count.sum())
    own = {"judgments": rows, "items": len(data.items), "ties": review.choice.tie.sum()}
    return {name: int(total(count)) for name, count in own.items()}


def summarise(review: Review) -> dict[str, Any]:
    """The run, the sizes, and what was left out or merged."""
    fit, read, coding, answers = review.fit, review.fit.data.read, review.fit.data.coding, {}
    if coding.answers is not None and coding.answer_of is not None:
        spellings: dict[str, list[str]] = {}
        for spelling, code in zip(read.labels.to_pylist(), coding.answer_of.tolist(), strict=True):
            spellings.setdefault(coding.answers[code], []).append(spelling)
        answers["merged_answers"] = {name: merged for name, merged in spellings.items() if len(merged) > 1}
    sizes = {"workers": len(review.data.workers), "classes": len(review.data.labels), **tallies(review)}
    run = {**asdict(fit.recipe), **fit.facts, "several_truths": fit.several_truths, "chose": fit.remarks}
    return {"kind": "label", "model": fit.recipe.model, **sizes, **run, "reading": read.notes, **answers}


def summarise_answers(review: AnswerReview) -> dict[str, Any]:
    fit, data = review.fit, review.data
    sizes = {"judgments": int(review.volume.sum()), "items": len(data.items), "workers": len(data.workers)}
    return {"kind": data.kind, **sizes, **asdict(fit.recipe), **fit.facts, "chose": fit.remarks, "reading": data.notes}


def answers_in_words(summary: Mapping[str, Any], noun: str) -> list[str]:
    read = "Read {judgments:,} {noun} of {items:,} items by {workers:,} workers, as the kind {kind}."
    return [read.format(**summary, noun=noun), *describe(summary["reading"]), *summary["chose"]]


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    (folder / "summary.json").write_text(json.dumps(summary, indent=1, ensure_ascii=False), encoding="utf-8")


def in_words(summary: Mapping[str, Any]) -> list[str]:
    """What was read and what was run."""
    read = "Read {judgments:,} judgments of {items:,} items by {workers:,} workers, in {classes:,} labels."
    lines = [read.format(**summary), *describe(summary["reading"])]
    if merged := summary.get("merged_answers"):
        lines.append(f"Answers whose spellings were merged: {len(merged):,}, listed in summary.json")
    run = f"Model {summary['model']}" + ", calibrated" * summary["calibrated"]
    if summary["algorithm"]:
        run += f", {summary['algorithm'].upper()}, {summary['passes_in_all']:,} passes"
        if summary["model"] != "auto":
            run += ", converged" if summary["converged"] else ", not yet converged"
    if summary.get("r_hat"):
        run += f", R-hat {summary['r_hat']:.3f}"
    if "partitions" in summary:
        pieces = f"{summary['partitions']} partitions" if summary["partitions"] > 1 else "1 partition"
        run += f"; {pieces}, read and written on the Dask workers"
    elif summary.get("jobs", 1) > 1:
        places = "Dask workers, while the client held the data" if summary["backend"] == "dask" else summary["backend"]
        run += f"; {summary['sub_models']} sub-models on {summary['jobs']} {places}"
    ties = [f"Items where labels tie: {summary['ties']:,}"] if summary["ties"] else []
    return [*lines, *summary.get("chose", []), run + ".", *ties]
