"""The end of the section on performance: ROC curves, their areas and their best cut-offs."""

from collections.abc import Iterator, Sequence

import polars as pl

from discrim.analysis.results import Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, TableBlock
from discrim.report.sections.cutoffs import cutoff_table
from discrim.report.writer import Writer, leaders

# Pooled leave-one-out scores understate the AUC of a small sample. Below this many rows the
# reader is warned of it; where the bias stops mattering is a judgement.
_FEW_ROWS_TO_POOL = 1000


def roc(writer: Writer[Prediction], sample: str) -> Iterator[Block]:
    """Yield the chart of a sample's curves, the areas in every sample, and its best cut-offs."""
    outcome = writer.outcome
    areas = writer.frame("roc")
    if len(outcome.classes) == 2:
        # The two curves mirror each other.
        areas = areas.filter(pl.col("class") == outcome.summary.positive)
    in_sample = areas.filter(sample=sample)
    rising = in_sample.drop_nulls("auc").sort("auc")
    if not rising.height:
        return
    caveats = _caveats(writer, areas)
    weakest_first = rising["class"].to_list()
    yield captions.roc(writer, weakest_first, _finding(writer, rising, sample), caveats)

    # The tables have a row for each class and sample, or for each class and two criteria.
    most_classes = writer.most_variables // max(len(outcome.metrics), 2)
    shown = areas
    if in_sample.height > most_classes:
        shown = areas.filter(pl.col("class").is_in(weakest_first[:most_classes]))
    yield _areas(writer, shown, sample, caveats, total_rows=areas.height)
    yield cutoff_table(writer, shown, n_classes=in_sample.height)


def _caveats(writer: Writer[Prediction], areas: pl.DataFrame) -> list[str]:
    """Return the sentences on how the curves were estimated, where that needs saying."""
    outcome = writer.outcome
    caveats = []
    if areas["within_folds"].any():
        caveats.append(writer.say("roc_within_folds"))
    elif outcome.summary.validation == "loo" and outcome.origin.counts["used"] < _FEW_ROWS_TO_POOL:
        caveats.append(writer.say("roc_pooled"))
    if outcome.roc_rows:
        caveats.append(writer.say("roc_sample", rows=outcome.roc_rows))
    return caveats


def _finding(writer: Writer[Prediction], rising: pl.DataFrame, sample: str) -> str:
    """Return the sentence on the range of the areas, which `rising` has in rising order."""
    names = [writer.class_name(label) for label in rising["class"]]
    weakest = leaders(names, -rising["auc"], "unit")
    if rising.height == 1:
        key = "roc_finding_one"
    elif weakest:
        key = "roc_finding"
    else:
        key = "roc_finding_alike"
    return writer.finding(
        key,
        where=writer.where(sample),
        label=writer.quoted(weakest),
        least=rising["auc"][0],
        most=rising["auc"][-1],
        low=writer.cell(rising["low"][0], "unit!").text,
        high=writer.cell(rising["high"][0], "unit!").text,
    )


def _areas(
    writer: Writer[Prediction],
    areas: pl.DataFrame,
    first_sample: str,
    caveats: Sequence[str],
    total_rows: int,
) -> TableBlock:
    """Return the table of the areas, their intervals, and the rule's own point on each curve."""
    records = areas.sort(pl.col("sample") != first_sample, maintain_order=True).to_dicts()
    for record in records:
        record["sample"] = writer.sample_name(record["sample"])
    styles = {
        "sample": "text",
        "class": "class",
        "auc": "unit!",
        "low": "unit!",
        "high": "unit!",
        "tpr": "percent!",
        "fpr": "percent!",
    }
    interval = writer.heading("interval")
    own_point = writer.say("own_point")
    return writer.records(
        "roc",
        records,
        styles,
        total_rows=total_rows,
        spans=["", "", "", interval, interval, own_point, own_point],
        kept="weakest",
        guide=writer.sentences(writer.say("roc_guide"), *caveats),
        stub=2,
        appendix=True,
    )
