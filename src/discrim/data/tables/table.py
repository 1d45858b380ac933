"""A table of cells, cut into pieces that load one at a time, and how to find its columns."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from discrim.base.files import Stamp
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.labels import loose
from discrim.core.labels import split_list as split_list
from discrim.data.tables.numbers import Forms, Notation, looks_numeric, numbers_of
from discrim.request.layout import Layout

MOST_COLUMNS = 100_000
HEAD_CELLS = 100_000
_PIECE_CELLS = 1 << 22
# Cells past the last column land here. No header is empty, so the name is free.
OVERFLOW = ""


def head_rows(width: int) -> int:
    return min(max(HEAD_CELLS // max(width, 1), 20), 1000)


def piece_rows(width: int) -> int:
    return max(_PIECE_CELLS // max(width, 8), 1024)


class Cut(Protocol):
    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        """The cells as they stand, except that the columns in `numbers` may come parsed."""

    def held(self) -> Cut:
        """The same cells, in memory, whatever then becomes of the file."""


@dataclass(frozen=True)
class FrameCut:
    frame: pl.DataFrame

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        return self.frame

    def held(self) -> FrameCut:
        return self


@dataclass(frozen=True)
class Piece:
    cut: Cut
    source: str
    first_row: int | None  # As the user's program numbers it; None to go on from the last piece.
    notation: Notation = field(default_factory=Notation)
    # Its rows that are not cases, and why: "asked", "remark" or "total".
    passed: Mapping[int, str] = field(default_factory=dict)
    constants: Mapping[str, str | None] = field(default_factory=dict)  # From its folders' names.

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        """Rows that are passed over come empty, so that the others keep their numbers."""
        return emptied(with_constants(self.cut.load(numbers), self.constants), self.passed)


def with_constants(frame: pl.DataFrame, constants: Mapping[str, str | None]) -> pl.DataFrame:
    columns = [pl.lit(value, pl.String).alias(name) for name, value in constants.items()]
    return frame.with_columns(columns) if columns else frame


def emptied(frame: pl.DataFrame, rows: Collection[int]) -> pl.DataFrame:
    if not (inside := [row for row in rows if row < frame.height]):
        return frame
    places = pl.Series(np.arange(frame.height)).scatter(inside, None)
    return pl.DataFrame([column.gather(places) for column in frame.get_columns()])


@dataclass(frozen=True)
class Codebook:
    """What an SPSS or Stata file says of its columns."""

    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # Column → code → label.
    refusals: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Codes that are no answer.
    # Of each numeric column with labels: its codes and labels, less the refusals.
    scales: Mapping[str, frozenset[tuple[str, str]]] = field(default_factory=dict)
    weight: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    head: pl.DataFrame  # The first rows, with every column.
    pieces: Sequence[Piece]
    unnamed: frozenset[str] = frozenset()
    layout: Layout = field(default_factory=Layout)  # As it turned out to be.
    sheets: Sequence[str] = ()
    paths: Sequence[Path] = ()
    streamed_bytes: int = 0  # The size on disk of what is not already in memory.
    schemas: Sequence[pl.DataFrame] = ()  # Of a folder's later files, as empty frames.
    typed: bool = False  # Whether its columns have types of their own, unlike text and sheets.
    notices: Sequence[Message] = ()
    stamps: Sequence[Stamp] = ()  # Of the files that its pieces will read again.
    kinds: Mapping[str, str] = field(default_factory=dict)  # Of columns whose kind is declared.
    codebook: Codebook = field(default_factory=Codebook)
    index: str | None = None  # The column that was a frame's index.

    @cached_property
    def head_numbers(self) -> tuple[Floats, Forms | None]:
        return numbers_of(self.head, self.pieces[0].notation)

    @cached_property
    def columns(self) -> list[str]:
        return self.head.columns

    @cached_property
    def _loosely(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.columns:
            found.setdefault(loose(column), []).append(column)
        return found

    def match(self, name: str) -> str | None:
        """Exactly; then ignoring case, width and spaces; then, with no header, by position."""
        matches = self._loosely.get(loose(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise DiscrimError("ambiguous_column", column=name, columns=matches)
        if (
            not matches
            and self.layout.no_header
            and name.isdecimal()
            and 0 < int(name) <= len(self.columns)
        ):
            return self.columns[int(name) - 1]
        return next(iter(matches), None)

    def find(self, name: str, option: str) -> str:
        if (column := self.match(name)) is not None:
            return column
        if self.layout.no_header:
            raise DiscrimError(
                "no_such_position", option=option, column=name, count=len(self.columns)
            )
        if 2 * sum(map(looks_numeric, self.columns)) > len(self.columns):
            raise DiscrimError("looks_headerless", option=option, column=name)
        close = difflib.get_close_matches(loose(name), list(self._loosely)[:5000], 3)
        close += [key for key in self._loosely if loose(name) in key and key not in close][:3]
        if close:
            raise DiscrimError(
                "no_column_but",
                option=option,
                column=name,
                close=[self._loosely[key][0] for key in close],
            )
        wide = option == "target" and np.isfinite(self.head_numbers[0]).any(axis=0).all()
        code = "no_class_column" if wide else "no_column"
        raise DiscrimError(code, option=option, column=name, columns=self.columns)

    def find_all(self, lists: Iterable[str], option: str, taken: Collection[str] = ()) -> list[str]:
        """Names, lists of them, and ranges FIRST..LAST, which leave out the `taken` columns."""
        found = []
        for text in lists:
            for name in [text] if self.match(text) else split_list(text):
                if ".." in name and self.match(name) is None:
                    found += [each for each in self._range(name, option) if each not in taken]
                else:
                    found.append(self.find(name, option))
        return list(dict.fromkeys(found))

    def _range(self, text: str, option: str) -> list[str]:
        # R puts two dots inside names too, as in Mg..ppm.
        pairs = [
            (text[:at], text[at + 2 :]) for at in range(len(text)) if text[at : at + 2] == ".."
        ]
        ends = next((pair for pair in pairs if all(map(self.match, pair))), pairs[0])
        first, last = sorted(self.columns.index(self.find(end.strip(), option)) for end in ends)
        return self.columns[first : last + 1]


def check_width(count: int) -> None:
    if count > MOST_COLUMNS:
        raise DiscrimError("too_many_columns", count=count, most=MOST_COLUMNS)


def column_names(header: Sequence[str | None], layout: Layout) -> tuple[list[str], frozenset[str]]:
    """Unique names for a header's cells, and those of them that had to be made up."""
    check_width(len(header))
    given = [" ".join((cell or "").split("\n")).strip() for cell in header]
    repeated = [name for name, count in Counter(given).items() if name and count > 1]
    if repeated and layout.duplicate_headers != "number":
        places = [at + 1 for at, name in enumerate(given) if name == repeated[0]]
        raise DiscrimError("duplicate_headers", column=repeated[0], places=places)
    taken: set[str] = set(given)
    seen: set[str] = set()
    names = []
    for at, name in enumerate(given):
        names.append(
            name if name and name not in seen else unused_name(name or f"V{at + 1}", taken)
        )
        seen.add(name)
        taken.add(names[-1])
    return names, frozenset(name for name, cell in zip(names, given, strict=True) if not cell)


def unused_name(name: str, taken: Collection[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def frame_pieces(
    frame: pl.DataFrame, source: str, first_row: int, notation: Notation
) -> list[Piece]:
    size = piece_rows(frame.width)
    return [
        Piece(FrameCut(frame.slice(start, size)), source, first_row + start, notation)
        for start in range(0, frame.height, size)
    ]
