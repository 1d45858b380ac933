"""The sums that rates are made of, and how many independent observations stand behind each rate.

`metrics` turns these into rates and intervals. The n of an interval is an effective sample size,
which is less than the number of rows when rows have sampling weights or come in groups.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask, summed_by_key
from discrim.validation.arithmetic import ratio, sum_by
from discrim.validation.intervals import effective_size
from discrim.validation.tally import Tally

# The held-out errors of different groups are not independent, since each group trains the rule
# for the others. That matters where groups are few, and each is of one class. For G such groups,
# the errors are taken to have the correlation min(240/G³, 0.3): 0.24 for 10 groups, 0.03 for 20,
# and 0.004 for 40. No theory gives the formula; benchmarks/error_rates.py measures the
# coverage with it and without.
_GROUP_CORRELATION_SCALE = 240
_GROUP_CORRELATION_POWER = 3
_MAX_GROUP_CORRELATION = 0.3

# A denominator that is a difference of sums can be this far from zero by rounding alone.
_NEGLIGIBLE_WEIGHT = 1e-12


class Fraction(NamedTuple):
    """A rate before its division."""

    numerator: Floats
    denominator: Floats


def _fractions(
    hits: Floats, actual: Floats, predicted: Floats, total: Floats
) -> dict[str, Fraction]:
    """Return each rate as a fraction, for each class against the rest.

    For each class, `hits` is the weight that is rightly given it, `actual` the weight that is of
    it, and `predicted` the weight that is given it. The accuracy's numerator has shape (1,).
    """
    false_positives = predicted - hits
    negatives = total - actual
    return {
        "accuracy": Fraction(hits.sum(keepdims=True), total),
        "recall": Fraction(hits, actual),
        "specificity": Fraction(negatives - false_positives, negatives),
        "precision": Fraction(hits, predicted),
        "jaccard": Fraction(hits, actual + false_positives),
        "fpr": Fraction(false_positives, negatives),
        "fnr": Fraction(actual - hits, actual),
        "fdr": Fraction(false_positives, predicted),
    }


class ClassSums:
    """The cells of one or more tallies, averaged over the tallies.

    A cell is a combination of group, actual class and predicted class that some row has. Rows
    that have no groups are all in group 0.

    Attributes
    ----------
    weights : array of shape (n_cells,)
    costs : array of shape (n_cells,)
        The cost of each cell's prediction.
    correct : boolean array of shape (n_cells,)
    confusion : array of shape (n_classes, n_classes)
        The weight of each actual class (down) and predicted class (across).
    """

    def __init__(self, tallies: Sequence[Tally], n_classes: int, costs: Floats) -> None:
        keys, sums = reduce(Tally.merge, tallies).cells
        # The second is the Σw² of Kish's formula. A count of m is m weights of 1, and adds m.
        self.weights, self._squared_weights = sums / len(tallies)
        self._n_classes = n_classes
        self._groups, class_pairs = np.divmod(keys, n_classes**2)
        self._actual, self._predicted = np.divmod(class_pairs, n_classes)
        self.costs = costs[self._actual, self._predicted]
        self.correct = self._actual == self._predicted
        confusion = sum_by(class_pairs, self.weights, n_classes**2)
        self.confusion = confusion.reshape(n_classes, n_classes)

    def by_class(self, values: Floats) -> Floats:
        """Return the sum of the cells' `values` in each actual class, shape (n_classes,)."""
        return sum_by(self._actual, values, self._n_classes)

    @cached_property
    def fractions(self) -> dict[str, Fraction]:
        """Each rate's numerator and denominator: shape (1,) for accuracy, else (n_classes,)."""
        return self._fractions_of(self.weights)

    def kish_sizes(self) -> dict[str, Floats]:
        """Return each rate's effective size when rows are independent, shaped as in `fractions`.

        It is Kish's (Σw)²/Σw² over the rows in the rate's denominator. For counts, that is Σw.
        """
        squares = self._fractions_of(self._squared_weights)
        return {
            name: ratio(fraction.denominator**2, squares[name].denominator)
            for name, fraction in self.fractions.items()
        }

    def group_sizes(self, rates: Mapping[str, Floats]) -> dict[str, Floats]:
        """Return each rate's effective size when rows come in groups, shaped as in `fractions`.

        `rates` holds the values of `fractions`. A rate is a ratio of two sums over groups, so its
        variance follows from the groups' residuals: numerator less rate × denominator.
        """
        group_sums = _GroupSums(
            groups=self._groups,
            actual=self._actual,
            predicted=self._predicted,
            weights=self.weights,
            n_classes=self._n_classes,
        )
        correlation = self._correlation_between_groups(group_sums)
        sizes: dict[str, Floats] = {}
        for name, fraction in self.fractions.items():
            rate = np.nan_to_num(rates[name])
            if name == "accuracy":
                squares = self._squared_accuracy_residuals(rate)
                n_groups: Floats = np.full(1, float(group_sums.n_groups))
            else:
                squares, n_groups = group_sums.squared_residuals(name, rate)
            variance = ratio(squares * n_groups, fraction.denominator**2 * (n_groups - 1))
            size = effective_size(rate, variance, n_groups, fraction.denominator)
            # This adds the correlation to 1/size, as the variance of a correlated mean does.
            sizes[name] = size / (1 + size * correlation)
        return sizes

    def group_variance(self, losses: Floats, shares: Floats) -> float:
        """Return the variance of a weighted mean loss, from how it varies between groups.

        `losses` has shape (n_cells,). The mean is that of the classes' mean losses, weighted by
        their `shares`, shape (n_classes,).
        """
        class_totals = self.by_class(self.weights).clip(1e-300)
        class_means = self.by_class(self.weights * losses) / class_totals
        deviations = losses - class_means[self._actual]
        influences = self.weights * deviations * (shares / class_totals)[self._actual]
        residuals = sum_by(self._groups, influences)
        n_groups = int(np.count_nonzero(sum_by(self._groups, self.weights)))
        return float(ratio(residuals @ residuals * n_groups, n_groups - 1))

    def _fractions_of(self, values: Floats) -> dict[str, Fraction]:
        """Return the rates' fractions, with the cells' `values` as their weights."""
        hits = self.by_class(values * self.correct)
        actual = self.by_class(values)
        predicted = sum_by(self._predicted, values, self._n_classes)
        return _fractions(hits, actual, predicted, actual.sum(keepdims=True))

    def _squared_accuracy_residuals(self, accuracy: Floats) -> Floats:
        """Return the sum over groups of (weight that is correct − accuracy × weight)²."""
        residuals = sum_by(self._groups, self.weights * (self.correct - accuracy))
        return np.asarray(residuals @ residuals)

    def _correlation_between_groups(self, group_sums: _GroupSums) -> float:
        """Return the correlation that is assumed between the errors of different groups.

        It is the empirical amount for groups of one class, times Goodman and Kruskal's τ. That is
        1 if a row's group tells its class, and 0 if it tells nothing of it.
        """
        total = group_sums.actual.sum()
        shares = self.confusion.sum(axis=1) / total
        # The chances that two rows have the same class: any two, and two of one group.
        overall = shares @ shares
        within_groups = np.nansum(ratio(group_sums.actual**2, group_sums.group_totals)) / total
        tau = float(np.nan_to_num(ratio(within_groups - overall, 1 - overall)))
        if_pure = _GROUP_CORRELATION_SCALE / group_sums.n_groups**_GROUP_CORRELATION_POWER
        return tau * min(if_pure, _MAX_GROUP_CORRELATION)


