"""Distance discrimination: the nearest class mean, with no priors and no log-determinant."""

from dataclasses import dataclass

import numpy as np

from discrim.base.messages import Message
from discrim.core.arrays import Floats, Ints
from discrim.core.decisions import TIE
from discrim.core.moments import Moments
from discrim.core.options import choice, option
from discrim.core.rows import Rows
from discrim.core.whitening import LowRankMetric
from discrim.methods.method import PooledMethod, robust_option, shrinkage_option
from discrim.rules.covariance import class_metrics
from discrim.rules.leave_one_out import Removal
from discrim.rules.linear import LinearRule, no_bias
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import LeftOutScores, Rule, State


@dataclass(frozen=True, kw_only=True)
class Distance(PooledMethod[State]):
    """The rule of least distance: Mahalanobis in a pooled or a class's covariance, or Euclidean."""

    name = "distance"
    needs_all_rows = False
    fits_from_moments = True
    exportable = True
    complexity = 20

    shrinkage: float | str = shrinkage_option(needs={"covariance": ("pooled",)})
    covariance: str = option(choice("pooled", "separate", "identity"), "pooled", shared=True)
    robust: bool = robust_option()

    @property
    def per_class_covariance(self) -> bool:
        return self.covariance == "separate"

    @property
    def title(self) -> Message:
        return self.variant_title(self.covariance)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        bias = no_bias(moments)
        if self.covariance == "separate":
            moments, metrics, notices = class_metrics(moments, rows)
            return QuadraticRule(moments=moments, metrics=metrics, bias=bias, notices=notices)
        if self.covariance == "identity":
            identity = LowRankMetric.diagonal(np.ones(moments.width))
            # Euclidean distances have the data's units, so the tolerance for ties takes them too.
            variance = moments.within.diagonal.sum() / moments.n / max(moments.width, 1)
            return _EuclideanRule(moments=moments, metric=identity, bias=bias, tie=TIE * variance)
        pooled = self.pooled_metric(moments, rows)
        return LinearRule(
            moments=pooled.moments,
            metric=pooled.metric,
            bias=bias,
            notices=pooled.notices,
            state=State(shrinkage=pooled.shrinkage),
        )

    def restore(self, moments: Moments, state: State) -> Rule:
        # The rule is a function of the moments and the amount alone, so it is simply built again.
        return self.with_shrinkage_of(state).build(moments, None)

    def closed_form(self, rule: Rule) -> Rule | None:
        return None if rule.state.regularized else rule


class _EuclideanRule(LinearRule):
    """The linear rule whose metric is the identity, and so is not learned from the rows."""

    def in_plane(self, plane: Moments) -> None:
        """Return None, since canonical scores do not keep Euclidean distances."""

    def without_row(self, distances: Floats, codes: Ints, weights: Floats) -> LeftOutScores:
        # Only the row's class mean moves.
        removal = Removal(distances, codes, weights, self.moments.counts[codes], dof=1.0)
        distances[removal.own_cells] = removal.own_before * removal.stretch**2
        scores = self.bias[:, None] - 0.5 * distances
        return LeftOutScores(scores, removal.unfitted, np.zeros(len(codes), bool))
