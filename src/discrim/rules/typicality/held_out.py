"""How far a sample of the training rows lie from their classes when they take no part in the fit.

Independent rows are left out one by one, in closed form. Groups are left out in folds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Ints, squared_norms
from discrim.core.kernels.moments import fold_moments
from discrim.core.moments import merged
from discrim.core.rank import floored_within
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import mix
from discrim.rules.typicality.gauge import Gauge, affords_class_covariances

# A fold's fit has fewer rows than the model's, which makes the law a little lenient. With ten folds
# that is slight.
_FOLDS = 10
# A row that alone spans a direction has a leverage of 1. This keeps its distance finite.
_LEAST_REMAINDER = 1e-12


class Measures(NamedTuple):
    """A few numbers for each sampled row, from which the row cannot be rebuilt.

    Attributes
    ----------
    codes : array of shape (n_samples,)
    weights : array of shape (n_samples,), or None
    lengths : array of shape (n_samples,)
        The squared distance from the row's class, in the gauge's metric for that class.
    pooled_lengths : array of shape (n_samples,)
        The same in the pooled metric.
    products : array of shape (n_samples, n_classes), or None
        The inner products, in the pooled metric, of the row's residual with the centred class
        means. They give its place on the canonical axes. None if those are not used.
    diagonal_lengths : array of shape (n_samples,), or None
        For wide data, the squared distance in the pooled variances alone.
    corrections : array of shape (n_samples,), or None
        For wide data, the factor by which that grows when the row leaves the variances.
    """

    codes: Ints
    weights: Floats | None
    lengths: Floats
    pooled_lengths: Floats
    products: Floats | None
    diagonal_lengths: Floats | None = None
    corrections: Floats | None = None

    def take(self, rows: Ints) -> Measures:
        """Return the measures of the rows with these indices."""
        return Measures._make(None if values is None else values[rows] for values in self)


def uses_axes(n_classes: int, width: int) -> bool:
    """Return whether the canonical axes are few enough to tell more than the whole distance."""
    return 2 * (n_classes - 1) <= width and affords_class_covariances(n_classes, n_classes - 1)


def measured(gauge: Gauge, sample: Batch, with_axes: bool) -> Measures:
    """Return the sample's measures by this gauge."""
    residuals = gauge.residuals(sample.X, sample.codes)
    whitened = gauge.pooled.whiten(residuals)
    pooled_lengths = squared_norms(whitened)
    lengths = gauge.squared_lengths(residuals, sample.codes) if gauge.per_class else pooled_lengths
    products = None
    if with_axes:
        products = whitened @ gauge.pooled.whiten(gauge.moments.centred_means).T
    on_diagonal = _on_diagonal(gauge, residuals, sample.codes) if gauge.wide else ()
    return Measures(sample.codes, sample.weights, lengths, pooled_lengths, products, *on_diagonal)


def _on_diagonal(gauge: Gauge, residuals: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """Return `Measures.diagonal_lengths` and `Measures.corrections`.

    The corrections serve the whole distance too. Most of it lies off the space of the other rows,
    where the metric is diagonal.
    """
    shares = np.square(residuals / floored_within(gauge.moments).scale)
    stretch = 1 + 1 / (gauge.moments.counts[codes] - 1).clip(1)
    remainders = 1 - stretch[:, None] * shares
    # A column in which only this row varies would be constant without it, and so left out.
    without = np.divide(shares, remainders, np.zeros(shares.shape), where=remainders > 1e-9)
    totals = shares.sum(axis=1)
    return totals * gauge.moments.dof, without.sum(axis=1) / totals.clip(1e-300)


def left_out(gauge: Gauge, fitted: Measures, whole_rows: bool) -> Measures:
    """Return the measures that training rows would have, had each been left out of the gauge.

    A row of weight w takes c·w·rr′ out of the scatter, where r is its residual and c = n/(n − w)
    for a class of size n. Its residual becomes c·r, and the Sherman–Morrison formula gives the
    rest. A count loses one case, unless weights belong to `whole_rows`. A row that is all of its
    class is dropped.

    Lengths are divided by c, the share that an estimated mean adds to them.
    """
    weights = np.ones(len(fitted.codes)) if fitted.weights is None else fitted.weights
    removed = weights if whole_rows else weights.clip(max=1)
    others = gauge.moments.counts[fitted.codes] - removed
    kept = np.flatnonzero((weights > 0) & (others > 1e-9 * removed))
    fitted = fitted.take(kept)
    removed = removed[kept]
    codes = fitted.codes
    stretch = 1 + removed / others[kept]

    def growth(lengths: Floats, influence: Floats | float, dof: Floats | float) -> Floats:
        remainders = (1 - stretch * removed * influence * lengths).clip(_LEAST_REMAINDER)
        return np.asarray(stretch * (1 - removed / dof).clip(_LEAST_REMAINDER) / remainders)

    lengths = fitted.lengths * growth(fitted.lengths, gauge.influence[codes], gauge.dof[codes])
    pooled_growth = growth(fitted.pooled_lengths, gauge.pooled_influence, gauge.moments.dof)
    diagonal_lengths = None
    if fitted.corrections is not None and fitted.diagonal_lengths is not None:
        dof_ratio = (1 - removed / gauge.moments.dof).clip(_LEAST_REMAINDER)
        diagonal_lengths = fitted.diagonal_lengths * fitted.corrections * stretch * dof_ratio
        lengths *= fitted.corrections
        pooled_growth *= fitted.corrections
    products = None
    if fitted.products is not None:
        products = fitted.products.copy()
        # The row's own class mean moves away from it.
        products[np.arange(len(codes)), codes] -= (stretch - 1) * fitted.pooled_lengths
        products *= pooled_growth[:, None]
    pooled_lengths = fitted.pooled_lengths * pooled_growth
    return Measures(codes, fitted.weights, lengths, pooled_lengths, products, diagonal_lengths)


def in_folds(gauge: Gauge, rows: Rows, sample: Batch, with_axes: bool) -> Measures | None:
    """Return the sample's measures with whole groups held out, or None if no fold can be fitted.

    It takes one pass over the rows. A row whose class is all in its fold is dropped.
    """
    by_fold = fold_moments(rows, _folds_of, _FOLDS, gauge.moments)[:_FOLDS]
    folds = _folds_of(sample)
    parts = []
    for fold in np.unique(folds):
        moments = merged(by_fold[:fold] + by_fold[fold + 1 :])
        if moments.dof <= 0 or not moments.within.diagonal.any():
            continue
        held_out = sample.take((folds == fold) & moments.present[sample.codes])
        part = measured(Gauge(moments, gauge.per_class), held_out, with_axes)
        inflation = 1 + 1 / moments.counts[part.codes]
        diagonal_lengths = None
        if gauge.wide:  # A fold may be wide though the whole is not, and the reverse.
            diagonal = Gauge(moments, diagonal=True)
            diagonal_lengths = measured(diagonal, held_out, False).lengths / inflation
        lengths = part.lengths / inflation
        parts.append(
            part._replace(lengths=lengths, diagonal_lengths=diagonal_lengths, corrections=None)
        )
    if not parts:
        return None
    fields = zip(*parts, strict=True)
    return Measures._make(None if each[0] is None else np.concatenate(each) for each in fields)


def _folds_of(batch: Batch) -> Ints:
    assert batch.groups is not None
    return np.asarray(mix(batch.groups, 0) % np.uint64(_FOLDS), np.intp)
