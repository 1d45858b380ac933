"""Canonical axes: the eigenvectors of W⁻¹B, scaled to unit pooled variance."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.whitening import Metric


@dataclass(frozen=True)
class Axes:
    eigenvalues: Floats  # Of every axis, kept or not.
    coefficients: Floats  # (columns, kept axes)
    centre: Floats
    shift: Floats  # The score of `centre`.
    centroids: Floats  # (classes, kept axes)

    @property
    def count(self) -> int:
        return int(self.coefficients.shape[1])

    @property
    def shares(self) -> Floats:
        """Each axis's share of the discriminating power; equal if the means all coincide."""
        weights = self.eigenvalues if self.eigenvalues.any() else np.ones_like(self.eigenvalues)
        return np.asarray(weights / weights.sum())

    @property
    def constants(self) -> Floats:
        return np.asarray(self.shift - self.centre @ self.coefficients)

    def scores(self, rows: Floats) -> Floats:
        return np.asarray((rows - self.centre) @ self.coefficients + self.shift)

    def keep(self, wanted: float | str | None) -> Axes:
        """The first `wanted` axes or, for a fraction, enough of them to reach that share."""
        if isinstance(wanted, str | None):
            return self
        if wanted < 1:
            wanted = int(np.searchsorted(self.shares.cumsum(), wanted - 1e-12)) + 1
        kept = slice(int(wanted))
        return replace(
            self,
            coefficients=self.coefficients[:, kept],
            shift=self.shift[kept],
            centroids=self.centroids[:, kept],
        )


def canonical_axes(moments: Moments, metric: Metric, weights: Floats) -> Axes:
    """Axes with B weighted, and scores centred, by the class `weights`."""
    weights = weights * moments.present / (weights @ moments.present)
    middle = weights @ moments.centred_means
    gaps = moments.centred_means - middle
    between = metric.whiten(moments.between_with(weights).values)
    _, singular, whitened = np.linalg.svd(between, full_matrices=False)
    count = min(moments.n_present - 1, metric.rank)
    coefficients = metric.directions(whitened[:count]).T
    if count:
        standardized = coefficients * moments.within.scale[:, None]
        largest = np.abs(standardized).argmax(axis=0)
        coefficients = coefficients * np.sign(standardized[largest, np.arange(count)])
    eigenvalues = np.square(singular[:count]) / moments.dof
    return Axes(
        eigenvalues, coefficients, moments.centre, -middle @ coefficients, gaps @ coefficients
    )
