"""Canonical axes: the eigenvectors of W⁻¹B, scaled to unit pooled variance.

W is the within-class scatter and B the between-class scatter. These are Fisher's discriminant
functions: each separates the class means as far as it can, uncorrelated with those before it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.whitening import Metric

_SHARE_ROUNDING = 1e-12  # A share that falls short of the wanted one by rounding alone reaches it.


@dataclass(frozen=True)
class Axes:
    """Linear functions of a row, whose values are `(row - centre) @ coefficients + shift`.

    Attributes
    ----------
    eigenvalues : array of shape (n_all_axes,)
        Of every axis, kept or not, in descending order.
    coefficients : array of shape (n_features, n_axes)
        Of the axes that are kept.
    centre : array of shape (n_features,)
        A point near the rows. Measuring from it keeps digits when the origin is far away.
    shift : array of shape (n_axes,)
        The scores of `centre`.
    centroids : array of shape (n_classes, n_axes)
        The scores of the class means.
    """

    eigenvalues: Floats
    coefficients: Floats
    centre: Floats
    shift: Floats
    centroids: Floats

    @property
    def count(self) -> int:
        """The number of axes that are kept."""
        return int(self.coefficients.shape[1])

    @property
    def shares(self) -> Floats:
        """Every axis's share of the sum of the eigenvalues; equal if the means all coincide."""
        weights = self.eigenvalues if self.eigenvalues.any() else np.ones_like(self.eigenvalues)
        return np.asarray(weights / weights.sum())

    @property
    def constants(self) -> Floats:
        """The intercepts, of shape (n_axes,), for scores written as `row @ coefficients + b`."""
        return np.asarray(self.shift - self.centre @ self.coefficients)

    def scores(self, rows: Floats) -> Floats:
        """Return the rows' scores, of shape (n_samples, n_axes)."""
        return np.asarray((rows - self.centre) @ self.coefficients + self.shift)

    def keep(self, wanted: float | str | None) -> Axes:
        """Return the first `wanted` axes or, for a fraction, enough of them to reach that share.

        None, or a word such as "auto", keeps them all.
        """
        if isinstance(wanted, str | None):
            return self
        if wanted < 1:
            n_kept = int(np.searchsorted(self.shares.cumsum(), wanted - _SHARE_ROUNDING)) + 1
        else:
            n_kept = int(wanted)
        return replace(
            self,
            coefficients=self.coefficients[:, :n_kept],
            shift=self.shift[:n_kept],
            centroids=self.centroids[:, :n_kept],
        )


def canonical_axes(moments: Moments, metric: Metric, weights: Floats) -> Axes:
    """Return all the canonical axes: one fewer than the classes, or the metric's rank if less.

    `metric` whitens the pooled covariance. `weights`, of shape (n_classes,) and in any scale,
    weight the classes in B, and the centroids' mean with those weights is zero. Each axis's sign
    makes its largest standardized coefficient positive.
    """
    shares = weights * moments.present / (weights @ moments.present)
    weighted_mean = shares @ moments.centred_means
    differences = moments.centred_means - weighted_mean

    # Once W is whitened, the axes are the right singular vectors of B's root.
    whitened_between = metric.whiten(moments.between_with(shares).values)
    _, singular_values, whitened_axes = np.linalg.svd(whitened_between, full_matrices=False)
    n_axes = min(moments.n_present - 1, metric.rank)
    coefficients = metric.directions(whitened_axes[:n_axes]).T
    if n_axes:
        standardized = coefficients * moments.within.scale[:, None]
        largest = np.abs(standardized).argmax(axis=0)
        coefficients = coefficients * np.sign(standardized[largest, np.arange(n_axes)])

    return Axes(
        eigenvalues=np.square(singular_values[:n_axes]) / moments.dof,
        coefficients=coefficients,
        centre=moments.centre,
        shift=-weighted_mean @ coefficients,
        centroids=differences @ coefficients,
    )
