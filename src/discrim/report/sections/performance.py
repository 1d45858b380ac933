"""The section on performance: confusion matrices, overall measures, and measures by class.

A `sample` is "training", "held_out" or one of a study's further ones. The last in an outcome's
`metrics` is the one to quote.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from discrim.analysis.results import Prediction
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, TableBlock
from discrim.report.sections import grades
from discrim.report.sections.roc import roc
from discrim.report.writer import (
    Record,
    Writer,
    count_text,
    leaders,
    number_text,
    percent,
    rounded_percentage,
)
from discrim.validation.metrics import RATES, Metrics

# With more classes, a confusion matrix is hard to read, and the heat map takes its place.
_MOST_CLASSES_IN_BODY = 12
# If more kinds of mistake than this tie for the commonest, the finding names none.
_MOST_TIED_MISTAKES = 2

# Differences between training and held-out accuracy, in percentage points. Above the first, the
# finding suggests overfitting; that is a judgement. Below the second, the printed figures agree.
_OVERFITTING_POINTS = 5
_LEAST_PRINTED_POINTS = 0.05

# The other rates are 1 less one of these, so their intervals would add nothing.
_RATES_WITH_INTERVALS = ("recall", "specificity", "precision", "f1")

_INDENT = "\u00a0" * 3  # Spaces that no format strips.


def performance(writer: Writer[Prediction]) -> Iterator[Block]:
    """Yield the confusion matrices, the heat map, the measures, their intervals, and ROC."""
    samples = writer.outcome.samples
    if not samples:
        return
    quoted_sample = list(writer.outcome.metrics)[-1]
    n_classes = len(writer.outcome.classes)
    has_many_classes = n_classes > _MOST_CLASSES_IN_BODY

    for sample in samples:
        is_main = sample in ("training", "held_out")
        yield _confusion(writer, sample, in_body=is_main and not has_many_classes)
    if n_classes > 2 or not writer.shaded:  # Four shaded cells are a heat map already.
        finding = _recall_finding(writer, quoted_sample) if has_many_classes else ""
        yield captions.confusion(writer, finding, not has_many_classes)
    yield _overall(writer)
    yield from grades.agreement(writer)
    for sample in samples:
        finding = "" if has_many_classes else _recall_finding(writer, sample)
        yield _by_class(writer, sample, finding)
    yield _intervals(writer, quoted_sample)
    yield from roc(writer, quoted_sample)


def _interval(writer: Writer[Prediction], low: float, high: float, style: str = "percent") -> Cell:
    """Return the cell for an interval, such as 94.3%–99.3%."""
    if np.isnan(low):
        return writer.cell(None, "range!")
    return Cell(f"{number_text(low, style)}–{number_text(high, style)}", style="range")


def _count(writer: Writer[Prediction], total_weight: float, shade: float = 0.0) -> Cell:
    """Return the cell for a sum of weights, which is whole if only rounding says otherwise."""
    return writer.cell(round(total_weight, 6), "count", shade)


def _confusion(writer: Writer[Prediction], sample: str, in_body: bool) -> TableBlock:
    """Return a sample's confusion matrix, with totals and each class's share correct.

    Of too many classes, it keeps those that are most often on either side of a mistake.
    """
    names = writer.class_names
    metrics = writer.outcome.metrics[sample]
    counts = metrics.confusion
    shares = np.nan_to_num(writer.grid("confusion").layers[f"{sample}_share"])
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = sorted(np.argsort(-mistakes, kind="stable")[: writer.most_columns].tolist())

    def row(
        name: str, row_counts: Sequence[float], correct: float, shades: Sequence[float]
    ) -> list[Cell]:
        cells = [_count(writer, row_counts[column], shades[column]) for column in shown]
        total = _count(writer, sum(row_counts))
        return [writer.cell(name), *cells, total, writer.cell(float(correct), "percent!")]

    recall = metrics.rates["recall"].values
    rows = [
        row(names[index], counts[index].tolist(), recall[index], shares[index].tolist())
        for index in shown
    ]
    if len(shown) == len(names):
        totals = counts.sum(axis=0).tolist()
        rows.append(row(writer.heading("total"), totals, metrics.accuracy, [0.0] * len(names)))

    # The terminal names both axes in the corner, to save a line.
    if writer.plain:
        corner = writer.say("actual_predicted")
        spans = []
    else:
        corner = writer.say("actual_class")
        spans = [*writer.predicted_class_spans(), "", ""]
    shown_names = [names[index] for index in shown]
    guide = [writer.say("confusion_guide")]
    if len(metrics.accuracy_by_repeat) > 1:
        guide.append(writer.say("confusion_repeats"))
    return writer.table(
        "confusion",
        [corner, *shown_names, writer.heading("total"), writer.heading("correct")],
        rows,
        total_rows=len(names),
        kept="muddled",
        spans=spans,
        caption=writer.say("confusion", sample=writer.sample_name(sample)),
        guide=writer.sentences(*guide),
        finding=_confusion_finding(writer, sample),
        brief=in_body,
        appendix=not in_body,
    )


def _confusion_finding(writer: Writer[Prediction], sample: str) -> str:
    """Return the sentence on how many rows are misclassified, and on the commonest mistake."""
    names = writer.class_names
    metrics = writer.outcome.metrics[sample]
    total = count_text(metrics.n)
    where = writer.where(sample)
    errors = metrics.confusion * (1 - np.eye(len(names)))
    if not errors.any():
        return writer.finding("confusion_perfect", total=total, where=where)

    # Each kind of mistake that was made, as a pair of its true and predicted classes.
    kinds = np.argwhere(errors).tolist()
    commonest = leaders(kinds, errors[errors != 0], "count")
    if len(commonest) > _MOST_TIED_MISTAKES:
        commonest = []
    if len(kinds) == 1:
        wording = "only"
    elif not commonest:
        wording = "plain"
    elif len(commonest) == 1:
        wording = "one"
    else:
        wording = "tied"
    mistakes = [
        writer.say("mistake", true=names[true], predicted=names[predicted])
        for true, predicted in commonest
    ]
    return writer.finding(
        f"confusion_finding_{wording}",
        errors=count_text(errors.sum()),
        total=total,
        where=where,
        accuracy=percent(metrics.accuracy),
        mistakes=mistakes[:1],
        other_mistake=mistakes[1:],
        count=number_text(errors.max(), "count"),
    )


def _overall(writer: Writer[Prediction]) -> TableBlock:
    """Return the table of overall measures, with an estimate and an interval for each sample."""
    outcome = writer.outcome
    header = [writer.heading("measure")]
    spans = [""]
    rows: dict[str, list[Cell]] = {}
    for sample in outcome.samples:
        header += [writer.heading("estimate"), writer.heading("interval")]
        spans += [writer.sample_name(sample)] * 2
        for measure, cells in _measures(writer, sample).items():
            rows.setdefault(measure, [Cell(writer.heading(measure))]).extend(cells)

    guide = []
    shown = list(rows.values())
    is_study = len(outcome.metrics) > 2
    if len(outcome.metrics) == 2:
        guide.append(writer.say("metrics_quote"))
    elif is_study:
        # With two columns for each, the samples would not fit side by side.
        header = [header[0], *spans[1::2]]
        spans = []
        shown = [row for cells in shown for row in _with_intervals_below(writer, cells)]
        guide.append(writer.say("metrics_study"))
    if outcome.summary.validation == "given":
        guide.append(writer.say("metrics_external"))
    if "ppv" in rows:
        positive = writer.class_name(outcome.summary.positive)
        guide.append(writer.say("metrics_positive", label=positive))
    guide.append(writer.say("metrics_guide"))
    return writer.table(
        "metrics",
        header,
        shown,
        spans=spans,
        guide=writer.sentences(*guide),
        finding=_study_finding(writer) if is_study else _overall_finding(writer),
        brief=is_study,
    )


def _with_intervals_below(writer: Writer[Prediction], cells: Sequence[Cell]) -> list[list[Cell]]:
    """Return a row of that table as a row of estimates and, if it has any, one of intervals."""
    name, *figures = cells
    rows = [[name, *figures[::2]]]
    if any(interval.text for interval in figures[1::2]):
        rows.append([Cell(_INDENT + writer.heading("interval")), *figures[1::2]])
    return rows


def _study_finding(writer: Writer[Prediction]) -> str:
    """Return the sentence that gives each sample's AUC or, with many classes, its accuracy."""
    outcome = writer.outcome
    samples = outcome.samples[1:]
    measure = "accuracy"
    figures = [percent(outcome.metrics[sample].accuracy) for sample in samples]
    if outcome.summary.positive is not None and len(outcome.classes) == 2:
        positive = outcome.classes.index(outcome.summary.positive)
        areas = [outcome.curves[sample][positive].quoted.auc for sample in samples]
        measure = "auc"
        figures = [writer.cell(area, "unit!").text for area in areas]
    values = [
        writer.say("share_in", sample=writer.sample_name(sample), share=figure)
        for sample, figure in zip(samples, figures, strict=True)
    ]
    return writer.finding(f"study_{measure}_finding", values=values)


