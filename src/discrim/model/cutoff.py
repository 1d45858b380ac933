"""A cut-off on one of two classes' posteriors. A rule holds it as the costs that it implies."""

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

# Youden's index is maximized on a sample of this many rows, which places it closely enough.
_MOST_ROWS = 100_000
# The log odds are lowered by this, so that a posterior equal to the cut-off is positive whatever
# the rounding.
_NUDGE = 1e-10
# Log odds are kept within this, beyond which a posterior would underflow.
_LARGEST_LOG_ODDS = 600.0


def _expit(log_odds: Floats | float) -> Floats:
    """Return 1 / (1 + exp(−x)). SciPy's is not used, since a fit would wait for its import."""
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds))))


@dataclass(frozen=True)
class Cutoff:
    """A row is called positive if its log posterior odds are at least `log_odds`."""

    positive: int  # The code of the positive class.
    log_odds: float | None  # None until Youden's index has chosen it.
    chosen: bool  # True if it is chosen from the training rows, and not given.

    @staticmethod
    def of(value: float | str, positive: str | None, classes: Sequence[str]) -> Cutoff:
        """Return the cut-off for a posterior or "youden". By default, class 1 is positive."""
        if len(classes) != 2:
            raise DiscrimError("two_classes_only", option="cutoff", count=len(classes))
        code = 1 if positive is None else classes.index(find_label(positive, classes, "positive"))
        if isinstance(value, str):
            return Cutoff(code, log_odds=None, chosen=True)
        return Cutoff(code, log_odds=float(np.log(value / (1 - value))), chosen=False)

    @property
    def posterior(self) -> float:
        assert self.log_odds is not None
        return float(_expit(self.log_odds))

    @property
    def costs(self) -> Floats:
        """The costs that balance at the cut-off P: a false positive costs P, and a miss 1 − P."""
        assert self.log_odds is not None
        log_odds = self.log_odds - _NUDGE
        negative = 1 - self.positive
        costs = np.zeros((2, 2))
        costs[negative, self.positive] = _expit(log_odds)
        costs[self.positive, negative] = _expit(-log_odds)
        return costs

    def fitted(self, rule: Rule, rows: Rows | None) -> Cutoff:
        """Return the cut-off with its value: the one given, or Youden's on the training rows."""
        if not rule.probabilistic:
            raise DiscrimError("cutoff_needs_posteriors", option="cutoff")
        if not self.chosen:
            return self
        if rows is None:
            raise DiscrimError("youden_needs_rows", option="cutoff")
        return replace(self, log_odds=self._youden(rule, rows))

    def _youden(self, rule: Rule, rows: Rows) -> float:
        """Return the log odds at which sensitivity + specificity is greatest.

        It lies midway between two rows' posteriors. Of equally good cut-offs it is the highest.
        """
        sample = class_sample(rows, _MOST_ROWS, 0)
        scores = rule.scores(sample.X)
        log_odds = scores[self.positive] - scores[1 - self.positive]
        log_odds = log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        values, levels = np.unique(log_odds.round(9), return_inverse=True)
        # These count the rows at or above each value, from the highest down.
        is_positive = sample.codes == self.positive
        true_positives = np.bincount(levels, sample.frequencies * is_positive)[::-1].cumsum()
        false_positives = np.bincount(levels, sample.frequencies * ~is_positive)[::-1].cumsum()
        if len(values) < 2 or not true_positives[-1] or not false_positives[-1]:
            return 0.0
        index = true_positives / true_positives[-1] - false_positives / false_positives[-1]
        last_positive = len(values) - 1 - int(index[:-1].round(12).argmax())
        either_side = values[last_positive - 1 : last_positive + 1]
        return float(np.log(_expit(either_side).sum() / _expit(-either_side).sum()))
