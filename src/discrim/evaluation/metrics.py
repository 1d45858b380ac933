"""The measures of a confusion matrix. NaN stands for a ratio with nothing under it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.evaluation.intervals import ratio, resampled_sums, variance, wilson
from discrim.evaluation.scored import Scored
from discrim.evaluation.tally import Tallier, Tally

RATES = ("recall", "specificity", "precision", "f1", "fpr", "fnr", "fdr")


@dataclass(frozen=True)
class Rate:
    """One rate for each class against the rest, with 95% intervals."""

    values: Floats
    low: Floats
    high: Floats
    macro: float  # The mean over the classes for which it is defined.
    weighted: float  # The same, weighted by class size.


@dataclass(frozen=True, eq=False)
class Metrics(Mapping[str, Any]):
    """Read a measure as an attribute or as a key. Counts are weighted means over repeats."""

    n: float
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    kappa: float
    expected_cost: float
    errors: Mapping[str, float]  # Standard errors of the accuracy, balanced accuracy and cost.
    confusion: Floats  # [true, predicted]
    rates: Mapping[str, Rate]  # By the names in `RATES`.
    accuracy_by_repeat: Floats
    unfitted: float
    undecided: float
    decided_accuracy: float

    def __getitem__(self, name: str) -> Any:
        return self.rates[name] if name in RATES else vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*(each.name for each in fields(self)), *RATES])

    def __len__(self) -> int:
        return len(fields(self)) + len(RATES)


def _fractions(hits: Floats, true: Floats, called: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Numerators and denominators, from sums by class on the last axis."""
    n, false = true.sum(axis=-1, keepdims=True), called - hits
    return {
        "accuracy": (hits.sum(axis=-1, keepdims=True), n),
        "recall": (hits, true),
        "specificity": (n - true - false, n - true),
        "precision": (hits, called),
        "jaccard": (hits, true + false),
        "fpr": (false, n - true),
        "fnr": (true - hits, true),
        "fdr": (false, called),
    }


def _mean(values: Floats, weights: Floats) -> Floats:
    weights = np.where(np.isnan(values), 0.0, weights)
    return ratio((np.nan_to_num(values) * weights).sum(axis=-1), weights.sum(axis=-1))


def _overall(hits: Floats, true: Floats, cost: Floats, priors: Floats | None) -> dict[str, Floats]:
    return {
        "accuracy": ratio(hits.sum(axis=-1), true.sum(axis=-1)),
        "balanced_accuracy": _mean(ratio(hits, true), np.ones_like(true)),
        "expected_cost": _mean(ratio(cost, true), true if priors is None else priors),
    }


def metrics_of(
    tallies: Sequence[Tally],
    tallier: Tallier,
    grouped: bool,
    priors: Floats | None,
    costs: Floats | None,
) -> Metrics:
    """Repeats are averaged, so they never multiply an interval's n. `priors` weight the cost."""
    confusion = np.mean([tally.confusion for tally in tallies], axis=0)
    classes = len(confusion)
    costs = 1 - np.eye(classes) if costs is None else costs
    hits, true, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    n, cost = float(true.sum()), (confusion * costs).sum(axis=1)
    overall, fractions = _overall(hits, true, cost, priors), _fractions(hits, true, called)
    values = {name: ratio(*pair).clip(0, 1) for name, pair in fractions.items()}
    sizes = {name: bottom for name, (_, bottom) in fractions.items()}

    if grouped:
        sample = Scored.joined([tally.sample for tally in tallies])
        draws = _resampled(sample, tallier, costs)
        variances = {
            name: variance(drawn)
            for name, drawn in _overall(draws[0], draws[1], draws[3], priors).items()
        }
        groups = len(np.unique(sample.groups))
        for name, pair in _fractions(*draws[:3]).items():
            # The number of independent rows that would vary as much as the resampled groups do.
            worth = ratio(values[name] * (1 - values[name]), variance(ratio(*pair)).round(20))
            sizes[name] = np.minimum(sizes[name], np.nan_to_num(worth, nan=groups))
    else:
        shares = (true if priors is None else priors) * (true > 0)
        spread = ratio((confusion * costs**2).sum(axis=1), true) - ratio(cost, true) ** 2
        variances = {
            "accuracy": ratio(overall["accuracy"] * (1 - overall["accuracy"]), n),
            "balanced_accuracy": ratio(
                np.nansum(ratio(values["recall"] * values["fnr"], true)),
                float(np.count_nonzero(true) ** 2),
            ),
            "expected_cost": ratio(
                np.nansum(shares**2 * ratio(spread.clip(0), true)), shares.sum() ** 2
            ),
        }

    bounds = {name: (value, *wilson(value, sizes[name])) for name, value in values.items()}
    # F1 = 2J/(1 + J) rises with Jaccard's J, which is a plain proportion.
    value, low, high = (2 * jaccard / (1 + jaccard) for jaccard in bounds["jaccard"])
    bounds["f1"] = value, low, high
    rates = {
        name: Rate(
            *bounds[name],
            float(_mean(bounds[name][0], np.ones(classes))),
            float(_mean(bounds[name][0], true)),
        )
        for name in RATES
    }
    chance = float(ratio(true @ called, n**2))
    wrong, right = np.mean([tally.undecided for tally in tallies], axis=0)
    return Metrics(
        n=n,
        accuracy=float(overall["accuracy"]),
        accuracy_interval=(bounds["accuracy"][1].item(), bounds["accuracy"][2].item()),
        balanced_accuracy=float(overall["balanced_accuracy"]),
        kappa=float(ratio(overall["accuracy"] - chance, 1 - chance)),
        expected_cost=float(overall["expected_cost"]),
        errors={name: float(np.sqrt(value)) for name, value in variances.items()},
        confusion=confusion,
        rates=rates,
        accuracy_by_repeat=np.array(
            [ratio(np.trace(each.confusion), each.confusion.sum()) for each in tallies]
        ),
        unfitted=sum(tally.unfitted for tally in tallies) / len(tallies),
        undecided=float(wrong + right),
        decided_accuracy=float(ratio(hits.sum() - right, n - wrong - right)),
    )


def _resampled(sample: Scored, tallier: Tallier, costs: Floats) -> Floats:
    """Hits, true rows, predicted rows and cost: each as draws × classes."""
    classes, codes = len(costs), sample.codes.astype(np.intp)
    weights = sample.weights / tallier.chances[codes]
    columns = np.concatenate(
        [
            codes,
            codes + classes,
            sample.predicted.astype(np.intp) + 2 * classes,
            codes + 3 * classes,
        ]
    )
    values = [
        weights * (codes == sample.predicted),
        weights,
        weights,
        weights * costs[codes, sample.predicted],
    ]
    sums = resampled_sums(
        np.tile(sample.groups, 4), columns, np.concatenate(values), 4 * classes, tallier.seed
    )
    return sums.reshape(len(sums), 4, classes).swapaxes(0, 1)
