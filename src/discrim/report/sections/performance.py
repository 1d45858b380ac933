"""The report's confusion matrices, metrics and ROC."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from discrim.analysis.results import Prediction
from discrim.evaluation.metrics import RATES, Metrics
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, Table
from discrim.report.writer import Writer, number_text, percent

_BRIEF_CLASSES = 12


def performance(writer: Writer[Prediction]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    if not outcome.metrics:
        return
    headline = list(outcome.metrics)[-1]
    findings = {
        sample: _confusion_finding(writer, found) for sample, found in outcome.metrics.items()
    }
    for sample, found in outcome.metrics.items():
        yield _confusion(writer, sample, found, findings[sample], sample == headline)
    yield captions.confusion(writer, findings[headline])
    yield _overall(writer)
    for sample, found in outcome.metrics.items():
        records = [
            {"class": label} | {name: float(found.rates[name].values[at]) for name in RATES}
            for at, label in enumerate(outcome.classes[: writer.most_rows - 2])
        ]
        records += [
            {"class": say(scope)} | {name: getattr(found.rates[name], scope) for name in RATES}
            for scope in ("macro", "weighted")
        ]
        weakest = int(np.nanargmin(found.rates["recall"].values))
        finding = say(
            "by_class_finding",
            label=outcome.classes[weakest],
            recall=percent(found.rates["recall"].values[weakest]),
        )
        styles = {"class": "text"} | dict.fromkeys(RATES, "percent!")
        caption = say("by_class", sample=writer.sample_name(sample))
        yield writer.records(
            "",
            records,
            styles,
            len(outcome.classes) + 2,
            caption=caption,
            guide=say("by_class_guide") * (sample == headline),
            finding=finding if found.accuracy < 1 else "",
        )
    rates = outcome.metrics[headline].rates
    intervals = [
        {"class": label}
        | {name: _interval(writer, rates[name].low[at], rates[name].high[at]) for name in RATES[:4]}
        for at, label in enumerate(outcome.classes[: writer.most_rows])
    ]
    yield writer.records(
        "",
        intervals,
        dict.fromkeys(("class", *RATES[:4]), "text"),
        len(outcome.classes),
        caption=say("intervals", sample=writer.sample_name(headline)),
        guide=say("intervals_guide"),
    )
    yield from _roc(writer, headline)


def _interval(writer: Writer[Prediction], low: float, high: float) -> str:
    return writer.say("undefined") if np.isnan(low) else f"{percent(low)} – {percent(high)}"


def _confusion_finding(writer: Writer[Prediction], metrics: Metrics) -> str:
    errors = metrics.confusion * (1 - np.eye(len(metrics.confusion)))
    if not errors.any():
        return writer.say("confusion_perfect")
    true, given = (writer.outcome.classes[at] for at in divmod(int(errors.argmax()), len(errors)))
    counts = {
        name: number_text(value, "count")
        for name, value in (
            ("errors", errors.sum()),
            ("total", round(metrics.n, 6)),
            ("count", errors.max()),
        )
    }
    return writer.say("confusion_finding", true=true, predicted=given, **counts)


def _confusion(
    writer: Writer[Prediction], sample: str, metrics: Metrics, finding: str, headline: bool
) -> Table:
    classes, shares = (
        writer.outcome.classes,
        np.nan_to_num(writer.grid("confusion").layers[f"{sample}_share"]),
    )
    columns = range(min(len(classes), writer.most_columns))
    rows = [
        [
            writer.cell(classes[true]),
            *(
                writer.cell(
                    float(metrics.confusion[true, given]), "count", float(shares[true, given])
                )
                for given in columns
            ),
            writer.cell(round(float(metrics.confusion[true].sum()), 6), "count"),
            writer.cell(float(metrics.rates["recall"].values[true]), "percent!"),
        ]
        for true in range(min(len(classes), writer.most_rows))
    ]
    header = [
        writer.say("actual_predicted"),
        *classes[: len(columns)],
        writer.say("col_total"),
        writer.say("col_correct"),
    ]
    repeated = sample == "held_out" and writer.outcome.summary.repeats > 1
    guide = writer.sentences(
        writer.say("confusion_guide"), writer.say("confusion_repeats") * repeated
    )
    caption = writer.say("confusion", sample=writer.sample_name(sample))
    return writer.table(
        "",
        header,
        rows,
        (len(classes),) * 2,
        caption=caption,
        guide=guide,
        finding=finding,
        brief=len(classes) <= _BRIEF_CLASSES,
    )


def _overall(writer: Writer[Prediction]) -> Table:
    metrics, say = writer.outcome.metrics, writer.say
    rows: list[list[Cell]] = [
        [
            writer.cell(f"col_{name}", "word"),
            *(writer.cell(found[name], style) for found in metrics.values()),
        ]
        for name, style in (
            ("n", "count"),
            ("accuracy", "percent!"),
            ("balanced_accuracy", "percent!"),
            ("kappa", "unit!"),
            ("expected_cost", "number!"),
        )
    ]
    rows.insert(
        2,
        [
            writer.cell("col_interval", "word"),
            *(
                Cell(_interval(writer, *found.accuracy_interval), style="range")
                for found in metrics.values()
            ),
        ],
    )
    finding, guide = (
        "",
        writer.sentences(say("metrics_quote") * (len(metrics) == 2), say("metrics_guide")),
    )
    if len(metrics) == 2:
        gap = metrics["training"].accuracy - metrics["held_out"].accuracy
        key = "overfit" if gap > 0.05 else "gap" if abs(gap) >= 0.0005 else "alike"
        finding = say(f"metrics_{key}", gap=100 * abs(gap))
    return writer.table(
        "metrics",
        [say("col_measure"), *map(writer.sample_name, metrics)],
        rows,
        finding=finding,
        guide=guide,
    )


def _roc(writer: Writer[Prediction], headline: str) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    table = writer.frame("roc")
    if len(outcome.classes) == 2:
        table = table.filter(pl.col("class") == outcome.summary.positive)
    held = table.filter(sample=headline)
    defined = held.drop_nulls("auc").sort("auc")
    if not defined.height:
        return
    alike = round(defined["auc"][0], 3) == round(defined["auc"][-1], 3)
    key = "roc_finding_one" if held.height == 1 else "roc_finding_alike" if alike else "roc_finding"
    notes = [
        say(
            key,
            sample=writer.sample_name(headline),
            label=defined["class"][0],
            least=defined["auc"][0],
            most=defined["auc"][-1],
        )
    ]
    if held["within_folds"].any():
        notes.append(say("roc_within_folds"))
    elif outcome.summary.validation == "loo" and outcome.origin.counts["used"] < 1000:
        notes.append(say("roc_pooled"))
    if outcome.roc_rows:
        notes.append(say("roc_sample", rows=outcome.roc_rows))
    styles = {
        "sample": "text",
        "class": "text",
        "auc": "unit!",
        "low": "unit!",
        "high": "unit!",
        "tpr": "percent!",
        "fpr": "percent!",
    }
    ordered = table.sort(pl.col("sample") != headline, maintain_order=True)
    ordered = ordered.with_columns(sample=pl.Series(map(writer.sample_name, ordered["sample"])))
    yield writer.records("roc", ordered, styles, finding=writer.sentences(*notes), stub=2)
    yield captions.roc(writer, defined["class"].to_list(), notes[0])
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
    scale = "posterior" if outcome.model.rule.probabilistic else "margin"
    styles = {
        "class": "text",
        "criterion": "word",
        "cutoff_value": "number!",
        "tpr": "percent!",
        "fpr": "percent!",
    }
    yield writer.records(
        "cutoffs",
        records,
        styles,
        guide=say(f"cutoffs_{scale}"),
        finding=say("cutoffs_finding"),
        stub=2,
    )
