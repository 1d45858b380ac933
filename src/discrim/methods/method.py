"""What every method is: options that turn rows, or their moments, into a rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.arrays import Floats
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.options import (
    FLAG,
    ValueKind,
    check_together,
    number_where,
    option,
    options_of,
    parsed,
    unmet_need,
)
from discrim.core.priors import COSTS, PRIORS, resolve_costs, resolve_priors
from discrim.core.rows import Rows
from discrim.core.whitening import Metric
from discrim.rules.covariance import BY_DEFAULT, pooled_metric
from discrim.rules.rule import Rule, State
from discrim.tuning.inner_cv import CandidateScore, InnerCV
from discrim.tuning.outliers import without_outliers

AMOUNT = ValueKind("amount", "X|auto", number_where(lambda amount: amount <= 1, words=("auto",)))
_WHEN_NEEDED = ValueKind(
    "amount",
    "X|auto|held-out",
    number_where(lambda amount: amount <= 1, words=("auto", "held-out", *BY_DEFAULT)),
)
_COMPONENTS = ValueKind(
    "components", "X", number_where(lambda count: 0 < count < 1 or count % 1 == 0 < count)
)


def _fewer_than_classes(count: float, classes: Sequence[str]) -> float:
    if count >= len(classes):
        raise DiscrimError("too_many_components", option="components", most=len(classes) - 1)
    return count


# The options that several methods have. Each takes further arguments of `option`.
priors_option = partial(option, PRIORS, for_classes=resolve_priors)
costs_option = partial(option, COSTS, for_classes=resolve_costs)
components_option = partial(option, _COMPONENTS, for_classes=_fewer_than_classes)
shrinkage_option = partial(option, _WHEN_NEEDED, "when-needed")
robust_option = partial(option, FLAG, False)


@dataclass(frozen=True, kw_only=True)
class Method:
    """A subclass declares its options as fields. Help, the page and every check follow them."""

    name: ClassVar[str]
    fits_from_moments: ClassVar[bool] = False  # Whether it can be fitted with no rows at all.
    needs_all_rows: ClassVar[bool] = (
        False  # Whether it needs all rows in memory, and cannot stream.
    )
    probabilistic: ClassVar[bool] = False  # Whether its rules give posteriors.
    accepts_missing: ClassVar[bool] = (
        False  # Whether it takes incomplete rows with no step for them.
    )
    state_type: ClassVar[type[State]] = State

    priors: Floats | None = None  # None: the class proportions.
    costs: Floats | None = None
    components: float | None = None  # The discriminant axes to keep; None for all.
    robust: bool = False

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options, parsed. One that the method cannot use is refused."""
        declared = options_of(cls)
        off = [name for name in ("robust", "relevance") if options.get(name) is False]
        options = {**options, **dict.fromkeys(off)}  # A flag that is off was not given.
        for name, value in options.items():
            if name not in declared and value is not None:
                raise DiscrimError("option_not_for_method", option=name, method=cls.name)
        values = parsed(declared, options)
        check_together(declared, values)
        return values

    @classmethod
    def takes(cls, name: str, beside: Mapping[str, Any]) -> bool:
        return name in options_of(cls) and not unmet_need(name, options_of(cls), beside)

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that a package has in place of ours."""
        return {}

    @classmethod
    def of(cls, options: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """From options that are `checked`."""
        values, declared = dict(options), options_of(cls)
        for name, value in options.items():
            if (resolve := declared[name].for_classes) and not declared[name].is_default(value):
                values[name] = resolve(value, classes)
        return cls(**values)

    @property
    def per_class_covariance(self) -> bool:
        """Whether it needs each class's own scatter."""
        return False

    @property
    def tunes(self) -> bool:
        """Whether it always chooses an amount from the rows, so that every fold must too."""
        return False

    @property
    def title(self) -> Message:
        """Its name in a report."""
        return Message(f"report.method_{self.name}")

    def variant(self, name: str) -> Message:
        plain = Message(f"report.method_{self.name}")
        return Message(
            "report.variant", {"name": plain, "variant": Message(f"report.variant_{name}")}
        )

    def fit(self, moments: Moments, rows: Rows | None) -> Rule:
        if not self.robust:
            return self.build(moments if self.per_class_covariance else moments.pooled(), rows)
        if rows is None:
            raise DiscrimError("robust_needs_rows", option="robust")
        plain = replace(self, robust=False)
        for kept, aside in without_outliers(
            rows, self.per_class_covariance, self.class_loss_weights(moments.counts)
        ):
            try:
                found = plain.fit(
                    moments if kept is rows else moments_of(kept, self.per_class_covariance), kept
                )
            except DiscrimError as error:
                refusal = error
            else:
                return replace(found, outliers=aside)
        raise refusal

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        raise NotImplementedError

    def restore(self, moments: Moments, state: Any) -> Rule:
        """The rule that had these moments and this `Rule.state`."""
        amounts = {name: amount for name, amount in vars(state).items() if amount is not None}
        return replace(self, **amounts).build(moments, None)

    def for_folds(self, whole: Rule) -> Method:
        """The method for validation folds, given its rule on all rows."""
        return self

    def shrunk(self) -> Method | None:
        """The same method with its covariance shrunk, if it can be."""
        return None

    def sentences(self, rule: Rule) -> list[Message]:
        """What the report's method paragraph says of the rule, after its priors and costs."""
        return [Message("report.paper_robust")] * self.robust + rule.state.sentences()

    def notices(self, rule: Rule) -> list[Message]:
        """What an analysis says of the fit, beyond the rule's own notices."""
        if (aside := rule.outliers) is None:
            return []
        count = len(aside.positions)
        return [notice("outliers", count=count) if count else notice("no_outliers")]

    def tables(self, rule: Rule) -> dict[str, list[dict[str, Any]]]:
        """Its own result tables, as records."""
        return {}

    @property
    def entrants(self) -> Sequence[Method]:
        """The methods that it chooses among, from the simplest, if it is not itself a rule."""
        return ()

    def auto_candidates(self, trial: InnerCV) -> list[CandidateScore]:
        """As an entrant: its best settings, from the simplest; none if it does not suit."""
        return []

    def class_loss_weights(self, totals: Floats) -> Floats:
        """How much each class counts in a choice of settings: its prior, times its mean cost."""
        shares = totals if self.priors is None else self.priors
        if self.costs is not None:
            regrets = self.costs - self.costs.diagonal()[:, None]
            shares = shares * regrets.clip(0).sum(axis=1)
        return np.asarray(shares / shares.sum() if shares.any() else totals / totals.sum())

    def class_priors(self, moments: Moments) -> Floats:
        weights = moments.counts if self.priors is None else self.priors * moments.present
        if not weights.any():
            weights = moments.counts
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, kw_only=True)
class PooledMethod(Method):
    """A method built on the pooled covariance, which may need shrinking."""

    shrinkage: float | str = shrinkage_option()

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"shrinkage": "when-singular"} if cls.takes("shrinkage", given) else {}

    @property
    def tunes(self) -> bool:
        return self.shrinkage in ("auto", "held-out")

    def pooled_metric(
        self, moments: Moments, rows: Rows | None
    ) -> tuple[Moments, Metric, float, list[Message]]:
        return pooled_metric(moments, rows, self.shrinkage, self.class_loss_weights(moments.counts))

    def for_folds(self, whole: Rule) -> Method:
        # Folds share the decision to shrink, so that their score describes the saved rule.
        if self.shrinkage not in BY_DEFAULT:
            return self
        return replace(self, shrinkage="held-out" if whole.state.shrinkage else 0.0)

    def shrunk(self) -> Method:
        return replace(self, shrinkage="auto")
