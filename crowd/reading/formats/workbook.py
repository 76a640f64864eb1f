"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

from ...errors import InputError
from .. import headings
from ..table import HEAD_ROWS, Table, from_columns, split_header
from ..typed_values import cell_text


def open_workbook(path: Path, role: str, header: bool | None, sheet: str | None) -> Table:
    """The sheet that was asked for, or is named after its role, or is the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        titles = [title for title in book.sheet_names if title.strip().casefold() == (sheet or role).casefold()]
        if sheet and not titles:
            raise InputError(f"{path}: no sheet {sheet!r} among {headings.listing(book.sheet_names)}: check --sheet")
        visible = [own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible]
        titles = [title for title in titles if sheet or role != "labels" or title in visible]
        titles = titles or visible or book.sheet_names
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except CalamineError as error:
        raise InputError(f"{path} is not a whole, unprotected workbook ({error}): save it again") from None
    tables = {title: _table(f"{path}, sheet {title!r}", rows, header) for title, rows in sheets.items()}
    filled = [title for title in tables if tables[title].header]
    chosen = [title for title in filled if len(tables[title].others()) > 1] or filled or list(tables)[:1]
    if len(chosen) > 1:
        way_out = "choose one with --sheet" if role == "labels" else f"name the one to read {role!r}"
        raise InputError(f"{path}: several sheets hold a table ({headings.listing(chosen)}): {way_out}")
    return tables[chosen[0]]


def _table(name: str, rows: list[list[Any]], header: bool | None) -> Table:
    cells, skipped = split_header([list(map(cell_text, row)) for row in rows[:HEAD_ROWS]], header)
    return from_columns(name, cells, lambda column: [row[column] for row in rows[skipped:]], skipped + 1)
