"""Reads the cells of a database's table as `predict` reads those of a file.

One expression must serve a column of any type in three databases, which share few functions and
no regular expressions. PostgreSQL also checks the types of the branches that it never takes. So a
cell is read through its text, unless it is stored as a number.

Each reader gives a double: the value, NULL for a missing one, or `HUGE` for a cell that it cannot
be sure of. A row with such a cell gets no class.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from discrim.core.formula import HUGE
from discrim.core.labels import (
    CLOSING_MARKS,
    INVISIBLE,
    MISSING,
    NO_LABEL,
    as_number,
    loose_form,
    variant_form,
)
from discrim.core.spellings import full_width, loosening_replacements, typed_forms
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql_names import confusable_names, is_told_apart
from discrim.model.exports.sql_text import (
    DOUBLE,
    Part,
    Term,
    double,
    fill_template,
    literal,
    table_column,
)
from discrim.steps.encode import GAP

_HUGE = double(HUGE)
# The last of Unicode's white space is the ideographic space.
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(ord("\u3000") + 1))))
_PADDING = literal(_WHITE_SPACE + INVISIBLE.replace("\0", ""))
_DIGITS = "0123456789"
# Each of these halves a run of spaces, so that one of up to eight becomes a single space.
_SINGLE_SPACING = [("  ", " ")] * 3
_USUAL_GAP_WORDS = [*MISSING, "-nan"]  # DuckDB writes the sign of NaN.
_NUMBER_REPLACEMENTS = [
    *((full_width(character), character) for character in _DIGITS + ".,+-%<?/"),
    *{"−": "-", "…": "...", "≤": "<", "<=": "<"}.items(),
]
# SQLite's parser holds 100 symbols, and each nested call takes three of them.
_MOST_NESTED_CALLS = 12
# Parsing text takes three columns and 2,500 characters of the query for each column of the table.
# A model with more numeric columns than this does without, to stay within the databases' limits.
_MOST_PARSED_COLUMNS = 250


class CellReader:
    """Makes the expression that reads each column of the user's table."""

    def __init__(self, computation: Computation) -> None:
        self._encoding = computation.encoding
        self._boolean_columns = computation.boolean_columns
        self._thousands_limits = computation.thousands_limits
        # Unless the model fills it in, a missing value gets no class, as any other word does.
        self._usual_gap_words = _USUAL_GAP_WORDS if computation.accepts_missing else [""]
        used_numbers = set(computation.used_columns).intersection(computation.numbers)
        self._parses_text = len(used_numbers) <= _MOST_PARSED_COLUMNS
        self._confusable = confusable_names(computation.encoding.columns)

    def number(self, column: str) -> Term:
        """Return the value of a numeric column."""
        cell = table_column(column)
        gap_words = _gap_words(self._usual_gap_words, self._encoding.gap_marks(column))
        if not self._parses_text:
            return self._result(column, _plain_number(cell, gap_words))
        read_stored = _boolean if column in self._boolean_columns else _stored_number
        stored = Term([read_stored(cell)], own_column=True)
        # The text of a stored number is left NULL, for which each later stage does nothing.
        if_not_stored = f"CASE WHEN {{0}} IS NULL THEN LOWER({_trimmed('{1}')}) END"
        text = Term(fill_template(if_not_stored, [stored, Term([cell], own_column=True)]))
        tidy = _replaced(text, _NUMBER_REPLACEMENTS)
        written = _written_number(tidy, gap_words, self._thousands_limits.get(column))
        return self._result(column, Term(_first_known([stored, written])))

    def category(self, column: str) -> Term:
        """Return the index of a categorical column's category.

        As in `match_labels`, the exact spelling is tried first, and then looser ones. Last come the
        forms that a database gives to numbers and booleans.
        """
        cell = table_column(column)
        encoding = self._encoding
        labels = encoding.known_labels(column)
        exact = encoding.level_indices(column, ["", *encoding.levels[column]])
        loose = self._by_form(column, {label: loose_form(label) for label in labels})
        variants = self._by_form(
            column, {level: variant_form(level) for level in encoding.levels[column]}
        )
        stored, shared = encoding.stored_forms(column)
        # Categories that differ only in case, say, are told apart before the text is loosened.
        only_exact = {
            spelling: index
            for spelling, index in encoding.spellings(column).items()
            if loose.get(loose_form(spelling)) != index and loose_form(spelling) not in stored
        }

        text = f"COALESCE(CAST({cell} AS TEXT), '')"
        as_written = [_lookup(text, exact), _lookup(_trimmed(cell), exact | only_exact)]
        if shared:  # The codes 1 and 01, for instance, cannot be told apart once they are numbers.
            is_shared = Term([_without_last_zeros(text), f" IN ({_listed(shared)})"])
            refusal = Term(
                [f"CASE WHEN {_is_not_text(cell)} AND ", is_shared, f" THEN {_HUGE} END"]
            )
            as_written.insert(0, refusal)
        unmatched = f"CASE WHEN {text} NOT IN ({_listed(exact)}) THEN {_trimmed(cell)} END"
        # Every character of these adds to the query, so most words for a gap are left out.
        marks = [*encoding.gap_marks(column), *NO_LABEL, "-"]
        loosened = _loosened(unmatched, [*encoding.levels[column], *marks])
        attempts = [
            Term(_first_known(as_written), own_column=True),
            _lookup(loosened, loose),
            _lookup(Term(["RTRIM(", loosened, f", {literal(CLOSING_MARKS)})"]), variants),
            _lookup(_without_last_zeros(loosened), stored),
            _HUGE,
        ]
        index = ["NULLIF(CAST(", *_first_known(attempts), f" AS {DOUBLE}), {GAP})"]
        return self._result(column, Term(index))

    def _by_form(self, column: str, forms: Mapping[str, str]) -> dict[str, int]:
        """Return the category's index for each of the labels' forms that has only one meaning."""
        indices = self._encoding.level_indices(column, [*forms, *forms.values()])
        meanings: dict[str, set[int | None]] = {}
        for label, form in forms.items():
            meanings.setdefault(form, set()).add(indices.get(label))
        return {
            form: indices[form]
            for form, of_labels in meanings.items()
            if form in indices and of_labels == {indices[form]}
        }

    def _result(self, column: str, value: Term) -> Term:
        """Return the value as a column, or `HUGE` where the database may have read another's."""
        if column not in self._confusable:
            return Term([value], own_column=True)
        condition = is_told_apart(column, self._confusable[column])
        return Term([f"CASE WHEN {condition} THEN ", value, f" ELSE {_HUGE} END"], own_column=True)


