"""Turns result tables into the document's tables, in one language."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.base.messages import Rounded, Translator, catalog, printable
from discrim.report.document import Cell, Paragraph, TableBlock

LEVEL = 0.05
BODY_VARIABLES, _BODY_CELLS = 30, 300
_STRONGEST = 10
_FORMATS = {"p": ".3f", "unit": ".3f", "index": ".0f", "exact": ".7g"}
Named = TypeVar("Named")
Reported = TypeVar("Reported", bound=Outcome, covariant=True)


def number_text(value: float, style: str = "number") -> str:
    """`style` is a name, or a format such as ".4f"."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if style == "p" and value < 0.001:
        return "<0.001"
    return format(Rounded(value + 0.0), _format(abs(value), style))


def _format(size: float, style: str) -> str:
    if style == "percent":
        # 100.0% is kept for a rate that is exactly that.
        return f".{max(math.ceil(-math.log10(1 - size) - 2.3), 1) if size < 1 - 1e-12 else 1}%"
    if style == "count":
        return ".0f" if size % 1 == 0 else ".1f" if size < 1e9 else ".3e"
    if style != "number":
        return _FORMATS.get(style, style)
    if size >= 1e12 or 0 < size < 1e-4:
        return ".3e"
    return f".{3 if size >= 0.1 or not size else 2 - math.floor(math.log10(size))}f"


def percent(value: float | None) -> str:
    return number_text(value or 0.0, "percent")


def leaders(names: Sequence[Named], values: Any, style: str = "number") -> list[Named]:
    """The names with the greatest value, as it is printed; none if that singles out nothing."""
    values = np.asarray(values, float)
    if not (defined := np.flatnonzero(~np.isnan(values))).size:
        return []
    ranked = defined[np.argsort(-values[defined], kind="stable")].tolist()
    greatest = number_text(values[ranked[0]], style)
    tied = list(takewhile(lambda at: number_text(values[at], style) == greatest, ranked))
    return [] if 1 < len(tied) == len(ranked) else [names[at] for at in sorted(tied)]


