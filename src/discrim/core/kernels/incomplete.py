"""Moments from rows with missing values.

`Observed` summarizes each column from the values that it has. `estimated_moments` starts from that
summary, and fits the class means and covariances of a normal model by the EM algorithm. The
distribution of a row's missing values, which its E step needs, is in `core.gaps`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.base import threads
from discrim.base.progress import checkpoint
from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.gaps import conditional, filling_metric, gap_block_rows
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.kernels.relations import with_exact_relations
from discrim.core.kernels.summing import class_sums
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows, count_codes, not_finite_error
from discrim.core.scatter import Scatter
from discrim.core.whitening import LowRankMetric, Metric

# EM stops here even if it has not converged. It is a judgement, which bounds the time.
_MOST_ROUNDS = 500
# Factors are refitted to their own fills, so a few rounds gain all that there is.
_FACTOR_ROUNDS = 4
# A full covariance needs so many complete rows for each column, or else so many rows, for each
# column, that have both of a typical pair of columns. Both are judgements: with too few rows the
# likelihood grows without bound as the covariance turns singular, while factors are less exact.
_COMPLETE_ROWS_PER_COLUMN = 2
_PAIRED_ROWS_PER_COLUMN = 12
# A standard deviation below this share of a column's mean, some 45 machine epsilons, is rounding.
_FLAT_SPREAD = 1e-14

_THREADED_CELLS = 1 << 17  # A smaller batch does not repay the threads.


@dataclass(frozen=True)
class Observed:
    """A summary of each class and column, from the values that are not missing.

    Attributes
    ----------
    counts : array of shape (n_classes, n_features)
        The total weight of the values.
    means : array of shape (n_classes, n_features)
        Their mean, or the column's overall mean where a class has no value.
    squares : array of shape (n_classes, n_features)
        Their sum of squares about that mean.
    complete : array of shape (n_classes,)
        The total weight of the rows that lack nothing.
    totals : array of shape (n_classes,)
        The total weight of all the rows.
    """

    counts: Floats
    means: Floats
    squares: Floats
    complete: Floats
    totals: Floats

    @staticmethod
    def of(rows: Rows) -> Observed:
        """Return the summary of the rows, by one pass for the means and one for the squares."""
        counts, sums, complete = _observed_sums(rows, means=None)
        overall_means = sums.sum(axis=0) / counts.sum(axis=0).clip(1e-300)
        means = np.where(counts > 0, sums / counts.clip(1e-300), overall_means)
        _, squares, _ = _observed_sums(rows, means)
        return Observed(
            counts=counts, means=means, squares=squares, complete=complete, totals=rows.totals()
        )

    @property
    def share(self) -> float:
        """The share of a column's values that are observed, averaged over columns that have any.

        The mean is harmonic, because the variance of a column's mean is inverse to its share.
        """
        counts = self.counts.sum(axis=0)
        if not counts.any():
            return 1.0
        return float(1 / np.mean(self.totals.sum() / counts[counts > 0]))

    def allow_full_covariance(self, rows: int) -> bool:
        """Return whether the rows suffice for a full pooled covariance, and not just a few factors.

        `rows` is their number, unweighted.
        """
        if rows <= self.means.shape[1]:
            return False
        n_present = int(np.count_nonzero(self.totals))
        return self._suffice(self.complete.sum(), self.totals.sum(), n_present)

    def allow_class_covariances(self) -> bool:
        """Return whether every class that has rows has enough for a full covariance of its own."""
        present = self.totals > 0
        return self._suffice(self.complete[present], self.totals[present], n_means=1)

    def _suffice(self, complete: Floats, totals: Floats, n_means: int) -> bool:
        """Return whether each set of rows, with these weights, suffices for a full covariance.

        `n_means` is the number of class means that are estimated from each set.
        """
        n_features = self.means.shape[1]
        paired = (totals - n_means) * self.share**2
        enough_complete = complete - n_means >= _COMPLETE_ROWS_PER_COLUMN * n_features
        enough_paired = paired >= _PAIRED_ROWS_PER_COLUMN * n_features
        return bool((enough_complete | enough_paired).all())


def _observed_sums(rows: Rows, means: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Return each class's weight of observed values, their sums, and its weight of complete rows.

    The shapes are (n_classes, n_features) twice, and (n_classes,). If `means` is given, the sums
    are of squared deviations from it. An infinite value is refused.
    """
    n_classes = len(rows.sizes)
    columns = rows.schema.columns

    def of_batch(batch: Batch) -> Floats:
        if np.isinf(batch.X).any():
            # The missing values are hidden, so that the error names an infinite one.
            without_nan = np.nan_to_num(batch.X, posinf=np.inf, neginf=np.inf)
            raise not_finite_error(without_nan, columns, batch.start)
        observed = ~np.isnan(batch.X)
        values = batch.X if means is None else np.square(batch.X - means[batch.codes])
        is_complete = np.asarray(observed.all(axis=1, keepdims=True))
        summands: list[Floats | Mask] = [observed, np.where(observed, values, 0.0), is_complete]
        return class_sums(np.hstack(summands), batch.codes, batch.weights, n_classes)

    totals = rows.batches.map(of_batch).reduce(np.add)
    counts, sums = np.hsplit(totals[:, :-1], 2)
    return counts, sums, totals[:, -1]


