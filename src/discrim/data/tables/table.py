"""A table cut into pieces that load one at a time, and how the user's names find its columns."""

from __future__ import annotations

import difflib
import operator
import re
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
from discrim.core.labels import loose_form, split_list
from discrim.data.tables.numbers import FormatBits, Notation, as_text, looks_numeric, numbers_of
from discrim.request.layout import Layout

# The kinds of the columns and the decimal mark are guessed from a table's head. More rows would
# guess better and open the table more slowly, so a wide table gets fewer, within these bounds.
HEAD_CELLS = 100_000
_LEAST_HEAD_ROWS = 20
MOST_HEAD_ROWS = 1000

# A piece of this many cells takes 32 MB as float64. Larger pieces cost memory, and smaller ones
# cost time, since each has a fixed overhead for every column.
_PIECE_CELLS = 1 << 22
# So a narrow table counts as this wide, and a very wide one still gets this many rows to a piece.
_LEAST_PIECE_WIDTH = 8
_LEAST_PIECE_ROWS = 1024

# For a name that is not found, a message suggests a few columns. The search for similar spellings
# is slow, so it stops short in a very wide table.
_MOST_SUGGESTIONS = 3
_MOST_COMPARED_NAMES = 5000
_WORD_BREAK = re.compile(r"[\W_]+")

# The column that takes a row's first cell past the header's end. No header is empty, so the name
# is free.
OVERFLOW = ""


class EmptyTableError(DiscrimError):
    """The source has no rows of data. In a folder, such a file is listed and passed over."""

    def __init__(self, name: str) -> None:
        super().__init__("empty_table", path=name)


def head_rows(width: int) -> int:
    """Return the number of rows in the head of a table with `width` columns."""
    n_rows = HEAD_CELLS // max(width, 1)
    return min(max(n_rows, _LEAST_HEAD_ROWS), MOST_HEAD_ROWS)


def piece_rows(width: int) -> int:
    """Return the number of rows in a piece of a frame or Parquet file with `width` columns."""
    n_rows = _PIECE_CELLS // max(width, _LEAST_PIECE_WIDTH)
    return max(n_rows, _LEAST_PIECE_ROWS)


class Cut(Protocol):
    """The place where the cells of one piece lie, in a file or in memory."""

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        """Return the cells as they stand, except that the columns in `numbers` may come parsed.

        After the table's columns, the frame may have the column `OVERFLOW`.
        """

    def held(self) -> Cut:
        """Return a cut that keeps the same cells in memory, whatever then becomes of the file."""


@dataclass(frozen=True)
class FrameCut:
    """A cut whose cells are already a frame in memory."""

    frame: pl.DataFrame

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        return self.frame

    def held(self) -> FrameCut:
        return self


@dataclass(frozen=True)
class Piece:
    """A run of a table's rows that is small enough to load at once.

    Attributes
    ----------
    cut : Cut
        Where the cells lie.
    source : str
        The name of the file, as messages show it.
    first_row : int or None
        The first row's number, as the user's program shows it. None means that the numbers go on
        from the piece before, whose length is not known until it is loaded.
    notation : Notation
        How the numbers are written.
    passed_over : mapping of int to str
        The rows that are not cases, counted from 0 within the piece, each with its reason:
        "asked", "remark" or "total".
    constants : mapping of str to str or None
        Further columns, with one value each, from the names of folders such as `site=north`.
    """

    cut: Cut
    source: str
    first_row: int | None
    notation: Notation = field(default_factory=Notation)
    passed_over: Mapping[int, str] = field(default_factory=dict)
    constants: Mapping[str, str | None] = field(default_factory=dict)

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        """Return the piece's cells, of which the columns in `numbers` may come parsed.

        Rows that are passed over come empty, so that the others keep their numbers.
        """
        frame = with_constants(self.cut.load(numbers), self.constants)
        return with_rows_emptied(frame, self.passed_over)


def frame_pieces(
    frame: pl.DataFrame, source: str, first_row: int, notation: Notation
) -> list[Piece]:
    """Cut a frame in memory into pieces, and number its rows from `first_row`."""
    size = piece_rows(frame.width)
    return [
        Piece(FrameCut(frame.slice(start, size)), source, first_row + start, notation)
        for start in range(0, frame.height, size)
    ]


