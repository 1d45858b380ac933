"""Metrics: linear maps T after which a covariance S is the identity, so that S⁻¹ = TT'."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, Ints
from discrim.core.scatter import Scatter, invert_upper


@dataclass(frozen=True)
class DenseMetric:
    matrix: Floats  # (columns, rank), with zero rows for the columns left out.
    log_det: float = 0.0

    @property
    def rank(self) -> int:
        return int(self.matrix.shape[1])

    @lazy
    def precision(self) -> Floats:
        return self.matrix @ self.matrix.T

    def whiten(self, rows: Floats) -> Floats:
        return rows @ self.matrix

    def directions(self, whitened: Floats) -> Floats:
        """Rows of coefficients on whitened values, as coefficients on the original columns."""
        return whitened @ self.matrix.T


@dataclass(frozen=True)
class LowRankMetric:
    """T = diag(scale)(I + V diag(stretch) V'), which never needs a columns × columns matrix."""

    scale: Floats  # Zero for the columns left out.
    vectors: Floats
    stretch: Floats
    log_det: float = 0.0

    @staticmethod
    def diagonal(scale: Floats) -> LowRankMetric:
        return LowRankMetric(scale, np.empty((len(scale), 0)), np.empty(0))

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.scale))

    def whiten(self, rows: Floats) -> Floats:
        return self._stretched(rows * self.scale)

    def directions(self, whitened: Floats) -> Floats:
        return np.asarray(self._stretched(whitened) * self.scale)

    def _stretched(self, rows: Floats) -> Floats:
        if not self.stretch.size:
            return rows
        stretched: Floats = rows + (rows @ self.vectors * self.stretch) @ self.vectors.T
        return stretched


Metric = DenseMetric | LowRankMetric


def _spread(values: Floats, columns: Ints, width: int) -> Floats:
    if len(columns) == width:
        return values
    full = np.zeros((width, *values.shape[1:]))
    full[columns] = values
    return full


def triangular_metric(inverse_root: Floats, dof: float, columns: Ints, width: int) -> DenseMetric:
    """The metric of scatter / dof, from the scatter's inverse root on `columns`."""
    matrix = inverse_root * np.sqrt(dof)
    return DenseMetric(_spread(matrix, columns, width), float(log_dets(matrix)))


def log_dets(matrices: Floats) -> Floats:
    """Of the covariances that one triangular metric, or a stack of them, whitens."""
    return np.asarray(-2 * np.log(matrices.diagonal(axis1=-2, axis2=-1)).sum(axis=-1))


def shrunk_metric(scatter: Scatter, dof: float, amount: float, columns: Ints) -> Metric:
    """The metric of (1 − amount) S + amount diag(S), where S is scatter / dof on `columns`."""
    chosen = scatter.select(columns)
    if not chosen.wide and amount < 1:
        correlation = (1 - amount) * chosen.correlation()
        correlation[np.diag_indices(len(columns))] += amount + len(columns) * 1e-15
        inverse = invert_upper(np.linalg.cholesky(correlation, upper=True)) / chosen.scale[:, None]
        return triangular_metric(inverse, dof, columns, scatter.width)
    values, vectors = (
        chosen.spectrum() if amount < 1 else (np.empty(0), np.empty((len(columns), 0)))
    )
    scale = np.sqrt(dof / amount) / chosen.scale
    ratios = 1 + (1 - amount) / amount * values
    return LowRankMetric(
        _spread(scale, columns, scatter.width),
        _spread(vectors, columns, scatter.width),
        1 / np.sqrt(ratios) - 1,
        float(np.log(ratios).sum() - 2 * np.log(scale).sum()),
    )
