"""Accuracy, rates by class and expected cost, with 95% intervals, from tallies of predictions.

NaN stands for a ratio whose denominator is zero. `class_sums` supplies the sums, and the effective
sample size behind each interval.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.validation.arithmetic import ratio
from discrim.validation.class_sums import ClassSums
from discrim.validation.intervals import Z_95, wilson
from discrim.validation.tally import Tallier, Tally

# The last three are the false positive, false negative and false discovery rates.
RATES = ("recall", "specificity", "precision", "f1", "fpr", "fnr", "fdr")

_ONE_SIDED_Z_95 = 1.6448536269514722  # The 95% point of the standard normal distribution.

# A useless rule's held-out errors are taken to have twice the binomial variance, since every row
# also trains the rule for the others. The upper limit of the expected cost allows for all of that
# once the cost reaches this share of the best constant answer's, and for proportionally less below
# it, so that a nearly perfect rule can still beat its baseline. No theory gives the share;
# benchmarks/error_rates.py measures how often noise beats its baseline, with it and without.
_COST_SHARE_FOR_DOUBLED_VARIANCE = 0.25


@dataclass(frozen=True)
class Rate:
    """One rate for each class against the rest, with 95% intervals.

    Attributes
    ----------
    values, low, high : arrays of shape (n_classes,)
    macro : float
        The mean over the classes for which the rate is defined.
    weighted : float
        The same mean, weighted by class size.
    """

    values: Floats
    low: Floats
    high: Floats
    macro: float
    weighted: float


@dataclass(frozen=True, eq=False)
class Metrics(Mapping[str, Any]):
    """How well a rule classified some rows.

    A measure can be read as an attribute or as a key, and the names in `rates` are keys too.
    Counts are sums of weights, averaged over the repeats of the validation.

    Attributes
    ----------
    n : float
        The count of rows that were scored.
    accuracy : float
    accuracy_interval : tuple of two floats
        Wilson's 95% interval, at the effective sample size.
    balanced_accuracy : float
        The mean of the classes' recalls.
    kappa : float
        Cohen's kappa.
    expected_cost : float
        The mean cost of a row, with the classes weighted by the priors if there are any. Without
        costs, every error costs 1.
    expected_cost_high : float
        Its one-sided 95% upper limit.
    constant_costs : array of shape (n_classes,)
        The expected cost of always answering each class.
    accuracy_at_priors : float
        The accuracy if the classes were as common as the priors say.
    precision_at_priors : array of shape (n_classes,)
        The same for each class's precision.
    errors : mapping of str to float
        The standard errors of "accuracy", "balanced_accuracy" and "expected_cost".
    confusion : array of shape (n_classes, n_classes)
        The count of each actual class (down) and predicted class (across).
    rates : mapping of str to Rate
        "recall", "specificity", "precision", "f1", "fpr", "fnr" and "fdr".
    accuracy_by_repeat : array of shape (n_repeats,)
    unfitted : float
        The count of rows whose class could not be fitted without them. They count as errors.
    undecided : float
        The count of rows whose greatest posterior is below the minimum that was asked for.
    decided_accuracy : float
        The accuracy on the rows that are not undecided.
    effective_n : float
        The number of independent rows that would give the accuracy the same interval.
    """

    n: float
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float
    kappa: float
    expected_cost: float
    expected_cost_high: float
    constant_costs: Floats
    accuracy_at_priors: float
    precision_at_priors: Floats
    errors: Mapping[str, float]
    confusion: Floats
    rates: Mapping[str, Rate]
    accuracy_by_repeat: Floats
    unfitted: float
    undecided: float
    decided_accuracy: float
    effective_n: float

    def __getitem__(self, name: str) -> Any:
        return self.rates[name] if name in RATES else vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*(field.name for field in fields(self)), *RATES])

    def __len__(self) -> int:
        return len(fields(self)) + len(RATES)


def metrics_of(
    tallies: Sequence[Tally], tallier: Tallier, priors: Floats | None, costs: Floats | None
) -> Metrics:
    """Return the metrics of a validation.

    Parameters
    ----------
    tallies : sequence of Tally
        One for each repeat. They are averaged, so repeats never multiply an interval's n.
    tallier : Tallier
        What made the tallies. It says whether rows come in groups.
    priors : array of shape (n_classes,), or None
        The classes' weights in the expected cost and the figures "at priors". With None, the
        classes count as they occur.
    costs : array of shape (n_classes, n_classes), or None
        The cost of each actual class (down) and predicted class (across). With None, every error
        costs 1.
    """
    n_classes = len(tallier.keep_probabilities)
    if costs is None:
        costs = 1 - np.eye(n_classes)
    sums = ClassSums(tallies, n_classes, costs)
    confusion = sums.confusion
    hits = confusion.diagonal()
    class_totals = confusion.sum(axis=1)
    n = float(class_totals.sum())

    proportions = {name: ratio(*fraction).clip(0, 1) for name, fraction in sums.fractions.items()}
    sizes = sums.group_sizes(proportions) if tallier.grouped else sums.kish_sizes()
    rates = {name: _rate(name, proportions, sizes, class_totals) for name in RATES}
    accuracy = proportions["accuracy"].item()
    accuracy_low, accuracy_high = wilson(proportions["accuracy"], sizes["accuracy"])
    accuracy_variance = ratio(accuracy * (1 - accuracy), sizes["accuracy"].item())
    chance_agreement = float(ratio(class_totals @ confusion.sum(axis=0), n**2))

    losses = _MeanLosses(sums, class_totals, sizes["recall"], tallier.grouped)
    equal_shares = _shares_among_present(np.ones(n_classes), class_totals)
    shares = _shares_among_present(class_totals if priors is None else priors, class_totals)
    cost = _expected_cost(losses, costs, shares)
    is_error = np.where(sums.correct, 0.0, 1.0)
    row_weights_at_priors = np.nan_to_num(ratio(shares, class_totals))
    undecided_wrong, undecided_right = np.mean([tally.undecided for tally in tallies], axis=0)
    n_decided = n - undecided_wrong - undecided_right

    return Metrics(
        n=n,
        accuracy=accuracy,
        accuracy_interval=(accuracy_low.item(), accuracy_high.item()),
        balanced_accuracy=rates["recall"].macro,
        kappa=float(ratio(accuracy - chance_agreement, 1 - chance_agreement)),
        expected_cost=cost.value,
        expected_cost_high=cost.high,
        constant_costs=cost.of_constant_answers,
        accuracy_at_priors=float(hits @ row_weights_at_priors),
        precision_at_priors=ratio(hits * row_weights_at_priors, row_weights_at_priors @ confusion),
        errors={
            "accuracy": float(np.sqrt(accuracy_variance)),
            "balanced_accuracy": losses.standard_error(is_error, equal_shares),
            "expected_cost": cost.standard_error,
        },
        confusion=confusion,
        rates=rates,
        accuracy_by_repeat=np.array([_accuracy(tally, n_classes) for tally in tallies]),
        unfitted=sum(tally.unfitted for tally in tallies) / len(tallies),
        undecided=float(undecided_wrong + undecided_right),
        decided_accuracy=float(ratio(hits.sum() - undecided_right, n_decided)),
        effective_n=sizes["accuracy"].item(),
    )


def _rate(
    name: str, proportions: Mapping[str, Floats], sizes: Mapping[str, Floats], class_totals: Floats
) -> Rate:
    """Return one of the `RATES`, with Wilson's intervals at the effective `sizes`."""
    if name == "f1":
        # F1 is not a plain proportion. Jaccard's index is, and F1 rises with it.
        jaccard = proportions["jaccard"]
        values = _f1_from_jaccard(jaccard)
        low, high = map(_f1_from_jaccard, wilson(jaccard, sizes["jaccard"]))
    else:
        values = proportions[name]
        low, high = wilson(values, sizes[name])
    return Rate(
        values=values,
        low=low,
        high=high,
        macro=_mean_where_defined(values, np.ones(len(values))),
        weighted=_mean_where_defined(values, class_totals),
    )


