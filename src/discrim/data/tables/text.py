"""Delimited text, in pieces that are ranges of the file's bytes."""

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
from discrim.data.tables.grid import needs_turning, text_frame, turned_table
from discrim.data.tables.header import SEARCHED_ROWS, find_header, without_skipped
from discrim.data.tables.numbers import CellFormat, Notation, has_form, numbers_of
from discrim.data.tables.records import (
    WIDE_COMMA,
    find_delimiter,
    opening_lines,
    records,
    squeezed,
    with_plain_commas,
)
from discrim.data.tables.table import OVERFLOW, Piece, Table, column_names, head_rows
from discrim.request.layout import Layout

PIECE_BYTES = 1 << 24
_HEAD_BYTES = 1 << 21
_TAIL_BYTES = 1 << 16
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class _Source:
    path: Path
    name: str
    encoding: str
    wide_commas: bool = False

    def raw(self, start: int, stop: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(stop - start)

    def text(self, stop: int) -> str:
        return self.utf8(self.raw(0, stop)).decode()

    def utf8(self, raw: bytes) -> bytes:
        """With plain line ends."""
        if not raw.isascii() or _is_wide(self.encoding):
            try:
                text = raw.decode(self.encoding).removeprefix("\ufeff")
            except UnicodeError as error:
                raise DiscrimError(
                    "wrong_encoding", path=self.name, encoding=self.encoding
                ) from error
            raw = (with_plain_commas(text) if self.wide_commas else text).encode()
        return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


@dataclass(frozen=True)
class _TextCut:
    source: _Source
    start: int
    stop: int
    skipped_lines: int
    delimiter: str
    columns: Sequence[str]
    plain_numbers: frozenset[str]  # Columns whose first rows polars can parse by itself.
    raw: bytes | None = None

    def held(self) -> _TextCut:
        return replace(self, raw=self.raw or self.source.raw(self.start, self.stop))

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        data = self.source.utf8(self.held().raw or b"")
        if self.skipped_lines:
            data = b"".join(data.split(b"\n", self.skipped_lines)[self.skipped_lines :])
        as_text: dict[str, type[pl.DataType]] = dict.fromkeys([*self.columns, OVERFLOW], pl.String)
        parsed = dict.fromkeys(self.plain_numbers.intersection(numbers), pl.Float64)
        # Polars is strict, and wants no padding. Python's reader takes what people type.
        padded = self.delimiter == " " or (b'"' in data and f'{self.delimiter} "'.encode() in data)
        for schema in [] if padded else [as_text | parsed, as_text][not parsed :]:
            try:
                frame = pl.read_csv(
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
            if not self._misread(data, frame):
                return frame
            break
        width = len(self.columns)
        rows = records(data.decode(), self.delimiter, self.source.name, width=width)[0]
        return text_frame(squeezed(rows, width) if self.delimiter == "\t" else rows, list(as_text))

    def _misread(self, data: bytes, frame: pl.DataFrame) -> bool:
        """Whether tabs may be doubled, or a quoted cell has taken in a whole row."""
        between = len(self.columns) - 1
        if self.delimiter == "\t" and b"\t\t" in data:
            trailing = data.count(b"\t\n") if frame[OVERFLOW].is_null().all() else 0
            if data.count(b"\t") - trailing > between * frame.height:
                return True
        if b'"' not in data or frame.height >= data.count(b"\n") + (not data.endswith(b"\n")):
            return False
        cells = pl.concat([column for column in frame if column.dtype == pl.String])
        spanning = cells.filter(cells.str.contains("\n", literal=True))
        return bool((spanning.str.count_matches(self.delimiter, literal=True) >= between).any())


def _is_wide(encoding: str) -> bool:
    return len("a".encode(encoding)) in (2, 4, 8) and "sig" not in encoding


def _scan(path: Path) -> tuple[list[int], bytes]:
    """Offsets at which rows begin, about a piece apart; and the first piece that is not ASCII."""
    offsets, sample = [0], b""
    with path.open("rb") as stream:
        size = PIECE_BYTES
        while block := stream.read(size):
            checkpoint()
            end = _last_row_end(block) if len(block) == size else len(block)
            # The last rows are searched for notes, which is quick if they are a piece apart.
            if size > len(block) > 32 * _TAIL_BYTES:
                end = _last_row_end(block[:-_TAIL_BYTES]) or end
            if end:
                sample = sample or (b"" if block.isascii() else block[:end])
                offsets.append(offsets[-1] + end)
            size = PIECE_BYTES if end else 2 * size
            stream.seek(offsets[-1])
    return offsets, sample


def _last_row_end(block: bytes) -> int:
    """Past the last line end outside quotes; if a stray quote hides them, past the last of all."""
    newline = b"\n" if b"\n" in block else b"\r"
    last = end = block.rfind(newline, 0, len(block) - (newline == b"\r")) + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    for _ in range(1000):
        if quotes % 2 == 0:
            return end or last
        end, later = block.rfind(newline, 0, end - 1) + 1, end
        quotes -= block.count(b'"', end, later)
    return last


def _encoding(sample: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # At its default threshold the library rejects valid GBK as too messy.
    matches = from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"], threshold=10.0
    )
    # It ranks by plausibility, but other text is hardly ever valid UTF-8 by chance.
    valid = (each for each in matches if "utf_8" in each.could_be_from_charset)
    if next(valid, None) is not None:
        return "utf-8"
    if (best := matches.best()) is None:
        raise DiscrimError("not_text", path=name)
    return codecs.lookup(best.encoding).name


def _open(path: Path, name: str, encoding: str | None) -> tuple[_Source, list[int]]:
    """The file as text, and the offsets of its pieces."""
    offsets, sample = _scan(path)
    with path.open("rb") as stream:
        utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = encoding or (
        _encoding(sample[:1024] if utf16 else sample, name) if sample else "utf-8"
    )
    try:
        if _is_wide(encoding):  # Its bytes cannot be cut at a line end without decoding them.
            offsets = [0, offsets[-1]]
    except LookupError as error:
        raise DiscrimError("unknown_encoding", option="encoding", encoding=encoding) from error
    if len(offsets) < 2:
        raise DiscrimError("empty_table", path=name)
    return _Source(path.resolve(), name, encoding), offsets


def read_text(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    source, offsets = _open(path, name, layout.encoding)
    layout = replace(layout, encoding=source.encoding)
    text = opening_lines(source.text(offsets[1]), _HEAD_BYTES)
    if text.count("\0") > len(text) // 20:
        raise DiscrimError("not_text", path=name)
    if is_arff(text):
        return read_arff(source.text(offsets[-1]), name, layout)

    asked = _DELIMITER_NAMES.get(layout.delimiter or "", layout.delimiter)
    delimiter = asked or find_delimiter(text)
    layout = replace(layout, delimiter=delimiter)
    if delimiter == WIDE_COMMA:
        source, text, delimiter = replace(source, wide_commas=True), with_plain_commas(text), ","
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise DiscrimError("bad_delimiter", option="delimiter", value=delimiter)
    rows, ends = records(text, delimiter, name, 1000 + (layout.header_row or SEARCHED_ROWS))
    rows = squeezed(rows) if delimiter == "\t" else rows
    grid = without_skipped(rows, layout)
    if needs_turning(grid, names, layout):
        return turned_table(
            records(source.text(offsets[-1]), delimiter, name)[0], name, layout, names
        )

    header, skipped = find_header(grid, names, layout, name)
    columns, unnamed = column_names(header, layout)
    head = text_frame(grid[skipped:][: head_rows(len(columns))], columns)
    notation = likely_notation(head, layout)
    plain = _plain_numbers(head, notation)
    pieces = [
        Piece(
            _TextCut(source, start, stop, 0 if start else ends[skipped], delimiter, columns, plain),
            name,
            None if start else skipped + 1,
            notation,
        )
        for start, stop in itertools.pairwise(offsets)
    ]
    found = replace(layout, header_row=skipped or None, decimal=notation.decimal)
    return Table(name, head, pieces, unnamed, found, streamed_bytes=offsets[-1])


def _plain_numbers(head: pl.DataFrame, notation: Notation) -> frozenset[str]:
    """The columns that polars may parse, since no point in them can be a thousands mark."""
    values, forms = numbers_of(head, notation)
    plain = ~has_form(CellFormat.TEXT, values, forms)[len(values) // 10 :].any(
        axis=0
    )  # Below any units.
    plain &= ~has_form(CellFormat.PERCENT, values, forms).any(axis=0)
    if (
        notation.semicolons
        or notation.decimal == ","
        or has_form(CellFormat.COMMA, values, forms).any()
    ):
        plain &= has_form(CellFormat.POINT, values, forms).any(axis=0)
    return frozenset(itertools.compress(head.columns, np.asarray(plain)))
