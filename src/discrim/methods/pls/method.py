"""PLS-DA and OPLS-DA, which fit one rule and differ in the components that they show."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import COUNT_OR_AUTO, ValueKind, choice, number_where, option
from discrim.core.rank import regularized_columns
from discrim.core.rows import Rows
from discrim.core.whitening import DenseMetric
from discrim.methods.method import AnyMethod, Method, Records, costs_option, priors_option
from discrim.methods.pls import tuning
from discrim.methods.pls.algorithm import SCALINGS
from discrim.methods.pls.components import Components, variable_importance
from discrim.methods.pls.orthogonal import predictive_then_orthogonal
from discrim.rules.covariance import require_spread
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.paths import whitened_directions

# The automatic choice among methods tries PLS only on many columns with few rows to each. On other
# tables it would only repeat the linear rule.
_LEAST_AUTO_COLUMNS = 20
_MOST_AUTO_ROWS_PER_COLUMN = 10

_WHOLE_OR_AUTO = ValueKind(
    "whole_or_auto", "N|auto", number_where(lambda count: True, whole=True, words=("auto",))
)


@dataclass(frozen=True, kw_only=True)
class PLSState(State):
    directions: Floats  # (n_features, n_components): they take centred rows to scores.
    vip: Floats  # (n_features,)
    # These three have shape (n_components,), and are cumulative.
    r2x: Floats
    r2y: Floats
    q2: ArrayLike  # It may be worked out only when it is read as an array.

    @property
    def regularized(self) -> bool:
        return True

    @property
    def n_components(self) -> int:
        return len(self.r2y)

    def records(self) -> Records:
        """Return the rows of the `pls` table."""
        figures = np.column_stack([self.r2x, self.r2y, self.q2]).tolist()
        return [
            {"component": number, "r2x": r2x, "r2y": r2y, "q2": q2}
            for number, (r2x, r2y, q2) in enumerate(figures, start=1)
        ]

    def importance(self) -> dict[str, Floats]:
        """Return the columns of the `importance` table."""
        return {"vip": self.vip}


@dataclass(frozen=True, kw_only=True)
class OPLSState(PLSState):
    """The predictive components come first. `r2y` and `q2` are those of as many PLS components.

    So from the last predictive one on, they are those of OPLS with 0, 1, … orthogonal components.
    """

    n_predictive: int
    orthogonal_vip: Floats  # (n_features,)

    @property
    def n_orthogonal(self) -> int:
        return self.n_components - self.n_predictive

    def records(self) -> Records:
        records = super().records()
        for record in records:
            is_predictive = record["component"] <= self.n_predictive
            record["kind"] = "predictive" if is_predictive else "orthogonal"
            if record["component"] < self.n_predictive:  # No OPLS model stops here.
                record.update(r2y=None, q2=None)
        return records

    def importance(self) -> dict[str, Floats]:
        if not self.n_orthogonal:
            return super().importance()
        return super().importance() | {"orthogonal_vip": self.orthogonal_vip}


class _PLSRule(LinearRule):
    @property
    def degree(self) -> int:
        """Its functions of the columns are shown, though it classifies on axes."""
        return 1


PLSStateT = TypeVar("PLSStateT", bound=PLSState)


@dataclass(frozen=True, kw_only=True)
class PLSMethod(Method[PLSStateT]):
    """The linear rule on the components that covary most with the class indicators."""

    probabilistic = True
    needs_all_rows = False
    exportable = True

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    scaling: str = option(choice(*SCALINGS), "unit", shared=True)
    reports_q2: bool = True  # A validation fold's Q² is never read, so it keeps no rows for one.

    @property
    @abstractmethod
    def chooses_number(self) -> bool:
        """True if the number of components is left to validation."""

    @abstractmethod
    def given_number(self, n_classes: int, n_features: int) -> int:
        """Return how many PLS components the options ask for, or refuse more than can be had."""

    @abstractmethod
    def with_number_of(self, state: PLSStateT) -> Self:
        """Return the method with the number of components fixed at that of an earlier fit."""

    @abstractmethod
    def _numbers_to_try(self, cv: InnerCV, moments: Moments) -> Sequence[int]:
        """Return the numbers of PLS components among which validation chooses, rising."""

    @abstractmethod
    def _state(self, pls: Components, q2: ArrayLike) -> PLSStateT:
        """Return the state of a fit with these PLS components."""

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        rows = self.required_rows(rows)
        require_spread(moments)
        loss_weights = self.class_loss_weights(moments.counts)
        if self.chooses_number:
            cv = InnerCV.of(rows, loss_weights)
            number, q2 = tuning.chosen_number(cv, self.scaling, self._numbers_to_try(cv, moments))
            pls = Components.of(moments, self.scaling, number)
            return self.restore(moments, self._state(pls, q2[: pls.count]))

        number = self.given_number(moments.n_present, moments.width)
        pls = Components.of(moments, self.scaling, number)
        deferred: ArrayLike = np.full(pls.count, np.nan)
        if self.reports_q2 and pls.count:
            deferred = tuning.DeferredQ2(rows, loss_weights, self.scaling, pls.count)
        return self.restore(moments, self._state(pls, deferred))

    def restore(self, moments: Moments, state: PLSStateT) -> Rule:
        metric = DenseMetric(whitened_directions(moments, state.directions))
        priors = self.class_priors(moments)
        _, notices = regularized_columns(moments)
        return _PLSRule(
            moments=moments,
            metric=metric,
            bias=log(priors),
            priors=priors,
            costs=self.costs,
            notices=notices,
            state=state,
            axes=canonical_axes(moments, metric, moments.counts) if metric.rank else None,
        )

    def for_folds(self, whole: Rule) -> AnyMethod:
        return replace(self, reports_q2=False)

    def fitted_state(self, rule: Rule) -> PLSStateT | None:
        """Return the rule's state if it is a single fit with any components, and otherwise None."""
        state = self.state_of(rule)
        return state if state and state.n_components else None

    def sentences(self, rule: Rule) -> list[Message]:
        fields = self._figures(rule)
        if not fields:
            return []
        sentences = [
            Message(f"report.paper_scaling_{self.scaling}"),
            Message(f"report.paper_{self.name}", fields),
        ]
        if self.chooses_number:
            sentences.append(Message(f"report.paper_{self.name}_tuned"))
        return [*sentences, Message("report.paper_q2"), Message(f"report.paper_vip_{self.name}")]

    def notices(self, rule: Rule) -> list[Message]:
        fields = self._figures(rule)
        if not (fields and self.chooses_number):
            return []
        return [notice(f"{self.name}_tuned", **fields)]

    def _figures(self, rule: Rule) -> dict[str, Any]:
        """Return the fields of the sentences on the whole model, or none if there is no such."""
        state = self.fitted_state(rule)
        if state is None:
            return {}
        figures = state.records()[-1]
        if isinstance(state, OPLSState):
            return figures | {"predictive": state.n_predictive, "orthogonal": state.n_orthogonal}
        return figures | {"components": state.n_components}

    def tables(self, rule: Rule) -> dict[str, Records]:
        state = self.state_of(rule)
        if state is None:
            return {}
        importance: Records = [{"variable": name} for name in rule.moments.schema.columns]
        for measure, values in state.importance().items():
            for record, value in zip(importance, values.tolist(), strict=True):
                record[measure] = value
        return {"pls": state.records(), "importance": importance}


