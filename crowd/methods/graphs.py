"""Any graph model as a method."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorgraph.factors import times
from factorgraph.models import Crowd, Model
from factorgraph.models.one_sided import graph_with_rules, rule_weights, ruled
from factorgraph.partitions import total
from factorgraph.posterior import Posterior

from ..data.arrow import positions, strings
from .findings import rule_findings
from .fit import Fit
from .many_classes import truth_of
from .method import Method
from .runner import Runner, worker_latents

COMPLETE_CELLS = 10_000_000
"""Beyond this many cells in all, workers' confusion matrices are not kept or listed whole."""


@dataclass(frozen=True)
class GraphModel(Method):
    model: Model

    @property
    def screens(self) -> bool:  # type: ignore[override]
        return self.model.screened

    def merges(self, is_open: bool) -> bool:
        return self.model.open_answers

    def infer(self, runner: Runner) -> Fit:
        model, crowd, data, words = self.model, runner.crowd, runner.data, None
        rules = np.zeros((crowd.n_workers, 2, 0))
        if model.screened and not data.coding.open:
            rules = rule_weights(runner.crowd.basis or runner.crowd)
        if model.vocabulary is not None and data.kept.text is not None:
            from ..text.tokens import words_of

            known = strings(runner.earlier.words) if runner.earlier and runner.earlier.words else None
            tokens, vocabulary = words_of(data.kept.text, model.vocabulary, known if runner.held else None)
            crowd, words = replace(crowd, words=tokens), vocabulary.to_pylist()
            if known is not None:
                runner.places["word"] = positions(known, vocabulary)
        crowd, start = ruled(model, crowd, rules)
        posterior = runner.run("model", graph_with_rules(model, crowd), start)
        truth = truth_of(model, crowd, posterior)
        remarks, facts = rule_findings(data.kept, rules)
        return runner.result(
            truth if model.several_truths else data.shaped(truth),
            posterior,
            remarks=[*model.remarks(crowd), *remarks],
            facts=facts,
            several_truths=model.several_truths,
            words=words,
            **for_inspection(crowd, posterior),
        )


def for_inspection(crowd: Crowd, posterior: Posterior) -> dict[str, Any]:
    """The fields of a fit that inspection can use, found by the plates that tables and latents are on."""
    found: dict[str, Any] = {"evidence": {} if crowd.evidence is None else {"one-sided sources": crowd.evidence}}
    for table in posterior.graph.tables.values():
        plates = tuple(plate.name for plate in (*table.per, table.over))
        # A learned prior is strong so as to find the truth, and would hide how a worker really differs.
        fixed = posterior[table].prior is table.prior
        if plates == ("worker", "class", "class") and fixed and crowd.n_workers * crowd.n_labels**2 <= COMPLETE_CELLS:
            found["confusion"] = posterior[table].pseudo_counts
        if plates == ("class", "word") and crowd.words is not None:
            from ..text.tokens import bags

            found["word_counts"] = posterior[table].pseudo_counts
            weight = posterior[table].stored.sum() / max(total(len(crowd.words.item)), 1)
            logs = times(bags(crowd.words, crowd.n_items), np.log(posterior[table].mean().T))
            found["evidence"]["text"] = weight * logs
    for latent in worker_latents(posterior):
        found["groups"] = posterior[latent].probabilities
    return found
