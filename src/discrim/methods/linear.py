"""Linear discriminant analysis: Bayes' rule for normal classes with one covariance."""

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
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.shrinkage import AMOUNTS, rows_are_few, scored_amounts

# If even the inner sample has so many rows a column, what shrinkage gains on it is gone when all
# the rows are fitted.
_TALL_ROWS_PER_COLUMN = 20


@dataclass(frozen=True, kw_only=True)
class Linear(PooledMethod[State]):
    """The rule whose score is ln prior − d²/2, in the pooled covariance."""

    name = "linear"
    probabilistic = True
    needs_all_rows = False
    fits_from_moments = True
    exportable = True
    complexity = 10

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: float | None = components_option()  # For the scores shown, not the classes.
    robust: bool = robust_option()

    def build(self, moments: Moments, rows: Rows | None) -> LinearRule:
        pooled = self.pooled_metric(moments, rows)
        priors = self.class_priors(pooled.moments)
        return LinearRule(
            moments=pooled.moments,
            metric=pooled.metric,
            bias=log(priors),
            priors=priors,
            costs=self.costs,
            notices=pooled.notices,
            state=State(shrinkage=pooled.shrinkage),
        )

    def restore(self, moments: Moments, state: State) -> Rule:
        # The rule is a function of the moments and the amount alone, so it is simply built again.
        return self.with_shrinkage_of(state).build(moments, None)

    def closed_form(self, rule: Rule) -> Rule | None:
        # A row also moves the diagonal toward which a covariance is shrunk, which is not rank one.
        return None if rule.state.regularized else rule

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        classical, *shrunk = scored_amounts(cv, (0.0, *AMOUNTS))
        n_rows = cv.counts.sum()
        if rows_are_few(n_rows, cv.width) or n_rows - cv.n_classes <= cv.width:
            return [least_loss(shrunk)]
        candidates = [replace(classical, options={})]  # On so many rows, that is the default.
        tall = cv.sampled and len(cv.batch) > _TALL_ROWS_PER_COLUMN * cv.width
        if not tall:
            candidates.append(least_loss(shrunk))
        return candidates