def _measures(writer: Writer[Prediction], sample: str) -> dict[str, list[Cell]]:
    """Return the two cells of each overall measure: its estimate, and its interval if any."""
    outcome = writer.outcome
    metrics = outcome.metrics[sample]
    no_interval = writer.cell(None)
    measures = {
        "n": [_count(writer, metrics.n), no_interval],
        "accuracy": [
            writer.cell(metrics.accuracy, "percent!"),
            _interval(writer, *metrics.accuracy_interval),
        ],
    }
    if outcome.summary.positive is not None and len(outcome.classes) == 2:
        positive = outcome.classes.index(outcome.summary.positive)
        measures |= _diagnostic_measures(writer, sample, positive)
    return measures | {
        "balanced_accuracy": [writer.cell(metrics.balanced_accuracy, "percent!"), no_interval],
        "kappa": [writer.cell(metrics.kappa, "unit!"), no_interval],
        "expected_cost": [writer.cell(metrics.expected_cost, "number!"), no_interval],
    }


def _diagnostic_measures(
    writer: Writer[Prediction], sample: str, positive: int
) -> dict[str, list[Cell]]:
    """Return the cells of a diagnostic test's measures, given the index of the positive class."""
    rates = writer.outcome.metrics[sample].rates
    negative = 1 - positive

    def cells(name: str, index: int) -> list[Cell]:
        rate = rates[name]
        estimate = writer.cell(float(rate.values[index]), "percent!")
        return [estimate, _interval(writer, rate.low[index], rate.high[index])]

    area = writer.outcome.curves[sample][positive].quoted
    return {
        "sensitivity": cells("recall", positive),
        "specificity": cells("specificity", positive),
        "ppv": cells("precision", positive),
        "npv": cells("precision", negative),
        "auc": [writer.cell(area.auc, "unit!"), _interval(writer, area.low, area.high, "unit")],
    }


