"""The report's significance tests and its stepwise selection."""

from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, Paragraph
from discrim.report.writer import LEVEL, Writer, number_text

_F_TEST = {"F": "number!", "df1": "count", "df2": "count", "p_value": "p!"}


def tests(writer: Writer[Analysis]) -> Iterator[Block]:
    say = writer.say
    if writer.has("univariate"):
        table = writer.frame("univariate")
        finding = say(
            "univariate_finding", count=(table["p_value"] < LEVEL).sum(), total=table.height
        )
        if table.height > writer.most_rows:
            table = table.sort("F", descending=True, nulls_last=True)
        yield writer.records(
            "univariate",
            table,
            {"variable": "text", "wilks": "number!", **_F_TEST},
            finding=finding,
        )
    if writer.has("stepwise") and writer.has("manova"):
        yield Paragraph(say("descriptive"), "notice")
    if writer.has("manova"):
        table = writer.frame("manova")
        finding = _verdict(writer, "manova", table["p_value"][0])
        yield writer.records(
            "manova",
            _worded(table, "test"),
            {"test": "word", "statistic": "number", **_F_TEST},
            finding=finding,
        )
    yield from writer.skipped("manova")
    if writer.has("box_m"):
        table = writer.frame("box_m")
        determinants = writer.frame("log_determinants").with_columns(
            pl.col("class").fill_null(say("pooled_within"))
        )
        yield writer.records(
            "log_determinants", determinants, {"class": "text", "log_det": "number"}
        )
        styles = {"M": "number", "chi2": "number", "df": "count", "p_value_chi2": "p", **_F_TEST}
        yield writer.records(
            "box_m", table, styles, finding=_verdict(writer, "box_m", table["p_value"][0]), stub=0
        )
    yield from writer.skipped("box_m")
    if writer.has("normality"):
        table = writer.frame("normality")
        finding = _verdict(writer, "normality", writer.outcome.normality_p_value or 0.0)
        if writer.outcome.sampled:
            finding = writer.sentences(
                finding,
                say("normality_sample", rows=table["rows"][0], seed=writer.outcome.request.seed),
            )
        styles = {
            "test": "word",
            "statistic": "number",
            "chi2": "number",
            "df": "count",
            "z": "number",
            "p_value": "p",
        }
        yield writer.records("normality", _worded(table, "test"), styles, finding=finding)
    yield from writer.skipped("normality")
    if writer.has("pairwise"):
        table = writer.frame("pairwise")
        closest = table.sort("d2").row(0, named=True)
        finding = say(
            "pairwise_finding",
            first=closest["first"],
            second=closest["second"],
            d2=number_text(closest["d2"]),
            p=writer.p(closest["p_value"]),
        )
        yield writer.records(
            "pairwise",
            table,
            {"first": "text", "second": "text", "d2": "number", **_F_TEST},
            finding=finding,
            stub=2,
        )
    yield from writer.skipped("pairwise")


def _worded(table: pl.DataFrame, column: str) -> pl.DataFrame:
    return table.with_columns((f"{column}_" + pl.col(column)).alias(column))


def _verdict(writer: Writer[Analysis], key: str, p_value: float) -> str:
    return writer.say(f"{key}_{'rejects' if p_value < LEVEL else 'retains'}", p=writer.p(p_value))


def selection(writer: Writer[Analysis]) -> Iterator[Block]:
    if not writer.has("stepwise"):
        return
    steps = writer.frame("stepwise")
    styles = {
        "step": "index",
        "action": "word",
        "variable": "text",
        "tolerance": "unit",
        **_F_TEST,
        "wilks": "number",
    }
    finding = writer.say(
        "stepwise_finding",
        count=writer.outcome.summary.variables,
        total=len(writer.outcome.origin.predictors),
        rule=writer.outcome.criterion,
    )
    yield writer.records(
        "stepwise", _worded(steps, "action"), styles, finding=finding, stub=3, brief=True
    )
