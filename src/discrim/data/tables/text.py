"""Reads delimited text as a table whose pieces are ranges of the file's bytes.

Opening a file scans it once for the ends of rows, and parses only its first rows. A piece is parsed
when it is loaded: by polars, which is fast but strict, or failing that by `records`, which takes
what people type.
"""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.base.progress import checkpoint
from discrim.data.tables.arff import is_arff, read_arff
from discrim.data.tables.decimal_marks import likely_notation
from discrim.data.tables.grid import needs_transposing, text_frame, transposed_table
from discrim.data.tables.header import (
    SEARCHED_ROWS,
    column_names,
    find_header,
    headers_as_written,
    without_skipped,
)
from discrim.data.tables.numbers import CellFormat, Notation, has_format, numbers_of
from discrim.data.tables.records import (
    WIDE_COMMA,
    find_delimiter,
    opening_lines,
    padded_cells,
    split_records,
    with_plain_commas,
    without_doubled_tabs,
)
from discrim.data.tables.table import (
    MOST_HEAD_ROWS,
    OVERFLOW,
    EmptyTableError,
    Piece,
    Table,
    head_rows,
)
from discrim.request.layout import Layout

# The size of a piece, 16 MB. Larger pieces cost memory, and smaller ones cost time.
PIECE_BYTES = 1 << 24
# The header and the head are taken from so much of the text, which bounds the time to open a file.
_OPENING_CHARACTERS = 1 << 21
# The last piece is loaded when the file is opened, to look for totals and notes. To make that
# quick, a last piece that would be long is cut again, this far from its end.
_TAIL_BYTES = 1 << 16
_LONG_LAST_PIECE_BYTES = 32 * _TAIL_BYTES
# A quoted cell is taken to span fewer lines than this. Past that, its quotation mark is a stray.
_MOST_QUOTED_LINES = 1000

# The encodings that are guessed. Each further one would make a wrong guess likelier.
_GUESSED_ENCODINGS = ("utf_8", "utf_16", "gb18030", "cp1252")
# At its default threshold, charset-normalizer rejects valid GBK as too messy.
_MESS_THRESHOLD = 10.0
# A byte-order mark all but settles UTF-16, so a short sample, of whole code units, is enough.
_UTF16_SAMPLE_BYTES = 1024
# Text may have one stray null in so many characters. UTF-16 read as bytes has up to one in two.
_CHARACTERS_PER_STRAY_NULL = 20