def _f1_from_jaccard(jaccard: Floats) -> Floats:
    return 2 * jaccard / (1 + jaccard)


@dataclass(frozen=True)
class _MeanLosses:
    """Means of a loss that is given for each cell of `sums`, and their standard errors."""

    sums: ClassSums
    class_totals: Floats  # (n_classes,): each class's weight.
    effective_sizes: Floats  # (n_classes,): the independent observations of each class.
    grouped: bool

    def by_class(self, losses: Floats) -> Floats:
        """Return each class's mean loss, shape (n_classes,)."""
        return ratio(self.sums.by_class(self.sums.weights * losses), self.class_totals)

    def standard_error(self, losses: Floats, shares: Floats) -> float:
        """Return the standard error of the classes' mean losses, averaged with these `shares`."""
        if self.grouped:
            return float(np.sqrt(self.sums.group_variance(losses, shares)))
        variances = (self.by_class(losses**2) - self.by_class(losses) ** 2).clip(0)
        return float(np.sqrt(np.nansum(shares**2 * ratio(variances, self.effective_sizes))))


@dataclass(frozen=True, kw_only=True)
class _ExpectedCost:
    """The mean cost of a row, and the baselines that it is judged against."""

    value: float
    standard_error: float
    high: float  # The one-sided 95% limit.
    of_constant_answers: Floats  # (n_classes,)


