"""A request for probabilities that can be trusted, from any model."""

from __future__ import annotations

from dataclasses import dataclass

from .model import Model


@dataclass(frozen=True)
class Calibrated:
    """``model``, an instance or a name, with its confidence corrected for workers who err together.

    The model is fitted without gold. A random sample of gold then checks the confidence, and all gold stands.
    """

    model: Model | str
