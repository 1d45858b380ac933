"""The sums that rates are made of, and how many independent observations stand behind each."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from discrim.core.arrays import Floats, summed_by_key
from discrim.validation.intervals import effective_size, ratio
from discrim.validation.tally import Tally


def _fractions(
    hits: Floats, true: Floats, called: Floats, n: Floats
) -> dict[str, tuple[Floats, Floats]]:
    """Numerators and denominators, from sums by class and the total."""
    false = called - hits
    return {
        "accuracy": (hits.sum(keepdims=True), n),
        "recall": (hits, true),
        "specificity": (n - true - false, n - true),
        "precision": (hits, called),
        "jaccard": (hits, true + false),
        "fpr": (false, n - true),
        "fnr": (true - hits, true),
        "fdr": (false, called),
    }


class ClassSums:
    """The cells of one or more tallies, averaged."""

    def __init__(self, tallies: Sequence[Tally], classes: int, costs: Floats) -> None:
        keys, layers = reduce(Tally.merge, tallies).cells
        self.weights, self._lumps = layers / len(tallies)
        self._groups, cells = np.divmod(keys, classes**2)
        self._true, self._given = np.divmod(cells, classes)
        self._classes, self.costs = classes, costs[self._true, self._given]
        self.confusion = np.bincount(cells, self.weights, classes**2).reshape(classes, classes)
        self.right = self._true == self._given

    def by_class(self, weights: Floats) -> Floats:
        return np.bincount(self._true, weights, self._classes)

    def _margins(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        called = np.bincount(self._given, weights, self._classes)
        return self.by_class(weights * self.right), self.by_class(weights), called

    @cached_property
    def fractions(self) -> dict[str, tuple[Floats, Floats]]:
        hits, true, called = self._margins(self.weights)
        return _fractions(hits, true, called, true.sum(keepdims=True))

    def kish_sizes(self) -> dict[str, Floats]:
        """(Σw)²/Σw² under each line, which for counts is their sum."""
        hits, true, called = self._margins(self._lumps)
        squares = _fractions(hits, true, called, true.sum(keepdims=True))
        return {
            name: ratio(bottom**2, squares[name][1]) for name, (_, bottom) in self.fractions.items()
        }

    def group_sizes(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Each rate's effective size, from how its top less rate × bottom varies between groups."""
        classes, groups, weights = self._classes, self._groups, self.weights
        nothing = np.zeros(len(weights))
        keys, sums = summed_by_key(
            np.concatenate([groups * classes + self._true, groups * classes + self._given]),
            np.block([[weights * self.right, nothing], [weights, nothing], [nothing, weights]]),
        )
        (group, label), totals = np.divmod(keys, classes), np.bincount(groups, weights)
        with_class = _fractions(sums[0], sums[1], sums[2], totals[group])
        # What a group adds for a class that it has no row of is a multiple of its total.
        zero = np.zeros(1)
        without = _fractions(zero, zero, zero, np.ones(1))
        other_squares = (totals @ totals - np.bincount(label, totals[group] ** 2, classes)).clip(0)
        others = np.count_nonzero(totals) - np.bincount(label, totals[group] > 0, classes)
        sizes = {}
        for name, (top, bottom) in with_class.items():
            rate, whole = np.nan_to_num(values[name]), self.fractions[name][1]
            if name == "accuracy":
                deviations = np.bincount(groups, weights * (self.right - rate))
                squares, count = deviations @ deviations, np.count_nonzero(totals) * np.ones(1)
            else:
                squares = np.bincount(label, (top - rate[label] * bottom) ** 2, classes)
                squares += (without[name][0] - rate * without[name][1]) ** 2 * other_squares
                count = np.bincount(label, bottom > 1e-12, classes) + without[name][1] * others
            variance = ratio(squares * count, whole**2 * (count - 1))
            sizes[name] = effective_size(rate, variance, count, whole)
        # Groups' errors are not independent, since each trains the rule for the others. It matters
        # where a group is of one class, and groups are few. The amount is from simulation.
        shared = self._purity(sums[1], totals[group]) * min(
            240 / np.count_nonzero(totals) ** 3, 0.3
        )
        return {name: size / (1 + size * shared) for name, size in sizes.items()}

    def _purity(self, counts: Floats, group_totals: Floats) -> float:
        """Goodman and Kruskal's τ: 1 if a group tells its rows' class, 0 if it tells nothing."""
        shares = self.confusion.sum(axis=1) / counts.sum()
        within = np.nansum(ratio(counts**2, group_totals)) / counts.sum()
        return float(np.nan_to_num(ratio(within - shares @ shares, 1 - shares @ shares)))

    def group_variance(self, losses: Floats, shares: Floats) -> float:
        """Of the classes' mean losses, weighted by `shares`."""
        true = self.by_class(self.weights).clip(1e-300)
        deviations = losses - (self.by_class(self.weights * losses) / true)[self._true]
        sums = np.bincount(self._groups, self.weights * deviations * (shares / true)[self._true])
        count = int(np.count_nonzero(np.bincount(self._groups, self.weights)))
        return float(ratio(sums @ sums * count, count - 1))
