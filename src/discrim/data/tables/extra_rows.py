"""Finds the rows that are not cases: units under the header, totals, and notes under the table.

Such rows, and those that the user skips, are recorded in `passed_over`, and load as empty. Only a
table's first and last rows are searched. Dropping a real case is worse than keeping a note, which
usually ends in an error that names it, so the thresholds are judgements on the side of keeping.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Mask
from discrim.core.labels import loose_form
from discrim.data.tables.numbers import CellFormat, as_text, has_format, numbers_of
from discrim.data.tables.table import HEAD_CELLS, Table, with_rows_emptied

# For each row that is passed over, by its index, the reason: "asked", "remark" or "total".
_Reasons = dict[int, str]

# A cell that is the title of a row of totals or means, in lower case.
TOTAL = (
    r"^\s*((grand |sub-?|overall |column )?(totals?|sums?|means?|averages?|avg)( values?)?"
    r"|[总合小]计|总和|总?(平均[值数]?|均值))\s*[.:：]?\s*$"
)
# The titles of other statistics. These are names too, so they count only beside a total.
_STATISTIC = re.compile(
    r"(s\.?d|s\.?e|sem|std\.? ?(dev)?|stdev|standard (deviation|error)|var(iance)?|median|cv|range"
    r"|min(imum)?|max(imum)?|n|count|标准[差误]|方差|中位数|最[大小]值|变异系数)[.:]?"
)
# A cell that reads as a note: it has a colon, begins as a footnote does, or runs to four words.
_NOTE = re.compile(r"[:：]|^[*#†注(（]|(\S+ ){3}")
_DASHES = re.compile(r"\s*[-–—/]+\s*")

# So many rows are searched for units and types, and so many filled rows for totals and notes. A
# longer run of odd rows is likelier to be data.
_MOST_UNDER_HEADER = 5
_MOST_UNDER_TABLE = 30
# With fewer numbers than this, a column is not numeric enough for text in it to be out of place.
_LEAST_NUMBERS = 4
# An empty row sets the rows after it apart, unless the table has more breaks than this. Where empty
# rows lie all through the table, one more sets nothing apart.
_MOST_BREAKS = 3
# A title such as Total stands near the left, so only so many columns with text are searched for it.
_MOST_TITLE_COLUMNS = 20

# A total is rounded, so it may miss the sum or the mean by this many standard deviations.
_TOTAL_TOLERANCE = 0.05
# More than this share of its columns must agree. The rest may hold another statistic, or a slip.
_AGREEING_SHARE = 0.8
# In a sparse table any row's zeros are near the means. So a value shows nothing if one in so many
# of the rows above has it too.
_ROWS_PER_USUAL_VALUE = 3
# A row can be near the means by chance. With a title such as Total, a few columns that agree are
# enough. Without one it takes more, and more than a few rows above it.
_LEAST_COLUMNS_WITH_TITLE = 2
_LEAST_COLUMNS_WITHOUT_TITLE = 4
_LEAST_ROWS_ABOVE_WITHOUT_TITLE = 11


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

    @cached_property
    def has_total_title(self) -> Mask:
        """For each row, whether one of its cells is a word such as Total, of shape (n_rows,)."""
        has_title = np.zeros(len(self), bool)
        text_columns = np.flatnonzero(self.is_text.any(axis=0))
        for column in text_columns[:_MOST_TITLE_COLUMNS].tolist():
            cells = as_text(self.frame.to_series(column))
            has_title |= cells.str.contains(f"(?i){TOTAL}").fill_null(False).to_numpy()
        return has_title

    def texts(self, row: int) -> dict[int, str]:
        """Return the cells of a row that are text, by their columns' indices."""
        columns = np.flatnonzero(self.is_text[row]).tolist()
        return {column: str(self.frame[row, column]) for column in columns}

    def is_blank(self, row: int) -> bool:
        """Tell whether a row has nothing but empty cells and marks for a missing value."""
        return not (self.is_text[row].any() or np.isfinite(self.values[row]).any())

    def has_statistic_title(self, row: int) -> bool:
        return any(_STATISTIC.fullmatch(loose_form(text)) for text in self.texts(row).values())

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

    def sums_up(self, row: int, above: Floats, least_columns: int) -> bool:
        """Tell whether a row holds the sums, or the means, of the measurements `above`.

        `above` has shape (n_rows_above, n_numeric_columns). At least `least_columns` columns, and
        half of those that can be compared, must have values that show something.
        """
        totals = self.measurements[row]
        is_comparable = np.isfinite(totals) & (np.isfinite(above).sum(axis=0) > 1)
        is_unusual = _ROWS_PER_USUAL_VALUE * (above == totals).sum(axis=0) < len(above)
        is_telling = is_comparable & is_unusual
        if is_telling.sum() < max(least_columns, is_comparable.sum() / 2):
            return False
        block = above[:, is_telling]
        tolerance = _TOTAL_TOLERANCE * np.nanstd(block, axis=0)
        for summary in (np.nansum, np.nanmean):
            agrees = np.abs(totals[is_telling] - summary(block, axis=0)) <= tolerance
            if agrees.mean() > _AGREEING_SHARE:
                return True
        return False

    def is_untitled_total(self, row: int) -> bool:
        """Tell whether a row's numbers alone show that it sums up all the rows above it."""
        return (
            row >= _LEAST_ROWS_ABOVE_WITHOUT_TITLE
            and self.sums_up(row, self.measurements[:row], _LEAST_COLUMNS_WITHOUT_TITLE)
            and not self.shares_label(row)
        )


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


