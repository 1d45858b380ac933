"""The end of the section on performance: ROC curves, their areas and their best cut-offs."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from discrim.analysis.results import Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, TableBlock
from discrim.report.writer import Writer, leaders

# Pooled leave-one-out scores understate the AUC of a small sample. Below this many rows the
# reader is warned of it; where the bias stops mattering is a judgement.
_FEW_ROWS_TO_POOL = 1000

_CUTOFF_CRITERIA = ("youden", "least_cost")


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
    caveats = _caveats(writer, in_sample)
    weakest_first = rising["class"].to_list()
    yield captions.roc(writer, weakest_first, _finding(writer, rising, sample), caveats)

    # Both tables have two rows for each class.
    most_classes = writer.most_variables // 2
    shown = areas
    if in_sample.height > most_classes:
        shown = areas.filter(pl.col("class").is_in(weakest_first[:most_classes]))
    yield _areas(writer, shown, sample, caveats, total_rows=areas.height)
    total_cutoffs = len(_CUTOFF_CRITERIA) * in_sample.height
    yield _cutoffs(writer, shown.filter(sample=sample), total_rows=total_cutoffs)


def _caveats(writer: Writer[Prediction], in_sample: pl.DataFrame) -> list[str]:
    """Return the sentences on how the curves were estimated, where that needs saying."""
    outcome = writer.outcome
    caveats = []
    if in_sample["within_folds"].any():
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
        sample=writer.sample_name(sample),
        label=weakest,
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


def _cutoffs(writer: Writer[Prediction], areas: pl.DataFrame, total_rows: int) -> TableBlock:
    """Return the table of each class's best cut-off by each criterion, with the rates there."""
    rows = [
        [
            writer.cell(record["class"], "class"),
            writer.cell(criterion, "word"),
            _cutoff_cell(writer, record[f"{criterion}_cutoff"]),
            writer.cell(record[f"{criterion}_tpr"], "percent!"),
            writer.cell(record[f"{criterion}_fpr"], "percent!"),
        ]
        for record in areas.to_dicts()
        for criterion in _CUTOFF_CRITERIA
    ]
    is_probabilistic = writer.outcome.model.rule.probabilistic
    is_from_training = areas["cutoffs_from"][0] == "training"
    guide = writer.sentences(
        writer.say("cutoffs_posterior" if is_probabilistic else "cutoffs_margin"),
        writer.say("cutoffs_from_training" if is_from_training else "cutoffs_optimistic"),
    )
    return writer.table(
        "cutoffs",
        [writer.heading(name) for name in ("class", "criterion", "cutoff_value", "tpr", "fpr")],
        rows[: writer.most_rows],
        total_rows=total_rows,
        kept="weakest",
        guide=guide,
        stub=2,
        appendix=True,
    )


def _cutoff_cell(writer: Writer[Prediction], cutoff: float | None) -> Cell:
    """Return a cut-off's cell. One beyond every score gives the class no row, or every row."""
    if cutoff is not None and math.isinf(cutoff):
        return writer.cell("cutoff_none" if cutoff > 0 else "cutoff_all", "word")
    return writer.cell(cutoff, "number!")
