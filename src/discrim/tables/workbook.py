"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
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

from discrim.messages import DiscrimError, notice
from discrim.runtime.progress import checkpoint
from discrim.tables.header import SEARCHED_ROWS, find_header, first_full_row, row_naming
from discrim.tables.layout import Layout
from discrim.tables.numbers import find_notation
from discrim.tables.table import Table, column_names, frame_pieces, head_rows

MOST_UNPACKED_BYTES = 1 << 30
MOST_SHEET_CELLS = 50_000_000


def read_workbook(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    try:
        _check_size(path, name)
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
            ]
            # The reader knows of no merged cells in OpenDocument.
            merges = path.suffix.lower() != ".ods"
            sheet, cells = _choose_sheet(book, _candidates(book, sheets, layout), names, merges)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DiscrimError("unreadable", path=name, kind=path.suffix[1:].lower()) from error
    grid = cells.head(head_rows(cells.width) + (layout.header_row or SEARCHED_ROWS)).rows()
    header, skipped = find_header(grid, names, layout, name)
    columns, unnamed = column_names(header, layout)
    body = cells.slice(skipped)
    body.columns = columns
    head = body.head(head_rows(body.width))
    notation = find_notation(head, skipped + 1, layout.decimal, None)
    others = [other for other in sheets if other != sheet and not layout.sheet]
    return Table(
        name,
        head,
        frame_pieces(body, name, skipped + 1, notation),
        unnamed,
        replace(layout, sheet=sheet, header_row=skipped or None),
        sheets,
        [path],
        notices=[notice("other_sheets", sheet=sheet, others=others)] if others else [],
    )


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
) -> tuple[str | None, pl.DataFrame]:
    """The first sheet whose header has the columns, or else the likeliest."""
    best: tuple[str | None, pl.DataFrame] = None, pl.DataFrame()
    best_merit = 0
    for sheet in sheets:
        cells = _cells(book.get_sheet_by_name(sheet, load_merged_cells=merges), merges)
        grid = cells.head(SEARCHED_ROWS).rows()
        named, full = row_naming(grid, names), first_full_row(grid)
        if full is None:
            continue
        wide = sum(cell is not None for cell in grid[full]) > 1
        if (wide and not names) or (named is not None and named <= full):
            return sheet, cells
        if (merit := 1 + wide + (named is not None)) > best_merit:
            best, best_merit = (sheet, cells), merit
    return best


def _cells(sheet: Any, merges: bool) -> pl.DataFrame:
    """Every cell as text, from A1 on. A cell merged down a column counts in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    columns = []
    for at in range(len(rows[0]) if rows else 0):
        checkpoint()
        columns.append(pl.Series(str(at), [_text(row[at]) for row in rows], pl.String))
    return pl.DataFrame(columns)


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
