"""Turns result tables into the document's tables, in one language."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import polars as pl

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.messages import Translator, catalog, printable
from discrim.report.document import Cell, Paragraph, Table

LEVEL = 0.05
Reported = TypeVar("Reported", bound=Outcome, covariant=True)


def number_text(value: float, style: str = "number") -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if style == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if style == "percent":
        # 100.0% is kept for a rate that is exactly that.
        return (
            f"{value:.1%}"
            if not 0.9995 <= value < 1 - 1e-12
            else f"{math.floor(value * 1e4) / 1e4:.2%}"
        )
    if style == "index":
        return f"{value:.0f}"
    if style == "count":
        return (
            f"{value:.0f}" if value % 1 == 0 else f"{value:.1f}" if value < 1e9 else f"{value:.3e}"
        )
    if style == "exact":
        return f"{value + 0.0:.7g}"
    if style == "unit":
        return f"{round(value, 3) + 0.0:.3f}"
    size = abs(value)
    if size >= 1e15 or 0 < size < 1e-4:
        return f"{value:.3e}"
    return f"{value + 0.0:.{3 if size >= 0.1 or not size else 2 - math.floor(math.log10(size))}f}"


def percent(value: float | None) -> str:
    return number_text(value or 0.0, "percent")


@dataclass(frozen=True)
class Writer(Generic[Reported]):
    outcome: Reported
    translator: Translator
    most_rows: int
    most_columns: int
    most_listed: int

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
        return [
            Paragraph(
                self.say(
                    "skipped", table=caption or self.say(key), reason=self.outcome.skipped[key]
                )
            )
        ]

    def sample_name(self, sample: str) -> str:
        """A saved model cannot know that rows are new to it, so they are not called held-out."""
        return self.say("this_file" if self.outcome.summary.validation == "new" else sample)

    def p(self, value: float) -> str:
        return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"

    def cell(self, value: Any, style: str = "text", shade: float = 0.0) -> Cell:
        """Styles: "text"; "word", a catalog key; or a number's, with "!" if it may be undefined."""
        if value is None or value != value:
            return Cell(
                self.say("undefined") if style.endswith("!") else "", None, style.rstrip("!")
            )
        if style in ("text", "word"):
            return Cell(self.say(value) if style == "word" else printable(str(value)))
        return Cell(number_text(value, style.rstrip("!")), value, style.rstrip("!"), shade)

    def table(
        self,
        key: str,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        total: tuple[int, int] = (0, 0),
        **rest: Any,
    ) -> Table:
        """`total` is the full count of rows and of columns, if the table was cut."""
        cuts = [
            self.say(f"cut_{axis}", shown=shown, total=whole)
            for axis, shown, whole in (
                ("rows", len(rows), total[0]),
                ("columns", self.most_columns, total[1]),
            )
            if shown < whole
        ]
        for name, entry in (("caption", key), ("guide", f"{key}_guide")):
            if name not in rest and entry in catalog("report"):
                rest[name] = self.say(entry)
        return Table(
            header=list(map(printable, header)), rows=rows, cut=self.sentences(*cuts), **rest
        )

    def records(
        self,
        key: str,
        records: Iterable[Mapping[str, Any]] | pl.DataFrame,
        styles: Mapping[str, str],
        total: int = 0,
        **rest: Any,
    ) -> Table:
        """One row for each record, with the columns and styles given."""
        if isinstance(records, pl.DataFrame):
            total, records = max(total, records.height), records.head(self.most_rows).to_dicts()
        listed = list(records)
        rows = [
            [self.cell(record.get(name), style) for name, style in styles.items()]
            for record in listed[: self.most_rows]
        ]
        header = rest.pop("header", None) or [self.say(f"col_{name}") for name in styles]
        return self.table(key, header, rows, (max(total, len(listed)), 0), **rest)

    def matrix(self, key: str, grid: Grid, layers: Mapping[str, str], **rest: Any) -> Table:
        """A grid's layers side by side, each with its style. The constant's row is always shown."""
        columns = range(min(len(grid.columns), self.most_columns))
        names = [self.label(grid.column_kind, grid.columns[at]) for at in columns]
        header = [
            self.say("layer", name=name, layer=self.say(f"col_{layer}"))
            if len(layers) > 1
            else name
            for name in names
            for layer in layers
        ]
        shown = [*range(min(len(grid.rows), self.most_rows))]
        if grid.rows and grid.rows[-1] is None:
            shown[-1] = len(grid.rows) - 1
        rows = [
            [
                Cell(self.label(grid.row_kind, grid.rows[row])),
                *(
                    self.cell(float(grid.layers[layer][row, at]), style)
                    for at in columns
                    for layer, style in layers.items()
                ),
            ]
            for row in shown
        ]
        return self.table(
            key,
            [self.say(f"col_{grid.row_kind}"), *header],
            rows,
            (len(grid.rows), len(grid.columns)),
            **rest,
        )

    def label(self, kind: str, value: Any) -> str:
        if value is None:
            return self.say("constant")
        if kind == "function":
            return self.say("function", number=value)
        return self.say(f"col_{value}") if kind == "quantity" else printable(str(value))
