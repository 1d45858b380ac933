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


class LeftOutValues:
    """Gives each row's fitted values without it, or without its group, at any of some ridges.

    `features` are as `Regression.of` left them. The intercept is taken off, since the other rows'
    class shares alone would give a row's class away.
    """

    def __init__(
        self, regression: Regression, features: Floats, weights: Floats, cv: InnerCV, ridges: Floats
    ) -> None:
        self.n_ridges = len(ridges)
        precision = features.dtype
        total_weight = weights.sum()
        values, vectors = np.linalg.eigh(regression.scatter)
        penalized = values.clip(0) + ridges[:, None] * regression.ridge_unit
        self.degrees_of_freedom = (values / penalized).sum(axis=1)  # (n_ridges,): effective ones.
        self._inverses = (1 / penalized).astype(precision)  # (n_ridges, n_basis)
        self._rotated = features @ vectors.astype(precision, copy=False)
        self._rotated_sums = (regression.sums @ vectors).astype(precision)
        self._root_weights = np.sqrt(weights).astype(precision)
        self._total_weight = total_weight
        self._rows_by_unit = _rows_by_unit(cv.units)

        # A single row's residuals are divided by one less its leverage: (n_ridges, n_samples).
        leverages = self._inverses @ np.square(self._rotated).T + weights / total_weight
        is_single = np.bincount(cv.units)[cv.units] == 1
        self._remainders = np.where(is_single, 1 - leverages, 1.0).clip(1e-12).astype(precision)

        # The class indicators less their means, with all the rows and without each row's unit.
        shares = (regression.counts / total_weight).astype(precision)
        is_member = np.arange(len(shares))[:, None] == cv.batch.codes
        targets = is_member - shares[:, None]
        self._weighted_targets = targets * self._root_weights
        unit_sums = targets * weights.astype(precision)
        for rows in self._rows_by_unit:
            unit_sums[:, rows] = unit_sums[:, rows].sum(axis=2, keepdims=True)
        weights_left = (total_weight - np.bincount(cv.units, weights)[cv.units]).clip(1e-30)
        self._left_out_targets = targets + unit_sums / weights_left.astype(precision)

    def at(self, position: int) -> Floats:
        """Return the values at one ridge, shape (n_classes, n_samples), in the features' precision.

        A unit's residuals without it are those with it, times the inverse of I − H. H is the unit's
        block of the hat matrix.
        """
        inverse = self._inverses[position]
        residuals = (self._rotated_sums * inverse) @ self._rotated.T
        np.subtract(self._weighted_targets, residuals, out=residuals)
        for rows in self._rows_by_unit:  # The units of each size are solved as one stack.
            blocks = self._rotated[rows]
            root_weights = self._root_weights[rows]
            intercept_hat = root_weights[:, :, None] * root_weights[:, None] / self._total_weight
            remainder = np.eye(rows.shape[1]) - intercept_hat - blocks * inverse @ blocks.mT
            residuals.T[rows] = np.linalg.solve(remainder, residuals.T[rows])
        residuals /= self._remainders[position] * self._root_weights
        return np.asarray(np.subtract(self._left_out_targets, residuals, out=residuals))


def _rows_by_unit(units: Ints) -> list[Ints]:
    """Return the rows of the units that have several: for each size, shape (n_units, size)."""
    order = np.argsort(units, kind="stable")
    sizes = np.bincount(units)[units[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]
