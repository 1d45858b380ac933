"""Makes a table of text cells that lie in memory: a sheet, or any source that is transposed."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from discrim.base.messages import notice
from discrim.data.tables.decimal_marks import likely_notation
from discrim.data.tables.header import (
    SEARCHED_ROWS,
    Grid,
    Header,
    column_names,
    count_filled,
    find_header,
    has_samples_in_columns,
    headers_as_written,
    without_skipped,
)
from discrim.data.tables.table import Table, frame_pieces, head_rows
from discrim.request.layout import Layout


def text_frame(rows: Grid, columns: Sequence[str]) -> pl.DataFrame:
    """Return the rows as a frame of text, cut or padded to `columns`, with null for empty cells."""
    width = len(columns)
    padding = [""] * width
    fitted_rows = ([*row, *padding][:width] for row in rows)
    cells = pl.Series([cell or None for row in fitted_rows for cell in row], dtype=pl.String)
    return pl.DataFrame(
        {name: cells.gather_every(width, offset) for offset, name in enumerate(columns)}
    )


def needs_transposing(grid: Grid, expected: Sequence[str], layout: Layout) -> bool:
    """Tell whether the samples lie in columns, by the user's word or by the first rows."""
    if layout.transpose:
        return True
    if layout.header_row or layout.no_header:  # The user has said how the table lies.
        return False
    return has_samples_in_columns(grid, expected)


def sheet_table(
    cells: pl.DataFrame,
    name: str,
    layout: Layout,
    expected: Sequence[str],
    fraction_columns: Collection[int],
) -> Table:
    """Return the table in a sheet's cells, which are text, and include any title and header.

    `fraction_columns` are the indices of the columns in which the sheet stored a number with a
    fraction. Such numbers became text with a decimal point, whatever the user's own mark is.
    """
    n_opening_rows = (layout.header_row or SEARCHED_ROWS) + head_rows(cells.width)
    grid = without_skipped(cells.head(n_opening_rows).rows(), layout)
    if needs_transposing(grid, expected, layout):
        has_fractions = bool(fraction_columns)
        return transposed_table(cells.rows(), name, layout, expected, has_fractions)
    header = find_header(grid, expected, layout, name)
    return _table_under_header(cells, header, name, layout, fraction_columns)


def transposed_table(
    rows: Grid, name: str, layout: Layout, expected: Sequence[str], has_fractions: bool = False
) -> Table:
    """Return the table in which each column of `rows` is a row.

    Titles and notes, of one cell each, are dropped. `has_fractions` says that the cells come from a
    sheet that stored fractions, so that the decimal mark of every column is the point.
    """
    full_rows = [row for row in without_skipped(rows, layout) if count_filled(row) > 1]
    if len(full_rows) > 1 and len(full_rows[0]) + 1 == len(full_rows[1]) == len(full_rows[-1]):
        full_rows[0] = [None, *full_rows[0]]  # R writes no cell in the corner.
    grid = list(itertools.zip_longest(*full_rows))
    header = find_header(grid[:SEARCHED_ROWS], expected, layout, name)
    all_columns = range(len(full_rows))
    table = _table_under_header(
        cells=text_frame(grid, [str(column) for column in all_columns]),
        header=header,
        name=name,
        layout=replace(layout, transpose=True),
        fraction_columns=all_columns if has_fractions else (),
    )
    notices = [] if layout.transpose else [notice("transposed")]
    return replace(table, notices=notices)


def _table_under_header(
    cells: pl.DataFrame,
    header: Header,
    name: str,
    layout: Layout,
    fraction_columns: Collection[int],
) -> Table:
    """Return the table of the rows of `cells` that lie under the header."""
    columns, unnamed = column_names(header.cells, layout)
    body = cells.slice(header.rows_before_data)
    body.columns = columns
    head = body.head(head_rows(body.width))
    notation = likely_notation(head, layout, [columns[index] for index in fraction_columns])
    return Table(
        name=name,
        head=head,
        pieces=frame_pieces(body, name, header.rows_before_data + 1, notation),
        unnamed=unnamed,
        headers=headers_as_written(header.cells, columns),
        layout=replace(layout, header_row=header.rows_before_data or None),
    )