@dataclass(frozen=True, kw_only=True)
class PLS(PLSMethod[PLSState]):
    """PLS-DA, whose components come in the order in which they are extracted."""

    name = "pls"
    complexity = 50

    components: Any = option(COUNT_OR_AUTO, "auto", shared=True)  # A count, or "auto".

    @property
    def chooses_number(self) -> bool:
        return bool(self.components == "auto")

    def given_number(self, n_classes: int, n_features: int) -> int:
        if self.components > n_features:
            raise DiscrimError("more_than_columns", option="components", most=n_features)
        return int(self.components)

    def with_number_of(self, state: PLSState) -> Self:
        return replace(self, components=state.n_components)

    def _numbers_to_try(self, cv: InnerCV, moments: Moments) -> Sequence[int]:
        return tuning.numbers_from(1, cv)

    def _state(self, pls: Components, q2: ArrayLike) -> PLSState:
        return PLSState(
            directions=pls.directions,
            vip=variable_importance(pls.weights, pls.r2y),
            r2x=pls.r2x.cumsum(),
            r2y=pls.r2y.cumsum(),
            q2=q2,
        )

    def auto_candidates(self, cv: InnerCV) -> list[CandidateScore]:
        if cv.width < max(_LEAST_AUTO_COLUMNS, len(cv.batch) / _MOST_AUTO_ROWS_PER_COLUMN):
            return []
        numbers = tuning.numbers_from(1, cv)
        refits = tuning.refit_folds(cv, self.scaling, numbers[-1])
        return [cv.simplest_within_se(tuning.scored_numbers(cv, refits, numbers))]


@dataclass(frozen=True, kw_only=True)
class OPLS(PLSMethod[OPLSState]):
    """OPLS-DA, which has a predictive component for each class but one, and orthogonal ones."""

    name = "opls"
    complexity = 55

    orthogonal: Any = option(_WHOLE_OR_AUTO, "auto")  # A count, or "auto".

    @property
    def chooses_number(self) -> bool:
        return bool(self.orthogonal == "auto")

    def given_number(self, n_classes: int, n_features: int) -> int:
        n_predictive = min(n_classes - 1, n_features)
        if n_predictive + self.orthogonal > n_features:
            raise DiscrimError(
                "too_many_orthogonal",
                option="orthogonal",
                most=n_features - n_predictive,
                columns=n_features,
                predictive=n_predictive,
            )
        return n_predictive + int(self.orthogonal)

    def with_number_of(self, state: OPLSState) -> Self:
        return replace(self, orthogonal=state.n_orthogonal)

    def _numbers_to_try(self, cv: InnerCV, moments: Moments) -> Sequence[int]:
        # Two classes get at least one orthogonal component, against which their scores are drawn.
        least = max(moments.n_present - 1, 2)
        return tuning.numbers_from(min(least, cv.width), cv)

    def _state(self, pls: Components, q2: ArrayLike) -> OPLSState:
        n_predictive = min(pls.moments.n_present - 1, pls.count)
        opls = predictive_then_orthogonal(pls, n_predictive)
        predictive = slice(n_predictive)
        orthogonal = slice(n_predictive, None)
        return OPLSState(
            directions=opls.directions,
            vip=variable_importance(opls.loadings[:, predictive], opls.r2y[predictive]),
            orthogonal_vip=variable_importance(opls.loadings[:, orthogonal], opls.r2x[orthogonal]),
            n_predictive=n_predictive,
            r2x=opls.r2x.cumsum(),
            r2y=pls.r2y.cumsum(),
            q2=q2,
        )

    @classmethod
    def auto_variants(cls, seed: int) -> Sequence[Self]:
        return []  # Each of its rules is one of PLS-DA's, which competes.
