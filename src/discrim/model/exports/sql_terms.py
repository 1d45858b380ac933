"""Translates each column of a formula into SQL that SQLite, DuckDB and PostgreSQL all take.

A missing value is NULL. PostgreSQL stops a query at an overflow or an underflow, where the others
go on, so the expressions avoid both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from discrim.core.formula import Formula, Lines
from discrim.model.exports.sql_cells import CellReader
from discrim.model.exports.sql_text import DOUBLE, Part, Term, double, fill_template

# Added to a number before it is squared. It is too little to matter, but its square is 1e-280,
# which does not underflow.
_SQUARE_OFFSET = 1e-140
# Below this, EXP is taken as 0. exp(-650) is about 5e-283, which leaves room to divide it before
# doubles underflow at 1e-308.
_LEAST_EXPONENT = -650

# The operations that work cell by cell, with {0}, {1} and {2} for their operands.
_TEMPLATES = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "at_most": "({0} <= {1})",
    "is_gap": "({0} IS NULL)",
    "absolute": "ABS({0})",
    "sqrt": "SQRT({0})",
    "log": "LN({0})",
    "square": f"POWER({{0}} + {_SQUARE_OFFSET}, 2)",
    "exp": f"CASE WHEN {{0}} < {_LEAST_EXPONENT} THEN 0 ELSE EXP({{0}}) END",
    "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "indicator": f"CASE WHEN {{0}} = {{1}} THEN CAST(1 AS {DOUBLE}) ELSE 0 END",
}
# With a constant as any second operand, these cost less to repeat than to keep in a column.
_CHEAP_OPERATIONS = ("subtract", "multiply", "at_most", "is_gap", "absolute")
# Zero, as `double` writes it.
_ZEROS = ("0.0e0", "-0.0e0")
# Long sums and lists go in groups of so many, to stay within limits on an expression's depth. The
# size is a judgement. It sets the order of additions, and so the last digits of a sum.
_GROUP_SIZE = 16


T = TypeVar("T")


class TermBuilder:
    """Makes the expression for a column of a formula, and gives the same one if it is asked again.

    Only the columns that are asked for are worked out, so a query reads no others. Each operation
    has a method, which takes the formula and the index of the column.
    """

    def __init__(self, cells: CellReader) -> None:
        self._cells = cells
        self._expressions: dict[tuple[Formula, int], Part] = {}
        self._translators: dict[str, Callable[[Formula, int], Part]] = {
            **dict.fromkeys(_TEMPLATES, self._by_cell),
            "numbers": self._numbers,
            "categories": self._categories,
            "constant": self._constant,
            "take": self._take,
            "join": self._join,
            "product": self._product,
            "sum": self._sum,
            "max": self._max,
            "first": self._first,
            "among": self._among,
            "lines": self._lines,
        }

    def column(self, formula: Formula, index: int = 0) -> Part:
        """Return the expression for one column of a formula. A constant is plain text."""
        index = min(index, formula.width - 1)  # A formula of one column broadcasts.
        if (formula, index) not in self._expressions:
            translate = self._translators[formula.operation]
            self._expressions[formula, index] = translate(formula, index)
        return self._expressions[formula, index]

    def all_columns(self, formula: Formula) -> list[Part]:
        return [self.column(formula, index) for index in range(formula.width)]

    def _numbers(self, formula: Formula, index: int) -> Part:
        return self._cells.number(formula.data[index])

    def _categories(self, formula: Formula, index: int) -> Part:
        column, _ = formula.data
        return self._cells.category(column)

    def _constant(self, formula: Formula, index: int) -> Part:
        return double(formula.data[index])

    def _by_cell(self, formula: Formula, index: int) -> Part:
        """Apply one of `_TEMPLATES` to the same column of each operand."""
        operands = [self.column(operand, index) for operand in formula.operands]
        if formula.operation in ("add", "subtract") and operands[1] in _ZEROS:
            return operands[0]
        others_are_constant = all(isinstance(operand, str) for operand in operands[1:])
        cheap = formula.operation in _CHEAP_OPERATIONS and others_are_constant
        return Term(fill_template(_TEMPLATES[formula.operation], operands), cheap=cheap)

    def _take(self, formula: Formula, index: int) -> Part:
        return self.column(formula.operands[0], int(formula.data[index]))

    def _join(self, formula: Formula, index: int) -> Part:
        """Find the column among those of the operands, which lie side by side."""
        for operand in formula.operands:
            if index < operand.width:
                break
            index -= operand.width
        return self.column(operand, index)

    def _product(self, formula: Formula, index: int) -> Part:
        """Sum the operand's columns, weighted by one column of a matrix, leaving out the zeros."""
        (operand,) = formula.operands
        weights = formula.data[:, index]
        addends = [
            [f"{double(weights[row])} * ", self.column(operand, row)]
            for row in np.flatnonzero(weights).tolist()
        ]
        return Term(_total(addends))

    def _sum(self, formula: Formula, index: int) -> Part:
        addends = [[column] for column in self.all_columns(formula.operands[0])]
        return Term(_total(addends), own_column=True)

    def _max(self, formula: Formula, index: int) -> Part:
        return _combine_in_groups(self.all_columns(formula.operands[0]), _greatest)

    def _first(self, formula: Formula, index: int) -> Part:
        """Give the index of the operand's first true column, or its width if none is true."""
        tests = self.all_columns(formula.operands[0])
        cases = ([test, f" THEN {position}"] for position, test in enumerate(tests))
        return Term(["CASE WHEN ", *_separated(cases, " WHEN "), f" ELSE {len(tests)} END"])

    def _among(self, formula: Formula, index: int) -> Part:
        values = ", ".join(map(double, formula.data))
        return Term(["(", self.column(formula.operands[0], index), f" IN ({values}))"])

    def _lines(self, formula: Formula, index: int) -> Part:
        return _piecewise_linear(self.column(formula.operands[0], index), formula.data[index])


