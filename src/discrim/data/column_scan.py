"""One pass over the user's tables, which keeps the parsed cells and counts what each column holds.

The first rows of a table only suggest what its columns are. The counts from this pass settle that
for `predictors`, `classes` and `number_check`, and the cells that it keeps become `Cases`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from discrim.base.cluster import ClusterParts, Connection
from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.core.arrays import Ints
from discrim.core.labels import MISSING
from discrim.data.tables.cells import CellCounts, Cells, Wanted, read_cells
from discrim.data.tables.columns import kind_of
from discrim.data.tables.numbers import CellFormat, Notation, as_text, has_format, numbers_of
from discrim.data.tables.table import Piece, Table

# Past this many bytes, a file's parsed cells wait in a temporary file between passes. The value
# trades memory against the time to read them back, and changes no result.
MEMORY_BYTES: float = 256 << 20


@dataclass(frozen=True)
class Place:
    """Where a piece of a table lies in the user's files."""

    source: str | None  # The file's name, or None if there is only one file.
    first_row: int  # The number of the piece's first row, as the user's program shows it.

    def of(self, row: int) -> Message:
        """Return the words by which an error points to the row with this index in the piece."""
        code = "error.row" if self.source is None else "error.row_in_file"
        return Message(code, {"row": self.first_row + int(row), "path": self.source})


@dataclass(frozen=True)
class Source:
    """A table to scan, whose headers may be spelt otherwise than the analysis spells them."""

    table: Table
    names: Mapping[str, str]  # A column's name in the analysis → its name in this table.
    # Whether all its rows are for testing, or all for training. None if the table does not say.
    test: bool | None = None

    @staticmethod
    def as_named(table: Table, test: bool | None = None) -> Source:
        """Return the source for a table whose own column names the analysis uses."""
        return Source(table, {name: name for name in table.columns}, test)

    @staticmethod
    def matching(
        table: Table, needed: Sequence[str], optional: Sequence[str], test: bool | None = None
    ) -> Source:
        """Return the source for a table that must have the `needed` columns, and may have more."""
        names = {}
        for name in [*needed, *optional]:
            name_in_table = table.match(name)
            if name_in_table is not None:
                names[name] = name_in_table
        absent = [name for name in needed if name not in names]
        if absent:
            raise DiscrimError(
                "missing_columns_in_file", path=table.name, columns=absent, found=table.columns
            )
        return Source(table, names, test)


class ColumnCounts(NamedTuple):
    """The cells of a column that was parsed as numbers, counted over all its rows."""

    numbers: int
    texts: int  # Neither a number nor a mark for a missing one.
    limits: int  # Those of the numbers that are written as a limit, such as <0.05.


