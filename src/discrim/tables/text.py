"""Delimited text, in pieces that are ranges of the file's bytes."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from discrim.messages import DiscrimError
from discrim.runtime.progress import checkpoint
from discrim.tables.header import SEARCHED_ROWS, find_header
from discrim.tables.layout import Layout
from discrim.tables.numbers import find_notation, numbers_of
from discrim.tables.table import OVERFLOW, Piece, Table, column_names, head_rows

PIECE_BYTES = 1 << 24
_HEAD_BYTES = 1 << 22
_SNIFFED_LINES, _SNIFFED_WIDTH = 20, 600
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class _Source:
    path: Path
    name: str
    encoding: str

    def raw(self, start: int, stop: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(stop - start)

    def utf8(self, raw: bytes) -> bytes:
        """With plain line ends."""
        if not raw.isascii() or _is_wide(self.encoding):
            try:
                raw = raw.decode(self.encoding).removeprefix("\ufeff").encode()
            except UnicodeError as error:
                raise DiscrimError(
                    "wrong_encoding", path=self.name, encoding=self.encoding
                ) from error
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
        return _frame(_records(data.decode(), self.delimiter, self.source.name)[0], list(as_text))


def _is_wide(encoding: str) -> bool:
    return len("a".encode(encoding)) in (2, 4, 8) and "sig" not in encoding


def _records(
    text: str, delimiter: str, name: str, most: int | None = None
) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    lines = io.StringIO(text)
    spaced = (line.replace("\t", " ").strip() + "\n" for line in lines)
    ended = itertools.chain(spaced if delimiter == " " else lines, [] if most else ["\n", "\n"])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in itertools.islice(reader, most):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        raise DiscrimError("open_quote", path=name, text=text.split("\n")[ends[-1]][:60]) from error
    if most is None:
        if rows[-1]:  # The empty lines added above were swallowed by a quote.
            raise DiscrimError("open_quote", path=name, text=text.split("\n")[ends[-2]][:60])
        del rows[-2:]
    return rows, ends


def _frame(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> pl.DataFrame:
    filler = [""] * len(columns)
    cells = pl.Series(
        [cell or None for row in rows for cell in [*row, *filler][: len(columns)]], dtype=pl.String
    )
    return pl.DataFrame(
        {name: cells.gather_every(len(columns), at) for at, name in enumerate(columns)}
    )


def _scan(path: Path) -> tuple[list[int], bytes]:
    """Offsets at which rows begin, about a piece apart; and the first piece that is not ASCII."""
    offsets, sample = [0], b""
    with path.open("rb") as stream:
        size = PIECE_BYTES
        while block := stream.read(size):
            checkpoint()
            end = _last_row_end(block) if len(block) == size else len(block)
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
    best = from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"], threshold=10.0
    ).best()
    if best is None:
        raise DiscrimError("not_text", path=name)
    return codecs.lookup(best.encoding).name


def _delimiter(text: str) -> str:
    from clevercsv import Sniffer

    # The sample's later lines are clear of any title.
    lines = [line for line in text.split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS] if line.strip()]
    sample = "\n".join(line[:_SNIFFED_WIDTH] for line in lines[-_SNIFFED_LINES:])
    dialect = Sniffer().sniff(sample, delimiters=",;\t| ")
    return (dialect and dialect.delimiter) or ","


def read_text(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    offsets, sample = _scan(path)
    with path.open("rb") as stream:
        utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = layout.encoding or (
        _encoding(sample[:1024] if utf16 else sample, name) if sample else "utf-8"
    )
    try:
        if _is_wide(encoding):  # Its bytes cannot be cut at a line end without decoding them.
            offsets = [0, offsets[-1]]
    except LookupError as error:
        raise DiscrimError("unknown_encoding", option="encoding", encoding=encoding) from error
    source = _Source(path.resolve(), name, encoding)
    if len(offsets) < 2:
        raise DiscrimError("empty_table", path=name)
    opening = source.utf8(source.raw(0, offsets[1]))
    text = opening[: max(opening.find(b"\n", _HEAD_BYTES), 0) or None].decode()
    if text.count("\0") > len(text) // 20:
        raise DiscrimError("not_text", path=name)

    delimiter = _DELIMITER_NAMES.get(layout.delimiter or "", layout.delimiter) or _delimiter(text)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise DiscrimError("bad_delimiter", option="delimiter", value=delimiter)
    grid, ends = _records(text, delimiter, name, 1000 + (layout.header_row or SEARCHED_ROWS))
    header, skipped = find_header(grid, names, layout, name)
    columns, unnamed = column_names(header, layout)
    head = _frame(grid[skipped:][: head_rows(len(columns))], columns)
    notation = find_notation(head, skipped + 1, layout.decimal, delimiter)
    stray = numbers_of(head, notation)[1]
    plain = frozenset(
        column
        for at, column in enumerate(columns)
        if notation.decimal == "." and (stray is None or not stray[:, at].any())
    )
    pieces = [
        Piece(
            _TextCut(source, start, stop, 0 if start else ends[skipped], delimiter, columns, plain),
            name,
            None if start else skipped + 1,
            notation,
        )
        for start, stop in itertools.pairwise(offsets)
    ]
    found = replace(
        layout,
        encoding=encoding,
        header_row=skipped or None,
        delimiter=delimiter,
        decimal=notation.decimal,
    )
    return Table(name, head, pieces, unnamed, found, paths=[path], streamed_bytes=offsets[-1])
