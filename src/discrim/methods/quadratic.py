"""Quadratic discriminant analysis: Bayes' rule for normal classes, each with its own covariance.

Each covariance may first be pooled, (1 − λ) S_j + λ S, and then shrunk toward its diagonal. That is
regularized discriminant analysis (Friedman 1989), with klaR's convention of mixing covariances.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.options import option
from discrim.core.rows import Rows
from discrim.methods.method import AMOUNT, Method, costs_option, priors_option, robust_option
from discrim.rules.covariance import class_metrics
from discrim.rules.quadratic import QuadraticRule, bayes_bias
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.paths import LEAST_SHRINKAGE, quadratic_densities

# The amounts that "auto" tries. The most regularized come first, so that they win a tie.
POOLINGS = (1.0, 0.75, 0.5, 0.25, 0.0)
SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.005, 0.0)
# Tuning scores at most this many rows. The others still train, through their moments.
_MOST_SCORED_ROWS = 5000
# In a fold, a class of two rows has one, and takes the pooled covariance whatever is asked. If
# such classes hold more than this share of the rows, the folds cannot judge the pooling.
_MOST_SHARE_IN_PAIRS = 0.05

# The automatic choice among methods has many rules to try, so its grid is coarser. Each pooling
# costs an eigendecomposition for each class and fold, which is too slow on more columns.
_AUTO_POOLINGS = (0.7, 0.25, 0.0)
_AUTO_SHRINKAGES = (0.6, 0.25, 0.08, 0.01, 1e-4)
_MOST_AUTO_COLUMNS = 100


@dataclass(frozen=True, kw_only=True)
class Quadratic(Method[State]):
    """The rule whose score is ln prior − (d² + ln det)/2, in each class's own covariance."""

    name = "quadratic"
    probabilistic = True
    needs_all_rows = False
    fits_from_moments = True
    exportable = True
    complexity = 60

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    # None shrinks only if a covariance is still singular after pooling.
    shrinkage: float | str | None = option(AMOUNT, shared=True)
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
        pooling, shrinkage = self._amounts(moments, rows)
        moments, metrics, notices = class_metrics(moments, rows, pooling, shrinkage)
        return QuadraticRule(
            moments=moments,
            metrics=metrics,
            bias=bayes_bias(moments, metrics, priors),
            priors=priors,
            costs=self.costs,
            notices=notices,
            state=State(pooling=pooling, shrinkage=shrinkage),
        )

    def restore(self, moments: Moments, state: State) -> Rule:
        # The rule is a function of the moments and the amounts alone, so it is simply built again.
        fixed = replace(self, pooling=state.pooling or 0.0, shrinkage=state.shrinkage or 0.0)
        return fixed.build(moments, None)

    def closed_form(self, rule: Rule) -> Rule | None:
        # With pooling or shrinkage, a row changes more than its own class's scatter.
        return None if rule.state.regularized else rule

    def _amounts(self, moments: Moments, rows: Rows | None) -> tuple[float, float]:
        """Return the pooling and the shrinkage. One that is given as a number stays fixed.

        For "auto", take the most pooled pair that is near the best.
        """
        pooling = self.pooling
        shrinkage = self.shrinkage or 0.0
        if not isinstance(pooling, str) and not isinstance(shrinkage, str):
            return pooling, shrinkage
        if rows is None:
            raise DiscrimError("auto_needs_rows")
        poolings = POOLINGS if isinstance(pooling, str) else (pooling,)
        shrinkages = (
            SHRINKAGES if isinstance(shrinkage, str) else (max(shrinkage, LEAST_SHRINKAGE),)
        )
        cv = InnerCV.of(rows, self.class_loss_weights(moments.counts), _MOST_SCORED_ROWS)
        unsampled = []
        if rows.count > _MOST_SCORED_ROWS:
            sampled = cv.batch.positions
            others = rows.where(lambda batch: ~np.isin(batch.positions, sampled))
            unsampled.append(moments_of(others, True))
        pairs = _scored_pairs(cv, poolings, shrinkages, unsampled)
        by_pooling = groupby(pairs, lambda pair: pair.options["pooling"])
        best = cv.simplest_within_se([least_loss(list(group)) for _, group in by_pooling]).options
        return best["pooling"], best["shrinkage"] if isinstance(shrinkage, str) else shrinkage

    @classmethod
    def compared_settings(cls) -> dict[str, Mapping[str, Any]]:
        return {cls.name: {}, "regularized": {"pooling": "auto", "shrinkage": "auto"}}

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        if cv.width > min(_MOST_AUTO_COLUMNS, len(cv.batch)):
            return []
        return [least_loss(_scored_pairs(cv, _AUTO_POOLINGS, _AUTO_SHRINKAGES))]

    def notices(self, rule: Rule) -> list[Message]:
        state = rule.state
        notices = []
        if self.tunes and state.pooling is not None:
            notices.append(notice("tuned", pooling=state.pooling, shrinkage=state.shrinkage))
        elif self.shrinkage is None and state.shrinkage:
            notices.append(notice("pooled_singular", amount=state.shrinkage))
        return notices + super().notices(rule)


def _scored_pairs(
    cv: InnerCV,
    poolings: Sequence[float],
    shrinkages: Sequence[float],
    unsampled: Sequence[Moments] = (),
) -> list[CandidateScore]:
    """Return the score of each pair of amounts, with the pooling varying slowest."""
    rows_in_pairs = 2 * (cv.counts == 2).sum()
    if len(poolings) > 1 and rows_in_pairs > _MOST_SHARE_IN_PAIRS * cv.counts.sum():
        poolings = (1.0,)
    scores = []
    for some in cv.in_turns(poolings, len(shrinkages)):
        settings = [
            {"pooling": pooling, "shrinkage": shrinkage}
            for pooling in some
            for shrinkage in shrinkages
        ]
        scores += cv.score(settings, quadratic_densities(cv, some, shrinkages, unsampled))
    return scores
