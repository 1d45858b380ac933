"""Finds the rows of totals, means and other statistics, by their place and their numbers.

A summary row has no class of its own, ends the table or a block of it, and equals a statistic of
the rows above (see `statistics`). A title such as Total lowers the evidence that is asked of its
numbers, but alone it drops nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from discrim.base.progress import checkpoint
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import MISSING, NO_LABEL, marked
from discrim.data.tables.numbers import (
    CellFormat,
    Notation,
    as_text,
    coded_labels,
    has_format,
    holds_numbers,
    numbers_of,
)
from discrim.data.tables.statistics import Agreement, Totals, shows_more_digits, statistics_of
from discrim.data.tables.table import Table

# A cell that is the title of a row of totals or means, in lower case.
TOTAL = (
    r"^\s*((grand |sub-?|overall |column )?(totals?|sums?|means?|medians?|averages?|avg)( values?)?"
    r"|[总合小]计|总和|中位数|总?(平均[值数]?|均值))\s*[.:：]?\s*$"
)

# A row is a summary if a case would agree with a statistic so well with at most this chance. Some
# hundred comparisons are made in a table, of which a few can come near the limit.
_CONCLUSIVE_CHANCE = 1e-6
# A title is a second sign, with which less will do: one column, shown to three digits.
_CHANCE_WITH_TITLE = 5e-3
# A label that no other row has may be a title in any language, but also a class of one case.
_CHANCE_WITH_LONE_LABEL = 1e-4

# The rest bound the time and the memory. So many numeric columns are compared, and so many others
# are searched for a title.
_MOST_COLUMNS = 30
_MOST_TITLE_COLUMNS = 5
# So many rows are tried at the end of a block, which is enough for every usual statistic.
_MOST_ROWS_IN_A_RUN = 12
# Within the table, the search ends once so many more blocks lack a summary than have one.
_MOST_FRUITLESS_BLOCKS = 3
# The statistics of each class may stand under the table, if the classes are no more than these.
_MOST_CLASSES = 8
# So many of the last cells are searched at once. Earlier ones are read only if a last row is odd.
_TAIL_CELLS = 20_000
# Then so many are held, 32 MB. Of any before those, only the totals are kept.
_MOST_HELD_CELLS = 1 << 22
# A row is odd if, in this share of its columns, it lies within so many deviations of one statistic
# of the first and last rows, or among their outermost hundredth, or shows more digits than they do.
_ODD_SHARE = 0.75
_NEAR_DEVIATIONS = 0.25
_OUTERMOST = (0.01, 0.99)


def find_summary_rows(
    table: Table, last_frame: pl.DataFrame, numeric: Sequence[str], target: str | None
) -> list[list[int]]:
    """Return the indices of the summary rows within each piece of a table.

    `last_frame` holds the cells of its last piece. `numeric` are the columns that hold numbers, and
    `target` is the class column, if there is one.
    """
    reader = _Reader.of(table, numeric, target)
    found: list[list[int]] = [[] for _ in table.pieces]
    if not reader.compared:
        return found
    start = max(last_frame.height - _TAIL_CELLS // len(reader.compared), 0)
    if reader.are_all_cases(last_frame[start:]):
        return found
    with np.errstate(all="ignore"):  # A statistic that is undefined or too large equals nothing.
        rows = _rows_to_search(table, reader, last_frame, start)
        for row in _Search(rows).summary_rows():
            piece, index = rows.places[row]
            found[piece].append(int(index))
    return found


@dataclass(frozen=True)
class _Rows:
    """Consecutive rows of a table, with what tells a summary from a case."""

    values: Floats  # (n_rows, n_compared_columns)
    labels: pl.Series  # The cells of the class column, as text.
    has_text: Mask  # (n_rows,): whether there is text in a numeric column.
    has_word: Mask  # (n_rows,): whether a cell is a word such as Total.
    has_name: Mask  # (n_rows,): whether a column of text, other than the class's, is filled.
    places: Ints  # (n_rows, 2): each row's piece, and its index in that.
    marks: Sequence[str]  # The labels that mean no class.
    earlier: Totals | None = None  # Those of the rows before these, if they were read.

    def __len__(self) -> int:
        return len(self.values)

    @staticmethod
    def joined(parts: Sequence[_Rows], earlier: Totals | None) -> _Rows:
        return _Rows(
            values=np.concatenate([part.values for part in parts]),
            labels=pl.concat([part.labels for part in parts]),
            has_text=np.concatenate([part.has_text for part in parts]),
            has_word=np.concatenate([part.has_word for part in parts]),
            has_name=np.concatenate([part.has_name for part in parts]),
            places=np.concatenate([part.places for part in parts]),
            marks=parts[0].marks,
            earlier=earlier,
        )

    @cached_property
    def filled(self) -> Ints:
        """The indices of the rows that hold a number."""
        return np.flatnonzero(np.isfinite(self.values).any(axis=1))

    @cached_property
    def codes(self) -> Ints:
        """A code for each row's label, or −1 if it has none, of shape (n_rows,)."""
        coded = coded_labels(self.labels)
        no_class = set(marked(coded.levels, self.marks))
        codes = {label: code for code, label in enumerate(coded.levels) if label not in no_class}
        return coded.recoded(codes, -1)

    @cached_property
    def has_class(self) -> Mask:
        """For each row, whether its label is one that other rows have too, and is no title.

        Mean may head a row under each class, or be a class. Rows of one class lie side by side.
        Where the classes come in blocks, a label that always stands alone may be a title too.
        """
        codes = self.codes[self.filled]
        counts = np.bincount(codes + 1, minlength=self.codes.max() + 2)
        is_class = counts > 1
        is_class[self.codes[self.has_word] + 1] = False
        side_by_side = _side_by_side(codes)
        n_blocks = np.count_nonzero(np.diff(codes[np.isin(codes, side_by_side)])) + 1
        if n_blocks == len(side_by_side) > 1:
            is_class[:] = False
        is_class[side_by_side + 1] = True
        is_class[0] = False
        return np.asarray(is_class[self.codes + 1])

    @cached_property
    def has_lone_label(self) -> Mask:
        """For each row, whether its cell in the class column is filled, but with no class."""
        return np.asarray((self.codes >= 0) & ~self.has_class)

    @cached_property
    def is_titled(self) -> Mask:
        """For each row, whether it has no class, and a word such as Total or text among numbers."""
        has_word = self.has_word & ~(self.has_word & self.has_class).any()
        return np.asarray(~self.has_class & (self.has_text | has_word))

    @cached_property
    def is_suspect(self) -> Mask:
        """For each row, whether it may be a summary. With a class, only its title can say so."""
        return ~self.has_class | self.has_word


