"""Which mark is the decimal one, in a file and in each of its columns."""

from collections.abc import Collection

import polars as pl

from discrim.core.arrays import Ints
from discrim.data.tables.numbers import SURE, UNSURE, CellFormat, Notation, has_form, numbers_of
from discrim.request.layout import Layout

_OTHER = {".": ",", ",": "."}


def likely_notation(head: pl.DataFrame, layout: Layout, points: Collection[str] = ()) -> Notation:
    """A first guess, which the scan of all rows checks. `points` are columns of true fractions."""
    values, forms = numbers_of(head, Notation())
    commas, dots = (has_form(SURE[mark], values, forms).sum() for mark in ",.")
    return Notation(
        layout.decimal or ("," if commas > dots else "."),
        dict.fromkeys(points, "."),
        layout.decimal is not None,
        layout.delimiter == ";",
        layout.marks,
    )


def decimal_mark(own: Ints, others: Collection[str], notation: Notation) -> str | None:
    """A column's mark, or None if that is in real doubt.

    `own` counts its cells of each `Form`; `others` are the marks that the other columns show.
    """
    sure = [mark for mark, form in SURE.items() if own[form]]
    unsure = [mark for mark, form in UNSURE.items() if own[form]]
    # One slip of the hand must not outvote a column: 2,3 among many such as 5.063.
    if len(sure) == 1 and own[SURE[sure[0]]] >= own[UNSURE[_OTHER[sure[0]]]]:
        return sure[0]
    if notation.given or not (sure or unsure):
        return notation.decimal
    if len(sure) > 1 or len(unsure) > 1:
        return None
    mark, other = unsure[0], _OTHER[unsure[0]]
    if set(others) == {mark} or (mark == "." and not others and not notation.semicolons):
        return None if sure else mark
    likely_thousands = own[CellFormat.HUNDREDS] or (mark == "," and not notation.semicolons)
    return other if set(others) == {other} and likely_thousands else None
