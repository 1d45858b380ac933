"""Opens any supported file, folder or data frame as a `Table`, with the reader for its kind."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from discrim.base.files import Stamp, shown_path, unreadable
from discrim.base.forks import refuse_after_fork
from discrim.base.messages import DiscrimError, notice
from discrim.data.tables.extra_rows import pass_over_extra_rows, pass_over_skipped_rows
from discrim.data.tables.file_kinds import PARQUET, WORKBOOKS, file_kind
from discrim.data.tables.grid import needs_transposing, transposed_table
from discrim.data.tables.header import Grid
from discrim.data.tables.labelled import PROGRAMS, read_labelled
from discrim.data.tables.numbers import as_text
from discrim.data.tables.table import EmptyTableError, Table, with_constants
from discrim.data.tables.text import read_text
from discrim.data.tables.typed import read_frame, read_parquet
from discrim.request.layout import Layout

# A source up to this size (16 MB) is kept in memory, so that its results outlast the file. A larger
# one is read again for its predictions, which saves the memory.
MOST_HELD_BYTES = 1 << 24

# The files of a folder that are read.
_FOLDER_ENDINGS = (".csv", ".tsv", *PARQUET)
# Programs keep their own copies and markers under names that begin so.
_PRIVATE_PREFIXES = (".", "_", "~$")
# What Hive and Spark write in a folder's name for a missing value.
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_table(
    source: object, layout: Layout, expected: Sequence[str] = (), name: str | None = None
) -> Table:
    """Return the table in a file, a folder or a data frame.

    Parameters
    ----------
    source : path, data frame or mapping of columns
        What to read. A table that has been opened already is returned as it is.
    layout : Layout
        The user's options for reading.
    expected : sequence of str
        The columns expected in the header, with the class column first. They help to find the
        sheet and the header, and to tell whether the samples lie in columns.
    name : str, optional
        What messages call the source; by default its path, or "data". A folder always goes by
        its path.
    """
    refuse_after_fork()
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return _open_frame(source, name or "data", layout, expected)
    path = Path(source)
    name = name or shown_path(source)
    try:
        if path.is_dir():
            table = _open_folder(path, layout, expected)
        else:
            table = _open_file(path, name, layout, expected)
        return table if table.streamed_bytes > MOST_HELD_BYTES else _held_in_memory(table)
    except OSError as error:
        raise unreadable(name, error) from error


def _held_in_memory(table: Table) -> Table:
    """Return the table with pieces that never read its files again."""
    pieces = [replace(piece, cut=piece.cut.held()) for piece in table.pieces]
    return replace(table, pieces=pieces, stamps=())


def _open_frame(data: object, name: str, layout: Layout, expected: Sequence[str]) -> Table:
    """Return the table of a data frame, with the rows that are not cases passed over."""
    table = _with_samples_in_rows(read_frame(data, name, layout), layout, expected)
    return pass_over_extra_rows(pass_over_skipped_rows(table), expected)


def _open_file(path: Path, name: str, layout: Layout, expected: Sequence[str]) -> Table:
    """Return the table of one file, with the rows that are not cases passed over."""
    stamp = Stamp.of(path, name)
    table = _read_by_kind(path, name, layout, expected)
    table = pass_over_skipped_rows(table)
    if not table.typed:  # People add units, totals and notes to text and sheets.
        table = pass_over_extra_rows(table, expected)
    return replace(table, stamps=[stamp], paths=[path])


def _read_by_kind(path: Path, name: str, layout: Layout, expected: Sequence[str]) -> Table:
    """Return the table that the reader for the file's kind makes."""
    kind = file_kind(path, name, layout.encoding)
    if kind in WORKBOOKS:
        from discrim.data.tables.workbook import read_workbook

        return read_workbook(path, name, layout, expected, kind)
    if layout.sheet is not None:
        raise DiscrimError("no_sheets", option="sheet", path=name)
    if kind in PARQUET:
        return _with_samples_in_rows(read_parquet(path, name, layout), layout, expected)
    if kind in PROGRAMS:
        return _with_samples_in_rows(read_labelled(path, name, layout, kind), layout, expected)
    return read_text(path, name, layout, expected)


def _with_samples_in_rows(table: Table, layout: Layout, expected: Sequence[str]) -> Table:
    """Return a table of typed columns as it is, or transposed if its samples lie in columns."""
    if not layout.transpose and (not expected or any(map(table.match, expected))):
        return table
    if not needs_transposing([table.columns, *_text_rows(table.head)], expected, layout):
        return table
    rows = [row for piece in table.pieces for row in _text_rows(piece.load(()))]
    return transposed_table([table.columns, *rows], table.name, layout, expected)


def _text_rows(frame: pl.DataFrame) -> Grid:
    return pl.DataFrame([as_text(column) for column in frame]).rows()


def _open_folder(folder: Path, layout: Layout, expected: Sequence[str]) -> Table:
    """Return the CSV, TSV and Parquet files under a folder, in order of name, as one table."""
    tables: list[Table] = []
    unread_files = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        path_parts = Path(shown_path(path.relative_to(folder))).parts
        if any(map(_is_private, path_parts)):
            continue
        table = _open_member(path, layout, expected)
        if table is None:
            unread_files.append("/".join(path_parts))
            continue
        table = _with_partition_columns(table, path_parts[:-1])
        if tables:
            _check_same_columns(table, tables[0])
            table = replace(table, head=table.head.clear())  # Only its column types are needed.
        tables.append(table)
    if not tables:
        raise DiscrimError("empty_folder", path=shown_path(folder))
    return _concatenated(tables, shown_path(folder), unread_files)


def _is_private(path_part: str) -> bool:
    """Tell whether a file or folder is a program's own. One named _site=north holds a column."""
    return path_part.startswith(_PRIVATE_PREFIXES) and "=" not in path_part


def _open_member(path: Path, layout: Layout, expected: Sequence[str]) -> Table | None:
    """Return the table of a file in a folder, or None if it has another ending or no rows."""
    if path.suffix.lower() not in _FOLDER_ENDINGS:
        return None
    try:
        return _open_file(path, shown_path(path), layout, expected)
    except EmptyTableError:
        return None


def _with_partition_columns(table: Table, folders: Sequence[str]) -> Table:
    """Return the table with a constant column for each folder above it named column=value."""
    constants: dict[str, str | None] = {}
    for folder in folders:
        if "=" not in folder[1:]:
            continue
        column, value = map(unquote, folder.split("=", 1))
        if column not in table.columns:
            constants[column] = None if value == _MISSING_PARTITION else value
    pieces = [replace(piece, constants=constants) for piece in table.pieces]
    return replace(table, head=with_constants(table.head, constants), pieces=pieces)


def _check_same_columns(table: Table, first: Table) -> None:
    """Refuse a file whose columns, in any order, are not those of the folder's first file."""
    if different := sorted(set(table.columns) ^ set(first.columns)):
        raise DiscrimError("columns_differ", path=table.name, first=first.name, columns=different)


def _concatenated(tables: Sequence[Table], name: str, unread_files: list[str]) -> Table:
    """Return one table with the pieces of all, and the head and layout of the first."""
    notices = list(tables[0].notices)
    if unread_files:
        notices.append(notice("unread_files", files=unread_files))
    return replace(
        tables[0],
        name=name,
        pieces=[piece for table in tables for piece in table.pieces],
        schemas=[table.head for table in tables[1:]],
        paths=[path for table in tables for path in table.paths],
        stamps=[stamp for table in tables for stamp in table.stamps],
        streamed_bytes=sum(table.streamed_bytes for table in tables),
        notices=notices,
    )
