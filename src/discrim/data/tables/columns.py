"""What kind each column seems to be, from a table's first rows."""

import re
from collections.abc import Sequence

import numpy as np

from discrim.core.arrays import Floats
from discrim.data.tables.numbers import CellFormat, as_text, has_form
from discrim.data.tables.table import Table

_IDENTIFIER = re.compile(
    r"(?i:^|[\s_.-])(?i:id)$|[a-z]I[dD]$|(编号|序号|学号|工号|样本号|样品号|编码|[^\x00-\x7f](?i:id))$"
    r"|(?i:^id[\s_.-]|^(subj(ect)?|patient|participant|sample|user)id$)"
)
_COUNTER = re.compile(
    r"(?i)^(no\.?|#|num(ber)?|index|idx|row|obs|case|sample|subject"
    r"|unnamed: ?0|__index_level_0__|.*号)$"
)
_SUBJECT = re.compile(
    r"(?i)^(subj(ect)?|patient|participant|person|speaker|animal|specimen|sample|受试者|被试|患者|样品|样本)"
    r"([\s_.-]?(#|no\.?|nr|num(ber)?|code|name|名称))?$"
)
# These name a measurement too, so they count only for a column that rises down the file.
_SERIAL = re.compile(
    r"((?i:^|[\s_.-])(?i:no|nr|num|number|code|key|serial|seq|order|record|accession|index)"
    r"|[a-z](No|Nr|Num|Number|Code|Key))\.?$|[#号]$"
)
_STAMP = re.compile(
    r"(?i:stamp|(^|[\s_.-])(date|datetime|ts|epoch)($|[\s_.-]))|[a-z]Date$|日期|时间戳"
)
_SAVED_BY_SPSS = re.compile(r"(?i:filter_\$)|Dis\d*_\d+")
_BIN = r"^\s*(\d+ ?(\+|(or )?more|及?以上)|(>=?|≥) ?\d+|\d+ ?[-–~] ?\d+)\s*$"
_LEAST_COUNTED, _MANY, _MOST_BINS, _MOST_CODES = 5, 10, 12, 6


def describe_columns(table: Table) -> dict[str, str]:
    """Each column's kind: "number", "text", "empty", "category", "identifier" or "saved"."""
    values, forms = table.head_numbers
    present, stray = np.isfinite(values), has_form(CellFormat.TEXT, values, forms)
    numbers, texts = present.sum(axis=0), stray.sum(axis=0)
    limits = has_form(CellFormat.LIMIT, values, forms).sum(axis=0)
    filled = np.where(present, values, 0)
    suspect = (filled % 1 == 0).all(axis=0) | (np.abs(filled).max(axis=0, initial=0) > 1e4)
    kinds = {}
    for at, name in enumerate(table.columns):
        kinds[name] = kind_of(numbers[at], texts[at], limits[at])
        if _SAVED_BY_SPSS.fullmatch(name):
            kinds[name] = "saved"
        elif kinds[name] == "number" and suspect[at]:
            cells = as_text(table.head[name]) if texts[at] else None
            if _identifies(table, name, values[present[:, at], at]):
                kinds[name] = "identifier"
            elif (
                cells is not None
                and cells.n_unique() <= min(_MOST_BINS, len(cells) / 2)
                and cells.filter(stray[:, at]).str.contains(_BIN).all()
            ):
                kinds[name] = "category"  # Such as 0, 1, 2, 3+.
    return kinds | dict(table.kinds)


def kind_of(numbers: int, texts: int, limits: int) -> str:
    """Limits alone, as in <30 and >=30, are no measurement."""
    if numbers > limits and numbers >= texts:
        return "number"
    return "text" if texts or limits else "empty"


