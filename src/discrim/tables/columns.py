"""What kind each column seems to be, from a table's first rows."""

import re

import numpy as np

from discrim.core.arrays import Floats
from discrim.tables.numbers import as_text, numbers_of
from discrim.tables.table import Table

_IDENTIFIER = re.compile(
    r"(?i:^|[\s_.-])(?i:id)$|[a-z]I[dD]$|(编号|序号|学号|工号|样本号|样品号|编码|[^\x00-\x7f](?i:id))$"
)
_COUNTER = re.compile(
    r"(?i)^(no\.?|#|num(ber)?|index|idx|row|obs|case|sample|subject"
    r"|unnamed: ?0|__index_level_0__|.*号)$"
)
_LEAST_COUNTED = 5


def describe_columns(table: Table) -> dict[str, str]:
    """Each column's kind: "number", "text", "empty", or "identifier" for a counter and its like."""
    values, stray = numbers_of(table.head, table.pieces[0].notation)
    present = np.isfinite(values)
    numbers, texts = (
        present.sum(axis=0),
        np.zeros(len(table.columns)) if stray is None else stray.sum(axis=0),
    )
    whole = (np.where(present, values, 0) % 1 == 0).all(axis=0)
    kinds = {}
    for at, name in enumerate(table.columns):
        if not is_numeric(numbers[at], texts[at]):
            kinds[name] = "text" if texts[at] else "empty"
        else:
            kinds[name] = (
                "identifier"
                if whole[at] and _identifies(table, name, values[present[:, at], at])
                else "number"
            )
    return kinds


def is_numeric(numbers: int, texts: int) -> bool:
    return bool(numbers > 0 and numbers >= texts)


def _identifies(table: Table, name: str, values: Floats) -> bool:
    """A row counter leaks the class in a sorted file, whatever it is called."""
    if _IDENTIFIER.search(name):
        return True
    steps = np.diff(values)
    if len(values) >= _LEAST_COUNTED and max((steps == 1).mean(), (steps == -1).mean()) >= 0.8:
        return True
    if len(np.unique(values)) < len(values):
        return False
    shuffled_counter = len(values) >= 30 and np.ptp(values) == len(values) - 1
    padded = as_text(table.head[name]).str.contains(r"^\s*0\d+\s*$").any()
    return bool(
        _COUNTER.match(name)
        or (name in table.unnamed and not table.layout.no_header)
        or shuffled_counter
        or padded
    )


def likely_identifier(table: Table, kinds: dict[str, str], taken: set[str | None]) -> str | None:
    """The first column of distinct names or, failing that, of identifying numbers."""
    for wanted in ("text", "identifier"):
        for name in [name for name, kind in kinds.items() if kind == wanted and name not in taken][
            :5
        ]:
            cells = as_text(table.head[name]).drop_nulls()
            if cells.n_unique() == len(cells) > table.head.height / 2:
                return name
    return None