def estimated_moments(
    rows: Rows, observed: Observed, per_class_model: bool, separate: bool, tolerance: float
) -> Moments:
    """Return the moments that the rows are expected to have had if no value were missing.

    The expectation is under the normal model of greatest likelihood, found by EM. If the rows are
    too few for a full covariance, a few factors stand in for it.

    Parameters
    ----------
    rows : Rows
        The rows, with NaN for missing values.
    observed : Observed
        Their summary.
    per_class_model : bool
        Whether the model should give each class its own covariance. The classes share one anyway
        unless each has the rows for its own.
    separate : bool
        Whether the result must have a scatter for each class, even if the model has one covariance.
    tolerance : float
        EM stops once no mean or covariance moves by this much on the correlation scale.
    """
    full = observed.allow_full_covariance(rows.count)
    per_class = per_class_model and full and observed.allow_class_covariances()

    moments = _em_round(rows, observed.means, [_starting_metric(observed)], per_class)
    for _ in range(_MOST_ROUNDS if full else _FACTOR_ROUNDS):
        checkpoint()
        previous = moments
        moments = _em_round(rows, previous.means, _filling_metrics(previous, full), per_class)
        if full and _largest_change(previous, moments) < tolerance:
            break
    if separate and not per_class:
        moments = _em_round(rows, moments.means, _filling_metrics(moments, full), separate=True)
    # They are returned as roots, so that no second pass over the filled rows takes their place.
    moments = moments.as_roots()
    return with_exact_relations(moments, rows) if full else moments


def _starting_metric(observed: Observed) -> Metric:
    """Return the metric of uncorrelated columns with their observed within-class variances."""
    variances = observed.squares.sum(axis=0) / observed.counts.sum(axis=0).clip(1e-300)
    deviations = np.sqrt(variances)
    varying = deviations > _FLAT_SPREAD * np.abs(observed.means).max(axis=0)
    scale = np.divide(1, deviations, np.zeros(len(deviations)), where=varying)
    return LowRankMetric.diagonal(scale)


def _filling_metrics(moments: Moments, full: bool) -> list[Metric]:
    """Return the metric of each scatter's maximum-likelihood covariance, whose divisor is n."""
    sizes = moments.counts.clip(1e-300) if moments.separate else [moments.n]
    metrics = []
    for scatter, n in zip(moments.scatters, sizes, strict=True):
        varying = np.flatnonzero(~flat_columns(moments, scatter, n))
        metrics.append(filling_metric(scatter, n, varying, full))
    return metrics


def _largest_change(previous: Moments, current: Moments) -> float:
    """Return the largest change in a class mean or the pooled covariance, in standard units."""
    scale = current.within.scale
    mean_changes = np.abs(current.means - previous.means)[current.present]
    scatter_changes = np.abs(current.within.dense() - previous.within.dense())
    largest_in_means = (mean_changes / scale * np.sqrt(current.n)).max()
    largest_in_scatter = (scatter_changes / scale / scale[:, None]).max()
    return float(max(largest_in_means, largest_in_scatter))