@dataclass(frozen=True)
class ColumnScan:
    """The parsed cells of one or two tables, and what was counted in parsing them.

    The pieces of all the sources form one sequence, and a piece is known by its index in it.
    """

    sources: Sequence[Source]  # The main table, and then any table of test rows.
    wanted: Wanted  # The columns that were parsed, and how.
    cells: Parts[Cells]  # One for each piece.
    piece_counts: Sequence[CellCounts]  # One for each piece.
    cluster: Connection | None  # The cluster that holds the cells, if any.
    in_memory: bool  # Whether the cells must all stay in memory, however many they are.

    @staticmethod
    def of(
        sources: Sequence[Source], wanted: Wanted, cluster: Connection | None, in_memory: bool
    ) -> ColumnScan:
        """Parse the wanted columns of every piece. Refuse a row with more cells than the header."""
        pieces = [piece for source in sources for piece in source.table.pieces]
        piece_names = [source.names for source in sources for _ in source.table.pieces]
        parts: Parts[Piece] = ClusterParts.sending(pieces, cluster) if cluster else Parts.of(pieces)
        streamed = not in_memory and any(source.table.streamed_bytes for source in sources)
        parsed = parts.map(lambda piece, names: read_cells(piece, wanted, names), piece_names)
        cells = parsed.overlapped().keep(MEMORY_BYTES) if streamed else parsed.keep(math.inf)
        scan = ColumnScan(
            sources=sources,
            wanted=wanted,
            cells=cells,
            piece_counts=cells.map(lambda piece_cells: piece_cells.cell_counts).collect(),
            cluster=cluster,
            in_memory=in_memory,
        )
        for place, cell_counts in zip(scan.places, scan.piece_counts, strict=True):
            if cell_counts.overflow:
                row, text = cell_counts.overflow
                raise DiscrimError("too_many_cells", where=place.of(row), value=text)
        return scan

    def rescanned(self, notations: Mapping[int, Notation]) -> ColumnScan:
        """Return a new scan, in which the pieces with these indices are read in a new notation."""
        sources = []
        first_index = 0
        for source in self.sources:
            pieces = [
                replace(piece, notation=notations.get(index, piece.notation))
                for index, piece in enumerate(source.table.pieces, first_index)
            ]
            sources.append(replace(source, table=replace(source.table, pieces=pieces)))
            first_index += len(pieces)
        return ColumnScan.of(sources, self.wanted, self.cluster, self.in_memory)

    @cached_property
    def pieces(self) -> list[Piece]:
        """The pieces of all the sources, in order."""
        return [piece for source in self.sources for piece in source.table.pieces]

    @cached_property
    def piece_names(self) -> list[Mapping[str, str]]:
        """The `Source.names` of each piece."""
        return [source.names for source in self.sources for _ in source.table.pieces]

    @cached_property
    def places(self) -> list[Place]:
        """Where each piece lies. A piece that has no row number goes on from the one before it."""
        several_files = len(self.sources) > 1 or len({piece.source for piece in self.pieces}) > 1
        places = []
        row = 0
        for piece, cell_counts in zip(self.pieces, self.piece_counts, strict=True):
            if piece.first_row is not None:
                row = piece.first_row
            places.append(Place(piece.source if several_files else None, row))
            row += cell_counts.rows
        return places

    @cached_property
    def format_counts(self) -> Ints:
        """The number of cells in each `CellFormat`, of shape (n_formats, len(wanted.numbers))."""
        return np.asarray(np.sum([counts.format_counts for counts in self.piece_counts], axis=0))

    @cached_property
    def column_counts(self) -> dict[str, ColumnCounts]:
        """The counts for each column that was parsed as numbers."""
        numbers = np.sum([counts.numbers for counts in self.piece_counts], axis=0).tolist()
        texts = self.format_counts[CellFormat.TEXT].tolist()
        limits = self.format_counts[CellFormat.LIMIT].tolist()
        counts = map(ColumnCounts, numbers, texts, limits)
        return dict(zip(self.wanted.numbers, counts, strict=True))

    def plain_numbers(self) -> set[str]:
        """Return the columns in which every piece had nothing but plain numbers and empty cells."""
        came_parsed = np.all([counts.came_parsed for counts in self.piece_counts], axis=0)
        return set(compress(self.wanted.numbers, came_parsed))

    def kind(self, column: str) -> str:
        """Return "number", "text" or "empty" for a column that was parsed as numbers."""
        counts = self.column_counts[column]
        return kind_of(counts.numbers, counts.texts, counts.limits)

    def labels(self, column: str) -> Counter[str]:
        """Return the number of rows with each label, in a column that was parsed as labels.

        If there is a class column, only the rows whose cell in it is filled are counted.
        """
        total: Counter[str] = Counter()
        for cell_counts in self.piece_counts:
            total.update(cell_counts.labels[column])
        return total

    def label_weights(self, column: str, target: str, weights: str) -> Counter[str]:
        """Return what `labels` does, but with each row counted by its weight."""
        weight_index = self.wanted.numbers.index(weights)

        def piece_totals(cells: Cells) -> dict[str, float]:
            row_weights = cells.values[:, weight_index]
            counted = (cells.labels[target].codes >= 0) & (row_weights > 0)
            return cells.labels[column].totals(counted, row_weights)

        total: Counter[str] = Counter()
        for totals in self.cells.map(piece_totals):
            total.update(totals)
        return total

    @cached_property
    def load_piece(self) -> Callable[[int], pl.DataFrame]:
        """A function that reads a piece's cells again as written, and remembers the last piece."""
        return lru_cache(1)(lambda piece: self.pieces[piece].load(()))

    def cell_text(self, piece: int, row: int, column: str) -> str:
        """Return a cell as the user wrote it. `row` is an index within the piece."""
        cells = self.load_piece(piece)[self.piece_names[piece][column]]
        return str(cells.slice(row, 1).to_list()[0])

    def words(self, column: str) -> list[str]:
        """Return the distinct text in a column parsed as numbers, from the first piece with any."""
        index = self.wanted.numbers.index(column)
        for piece, counts in enumerate(self.piece_counts):
            if counts.format_counts[CellFormat.TEXT, index]:
                cells = self.load_piece(piece)[:, [self.piece_names[piece][column]]]
                values, formats = numbers_of(cells, self.pieces[piece].notation)
                is_text = has_format(CellFormat.TEXT, values, formats)[:, 0]
                texts = as_text(cells.to_series()).filter(is_text).str.strip_chars()
                return texts.unique().sort().to_list()
        return []

    def gap_words(self) -> list[str]:
        """Return the words that stand for gaps in numeric columns, in the first piece with gaps."""
        numeric = [name for name in self.wanted.numbers if self.kind(name) == "number"]
        is_numeric = np.isin(self.wanted.numbers, numeric)
        for piece, counts in enumerate(self.piece_counts):
            has_gaps = is_numeric & (counts.numbers < counts.rows)
            if not has_gaps.any():
                continue
            names = self.piece_names[piece]
            columns = [self.wanted.numbers[index] for index in np.flatnonzero(has_gaps).tolist()]
            frame = self.load_piece(piece)
            texts = [as_text(frame[names[name]]) for name in columns if name in names]
            if texts:
                cells = pl.concat(texts).drop_nulls().str.strip_chars()
                return cells.filter(cells.str.to_lowercase().is_in(MISSING)).unique().to_list()
        return []

    @property
    def notices(self) -> list[Message]:
        """The notices on how the main table was read, and on rows that were passed over unasked."""
        notices = list(self.sources[0].table.notices)
        for reason in ("remark", "total"):
            rows = self._rows_passed_over(reason)
            if rows:
                notices.append(notice(f"passed_over_{reason}", rows=rows))
        return notices

    def _rows_passed_over(self, reason: str) -> list[Message]:
        """Return the places of the rows that the reader took for a "remark", or for a "total"."""
        rows = []
        for piece, place in zip(self.pieces, self.places, strict=True):
            rows += [
                place.of(row)
                for row in sorted(piece.passed_over)
                if piece.passed_over[row] == reason
            ]
        return rows