def _side_by_side(codes: Ints) -> Ints:
    """Return the distinct codes, other than −1, that two successive rows have."""
    return np.unique(codes[1:][(codes[1:] == codes[:-1]) & (codes[1:] >= 0)])


@dataclass(frozen=True)
class _Reader:
    """Takes from a table's cells the few columns that the search needs."""

    compared: Sequence[str]
    title_columns: Sequence[str]
    target: str | None
    marks: Sequence[str]

    @staticmethod
    def of(table: Table, numeric: Sequence[str], target: str | None) -> _Reader:
        measured = [name for name in numeric if name != target]
        stride = len(measured) // _MOST_COLUMNS + 1
        is_measured = set(measured)
        others = [name for name in table.columns if name not in is_measured and name != target]
        # A title may also stand in the first column, in place of the row's number.
        title_columns = [table.columns[0], *filter(None, [target]), *others[:_MOST_TITLE_COLUMNS]]
        marks = [*NO_LABEL, *MISSING, *table.layout.missing_marks]
        return _Reader(measured[::stride], list(dict.fromkeys(title_columns)), target, marks)

    def rows(self, frame: pl.DataFrame, notation: Notation, piece: int, start: int = 0) -> _Rows:
        """Return the rows of `frame`, which are those of a piece from the index `start` on."""
        values, formats = numbers_of(frame[list(self.compared)], notation)
        has_name = np.zeros(frame.height, bool)
        for name in self.title_columns:
            if name != self.target and name not in self.compared:
                has_name |= frame[name].is_not_null().to_numpy()
        no_labels = pl.Series([], dtype=pl.String).clear(frame.height)
        return _Rows(
            values=np.where(np.isfinite(values), values, np.nan),
            labels=as_text(frame[self.target]) if self.target else no_labels,
            has_text=np.asarray(has_format(CellFormat.TEXT, values, formats).any(axis=1)),
            has_word=self._has_word(frame),
            has_name=has_name,
            places=np.column_stack([np.full(frame.height, piece), start + np.arange(frame.height)]),
            marks=self.marks,
        )

    def are_all_cases(self, frame: pl.DataFrame) -> bool:
        """Tell whether every row has a class and no title, so no number need be parsed."""
        if self.target is None:
            return False
        coded = coded_labels(as_text(frame[self.target]))
        if (coded.codes < 0).any() or marked(coded.levels, self.marks):
            return False
        are_classes = np.isin(coded.codes, _side_by_side(coded.codes)).all()
        return bool(are_classes and not self._has_word(frame).any())

    def _has_word(self, frame: pl.DataFrame) -> Mask:
        """Return which rows have a word such as Total where a title may stand, (n_rows,)."""
        has_word = np.zeros(frame.height, bool)
        for name in self.title_columns:
            if not holds_numbers(frame[name].dtype):
                is_word = as_text(frame[name]).str.contains(f"(?i){TOTAL}")
                has_word |= is_word.fill_null(False).to_numpy()
        return has_word


