"""The report's account of the rows, the classes and the variables' means."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from discrim.analysis.results import Outcome
from discrim.analysis.tables.grid import Grid
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.writer import Writer, leaders, number_text


def data(writer: Writer[Outcome]) -> Iterator[Block]:
    counts = +writer.outcome.origin.counts
    total = counts.total()
    statuses = [(f"status_{status}", count) for status, count in counts.items()]
    records = [
        {"status": status, "count": count, "share": count / max(total, 1)}
        for status, count in [*statuses, ("col_total", total)]
    ]
    key = "cases_finding_all" if counts["used"] == total else "cases_finding"
    yield writer.records(
        "cases",
        records,
        {"status": "word", "count": "count", "share": "percent"},
        finding=writer.say(key, used=counts["used"], total=total),
    )
    yield from _set_aside(writer)
    if writer.has("group_statistics"):
        grid = writer.grid("group_statistics")
        yield _class_sizes(writer, grid)
        yield _group_statistics(writer, grid)
    if writer.has("pooled") and len((pooled := writer.grid("pooled")).rows) > 1:
        yield from _pooled(writer, pooled)


def _set_aside(writer: Writer[Outcome]) -> Iterator[TableBlock]:
    origin = writer.outcome.origin
    if not (aside := writer.frame("cases").filter(pl.col("count").is_null())).height:
        return
    styles = {"status": "word", "file": "text", "row": "index", "column": "text"}
    styles = {name: style for name, style in styles.items() if aside[name].count()}
    # A column left out touches every row, so it comes before any of them.
    gaps = pl.col("column").cast(pl.String).str.count_matches(", ", literal=True)
    weight = pl.when(pl.col("row").is_null()).then(np.inf).otherwise(gaps)
    shown = writer.top(aside, weight, writer.most_listed)
    yield writer.records(
        "set_aside",
        shown.with_columns(status="status_" + pl.col("status")),
        styles,
        origin.counts["incomplete"] + origin.counts["zero_weight"] + origin.left_out,
        kept="gaps",
        elsewhere="cut_cases",
        appendix=True,
    )


def _class_sizes(writer: Writer[Outcome], grid: Grid) -> TableBlock:
    say, sizes, priors = writer.say, grid.layers["count"][0], grid.layers["prior"][0]
    shown = writer.strongest(sizes)
    records = [
        {
            "class": grid.columns[at],
            "count": sizes[at],
            "share": sizes[at] / sizes.sum(),
            "prior": priors[at],
        }
        for at in shown
    ]
    if len(shown) == len(sizes):
        records.append({"class": say("col_total"), "count": sizes.sum(), "share": 1, "prior": 1})
    styles = {"class": "text", "count": "count", "share": "percent"}
    least, most = (number_text(size, "count") for size in (sizes.min(), sizes.max()))
    return writer.records(
        "class_sizes",
        records,
        styles | ({} if np.isnan(priors).all() else {"prior": "unit"}),
        len(sizes),
        kept="largest",
        finding=say("class_sizes_equal", size=most)
        if least == most
        else say("class_sizes_finding", least=least, most=most),
    )


def _group_statistics(writer: Writer[Outcome], grid: Grid) -> TableBlock:
    F = writer.frame("univariate")["F"] if writer.has("univariate") else pl.Series()
    findings = []
    for at in leaders(range(len(F)), F)[:3]:
        means = grid.layers["mean"][at]
        if high := leaders(grid.columns, means):
            low = leaders(grid.columns, -means)
            findings.append(writer.say("extremes", variable=grid.rows[at], high=high, low=low))
    finding = writer.say("group_statistics_finding", found=writer.say("semicolon").join(findings))
    layers = {
        name: np.hstack([grid.layers[name], grid.layers[f"total_{name}"][:, :1]])
        for name in ("mean", "sd")
    }
    return writer.matrix(
        "group_statistics",
        replace(grid, columns=[*grid.columns, writer.say("col_total")], layers=layers),
        {"mean": "number", "sd": "number!"},
        writer.strongest(F) if len(F) else None,
        layers["sd"][:, -1],
        kept="F" if len(F) else "first",
        finding=finding * bool(findings),
    )


def _pooled(writer: Writer[Outcome], pooled: Grid) -> Iterator[Block]:
    if len(pooled.rows) > writer.most_columns:
        text = writer.say("pooled_elsewhere", count=len(pooled.rows))
        yield Paragraph(text, "note", appendix=True)
        return
    first, second = np.triu_indices(len(pooled.rows), 1)
    strengths = np.abs(pooled.layers["correlation"][first, second])
    pairs = [
        writer.say("variable_pair", first=pooled.rows[first[at]], second=pooled.rows[second[at]])
        for at in leaders(range(len(strengths)), strengths, "unit")
    ]
    finding = pairs and writer.say("correlation_finding", pairs=pairs, r=np.nanmax(strengths))
    yield writer.matrix("covariance", pooled, {"covariance": "number"}, appendix=True)
    yield writer.matrix(
        "correlation", pooled, {"correlation": "unit!"}, finding=finding or "", appendix=True
    )
