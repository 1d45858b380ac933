"""The report's confusion matrices and metrics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from discrim.analysis.results import Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, TableBlock
from discrim.report.sections.roc import roc
from discrim.report.writer import Writer, leaders, number_text, percent
from discrim.validation.metrics import RATES, Metrics

_BRIEF_CLASSES = 12
_MOST_TIED_MISTAKES = 2


def performance(writer: Writer[Prediction]) -> Iterator[Block]:
    metrics = writer.outcome.metrics
    if not metrics:
        return
    headline = list(metrics)[-1]
    # With many classes, the heat map takes the tables' place in the body.
    many = len(writer.outcome.classes) > _BRIEF_CLASSES
    yield from (_confusion(writer, sample, many) for sample in metrics)
    if len(writer.outcome.classes) > 2 or not writer.shaded:  # Four shaded cells are a heat map.
        yield captions.confusion(writer, _recall_finding(writer, headline) * many, not many)
    yield _overall(writer)
    yield from (_by_class(writer, sample, not many) for sample in metrics)
    yield _intervals(writer, headline)
    yield from roc(writer, headline)


def _interval(writer: Writer[Prediction], low: float, high: float, style: str = "percent") -> Cell:
    if np.isnan(low):
        return writer.cell(None, "range!")
    return Cell(f"{number_text(low, style)}–{number_text(high, style)}", style="range")


def _confusion_finding(writer: Writer[Prediction], sample: str) -> str:
    metrics, classes, say = writer.outcome.metrics[sample], writer.outcome.classes, writer.say
    errors = metrics.confusion * (1 - np.eye(len(classes)))
    rows = {"total": number_text(round(metrics.n, 6), "count")}
    rows["rows"] = say(f"rows_{writer.sample_key(sample)}")
    if not errors.any():
        return say("confusion_perfect", **rows)
    places = np.flatnonzero(errors)
    commonest = leaders(places.tolist(), errors.ravel()[places], "count")
    mistakes = [
        say("mistake", true=classes[at // len(classes)], predicted=classes[at % len(classes)])
        for at in commonest * (len(commonest) <= _MOST_TIED_MISTAKES)
    ]
    key = "only" if len(places) == 1 else ("plain", "one", "tied")[len(mistakes)]
    return say(
        f"confusion_finding_{key}",
        errors=number_text(round(errors.sum(), 6), "count"),
        accuracy=percent(metrics.accuracy),
        mistakes=mistakes,
        count=number_text(errors.max(), "count"),
        **rows,
    )


def _confusion(writer: Writer[Prediction], sample: str, many: bool) -> TableBlock:
    classes, metrics, say = writer.outcome.classes, writer.outcome.metrics[sample], writer.say
    counts, shares = metrics.confusion, writer.grid("confusion").layers[f"{sample}_share"]
    muddled = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = sorted(np.argsort(-muddled, kind="stable")[: writer.most_columns].tolist())

    def row(name: str, values: Any, rate: float, shades: Any) -> list[Cell]:
        cells = [writer.cell(round(values[at], 6), "count", shades[at]) for at in shown]
        total = writer.cell(round(sum(values), 6), "count")
        return [writer.cell(name), *cells, total, writer.cell(float(rate), "percent!")]

    recall = metrics.rates["recall"].values
    rows = [
        row(classes[at], counts[at].tolist(), recall[at], np.nan_to_num(shares[at]).tolist())
        for at in shown
    ]
    if len(shown) == len(classes):
        totals = counts.sum(axis=0).tolist()
        rows.append(row(say("col_total"), totals, metrics.accuracy, [0.0] * len(classes)))
    repeated = sample == "held_out" and writer.outcome.summary.repeats > 1
    corner = say("actual_predicted" if writer.plain else "actual_class")
    return writer.table(
        "",
        [corner, *(classes[at] for at in shown), say("col_total"), say("col_correct")],
        rows,
        (len(classes), 0),
        kept="muddled",
        spans=() if writer.plain else ["", *[say("predicted_class")] * len(shown), "", ""],
        caption=say("confusion", sample=writer.sample_name(sample)),
        guide=writer.sentences(say("confusion_guide"), say("confusion_repeats") * repeated),
        finding=_confusion_finding(writer, sample),
        brief=not many,
        appendix=many,
    )


def _measures(writer: Writer[Prediction], sample: str) -> dict[str, list[Cell]]:
    """Each measure's estimate and interval. With two classes, those of a diagnostic test too."""
    outcome, found, cell = writer.outcome, writer.outcome.metrics[sample], writer.cell
    measures = {
        "n": [cell(round(found.n, 6), "count"), cell(None)],
        "accuracy": [cell(found.accuracy, "percent!"), _interval(writer, *found.accuracy_interval)],
    }
    if (positive := outcome.summary.positive) is not None and len(outcome.classes) == 2:
        at = outcome.classes.index(positive)
        for name, kind, label in (
            ("sensitivity", "recall", at),
            ("specificity", "specificity", at),
            ("ppv", "precision", at),
            ("npv", "precision", 1 - at),
        ):
            rate = found.rates[kind]
            interval = _interval(writer, rate.low[label], rate.high[label])
            measures[name] = [cell(float(rate.values[label]), "percent!"), interval]
        area = outcome.curves[sample][at].quoted
        measures["auc"] = [cell(area.auc, "unit!"), _interval(writer, area.low, area.high, "unit")]
    others = {"balanced_accuracy": "percent!", "kappa": "unit!", "expected_cost": "number!"}
    return measures | {
        name: [cell(found[name], style), cell(None)] for name, style in others.items()
    }


