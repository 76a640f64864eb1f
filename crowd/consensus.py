"""The result of aggregating: labels, probabilities and workers, to inspect, save and carry on from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from factorgraph.models import Calibrated
from factorgraph.posterior import Posterior

from .errors import InputError
from .estimates import Prediction
from .inspection import result_tables
from .inspection.inspector import Inspector
from .job import Choice, fit_model, with_inputs
from .keywords import arrow_threads, settings_of, split_keywords
from .kinds import kind_of
from .methods.catalogue import model_named
from .methods.fit import Fit
from .output.folder import paths_among
from .reading import read_batch
from .results import OneQuestion

if TYPE_CHECKING:
    from .inspection.plots import Plots
    from .inspection.report.parts import Part


class Consensus(Inspector, OneQuestion):
    """What ``aggregate()`` and ``load()`` return for labels."""

    kind = "label"

    def __init__(self, fit: Fit, model: Choice | None = None, inputs: Any = ()) -> None:
        super().__init__(kind_of(fit.open).Review(fit))
        self.dataset, self.fit, self._model = fit.data.read, fit, model
        self._inputs = paths_among(inputs)

    @property
    def posterior(self) -> Posterior | None:
        """The engine's posterior for the model's graph, or for the last that ``auto`` ran. It is not saved."""
        return self.fit.posterior

    @property
    def plot(self) -> Plots:
        """Pictures, each of which returns its matplotlib axes."""
        from .inspection.plots import Plots

        return Plots(self)

    def update(self, labels: Any = None, *, model: Choice | None = None, **keywords: Any) -> Consensus:
        """A new result with more judgments, gold or texts, fitted from this one. A known judgment counts once.

        It takes the keywords of ``aggregate()``. Settings left out stay as they were; column names must be given again.
        """
        return self._extended(labels, model, keywords, held=False)[0]

    def predict(self, labels: Any = None, *, model: Choice | None = None, **keywords: Any) -> Prediction:
        """Labels for the items of a batch, with the workers held as they are. It takes the keywords of ``update``."""
        whole, names = self._extended(labels, model, keywords, held=True)
        items = whole._items_among(names)
        probabilities = whole.probabilities[whole.probabilities["item"].isin(items)].reset_index(drop=True)
        return Prediction(whole.labels[whole.labels.index.isin(items)], probabilities)

    def _tables(self) -> dict[str, Any]:
        return {name: batches(self.review) for name, batches in result_tables.FILES.items()}

    def _parts(self, gold: Any) -> dict[str, Part]:
        from .inspection.report.labels import part

        return {"": part(self, gold)}

    def _extended(
        self, labels: Any, model: Choice | None, keywords: dict[str, Any], held: bool
    ) -> tuple[Consensus, list[pa.Array]]:
        before, chosen = self.fit.recipe, model or self._model
        if chosen is None and not before.built_in:
            raise InputError(f"the model {before.model} cannot be made again from a saved folder: pass it as model=")
        if chosen is None:
            chosen = model_named(Calibrated(before.model) if before.calibrated else before.model, dict(before.settings))
        chosen = model_named(chosen)
        sources, options, running = split_keywords(keywords)
        if options.kind not in (None, self.kind):
            raise InputError(f"this result is of the kind {self.kind}: aggregate the kind {options.kind} apart")
        settings = settings_of(running, before)
        with arrow_threads(settings.n_jobs):
            dataset, names = read_batch(labels, **sources, options=options, onto=self.dataset)
            fit = with_inputs(
                fit_model(dataset, chosen, settings, self.fit, held), [labels, *sources.values()], self.fit
            )
        return Consensus(fit, chosen, [*self._inputs, labels, *sources.values()]), names
