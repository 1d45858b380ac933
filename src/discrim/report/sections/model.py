"""The report's account of what a method or step chose, found or left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from discrim.analysis.results import Outcome
from discrim.base.messages import printable
from discrim.report.document import Block, Paragraph
from discrim.report.sections.listings import WHEREABOUTS
from discrim.report.sections.method import command, setting
from discrim.report.writer import Writer

_STYLES = {
    "subclasses": {"class": "text", "subclass": "index", "count": "count", "share": "percent"},
    "pls": {"component": "index", "r2x": "unit", "r2y": "unit", "q2": "unit"},
    "pca": {
        "component": "index",
        "eigenvalue": "number",
        "share": "percent",
        "cumulative": "percent",
    },
}
_BODY_OUTLIERS = 10


def model(writer: Writer[Outcome]) -> Iterator[Block]:
    if writer.has("candidates"):
        yield from _candidates(writer)
    for key, styles in _STYLES.items():
        if writer.has(key):
            table = writer.frame(key)
            yield writer.records(key, table, styles, finding=_finding(writer, key, table))
    if writer.has("pls") and any(step.reduces for step in writer.outcome.model.recipe.steps):
        yield Paragraph(writer.say("q2_after_selection"), "notice", True)
    if writer.has("outliers"):
        table = writer.frame("outliers")
        styles = {name: style for name, style in WHEREABOUTS.items() if name in table.columns}
        yield writer.records(
            "outliers",
            table.head(writer.most_listed),
            styles | {"actual": "text", "ratio": "number", "variable": "text"},
            table.height,
            stub=len(styles),
            kept="atypical",
            finding=writer.say("outliers_finding", count=table.height),
            brief=True,
            appendix=table.height > _BODY_OUTLIERS,
        )


def _finding(writer: Writer[Outcome], key: str, table: pl.DataFrame) -> str:
    """The last row has the count of components, and their cumulative shares."""
    if key != "subclasses":
        return writer.say(f"{key}_finding", **table.row(-1, named=True))
    counts = table["class"].value_counts()["count"]
    key = "subclasses_alike" if counts.n_unique() == 1 else "subclasses_finding"
    return writer.say(key, least=counts.min(), most=counts.max())


def analyze_command(outcome: Outcome, options: Mapping[str, Any]) -> Paragraph:
    """The `analyze` command with the outcome's options, and these in place of its method."""
    line = command(replace(outcome, options={**outcome.options, **options}))
    return Paragraph(printable(line.replace(outcome.kind, "analyze", 1)), "code", True)


def _candidates(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, table = writer.outcome, writer.frame("candidates")
    options = [
        {name: value for name, value in each.items() if value is not None}
        for each in table.drop("accuracy", "loss", "chosen").to_dicts()
    ]
    records = [
        each
        | {
            "method": writer.say(f"contender_{each['method']}") + " *" * each["chosen"],
            "options": writer.say("semicolon").join(
                setting(writer, name, value) for name, value in list(own.items())[1:]
            ),
        }
        for each, own in zip(table.to_dicts(), options, strict=True)
    ]
    at, brief = table["chosen"].arg_true()[0], outcome.kind == "analyze"
    chosen = writer.say(f"contender_{table['method'][at]}")
    finding = writer.say("candidates_finding", method=chosen, loss=table["loss"][at])
    styles = {"method": "text", "options": "text", "accuracy": "percent", "loss": "unit"}
    yield writer.records("candidates", records, styles, finding=finding, stub=2)
    yield Paragraph(writer.say("fit_directly"), "advice", brief)
    yield replace(analyze_command(outcome, options[at]), brief=brief)
