"""A sheet of given means and covariances, as a textbook's exercise supplies them in place of rows.

Each line has a kind, a name, and a number for each variable:

    kind        name   x1    x2
    mean        A      1.0   2.0
    mean        B      3.0   1.0
    covariance         2.0   0.5
                       0.5   1.0
    sample      new    2.5   1.5

The name is that of a class or of a sample. A matrix with no name is shared by all the classes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.given import covariance_fault
from discrim.core.labels import clean_label, loose_form
from discrim.core.rows import Schema
from discrim.data.tables.numbers import as_text, numbers_of
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.request.layout import Layout

# Each kind of line, and the words that may name it in the first column.
_WORDS = {
    "mean": ("mean", "means", "均值", "均值向量"),
    "covariance": ("covariance", "cov", "协方差", "协方差阵", "协方差矩阵"),
    "inverse": ("inverse", "逆矩阵"),
    "scatter": ("scatter", "离差阵", "离差矩阵"),
    "count": ("count", "n", "样本量"),
    "sample": ("sample", "样品", "待判", "待判样品"),
}
_KIND_OF_WORD = {word: kind for kind, words in _WORDS.items() for word in words}
_MATRIX_KINDS = ("covariance", "inverse", "scatter")

# The name of a matrix that all the classes share.
_SHARED = ""


def kind_named(word: str) -> str | None:
    """Return the kind of line that a word names, such as "count" for n, or None."""
    return _KIND_OF_WORD.get(loose_form(word))


@dataclass(frozen=True)
class _Line:
    """One filled row of the sheet."""

    row: int  # As the user's program numbers it.
    kind: str  # A key of `_WORDS`.
    name: str
    values: Floats  # (n_features,), with NaN for an empty cell.


@dataclass(frozen=True)
class ParameterSheet:
    """The parameters that a sheet gives. An inverse or a scatter matrix is held as a covariance."""

    table: Table
    schema: Schema  # The variables, and the classes in the order of their means.
    means: Floats  # (n_classes, n_features)
    counts: list[float] | None  # The size of each class, if the sheet gives them.
    common_covariance: (
        Floats | None
    )  # (n_features, n_features): the covariance that the classes share.
    class_covariances: Mapping[str, Floats]  # Class → its covariance. It has every class, or none.
    samples: pl.DataFrame  # The rows to classify: a column of names, and then the variables.

    @staticmethod
    def read(source: Any, layout: Layout, name: str | None = None) -> ParameterSheet:
        """Read and check a sheet from a file or a frame. `name` is what messages call it."""
        table = _open_sheet(source, layout, name)
        variables, lines = _read_lines(table)
        means = _lines_by_name(lines, "mean")
        classes = list(means)
        if len(classes) < 2:
            raise DiscrimError("sheet_needs_means", path=table.name)
        _check_means_and_names(lines, classes)

        counts = _class_sizes(_lines_by_name(lines, "count"), classes)
        covariances = _covariances(lines, counts)
        common = covariances.pop(_SHARED, None)
        lacking = [label for label in classes if label not in covariances]
        if covariances and lacking:
            raise DiscrimError("sheet_lacks_covariance", classes=lacking)

        samples = [line for line in lines if line.kind == "sample"]
        sample_names = [line.name or str(number) for number, line in enumerate(samples, 1)]
        sample_values = np.reshape([line.values for line in samples], (-1, len(variables)))
        return ParameterSheet(
            table=table,
            schema=Schema(variables, classes),
            means=np.array([line.values for line in means.values()]),
            counts=list(counts.values()) or None,
            common_covariance=common,
            class_covariances=covariances,
            samples=_named_rows(table.columns[1], sample_names, variables, sample_values),
        )

    @property
    def named_means(self) -> pl.DataFrame:
        """The class means, in a frame with the columns of `samples`."""
        heading = self.table.columns[1]
        return _named_rows(heading, self.schema.classes, self.schema.columns, self.means)


def _named_rows(
    heading: str, names: Sequence[str], variables: Sequence[str], values: Floats
) -> pl.DataFrame:
    """Return a frame of `names` under `heading`, beside `values` of shape (n_rows, n_features)."""
    return pl.DataFrame({heading: list(names)} | dict(zip(variables, values.T, strict=True)))


def _open_sheet(source: Any, layout: Layout, name: str | None) -> Table:
    """Open the sheet as a table, passing over no row unless the user asks for that."""
    # In a table of cases, a row called "mean" would be passed over as a total.
    table = open_table(source, replace(layout, skip_rows=layout.skip_rows or "none"), (), name)
    # The layout is reported, and should show only what the user asked for.
    return replace(table, layout=replace(table.layout, skip_rows=layout.skip_rows))


def _read_lines(table: Table) -> tuple[list[str], list[_Line]]:
    """Return the names of the variables, and a line for each row that has values.

    A row with no kind continues the one above it, as under merged cells. If that is a matrix and
    the row has no name either, it continues the same class's matrix.
    """
    cells = pl.concat([piece.load(()) for piece in table.pieces])
    cells = cells.select(pl.nth(range(len(table.columns))))
    variables = [
        name for name in table.columns[2:] if name not in table.unnamed or cells[name].count()
    ]
    if not variables or loose_form(table.columns[0]) in _KIND_OF_WORD:
        raise DiscrimError("sheet_needs_header", path=table.name)
    numbers, _ = numbers_of(cells[variables], table.pieces[0].notation)
    texts = pl.DataFrame([as_text(cells[name]) for name in (*table.columns[:2], *variables)])

    lines: list[_Line] = []
    first_row = table.pieces[0].first_row or 1
    for row, (record, values) in enumerate(zip(texts.rows(), numbers, strict=True), first_row):
        word, name, *written = (clean_label(cell or "") for cell in record)
        if not any(written):
            continue
        if lines and not word:
            kind = lines[-1].kind
            if kind in _MATRIX_KINDS and not name:
                name = lines[-1].name
        elif loose_form(word) in _KIND_OF_WORD:
            kind = _KIND_OF_WORD[loose_form(word)]
        else:
            raise DiscrimError("sheet_unknown_kind", row=row, word=word)
        for variable, text, value in zip(variables, written, values, strict=True):
            if text and not np.isfinite(value):
                raise DiscrimError("sheet_not_a_number", row=row, column=variable, value=text)
        lines.append(_Line(row, kind, name, values))
    return variables, lines


def _lines_by_name(lines: Sequence[_Line], kind: str) -> dict[str, _Line]:
    """Return the lines of one kind by their names. Refuse a name that comes twice."""
    by_name: dict[str, _Line] = {}
    for line in lines:
        if line.kind != kind:
            continue
        if line.name in by_name:
            raise DiscrimError("sheet_repeats", row=line.row, first=by_name[line.name].row)
        by_name[line.name] = line
    return by_name


def _check_means_and_names(lines: Sequence[_Line], classes: list[str]) -> None:
    """Refuse a mean that lacks a name or a value, and a parameter of a class that has no mean."""
    for line in lines:
        if line.kind == "mean" and (np.isnan(line.values).any() or not line.name):
            raise DiscrimError("sheet_bad_mean", row=line.row)
        if line.kind != "sample" and line.name not in (*classes, _SHARED):
            raise DiscrimError(
                "sheet_unknown_class", row=line.row, label=line.name, classes=classes
            )


def _class_sizes(lines: Mapping[str, _Line], classes: Sequence[str]) -> dict[str, float]:
    """Return the size of every class, in the order of `classes`, or nothing if none is given.

    A size may be written under any of the variables, or under all. It must be at least 2, since a
    covariance has one degree of freedom fewer.
    """
    if not lines:
        return {}
    sizes = {label: float(np.nanmax(line.values)) for label, line in lines.items()}
    if sizes.keys() != set(classes) or min(sizes.values()) < 2:
        raise DiscrimError("sheet_bad_counts", classes=list(classes))
    return {label: sizes[label] for label in classes}


def _covariances(lines: Sequence[_Line], sizes: Mapping[str, float]) -> dict[str, Floats]:
    """Return each of the sheet's matrices as a covariance, under its class or `_SHARED`."""
    lines_of: dict[str, list[_Line]] = {}
    for line in lines:
        if line.kind in _MATRIX_KINDS:
            lines_of.setdefault(line.name, []).append(line)

    covariances = {}
    for name, matrix_lines in lines_of.items():
        first = matrix_lines[0]
        description = Message("error.sheet_matrix", {"row": first.row})
        matrix = _full_matrix(matrix_lines, description)
        _check_positive_definite(matrix, description)
        if first.kind == "inverse":
            matrix = np.linalg.inv(matrix)
        elif first.kind == "scatter":
            if not sizes:
                raise DiscrimError("sheet_scatter_needs_counts", matrix=description)
            dof = sum(sizes.values()) - len(sizes) if name == _SHARED else sizes[name] - 1
            matrix = matrix / dof
        covariances[name] = matrix
    return covariances