# Text.


def _trimmed(cell: str) -> str:
    return f"TRIM(CAST({cell} AS TEXT), {_PADDING})"


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def _replaced(text: Part, replacements: Sequence[tuple[str, str]]) -> Part:
    """Return the text after each of the replacements in turn.

    The calls stand in a CASE, which skips them for NULL. It spares more than that: DuckDB's planner
    searches nested calls for repeated parts, which is slow, but does not search inside a CASE.
    """
    for start in range(0, len(replacements), _MOST_NESTED_CALLS):
        calls = text
        for old, new in replacements[start : start + _MOST_NESTED_CALLS]:
            calls = Term(["REPLACE(", calls, f", {literal(old)}, {literal(new)})"])
        text = Term(["CASE WHEN ", text, " IS NOT NULL THEN ", calls, " END"], own_column=True)
    return text


def _loosened(text: str, labels: Sequence[str]) -> Term:
    """Return the `loose_form` of trimmed text, if it is that of one of the labels."""
    replacements = list(loosening_replacements(labels).items())
    if any(" " in loose_form(label) for label in labels):
        replacements += [(space, " ") for space in _WHITE_SPACE if space != " "]
        replacements += _SINGLE_SPACING
    return Term(["LOWER(", _replaced(Term([text]), replacements), ")"], own_column=True)