class _GroupSums:
    """Each group's part in the numerator and denominator of each class's rates.

    Groups and classes may both be thousands. So there is an entry only for a group and a class
    that it involves, which means that one of its rows is of the class, or is given it. What a group
    adds for any other class is a multiple of its total weight, and those are summed together.

    Attributes
    ----------
    n_groups : int
        The number of groups that have any weight.
    actual : array of shape (n_entries,)
        The weight of the entry's group that is of the entry's class.
    group_totals : array of shape (n_entries,)
        The whole weight of the entry's group.
    """

    def __init__(
        self, *, groups: Ints, actual: Ints, predicted: Ints, weights: Floats, n_classes: int
    ) -> None:
        """Sum the cells of `ClassSums`. Each array has shape (n_cells,)."""
        # A cell is listed twice: under its actual class, and then under its predicted class.
        keys = np.concatenate([groups * n_classes + actual, groups * n_classes + predicted])
        zeros = np.zeros(len(weights))
        correct_weights = weights * (actual == predicted)
        terms = np.block([[correct_weights, zeros], [weights, zeros], [zeros, weights]])
        entry_keys, (hits, self.actual, given) = summed_by_key(keys, terms)
        entry_groups, self._labels = np.divmod(entry_keys, n_classes)
        self._n_classes = n_classes

        totals = sum_by(groups, weights)
        self.n_groups = int(np.count_nonzero(totals))
        self.group_totals = totals[entry_groups]
        self._fractions = _fractions(hits, self.actual, given, self.group_totals)

        # For each class, the groups that do not involve it: their number, their sum of squared
        # totals, and what one of weight 1 adds to each rate.
        self._n_uninvolved = self.n_groups - self._by_class(self.group_totals > 0)
        self._uninvolved_squares = (totals @ totals - self._by_class(self.group_totals**2)).clip(0)
        zero = np.zeros(1)
        self._uninvolved_fractions = _fractions(zero, zero, zero, np.ones(1))

    def squared_residuals(self, name: str, rate: Floats) -> tuple[Floats, Floats]:
        """Return a rate's sum of squared residuals, and the number of groups in its denominator.

        `rate` and both results have shape (n_classes,).
        """
        involved = self._fractions[name]
        residuals = involved.numerator - rate[self._labels] * involved.denominator
        squares = self._by_class(residuals**2)
        n_groups = self._by_class(involved.denominator > _NEGLIGIBLE_WEIGHT)

        uninvolved = self._uninvolved_fractions[name]
        unit_residuals = uninvolved.numerator - rate * uninvolved.denominator
        squares += unit_residuals**2 * self._uninvolved_squares
        return squares, n_groups + uninvolved.denominator * self._n_uninvolved

    def _by_class(self, values: Floats | Mask) -> Floats:
        return sum_by(self._labels, values, self._n_classes)
