"""The tables of which rows were used, and of how well the rule classifies them.

A sample, in these tables, is "training", "held_out", or one of those in `analysis.study`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.core.arrays import Ints
from discrim.data.column_roles import ColumnRole, column_roles
from discrim.data.dataset import Dataset
from discrim.request.options import Request
from discrim.validation.arithmetic import ratio
from discrim.validation.grades import grade_agreement
from discrim.validation.metrics import Metrics
from discrim.validation.roc import OperatingPoint, Roc


def case_table(dataset: Dataset) -> Tables:
    """Return `cases`, which accounts for the table's rows and columns.

    It has the count of rows with each status, then the first rows that were set aside and why, and
    then the columns that were left out.
    """
    records: list[dict[str, Any]] = []
    for status, count in dataset.row_counts.counts.items():
        records.append({"status": status, "count": count})
    for listed in dataset.row_counts.listed:
        columns = ", ".join(listed.columns) or None
        records.append(
            {"status": listed.reason, "file": listed.file, "row": listed.row, "column": columns}
        )
    for column, kind in dataset.left_out.items():
        records.append({"status": f"{kind}_column", "column": column})
    empty_record = dict.fromkeys(("status", "count", "file", "row", "column"))
    return {"cases": frame([empty_record | record for record in records])}


def column_table(dataset: Dataset, request: Request) -> Tables:
    """Return `columns`, which gives each column of the table its role, and the reason for it."""
    by_field = zip(*column_roles(dataset, request), strict=True)
    return {"columns": frame(dict(zip(ColumnRole._fields, by_field, strict=True)))}


class _Measure(NamedTuple):
    """One row of the table `metrics`, without its sample."""

    metric: str
    value: float
    low: float | None = None
    high: float | None = None
    scope: str = "overall"  # Or "class", or a mean over the classes: "macro" or "weighted".
    label: str | None = None  # The class, if the scope is one.


def metric_tables(
    metrics: Mapping[str, Metrics],
    classes: Sequence[str],
    priors_given: bool,
    ranks: Ints | None = None,
) -> Tables:
    """Return `confusion` and `metrics`, for each sample in `metrics`.

    If `priors` were given, the accuracy and the precisions are also shown as they would be at them.
    If the classes are grades, their `ranks` add the measures of how near the predictions are.
    """
    confusions = {}
    records = []
    for sample, sample_metrics in metrics.items():
        confusion = sample_metrics.confusion
        confusions[sample] = confusion
        confusions[f"{sample}_share"] = ratio(confusion, confusion.sum(axis=1, keepdims=True))
        measures = list(_measures(sample_metrics, classes, at_priors=priors_given))
        if ranks is not None:
            agreement = grade_agreement(confusion, ranks, sample_metrics.effective_n)
            measures += [_Measure(name, **vars(value)) for name, value in agreement.items()]
        for measure in measures:
            records.append(
                {
                    "sample": sample,
                    "metric": measure.metric,
                    "scope": measure.scope,
                    "class": measure.label,
                    "value": measure.value,
                    "low": measure.low,
                    "high": measure.high,
                }
            )
    return {
        "confusion": Grid("actual", classes, "predicted", classes, confusions),
        "metrics": frame(records),
    }


def _measures(metrics: Metrics, classes: Sequence[str], at_priors: bool) -> Iterator[_Measure]:
    """Yield one sample's measures, in the order of the table."""
    yield _Measure("accuracy", metrics.accuracy, *metrics.accuracy_interval)
    yield _Measure("balanced_accuracy", metrics.balanced_accuracy)
    yield _Measure("kappa", metrics.kappa)
    yield _Measure("expected_cost", metrics.expected_cost)
    for name, rate in metrics.rates.items():
        estimates = zip(rate.values.tolist(), rate.low.tolist(), rate.high.tolist(), strict=True)
        for label, (value, low, high) in zip(classes, estimates, strict=True):
            yield _Measure(name, value, low, high, scope="class", label=label)
        yield _Measure(name, rate.macro, scope="macro")
        yield _Measure(name, rate.weighted, scope="weighted")
    if at_priors:
        yield _Measure("accuracy_at_priors", metrics.accuracy_at_priors)
        for label, value in zip(classes, metrics.precision_at_priors.tolist(), strict=True):
            yield _Measure("precision_at_priors", value, scope="class", label=label)


def roc_table(
    curves: Mapping[str, Sequence[Roc]],
    metrics: Mapping[str, Metrics],
    classes: Sequence[str],
    within_folds: bool,
    holdout: bool = False,
) -> Tables:
    """Return `roc`, with a row for each sample and class.

    A row has the area to quote, the pooled area, the rule's own rates, and two other cut-offs.

    Parameters
    ----------
    curves, metrics : mappings by sample
    classes : sequence of str
    within_folds : bool
        Whether the cross-validated areas to quote are means within folds.
    holdout : bool
        Whether the held-out rows are test rows, which have the training rows' cut-offs.
    """
    cross_validated = "cross_validated" if holdout else "held_out"
    records = []
    for sample, class_curves in curves.items():
        rates = metrics[sample].rates
        for label, curve in enumerate(class_curves):
            records.append(
                {
                    "sample": sample,
                    "class": classes[label],
                    **vars(curve.quoted),
                    "within_folds": within_folds and sample == cross_validated,
                    **{f"pooled_{name}": value for name, value in vars(curve.area).items()},
                    "tpr": rates["recall"].values[label],
                    "fpr": rates["fpr"].values[label],
                    **_cutoff_columns("youden", curve.youden),
                    **_cutoff_columns("least_cost", curve.least_cost),
                    "cutoffs_from": sample if sample == cross_validated else "training",
                }
            )
    return {"roc": frame(records)}


def _cutoff_columns(name: str, point: OperatingPoint) -> dict[str, float]:
    return {f"{name}_cutoff": point.value, f"{name}_tpr": point.tpr, f"{name}_fpr": point.fpr}
