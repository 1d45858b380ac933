"""Finds the rows that are not cases: units under the header, summaries, and notes under the table.

Such rows, and those that the user skips, are recorded in `Piece.passed_over`, and load as empty.
Units and notes are searched for only in a table's first and last rows. Dropping a real case is
worse than keeping a note, which usually ends in an error that names it, so the thresholds are
judgements on the side of keeping.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Mask
from discrim.core.labels import loose_form
from discrim.data.tables.numbers import (
    CellFormat,
    Notation,
    as_text,
    has_format,
    holds_numbers,
    numbers_of,
)
from discrim.data.tables.summary_rows import find_summary_rows
from discrim.data.tables.table import Table, with_rows_emptied

# For each row that is passed over, by its index, the reason: "asked", "remark" or "total".
_Reasons = dict[int, str]

# A cell that reads as a note: it has a colon, begins as a footnote does, or runs to four words.
_NOTE = re.compile(r"[:：]|^[*#†注(（]|(\S+ ){3}")
_DASHES = re.compile(r"\s*[-–—/]+\s*")

# So many rows are searched for units and types, and so many filled rows for notes. A
# longer run of odd rows is likelier to be data.
_MOST_UNDER_HEADER = 5
_MOST_UNDER_TABLE = 30
# A note is told from a case by the labels and breaks among so many of the last cells.
_TAIL_CELLS = 20_000
# With fewer numbers than this, a column is not numeric enough for text in it to be out of place.
_LEAST_NUMBERS = 4
# An empty row sets the rows after it apart, unless the table has more breaks than this. Where empty
# rows lie all through the table, one more sets nothing apart.
_MOST_BREAKS = 3


@dataclass(frozen=True)
class _RowWindow:
    """A table's first or last rows, parsed, with the tests that tell other rows from cases."""

    frame: pl.DataFrame
    is_numeric: Mask  # (n_columns,): the columns that hold mostly numbers in the table's head.
    values: Floats  # (n_rows, n_columns)
    is_text: Mask  # (n_rows, n_columns)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def measurements(self) -> Floats:
        """The values in the numeric columns, of shape (n_rows, n_numeric_columns)."""
        return self.values[:, self.is_numeric]

    def texts(self, row: int) -> dict[int, str]:
        """Return the cells of a row that are text, by their columns' indices."""
        columns = np.flatnonzero(self.is_text[row]).tolist()
        return {column: str(self.frame[row, column]) for column in columns}

    def is_blank(self, row: int) -> bool:
        """Tell whether a row has nothing but empty cells and marks for a missing value."""
        return not (self.is_text[row].any() or np.isfinite(self.values[row]).any())

    def shares_label(self, row: int) -> bool:
        """Tell whether a row has a class or category that other rows with measurements have too.

        Such a row is taken for a case, whatever else it looks like.
        """
        other_cases = np.isfinite(self.measurements).any(axis=1) & (np.arange(len(self)) != row)
        return any(
            (as_text(self.frame.to_series(column)).filter(other_cases) == text).any()
            for column, text in self.texts(row).items()
            if not self.is_numeric[column]
        )

    def is_remark(self, row: int, set_apart: bool) -> bool:
        """Tell whether a row holds units or a note.

        `set_apart` says that its place already suggests so: after a break near the table's end, or
        after another remark under the header.
        """
        is_measured = np.isfinite(self.measurements[row])
        has_misplaced_text = self.is_text[row, self.is_numeric].any()
        if is_measured.any():
            # A note may hold a number, such as a year, but not in half of the numeric columns.
            mostly_unmeasured = is_measured.sum() < len(is_measured) / 2
            looks_like_remark = set_apart and has_misplaced_text and mostly_unmeasured
        else:
            texts = self.texts(row).values()
            looks_like_remark = set_apart or has_misplaced_text or any(map(_NOTE.search, texts))
        return bool(looks_like_remark) and not self.shares_label(row)


def pass_over_skipped_rows(table: Table) -> Table:
    """Return the table with the rows of the option `skip_rows` passed over."""
    layout = table.layout
    # A transposed table lost those rows before it was transposed.
    if not layout.last_skip_start or layout.transpose:
        return table
    reasons_by_piece = []
    row_number = 1
    for piece in table.pieces:
        row_number = piece.first_row or row_number
        n_rows = piece.load(()).height
        skipped = layout.skipped_offsets(row_number, n_rows)
        reasons_by_piece.append(dict.fromkeys(skipped, "asked"))
        row_number += n_rows
    if layout.last_skip_start >= row_number:
        raise DiscrimError(
            "no_such_row", option="skip_rows", path=table.name, row=layout.last_skip_start
        )
    return _with_rows_passed(table, reasons_by_piece)


