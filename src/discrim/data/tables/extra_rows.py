"""Rows that are not cases: units under the header, totals, and notes under the table."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Mask
from discrim.core.labels import loose
from discrim.data.tables.numbers import CellFormat, Notation, as_text, has_form, numbers_of
from discrim.data.tables.table import HEAD_CELLS, Table, emptied

TOTAL = (
    r"^\s*((grand |sub-?|overall |column )?(totals?|sums?|means?|averages?|avg)( values?)?"
    r"|[总合小]计|总和|总?(平均[值数]?|均值))\s*[.:：]?\s*$"
)
# These are names too, so they count only beside a total.
_STATISTIC = re.compile(
    r"(s\.?d|s\.?e|sem|std\.? ?(dev)?|stdev|standard (deviation|error)|var(iance)?|median|cv|range"
    r"|min(imum)?|max(imum)?|n|count|标准[差误]|方差|中位数|最[大小]值|变异系数)[.:]?"
)
_NOTE = re.compile(r"[:：]|^[*#†注(（]|(\S+ ){3}")
_DASHES = re.compile(r"\s*[-–—/]+\s*")
_MOST_UNDER_HEADER, _MOST_UNDER_TABLE, _LEAST_ROWS = 5, 30, 4


@dataclass(frozen=True)
class _Rows:
    """Some rows of a table, and what they have in its numeric columns."""

    frame: pl.DataFrame
    numeric: Mask
    values: Floats
    stray: Mask

    @staticmethod
    def of(frame: pl.DataFrame, numeric: Mask, notation: Notation) -> _Rows:
        values, forms = numbers_of(frame, notation)
        return _Rows(frame, numeric, values, has_form(CellFormat.TEXT, values, forms))

    @cached_property
    def numbers(self) -> Floats:
        return self.values[:, self.numeric]

    def words(self, row: int) -> dict[int, str]:
        places = np.flatnonzero(self.stray[row]).tolist()
        return {at: str(self.frame[row, at]) for at in places}

    def is_blank(self, row: int) -> bool:
        return not (self.stray[row].any() or np.isfinite(self.values[row]).any())

    def repeats_others(self, row: int) -> bool:
        """Whether it has a class or a category that rows with numbers have too."""
        measured = np.isfinite(self.numbers).any(axis=1) & (np.arange(len(self.values)) != row)
        return any(
            (as_text(self.frame.to_series(at)).filter(measured) == word).any()
            for at, word in self.words(row).items()
            if not self.numeric[at]
        )

    def is_remark(self, row: int, set_apart: bool) -> bool:
        numbers, misplaced = np.isfinite(self.numbers[row]), self.stray[row, self.numeric].any()
        if numbers.any():
            like = set_apart and misplaced and numbers.mean() < 0.5
        else:
            like = set_apart or misplaced or any(map(_NOTE.search, self.words(row).values()))
        return bool(like) and not self.repeats_others(row)

    @cached_property
    def titled(self) -> Mask:
        """The rows that have a word such as Total."""
        found = np.zeros(len(self.values), bool)
        for at in np.flatnonzero(self.stray.any(axis=0))[:20].tolist():
            cells = as_text(self.frame.to_series(at))
            found |= cells.str.contains(f"(?i){TOTAL}").fill_null(False).to_numpy()
        return found

    def sums_up(self, row: int, above: Floats, least_columns: int) -> bool:
        """Whether it has the sums, or the means, of the rows `above`."""
        own = self.numbers[row]
        filled = np.isfinite(own) & (np.isfinite(above).sum(axis=0) > 1)
        # In a sparse table any row's zeros are near the means, so a usual value shows nothing.
        shown = filled & (3 * (above == own).sum(axis=0) < len(above))
        if shown.sum() < max(least_columns, filled.sum() / 2):
            return False
        block = above[:, shown]
        slack = 0.05 * np.nanstd(block, axis=0)
        return any(
            (np.abs(own[shown] - summary(block, axis=0)) <= slack).mean() > 0.8
            for summary in (np.nansum, np.nanmean)
        )


def _under_header(rows: _Rows) -> dict[int, str]:
    found: dict[int, str] = {}
    for row in range(min(_MOST_UNDER_HEADER, len(rows.values))):
        if rows.is_blank(row):
            if any(_DASHES.fullmatch(str(cell)) for cell in rows.frame.row(row)):
                found[row] = "remark"  # For "no unit", or as a rule under the header.
        elif np.isfinite(rows.numbers[row]).any() or not rows.is_remark(row, bool(found)):
            break
        else:
            found[row] = "remark"
    return found


def _under_table(rows: _Rows) -> dict[int, str]:
    found: dict[int, str] = {}
    filled = np.flatnonzero(rows.stray.any(axis=1) | np.isfinite(rows.values).any(axis=1))
    last = filled[1:][-_MOST_UNDER_TABLE:].tolist()
    gaps = filled[1:][np.diff(filled) > 1]
    # Where empty rows lie all through the table, one more sets nothing apart.
    first_apart = gaps[0] if 0 < len(gaps) <= 3 else len(rows.values)
    statistics = []
    for row in reversed(last):
        if rows.titled[row] and not rows.repeats_others(row):
            found[row] = "total"
        elif any(_STATISTIC.fullmatch(loose(word)) for word in rows.words(row).values()):
            if rows.repeats_others(row):
                break
            statistics.append(row)
        elif rows.is_remark(row, row >= first_apart):
            found[row] = "remark"
        elif row > 10 and rows.sums_up(row, rows.numbers[:row], 4) and not rows.repeats_others(row):
            found[row] = "total"
        else:
            break
    return found | dict.fromkeys(statistics if "total" in found.values() else [], "total")


def _subtotals(rows: _Rows) -> dict[int, str]:
    """Within the table the word is not enough, since Average may be a class."""
    found: dict[int, str] = {}
    start = stop = 0
    for tried, row in enumerate(np.flatnonzero(rows.titled).tolist()):
        if tried > 2 * len(found):
            return {}
        if row - 1 not in found:
            start, stop = max(found, default=-1) + 1, row
        blocks = rows.numbers[start:stop], rows.numbers[:row][~rows.titled[:row]]
        if any(rows.sums_up(row, above, 2) for above in blocks):
            found[row] = "total"
    return found


def passing_over(table: Table, searched: bool) -> Table:
    """With the rows that the user skips passed over and, if `searched`, those that are no cases."""
    table = _passing(table, _asked(table))
    values, forms = table.head_numbers
    numbers, stray = np.isfinite(values).sum(axis=0), has_form(CellFormat.TEXT, values, forms)
    numeric = (numbers >= _LEAST_ROWS) & (numbers >= stray.sum(axis=0))
    if not (searched and numeric.any()) or table.layout.skip_rows == "none":
        return table
    found: list[dict[int, str]] = [{} for _ in table.pieces]
    found[0] |= _under_header(_Rows(table.head, numeric, values, stray))
    last = table.pieces[-1].load(())
    start = max(last.height - max(HEAD_CELLS // last.width, _MOST_UNDER_TABLE), 0)
    rows = _Rows.of(last[start:, : len(table.columns)], numeric, table.pieces[-1].notation)
    found[-1] |= {start + row: why for row, why in (_subtotals(rows) | _under_table(rows)).items()}
    return _passing(table, found)


def _asked(table: Table) -> list[dict[int, str]]:
    layout, row = table.layout, 1
    found: list[dict[int, str]] = [{} for _ in table.pieces]
    if layout.last_skip and not layout.transpose:
        for at, piece in enumerate(table.pieces):
            row, height = piece.first_row or row, piece.load(()).height
            found[at] = dict.fromkeys(layout.skipped(row, height), "asked")
            row += height
        if layout.last_skip >= row:
            raise DiscrimError(
                "no_such_row", option="skip_rows", path=table.name, row=layout.last_skip
            )
    return found


def _passing(table: Table, found: list[dict[int, str]]) -> Table:
    if not any(found):
        return table
    pieces = [
        replace(piece, passed={**piece.passed, **rows})
        for piece, rows in zip(table.pieces, found, strict=True)
    ]
    return replace(table, head=emptied(table.head, found[0]), pieces=pieces)
