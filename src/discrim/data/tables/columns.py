"""Guesses what kind each column is, from its name and from the table's first rows.

Most of the work is to find identifiers. In a file that is sorted by class, a row number or a time
stamp gives the class away, and would pass for a perfect predictor. But a real measurement by which
the file is sorted must stay. The thresholds are judgements between those two mistakes.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from discrim.core.arrays import Floats, Mask
from discrim.data.tables.numbers import CellFormat, as_text, has_format
from discrim.data.tables.table import Table

# Names that mark a column of whole numbers as an identifier: id, patient_id, sampleID, 序号.
_IDENTIFIER_NAME = re.compile(
    r"(?i:^|[\s_.-])(?i:id)$|[a-z]I[dD]$|(编号|序号|学号|工号|样本号|样品号|编码|[^\x00-\x7f](?i:id))$"
    r"|(?i:^id[\s_.-]|^(subj(ect)?|patient|participant|sample|user)id$)"
)
# Names that do so if no value repeats: No., row, and what pandas calls a saved index.
_COUNTER_NAME = re.compile(
    r"(?i)^(no\.?|#|num(ber)?|index|idx|row|obs|case|sample|subject"
    r"|unnamed: ?0|__index_level_0__|.*号)$"
)
# Names of the person or thing that was measured, perhaps several times.
_SUBJECT_NAME = re.compile(
    r"(?i)^(subj(ect)?|patient|participant|person|speaker|animal|specimen|sample|受试者|被试|患者|样品|样本)"
    r"([\s_.-]?(#|no\.?|nr|num(ber)?|code|name|名称))?$"
)
# These name a measurement too, so they count only for a column that rises down the file.
_SERIAL_NAME = re.compile(
    r"((?i:^|[\s_.-])(?i:no|nr|num|number|code|key|serial|seq|order|record|accession|index)"
    r"|[a-z](No|Nr|Num|Number|Code|Key))\.?$|[#号]$"
)
# Names of a date or a time stamp. "time" is not one, since it is often a measurement.
_TIME_STAMP_NAME = re.compile(
    r"(?i:stamp|(^|[\s_.-])(date|datetime|ts|epoch)($|[\s_.-]))|[a-z]Date$|日期|时间戳"
)
# Names that say nothing, such as V1, x2 and 3.
_MEANINGLESS_NAME = re.compile(r"[VvXx]?\d+")
# The filter, predicted classes and scores that SPSS adds to a file.
_SAVED_BY_SPSS = re.compile(r"(?i:filter_\$)|Dis\d*_\d+")
# A cell that is a range of whole numbers: 3+, 3 or more, >=3, 1-2.
_BIN = r"^\s*(\d+ ?(\+|(or )?more|及?以上)|(>=?|≥) ?\d+|\d+ ?[-–~] ?\d+)\s*$"

# A column with fractions can be a time stamp only if it passes this. A spreadsheet's dates do from
# 1927 on, and Unix times do by far.
_SMALLEST_TIME_STAMP = 1e4
# Unix time passed 1e9 seconds in 2001, and will reach 2.2e9 in 2039. Here is the first of those in
# seconds, milliseconds, microseconds and nanoseconds, and the ratio of the second to it.
_EARLIEST_UNIX_TIMES = (1e9, 1e12, 1e15, 1e18)
_UNIX_TIME_SPAN = 2.2

# Counts whose top is a bin, as in 0, 1, 2, 3+, are categories up to this many values. With more,
# the text is likelier to be a fault in a column of numbers, which the user should hear of.
_MOST_BINS = 12
# A column named "subject" or "sample" with fewer values than this may be a category or a condition.
_LEAST_SUBJECTS = 10

# Fewer values than this fall in order too easily by chance.
_LEAST_ORDERED_VALUES = 5
# A row counter moves by one in this share of its steps. The rest allow for deleted rows and for
# starting again in each class.
_LEAST_UNIT_STEPS = 0.8
# A column is sorted unless the share of its moves that go up lies between these. The margins let it
# start again a few times.
_UNSORTED_RISES = (0.1, 0.9)
# A serial number is shared by at most this many rows on average. A sorted count or code, which may
# have the same kind of name, repeats more.
_MOST_ROWS_PER_SERIAL = 6
# So many distinct whole numbers that leave no number out are a counter, in whatever order. A few
# measurements may do that by chance.
_LEAST_SHUFFLED_COUNTER = 30

# Even spacing is judged only from this many moves, which is 20 values; fewer are even by chance.
_LEAST_EVEN_MOVES = 19
# The moves must all be equal, unless there are this many. Then the largest may be this many times
# their mean, which admits moves drawn evenly from 1 to m, whose largest is under twice their mean.
_LEAST_UNEQUAL_MOVES = 40
_MOST_MOVE_RATIO = 2.2
# And this share of the values must fill the same number of rows each.
_LEAST_EQUAL_RUNS = 0.9

# The following decide only whether the user is told of a doubt. Fewer values are too few to tell.
_LEAST_VALUES_TO_DOUBT = 20
# Codes are a few single digits. Two codes do no harm, since they act as one indicator would, and
# many are likelier to be a count or a rating.
_LEAST_CODES = 3
_MOST_CODES = 6
_LARGEST_CODE = 9
# An identifier has this share of distinct values, which lets a few subjects come twice.
_LEAST_DISTINCT_SHARE = 0.85
# One that is not sorted has six digits or more, which few measurements do.
_LONG_NUMBER = 1e5
# Where more columns than this look like identifiers, they are counts or intensities.
_MOST_DOUBTED_IDENTIFIERS = 2

# Only so many columns are tried as names or keys of rows. Those come early in a table, and a wide
# one may have thousands of candidates.
_MOST_TRIED_COLUMNS = 5


def describe_columns(table: Table) -> dict[str, str]:
    """Return each column's kind, as the table's first rows show it or its source declares it.

    A kind is "number", "text", "empty", "category", "identifier", or "saved" for a column that SPSS
    added to the file.
    """
    values, formats = table.head_numbers
    is_number = np.isfinite(values)
    is_text = has_format(CellFormat.TEXT, values, formats)
    n_numbers = is_number.sum(axis=0)
    n_texts = is_text.sum(axis=0)
    n_limits = has_format(CellFormat.LIMIT, values, formats).sum(axis=0)
    # Any other column of numbers is a measurement, and needs no closer look.
    finite = np.where(is_number, values, 0)
    is_whole = (finite % 1 == 0).all(axis=0)
    is_large = np.abs(finite).max(axis=0, initial=0) > _SMALLEST_TIME_STAMP

    kinds = {}
    for index, name in enumerate(table.columns):
        kind = kind_of(n_numbers[index], n_texts[index], n_limits[index])
        if _SAVED_BY_SPSS.fullmatch(name):
            kind = "saved"
        elif kind == "number" and (is_whole[index] or is_large[index]):
            if _is_identifier(table, name, values[is_number[:, index], index]):
                kind = "identifier"
            elif n_texts[index] and _is_binned(as_text(table.head[name]), is_text[:, index]):
                kind = "category"
        kinds[name] = kind
    return kinds | dict(table.kinds)


def kind_of(numbers: int, texts: int, limits: int) -> str:
    """Return "number", "text" or "empty" for a column with so many cells of each sort.

    A column is numeric if at least half of its filled cells are numbers. `limits` counts those of
    its numbers that are written as <30. Limits alone, as in <30 and >=30, are no measurement.
    """
    if numbers > limits and numbers >= texts:
        return "number"
    return "text" if texts or limits else "empty"


def _is_binned(cells: pl.Series, is_text: Mask) -> bool:
    """Tell whether a column has a few values that repeat, and all its text is bins such as 3+."""
    has_few_values = cells.n_unique() <= min(_MOST_BINS, len(cells) / 2)
    return has_few_values and cells.filter(is_text).str.contains(_BIN).all()


def _is_identifier(table: Table, name: str, values: Floats) -> bool:
    """Tell whether a column's numbers, of shape (n_values,), label the rows and measure nothing."""
    if (values % 1).any():
        return _is_sorted(values) and _is_time_stamp(name, values)
    n_distinct = len(np.unique(values))
    if _IDENTIFIER_NAME.search(name):
        return True
    if _SUBJECT_NAME.match(name) and n_distinct >= _LEAST_SUBJECTS:
        return True
    # A row counter leaks the class in a sorted file, whatever it is called.
    if _counts_rows(values):
        return True
    if _is_sorted(values) and _is_serial_number(name, values, n_distinct):
        return True
    return n_distinct == len(values) and _is_unique_label(table, name, values)


