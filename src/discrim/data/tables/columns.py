"""Guesses what kind each column is, from its name and from the table's first rows.

`identifiers` has the signs by which a column of numbers is told from a measurement.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from discrim.core.arrays import Mask
from discrim.data.doubts import Evidence
from discrim.data.tables.identifiers import identifier_evidence, is_identifier_name
from discrim.data.tables.numbers import CellFormat, as_text, coded_labels, has_format
from discrim.data.tables.table import Table

# The filter, predicted classes and scores that SPSS adds to a file.
_SAVED_BY_SPSS = re.compile(r"(?i:filter_\$)|Dis\d*_\d+")
# A cell that is a range of whole numbers: 3+, 3 or more, >=3, 1-2.
_BIN = r"^\s*(\d+ ?(\+|(or )?more|及?以上)|(>=?|≥) ?\d+|\d+ ?[-–~] ?\d+)\s*$"

# Counts whose top is a bin, as in 0, 1, 2, 3+, are categories up to this many values. With more,
# the text is likelier to be a fault in a column of numbers, which the user should hear of.
_MOST_BINS = 12

# The following decide only whether the user is told of a doubt. Fewer values are too few to tell.
_LEAST_VALUES_TO_DOUBT = 20
# Codes are a few single digits. Two codes do no harm, since they act as one indicator would, and
# many are likelier to be a count or a rating.
_LEAST_CODES = 3
_MOST_CODES = 6
_LARGEST_CODE = 9

# Only so many columns are tried as names or keys of rows. Those come early in a table, and a wide
# one may have thousands of candidates.
_MOST_TRIED_COLUMNS = 5


def describe_columns(table: Table) -> dict[str, str]:
    """Return each column's kind, as the table's first rows show it or its source declares it.

    A kind is "number", "text", "empty", "category", "identifier", or "saved" for a column that SPSS
    added to the file. An "identifier" may be only a possible one.
    """
    kinds, _ = examine_columns(table, None)
    return kinds


def examine_columns(table: Table, target: str | None) -> tuple[dict[str, str], dict[str, Evidence]]:
    """Return what `describe_columns` does, and the evidence for each identifier that was found."""
    values, formats = table.head_numbers
    is_text = has_format(CellFormat.TEXT, values, formats)
    n_numbers = np.isfinite(values).sum(axis=0)
    n_texts = is_text.sum(axis=0)
    n_limits = has_format(CellFormat.LIMIT, values, formats).sum(axis=0)

    kinds = {}
    for index, name in enumerate(table.columns):
        kind = kind_of(n_numbers[index], n_texts[index], n_limits[index])
        if _SAVED_BY_SPSS.fullmatch(name):
            kind = "saved"
        elif kind == "number" and n_texts[index] and _is_binned(table, index, is_text[:, index]):
            kind = "category"
        kinds[name] = kind
    kinds |= table.kinds

    numeric = {
        name: index
        for index, name in enumerate(table.columns)
        if kinds[name] == "number" and name != target
    }
    codes = coded_labels(table.head[target]).codes if target else np.full(len(values), -1)
    evidence = identifier_evidence(table, numeric, values, codes)
    return kinds | dict.fromkeys(evidence, "identifier"), evidence


def kind_of(numbers: int, texts: int, limits: int) -> str:
    """Return "number", "text" or "empty" for a column with so many cells of each sort.

    A column is numeric if at least half of its filled cells are numbers. `limits` counts those of
    its numbers that are written as <30. Limits alone, as in <30 and >=30, are no measurement.
    """
    if numbers > limits and numbers >= texts:
        return "number"
    return "text" if texts or limits else "empty"


def _is_binned(table: Table, index: int, is_text: Mask) -> bool:
    """Tell whether a column has a few values that repeat, and all its text is bins such as 3+."""
    cells = as_text(table.head.to_series(index))
    return has_few_values(cells) and cells.filter(is_text).str.contains(_BIN).all()


def possible_codes(table: Table, columns: Sequence[str]) -> list[str]:
    """Return those of the numeric `columns` that may stand for categories, for a notice."""
    values, _ = table.head_numbers
    is_number = np.isfinite(values)
    finite = np.where(is_number, values, 0)
    is_digit = ((finite % 1 == 0) & (finite >= 0) & (finite <= _LARGEST_CODE)).all(axis=0)
    has_enough_values = is_number.sum(axis=0) >= _LEAST_VALUES_TO_DOUBT
    chosen = set(columns)
    codes = []
    for index in np.flatnonzero(is_digit & has_enough_values).tolist():
        n_levels = len(np.unique(values[is_number[:, index], index]))
        if table.columns[index] in chosen and _LEAST_CODES <= n_levels <= _MOST_CODES:
            codes.append(table.columns[index])
    return codes


def has_few_values(cells: pl.Series) -> bool:
    """Tell whether the cells repeat so few values as to be codes rather than measurements."""
    return cells.n_unique() <= min(_MOST_BINS, len(cells) / 2)


def may_be_categories(table: Table, column: str) -> bool:
    """Tell whether it makes sense to offer a column as categories, by its first rows.

    Fractions with many values are measurements, and text that differs in every row is a name.
    """
    cells = as_text(table.head[column]).drop_nulls()
    if has_few_values(cells):
        return True
    values, _ = table.head_numbers
    has_fractions = (values[:, table.columns.index(column)] % 1 > 0).any()
    return not has_fractions and cells.n_unique() < len(cells)


def likely_identifier(table: Table, kinds: dict[str, str], taken: set[str | None]) -> str | None:
    """Return the column that best names the rows in a report, or None if there is none.

    That is a frame's index, or else the first column of text, or else of identifying numbers, whose
    cells all differ and fill most rows. `taken` are the columns that have another use.
    """
    if table.index is not None and table.index not in taken:
        return table.index
    for wanted_kinds in (("text", "category"), ("identifier",)):
        free = [name for name, kind in kinds.items() if kind in wanted_kinds and name not in taken]
        for name in free[:_MOST_TRIED_COLUMNS]:
            cells = as_text(table.head[name]).drop_nulls()
            if cells.n_unique() == len(cells) and len(cells) > table.head.height / 2:
                return name
    return None


def may_hold_quantities(table: Table, name: str) -> bool:
    """Return whether a column of text may be measurements with their units, such as "5.1 mg"."""
    if is_identifier_name(name):
        return False
    cells = as_text(table.head[name]).drop_nulls()
    return cells.str.contains(r"^\W*\d").sum() > len(cells) / 2
