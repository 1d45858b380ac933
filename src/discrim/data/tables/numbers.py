"""Numbers and labels as people write them in cells."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discrim.core.arrays import Floats, Mask
from discrim.core.labels import MISSING, Coded, clean_label, loose, numbers_among

Forms = NDArray[np.uint16]  # For each cell, a bit for each `Form` that it has.

_LEADING = r"^[+-]?[1-9]\d{0,2}"
_UNSURE = _LEADING + r"[.,]\d{3}$"
_SPACED = r"^[+-]?\d{1,3}([ ']\d{3})+([.,]\d*)?$"
_BELOW = r"^(?:<=?|≤) ?([\d.,])"
_LOOKS_NUMERIC = re.compile(r"\s*[<(]?[-+−]?[$€£¥]?[.,]?\d[\d.,]*([eE][-+]?\d+)?[%)]?\s*")


class CellFormat(IntEnum):
    """How a cell is written."""

    TEXT = 0  # Neither a number nor a mark for a missing one.
    POINT = 1  # It shows that the decimal mark is a point: 1.5 or 1,234,567.
    COMMA = 2
    UNSURE_POINT = 3  # 1.234 may be one and a bit, or a thousand.
    UNSURE_COMMA = 4
    HUNDREDS = 5  # 735, beside which 1,234 is likely to be a thousand.
    PERCENT = 6
    ZERO = 7  # Without a percent sign, which it does not need.
    LIMIT = 8  # <0.05

    def of(self, forms: Forms) -> Mask:
        return np.asarray(forms & (1 << self.value) != 0)

    def where(self, cells: Mask | pl.Series) -> Forms:
        found = cells.fill_null(False).to_numpy() if isinstance(cells, pl.Series) else cells
        return np.asarray(found.astype(np.uint16) << self.value)


SURE = {".": CellFormat.POINT, ",": CellFormat.COMMA}
UNSURE = {".": CellFormat.UNSURE_POINT, ",": CellFormat.UNSURE_COMMA}


@dataclass(frozen=True)
class Notation:
    """Every cell is read by its own marks. The decimal mark settles only such as 1,234."""

    decimal: str = "."
    decimals: Mapping[str, str] = field(default_factory=dict)  # Of columns known to have their own.
    given: bool = False  # Whether the user named the decimal mark.
    semicolons: bool = False  # Between the cells, as where the decimal mark is a comma.
    marks: Sequence[str] = ()  # The user's own for a missing value.

    def decimal_of(self, column: str) -> str:
        return self.decimals.get(column, self.decimal)


def looks_numeric(cell: str | None) -> bool:
    """A quick guess for one cell, before anything is known of the table."""
    return bool(cell and _LOOKS_NUMERIC.fullmatch(cell))


def _parse(cells: pl.Series, marks: Sequence[str]) -> tuple[Floats, Forms]:
    """The numbers, NaN for the rest. An unsure mark is read as a decimal mark."""
    plain = cells.cast(pl.Float64, strict=False)
    values, pointed = plain.to_numpy(writable=True), cells.str.contains(".", literal=True)
    unsure = cells.str.contains(_UNSURE)
    forms = CellFormat.POINT.where(pointed & ~unsure) | CellFormat.UNSURE_POINT.where(unsure)
    if len(odd := np.flatnonzero((plain.is_null() & cells.is_not_null()).to_numpy())):
        values[odd], forms[odd] = _parse_carefully(cells.gather(odd), marks)
    size = np.abs(values)
    forms |= CellFormat.HUNDREDS.where((forms == 0) & (size >= 100) & (size < 1000))
    return values, forms | CellFormat.ZERO.where((size == 0) & ~CellFormat.PERCENT.of(forms))


def _parse_carefully(cells: pl.Series, marks: Sequence[str]) -> tuple[Floats, Forms]:
    tidy = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    bare = _bare(tidy.str.replace(_BELOW, "${1}"))
    unsure, comma = bare.str.contains(_UNSURE), bare.str.contains(",", literal=True)
    by_commas = bare.str.contains(_LEADING + r"(,\d{3})+(\.\d*)?$") & ~unsure
    by_points = bare.str.contains(_LEADING + r"(\.\d{3})+(,\d*)?$") & ~unsure
    digits = bare.clone()
    for grouped, mark in (
        (by_commas, ","),
        (by_points, r"\."),
        (bare.str.contains(_SPACED), "[ ']"),
    ):
        if len(places := grouped.arg_true()):
            digits.scatter(places, bare.gather(places).str.replace_all(mark, ""))
    values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    percent, below = tidy.str.contains("%", literal=True), tidy.str.contains(_BELOW)
    shows_comma = ~unsure & (by_points | (comma & ~by_commas))
    shows_point = ~unsure & ~shows_comma & (by_commas | bare.str.contains(".", literal=True))
    forms = (
        CellFormat.POINT.where(shows_point)
        | CellFormat.COMMA.where(shows_comma)
        | CellFormat.UNSURE_POINT.where(unsure & ~comma)
        | CellFormat.UNSURE_COMMA.where(unsure & comma)
        | CellFormat.PERCENT.where(percent)
        | CellFormat.LIMIT.where(below)
    )
    missing = tidy.str.to_lowercase().is_in([*MISSING, *map(loose, marks)]).to_numpy()
    values = values / np.where(percent.to_numpy(), 100, 1) / np.where(below.to_numpy(), 2, 1)
    values[missing] = np.nan
    return values, np.where(np.isnan(values), CellFormat.TEXT.where(~missing), forms)


def _bare(tidy: pl.Series) -> pl.Series:
    """Without currency or percent signs, and with an accountant's (5) or 5- as -5."""
    signed = tidy.str.replace(r"^\((.*\d.*)\)$|^(.*\d)-$", "-${1}${2}")
    return signed.str.replace(r"^([+-]?)[$€£¥] ?", "${1}").str.replace(r" ?[%€]$", "")


