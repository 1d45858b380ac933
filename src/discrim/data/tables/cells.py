"""Parses a piece of a table into numbers and label codes, and counts how its cells are written.

A faulty cell raises no error here. The counts of all pieces are added up in
`discrim.data.column_scan`, since what a column is can be judged only from all of its rows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import Coded
from discrim.data.tables.keys import Key, KeyValues
from discrim.data.tables.numbers import (
    CellFormat,
    FormatBits,
    as_text,
    coded_labels,
    holds_numbers,
    numbers_of,
    with_value_labels,
)
from discrim.data.tables.table import OVERFLOW, Piece

# A column that comes already parsed is searched for fractions in so many rows of each piece. A few
# fractions show its decimal mark, and searching every row would cost another pass over the numbers.
_ROWS_SEARCHED_FOR_FRACTIONS = 200


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by their names in the analysis.

    Attributes
    ----------
    numbers : sequence of str
        The columns to parse as numbers.
    labels : sequence of str
        The columns to code as labels: the class, and any categories, groups or split.
    target : str or None
        The class column, which is among `labels`.
    identifier : str or None
        The column that names the rows in a report.
    keys : sequence of Key
        The columns and stems that may tell which rows belong together.
    value_labels : mapping
        For each column with value labels, the label that stands for each code.
    unsigned : sequence of str
        The columns in which a number in parentheses is not negative.
    """

    numbers: Sequence[str]
    labels: Sequence[str]
    target: str | None
    identifier: str | None
    keys: Sequence[Key] = ()
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    unsigned: Sequence[str] = ()


@dataclass(frozen=True)
class CellCounts:
    """A small summary of one piece's cells. Rows are counted from 0 within the piece.

    Attributes
    ----------
    rows : int
        The number of rows, blank ones included.
    numbers : ndarray of shape (n_number_columns,)
        For each column wanted as numbers, how many of its cells are numbers.
    came_parsed : ndarray of shape (n_number_columns,)
        True for each of those columns that was loaded as numbers, and not as text.
    format_counts : ndarray of shape (n_formats, n_number_columns)
        How many cells of each of those columns have each `CellFormat`.
    first_rows : ndarray of shape (n_formats, n_number_columns)
        The row of the first such cell, or 0 if there is none.
    overflow : (int, str) or None
        The row and the text of the first cell that lies past the last column.
    labels : mapping of str to Counter
        For each column wanted as labels, the count of each label. If there is a class column,
        only the rows that have a class are counted.
    """

    rows: int
    numbers: Ints
    came_parsed: Mask
    format_counts: Ints
    first_rows: Ints
    overflow: tuple[int, str] | None
    labels: Mapping[str, Counter[str]]


@dataclass(frozen=True)
class Cells:
    """The wanted columns of one piece, parsed. Every row of the piece is here, in order.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_number_columns)
        The columns wanted as numbers, with NaN for a cell that is missing or is text.
    labels : mapping of str to Coded
        The columns wanted as labels. Each piece has codes of its own.
    identifiers : polars.Series of length n_rows, or None
        The identifier column, as text.
    keys : mapping of Key to ndarray of shape (n_rows,)
        The values of each key.
    blank : ndarray of shape (n_rows,)
        True for a row with nothing in any column, wanted or not.
    cell_counts : CellCounts
        The summary of the piece.
    """

    values: Floats
    labels: Mapping[str, Coded]
    identifiers: pl.Series | None
    keys: Mapping[Key, KeyValues]
    blank: Mask
    cell_counts: CellCounts

    def __sizeof__(self) -> int:
        """Return the size by which Dask decides what to move between workers, and what to spill."""
        return int(self.nbytes)

    @property
    def nbytes(self) -> float:
        """The approximate size in memory."""
        identifier_bytes = 0 if self.identifiers is None else self.identifiers.estimated_size()
        # A row has one flag, an int32 for each label, and a uint64 for each key.
        bytes_per_row = 1 + 4 * len(self.labels) + 8 * len(self.keys)
        return self.values.nbytes + len(self.blank) * bytes_per_row + identifier_bytes