def _without_last_zeros(text: Part) -> Term:
    """Return the text of a number with 1.50 as 1.5, and 2.00 as 2."""
    template = (
        "CASE WHEN {0} LIKE '%.%0' AND {0} NOT LIKE '%e%'"
        " THEN RTRIM(RTRIM({0}, '0'), '.') ELSE {0} END"
    )
    return Term(fill_template(template, [text]))


def _lookup(text: Part, indices: Mapping[str, int]) -> Part:
    """Return the index that stands for the text, or NULL if none does."""
    if not indices:
        return "NULL"
    cases = "".join(f" WHEN {literal(key)} THEN {index}" for key, index in indices.items())
    return Term(["CASE ", text, cases, " END"])


def _first_known(values: Sequence[Part]) -> list[Part]:
    """Return the parts of an expression for the first of several values that is not NULL."""
    parts = ["COALESCE(", values[0]]
    for value in values[1:]:
        parts += [", ", value]
    return [*parts, ")"]


# Numbers.


def _is_not_text(cell: str) -> str:
    """Return the condition that a cell is stored as a number or a boolean.

    The databases share no function that names a type. In DuckDB and PostgreSQL, the branches of a
    CASE take one type, so a string beside the column comes back changed unless the column is text.
    They work that out once, before they read a row. In SQLite each cell has its own type, and any
    number sorts before any text, although its own text does not.
    """

    def in_type_of_column(text: str) -> str:
        return f"CAST(CASE WHEN 1 = 0 THEN {cell} ELSE {literal(text)} END AS TEXT)"

    return (
        f"CASE WHEN {in_type_of_column('0')} = 'false' THEN 1 = 1"
        f" WHEN {in_type_of_column(' 0')} <> ' 0' THEN 1 = 1"
        f" ELSE COALESCE({cell}, NULL) < ' 0' AND CAST({cell} AS TEXT) > ' 0' END"
    )


def _stored_number(cell: str) -> str:
    """Return a cell that is stored as a finite number, and NULL for any other."""
    value = f"CAST({cell} AS {DOUBLE})"
    finite = f"CASE WHEN ABS({value}) < {_HUGE} THEN {value} END"
    return f"CASE WHEN {_is_not_text(cell)} THEN {finite} END"


def _boolean(cell: str) -> str:
    """Return 1 or 0 for a cell that is plainly so, and NULL for any other.

    It stands in for `_stored_number`, since PostgreSQL has no cast from a boolean to a double.
    """
    text = f"LOWER({_trimmed(cell)})"
    cases = "WHEN '1' THEN 1 WHEN '1.0' THEN 1 WHEN 'true' THEN 1"
    cases += " WHEN '0' THEN 0 WHEN '0.0' THEN 0 WHEN 'false' THEN 0"
    return f"CAST(CASE {text} {cases} END AS {DOUBLE})"


def _gap_words(usual_words: Sequence[str], marks: Sequence[str]) -> str:
    """Return the list of the texts, in lower case, that are a missing value among numbers."""
    words = list(usual_words)
    for mark in marks:
        if as_number(mark) is None:  # The model's own arithmetic finds the numeric codes.
            words += [*typed_forms(mark), *map(str.lower, typed_forms(mark)), loose_form(mark)]
    return _listed(dict.fromkeys(words))


def _plain_number(cell: str, gap_words: str) -> Term:
    """Return a cell that the database itself takes for a number. Other text may only be a gap."""
    value = f"CAST({cell} AS {DOUBLE})"
    # SQLite casts any text to 0, but does not find it equal to that.
    if_number = f"WHEN {cell} = {value} AND ABS({value}) < {_HUGE} THEN {value}"
    if_other = f"WHEN LOWER(TRIM(CAST({cell} AS TEXT))) NOT IN ({gap_words}) THEN {_HUGE}"
    return Term([f"CASE {if_number} {if_other} END"])


