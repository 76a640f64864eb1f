"""One self-contained HTML page about a result. Users' text reaches it only escaped, or as data that is set as text."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2

from .parts import Part

MOST_BYTES = 5_600_000
"""Of compressed data. As text, and with the printed tables, a page then stays under 8 MB."""

WORKERS_SHARE = 0.2
AGREEMENT = ((0.8, "high"), (0.667, "fair"), (-float("inf"), "low"))
"""Krippendorff's own marks for data that can be relied on, and for tentative conclusions."""


def render(parts: Mapping[str, Part]) -> str:
    """The page, with a part for each question. A lone one has no name."""

    def text(name: str) -> str:
        return (files(__name__) / name).read_text("utf-8")

    script, each = text("page.js"), {name: _values(own, MOST_BYTES / len(parts)) for name, own in parts.items()}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["number"] = "{:,}".format
    return environment.from_string(text("page.html")).render(
        style=text("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        parts=each,
        inputs=list(dict.fromkeys(name for own in each.values() for name in own["summary"].get("inputs", []))),
    )


def _values(part: Part, most_bytes: float) -> dict[str, Any]:
    result: Any = part.result
    workers, alpha = part.workers.packed(WORKERS_SHARE * most_bytes), result.agreement()
    return {
        **vars(part),
        "summary": result.summary,
        "lines": result.describe(),
        "alpha": alpha,
        "agreement": next((word for least, word in AGREEMENT if alpha >= least), None),
        "doubtful": next(len(view.rows) for view in part.items.views if view.key == "doubtful"),
        "flagged": len(part.workers.views[0].rows),
        "data": {"workers": workers, "items": part.items.packed(most_bytes - 0.75 * len(workers[0]))},
    }
