"""A model's arithmetic, recorded as a graph of operations and not carried out.

A rule or a step writes its arithmetic once, on a `Formula` in place of an array. The graph is then
written as SQL, ONNX or a calculator (`model/exports/`), or run on a GPU (`rules/on_device.py`).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.whitening import Metric

# SQL has no portable infinity. This stands for it, and can still be added up.
HUGE = 1e303
# The least value whose logarithm is taken, since SQL refuses the logarithm of zero.
_TINY = 1e-300


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A matrix of shape (n_samples, width), given by an operation on other formulas.

    As in NumPy, a single column broadcasts, NaN is a missing value, and a comparison with NaN is
    false. Each writer of formulas has one method for each `operation`.
    """

    operation: str
    operands: Sequence[Formula]
    width: int
    data: Any = None  # What else the operation needs, such as the matrix of a product.

    def __add__(self, other: Operand) -> Formula:
        return _cell_by_cell("add", self, other)

    def __sub__(self, other: Operand) -> Formula:
        return _cell_by_cell("subtract", self, other)

    def __mul__(self, other: Operand) -> Formula:
        return _cell_by_cell("multiply", self, other)

    def __truediv__(self, other: Operand) -> Formula:
        return _cell_by_cell("divide", self, other)

    def __le__(self, other: Operand) -> Formula:
        return _cell_by_cell("at_most", self, other)

    def __matmul__(self, matrix: Floats) -> Formula:
        return Formula("product", [self], matrix.shape[1], matrix)

    def __getitem__(self, columns: Ints | Sequence[int]) -> Formula:
        """Return these columns. Unlike NumPy's indexing, this never picks rows."""
        return Formula("take", [self], len(columns), np.asarray(columns, np.int64))

    def __abs__(self) -> Formula:
        return _cell_by_cell("absolute", self)

    def square(self) -> Formula:
        return _cell_by_cell("square", self)

    def sqrt(self) -> Formula:
        return _cell_by_cell("sqrt", self)

    def log(self) -> Formula:
        return _cell_by_cell("log", self)

    def exp(self) -> Formula:
        return _cell_by_cell("exp", self)

    def is_gap(self) -> Formula:
        """Return the condition that a cell is missing."""
        return _cell_by_cell("is_gap", self)

    def among(self, values: Sequence[float]) -> Formula:
        """Return the condition that a cell equals one of these values."""
        return Formula("among", [self], self.width, values)

    def indicators(self, values: Ints) -> Formula:
        """Return a column for each value: 1 where this single column has it, and 0 elsewhere."""
        return _cell_by_cell("indicator", self, values.astype(np.float64))

    def sum(self) -> Formula:
        """Return each row's sum, as one column."""
        return Formula("sum", [self], 1)

    def max(self) -> Formula:
        """Return each row's maximum, as one column. A row must be complete or wholly missing."""
        return Formula("max", [self], 1)

    def first_best(self, tie: float) -> Formula:
        """Return the index of the first column within `tie` of the row's maximum.

        A row of missing values gets `width`, which is no column's index.
        """
        return Formula("first", [self.max() - tie <= self], 1)

    def interpolated(self, knots: Floats, values: Floats) -> Formula:
        """Return `np.interp` of each column. Both arguments have shape (width, n_knots)."""
        lines = [Lines.through(*column) for column in zip(knots, values, strict=True)]
        return Formula("lines", [self], self.width, lines)

    def replacing(self, columns: Ints, values: Formula) -> Formula:
        """Return this matrix with `values` in place of these columns."""
        sources = np.arange(self.width)
        sources[columns] = self.width + np.arange(len(columns))
        return joined([self, values])[sources]

    def squared_length(self, metric: Metric) -> Formula:
        """Return each row's squared Mahalanobis length in the metric, as one column."""
        rows: Any = self  # A metric whitens with operators alone, and a formula has them all.
        return cast(Formula, metric.whiten(rows)).square().sum()

    def count_present(self) -> Formula:
        """Return the number of cells in each row that are not missing, as one column."""
        return where(self.is_gap(), 0.0, 1.0).sum()

    def at_least(self, floor: float) -> Formula:
        """Return each cell, or `floor` if that is greater."""
        return where(self <= floor, floor, self)

    def completed(self, metric: Metric) -> Formula:
        """Return residuals with each missing one at its conditional mean, as in `core.gaps`.

        That takes a solve for each row, so only the calculator writes this operation.
        """
        return Formula("completed", [self], self.width, metric)

    def floored_log(self, floor: float = _TINY) -> Formula:
        """Return the logarithm of each cell, or of `floor` if that is greater."""
        return self.at_least(floor).log()

    def log_sum(self) -> Formula:
        """Return log Σ exp of each row, as one column."""
        top = self.max()
        return top + (self - top).exp().sum().log()

    def posterior(self) -> Formula:
        """Return the softmax of each row."""
        odds = (self - self.max()).exp()
        return odds / odds.sum()


Operand = Formula | Floats | float


@dataclass(frozen=True)
class Lines:
    """A piecewise linear function: from `starts[i]` on, levels[i] + slopes[i] (x − starts[i]).

    The first piece is flat, and holds for everything below the second's start.
    """

    starts: Floats
    levels: Floats
    slopes: Floats

    @staticmethod
    def through(knots: Floats, values: Floats) -> Lines:
        """Return the function that joins these points, and is flat beyond them."""
        knots, firsts = np.unique(knots, return_index=True)
        values = values[firsts]
        slopes = np.diff(values) / np.diff(knots)
        return Lines(np.r_[knots[0], knots], np.r_[values[0], values], np.r_[0.0, slopes, 0.0])


def where(condition: Formula, then: Operand, otherwise: Operand) -> Formula:
    """Return the formula for `np.where`."""
    return _cell_by_cell("where", condition, then, otherwise)


def joined(parts: Sequence[Formula]) -> Formula:
    """Return the matrices side by side."""
    return Formula("join", parts, sum(part.width for part in parts))


def _cell_by_cell(operation: str, *operands: Operand) -> Formula:
    formulas = [_as_formula(operand) for operand in operands]
    # A single column broadcasts, and the other operands must have one width.
    (width,) = {formula.width for formula in formulas} - {1} or {1}
    return Formula(operation, formulas, width)


def _as_formula(operand: Operand) -> Formula:
    """Return a formula as it is, and numbers as a constant row, with `HUGE` for infinity."""
    if isinstance(operand, Formula):
        return operand
    row = np.ravel(operand).astype(np.float64).clip(-HUGE, HUGE)
    return Formula("constant", [], len(row), row)
