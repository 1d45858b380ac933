"""Numbers and labels as people write them in cells."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.core.arrays import Floats, Mask
from discrim.core.labels import Coded, clean_label
from discrim.messages import DiscrimError

MISSING = (
    *(
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "null",
        "none",
        "nil",
        "missing",
        "<na>",
        "#n/a",
        "#null!",
        "\\n",
    ),
    *(
        ".",
        "..",
        "...",
        "?",
        "-",
        "--",
        "---",
        "–",
        "—",
        "——",
        "/",
        "缺失",
        "缺失值",
        "缺",
        "空",
        "空值",
    ),
)
_GROUPED = {mark: rf"^[+-]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+" for mark in ",."}
_SPACED = r"^[+-]?\d{1,3}([ ']\d{3})+([.,]\d*)?$"


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    # A sheet's true numbers have a decimal point, whatever is typed in its text cells.
    points_are_decimal: bool = False

    def parse(self, cells: pl.Series) -> tuple[Floats, Mask]:
        """The numbers, NaN for the rest; and which cells hold text other than a missing value."""
        plain = (
            cells.cast(pl.Float64, strict=False)
            if self.decimal == "."
            else cells.cast(pl.Float64, strict=False).clear(len(cells))
        )
        values = plain.to_numpy(writable=True)
        text = np.zeros(len(cells), bool)
        odd = np.flatnonzero((plain.is_null() & cells.is_not_null()).to_numpy())
        if len(odd):
            tidy = _tidy(cells.gather(odd))
            values[odd] = self._careful(tidy)
            text[odd] = np.isnan(values[odd]) & ~tidy.str.to_lowercase().is_in(MISSING).to_numpy()
        return values, text

    def is_number(self, cell: str) -> bool:
        return bool(np.isfinite(self.parse(pl.Series([cell]))[0][0]))

    def _careful(self, tidy: pl.Series) -> Floats:
        group = "," if self.decimal == "." else "."
        cell = pl.first()
        fraction = rf"({re.escape(self.decimal)}\d*)" + (
            "" if group == "." and self.points_are_decimal else "?"
        )
        digits = (
            pl.when(cell.str.contains(_SPACED))
            .then(cell.str.replace_all("[ ']", ""))
            .when(cell.str.contains(_GROUPED[group] + fraction + "$"))
            .then(cell.str.replace_all(group, "", literal=True))
            .otherwise(cell)
            .str.replace(self.decimal, ".", literal=True)
        )
        values = (
            _bare(tidy)
            .to_frame()
            .select(digits.cast(pl.Float64, strict=False))
            .to_series()
            .to_numpy()
        )
        return np.asarray(
            values / np.where(tidy.str.contains("%", literal=True).to_numpy(), 100, 1)
        )


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)


def _bare(tidy: pl.Series) -> pl.Series:
    """Without currency or percent signs, and with an accountant's (5) or 5- as -5."""
    signed = tidy.str.replace(r"^\((.*\d.*)\)$|^(.*\d)-$", "-${1}${2}")
    return signed.str.replace(r"^([+-]?)[$€£¥] ?", "${1}").str.replace(r" ?[%€]$", "")


def find_notation(
    head: pl.DataFrame, first_row: int, decimal: str | None, delimiter: str | None
) -> Notation:
    """The decimal mark that the first rows show. `delimiter` is None for a sheet."""
    cells = _bare(_tidy(pl.concat(head.get_columns())))
    grouped = {mark: cells.str.contains(_GROUPED[mark] + "$") for mark in ",."}
    votes = {}
    for mark, other in ((",", "."), (".", ",")):
        fractional = cells.str.contains(rf"^[+-]?[\d{other} ]*{re.escape(mark)}\d+([eE][+-]?\d+)?$")
        votes[mark] = (fractional & ~grouped[mark]).sum()
    # 1,234 may be a thousand or one and a bit; so may 1.234 between semicolons.
    unsure = (grouped[","] | (grouped["."] & (delimiter == ";"))).arg_true()
    if decimal is None and len(unsure) and not any(votes.values()):
        column, row = divmod(unsure[0], head.height)
        raise DiscrimError(
            "ambiguous_decimal",
            row=first_row + row,
            column=head.columns[column],
            value=head[row, column],
        )
    decimal = decimal or ("," if votes[","] > votes["."] else ".")
    return Notation(decimal, delimiter is None and votes["."] > 0)


def numbers_of(frame: pl.DataFrame, notation: Notation) -> tuple[Floats, Mask | None]:
    """Rows × columns: the frame's numbers, and where it has text or infinity instead, if it has."""
    texts = [
        at
        for at, dtype in enumerate(frame.dtypes)
        if not (dtype.is_numeric() or dtype == pl.Boolean)
    ]
    if not frame.width:
        return np.empty(frame.shape), None
    if not texts:
        values = (
            frame.cast(pl.Float64).to_numpy()
            if set(frame.dtypes) != {pl.Float64}
            else frame.to_numpy()
        )
        return values, (np.isinf(values) if not np.isfinite(values).all() else None)
    values, stray = np.empty(frame.shape, order="F"), np.zeros(frame.shape, bool, order="F")
    columns = frame.get_columns()
    parsed, text = notation.parse(pl.concat([as_text(columns[at]) for at in texts]))
    values[:, texts], stray[:, texts] = (
        each.reshape(len(texts), frame.height).T for each in (parsed, text)
    )
    for at in np.setdiff1d(np.arange(frame.width), texts):
        values[:, at] = columns[at].cast(pl.Float64).to_numpy()
    return values, stray | np.isinf(values)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String
        )
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def coded_labels(cells: pl.Series) -> Coded:
    if not (cells.dtype.is_integer() or cells.dtype == pl.Boolean):
        cells = as_text(cells)
    found = cells.drop_nulls().unique()
    places: dict[str, int] = {}
    labels = map(clean_label, found.to_list())
    codes = [places.setdefault(label, len(places)) if label else -1 for label in labels]
    if not codes:
        return Coded([], np.full(len(cells), -1, np.int32))
    coded = cells.replace_strict(found, codes, default=-1, return_dtype=pl.Int32)
    return Coded(list(places), coded.to_numpy())
