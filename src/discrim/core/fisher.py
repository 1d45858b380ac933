"""Fisher's rule: project on the canonical axes, then classify by distance there."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.covariance import pooled_metric
from discrim.core.decisions import log
from discrim.core.learner import PooledLearner
from discrim.core.linear import LinearRule
from discrim.core.moments import Moments
from discrim.core.quadratic import QuadraticRule
from discrim.core.rows import Rows
from discrim.core.rule import Rule
from discrim.core.whitening import DenseMetric
from discrim.messages import DiscrimError


@dataclass(frozen=True, kw_only=True)
class Fisher(PooledLearner):
    components: float | None = None
    threshold: str = "midpoint"
    spread: str = "pooled"
    weighting: str = "size"

    @property
    def separate(self) -> bool:
        return self.spread == "separate" or self.threshold == "spread-weighted"

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        moments, metric, amount, notices = pooled_metric(moments, rows, self.shrinkage)
        weights = moments.counts if self.weighting == "size" else np.ones(len(moments.counts))
        axes = canonical_axes(moments, metric, weights).keep(self.components)
        bias = log(moments.present.astype(np.float64))
        shared: dict[str, Any] = {
            "moments": moments,
            "axes": axes,
            "notices": notices,
            "state": {"shrinkage": amount},
        }
        if self.spread == "separate":
            metrics = [
                DenseMetric(axes.coefficients @ _own_whitener(moments, axes, label))
                for label in np.flatnonzero(moments.present).tolist()
            ]
            return QuadraticRule(metrics=metrics, bias=bias, **shared)
        if self.threshold == "prior":
            bias = log(self.class_priors(moments))
        elif self.threshold != "midpoint" and axes.count:
            first, second = axes.centroids[:, 0]
            bias[0] = (first - second) * ((first + second) / 2 - self._cut(moments, axes))
        return LinearRule(metric=DenseMetric(axes.coefficients), bias=bias, **shared)

    def _cut(self, moments: Moments, axes: Axes) -> float:
        weights = moments.counts
        if self.threshold == "spread-weighted":
            # Each mean is weighted by the other class's deviation, that is, by 1/its own.
            weights = np.array([_own_whitener(moments, axes, label)[0, 0] for label in (0, 1)])
        return float(weights @ axes.centroids[:, 0] / weights.sum())


def _own_whitener(moments: Moments, axes: Axes, label: int) -> Floats:
    """What whitens one class's own covariance on the axes."""
    scatter, dof = moments.scatters[label].project(axes.coefficients), moments.counts[label] - 1
    inverse = scatter.inverse_root
    if dof < axes.count or inverse is None or (scatter.diagonal < 1e-14 * dof).any():
        raise DiscrimError("no_class_spread", label=moments.schema.classes[label])
    return np.asarray(inverse * np.sqrt(dof))


def two_class_cut(rule: Rule, axes: Axes) -> float | None:
    """The score on the single axis at which a two-class linear rule changes its answer."""
    if not isinstance(rule, LinearRule) or rule.n_classes != 2 or axes.count != 1:
        return None
    first, second = axes.centroids[:, 0]
    lead = rule.bias[0] - rule.bias[1] + log_cost_ratio(rule.costs)
    if first == second or not np.isfinite(lead):
        return None
    return float((first + second) / 2 - lead / (first - second))


def log_cost_ratio(costs: Floats | None) -> float:
    """ln L(2|1) − ln L(1|2), each net of the cost of being right."""
    if costs is None:
        return 0.0
    regrets = log(np.maximum([costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]], 0.0))
    return float(regrets[0]) - float(regrets[1])