def _expected_cost(losses: _MeanLosses, costs: Floats, shares: Floats) -> _ExpectedCost:
    """Return the expected cost if the classes have these `shares`, with its upper limit.

    The limit is the higher of a normal one and one that is built from Wilson's limits.
    """
    class_costs = losses.by_class(losses.sums.costs)
    cost = _mean_where_defined(class_costs, shares)
    standard_error = losses.standard_error(losses.sums.costs, shares)
    constant_costs = shares @ costs

    uselessness = ratio(cost / _COST_SHARE_FOR_DOUBLED_VARIANCE, constant_costs.min())
    variance_factor = 1 + np.fmin(uselessness, 1.0)
    quantile = _ONE_SIDED_Z_95 * np.sqrt(variance_factor)
    normal_margin = quantile * np.nan_to_num(standard_error)

    # A class's mean cost, as a share of its worst cost, has a Wilson limit. The limits' excesses
    # add in squares (Zou and Donner's MOVER), so a class with no error still adds its doubt.
    worst_costs = costs.max(axis=1).clip(1e-300)
    # Wilson's limit depends on z²/n alone, so scaling n gives the limit for another quantile.
    scaled_sizes = losses.effective_sizes * (Z_95 / quantile) ** 2
    _, limits = wilson((class_costs / worst_costs).clip(0, 1), scaled_sizes)
    excesses = worst_costs * limits - class_costs
    wilson_margin = np.sqrt(np.nansum((shares * excesses) ** 2))

    return _ExpectedCost(
        value=cost,
        standard_error=standard_error,
        high=cost + float(max(wilson_margin, normal_margin)),
        of_constant_answers=constant_costs,
    )


def _shares_among_present(weights: Floats, class_totals: Floats) -> Floats:
    """Return the classes' `weights` scaled to sum to 1, with 0 for a class that has no rows."""
    present = class_totals > 0
    return np.nan_to_num(ratio(weights * present, weights @ present))


def _mean_where_defined(values: Floats, weights: Floats) -> float:
    """Return the weighted mean of the values that are not NaN."""
    weights = np.where(np.isnan(values), 0.0, weights)
    return float(ratio((np.nan_to_num(values) * weights).sum(), weights.sum()))


def _accuracy(tally: Tally, n_classes: int) -> float:
    """Return the accuracy of one repeat."""
    keys, (weights, _) = tally.cells
    actual = keys // n_classes % n_classes
    predicted = keys % n_classes
    return float(ratio(weights @ (actual == predicted), weights.sum()))
