"""Typicality from the distances of held-out rows.

A row's distance from a class is taken in up to three *views*: in all the variables; in their
variances alone, if the data are wide; and on the canonical axes, where the classes differ. Each is
put on a scale with its held-out median at 0 and its 90% point at 1, and the greatest is the row's
*score*. Its typicality is the share of held-out rows that score as much or, past the last few of
them, an exponential tail's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, block_rows, scores_by_row, spans, squared_norms
from discrim.core.formula import Formula, joined, where
from discrim.core.gaps import conditional, gap_block_rows
from discrim.core.moments import Moments
from discrim.core.scatter import Scatter
from discrim.core.whitening import DenseMetric, shrunk_metric
from discrim.rules.typicality.gauge import Gauge, squared_lengths_by_class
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
# The diagonal view is there for gross errors, which the whole distance of a wide training row does
# not show. Its scale starts so many units further out, so that it seldom decides otherwise.
_DIAGONAL_HANDICAP = 1.0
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
    diagonal : bool
        Whether there is a diagonal view.
    axes : ClassAxes or None
    sizes : array of shape (n_views, n_classes)
        Each class's squared distances are divided by its size.
    origins, units : arrays of shape (n_views,)
        Those of each view's scale, for distances that are not squared.
    scores, log_shares : arrays of shape (n_knots,)
        Ascending scores, and the logarithm of the share of rows beyond each.
    tail_rate : float
        How fast that logarithm falls beyond the last score.
    """

    per_class: bool
    diagonal: bool
    axes: ClassAxes | None
    sizes: Floats
    origins: Floats
    units: Floats
    scores: Floats
    log_shares: Floats
    tail_rate: float

    @staticmethod
    def of(gauge: Gauge, held_out: Measures) -> HeldOutLaw:
        """Return the law of these held-out rows."""
        weights = np.ones(len(held_out.codes)) if held_out.weights is None else held_out.weights
        weights = weights / weights.mean()
        diagonal = held_out.diagonal_lengths is not None
        inflation = 1 + 1 / gauge.moments.counts.clip(1)  # A class's mean is estimated too.
        sizes = []
        lengths = []
        for raw in (held_out.lengths, held_out.diagonal_lengths):
            if raw is not None:
                class_sizes, relative = _class_sizes(raw, held_out.codes, weights, len(inflation))
                sizes.append(class_sizes * inflation)
                lengths.append(relative)
        axes, lengths_on_axes = _class_axes(gauge, held_out, weights)
        if axes is not None:
            sizes.append(np.ones(len(inflation)))
            lengths.append(lengths_on_axes)

        distances = np.sqrt(lengths)
        origins, upper = np.transpose([_exceeded(row, weights, [0.5, 0.1]) for row in distances])
        units = np.maximum(upper - origins, _LEAST_UNIT * origins + _NEGLIGIBLE)
        if diagonal:
            origins[1] += _DIAGONAL_HANDICAP * units[1]
        scores = ((distances - origins[:, None]) / units[:, None]).max(axis=0)

        tail_share = np.clip(_TAIL_ROWS / len(scores), *_TAIL_SHARES)
        shares = np.geomspace(1, tail_share, _KNOTS)
        before, start = _exceeded(scores, weights, [_TAIL_SPAN * tail_share, tail_share])
        return HeldOutLaw(
            per_class=gauge.per_class,
            diagonal=diagonal,
            axes=axes,
            sizes=np.array(sizes),
            origins=origins,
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
        """Return the squared distances whose chance is `level`, shape (n_views, n_classes)."""
        beyond = max(self.log_shares[-1] - np.log(level), 0.0) / self.tail_rate
        score = np.interp(-np.log(level), -self.log_shares, self.scores) + beyond
        distances = (self.origins + score * self.units).clip(_NEGLIGIBLE)
        return np.asarray(self.sizes * np.square(distances)[:, None])


def _exceeded(values: Floats, weights: Floats, shares: Floats | Sequence[float]) -> Floats:
    """Return the values that a new one exceeds with these chances. The weights' mean must be 1.

    Of n values with equal weights, the r-th greatest is exceeded with the chance r / (n + 1).
    """
    order = np.argsort(-values)
    ranks = weights[order].cumsum() - weights[order] / 2 + 0.5
    return np.asarray(np.interp(shares, ranks / (len(values) + 1), values[order]))


def _class_sizes(
    lengths: Floats, codes: Ints, weights: Floats, n_classes: int
) -> tuple[Floats, Floats]:
    """Return how large each class's squared distances run, and the rows' own divided by that.

    The shapes are (n_classes,) and (n_samples,). A row is divided by the size found without it.
    """
    (median,) = _exceeded(lengths, weights, [0.5]).clip(_NEGLIGIBLE)
    pulls = weights * np.log((lengths / median).clip(1 / _MOST_PULL, _MOST_PULL))
    sums = np.bincount(codes, pulls, n_classes)
    counts = np.bincount(codes, weights, n_classes) + _POOLED_ROWS_IN_SIZE
    without_row = np.exp((sums[codes] - pulls) / (counts[codes] - weights))
    return np.exp(sums / counts), lengths / without_row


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


class _AxesView:
    """Measures squared distances on the canonical axes, by the same methods as a `Gauge`."""

    def __init__(self, axes: ClassAxes, moments: Moments) -> None:
        self._directions = axes.directions
        self._metrics = [DenseMetric(whitener) for whitener in axes.whiteners]
        self._centre = moments.centre
        self._centroids = moments.centred_means @ axes.directions

    def distances(self, X: Floats) -> Floats:
        places = scores_by_row(X - self._centre, self._directions)
        distances = np.empty((len(self._metrics), len(X)))
        for label, metric in enumerate(self._metrics):
            whitened = metric.matrix.T @ (places - self._centroids[label, :, None])
            distances[label] = np.einsum("ij,ij->j", whitened, whitened)
        return distances.T

    def distance_formula(self, x: Formula) -> Formula:
        places = (x - self._centre) @ self._directions
        classes = zip(self._centroids, self._metrics, strict=True)
        return joined([(places - mean).squared_length(metric) for mean, metric in classes])

    def squared_lengths(self, residuals: Floats, codes: Ints) -> Floats:
        return squared_lengths_by_class(residuals @ self._directions, codes, self._metrics)


@dataclass(frozen=True)
class EmpiricalLaw:
    """A held-out law with its gauge. It has the methods of `NormalLaw`."""

    gauge: Gauge
    held_out: HeldOutLaw

    def by_class(self, X: Floats) -> tuple[Floats, Floats]:
        """Return a squared distance to each class, and the chance of one as great.

        Both have shape (n_samples, n_classes), and X may have missing values. The distance is the
        score's, in units in which a median member's is about the number of variables.
        """
        law = self.held_out
        scores = self._scores(X)
        relative = (1 + scores * law.units[0] / max(law.origins[0], _NEGLIGIBLE)).clip(0)
        return len(self.gauge.varying) * np.square(relative), law.chances(scores)

    def probabilities(self, X: Floats) -> Floats:
        """Return each row's greatest chance over the classes, shape (n_samples,)."""

        def of_block(block: Floats) -> Floats:
            return self.held_out.chances(self._scores(block).min(axis=1))

        return self.gauge.rule.over_rows(X, of_block)

    def below(self, X: Floats, level: float, likeliest: Ints) -> Mask:
        """Return `probabilities(X) < level`, given a class that each row is likely to fit.

        Most rows fit that class, and need not be measured against the others.
        """
        fits = np.ones(len(X), bool)
        limits = self.held_out.limits(level)
        for span in spans(0, len(X), block_rows(X.shape[1])):
            codes = likeliest[span]
            residuals = self.gauge.residuals(X[span], codes)
            for view, class_limits in zip(self._views, limits, strict=True):
                # A row with gaps fails this, since its length is NaN.
                fits[span] &= view.squared_lengths(residuals, codes) <= class_limits[codes]
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        if len(incomplete):
            chances = self._least_chances_of_incomplete(X[incomplete], likeliest[incomplete])
            fits[incomplete] = chances >= level
        below = ~fits
        below[~fits] = self.probabilities(X[~fits]) < level
        return below

    def excess_formula(self, x: Formula, level: float) -> Formula:
        """Return a column for each class that is over 1 where the chance is under `level`."""
        views = zip(self._views, self.held_out.limits(level), strict=True)
        excesses: list[Formula] = [view.distance_formula(x) / limits for view, limits in views]
        greatest = excesses[0]
        for excess in excesses[1:]:
            greatest = where(greatest <= excess, excess, greatest)
        return greatest

    def incomplete_excess_formula(self, x: Formula, level: float) -> Formula:
        """Return `excess_formula` for rows with gaps, by the steps of `_scores_of_incomplete`."""
        law = self.held_out
        index, gauge = self._view_for_gaps
        lengths = gauge.rule_for_gaps.distance_formula(x) / law.sizes[index]

        width = len(gauge.varying)
        n_present = x[gauge.varying].count_present().at_least(1)
        variance = 2 / (9 * width)
        per_column = max(law.origins[index] ** 2, _NEGLIGIBLE) / (width * (1 - variance) ** 3)
        roots = ((lengths / (n_present * per_column)).floored_log() / 3).exp()
        # A chi-square's cube root has a variance that is inverse to its degrees of freedom.
        precision = n_present / (variance * width)
        deviates = (roots - 1) * precision.sqrt() + precision.sqrt() / precision
        complete_roots = (deviates * variance**0.5 + (1 - variance)).at_least(0)
        squared_distances = complete_roots.square() * complete_roots * (per_column * width)
        excess: Formula = squared_distances * (law.sizes[index] / law.limits(level)[index])
        return excess

    @property
    def _view_for_gaps(self) -> tuple[int, Gauge]:
        """The one view that judges a row with gaps, after its index among the views."""
        index = 1 if self.held_out.diagonal else 0
        gauge = self._views[index]
        assert isinstance(gauge, Gauge)
        return index, gauge

    @lazy
    def _views(self) -> list[Gauge | _AxesView]:
        views: list[Gauge | _AxesView] = [self.gauge]
        if self.held_out.diagonal:
            views.append(Gauge(self.gauge.moments, diagonal=True))
        if self.held_out.axes is not None:
            views.append(_AxesView(self.held_out.axes, self.gauge.moments))
        return views

    def _scores(self, X: Floats) -> Floats:
        """Return the rows' scores for every class, shape (n_samples, n_classes)."""
        law = self.held_out
        is_missing = np.isnan(X)
        if is_missing.any():
            incomplete = is_missing.any(axis=1)
            scores = np.empty((len(X), law.sizes.shape[1]))
            scores[incomplete] = self._scores_of_incomplete(X[incomplete])
            scores[~incomplete] = self._scores(X[~incomplete])
            return scores
        # With each class's distances together, NumPy's loops are long even if the classes are few.
        by_view = (
            (np.sqrt(np.asfortranarray(view.distances(X)).clip(0) / sizes) - origin) / unit
            for view, sizes, origin, unit in zip(
                self._views, law.sizes, law.origins, law.units, strict=True
            )
        )
        return np.asarray(reduce(np.maximum, by_view))

    def _scores_of_incomplete(self, X: Floats) -> Floats:
        """Return `_scores` for rows with gaps, on the values that they have."""
        index, gauge = self._view_for_gaps
        lengths = gauge.rule_for_gaps.distances(X) / self.held_out.sizes[index]
        return self._scores_at(lengths, X)

    def _least_chances_of_incomplete(self, X: Floats, codes: Ints) -> Floats:
        """Return a lower bound on each row's chance in the class in `codes`, shape (n_samples,).

        However a row is completed, it lies no nearer than it does on the values that it has.
        """
        index, gauge = self._view_for_gaps
        residuals = gauge.residuals(X, codes)
        for span in spans(0, len(X), gap_block_rows(gauge.pooled)):
            residuals[span] = conditional(gauge.pooled, np.isnan(X[span])).complete(residuals[span])
        lengths = gauge.squared_lengths(residuals, codes) / self.held_out.sizes[index, codes]
        return self.held_out.chances(self._scores_at(lengths[:, None], X)[:, 0])

    def _scores_at(self, lengths: Floats, X: Floats) -> Floats:
        """Return the scores of rows with gaps, from their squared distances over the class sizes.

        Both have a row for each of X. The distance becomes that of a complete row that is as rare.
        Both are taken for multiples of chi-square, whose cube root is nearly normal (Wilson and
        Hilferty 1931).
        """
        law = self.held_out
        index, gauge = self._view_for_gaps
        width = len(gauge.varying)
        n_present = (~np.isnan(X[:, gauge.varying])).sum(axis=1, keepdims=True).clip(1)
        variance = 2 / (9 * width)
        partial_variance = 2 / (9 * n_present)
        per_column = max(law.origins[index] ** 2, _NEGLIGIBLE) / (width * (1 - variance) ** 3)
        roots = np.cbrt(lengths / (per_column * n_present))
        deviates = (roots - 1 + partial_variance) / np.sqrt(partial_variance)
        complete_roots = (1 - variance + deviates * np.sqrt(variance)).clip(0)
        distances = np.sqrt(per_column * width * complete_roots**3)
        return np.asarray((distances - law.origins[index]) / law.units[index])
