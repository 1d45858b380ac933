"""What every method is: settings that turn rows, or their moments, into a rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.measure import measure
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Learner:
    priors: Floats | None = None  # None: the class proportions.
    costs: Floats | None = None

    @property
    def gathers(self) -> bool:
        """Whether it needs all rows in memory. If not, they may stream or sit on a cluster."""
        return False

    @property
    def separate(self) -> bool:
        """Whether it needs each class's own scatter."""
        return False

    def fit(self, rows: Rows, moments: Moments | None = None) -> Rule:
        """Fit to the rows. Pass their `moments` if they are known, to spare a pass."""
        if moments is None:
            moments = measure(rows, self.separate)
        return self.build(moments if self.separate else moments.pooled(), rows)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        raise NotImplementedError

    def restore(self, moments: Moments, state: Mapping[str, Any]) -> Rule:
        """The rule that had these moments and this `Rule.state`."""
        return replace(self, **state).build(moments, None)

    def for_folds(self, whole: Rule) -> Learner:
        """The learner for validation folds, given the rule fitted to all rows."""
        return self

    def with_priors(self, priors: Floats | None) -> Learner:
        return replace(self, priors=priors)

    def class_priors(self, moments: Moments) -> Floats:
        weights = moments.counts if self.priors is None else self.priors * moments.present
        if not weights.any():
            weights = moments.counts
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, kw_only=True)
class PooledLearner(Learner):
    """A method built on the pooled covariance, which may need shrinking."""

    shrinkage: float | str = "when-needed"

    def for_folds(self, whole: Rule) -> Learner:
        # Folds share the decision to shrink, so that their score describes the saved rule.
        if self.shrinkage != "when-needed":
            return self
        return replace(self, shrinkage="auto" if whole.state.get("shrinkage") else 0.0)
