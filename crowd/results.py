"""What results of every kind do alike: their folder, and their report."""

from __future__ import annotations

from abc import abstractmethod
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factorgraph.partitions import here, total

from .inspection.summary import write_summary
from .output.folder import write_folder, write_page
from .output.saved_fit import write_fit
from .output.table_files import as_arrow, check_format, join_tables, write_table

if TYPE_CHECKING:
    from .inspection.report.parts import Part

BY_ITEM = ("labels", "probabilities", "soft_labels")


class Result:
    _inputs: list[Path]

    @abstractmethod
    def _parts(self, gold: Any) -> Mapping[str, Part]:
        """What the report says of each question, or under no name, of the only one."""

    @abstractmethod
    def _write(self, folder: Path, format: str, soft_labels: bool) -> None:
        """Write its files into an empty folder."""

    @abstractmethod
    def _note(self, facts: Mapping[str, Any], remarks: list[str]) -> None:
        """Add to a summary that has not been made yet."""

    def save(self, folder: str | PathLike[str], format: str = "csv", soft_labels: bool = False) -> None:
        """Write the tables as "csv" or "parquet", the summary and the fit. An earlier result is replaced whole."""
        check_format(format)
        with write_folder(Path(folder), self._inputs) as new:
            self._write(new, format, soft_labels)

    def page(self, gold: Any = None) -> str:
        """The HTML that ``report`` writes."""
        from .inspection.report import render

        return render(self._parts(gold))

    def report(self, path: str | PathLike[str], gold: Any = None) -> None:
        """Write one self-contained HTML page. With ``gold``, it scores the result too."""
        write_page(Path(path).expanduser(), self.page(gold))


class OneQuestion(Result):
    fit: Any
    review: Any
    summary: Any
    soft_labels: Any

    @abstractmethod
    def _tables(self) -> dict[str, Any]:
        """Its files by name, each a table or batches that are made as they are written."""

    def _note(self, facts: Mapping[str, Any], remarks: list[str]) -> None:
        self.fit = replace(self.fit, facts={**self.fit.facts, **facts}, remarks=[*self.fit.remarks, *remarks])
        self.review.fit = self.fit

    def _write(self, folder: Path, format: str, soft_labels: bool) -> None:
        """Each partition writes its own items. The first also writes what all have alike, and joins the pieces."""
        tables, summary = (
            self._tables() | ({"soft_labels": as_arrow(self.soft_labels)} if soft_labels else {}),
            self.summary,
        )
        by_item = {name: tables.pop(name) for name in BY_ITEM if name in tables}
        pieces = {
            name: [folder / f"{name}{f'.{n}' * bool(n)}.{format}" for n in range(here().count)] for name in by_item
        }
        number, count = here().number, here().count
        with ThreadPoolExecutor(1) as pool:
            # The items' files are mostly formatting, and the workers' mostly arithmetic, so they overlap well.
            written = [pool.submit(write_table, pieces[name][number], table) for name, table in by_item.items()]
            write_fit(folder, self.fit, number, count)
            for name, table in tables.items():
                if number == 0:
                    write_table(folder / f"{name}.{format}", table)
                else:
                    deque(table, 0)
            for future in written:
                future.result()
        # This waits until every piece is there.
        total(0)
        if number == 0:
            for own in pieces.values():
                join_tables(own)
            write_summary(folder, summary)