def pass_over_extra_rows(table: Table) -> Table:
    """Return the table with units, totals and notes passed over, unless `skip_rows` is "none"."""
    values, formats = table.head_numbers
    is_text = has_format(CellFormat.TEXT, values, formats)
    n_numbers = np.isfinite(values).sum(axis=0)
    is_numeric = (n_numbers >= _LEAST_NUMBERS) & (n_numbers >= is_text.sum(axis=0))
    if not is_numeric.any() or table.layout.skip_rows == "none":
        return table

    reasons_by_piece: list[_Reasons] = [{} for _ in table.pieces]
    head = _RowWindow(table.head, is_numeric, values, is_text)
    reasons_by_piece[0] = _rows_under_header(head)
    tail, tail_start = _last_rows(table, is_numeric)
    tail_reasons = _subtotals(tail) | _rows_under_table(tail)
    for row, reason in tail_reasons.items():
        reasons_by_piece[-1][tail_start + row] = reason
    return _with_rows_passed(table, reasons_by_piece)


def _last_rows(table: Table, is_numeric: Mask) -> tuple[_RowWindow, int]:
    """Return the table's last rows, and the index of the first of them within the last piece."""
    piece = table.pieces[-1]
    frame = piece.load(())
    n_rows = max(HEAD_CELLS // frame.width, _MOST_UNDER_TABLE)
    start = max(frame.height - n_rows, 0)
    tail = frame[start:, : len(table.columns)]  # Without any column of overflow.
    values, formats = numbers_of(tail, piece.notation)
    return _RowWindow(tail, is_numeric, values, has_format(CellFormat.TEXT, values, formats)), start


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


def _rows_under_table(tail: _RowWindow) -> _Reasons:
    """Return the totals and notes at the table's end, searching upwards as far as the last case."""
    filled_rows = np.flatnonzero(tail.is_text.any(axis=1) | np.isfinite(tail.values).any(axis=1))
    later_rows = filled_rows[1:]  # The first filled row is always kept.
    rows_after_breaks = later_rows[np.diff(filled_rows) > 1]
    first_set_apart = len(tail)
    if 0 < len(rows_after_breaks) <= _MOST_BREAKS:
        first_set_apart = rows_after_breaks[0]

    reasons: _Reasons = {}
    statistic_rows = []
    for row in reversed(later_rows[-_MOST_UNDER_TABLE:].tolist()):
        if tail.has_total_title[row] and not tail.shares_label(row):
            reasons[row] = "total"
        elif tail.has_statistic_title(row):
            if tail.shares_label(row):
                break
            statistic_rows.append(row)
        elif tail.is_remark(row, set_apart=row >= first_set_apart):
            reasons[row] = "remark"
        elif tail.is_untitled_total(row):
            reasons[row] = "total"
        else:
            break
    if "total" in reasons.values():
        reasons |= dict.fromkeys(statistic_rows, "total")
    return reasons


def _subtotals(tail: _RowWindow) -> _Reasons:
    """Return the rows with a title such as Total that do sum up the rows above them.

    Within the table the word is not enough, since Average may be a class. As soon as fewer than
    half of the rows tried have been totals, it is taken for one, and no row is returned.
    """
    reasons: _Reasons = {}
    group = slice(0, 0)
    for n_tried, row in enumerate(np.flatnonzero(tail.has_total_title).tolist()):
        if len(reasons) < n_tried / 2:
            return {}
        # The group is the rows since the last total. A row of means under one of sums shares it.
        if row - 1 not in reasons:
            group = slice(max(reasons, default=-1) + 1, row)
        group_rows = tail.measurements[group]
        all_rows = tail.measurements[:row][~tail.has_total_title[:row]]
        for above in (group_rows, all_rows):
            if tail.sums_up(row, above, _LEAST_COLUMNS_WITH_TITLE):
                reasons[row] = "total"
                break
    return reasons


def _with_rows_passed(table: Table, reasons_by_piece: Sequence[_Reasons]) -> Table:
    """Return the table with these rows of each piece passed over, and emptied in the head."""
    if not any(reasons_by_piece):
        return table
    pieces = [
        replace(piece, passed_over={**piece.passed_over, **reasons})
        for piece, reasons in zip(table.pieces, reasons_by_piece, strict=True)
    ]
    return replace(table, head=with_rows_emptied(table.head, reasons_by_piece[0]), pieces=pieces)
