"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from discrim.base.messages import DiscrimError, notice
from discrim.base.progress import checkpoint
from discrim.data.tables.grid import grid_table
from discrim.data.tables.header import (
    SEARCHED_ROWS,
    first_full_row,
    has_samples_in_columns,
    row_naming,
)
from discrim.data.tables.table import Table
from discrim.request.layout import Layout

MOST_UNPACKED_BYTES = 1 << 30
MOST_SHEET_CELLS = 50_000_000


def read_workbook(
    path: Path, name: str, layout: Layout, names: Sequence[str], ending: str
) -> Table:
    try:
        _check_size(path, name)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheets = _sheets(book)
            # The reader knows of no merged cells in OpenDocument.
            sheet = _choose_sheet(book, _candidates(book, sheets, layout), names, ending != ".ods")
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DiscrimError("unreadable", path=name, kind=ending[1:]) from error
    except OverflowError as error:
        raise DiscrimError("date_out_of_range", path=name) from error
    table = grid_table(sheet.cells, name, replace(layout, sheet=sheet.name), names, sheet.fractions)
    others = [other for other in sheets if other != sheet.name and not layout.sheet]
    notices = [notice("other_sheets", sheet=sheet.name, others=others)] if others else []
    return replace(table, sheets=sheets, notices=[*notices, *table.notices])


def sheet_names(path: Path, name: str) -> list[str]:
    """Even if none of them holds a table. A file that is no workbook has none."""
    try:
        _check_size(path, name)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            return _sheets(book)
    except (CalamineError, zipfile.BadZipFile, DiscrimError):
        return []


def _sheets(book: CalamineWorkbook) -> list[str]:
    return [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]


@dataclass(frozen=True)
class _Sheet:
    name: str | None
    cells: pl.DataFrame
    fractions: Sequence[int]  # The places of columns that hold true numbers with a fraction.


def _candidates(book: CalamineWorkbook, sheets: list[str], layout: Layout) -> list[str]:
    if layout.sheet is None:
        shown = SheetVisibleEnum.Visible
        return [
            each.name
            for each in book.sheets_metadata
            if each.visible == shown and each.name in sheets
        ]
    by_number = {str(at + 1): sheet for at, sheet in enumerate(sheets)}
    if (chosen := layout.sheet if layout.sheet in sheets else by_number.get(layout.sheet)) is None:
        raise DiscrimError("no_sheet", option="sheet", sheet=layout.sheet, sheets=sheets)
    return [chosen]


def _choose_sheet(
    book: CalamineWorkbook, sheets: list[str], names: Sequence[str], merges: bool
) -> _Sheet:
    """The first sheet whose header has the columns, or else the likeliest."""
    best, best_merit = _Sheet(None, pl.DataFrame(), ()), 0
    for name in sheets:
        sheet = _cells(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
        grid = sheet.cells.head(SEARCHED_ROWS).rows()
        named, full = row_naming(grid, names), first_full_row(grid)
        if full is None:
            continue
        # A cover may have one full row, with nothing under it.
        wide = sum(cell is not None for cell in grid[full]) > 1 and any(map(any, grid[full + 1 :]))
        headed = named is not None and (named <= full or has_samples_in_columns(grid, names))
        if headed or (wide and not names):
            return sheet
        if (merit := 1 + wide + (named is not None)) > best_merit:
            best, best_merit = sheet, merit
    return best


def _cells(sheet: Any, merges: bool) -> _Sheet:
    """Every cell as text, from A1 on. A cell merged down a column counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    columns, fractions = [], []
    for at in range(len(rows[0]) if rows else 0):
        checkpoint()
        columns.append(pl.Series(str(at), [_text(row[at]) for row in rows], pl.String))
        if any(isinstance(row[at], float) and row[at] % 1 for row in rows):
            fractions.append(at)
    return _Sheet(sheet.name, pl.DataFrame(columns), fractions)


def _text(cell: object) -> str | None:
    """As a spreadsheet would write it to CSV, but with every digit of a number."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    return None if cell is None else cell.value if isinstance(cell, CellError) else str(cell)


def _check_size(path: Path, name: str) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise DiscrimError("workbook_too_large", path=name, most=MOST_UNPACKED_BYTES >> 20)
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                with archive.open(member) as stream:
                    opening = stream.read(4096)
                    # The reader allocates a sheet's whole rectangle, so one remote cell can
                    # exhaust memory. The stated extent also counts cells that are only formatted.
                    if (
                        _area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', opening))
                        > MOST_SHEET_CELLS
                    ):
                        filled = re.findall(
                            rb'<c r="([A-Z]+)(\d+)"[^>/]*><', opening + stream.read()
                        )
                        if _area(filled) > MOST_SHEET_CELLS:
                            raise DiscrimError("sheet_too_large", path=name, most=MOST_SHEET_CELLS)


def _area(references: Sequence[tuple[bytes, bytes]]) -> int:
    letters = max(
        (column for column, _ in references), key=lambda column: (len(column), column), default=b""
    )
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in references), default=0)
