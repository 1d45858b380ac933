"""Opens any supported file, folder or data frame as a `Table`."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from discrim.base.files import Stamp, shown_path, unreadable
from discrim.base.messages import DiscrimError, notice
from discrim.data.tables.extra_rows import passing_over
from discrim.data.tables.file_kinds import PARQUET, WORKBOOKS, file_kind
from discrim.data.tables.grid import needs_turning, turned_table
from discrim.data.tables.labelled import READERS, read_labelled
from discrim.data.tables.numbers import as_text
from discrim.data.tables.table import Table, with_constants
from discrim.data.tables.text import read_text
from discrim.data.tables.typed import read_frame, read_parquet
from discrim.request.layout import Layout

# A file up to this size is kept in memory. A larger one is read again for its predictions.
MOST_HELD_BYTES = 1 << 24
_first_process = functools.cache(os.getpid)


def refuse_after_fork() -> None:
    """Polars's threads do not survive a fork, and a child would wait for them for ever."""
    if _first_process() != os.getpid():
        raise DiscrimError("forked")


def open_table(
    source: Any, layout: Layout, names: Sequence[str] = (), name: str | None = None
) -> Table:
    """`names` are columns expected in the header, the class column first."""
    refuse_after_fork()
    if not isinstance(source, str | os.PathLike):
        table = _upright(read_frame(source, name or "data", layout), layout, names)
        return passing_over(table, searched=table.head_numbers[1] is not None)
    path, name = Path(source), name or shown_path(source)
    try:
        table = _folder(path, layout, names) if path.is_dir() else _file(path, name, layout, names)
        if table.streamed_bytes > MOST_HELD_BYTES:
            return table
        pieces = [replace(piece, cut=piece.cut.held()) for piece in table.pieces]
        return replace(table, pieces=pieces, stamps=())
    except OSError as error:
        raise unreadable(name, error) from error


def _file(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    stamp = Stamp.of(path, name)
    table = _read(path, name, layout, names)
    return replace(passing_over(table, searched=not table.typed), stamps=[stamp], paths=[path])


def _read(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    kind = file_kind(path, name, layout.encoding)
    if kind in WORKBOOKS:
        from discrim.data.tables.workbook import read_workbook

        return read_workbook(path, name, layout, names, kind)
    if layout.sheet is not None:
        raise DiscrimError("no_sheets", option="sheet", path=name)
    if kind in PARQUET:
        return _upright(read_parquet(path, name, layout), layout, names)
    if kind in READERS:
        return _upright(read_labelled(path, name, layout, kind), layout, names)
    return read_text(path, name, layout, names)


def _upright(table: Table, layout: Layout, names: Sequence[str]) -> Table:
    """A table whose columns have types, turned if its samples lie in columns."""
    if not layout.transpose and (not names or any(map(table.match, names))):
        return table

    def cells(frame: pl.DataFrame) -> list[tuple[str | None, ...]]:
        return pl.DataFrame([as_text(column) for column in frame]).rows()

    if not needs_turning([table.columns, *cells(table.head)], names, layout):
        return table
    rows = [row for piece in table.pieces for row in cells(piece.load(()))]
    return turned_table([table.columns, *rows], table.name, layout, names)


def _folder(folder: Path, layout: Layout, names: Sequence[str]) -> Table:
    """Its CSV, TSV and Parquet files, in order of name, as one table."""
    tables: list[Table] = []
    unread = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        parts = Path(shown_path(path.relative_to(folder))).parts
        # Programs keep their own copies and markers under such names.
        if any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts):
            continue
        table = _member(path, layout, names)
        if table is None:
            unread.append("/".join(parts))
            continue
        table = _with_partitions(table, parts[:-1])
        first = tables[0] if tables else table
        if different := sorted(set(table.columns) ^ set(first.columns)):
            raise DiscrimError(
                "columns_differ", path=table.name, first=first.name, columns=different
            )
        tables.append(replace(table, head=table.head.clear()) if tables else table)
    if not tables:
        raise DiscrimError("empty_folder", path=shown_path(folder))
    return replace(
        tables[0],
        name=shown_path(folder),
        pieces=[piece for table in tables for piece in table.pieces],
        schemas=[table.head for table in tables[1:]],
        paths=[path for table in tables for path in table.paths],
        stamps=[stamp for table in tables for stamp in table.stamps],
        streamed_bytes=sum(table.streamed_bytes for table in tables),
        notices=[*tables[0].notices, *[notice("unread_files", files=unread)] * bool(unread)],
    )


def _member(path: Path, layout: Layout, names: Sequence[str]) -> Table | None:
    if path.suffix.lower() not in (".csv", ".tsv", *PARQUET):
        return None
    try:
        return _file(path, shown_path(path), layout, names)
    except DiscrimError as error:
        if error.message.code == "error.empty_table":
            return None
        raise


def _with_partitions(table: Table, folders: Sequence[str]) -> Table:
    """A folder named column=value holds that column for the files in it."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder[1:])
    constants = {
        column: None if value == "__HIVE_DEFAULT_PARTITION__" else value
        for column, value in pairs
        if column not in table.columns
    }
    pieces = [replace(piece, constants=constants) for piece in table.pieces]
    return replace(table, head=with_constants(table.head, constants), pieces=pieces)