def numbers_of(frame: pl.DataFrame, notation: Notation) -> tuple[Floats, Forms | None]:
    """Rows × columns: the frame's numbers and, unless they are all plain, its cells' forms."""
    if not frame.width:
        return np.empty(frame.shape), None
    texts = [at for at, dtype in enumerate(frame.dtypes) if not holds_numbers(dtype)]
    codes = numbers_among(notation.marks)
    if texts:
        values, forms = _with_texts(frame, texts, notation)
    else:
        values = (frame if set(frame.dtypes) == {pl.Float64} else frame.cast(pl.Float64)).to_numpy()
        if not codes and np.isfinite(values).all():
            return values, None
        forms = np.zeros(frame.shape, np.uint16)
    if codes:
        marked = np.isin(values, codes)
        values, forms[marked] = np.where(marked, np.nan, values), 0
    return values, forms | CellFormat.TEXT.where(np.isinf(values))


def _with_texts(frame: pl.DataFrame, texts: list[int], notation: Notation) -> tuple[Floats, Forms]:
    values, forms = np.empty(frame.shape, order="F"), np.zeros(frame.shape, np.uint16, order="F")
    columns = frame.get_columns()
    parsed = _parse(pl.concat([as_text(columns[at]) for at in texts]), notation.marks)
    values[:, texts], forms[:, texts] = (
        each.reshape(len(texts), frame.height).T for each in parsed
    )
    for at in np.setdiff1d(np.arange(frame.width), texts):
        values[:, at] = columns[at].cast(pl.Float64).to_numpy()
    points = np.array([notation.decimal_of(name) == "." for name in frame.columns])
    thousands = np.where(
        points, CellFormat.UNSURE_COMMA.of(forms), CellFormat.UNSURE_POINT.of(forms)
    )
    values[thousands] = (1000 * values[thousands]).round(6)
    return values, forms


def holds_numbers(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def has_form(form: CellFormat, values: Floats, forms: Forms | None) -> Mask:
    """For what `numbers_of` gave."""
    return np.zeros(values.shape, bool) if forms is None else form.of(forms)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String
        )
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def with_labels(cells: pl.Series, labels: Mapping[str, str] | None) -> pl.Series:
    """With value labels in place of their codes."""
    if not labels:
        return cells
    text = as_text(cells)
    codes = {cell: clean_label(cell) for cell in text.drop_nulls().unique()}
    shown = {cell: labels.get(code, code) for cell, code in codes.items()}
    return text.replace(shown) if shown else text


def labelled(frame: pl.DataFrame, labels: Mapping[str, Mapping[str, str]]) -> pl.DataFrame:
    columns = [with_labels(frame[name], labels[name]) for name in labels if name in frame.columns]
    return frame.with_columns(columns) if columns else frame


def coded_labels(cells: pl.Series) -> Coded:
    if not (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        cells = as_text(cells)
    found = cells.drop_nulls().unique()
    places: dict[str, int] = {}
    labels = map(clean_label, found.to_list())
    codes = [places.setdefault(label, len(places)) if label else -1 for label in labels]
    if not codes:
        return Coded([], np.full(len(cells), -1, np.int32))
    if cells.dtype == pl.String:  # Twice as quick as replacing.
        order = cells.cast(pl.Enum(found)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return Coded(list(places), np.array([*codes, -1], np.int32).take(order))
    coded = cells.replace_strict(found, codes, default=-1, return_dtype=pl.Int32)
    return Coded(list(places), coded.to_numpy())
