"""Parses numbers and labels as people write them in cells.

Each cell is read by its own marks, so 1.5, 1,5 and 1 234,5 are all numbers. Only a cell such as
1,234 can be read in two ways, and a `Notation` settles that. Beside each value, the parser records
how the cell was written, as a set of `CellFormat`. From those records, `decimal_marks` judges a
column's decimal mark, and messages point to its first faulty cell.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discrim.core.arrays import Floats, Mask
from discrim.core.labels import MISSING, Coded, clean_label, gap_codes_of, loose_form
from discrim.core.number_patterns import (
    AMBIGUOUS,
    BELOW_LIMIT,
    GROUPED_BY_COMMAS,
    GROUPED_BY_POINTS,
    GROUPED_BY_SPACES,
    IN_PARENTHESES,
    LIMIT_DIVISOR,
    THOUSANDS_DECIMALS,
)

# For each cell, a bit for each `CellFormat` that it has.
FormatBits = NDArray[np.uint16]

_LOOKS_NUMERIC = re.compile(r"\s*[<(]?[-+−]?[$€£¥]?[.,]?\d[\d.,]*([eE][-+]?\d+)?[%)]?\s*")


class CellFormat(IntEnum):
    """A way in which a cell is written. A cell may have several, and the value is its bit."""

    TEXT = 0  # Neither a finite number nor a mark for a missing one.
    POINT = 1  # It shows that the decimal mark is a point: 1.5 or 1,234,567.
    COMMA = 2  # It shows that the decimal mark is a comma: 1,5 or 1.234.567.
    UNSURE_POINT = 3  # 1.234 may be one and a bit, or over a thousand.
    UNSURE_COMMA = 4  # So may 1,234.
    HUNDREDS = 5  # 735, beside which 1,234 is likely to be over a thousand.
    PERCENT = 6  # 45%, which is read as 0.45.
    ZERO = 7  # 0 without a percent sign, which it does not need among percentages.
    LIMIT = 8  # <0.05, which is below a limit of detection.
    PARENTHESES = 9  # (5), which is read as −5, as accountants mean it.

    def of(self, forms: FormatBits) -> Mask:
        """Return which cells have this format, in the shape of `forms`."""
        return np.asarray(forms & (1 << self.value) != 0)

    def where(self, cells: Mask | pl.Series) -> FormatBits:
        """Return this format's bit for the cells that are True, and 0 for the rest."""
        mask = cells.fill_null(False).to_numpy() if isinstance(cells, pl.Series) else cells
        return np.asarray(mask.astype(np.uint16) << self.value)


