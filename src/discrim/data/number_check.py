"""The checks on numeric columns that must wait until every row has been scanned.

A column is refused if it holds stray text, mixes percentages with plain numbers, or leaves its
decimal mark in doubt. A cell such as 1,234 is parsed with the mark that the table's first rows
suggest, so the table is scanned again if the whole column shows that guess to be wrong.

A cell's format is *sure* if it shows the decimal mark (1.5 or 1,5), and *unsure* if its mark may
also separate thousands (1.234 or 1,234).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Ints
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.columns import has_few_values
from discrim.data.tables.decimal_marks import decimal_mark
from discrim.data.tables.numbers import SURE, UNSURE, CellFormat, Notation, as_text

_MOST_QUOTED_CHARACTERS = 60


class StrayTextError(DiscrimError):
    """A column of numbers has a cell of text."""


@dataclass(frozen=True)
class Fault:
    """The first of the cells that keep a column from being read as numbers."""

    piece: int  # The index of its piece in the scan.
    row: int  # Its index within that piece.
    column: str
    cell_format: CellFormat
    count: int  # The number of cells in that format that the column has in this file.

    def error(self, scan: ColumnScan) -> DiscrimError:
        """Return the error that quotes the cell and says where it is."""
        details = {
            "where": scan.places[self.piece].of(self.row),
            "column": self.column,
            "value": scan.cell_text(self.piece, self.row, self.column)[:_MOST_QUOTED_CHARACTERS],
        }
        if self.cell_format == CellFormat.TEXT:
            table = scan.sources[0].table
            column = table.match(self.column)
            # Measurements with a slip among them would make a category of nearly every row.
            may_be_codes = column is not None and has_few_values(as_text(table.head[column]))
            options = Message("error.recode_or_exclude" if may_be_codes else "error.exclude_only")
            return StrayTextError("stray_text", count=self.count, options=options, **details)
        if self.cell_format == CellFormat.PERCENT:
            return DiscrimError("mixed_percent", **details)
        if self.cell_format in SURE.values():
            return DiscrimError("mixed_decimals", **details)
        return DiscrimError("ambiguous_decimal", **details)


def check_numbers(scan: ColumnScan, columns: Sequence[str]) -> tuple[ColumnScan, list[Message]]:
    """Refuse the first faulty cell in `columns`, or else return the scan to use and any notices.

    The scan is a new one if a decimal mark was mistaken. Any of `columns` that was not parsed as
    numbers is ignored.
    """
    faults = find_faults(scan, columns)
    if faults:
        raise faults[0].error(scan)
    notices = _format_notices(scan, columns)
    corrections: dict[int, Notation] = {}
    for file in _files(scan, columns):
        notation = file.corrected_notation()
        if notation is not None:
            corrections |= dict.fromkeys(file.pieces, notation)
    if corrections:
        scan = scan.rescanned(corrections)
    return scan, notices


def find_faults(scan: ColumnScan, columns: Sequence[str]) -> list[Fault]:
    """Return a fault for each of `columns` that has one in each file, in the order of the rows."""
    faults = [fault for file in _files(scan, columns) for fault in file.faults()]
    return sorted(faults, key=lambda fault: (fault.piece, fault.row))


def _format_notices(scan: ColumnScan, columns: Sequence[str]) -> list[Message]:
    """Return notices of limits such as <0.05, and of a table that uses both decimal marks."""
    indices = _number_indices(scan, columns)

    def columns_with(cell_format: CellFormat) -> dict[str, int]:
        counts = scan.format_counts[cell_format].tolist()
        return {column: counts[index] for column, index in indices.items() if counts[index]}

    notices = []
    with_limits = columns_with(CellFormat.LIMIT)
    if with_limits:
        listed = [f"{column} ({count})" for column, count in with_limits.items()]
        notices.append(notice("below_limits", columns=listed))
    with_commas = columns_with(CellFormat.COMMA)
    if with_commas and columns_with(CellFormat.POINT):
        notices.append(notice("two_decimal_marks", columns=list(with_commas)))
    return notices


def _number_indices(scan: ColumnScan, columns: Sequence[str]) -> dict[str, int]:
    """Return the index in `scan.wanted.numbers` of each of `columns` that is there."""
    chosen = set(columns)
    return {name: index for index, name in enumerate(scan.wanted.numbers) if name in chosen}


def _files(scan: ColumnScan, columns: Sequence[str]) -> list[_File]:
    """Return the scan's counts file by file.

    The training and the test table count as separate files even if they are in one workbook.
    """
    pieces_by_file: dict[tuple[int, str], list[int]] = {}
    piece_index = 0
    for source_index, source in enumerate(scan.sources):
        for piece in source.table.pieces:
            pieces_by_file.setdefault((source_index, piece.source), []).append(piece_index)
            piece_index += 1
    indices = _number_indices(scan, columns)
    return [
        _File(
            scan=scan,
            pieces=pieces,
            columns=indices,
            format_counts=np.sum(
                [scan.piece_counts[piece].format_counts for piece in pieces], axis=0
            ),
            number_counts=np.sum([scan.piece_counts[piece].numbers for piece in pieces], axis=0),
        )
        for pieces in pieces_by_file.values()
    ]


@dataclass(frozen=True)
class _File:
    """The part of a scan that came from one file, which has its own way of writing numbers."""

    scan: ColumnScan
    pieces: Sequence[int]  # The indices of its pieces in the scan.
    columns: Mapping[str, int]  # Column to check → its index in `scan.wanted.numbers`.
    format_counts: Ints  # (n_formats, len(wanted.numbers)): the cells in each `CellFormat`.
    number_counts: Ints  # (len(wanted.numbers),): the cells that are numbers.

    @property
    def notation(self) -> Notation:
        """The notation that the file was parsed with."""
        return self.scan.pieces[self.pieces[0]].notation

    def faults(self) -> Iterator[Fault]:
        """Yield one fault for each column that has any."""
        marks = self._decimal_marks()
        percents = self.format_counts[CellFormat.PERCENT]
        zeros = self.format_counts[CellFormat.ZERO]  # A zero needs no percent sign.
        mixes_percents = (percents > 0) & (percents + zeros < self.number_counts)
        for column, index in self.columns.items():
            if self.format_counts[CellFormat.TEXT, index]:
                yield self._first_cell(column, CellFormat.TEXT)
            elif mixes_percents[index]:
                yield self._first_cell(column, CellFormat.PERCENT)
            elif column in marks and marks[column] is None:
                yield self._first_cell(column, _format_to_blame(self.format_counts[:, index]))

    def corrected_notation(self) -> Notation | None:
        """Return the notation to parse the file with again, or None if no cell was misread."""
        corrections = {}
        for column, mark in self._decimal_marks().items():
            if mark is None or mark == self.notation.decimal:
                continue
            # A sure cell is read by its own mark, so only an unsure one can have been misread.
            if self.format_counts[list(UNSURE.values()), self.columns[column]].any():
                corrections[self._name_in_file(column)] = mark
        if not corrections:
            return None
        return replace(self.notation, decimals={**self.notation.decimals, **corrections})

    def _decimal_marks(self) -> dict[str, str | None]:
        """Return the decimal mark of each column that needs one decided; None if it is in doubt.

        Those are the columns with a decimal comma or an unsure cell, unless the notation already
        gives them a mark of their own.
        """
        indices = list(self.columns.values())
        n_columns_showing = {
            mark: np.count_nonzero(self.format_counts[sure_format, indices])
            for mark, sure_format in SURE.items()
        }
        n_questionable = self.format_counts[[CellFormat.COMMA, *UNSURE.values()]].sum(axis=0)
        marks = {}
        for column, index in self.columns.items():
            if not n_questionable[index] or self._name_in_file(column) in self.notation.decimals:
                continue
            counts = self.format_counts[:, index]
            shown_by_others = []
            for mark, sure_format in SURE.items():
                n_others = n_columns_showing[mark] - np.count_nonzero(counts[sure_format])
                if n_others:
                    shown_by_others.append(mark)
            marks[column] = decimal_mark(counts, shown_by_others, self.notation)
        return marks

    def _first_cell(self, column: str, cell_format: CellFormat) -> Fault:
        """Return the column's first cell in a format, as a fault."""
        index = self.columns[column]
        counts = self.scan.piece_counts
        piece = next(
            piece for piece in self.pieces if counts[piece].format_counts[cell_format, index]
        )
        return Fault(
            piece=piece,
            row=int(counts[piece].first_rows[cell_format, index]),
            column=column,
            cell_format=cell_format,
            count=int(self.format_counts[cell_format, index]),
        )

    def _name_in_file(self, column: str) -> str:
        return self.scan.piece_names[self.pieces[0]].get(column, column)


def _format_to_blame(counts: Ints) -> CellFormat:
    """Return the format of the cell to quote from a column whose decimal mark is in doubt.

    That is the rarer of the sure formats that it has, which is the likelier to be a slip, or else
    the commoner of the unsure ones. `counts` has shape (n_formats,).
    """
    sure_formats = [cell_format for cell_format in SURE.values() if counts[cell_format]]
    if sure_formats:
        return min(sure_formats, key=lambda cell_format: counts[cell_format])
    return max(UNSURE.values(), key=lambda cell_format: counts[cell_format])
