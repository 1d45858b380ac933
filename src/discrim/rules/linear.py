"""Rules with one metric for all classes, whose boundaries are planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, scores_by_row
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import TIE, first_best, log
from discrim.core.formula import Formula, where
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules import two_classes
from discrim.rules.covariance import pooled_metric
from discrim.rules.leave_one_out import Removal
from discrim.rules.rule import LeftOutScores, Polynomial, Rule

# Terms this large, in units of the within-class variance, cancel to leave an error near 1e-11.
_LARGEST_TERM = 1e5
# Rows are centred well before their terms reach that size, since centring costs little.
_CENTRING_MARGIN = 100


class _ScoringForm(NamedTuple):
    """The arrays that score a block: (block − origin) @ coefficients + constants."""

    origin: Floats | None  # (n_features,); None if the rows are near enough to zero as they are.
    coefficients: Floats  # (n_features, n_classes)
    constants: Floats  # (n_classes, 1)
    has_remote_class: bool  # True if no one origin is near every class.


@dataclass(frozen=True, kw_only=True)
class LinearRule(Rule):
    """The rule whose score is bias − d²/2, with d the distance to a class mean in one metric.

    The part of d² that all classes share is never formed: on a far row it would swamp the
    differences between the classes. The formulas, the tables and the treatment of missing values
    below all follow from this score, so a rule that scores otherwise must not be a subclass.
    """

    metric: Metric
    bias: Floats  # (n_classes,): log priors or a threshold; −∞ for a class without rows.

    def linear_form(self, means: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and constants of −d²/2, for means measured from some origin.

        The shapes are (n_classes, n_features) and (n_classes,).
        """
        whitened = self.metric.whiten(means)
        return self.metric.directions(whitened), -0.5 * np.square(whitened).sum(axis=1)

    @lazy
    def _form(self) -> _ScoringForm:
        centre = self.moments.centre
        limit = _LARGEST_TERM * self.tie / TIE  # `tie` carries the units of a Euclidean rule.
        coefficients, constants = self.linear_form(self.moments.centred_means)
        remote = bool(-constants.min() > limit)
        by_column = np.ascontiguousarray(coefficients.T)
        if (np.abs(coefficients) @ np.abs(centre)).max() > limit / _CENTRING_MARGIN:
            return _ScoringForm(centre, by_column, constants[:, None], remote)
        return _ScoringForm(None, by_column, (constants - coefficients @ centre)[:, None], remote)

    def _scores_without_bias(self, block: Floats) -> Floats:
        origin, coefficients, constants, has_remote_class = self._form
        scores = scores_by_row(block if origin is None else block - origin, coefficients)
        finite(scores)
        scores += constants
        if has_remote_class:
            # Each row is scored again, from its nearest mean as the origin.
            nearest = self._nearest(scores)
            for label in np.unique(nearest):
                rows = nearest == label
                mean = self.moments.means[label]
                coefficients, constants = self.linear_form(self.moments.means_from(mean))
                scores[:, rows] = coefficients @ (block[rows] - mean).T + constants[:, None]
        return scores

    def _nearest(self, scores: Floats) -> Ints:
        """Return each row's nearest class among those that have rows, shape (n_samples,)."""
        present = self.moments.present
        if not present.all():
            scores = np.where(present[:, None], scores, -np.inf)
        return first_best(scores, 0.0)

    @final
    def block_scores(self, block: Floats) -> Floats:
        scores = self._scores_without_bias(block)
        scores += self.bias[:, None]
        return scores

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self._scores_without_bias(block)
        return np.asarray(first - second)

    def block_distances(self, block: Floats) -> Floats:
        # Only the distance to the nearest mean is worked out. The scores give the others from it.
        scores = self._scores_without_bias(block)
        nearest = self._nearest(scores)
        residuals = block - self.moments.anchors.take(nearest, axis=0)
        residuals -= self.moments.offsets.take(nearest, axis=0)
        whitened = self.metric.whiten(residuals)
        least = finite(np.einsum("ij,ij->i", whitened, whitened))
        distances: Floats = least + 2 * (scores[nearest, np.arange(len(block))] - scores)
        distances[~self.moments.present] = np.inf
        return distances

    def _formula_without_bias(self, x: Formula) -> Formula:
        """Return `_scores_without_bias` as a formula, with −∞ for a class without rows."""
        moments = self.moments
        absent = log(1.0 * moments.present)
        coefficients, constants = self.linear_form(moments.centred_means)
        scores = (x - moments.centre) @ coefficients.T + (constants + absent)
        if not self._form.has_remote_class:
            return scores
        # From the nearest mean, the coefficients change only by a term that all classes share.
        nearest = self._nearest_formula(scores)
        constants_by_origin = np.array(
            [self.linear_form(moments.means_from(mean))[1] for mean in moments.means]
        )
        residuals = x - nearest @ moments.means
        return residuals @ coefficients.T + nearest @ constants_by_origin + absent

    def _nearest_formula(self, scores: Formula) -> Formula:
        """Return a 0/1 column for each class, with the 1 at each row's nearest class."""
        return scores.first_best(0.0).indicators(np.arange(self.n_classes))

    def formula(self, x: Formula) -> Formula:
        return self._formula_without_bias(x) + self.bias

    def distance_formula(self, x: Formula) -> Formula:
        scores = self._formula_without_bias(x)
        if not self._form.has_remote_class:
            # The scores leave out only the squared distance from the centre.
            distances = (x - self.moments.centre).squared_length(self.metric) - scores * 2
            return where(distances <= 0, 0.0, distances)  # Rounding may take one below zero.
        residuals = x - self._nearest_formula(scores) @ self.moments.means
        return residuals.squared_length(self.metric) + (scores.max() - scores) * 2

    @lazy
    def separations(self) -> Floats:
        """The squared distances between the class means, shape (n_classes, n_classes)."""
        whitened = self.metric.whiten(self.moments.centred_means)
        return np.array([np.square(whitened - mean).sum(axis=1) for mean in whitened])

    @property
    def score_bias(self) -> Floats:
        return self.bias

    @property
    def degree(self) -> int | None:
        return None if self.axes else 1

    def polynomial(self, origin: Floats | None = None) -> Polynomial | None:
        if not self.degree:
            return None
        means = self.moments.means if origin is None else self.moments.means_from(origin)
        slopes, constants = self.linear_form(means)
        return Polynomial(None, slopes, constants + self.bias)

    @lazy
    def prior_axes(self) -> Axes | None:
        if self.priors is None:
            return None
        return canonical_axes(self.moments, self.metric, self.priors)

    @property
    def normal_laws(self) -> tuple[Sequence[Metric], Floats] | None:
        return None if self.axes else ([self.metric], self.bias)

    def in_plane(self, plane: Moments) -> Rule | None:
        # Canonical scores have the identity as their pooled covariance.
        metric = DenseMetric(np.eye(2))
        return LinearRule(
            moments=plane, metric=metric, bias=self.bias, priors=self.priors, costs=self.costs
        )

    @property
    def _cutoff(self) -> float:
        """The first of two classes is chosen when W(x) is at least this."""
        return float(self.bias[1] - self.bias[0]) - two_classes.log_cost_ratio(self.costs)

    def threshold_on(self, axes: Axes) -> float | None:
        if self.n_classes != 2 or axes.count != 1:
            return None
        first, second = axes.centroids[:, 0]
        if first == second or not np.isfinite(self._cutoff):
            return None
        return float((first + second) / 2 + self._cutoff / (first - second))

    def theoretical_errors(self) -> two_classes.TheoreticalErrors | None:
        if self.priors is None or self.n_classes != 2:
            return None
        squared = float(self.separations[0, 1])
        return two_classes.theoretical_errors(squared, self._cutoff, self.priors, self.costs)

    def without_row(self, distances: Floats, codes: Ints, weights: Floats) -> LeftOutScores:
        # This holds only if the metric is that of the plain pooled covariance.
        class_sizes = self.moments.counts[codes]
        removal = Removal(distances, codes, weights, class_sizes, dof=self.moments.dof)
        distances = removal.update_pooled(distances, self.separations)
        distances *= removal.dof_ratio
        scores = self.bias[:, None] - 0.5 * distances
        return LeftOutScores(scores, removal.unfitted, removal.needs_refit)


def no_bias(moments: Moments) -> Floats:
    """Return the bias of a rule of distances alone: 0, or −∞ for a class without rows."""
    return log(moments.present.astype(np.float64))


def nearest_mean(moments: Moments, shrinkage: float = 0.0, rows: Rows | None = None) -> LinearRule:
    """Return the rule of least Mahalanobis distance in the pooled covariance."""
    pooled = pooled_metric(moments.pooled(), rows, shrinkage)
    return LinearRule(moments=pooled.moments, metric=pooled.metric, bias=no_bias(pooled.moments))
