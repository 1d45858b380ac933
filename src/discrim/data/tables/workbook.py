"""Reads spreadsheets (xlsx, xls, ods and their kin) with the library calamine.

One sheet is chosen, and its cells become text, so that they are read as those of a CSV file are.
"""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from discrim.base.messages import DiscrimError, notice
from discrim.base.progress import checkpoint
from discrim.data.tables.grid import sheet_table
from discrim.data.tables.header import (
    SEARCHED_ROWS,
    Grid,
    find_naming_row,
    first_full_row,
    has_samples_in_columns,
)
from discrim.data.tables.table import Table
from discrim.request.layout import Layout

# A sheet is read whole into memory, and a small zipped file can hold a huge one. These limits, of
# 1 GB and of the cells in a sheet's extent, refuse it before memory runs out.
MOST_UNPACKED_BYTES = 1 << 30
MOST_SHEET_CELLS = 50_000_000

# A sheet's XML states its extent near the beginning, within so many bytes.
_SHEET_OPENING_BYTES = 4096
_SHEET_MEMBER = re.compile(r"xl/worksheets/[^/]+\.xml")
# Both capture a cell's column letters and its row number.
_STATED_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><')


@dataclass(frozen=True)
class _Sheet:
    """A sheet's cells as text, from A1 on."""

    name: str | None  # None if the workbook has no sheet with anything in it.
    cells: pl.DataFrame
    fraction_columns: Sequence[int]  # The columns that store a number with a fraction.


def read_workbook(
    path: Path, name: str, layout: Layout, expected: Sequence[str], ending: str
) -> Table:
    """Return the table in the sheet that the user named, or else in the likeliest visible one.

    `ending` is the workbook's kind, from `file_kind`.
    """
    knows_merges = ending != ".ods"  # The reader knows of no merged cells in OpenDocument.
    try:
        _check_size(path, name)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            all_sheets = _worksheet_names(book)
            candidates = _candidate_sheets(book, all_sheets, layout.sheet)
            sheet = _choose_sheet(book, candidates, expected, knows_merges)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DiscrimError("unreadable", path=name, kind=ending[1:]) from error
    except OverflowError as error:
        raise DiscrimError("date_out_of_range", path=name) from error

    sheet_layout = replace(layout, sheet=sheet.name)
    table = sheet_table(sheet.cells, name, sheet_layout, expected, sheet.fraction_columns)
    notices = list(table.notices)
    other_sheets = [other for other in all_sheets if other != sheet.name]
    if other_sheets and not layout.sheet:
        notices.insert(0, notice("other_sheets", sheet=sheet.name, others=other_sheets))
    return replace(table, sheets=all_sheets, notices=notices)


def sheet_names(path: Path, name: str) -> list[str]:
    """Return the names of a workbook's sheets, even if none of them holds a table.

    A file that is no workbook, or is too large a one, has none.
    """
    try:
        _check_size(path, name)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            return _worksheet_names(book)
    except (CalamineError, zipfile.BadZipFile, DiscrimError):
        return []


def _worksheet_names(book: CalamineWorkbook) -> list[str]:
    """Return the names of the sheets that hold cells, unlike those of charts and macros."""
    return [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


def _candidate_sheets(book: CalamineWorkbook, sheets: list[str], given: str | None) -> list[str]:
    """Return the sheet that the user gave, by name or by number from 1, or else all the visible."""
    if given is None:
        return [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.name in sheets
        ]
    if given in sheets:
        return [given]
    for number, sheet_name in enumerate(sheets, 1):
        if given == str(number):
            return [sheet_name]
    raise DiscrimError("no_sheet", option="sheet", sheet=given, sheets=sheets)


def _choose_sheet(
    book: CalamineWorkbook, candidates: list[str], expected: Sequence[str], knows_merges: bool
) -> _Sheet:
    """Return the first sheet whose header has an expected column, or else the likeliest sheet.

    A sheet scores a point each for having any cells, for holding a table, and for having an
    expected name somewhere. If no column is expected, the first that holds a table is taken.
    """
    best_sheet = _Sheet(None, pl.DataFrame(), ())
    best_score = 0
    for sheet_name in candidates:
        stored = book.get_sheet_by_name(sheet_name, load_merged_cells=knows_merges)
        sheet = _read_sheet(stored, knows_merges)
        grid = sheet.cells.head(SEARCHED_ROWS).rows()
        first_full = first_full_row(grid)
        if first_full is None:
            continue
        naming_row = find_naming_row(grid, expected)
        has_name = naming_row is not None
        if naming_row is not None and naming_row <= first_full:
            return sheet
        if has_name and has_samples_in_columns(grid, expected):
            return sheet
        has_table = _has_table_at(grid, first_full)
        if has_table and not expected:
            return sheet
        score = 1 + int(has_table) + int(has_name)
        if score > best_score:
            best_sheet = sheet
            best_score = score
    return best_sheet


def _has_table_at(grid: Grid, row: int) -> bool:
    """Tell whether a row has several cells and something under it, as a cover sheet's may not."""
    n_cells = sum(cell is not None for cell in grid[row])
    return n_cells > 1 and any(map(any, grid[row + 1 :]))


def _read_sheet(sheet: CalamineSheet, knows_merges: bool) -> _Sheet:
    """Return a sheet's cells as text. A cell merged down a column counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    if knows_merges:
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = rows[top][left]
    columns = []
    fraction_columns = []
    n_columns = len(rows[0]) if rows else 0
    for index in range(n_columns):
        checkpoint()
        cells = [row[index] for row in rows]
        columns.append(pl.Series(str(index), list(map(_cell_text, cells)), pl.String))
        if any(isinstance(cell, float) and cell % 1 for cell in cells):
            fraction_columns.append(index)
    return _Sheet(sheet.name, pl.DataFrame(columns), fraction_columns)


def _cell_text(cell: object) -> str | None:
    """Return a cell as a spreadsheet would write it to CSV, but with every digit of a number."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if cell is None:
        return None
    if isinstance(cell, CellError):
        return cell.value
    return str(cell)


def _check_size(path: Path, name: str) -> None:
    """Refuse a zipped workbook that would exhaust memory when it is read."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise DiscrimError("workbook_too_large", path=name, most=MOST_UNPACKED_BYTES >> 20)
        for member in filter(_SHEET_MEMBER.fullmatch, archive.namelist()):
            with archive.open(member) as sheet_xml:
                if _has_too_many_cells(sheet_xml):
                    raise DiscrimError("sheet_too_large", path=name, most=MOST_SHEET_CELLS)


def _has_too_many_cells(sheet_xml: IO[bytes]) -> bool:
    """Tell whether the rectangle that holds a sheet's filled cells is past the limit.

    The reader allocates that whole rectangle, so one remote cell can exhaust memory.
    """
    opening = sheet_xml.read(_SHEET_OPENING_BYTES)
    if _area(_STATED_LAST_CELL.findall(opening)) <= MOST_SHEET_CELLS:
        return False
    # The stated extent also counts cells that are only formatted, so the filled ones decide.
    return _area(_FILLED_CELL.findall(opening + sheet_xml.read())) > MOST_SHEET_CELLS


def _area(references: Sequence[tuple[bytes, bytes]]) -> int:
    """Return the size of the rectangle from A1 that holds cells given as (letters, row number)."""
    columns = {letters for letters, _ in references}
    n_columns = max(map(_column_number, columns), default=0)
    n_rows = max((int(row) for _, row in references), default=0)
    return n_columns * n_rows


def _column_number(letters: bytes) -> int:
    """Return 1 for A, 26 for Z, 27 for AA, and so on."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
