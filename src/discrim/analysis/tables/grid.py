"""The two shapes of a result table: a polars frame, and a grid of matrices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats


@dataclass(frozen=True)
class Grid:
    """One or more matrices on the same two labelled axes.

    A report prints a grid as matrices. The library gives it to the user as a frame in long form.

    Attributes
    ----------
    row_kind, column_kind : str
        What lies along each axis, such as "variable" or "class". It names a column of the frame.
    rows, columns : sequences
        The labels along each axis. Among variables, None stands for the constant term.
    layers : mapping of str to array of shape (len(rows), len(columns))
    """

    row_kind: str
    rows: Sequence[Any]
    column_kind: str
    columns: Sequence[Any]
    layers: Mapping[str, Floats]

    def frame(self) -> pl.DataFrame:
        """Return a frame with a row for each cell: its two labels, and its value in each layer.

        In this long form, no label of the user's becomes the name of a column.
        """
        cells = np.arange(len(self.rows) * len(self.columns))
        rows, columns = np.divmod(cells, len(self.columns))
        labels = {
            self.row_kind: pl.Series(self.rows).gather(rows),
            self.column_kind: pl.Series(self.columns).gather(columns),
        }
        return frame(labels | {name: values.ravel() for name, values in self.layers.items()})


Tables = dict[str, pl.DataFrame | Grid]


def frame(data: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Return a frame of these columns or records, with null in place of NaN."""
    return pl.DataFrame(data, infer_schema_length=None).fill_nan(None)


def make_tables(makers: Mapping[str, Callable[[], Tables]]) -> tuple[Tables, dict[str, Message]]:
    """Call each maker, and return all their tables and the reasons for any that were skipped.

    A maker raises `DiscrimError` if the data cannot support its tables. The reason is then kept
    under the maker's key, and the other makers go on.
    """
    tables: Tables = {}
    skipped = {}
    for key, make in makers.items():
        try:
            tables |= make()
        except DiscrimError as error:
            skipped[key] = error.message
    return tables, skipped