def pass_over_extra_rows(table: Table, expected: Sequence[str]) -> Table:
    """Return the table with units, summaries and notes passed over, unless `skip_rows` is "none".

    `expected` lists the columns that the table should have, with the class column first.
    """
    if table.layout.skip_rows == "none":
        return table
    values, formats = table.head_numbers
    is_text = has_format(CellFormat.TEXT, values, formats)
    n_numbers = np.isfinite(values).sum(axis=0)
    is_numeric = (n_numbers >= _LEAST_NUMBERS) & (n_numbers >= is_text.sum(axis=0))
    target = table.match(expected[0]) if expected else None
    last_piece = table.pieces[-1]
    last_frame = last_piece.load(())[:, : len(table.columns)]  # Without any column of overflow.

    numeric = list(itertools.compress(table.columns, is_numeric.tolist()))
    summary_rows = find_summary_rows(table, last_frame, numeric, target)
    reasons_by_piece = [dict.fromkeys(rows, "total") for rows in summary_rows]
    if target is not None:
        reasons_by_piece[-1] |= _notes_in_class_column(last_frame, target, table.head)
    # A frame whose head has nothing but numbers has no room for units or notes.
    if numeric and formats is not None:
        reasons_by_piece[0] |= _rows_under_header(
            _RowWindow(table.head, is_numeric, values, is_text)
        )
        tail, start = _last_rows(last_frame, last_piece.notation, is_numeric)
        known = {row - start for row in reasons_by_piece[-1]}
        reasons_by_piece[-1] |= {start + row: "remark" for row in _notes_under_table(tail, known)}
    return _with_rows_passed(table, reasons_by_piece)


def _last_rows(frame: pl.DataFrame, notation: Notation, is_numeric: Mask) -> tuple[_RowWindow, int]:
    """Return the last rows of a piece's cells, and the index of the first of them."""
    n_rows = max(_TAIL_CELLS // frame.width, _MOST_UNDER_TABLE)
    start = max(frame.height - n_rows, 0)
    values, formats = numbers_of(frame[start:], notation)
    is_text = has_format(CellFormat.TEXT, values, formats)
    return _RowWindow(frame[start:], is_numeric, values, is_text), start


def _notes_in_class_column(frame: pl.DataFrame, target: str, head: pl.DataFrame) -> _Reasons:
    """Return the rows that hold nothing but a cell in the class column, which no case has there.

    Such a row is a footnote or a heading. With a known class it is a case that lacks its values.
    """
    if frame.width < 2 or holds_numbers(frame[target].dtype):
        return {}
    labels = as_text(frame[target]).str.strip_chars()
    bare_rows = (labels != "").arg_true()
    for name in frame.columns:
        if name != target and len(bare_rows):
            cells = frame[name].gather(bare_rows)
            if cells.dtype == pl.String:
                cells = cells.str.strip_chars().replace("", None)
            bare_rows = bare_rows.filter(cells.is_null())
    if not len(bare_rows):
        return {}
    of_cases = labels.clone().scatter(bare_rows, None).drop_nulls().unique()
    known = set(map(loose_form, of_cases))
    in_head = as_text(head[target]).drop_nulls()
    known.update(map(loose_form, in_head.filter(in_head.is_duplicated()).unique()))
    return {row: "remark" for row in bare_rows if loose_form(labels[row]) not in known}


def _rows_under_header(head: _RowWindow) -> _Reasons:
    """Return the rows of units or types that lie between the header and the first case."""
    reasons: _Reasons = {}
    for row in range(min(_MOST_UNDER_HEADER, len(head))):
        if head.is_blank(row):
            # Dashes stand for "no unit", or draw a line under the header.
            if any(_DASHES.fullmatch(str(cell)) for cell in head.frame.row(row)):
                reasons[row] = "remark"
            continue
        has_measurements = np.isfinite(head.measurements[row]).any()
        if has_measurements or not head.is_remark(row, set_apart=bool(reasons)):
            break
        reasons[row] = "remark"
    return reasons


def _notes_under_table(tail: _RowWindow, known: Collection[int]) -> list[int]:
    """Return the notes at the table's end, searching upwards as far as the last case.

    `known` are the rows that have already been found to be no cases.
    """
    filled_rows = np.flatnonzero(tail.is_text.any(axis=1) | np.isfinite(tail.values).any(axis=1))
    later_rows = filled_rows[1:]  # The first filled row is always kept.
    rows_after_breaks = later_rows[np.diff(filled_rows) > 1]
    first_set_apart = len(tail)
    if 0 < len(rows_after_breaks) <= _MOST_BREAKS:
        first_set_apart = rows_after_breaks[0]

    notes = []
    for row in reversed(later_rows[-_MOST_UNDER_TABLE:].tolist()):
        if row in known:
            continue
        if not tail.is_remark(row, set_apart=row >= first_set_apart):
            break
        notes.append(row)
    return notes


def _with_rows_passed(table: Table, reasons_by_piece: Sequence[_Reasons]) -> Table:
    """Return the table with these rows of each piece passed over, and emptied in the head."""
    if not any(reasons_by_piece):
        return table
    pieces = [
        replace(piece, passed_over={**piece.passed_over, **reasons})
        for piece, reasons in zip(table.pieces, reasons_by_piece, strict=True)
    ]
    return replace(table, head=with_rows_emptied(table.head, reasons_by_piece[0]), pieces=pieces)
