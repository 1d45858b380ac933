"""The metrics in which a row's distance from a class is measured, whatever rule classifies it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core import rank
from discrim.core.arrays import Floats, Ints, squared_norms
from discrim.core.formula import Formula
from discrim.core.moments import Moments
from discrim.core.scatter import sum_scatters
from discrim.core.whitening import DenseMetric, Metric, shrunk_metric
from discrim.rules.incomplete import for_gaps
from discrim.rules.linear import LinearRule, no_bias
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule

# A singular covariance is shrunk toward its diagonal by only this much. A row that leaves the space
# of the training rows then stands out, which is how a foreign spectrum shows itself.
_RIDGE = 1e-6
# The classes' own covariances are used up to so many cells in all, which bounds both the model
# file and the arithmetic for each row.
_MOST_CLASS_CELLS = 50_000
# A class's covariance is mixed with as many rows' worth of the pooled one as half the columns, and
# at least this many. From an eighth of the columns to all of them, the results hardly differ.
_LEAST_POOLED_ROWS = 4


def affords_class_covariances(n_classes: int, width: int) -> bool:
    """Return whether a covariance of this width for each class is small enough to keep."""
    return n_classes * width**2 <= _MOST_CLASS_CELLS


def with_overall_spread(moments: Moments) -> Moments:
    """Return the moments with the scatter about the overall mean as their pooled scatter.

    Selection favours columns whose spread within classes is small by luck, and whose means are
    apart by luck. The overall spread has neither bias.
    """
    overall = sum_scatters([moments.within, moments.between])
    return replace(moments, scatters=(overall,), separate=False)


@dataclass(frozen=True)
class Gauge:
    """Measures squared distances in the pooled covariance or, if `per_class`, in each class's.

    A class's covariance is then partly pooled, so that a small class has one too. If `diagonal`,
    the pooled variances alone are used.
    """

    moments: Moments
    per_class: bool = False
    diagonal: bool = False

    @lazy
    def pooled(self) -> Metric:
        """The metric of the pooled covariance."""
        moments = self.moments
        # A linear rule has worked out the inverse root already.
        if not self.diagonal and moments.within.inverse_root is not None:
            return DenseMetric(moments.within.inverse_root * moments.dof**0.5)
        amount = 1.0 if self.diagonal else _RIDGE
        return shrunk_metric(rank.floored_within(moments), moments.dof, amount, self.varying)

    @lazy
    def varying(self) -> Ints:
        """The columns that are not constant."""
        columns, _ = rank.regularized_columns(self.moments)
        return columns

    @property
    def wide(self) -> bool:
        """Whether the rows are too few to span the columns."""
        moments = self.moments
        return moments.dof < moments.width and moments.dof < len(self.varying)

    @lazy
    def dof(self) -> Floats:
        """The divisor of each class's covariance, shape (n_classes,)."""
        if self.per_class:
            return np.asarray((self.moments.counts - 1).clip(0) + self._pooled_rows)
        return np.full(len(self.moments.counts), self.moments.dof)

    @property
    def pooled_influence(self) -> float:
        """The multiple of a training residual's outer product in the pooled covariance."""
        ridge = _RIDGE if self.moments.within.inverse_root is None else 0.0
        return (1 - ridge) / self.moments.dof

    @property
    def influence(self) -> Floats:
        """The same in its class's covariance, for each class, shape (n_classes,)."""
        if self.per_class:
            return (1 - _RIDGE) * (1 + self._pooled_rows / self.moments.dof) / self.dof
        return np.full(len(self.dof), self.pooled_influence)

    @lazy
    def rule(self) -> Rule:
        """The rule of the nearest class, which measures rows against all the classes."""
        bias = no_bias(self.moments)
        if not self.per_class:
            return LinearRule(moments=self.moments, metric=self.pooled, bias=bias)
        metrics = [self._class_metrics[label] for label in np.flatnonzero(self.moments.present)]
        return QuadraticRule(moments=self.moments, metrics=metrics, bias=bias)

    @lazy
    def rule_for_gaps(self) -> Rule:
        """The same, on the values that each row has."""
        return for_gaps(self.rule)

    def distances(self, X: Floats) -> Floats:
        """Return the squared distances to all the classes, shape (n_samples, n_classes)."""
        # With the rows last in memory, the arithmetic that follows runs along them.
        return self.rule.over_rows(X, self.rule.block_distances, "F")

    def distance_formula(self, x: Formula) -> Formula:
        return self.rule.distance_formula(x)

    def residuals(self, X: Floats, codes: Ints) -> Floats:
        """Return each row less the mean of the class in `codes`, with the shape of X."""
        return X - self.moments.means.take(codes, axis=0)

    def squared_lengths(self, residuals: Floats, codes: Ints) -> Floats:
        """Return each row's squared distance from the class in `codes`, shape (n_samples,)."""
        if self.per_class:
            return squared_lengths_by_class(residuals, codes, self._class_metrics)
        return squared_norms(self.pooled.whiten(residuals))

    @property
    def _pooled_rows(self) -> float:
        return max(len(self.varying) / 2, _LEAST_POOLED_ROWS)

    @lazy
    def _class_metrics(self) -> list[Metric]:
        moments = self.moments
        borrowed = moments.within.times(self._pooled_rows / moments.dof)
        stand_ins = rank.floored_within(moments).stand_ins
        return [
            shrunk_metric(
                replace(sum_scatters([scatter, borrowed]), stand_ins=stand_ins),
                dof,
                _RIDGE,
                self.varying,
            )
            for scatter, dof in zip(moments.scatters, self.dof, strict=True)
        ]


def squared_lengths_by_class(residuals: Floats, codes: Ints, metrics: Sequence[Metric]) -> Floats:
    """Return each residual's squared length in the metric of its class, shape (n_samples,)."""
    lengths = np.empty(len(codes))
    for label, metric in enumerate(metrics):
        rows = np.flatnonzero(codes == label)
        lengths[rows] = squared_norms(metric.whiten(residuals.take(rows, axis=0)))
    return lengths
