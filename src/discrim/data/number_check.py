"""Once every row is read: each numeric column's decimal mark, and its first faulty cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Ints
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.decimal_marks import decimal_mark
from discrim.data.tables.numbers import SURE, UNSURE, CellFormat, Notation


@dataclass(frozen=True)
class Fault:
    """A column's first cell of some form, which keeps the column from being read."""

    piece: int
    row: int  # Within the piece.
    column: str
    form: CellFormat
    count: int  # The column's cells of that form.

    def error(self, scan: ColumnScan) -> DiscrimError:
        about = {
            "where": scan.places[self.piece].of(self.row),
            "column": self.column,
            "value": scan.cell(self.piece, self.row, self.column)[:60],
        }
        if self.form == CellFormat.TEXT:
            return DiscrimError("stray_text", count=self.count, **about)
        if self.form == CellFormat.PERCENT:
            return DiscrimError("mixed_percent", **about)
        code = "mixed_decimals" if self.form in SURE.values() else "ambiguous_decimal"
        return DiscrimError(code, **about)


@dataclass(frozen=True)
class _File:
    """Each file has its own way of writing numbers."""

    scan: ColumnScan
    pieces: Sequence[int]
    columns: Mapping[str, int]  # The places, among those read as numbers, of the columns in use.
    forms: Ints
    numbers: Ints

    @property
    def notation(self) -> Notation:
        return self.scan.pieces[self.pieces[0]].notation

    def own_name(self, column: str) -> str:
        return self.scan.piece_names[self.pieces[0]].get(column, column)

    def decimals(self) -> dict[str, str | None]:
        """The mark of each column that may not have been read with it."""
        places = list(self.columns.values())
        shown = Counter(
            {mark: int((self.forms[form, places] > 0).sum()) for mark, form in SURE.items()}
        )
        open_to_doubt = self.forms[[CellFormat.COMMA, *UNSURE.values()]].sum(axis=0)
        found: dict[str, str | None] = {}
        for name, at in self.columns.items():
            if open_to_doubt[at] and self.own_name(name) not in self.notation.decimals:
                own = self.forms[:, at]
                others = [mark for mark, form in SURE.items() if shown[mark] > (own[form] > 0)]
                found[name] = decimal_mark(own, others, self.notation)
        return found

    def faults(self) -> Iterator[Fault]:
        decimals, percents = self.decimals(), self.forms[CellFormat.PERCENT]
        mixed = (percents > 0) & (percents + self.forms[CellFormat.ZERO] < self.numbers)
        for name, at in self.columns.items():
            if self.forms[CellFormat.TEXT, at]:
                yield self._first(name, CellFormat.TEXT)
            elif mixed[at]:
                yield self._first(name, CellFormat.PERCENT)
            elif decimals.get(name, ".") is None:
                own = self.forms[:, at]
                sure = sorted((form for form in SURE.values() if own[form]), key=own.__getitem__)
                yield self._first(name, [*sure, max(UNSURE.values(), key=own.__getitem__)][0])

    def _first(self, name: str, form: CellFormat) -> Fault:
        at, counts = self.columns[name], self.scan.piece_counts
        piece = next(each for each in self.pieces if counts[each].forms[form, at])
        return Fault(
            piece, int(counts[piece].firsts[form, at]), name, form, int(self.forms[form, at])
        )

    def corrected(self) -> Notation | None:
        """Its notation, if cells such as 1,234 were first read with the wrong mark."""
        wrong = {
            self.own_name(name): mark
            for name, mark in self.decimals().items()
            if mark and mark != self.notation.decimal
            if self.forms[list(UNSURE.values()), self.columns[name]].any()
        }
        return (
            replace(self.notation, decimals={**self.notation.decimals, **wrong}) if wrong else None
        )


def _files(scan: ColumnScan, columns: Sequence[str]) -> list[_File]:
    chosen, by_file = set(columns), dict[tuple[str, int], list[int]]()
    places = {name: at for at, name in enumerate(scan.wanted.numbers) if name in chosen}
    for at, (piece, names) in enumerate(zip(scan.pieces, scan.piece_names, strict=True)):
        by_file.setdefault((piece.source, id(names)), []).append(at)
    return [
        _File(
            scan,
            pieces,
            places,
            np.sum([scan.piece_counts[at].forms for at in pieces], axis=0),
            np.sum([scan.piece_counts[at].numbers for at in pieces], axis=0),
        )
        for pieces in by_file.values()
    ]


def faults(scan: ColumnScan, columns: Sequence[str]) -> list[Fault]:
    """In the order of the rows."""
    found = [fault for file in _files(scan, columns) for fault in file.faults()]
    return sorted(found, key=lambda fault: (fault.piece, fault.row))


def checked(scan: ColumnScan, columns: Sequence[str]) -> tuple[ColumnScan, list[Message]]:
    """Refuse the first faulty cell. The tables are read again if a decimal mark was mistaken."""
    if found := faults(scan, columns):
        raise found[0].error(scan)
    notices, files = [], _files(scan, columns)
    limits, commas, points = (
        {name: count for name, at in files[0].columns.items() if (count := scan.forms[form, at])}
        for form in (CellFormat.LIMIT, CellFormat.COMMA, CellFormat.POINT)
    )
    if limits:
        listed = [f"{name} ({count})" for name, count in limits.items()]
        notices.append(notice("below_limits", columns=listed))
    if commas and points:
        notices.append(notice("two_decimal_marks", columns=list(commas)))
    changes = {at: new for file in files if (new := file.corrected()) for at in file.pieces}
    return scan.read_with(changes) if changes else scan, notices