def _overall(writer: Writer[Prediction]) -> TableBlock:
    metrics, say = writer.outcome.metrics, writer.say
    samples = [_measures(writer, sample) for sample in metrics]
    rows = [
        [writer.cell(f"col_{name}", "word"), *(cell for each in samples for cell in each[name])]
        for name in samples[0]
    ]
    last = list(metrics.values())[-1]
    finding = say("metrics_balanced", balanced=percent(last["balanced_accuracy"]))
    if len(metrics) == 2:
        # The difference of the figures as they are printed, which is what a reader would check.
        training, held_out = (float(percent(each.accuracy)[:-1]) for each in metrics.values())
        gap = training - held_out
        key = "overfit" if gap > 5 else "gap" if abs(gap) >= 0.05 else "alike"
        finding = say(f"metrics_{key}", gap=abs(gap))
    positive = writer.outcome.summary.positive
    guide = writer.sentences(
        say("metrics_quote") * (len(metrics) == 2),
        say("metrics_positive", label=positive) * ("ppv" in samples[0]),
        say("metrics_guide"),
    )
    return writer.table(
        "metrics",
        [say("col_measure"), *[say("col_estimate"), say("col_interval")] * len(metrics)],
        rows,
        spans=["", *(writer.sample_name(sample) for sample in metrics for _ in range(2))],
        finding=finding,
        guide=guide,
    )


def _recall_finding(writer: Writer[Prediction], sample: str) -> str:
    recall = writer.outcome.metrics[sample].rates["recall"].values
    weakest = leaders(writer.outcome.classes, -recall, "percent")
    return writer.say(
        "by_class_finding" if weakest else "by_class_alike",
        label=weakest,
        recall=percent(np.nanmin(recall)),
        rows=writer.say(f"rows_{writer.sample_key(sample)}"),
    )


def _weakest(writer: Writer[Prediction], found: Metrics) -> list[int]:
    return writer.strongest(1 - found.rates["recall"].values)


def _by_class(writer: Writer[Prediction], sample: str, concluded: bool) -> TableBlock:
    classes, found, say = writer.outcome.classes, writer.outcome.metrics[sample], writer.say
    records = [
        {"class": classes[at]} | {name: float(found.rates[name].values[at]) for name in RATES}
        for at in _weakest(writer, found)
    ]
    records += [
        {"class": say(scope)} | {name: getattr(found.rates[name], scope) for name in RATES}
        for scope in ("macro", "weighted")
    ]
    return writer.records(
        "",
        records,
        {"class": "text"} | dict.fromkeys(RATES, "percent!"),
        len(classes),
        closing=2,
        kept="weakest",
        caption=say("by_class", sample=writer.sample_name(sample)),
        guide=say("by_class_guide"),
        finding=_recall_finding(writer, sample) * concluded,
        appendix=True,
    )


def _intervals(writer: Writer[Prediction], sample: str) -> TableBlock:
    classes, found, say = writer.outcome.classes, writer.outcome.metrics[sample], writer.say
    rates = [found.rates[name] for name in RATES[:4]]
    rows = [
        [
            writer.cell(classes[at]),
            *(_interval(writer, each.low[at], each.high[at]) for each in rates),
        ]
        for at in _weakest(writer, found)
    ]
    return writer.table(
        "",
        [say(f"col_{name}") for name in ("class", *RATES[:4])],
        rows,
        (len(classes), 0),
        kept="weakest",
        caption=say("intervals", sample=writer.sample_name(sample)),
        guide=say("intervals_guide"),
        appendix=True,
    )
