"""Ridge regression of the class indicators on a kernel's features (optimal scoring).

Its fitted values span Fisher's axes, and one eigendecomposition gives the leave-one-out values for
every ridge (Hastie, Buja and Tibshirani 1995).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, spans
from discrim.core.canonical import Axes
from discrim.core.kernels.summing import class_sums
from discrim.core.rows import count_codes
from discrim.core.scatter import invert_upper
from discrim.tuning.inner_cv import InnerCV

# With more rows than this for each landmark, leverages stay well below 1, and single precision is
# enough for choosing settings.
_TALL_ROWS_PER_LANDMARK = 2.5
# What is added to the landmarks' kernel matrix so that it can be factored, as a share of its
# trace. It is a little above the rounding error, by the bytes in a value.
_JITTER = {8: 1e-12, 4: 1e-7}
# Features are worked out so many at a time. Fewer skip more zeros, but multiply more slowly.
_BLOCK_FEATURES = 100


def in_tuning_precision(values: Floats) -> Floats:
    """Return values of shape (n_samples, n_landmarks) in single precision, where that is safe."""
    tall = len(values) > _TALL_ROWS_PER_LANDMARK * values.shape[1]
    return values.astype(np.float32) if tall else values


def nystroem_basis(gram: Floats) -> Floats:
    """Return what takes kernel values at the landmarks to orthonormal features (Nyström's method).

    `gram` is the landmarks' own kernel matrix. The result is upper triangular, and has its shape
    and precision.
    """
    jitter = _JITTER[gram.itemsize] * float(np.trace(gram)) or 1.0
    upper = np.linalg.cholesky(_plus_on_diagonal(gram, jitter), upper=True)
    return invert_upper(upper).astype(gram.dtype, copy=False)


def _plus_on_diagonal(matrix: Floats, amount: float) -> Floats:
    """Return a copy of the matrix in double precision, with `amount` added to its diagonal."""
    result = matrix.astype(np.float64)
    result[np.diag_indices(len(result))] += amount
    return result


def nystroem_features(kernel_values: Floats, basis: Floats) -> Floats:
    """Return `kernel_values @ basis`, skipping the zeros under the diagonal of the basis."""
    features = np.empty_like(kernel_values)
    for block in spans(0, len(basis), _BLOCK_FEATURES):
        used = slice(block.stop)
        np.matmul(kernel_values[:, used], basis[used, block], out=features[:, block])
    return features


@dataclass(frozen=True)
class Regression:
    """The sums from which the regression is solved for any ridge, about the features' mean.

    Unlike `Moments`, it keeps the total scatter, and can be summed in single precision.
    """

    counts: Floats  # (n_classes,)
    mean: Floats  # (n_basis,)
    scatter: Floats  # (n_basis, n_basis)
    sums: Floats  # (n_classes, n_basis): of each class's centred features.

    @staticmethod
    def of(features: Floats, codes: Ints, weights: Floats, n_classes: int) -> Regression:
        """Return the sums for `features`, of shape (n_samples, n_basis).

        The features are changed in place: centred, and multiplied by the roots of the weights.
        """
        counts = count_codes(codes, n_classes, weights)
        weights = weights.astype(features.dtype)
        mean = weights @ features / weights.sum()
        features -= mean
        sums = class_sums(features, codes, weights, n_classes)
        features *= np.sqrt(weights)[:, None]
        return Regression(counts, mean, np.asarray(features.T @ features, np.float64), sums)

    def merge(self, other: Regression) -> Regression:
        """Return the sums for both sets of rows (Chan, Golub and LeVeque's update)."""
        weight = self.counts.sum()
        other_weight = other.counts.sum()
        other_share = other_weight / (weight + other_weight)
        difference = other.mean - self.mean
        # Each class's sum moves, since both parts are now centred on the common mean.
        moves = other.counts * (1 - other_share) - self.counts * other_share
        between = weight * other_share * np.outer(difference, difference)
        return Regression(
            counts=self.counts + other.counts,
            mean=self.mean + other_share * difference,
            scatter=self.scatter + other.scatter + between,
            sums=self.sums + other.sums + np.outer(moves, difference),
        )

    def in_basis(self, basis: Floats) -> Regression:
        """Return the sums for the features times `basis`."""
        scatter = basis.T @ self.scatter @ basis
        return Regression(self.counts, self.mean @ basis, scatter, self.sums @ basis)

    @property
    def dof(self) -> float:
        return float(max(self.counts.sum() - np.count_nonzero(self.counts), 1))

    @property
    def ridge_unit(self) -> float:
        """The penalty of a ridge of 1: the features' total variance, on the scatter's scale."""
        between = (np.square(self.sums).sum(axis=1) / self.counts.clip(1e-300)).sum()
        within = np.trace(self.scatter) - between
        return float(within + between * self.dof / self.counts.sum()) or 1.0

    def coefficients(self, ridge: float) -> Floats:
        """Return the regression's coefficients, shape (n_basis, n_classes)."""
        penalized = _plus_on_diagonal(self.scatter, ridge * self.ridge_unit)
        return np.asarray(np.linalg.solve(penalized, self.sums.T))

    def axes(self, ridge: float, basis: Floats) -> tuple[Axes, Floats]:
        """Return Fisher's axes on the kernel values, and the optimal scores.

        The optimal scores take the fitted values to the axes, and have shape (n_classes, n_axes).
        """
        solution = self.coefficients(ridge)
        root_counts = np.sqrt(self.counts.clip(1e-300))
        values, vectors = np.linalg.eigh(self.sums @ solution / root_counts / root_counts[:, None])
        n_axes = min(int(np.count_nonzero(self.counts)) - 1, len(self.scatter))
        r_squared = values[::-1][:n_axes].clip(1e-15, 1 - 1e-15)  # Canonical correlations, squared.
        # This scale gives each axis a pooled within-class variance of 1.
        scoring = vectors[:, ::-1][:, :n_axes] * np.sqrt(self.dof / (r_squared * (1 - r_squared)))
        scoring *= ((self.counts > 0) / root_counts)[:, None]
        coefficients = basis @ (solution @ scoring)
        signs = np.sign(coefficients[np.abs(coefficients).argmax(axis=0), np.arange(n_axes)])
        scoring *= signs
        directions = solution @ scoring
        axes = Axes(
            eigenvalues=r_squared / (1 - r_squared),
            coefficients=coefficients * signs,
            centre=np.zeros(len(basis)),
            shift=-self.mean @ directions,
            centroids=self.sums @ directions / np.square(root_counts)[:, None],
        )
        return axes, scoring


def left_out_values(
    regression: Regression, features: Floats, weights: Floats, cv: InnerCV, ridges: Floats
) -> Floats:
    """Return each row's fitted values without it, or its group: (n_ridges, n_classes, n_samples).

    `features` are as `Regression.of` left them. The intercept is taken off, since the other rows'
    class shares alone would give a row's class away.
    """
    total_weight = weights.sum()
    root_weights = np.sqrt(weights)
    values, vectors = np.linalg.eigh(regression.scatter)
    rotated = features @ vectors.astype(features.dtype, copy=False)
    penalized = values.clip(0) + ridges[:, None] * regression.ridge_unit
    inverses = (1 / penalized).astype(features.dtype)  # (n_ridges, n_basis)

    is_member = np.arange(len(regression.counts))[:, None] == cv.batch.codes
    targets = is_member - regression.counts[:, None] / total_weight
    slopes = (inverses[:, None] * (regression.sums @ vectors)).reshape(-1, len(values))
    fitted = (slopes.astype(rotated.dtype) @ rotated.T).reshape(len(ridges), *targets.shape)
    residuals = targets * root_weights - fitted
    _leave_units_out(residuals, rotated, inverses, weights, cv.units)

    unit_sums = np.array([np.bincount(cv.units, target) for target in targets * weights])
    weights_left = total_weight - np.bincount(cv.units, weights)
    intercepts = -unit_sums / weights_left.clip(1e-300)
    return np.asarray(targets - residuals / root_weights - intercepts.take(cv.units, axis=1))


def _leave_units_out(
    residuals: Floats, rotated: Floats, inverses: Floats, weights: Floats, units: Ints
) -> None:
    """Turn the residuals, in place, into those of the fit without each row's unit.

    A unit's residuals are multiplied by the inverse of I − H, where H is the unit's block of the
    hat matrix. For a single row, that is a division by one less its leverage. `rotated` is
    overwritten.
    """
    total_weight = weights.sum()
    root_weights = np.sqrt(weights)
    order = np.argsort(units, kind="stable")
    unit_sizes = np.bincount(units)[units]
    for size in np.unique(unit_sizes[unit_sizes > 1]).tolist():  # Each size is solved as one stack.
        rows = order[unit_sizes[order] == size].reshape(-1, size)
        blocks = rotated[rows]
        intercept_hat = root_weights[rows, None] * root_weights[rows][:, None] / total_weight
        without_intercept = np.eye(size) - intercept_hat
        for inverse, of_ridge in zip(inverses, residuals, strict=True):
            remainder = without_intercept - blocks * inverse @ blocks.swapaxes(1, 2)
            of_ridge.T[rows] = np.linalg.solve(remainder, of_ridge.T[rows])
    squares = np.square(rotated, out=rotated)
    leverages = inverses @ squares.T + weights / total_weight
    residuals /= np.where(unit_sizes == 1, 1 - leverages, 1.0).clip(1e-12)[:, None]
