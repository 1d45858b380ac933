"""Bayes' rule for normal classes, each with its own covariance."""

from dataclasses import dataclass, replace

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.options import option
from discrim.core.rows import Rows
from discrim.methods.method import AMOUNT, Method, costs_option, priors_option, robust_option
from discrim.rules.covariance import class_metrics
from discrim.rules.quadratic import QuadraticRule, class_bias
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.pooling import tried_pairs, tune

_MOST_TRIED_COLUMNS = 100


@dataclass(frozen=True, kw_only=True)
class Quadratic(Method):
    name = "quadratic"
    fits_from_moments = True
    probabilistic = True

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    shrinkage: float | str | None = option(AMOUNT)  # None: only if pooling is not enough.
    pooling: float | str = option(AMOUNT, 0.0)
    robust: bool = robust_option()

    @property
    def per_class_covariance(self) -> bool:
        return True

    @property
    def tunes(self) -> bool:
        return "auto" in (self.pooling, self.shrinkage)

    def build(self, moments: Moments, rows: Rows | None) -> QuadraticRule:
        if self.shrinkage is None and self.pooling and rows is not None:
            try:
                return replace(self, shrinkage=0.0).build(moments, rows)
            except DiscrimError:
                return replace(self, shrinkage="auto").build(moments, rows)
        priors = self.class_priors(moments)
        pooling, shrinkage = self.pooling, self.shrinkage or 0.0
        if isinstance(pooling, str) or isinstance(shrinkage, str):
            if rows is None:
                raise DiscrimError("auto_needs_rows")
            pooling, shrinkage = tune(
                rows, self.class_loss_weights(moments.counts), pooling, shrinkage
            )
        moments, metrics, notices = class_metrics(moments, rows, pooling, shrinkage)
        return QuadraticRule(
            moments=moments,
            metrics=metrics,
            bias=class_bias(moments, metrics, priors),
            priors=priors,
            costs=self.costs,
            notices=notices,
            state=State(pooling=pooling, shrinkage=shrinkage),
        )

    def notices(self, rule: Rule) -> list[Message]:
        state, found = rule.state, []
        if self.tunes and state.pooling is not None:
            found.append(notice("tuned", **vars(state)))
        elif self.shrinkage is None and state.shrinkage:
            found.append(notice("pooled_singular", amount=state.shrinkage))
        return found + super().notices(rule)

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        if trial.width > min(_MOST_TRIED_COLUMNS, len(trial.batch)):
            return []
        return [least_loss(tried_pairs(trial, (0.7, 0.25, 0.0), (0.6, 0.25, 0.08, 0.01, 1e-4)))]
