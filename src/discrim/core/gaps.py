"""The normal distribution of a row's missing values, given the values that it has.

It serves both to classify incomplete rows and, as the E step of `kernels.incomplete`, to estimate
moments from them. A residual here is a row less its class's mean.
"""

from typing import NamedTuple, Protocol

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints, Mask, cached_rows, distinct_rows, spans
from discrim.core.scatter import Scatter
from discrim.core.whitening import DenseMetric, LowRankMetric, Metric, shrunk_metric

# The next four are judgements. A full covariance is shrunk by this much, which is too little to
# change a fill, but lets it be inverted when some columns are redundant.
_FULL_SHRINKAGE = 1e-9
# Each further factor costs time in every row, and is estimated less well than the one before.
_MOST_FACTORS = 20
_LEAST_ROWS_PER_FACTOR = 4
# Factors leave at least this share of a column's variance, so that none is taken to be exact.
_LEAST_UNIQUE_SHARE = 0.01

_MOST_SWEPT = 8  # The size of the largest matrices that are inverted by sweeping.
_BLOCK_CELLS = 1 << 23  # A block's rows may each need a square matrix, of columns or factors.
_COPIES_OF_A_ROW = 16  # About so many are made in completing and scoring it.


class Conditional(Protocol):
    """The distribution of the missing values in a block of rows, given each row's other values."""

    @property
    def log_det_change(self) -> Floats:
        """For each row, ln det of the covariance of the columns that it has, less that of all."""

    def complete(self, residuals: Floats) -> Floats:
        """Return the residuals, of shape (n_samples, n_features), with the missing ones filled.

        Each takes its conditional mean. A completed row's Mahalanobis distance then equals that of
        the values it has, in their own covariance.
        """

    def uncertainty(self, weights: Floats) -> Floats:
        """Return the sum of the rows' conditional covariances, with these weights for the rows.

        It has shape (n_features, n_features), or (n_features,) if only the diagonal is known.
        """

    def variances(self, slopes: Floats) -> Floats:
        """Return the variance that the missing values leave in some linear functions of each row.

        `slopes` has shape (n_features, n_functions), and the result (n_samples, n_functions).
        """


def conditional(metric: Metric, missing: Mask) -> Conditional:
    """Return the distribution of the `missing` cells, under the covariance that `metric` whitens.

    `missing` has shape (n_samples, n_features).
    """
    if isinstance(metric, DenseMetric):
        return _DenseConditional(metric, missing)
    return _LowRankConditional(metric, missing)


