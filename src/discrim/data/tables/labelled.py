"""Reads SPSS, Stata and SAS files with pyreadstat, and judges columns by their value labels.

Such a file stores codes, such as 1 and 2, and a label for each, such as "male" and "female". The
table keeps the codes, and its `Codebook` keeps the labels for whoever reads a column as labels.
"""

from __future__ import annotations

import itertools
import os
import re
import struct
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.labels import as_number, clean_label, loose_form
from discrim.data.tables.non_answers import codes_off_the_scale
from discrim.data.tables.numbers import as_text
from discrim.data.tables.sas import read_sas7bdat
from discrim.data.tables.table import Codebook, Table
from discrim.data.tables.text import likeliest_encoding
from discrim.data.tables.typed import read_frame
from discrim.request.layout import Layout

if TYPE_CHECKING:
    from pyreadstat import metadata_container

# The program that writes each kind of file.
PROGRAMS = {".sav": "SPSS", ".zsav": "SPSS", ".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS"}

# The display formats of dates and times in the three programs.
_DATE_FORMAT = re.compile(r"(?i)DATE|TIME|YMDHMS|DDMM|MMDD|8601|^%-?[td]")

# From Stata 13 on, a file opens with the number of its format. Stata 14's was the first in UTF-8.
_DTA_RELEASE = re.compile(rb"<stata_dta><header><release>(\d+)")
_DTA_OPENING_BYTES = 40
_FIRST_UNICODE_DTA_RELEASE = 118

# The layout of a .sav file, from the PSPP Developers Guide, "System File Format".
_SAV_HEADER_BYTES = 176
_SAV_LAYOUT_CODE_OFFSET = 64
_SAV_LAYOUT_CODES = (2, 3)  # Any other value shows that the bytes are in the other order.
_SAV_WEIGHT_INDEX_OFFSET = 76  # It holds the number of the weight's record from 1, or 0 for none.
_SAV_VARIABLE_RECORD_BYTES = 32
_SAV_VARIABLE_RECORD_TYPE = 2


def read_labelled(path: Path, name: str, layout: Layout, ending: str) -> Table:
    """Return the table of an SPSS, Stata or SAS file, whose cells are the codes.

    `ending` is the file's kind, from `file_kind`.
    """
    frame, metadata, notices = _read_in_its_encoding(path, name, layout.encoding, ending)
    measures = metadata.variable_measure or {}
    shown_labels = {}
    refusals = {}
    scales = {}
    kinds = {}
    for column, stored_labels in metadata.variable_value_labels.items():
        labels = {clean_label(code): clean_label(label) for code, label in stored_labels.items()}
        shown_labels[column] = _distinct_labels(labels)
        used_codes = {clean_label(cell) for cell in as_text(frame[column]).drop_nulls().unique()}
        refusal_codes = codes_off_the_scale(labels, used_codes)
        if refusal_codes:
            refusals[column] = refusal_codes
        if frame[column].dtype.is_numeric():
            scales[column] = frozenset(
                (code, label) for code, label in labels.items() if code not in refusal_codes
            )
        is_measured = measures.get(column) in ("scale", "ordinal")
        if not is_measured and _labels_name_categories(labels, used_codes - set(refusal_codes)):
            kinds[column] = "category"
    weight = _weight_column(path, metadata) if PROGRAMS[ending] == "SPSS" else None
    codebook = Codebook(labels=shown_labels, refusals=refusals, scales=scales, weight=weight)
    return replace(read_frame(frame, name, layout), kinds=kinds, codebook=codebook, notices=notices)


def _read_in_its_encoding(
    path: Path, name: str, encoding: str | None, ending: str
) -> tuple[pl.DataFrame, metadata_container, list[Message]]:
    """Return a file's cells, its metadata, and a notice if its encoding had to be guessed."""
    if encoding or not _lacks_encoding(path, ending):
        return *_read_file(path, name, encoding, ending), []
    # Latin-1 has a character for each byte, so the text can be turned back into its bytes.
    frame, metadata = _read_file(path, name, "iso-8859-1", ending)
    texts = list(frame.columns)
    for labels in metadata.variable_value_labels.values():
        texts += labels.values()
    for column in frame.select(pl.col(pl.String)):
        texts += column.drop_nulls().unique(maintain_order=True).to_list()
    texts += filter(None, metadata.column_labels)
    if all(text.isascii() for text in texts):
        return frame, metadata, []
    encoding = likeliest_encoding("\n".join(texts).encode("latin-1"))
    if encoding is None:
        raise DiscrimError("unreadable_labelled", path=name, kind=PROGRAMS[ending])
    return *_read_file(path, name, encoding, ending), [
        notice("guessed_encoding", encoding=encoding)
    ]


def _lacks_encoding(path: Path, ending: str) -> bool:
    """Tell whether a file's text is in whatever encoding its writer's computer had.

    That is so in SAS's transport files, and in Stata's up to version 13.
    """
    if ending != ".dta":
        return ending == ".xpt"
    with path.open("rb") as stream:
        release = _DTA_RELEASE.match(stream.read(_DTA_OPENING_BYTES))
    return release is None or int(release[1]) < _FIRST_UNICODE_DTA_RELEASE


