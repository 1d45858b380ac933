"""The two shapes of a result table: a frame, and a grid of matrices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats


@dataclass(frozen=True)
class Grid:
    """One or more matrices on the same two labelled axes."""

    row_kind: str
    rows: Sequence[Any]
    column_kind: str
    columns: Sequence[Any]
    layers: Mapping[str, Floats]

    def frame(self) -> pl.DataFrame:
        """In long form, so that no label of the user's becomes a column's name."""
        rows, columns = np.divmod(np.arange(len(self.rows) * len(self.columns)), len(self.columns))
        labels = {
            self.row_kind: pl.Series(self.rows).gather(rows),
            self.column_kind: pl.Series(self.columns).gather(columns),
        }
        return frame(labels | {name: values.ravel() for name, values in self.layers.items()})


def frame(data: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """From columns or from records, with null for what is undefined."""
    return pl.DataFrame(data, infer_schema_length=None).fill_nan(None)


Tables = dict[str, pl.DataFrame | Grid]


def gathered(makers: Mapping[str, Callable[[], Tables]]) -> tuple[Tables, dict[str, Message]]:
    """Each table that the data can support, and the reason for each that it cannot."""
    tables: Tables = {}
    skipped = {}
    for key, make in makers.items():
        try:
            tables |= make()
        except DiscrimError as error:
            skipped[key] = error.message
    return tables, skipped