def _rows_to_search(table: Table, reader: _Reader, last_frame: pl.DataFrame, start: int) -> _Rows:
    """Return the last piece's rows from `start`, or all that fit if one may be a summary."""
    last = len(table.pieces) - 1
    tail = reader.rows(last_frame[start:], table.pieces[last].notation, last, start)
    if not (start or last) or not _ends_oddly(tail, table, reader):
        return tail

    held: list[_Rows] = []
    earlier = None
    for index, piece in enumerate(table.pieces):
        checkpoint()
        while sum(part.values.size for part in held) > _MOST_HELD_CELLS and index < last:
            totals = Totals.of(held.pop(0).values)
            earlier = totals if earlier is None else earlier.merge(totals)
        held.append(reader.rows(piece.load(reader.compared), piece.notation, index))
    return _Rows.joined(held, earlier)


def _ends_oddly(tail: _Rows, table: Table, reader: _Reader) -> bool:
    """Tell whether a long table's last rows are enough like summaries to repay reading it all."""
    last_rows = tail.filled[-_MOST_ROWS_IN_A_RUN:]
    suspects = last_rows[tail.is_suspect[last_rows]]
    if not len(suspects):
        return False
    if (tail.has_word | tail.has_text)[suspects].any():
        return True
    head = reader.rows(table.head, table.pieces[0].notation, 0)
    sample = np.concatenate([head.values, np.delete(tail.values, suspects, axis=0)])
    if not np.isfinite(sample).any(axis=0).all():
        return True
    values = tail.values[suspects]
    low, high = np.nanquantile(sample, _OUTERMOST, axis=0)
    is_unlike = (values < low) | (values > high)
    is_unlike |= shows_more_digits(values, sample)
    errors = np.abs(
        statistics_of(sample)[:, None] - values
    )  # (n_statistics, n_suspects, n_columns)
    is_odd = is_unlike | (errors <= _NEAR_DEVIATIONS * np.nanstd(sample, axis=0))
    return bool((is_odd.sum(axis=2) >= _ODD_SHARE * np.isfinite(values).sum(axis=1)).any())


