"""Rows with missing values under a normal law: what the values they have say of the others."""

from typing import Protocol

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.scatter import Scatter
from discrim.core.whitening import DenseMetric, LowRankMetric, Metric, shrunk_metric

_MOST_SWEPT = 8
_MOST_FACTORS = 20
_LEAST_UNIQUE_SHARE = 0.01


class Conditional(Protocol):
    log_det_change: Floats  # For each row: ln det of its own columns' covariance, less the whole's.

    def complete(self, residuals: Floats) -> Floats:
        """With each missing residual replaced by its conditional mean.

        A completed row's distance is that of the values it has, in their own covariance.
        """

    def uncertainty(self, weights: Floats) -> Floats:
        """The weighted sum of the conditional covariances: a matrix, or its diagonal alone."""


def conditional(metric: Metric, missing: Mask) -> Conditional:
    return _Dense(metric, missing) if isinstance(metric, DenseMetric) else _LowRank(metric, missing)


def gap_block_rows(width: int) -> int:
    return int(np.clip((1 << 23) // max(width, 1) ** 2, 8, 8192))


class _Dense:
    """With the precision K, the missing part m has mean −K_mm⁻¹ K_mo x_o and covariance K_mm⁻¹.

    Rows that lack equally many values are solved together.
    """

    def __init__(self, metric: DenseMetric, missing: Mask) -> None:
        self._missing, self._precision = missing, metric.precision
        self._unused = ~self._precision.any(axis=0)
        padded = self._precision + np.diag(self._unused)
        self._groups: list[tuple[Ints, Ints, Ints, Floats]] = []
        self.log_det_change = np.zeros(len(missing))
        counts, width = missing.sum(axis=1), missing.shape[1]
        for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
            rows = np.flatnonzero(counts == count)
            columns = np.nonzero(missing[rows])[1].reshape(-1, count).T.copy()
            pairs = columns[:, None] * width + columns
            inverses, self.log_det_change[rows] = _inverted(padded.take(pairs))
            self._groups.append((rows, columns + rows * width, pairs, inverses))

    def complete(self, residuals: Floats) -> Floats:
        completed = np.ascontiguousarray(np.where(self._missing, 0.0, residuals))
        pulls = completed @ self._precision
        for _, cells, _, inverses in self._groups:
            completed.put(cells, -np.einsum("ijr,jr->ir", inverses, pulls.take(cells)))
        return completed

    def uncertainty(self, weights: Floats) -> Floats:
        total = np.zeros(self._precision.size)
        for rows, _, pairs, inverses in self._groups:
            total += np.bincount(pairs.ravel(), (inverses * weights[rows]).ravel(), len(total))
        return np.asarray(total.reshape(self._precision.shape) * ~self._unused)


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log-determinants of positive definite matrices, stacked on the last axis."""
    size = len(matrices)
    if size > _MOST_SWEPT or matrices.shape[2] < 4 * size:
        stack = matrices.transpose(2, 0, 1)
        return np.linalg.inv(stack).transpose(1, 2, 0), np.linalg.slogdet(stack)[1]
    # LAPACK's cost for each call exceeds the arithmetic on so small a matrix.
    log_dets = np.zeros(matrices.shape[2])
    for at in range(size):
        pivot, row = matrices[at, at].copy(), matrices[at].copy()
        log_dets += np.log(pivot)
        scaled = row / pivot
        matrices -= row[:, None] * scaled
        matrices[at] = matrices[:, at] = scaled
        matrices[at, at] = -1 / pivot
    return -matrices, log_dets


class _LowRank:
    """Scaled rows are Af + e with standard normal f and e, so the gaps follow from f."""

    def __init__(self, metric: LowRankMetric, missing: Mask) -> None:
        strengths = np.maximum((1 + metric.stretch) ** -2 - 1, 0.0)
        self._missing, self._scale = missing, metric.scale
        self._loadings = loadings = metric.vectors * np.sqrt(strengths)
        self._spreads = np.divide(1, metric.scale, np.zeros(len(loadings)), where=metric.scale > 0)
        self._precisions = np.tile(np.diag(1 + strengths), (len(missing), 1, 1))
        for precision, lacking in zip(
            self._precisions, missing if len(strengths) else (), strict=False
        ):
            lost = loadings[lacking]
            precision -= lost.T @ lost
        self.log_det_change = (
            np.linalg.slogdet(self._precisions)[1]
            - np.log1p(strengths).sum()
            + 2 * missing @ np.log(np.where(metric.scale > 0, metric.scale, 1.0))
        )

    def complete(self, residuals: Floats) -> Floats:
        scaled = np.where(self._missing, 0.0, residuals) * self._scale
        factors = np.linalg.solve(self._precisions, (scaled @ self._loadings)[:, :, None])[:, :, 0]
        return np.where(self._missing, factors @ self._loadings.T * self._spreads, residuals)

    def uncertainty(self, weights: Floats) -> Floats:
        """Of e alone: wide rows pin their few factors down."""
        return np.asarray(weights @ self._missing * self._spreads**2)


def filling_metric(scatter: Scatter, n: float, varying: Ints, full: bool) -> Metric:
    """The covariance scatter / n: in `full`, or as the few factors that stand out from noise."""
    if full and not scatter.wide and len(varying):
        return shrunk_metric(scatter, n, 1e-9, varying)
    chosen = scatter.select(varying)
    values, vectors = chosen.spectrum()
    # The largest eigenvalue of pure noise (Marchenko and Pastur).
    noise = (1 + np.sqrt(len(varying) / n)) ** 2
    count = int(min((values > noise).sum(), n // 4, _MOST_FACTORS))
    values, vectors = values[len(values) - count :], vectors[:, len(values) - count :]
    rest = (len(varying) - values.sum()) / max(len(varying) - count, 1)
    loadings = vectors * np.sqrt((values - rest).clip(0))
    unique = np.sqrt((1 - np.square(loadings).sum(axis=1)).clip(_LEAST_UNIQUE_SHARE))
    basis, lengths, _ = np.linalg.svd(loadings / unique[:, None], full_matrices=False)
    scale, spread = np.zeros(scatter.width), np.zeros((scatter.width, count))
    scale[varying], spread[varying] = np.sqrt(n) / (chosen.scale * unique), basis
    return LowRankMetric(scale, spread, 1 / np.sqrt(1 + lengths**2) - 1)