def _overall_finding(writer: Writer[Prediction]) -> str:
    """Return the sentence that compares the two samples' accuracies, if there are two."""
    samples = list(writer.outcome.metrics.values())
    if len(samples) == 1:
        return writer.finding("metrics_balanced", balanced=percent(samples[0].balanced_accuracy))
    training, held_out = samples
    # The difference of the figures as they are printed, which is what a reader would check.
    difference = rounded_percentage(training.accuracy) - rounded_percentage(held_out.accuracy)
    beyond_chance = training.accuracy > held_out.accuracy_interval[1]
    if difference > _OVERFITTING_POINTS and beyond_chance:
        return writer.finding("metrics_overfit", gap=difference)
    if abs(difference) >= _LEAST_PRINTED_POINTS:
        return writer.finding("metrics_gap", gap=abs(difference))
    return writer.finding("metrics_alike")


def _recall_finding(writer: Writer[Prediction], sample: str) -> str:
    """Return the sentence on which class has the lowest recall."""
    recall = writer.outcome.metrics[sample].rates["recall"].values
    weakest = leaders(writer.class_names, -recall, "percent")
    return writer.finding(
        "by_class_finding" if weakest else "by_class_alike",
        label=writer.quoted(weakest),
        recall=percent(float(np.nanmin(recall))),
        where=writer.where(sample),
    )


def _classes_to_show(writer: Writer[Prediction], metrics: Metrics) -> list[int]:
    """Return the indices of all the classes if they fit, or else of those with least recall."""
    return writer.strongest(1 - metrics.rates["recall"].values)


def _by_class(writer: Writer[Prediction], sample: str, finding: str) -> TableBlock:
    """Return the table of each class's rates against the rest, and their two means."""
    metrics = writer.outcome.metrics[sample]
    rates = metrics.rates
    records: list[Record] = []
    for index in _classes_to_show(writer, metrics):
        values = {name: float(rates[name].values[index]) for name in RATES}
        records.append({"class": writer.class_names[index], **values})
    means = [
        {"class": writer.say("macro"), **{name: rates[name].macro for name in RATES}},
        {"class": writer.say("weighted"), **{name: rates[name].weighted for name in RATES}},
    ]
    return writer.records(
        "by_class",
        [*records, *means],
        {"class": "text"} | dict.fromkeys(RATES, "percent!"),
        total_rows=len(writer.class_names),
        closing_rows=len(means),
        kept="weakest",
        caption=writer.say("by_class", sample=writer.sample_name(sample)),
        finding=finding,
        appendix=True,
    )


def _intervals(writer: Writer[Prediction], sample: str) -> TableBlock:
    """Return the table of the 95% intervals of each class's rates."""
    metrics = writer.outcome.metrics[sample]
    rates = [metrics.rates[name] for name in _RATES_WITH_INTERVALS]
    rows = []
    for index in _classes_to_show(writer, metrics):
        intervals = [_interval(writer, rate.low[index], rate.high[index]) for rate in rates]
        rows.append([writer.cell(writer.class_names[index]), *intervals])
    return writer.table(
        "intervals",
        [writer.heading(column) for column in ("class", *_RATES_WITH_INTERVALS)],
        rows,
        total_rows=len(writer.class_names),
        kept="weakest",
        caption=writer.say("intervals", sample=writer.sample_name(sample)),
        appendix=True,
    )
