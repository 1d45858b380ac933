"""What the report adds when the classes are grades: how far the predictions are from them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.results import Outcome
from discrim.report.document import Cell, TableBlock
from discrim.report.writer import Writer, number_text, percent

_MEASURE_STYLES = {"within_one": "percent", "kappa_linear": "unit", "kappa_quadratic": "unit"}


def has_sized_misses(writer: Writer[Outcome]) -> bool:
    """Return whether the classes are grades, of which some lie more than one apart."""
    ranks = writer.outcome.model.ranks if writer.outcome.predictions else None
    return ranks is not None and bool(np.ptp(ranks) > 1)


def _measures_by_sample(writer: Writer[Outcome]) -> dict[str, dict[str, dict[str, Any]]]:
    """Return the rows of `metrics` that are about grades, by sample and then by measure."""
    if not has_sized_misses(writer) or not writer.has("metrics"):
        return {}
    table = writer.frame("metrics").filter(pl.col("metric").is_in(list(_MEASURE_STYLES)))
    by_sample: dict[str, dict[str, dict[str, Any]]] = {}
    for record in table.to_dicts():
        by_sample.setdefault(record["sample"], {})[record["metric"]] = record
    return by_sample


def agreement(writer: Writer[Outcome]) -> Iterator[TableBlock]:
    """Yield the table of the accuracy within one grade and the weighted kappas, for each sample."""
    by_sample = _measures_by_sample(writer)
    if not by_sample:
        return
    header = [writer.heading("measure")]
    spans = [""]
    rows = {measure: [Cell(writer.heading(measure))] for measure in _MEASURE_STYLES}
    for sample, measures in by_sample.items():
        header += [writer.heading("estimate"), writer.heading("interval")]
        spans += [writer.sample_name(sample)] * 2
        for measure, style in _MEASURE_STYLES.items():
            record = measures[measure]
            rows[measure].append(writer.cell(record["value"], f"{style}!"))
            rows[measure].append(_interval(writer, record, style))
    yield writer.table("grade_agreement", header, list(rows.values()), spans=spans)


def _interval(writer: Writer[Outcome], record: dict[str, Any], style: str) -> Cell:
    """Return the cell for a measure's interval, with no dash beside a minus sign."""
    if record["low"] is None:
        return writer.cell(None, "range!")
    low = number_text(record["low"], style)
    high = number_text(record["high"], style)
    text = writer.say("through", first=low, last=high) if low.startswith("-") else f"{low}–{high}"
    return Cell(text, style="range")


def summary_sentence(writer: Writer[Outcome]) -> str:
    """Return the sentence on how near the held-out rows' grades are, or "" if there is none."""
    measures = _measures_by_sample(writer).get("held_out")
    if measures is None:
        return ""
    kappa = measures["kappa_quadratic"]
    return writer.say(
        "grade_summary" if kappa["low"] is None else "grade_summary_interval",
        where=writer.where("held_out"),
        within_one=percent(measures["within_one"]["value"]),
        kappa=writer.cell(kappa["value"], "unit!").text,
        low=kappa["low"],
        high=kappa["high"],
    )