def read_cells(piece: Piece, wanted: Wanted, table_names: Mapping[str, str]) -> Cells:
    """Load a piece, and return its wanted columns parsed.

    `table_names` gives the name that the piece's table has for each wanted column, since a test
    file may spell it differently. A column that is not among them is read as empty.
    """
    # A column that is also wanted as text must keep its spelling, such as 007.
    text_keys = [key.column for key in wanted.keys if not key.is_number]
    only_numbers = set(wanted.numbers) - {wanted.identifier, *wanted.labels, *text_keys}
    frame = piece.load({table_names[name] for name in only_numbers if name in table_names})
    n_rows = frame.height
    columns = {column.name: column for column in frame.get_columns()}
    overflow = _first_filled_cell(columns.pop(OVERFLOW, None))

    def column(name: str) -> pl.Series:
        if name in table_names:
            return columns[table_names[name]]
        # The null character keeps the name apart from those of the table's columns.
        return pl.Series(f"\0{name}", [], pl.String).clear(n_rows)

    def labelled_column(name: str) -> pl.Series:
        return with_value_labels(column(name), wanted.value_labels.get(name))

    number_columns = pl.DataFrame([column(name) for name in wanted.numbers])
    if wanted.numbers:
        values, formats = numbers_of(number_columns, piece.notation)
    else:
        values = np.empty((n_rows, 0))
        formats = None
    if wanted.unsigned and formats is not None:
        is_unsigned = np.isin(wanted.numbers, wanted.unsigned)
        values = np.where(CellFormat.PARENTHESES.of(formats) & is_unsigned, -values, values)
    number_counts, lacks_numbers = _count_numbers(values, formats)
    came_parsed = np.array([holds_numbers(dtype) for dtype in number_columns.dtypes], bool)
    format_counts, first_rows = _count_formats(values, formats, came_parsed)

    labels = {name: coded_labels(labelled_column(name)) for name in wanted.labels}
    has_class = labels[wanted.target].codes >= 0 if wanted.target else np.ones(n_rows, bool)
    return Cells(
        values=values,
        labels=labels,
        identifiers=as_text(labelled_column(wanted.identifier)) if wanted.identifier else None,
        keys={key: key.values(column(key.column)) for key in wanted.keys},
        blank=_blank_rows(columns.values(), lacks_numbers),
        cell_counts=CellCounts(
            rows=n_rows,
            numbers=number_counts,
            came_parsed=came_parsed,
            format_counts=format_counts,
            first_rows=first_rows,
            overflow=overflow,
            labels={name: coded.counts(has_class) for name, coded in labels.items()},
        ),
    )


def _is_filled(cells: pl.Series) -> pl.Series:
    """Return, for each text cell, whether it holds more than spaces."""
    return (cells.str.strip_chars() != "").fill_null(False)


def _first_filled_cell(cells: pl.Series | None) -> tuple[int, str] | None:
    """Return the row and the text of the first cell that holds something, if there is one."""
    if cells is None:
        return None
    rows = _is_filled(cells).arg_true()
    if not len(rows):
        return None
    return rows[0], cells[rows[0]]


def _count_numbers(values: Floats, formats: FormatBits | None) -> tuple[Ints, Mask]:
    """Return how many numbers each column has, (n_columns,), and the rows with none, (n_rows,)."""
    n_rows, n_columns = values.shape
    if formats is None:  # Every cell is a number.
        return np.full(n_columns, n_rows), np.full(n_rows, n_columns == 0)
    is_number = np.isfinite(values)
    return is_number.sum(axis=0), np.asarray(~is_number.any(axis=1))


def _blank_rows(columns: Iterable[pl.Series], lacks_numbers: Mask) -> Mask:
    """Return which rows are empty in every column, of shape (n_rows,).

    Only the rows that lack numbers can be, and they are few, so no others are turned into text.
    """
    blank = np.zeros(len(lacks_numbers), bool)
    rows = np.flatnonzero(lacks_numbers)
    if len(rows):
        cells = pl.concat([as_text(column.gather(rows)) for column in columns])
        filled = _is_filled(cells).to_numpy().reshape(-1, len(rows))
        blank[rows] = ~filled.any(axis=0)
    return blank


def _count_formats(
    values: Floats, formats: FormatBits | None, came_parsed: Mask
) -> tuple[Ints, Ints]:
    """Return the count of the cells of each format in each column, and the row of the first.

    Both have shape (n_formats, n_columns). `came_parsed` marks the columns that were loaded as
    numbers, and not as text.
    """
    counts, first_rows = np.zeros((2, len(CellFormat), values.shape[1]), np.intp)
    if formats is not None:
        bits_in_use = int(np.bitwise_or.reduce(formats, axis=None))
        for cell_format in CellFormat:
            if bits_in_use & (1 << cell_format):
                has_format = cell_format.of(formats)
                counts[cell_format] = has_format.sum(axis=0)
                first_rows[cell_format] = has_format.argmax(axis=0)
    # A column that came as numbers has no text to look at, but its fractions had points.
    is_fraction = np.nan_to_num(values[:_ROWS_SEARCHED_FOR_FRACTIONS, came_parsed]) % 1 > 0
    if len(is_fraction):
        counts[CellFormat.POINT, came_parsed] = is_fraction.sum(axis=0)
        first_rows[CellFormat.POINT, came_parsed] = is_fraction.argmax(axis=0)
    return counts, first_rows
