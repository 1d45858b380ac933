"""Names, strings, numbers and expressions, as SQLite, DuckDB and PostgreSQL all write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from discrim.base.messages import DiscrimError

DOUBLE = "DOUBLE PRECISION"
_PLACEHOLDER = re.compile(r"\{(\d)\}")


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


def double(value: float) -> str:
    """Return a double with all its digits, or NULL for NaN.

    It always has an exponent, since DuckDB takes any other fraction for a decimal.
    """
    if math.isnan(value):
        return "NULL"
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def fill_template(template: str, operands: Sequence[Part]) -> list[Part]:
    """Return a template's text, with the operands in place of {0}, {1} and {2}."""
    # Splitting gives text and the operands' numbers by turns.
    fragments = _PLACEHOLDER.split(template)
    return [
        operands[int(fragment)] if position % 2 else fragment
        for position, fragment in enumerate(fragments)
    ]
