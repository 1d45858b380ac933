"""Finds which of the user's marks for a missing value match no cell, and so may be mistyped."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from discrim.base.messages import Message, notice
from discrim.core.labels import gap_codes_of, loose_form
from discrim.data.tables.numbers import as_text, holds_numbers, numbers_of
from discrim.data.tables.table import Piece


def unmatched_mark_notices(
    pieces: Sequence[Piece], marks: Sequence[str], numeric: Collection[str]
) -> list[Message]:
    """Return a notice of the marks that no cell of the pieces holds, if there are any.

    `numeric` are columns that hold numbers, which load faster as such. The search ends once every
    mark has been met, which is usually in the first piece.
    """
    unmatched = list(marks)
    for piece in pieces:
        if unmatched:
            unmatched = _absent_from(piece, unmatched, numeric)
    return [notice("unmatched_marks", marks=unmatched)] if unmatched else []


def _absent_from(piece: Piece, marks: Sequence[str], numeric: Collection[str]) -> list[str]:
    """Return the marks that a piece holds neither as a number nor, loosely spelt, as text."""
    frame = piece.load(numeric)
    values, _ = numbers_of(frame, replace(piece.notation, missing_marks=()))
    texts = [as_text(column) for column in frame if not holds_numbers(column.dtype)]
    cells = pl.concat(texts).drop_nulls().unique() if texts else pl.Series()
    spellings = set(map(loose_form, cells))
    return [
        mark
        for mark in marks
        if loose_form(mark) not in spellings and not np.isin(values, gap_codes_of([mark])).any()
    ]
