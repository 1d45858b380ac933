"""Many PLS fits to one table in memory, each to some of its rows, and what they give the others.

Each fit centres and scales by its own rows, yet none copies them: a fit is a row of weights. So the
work for all the folds is a few matrix products.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.kernels.summing import class_sums
from discrim.core.rows import DOUBLE_PRECISION, Batch, count_codes
from discrim.methods.pls.algorithm import Projected, column_scale, extract, ratio_or_zero
from discrim.tuning.paths import LEAST_SHRINKAGE

# Fits run in step only while their arrays stay within so many cells, which is 80 MB.
_MOST_CELLS = 10_000_000
# A variance is a mean square less a squared mean. Below this share of the first, it is rounding.
_CANCELLED_SHARE = 1e-13
# Up to so many classes, their means are summed by a product with their indicators.
_MOST_INDICATORS = 16


@dataclass(frozen=True)
class CentredTable:
    """Rows, measured from one of them, which keeps the digits of columns far from the origin."""

    values: Floats  # (n_samples, n_features)
    squares: Floats  # The same, squared.
    rounding: Floats  # (n_features,): the variance that rounding alone could give each column.

    @staticmethod
    def of(X: Floats, origin: int) -> CentredTable:
        """Return the table of X. `origin` is the index of a row that is not an outlier."""
        values = np.subtract(X, X[origin], dtype=np.float64, order="C")
        rounding = np.square(2 * DOUBLE_PRECISION * X[origin].astype(np.float64))
        return CentredTable(values, np.square(values), rounding)


@dataclass(frozen=True)
class Refits:
    """The outcome of several fits, with the scores that each gives to every row.

    Attributes
    ----------
    codes, weights : arrays of shape (n_samples,)
        The rows' classes and weights.
    held_out : array of shape (n_fits, n_samples)
        The rows that each fit left out.
    counts : array of shape (n_fits, n_classes)
        Each class's weight in the rest.
    scores : array of shape (n_fits, n_components, n_samples)
    class_loadings, r2y
        As in `Extracted`.
    """

    codes: Ints
    weights: Floats
    held_out: Mask
    counts: Floats
    scores: Floats
    class_loadings: Floats
    r2y: Floats

    @staticmethod
    def of(
        table: CentredTable,
        batch: Batch,
        n_classes: int,
        held_out: Mask,
        scaling: str,
        n_components: int,
    ) -> Refits:
        """Return a fit without each row of `held_out`. `batch` gives the classes and weights."""
        training = batch.frequencies * ~held_out
        counts = np.array([count_codes(batch.codes, n_classes, weights) for weights in training])
        cells_per_fit = (3 * n_components + 2 * n_classes) * table.values.shape[1]
        parts = [
            _fit_in_step(table, batch.codes, training[span], counts[span], scaling, n_components)
            for span in spans(0, len(training), max(_MOST_CELLS // cells_per_fit, 1))
        ]
        scores, class_loadings, r2y = (
            np.concatenate(arrays) for arrays in zip(*parts, strict=True)
        )
        return Refits(batch.codes, batch.frequencies, held_out, counts, scores, class_loadings, r2y)

    def take(self, fits: slice) -> Refits:
        """Return some of the fits."""
        return Refits(
            codes=self.codes,
            weights=self.weights,
            held_out=self.held_out[fits],
            counts=self.counts[fits],
            scores=self.scores[fits],
            class_loadings=self.class_loadings[fits],
            r2y=self.r2y[fits],
        )

    def q2(self) -> Floats:
        """Return Q² for each number of components, shape (n_components,), if the fits are folds.

        Q² is 1 − PRESS/TSS for the held-out class indicators, averaged over the classes. The
        squares are multiplied out, so that no prediction is formed for every row and class.
        """
        n_fits, _, n_samples = self.scores.shape
        totals = np.bincount(self.codes, self.weights, self.counts.shape[1])
        total_squares = totals * (1 - totals / totals.sum())
        class_weights = ratio_or_zero(1 / np.count_nonzero(totals), total_squares)

        # A prediction is a sum of terms: the class's share, and then one for each component.
        shares = ratio_or_zero(self.counts, self.counts.sum(axis=1, keepdims=True))
        slopes = np.concatenate([shares[:, None], self.class_loadings], axis=1)
        terms = np.concatenate([np.ones((n_fits, 1, n_samples)), self.scores], axis=1)
        weighted_terms = terms * (self.weights * self.held_out)[:, None]
        weighted_slopes = slopes * class_weights

        products = ((weighted_terms @ terms.mT) * (weighted_slopes @ slopes.mT)).sum(axis=0)
        predicted_squares = products.cumsum(axis=0).cumsum(axis=1).diagonal()
        with_truth = np.vecdot(weighted_terms, weighted_slopes[:, :, self.codes]).sum(axis=0)
        press = totals @ class_weights - 2 * with_truth.cumsum() + predicted_squares
        return np.asarray(1 - press[1:])

    def log_densities(self, numbers: Sequence[int], rows: Ints) -> Floats:
        """Return the held-out log densities of the linear rule on so many `numbers` of components.

        The shape is (len(numbers), n_classes, len(rows)). One fit must have left out each row.
        """
        means, scores = self._whitened()
        # Whitened scores each add one term to a sum.
        is_used = np.arange(means.shape[2]) < np.array(numbers)[:, None, None]
        densities = np.empty((len(numbers), self.counts.shape[1], len(rows)))
        for fit, held_out in enumerate(self.held_out[:, rows]):
            slopes = means[fit] * is_used
            constants = np.where(self.counts[fit] > 0, np.vecdot(slopes, slopes) / -2, -np.inf)
            products = slopes @ scores[fit][:, rows[held_out]]
            densities[:, :, held_out] = products + constants[:, :, None]
        return densities

    def _whitened(self) -> tuple[Floats, Floats]:
        """Return the class means and the scores, as `paths.whitened_directions` would give them.

        The shapes are (n_fits, n_classes, n_components) and (n_fits, n_components, n_samples).
        """
        n_fits, n_components, _ = self.scores.shape
        training = self.weights * ~self.held_out
        n = self.counts.sum(axis=1, keepdims=True)
        overall = np.vecdot(self.scores * training[:, None], self.scores)
        # The scores are uncorrelated, so a class's loadings are its sums over their squares.
        means = ratio_or_zero(self.class_loadings.mT * overall[:, None], self.counts[:, :, None])
        residuals = self.scores - means[:, self.codes].mT
        within = (residuals * training[:, None]) @ residuals.mT
        ridges = np.where(overall > 0, LEAST_SHRINKAGE * overall, 1.0)
        within += ridges[:, None] * np.eye(n_components)
        dof = (n - np.count_nonzero(self.counts, axis=1, keepdims=True)).clip(1)
        whitening = np.linalg.inv(np.linalg.cholesky(within / dof.reshape(n_fits, 1, 1)))
        return means @ whitening.mT, whitening @ self.scores


def held_out_by(folds: Ints) -> Mask:
    """Return which rows each of the folds holds, shape (n_folds, n_samples)."""
    return np.asarray(np.unique(folds)[:, None] == folds)


def _fit_in_step(
    table: CentredTable,
    codes: Ints,
    training: Floats,
    counts: Floats,
    scaling: str,
    n_components: int,
) -> tuple[Floats, Floats, Floats]:
    """Return the `scores`, `class_loadings` and `r2y` of a fit with each row of weights."""
    totals = counts.sum(axis=1, keepdims=True)
    row_shares = ratio_or_zero(training, totals)
    class_shares = ratio_or_zero(counts, totals)
    means = _class_means(
        table.values, codes, ratio_or_zero(training, counts[:, codes]), counts.shape[1]
    )
    centres = class_shares[:, None] @ means
    means -= centres
    mean_squares = row_shares @ table.squares
    variances = mean_squares - np.square(centres[:, 0])
    variances[variances <= _CANCELLED_SHARE * mean_squares + table.rounding] = 0.0

    scores = np.zeros((n_components, *training.shape))
    unfilled = iter(scores)

    def project(directions: Floats) -> Projected:
        """Work by way of the rows' scores, and keep those."""
        row_scores = np.matmul(directions, table.values.T, out=next(unfilled))
        row_scores -= np.vecdot(row_shares, row_scores)[:, None]
        weighted = row_scores * row_shares
        return Projected(np.vecdot(weighted, row_scores), lambda: weighted @ table.values)

    scale = column_scale(variances, scaling)
    fits = extract(class_shares, means, variances, scale, project, n_components)
    is_drawn = fits.variances[:, :, None] > 0
    return scores.swapaxes(0, 1) * is_drawn, fits.class_loadings, fits.r2y


def _class_means(X: Floats, codes: Ints, shares_of_class: Floats, n_classes: int) -> Floats:
    """Return each fit's class means, shape (n_fits, n_classes, n_features).

    `shares_of_class`, of shape (n_fits, n_samples), has each row's share of its class's weight.
    """
    if n_classes > _MOST_INDICATORS:
        return np.array([class_sums(X, codes, shares, n_classes) for shares in shares_of_class])
    indicators = shares_of_class[:, None] * (np.arange(n_classes)[:, None] == codes)
    means: Floats = indicators.reshape(-1, len(X)) @ X
    return means.reshape(len(indicators), n_classes, -1)
