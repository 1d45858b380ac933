"""What the score plot of one new sample shows: the sample, the classes, and any training rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.analysis.score_plot import ScorePlot
from discrim.core.arrays import Floats, Ints
from discrim.core.canonical import Axes
from discrim.core.scatter import Scatter
from discrim.model.model import Model
from discrim.rules.rule import Rule


@dataclass(frozen=True, kw_only=True)
class SamplePlot:
    """A sample on the first two canonical axes, or on the only one: `n_axes` is 2 or 1.

    Attributes
    ----------
    sample : array of shape (n_axes,)
    centroids : array of shape (n_classes, n_axes)
    covariances : sequence of arrays of shape (n_axes, n_axes)
        Each class's, or None for one that is to have no outline.
    points : array of shape (n_points, n_axes)
        The training rows. A saved model has none.
    codes : array of shape (n_points,)
    held_out : bool
        Whether the points are held-out scores.
    """

    sample: Floats
    centroids: Floats
    covariances: Sequence[Floats | None]
    points: Floats
    codes: Ints
    held_out: bool = False

    @staticmethod
    def of(model: Model, axes: Axes, sample: Floats, training: ScorePlot | None) -> SamplePlot:
        """Return the plot of a sample's scores, with the `training` rows if they share its axes."""
        n_axes = len(sample)
        if training is not None and _are_same(training.axes, axes):
            no_outlines = [None] * len(training.centroids)
            return SamplePlot(
                sample=sample,
                centroids=training.centroids,
                covariances=training.class_covariances if n_axes == 2 else no_outlines,
                points=training.scores,
                codes=training.sample.codes.astype(np.intp),
                held_out=training.held_out,
            )
        return SamplePlot(
            sample=sample,
            centroids=axes.centroids[:, :n_axes],
            covariances=_class_covariances(model.rule, axes.coefficients[:, :n_axes]),
            points=np.empty((0, n_axes)),
            codes=np.empty(0, np.intp),
        )

    @property
    def is_outlined(self) -> bool:
        """Whether any class has an outline."""
        return any(covariance is not None for covariance in self.covariances)

    def nearest_classes(self, count: int) -> Ints:
        """Return the codes of at most `count` classes nearest to the sample, in their own order."""
        distances = np.linalg.norm(self.centroids - self.sample, axis=1)
        return np.sort(np.argsort(distances, kind="stable")[:count])


def _class_covariances(rule: Rule, coefficients: Floats) -> list[Floats | None]:
    """Return each class's covariance of the scores, as the rule takes it: its own, or the pooled.

    `coefficients` has shape (n_features, n_axes). The moments say nothing of a kernel's features,
    and with more columns than rows they would make the classes far too tight.
    """
    moments = rule.moments
    if rule.has_feature_space or moments.dof <= moments.width:
        return [None] * rule.n_classes

    def covariance(scatter: Scatter, dof: float) -> Floats | None:
        products = coefficients.T @ scatter.apply(coefficients)
        is_regular = dof > 0 and np.linalg.matrix_rank(products) == len(products)
        return products / dof if is_regular else None

    if not moments.separate:
        return [covariance(moments.within, moments.dof)] * rule.n_classes
    return [
        covariance(scatter, count - 1)
        for scatter, count in zip(moments.scatters, moments.counts.tolist(), strict=True)
    ]


def _are_same(first: Axes, second: Axes) -> bool:
    has_same_shape = first.centroids.shape == second.centroids.shape
    return has_same_shape and np.allclose(first.centroids, second.centroids)
