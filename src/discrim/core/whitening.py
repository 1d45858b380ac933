"""Metrics: linear maps T after which a covariance S is the identity, so that S⁻¹ = TT'.

The Mahalanobis distance between two rows is the Euclidean distance between their whitened forms,
`row @ T`. A metric always takes rows with all their columns, and ignores those that were left out.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints
from discrim.core.scatter import Scatter, invert_upper

# A ridge, for each column, of a few machine epsilons. It outweighs the rounding of a singular
# correlation matrix, so that the Cholesky factor exists however small the shrinkage.
_ROUNDING_RIDGE = 1e-15
# If a wide root has this share of the rows of a square one, Cholesky's factor of the whole matrix
# is quicker to find than its eigenvectors. With less shrinkage than the second, it is less exact.
_NEARLY_SQUARE = 0.75
_LEAST_AMOUNT_TO_FACTOR_WIDE = 1e-3


@dataclass(frozen=True)
class DenseMetric:
    """A metric that holds T as a matrix."""

    matrix: Floats  # T, of shape (n_features, rank), with zero rows for the columns left out.
    log_det: float = 0.0  # ln det S, over the columns that are used.

    @property
    def rank(self) -> int:
        """The number of whitened dimensions."""
        return int(self.matrix.shape[1])

    @lazy
    def precision(self) -> Floats:
        """S⁻¹, of shape (n_features, n_features), with zeros for the columns left out."""
        return self.matrix @ self.matrix.T

    def whiten(self, rows: Floats) -> Floats:
        """Return `rows @ T`, of shape (n_samples, rank)."""
        return rows @ self.matrix

    def directions(self, whitened: Floats) -> Floats:
        """Return coefficients on whitened values as coefficients on the original columns.

        That is `whitened @ T'`, from shape (n_directions, rank) to (n_directions, n_features).
        """
        return whitened @ self.matrix.T


@dataclass(frozen=True)
class LowRankMetric:
    """A metric for wide data, which never needs a matrix of shape (n_features, n_features).

    T = diag(scale) (I + V diag(stretch) V'). It scales each column, and then multiplies the part
    of the row that lies along each of a few orthonormal vectors by 1 + stretch.
    """

    scale: Floats  # (n_features,), with zero for the columns left out.
    vectors: Floats  # V, of shape (n_features, n_vectors).
    stretch: Floats  # (n_vectors,)
    log_det: float = 0.0  # ln det S, over the columns that are used.

    @staticmethod
    def diagonal(scale: Floats) -> LowRankMetric:
        """Return the metric that only multiplies each column by `scale`."""
        return LowRankMetric(scale, np.empty((len(scale), 0)), np.empty(0))

    @property
    def rank(self) -> int:
        """The number of columns that are used."""
        return int(np.count_nonzero(self.scale))

    def whiten(self, rows: Floats) -> Floats:
        """Return `rows @ T`, of shape (n_samples, n_features)."""
        return self._stretched(rows * self.scale)

    def directions(self, whitened: Floats) -> Floats:
        """Return coefficients on whitened values as coefficients on the original columns.

        That is `whitened @ T'`, of shape (n_directions, n_features).
        """
        return np.asarray(self._stretched(whitened) * self.scale)

    def _stretched(self, rows: Floats) -> Floats:
        if not self.stretch.size:
            return rows
        stretched: Floats = rows + (rows @ self.vectors * self.stretch) @ self.vectors.T
        return stretched


Metric = DenseMetric | LowRankMetric


def _padded(values: Floats, columns: Ints, n_features: int) -> Floats:
    """Return values that have a row for each of `columns`, with zero rows for the other columns."""
    if len(columns) == n_features:
        return values
    padded = np.zeros((n_features, *values.shape[1:]))
    padded[columns] = values
    return padded


def triangular_metric(inverse_root: Floats, dof: float, columns: Ints, width: int) -> DenseMetric:
    """Return the metric of the covariance `scatter / dof`, for rows with `width` columns.

    `inverse_root` is the scatter's triangular inverse root on `columns`, the ones to use.
    """
    matrix = inverse_root * np.sqrt(dof)
    return DenseMetric(_padded(matrix, columns, width), float(log_dets(matrix)))


def log_dets(matrices: Floats) -> Floats:
    """Return ln det S from a triangular T, or for each T in a stack of them."""
    return np.asarray(-2 * np.log(matrices.diagonal(axis1=-2, axis2=-1)).sum(axis=-1))


def shrunk_metric(scatter: Scatter, dof: float, amount: float, columns: Ints) -> Metric:
    """Return the metric of (1 − amount) S + amount diag(S), for S = `scatter / dof` on `columns`.

    It is a `LowRankMetric` if `amount` is 1 or that suits a wide scatter, and else a `DenseMetric`.
    """
    chosen = scatter.select(columns)
    n_used = len(columns)
    nearly_square = len(chosen.values) >= _NEARLY_SQUARE * n_used
    is_dense = not chosen.wide or (nearly_square and amount >= _LEAST_AMOUNT_TO_FACTOR_WIDE)
    if is_dense and amount < 1:
        correlation = (1 - amount) * chosen.correlation()
        correlation[np.diag_indices(n_used)] += amount + n_used * _ROUNDING_RIDGE
        inverse = invert_upper(np.linalg.cholesky(correlation, upper=True)) / chosen.scale[:, None]
        return triangular_metric(inverse, dof, columns, scatter.width)

    if amount < 1:
        eigenvalues, eigenvectors = chosen.spectrum()
    else:
        eigenvalues = np.empty(0)
        eigenvectors = np.empty((n_used, 0))
    # Once scaled, the shrunk covariance has these variances along the eigenvectors, and else 1.
    scale = np.sqrt(dof / amount) / chosen.scale
    variances = 1 + (1 - amount) / amount * eigenvalues
    return LowRankMetric(
        scale=_padded(scale, columns, scatter.width),
        vectors=_padded(eigenvectors, columns, scatter.width),
        stretch=1 / np.sqrt(variances) - 1,
        log_det=float(np.log(variances).sum() - 2 * np.log(scale).sum()),
    )
