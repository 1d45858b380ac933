"""Arithmetic on rows that are not there yet, so that SQL or ONNX can carry it out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.whitening import Metric

# SQL has no portable infinity. This stands for it, and can still be added up.
HUGE = 1e303
_TINY = 1e-300


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A matrix of rows × `width`. One column broadcasts, and NaN is a gap, as in NumPy.

    Each writer has one method for each `operation`. A comparison with a gap is false.
    """

    operation: str
    operands: Sequence[Formula]
    width: int
    data: Any = None

    def __add__(self, other: Operand) -> Formula:
        return _by_cell("add", self, other)

    def __sub__(self, other: Operand) -> Formula:
        return _by_cell("subtract", self, other)

    def __mul__(self, other: Operand) -> Formula:
        return _by_cell("multiply", self, other)

    def __truediv__(self, other: Operand) -> Formula:
        return _by_cell("divide", self, other)

    def __le__(self, other: Operand) -> Formula:
        return _by_cell("at_most", self, other)

    def __matmul__(self, matrix: Floats) -> Formula:
        return Formula("product", [self], matrix.shape[1], matrix)

    def __getitem__(self, columns: Ints | Sequence[int]) -> Formula:
        return Formula("take", [self], len(columns), np.asarray(columns, np.int64))

    def __abs__(self) -> Formula:
        return _by_cell("absolute", self)

    def square(self) -> Formula:
        return _by_cell("square", self)

    def sqrt(self) -> Formula:
        return _by_cell("sqrt", self)

    def log(self) -> Formula:
        return _by_cell("log", self)

    def exp(self) -> Formula:
        return _by_cell("exp", self)

    def is_gap(self) -> Formula:
        return _by_cell("is_gap", self)

    def among(self, values: Sequence[float]) -> Formula:
        return Formula("among", [self], self.width, values)

    def indicators(self, values: Ints) -> Formula:
        """For one column: 1 where it has each value, and 0 elsewhere."""
        return _by_cell("indicator", self, values.astype(np.float64))

    def sum(self) -> Formula:
        return Formula("sum", [self], 1)

    def max(self) -> Formula:
        """For rows that have no gap, or nothing else."""
        return Formula("max", [self], 1)

    def first_best(self, tie: float) -> Formula:
        """The place of the first column near the greatest, or `width` for a row of gaps."""
        return Formula("first", [self.max() - tie <= self], 1)

    def interpolated(self, knots: Floats, values: Floats) -> Formula:
        """`np.interp` in each column."""
        lines = [Lines.through(*each) for each in zip(knots, values, strict=True)]
        return Formula("lines", [self], self.width, lines)

    def replacing(self, columns: Ints, values: Formula) -> Formula:
        places = np.arange(self.width)
        places[columns] = self.width + np.arange(len(columns))
        return joined([self, values])[places]

    def squared_length(self, metric: Metric) -> Formula:
        rows: Any = self  # A metric whitens with operators alone, and those are all here.
        return cast(Formula, metric.whiten(rows)).square().sum()

    def floored_log(self) -> Formula:
        return where(self <= _TINY, _TINY, self).log()

    def log_sum(self) -> Formula:
        top = self.max()
        return top + (self - top).exp().sum().log()

    def posterior(self) -> Formula:
        odds = (self - self.max()).exp()
        return odds / odds.sum()


Operand = Formula | Floats | float


@dataclass(frozen=True)
class Lines:
    """From `starts[i]` on, a function is levels[i] + slopes[i] (x − starts[i]).

    The first piece is flat, and holds for everything below the second's start.
    """

    starts: Floats
    levels: Floats
    slopes: Floats

    @staticmethod
    def through(knots: Floats, values: Floats) -> Lines:
        knots, firsts = np.unique(knots, return_index=True)
        values = values[firsts]
        slopes = np.diff(values) / np.diff(knots)
        return Lines(np.r_[knots[0], knots], np.r_[values[0], values], np.r_[0.0, slopes, 0.0])


def where(condition: Formula, then: Operand, otherwise: Operand) -> Formula:
    return _by_cell("where", condition, then, otherwise)


def joined(parts: Sequence[Formula]) -> Formula:
    """Side by side."""
    return Formula("join", parts, sum(part.width for part in parts))


def _by_cell(operation: str, *operands: Operand) -> Formula:
    formulas = [each if isinstance(each, Formula) else _constant(each) for each in operands]
    (width,) = np.broadcast_shapes(*((each.width,) for each in formulas))
    return Formula(operation, formulas, width)


def _constant(values: Floats | float) -> Formula:
    row = np.ravel(values).astype(np.float64).clip(-HUGE, HUGE)
    return Formula("constant", [], len(row), row)
