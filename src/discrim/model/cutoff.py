"""A cut-off on one of two classes' posterior. A rule holds it as the costs that it implies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.labels import find_label
from discrim.core.options import ValueKind, number_where
from discrim.core.rows import Rows
from discrim.core.sampling import class_sample
from discrim.rules.rule import Rule

CUTOFF = ValueKind(
    "cutoff", "P|youden", number_where(lambda share: 0 < share < 1, words=("youden",))
)
_MOST_ROWS = 100_000
# In log odds: so that a posterior equal to the cut-off is positive, whatever the rounding.
_NUDGE = 1e-10
_FARTHEST = 600.0


def _expit(log_odds: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds))))


@dataclass(frozen=True)
class Cutoff:
    positive: int
    log_odds: float | None  # None until Youden's index has chosen it.
    chosen: bool  # Whether it comes from the training rows.

    @staticmethod
    def of(value: float | str, positive: str | None, classes: Sequence[str]) -> Cutoff:
        if len(classes) != 2:
            raise DiscrimError("two_classes_only", option="cutoff", count=len(classes))
        at = 1 if positive is None else classes.index(find_label(positive, classes, "positive"))
        if isinstance(value, str):
            return Cutoff(at, None, True)
        return Cutoff(at, float(np.log(value / (1 - value))), False)

    @property
    def posterior(self) -> float:
        assert self.log_odds is not None
        return float(_expit(self.log_odds))

    @property
    def costs(self) -> Floats:
        """A false positive costs P and a miss 1 − P, so that the two balance at posterior P."""
        assert self.log_odds is not None
        costs, log_odds = np.zeros((2, 2)), self.log_odds - _NUDGE
        costs[1 - self.positive, self.positive] = _expit(log_odds)
        costs[self.positive, 1 - self.positive] = _expit(-log_odds)
        return costs

    def fitted(self, rule: Rule, rows: Rows | None) -> Cutoff:
        """Where sensitivity + specificity is greatest, midway between two rows' posteriors."""
        if not rule.probabilistic:
            raise DiscrimError("cutoff_needs_posteriors", option="cutoff")
        if not self.chosen:
            return self
        if rows is None:
            raise DiscrimError("youden_needs_rows", option="cutoff")
        sample = class_sample(rows, _MOST_ROWS, 0)
        scores, positive = rule.scores(sample.X), sample.codes == self.positive
        log_odds = (scores[self.positive] - scores[1 - self.positive]).clip(-_FARTHEST, _FARTHEST)
        values, levels = np.unique(log_odds.round(9), return_inverse=True)
        hits, false = (
            np.bincount(levels, sample.frequencies * side)[::-1].cumsum()
            for side in (positive, ~positive)
        )
        if len(values) < 2 or not hits[-1] or not false[-1]:
            return replace(self, log_odds=0.0)
        # Of equally good cut-offs, the highest.
        below = len(values) - 2 - int((hits / hits[-1] - false / false[-1])[:-1].round(12).argmax())
        pair = values[below : below + 2]
        return replace(self, log_odds=float(np.log(_expit(pair).sum() / _expit(-pair).sum())))
