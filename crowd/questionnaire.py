"""The result of a source with several questions: a result for each, and their tables together."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .consensus import Consensus
from .errors import InputError, NothingToScore
from .estimates import Estimates, Prediction
from .inspection.joining import joined
from .inspection.summary import write_summary
from .keywords import SOURCES, split_keywords
from .output.folder import paths_among
from .output.saved_fit import question_folder, write_questions
from .output.table_files import as_arrow, write_table
from .reading import ReadOptions, for_question, open_all, questions_in
from .reading.headings import listing
from .results import Result

if TYPE_CHECKING:
    import pandas as pd

    from .inspection.report.parts import Part

Answered = Consensus | Estimates


class Questionnaire(Mapping[str, Answered], Result):
    """``result["question"]`` is that question's own result. Items are called ``<item>:<question>`` everywhere."""

    kind = "questions"

    def __init__(self, results: Mapping[str, Answered], inputs: Any = ()) -> None:
        self._results, self._inputs = dict(results), paths_among(inputs)

    def __getitem__(self, question: str) -> Answered:
        return self._results[question]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __getattr__(self, name: str) -> Any:
        hint = "" if name.startswith("_") else f": ask one question's result, as in result[{next(iter(self))!r}].{name}"
        raise AttributeError(f"a result of several questions has no {name!r}{hint}")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """By item: the ``question``, and the columns of its kind."""
        return _stacked({name: _by_item(own.labels) for name, own in self.items()})

    @cached_property
    def probabilities(self) -> pd.DataFrame | None:
        """Those of the questions that have them."""
        return _listed({name: own.probabilities for name, own in self.items()})

    @cached_property
    def workers(self) -> pd.DataFrame:
        """By worker, a row for each ``question`` that they answered."""
        return _stacked({name: own.workers for name, own in self.items()})

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The totals, and under ``questions`` each one's own summary with its ``agreement``."""
        alphas = {name: alpha if (alpha := own.agreement()) == alpha else None for name, own in self.items()}
        each: dict[str, Any] = {name: own.summary | {"agreement": alphas[name]} for name, own in self.items()}
        totals = {key: sum(own[key] for own in each.values()) for key in ("judgments", "items")}
        workers = {worker for own in self.values() for worker in own.dataset.workers.to_pylist()}
        return {"kind": self.kind, **totals, "workers": len(workers), "questions": each}

    def describe(self) -> list[str]:
        """What was read and what was run for each question, in plain lines."""
        lines = [f"There are {len(self):,} questions, each with its own classes and workers' records."]
        for name, own in self.items():
            alpha = self.summary["questions"][name]["agreement"]
            lines.append(
                f"Question {listing([name])}" + ("" if alpha is None else f", with agreement {alpha:.3f}") + ":"
            )
            lines += [f"  {line}" for line in own.describe()]
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.describe())

    def agreement(self, level: str | None = None, measure: str = "alpha", workers: Any = None) -> pd.Series:
        """By question."""
        import pandas as pd

        each = {name: own.agreement(level, measure, workers) for name, own in self.items()}
        return pd.Series(each, name=measure).rename_axis("question")

    def explain(self, item: object) -> pd.DataFrame:
        owners = [name for name in self if str(item).endswith(f":{name}")]
        if not owners:
            raise InputError(f"there is no item {item!r}: add its question, as in {f'{item}:{next(iter(self))}'!r}")
        return self[max(owners, key=len)].explain(item)

    def queue(self, count: int | None = 100, ask: int = 3) -> pd.DataFrame:
        """The questions' queues in turn, since gains of different kinds do not compare."""
        table = _stacked({name: own.queue(count, ask) for name, own in self.items()})
        return table.iloc[table.groupby("question").cumcount().to_numpy().argsort(kind="stable")[:count]]

    def evaluate(self, gold: Any) -> pd.DataFrame:
        """The scores of each question that has gold."""
        import pandas as pd

        tables = self._with_gold(gold, lambda own, key: own.evaluate(key))
        table = pd.concat(tables, names=["question", None])
        table.attrs["notes"] = [f"{name}: {note}" for name, own in tables.items() for note in own.attrs["notes"]]
        return table

    def shares(self, by: Any = None, *, gold: Any = None, **keywords: Any) -> pd.DataFrame:
        """Those of each question that has shares or a mean, or with ``gold``, of each that it speaks of."""
        fitting = Questionnaire({name: own for name, own in self.items() if own.kind not in ("pair", "span")} or self)
        if gold is None:
            tables = {name: own.shares(by, **keywords) for name, own in fitting.items()}
        else:
            tables = self._with_gold(gold, lambda own, key: own.shares(by, gold=key, **keywords), fitting)
        table = _stacked(tables).reset_index(drop=True)
        table.attrs = {"notes": [f"{name}: {note}" for name, own in tables.items() for note in own.attrs["notes"]]}
        return table

    def sample(self, count: int = 100) -> pd.DataFrame:
        """So many items of each question."""
        return _stacked({name: own.sample(count) for name, own in self.items()})

    def join(self, table: Any, **keywords: Any) -> pd.DataFrame:
        """A table of the user's own, with a row for each of its items and each question."""
        return joined(self.labels, table, keywords)

    def update(self, labels: Any = None, **keywords: Any) -> Questionnaire:
        """Each question's result, with what the sources add to it."""
        inputs = [*self._inputs, labels, *(keywords.get(role) for role in SOURCES)]
        return Questionnaire(self._results | self._extended(labels, keywords, "update"), inputs)

    def predict(self, labels: Any = None, **keywords: Any) -> Prediction:
        """Results for the items of a batch, with each question's workers held as they are."""
        each = self._extended(labels, keywords, "predict")
        labelled = _stacked({name: _by_item(own.labels) for name, own in each.items()})
        return Prediction(labelled, _listed({name: own.probabilities for name, own in each.items()}))

    def _write(self, folder: Path, format: str, soft_labels: bool) -> None:
        """The tables of all the questions, and each one's whole result under ``questions``."""
        for number, own in enumerate(self.values()):
            own.save(question_folder(folder, number), format, soft_labels and own.kind in ("label", "multi"))
        for name, table in {
            "labels": self.labels,
            "probabilities": self.probabilities,
            "workers": self.workers,
        }.items():
            if table is not None:
                write_table(folder / f"{name}.{format}", as_arrow(table))
        write_summary(folder, self.summary)
        write_questions(folder, list(self))

    def _note(self, facts: Mapping[str, Any], remarks: list[str]) -> None:
        for own in self.values():
            own._note(facts, remarks)

    def _parts(self, gold: Any) -> dict[str, Part]:
        scored = {} if gold is None else self._with_gold(gold, lambda own, key: own._parts(key))
        return {name: (scored.get(name) or own._parts(None))[""] for name, own in self.items()}

    def _with_gold(
        self, gold: Any, action: Callable[[Answered, Any], Any], among: Questionnaire | None = None
    ) -> dict[str, Any]:
        options, done = ReadOptions(suffixed=True), {}
        tables = open_all(gold, "gold", options)
        for name, own in (among or self).items():
            try:
                if key := for_question(tables, "gold", name, list(self), options):
                    done[name] = action(own, key)
            except NothingToScore:
                continue
        if not done:
            raise NothingToScore("there is no gold to score: it must name judged items whose gold the fit never saw")
        return done

    def _extended(self, labels: Any, keywords: dict[str, Any], verb: str) -> dict[str, Any]:
        model = keywords.pop("model", None)
        sources, options, _ = split_keywords(keywords)
        tables = open_all(labels, "labels", options)
        asked = questions_in(tables, options, list(self)) if tables else []
        if new := [name for name in asked if name not in self]:
            raise InputError(f"this result has no question {listing(new)}, only {listing(self)}: aggregate all afresh")
        done = {}
        for name, own, sides in each_question(list(self), sources, options):
            if name in asked or any(side is not None for side in sides.values()):
                sides = sides if self[name].kind == "label" else sides | {"features": None}
                batch = tables if name in asked else None
                done[name] = getattr(self[name], verb)(batch, model=model, **keywords | sides | {"options": own})
        if not done:
            raise InputError("there is nothing to add: give labels, gold or items for one of the questions")
        return done


def each_question(
    names: Sequence[str], sources: Mapping[str, Any], options: ReadOptions
) -> Iterator[tuple[str, ReadOptions, dict[str, Any]]]:
    """Each question, with the options that read it alone, and its part of each source beside the labels."""
    whole = {role: source for role, source in sources.items() if role == "features"}
    tables = {role: open_all(source, role, options) for role, source in sources.items() if role not in whole}
    for name in names:
        alone = replace(options, question=name, suffixed=True, among=names)
        yield name, alone, {role: for_question(own, role, name, names, alone) for role, own in tables.items()} | whole


def _by_item(labels: pd.DataFrame) -> pd.DataFrame:
    return labels.set_index("item") if "item" in labels else labels


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    # A class called 1 stays 1 beside another question's ratings.
    alike = len({str(own["label"].dtype) for own in tables.values() if "label" in own}) < 2
    each = {name: own if alike or "label" not in own else own.astype({"label": object}) for name, own in tables.items()}
    return pd.concat(each, names=["question"]).reset_index("question")


def _listed(tables: Mapping[str, pd.DataFrame | None]) -> pd.DataFrame | None:
    present = {name: own for name, own in tables.items() if own is not None}
    return _stacked(present).reset_index(drop=True) if present else None
