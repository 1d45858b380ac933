"""Bayes' rule for normal classes with one covariance."""

from dataclasses import dataclass

from discrim.core.arrays import Floats
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.methods.method import PooledMethod, components_option, costs_option, priors_option
from discrim.rules.covariance import pooled_metric
from discrim.rules.linear import LinearRule
from discrim.rules.rule import State


@dataclass(frozen=True, kw_only=True)
class Linear(PooledMethod):
    name = "linear"
    probabilistic = True

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()  # For the scores shown, not the classes.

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
            state=State(shrinkage=amount),
        )
