"""The two ways to a result: from judgments, and from a saved folder."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from factorgraph.algorithms import Algorithm
from factorgraph.partitions import require_whole

from .consensus import Consensus
from .data.answers import Answers
from .errors import InputError
from .estimates import Estimates
from .job import Choice, fit_answers, fit_model, with_inputs
from .keywords import arrow_threads, settings_of, split_keywords
from .methods.answers.task import AnswerFit
from .methods.catalogue import model_named
from .methods.runner import Settings
from .output.folder import resolved
from .output.saved_fit import question_folder, read_fit, read_questions
from .questionnaire import Questionnaire, each_question
from .reading import ReadOptions, chosen_among, kind_in, open_all, questions_in, read, read_answers


def aggregate(
    labels: Any,
    items: Any = None,
    gold: Any = None,
    model: Choice = "auto",
    algorithm: Algorithm | str | None = None,
    n_jobs: int | Literal["auto"] = "auto",
    seed: int = 0,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    **keywords: Any,
) -> Any:
    """Infer each item's true label, and how each worker errs.

    Args:
        labels: Judgments with an item, a worker and a label: a path, a list of paths, or a table.
        items: Each item's ``text`` or ``topic``.
        gold: Known labels, which always stand.
        model: A name, or an instance such as ``BCC(diagonal=5, off_diagonal=1)``, or ``Calibrated`` of either.
        algorithm: "vmp" (the default), "ep", "cvb0", "gibbs", or an instance.
        n_jobs: 1 for one process and one thread, more for joblib processes, or "auto" for threads where they pay.
        max_iterations: The most passes of each graph.
        tolerance: Stop once no table row or probability moves by this much in a pass, by default 1e-4. With 0, run all.
        keywords: ``workers`` and ``predictions`` tables; ``features``, an array or a table of numbers by item;
            the labels' ``order``, lowest first; the fields of ``ReadOptions``, such as ``kind``;
            ``gold_is`` "random" or "picked", where the data are not to decide; ``normalise=False`` to keep open
            answers as typed; the plate to ``cut``; a Dask ``cluster``; a ``scheduler``; a ``callback`` for each pass;
            a folder for ``checkpoints``.

    Returns:
        A ``Consensus`` for labels, ``Estimates`` for other kinds of answer, and for several questions a
        ``Questionnaire`` of those.

    Raises:
        InputError: With the file, row or column, and the way out.
    """
    named = {"items": items, "gold": gold, "algorithm": algorithm, "n_jobs": n_jobs, "seed": seed}
    sources, options, running = split_keywords(
        named | {"max_iterations": max_iterations, "tolerance": tolerance} | keywords
    )
    chosen, settings = model_named(model), settings_of(running)
    inputs = [labels, *sources.values()]
    with arrow_threads(settings.n_jobs):
        tables = open_all(labels, "labels", options)
        names = questions_in(tables, options)
    if names or options.question is not None:
        require_whole("A source with questions")
    if len(names) < 2 or options.question is not None:
        return _result(tables, sources, chosen_among(tables, names, options), chosen, settings, inputs)
    results = {}
    for name, own, sides in each_question(names, sources, options):
        try:
            results[name] = _result(
                tables, {role: side for role, side in sides.items() if side is not None}, own, chosen, settings, inputs
            )
        except InputError as error:
            raise InputError(f"question {name!r}: {error}") from error
    return Questionnaire(results, inputs)


def load(folder: str | PathLike[str]) -> Any:
    """The result that ``save`` or the command line wrote to a folder."""
    resolved(path := Path(folder).expanduser())
    if names := read_questions(path):
        return Questionnaire({name: load(question_folder(path, number)) for number, name in enumerate(names)})
    fit = read_fit(path)
    return Estimates(fit) if isinstance(fit, AnswerFit) else Consensus(fit)


def _result(
    tables: list[Any],
    sources: dict[str, Any],
    options: ReadOptions,
    model: Choice,
    settings: Settings,
    inputs: list[Any],
) -> Consensus | Estimates:
    """That of one question."""
    with arrow_threads(settings.n_jobs):
        if (
            options.kind is None
            and model == "auto"
            and (kind := kind_in(tables, options, "items" in sources)) != "label"
        ):
            options = replace(options, kind=kind)
        if options.kind in (None, "label"):
            data: Any = read(tables, **sources, options=options)
        else:
            require_whole(f"The kind {options.kind}")
            # Of several questions, the features serve those that are labels.
            sources = {role: own for role, own in sources.items() if role != "features" or not options.suffixed}
            data = read_answers(tables, **sources, options=options)[0]
        if isinstance(data, Answers):
            return Estimates(with_inputs(fit_answers(data, model, settings), inputs), inputs)
        return Consensus(with_inputs(fit_model(data, model, settings), inputs), model, inputs)
