"""The tools with which the sections write: sentences, numbers and tables, in one language.

A number's *style* says how it is printed. It is a format such as ".4f", or one of these names:

=========  ===========================================================================
"number"   Three decimals, or three significant digits below 0.1; extremes as 1.234e-05
"unit"     Three decimals, for a quantity of about unit size, such as a correlation
"p"        A p-value: three decimals, or "<0.001"
"percent"  A share, as a percentage with one decimal
"count"    A whole number, or one decimal if weights or repeats make it fractional
"index"    A whole number, such as a row's
"exact"    Seven significant digits, for checking by hand
=========  ===========================================================================
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, Generic, TypedDict, TypeVar, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.base.messages import Message, Rounded, Translator, catalog, printable
from discrim.core.arrays import Floats
from discrim.report import prose
from discrim.report.document import Cell, Paragraph, TableBlock
from discrim.report.rest_class import rest_names
from discrim.steps.encode import Feature

# The conventional level of significance. The catalog's sentences name it too, as 5%.
LEVEL = 0.05
# A smaller p-value is printed only as being below this, as is usual in papers.
_LEAST_PRINTED_P = 0.001

# Judgements of what a reader takes in at once. A table with more variables or cells than these
# goes in the appendix, and one that is too long even for that keeps only its strongest rows.
BODY_VARIABLES = 30
_BODY_CELLS = 300
_STRONGEST_ROWS = 10

_FIXED_FORMATS = {"p": ".3f", "unit": ".3f", "index": ".0f", "exact": ".7g"}
# The kinds of a grid's axis along which the classes lie.
_CLASS_AXES = ("class", "actual", "predicted")

Name = TypeVar("Name")
OutcomeT = TypeVar("OutcomeT", bound=Outcome, covariant=True)
Record = Mapping[str, Any]  # One row of a result table, by column.


def number_text(value: float, style: str = "number") -> str:
    """Return a number in one of this module's styles, with halves rounded away from zero."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if style == "p" and value < _LEAST_PRINTED_P:
        return f"<{_LEAST_PRINTED_P}"
    # Adding 0.0 turns −0.0 into 0.0.
    return format(Rounded(value + 0.0), _format_of(abs(value), style))


def _format_of(magnitude: float, style: str) -> str:
    """Return the format that a style gives to a number of this absolute value."""
    if style == "percent":
        return f".{_percent_decimals(magnitude)}%"
    if style == "count":
        if magnitude % 1 == 0:
            return ".0f"
        return ".1f" if magnitude < 1e9 else ".3e"
    if style != "number":
        return _FIXED_FORMATS.get(style, style)
    if magnitude >= 1e12 or 0 < magnitude < 1e-4:
        return ".3e"
    if magnitude >= 0.1 or magnitude == 0:
        return ".3f"
    return f".{2 - math.floor(math.log10(magnitude))}f"


def _percent_decimals(share: float) -> int:
    """Return one decimal, or as many as keep a share below 1 from being printed as 100%."""
    if share < 1 - 1e-12:
        # Of the 2.3, 2 is for the factor of 100, and 0.3 ≈ log10(2) for rounding up from a half.
        return max(math.ceil(-math.log10(1 - share) - 2.3), 1)
    return 1


def percent(value: float | None) -> str:
    """Return a share as a percentage. None counts as 0."""
    return number_text(value or 0.0, "percent")


def rounded_percentage(share: float) -> float:
    """Return the figure that `percent` prints for a share: 57.3 for 0.5725."""
    return float(format(Rounded(100 * share), f".{_percent_decimals(share)}f"))


def count_text(total_weight: float) -> str:
    """Return a sum of weights as a count, which is whole if only rounding error says otherwise."""
    return number_text(round(total_weight, 6), "count")


def p_text(p_value: float) -> str:
    """Return a p-value as a sentence gives it: "p = 0.012" or "p < 0.001"."""
    if p_value < _LEAST_PRINTED_P:
        return f"p < {_LEAST_PRINTED_P}"
    return f"p = {number_text(p_value, 'p')}"