def _separated(items: Iterable[Sequence[Part]], separator: str) -> list[Part]:
    """Return the parts of all the items, with the separator between one item and the next."""
    parts: list[Part] = []
    for item in items:
        parts.append(separator)
        parts += item
    return parts[1:]


def _combine_in_groups(items: Sequence[T], combine: Callable[[Sequence[T]], T]) -> T:
    """Combine the items into one as a tree, in which no call takes more than `_GROUP_SIZE`."""
    while len(items) > _GROUP_SIZE:
        starts = range(0, len(items), _GROUP_SIZE)
        items = [combine(items[start : start + _GROUP_SIZE]) for start in starts]
    return combine(items)


def _total(addends: Sequence[Sequence[Part]]) -> Sequence[Part]:
    """Return the parts of a sum in brackets, given the parts of each addend."""
    if not addends:
        return [f"CAST(0 AS {DOUBLE})"]
    return _combine_in_groups(addends, lambda group: ["(", *_separated(group, " + "), ")"])


def _greatest(values: Sequence[Part]) -> Part:
    """Return the greatest of the values, as the first that is at least all those after it.

    No function for it has the same name in all three databases.
    """
    if len(values) == 1:
        return values[0]
    parts: list[Part] = ["CASE"]
    for position, value in enumerate(values[:-1]):
        comparisons = ([value, " >= ", later] for later in values[position + 1 :])
        parts += [" WHEN ", *_separated(comparisons, " AND "), " THEN ", value]
    return Term([*parts, " ELSE ", values[-1], " END"], own_column=True)


class _Segment(NamedTuple):
    """The expression that gives a piecewise function from `start` up to the next segment."""

    start: float
    parts: list[Part]


def _piecewise_linear(x: Part, function: Lines) -> Term:
    """Return a piecewise linear function of `x`, as nested CASEs that search for its segment."""

    def join_segments(segments: Sequence[_Segment]) -> _Segment:
        lowest, *higher = segments
        if not higher:
            return lowest
        cases = (
            [x, f" >= {double(segment.start)} THEN ", *segment.parts]
            for segment in reversed(higher)
        )
        parts = ["CASE WHEN ", *_separated(cases, " WHEN "), " ELSE ", *lowest.parts, " END"]
        return _Segment(lowest.start, parts)

    segments = []
    for start, level, slope in zip(function.starts, function.levels, function.slopes, strict=True):
        line: list[Part] = [f"{double(level)} + {double(slope)} * (", x, f" - {double(start)})"]
        segments.append(_Segment(start, line))
    return Term(_combine_in_groups(segments, join_segments).parts, own_column=True)
