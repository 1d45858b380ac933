"""Tables whose columns have types of their own: data frames and Parquet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from discrim.base.files import shown_path
from discrim.base.messages import DiscrimError
from discrim.data.tables.numbers import Notation
from discrim.data.tables.table import (
    FrameCut,
    Piece,
    Table,
    column_names,
    frame_pieces,
    head_rows,
    piece_rows,
)
from discrim.request.layout import Layout


def read_frame(data: Any, name: str, layout: Layout) -> Table:
    """A polars or pandas frame, or a mapping of columns. Rows are numbered from 1."""
    columns = _columns(data)
    index = _index(data, {column.name for column in columns})
    columns = [*index, *columns]
    names, unnamed = column_names([column.name for column in columns], layout)
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    if frame.is_empty():
        raise DiscrimError("empty_table", path=name)
    return Table(
        name,
        frame.head(head_rows(frame.width)),
        frame_pieces(frame, name, 1, _notation(layout)),
        unnamed,
        _as_used(layout),
        typed=True,
        kinds=dict.fromkeys(names[: len(index)], "identifier"),
        index=names[0] if index else None,
    )


def _notation(layout: Layout) -> Notation:
    return Notation(layout.decimal or ".", given=layout.decimal is not None, marks=layout.marks)


def _as_used(layout: Layout) -> Layout:
    return Layout(skip_rows=layout.skip_rows, missing_values=layout.missing_values)


def _index(data: Any, columns: Collection[str]) -> list[pl.Series]:
    """The named levels of a pandas frame's index."""
    index = getattr(data, "index", None)
    return [
        as_series(str(name), index.get_level_values(at).to_series())  # type: ignore[union-attr]
        for at, name in enumerate(getattr(index, "names", ()))
        if name is not None and str(name) not in columns
    ]


def _columns(data: Any) -> list[pl.Series]:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return (data.collect() if isinstance(data, pl.LazyFrame) else data).get_columns()
    import narwhals as nw

    if isinstance(data, Mapping) or nw.dependencies.is_pandas_dataframe(data):
        return [as_series(str(label), column) for label, column in data.items()]
    if nw.dependencies.is_into_dataframe(data):
        return _columns(nw.from_native(data, eager_only=True).to_polars())
    raise DiscrimError("not_a_table", kind=type(data).__name__)


def as_series(name: str, column: Any) -> pl.Series:
    """A copy, since the caller may write to its array. Polars would need pyarrow for pandas's."""
    from narwhals.dependencies import is_pandas_series

    if isinstance(column, np.ndarray):
        return pl.Series(name, column.copy(), strict=False)
    if not is_pandas_series(column):
        return pl.Series(name, column, strict=False)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return pl.Series(name, column.to_numpy(copy=True))
    codes, found = column.factorize()
    cells = found.tolist()
    mixed = len(set(map(type, cells))) > 1 and not all(
        isinstance(cell, int | float) for cell in cells
    )
    values = pl.Series(name, [*(map(str, cells) if mixed else cells), None], strict=False)
    return values.gather(np.where(codes < 0, len(cells), codes))


def _scan(path: Path) -> pl.LazyFrame:
    """Polars cannot take a name that is not valid text."""
    return pl.scan_parquet(path if shown_path(path) == str(path) else path.read_bytes(), glob=False)


@dataclass(frozen=True)
class _ParquetCut:
    path: Path
    name: str
    columns: Sequence[str]
    start: int
    length: int

    def held(self) -> FrameCut:
        return FrameCut(self.load(()))

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        try:
            frame = _scan(self.path).slice(self.start, self.length).collect()
        except pl.exceptions.PolarsError as error:
            raise DiscrimError("unreadable", path=self.name, kind="Parquet") from error
        frame.columns = list(self.columns)
        return frame


def read_parquet(path: Path, name: str, layout: Layout) -> Table:
    try:
        scan = _scan(path)
        header, count = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise DiscrimError("unreadable", path=name, kind="Parquet") from error
    if not count:
        raise DiscrimError("empty_table", path=name)
    columns, unnamed = column_names(header, layout)
    size = piece_rows(len(columns))
    first = _ParquetCut(path.resolve(), name, columns, 0, size)
    pieces = [
        Piece(replace(first, start=start), name, start + 1, _notation(layout))
        for start in range(0, count, size)
    ]
    head = replace(first, length=head_rows(len(columns))).load(())
    return Table(
        name,
        head,
        pieces,
        unnamed,
        _as_used(layout),
        streamed_bytes=8 * count * len(columns),
        typed=True,
    )