@dataclass(frozen=True)
class _FilledSums:
    """The moments of some rows once they are filled, and the scatter that filling leaves out."""

    moments: Moments
    # For each scatter, the sum of `Conditional.uncertainty`, or 0 if none of its rows was filled.
    uncertainties: list[Floats | float]

    def merge(self, other: _FilledSums) -> _FilledSums:
        pairs = zip(self.uncertainties, other.uncertainties, strict=True)
        uncertainties = [first + second for first, second in pairs]
        return _FilledSums(self.moments.merge(other.moments), uncertainties)


def _em_round(rows: Rows, means: Floats, metrics: Sequence[Metric], separate: bool) -> Moments:
    """Return the expected moments of the complete rows, under these class means and metrics.

    They are the moments of the rows filled with their conditional means, with the conditional
    covariances added to the scatters. `metrics` holds one for all classes, or one for each.
    """
    form = ScatterForm(rows.schema, separate, keep_rows=rows.count <= means.shape[1])
    sums = rows.batches.map(partial(_fill_and_sum, form, means, metrics)).reduce(_FilledSums.merge)
    scatters = tuple(map(_with_uncertainty, sums.moments.scatters, sums.uncertainties))
    return replace(sums.moments, scatters=scatters)


def _fill_and_sum(
    form: ScatterForm, means: Floats, metrics: Sequence[Metric], batch: Batch
) -> _FilledSums:
    """Fill a copy of the batch's rows, each from its own class, and return their sums."""
    filled = np.array(batch.X, np.float64, order="C")
    weights = batch.frequencies
    n_scatters = len(means) if form.separate else 1
    uncertainties: list[Floats | float] = [0.0] * n_scatters

    def fill(task: tuple[int, Ints]) -> tuple[int, Floats]:
        scatter_index, block = task
        values = filled[block]
        row_means = means[batch.codes[block]]
        missing = np.isnan(values)
        metric = metrics[scatter_index] if len(metrics) > 1 else metrics[0]
        distribution = conditional(metric, missing)
        expected = row_means + distribution.complete(values - row_means)
        filled[block] = np.where(missing, expected, values)
        return scatter_index, distribution.uncertainty(weights[block])

    def add_up(result: tuple[int, Floats]) -> None:
        scatter_index, uncertainty = result
        uncertainties[scatter_index] = uncertainties[scatter_index] + uncertainty

    tasks = _incomplete_blocks(filled, batch.codes, n_scatters, min(map(gap_block_rows, metrics)))
    threads.run_in_order(fill, tasks, add_up, parallel=filled.size > _THREADED_CELLS)
    return _FilledSums(accumulate(replace(batch, X=filled), form), uncertainties)


def _incomplete_blocks(
    X: Floats, codes: Ints, n_scatters: int, block_size: int
) -> list[tuple[int, Ints]]:
    """Return the indices of the incomplete rows in blocks, each with its scatter's index."""
    incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
    scatter_indices = codes[incomplete] if n_scatters > 1 else np.zeros(len(incomplete), np.intp)
    by_scatter = incomplete[np.argsort(scatter_indices, kind="stable")]
    stops = count_codes(scatter_indices, n_scatters).cumsum()
    blocks: list[tuple[int, Ints]] = []
    for scatter_index, members in enumerate(np.split(by_scatter, stops[:-1])):
        blocks += [(scatter_index, members[span]) for span in spans(0, len(members), block_size)]
    return blocks


def _with_uncertainty(scatter: Scatter, uncertainty: Floats | float) -> Scatter:
    """Return the scatter plus the fills' uncertainty, which is a matrix, a diagonal or zero."""
    if not np.any(uncertainty):
        return scatter
    if scatter.factored:
        # A wide root has no room for a diagonal, so its columns are stretched to the same spread.
        return Scatter(scatter.values * np.sqrt(1 + uncertainty / scatter.scale**2), factored=True)
    if np.ndim(uncertainty) == 1:
        return Scatter(scatter.values + np.diag(uncertainty))
    return Scatter(scatter.values + uncertainty)
