"""Decides whether the point or the comma is the decimal mark, in a file and in each column.

`likely_notation` guesses from the first rows, so that the file can be parsed. Once every row has
been, `discrim.data.number_check` asks `decimal_mark` about each column, and reads the file again if
the guess was wrong.
"""

from collections.abc import Collection

import polars as pl

from discrim.core.arrays import Ints
from discrim.data.tables.numbers import SURE, UNSURE, CellFormat, Notation, has_format, numbers_of
from discrim.request.layout import Layout

_OTHER_MARK = {".": ",", ",": "."}


def likely_notation(
    head: pl.DataFrame, layout: Layout, point_columns: Collection[str] = ()
) -> Notation:
    """Return the notation with the user's decimal mark, or else the one that more cells show.

    `point_columns` are known to have the point, since a sheet stored true fractions in them.
    """
    decimal = layout.decimal
    if not decimal:
        values, formats = numbers_of(head, Notation())
        n_commas = has_format(CellFormat.COMMA, values, formats).sum()
        n_points = has_format(CellFormat.POINT, values, formats).sum()
        decimal = "," if n_commas > n_points else "."
    return Notation(
        decimal=decimal,
        decimals=dict.fromkeys(point_columns, "."),
        given=layout.decimal is not None,
        semicolons=layout.delimiter == ";",
        missing_marks=layout.missing_marks,
    )


def decimal_mark(
    format_counts: Ints, other_marks: Collection[str], notation: Notation
) -> str | None:
    """Return a column's decimal mark, or None if that is in real doubt.

    The column's own cells decide if they can, then the user's word, and then the other columns.

    Parameters
    ----------
    format_counts : ndarray of shape (n_formats,)
        How many of the column's cells have each `CellFormat`.
    other_marks : collection of str
        The decimal marks that the file's other columns show.
    notation : Notation
        The notation with which the file was read.
    """
    shown_marks = [mark for mark, cell_format in SURE.items() if format_counts[cell_format]]
    ambiguous_marks = [mark for mark, cell_format in UNSURE.items() if format_counts[cell_format]]
    if len(shown_marks) == 1:
        shown = shown_marks[0]
        # One slip of the hand must not outvote a column: 2,3 among many such as 5.063.
        if format_counts[SURE[shown]] >= format_counts[UNSURE[_OTHER_MARK[shown]]]:
            return shown
    if notation.given or not (shown_marks or ambiguous_marks):
        return notation.decimal
    if len(shown_marks) > 1 or len(ambiguous_marks) > 1:
        return None

    # The cells in doubt all have this mark, which is a decimal mark or a thousands mark.
    mark = ambiguous_marks[0]
    point_by_default = mark == "." and not other_marks and not notation.semicolons
    if set(other_marks) == {mark} or point_by_default:
        return None if shown_marks else mark  # A cell that shows the other mark contradicts it.
    likely_thousands = format_counts[CellFormat.HUNDREDS] > 0 or (
        mark == "," and not notation.semicolons
    )
    if set(other_marks) == {_OTHER_MARK[mark]} and likely_thousands:
        return _OTHER_MARK[mark]
    return None
