"""The signs that a column of numbers labels the rows, and measures nothing.

Where the classes were entered one after another, a row number or a time stamp gives the class away,
and would pass for a perfect predictor. But a dose, an age or a year can look much the same. So this
module only gathers the signs, from a column's name and from its values, and `data.doubts` says what
follows from them. The order of the rows counts only where it is itself the sign: values that
rise all the way down the file.
"""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.special import bdtr

from discrim.core.arrays import Floats, Ints
from discrim.data.doubts import Evidence
from discrim.data.tables.numbers import as_text
from discrim.data.tables.table import Table

# Names that only an identifier has: id, patient_id, sampleID, 序号, and pandas' saved index.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\s_.-])id|^(subj(ect)?|patient|participant|sample|user)id)$|[a-z]I[dD]$"
    r"|(编号|序号|学号|工号|样本号|样品号|编码|[^\x00-\x7f](?i:id))$"
    r"|(?i:^(unnamed: ?0|__index_level_0__)$)"
)
# Names of the person or thing that was measured: subject, PatientNo, sample number.
_SUBJECT_NAME = re.compile(
    r"(?i)^(subj(ect)?|patient|participant|person|speaker|animal|specimen|sample|受试者|被试|患者|样品|样本)"
    r"([\s_.-]?(#|no\.?|nr|num(ber)?|code|name|名称))?$"
)
# Names of a date or a time stamp. "time" is not one, since it is often a measurement.
_DATE_NAME = re.compile(r"(?i:stamp|(^|[\s_.-])date(time)?($|[\s_.-]))|[a-z]Date$|日期|时间戳")
# Names that a measurement may have too: NO, ID_mm, body mass index, 鞋号. Values that are spread as
# a measurement's are contradict them.
_AMBIGUOUS_NAME = re.compile(
    r"(?i:(^|[\s_.-])(no|nr|num|number|code|key|serial|seq|order|record|index|idx|row|obs|case|ts)"
    r"\.?$|^id[\s_.-])|[a-z](No|Nr|Num|Number|Code|Key)$|[#号]$"
)
# Names that say nothing, such as V1, x2 and 3.
_MEANINGLESS_NAME = re.compile(r"[VvXx]?\d+")

# Fewer values than this run 1, 2, 3, … too easily by chance.
_LEAST_COUNTED = 5
# Fewer distinct values than this are a rating, a count or the levels of a design. Ten measurements
# are the numbers 1 to 10, in some order, less than once in 2,700 times.
_LEAST_LEVELS = 10
# So many rows are needed to judge by their order, their digits, or the classes' ranges.
_LEAST_ROWS = 20

# Evenly spaced values have this share of equal gaps. The rest allow for 101, 102, …, 201, 202, ….
_LEAST_EVEN_SHARE = 0.8
# Equal values are weighed against values up to so many units apart. More would give a stronger
# test, but one that reaches across a narrow measurement's whole range.
_NEAR_UNITS = 5
# The chance that some measurement in a table is taken to have too few ties.
_TIES_LEVEL = 0.002
# Measurements thin out where two classes part. Numbers that were handed out do not, so the gap
# there is under this many times the median gap. Random arrivals exceed it once in 64 times.
_MOST_BOUNDARY_GAP = 6
# Few measurements have six digits, and in every row.
_LONG_NUMBER = 1e5
# Long numbers identify if this share of them differ, which lets a few subjects come twice.
_LEAST_DISTINCT_SHARE = 0.85
# A date in digits is at least this: 10111 is 1 January 2011, and a spreadsheet's day in 1927.
_SMALLEST_DATE = 1e4
# Unix time in seconds from 2001 to 2039, and the other units that it comes in.
_UNIX_TIMES = (1e9, 2.2e9)
_UNIX_UNITS = (1.0, 1e3, 1e6, 1e9)
# A table of counts may have thousands of whole columns. Unnamed identifiers lie at its edges.
_MOST_AT_EACH_END = 50
# A pattern that more columns than this have, and no name supports, is how the table was measured.
_MOST_COLUMNS_WITH_PATTERN = 2

# Designs, and sorted or large measurements, show these too, so an ambiguous name adds nothing.
_PATTERNS_OF_MEASUREMENTS = ("replicated", "rising", "long")


def is_identifier_name(name: str) -> bool:
    """Tell whether a column is named as an identifier, or after the subject that was measured."""
    return bool(_IDENTIFIER_NAME.search(name) or _SUBJECT_NAME.match(name))