@dataclass(frozen=True)
class Writer(Generic[Reported]):
    """Longer or wider tables are cut, and say so."""

    outcome: Reported
    translator: Translator
    most_rows: int = 100
    most_columns: int = 20
    most_listed: int = 20  # Of the user's rows.
    most_variables: int = 60
    shaded: bool = False  # Whether tables show their cells' shades.
    plain: bool = False  # For a terminal: no charts, and equations in the variables' own names.

    @property
    def wide(self) -> bool:
        """Whether the rule has too many variables for the body to list them."""
        return len(self.outcome.variables) > BODY_VARIABLES

    @property
    def selected(self) -> bool:
        """Whether the rule's variables were chosen from the same rows that test them."""
        return self.has("stepwise") or (self.has("importance") and "F" in self.frame("importance"))

    def say(self, key: str, /, **fields: Any) -> str:
        return printable(self.translator(f"report.{key}", **fields))

    def sentences(self, *parts: str) -> str:
        return self.say("space").join(filter(None, parts))

    def frame(self, key: str) -> pl.DataFrame:
        found = self.outcome.results[key]
        assert isinstance(found, pl.DataFrame)
        return found

    def grid(self, key: str) -> Grid:
        found = self.outcome.results[key]
        assert isinstance(found, Grid)
        return found

    def has(self, key: str) -> bool:
        return key in self.outcome.results

    def skipped(self, key: str, caption: str | None = None) -> list[Paragraph]:
        if key not in self.outcome.skipped:
            return []
        text = self.say("skipped", table=caption or self.say(key), reason=self.outcome.skipped[key])
        return [Paragraph(text, "note")]

    def sample_key(self, sample: str) -> str:
        """A saved model cannot know that rows are new to it, so they are not called held-out."""
        return "this_file" if self.outcome.summary.validation == "new" else sample

    def sample_name(self, sample: str) -> str:
        return self.say(self.sample_key(sample))

    def p(self, value: float) -> str:
        return "p < 0.001" if value < 0.001 else f"p = {number_text(value, 'p')}"

    def cell(self, value: Any, style: str = "text", shade: float = 0.0) -> Cell:
        """Styles: "text"; "word", a catalog key; or a number's, with "!" if it may be undefined."""
        if value is None or value != value:
            return Cell(
                self.say("undefined") if style.endswith("!") else "", None, style.rstrip("!")
            )
        if style in ("text", "word"):
            return Cell(self.say(value) if style == "word" else printable(str(value)))
        return Cell(number_text(value, style.rstrip("!")), value, style.rstrip("!"), shade)

    def top(self, table: pl.DataFrame, weight: pl.Expr, most: int) -> pl.DataFrame:
        """The whole table if it fits, and otherwise the rows of greatest weight."""
        if table.height <= most:
            return table
        return table.sort(weight, descending=True, nulls_last=True, maintain_order=True).head(most)

    def strongest(self, strengths: Any) -> list[int]:
        """The places of all the variables if they fit, and otherwise of the strongest few."""
        if len(strengths) <= self.most_variables:
            return list(range(len(strengths)))
        order = np.argsort(-np.nan_to_num(np.asarray(strengths, float)), kind="stable")
        return [int(at) for at in order[:_STRONGEST]]

    def table(
        self,
        key: str,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        total: tuple[int, int] = (0, 0),
        kept: str = "first",
        closing: int = 0,
        elsewhere: str = "cut_elsewhere",
        **rest: Any,
    ) -> TableBlock:
        """`total` is the full count of rows and of columns. `kept` names which rows are shown.

        The `closing` rows, such as a constant, are not counted. A long table goes in the appendix,
        unless `appendix` says otherwise.
        """
        for name, entry in (("caption", key), ("guide", f"{key}_guide")):
            if name not in rest and entry in catalog("report"):
                rest[name] = self.say(entry)
        cuts = [
            self.say(f"cut_{axis}", shown=shown, total=whole, kept=self.say(f"kept_{kept}"))
            for axis, shown, whole in (
                ("rows", len(rows) - closing, total[0]),
                ("columns", self.most_columns, total[1]),
            )
            if shown < whole
        ]
        if cuts:
            cut = self.say("semicolon").join(cuts)
            rest["subject"] = rest["caption"]
            rest["caption"] = self.say("cut_caption", caption=rest["caption"], cut=cut)
            rest["cut"] = self.say(elsewhere)
        long = (
            max(total[0], len(rows)) > BODY_VARIABLES + 1 or len(rows) * len(header) > _BODY_CELLS
        )
        rest.setdefault("appendix", long)
        rest["spans"] = list(map(printable, rest.get("spans", ())))
        return TableBlock(header=list(map(printable, header)), rows=rows, **rest)

    def records(
        self,
        key: str,
        records: Iterable[Mapping[str, Any]] | pl.DataFrame,
        styles: Mapping[str, str],
        total: int = 0,
        **rest: Any,
    ) -> TableBlock:
        """One row for each record, with the columns and styles given."""
        if isinstance(records, pl.DataFrame):
            total, records = max(total, records.height), records.head(self.most_rows).to_dicts()
        listed = list(records)
        total = max(total, len(listed) - rest.get("closing", 0))
        rows = [
            [self.cell(record.get(name), style) for name, style in styles.items()]
            for record in listed[: self.most_rows]
        ]
        header = rest.pop("header", None) or [self.say(f"col_{name}") for name in styles]
        return self.table(key, header, rows, (total, 0), **rest)

    def matrix(
        self,
        key: str,
        grid: Grid,
        layers: Mapping[str, str],
        shown: Sequence[int] | None = None,
        scales: Any = None,
        **rest: Any,
    ) -> TableBlock:
        """The `shown` rows of a grid's layers, side by side, and its constant's row.

        With `scales`, all of a row's numbers have the decimals that its scale needs.
        """
        constant = [len(grid.rows) - 1] * (bool(grid.rows) and grid.rows[-1] is None)
        if shown is None:
            shown = range(min(len(grid.rows), self.most_rows) - len(constant))
        columns = range(min(len(grid.columns), self.most_columns))
        header = [self.label(grid.column_kind, grid.columns[at]) for at in columns]
        if len(layers) > 1:
            rest["spans"] = ["", *(name for name in header for _ in layers)]
            header = [self.say(f"col_{layer}") for _ in columns for layer in layers]

        def styled(row: int, style: str) -> str:
            if scales is None or not np.isfinite(scales[row]):
                return style
            return style.replace("number", _format(scales[row], "number"))

        rows = [
            [
                Cell(self.label(grid.row_kind, grid.rows[row])),
                *(
                    self.cell(float(grid.layers[layer][row, at]), styled(row, style))
                    for at in columns
                    for layer, style in layers.items()
                ),
            ]
            for row in (*shown, *constant)
        ]
        header = [self.say(f"col_{grid.row_kind}"), *header]
        total = len(grid.rows) - len(constant), len(grid.columns)
        return self.table(key, header, rows, total, closing=len(constant), **rest)

    def label(self, kind: str, value: Any) -> str:
        if value is None:
            return self.say("constant")
        if kind == "function":
            return self.say("function", number=value)
        return self.say(f"col_{value}") if kind == "quantity" else printable(str(value))
