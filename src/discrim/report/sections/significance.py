"""The report's significance tests and its stepwise selection."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.writer import LEVEL, Writer, leaders, number_text

_F_TEST = {"F": "number!", "df1": "count", "df2": "count", "p_value": "p!"}
_MOST_NAMED = 8


def tests(writer: Writer[Analysis]) -> Iterator[Block]:
    if writer.has("univariate"):
        yield _univariate(writer)
    if writer.has("manova"):
        table = writer.frame("manova")
        yield writer.records(
            "manova",
            _worded(table, "test"),
            {"test": "word", "statistic": "number", **_F_TEST},
            guide=_guide(writer, "manova"),
            finding=_verdict(writer, "manova", table["p_value"][0]),
            appendix=True,
        )
    if writer.has("box_m"):
        yield from _box_m(writer)
    if writer.has("normality"):
        yield _normality(writer)
    if writer.has("pairwise"):
        yield _pairwise(writer)
    by_reason = defaultdict(list)
    for key in ("manova", "box_m", "normality", "pairwise"):
        if key in writer.outcome.skipped:
            by_reason[writer.translator.say(writer.outcome.skipped[key])].append(writer.say(key))
    for reason, tables in by_reason.items():
        yield Paragraph(writer.say("skipped", table=tables, reason=reason), "note", appendix=True)


def _guide(writer: Writer[Analysis], key: str) -> str:
    return writer.sentences(writer.say(f"{key}_guide"), writer.say("descriptive") * writer.selected)


def _univariate(writer: Writer[Analysis]) -> TableBlock:
    table = writer.frame("univariate")
    named = table.filter(pl.col("p_value") < LEVEL).sort("F", descending=True)["variable"].to_list()
    key = "none" if not named else "all" if len(named) == table.height > 1 else "some"
    finding = writer.say(
        "univariate_many" if key == "some" and len(named) > _MOST_NAMED else f"univariate_{key}",
        variables=named,
        count=len(named),
        total=table.height,
    )
    return writer.records(
        "univariate",
        table[writer.strongest(table["F"])],
        {"variable": "text", "wilks": "number!", **_F_TEST},
        table.height,
        kept="F",
        finding=finding,
    )


def _box_m(writer: Writer[Analysis]) -> Iterator[TableBlock]:
    table, say = writer.frame("box_m"), writer.say
    styles = {"M": "number", **_F_TEST, "chi2": "number", "df": "count", "p_value_chi2": "p"}
    yield writer.records(
        "box_m",
        table,
        styles,
        header=[say(f"col_{name.removesuffix('_chi2')}") for name in styles],
        spans=["", *[say("by_F")] * 4, *[say("by_chi2")] * 3],
        finding=_verdict(writer, "box_m", table["p_value"][0]),
        stub=0,
    )
    named = pl.col("class").fill_null(say("pooled_within"))
    yield writer.records(
        "log_determinants",
        writer.frame("log_determinants").with_columns(named),
        {"class": "text", "log_det": "number"},
        appendix=True,
    )


def _normality(writer: Writer[Analysis]) -> TableBlock:
    outcome, table = writer.outcome, writer.frame("normality")
    sample = writer.say("normality_sample", rows=table["rows"][0], seed=outcome.request.seed)
    styles = {"test": "word", "statistic": "number", "chi2": "number", "df": "count"}
    return writer.records(
        "normality",
        _worded(table, "test"),
        styles | {"z": "number", "p_value": "p"},
        guide=writer.sentences(writer.say("normality_guide"), sample * outcome.sampled),
        finding=_verdict(writer, "normality", outcome.normality_p_value or 0.0),
        appendix=True,
    )


def _pairwise(writer: Writer[Analysis]) -> TableBlock:
    table = writer.frame("pairwise")
    closest = table[leaders(range(table.height), -table["d2"]) or [0]].to_dicts()
    alike = len(closest) == 1 and number_text(closest[0]["d2"]) == number_text(max(table["d2"]))
    finding = writer.say(
        "pairwise_alike" if alike else "pairwise_finding",
        pairs=[writer.say("class_pair", **each) for each in closest],
        d2=number_text(closest[0]["d2"]),
    )
    return writer.records(
        "pairwise",
        writer.top(table, -pl.col("d2"), writer.most_variables // 2),
        {"first": "text", "second": "text", "d2": "number", **_F_TEST},
        table.height,
        kept="closest",
        guide=_guide(writer, "pairwise"),
        finding=finding,
        stub=2,
        appendix=True,
    )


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
    )
    guide = writer.sentences(
        writer.say("stepwise_limits", rule=writer.outcome.criterion), writer.say("stepwise_guide")
    )
    yield writer.records(
        "stepwise",
        _worded(steps, "action"),
        styles,
        guide=guide,
        finding=finding,
        stub=3,
        brief=True,
    )
