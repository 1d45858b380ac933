"""Opens any supported file, folder or data frame as a `Table`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from discrim.files import Stamp, unreadable
from discrim.messages import DiscrimError
from discrim.tables.layout import Layout
from discrim.tables.table import Table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
LABELLED = (".sav", ".zsav", ".dta")
# A file up to this size is kept in memory. A larger one is read again for its predictions.
MOST_HELD_BYTES = 1 << 24


def open_table(
    source: Any, layout: Layout, names: Sequence[str] = (), name: str | None = None
) -> Table:
    """`names` are columns expected in the header, the class column first."""
    if not isinstance(source, str | os.PathLike):
        from discrim.tables.typed import read_frame

        return read_frame(source, name or "data", layout)
    path = Path(source)
    try:
        if path.is_dir():
            table = _folder(path, layout, names)
        else:
            table = _file(path, name or str(source), layout, names)
        if table.streamed_bytes > MOST_HELD_BYTES:
            return table
        pieces = [replace(piece, cut=piece.cut.held()) for piece in table.pieces]
        return replace(table, pieces=pieces, stamps=())
    except OSError as error:
        raise unreadable(name or str(source), error) from error


def _file(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    stamp = Stamp.of(path, name)
    return replace(_read(path, name, layout, names), stamps=[stamp])


def _read(path: Path, name: str, layout: Layout, names: Sequence[str]) -> Table:
    path.open("rb").close()
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        from discrim.tables.workbook import read_workbook

        return read_workbook(path, name, layout, names)
    if layout.sheet is not None:
        raise DiscrimError("no_sheets", option="sheet", path=name)
    if suffix in PARQUET + LABELLED:
        from discrim.tables.typed import read_labelled, read_parquet

        return (read_parquet if suffix in PARQUET else read_labelled)(path, name, layout, names)
    from discrim.tables.text import read_text

    return read_text(path, name, layout, names)


def _folder(folder: Path, layout: Layout, names: Sequence[str]) -> Table:
    """Its CSV, TSV and Parquet files, in order of name, as one table."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".csv", ".tsv", *PARQUET)
        and path.is_file()
        and not path.name.startswith((".", "_"))
    )
    tables: list[Table] = []
    for path in paths:
        try:
            table = _file(path, str(path), layout, names)
        except DiscrimError as error:
            if error.message.code == "error.empty_table":
                continue
            raise
        first = tables[0] if tables else table
        if different := sorted(set(table.columns) ^ set(first.columns)):
            raise DiscrimError(
                "columns_differ", path=table.name, first=first.name, columns=different
            )
        tables.append(replace(table, head=table.head.clear()) if tables else table)
    if not tables:
        raise DiscrimError("empty_folder", path=str(folder))
    return replace(
        tables[0],
        name=str(folder),
        pieces=[piece for table in tables for piece in table.pieces],
        schemas=[table.head for table in tables[1:]],
        paths=paths,
        stamps=[stamp for table in tables for stamp in table.stamps],
        streamed_bytes=sum(table.streamed_bytes for table in tables),
    )
