"""The fitted kernel rule: from a row to kernel values, to coordinates on axes, to class scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.whitening import DenseMetric
from discrim.methods.kernel_fisher.kernels import KernelFunction
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State

_BLOCK_ROWS = 256  # With some hundreds of landmarks, their kernel values then stay in cache.


@dataclass(frozen=True, kw_only=True)
class FeatureSpace(State):
    """What takes a row to its scores on the axes."""

    scale: Floats  # (n_features,): it multiplies the centred columns.
    landmarks: Floats  # (n_landmarks, n_features): training rows, centred and scaled.
    axes: Axes  # From kernel values to discriminant scores.

    @property
    def held_rows(self) -> int:
        return len(self.landmarks)


@dataclass(frozen=True, kw_only=True)
class KernelState(FeatureSpace):
    """A feature space, and the log densities as linear functions of the coordinates on its axes."""

    slopes: Floats  # (n_classes, n_axes)
    constants: Floats  # (n_classes,)
    gamma: float | None = None  # None for the linear kernel.
    ridge: float | None = None  # None for the linear kernel, unless one was given.
    # (n_features,): each column's learned weight in the kernel. It is kept for the report, and is
    # already multiplied into `scale`.
    relevance: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class KernelRule(Rule):
    """The rule whose class scores are slopes @ (coordinates on the axes) + intercepts."""

    state: FeatureSpace
    kernel: KernelFunction
    slopes: Floats  # (n_classes, n_axes)
    intercepts: Floats  # (n_classes,), with the log priors.

    @property
    def has_feature_space(self) -> bool:
        return True

    def block_features(self, block: Floats) -> Floats:
        standardized = finite((block - self.moments.centre) * self.state.scale)
        return self.kernel(standardized, self.state.landmarks)

    def _block_projection(self, block: Floats) -> Floats:
        """Return the coordinates on the axes, shape (n_samples, n_axes)."""
        return finite(self.state.axes.scores(self.block_features(block)))

    def block_scores(self, block: Floats) -> Floats:
        return np.asarray(self.slopes @ self._block_projection(block).T + self.intercepts[:, None])

    def block_distances(self, block: Floats) -> Floats:
        projected = self._block_projection(block)
        centroids = self.state.axes.centroids
        return np.array([np.square(projected - centroid).sum(axis=1) for centroid in centroids])

    def in_plane(self, plane: Moments) -> Rule:
        # With the coordinates after the second at zero, a class's score is s'z + c. That equals
        # c + |s|²/2 − |z − s|²/2, plus a term that the classes share. So it is a linear rule whose
        # class means are the slopes s, and whose covariance is the identity.
        slopes = self.slopes[:, :2]
        moments = replace(plane, anchors=slopes, offsets=np.zeros_like(slopes), separate=True)
        return LinearRule(
            moments=moments,
            metric=DenseMetric(np.eye(2)),
            bias=self.intercepts + np.square(slopes).sum(axis=1) / 2,
            priors=self.priors,
            costs=self.costs,
        )

    @lazy
    def block_size(self) -> int:
        return _BLOCK_ROWS
