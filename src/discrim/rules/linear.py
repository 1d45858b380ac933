"""Rules with one metric for all classes, whose boundaries are planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Labels, scores_by_row, thin_product
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import TIE, first_best, log
from discrim.core.formula import Formula, where
from discrim.core.kernels.scoring import finite, over_blocks
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric, Metric
from discrim.rules import two_classes
from discrim.rules.covariance import pooled_metric
from discrim.rules.leave_one_out import Removal
from discrim.rules.rule import LeftOutScores, Polynomial, Rule, cached_block_size
from discrim.rules.screen import LinearScreen

# Terms this large, in units of the within-class variance, cancel to leave an error near 1e-11.
_LARGEST_TERM = 1e5
# Rows are centred well before their terms reach that size, since centring costs little.
_CENTRING_MARGIN = 100

# The exponentials of a row's scores are used as they are if their sum lies in this range. Nothing
# has then overflowed, and only a posterior under 1e-290 can have underflowed.
_LEAST_TOTAL_ODDS = 1e-17
_MOST_TOTAL_ODDS = 1e300

# The rest change only the speed.

# A class's members score about half its squared distance from the centre. With more than this, many
# would leave the range above.
_LARGEST_PLAIN_SCORE = 400
# With fewer classes, NumPy's loops along a row's scores are too short.
_LEAST_ROW_WISE_CLASSES = 5
# On narrower rows, BLAS takes longer over one function than over two.
_LEAST_COLUMNS_FOR_ONE_FUNCTION = 5
# The screen repays its passes over a block from this many classes, and its making from these rows.
_LEAST_SCREENED_CLASSES = 48
_LEAST_SCREENED_ROWS = 256
# BLAS copies the coefficients for each block, which takes as long as scoring some fifty rows. So a
# block has at least this many rows, if it and its scores then have no more than this many cells.
_LEAST_BLOCK_ROWS = 1024
_MOST_BLOCK_CELLS = 1 << 21


class _ScoringForm(NamedTuple):
    """The arrays that score a block: (block − origin) @ coefficients + constants."""

    origin: Floats | None  # (n_features,); None if the rows are near enough to zero as they are.
    coefficients: Floats  # (n_features, n_classes)
    constants: Floats  # (n_classes, 1)
    has_remote_class: bool  # True if no one origin is near every class.
    has_moderate_scores: bool  # True if the exponentials of ordinary rows' scores are in range.

    def from_origin(self, block: Floats) -> Floats:
        """Return the block as the coefficients take it."""
        return block if self.origin is None else block - self.origin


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
        farthest = float(-constants.min())
        needs_centring = (np.abs(coefficients) @ np.abs(centre)).max() > limit / _CENTRING_MARGIN
        if not needs_centring:
            constants = constants - coefficients @ centre
        return _ScoringForm(
            origin=centre if needs_centring else None,
            coefficients=np.ascontiguousarray(coefficients.T),
            constants=constants[:, None],
            has_remote_class=farthest > limit,
            has_moderate_scores=farthest <= min(limit, _LARGEST_PLAIN_SCORE),
        )

    @lazy
    def block_size(self) -> int:
        in_memory = _MOST_BLOCK_CELLS // (self.moments.width + self.n_classes)
        return max(cached_block_size(self.moments), min(_LEAST_BLOCK_ROWS, in_memory))

    def _scores_without_bias(self, block: Floats) -> Floats:
        form = self._form
        scores = scores_by_row(form.from_origin(block), form.coefficients)
        finite(scores)
        scores += form.constants
        if form.has_remote_class:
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

    @lazy
    def _has_one_function(self) -> bool:
        """True if there are two classes, and one linear function tells them apart everywhere."""
        is_wide_enough = self.moments.width >= _LEAST_COLUMNS_FOR_ONE_FUNCTION
        return self.n_classes == 2 and is_wide_enough and not self._form.has_remote_class

    def _leads(self, block: Floats) -> Floats:
        """Return the second of two classes' score less the first's, shape (n_samples,)."""
        form = self._form
        direction = form.coefficients[:, 1] - form.coefficients[:, 0]
        leads = finite(form.from_origin(block) @ direction)
        first, second = form.constants[:, 0] + self.bias
        leads += second - first
        return leads

    def block_classes(self, block: Floats) -> Ints:
        if self._has_one_function and self.costs is None:
            return (self._leads(block) > self.tie).view(np.uint8)
        return super().block_classes(block)

    def block_posterior(self, block: Floats) -> Floats:
        if self._has_one_function:
            return _posterior_of_two(self._leads(block))
        # Subtracting each row's best score, and turning the scores to have the rows last and back,
        # would take as long as the rest. So only rows that need it are done in that way.
        form = self._form
        if self.n_classes < _LEAST_ROW_WISE_CLASSES or not form.has_moderate_scores:
            return super().block_posterior(block)
        odds = thin_product(form.from_origin(block), form.coefficients)
        odds += form.constants[:, 0] + self.bias
        np.exp(odds, out=odds)
        totals = odds @ np.ones(self.n_classes)
        in_range = (totals > _LEAST_TOTAL_ODDS) & (totals < _MOST_TOTAL_ODDS)  # NaN is not.
        if not in_range.all():
            odds[~in_range] = super().block_posterior(block[~in_range]).T
            totals[~in_range] = 1.0
        odds /= totals[:, None]
        return odds.T

    @lazy
    def _screen(self) -> LinearScreen | None:
        """The screen in single precision, or None where it would be unsafe or would not pay."""
        if self.costs is not None or self._form.has_remote_class:
            return None
        moments = self.moments
        coefficients, constants = self.linear_form(moments.centred_means)
        spreads = moments.within.scale / np.sqrt(moments.n)
        return LinearScreen.of(
            moments.centre, spreads, coefficients, constants + self.bias, self.tie
        )

    def predict(self, X: Floats, labels: Labels) -> Labels:
        is_large = len(X) >= _LEAST_SCREENED_ROWS and self.n_classes >= _LEAST_SCREENED_CLASSES
        if not is_large or self._screen is None:
            return super().predict(X, labels)
        screen = self._screen

        def of_block(block: Floats) -> Labels:
            classes, sure = screen.classify(block)
            if not sure.all():
                classes[~sure] = self.block_classes(block[~sure].astype(np.float64))
            return labels.take(classes)

        columns = self.moments.schema.columns
        is_single = isinstance(X, np.ndarray) and X.dtype == np.float32
        precision = np.float32 if is_single else np.float64
        # A block in single precision takes half the memory.
        return over_blocks(X, of_block, 2 * self.block_size, columns, "C", precision)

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


def _posterior_of_two(log_odds: Floats) -> Floats:
    """Return two classes' posteriors, shape (2, n_samples), from the log odds on the second.

    Each is 1 / (1 + the odds against it), so that a small one keeps its digits.
    """
    against = np.empty((len(log_odds), 2))
    against[:, 0] = log_odds
    np.negative(log_odds, out=against[:, 1])
    np.exp(against, out=against)  # Odds that overflow give a posterior of zero, as they should.
    against += 1.0
    return np.reciprocal(against, out=against).T


def no_bias(moments: Moments) -> Floats:
    """Return the bias of a rule of distances alone: 0, or −∞ for a class without rows."""
    return log(moments.present.astype(np.float64))


def nearest_mean(moments: Moments, shrinkage: float = 0.0, rows: Rows | None = None) -> LinearRule:
    """Return the rule of least Mahalanobis distance in the pooled covariance."""
    pooled = pooled_metric(moments.pooled(), rows, shrinkage)
    return LinearRule(moments=pooled.moments, metric=pooled.metric, bias=no_bias(pooled.moments))
