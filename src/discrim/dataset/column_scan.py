"""Reads the user's tables once, keeps their cells, and says what each column turned out to be."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.dataset.cases import Place
from discrim.messages import DiscrimError
from discrim.runtime.cluster import ClusterParts, Connection
from discrim.runtime.parts import Parts
from discrim.tables.cells import CellCounts, Cells, Wanted, read_cells
from discrim.tables.columns import is_numeric
from discrim.tables.table import Piece, Table

# Past this, a file's parsed cells wait in a temporary file between passes.
MEMORY_BYTES: float = 256 << 20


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
        scan = ColumnScan(
            sources, wanted, cells, cells.map(lambda each: each.cell_counts).collect()
        )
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
    def places(self) -> list[Place]:
        several = len({piece.source for piece in self.pieces}) > 1 or len(self.sources) > 1
        places, row = [], 0
        for piece, cell_counts in zip(self.pieces, self.piece_counts, strict=True):
            row = row if piece.first_row is None else piece.first_row
            places.append(Place(piece.source if several else None, row))
            row += cell_counts.rows
        return places

    @cached_property
    def counts(self) -> dict[str, tuple[int, int]]:
        """For each column wanted as numbers: its cells that are numbers, and that are text."""
        numbers, texts = (
            np.sum([getattr(each, name) for each in self.piece_counts], axis=0).tolist()
            for name in ("numbers", "texts")
        )
        return dict(zip(self.wanted.numbers, zip(numbers, texts, strict=True), strict=True))

    def kind(self, column: str) -> str:
        numbers, texts = self.counts[column]
        return "number" if is_numeric(numbers, texts) else "text" if texts else "empty"

    def labels(self, column: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for cell_counts in self.piece_counts:
            total.update(cell_counts.labels[column])
        return total

    def require_numbers(self, columns: Sequence[str]) -> None:
        """Refuse the first text cell in any of these columns."""
        chosen, numbers = set(columns), self.wanted.numbers
        for place, cell_counts in zip(self.places, self.piece_counts, strict=True):
            found = [
                (row, at, cell)
                for at, (row, cell) in cell_counts.first_texts.items()
                if numbers[at] in chosen
            ]
            if found:
                row, at, cell = min(found)
                count = self.counts[numbers[at]][1]
                raise DiscrimError(
                    "stray_text",
                    where=place.of(row),
                    column=numbers[at],
                    value=cell[:60],
                    count=count,
                )