def _read_file(
    path: Path, name: str, encoding: str | None, ending: str
) -> tuple[pl.DataFrame, metadata_container]:
    """Return a file's cells and its metadata."""
    import pyreadstat

    # The type of frame that a reader returns depends on its argument `output_format`.
    readers: dict[str, Callable[..., tuple[Any, metadata_container]]] = {
        ".sav": pyreadstat.read_sav,
        ".zsav": pyreadstat.read_sav,
        ".dta": pyreadstat.read_dta,
        ".sas7bdat": partial(read_sas7bdat, name=name),
        ".xpt": pyreadstat.read_xport,
    }

    def read(convert_dates: bool) -> tuple[pl.DataFrame, metadata_container]:
        return readers[ending](
            str(path),
            output_format="polars",
            encoding=encoding,
            disable_datetime_conversion=not convert_dates,
        )

    try:
        try:
            frame, metadata = read(convert_dates=True)
        except (OverflowError, ValueError, pl.exceptions.PolarsError):  # A date is out of range.
            frame, metadata = read(convert_dates=False)
            frame = _with_dates_as_text(frame, metadata)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DiscrimError("unreadable_labelled", path=name, kind=PROGRAMS[ending]) from error
    return _with_stored_precision(frame, metadata), metadata


def _with_stored_precision(frame: pl.DataFrame, metadata: metadata_container) -> pl.DataFrame:
    """Return the frame with Stata's floats in single precision again, by which rank is judged."""
    return frame.with_columns(
        column.cast(pl.Float32)
        for column in frame
        if column.dtype == pl.Float64
        and metadata.readstat_variable_types.get(column.name) == "float"
    )


def _with_dates_as_text(frame: pl.DataFrame, metadata: metadata_container) -> pl.DataFrame:
    """Return the frame with dates that were left as numbers made text, so they are no predictors.

    Each is written after the name of its display format, so that it cannot be parsed as a number.
    """
    return frame.with_columns(
        (f"{display_format} " + as_text(frame[column])).alias(column)
        for column, display_format in metadata.original_variable_types.items()
        if _DATE_FORMAT.search(display_format or "")
    )


def _distinct_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Return the label to show for each code. Codes that share one get "label (code)"."""
    n_codes_by_label = Counter(map(loose_form, labels.values()))
    shown = {}
    for code, label in labels.items():
        is_distinct = label != "" and n_codes_by_label[loose_form(label)] == 1
        shown[code] = label if is_distinct else f"{label} ({code})".strip()
    return shown


def _labels_name_categories(labels: Mapping[str, str], used_codes: set[str]) -> bool:
    """Tell whether most of the used codes have labels, and not just at a scale's ends and middle.

    On such a scale, no two neighbouring codes both have a label.
    """
    if len(used_codes.intersection(labels)) <= len(used_codes) / 2:
        return False
    codes_in_order = sorted(used_codes, key=lambda code: as_number(code) or 0.0)
    has_label = [code in labels for code in codes_in_order]
    return all(has_label) or any(map(all, itertools.pairwise(has_label)))


def _weight_column(path: Path, metadata: metadata_container) -> str | None:
    """Return the variable by which an SPSS file weights its cases, if there is one."""
    index = _weight_index(path)
    if index is None:
        return None
    types = metadata.readstat_variable_types
    numeric_columns = [column for column in types if types[column] != "string"]
    return numeric_columns[index]


def _weight_index(path: Path) -> int | None:
    """Return the index of a .sav file's weight among its numeric variables, if it has a weight.

    pyreadstat does not give it. The file's header gives the number of the weight's record, but a
    long string takes several records, so the numeric ones up to the weight's are counted.
    """
    with path.open("rb") as stream:
        header = stream.read(_SAV_HEADER_BYTES)
        (layout_code,) = struct.unpack_from("<i", header, _SAV_LAYOUT_CODE_OFFSET)
        byte_order = "<" if layout_code in _SAV_LAYOUT_CODES else ">"
        (weight_record,) = struct.unpack_from(f"{byte_order}i", header, _SAV_WEIGHT_INDEX_OFFSET)
        n_numeric = 0
        is_numeric = False
        for _ in range(weight_record):
            record = stream.read(_SAV_VARIABLE_RECORD_BYTES)
            record_type, width, has_label, n_missing = struct.unpack(f"{byte_order}4i16x", record)
            if record_type != _SAV_VARIABLE_RECORD_TYPE:
                return None
            label_bytes = struct.unpack(f"{byte_order}i", stream.read(4))[0] if has_label else 0
            # The label is padded to 4 bytes. Each missing value takes 8, and their count is
            # negative if two of them bound a range.
            stream.seek((label_bytes + 3) // 4 * 4 + 8 * abs(n_missing), os.SEEK_CUR)
            is_numeric = width == 0
            if is_numeric:
                n_numeric += 1
    return n_numeric - 1 if is_numeric else None
