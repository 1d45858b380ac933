"""Bayes' rule for normal classes with one covariance."""

from dataclasses import dataclass, replace

from discrim.core.arrays import Floats
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.methods.method import (
    PooledMethod,
    components_option,
    costs_option,
    priors_option,
    robust_option,
)
from discrim.rules.covariance import rows_are_few
from discrim.rules.linear import LinearRule
from discrim.rules.rule import State
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.shrinkage import AMOUNTS, tried_without_each_row


@dataclass(frozen=True, kw_only=True)
class Linear(PooledMethod):
    name = "linear"
    fits_from_moments = True
    probabilistic = True

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()  # For the scores shown, not the classes.
    robust: bool = robust_option()

    def build(self, moments: Moments, rows: Rows | None) -> LinearRule:
        moments, metric, amount, notices = self.pooled_metric(moments, rows)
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

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        plain, *shrunk = tried_without_each_row(trial, (0.0, *AMOUNTS))
        rows, classes = trial.counts.sum(), len(trial.counts)
        if rows_are_few(rows, trial.width) or rows - classes <= trial.width:
            return [least_loss(shrunk)]
        # What shrinkage gains on a sample of a tall table is gone when all its rows are fitted.
        tall = trial.sampled and len(trial.batch) > 20 * trial.width
        return [replace(plain, options={})] + [least_loss(shrunk)] * (not tall)