def leaders(names: Sequence[Name], values: ArrayLike, style: str = "number") -> list[Name]:
    """Return the names that have the greatest value, in their own order.

    Values tie if they look the same when printed in `style`, since the reader can see no more.
    NaN is passed over. If all of several values tie, nothing stands out, and the list is empty.
    """
    numbers = np.asarray(values, float)
    defined = np.flatnonzero(~np.isnan(numbers))
    if not defined.size:
        return []
    ranked = defined[np.argsort(-numbers[defined], kind="stable")].tolist()
    greatest = number_text(numbers[ranked[0]], style)
    tied = []
    for index in ranked:
        if number_text(numbers[index], style) != greatest:
            break
        tied.append(index)
    if 1 < len(tied) == len(ranked):
        return []
    return [names[index] for index in sorted(tied)]


def top_rows(table: pl.DataFrame, priority: pl.Expr, most: int) -> pl.DataFrame:
    """Return the whole table if it has at most `most` rows, or else those of highest priority."""
    if table.height <= most:
        return table
    return table.sort(priority, descending=True, nulls_last=True, maintain_order=True).head(most)


def default_styles(table: pl.DataFrame) -> dict[str, str]:
    """Return a plain style for each column of a table, by its type. "class" holds classes."""
    styles = {}
    for column, dtype in table.schema.items():
        if dtype.is_float():
            styles[column] = "number"
        elif dtype.is_integer():
            styles[column] = "index"
        elif column == "class":
            styles[column] = "class"
        else:
            styles[column] = "text"
    return styles


class TableOptions(TypedDict, total=False):
    """What a section may say about a table, beyond its cells. See also `TableBlock`."""

    caption: str  # By default the catalog's entry under the table's key, or else the key itself.
    guide: str  # By default the catalog's entry "<key>_guide", if there is one.
    finding: str  # From `Writer.finding`.
    stub: int
    spans: Sequence[str]
    brief: bool
    appendix: bool  # By default, whether the table is long.
    # The next two matter only if the table is cut short.
    kept: str  # Which rows it shows, as the catalog's entry "kept_<kept>" says. By default "first".
    elsewhere: str  # The catalog's entry that says where the rest is. By default, in Excel.