def _full_matrix(lines: Sequence[_Line], description: Message) -> Floats:
    """Return the lines as a square matrix, filling each empty cell from across the diagonal."""
    matrix = np.array([line.values for line in lines])
    n_rows, n_features = matrix.shape
    if n_rows != n_features or len({line.kind for line in lines}) > 1:
        raise DiscrimError("sheet_not_square", matrix=description, rows=n_rows, size=n_features)
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    unfilled = np.isnan(matrix).any(axis=1)
    if unfilled.any():
        raise DiscrimError("sheet_matrix_gap", row=lines[int(unfilled.argmax())].row)
    return matrix


def _check_positive_definite(matrix: Floats, description: Message) -> None:
    """Refuse a matrix that is not symmetric and positive definite, and say which it is not."""
    if (matrix.diagonal() <= 0).any():
        raise DiscrimError("sheet_not_positive", matrix=description)
    fault = covariance_fault(matrix)
    if fault is None:
        return
    if fault.asymmetric_cell is None:
        raise DiscrimError("sheet_not_positive", matrix=description)
    row, column = fault.asymmetric_cell
    raise DiscrimError(
        "sheet_not_symmetric",
        matrix=description,
        one=f"{matrix[row, column]:.10g}",
        other=f"{matrix[column, row]:.10g}",
    )
