"""Ridge regression of the class indicators on a kernel's features (optimal scoring).

Its fitted values span Fisher's axes, and one eigendecomposition gives every ridge's
leave-one-out values (Hastie, Buja and Tibshirani 1995).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.canonical import Axes
from discrim.core.kernels.summing import class_sums
from discrim.core.rows import count_codes
from discrim.core.scatter import invert_upper
from discrim.tuning.inner_cv import InnerCV

_TALL = 2.5
_STEADYING = {8: 1e-12, 4: 1e-7}  # As a share of the trace, by the bytes in a value.


def for_choosing(values: Floats) -> Floats:
    """Rows × landmarks, in single precision unless leverages may be near 1."""
    tall = len(values) > _TALL * values.shape[1]
    return values.astype(np.float32) if tall else values


def nystroem_basis(gram: Floats) -> Floats:
    """Takes kernel values at the landmarks to orthonormal features, in their precision."""
    steadying = _STEADYING[gram.itemsize] * float(np.trace(gram)) or 1.0
    upper = np.linalg.cholesky(gram + steadying * np.eye(len(gram)), upper=True)
    return invert_upper(upper).astype(gram.dtype, copy=False)


@dataclass(frozen=True)
class Regression:
    """The sums that it needs, about the mean of the features."""

    counts: Floats
    mean: Floats
    scatter: Floats
    sums: Floats  # Classes × features.

    @staticmethod
    def of(features: Floats, codes: Ints, weights: Floats, classes: int) -> Regression:
        """The features are centred and weighted in place."""
        counts, weights = count_codes(codes, classes, weights), weights.astype(features.dtype)
        features -= (mean := weights @ features / weights.sum())
        sums = class_sums(features, codes, weights, classes)
        features *= np.sqrt(weights)[:, None]
        return Regression(counts, mean, np.asarray(features.T @ features, np.float64), sums)

    def merge(self, other: Regression) -> Regression:
        first, second, gap = self.counts.sum(), other.counts.sum(), other.mean - self.mean
        share = second / (first + second)
        return Regression(
            self.counts + other.counts,
            self.mean + share * gap,
            self.scatter + other.scatter + first * share * np.outer(gap, gap),
            self.sums
            + other.sums
            + np.outer(other.counts * (1 - share) - self.counts * share, gap),
        )

    def on(self, basis: Floats) -> Regression:
        scatter = basis.T @ self.scatter @ basis
        return Regression(self.counts, self.mean @ basis, scatter, self.sums @ basis)

    @property
    def dof(self) -> float:
        return float(max(self.counts.sum() - np.count_nonzero(self.counts), 1))

    @property
    def unit(self) -> float:
        """The penalty of a ridge of 1: the features' total variance, on the scatter's scale."""
        between = (np.square(self.sums).sum(axis=1) / self.counts.clip(1e-300)).sum()
        within = np.trace(self.scatter) - between
        return float(within + between * self.dof / self.counts.sum()) or 1.0

    def solution(self, ridge: float) -> Floats:
        """Features × classes."""
        penalized = self.scatter + ridge * self.unit * np.eye(len(self.scatter))
        return np.asarray(np.linalg.solve(penalized, self.sums.T))

    def axes(self, ridge: float, basis: Floats) -> tuple[Axes, Floats]:
        """Fisher's axes on the kernel values; and what takes fitted values to scores on them."""
        solution, roots = self.solution(ridge), np.sqrt(self.counts.clip(1e-300))
        squares, vectors = np.linalg.eigh(self.sums @ solution / roots / roots[:, None])
        count = min(int(np.count_nonzero(self.counts)) - 1, len(self.scatter))
        squares = squares[::-1][:count].clip(1e-15, 1 - 1e-15)  # Of the canonical correlations.
        turn = vectors[:, ::-1][:, :count] * np.sqrt(self.dof / (squares * (1 - squares)))
        turn *= ((self.counts > 0) / roots)[:, None]
        coefficients = basis @ (solution @ turn)
        signs = np.sign(coefficients[np.abs(coefficients).argmax(axis=0), np.arange(count)])
        turn *= signs
        directions = solution @ turn
        centroids = self.sums @ directions / np.square(roots)[:, None]
        shift, origin = -self.mean @ directions, np.zeros(len(basis))
        return Axes(squares / (1 - squares), coefficients * signs, origin, shift, centroids), turn


def left_out(
    fit: Regression, features: Floats, weights: Floats, trial: InnerCV, ridges: Floats
) -> Floats:
    """Fitted values without each row, or its group: ridges × classes × rows.

    `features` are as `Regression.of` left them. The intercept is taken off, since the other rows'
    class shares alone would give a row's class away.
    """
    values, vectors = np.linalg.eigh(fit.scatter)
    n, roots, units = weights.sum(), np.sqrt(weights), trial.units
    inverses = (1 / (values.clip(0) + ridges[:, None] * fit.unit)).astype(features.dtype)
    U = features @ vectors.astype(features.dtype, copy=False)
    indicators = (np.arange(len(fit.counts))[:, None] == trial.batch.codes) - fit.counts[
        :, None
    ] / n
    slopes = (inverses[:, None] * (fit.sums @ vectors)).reshape(-1, len(values))
    residuals = indicators * roots - (slopes.astype(U.dtype) @ U.T).reshape(
        len(ridges), *indicators.shape
    )
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)[units]
    for size in np.unique(sizes).tolist():
        rows = order[sizes[order] == size].reshape(-1, size)
        if size == 1:
            leverages = inverses @ np.square(U).T + weights / n
            residuals /= np.where(sizes == 1, 1 - leverages, 1.0).clip(1e-12)[:, None]
            continue
        blocks, rest = U[rows], np.eye(size) - roots[rows, None] * roots[rows][:, None] / n
        for inverse, each in zip(inverses, residuals, strict=True):
            remainder = rest - blocks * inverse @ blocks.swapaxes(1, 2)
            each.T[rows] = np.linalg.solve(remainder, each.T[rows])
    lost = np.array([np.bincount(units, each) for each in indicators * weights])
    intercepts = -lost / (n - np.bincount(units, weights)).clip(1e-300)
    return np.asarray(indicators - residuals / roots - intercepts[:, units])