def is_named_as_key(table: Table, name: str) -> bool:
    """Tell whether a column is a frame's index, or is named as an identifier or a subject is."""
    if name == table.index or _IDENTIFIER_NAME.search(name):
        return True
    if not _SUBJECT_NAME.match(name):
        return False
    return as_text(table.head[name]).n_unique() >= _LEAST_LEVELS


def is_date_name(name: str) -> bool:
    """Tell whether a column is named as a date or a time stamp."""
    return bool(_DATE_NAME.search(name))


def identifier_evidence(
    table: Table, columns: Mapping[str, int], values: Floats, codes: Ints
) -> dict[str, Evidence]:
    """Return the evidence that a column is an identifier, for each one that has any.

    Parameters
    ----------
    table : Table
    columns : mapping of str to int
        The numeric columns to judge, with their indices in `values`.
    values : array of shape (n_rows, n_columns)
        Some of the table's rows, in their order, with NaN where there is no number.
    codes : array of shape (n_rows,)
        The rows' labels in the class column, or −1 for none.
    """
    is_number = np.isfinite(values)
    finite = np.where(is_number, values, 0)
    is_whole = (finite == np.floor(finite)).all(axis=0)
    is_large = finite.max(axis=0, initial=0) >= _SMALLEST_DATE
    # Any other column is a measurement unless its name says otherwise, and needs no closer look.
    suspects = [name for name, index in columns.items() if is_whole[index] or is_large[index]]
    examined = {*suspects[:_MOST_AT_EACH_END], *suspects[-_MOST_AT_EACH_END:]}
    level = _TIES_LEVEL / max(len(examined), 1)

    found = {}
    for name, index in columns.items():
        if name in examined or is_identifier_name(name) or is_date_name(name):
            rows = is_number[:, index]
            if rows.any():
                found[name] = _evidence(table, name, values[rows, index], codes[rows], level)
    n_columns_with = Counter(tuple(evidence.signs) for evidence in found.values())

    def stands_out(evidence: Evidence) -> bool:
        if evidence.settles or "name" in evidence.signs:
            return True
        is_rare = n_columns_with[tuple(evidence.signs)] <= _MOST_COLUMNS_WITH_PATTERN
        return evidence.is_doubt and is_rare

    return {name: evidence for name, evidence in found.items() if stands_out(evidence)}


def _evidence(table: Table, name: str, values: Floats, codes: Ints, level: float) -> Evidence:
    """Return the evidence for one column, from its numbers and their rows' labels, (n_values,)."""
    levels, counts = np.unique(values, return_counts=True)
    is_whole = not (levels % 1).any()
    all_differ = len(levels) == len(values)
    if is_whole and all_differ and _numbers_rows(values, levels):
        return Evidence(conclusive=True)

    if is_identifier_name(name):
        # An "animal" or a "sample" with few values may be a kind or a condition.
        could_be_kinds = _SUBJECT_NAME.match(name) and len(levels) < _LEAST_LEVELS
        has_text = is_whole or table.head[name].null_count() + len(values) < table.head.height
        are_labels = all_differ or (has_text and not could_be_kinds)
        return Evidence(["name", "labels"] if are_labels else ["name"])
    if is_date_name(name) and levels[0] >= _SMALLEST_DATE:
        return Evidence(["name", "dates"])
    if is_whole and all_differ:
        if name in table.unnamed and not table.layout.no_header:  # As pandas and R write an index.
            return Evidence(["name", "labels"])
        if _has_leading_zeros(table, name):
            return Evidence(["zeros", "labels"])

    is_ambiguous = bool(_AMBIGUOUS_NAME.search(name))
    pattern = None
    if levels[0] >= _SMALLEST_DATE and (
        _are_dates(levels) or _are_time_stamps(values, codes, is_ambiguous)
    ):
        pattern = "dates"
    elif is_whole and len(levels) >= (_LEAST_COUNTED if is_ambiguous else _LEAST_LEVELS):
        may_be_long = is_ambiguous or name in table.unnamed or _MEANINGLESS_NAME.fullmatch(name)
        if may_be_long and _are_long_labels(levels, len(values)):
            pattern = "long"
        else:
            pattern = _pattern_of_numbering(values, codes, levels, counts, level)
    if pattern is None:
        return Evidence()
    if is_ambiguous and pattern not in _PATTERNS_OF_MEASUREMENTS:
        return Evidence(["name", pattern])
    return Evidence([pattern])


def _numbers_rows(values: Floats, levels: Floats) -> bool:
    """Tell whether distinct whole numbers are 1 … n or 0 … n − 1. A few must be in that order."""
    if levels[0] not in (0, 1) or levels[-1] - levels[0] != len(levels) - 1:
        return False
    in_order = np.array_equal(values, levels)
    return len(levels) >= (_LEAST_COUNTED if in_order else _LEAST_LEVELS)


