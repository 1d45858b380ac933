"""What every method is: options that turn rows, or their moments, into a rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.options import (
    Kind,
    check_together,
    number_where,
    option,
    options_of,
    parsed,
    unmet_need,
)
from discrim.core.priors import COSTS, PRIORS, resolve_costs, resolve_priors
from discrim.core.rows import Rows
from discrim.messages import DiscrimError, Message
from discrim.rules.rule import Rule, State

AMOUNT = Kind("amount", "X|auto", number_where(lambda amount: amount <= 1, words=("auto",)))
_WHEN_NEEDED = replace(
    AMOUNT, parse=number_where(lambda amount: amount <= 1, words=("auto", "when-needed"))
)
_COMPONENTS = Kind(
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


@dataclass(frozen=True, kw_only=True)
class Method:
    """A subclass declares its options as fields. Help, the page and every check follow them."""

    name: ClassVar[str]
    gathers: ClassVar[bool] = False  # Whether it needs all rows in memory, and cannot stream.
    probabilistic: ClassVar[bool] = False  # Whether its rules give posteriors.
    state: ClassVar[type[State]] = State

    priors: Floats | None = None  # None: the class proportions.
    costs: Floats | None = None
    components: float | None = None  # The discriminant axes to keep; None for all.

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options, parsed. One that the method cannot use is refused."""
        declared = options_of(cls)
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
    def of(cls, options: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """From options that are `checked`."""
        values, declared = dict(options), options_of(cls)
        for name, value in options.items():
            if (resolve := declared[name].for_classes) and not declared[name].is_default(value):
                values[name] = resolve(value, classes)
        return cls(**values)

    @property
    def separate(self) -> bool:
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
        return self.build(moments if self.separate else moments.pooled(), rows)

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
        return rule.state.sentences()

    def remarks(self, rule: Rule) -> list[Message]:
        """What an analysis says of the fit, beyond the rule's own notices."""
        return []

    def class_priors(self, moments: Moments) -> Floats:
        weights = moments.counts if self.priors is None else self.priors * moments.present
        if not weights.any():
            weights = moments.counts
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, kw_only=True)
class PooledMethod(Method):
    """A method built on the pooled covariance, which may need shrinking."""

    shrinkage: float | str = shrinkage_option()

    @property
    def tunes(self) -> bool:
        return self.shrinkage == "auto"

    def for_folds(self, whole: Rule) -> Method:
        # Folds share the decision to shrink, so that their score describes the saved rule.
        if self.shrinkage != "when-needed":
            return self
        return replace(self, shrinkage="auto" if whole.state.shrinkage else 0.0)

    def shrunk(self) -> Method:
        return replace(self, shrinkage="auto")