# For each mark, the format that shows it to be the decimal mark, and the one that leaves it open.
SURE = {".": CellFormat.POINT, ",": CellFormat.COMMA}
UNSURE = {".": CellFormat.UNSURE_POINT, ",": CellFormat.UNSURE_COMMA}


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers, as far as a cell cannot show that by itself.

    Attributes
    ----------
    decimal : {".", ","}
        The decimal mark. It settles only such cells as 1,234.
    decimals : mapping of str to str
        The decimal marks of the columns that are known to have their own.
    given : bool
        Whether the user or the file's format fixed `decimal`, so that it is no guess.
    semicolons : bool
        Whether semicolons separate the cells, as they do where the decimal mark is a comma.
    missing_marks : sequence of str
        The user's own marks for a missing value.
    """

    decimal: str = "."
    decimals: Mapping[str, str] = field(default_factory=dict)
    given: bool = False
    semicolons: bool = False
    missing_marks: Sequence[str] = ()

    def decimal_of(self, column: str) -> str:
        return self.decimals.get(column, self.decimal)


def looks_numeric(cell: str | None) -> bool:
    """Guess quickly whether one cell is a number, before anything is known of the table."""
    return bool(cell and _LOOKS_NUMERIC.fullmatch(cell))


def holds_numbers(dtype: pl.DataType) -> bool:
    """Tell whether a column of this type needs no parsing. Booleans count as 0 and 1."""
    return dtype.is_numeric() or dtype == pl.Boolean


def numbers_of(frame: pl.DataFrame, notation: Notation) -> tuple[Floats, FormatBits | None]:
    """Return a frame's cells as numbers, and how each was written.

    Returns
    -------
    values : ndarray of shape (n_rows, n_columns)
        The numbers, with NaN for text and for missing values. An infinity stays, and has the
        format `TEXT`.
    formats : ndarray of shape (n_rows, n_columns), or None
        The bits of each cell's formats. None is the quick answer for a frame of numeric columns
        whose values are all finite, if none of the user's marks for a missing value is a number.
    """
    if not frame.width:
        return np.empty(frame.shape), None
    text_columns = [index for index, dtype in enumerate(frame.dtypes) if not holds_numbers(dtype)]
    missing_codes = gap_codes_of(notation.missing_marks)
    if text_columns:
        values, formats = _parse_frame(frame, text_columns, notation)
    else:
        if set(frame.dtypes) != {pl.Float64}:
            frame = frame.cast(pl.Float64)
        values = frame.to_numpy()
        if not missing_codes and np.isfinite(values).all():
            return values, None
        formats = np.zeros(frame.shape, np.uint16)
    if missing_codes:
        is_missing = np.isin(values, missing_codes)
        values = np.where(is_missing, np.nan, values)  # A copy, since it may be the frame's memory.
        formats[is_missing] = 0
    return values, formats | CellFormat.TEXT.where(np.isinf(values))


def has_format(cell_format: CellFormat, values: Floats, formats: FormatBits | None) -> Mask:
    """Return which cells have a format, (n_rows, n_columns), given what `numbers_of` returned."""
    return np.zeros(values.shape, bool) if formats is None else cell_format.of(formats)


def _parse_frame(
    frame: pl.DataFrame, text_columns: list[int], notation: Notation
) -> tuple[Floats, FormatBits]:
    """Return the values and formats, each (n_rows, n_columns), of a frame with columns of text."""
    values = np.empty(frame.shape, order="F")
    formats = np.zeros(frame.shape, np.uint16, order="F")
    columns = frame.get_columns()
    # As one long column, since a call on each of a wide table's columns would take far longer.
    cells = pl.concat([as_text(columns[index]) for index in text_columns])
    cell_values, cell_formats = _parse_cells(cells, notation.missing_marks)
    values[:, text_columns] = cell_values.reshape(len(text_columns), frame.height).T
    formats[:, text_columns] = cell_formats.reshape(len(text_columns), frame.height).T
    for index in np.setdiff1d(np.arange(frame.width), text_columns):
        values[:, index] = columns[index].cast(pl.Float64).to_numpy()

    # An ambiguous mark was read as a decimal mark. Where the column has the other, it is none.
    has_decimal_point = np.array([notation.decimal_of(name) == "." for name in frame.columns])
    in_thousands = np.where(
        has_decimal_point, CellFormat.UNSURE_COMMA.of(formats), CellFormat.UNSURE_POINT.of(formats)
    )
    values[in_thousands] = (1000 * values[in_thousands]).round(THOUSANDS_DECIMALS)
    return values, formats


def _parse_cells(cells: pl.Series, missing_marks: Sequence[str]) -> tuple[Floats, FormatBits]:
    """Return the values and formats, each of shape (n_cells,), of text cells.

    An ambiguous mark is read as a decimal mark. Polars parses the plain numbers, and only the cells
    that it cannot take go the slow way.
    """
    plain = cells.cast(pl.Float64, strict=False)
    values = plain.to_numpy(writable=True)
    has_point = cells.str.contains(".", literal=True)
    is_ambiguous = cells.str.contains(AMBIGUOUS)
    formats = CellFormat.POINT.where(has_point & ~is_ambiguous)
    formats |= CellFormat.UNSURE_POINT.where(is_ambiguous)

    unparsed = np.flatnonzero((plain.is_null() & cells.is_not_null()).to_numpy())
    if len(unparsed):
        values[unparsed], formats[unparsed] = _parse_written(cells.gather(unparsed), missing_marks)

    size = np.abs(values)
    has_three_digits = (size >= 100) & (size < 1000)
    formats |= CellFormat.HUNDREDS.where((formats == 0) & has_three_digits)
    formats |= CellFormat.ZERO.where((size == 0) & ~CellFormat.PERCENT.of(formats))
    return values, formats


def _parse_written(cells: pl.Series, missing_marks: Sequence[str]) -> tuple[Floats, FormatBits]:
    """Return the values and formats, each (n_cells,), of cells that are no plain numbers.

    These may have padding, full-width digits, decimal commas, thousands marks, a currency or
    percent sign, or a sign for "below". Others are marks for a missing value, or text.
    """
    tidy = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    bare = _without_units(tidy.str.replace(BELOW_LIMIT, "${1}"))
    values, formats = _parse_separators(bare)

    is_percent = tidy.str.contains("%", literal=True)
    is_below_limit = tidy.str.contains(BELOW_LIMIT)
    values = values / np.where(is_percent.to_numpy(), 100, 1)
    values = values / np.where(is_below_limit.to_numpy(), LIMIT_DIVISOR, 1)
    formats |= CellFormat.PERCENT.where(is_percent) | CellFormat.LIMIT.where(is_below_limit)
    formats |= CellFormat.PARENTHESES.where(tidy.str.contains(IN_PARENTHESES))

    is_missing = (
        tidy.str.to_lowercase().is_in([*MISSING, *map(loose_form, missing_marks)]).to_numpy()
    )
    values[is_missing] = np.nan
    return values, np.where(np.isnan(values), CellFormat.TEXT.where(~is_missing), formats)


def _without_units(cells: pl.Series) -> pl.Series:
    """Return the cells without currency or percent signs, and an accountant's (5) or 5- as -5."""
    signed = cells.str.replace(IN_PARENTHESES + r"|^(.*\d)-$", "-${1}${2}")
    return signed.str.replace(r"^([+-]?)[$€£¥] ?", "${1}").str.replace(r" ?[%€]$", "")


