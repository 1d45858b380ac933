"""Each column of a formula as an SQL expression that SQLite, DuckDB and PostgreSQL all take.

PostgreSQL stops a query at an overflow or an underflow, where the others go on.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.formula import HUGE, Formula, Lines

_DOUBLE = "DOUBLE PRECISION"
_BY_CELL = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "at_most": "({0} <= {1})",
    "is_gap": "({0} IS NULL)",
    "absolute": "ABS({0})",
    "sqrt": "SQRT({0})",
    "log": "LN({0})",
    "square": "POWER({0} + 1e-140, 2)",  # Too little to matter, but it cannot underflow.
    "exp": "CASE WHEN {0} < -650 THEN 0 ELSE EXP({0}) END",
    "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "indicator": f"CASE WHEN {{0}} = {{1}} THEN CAST(1 AS {_DOUBLE}) ELSE 0 END",
}
_CHEAP = ("subtract", "multiply", "at_most", "is_gap", "absolute")
# Long sums and lists go in groups of so many, to stay within limits on an expression's depth.
_GROUP = 16


@dataclass(frozen=True, eq=False)
class Term:
    """Text, with other terms in it. One that is needed twice becomes a column, unless `cheap`."""

    parts: Sequence[str | Term]
    cheap: bool = False
    apart: bool = False  # It becomes a column in any case.


Part = str | Term
T = TypeVar("T")


def quoted(text: str, mark: str = '"') -> str:
    if "\0" in text or not (text or mark == "'"):
        raise DiscrimError("bad_sql_name", name=repr(text))
    return mark + text.replace(mark, mark * 2) + mark


def literal(value: str | float) -> str:
    return quoted(value, "'") if isinstance(value, str) else repr(value)


def table_column(name: str) -> str:
    """Unqualified, a name that the table lacks would be taken by SQLite for a string."""
    return f"t.{quoted(name)}"


def _number(value: float) -> str:
    """With an exponent, since DuckDB takes any other fraction for a decimal."""
    text = repr(float(value))
    return "NULL" if math.isnan(value) else text if "e" in text else f"{text}e0"


def _filled(template: str, *terms: Part) -> list[Part]:
    pieces = template.replace("}", "{").split("{")
    return [terms[int(piece)] if at % 2 else piece for at, piece in enumerate(pieces)]


def _separated(items: Iterable[Sequence[Part]], separator: str) -> list[Part]:
    return [part for item in items for part in (separator, *item)][1:]


def _grouped(items: Sequence[T], combine: Callable[[Sequence[T]], T]) -> T:
    while len(items) > _GROUP:
        items = [combine(items[at : at + _GROUP]) for at in range(0, len(items), _GROUP)]
    return combine(items)


def _total(addends: Sequence[Sequence[Part]]) -> Sequence[Part]:
    if not addends:
        return [f"CAST(0 AS {_DOUBLE})"]
    return _grouped(addends, lambda group: ["(", *_separated(group, " + "), ")"])


def _greatest(terms: Sequence[Part]) -> Part:
    """No function for it has the same name in all three."""
    if len(terms) == 1:
        return terms[0]
    parts: list[Part] = ["CASE"]
    for at, term in enumerate(terms[:-1]):
        wins = _separated(([term, " >= ", rival] for rival in terms[at + 1 :]), " AND ")
        parts += [" WHEN ", *wins, " THEN ", term]
    return Term([*parts, " ELSE ", terms[-1], " END"], apart=True)


def _lines(x: Part, lines: Lines) -> Term:
    Piece = tuple[float, list[Part]]

    def chosen(pieces: Sequence[Piece]) -> Piece:
        (start, lowest), *others = pieces
        tests = ([x, f" >= {_number(at)} THEN ", *line] for at, line in others[::-1])
        case = ["CASE WHEN ", *_separated(tests, " WHEN "), " ELSE ", *lowest, " END"]
        return start, case if others else lowest

    pieces: list[Piece] = [
        (start, [f"{_number(level)} + {_number(slope)} * (", x, f" - {_number(start)})"])
        for start, level, slope in zip(lines.starts, lines.levels, lines.slopes, strict=True)
    ]
    return Term(_grouped(pieces, chosen)[1], apart=True)


class Terms:
    """Only the columns that are asked for are worked out, so a query reads no others."""

    def __init__(self) -> None:
        self._known: dict[tuple[Formula, int], Part] = {}

    def of(self, formula: Formula, at: int = 0) -> Part:
        at = min(at, formula.width - 1)
        if (formula, at) not in self._known:
            name = "by_cell" if formula.operation in _BY_CELL else formula.operation
            self._known[formula, at] = getattr(self, f"_{name}")(formula, at)
        return self._known[formula, at]

    def all_of(self, formula: Formula) -> list[Part]:
        return [self.of(formula, at) for at in range(formula.width)]

    def _numbers(self, formula: Formula, at: int) -> Part:
        """SQLite casts any text to 0, but does not find it equal to that."""
        cell = table_column(formula.data[at])
        value, huge = f"CAST({cell} AS {_DOUBLE})", _number(HUGE)
        number = f"WHEN {cell} = {value} AND ABS({value}) < {huge} THEN {value}"
        other = f"WHEN LOWER(CAST({cell} AS TEXT)) NOT IN ('', 'na', 'nan', '-nan') THEN {huge}"
        return Term([f"CASE {number} {other} END"], apart=True)

    def _categories(self, formula: Formula, at: int) -> Part:
        column, places = formula.data
        cell = f"COALESCE(TRIM(CAST({table_column(column)} AS TEXT)), '')"
        known = " ".join(f"WHEN {literal(each)} THEN {_number(places[each])}" for each in places)
        return Term(
            [f"CAST(CASE {cell} {known} ELSE {_number(HUGE)} END AS {_DOUBLE})"], apart=True
        )

    def _constant(self, formula: Formula, at: int) -> Part:
        return _number(formula.data[at])

    def _by_cell(self, formula: Formula, at: int) -> Part:
        operands = [self.of(each, at) for each in formula.operands]
        if formula.operation in ("add", "subtract") and operands[1] in ("0.0e0", "-0.0e0"):
            return operands[0]
        cheap = formula.operation in _CHEAP and all(isinstance(each, str) for each in operands[1:])
        return Term(_filled(_BY_CELL[formula.operation], *operands), cheap)

    def _take(self, formula: Formula, at: int) -> Part:
        return self.of(formula.operands[0], int(formula.data[at]))

    def _join(self, formula: Formula, at: int) -> Part:
        for part in formula.operands:
            if at < part.width:
                break
            at -= part.width
        return self.of(part, at)

    def _product(self, formula: Formula, at: int) -> Part:
        (rows,), weights = formula.operands, formula.data[:, at]
        used = np.flatnonzero(weights).tolist()
        return Term(_total([[f"{_number(weights[i])} * ", self.of(rows, i)] for i in used]))

    def _sum(self, formula: Formula, at: int) -> Part:
        return Term(_total([[each] for each in self.all_of(*formula.operands)]), apart=True)

    def _max(self, formula: Formula, at: int) -> Part:
        return _grouped(self.all_of(*formula.operands), _greatest)

    def _first(self, formula: Formula, at: int) -> Part:
        tests = self.all_of(*formula.operands)
        cases = ([test, f" THEN {place}"] for place, test in enumerate(tests))
        return Term(["CASE WHEN ", *_separated(cases, " WHEN "), f" ELSE {len(tests)} END"])

    def _among(self, formula: Formula, at: int) -> Part:
        values = ", ".join(map(_number, formula.data))
        return Term(["(", self.of(formula.operands[0], at), f" IN ({values}))"])

    def _lines(self, formula: Formula, at: int) -> Part:
        return _lines(self.of(formula.operands[0], at), formula.data[at])
