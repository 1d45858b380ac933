"""The options for reading a file, which the readers in `discrim.data.tables` follow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from discrim.core.labels import label_text, split_list
from discrim.core.options import COUNT, FLAG, TEXT, ValueKind, choice, option

_option = partial(option, group="file")

# A code for a missing number in one column alone, as in vault=0. The mark <=0.05 is not one.
_COLUMN_CODE = re.compile(r"(?P<column>.*[^<>=\s])\s*=\s*(?P<code>[+-]?\d+(\.\d+)?(e[+-]?\d+)?)")


def _as_typed_list(value: object) -> str:
    """Return text, one value or several values as they would be typed, with commas between."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(label_text, value))
    return label_text(value)


def _row_ranges(text: str) -> list[range]:
    """Return the row numbers in a text such as "2,5-7" or "5..7", as a range for each item.

    "none" has no rows. A text that is not such a list raises ValueError.
    """
    if text == "none":
        return []
    ranges = []
    for item in split_list(text):
        ends = [int(end) for end in re.split(r"-|\.\.", item, maxsplit=1)]
        first = ends[0]
        last = ends[-1]
        if not 0 < first <= last:
            raise ValueError(item)
        ranges.append(range(first, last + 1))
    return ranges


def _as_row_list(value: object) -> str:
    """Return a list of rows as it would be typed, or raise ValueError if it is not one."""
    text = _as_typed_list(value)
    _row_ranges(text)
    return text


@dataclass(frozen=True)
class Layout:
    """What the user said about how a file is laid out. None leaves a thing to be found out.

    Rows have the numbers that a spreadsheet shows, from 1.

    Attributes
    ----------
    sheet : str or None
        A workbook's sheet, by name or by number from 1.
    encoding : str or None
        The encoding of text, by any name that Python knows.
    header_row : int or None
        The number of the row that names the columns.
    no_header : bool
        Whether no row does, so that the columns are V1, V2, ….
    skip_rows : str or None
        The rows to pass over, as in "2,5-7". "none" also keeps the rows that look like units,
        totals or notes.
    transpose : bool
        Whether the samples lie in columns. If False, that may still be found out.
    delimiter : str or None
        The character between cells, or "tab" or "space".
    decimal : {".", ","} or None
        The decimal mark.
    missing_values : str or None
        Further marks for a missing value, with commas between them. COLUMN=NUMBER is a mark for
        that column alone.
    duplicate_headers : {"number"} or None
        "number" tells columns with one name apart as x, x_2, …. With None they are refused.
    """

    sheet: str | None = _option(TEXT)
    encoding: str | None = _option(TEXT)
    header_row: int | None = _option(COUNT)
    no_header: bool = _option(FLAG, False, excludes=("header_row",))
    skip_rows: str | None = _option(ValueKind("rows", "2,5-7", _as_row_list, repeatable=True))
    transpose: bool = _option(FLAG, False)
    delimiter: str | None = _option(TEXT)
    decimal: str | None = _option(choice(".", ","))
    missing_values: str | None = _option(ValueKind("text", "A,B", _as_typed_list, repeatable=True))
    duplicate_headers: str | None = _option(choice("number"))

    @property
    def missing_marks(self) -> list[str]:
        """The user's own marks for a missing value in any column."""
        marks = split_list(self.missing_values or "")
        return [mark for mark in marks if not _COLUMN_CODE.fullmatch(mark)]

    @property
    def column_codes(self) -> list[tuple[str, str]]:
        """The user's own codes for a missing number in one column, as (column, code)."""
        matches = map(_COLUMN_CODE.fullmatch, split_list(self.missing_values or ""))
        return [(match["column"], match["code"]) for match in matches if match]

    @property
    def last_skip_start(self) -> int:
        """The number of the row at which the last run of skipped rows begins, or 0 for none."""
        return max((rows.start for rows in _row_ranges(self.skip_rows or "")), default=0)

    def skipped_offsets(self, first_row: int, n_rows: int) -> list[int]:
        """Return which of `n_rows` rows are skipped, as offsets from the one numbered `first_row`.

        >>> Layout(skip_rows="2,5-7").skipped_offsets(first_row=4, n_rows=3)
        [1, 2]
        """
        offsets: list[int] = []
        for rows in _row_ranges(self.skip_rows or ""):
            start = max(rows.start - first_row, 0)
            stop = min(rows.stop - first_row, n_rows)
            offsets += range(start, stop)
        return offsets
