"""The nearest class mean: no priors and no log-determinant."""

from dataclasses import dataclass

import numpy as np

from discrim.base.messages import Message
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.decisions import TIE, log
from discrim.core.moments import Moments
from discrim.core.options import choice, option
from discrim.core.rows import Rows
from discrim.core.whitening import LowRankMetric
from discrim.methods.method import PooledMethod, robust_option, shrinkage_option
from discrim.rules.covariance import class_metrics
from discrim.rules.leave_one_out import Removal
from discrim.rules.linear import LinearRule
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule, State


class _EuclideanRule(LinearRule):
    def in_plane(self, plane: Moments) -> None:
        """Canonical scores do not keep Euclidean distances."""

    def without_row(
        self, distances: Floats, codes: Ints, weights: Floats
    ) -> tuple[Floats, Mask, Mask]:
        """Only the mean moves."""
        sizes = self.moments.counts[codes]
        removal = Removal(distances, codes, weights, sizes, 1e-9 * sizes, 1.0)
        distances[removal.cells] = removal.own * removal.stretch**2
        return self.bias[:, None] - 0.5 * distances, removal.unfitted, np.zeros(len(codes), bool)


@dataclass(frozen=True, kw_only=True)
class Distance(PooledMethod):
    name = "distance"
    fits_from_moments = True

    shrinkage: float | str = shrinkage_option(needs={"covariance": ("pooled",)})
    covariance: str = option(choice("pooled", "separate", "identity"), "pooled")
    robust: bool = robust_option()

    @property
    def per_class_covariance(self) -> bool:
        return self.covariance == "separate"

    @property
    def title(self) -> Message:
        return self.variant(self.covariance)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        bias = log(moments.present.astype(np.float64))
        if self.per_class_covariance:
            moments, metrics, notices = class_metrics(moments, rows)
            return QuadraticRule(metrics=metrics, notices=notices, moments=moments, bias=bias)
        if self.covariance == "identity":
            identity = LowRankMetric.diagonal(np.ones(moments.width))
            variance = moments.within.diagonal.sum() / moments.n / max(moments.width, 1)
            return _EuclideanRule(metric=identity, tie=TIE * variance, moments=moments, bias=bias)
        moments, metric, amount, notices = self.pooled_metric(moments, rows)
        return LinearRule(
            metric=metric,
            notices=notices,
            moments=moments,
            bias=bias,
            state=State(shrinkage=amount),
        )