def with_constants(frame: pl.DataFrame, constants: Mapping[str, str | None]) -> pl.DataFrame:
    """Return the frame with a further text column for each constant."""
    columns = [pl.lit(value, pl.String).alias(name) for name, value in constants.items()]
    return frame.with_columns(columns) if columns else frame


def with_rows_emptied(frame: pl.DataFrame, rows: Collection[int]) -> pl.DataFrame:
    """Return the frame with nulls all across `rows`. Rows past its end are ignored."""
    rows_inside = [row for row in rows if row < frame.height]
    if not rows_inside:
        return frame
    # Gathering at a null index gives a null, whatever the column's type.
    indices = pl.Series(np.arange(frame.height)).scatter(rows_inside, None)
    return pl.DataFrame([column.gather(indices) for column in frame.get_columns()])


@dataclass(frozen=True)
class Codebook:
    """What an SPSS or Stata file says of its columns.

    Attributes
    ----------
    labels : mapping
        For each column with value labels, the label of each code.
    refusals : mapping
        For each column that has some, the codes that stand for no answer, such as -9 "Refused".
    scales : mapping
        For each numeric column with value labels, its (code, label) pairs without the refusals.
        Columns with equal sets are items on one rating scale.
    weight : str or None
        The variable of SPSS's Weight Cases.
    """

    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    refusals: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scales: Mapping[str, frozenset[tuple[str, str]]] = field(default_factory=dict)
    weight: str | None = None