def _written_number(text: Part, gap_words: str, thousands_limit: float | None) -> Term:
    """Return the number in tidy text, such as 1.5, 1,5, 45% or <0.05, as `numbers_of` reads it.

    `thousands_limit` is the column's, from `Computation.thousands_limits`.
    """
    is_limit = "{0} LIKE '<%' AND SUBSTR(LTRIM({0}, '< '), 1, 1) NOT IN ('+', '-')"
    is_percent = "SUBSTR({0}, LENGTH({0})) = '%'"
    without_signs = (
        f"CASE WHEN {is_limit} THEN LTRIM(SUBSTR({{0}}, 2))"
        f" WHEN {is_percent} THEN RTRIM(SUBSTR({{0}}, 1, LENGTH({{0}}) - 1)) ELSE {{0}} END"
    )
    with_point = f"CASE WHEN {{0}} IS NOT NULL THEN REPLACE({without_signs}, ',', '.') END"
    digits = Term(fill_template(with_point, [text]))
    divisor = f"CASE WHEN {is_limit} THEN 2 WHEN {is_percent} THEN 100 ELSE 1 END"
    number = Term(fill_template(f"CAST({{1}} AS {DOUBLE}) / {divisor}", [text, digits]))
    # The user's own words are no part of a template, in which their braces would have a meaning.
    is_gap = Term([text, " IS NULL OR ", text, f" IN ({gap_words})"])
    in_doubt = _may_be_thousands(text, digits, thousands_limit)
    value = (
        f"CASE WHEN {{0}} THEN NULL WHEN NOT ({{1}}) THEN {_HUGE} WHEN {{2}} THEN {_HUGE}"
        " ELSE {3} END"
    )
    return Term(fill_template(value, [is_gap, _is_decimal_number(digits), in_doubt, number]))


def _may_be_thousands(text: Part, digits: Part, limit: float | None) -> Term:
    """Return the condition that text such as 1,234 or 1.234 may stand for over a thousand.

    `predict` judges that by the rest of the column, which a query cannot see. So a comma is always
    in doubt, and a point is up to the `limit`. The `digits` must be safe to cast.
    """
    has_three_decimals = "{1} LIKE '%_.___' AND LTRIM({1}, '+-') NOT LIKE '0.%'"
    has_short_head = "LTRIM({1}, '+-') NOT LIKE '____%.%'"  # 1234.567 has no thousands mark.
    is_doubtful = "{0} LIKE '%,%'"
    if limit is not None:
        is_doubtful += f" OR ABS(CAST({{1}} AS {DOUBLE})) <= {double(limit)}"
    condition = f"{has_three_decimals} AND {has_short_head} AND ({is_doubtful})"
    return Term(fill_template(condition, [text, digits]))


def _is_decimal_number(text: Part) -> Term:
    """Return the condition that text is a number such as -1.5 or 2e-05, and can be cast safely.

    Other text would stop the query in DuckDB and PostgreSQL, and so would a number out of range.
    """
    exponent = f"LTRIM(SUBSTR({{0}}, 2), '{_DIGITS}.')"
    has_plain_exponent = (
        f"RTRIM({exponent}, '{_DIGITS}') IN ('e', 'e-', 'e+')"
        f" AND LENGTH(LTRIM({exponent}, 'e+-')) IN (1, 2)"
    )
    conditions = [
        f"LTRIM({{0}}, '+-.') <> LTRIM(LTRIM({{0}}, '+-.'), '{_DIGITS}')",  # It has a digit.
        "{0} NOT LIKE '%.%.%'",
        "LENGTH({0}) < 100",  # With two digits of exponent, it then lies within 1e±200.
        f"({exponent} = '' OR {has_plain_exponent})",
    ]
    return Term(fill_template(" AND ".join(conditions), [text]))
