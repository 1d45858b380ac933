"""Writes rows, frame by frame, as CSV, xlsx or Parquet. Text stays text in a spreadsheet."""

import io
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from discrim.base.files import PathLike, atomic_write
from discrim.base.messages import DiscrimError
from discrim.base.progress import checkpoint
from discrim.data.tables.numbers import as_text

ROW_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
SHEET_ROWS, SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767

# What a spreadsheet would run. Numbers, and labels such as "+" or "--", are harmless.
_FORMULA = r"^\s*([=@].|[+-].*[\p{L}\d(])"
_SIGNED_NUMBER = r"^\s*[+-][$€£¥]?[\d.,\s]+([eE][+-]?\d+)?%?\s*$"
# Only text that loses nothing as a number: not 007, 3E5 or an 18-digit identifier.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+([eE][+-]?\d{1,2})?)?|-?\d[eE]-\d\d?")


def check_sheet_size(rows: int, columns: int) -> None:
    if rows >= SHEET_ROWS or columns > SHEET_COLUMNS:
        raise DiscrimError("too_large_for_sheet", rows=rows, columns=columns)


def write_rows(frames: Iterable[pl.DataFrame], path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    with atomic_write(path) as stream:
        if suffix == ".xlsx":
            with workbook(stream) as book:
                fill_sheet(book, book.add_worksheet("predictions"), frames)
        elif suffix == ".parquet":
            _write_parquet(frames, stream)
        else:
            _write_text(frames, stream, "\t" if suffix == ".tsv" else ",")


def _inert(columns: list[pl.Series]) -> pl.DataFrame:
    """An apostrophe is the one mark of text that a CSV cell can carry."""
    places = [at for at, cells in enumerate(columns) if not cells.dtype.is_numeric()]
    # As one long column, since a call on each of a wide table's columns would take far longer.
    cells = pl.concat([as_text(columns[at]) for at in places])
    suspects = (
        cells.str.contains(r"^\s*[=@+-]") & cells.cast(pl.Float64, strict=False).is_null()
    ).arg_true()
    texts = cells.gather(suspects)
    risky = suspects.filter(texts.str.contains(_FORMULA) & ~texts.str.contains(_SIGNED_NUMBER))
    if len(risky):
        cells = cells.scatter(risky, "'" + cells.gather(risky))
    height, written = len(columns[0]), list(columns)
    for order, at in enumerate(places):
        if len(risky) or columns[at].dtype != pl.String:
            written[at] = cells.slice(order * height, height).alias(columns[at].name)
    return pl.DataFrame(written)


def _write_text(frames: Iterable[pl.DataFrame], stream: BinaryIO, separator: str) -> None:
    for at, frame in enumerate(frames):
        if at == 0:
            header = _inert([pl.Series(frame.columns)]).transpose()
            # Without the byte-order mark, Excel reads UTF-8 in the local code page.
            stream.write(
                header.write_csv(include_header=False, separator=separator).encode("utf-8-sig")
            )
        rows = io.BytesIO()
        _inert(frame.get_columns()).write_csv(rows, include_header=False, separator=separator)
        stream.write(rows.getbuffer())


def _write_parquet(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    from polars.io.plugins import register_io_source

    remaining = iter(frames)
    first = next(remaining)
    failures: list[BaseException] = []

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        yield first
        try:
            yield from remaining
        except BaseException as error:  # Polars would wrap it beyond recognition.
            failures.append(error)

    try:
        register_io_source(source, schema=first.schema).sink_parquet(stream)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from error
    if failures:
        raise failures[0]


@contextmanager
def workbook(stream: BinaryIO) -> Iterator[Any]:
    """Rows must be written in order: each is flushed as the next begins."""
    import xlsxwriter

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(
            stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


def write_cell(sheet: Any, row: int, column: int, value: object, style: Any = None) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif isinstance(value, int | float) and abs(value) < (
        1e15 if isinstance(value, int) else math.inf
    ):
        sheet.write_number(row, column, value, style)
    elif value is None or value != value:
        sheet.write_blank(row, column, None, style)
    elif len(text := str(value)) > _CELL_CHARACTERS:
        raise DiscrimError("too_long_for_cell", text=text[:20], most=_CELL_CHARACTERS)
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for rich-text markup.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


def fill_sheet(
    book: Any, sheet: Any, frames: Iterable[pl.DataFrame], headings: Mapping[str, str] | None = None
) -> None:
    """`headings` are shown in place of those columns' names."""
    row, labels = 0, set[int]()
    for frame in frames:
        check_sheet_size(row + frame.height - 1, frame.width)
        if row == 0:
            bold = book.add_format({"bold": True, "bottom": 1})
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(frame.columns):
                sheet.set_column(column, column, min(max(len(name.encode()) + 2, 10), 40))
                write_cell(sheet, 0, column, (headings or {}).get(name, name), bold)
            row = 1
        labels |= {at for at, cells in enumerate(frame.get_columns()) if _holds_labels(cells)}
        for cells in frame.iter_rows():
            checkpoint()
            for column, value in enumerate(cells):
                write_cell(
                    sheet, row, column, value if column in labels else _number_if_plain(value)
                )
            row += 1


def _holds_labels(cells: pl.Series) -> bool:
    """Whether it has classes, or texts such as 1.1 and 1.10 that would be one number."""
    if cells.dtype != pl.String:
        return False
    texts = cells.filter(cells.str.contains(r"^-?\d+\.\d*[1-9]\d*$")).unique()
    ours = len(texts) > 0 and cells.name.startswith(("predicted", "validated"))
    return ours or texts.cast(pl.Float64, strict=False).n_unique() < len(texts)


def _number_if_plain(value: object) -> object:
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        return float(value)
    return value


def aligned(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame with exactly the schema's columns, so that several sources make one file."""
    if frame.schema == schema:
        return frame
    found = {column.name: column for column in frame.get_columns()}
    return pl.DataFrame(
        [
            found[name].cast(dtype)
            if name in found
            else pl.Series(name, [], dtype).clear(frame.height)
            for name, dtype in schema.items()
        ]
    )


def common_schema(heads: Sequence[pl.DataFrame]) -> pl.Schema:
    return pl.concat([head.clear() for head in heads], how="diagonal_relaxed").schema
