"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from discrim.messages import DiscrimError, notice
from discrim.tables.header import SEARCHED_ROWS, find_header, row_naming
from discrim.tables.numbers import find_notation
from discrim.tables.table import Layout, Table, column_names, frame_pieces, head_rows

MOST_UNPACKED_BYTES = 1 << 30
MOST_SHEET_CELLS = 100_000_000


def read_workbook(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    try:
        _check_size(path, name)
        reader = fastexcel.read_excel(path)
        sheet, text = _choose_sheet(reader, name, layout, names)
        numbers = reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise DiscrimError("unreadable", path=name, kind=path.suffix.lstrip(".").lower()) from error
    # Text shows every cell but rounds numbers to nine decimals; those it rounds are written anew.
    words, values = pl.concat(text.get_columns()), pl.concat(numbers.get_columns())
    rounded = (words.cast(pl.Float64, strict=False) != values).fill_null(False)
    cells = values.cast(pl.String).zip_with(rounded, words) if rounded.any() else words
    exact = pl.DataFrame(
        {
            column: cells.slice(at * text.height, text.height)
            for at, column in enumerate(text.columns)
        }
    )

    grid = exact.head(head_rows(exact.width) + (layout.header_row or SEARCHED_ROWS)).rows()
    header, skipped = find_header(grid, names, layout, name)
    columns, unnamed = column_names(header, layout)
    body = exact.slice(skipped)
    body.columns = columns
    head = body.head(head_rows(body.width))
    notation = find_notation(head, skipped + 1, layout.decimal, None)
    others = [other for other in reader.sheet_names if other != sheet]
    return Table(
        name,
        head,
        frame_pieces(body, name, skipped + 1, notation),
        unnamed,
        replace(layout, sheet=sheet, header_row=skipped or None),
        reader.sheet_names,
        [path],
        notices=[notice("other_sheets", sheet=sheet, others=others)]
        if others and not layout.sheet
        else [],
    )


def _choose_sheet(
    reader: fastexcel.ExcelReader, name: str, layout: Layout, names: Sequence[str]
) -> tuple[str, pl.DataFrame]:
    """The sheet asked for, or the first visible one that has the columns, or any cells."""
    sheets = reader.sheet_names
    if layout.sheet is not None:
        by_number = {str(at + 1): sheet for at, sheet in enumerate(sheets)}
        chosen = layout.sheet if layout.sheet in sheets else by_number.get(layout.sheet)
        if chosen is None:
            raise DiscrimError("no_sheet", option="sheet", sheet=layout.sheet, sheets=sheets)
        sheets = [chosen]
    fallback = None
    for sheet in sheets:
        loaded = reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
        text = loaded.to_polars()
        if text.is_empty() or (loaded.visible != "visible" and layout.sheet is None):
            continue
        if row_naming(text.head(SEARCHED_ROWS).rows(), names) is not None:
            return sheet, text
        if fallback is None or (fallback[1].width < 2 <= text.width):
            fallback = sheet, text
    if fallback is None:
        raise DiscrimError("empty_table", path=name)
    return fallback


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
