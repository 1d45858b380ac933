"""Reads the user's tables once, keeps their cells, and says what each column turned out to be."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from discrim.base.cluster import ClusterParts, Connection
from discrim.base.messages import DiscrimError, Message, notice
from discrim.base.parts import Parts
from discrim.core.arrays import Ints
from discrim.data.tables.cells import CellCounts, Cells, Wanted, read_cells
from discrim.data.tables.columns import kind_of
from discrim.data.tables.numbers import CellFormat, Notation
from discrim.data.tables.table import Piece, Table

# Past this, a file's parsed cells wait in a temporary file between passes.
MEMORY_BYTES: float = 256 << 20


@dataclass(frozen=True)
class Place:
    """Where a piece lies in the user's files. `source` is None if there is only one."""

    source: str | None
    first_row: int

    def of(self, row: int) -> Message:
        code = "error.row" if self.source is None else "error.row_in_file"
        return Message(code, {"row": self.first_row + int(row), "path": self.source})


@dataclass(frozen=True)
class Source:
    """A table, and its own name for each wanted column that it has."""

    table: Table
    names: Mapping[str, str]
    test: bool | None = None

    @staticmethod
    def matching(
        table: Table, needed: Sequence[str], optional: Sequence[str], test: bool | None = None
    ) -> Source:
        names = {
            name: found for name in [*needed, *optional] if (found := table.match(name)) is not None
        }
        if missing := [name for name in needed if name not in names]:
            raise DiscrimError(
                "missing_columns_in_file", path=table.name, columns=missing, found=table.columns
            )
        return Source(table, names, test)


@dataclass(frozen=True)
class ColumnScan:
    sources: Sequence[Source]
    wanted: Wanted
    cells: Parts[Cells]
    piece_counts: Sequence[CellCounts]
    cluster: Connection | None
    in_memory: bool

    @staticmethod
    def of(
        sources: Sequence[Source], wanted: Wanted, cluster: Connection | None, in_memory: bool
    ) -> ColumnScan:
        pieces = [piece for source in sources for piece in source.table.pieces]
        names = [source.names for source in sources for _ in source.table.pieces]
        parts: Parts[Piece] = ClusterParts.sending(pieces, cluster) if cluster else Parts.of(pieces)
        streamed = not in_memory and any(source.table.streamed_bytes for source in sources)
        cells = parts.map(lambda piece, own: read_cells(piece, wanted, own), names).keep(
            MEMORY_BYTES if streamed else math.inf
        )
        counts = cells.map(lambda each: each.cell_counts).collect()
        scan = ColumnScan(sources, wanted, cells, counts, cluster, in_memory)
        for place, cell_counts in zip(scan.places, scan.piece_counts, strict=True):
            if cell_counts.overflow:
                raise DiscrimError(
                    "too_many_cells",
                    where=place.of(cell_counts.overflow[0]),
                    value=cell_counts.overflow[1],
                )
        return scan

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for source in self.sources for piece in source.table.pieces]

    @cached_property
    def piece_names(self) -> list[Mapping[str, str]]:
        return [source.names for source in self.sources for _ in source.table.pieces]

    @cached_property
    def places(self) -> list[Place]:
        several = len({piece.source for piece in self.pieces}) > 1 or len(self.sources) > 1
        places, row = [], 0
        for piece, cell_counts in zip(self.pieces, self.piece_counts, strict=True):
            row = row if piece.first_row is None else piece.first_row
            places.append(Place(piece.source if several else None, row))
            row += cell_counts.rows
        return places

    @cached_property
    def forms(self) -> Ints:
        """Forms × the columns wanted as numbers: the cells of each."""
        return np.asarray(np.sum([each.forms for each in self.piece_counts], axis=0))

    @cached_property
    def counts(self) -> dict[str, tuple[int, int, int]]:
        """For each column wanted as numbers: its cells that are numbers, text, and limits."""
        numbers = np.sum([each.numbers for each in self.piece_counts], axis=0).tolist()
        counts = zip(
            numbers, *self.forms[[CellFormat.TEXT, CellFormat.LIMIT]].tolist(), strict=True
        )
        return dict(zip(self.wanted.numbers, counts, strict=True))

    def kind(self, column: str) -> str:
        return kind_of(*self.counts[column])

    def labels(self, column: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for cell_counts in self.piece_counts:
            total.update(cell_counts.labels[column])
        return total

    def label_weights(self, column: str, target: str, weights: str) -> Counter[str]:
        at, total = self.wanted.numbers.index(weights), Counter[str]()

        def of_piece(cells: Cells) -> dict[str, float]:
            values = cells.values[:, at]
            return cells.labels[column].totals(
                (cells.labels[target].codes >= 0) & (values > 0), values
            )

        for totals in self.cells.map(of_piece):
            total.update(totals)
        return total

    def cell(self, piece: int, row: int, column: str) -> str:
        return str(self.loaded(piece)[row, self.piece_names[piece][column]])

    @cached_property
    def loaded(self) -> Callable[[int], pl.DataFrame]:
        return lru_cache(1)(lambda piece: self.pieces[piece].load(()))

    def read_with(self, notations: Mapping[int, Notation]) -> ColumnScan:
        """Read again, with these pieces' notations changed."""
        pieces = (
            replace(piece, notation=notations.get(at, piece.notation))
            for at, piece in enumerate(self.pieces)
        )
        sources = [
            replace(
                each, table=replace(each.table, pieces=[next(pieces) for _ in each.table.pieces])
            )
            for each in self.sources
        ]
        return ColumnScan.of(sources, self.wanted, self.cluster, self.in_memory)

    @property
    def notices(self) -> list[Message]:
        """How the tables were read, and the rows that were passed over unasked."""
        found = list(self.sources[0].table.notices)
        for why in ("remark", "total"):
            rows = [
                place.of(row)
                for piece, place in zip(self.pieces, self.places, strict=True)
                for row in sorted(piece.passed)
                if piece.passed[row] == why
            ]
            if rows:
                found.append(notice(f"passed_over_{why}", rows=rows))
        return found
