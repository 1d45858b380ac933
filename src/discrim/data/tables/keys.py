"""The columns, and the stems of names, whose values may mark rows of one specimen or site.

This only proposes them, from the table's first rows. `discrim.data.grouping` weighs the evidence.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discrim.core.arrays import Floats
from discrim.core.labels import MISSING
from discrim.data.tables.numbers import as_text
from discrim.data.tables.table import Table

KeyValues = NDArray[np.uint64]

NO_KEY = 0  # The value of an empty cell.

# A part of a name is a run of letters or of digits, with the punctuation around it.
_LAST_PART = r"[\W_]*(?:\p{L}+|\p{N}+)[\W_]*$"
# A stem is a name without up to so many last parts, which is enough for P01_left_rep2.wav.
_MOST_PARTS_CUT = 4

# These bound the time on a wide table. Identifiers are tried first, and then columns from the left.
_MOST_EXAMINED_COLUMNS = 30
_MOST_KEYS = 16


@dataclass(frozen=True)
class Key:
    """A way to read a column, under which rows with one value may belong together."""

    column: str
    is_identifier: bool = False  # Whether the column's name, or the user, says that it is one.
    is_number: bool = False  # Whether it holds whole numbers, which might measure something.
    parts_cut: int = 0  # For a stem, how many parts it lacks: 1 makes take_P01_2 into take_P01.

    def text(self, cells: pl.Series) -> pl.Series:
        """Return each cell's text, or its stem, with null for a missing value."""
        text = as_text(cells).str.strip_chars()
        text = text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)
        for _ in range(self.parts_cut):
            text = text.str.replace(_LAST_PART, "")
        return text.set((text == "").fill_null(False), None)

    def values(self, cells: pl.Series) -> KeyValues:
        """Return an integer for each cell that equal cells share, or `NO_KEY`, shape (n_rows,)."""
        if self.is_number:
            # The inverted bits of a number are never 0, and `numbers` turns them back.
            numbers = _as_numbers(cells)
            return np.where(np.isnan(numbers), np.uint64(NO_KEY), ~numbers.view(np.uint64))
        text = self.text(cells)
        return np.where(text.is_null().to_numpy(), np.uint64(NO_KEY), text.hash().to_numpy())

    @staticmethod
    def numbers(values: KeyValues) -> Floats:
        """Return the numbers behind the `values` of a key that `is_number`, with NaN for none."""
        return (~values).view(np.float64)


def _as_numbers(cells: pl.Series) -> Floats:
    if not cells.dtype.is_numeric():
        cells = as_text(cells).str.strip_chars()
    return np.asarray(cells.cast(pl.Float64, strict=False).to_numpy() + 0.0)  # −0 becomes 0.


def likely_keys(table: Table, columns: Sequence[str], identifiers: Collection[str]) -> list[Key]:
    """Return the keys that are worth testing, in `columns` that are no predictors.

    `identifiers` are those of the columns that are named as identifiers.
    """
    identifiers_first = sorted(columns, key=lambda name: name not in identifiers)
    keys = []
    for name in identifiers_first[:_MOST_EXAMINED_COLUMNS]:
        keys += _keys_of(table.head[name], name in identifiers)
    return keys[:_MOST_KEYS]


def _keys_of(cells: pl.Series, is_identifier: bool) -> list[Key]:
    """Return the keys of a column, given its first cells: itself, and the stems that repeat."""
    name = cells.name
    text = Key(name).text(cells).drop_nulls()
    distinct = text.unique()
    repeats = len(distinct) < len(text)
    numbers = _as_numbers(distinct)
    if not is_identifier and not np.isnan(numbers).any():
        # A number with a fraction is a measurement. Whole ones beyond 2⁵³ cannot be told apart.
        if not repeats or (numbers % 1).any():
            return []
        return [Key(name, is_number=bool(np.abs(numbers).max() < 2**53))]

    # An identifier may repeat further down, however it begins.
    keys = [Key(name, is_identifier)] if repeats or is_identifier else []
    for parts_cut in range(1, _MOST_PARTS_CUT + 1):
        stems = distinct.str.replace(_LAST_PART, "").unique()
        stems = stems.filter(stems != "")
        if len(stems) < 2:
            break
        if len(stems) < len(distinct):
            keys.append(Key(name, parts_cut=parts_cut))
        distinct = stems
    return keys
