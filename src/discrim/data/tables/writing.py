"""Writes rows, frame by frame, as CSV, TSV, xlsx or Parquet.

The frames come one at a time, so a file may be larger than memory. They hold the user's own cells,
which must stay what they were when a spreadsheet opens them: =1+1 is not run, and 007 is not 7.
The Excel report writes its cells with the same functions.
"""

from __future__ import annotations

import math
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from discrim.base.files import PathLike, atomic_write
from discrim.base.messages import DiscrimError
from discrim.base.progress import checkpoint
from discrim.data.tables.numbers import as_text

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

ROW_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")

# Excel's own limits. It keeps 15 digits of a number, so a longer integer is written as text.
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767
_LONG_INTEGER = 1e15

# On columns of numbers, Zstandard's default of 3 takes 1.7 times as long for a file no smaller.
_ZSTD_LEVEL = 1

# A spreadsheet may take a cell that begins so for a formula.
_FORMULA_START = r"^\s*[=@+-]"
# What it would run. Numbers, and labels such as "+" or "--", are harmless.
_FORMULA = r"^\s*([=@].|[+-].*[\p{L}\d(])"
_SIGNED_NUMBER = r"^\s*[+-][$€£¥]?[\d.,\s]+([eE][+-]?\d+)?%?\s*$"
# Only text that loses nothing as a number: not 007, 3E5 or an 18-digit identifier.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+([eE][+-]?\d{1,2})?)?|-?\d[eE]-\d\d?")
# Text with a fraction that is not zero, such as 1.1 or 1.10.
_FRACTION = r"^-?\d+\.\d*[1-9]\d*$"
# The names of the result columns that hold classes begin so.
_CLASS_COLUMNS = ("predicted", "validated")


def write_rows(
    frames: Iterable[pl.DataFrame], path: PathLike, plain_numbers: Collection[str] = ()
) -> None:
    """Write frames with the same columns as one file, whole or not at all, in its ending's form.

    The columns in `plain_numbers` are known to hold only numbers, though perhaps as text. They are
    not searched for formulas, which takes as long as writing them.
    """
    ending = Path(path).suffix.lower()
    with atomic_write(path) as stream:
        if ending == ".xlsx":
            with workbook(stream) as book:
                fill_sheet(book, book.add_worksheet("predictions"), frames)
        elif ending == ".parquet":
            _write_parquet(frames, stream)
        else:
            _write_text(frames, stream, "\t" if ending == ".tsv" else ",", plain_numbers)


def common_schema(heads: Sequence[pl.DataFrame]) -> pl.Schema:
    """Return the columns of all the frames, each with a type that can hold all of its values."""
    return pl.concat([head.clear() for head in heads], how="diagonal_relaxed").schema


