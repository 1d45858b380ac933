"""Typicality from the distances of held-out rows.

A row has two squared distances from a class: in all the variables, and on the canonical axes,
where the classes differ. Each is put on a scale with its held-out median at 0 and its 90% point at
1, and the greater is the row's *score*. Its typicality is the share of held-out rows that score as
much, or, past the last few of them, an exponential tail's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, block_rows, spans
from discrim.core.formula import Formula, joined, where
from discrim.core.scatter import Scatter
from discrim.core.whitening import DenseMetric, shrunk_metric
from discrim.rules.typicality.gauge import Gauge, squared_lengths_by_class, squared_norms
from discrim.rules.typicality.held_out import Measures

# The tail takes over from the last ten held-out rows, within these shares of them all. So a few
# slips in the training rows do not make such slips look ordinary.
_TAIL_ROWS = 10
_TAIL_SHARES = (0.02, 0.2)
# The tail's rate is the one at which the share falls by this factor, just before the tail begins.
_TAIL_SPAN = 4
_LEAST_TAIL_STEP = 0.25  # In units of the score, for that fall. It matters only where scores tie.
_KNOTS = 40  # Enough that the chances are right to two digits.
# A class's size of distance, and its covariance on the axes, are mixed with so many rows' worth of
# those of all the classes. Both are judgements, to which the results are not sensitive.
_POOLED_ROWS_IN_SIZE = 20
_POOLED_ROWS_ON_AXES = 8
# In a class's size of distance, a row counts as within this factor of the median.
_MOST_PULL = 8.0
# Where held-out distances tie, as with categories, a scale's unit is this share of its median.
_LEAST_UNIT = 0.01
_NEGLIGIBLE = 1e-9  # As a share of a variance, or as a squared distance.


@dataclass(frozen=True)
class ClassAxes:
    """The canonical axes, and how each class spreads on them."""

    directions: Floats  # (n_features, n_axes): from a residual to its place on the axes.
    whiteners: Floats  # (n_classes, n_axes, n_axes): the T of each class's metric.


@dataclass(frozen=True, kw_only=True)
class HeldOutLaw:
    """What held-out rows showed. It is a model file's record, and holds none of them.

    Attributes
    ----------
    per_class : bool
        That of the gauge.
    axes : ClassAxes or None
    sizes : array of shape (n_classes,)
        Each class's squared distances in all the variables are divided by its size.
    medians, units : arrays of shape (1,) or, with axes, (2,)
        The origin and the unit of each scale, for distances that are not squared.
    scores, log_shares : arrays of shape (n_knots,)
        Ascending scores, and the logarithm of the share of rows beyond each.
    tail_rate : float
        How fast that logarithm falls beyond the last score.
    """

    per_class: bool
    axes: ClassAxes | None
    sizes: Floats
    medians: Floats
    units: Floats
    scores: Floats
    log_shares: Floats
    tail_rate: float

    @staticmethod
    def of(gauge: Gauge, held_out: Measures) -> HeldOutLaw:
        """Return the law of these held-out rows."""
        weights = np.ones(len(held_out.codes)) if held_out.weights is None else held_out.weights
        weights = weights / weights.mean()
        sizes, lengths = _class_sizes(held_out, weights, len(gauge.dof))
        axes, lengths_on_axes = _class_axes(gauge, held_out, weights)
        distances = np.sqrt([lengths] if axes is None else [lengths, lengths_on_axes])

        medians, upper = np.transpose([_exceeded(row, weights, [0.5, 0.1]) for row in distances])
        units = np.maximum(upper - medians, _LEAST_UNIT * medians + _NEGLIGIBLE)
        scores = ((distances - medians[:, None]) / units[:, None]).max(axis=0)

        tail_share = np.clip(_TAIL_ROWS / len(scores), *_TAIL_SHARES)
        shares = np.geomspace(1, tail_share, _KNOTS)
        before, start = _exceeded(scores, weights, [_TAIL_SPAN * tail_share, tail_share])
        return HeldOutLaw(
            per_class=gauge.per_class,
            axes=axes,
            sizes=sizes * (1 + 1 / gauge.moments.counts.clip(1)),  # The mean is estimated too.
            medians=medians,
            units=units,
            # Tied scores are set slightly apart, so that each share has one score.
            scores=_exceeded(scores, weights, shares) + _NEGLIGIBLE * np.arange(_KNOTS),
            log_shares=np.log(shares),
            tail_rate=float(np.log(_TAIL_SPAN) / max(start - before, _LEAST_TAIL_STEP)),
        )

    def chances(self, scores: Floats) -> Floats:
        """Return the chance that a member of a class scores as much, with the shape of `scores`."""
        beyond = (scores - self.scores[-1]).clip(0)
        log_shares = np.interp(scores, self.scores, self.log_shares)
        return np.asarray(np.exp(log_shares - self.tail_rate * beyond))

    def limits(self, level: float) -> Floats:
        """Return each of the squared distances past which the chance is under `level`."""
        beyond = max(self.log_shares[-1] - np.log(level), 0.0) / self.tail_rate
        score = np.interp(-np.log(level), -self.log_shares, self.scores) + beyond
        return np.square((self.medians + score * self.units).clip(_NEGLIGIBLE))


def _exceeded(values: Floats, weights: Floats, shares: Floats | Sequence[float]) -> Floats:
    """Return the values that a new one exceeds with these chances. The weights' mean must be 1.

    Of n values with equal weights, the r-th greatest is exceeded with the chance r / (n + 1).
    """
    order = np.argsort(-values)
    ranks = weights[order].cumsum() - weights[order] / 2 + 0.5
    return np.asarray(np.interp(shares, ranks / (len(values) + 1), values[order]))


def _class_sizes(held_out: Measures, weights: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """Return how large each class's squared distances run, and the rows' own divided by that.

    The shapes are (n_classes,) and (n_samples,). A row is divided by the size found without it.
    """
    (median,) = _exceeded(held_out.lengths, weights, [0.5]).clip(_NEGLIGIBLE)
    pulls = weights * np.log((held_out.lengths / median).clip(1 / _MOST_PULL, _MOST_PULL))
    codes = held_out.codes
    sums = np.bincount(codes, pulls, n_classes)
    counts = np.bincount(codes, weights, n_classes) + _POOLED_ROWS_IN_SIZE
    without_row = np.exp((sums[codes] - pulls) / (counts[codes] - weights))
    return np.exp(sums / counts), held_out.lengths / without_row


def _class_axes(
    gauge: Gauge, held_out: Measures, weights: Floats
) -> tuple[ClassAxes | None, Floats]:
    """Return the axes, and each row's squared distance from its class on them, found without it.

    The classes' covariances are those of the held-out rows, since the axes flatter training rows.
    There are no axes if the rows were not measured on them, or if the class means coincide.
    """
    lengths = np.zeros(len(weights))
    if held_out.products is None:
        return None, lengths
    moments = gauge.moments
    means = gauge.pooled.whiten(moments.centred_means)
    left, spreads, right = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    kept = np.square(spreads) > _NEGLIGIBLE * max(spreads[0] ** 2, 1.0)
    places = held_out.products @ (left[:, kept] / spreads[kept])
    if not places.any():
        return None, lengths

    # A far row is drawn in, so that one slip cannot widen its class.
    norms = squared_norms(places).clip(_NEGLIGIBLE)
    (upper,) = _exceeded(norms, weights, [0.1])
    pulls = weights * (_MOST_PULL * upper / norms).clip(max=1)
    roots = places * np.sqrt(pulls)[:, None]
    borrowed = roots.T @ roots * _POOLED_ROWS_ON_AXES / len(roots)
    whiteners = []
    for label in range(len(means)):
        rows = held_out.codes == label
        dof = weights[rows].sum() + _POOLED_ROWS_ON_AXES
        scatter = Scatter(roots[rows].T @ roots[rows] + borrowed)
        metric = shrunk_metric(scatter, dof, _NEGLIGIBLE, np.arange(scatter.width))
        whiteners.append(metric.whiten(np.eye(scatter.width)))
        fitted = squared_norms(metric.whiten(places[rows]))
        leverages = pulls[rows] * fitted * (1 + _POOLED_ROWS_ON_AXES / len(roots)) / dof
        lengths[rows] = fitted * (1 - weights[rows] / dof) / (1 - leverages).clip(_NEGLIGIBLE)
    return ClassAxes(gauge.pooled.directions(right[kept]).T, np.array(whiteners)), lengths


@dataclass(frozen=True)
class EmpiricalLaw:
    """A held-out law with its gauge. It has the methods of `NormalLaw`."""

    gauge: Gauge
    held_out: HeldOutLaw

    def by_class(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the squared distances to each class, and the chances of scores as great.

        Both have shape (n_samples, n_classes), and X may have missing values. The distances are
        scaled so that a median member's is the number of variables.
        """
        lengths, scores = self._lengths_and_scores(X)
        scale = len(self.gauge.varying) / self._median_length
        return lengths * scale, self.held_out.chances(scores)

    def probabilities(self, X: Floats) -> Floats:
        """Return each row's greatest chance over the classes, shape (n_samples,)."""
        least_scores = np.empty(len(X))
        for span in spans(0, len(X), self.gauge.rule.block_size):
            _, scores = self._lengths_and_scores(X[span])
            least_scores[span] = scores.min(axis=1)
        return self.held_out.chances(least_scores)

    def below(self, X: Floats, level: float, likeliest: Ints) -> Mask:
        """Return `probabilities(X) < level`, given a class that each row is likely to fit.

        Most rows fit that class, and need not be measured against the others.
        """
        fits = np.empty(len(X), bool)
        limits = self.held_out.limits(level)
        for span in spans(0, len(X), block_rows(X.shape[1])):
            fits[span] = self._within(X[span], likeliest[span], limits)
        below = ~fits
        below[~fits] = self.probabilities(X[~fits]) < level
        return below

    def excess_formula(self, x: Formula, level: float) -> Formula:
        """Return a column for each class that is over 1 where the chance is under `level`."""
        law = self.held_out
        limits = law.limits(level)
        excess = self.gauge.rule.distance_formula(x) / (law.sizes * limits[0])
        if law.axes is None:
            return excess
        places = (x - self.gauge.moments.centre) @ law.axes.directions
        lengths = [
            (places - centroid).squared_length(metric)
            for centroid, metric in zip(self._centroids, self._axis_metrics, strict=True)
        ]
        on_axes = joined(lengths) / limits[1]
        return where(excess <= on_axes, on_axes, excess)

    def _within(self, X: Floats, codes: Ints, limits: Floats) -> Mask:
        """Return which rows are complete, and within the limits of the class in `codes`."""
        law = self.held_out
        residuals = self.gauge.residuals(X, codes)
        within = self.gauge.squared_lengths(residuals, codes) <= law.sizes[codes] * limits[0]
        if law.axes is not None:
            places = residuals @ law.axes.directions
            within &= squared_lengths_by_class(places, codes, self._axis_metrics) <= limits[1]
        return within

    def _lengths_and_scores(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the squared distances in all the variables, and the scores, for every class."""
        law = self.held_out
        n_missing = np.isnan(X[:, self.gauge.varying]).sum(axis=1)
        complete = ~np.isnan(X).any(axis=1)
        lengths = np.empty((len(X), len(law.sizes)))
        lengths[complete] = self.gauge.rule.distances(X[complete]) / law.sizes
        if not complete.all():
            partial = self.gauge.rule_for_gaps.distances(X[~complete]) / law.sizes
            lengths[~complete] = self._as_if_complete(partial, n_missing[~complete, None])
        scores = (np.sqrt(lengths.clip(0)) - law.medians[0]) / law.units[0]
        if law.axes is not None:  # A row with gaps has no place on the axes.
            on_axes = self._distances_on_axes(X[complete], law.axes)
            scores[complete] = np.maximum(
                scores[complete], (on_axes - law.medians[1]) / law.units[1]
            )
        return lengths, scores

    def _distances_on_axes(self, X: Floats, axes: ClassAxes) -> Floats:
        """Return the distances, not squared, to every class, shape (n_samples, n_classes)."""
        places = (X - self.gauge.moments.centre) @ axes.directions
        lengths = [
            squared_norms(metric.whiten(places - centroid))
            for centroid, metric in zip(self._centroids, self._axis_metrics, strict=True)
        ]
        return np.sqrt(lengths).T

    def _as_if_complete(self, lengths: Floats, n_missing: Ints) -> Floats:
        """Return the squared distances of complete rows that are as rare as these of partial ones.

        Both are taken for multiples of chi-square, whose cube root is nearly normal (Wilson and
        Hilferty 1931).
        """
        width = len(self.gauge.varying)
        n_present = (width - n_missing).clip(1)
        variance = 2 / (9 * width)
        partial_variance = 2 / (9 * n_present)
        per_column = self._median_length / (width * (1 - variance) ** 3)
        roots = np.cbrt(lengths / (per_column * n_present))
        deviates = (roots - 1 + partial_variance) / np.sqrt(partial_variance)
        return np.asarray(per_column * width * (1 - variance + deviates * variance**0.5) ** 3)

    @property
    def _median_length(self) -> float:
        return max(float(self.held_out.medians[0]) ** 2, _NEGLIGIBLE)

    @lazy
    def _centroids(self) -> Floats:
        assert self.held_out.axes is not None
        return self.gauge.moments.centred_means @ self.held_out.axes.directions

    @lazy
    def _axis_metrics(self) -> list[DenseMetric]:
        assert self.held_out.axes is not None
        return list(map(DenseMetric, self.held_out.axes.whiteners))
