"""Models and algorithms by name. It imports nothing heavy, since the command line lists these in its help."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from importlib import import_module
from types import UnionType
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

from ..errors import InputError

GRAPHS: dict[str, tuple[str, dict[str, Any]]] = {
    "bcc": ("BCC", {}),
    "bccwords": ("BCCWords", {}),
    "ctm": ("CTM", {}),
    "ctm-osf": ("CTMOSF", {}),
    "ctm-lsg": ("CTMLSG", {}),
    "ebcc": ("EBCC", {}),
    "mace": ("MACE", {}),
    "ltm": ("LTM", {"single": False}),
    "ltm-single": ("LTM", {"single": True}),
}
BASELINES = ("truthfinder", "three-estimates", "discriminative")
MODELS = ("auto", "vote", *GRAPHS, *BASELINES)
FROM_JSON: dict[Any, Any] = {float: int | float, tuple: list | tuple, Collection: list}
ALGORITHMS = {"vmp": "VMP", "ep": "EP", "cvb0": "CVB0", "gibbs": "Gibbs"}


def model_named(model: Any, settings: dict[str, Any] | None = None) -> Any:
    """The ``Model`` of this name, with these settings. An instance, and a name that is no one graph, stay as given."""
    models = import_module("factorgraph.models")
    if isinstance(model, models.Model):
        return model
    if isinstance(model, models.Calibrated):
        inner = model_named(model.model, settings)
        return inner if inner == "auto" or isinstance(inner, models.Calibrated) else models.Calibrated(inner)
    name = model.lower() if isinstance(model, str) else None
    if name not in MODELS:
        raise InputError(f"unknown model {model!r}: use one of {', '.join(MODELS)}, or an instance of Model")
    try:
        if name in GRAPHS:
            return _checked(getattr(models, GRAPHS[name][0])(**GRAPHS[name][1] | (settings or {})))
    except (TypeError, ValueError) as error:
        raise InputError(f"model {name}: {error}") from None
    if settings:
        raise InputError(f"model {name} has no settings, but was given {', '.join(settings)}")
    return name


def describe_model(model: Any) -> dict[str, Any]:
    """A model's name and settings for JSON, and whether ``model_named`` makes it again from those."""
    models = import_module("factorgraph.models")
    if isinstance(model, models.Calibrated):
        return describe_model(model.model)
    if isinstance(model, str):
        return {"model": model, "settings": {}, "built_in": True}
    settings = {field.name: getattr(model, field.name) for field in fields(model)} if is_dataclass(model) else {}
    fixed_by = {name: fixed for name, (kind, fixed) in GRAPHS.items() if type(model) is getattr(models, kind)}
    names = [name for name, fixed in fixed_by.items() if fixed.items() <= settings.items()]
    plain = {name: _plain(value) for name, value in settings.items()}
    whole = all((plain[name] is None) == (value is None) for name, value in settings.items())
    return {"model": names[0] if names else type(model).__name__, "settings": plain, "built_in": bool(names) and whole}


def algorithm_named(algorithm: Any, settings: dict[str, Any] | None = None) -> Any:
    """The algorithm of this name. An instance, or None, stays as given."""
    algorithms = import_module("factorgraph.algorithms")
    if algorithm is None or isinstance(algorithm, algorithms.Algorithm):
        return algorithm
    if not isinstance(algorithm, str) or algorithm.lower() not in ALGORITHMS:
        raise InputError(f"unknown algorithm {algorithm!r}: use one of {', '.join(ALGORITHMS)}, or an instance")
    return getattr(algorithms, ALGORITHMS[algorithm.lower()])(**settings or {})


def _checked(model: Any) -> Any:
    """The model, if each setting that came as JSON has the type that its field declares."""
    for name, hint in get_type_hints(type(model)).items():
        declared = get_args(hint) if get_origin(hint) is UnionType else (hint,)
        kinds = tuple(FROM_JSON.get(kind, kind) for kind in (get_origin(one) or one for one in declared))
        if ClassVar not in kinds and not isinstance(value := getattr(model, name), kinds):
            raise ValueError(f"{name} must be {model.__dataclass_fields__[name].type}, not {value!r}")
    return model


def _plain(value: Any) -> Any:
    """A setting as JSON, or None if it has no such form, as a function has not."""
    value = sorted(value) if isinstance(value, set | frozenset) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return value if isinstance(value, str | int | float | bool) else None