def _has_leading_zeros(table: Table, name: str) -> bool:
    return as_text(table.head[name]).str.contains(r"^\s*0\d+\s*$").any()


def _are_time_stamps(values: Floats, codes: Ints, is_named: bool) -> bool:
    """Tell whether the values are recent Unix times that follow the rows or the classes.

    Other times in that range may be a measurement, unless the column `is_named` like a stamp.
    """
    earliest, latest = _UNIX_TIMES
    least = values.min()
    most = values.max()
    if not any(earliest * unit <= least and most < latest * unit for unit in _UNIX_UNITS):
        return False
    return is_named or _is_sorted(values) or len(_class_boundaries(values, codes)) > 0


def _are_dates(levels: Floats) -> bool:
    """Tell whether the values are all dates such as 20240131."""
    years, months_and_days = np.divmod(levels, 10_000)
    months, days = np.divmod(months_and_days, 100)
    is_date = (years >= 1900) & (years < 2100) & (months >= 1) & (months <= 12)
    return bool((is_date & (days >= 1) & (days < 32)).all())


def _are_long_labels(levels: Floats, n_values: int) -> bool:
    """Tell whether sorted distinct whole numbers are mostly long, and seldom repeat."""
    seldom_repeat = len(levels) >= max(_LEAST_DISTINCT_SHARE * n_values, _LEAST_ROWS)
    return bool(seldom_repeat and np.median(levels) >= _LONG_NUMBER)


def _pattern_of_numbering(
    values: Floats, codes: Ints, levels: Floats, counts: Ints, level: float
) -> str | None:
    """Return the way in which whole numbers look handed out, or None if they look measured.

    `levels` are the distinct `values` in order, and `counts` the number of rows with each. `level`
    is that of the test for too few ties.
    """
    gaps = np.diff(levels)
    all_differ = len(levels) == len(values)
    are_even = (gaps == gaps.min()).mean() >= _LEAST_EVEN_SHARE
    if are_even and counts.min() == counts.max():
        return "evenly_spaced" if all_differ else "replicated"
    if are_even and _chance_of_one_class_each(values, codes) < level:
        return "replicated"
    if _chance_of_so_few_ties(levels, counts) < level:
        return "no_ties"
    if len(values) < _LEAST_ROWS:
        return None
    numbers_subjects = gaps.min() == gaps.max() and len(values) >= 2 * len(levels)
    if all_differ or numbers_subjects:
        boundaries = _class_boundaries(values, codes)
        if len(boundaries) and boundaries.min() <= _MOST_BOUNDARY_GAP * np.median(gaps):
            return "by_class"
    if all_differ and _is_sorted(values):
        return "rising"
    return None


def _chance_of_so_few_ties(levels: Floats, counts: Ints) -> float:
    """Return the p-value of so few equal pairs, among the pairs of values that lie close together.

    Two independent measurements are at least as likely to be equal as to differ by any one other
    amount, whatever their distribution (by the Cauchy-Schwarz inequality). Numbers that were handed
    out lie side by side and yet do not collide.
    """
    rows_up_to = counts.cumsum()
    last_near = np.searchsorted(levels, levels + _NEAR_UNITS, side="right") - 1
    n_near = int(counts @ (rows_up_to[last_near] - rows_up_to))
    n_equal = int(counts @ (counts - 1)) // 2
    return float(bdtr(n_equal, n_equal + n_near, 1 / (2 * _NEAR_UNITS + 1)))


def _chance_of_one_class_each(values: Floats, codes: Ints) -> float:
    """Return the chance that equal measurements would never differ in class, or 1 if some do.

    Rows with equal measurements differ in class about as often as those with successive values. A
    specimen's rows never do, however many each specimen has.
    """
    order = np.argsort(values[codes >= 0])
    is_tie = np.diff(values[codes >= 0][order]) == 0
    changes_class = np.diff(codes[codes >= 0][order]) != 0
    if not changes_class.any() or changes_class[is_tie].any():
        return 1.0
    # If the changes fell at random, this is about the chance that each would miss the ties.
    return float((1 - is_tie.mean()) ** changes_class.sum())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _class_boundaries(values: Floats, codes: Ints) -> Floats:
    """Return the gaps between the classes' ranges of values, or none if any two ranges overlap."""
    order = np.argsort(values[codes >= 0])
    ranked_codes = codes[codes >= 0][order]
    gaps = np.diff(values[codes >= 0][order])[np.diff(ranked_codes) != 0]
    are_apart = len(gaps) < len(np.unique(ranked_codes)) and gaps.all()
    return np.asarray(gaps if are_apart else gaps[:0])
