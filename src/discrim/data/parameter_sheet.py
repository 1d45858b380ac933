"""A sheet of given means and covariances. Each row is a kind, a name, and a number a variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.labels import clean_label, loose
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter
from discrim.data.tables.numbers import as_text, numbers_of
from discrim.data.tables.reading import open_table
from discrim.data.tables.table import Table
from discrim.request.layout import Layout

_WORDS = {
    "mean": ("mean", "means", "均值", "均值向量"),
    "covariance": ("covariance", "cov", "协方差", "协方差阵", "协方差矩阵"),
    "inverse": ("inverse", "逆矩阵"),
    "scatter": ("scatter", "离差阵", "离差矩阵"),
    "count": ("count", "n", "样本量"),
    "sample": ("sample", "样品", "待判", "待判样品"),
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words}
_MATRICES = ("covariance", "inverse", "scatter")


@dataclass(frozen=True)
class _Line:
    row: int
    kind: str
    name: str  # Empty for a matrix that the classes share.
    values: Floats


@dataclass(frozen=True)
class ParameterSheet:
    table: Table
    schema: Schema
    means: Floats
    counts: list[float] | None
    common: Floats | None  # The covariance that the classes share,
    own: Mapping[str, Floats]  # and that of each class, or of none.
    samples: pl.DataFrame  # Their names, then the variables.

    @staticmethod
    def read(source: Any, layout: Layout, name: str | None = None) -> ParameterSheet:
        # In a table of cases, a row called "mean" would be passed over as a total.
        table = open_table(source, replace(layout, skip_rows=layout.skip_rows or "none"), (), name)
        table = replace(table, layout=replace(table.layout, skip_rows=layout.skip_rows))
        variables, lines = _lines(table)
        means = _by_name(lines, "mean")
        if len(means) < 2:
            raise DiscrimError("sheet_needs_means", path=table.name)
        for line in lines:
            if line.kind == "mean" and (np.isnan(line.values).any() or not line.name):
                raise DiscrimError("sheet_bad_mean", row=line.row)
            if line.kind != "sample" and line.name not in (*means, ""):
                raise DiscrimError(
                    "sheet_unknown_class", row=line.row, label=line.name, classes=list(means)
                )
        counts = _counts(_by_name(lines, "count"), list(means))
        own = _covariances([line for line in lines if line.kind in _MATRICES], counts)
        common = own.pop("", None)
        if own and (lacking := [label for label in means if label not in own]):
            raise DiscrimError("sheet_lacks_covariance", classes=lacking)
        samples = [line for line in lines if line.kind == "sample"]
        return ParameterSheet(
            table,
            Schema(variables, list(means)),
            np.array([line.values for line in means.values()]),
            list(counts.values()) or None,
            common,
            own,
            _frame(samples, table.columns[1], variables),
        )

    @property
    def named_means(self) -> pl.DataFrame:
        """In the shape of `samples`."""
        means = zip(self.schema.classes, self.means, strict=True)
        lines = [_Line(0, "mean", label, mean) for label, mean in means]
        return _frame(lines, self.table.columns[1], self.schema.columns)


def _frame(lines: Sequence[_Line], heading: str, variables: Sequence[str]) -> pl.DataFrame:
    values = np.reshape([line.values for line in lines], (len(lines), len(variables)))
    names = [line.name or str(at + 1) for at, line in enumerate(lines)]
    return pl.DataFrame({heading: names} | dict(zip(variables, values.T, strict=True)))


def _lines(table: Table) -> tuple[list[str], list[_Line]]:
    """An empty kind continues the one above, as under merged cells, and so does its class."""
    cells = pl.concat([piece.load(()) for piece in table.pieces]).select(
        pl.nth(range(len(table.columns)))
    )
    variables = [
        name for name in table.columns[2:] if name not in table.unnamed or cells[name].count()
    ]
    if not variables or loose(table.columns[0]) in _KINDS:
        raise DiscrimError("sheet_needs_header", path=table.name)
    numbers = numbers_of(cells[variables], table.pieces[0].notation)[0]
    texts = pl.DataFrame([as_text(cells[name]) for name in (*table.columns[:2], *variables)]).rows()
    lines: list[_Line] = []
    for row, (record, values) in enumerate(
        zip(texts, numbers, strict=True), table.pieces[0].first_row or 1
    ):
        word, name, *written = (clean_label(cell or "") for cell in record)
        if not any(written):
            continue
        kind = _KINDS.get(loose(word)) if word or not lines else lines[-1].kind
        if kind is None:
            raise DiscrimError("sheet_unknown_kind", row=row, word=word)
        for variable, text, value in zip(variables, written, values, strict=True):
            if text and not np.isfinite(value):
                raise DiscrimError("sheet_not_a_number", row=row, column=variable, value=text)
        if kind in _MATRICES and not word and not name:
            name = lines[-1].name
        lines.append(_Line(row, kind, name, values))
    return variables, lines


def _by_name(lines: Sequence[_Line], kind: str) -> dict[str, _Line]:
    found: dict[str, _Line] = {}
    for line in lines:
        if line.kind == kind and found.setdefault(line.name, line) is not line:
            raise DiscrimError("sheet_repeats", row=line.row, first=found[line.name].row)
    return found


def _counts(lines: Mapping[str, _Line], classes: Sequence[str]) -> dict[str, float]:
    counts = {label: float(np.nanmax(line.values)) for label, line in lines.items()}
    if counts and (counts.keys() != set(classes) or min(counts.values()) < 2):
        raise DiscrimError("sheet_bad_counts", classes=list(classes))
    return {label: counts[label] for label in classes if counts}


def _covariances(lines: Sequence[_Line], counts: Mapping[str, float]) -> dict[str, Floats]:
    found = {}
    for name in dict.fromkeys(line.name for line in lines):
        own = [line for line in lines if line.name == name]
        what = Message("error.sheet_matrix", {"row": own[0].row})
        matrix, kind = _symmetric(own, what), own[0].kind
        if kind == "inverse":
            matrix = np.linalg.inv(matrix)
        elif kind == "scatter":
            if not counts:
                raise DiscrimError("sheet_scatter_needs_counts", matrix=what)
            matrix = matrix / (counts[name] - 1 if name else sum(counts.values()) - len(counts))
        found[name] = matrix
    return found


def _symmetric(lines: Sequence[_Line], what: Message) -> Floats:
    """Either triangle may be left empty."""
    matrix = np.array([line.values for line in lines])
    if len(matrix) != matrix.shape[1] or len({line.kind for line in lines}) > 1:
        raise DiscrimError("sheet_not_square", matrix=what, rows=len(matrix), size=matrix.shape[1])
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if np.isnan(matrix).any():
        raise DiscrimError("sheet_matrix_gap", row=lines[np.isnan(matrix).any(axis=1).argmax()].row)
    if (matrix.diagonal() <= 0).any():
        raise DiscrimError("sheet_not_positive", matrix=what)
    correlation = Scatter(matrix).correlation()
    if (skew := np.abs(correlation - correlation.T)).max() > 1e-6:
        first, second = np.unravel_index(skew.argmax(), skew.shape)
        raise DiscrimError(
            "sheet_not_symmetric",
            matrix=what,
            one=f"{matrix[first, second]:.10g}",
            other=f"{matrix[second, first]:.10g}",
        )
    if np.linalg.eigvalsh(correlation)[0] < 1e-13:
        raise DiscrimError("sheet_not_positive", matrix=what)
    return matrix