def aligned(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return the frame with exactly the schema's columns, so that several sources make one file.

    A column that the frame lacks is filled with nulls.
    """
    if frame.schema == schema:
        return frame
    present = {column.name: column for column in frame.get_columns()}
    columns = []
    for name, dtype in schema.items():
        if name in present:
            columns.append(present[name].cast(dtype))
        else:
            columns.append(pl.Series(name, [], dtype).clear(frame.height))
    return pl.DataFrame(columns)


def _write_text(
    frames: Iterable[pl.DataFrame], stream: BinaryIO, separator: str, plain_numbers: Collection[str]
) -> None:
    """Write the frames as delimited text in UTF-8, under one header.

    Each is written on another thread while the next is being made.
    """

    def write_header(names: list[str]) -> None:
        header = _with_formulas_escaped([pl.Series(names)], ()).transpose()
        # Without the byte-order mark, Excel reads UTF-8 in the local code page.
        header.write_csv(stream, include_header=False, include_bom=True, separator=separator)

    def write_frame(frame: pl.DataFrame) -> None:
        rows = _with_formulas_escaped(frame.get_columns(), plain_numbers)
        rows.write_csv(stream, include_header=False, separator=separator)

    writing: Future[None] | None = None
    with ThreadPoolExecutor(1, "discrim") as writer:
        for frame in frames:
            if writing is None:
                write_header(frame.columns)
            else:
                writing.result()
            writing = writer.submit(write_frame, frame)
        if writing is not None:
            writing.result()


def _with_formulas_escaped(
    columns: list[pl.Series], plain_numbers: Collection[str]
) -> pl.DataFrame:
    """Return the columns as a frame, with an apostrophe before each cell that would be run.

    An apostrophe is the one mark of text that a CSV cell can carry. Every column that is not
    numeric comes back as text.
    """
    text_columns = [
        index
        for index, column in enumerate(columns)
        if not column.dtype.is_numeric()
        and not (column.dtype == pl.String and column.name in plain_numbers)
    ]
    # As one long column, since a call on each of a wide table's columns would take far longer.
    cells = pl.concat([as_text(columns[index]) for index in text_columns])
    formulas = _formula_indices(cells)
    if len(formulas):
        cells = cells.scatter(formulas, "'" + cells.gather(formulas))
    n_rows = len(columns[0])
    escaped = list(columns)
    for position, index in enumerate(text_columns):
        if len(formulas) or columns[index].dtype != pl.String:
            escaped[index] = cells.slice(position * n_rows, n_rows).alias(columns[index].name)
    return pl.DataFrame(escaped)


def _formula_indices(cells: pl.Series) -> pl.Series:
    """Return the indices of the text cells that a spreadsheet would run."""
    # Two quick tests leave few cells for the slow ones.
    suspects = cells.str.contains(_FORMULA_START).arg_true()
    suspects = suspects.filter(cells.gather(suspects).cast(pl.Float64, strict=False).is_null())
    texts = cells.gather(suspects)
    return suspects.filter(texts.str.contains(_FORMULA) & ~texts.str.contains(_SIGNED_NUMBER))


def _write_parquet(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """Write the frames as Parquet, letting polars ask for one at a time."""
    from polars.io.plugins import register_io_source

    remaining = iter(frames)
    first = next(remaining)
    # Polars would wrap an error in making a frame beyond recognition, so it is kept for later.
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        yield first
        try:
            yield from remaining
        except BaseException as error:
            failures.append(error)

    try:
        rows = register_io_source(source, schema=first.schema)
        rows.sink_parquet(stream, compression="zstd", compression_level=_ZSTD_LEVEL)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from error
    if failures:
        raise failures[0]


def check_sheet_size(rows: int, columns: int) -> None:
    """Refuse a table that does not fit in an Excel sheet. `rows` does not count the header."""
    if rows >= SHEET_ROWS or columns > SHEET_COLUMNS:
        raise DiscrimError("too_large_for_sheet", rows=rows, columns=columns)


@contextmanager
def workbook(stream: BinaryIO) -> Iterator[Workbook]:
    """Yield an empty XlsxWriter workbook, and write it to `stream` once the block has ended.

    Rows must be written in order: to save memory, each is flushed as the next begins.
    """
    import xlsxwriter

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(
            stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error  # The OSError that it wraps.


def write_cell(
    sheet: Worksheet, row: int, column: int, value: object, style: Format | None = None
) -> None:
    """Write a value by its type, so that text is never taken for a formula, a link or markup.

    None and NaN leave the cell blank. Infinities, and integers too long for Excel, become text.
    """
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int) and abs(value) < _LONG_INTEGER
    ):
        sheet.write_number(row, column, value, style)
    elif value is None or value != value:  # Only NaN differs from itself.
        sheet.write_blank(row, column, None, style)
    else:
        _write_text_cell(sheet, row, column, str(value), style)


def _write_text_cell(
    sheet: Worksheet, row: int, column: int, text: str, style: Format | None
) -> None:
    if len(text) > _CELL_CHARACTERS:
        raise DiscrimError("too_long_for_cell", text=text[:20], most=_CELL_CHARACTERS)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for rich-text markup. In fragments, it is escaped.
        styles = [style] if style else []
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *styles)
    else:
        sheet.write_string(row, column, text, style)


def fill_sheet(
    book: Workbook,
    sheet: Worksheet,
    frames: Iterable[pl.DataFrame],
    headings: Mapping[str, str] | None = None,
) -> None:
    """Write frames with the same columns into an empty sheet, under one header.

    `headings` are shown in place of those columns' names. Text that is a plain number becomes a
    number, except in a column of labels.
    """
    row = 0
    label_columns: set[int] = set()
    for frame in frames:
        check_sheet_size(row + frame.height - 1, frame.width)
        if row == 0:
            _write_sheet_header(book, sheet, frame.columns, headings or {})
            row = 1
        for column, cells in enumerate(frame.get_columns()):
            if _holds_labels(cells):
                label_columns.add(column)
        for values in frame.iter_rows():
            checkpoint()
            for column, value in enumerate(values):
                written = value if column in label_columns else _number_if_plain(value)
                write_cell(sheet, row, column, written)
            row += 1


def _write_sheet_header(
    book: Workbook, sheet: Worksheet, names: Sequence[str], headings: Mapping[str, str]
) -> None:
    """Write a bold first row that stays in view, and fit each column's width to its name."""
    bold = book.add_format({"bold": True, "bottom": 1})
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(names):
        width = len(name.encode()) + 2  # Counting bytes leaves room for wide characters.
        sheet.set_column(column, column, min(max(width, 10), 40))
        write_cell(sheet, 0, column, headings.get(name, name), bold)


def _holds_labels(cells: pl.Series) -> bool:
    """Tell whether a column's text must stay text, even where it looks like numbers.

    That is so for classes with fractions, and for texts such as 1.1 and 1.10 that would merge.
    """
    if cells.dtype != pl.String:
        return False
    fractions = cells.filter(cells.str.contains(_FRACTION)).unique()
    if len(fractions) > 0 and cells.name.startswith(_CLASS_COLUMNS):
        return True
    return fractions.cast(pl.Float64, strict=False).n_unique() < len(fractions)


def _number_if_plain(value: object) -> object:
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        return float(value)
    return value
