"""What results of every kind do alike: their report, and their folder."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .inspection.summary import write_summary
from .output.folder import write_folder, write_page
from .output.saved_fit import write_fit
from .output.table_files import as_arrow, check_format, write_table

if TYPE_CHECKING:
    from .inspection.report.parts import Part


class Reported:
    @abstractmethod
    def _parts(self, gold: Any) -> Mapping[str, Part]:
        """What the report says of each question, or under no name, of the only one."""

    def page(self, gold: Any = None) -> str:
        """The HTML that ``report`` writes."""
        from .inspection.report import render

        return render(self._parts(gold))

    def report(self, path: str | PathLike[str], gold: Any = None) -> None:
        """Write one self-contained HTML page. With ``gold``, it scores the result too."""
        write_page(Path(path).expanduser(), self.page(gold))


def save(result: Any, tables: Mapping[str, Any], folder: str | PathLike[str], format: str, soft_labels: bool) -> None:
    """Write one question's ``tables``, its summary and its fit."""
    check_format(format)
    tables = {**tables, **({"soft_labels": as_arrow(result.soft_labels)} if soft_labels else {})}
    with write_folder(Path(folder), result._inputs) as new:
        for name, table in tables.items():
            write_table(new / f"{name}.{format}", table)
        write_summary(new, result.summary)
        write_fit(new, result.fit)
