"""The tables of how well a rule classifies."""

from collections.abc import Mapping, Sequence
from typing import Any

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.data.dataset import Dataset
from discrim.validation.intervals import ratio
from discrim.validation.metrics import Metrics
from discrim.validation.roc import Roc


def case_table(dataset: Dataset) -> Tables:
    row_counts = dataset.row_counts
    records: list[dict[str, Any]] = [
        {"status": status, "count": count} for status, count in row_counts.counts.items()
    ]
    records += [
        {
            "status": each.reason,
            "file": each.file,
            "row": each.row,
            "column": ", ".join(each.columns) or None,
        }
        for each in row_counts.listed
    ]
    records += [
        {"status": f"{kind}_column", "column": name} for name, kind in dataset.left_out.items()
    ]
    return {
        "cases": frame(
            [
                dict.fromkeys(("status", "count", "file", "row", "column")) | record
                for record in records
            ]
        )
    }


def metric_tables(metrics: Mapping[str, Metrics], classes: Sequence[str], priors: bool) -> Tables:
    """`metrics` has "training" or "held_out" or both. `priors` says that some were given."""
    layers, records = {}, []
    for sample, found in metrics.items():
        layers[sample] = found.confusion
        layers[f"{sample}_share"] = ratio(
            found.confusion, found.confusion.sum(axis=1, keepdims=True)
        )
        rows: list[tuple[Any, ...]] = [
            ("accuracy", "overall", None, found.accuracy, *found.accuracy_interval)
        ]
        rows += [
            (name, "overall", None, found[name], None, None)
            for name in ("balanced_accuracy", "kappa", "expected_cost")
        ]
        for name, rate in found.rates.items():
            by_class = zip(
                classes, rate.values.tolist(), rate.low.tolist(), rate.high.tolist(), strict=True
            )
            rows += [(name, "class", *values) for values in by_class]
            rows += [
                (name, scope, None, getattr(rate, scope), None, None)
                for scope in ("macro", "weighted")
            ]
        if priors:
            rows.append(
                ("accuracy_at_priors", "overall", None, found.accuracy_at_priors, None, None)
            )
            by_label = zip(classes, found.precision_at_priors.tolist(), strict=True)
            rows += [("precision_at_priors", "class", *each, None, None) for each in by_label]
        keys = ("sample", "metric", "scope", "class", "value", "low", "high")
        records += [dict(zip(keys, (sample, *row), strict=True)) for row in rows]
    return {
        "confusion": Grid("actual", classes, "predicted", classes, layers),
        "metrics": frame(records),
    }


def roc_table(
    curves: Mapping[str, Sequence[Roc]],
    metrics: Mapping[str, Metrics],
    classes: Sequence[str],
    within_folds: bool,
    holdout: bool = False,
) -> Tables:
    """With a `holdout`, the test rows' cut-offs are those of the training rows."""
    records = []
    for sample, found in curves.items():
        rates = metrics[sample].rates
        for at, curve in enumerate(found):
            averaged = sample == "held_out" and within_folds
            record = {
                "sample": sample,
                "class": classes[at],
                **vars(curve.quoted),
                "within_folds": averaged,
            }
            record |= {f"pooled_{name}": value for name, value in vars(curve.area).items()}
            record |= {"tpr": rates["recall"].values[at], "fpr": rates["fpr"].values[at]}
            for name, cutoff in (("youden", curve.youden), ("least_cost", curve.least_cost)):
                record |= {
                    f"{name}_cutoff": cutoff.value,
                    f"{name}_tpr": cutoff.tpr,
                    f"{name}_fpr": cutoff.fpr,
                }
            records.append(record | {"cutoffs_from": "training" if holdout else sample})
    return {"roc": frame(records)}