def _parse_separators(cells: pl.Series) -> tuple[Floats, FormatBits]:
    """Return the values of digits with thousands or decimal marks, and what those marks show."""
    is_ambiguous = cells.str.contains(AMBIGUOUS)
    by_commas = cells.str.contains(GROUPED_BY_COMMAS) & ~is_ambiguous
    by_points = cells.str.contains(GROUPED_BY_POINTS) & ~is_ambiguous
    by_spaces = cells.str.contains(GROUPED_BY_SPACES)
    digits = cells.clone()
    for is_grouped, thousands_mark in ((by_commas, ","), (by_points, r"\."), (by_spaces, "[ ']")):
        indices = is_grouped.arg_true()
        if len(indices):
            digits.scatter(indices, cells.gather(indices).str.replace_all(thousands_mark, ""))
    values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()

    # A thousands mark shows that the decimal mark is the other one.
    has_comma = cells.str.contains(",", literal=True)
    has_point = cells.str.contains(".", literal=True)
    shows_comma = ~is_ambiguous & (by_points | (has_comma & ~by_commas))
    shows_point = ~is_ambiguous & ~shows_comma & (by_commas | has_point)
    formats = (
        CellFormat.POINT.where(shows_point)
        | CellFormat.COMMA.where(shows_comma)
        | CellFormat.UNSURE_POINT.where(is_ambiguous & ~has_comma)
        | CellFormat.UNSURE_COMMA.where(is_ambiguous & has_comma)
    )
    return values, formats


def as_text(cells: pl.Series) -> pl.Series:
    """Return a column of any type as text, with null for NaN."""
    if cells.dtype == pl.String:
        return cells
    # Polars cannot cast these types to text, or not for every value.
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    return cells.cast(pl.String)


def with_value_labels(cells: pl.Series, labels: Mapping[str, str] | None) -> pl.Series:
    """Return a column with value labels in place of its codes. A code without one stays."""
    if not labels:
        return cells
    text = as_text(cells)
    codes = {cell: clean_label(cell) for cell in text.drop_nulls().unique()}
    replacements = {cell: labels.get(code, code) for cell, code in codes.items()}
    return text.replace(replacements) if replacements else text


def labelled(frame: pl.DataFrame, labels: Mapping[str, Mapping[str, str]]) -> pl.DataFrame:
    """Return a frame with value labels in place of the codes in each column that `labels` names."""
    columns = [
        with_value_labels(frame[name], labels[name]) for name in labels if name in frame.columns
    ]
    return frame.with_columns(columns) if columns else frame


def coded_labels(cells: pl.Series) -> Coded:
    """Return a column's distinct labels, in no set order, and a code for each cell.

    Cells that differ only in padding, or as 1 and 1.0 do, share a code. An empty cell has -1.
    """
    if not (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        cells = as_text(cells)
    distinct_cells = cells.drop_nulls().unique()
    if not len(distinct_cells):
        return Coded([], np.full(len(cells), -1, np.int32))
    code_by_label: dict[str, int] = {}
    distinct_codes = []
    for label in map(clean_label, distinct_cells.to_list()):
        if label:
            distinct_codes.append(code_by_label.setdefault(label, len(code_by_label)))
        else:
            distinct_codes.append(-1)

    if cells.dtype == pl.String:  # Casting to an Enum is twice as quick as replacing.
        indices = cells.cast(pl.Enum(distinct_cells)).to_physical().cast(pl.Int32)
        lookup = np.array([*distinct_codes, -1], np.int32)  # A null takes the last entry.
        codes = lookup.take(indices.fill_null(-1).to_numpy())
    else:
        codes = cells.replace_strict(
            distinct_cells, distinct_codes, default=-1, return_dtype=pl.Int32
        ).to_numpy()
    return Coded(list(code_by_label), codes)
