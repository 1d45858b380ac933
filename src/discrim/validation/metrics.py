"""The measures of a confusion matrix. NaN stands for a ratio with nothing under it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.validation.class_sums import ClassSums
from discrim.validation.intervals import Z, ratio, wilson
from discrim.validation.tally import Tallier, Tally

RATES = ("recall", "specificity", "precision", "f1", "fpr", "fnr", "fdr")
_ONE_SIDED_Z = 1.6448536269514722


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
    expected_cost_high: float  # Its one-sided 95% limit.
    constant_costs: Floats  # The expected cost of always answering each class.
    accuracy_at_priors: float  # If the classes were as common as the priors say.
    precision_at_priors: Floats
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


def _mean(values: Floats, weights: Floats) -> Floats:
    weights = np.where(np.isnan(values), 0.0, weights)
    return ratio((np.nan_to_num(values) * weights).sum(axis=-1), weights.sum(axis=-1))


def metrics_of(
    tallies: Sequence[Tally], tallier: Tallier, priors: Floats | None, costs: Floats | None
) -> Metrics:
    """Repeats are averaged, so they never multiply an interval's n. `priors` weight the cost."""
    classes = len(tallier.chances)
    costs = 1 - np.eye(classes) if costs is None else costs
    sums = ClassSums(tallies, classes, costs)
    confusion = sums.confusion
    hits, true, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    values = {name: ratio(*pair).clip(0, 1) for name, pair in sums.fractions.items()}
    sizes = sums.group_sizes(values) if tallier.grouped else sums.kish_sizes()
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

    def normalized(weights: Floats) -> Floats:
        return np.nan_to_num(ratio(weights * (true > 0), weights @ (true > 0)))

    def error(losses: Floats, shares: Floats) -> float:
        if tallier.grouped:
            return float(np.sqrt(sums.group_variance(losses, shares)))
        first, second = (
            ratio(sums.by_class(sums.weights * losses**power), true) for power in (1, 2)
        )
        return float(
            np.sqrt(np.nansum(shares**2 * ratio((second - first**2).clip(0), sizes["recall"])))
        )

    n, accuracy = float(true.sum()), values["accuracy"].item()
    shares = normalized(true if priors is None else priors)
    class_costs = ratio(sums.by_class(sums.weights * sums.costs), true)
    cost = float(_mean(class_costs, shares))
    # Each class's mean cost, as a share of its worst, has Wilson's limit. Their excesses add in
    # squares (Zou and Donner's MOVER), so that a class with no error still has its doubt.
    worst = costs.max(axis=1).clip(1e-300)
    # A useless rule's held-out errors have twice the binomial variance, since every row also trains
    # the rule for the others. That is allowed for in full from a quarter of a constant's cost.
    constant_costs = shares @ costs
    reach = _ONE_SIDED_Z * np.sqrt(1 + np.fmin(ratio(4 * cost, constant_costs.min()), 1.0))
    limits = wilson((class_costs / worst).clip(0, 1), sizes["recall"] * (Z / reach) ** 2)[1]
    margin = max(
        np.sqrt(np.nansum((shares * (worst * limits - class_costs)) ** 2)),
        reach * np.nan_to_num(error(sums.costs, shares)),
    )
    at_priors = np.nan_to_num(ratio(shares, true))
    chance = float(ratio(true @ called, n**2))
    wrong, right = np.mean([tally.undecided for tally in tallies], axis=0)
    return Metrics(
        n=n,
        accuracy=accuracy,
        accuracy_interval=(bounds["accuracy"][1].item(), bounds["accuracy"][2].item()),
        balanced_accuracy=rates["recall"].macro,
        kappa=float(ratio(accuracy - chance, 1 - chance)),
        expected_cost=cost,
        expected_cost_high=cost + float(margin),
        constant_costs=constant_costs,
        accuracy_at_priors=float(hits @ at_priors),
        precision_at_priors=ratio(hits * at_priors, at_priors @ confusion),
        errors={
            "accuracy": float(np.sqrt(ratio(accuracy * (1 - accuracy), sizes["accuracy"].item()))),
            "balanced_accuracy": error(1.0 * ~sums.right, normalized(np.ones(classes))),
            "expected_cost": error(sums.costs, shares),
        },
        confusion=confusion,
        rates=rates,
        accuracy_by_repeat=np.array([_accuracy(each, classes) for each in tallies]),
        unfitted=sum(tally.unfitted for tally in tallies) / len(tallies),
        undecided=float(wrong + right),
        decided_accuracy=float(ratio(hits.sum() - right, n - wrong - right)),
    )


def _accuracy(tally: Tally, classes: int) -> Floats:
    keys, (weights, _) = tally.cells
    return ratio(weights @ (keys // classes % classes == keys % classes), weights.sum())
