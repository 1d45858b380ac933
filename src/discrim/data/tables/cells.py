"""Reads a piece of a table into numbers and label codes, and counts what it finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.labels import MISSING, Coded
from discrim.data.tables.numbers import (
    CellFormat,
    Forms,
    as_text,
    coded_labels,
    holds_numbers,
    numbers_of,
    with_labels,
)
from discrim.data.tables.table import OVERFLOW, Piece

_SAMPLED_ROWS = 200


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by their names in the analysis."""

    numbers: Sequence[str]
    labels: Sequence[str]
    target: str | None
    identifier: str | None
    keys: Sequence[str] = ()  # Identifiers that may tell which rows belong together.
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class CellCounts:
    """What a piece holds. Rows count from its first."""

    rows: int
    numbers: Ints  # For each column wanted as numbers, the cells that are numbers.
    forms: Ints  # Forms × those columns: the cells of each form,
    firsts: Ints  # and the row of the first.
    overflow: tuple[int, str] | None
    labels: Mapping[str, Counter[str]]  # Among the rows that have a class, if any column gives one.


@dataclass(frozen=True)
class Cells:
    values: Floats
    labels: Mapping[str, Coded]
    identifiers: pl.Series | None
    keys: Mapping[str, NDArray[np.uint64]]  # Hashed; 0 for an empty cell.
    blank: Mask
    cell_counts: CellCounts

    def __sizeof__(self) -> int:
        """Dask goes by this in deciding what to move between workers, and what to spill."""
        return int(self.nbytes)

    @property
    def nbytes(self) -> float:
        identifiers = 0 if self.identifiers is None else self.identifiers.estimated_size()
        per_row = 1 + 4 * len(self.labels) + 8 * len(self.keys)
        return self.values.nbytes + len(self.blank) * per_row + identifiers


def read_cells(piece: Piece, wanted: Wanted, own_names: Mapping[str, str]) -> Cells:
    """`own_names` has this table's name for each wanted column. One it lacks is read as empty."""
    parsed = set(wanted.numbers) - {wanted.identifier, *wanted.labels, *wanted.keys}
    frame = piece.load({own_names[name] for name in parsed if name in own_names})
    columns = {column.name: column for column in frame.get_columns()}

    def column(name: str) -> pl.Series:
        if name in own_names:
            return columns[own_names[name]]
        return pl.Series(f"\0{name}", [], pl.String).clear(frame.height)

    def labelled(name: str) -> pl.Series:
        return with_labels(column(name), wanted.value_labels.get(name))

    overflow = None
    extra = columns.pop(OVERFLOW, None)
    if extra is not None and len(beyond := _filled(extra).arg_true()):
        overflow = beyond[0], extra[beyond[0]]
    numeric = pl.DataFrame([column(name) for name in wanted.numbers])
    values, forms = np.empty((frame.height, 0)), None
    if wanted.numbers:
        values, forms = numbers_of(numeric, piece.notation)
    labels = {name: coded_labels(labelled(name)) for name in wanted.labels}
    classified = labels[wanted.target].codes >= 0 if wanted.target else np.ones(frame.height, bool)

    numbers = np.full(values.shape[1], frame.height)
    blank: Mask = np.full(frame.height, not wanted.numbers)
    if forms is not None:
        present = np.isfinite(values)
        numbers, blank = present.sum(axis=0), np.asarray(~present.any(axis=1))
    if len(suspects := np.flatnonzero(blank)):
        cells = _filled(pl.concat([as_text(each.gather(suspects)) for each in columns.values()]))
        blank[suspects] = ~cells.to_numpy().reshape(-1, len(suspects)).any(axis=0)
    counts = {name: coded.counts(classified) for name, coded in labels.items()}
    typed = np.array([holds_numbers(dtype) for dtype in numeric.dtypes], bool)
    return Cells(
        values,
        labels,
        as_text(labelled(wanted.identifier)) if wanted.identifier else None,
        {name: _hashed(column(name)) for name in wanted.keys},
        blank,
        CellCounts(frame.height, numbers, *_count_forms(values, forms, typed), overflow, counts),
    )


def _count_forms(values: Floats, forms: Forms | None, typed: Mask) -> tuple[Ints, Ints]:
    counts, firsts = np.zeros((2, len(CellFormat), values.shape[1]), np.intp)
    seen = 0 if forms is None else int(np.bitwise_or.reduce(forms, axis=None))
    for form in CellFormat:
        if forms is not None and seen >> form & 1:
            found = form.of(forms)
            counts[form], firsts[form] = found.sum(axis=0), found.argmax(axis=0)
    # A column that came as numbers has no text to look at, but its fractions had points.
    fractions = np.nan_to_num(values[:_SAMPLED_ROWS, typed]) % 1 > 0
    if len(fractions):
        counts[CellFormat.POINT, typed] = fractions.sum(axis=0)
        firsts[CellFormat.POINT, typed] = fractions.argmax(axis=0)
    return counts, firsts


def _hashed(cells: pl.Series) -> NDArray[np.uint64]:
    text = as_text(cells).str.strip_chars()
    empty = text.str.to_lowercase().is_in(MISSING).fill_null(True)
    return np.where(empty.to_numpy(), np.uint64(0), text.hash().to_numpy())


def _filled(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() != "").fill_null(False)
