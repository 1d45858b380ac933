"""The Bayes rules for normal classes, and the distance rules."""

from dataclasses import dataclass

import numpy as np

from discrim.core.covariance import class_metrics, pooled_metric
from discrim.core.decisions import TIE, log
from discrim.core.learner import Learner, PooledLearner
from discrim.core.linear import LinearRule
from discrim.core.moments import Moments
from discrim.core.quadratic import QuadraticRule
from discrim.core.rows import Rows
from discrim.core.rule import Rule
from discrim.core.tuning import tune
from discrim.core.whitening import LowRankMetric
from discrim.messages import DiscrimError


@dataclass(frozen=True, kw_only=True)
class Linear(PooledLearner):
    components: float | None = None  # For `transform` alone.

    def build(self, moments: Moments, rows: Rows | None) -> LinearRule:
        moments, metric, amount, notices = pooled_metric(moments, rows, self.shrinkage)
        priors = self.class_priors(moments)
        return LinearRule(
            moments=moments,
            metric=metric,
            bias=log(priors),
            priors=priors,
            costs=self.costs,
            notices=notices,
            state={"shrinkage": amount},
        )


@dataclass(frozen=True, kw_only=True)
class Quadratic(Learner):
    pooling: float | str = 0.0
    shrinkage: float | str = 0.0

    @property
    def separate(self) -> bool:
        return True

    def build(self, moments: Moments, rows: Rows | None) -> QuadraticRule:
        priors = self.class_priors(moments)
        pooling, shrinkage = self.pooling, self.shrinkage
        if isinstance(pooling, str) or isinstance(shrinkage, str):
            if rows is None:
                raise DiscrimError("auto_needs_rows")
            pooling, shrinkage = tune(moments, rows, priors, pooling, shrinkage)
        moments, metrics, notices = class_metrics(moments, rows, pooling, shrinkage)
        bias = log(priors)
        bias[moments.present] -= [0.5 * metric.log_det for metric in metrics]
        return QuadraticRule(
            moments=moments,
            metrics=metrics,
            bias=bias,
            priors=priors,
            costs=self.costs,
            notices=notices,
            state={"pooling": pooling, "shrinkage": shrinkage},
        )


@dataclass(frozen=True, kw_only=True)
class Distance(PooledLearner):
    """The nearest class mean: no priors and no log-determinant."""

    covariance: str = "pooled"

    @property
    def separate(self) -> bool:
        return self.covariance == "separate"

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        bias = log(moments.present.astype(np.float64))
        if self.covariance == "separate":
            moments, metrics, notices = class_metrics(moments, rows)
            return QuadraticRule(moments=moments, metrics=metrics, bias=bias, notices=notices)
        if self.covariance == "identity":
            identity = LowRankMetric.diagonal(np.ones(moments.width))
            variance = moments.within.diagonal.sum() / moments.n / max(moments.width, 1)
            return LinearRule(moments=moments, metric=identity, bias=bias, tie=TIE * variance)
        moments, metric, amount, notices = pooled_metric(moments, rows, self.shrinkage)
        return LinearRule(
            moments=moments, metric=metric, bias=bias, notices=notices, state={"shrinkage": amount}
        )
