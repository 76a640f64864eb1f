"""A fit as JSON that points to numbered arrays, and back. Only the listed dataclasses can be made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array

from factorgraph.posterior import Categorical
from factorgraph.variables import Candidates

from ..data.answers import Answers
from ..data.arrow import strings, to_arrow
from ..methods.answers.task import AnswerFit
from ..methods.coding import Coding
from ..methods.fit import Learned, Recipe

ARRAYS_OF_FORMAT_1 = ("softened", "reference", "confusion", "groups", "word_counts")


def encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for a value, whose arrays are appended to ``arrays``. Each object in it has one key, which says its type."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, pa.Array):
        return {"names": value.to_pylist()}
    if isinstance(value, coo_array):
        return {"sparse": [encoded(value.data, arrays), encoded(np.array(value.coords), arrays), value.shape]}
    if is_dataclass(value):
        return {type(value).__name__: {own.name: encoded(getattr(value, own.name), arrays) for own in fields(value)}}
    if isinstance(value, Mapping):
        return {"mapping": {key: encoded(own, arrays) for key, own in value.items()}}
    return value


def decoded(value: Any, arrays: Sequence[np.ndarray]) -> Any:
    """What ``encoded`` was given."""
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return arrays[content]
    if kind == "names":
        missing = to_arrow(np.array([name is None for name in content], bool))
        return pc.if_else(missing, pa.nulls(len(content), pa.string()), strings([name or "" for name in content]))
    if kind == "sparse":
        return coo_array((decoded(content[0], arrays), tuple(decoded(content[1], arrays))), shape=tuple(content[2]))
    parts = {key: decoded(own, arrays) for key, own in content.items()}
    return parts if kind == "mapping" else _record_types()[kind](**parts)


def of_format_1(contents: Mapping[str, Any], stored: Sequence[np.ndarray]) -> dict[str, Any]:
    """The fields of a fit, and its coding, from the ``fit.json`` of format 1."""
    arrays = dict(zip(contents["arrays"], stored, strict=True))
    facts = dict(contents["summary"])
    names = contents["names"]
    learned: dict[str, dict[str, Learned]] = {}
    for number, entry in enumerate(contents["learned"]):
        values: Any = arrays[f"learned {number}"]
        if (cells := arrays.get(f"learned {number} cells")) is not None:
            values = coo_array((values, tuple(cells)), shape=tuple(entry["shape"]))
        learned.setdefault(entry["run"], {})[entry["name"]] = Learned(entry["plates"], values)
    candidates = Candidates(arrays["starts"], arrays["values"]) if "starts" in arrays else None
    facts["calibrated"] = (facts.get("model"), facts.get("algorithm")) == ("auto", "vmp")
    evidence = "array evidence "
    return {
        "coding": Coding(candidates is not None, names.get("answers"), arrays.get("array answer_codes")),
        "truth": Categorical(arrays["truth"], contents["classes"], candidates),
        "recipe": Recipe(**{field.name: facts.pop(field.name) for field in fields(Recipe) if field.name in facts}),
        "remarks": facts.pop("chose", []),
        "several_truths": facts.pop("several_truths", False),
        "partitions": facts.get("partitions", 0),
        "facts": facts,
        "evidence": {name.removeprefix(evidence): own for name, own in arrays.items() if name.startswith(evidence)},
        "words": names.get("words"),
        "learned": learned,
        **{name: arrays.get(f"array {name}") for name in ARRAYS_OF_FORMAT_1},
    }


def _record_types() -> dict[str, type]:
    """The dataclasses that a saved fit may hold. Their names and fields are part of the format."""
    from ..methods.auto import closed_sets, open_answers
    from ..methods.baselines import facts
    from ..methods.calibration import closed_sets as calibration
    from ..methods.calibration import method

    auto = closed_sets.ClosedChoices, closed_sets.Speakers, closed_sets.Shares, closed_sets.SideWeights
    rest = open_answers.OpenChoices, open_answers.Herding, facts.Trust, method.Wrapped
    calibrated = calibration.Calibration, calibration.Correction, calibration.Dependence
    shared = AnswerFit, Answers, Candidates, Categorical, Coding, Learned, Recipe
    return {kind.__name__: kind for kind in (*shared, *auto, *rest, *calibrated)}