def _identifies(table: Table, name: str, values: Floats) -> bool:
    """A row counter leaks the class in a sorted file, whatever it is called."""
    if (values % 1).any():
        return _rises(values) and _is_time(name, values)
    distinct, steps = len(np.unique(values)), np.diff(values)
    if _IDENTIFIER.search(name) or (_SUBJECT.match(name) and distinct >= _MANY):
        return True
    if len(values) >= _LEAST_COUNTED and max((steps == 1).mean(), (steps == -1).mean()) >= 0.8:
        return True
    if _rises(values):
        named = _SUBJECT.match(name) or (_SERIAL.search(name) and 6 * distinct >= len(values))
        if named or _is_time(name, values) or _is_dealt_out(steps):
            return True
    if distinct < len(values):
        return False
    shuffled_counter = len(values) >= 30 and np.ptp(values) == len(values) - 1
    padded = as_text(table.head[name]).str.contains(r"^\s*0\d+\s*$").any()
    return bool(
        _COUNTER.match(name)
        or (name in table.unnamed and not table.layout.no_header)
        or shuffled_counter
        or padded
    )


def _rises(values: Floats) -> bool:
    """Or falls. It may start again a few times, as in each class."""
    steps = np.diff(values)
    rising = steps[steps != 0] > 0
    return len(rising) >= _LEAST_COUNTED and not 0.1 < rising.mean() < 0.9


def _is_time(name: str, values: Floats) -> bool:
    """By its name, or as Unix time since 2001 in any unit from seconds to nanoseconds."""
    unix = any(
        unit <= values.min() and values.max() < 2.2 * unit for unit in (1e9, 1e12, 1e15, 1e18)
    )
    return unix or bool(_STAMP.search(name))


def _is_dealt_out(steps: Floats) -> bool:
    """Sorted measurements crowd together and thin out. Numbers that were handed out do not."""
    moves = np.flatnonzero(steps)
    if len(moves) < 19:
        return False
    gaps, runs = np.abs(steps[moves]), np.diff(moves)
    even = gaps.max() <= (2.2 if len(moves) >= 40 else 1) * gaps.mean()
    return bool(even and (runs == np.median(runs)).mean() >= 0.9)


def doubtful_numbers(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """Numeric columns that may be the "codes" of categories, or an "identifier"."""
    values, found = table.head_numbers[0], dict[str, list[str]](codes=[], identifier=[])
    chosen, present = set(columns), np.isfinite(values)
    whole = (np.where(present, values, 0) % 1 == 0).all(axis=0) & (present.sum(axis=0) >= 20)
    for at in np.flatnonzero(whole).tolist():
        if (name := table.columns[at]) not in chosen:
            continue
        cells = values[present[:, at], at]
        levels = np.unique(cells)
        if 3 <= len(levels) <= _MOST_CODES and levels[0] >= 0 and levels[-1] < 10:
            found["codes"].append(name)
        elif len(levels) >= 0.85 * len(cells):
            nameless = name in table.unnamed or re.fullmatch(r"[VvXx]?\d+", name)
            if _rises(cells) or (nameless and np.median(cells) >= 1e5):
                found["identifier"].append(name)
    # Where most columns have long numbers, they are counts or intensities.
    return found | ({"identifier": []} if len(found["identifier"]) > 2 else {})


def likely_identifier(table: Table, kinds: dict[str, str], taken: set[str | None]) -> str | None:
    """A frame's index, or the first column of distinct names, or of identifying numbers."""
    if table.index is not None and table.index not in taken:
        return table.index
    for wanted in (("text", "category"), ("identifier",)):
        free = [name for name, kind in kinds.items() if kind in wanted and name not in taken]
        for name in free[:5]:
            cells = as_text(table.head[name]).drop_nulls()
            if cells.n_unique() == len(cells) > table.head.height / 2:
                return name
    return None


def likely_keys(table: Table, kinds: dict[str, str], taken: set[str | None]) -> list[str]:
    """Columns that may name the subject or the sample that several rows were measured on."""

    def names_one(name: str) -> bool:
        many = _SUBJECT.match(name) and as_text(table.head[name]).n_unique() >= _MANY
        return bool(many or _IDENTIFIER.search(name) or name == table.index)

    free = [name for name, kind in kinds.items() if name not in taken and kind != "number"]
    # A bare counter may number each subject's trials, so it serves only for want of a name.
    counters = [name for name in free if kinds[name] == "identifier" and not _STAMP.search(name)]
    return (list(filter(names_one, free)) or counters)[:5]
