"""Rules with one metric for all classes, whose boundaries are planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, scores_by_row
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import TIE, first_best, log
from discrim.core.formula import Formula
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules import two_classes
from discrim.rules.covariance import pooled_metric
from discrim.rules.leave_one_out import Removal
from discrim.rules.rule import Polynomial, Rule

# Terms this large, in units of the within-class variance, cancel to leave an error near 1e-11.
_LARGEST_TERM = 1e5


@dataclass(frozen=True, kw_only=True)
class LinearRule(Rule):
    """Score = −d²/2 + bias, less a term that all classes share.

    That term is never formed: on a far row it would swamp the differences between classes.
    """

    metric: Metric
    bias: Floats  # Log priors or a threshold; −∞ for a class without rows.

    def linear_form(self, gaps: Floats) -> tuple[Floats, Floats]:
        """Coefficients and constants for class means that lie at `gaps` from the origin."""
        whitened = self.metric.whiten(gaps)
        return self.metric.directions(whitened), -0.5 * np.square(whitened).sum(axis=1)

    @lazy
    def _form(self) -> tuple[Floats | None, Floats, Floats, bool]:
        """An origin if one is needed, coefficients, constants, and whether a class is remote."""
        centre, limit = self.moments.centre, _LARGEST_TERM * self.tie / TIE
        coefficients, constants = self.linear_form(self.moments.centred_means)
        remote = bool(-constants.min() > limit)
        by_column = np.ascontiguousarray(coefficients.T)
        if (np.abs(coefficients) @ np.abs(centre)).max() > limit / 100:
            return centre, by_column, constants[:, None], remote
        return None, by_column, (constants - coefficients @ centre)[:, None], remote

    def _unbiased_scores(self, block: Floats) -> Floats:
        origin, coefficients, constants, remote = self._form
        scores = scores_by_row(block if origin is None else block - origin, coefficients)
        finite(scores)
        scores += constants
        if remote:
            # No one origin is near every class, so each row is scored from its nearest mean.
            nearest = self._nearest(scores)
            for label in np.unique(nearest):
                rows, origin = nearest == label, self.moments.means[label]
                coefficients, constants = self.linear_form(self.moments.means_from(origin))
                scores[:, rows] = coefficients @ (block[rows] - origin).T + constants[:, None]
        return scores

    def _nearest(self, scores: Floats) -> Ints:
        present = self.moments.present
        return first_best(
            scores if present.all() else np.where(present[:, None], scores, -np.inf), 0.0
        )

    def block_scores(self, block: Floats) -> Floats:
        scores = self._unbiased_scores(block)
        scores += self.bias[:, None]
        return scores

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self._unbiased_scores(block)
        return np.asarray(first - second)

    def block_distances(self, block: Floats) -> Floats:
        scores = self._unbiased_scores(block)
        nearest = self._nearest(scores)
        residuals = block - self.moments.anchors.take(nearest, axis=0)
        residuals -= self.moments.offsets.take(nearest, axis=0)
        whitened = self.metric.whiten(residuals)
        least = finite(np.einsum("ij,ij->i", whitened, whitened))
        distances: Floats = least + 2 * (scores[nearest, np.arange(len(block))] - scores)
        distances[~self.moments.present] = np.inf
        return distances

    def _unbiased_formula(self, x: Formula) -> Formula:
        """Scores less their bias, which are −∞ for a class without rows."""
        moments, absent = self.moments, log(1.0 * self.moments.present)
        coefficients, constants = self.linear_form(moments.centred_means)
        scores = (x - moments.centre) @ coefficients.T + (constants + absent)
        if not self._form[3]:
            return scores
        # From the nearest mean, the coefficients change only by a term that all classes share.
        nearest = scores.first_best(0.0).indicators(np.arange(self.n_classes))
        constants = np.array([self.linear_form(moments.means_from(at))[1] for at in moments.means])
        return (x - nearest @ moments.means) @ coefficients.T + nearest @ constants + absent

    def formula(self, x: Formula) -> Formula:
        return self._unbiased_formula(x) + self.bias

    def distance_formula(self, x: Formula) -> Formula:
        scores = self._unbiased_formula(x)
        nearest = scores.first_best(0.0).indicators(np.arange(self.n_classes))
        least = (x - nearest @ self.moments.means).squared_length(self.metric)
        return least + (scores.max() - scores) * 2

    @lazy
    def separations(self) -> Floats:
        """Squared distances between the class means, classes × classes."""
        whitened = self.metric.whiten(self.moments.centred_means)
        return np.array([np.square(whitened - mean).sum(axis=1) for mean in whitened])

    def generalized_distances(self, X: Floats) -> Floats:
        return np.asarray(self.distances(X) - 2 * self.bias)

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
        return (
            None if self.priors is None else canonical_axes(self.moments, self.metric, self.priors)
        )

    @property
    def normal_laws(self) -> tuple[Sequence[Metric], Floats] | None:
        return None if self.axes else ([self.metric], self.bias)

    def in_plane(self, plane: Moments) -> Rule | None:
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

    @property
    def closed_form(self) -> Rule | None:
        return None if self.state.regularized else self

    def without_row(
        self, distances: Floats, codes: Ints, weights: Floats
    ) -> tuple[Floats, Mask, Mask]:
        sizes = self.moments.counts[codes]
        removal = Removal(distances, codes, weights, sizes, 1e-9 * sizes, self.moments.dof)
        distances = removal.pooled(distances, self.separations)
        distances *= removal.shrink
        return self.bias[:, None] - 0.5 * distances, removal.unfitted, removal.delicate


def nearest_mean(moments: Moments, shrinkage: float = 0.0, rows: Rows | None = None) -> LinearRule:
    """The rule of least Mahalanobis distance in the pooled covariance."""
    moments, metric, _, _ = pooled_metric(moments.pooled(), rows, shrinkage)
    return LinearRule(moments=moments, metric=metric, bias=log(moments.present.astype(np.float64)))
