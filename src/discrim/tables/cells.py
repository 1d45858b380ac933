"""Reads a piece of a table into numbers and label codes, and counts what it finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import Coded
from discrim.tables.numbers import as_text, coded_labels, numbers_of
from discrim.tables.table import OVERFLOW, Piece


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by their names in the analysis."""

    numbers: Sequence[str]
    labels: Sequence[str]
    target: str | None
    identifier: str | None


@dataclass(frozen=True)
class CellCounts:
    """What a piece holds. Rows count from its first."""

    rows: int
    numbers: Ints  # For each column wanted as numbers: the cells that are numbers,
    texts: Ints  # and the cells that are text.
    first_texts: Mapping[int, tuple[int, str]]  # Column → row and cell.
    overflow: tuple[int, str] | None
    labels: Mapping[str, Counter[str]]  # Among the rows that have a class, if any column gives one.


@dataclass(frozen=True)
class Cells:
    values: Floats
    labels: Mapping[str, Coded]
    identifiers: pl.Series | None
    blank: Mask
    cell_counts: CellCounts

    def __sizeof__(self) -> int:
        """Dask goes by this in deciding what to move between workers, and what to spill."""
        return int(self.nbytes)

    @property
    def nbytes(self) -> float:
        identifiers = 0 if self.identifiers is None else self.identifiers.estimated_size()
        return self.values.nbytes + len(self.blank) * (1 + 4 * len(self.labels)) + identifiers


def read_cells(piece: Piece, wanted: Wanted, own_names: Mapping[str, str]) -> Cells:
    """`own_names` has this table's name for each wanted column. One it lacks is read as empty."""
    parsed = set(wanted.numbers) - {wanted.identifier, *wanted.labels}
    frame = piece.cut.load({own_names[name] for name in parsed if name in own_names})
    columns = {column.name: column for column in frame.get_columns()}
    nothing = pl.Series([], dtype=pl.String).clear(frame.height)
    names = filter(None, [*wanted.numbers, *wanted.labels, wanted.identifier])
    by_name = {name: columns[own_names[name]] if name in own_names else nothing for name in names}
    overflow = None
    if (extra := columns.pop(OVERFLOW, None)) is not None and len(
        beyond := _filled(extra).arg_true()
    ):
        overflow = beyond[0], extra[beyond[0]]
    values, stray = np.empty((frame.height, 0)), None
    if wanted.numbers:
        values, stray = numbers_of(
            pl.DataFrame({name: by_name[name] for name in wanted.numbers}), piece.notation
        )
    labels = {name: coded_labels(by_name[name]) for name in wanted.labels}
    classified = labels[wanted.target].codes >= 0 if wanted.target else np.ones(frame.height, bool)

    numbers, texts, first_texts = (
        np.full(values.shape[1], frame.height),
        np.zeros(values.shape[1], int),
        {},
    )
    blank: Mask = np.full(frame.height, not wanted.numbers)
    if stray is not None:
        present = np.isfinite(values)
        numbers, texts, blank = (
            present.sum(axis=0),
            stray.sum(axis=0),
            np.asarray(~present.any(axis=1)),
        )
        for column in np.flatnonzero(texts).tolist():
            row = int(stray[:, column].argmax())
            first_texts[column] = row, str(by_name[wanted.numbers[column]][row])
    if len(suspects := np.flatnonzero(blank)):
        cells = _filled(
            pl.concat([as_text(column.gather(suspects)) for column in columns.values()])
        )
        blank[suspects] = ~cells.to_numpy().reshape(-1, len(suspects)).any(axis=0)
    counts = {name: coded.counts(classified) for name, coded in labels.items()}
    identifiers = as_text(by_name[wanted.identifier]) if wanted.identifier else None
    return Cells(
        values,
        labels,
        identifiers,
        blank,
        CellCounts(frame.height, numbers, texts, first_texts, overflow, counts),
    )


def _filled(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() != "").fill_null(False)
