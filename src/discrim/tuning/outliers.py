"""Choosing the training rows that a robust fit leaves out.

Gross errors are found by their distance from a core of rows that they cannot have influenced.
Inner cross-validation then decides how strict to be, since a long tail is no error.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch, Rows, count_codes
from discrim.core.scatter import Scatter
from discrim.core.whitening import Metric, shrunk_metric
from discrim.rules.rule import Outliers
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.paths import (
    LEAST_SHRINKAGE,
    class_means,
    linear_densities,
    quadratic_densities,
)

# The screens are fitted to at most this many rows, and then applied to all.
_MOST_SAMPLED_ROWS = 20_000
# A smaller class has no median or spread by which to judge a row.
_LEAST_CLASS_SIZE = 4

# The search starts from this share of each class, so it withstands up to 30% of errors.
_CORE_SHARE = 0.7
# This bounds the time for a core that does not settle.
_MOST_STEPS = 8
# The limit on the squared distance is twice the normal law's 99.9% point. Real classes have longer
# tails than the normal law, and a rule does worse without them.
_TAIL_PROBABILITY = 1e-3
_LENIENCE = 2.0

# The multiples of that limit among which validation chooses. The last leaves no row out.
_LIMIT_FACTORS = (1.0, 2.0, 4.0, np.inf)
# A laxer limit may raise the ordinary rows' loss by at most this factor. It is a judgement.
_TOLERATED_LOSS_RATIO = 1.05
# A moderate amount of shrinkage, with which limits are compared on under two rows a column.
_SHRINKAGE_FOR_FEW_ROWS = 0.3

# These judge a column that is mostly one value, such as an indicator or a grade. A departure from
# that value is usual if it makes up a quarter of the departures, counted as at least twelve so
# that it occurs three times. An outlier departs over four times as far as the largest usual one.
_USUAL_SHARE = 0.25
_LEAST_DEPARTURES = 12
_FAR_FACTOR = 4.0
# If more than this share of the departures lie between twice the usual one and the limit, the
# column has a long tail, as amounts and counts do, and is not judged.
_LONG_TAIL_SHARE = 0.02


def without_outliers(
    rows: Rows, per_class: bool, class_loss_weights: Floats
) -> Iterator[tuple[Rows, Outliers]]:
    """Yield the rows to keep and the outliers: by the chosen limit, and then by each laxer one.

    The laxer ones are for a rule that cannot be fitted without the outliers. With `per_class`,
    each class is judged in its own covariance.
    """
    sample = InnerCV.of(rows, class_loss_weights, _MOST_SAMPLED_ROWS).batch
    suspects = far_rows(rows, sample, per_class)
    chosen = np.inf
    if len(suspects.positions):
        chosen = _validated_limit(InnerCV.of(rows, class_loss_weights), suspects, per_class)
    for factor in _LIMIT_FACTORS[_LIMIT_FACTORS.index(chosen) :]:
        outliers = suspects.take(suspects.ratios > factor)
        yield _remaining_rows(rows, outliers), outliers


def far_rows(rows: Rows, sample: Batch, per_class: bool) -> Outliers:
    """Return the rows past the strictest limit, in row order. The limit comes from the sample."""
    n_classes = len(rows.schema.classes)
    judged = np.flatnonzero(count_codes(sample.codes, n_classes) >= _LEAST_CLASS_SIZE)
    parts: list[Outliers] = []
    if len(judged):
        # The classes of each set share a covariance.
        for labels in judged[:, None] if per_class else [judged]:
            for screen in _screens(sample.take(np.isin(sample.codes, labels)), n_classes):
                parts += rows.batches.map(screen.outliers).collect()
    none = np.empty(0, np.intp)
    flagged = Outliers(
        positions=np.concatenate([none, *(part.positions for part in parts)]),
        codes=np.concatenate([none, *(part.codes for part in parts)]),
        ratios=np.concatenate([np.empty(0), *(part.ratios for part in parts)]),
        columns=np.concatenate([none, *(part.columns for part in parts)]),
    )
    # A row that both screens flag is kept once, with its greater ratio.
    flagged = flagged.take(np.argsort(-flagged.ratios, kind="stable"))
    _, firsts = np.unique(flagged.positions, return_index=True)
    return flagged.take(firsts)


def _remaining_rows(rows: Rows, outliers: Outliers) -> Rows:
    """Return the other rows, weighted up so that each class keeps its size, and so its prior."""
    if not len(outliers.positions):
        return rows
    kept = rows.where(lambda batch: ~np.isin(batch.positions, outliers.positions))
    factors = rows.totals() / kept.totals().clip(1e-300)
    batches = kept.batches.map(
        lambda batch: replace(batch, weights=batch.frequencies * factors[batch.codes])
    )
    return replace(kept, batches=batches.remembered(), sizes=kept.exact_sizes(), weighted=True)


def _validated_limit(cv: InnerCV, suspects: Outliers, per_class: bool) -> float:
    """Return the strictest of `_LIMIT_FACTORS`, unless a laxer one classifies clearly better."""
    shrinkage = 0.0 if cv.counts.sum() > 2 * cv.width else _SHRINKAGE_FOR_FEW_ROWS
    scored: list[CandidateScore] = []
    previous_count = -1
    for factor in _LIMIT_FACTORS:
        left_out = suspects.positions[suspects.ratios > factor]
        if len(left_out) == previous_count:  # The same rows as under the last limit.
            continue
        previous_count = len(left_out)
        cleaned = cv.without(left_out)
        if per_class:
            densities = quadratic_densities(cleaned, (0.0,), (max(shrinkage, LEAST_SHRINKAGE),))
        else:
            of_fold = partial(linear_densities, cleaned, cv.batch.X, amounts=(shrinkage,))
            densities = cleaned.over_folds(of_fold)
        scored += cv.score([{"limit": factor}], densities)
    # A rule that has learned the errors may classify them, but the ordinary rows pay for it.
    ordinary_shares = cv.shares * ~np.isin(cv.batch.positions, suspects.positions)
    strictest_loss = scored[0].losses @ ordinary_shares
    tolerated = strictest_loss * _TOLERATED_LOSS_RATIO + 1 / len(cv.batch)
    harmless = [limit for limit in scored if limit.losses @ ordinary_shares <= tolerated]
    return float(cv.simplest_within_se(harmless).options["limit"])


@dataclass(frozen=True)
class _DistanceScreen:
    """Flags rows by their robust Mahalanobis distance, on the columns that have a spread."""

    columns: Ints
    means: Floats  # (n_classes, n_columns)
    scales: Floats  # (n_columns,): proportional to the standard deviations.
    metric: Metric
    limits: Floats  # (n_classes,): on the squared distance; infinite for a class not judged.

    def outliers(self, batch: Batch) -> Outliers:
        batch = batch.take(np.isfinite(self.limits)[batch.codes] & (batch.frequencies > 0))
        residuals = batch.X[:, self.columns] - self.means[batch.codes]
        distances = np.square(self.metric.whiten(residuals)).sum(axis=1)
        ratios = distances / self.limits[batch.codes]
        far = ratios > 1
        worst = self.columns[np.abs(residuals[far] / self.scales).argmax(axis=1)]
        return Outliers(batch.positions[far], batch.codes[far], np.sqrt(ratios[far]), worst)


@dataclass(frozen=True)
class _DepartureScreen:
    """Flags rows by their departure from the class median, in columns that are mostly one value."""

    columns: Ints
    labels: Ints  # The classes that it judges.
    medians: Floats  # (n_classes, n_columns)
    limits: Floats  # (n_columns,)

    def outliers(self, batch: Batch) -> Outliers:
        batch = batch.take(np.isin(batch.codes, self.labels) & (batch.frequencies > 0))
        ratios = np.abs(batch.X[:, self.columns] - self.medians[batch.codes]) / self.limits
        greatest = ratios.max(axis=1)
        far = greatest > 1
        worst = self.columns[ratios[far].argmax(axis=1)]
        return Outliers(batch.positions[far], batch.codes[far], greatest[far], worst)


def _screens(batch: Batch, n_classes: int) -> Iterator[_DistanceScreen | _DepartureScreen]:
    """Yield a screen for each of the two kinds of column that the batch has."""
    labels = np.unique(batch.codes)
    medians = np.zeros((n_classes, batch.X.shape[1]))
    medians[labels] = [np.median(batch.X[batch.codes == label], axis=0) for label in labels]
    departures = np.abs(batch.X - medians[batch.codes])
    has_spread = np.median(departures, axis=0) > 0
    if has_spread.any():
        columns = np.flatnonzero(has_spread)
        yield _distance_screen(batch, n_classes, columns, departures[:, columns])
    columns = np.flatnonzero(~has_spread & departures.any(axis=0))
    usual = [_usual_departure(column[column > 0]) for column in departures.T[columns]]
    limits = _FAR_FACTOR * np.array(usual)
    judged = np.isfinite(limits)
    if judged.any():
        yield _DepartureScreen(columns[judged], labels, medians[:, columns[judged]], limits[judged])


def _usual_departure(departures: Floats) -> float:
    """Return the largest usual departure, or infinity if the column is not to be judged."""
    values, counts = np.unique(departures, return_counts=True)
    common = values[counts >= _USUAL_SHARE * max(len(departures), _LEAST_DEPARTURES)]
    if not len(common):
        return np.inf
    usual = float(common[-1])
    in_tail = (departures > 2 * usual) & (departures <= _FAR_FACTOR * usual)
    return usual if in_tail.mean() <= _LONG_TAIL_SHARE else np.inf


def _distance_screen(
    batch: Batch, n_classes: int, columns: Ints, departures: Floats
) -> _DistanceScreen:
    """Return the screen that is fitted to the rows that it does not flag.

    The first core is the rows nearest the medians. One of Rousseeuw's concentration steps improves
    it. Then every row within the limit is let in, and the fit is repeated until the core settles.
    `departures` are the absolute differences from the class medians, on `columns`.
    """
    X = batch.X[:, columns]
    codes = batch.codes
    labels, sizes = np.unique(codes, return_counts=True)
    firsts = sizes.cumsum() - sizes

    def class_quantiles(values: Floats, share: float) -> Floats:
        """Return `np.quantile` of each class's values, from one sort of them all."""
        ascending = values[np.lexsort((values, codes))]
        whole, fraction = np.divmod(share * (sizes - 1), 1)
        below = firsts + whole.astype(np.intp)
        above = below + (fraction > 0)
        quantiles = np.full(n_classes, np.inf)
        quantiles[labels] = ascending[below] + fraction * (ascending[above] - ascending[below])
        return quantiles

    spreads = np.quantile(departures, 0.75, axis=0)
    distances = np.square(departures / spreads).sum(axis=1)
    core = distances <= class_quantiles(distances, _CORE_SHARE)[codes]
    for step in range(_MOST_STEPS):
        fit = _fit_core(X, batch, core, n_classes, spreads)
        limits = class_quantiles(fit.distances, _CORE_SHARE)
        admitting = step >= 1
        if admitting:
            # A tight class is allowed as much as a typical one.
            medians = class_quantiles(fit.distances, 0.5).clip(np.median(fit.distances))
            limits = np.maximum(limits, fit.limit_over_median * medians)
        previous_core = core
        core = fit.distances <= limits[codes]
        if admitting and (previous_core == core).all():
            break
    return _DistanceScreen(columns, fit.means, fit.scales, fit.metric, limits.clip(1e-300))


