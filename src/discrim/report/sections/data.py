"""The section on the data: the rows used and set aside, the classes, and the variables' moments."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.sections import study
from discrim.report.writer import Record, Writer, leaders, top_rows

# If variables tie for the greatest F, the finding describes this many, to stay one sentence.
_MOST_DESCRIBED_VARIABLES = 3


def data(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the counts of rows, what was set aside, the group statistics and pooled matrices."""
    yield _case_counts(writer)
    yield from study.uncounted_tests(writer)
    yield from _set_aside(writer)
    if writer.has("group_statistics"):
        grid = writer.grid("group_statistics")
        yield _class_sizes(writer, grid)
        statistics = _group_statistics(writer, grid)
        # The table of cohorts takes its place, and does not give a yes-or-no variable a mean.
        yield replace(statistics, appendix=True) if study.is_in_body(writer) else statistics
    if writer.has("pooled"):
        yield from _pooled_matrices(writer, writer.grid("pooled"))
    if writer.has("columns"):
        yield _column_roles(writer)


def _case_counts(writer: Writer[Outcome]) -> TableBlock:
    """Return SPSS's case processing summary: how many rows had each status."""
    counts = +writer.outcome.origin.counts  # Unary plus drops the statuses that no row has.
    total = counts.total()
    by_word = {f"status_{status}": count for status, count in counts.items()}
    by_word["col_total"] = total
    records = [
        {"status": word, "count": count, "share": count / max(total, 1)}
        for word, count in by_word.items()
    ]
    return writer.records(
        "cases",
        records,
        {"status": "word", "count": "count", "share": "percent"},
    )


def _set_aside(writer: Writer[Outcome]) -> Iterator[TableBlock]:
    """Yield the list of the rows and columns that were set aside, if there are any."""
    origin = writer.outcome.origin
    # In that result, the rows with no count each name one row or column of the user's.
    table = writer.frame("cases").filter(pl.col("count").is_null())
    if not table.height:
        return
    all_styles = {"status": "word", "file": "text", "row": "index", "column": "text"}
    styles = {column: style for column, style in all_styles.items() if table[column].count()}

    # For a row, "column" lists what it lacks, so more commas mean more missing values. A column
    # left out touches every row, so it comes before any of them.
    commas = pl.col("column").cast(pl.String).str.count_matches(", ", literal=True)
    priority = pl.when(pl.col("row").is_null()).then(np.inf).otherwise(commas)
    shown = top_rows(table, priority, writer.most_listed)
    yield writer.records(
        "set_aside",
        shown.with_columns(status="status_" + pl.col("status")),
        styles,
        total_rows=origin.counts["incomplete"] + origin.counts["zero_weight"] + origin.n_left_out,
        kept="gaps",
        elsewhere="cut_cases",
        appendix=True,
    )


def _column_roles(writer: Writer[Outcome]) -> TableBlock:
    """Return the table of each column's role. If it is cut short, predictors are left off."""
    table = writer.frame("columns")
    most = table.height if table.height <= writer.most_variables else writer.most_listed
    shown = top_rows(table, pl.col("role") != "predictor", most)
    return writer.records(
        "columns",
        shown.with_columns(use="column_is_" + pl.col("role"), reason="because_" + pl.col("reason")),
        {"column": "text", "use": "word", "reason": "word"},
        total_rows=table.height,
        kept="not_predictors",
        appendix=True,
    )


def _class_sizes(writer: Writer[Outcome], grid: Grid) -> TableBlock:
    """Return the table of each class's size and share, and its prior if the rule has priors."""
    # These two layers are the same in every variable's row.
    sizes = grid.layers["count"][0]
    priors = grid.layers["prior"][0]
    shown = writer.strongest(sizes)
    records: list[Record] = [
        {
            "class": writer.class_names[index],
            "count": sizes[index],
            "share": sizes[index] / sizes.sum(),
            "prior": priors[index],
        }
        for index in shown
    ]
    if len(shown) == len(sizes):
        total = {"class": writer.heading("total"), "count": sizes.sum(), "share": 1, "prior": 1}
        records.append(total)
    styles = {"class": "text", "count": "count", "share": "percent"}
    key = "class_counts"
    if not np.isnan(priors).all():
        key = "class_sizes"
        styles["prior"] = "unit"
    return writer.records(key, records, styles, total_rows=len(sizes), kept="largest")


def _group_statistics(writer: Writer[Outcome], grid: Grid) -> TableBlock:
    """Return the table of each variable's mean and deviation, in each class and in total."""
    f_values = writer.frame("univariate")["F"] if writer.has("univariate") else pl.Series()
    is_ranked = len(f_values) > 0
    layers = {
        name: np.hstack([grid.layers[name], grid.layers[f"total_{name}"][:, :1]])
        for name in ("mean", "sd")
    }
    with_total = replace(grid, columns=[*grid.columns, writer.heading("total")], layers=layers)
    return writer.matrix(
        "group_statistics",
        with_total,
        {"mean": "number", "sd": "number!"},
        shown=writer.strongest(f_values) if is_ranked else None,
        scales=layers["sd"][:, -1],  # Each variable gets the decimals of its total deviation.
        kept="F" if is_ranked else "first",
        finding=_clearest_difference(writer, grid, f_values),
    )


def _clearest_difference(writer: Writer[Outcome], grid: Grid, f_values: pl.Series) -> str:
    """Return the sentence on the variable of greatest F: where its mean is highest and lowest."""
    clauses = []
    for row in leaders(range(len(f_values)), f_values)[:_MOST_DESCRIBED_VARIABLES]:
        means = grid.layers["mean"][row]
        if high := writer.quoted(leaders(writer.class_names, means)):
            low = writer.quoted(leaders(writer.class_names, -means))
            name = grid.rows[row]
            key = "extreme_shares" if name in writer.indicators else "extremes"
            clauses.append(writer.say(key, variable=name, high=high, low=low))
    if not clauses:
        return ""
    return writer.finding("group_statistics_finding", found=writer.clauses(clauses))


def _pooled_matrices(writer: Writer[Outcome], pooled: Grid) -> Iterator[Block]:
    """Yield the pooled covariances and correlations or, if too wide, where to find them."""
    n_features = len(pooled.rows)
    if n_features < 2:
        return
    if n_features > writer.most_columns:
        yield Paragraph(writer.say("pooled_elsewhere", count=n_features), "note", appendix=True)
        return
    yield writer.matrix("covariance", pooled, {"covariance": "number"}, appendix=True)
    finding = strongest_correlation(writer, pooled)
    yield writer.matrix(
        "correlation", pooled, {"correlation": "unit!"}, finding=finding, appendix=True
    )


def strongest_correlation(writer: Writer[Outcome], matrix: Grid) -> str:
    """Return the sentence on the most correlated pair of variables, or "" if none stands out."""
    names = matrix.rows
    first, second = np.triu_indices(len(names), 1)
    magnitudes = np.abs(matrix.layers["correlation"][first, second])
    pairs = [
        writer.say("variable_pair", first=names[first[pair]], second=names[second[pair]])
        for pair in leaders(range(len(magnitudes)), magnitudes, "unit")
    ]
    if not pairs:
        return ""
    return writer.finding("correlation_finding", pairs=pairs, r=np.nanmax(magnitudes))
