"""Translates each column of a formula into SQL that SQLite, DuckDB and PostgreSQL all take.

A missing value is NULL. PostgreSQL stops a query at an overflow or an underflow, where the others
go on, so the expressions avoid both.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.formula import HUGE, Formula, Lines

_DOUBLE = "DOUBLE PRECISION"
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
    "indicator": f"CASE WHEN {{0}} = {{1}} THEN CAST(1 AS {_DOUBLE}) ELSE 0 END",
}
_PLACEHOLDER = re.compile(r"\{(\d)\}")
# With a constant as any second operand, these cost less to repeat than to keep in a column.
_CHEAP_OPERATIONS = ("subtract", "multiply", "at_most", "is_gap", "absolute")
# Zero, as `_number` writes it.
_ZEROS = ("0.0e0", "-0.0e0")
# Long sums and lists go in groups of so many, to stay within limits on an expression's depth. The
# size is a judgement. It sets the order of additions, and so the last digits of a sum.
_GROUP_SIZE = 16


@dataclass(frozen=True, eq=False)
class Term:
    """An SQL expression: text, with other terms in it.

    Terms are compared by identity, so that `sql` can see where one is used more than once. It makes
    such a term a column, unless the term is cheap.
    """

    parts: Sequence[str | Term]
    cheap: bool = False  # Whether it is written out again at each use.
    own_column: bool = False  # Whether it becomes a column even if it is used only once.

    def inner_terms(self) -> Iterator[Term]:
        return (part for part in self.parts if isinstance(part, Term))


Part = str | Term
T = TypeVar("T")


def quoted_name(name: str) -> str:
    """Return the name of a table or a column in double quotation marks."""
    if not name:
        raise DiscrimError("bad_sql_name", name=repr(name))
    return _quoted(name, '"')


def literal(value: str | float) -> str:
    """Return a label as an SQL string or number."""
    return _quoted(value, "'") if isinstance(value, str) else repr(value)


def table_column(name: str) -> str:
    """Return a reference to a column of the user's table, which the query calls t.

    Unqualified, a name that the table lacks would be taken by SQLite for a string.
    """
    return f"t.{quoted_name(name)}"


def _quoted(text: str, mark: str) -> str:
    """Return the text between quotation marks, with any inside it doubled."""
    if "\0" in text:
        raise DiscrimError("bad_sql_name", name=repr(text))
    return mark + text.replace(mark, mark + mark) + mark


def _number(value: float) -> str:
    """Return a double with all its digits, or NULL for NaN.

    It always has an exponent, since DuckDB takes any other fraction for a decimal.
    """
    if math.isnan(value):
        return "NULL"
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


class TermBuilder:
    """Makes the expression for a column of a formula, and gives the same one if it is asked again.

    Only the columns that are asked for are worked out, so a query reads no others. Each operation
    has a method, which takes the formula and the index of the column.
    """

    def __init__(self) -> None:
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
        """Read a numeric column: its number, NULL if that is missing, or `HUGE` for all else."""
        cell = table_column(formula.data[index])
        value = f"CAST({cell} AS {_DOUBLE})"
        huge = _number(HUGE)
        # SQLite casts any text to 0, but does not find it equal to that.
        if_number = f"WHEN {cell} = {value} AND ABS({value}) < {huge} THEN {value}"
        if_other = f"WHEN LOWER(CAST({cell} AS TEXT)) NOT IN ('', 'na', 'nan', '-nan') THEN {huge}"
        return Term([f"CASE {if_number} {if_other} END"], own_column=True)

    def _categories(self, formula: Formula, index: int) -> Part:
        """Read a column of categories: the value for its spelling, or `HUGE` for an unknown one."""
        column, values = formula.data
        cell = f"COALESCE(TRIM(CAST({table_column(column)} AS TEXT)), '')"
        cases = " ".join(
            f"WHEN {literal(spelling)} THEN {_number(value)}" for spelling, value in values.items()
        )
        lookup = f"CASE {cell} {cases} ELSE {_number(HUGE)} END"
        return Term([f"CAST({lookup} AS {_DOUBLE})"], own_column=True)

    def _constant(self, formula: Formula, index: int) -> Part:
        return _number(formula.data[index])

    def _by_cell(self, formula: Formula, index: int) -> Part:
        """Apply one of `_TEMPLATES` to the same column of each operand."""
        operands = [self.column(operand, index) for operand in formula.operands]
        if formula.operation in ("add", "subtract") and operands[1] in _ZEROS:
            return operands[0]
        others_are_constant = all(isinstance(operand, str) for operand in operands[1:])
        cheap = formula.operation in _CHEAP_OPERATIONS and others_are_constant
        return Term(_fill_template(_TEMPLATES[formula.operation], operands), cheap=cheap)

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
            [f"{_number(weights[row])} * ", self.column(operand, row)]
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
        values = ", ".join(map(_number, formula.data))
        return Term(["(", self.column(formula.operands[0], index), f" IN ({values}))"])

    def _lines(self, formula: Formula, index: int) -> Part:
        return _piecewise_linear(self.column(formula.operands[0], index), formula.data[index])


def _fill_template(template: str, operands: Sequence[Part]) -> list[Part]:
    """Return a template's text, with the operands in place of {0}, {1} and {2}."""
    # Splitting gives text and the operands' numbers by turns.
    fragments = _PLACEHOLDER.split(template)
    return [
        operands[int(fragment)] if position % 2 else fragment
        for position, fragment in enumerate(fragments)
    ]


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
        return [f"CAST(0 AS {_DOUBLE})"]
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
            [x, f" >= {_number(segment.start)} THEN ", *segment.parts]
            for segment in reversed(higher)
        )
        parts = ["CASE WHEN ", *_separated(cases, " WHEN "), " ELSE ", *lowest.parts, " END"]
        return _Segment(lowest.start, parts)

    segments = []
    for start, level, slope in zip(function.starts, function.levels, function.slopes, strict=True):
        line: list[Part] = [f"{_number(level)} + {_number(slope)} * (", x, f" - {_number(start)})"]
        segments.append(_Segment(start, line))
    return Term(_combine_in_groups(segments, join_segments).parts, own_column=True)
