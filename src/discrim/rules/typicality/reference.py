"""What a model keeps in order to judge rows: on which variables, by which moments, by what law."""

from __future__ import annotations

from dataclasses import dataclass
from types import NoneType
from typing import Any, NamedTuple

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints
from discrim.core.moments import Moments
from discrim.core.rows import Batch
from discrim.rules.rule import Rule
from discrim.rules.typicality.empirical_law import EmpiricalLaw, HeldOutLaw
from discrim.rules.typicality.gauge import Gauge, with_overall_spread
from discrim.rules.typicality.held_out import Measures, left_out, measured
from discrim.rules.typicality.normal_law import NormalLaw, RetiredTail

Typicality = EmpiricalLaw | NormalLaw

# Fewer held-out rows put under two beyond the 5% point, and Hotelling's F is used. Wide data has no
# such F, so there even a dozen rows are better than none.
_LEAST_HELD_OUT = 40
_LEAST_HELD_OUT_IF_WIDE = 12


def suffice(gauge: Gauge, n_held_out: int) -> bool:
    """Return whether so many held-out rows are enough to set the law."""
    return n_held_out >= _LEAST_HELD_OUT or (n_held_out >= _LEAST_HELD_OUT_IF_WIDE and gauge.wide)


def law_of(gauge: Gauge, held_out: Measures | None) -> HeldOutLaw | None:
    """Return the law of the held-out rows, or None if they are too few."""
    if held_out is None or not suffice(gauge, len(held_out.codes)):
        return None
    return HeldOutLaw.of(gauge, held_out)


class PendingLaw(NamedTuple):
    """The arguments of `left_out`, which is how a `PendingSample` is pickled."""

    gauge: Gauge
    fitted: Measures
    whole_rows: bool


@dataclass(frozen=True)
class PendingSample:
    """Sampled rows that are still to be measured, since most fits are never asked for typicality.

    A pickle or a model file holds only what was measured, and none of the rows.
    """

    gauge: Gauge
    sample: Batch
    with_axes: bool
    whole_rows: bool

    @lazy
    def measured(self) -> PendingLaw | None:
        """The rows' measures, or None if every column is constant."""
        try:
            fitted = measured(self.gauge, self.sample, self.with_axes)
        except DiscrimError:
            return None
        return PendingLaw(self.gauge, fitted, self.whole_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.measured is None:
            return NoneType, ()
        return PendingLaw, tuple(self.measured)


@dataclass(frozen=True)
class Reference:
    """A model's record of ordinary rows. With the defaults, the rule's moments are all it has.

    Attributes
    ----------
    stage : int
        Rows are judged after so many of the model's steps, or after all for −1.
    columns : array or None
        On which of the columns that they then have, or on all.
    moments : Moments or None
        Those of the training rows on these columns, if they are not among the rule's.
    overall : bool
        Whether the overall spread stands for the pooled one, since luck chose among the columns.
    source : HeldOutLaw, PendingLaw, PendingSample or None
        None if there were too few held-out rows.
    retired_tail : RetiredTail or None
    """

    stage: int = -1
    columns: Ints | None = None
    moments: Moments | None = None
    overall: bool = False
    source: HeldOutLaw | PendingLaw | PendingSample | None = None
    retired_tail: RetiredTail | None = None

    @lazy
    def held_out(self) -> HeldOutLaw | None:
        """The law of held-out rows, if there were enough."""
        source = self.source
        if isinstance(source, PendingSample):
            source = source.measured
        if isinstance(source, PendingLaw):
            return law_of(source.gauge, left_out(*source))
        return source

    def judged_moments(self, of_rule: Moments) -> Moments:
        """Return the moments of the judged columns, given those of the rule's real rows."""
        if self.moments is not None:
            return self.moments
        return of_rule if self.columns is None else of_rule.select(self.columns)

    def typicality(self, rule: Rule, of_rule: Moments) -> Typicality | None:
        """Return what judges rows, or None if no column can be judged."""
        moments = self.judged_moments(of_rule)
        if self.held_out is None:
            per_class = _is_per_class(rule, moments)
            return NormalLaw.of(moments, per_class, self.overall, self.retired_tail)
        if isinstance(self.source, PendingLaw | PendingSample):
            return EmpiricalLaw(self.source.gauge, self.held_out)  # It is factored already.
        if self.overall:
            moments = with_overall_spread(moments)
        return EmpiricalLaw(Gauge(moments, self.held_out.per_class), self.held_out)

    def hotelling(self, rule: Rule, of_rule: Moments) -> NormalLaw | None:
        """Return Hotelling's law on all the judged columns, or None if they are too many."""
        moments = self.judged_moments(of_rule)
        return NormalLaw.hotelling(moments, _is_per_class(rule, moments))


def _is_per_class(rule: Rule, moments: Moments) -> bool:
    """Return whether the rule takes each class's covariance as it is, and the moments have them."""
    return bool(rule.class_metrics) and not rule.state.regularized and moments.separate
