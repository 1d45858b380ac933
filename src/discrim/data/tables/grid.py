"""A table from a grid of text cells that lies in memory: a sheet, or a file turned on its side."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from discrim.base.messages import notice
from discrim.data.tables.decimal_marks import likely_notation
from discrim.data.tables.header import (
    SEARCHED_ROWS,
    Grid,
    filled,
    find_header,
    has_samples_in_columns,
    without_skipped,
)
from discrim.data.tables.table import Table, column_names, frame_pieces, head_rows
from discrim.request.layout import Layout


def text_frame(rows: Grid, columns: Sequence[str]) -> pl.DataFrame:
    filler = [""] * len(columns)
    cells = pl.Series(
        [cell or None for row in rows for cell in [*row, *filler][: len(columns)]], dtype=pl.String
    )
    return pl.DataFrame(
        {name: cells.gather_every(len(columns), at) for at, name in enumerate(columns)}
    )


def needs_turning(grid: Grid, names: Sequence[str], layout: Layout) -> bool:
    said = layout.header_row or layout.no_header
    return layout.transpose or (not said and has_samples_in_columns(grid, names))


def grid_table(
    cells: pl.DataFrame,
    name: str,
    layout: Layout,
    names: Sequence[str],
    fractions: Collection[int] = (),
) -> Table:
    """`fractions` are the places of a sheet's columns that hold true numbers with a fraction."""
    first = cells.head(head_rows(cells.width) + (layout.header_row or SEARCHED_ROWS)).rows()
    grid = without_skipped(first, layout)
    if needs_turning(grid, names, layout):
        return turned_table(cells.rows(), name, layout, names, bool(fractions))
    return _table(cells, find_header(grid, names, layout, name), name, layout, fractions)


def turned_table(
    rows: Grid, name: str, layout: Layout, names: Sequence[str], fractions: bool = False
) -> Table:
    """Each column of `rows` becomes a row. Titles and notes, of one cell each, are dropped."""
    full = [row for row in without_skipped(rows, layout) if filled(row) > 1]
    if len(full) > 1 and len(full[0]) + 1 == len(full[1]) == len(full[-1]):
        full[0] = [None, *full[0]]  # R writes no cell in the corner.
    grid = list(itertools.zip_longest(*full))
    header = find_header(grid[:SEARCHED_ROWS], names, layout, name)
    cells = text_frame(grid, [str(at) for at in range(len(full))])
    turned = replace(layout, transpose=True)
    table = _table(cells, header, name, turned, range(len(full) * fractions))
    return replace(table, notices=[] if layout.transpose else [notice("transposed")])


def _table(
    cells: pl.DataFrame,
    header: tuple[list[str | None], int],
    name: str,
    layout: Layout,
    fractions: Collection[int],
) -> Table:
    (columns, unnamed), skipped = column_names(header[0], layout), header[1]
    body = cells.slice(skipped)
    body.columns = columns
    head = body.head(head_rows(body.width))
    notation = likely_notation(head, layout, [columns[at] for at in fractions])
    pieces = frame_pieces(body, name, skipped + 1, notation)
    return Table(name, head, pieces, unnamed, replace(layout, header_row=skipped or None))
