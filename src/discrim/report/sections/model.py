"""The report's account of what a method or step chose, found or left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from discrim.analysis.results import Outcome
from discrim.messages import flag_of, printable
from discrim.report.document import Block, Paragraph
from discrim.report.sections.listings import WHEREABOUTS
from discrim.report.sections.method import command
from discrim.report.writer import LEVEL, Writer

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
_IMPORTANCE = {"F": "number!", "p_value": "p!", "fdr": "p!", "fold_share": "percent", "vip": "unit"}
_BRIEF_ROWS = 10


def model(writer: Writer[Outcome]) -> Iterator[Block]:
    if writer.has("candidates"):
        yield from _candidates(writer)
    for key, styles in _STYLES.items():
        if writer.has(key):
            yield writer.records(key, writer.frame(key), styles)
    if writer.has("pls") and any(step.reduces for step in writer.outcome.model.recipe.steps):
        yield Paragraph(writer.say("q2_after_selection"), "notice", True)
    if writer.has("importance"):
        yield _importance(writer)
    if writer.has("outliers"):
        table = writer.frame("outliers")
        styles = {name: style for name, style in WHEREABOUTS.items() if name in table.columns}
        yield writer.records(
            "outliers",
            table.head(writer.most_listed),
            styles | {"actual": "text", "ratio": "number", "variable": "text"},
            table.height,
            stub=len(styles),
            brief=True,
        )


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
            "options": " ".join(
                f"{flag_of(name)} {value}" for name, value in list(own.items())[1:]
            ),
        }
        for each, own in zip(table.to_dicts(), options, strict=True)
    ]
    styles = {"method": "text", "options": "text", "accuracy": "percent", "loss": "unit"}
    yield writer.records("candidates", records, styles, stub=2)
    brief = outcome.kind == "analyze"
    yield Paragraph(writer.say("fit_directly"), brief=brief)
    yield replace(analyze_command(outcome, options[table["chosen"].arg_true()[0]]), brief=brief)


def _importance(writer: Writer[Outcome]) -> Block:
    table, say = writer.frame("importance"), writer.say
    styles = {"variable": "text"} | {
        name: style for name, style in _IMPORTANCE.items() if name in table and table[name].count()
    }
    header = [say("col_false_discovery" if name == "fdr" else f"col_{name}") for name in styles]
    guides = [say("importance_ranked") * ("F" in table), say("importance_vip") * ("vip" in table)]
    if "selected" in table:
        found = int((table["fdr"] < LEVEL).sum())
        finding = say("importance_finding", count=table["selected"].sum(), significant=found)
        shown = table.with_columns(
            variable=pl.col("variable")
            + pl.when("selected").then(pl.lit(" *")).otherwise(pl.lit(""))
        ).head(max(int(table["selected"].sum()), _BRIEF_ROWS))
    else:
        shown = table.sort("vip", descending=True).head(writer.most_listed)
        finding = say("importance_vip_finding", count=(table["vip"] > 1).sum(), total=table.height)
    return writer.records(
        "importance",
        shown,
        styles,
        table.height,
        header=header,
        guide=writer.sentences(*guides),
        finding=finding,
        brief=shown.height <= writer.most_listed,
    )