@dataclass(frozen=True)
class Writer(Generic[OutcomeT]):
    """Reads the results of one outcome, and writes them in one language for one format.

    The limits say what the format has room for. A longer or wider table is cut, and says so.
    """

    outcome: OutcomeT
    translator: Translator
    most_rows: int = 100  # Of any table.
    most_columns: int = 20  # Of a matrix.
    most_listed: int = 20  # Of the user's own rows, in a list of them.
    most_variables: int = 60  # In a table that has a row for each variable or class.
    shaded: bool = False  # Whether tables show their cells' shades.
    plain: bool = False  # For a terminal: no charts, and equations in the variables' own names.
    gives_command: bool = True  # Whether the method ends with the command that repeats the run.

    # The results

    def has(self, key: str) -> bool:
        """Return whether the outcome has this result table."""
        return key in self.outcome.results

    def frame(self, key: str) -> pl.DataFrame:
        """Return a result table that is a frame."""
        table = self.outcome.results[key]
        assert isinstance(table, pl.DataFrame)
        return table

    def grid(self, key: str) -> Grid:
        """Return a result table that is a grid of matrices."""
        table = self.outcome.results[key]
        assert isinstance(table, Grid)
        return table

    @property
    def wide(self) -> bool:
        """Whether the rule has too many variables for the body to list them."""
        return len(self.outcome.variables) > BODY_VARIABLES

    @property
    def selected(self) -> bool:
        """Whether the rule's variables were chosen from the same rows that test them."""
        ranked_by_f = self.has("importance") and "F" in self.frame("importance")
        return self.has("stepwise") or ranked_by_f

    @property
    def on_components(self) -> bool:
        """Whether the rule's variables are principal components, which the results define."""
        return self.has("pca_loadings")

    @property
    def cross_validated(self) -> bool:
        """Whether the model was fitted anew in several folds, and not only to one training part."""
        summary = self.outcome.summary
        return summary.validation in ("loo", "kfold") or summary.repeats > 1

    @cached_property
    def indicators(self) -> dict[str, Feature]:
        """The dummy variables, by their names, such as "colour=red"."""
        encoding = self.outcome.model.encoding if self.outcome.predictions else None
        features = encoding.features if encoding else ()
        return {feature.name: feature for feature in features if feature.level is not None}

    def strongest(self, strengths: ArrayLike) -> list[int]:
        """Return the indices of the rows to show: all if they fit, or else the strongest few."""
        values = np.asarray(strengths, float)
        if len(values) <= self.most_variables:
            return list(range(len(values)))
        order = np.argsort(-np.nan_to_num(values), kind="stable")
        return [int(index) for index in order[:_STRONGEST_ROWS]]

    # Sentences

    def say(self, key: str, /, **fields: Any) -> str:
        """Return an entry of the report's catalog, with its fields filled."""
        return prose.from_catalog(self.translator, f"report.{key}", fields)

    def finding(self, key: str, /, **fields: Any) -> str:
        """Return a sentence on what a table or chart shows, in a form that can take a citation."""
        return prose.finding_from_catalog(self.translator, f"report.{key}", fields)

    def message(self, message: Message) -> str:
        """Return the text of a notice, a reason or another message from the analysis."""
        return prose.from_catalog(self.translator, message.code, self._fields_to_print(message))

    def sentences(self, *parts: str) -> str:
        """Return several sentences as one text, leaving out any that is empty."""
        passages = [passage for part in parts for passage in prose.passages_of(part)]
        return prose.joined(self.translator, passages)

    def clauses(self, parts: Iterable[str]) -> str:
        """Return the parts with semicolons between them."""
        return self.say("semicolon").join(parts)

    def notice(self, message: Message) -> Paragraph:
        """Return a notice as a paragraph, which even the terminal's short report shows."""
        return Paragraph(self.message(message), "notice", brief=True)

    def skipped(
        self, key: str, caption: str | None = None, *, brief: bool = False, appendix: bool = False
    ) -> list[Paragraph]:
        """Return a note on why the data could not support a table, or nothing if they could."""
        if key not in self.outcome.skipped:
            return []
        text = self.sentences(
            self.say("skipped", table=caption or self.say(key)),
            self.message(self.outcome.skipped[key]),
        )
        return [Paragraph(text, "note", brief, appendix)]

    # Names

    def class_name(self, label: object) -> str:
        """Return the name under which a class is printed, or "" for no class.

        That is its label, except for the class that stands for the rest, which is translated.
        A label in a column of predictions may be a number, if the user's classes are.
        """
        if label is None:
            return ""
        return self._translated_labels.get(str(label), str(label))

    @cached_property
    def class_names(self) -> list[str]:
        """The printed name of each class, in the order of `outcome.classes`."""
        return [self.class_name(label) for label in self.outcome.classes]

    @cached_property
    def _translated_labels(self) -> dict[str, str]:
        return rest_names(self.outcome, self.translator)

    def _fields_to_print(self, message: Message) -> dict[str, Any]:
        """Return a message's fields, with each class under its printed name.

        A message gives one class as `label`. It lists several as `classes`, where each item is
        a label or a message of its own. Elsewhere `classes` is their number.
        """
        fields = dict(message.fields)
        if "label" in fields:
            fields["label"] = self.class_name(fields["label"])
        if isinstance(fields.get("classes"), list | tuple):
            fields["classes"] = [
                self.message(item) if isinstance(item, Message) else self.class_name(item)
                for item in fields["classes"]
            ]
        return fields

    def quoted(self, names: Iterable[str]) -> list[str]:
        """Return each name in quotation marks, for a sentence that may list several."""
        return [self.say("quoted", name=name) for name in names]

    def _sample_key(self, sample: str) -> str:
        """Return the catalog's key for the kind of a sample, which is a key of `metrics`."""
        if self.outcome.summary.validation == "new":
            return "this_file"  # A saved model cannot know that the rows are new to it.
        if sample == "training":
            return "training"
        scheme = self.outcome.cross_validation
        if sample == "cross_validated" and scheme is not None:
            return "inner_holdout" if scheme.validation == "holdout" else "cross_validated"
        return "cross_validated" if self.cross_validated else "test_sample"

    def sample_name(self, sample: str) -> str:
        """Return what a caption calls a sample, which is a key of the outcome's `metrics`."""
        key = self._sample_key(sample)
        return self.test_name(sample) if key == "test_sample" else self.say(key)

    def where(self, sample: str) -> str:
        """Return the words that open a sentence on a sample, such as "In cross-validation"."""
        key = self._sample_key(sample)
        if key == "test_sample" and len(self.outcome.test_files) > 1:
            return self.say("where_named_test", sample=self.test_name(sample))
        return self.say(f"where_{key}")

    def test_name(self, sample: str) -> str:
        """Return what a sample of test rows is called: one of several goes by its file's name."""
        files = self.outcome.test_files
        if len(files) < 2:
            return self.say("test_sample")
        paths = [PurePath(name) for name in files.values()]
        stems = [path.stem for path in paths]
        number = list(files).index(sample)
        if len(set(stems)) < len(stems) or not all(path.suffix for path in paths):
            return self.say("numbered_test", number=number + 1)  # Such as data frames.
        return printable(stems[number])

    def heading(self, column: str) -> str:
        """Return the catalog's heading for a result's column, or else the column's own name."""
        if f"col_{column}" in catalog("report"):
            return self.say(f"col_{column}")
        return printable(column)

    def label(self, kind: str, value: Any) -> str:
        """Return the name of a row or column of a grid, on an axis of this kind.

        None stands for a function's constant.
        """
        if value is None:
            return self.say("constant")
        if kind == "function":
            return self.say("function", number=value)
        if kind == "component":
            return f"PC{value}"
        if kind == "quantity":
            return self.heading(value)
        if kind in _CLASS_AXES:
            value = self.class_name(value)
        return printable(str(value))

    # Tables

    def cell(self, value: Any, style: str = "text", shade: float = 0.0) -> Cell:
        """Return the cell for a value.

        `style` is a number's style; or "text"; or "class", for a class's label; or "word", for a
        key of the report's catalog. A missing value leaves the cell empty, unless the style ends
        with "!", when it reads "undefined".
        """
        if style == "class":
            return Cell(printable(self.class_name(value)))
        may_be_undefined = style.endswith("!")
        style = style.removesuffix("!")
        if value is None or value != value:  # Only NaN differs from itself.
            return Cell(
                self.translator("report.undefined") if may_be_undefined else "", None, style
            )
        if style == "word":
            return Cell(self.translator(f"report.{value}"))
        if style == "text":
            return Cell(printable(str(value)))
        return Cell(number_text(value, style), value, style, shade)

    def estimate(
        self, value: float | None, low: float | None, high: float | None, style: str
    ) -> Cell:
        """Return the cell for a number with its limits, if it has any: 78.6% (73.5–82.9)."""
        if value is None or low is None or high is None or math.isnan(value + low + high):
            return self.cell(value, f"{style}!")
        # A dash between the limits could be read as a minus sign.
        between = ", " if low < 0 or style.endswith("f") else "–"
        limits = between.join(number_text(limit, style).removesuffix("%") for limit in (low, high))
        return Cell(f"{number_text(value, style)} ({limits})", style="range")

    def table(
        self,
        key: str,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        *,
        total_rows: int = 0,
        total_columns: int = 0,
        closing_rows: int = 0,
        **options: Unpack[TableOptions],
    ) -> TableBlock:
        """Return a table of ready-made cells, whose caption says so if it was cut short.

        Parameters
        ----------
        key : str
            The table's name in the report's catalog.
        header : sequence of str
        rows : sequence of sequences of Cell
            Those that are shown.
        total_rows, total_columns : int, optional
            How many there would be if none had been left off.
        closing_rows : int, optional
            How many of the last rows, such as a constant or a mean, are not counted as shown.
        **options
            See `TableOptions`.
        """
        caption = options["caption"] if "caption" in options else self._entry(key) or key
        guide = options["guide"] if "guide" in options else self._entry(f"{key}_guide")

        cuts = []
        shown_rows = len(rows) - closing_rows
        if shown_rows < total_rows:
            kept = self.say(f"kept_{options.get('kept', 'first')}")
            cuts.append(self.say("cut_rows", shown=shown_rows, total=total_rows, kept=kept))
        if self.most_columns < total_columns:
            cuts.append(self.say("cut_columns", shown=self.most_columns, total=total_columns))
        subject = ""
        elsewhere = ""
        if cuts:
            subject = caption
            caption = self.say("cut_caption", caption=caption, cut=self.clauses(cuts))
            elsewhere = self.say(options.get("elsewhere", "cut_elsewhere"))

        # One row more than the variables, for a constant.
        has_many_rows = max(total_rows, len(rows)) > BODY_VARIABLES + 1
        has_many_cells = len(rows) * len(header) > _BODY_CELLS
        return TableBlock(
            caption=caption,
            header=[printable(heading) for heading in header],
            rows=rows,
            guide=guide,
            finding=options.get("finding", ""),
            cut=elsewhere,
            stub=options.get("stub", 1),
            spans=[printable(span) for span in options.get("spans", ())],
            brief=options.get("brief", False),
            appendix=options.get("appendix", has_many_rows or has_many_cells),
            subject=subject,
            key=key,
        )

    def _entry(self, key: str) -> str:
        """Return an entry of the report's catalog, or "" if it has none under this key."""
        return self.say(key) if key in catalog("report") else ""

    def records(
        self,
        key: str,
        records: Sequence[Record] | pl.DataFrame,
        styles: Mapping[str, str],
        *,
        header: Sequence[str] = (),
        total_rows: int = 0,
        closing_rows: int = 0,
        **options: Unpack[TableOptions],
    ) -> TableBlock:
        """Return a table with a row for each record, up to `most_rows`.

        `styles` names the columns to show, in order, each with a style that `cell` takes.
        `header` is by default their `heading`. The other arguments are those of `table`.
        """
        total_rows = max(total_rows, len(records) - closing_rows)
        if isinstance(records, pl.DataFrame):
            records = records.head(self.most_rows).to_dicts()
        rows = [
            [self.cell(record.get(column), style) for column, style in styles.items()]
            for record in records[: self.most_rows]
        ]
        header = header or [self.heading(column) for column in styles]
        return self.table(
            key, header, rows, total_rows=total_rows, closing_rows=closing_rows, **options
        )

    def matrix(
        self,
        key: str,
        grid: Grid,
        layers: Mapping[str, str],
        *,
        shown: Sequence[int] | None = None,
        scales: Floats | None = None,
        **options: Unpack[TableOptions],
    ) -> TableBlock:
        """Return a table of a grid's layers, side by side under each of its columns.

        Parameters
        ----------
        key : str
            The table's name in the report's catalog.
        grid : Grid
            If its last row is labelled None, that is a constant, and is always shown.
        layers : mapping
            The layers to show, each with its style.
        shown : sequence of int, optional
            The other rows to show, in order. By default the first that fit.
        scales : ndarray of shape (n_rows,), optional
            If given, all the numbers of style "number" in a row get the format of its scale.
        **options
            See `TableOptions`.
        """
        has_constant = bool(grid.rows) and grid.rows[-1] is None
        constant_rows = [len(grid.rows) - 1] if has_constant else []
        if shown is None:
            shown = range(min(len(grid.rows), self.most_rows) - len(constant_rows))
        n_columns = min(len(grid.columns), self.most_columns)

        rows = []
        for row in (*shown, *constant_rows):
            styles = layers if scales is None else _at_scale(layers, scales[row])
            cells = [Cell(self.label(grid.row_kind, grid.rows[row]))]
            for column in range(n_columns):
                for layer, style in styles.items():
                    cells.append(self.cell(float(grid.layers[layer][row, column]), style))
            rows.append(cells)

        header = [self.label(grid.column_kind, name) for name in grid.columns[:n_columns]]
        if len(layers) > 1:
            # The columns' names move up, to stand over the layers' names.
            options["spans"] = ["", *(name for name in header for _ in layers)]
            header = [self.heading(layer) for layer in layers] * n_columns
        return self.table(
            key,
            [self.heading(grid.row_kind), *header],
            rows,
            total_rows=len(grid.rows) - len(constant_rows),
            total_columns=len(grid.columns),
            closing_rows=len(constant_rows),
            **options,
        )

    def predicted_class_spans(self) -> list[str]:
        """Return the upper headings of a `matrix` of actual classes against predicted ones."""
        n_columns = min(len(self.outcome.classes), self.most_columns)
        return [""] + [self.say("predicted_class")] * n_columns


def _at_scale(styles: Mapping[str, str], scale: float) -> Mapping[str, str]:
    """Return the styles, with "number" fixed to the format that a number of this size would get."""
    if not np.isfinite(scale):
        return styles
    fixed = _format_of(scale, "number")
    replacements = {"number": fixed, "number!": f"{fixed}!"}
    return {layer: replacements.get(style, style) for layer, style in styles.items()}