def _counts_rows(values: Floats) -> bool:
    """Tell whether the values go up by one, or down by one, from most rows to the next."""
    if len(values) < _LEAST_ORDERED_VALUES:
        return False
    steps = np.diff(values)
    return bool(max((steps == 1).mean(), (steps == -1).mean()) >= _LEAST_UNIT_STEPS)


def _is_sorted(values: Floats) -> bool:
    """Tell whether the values rise, or fall, down the file. They may start again in each class."""
    steps = np.diff(values)
    goes_up = steps[steps != 0] > 0
    if len(goes_up) < _LEAST_ORDERED_VALUES:
        return False
    least, most = _UNSORTED_RISES
    return not least < goes_up.mean() < most


def _is_serial_number(name: str, values: Floats, n_distinct: int) -> bool:
    """Tell whether sorted whole numbers were handed out in turn, by their name or their spacing."""
    if _SUBJECT_NAME.match(name):
        return True
    if _SERIAL_NAME.search(name) and len(values) <= _MOST_ROWS_PER_SERIAL * n_distinct:
        return True
    return _is_time_stamp(name, values) or _is_evenly_spaced(values)


def _is_time_stamp(name: str, values: Floats) -> bool:
    """Tell whether a column holds times, by its name or because they are all recent Unix times."""
    is_unix_time = any(
        earliest <= values.min() and values.max() < _UNIX_TIME_SPAN * earliest
        for earliest in _EARLIEST_UNIX_TIMES
    )
    return is_unix_time or bool(_TIME_STAMP_NAME.search(name))


