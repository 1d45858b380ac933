"""Reads the sources whose columns have names and types of their own: data frames and Parquet.

They have no header to find, so their rows are numbered from 1 at the first row of data.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from discrim.base.files import shown_path
from discrim.base.messages import DiscrimError
from discrim.data.tables.header import column_names, headers_as_written
from discrim.data.tables.numbers import Notation
from discrim.data.tables.table import (
    EmptyTableError,
    FrameCut,
    Piece,
    Table,
    frame_pieces,
    head_rows,
    piece_rows,
)
from discrim.request.layout import Layout

# Parquet is compressed, so its size is reckoned as that of its cells as float64.
_BYTES_PER_CELL = 8


def read_frame(data: object, name: str, layout: Layout) -> Table:
    """Return the table of a data frame, or of a mapping from names to columns.

    The named levels of a pandas frame's index become the first columns, as identifiers.
    """
    data_columns = _columns_of(data)
    index_columns = _index_levels(data, {column.name for column in data_columns})
    columns = [*index_columns, *data_columns]
    header = [column.name for column in columns]
    names, unnamed = column_names(header, layout)
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    if frame.is_empty():
        raise EmptyTableError(name)
    index_names = names[: len(index_columns)]
    return Table(
        name=name,
        head=frame.head(head_rows(frame.width)),
        pieces=frame_pieces(frame, name, 1, _notation(layout)),
        unnamed=unnamed,
        headers=headers_as_written(header, names),
        layout=_layout_as_used(layout),
        typed=True,
        kinds=dict.fromkeys(index_names, "identifier"),
        orders=_declared_orders(data, names[len(index_columns) :]),
        index=index_names[0] if index_names else None,
    )


def _declared_orders(data: object, names: Sequence[str]) -> dict[str, list[object]]:
    """Return the categories of each ordered pandas Categorical, under its name in `names`."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return {}
    from narwhals.dependencies import is_pandas_dataframe

    if isinstance(data, Mapping):
        dtypes = [getattr(column, "dtype", None) for column in data.values()]
    elif is_pandas_dataframe(data):
        dtypes = list(data.dtypes)
    else:
        return {}
    return {
        name: list(dtype.categories)
        for name, dtype in zip(names, dtypes, strict=True)
        if dtype is not None and getattr(dtype, "ordered", False)
    }


def _notation(layout: Layout) -> Notation:
    """Return the notation for numbers that a typed source holds in columns of text."""
    return Notation(
        layout.decimal or ".", given=layout.decimal is not None, missing_marks=layout.missing_marks
    )


def _layout_as_used(layout: Layout) -> Layout:
    """Return the layout with only the options that still matter once a typed source is open."""
    return Layout(skip_rows=layout.skip_rows, missing_values=layout.missing_values)


def _columns_of(data: object) -> list[pl.Series]:
    """Return the columns of a mapping, or of any frame that polars or narwhals knows."""
    if isinstance(data, pl.LazyFrame):
        return data.collect().get_columns()
    if isinstance(data, pl.DataFrame):
        return data.get_columns()
    import narwhals as nw

    if isinstance(data, Mapping) or nw.dependencies.is_pandas_dataframe(data):
        return [as_series(str(label), column) for label, column in data.items()]
    if nw.dependencies.is_into_dataframe(data):
        return _columns_of(nw.from_native(data, eager_only=True).to_polars())
    raise DiscrimError("not_a_table", kind=type(data).__name__)


def _index_levels(data: object, taken: Collection[str]) -> list[pl.Series]:
    """Return the named levels of a pandas frame's index, less any whose name is `taken`."""
    # Frames that copy pandas's interface have such an index too, so the type is not asked for.
    index = getattr(data, "index", None)
    if index is None or not hasattr(index, "names"):
        return []
    return [
        as_series(str(name), index.get_level_values(level).to_series())
        for level, name in enumerate(index.names)
        if name is not None and str(name) not in taken
    ]


def as_series(name: str, column: Any) -> pl.Series:
    """Return a NumPy array, a pandas series or a sequence as a polars series.

    An array is copied, since the caller may write to it later.
    """
    from narwhals.dependencies import is_pandas_series

    if isinstance(column, np.ndarray):
        return pl.Series(name, column.copy(), strict=False)
    if not is_pandas_series(column):
        return pl.Series(name, column, strict=False)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return pl.Series(name, column.to_numpy(copy=True))

    # Polars would need pyarrow for pandas's other types. So only the distinct values are converted,
    # through Python, with a null after them for the missing values, whose code is negative.
    try:
        codes, uniques = column.factorize()
    except TypeError:  # Cells such as lists cannot be hashed, and are taken as text.
        codes, uniques = column.map(str, na_action="ignore").factorize()
    distinct = uniques.tolist()
    has_mixed_types = len(set(map(type, distinct))) > 1
    if has_mixed_types and not all(isinstance(value, int | float) for value in distinct):
        distinct = list(map(str, distinct))
    lookup = pl.Series(name, [*distinct, None], strict=False)
    return lookup.gather(np.where(codes < 0, len(distinct), codes))


@dataclass(frozen=True)
class _ParquetCut:
    """A cut that is `n_rows` rows of a Parquet file, from the row with the index `start`."""

    path: Path
    name: str
    columns: Sequence[str]
    start: int
    n_rows: int

    def held(self) -> FrameCut:
        return FrameCut(self.load(()))

    def load(self, numbers: Collection[str]) -> pl.DataFrame:
        try:
            frame = _scan_parquet(self.path).slice(self.start, self.n_rows).collect()
        except pl.exceptions.PolarsError as error:
            raise DiscrimError("unreadable", path=self.name, kind="Parquet") from error
        frame.columns = list(self.columns)
        return frame


def read_parquet(path: Path, name: str, layout: Layout) -> Table:
    """Return the table of a Parquet file, of which only the head is read at once."""
    try:
        scan = _scan_parquet(path)
        header = scan.collect_schema().names()
        n_rows = scan.select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise DiscrimError("unreadable", path=name, kind="Parquet") from error
    if not n_rows:
        raise EmptyTableError(name)
    columns, unnamed = column_names(header, layout)
    piece_size = piece_rows(len(columns))
    first_cut = _ParquetCut(path.resolve(), name, columns, start=0, n_rows=piece_size)
    pieces = [
        Piece(replace(first_cut, start=start), name, start + 1, _notation(layout))
        for start in range(0, n_rows, piece_size)
    ]
    return Table(
        name=name,
        head=replace(first_cut, n_rows=head_rows(len(columns))).load(()),
        pieces=pieces,
        unnamed=unnamed,
        headers=headers_as_written(header, columns),
        layout=_layout_as_used(layout),
        streamed_bytes=_BYTES_PER_CELL * n_rows * len(columns),
        typed=True,
    )


def _scan_parquet(path: Path) -> pl.LazyFrame:
    """Return a lazy frame of a Parquet file."""
    if shown_path(path) != str(path):  # Polars cannot take a name that is not valid text.
        return pl.scan_parquet(path.read_bytes(), glob=False)
    return pl.scan_parquet(path, glob=False)