def gap_block_rows(metric: Metric) -> int:
    """Return how many rows to give `conditional` at a time, to bound memory."""
    if isinstance(metric, DenseMetric):
        cells = len(metric.matrix) ** 2
    else:
        n_features, n_factors = metric.vectors.shape
        cells = n_factors**2 + _COPIES_OF_A_ROW * n_features
    return int(np.clip(_BLOCK_CELLS // max(cells, 1), 8, 8192))


class _RowGroup(NamedTuple):
    """The rows of a block that each lack the same number of values, n_missing."""

    rows: Ints  # (n_rows,): their indices in the block.
    columns: Ints  # (n_missing, n_rows): the columns that they lack.
    cells: Ints  # (n_missing, n_rows): the flat indices of their missing cells in the block.
    pairs: Ints  # (n_missing, n_missing, n_rows): the flat indices of each row's K_mm in K.
    covariances: Floats  # (n_missing, n_missing, n_rows): each row's K_mm⁻¹.


class _DenseConditional:
    """The `Conditional` under a full covariance.

    Let K be the precision matrix, m a row's missing columns and o its observed ones. The missing
    part has mean −K_mm⁻¹ K_mo x_o and covariance K_mm⁻¹. Rows that lack equally many values are
    solved together.
    """

    def __init__(self, metric: DenseMetric, missing: Mask) -> None:
        self._missing = missing
        self._precision = metric.precision
        # A column that the metric leaves out gets a 1 on the diagonal, so that K_mm has an inverse.
        self._unused = ~self._precision.any(axis=0)
        invertible = self._precision + np.diag(self._unused)

        self._groups: list[_RowGroup] = []
        self.log_det_change: Floats = np.zeros(len(missing))
        n_features = missing.shape[1]
        missing_counts = missing.sum(axis=1)
        for n_missing in np.flatnonzero(np.bincount(missing_counts)[1:]) + 1:
            rows = np.flatnonzero(missing_counts == n_missing)
            columns = np.nonzero(missing[rows])[1].reshape(-1, n_missing).T.copy()
            cells = columns + rows * n_features
            pairs = columns[:, None] * n_features + columns
            covariances, log_dets = _invert_stack(invertible.take(pairs))
            self.log_det_change[rows] = log_dets  # Since det S_oo = det S × det K_mm.
            self._groups.append(_RowGroup(rows, columns, cells, pairs, covariances))

    def complete(self, residuals: Floats) -> Floats:
        completed = np.ascontiguousarray(np.where(self._missing, 0.0, residuals))
        products = completed @ self._precision  # In a row's missing cells, this is K_mo x_o.
        for group in self._groups:
            means = -np.einsum("ijr,jr->ir", group.covariances, products.take(group.cells))
            completed.put(group.cells, means)
        return completed

    def uncertainty(self, weights: Floats) -> Floats:
        total = np.zeros(self._precision.size)
        for group in self._groups:
            weighted = group.covariances * weights[group.rows]
            total += np.bincount(group.pairs.ravel(), weighted.ravel(), len(total))
        matrix = total.reshape(self._precision.shape) * ~self._unused
        # With redundant columns an inverse is symmetric only roughly, and either of its triangles
        # alone may not be positive definite.
        return np.asarray((matrix + matrix.T) / 2)

    def variances(self, slopes: Floats) -> Floats:
        n_functions = slopes.shape[1]
        variances = np.zeros((len(self._missing), n_functions))
        for group in self._groups:
            covariances = np.ascontiguousarray(group.covariances.transpose(2, 0, 1))
            for span in spans(0, len(group.rows), cached_rows(len(group.columns) * n_functions)):
                # The slopes on each row's missing columns: (n_rows, n_missing, n_functions).
                on_missing = slopes.take(group.columns.T[span], axis=0)
                products = covariances[span] @ on_missing
                variances[group.rows[span]] = np.einsum("rmf,rmf->rf", products, on_missing)
        return variances


def _invert_stack(matrices: Floats) -> tuple[Floats, Floats]:
    """Return the inverses and log-determinants of positive definite matrices.

    The matrices, which may be overwritten, and their inverses have shape (size, size, n_matrices).
    """
    size, _, n_matrices = matrices.shape
    if size > _MOST_SWEPT or n_matrices < 4 * size:
        stack = matrices.transpose(2, 0, 1)
        return np.linalg.inv(stack).transpose(1, 2, 0), np.linalg.slogdet(stack)[1]

    # LAPACK's cost for each call exceeds the arithmetic on so small a matrix. So the sweep operator
    # is applied to all of them at once. Sweeping on every pivot gives minus the inverse.
    log_dets = np.zeros(n_matrices)
    for k in range(size):
        pivot = matrices[k, k].copy()
        pivot_row = matrices[k].copy()
        log_dets += np.log(pivot)
        scaled_row = pivot_row / pivot
        matrices -= pivot_row[:, None] * scaled_row
        matrices[k] = scaled_row
        matrices[:, k] = scaled_row
        matrices[k, k] = -1 / pivot
    return -matrices, log_dets


class _LowRankConditional:
    """The `Conditional` under a covariance of a few factors.

    A scaled row is Af + e, where A holds the loadings, and the factors f and the errors e are
    standard normal. Given the observed columns o, f has precision I + A_o'A_o, and the missing
    values follow from its mean. Rows that lack the same columns share that precision.
    """

    def __init__(self, metric: LowRankMetric, missing: Mask) -> None:
        self._missing = missing
        self._scale = metric.scale
        used = metric.scale > 0
        self._error_deviations = np.divide(1, metric.scale, np.zeros(len(used)), where=used)
        # This is the diagonal of A'A.
        self._factor_variances = np.maximum((1 + metric.stretch) ** -2 - 1, 0.0)
        self._loadings = metric.vectors * np.sqrt(self._factor_variances)
        self._patterns, self._pattern_of_row = distinct_rows(missing)

        # Each pattern starts from the precision I + A'A of a complete row, and loses A_m'A_m.
        whole_precision = np.diag(1 + self._factor_variances)
        self._factor_precisions = np.tile(whole_precision, (len(self._patterns), 1, 1))
        if self._loadings.size:
            for precision, pattern in zip(self._factor_precisions, self._patterns, strict=True):
                lost_loadings = self._loadings[pattern]
                precision -= lost_loadings.T @ lost_loadings

    @lazy
    def log_det_change(self) -> Floats:
        by_pattern = (
            np.linalg.slogdet(self._factor_precisions)[1]
            - np.log1p(self._factor_variances).sum()
            + 2 * self._patterns @ np.log(np.where(self._scale > 0, self._scale, 1.0))
        )
        return np.asarray(by_pattern[self._pattern_of_row])

    def complete(self, residuals: Floats) -> Floats:
        scaled = np.where(self._missing, 0.0, residuals) * self._scale
        projections = scaled @ self._loadings
        factors = np.empty(projections.shape)
        sizes = np.bincount(self._pattern_of_row)
        by_pattern = np.argsort(self._pattern_of_row, kind="stable")
        for size in np.unique(sizes):  # Patterns with equally many rows are solved as one stack.
            rows = by_pattern[sizes.repeat(sizes) == size].reshape(-1, size)
            precisions = self._factor_precisions[sizes == size]
            factors[rows] = np.linalg.solve(precisions, projections[rows].mT).mT
        expected = factors @ self._loadings.T * self._error_deviations
        return np.where(self._missing, expected, residuals)

    def uncertainty(self, weights: Floats) -> Floats:
        """Return the errors' variances alone, since a wide row pins its few factors down."""
        return np.asarray(weights @ self._missing * self._error_deviations**2)

    def variances(self, slopes: Floats) -> Floats:
        scaled = slopes * self._error_deviations[:, None]
        by_pattern = np.asarray(self._patterns @ np.square(scaled), np.float64)  # The errors' part.
        if self._loadings.size:
            for index, pattern in enumerate(self._patterns):
                on_factors = self._loadings[pattern].T @ scaled[pattern]
                products = np.linalg.solve(self._factor_precisions[index], on_factors)
                by_pattern[index] += np.vecdot(products.T, on_factors.T)
        return by_pattern[self._pattern_of_row]


def filling_metric(scatter: Scatter, n: float, varying: Ints, full: bool) -> Metric:
    """Return the metric by which to fill missing values, for the covariance `scatter / n`.

    Only the columns `varying` are used. The covariance is taken in `full` if that is asked and the
    scatter is not wide. Otherwise it is approximated by the few factors that stand out from noise.
    """
    if full and not scatter.wide and len(varying):
        return shrunk_metric(scatter, n, _FULL_SHRINKAGE, varying)

    chosen = scatter.select(varying)
    loadings = _factor_loadings(chosen, n)
    unique_shares = (1 - np.square(loadings).sum(axis=1)).clip(_LEAST_UNIQUE_SHARE)
    unique_deviations = np.sqrt(unique_shares)
    # With its errors scaled to unit variance, a row has variance 1 + length² along each vector.
    basis, lengths, _ = np.linalg.svd(loadings / unique_deviations[:, None], full_matrices=False)

    scale = np.zeros(scatter.width)
    scale[varying] = np.sqrt(n) / (chosen.scale * unique_deviations)
    vectors = np.zeros((scatter.width, loadings.shape[1]))
    vectors[varying] = basis
    return LowRankMetric(scale, vectors, stretch=1 / np.sqrt(1 + lengths**2) - 1)


def _factor_loadings(scatter: Scatter, n: float) -> Floats:
    """Return the loadings of the principal components that stand out from noise in n rows.

    They have shape (n_features, n_factors), on the correlation scale. As in probabilistic PCA, each
    eigenvalue is first reduced by the mean of those that are not kept.
    """
    n_features = scatter.width
    eigenvalues, eigenvectors = scatter.spectrum()
    # The largest eigenvalue of pure noise (Marchenko and Pastur).
    noise_edge = (1 + np.sqrt(n_features / n)) ** 2
    n_above_noise = (eigenvalues > noise_edge).sum()
    n_factors = int(min(n_above_noise, n // _LEAST_ROWS_PER_FACTOR, _MOST_FACTORS))

    kept = slice(len(eigenvalues) - n_factors, None)  # The eigenvalues ascend.
    mean_of_rest = (n_features - eigenvalues[kept].sum()) / max(n_features - n_factors, 1)
    return np.asarray(eigenvectors[:, kept] * np.sqrt((eigenvalues[kept] - mean_of_rest).clip(0)))