def _is_evenly_spaced(values: Floats) -> bool:
    """Tell whether sorted values move by like amounts, after like numbers of rows.

    Sorted measurements crowd together and thin out. Numbers that were handed out do not.
    """
    steps = np.diff(values)
    moving_rows = np.flatnonzero(steps)
    if len(moving_rows) < _LEAST_EVEN_MOVES:
        return False
    moves = np.abs(steps[moving_rows])
    most_ratio = _MOST_MOVE_RATIO if len(moves) >= _LEAST_UNEQUAL_MOVES else 1
    has_like_moves = moves.max() <= most_ratio * moves.mean()
    run_lengths = np.diff(moving_rows)
    has_like_runs = (run_lengths == np.median(run_lengths)).mean() >= _LEAST_EQUAL_RUNS
    return bool(has_like_moves and has_like_runs)


def _is_unique_label(table: Table, name: str, values: Floats) -> bool:
    """Tell whether whole numbers that all differ show a further sign of being labels."""
    if _COUNTER_NAME.match(name):
        return True
    if name in table.unnamed and not table.layout.no_header:  # As pandas and R write an index.
        return True
    if len(values) >= _LEAST_SHUFFLED_COUNTER and np.ptp(values) == len(values) - 1:
        return True
    has_leading_zeros = as_text(table.head[name]).str.contains(r"^\s*0\d+\s*$")
    return has_leading_zeros.any()


def doubtful_numbers(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """Return those of the numeric `columns` that may be no measurements, for a notice.

    Under "codes" are the ones that may stand for categories, and under "identifier" the ones that
    may be identifiers, though not surely enough to be left out.
    """
    values, _ = table.head_numbers
    is_number = np.isfinite(values)
    is_whole = (np.where(is_number, values, 0) % 1 == 0).all(axis=0)
    has_enough_values = is_number.sum(axis=0) >= _LEAST_VALUES_TO_DOUBT
    chosen = set(columns)
    codes = []
    identifiers = []
    for index in np.flatnonzero(is_whole & has_enough_values).tolist():
        name = table.columns[index]
        if name not in chosen:
            continue
        column_values = values[is_number[:, index], index]
        levels = np.unique(column_values)
        if _may_be_codes(levels):
            codes.append(name)
        elif _may_be_identifier(table, name, column_values, len(levels)):
            identifiers.append(name)
    if len(identifiers) > _MOST_DOUBTED_IDENTIFIERS:
        identifiers = []
    return {"codes": codes, "identifier": identifiers}


def _may_be_codes(levels: Floats) -> bool:
    """Tell whether a column's distinct whole numbers, in order, are a few single digits."""
    are_few = _LEAST_CODES <= len(levels) <= _MOST_CODES
    return bool(are_few and levels[0] >= 0 and levels[-1] <= _LARGEST_CODE)


def _may_be_identifier(table: Table, name: str, values: Floats, n_distinct: int) -> bool:
    """Tell whether whole numbers nearly all differ, and are sorted or else long and nameless."""
    if n_distinct < _LEAST_DISTINCT_SHARE * len(values):
        return False
    is_nameless = name in table.unnamed or bool(_MEANINGLESS_NAME.fullmatch(name))
    return _is_sorted(values) or (is_nameless and bool(np.median(values) >= _LONG_NUMBER))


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


def is_named_as_key(table: Table, name: str) -> bool:
    """Tell whether a column is a frame's index, or is named as an identifier or a subject is."""
    if name == table.index or _IDENTIFIER_NAME.search(name):
        return True
    if not _SUBJECT_NAME.match(name):
        return False
    return as_text(table.head[name]).n_unique() >= _LEAST_SUBJECTS