class _CoreFit(NamedTuple):
    means: Floats
    scales: Floats
    metric: Metric
    distances: Floats  # (n_samples,): each row's squared distance, as if it were left out.
    limit_over_median: float  # For those distances, under the normal law and with `_LENIENCE`.


def _fit_core(X: Floats, batch: Batch, core: Mask, n_classes: int, spreads: Floats) -> _CoreFit:
    """Return the means and pooled metric of the core, and every row's distance from them."""
    from scipy.special import fdtri  # Here, since `--help` and most fits need no SciPy.

    codes = batch.codes
    width = X.shape[1]
    weights = batch.frequencies * core
    weights = weights / weights[core].mean()
    counts, means = class_means(X, codes, weights, n_classes)
    residuals = X - means[codes]
    dof = max(core.sum() - np.count_nonzero(counts), 1)
    scatter = Scatter(residuals[core] * np.sqrt(weights[core])[:, None], True)
    # A column that is constant in the core takes its spread among all the rows.
    scatter = scatter.floored(scatter.diagonal < 1e-12 * spreads**2, dof * spreads**2)
    # The shrinkage is slight on many rows, and total once the columns are as many as the rows.
    shrinkage = float(np.clip((width / dof) ** 2, 1e-3, 1.0))
    metric = shrunk_metric(scatter, dof, shrinkage, np.arange(width))
    distances = np.square(metric.whiten(residuals)).sum(axis=1)
    leverages = (1 - shrinkage) * weights * distances / dof
    distances /= (1 - leverages).clip(1e-3)
    # A diagonal metric leaves the correlations, so the distance has fewer degrees of freedom.
    df1 = width if shrinkage < 1 else width**2 / max(scatter.squared_correlations(), width)
    df2 = max(dof - width * (1 - shrinkage), 3)
    tail_point, median = fdtri(df1, df2, [1 - _TAIL_PROBABILITY, 0.5])
    return _CoreFit(means, scatter.scale, metric, distances, _LENIENCE * tail_point / median)
