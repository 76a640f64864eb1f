"""The result of aggregating: labels, probabilities and workers, to inspect, save and carry on from."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from factorgraph.models import Calibrated
from factorgraph.posterior import Posterior

from .errors import InputError
from .estimates import Prediction
from .inspection import result_tables
from .inspection.inspector import Inspector
from .inspection.summary import write_summary
from .job import Choice, fit_model
from .keywords import arrow_threads, settings_of, split_keywords
from .kinds import kind_of
from .methods.catalogue import model_named
from .methods.fit import Fit
from .output.folder import paths_among, write_folder
from .output.saved_fit import write_fit
from .output.table_files import check_format, write_table
from .reading import read_batch

if TYPE_CHECKING:
    from .inspection.plots import Plots


class Consensus(Inspector):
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

    def save(self, folder: str | PathLike[str], format: str = "csv") -> None:
        """Write the tables as "csv" or "parquet", the summary and the fit. An earlier result is replaced whole."""
        check_format(format)
        with write_folder(Path(folder), self._inputs) as new:
            for name, batches in result_tables.FILES.items():
                write_table(new / f"{name}.{format}", batches(self.review))
            write_summary(new, self.summary)
            write_fit(new, self.fit)

    def page(self, gold: Any = None) -> str:
        """The HTML that ``report`` writes."""
        from .inspection.report import render

        return render(self, gold)

    def report(self, path: str | PathLike[str], gold: Any = None) -> None:
        """Write one self-contained HTML page. With ``gold``, it scores the result too."""
        from .inspection.report import write_page

        write_page(Path(path), self.page(gold))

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
        fit = fit_model(dataset, chosen, settings, self.fit, held)
        return Consensus(fit, chosen, [*self._inputs, labels, *sources.values()]), names