# Rows of units may lie under the header. So in choosing the columns for polars to parse, text in
# the head's first rows is overlooked: in one row for every so many that the head has.
_HEAD_ROWS_PER_UNITS_ROW = 10

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class _TextFile:
    """A file of text, and how to turn its bytes into the UTF-8 that the parsers take."""

    path: Path
    name: str
    encoding: str
    wide_commas: bool = False  # Whether full-width commas are to become plain ones.

    def read_bytes(self, start: int, stop: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(stop - start)

    def read_text(self, stop: int) -> str:
        """Return the text of the first `stop` bytes."""
        return self.to_utf8(self.read_bytes(0, stop)).decode()

    def to_utf8(self, data: bytes) -> bytes:
        """Return some of the file's bytes as UTF-8, with a line feed at each line's end."""
        if not data.isascii() or _is_wide(self.encoding):
            try:
                text = data.decode(self.encoding).removeprefix("\ufeff")
            except UnicodeError as error:
                raise DiscrimError(
                    "wrong_encoding", path=self.name, encoding=self.encoding
                ) from error
            if self.wide_commas:
                text = with_plain_commas(text)
            data = text.encode()
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return data


@dataclass(frozen=True)
class _TextCut:
    """A cut that is the bytes of a text file from `start` up to `stop`, which hold whole rows."""

    file: _TextFile
    start: int
    stop: int
    skipped_lines: int  # The lines of the header and of anything above it, in the first piece.
    delimiter: str
    columns: Sequence[str]
    plain_numbers: frozenset[str]  # The columns that polars may parse as numbers by itself.
    held_bytes: bytes | None = None  # The bytes themselves, if they are kept in memory.

    def held(self) -> _TextCut:
        return replace(self, held_bytes=self._bytes())

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        data = self.file.to_utf8(self._bytes())
        if self.skipped_lines:
            data = b"".join(data.split(b"\n", self.skipped_lines)[self.skipped_lines :])
        if not self._has_padding(data):
            frame = self._parse_with_polars(data, self.plain_numbers.intersection(numbers))
            if frame is not None and not self._is_misread(data, frame):
                return frame
        return self._parse_leniently(data)

    def _bytes(self) -> bytes:
        return self.held_bytes or self.file.read_bytes(self.start, self.stop)

    def _has_padding(self, data: bytes) -> bool:
        """Tell whether spaces separate the cells or precede a quoted one, which polars misreads."""
        if self.delimiter == " ":
            return True
        return b'"' in data and f'{self.delimiter} "'.encode() in data

    def _parse_with_polars(self, data: bytes, numbers: Collection[str]) -> pl.DataFrame | None:
        """Return the cells as polars reads them, or None if it cannot.

        The columns in `numbers` come as floats, unless one of their cells is no plain number.
        Then every column comes as text.
        """
        all_text: dict[str, type[pl.DataType]] = dict.fromkeys([*self.columns, OVERFLOW], pl.String)
        schemas = [all_text]
        if numbers:
            schemas.insert(0, all_text | dict.fromkeys(numbers, pl.Float64))
        for schema in schemas:
            try:
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.delimiter,
                    schema=schema,
                    truncate_ragged_lines=True,
                    missing_columns="insert",
                    extra_columns="ignore",
                    raise_if_empty=False,
                )
            except pl.exceptions.ComputeError:
                continue
        return None

    def _parse_leniently(self, data: bytes) -> pl.DataFrame:
        """Return the cells as text, with ditto marks and doubled tabs mended."""
        width = len(self.columns)
        rows = split_records(data.decode(), self.delimiter, self.file.name, width=width).rows
        if self.delimiter == "\t":
            rows = without_doubled_tabs(rows, width)
        return text_frame(rows, [*self.columns, OVERFLOW])

    def _is_misread(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Tell whether polars made `frame` of text that has one of the faults `records` mends."""
        return self._may_have_doubled_tabs(data, frame) or self._has_swallowed_row(data, frame)

    def _may_have_doubled_tabs(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Tell whether two tabs lie together, and there are more tabs than the rows need."""
        if self.delimiter != "\t" or b"\t\t" not in data:
            return False
        n_tabs = data.count(b"\t")
        if frame[OVERFLOW].is_null().all():  # Then a tab at a line's end has moved no cell.
            n_tabs -= data.count(b"\t\n")
        return n_tabs > (len(self.columns) - 1) * frame.height

    def _has_swallowed_row(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Tell whether a quoted cell spans lines, and holds as many delimiters as a whole row."""
        if b'"' not in data:
            return False
        n_lines = data.count(b"\n")
        if not data.endswith(b"\n"):
            n_lines += 1
        if frame.height >= n_lines:
            return False
        cells = pl.concat([column for column in frame if column.dtype == pl.String])
        multiline_cells = cells.filter(cells.str.contains("\n", literal=True))
        n_delimiters = multiline_cells.str.count_matches(self.delimiter, literal=True)
        return bool((n_delimiters >= len(self.columns) - 1).any())


def read_text(path: Path, name: str, layout: Layout, expected: Sequence[str]) -> Table:
    """Return the table in a file of delimited text, or in an ARFF file."""
    file, offsets = _open_text(path, name, layout.encoding)
    file_size = offsets[-1]
    layout = replace(layout, encoding=file.encoding)
    opening = opening_lines(file.read_text(offsets[1]), _OPENING_CHARACTERS)
    if opening.count("\0") > len(opening) // _CHARACTERS_PER_STRAY_NULL:
        raise DiscrimError("not_text", path=name)
    if is_arff(opening):
        return read_arff(file.read_text(file_size), name, layout)

    delimiter = _choose_delimiter(opening, layout.delimiter)
    layout = replace(layout, delimiter=delimiter)
    if delimiter == WIDE_COMMA:  # Polars takes only a delimiter of one byte.
        file = replace(file, wide_commas=True)
        opening = with_plain_commas(opening)
        delimiter = ","

    n_opening_rows = (layout.header_row or SEARCHED_ROWS) + MOST_HEAD_ROWS
    rows, lines_before = split_records(opening, delimiter, name, n_opening_rows)
    if delimiter == "\t":
        rows = without_doubled_tabs(rows)
    grid = without_skipped(rows, layout)
    if needs_transposing(grid, expected, layout):
        all_rows = split_records(file.read_text(file_size), delimiter, name).rows
        return transposed_table(all_rows, name, layout, expected)

    header = find_header(grid, expected, layout, name)
    columns, unnamed = column_names(header.cells, layout)
    last_header_row = max(header.rows_before_data - 1, 0)
    padded = padded_cells(opening, delimiter, lines_before[last_header_row])
    header_cells = padded if len(padded) == len(columns) else header.cells
    body = grid[header.rows_before_data :]
    head = text_frame(body[: head_rows(len(columns))], columns)
    notation = likely_notation(head, layout)
    first_cut = _TextCut(
        file=file,
        start=0,
        stop=offsets[1],
        skipped_lines=lines_before[header.rows_before_data],
        delimiter=delimiter,
        columns=columns,
        plain_numbers=_plain_number_columns(head, notation),
    )
    pieces = [Piece(first_cut, name, header.rows_before_data + 1, notation)]
    for start, stop in itertools.pairwise(offsets[1:]):
        cut = replace(first_cut, start=start, stop=stop, skipped_lines=0)
        pieces.append(Piece(cut, name, first_row=None, notation=notation))
    return Table(
        name=name,
        head=head,
        pieces=pieces,
        unnamed=unnamed,
        headers=headers_as_written(header_cells, columns),
        layout=replace(
            layout, header_row=header.rows_before_data or None, decimal=notation.decimal
        ),
        streamed_bytes=file_size,
    )


def _choose_delimiter(opening: str, given: str | None) -> str:
    """Return the delimiter that the user gave, or else the one that suits the opening text."""
    if not given:
        return find_delimiter(opening)
    delimiter = _DELIMITER_NAMES.get(given, given)
    is_usable = len(delimiter) == 1 and delimiter.isascii() and delimiter not in '"\r\n'
    if not (is_usable or delimiter == WIDE_COMMA):
        raise DiscrimError("bad_delimiter", option="delimiter", value=delimiter)
    return delimiter


def _plain_number_columns(head: pl.DataFrame, notation: Notation) -> frozenset[str]:
    """Return the columns that polars may parse, since no point in them can be a thousands mark.

    Columns with text or percentages in the head are left out too, since polars would fail on them.
    """
    values, formats = numbers_of(head, notation)
    is_text = has_format(CellFormat.TEXT, values, formats)
    below_any_units = len(values) // _HEAD_ROWS_PER_UNITS_ROW
    is_plain = ~is_text[below_any_units:].any(axis=0)
    is_plain &= ~has_format(CellFormat.PERCENT, values, formats).any(axis=0)
    may_have_decimal_commas = (
        notation.semicolons
        or notation.decimal == ","
        or has_format(CellFormat.COMMA, values, formats).any()
    )
    if may_have_decimal_commas:  # Then a column must show that its own mark is the point.
        is_plain &= has_format(CellFormat.POINT, values, formats).any(axis=0)
    return frozenset(itertools.compress(head.columns, np.asarray(is_plain)))


def _open_text(path: Path, name: str, encoding: str | None) -> tuple[_TextFile, list[int]]:
    """Return the file with its encoding settled, and the offsets that bound its pieces."""
    offsets, sample = _scan_for_pieces(path)
    if not encoding:
        encoding = _guess_encoding(path, sample, name)
    try:
        is_wide = _is_wide(encoding)
    except LookupError as error:
        raise DiscrimError("unknown_encoding", option="encoding", encoding=encoding) from error
    if is_wide:  # Its bytes cannot be cut at a line end without decoding them.
        offsets = [0, offsets[-1]]
    if len(offsets) < 2:
        raise EmptyTableError(name)
    return _TextFile(path.resolve(), name, encoding), offsets


def _scan_for_pieces(path: Path) -> tuple[list[int], bytes]:
    """Return the offsets that bound the file's pieces, and a sample to guess its encoding from.

    The offsets run from 0 to the file's size, and each lies between two rows. The sample is the
    first piece that is not ASCII, and is empty if there is none.
    """
    offsets = [0]
    sample = b""
    size = PIECE_BYTES
    with path.open("rb") as stream:
        while block := stream.read(size):
            checkpoint()
            end = _piece_end(block, is_last=len(block) < size)
            if end:
                if not sample and not block.isascii():
                    sample = block[:end]
                offsets.append(offsets[-1] + end)
                size = PIECE_BYTES
            else:  # One row is longer than the block.
                size *= 2
            stream.seek(offsets[-1])
    return offsets, sample


def _piece_end(block: bytes, is_last: bool) -> int:
    """Return how many of a block's bytes make a piece, or 0 if it holds no whole row."""
    if not is_last:
        return _last_row_end(block)
    if len(block) > _LONG_LAST_PIECE_BYTES:
        return _last_row_end(block[:-_TAIL_BYTES]) or len(block)
    return len(block)


def _last_row_end(block: bytes) -> int:
    """Return the offset just past the last line end outside quotes, or 0 if there is no line end.

    If a stray quotation mark hides them all, the last line end of all is taken.
    """
    if b"\n" in block:
        newline = b"\n"
        last_end = block.rfind(newline) + 1
    else:
        newline = b"\r"
        # A carriage return in the last byte may have its line feed in the next block.
        last_end = block.rfind(newline, 0, len(block) - 1) + 1
    end = last_end
    quotes_before = block.count(b'"', 0, end) if b'"' in block else 0
    for _ in range(_MOST_QUOTED_LINES):
        if quotes_before % 2 == 0:
            return end or last_end
        line_start = block.rfind(newline, 0, end - 1) + 1
        quotes_before -= block.count(b'"', line_start, end)
        end = line_start
    return last_end


def _guess_encoding(path: Path, sample: bytes, name: str) -> str:
    """Return the likeliest encoding of a file, from the sample that `_scan_for_pieces` took."""
    if not sample:
        return "utf-8"
    with path.open("rb") as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            sample = sample[:_UTF16_SAMPLE_BYTES]
    encoding = likeliest_encoding(sample)
    if encoding is None:
        raise DiscrimError("not_text", path=name)
    return encoding


def likeliest_encoding(sample: bytes) -> str | None:
    """Return the encoding in which some bytes read best as text, or None if they are no text."""
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(_GUESSED_ENCODINGS), threshold=_MESS_THRESHOLD)
    # The library ranks by plausibility, but other text is hardly ever valid UTF-8 by chance.
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf-8"
    best = matches.best()
    return None if best is None else codecs.lookup(best.encoding).name


def _is_wide(encoding: str) -> bool:
    """Tell whether an encoding is UTF-16 or UTF-32, in which even ASCII takes several bytes."""
    # A letter takes 2 or 4 bytes, or twice that with a byte-order mark. In utf-8-sig it takes 4.
    return len("a".encode(encoding)) in (2, 4, 8) and "sig" not in encoding
