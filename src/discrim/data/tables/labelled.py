"""SPSS, Stata and SAS files: codes with their value labels, and what those say of a column."""

import re
import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from discrim.base.messages import DiscrimError
from discrim.core.labels import as_number, clean_label, loose
from discrim.data.tables.numbers import as_text
from discrim.data.tables.table import Codebook, Table
from discrim.data.tables.typed import read_frame
from discrim.request.layout import Layout

# Ending → the program, and pyreadstat's reader.
READERS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_NO_ANSWER = re.compile(
    r"refus|declined|(don.?t|do not|doesn.?t) know|\b(dk|na|n/a|nap|iap)\b|no (answer|response)"
    r"|not (applicable|ascertained|answered|asked|stated|sure)|inapplicable|missing|prefer not"
    r"|can.?t (say|choose)|unknown|拒绝|拒答|不知道|不清楚|说不清|不适用|缺失|[未无]法?回答"
)
_DATE_FORMAT = re.compile(r"(?i)DATE|TIME|YMDHMS|DDMM|MMDD|8601|^%-?[td]")


def read_labelled(path: Path, name: str, layout: Layout, ending: str) -> Table:
    """Its cells are the codes. Whoever reads a column as labels applies the codebook."""
    frame, meta = _read(path, name, layout, ending)
    labels, refusals, categories = {}, {}, []
    for column, given in meta.variable_value_labels.items():
        labels[column] = {clean_label(code): clean_label(label) for code, label in given.items()}
        found = {clean_label(cell) for cell in as_text(frame[column]).drop_nulls().unique()}
        refusals[column] = _refusals(labels[column], found)
        measured = (meta.variable_measure or {}).get(column) in ("scale", "ordinal")
        if not measured and _names_categories(labels[column], found - set(refusals[column])):
            categories.append(column)
    scales = {
        column: frozenset(item for item in each.items() if item[0] not in refusals[column])
        for column, each in labels.items()
        if frame[column].dtype.is_numeric()
    }
    weight = _weight_place(path) if READERS[ending][0] == "SPSS" else None
    codebook = Codebook(
        {column: _distinct(each) for column, each in labels.items()},
        {column: codes for column, codes in refusals.items() if codes},
        scales,
        None if weight is None else _numeric_variables(meta)[weight],
    )
    kinds = dict.fromkeys(categories, "category")
    return replace(read_frame(frame, name, layout), kinds=kinds, codebook=codebook)


def _read(path: Path, name: str, layout: Layout, ending: str) -> tuple[pl.DataFrame, Any]:
    import pyreadstat

    program, reader = READERS[ending]
    read = getattr(pyreadstat, reader)
    options = {"output_format": "polars", "encoding": layout.encoding}
    try:
        try:
            frame, meta = read(str(path), **options)
            return frame, meta
        except (OverflowError, ValueError, pl.exceptions.PolarsError):  # A date out of range.
            frame, meta = read(str(path), disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DiscrimError("unreadable_labelled", path=name, kind=program) from error
    formats = meta.original_variable_types.items()
    # Dates that had to be left as numbers become text, so that they are no predictors.
    return frame.with_columns(
        (f"{shown} " + as_text(frame[column])).alias(column)
        for column, shown in formats
        if _DATE_FORMAT.search(shown or "")
    ), meta


def _distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """Codes that share a label stay apart, as "label (code)"."""
    shared = Counter(map(loose, labels.values()))
    return {
        code: label if label and shared[loose(label)] == 1 else f"{label} ({code})".strip()
        for code, label in labels.items()
    }


def _refusals(labels: Mapping[str, str], found: set[str]) -> list[str]:
    """Codes such as -9 "Refused", which lie outside the scale of the answers."""
    suspects = {code for code, label in labels.items() if _NO_ANSWER.search(loose(label))}
    numbers = {code: as_number(code) for code in found | set(labels)} if suspects else {}
    scale = [value for code, value in numbers.items() if value is not None and code not in suspects]
    return [
        code
        for code in labels
        if code in suspects
        and len(scale) > 1
        and (value := numbers[code]) is not None
        and not min(scale) <= value <= max(scale)
    ]


def _names_categories(labels: Mapping[str, str], found: set[str]) -> bool:
    """Most of its values have a label, and the labels are not just a scale's ends and middle."""
    if not found or 2 * len(found.intersection(labels)) <= len(found):
        return False
    codes = sorted(found, key=lambda code: as_number(code) or 0.0)
    named = np.array([code in labels for code in codes])
    return bool(named.all() or (named[1:] & named[:-1]).any())


def _numeric_variables(meta: Any) -> Sequence[str]:
    return [name for name, kind in meta.readstat_variable_types.items() if kind != "string"]


def _weight_place(path: Path) -> int | None:
    """The place of a .sav file's weight among its numeric variables; pyreadstat does not give it.

    The layout is in the PSPP Developers Guide, "System File Format".
    """
    with path.open("rb") as stream:
        header = stream.read(176)
        order = "<" if struct.unpack_from("<i", header, 64)[0] in (2, 3) else ">"
        numeric, width = 0, None
        for _ in range(struct.unpack_from(f"{order}i", header, 76)[0]):
            record, width, labelled, missing = struct.unpack(f"{order}4i16x", stream.read(32))
            if record != 2:
                return None
            label = struct.unpack(f"{order}i", stream.read(4))[0] if labelled else 0
            stream.seek((label + 3) // 4 * 4 + 8 * abs(missing), 1)
            numeric += width == 0
    return numeric - 1 if width == 0 else None
