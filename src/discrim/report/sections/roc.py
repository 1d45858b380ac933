"""The report's ROC curves, their areas and their best cut-offs."""

import math
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from discrim.analysis.results import Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, TableBlock
from discrim.report.writer import Writer, leaders

_RATES = {"tpr": "percent!", "fpr": "percent!"}


def roc(writer: Writer[Prediction], headline: str) -> Iterator[Block]:
    outcome, say, table = writer.outcome, writer.say, writer.frame("roc")
    if len(outcome.classes) == 2:
        table = table.filter(pl.col("class") == outcome.summary.positive)
    held = table.filter(sample=headline)
    if not (defined := held.drop_nulls("auc").sort("auc")).height:
        return
    notes = []
    if held["within_folds"].any():
        notes.append(say("roc_within_folds"))
    elif outcome.summary.validation == "loo" and outcome.origin.counts["used"] < 1000:
        notes.append(say("roc_pooled"))
    if outcome.roc_rows:
        notes.append(say("roc_sample", rows=outcome.roc_rows))
    weakest_first = defined["class"].to_list()
    yield captions.roc(writer, weakest_first, _finding(writer, defined, headline), notes)
    shown = pl.col("class").is_in(weakest_first[: writer.most_variables // 2])
    shown |= held.height <= writer.most_variables // 2
    ordered = table.filter(shown).sort(pl.col("sample") != headline, maintain_order=True)
    styles = {"sample": "text", "class": "text"} | dict.fromkeys(("auc", "low", "high"), "unit!")
    yield writer.records(
        "roc",
        ordered.with_columns(sample=pl.Series(map(writer.sample_name, ordered["sample"]))),
        styles | _RATES,
        table.height,
        spans=[""] * 3 + [say("col_interval")] * 2 + [say("own_point")] * 2,
        kept="weakest",
        guide=writer.sentences(say("roc_guide"), *notes),
        stub=2,
        appendix=True,
    )
    yield _cutoffs(writer, held.filter(shown), 2 * held.height)


def _finding(writer: Writer[Prediction], areas: pl.DataFrame, sample: str) -> str:
    """`areas` is in rising order."""
    weakest = leaders(areas["class"].to_list(), -areas["auc"], "unit")
    first = areas.row(0, named=True)
    key = (
        "roc_finding_one"
        if areas.height == 1
        else "roc_finding"
        if weakest
        else "roc_finding_alike"
    )
    return writer.say(
        key,
        sample=writer.sample_name(sample),
        label=weakest,
        least=first["auc"],
        most=areas["auc"][-1],
        **{name: writer.cell(first[name], "unit!").text for name in ("low", "high")},
    )


def _cutoffs(writer: Writer[Prediction], held: pl.DataFrame, total: int) -> TableBlock:
    records = [
        {
            "class": each["class"],
            "criterion": name,
            "cutoff_value": each[f"{name}_cutoff"],
            "tpr": each[f"{name}_tpr"],
            "fpr": each[f"{name}_fpr"],
        }
        for each in held.to_dicts()
        for name in ("youden", "least_cost")
    ]
    scale = "posterior" if writer.outcome.model.rule.probabilistic else "margin"
    trained = held["cutoffs_from"][0] == "training"
    table = writer.records(
        "cutoffs",
        records,
        {"class": "text", "criterion": "word", "cutoff_value": "number!"} | _RATES,
        total,
        kept="weakest",
        guide=writer.sentences(
            writer.say(f"cutoffs_{scale}"),
            writer.say("cutoffs_from_training" if trained else "cutoffs_optimistic"),
        ),
        stub=2,
        appendix=True,
    )
    # A cut-off beyond every score means that it is best to give the class no row, or all.
    rows = [
        [
            writer.cell("cutoff_none" if cell.value > 0 else "cutoff_all", "word")
            if cell.value is not None and math.isinf(cell.value)
            else cell
            for cell in row
        ]
        for row in table.rows
    ]
    return replace(table, rows=rows)