@dataclass
class _Search:
    """A search down the rows, in which each summary that is found stops counting as a case."""

    rows: _Rows
    found: list[int] = field(default_factory=list)

    def summary_rows(self) -> list[int]:
        """Return the indices of the summary rows, in order."""
        n_fruitless = 0
        for run in self._runs():
            ends_table = run[-1] == self.rows.filled[-1]
            if ends_table or n_fruitless < _MOST_FRUITLESS_BLOCKS:
                n_found = len(self.found)
                self._search_run(run, ends_table)
                n_fruitless += 1 if len(self.found) == n_found else -1
        # One such row may be a typical sample. Several are no chance.
        if len(self.found) == 1 and self._is_average_case(self.found[0]):
            return []
        return self.found

    def _runs(self) -> Iterator[Ints]:
        """Yield each run of suspect rows that ends the table, or a block of it."""
        rows = self.rows
        filled = rows.filled
        edges = np.diff(rows.is_suspect[filled], prepend=False, append=False)
        for start, stop in np.flatnonzero(edges).reshape(-1, 2).tolist():
            if stop == len(filled):
                yield filled[start:stop]
                continue
            before = filled[max(start - 1, 0)]
            after = filled[stop]
            is_set_apart = after - before > stop - start + 1
            first = filled[start]
            is_titled = rows.is_titled[first] or rows.has_word[first] or rows.has_lone_label[first]
            if is_set_apart or is_titled or rows.codes[before] != rows.codes[after]:
                yield filled[start:stop]

    def _search_run(self, run: Ints, ends_table: bool) -> None:
        """Add a run's summary rows to `found`: among its last rows, or at its start or a title."""
        rows = self.rows
        fixed = [self._statistics(scope) for scope in self._scopes(int(run[0]), ends_table)]
        is_tried = rows.has_word[run] & (np.cumsum(rows.has_word[run]) <= _MOST_ROWS_IN_A_RUN)
        is_tried[-_MOST_ROWS_IN_A_RUN:] = True
        follows_block = True
        for row, tried in zip(run.tolist(), is_tried.tolist(), strict=True):
            if tried or follows_block:
                follows_block = self._is_summary(row, fixed)
                if follows_block:
                    self.found.append(row)

    def _is_summary(self, row: int, fixed: list[Floats]) -> bool:
        """Tell whether a row is one of the `fixed` statistics, or one of all the cases above it."""
        rows = self.rows
        cases = self._cases_above(row)
        if len(cases) < 2:
            return False
        statistics = np.array([*fixed, self._statistics(cases, rows.earlier)])
        # To stand right under a summary is as much a sign as to have a title.
        follows_summary = self.found[-1:] == [row - 1] and not rows.has_class[row]
        titled = bool(rows.is_titled[row] or follows_summary)
        agreement = Agreement(rows.values[row], rows.values[cases], titled)
        limit = _CONCLUSIVE_CHANCE
        if titled:
            limit = _CHANCE_WITH_TITLE
        elif rows.has_lone_label[row]:
            limit = _CHANCE_WITH_LONE_LABEL
        return agreement.chance(statistics) <= limit

    def _is_average_case(self, row: int) -> bool:
        """Tell whether a row that equals a statistic is, in all else, a sample to classify.

        It is named or numbered as the cases are, lies among them, and shows no more digits.
        """
        rows = self.rows
        if rows.is_titled[row] or rows.has_word[row] or rows.has_lone_label[row]:
            return False
        values = rows.values[row]
        cases = rows.values[rows.filled[rows.filled < row]]
        is_next_number = (np.diff([*cases[-2:], values], axis=0) == 1).all(axis=0)
        totals = Totals.of(cases)
        is_outside = (values <= totals.least) | (values >= totals.greatest)
        is_unlike = (is_outside & ~is_next_number) | shows_more_digits(values, cases)
        return bool((rows.has_name[row] or is_next_number.any()) and is_unlike.mean() < 1 / 2)

    def _scopes(self, start: int, ends_table: bool) -> list[Ints]:
        """Return the sets of cases, besides all those above, that a run from `start` may sum up."""
        rows = self.rows
        cases = self._cases_above(start)
        if not len(cases):
            return []
        codes = rows.codes[cases]
        after_break = np.flatnonzero(np.diff(cases, prepend=-2) > 1)[-1]
        after_other_class = np.flatnonzero(np.diff(codes, prepend=-2))[-1]
        has_class = rows.has_class[cases]
        scopes = [cases[has_class], cases[after_break:], cases[after_other_class:]]
        classes = np.unique(codes[has_class])
        if ends_table and len(classes) <= _MOST_CLASSES:
            scopes += [cases[codes == code] for code in classes]
        # Two such sets are the same if they begin at one row and are equally long.
        distinct = {(scope[0], len(scope)): scope for scope in scopes if len(scope) > 1}
        return list(distinct.values())

    def _cases_above(self, row: int) -> Ints:
        filled = self.rows.filled
        above = filled[: np.searchsorted(filled, row)]
        return np.delete(above, np.searchsorted(above, self.found))

    def _statistics(self, cases: Ints, earlier: Totals | None = None) -> Floats:
        return statistics_of(self.rows.values[cases], earlier)
