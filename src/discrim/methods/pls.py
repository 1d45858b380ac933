"""PLS-DA: the linear rule on partial least squares components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats, Mask
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import option
from discrim.core.rank import regularized_columns
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric
from discrim.methods.method import Method, costs_option, priors_option
from discrim.rules.covariance import require_spread
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State
from discrim.tuning.components import PartialLeastSquares, nested_densities, whitened
from discrim.tuning.inner_cv import COUNT_OR_AUTO, CandidateScore, InnerCV

_MOST_COMPONENTS = 20
_MANY_COLUMNS = 20


@dataclass(frozen=True, kw_only=True)
class PLSState(State):
    directions: Floats
    vip: Floats
    r2x: Floats  # These three are cumulative over the components.
    r2y: Floats
    q2: Floats

    @property
    def regularized(self) -> bool:
        return True


class _PLSRule(LinearRule):
    @property
    def degree(self) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class PLS(Method):
    name = "pls"
    probabilistic = True
    state_type = PLSState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    components: Any = option(COUNT_OR_AUTO, "auto")

    def restore(self, moments: Moments, state: PLSState) -> Rule:
        metric, priors = (
            DenseMetric(whitened(moments, state.directions)),
            self.class_priors(moments),
        )
        return _PLSRule(
            moments=moments,
            metric=metric,
            bias=log(priors),
            priors=priors,
            costs=self.costs,
            notices=regularized_columns(moments)[1],
            state=state,
            axes=canonical_axes(moments, metric, moments.counts) if metric.rank else None,
        )

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        if rows is None:
            raise DiscrimError("method_needs_rows", method=self.title)
        require_spread(moments)
        trial, count = InnerCV.of(rows, self.class_loss_weights(moments.counts)), self.components
        if count != "auto" and count > moments.width:
            raise DiscrimError("more_than_columns", option="components", most=moments.width)
        tried, q2 = _validated(trial, _most(trial) if count == "auto" else count)
        count = trial.simplest_within_se(tried).options["components"] if count == "auto" else count
        found = PartialLeastSquares.of(moments, count)
        state = PLSState(
            directions=found.directions,
            vip=found.vip,
            r2x=found.r2x.cumsum(),
            r2y=found.r2y.cumsum(),
            q2=q2[: len(found.r2y)],
        )
        return self.restore(moments, state)

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        if trial.width < max(_MANY_COLUMNS, len(trial.batch) / 10):
            return []
        return [trial.simplest_within_se(_validated(trial, _most(trial))[0])]

    def sentences(self, rule: Rule) -> list[Message]:
        return [Message("report.paper_pls", each) for each in self._by_component(rule)[-1:]]

    def notices(self, rule: Rule) -> list[Message]:
        code = "pls_tuned" if self.components == "auto" else "pls_fit"
        return [notice(code, **each) for each in self._by_component(rule)[-1:]]

    def tables(self, rule: Rule) -> dict[str, list[dict[str, Any]]]:
        if not isinstance(rule.state, PLSState):
            return {}
        pairs = zip(rule.moments.schema.columns, rule.state.vip.tolist(), strict=True)
        importance = [{"variable": name, "vip": vip} for name, vip in pairs]
        return {"pls": self._by_component(rule), "importance": importance}

    @staticmethod
    def _by_component(rule: Rule) -> list[dict[str, Any]]:
        if not isinstance(state := rule.state, PLSState):
            return []
        figures = np.column_stack([state.r2x, state.r2y, state.q2]).tolist()
        return [
            {"component": at + 1, "r2x": r2x, "r2y": r2y, "q2": q2}
            for at, (r2x, r2y, q2) in enumerate(figures)
        ]


def _most(trial: InnerCV) -> int:
    classes = len(trial.counts)
    return max(min(max(_MOST_COMPONENTS, 2 * classes), trial.width, len(trial.batch) // 2), 1)


def _validated(trial: InnerCV, most: int) -> tuple[list[CandidateScore], Floats]:
    """How 1 to `most` components classify, and their Q²: 1 − PRESS/TSS, averaged over classes."""
    batch, shares = trial.batch, trial.counts / trial.counts.sum()

    def of_fold(held: Mask) -> Floats:
        moments, X = trial.moments(~held), batch.X[held]
        found = PartialLeastSquares.of(moments, most)
        terms = np.zeros((most, len(shares), len(X)))
        scores = ((X - moments.centre) @ found.directions).T
        terms[: len(scores)] = found.loadings[:, :, None] * scores[:, None]
        fitted = terms.cumsum(axis=0) + moments.counts[:, None] / moments.n
        return np.array([nested_densities(moments, found.directions, X, most), fitted])

    densities, fitted = trial.over_folds(of_fold)
    errors = np.square(fitted - (np.arange(len(shares))[:, None] == batch.codes))
    press, totals = errors @ batch.frequencies, trial.counts * (1 - shares)
    q2 = 1 - (press / totals.clip(1e-300))[:, shares > 0].mean(axis=1)
    return trial.score([{"components": at + 1} for at in range(most)], densities), q2