@dataclass(frozen=True)
class Table:
    """An opened file, folder or data frame: its columns, its first rows, and its pieces.

    Attributes
    ----------
    name : str
        The source's name, as messages show it.
    head : polars.DataFrame
        The first rows of data, with every column. The first piece has these rows too.
    pieces : sequence of Piece
        All the rows of data, in order.
    unnamed : frozenset of str
        The columns that had no header cell, and whose names were made up.
    headers : mapping of str to str
        The header as the source has it, for each column whose name was tidied.
    layout : Layout
        The options for reading, with what was found out filled in.
    sheets : sequence of str
        The names of all the worksheets, for a workbook.
    paths : sequence of Path
        The files that were read.
    streamed_bytes : int
        The size of what the pieces read from disk: that of a text file, or 8 bytes for each cell
        of a Parquet file. It is 0 for a source that is read whole when it is opened.
    schemas : sequence of polars.DataFrame
        For a folder, an empty frame with the column types of each file after the first.
    typed : bool
        Whether the columns have types of their own, as those of text and sheets do not.
    notices : sequence of Message
        What the user should know about how the source was read.
    stamps : sequence of Stamp
        The state of each file that the pieces will read again, to detect a change in it.
    kinds : mapping of str to str
        The kind, "category" or "identifier", of each column whose source declares one.
    orders : mapping of str to sequence
        The categories, from the lowest, of each column that is an ordered pandas Categorical.
    codebook : Codebook
        The value labels of an SPSS or Stata file.
    index : str or None
        The column that was a pandas frame's index.
    """

    name: str
    head: pl.DataFrame
    pieces: Sequence[Piece]
    unnamed: frozenset[str] = frozenset()
    headers: Mapping[str, str] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    sheets: Sequence[str] = ()
    paths: Sequence[Path] = ()
    streamed_bytes: int = 0
    schemas: Sequence[pl.DataFrame] = ()
    typed: bool = False
    notices: Sequence[Message] = ()
    stamps: Sequence[Stamp] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    orders: Mapping[str, Sequence[object]] = field(default_factory=dict)
    codebook: Codebook = field(default_factory=Codebook)
    index: str | None = None

    @cached_property
    def head_numbers(self) -> tuple[Floats, FormatBits | None]:
        """The head's values and formats from `numbers_of`, of shape (n_head_rows, n_columns)."""
        return numbers_of(self.head, self.pieces[0].notation)

    @cached_property
    def columns(self) -> list[str]:
        return self.head.columns

    @cached_property
    def _columns_by_spelling(self) -> dict[str, list[str]]:
        """The columns under their names' loose spellings, which ignore case, width and spacing."""
        by_spelling: dict[str, list[str]] = {}
        for column in self.columns:
            by_spelling.setdefault(loose_form(column), []).append(column)
        return by_spelling

    def match(self, name: str) -> str | None:
        """Return the column that the user means by `name`, or None if there is none.

        The name is matched exactly; then ignoring case, width and spacing; and then, in a table
        with no header, as a position from 1. A name that fits several columns is refused.
        """
        matches = self._columns_by_spelling.get(loose_form(name), [])
        if name in matches:
            return name
        if len(matches) > 1:
            raise DiscrimError("ambiguous_column", column=name, columns=matches)
        if matches:
            return matches[0]
        if self.layout.no_header and name.isdecimal() and 0 < int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        return None

    def find(self, name: str, option: str) -> str:
        """Return the column that the user means by `name`, or refuse it as a value of `option`."""
        column = self.match(name)
        if column is None:
            raise self._no_column_error(name, option)
        return column

    def find_all(self, lists: Iterable[str], option: str, taken: Collection[str] = ()) -> list[str]:
        """Return the columns that the values of `option` name, in order and without repeats.

        Each text in `lists` is a name, or a list of names and of ranges FIRST..LAST with commas
        between them. A range leaves out the `taken` columns.
        """
        columns = []
        for text in lists:
            # A column's own name may hold a comma, or two dots.
            names = [text] if self.match(text) else split_list(text)
            for name in names:
                if ".." in name and self.match(name) is None:
                    in_range = self._column_range(name, option)
                    columns += [column for column in in_range if column not in taken]
                else:
                    columns.append(self.find(name, option))
        return list(dict.fromkeys(columns))

    def _column_range(self, text: str, option: str) -> list[str]:
        """Return the columns from FIRST to LAST, both included, for the text FIRST..LAST."""
        # R puts two dots inside names too, as in Mg..ppm, so every way to split the text is tried.
        dots = [index for index in range(len(text)) if text.startswith("..", index)]
        splits = [(text[:index], text[index + 2 :]) for index in dots]
        ends = next((split for split in splits if all(map(self.match, split))), splits[0])
        first, last = sorted(self.columns.index(self.find(end.strip(), option)) for end in ends)
        return self.columns[first : last + 1]

    def _no_column_error(self, name: str, option: str) -> DiscrimError:
        """Return the error for a name that matches no column, with the likeliest cause."""
        n_columns = len(self.columns)
        if self.layout.no_header:
            return DiscrimError("no_such_position", option=option, column=name, count=n_columns)
        if sum(map(looks_numeric, self.columns)) > n_columns / 2:
            return DiscrimError("looks_headerless", option=option, column=name)
        similar = self._similar_columns(name)
        # With no column of labels, each column may be the measurements of one class.
        may_lie_side_by_side = option == "target" and not self._has_repeating_text()
        if may_lie_side_by_side:
            similar = [column for column in similar if not self._is_one_of_a_set(column)]
        if similar:
            return DiscrimError("no_column_but", option=option, column=name, close=similar)
        if may_lie_side_by_side:
            return DiscrimError("no_class_column", option=option, column=name, columns=self.columns)
        return DiscrimError("no_column", option=option, column=name, columns=self.columns)

    def _has_repeating_text(self) -> bool:
        """Tell whether some column of text has a cell twice, as a column of classes does."""
        has_numbers = np.isfinite(self.head_numbers[0]).any(axis=0)
        return any(
            as_text(self.head.to_series(index)).drop_nulls().is_duplicated().any()
            for index in np.flatnonzero(~has_numbers).tolist()
        )

    def _is_one_of_a_set(self, column: str) -> bool:
        """Tell whether another column differs from this one by a word, as in length.north."""
        words = _WORD_BREAK.split(column)
        for other in map(_WORD_BREAK.split, self.columns[:_MOST_COMPARED_NAMES]):
            if len(other) == len(words) > 1 and sum(map(operator.ne, words, other)) == 1:
                return True
        return False

    def _similar_columns(self, name: str) -> list[str]:
        """Return a few columns that are spelt nearly as `name`, and then a few that contain it."""
        typed = loose_form(name)
        spellings = list(self._columns_by_spelling)
        near = difflib.get_close_matches(typed, spellings[:_MOST_COMPARED_NAMES], _MOST_SUGGESTIONS)
        longer = [spelling for spelling in spellings if typed in spelling and spelling not in near]
        suggested = near + longer[:_MOST_SUGGESTIONS]
        return [self._columns_by_spelling[spelling][0] for spelling in suggested]


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return the first of name, name_2, name_3, … that is not in `taken`."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
