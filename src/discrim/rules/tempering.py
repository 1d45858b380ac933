"""Calibrated posteriors: a rule's own are raised to a power, and mixed with a small even floor.

The power is temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017). It corrects a rule that is
too sure, or too timid, throughout. The floor stands for the rows that no power could explain, such
as mislabelled ones, so that a few of those do not flatten every other answer. Neither changes the
order of a row's classes.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core import decisions
from discrim.core.arrays import Floats, Mask
from discrim.core.formula import Formula
from discrim.core.held_out_scores import HeldOutScores
from discrim.rules.rule import Rule

# Where no held-out row is wrong, the likelihood rises with the power for ever. So the log of a
# power above the natural one has a half-normal prior of this deviation, which a few dozen rows
# outweigh. A power below it is not held back, since a rule can be too sure by any amount.
_SHARPENING_DEVIATION = 0.5
_MOST_SHARPENING = 20.0  # Six of those deviations.
# At the least power, the typical row's best class leads by these log odds: all but even.
_LEAST_LEAD = 0.02
# Above this floor, the rule's own posteriors would hardly count.
_MOST_FLOOR = 0.9
# The likelihood may have two peaks, so it is searched on a grid of the log power, which closes in
# on its best point a few times. That finds the power to about 2%, well inside its standard error.
_POWERS = 9
_ZOOMS = 4
_FLOORS = 12
# An exponential below this would be subnormal, which is very slow, and is nothing beside the floor.
_LEAST_EXPONENT = -80.0


@dataclass(frozen=True)
class Tempering:
    """The map from scores s to (1 − floor) softmax(power × s) + floor / K, for K possible classes.

    Attributes
    ----------
    possible : boolean array of shape (n_classes,)
        False for a class with no training rows or a prior of zero, which gets none of the floor.
    """

    power: float
    floor: float
    possible: Mask

    @staticmethod
    def fit(held_out: HeldOutScores, possible: Mask, are_posteriors: bool) -> Tempering:
        """Return the tempering under which the held-out rows' classes are most likely.

        With n independent observations, no probability is above (n + 1)/(n + 2). That is Laplace's
        rule of succession: the most that n right answers in a row can show.
        """
        n_possible = int(possible.sum())
        if n_possible < 2:
            return Tempering(1.0, 0.0, possible)
        observations = held_out.observations
        least_floor = n_possible / (n_possible - 1) / (observations + 2)
        floors = np.geomspace(least_floor, max(least_floor, _MOST_FLOOR), _FLOORS)[:, None]

        behind = held_out.scores - held_out.scores.max(axis=0)
        true_cells = (held_out.codes, np.arange(len(held_out)))
        counts = observations * held_out.shares
        natural_power = 1.0 if are_posteriors else _normal_power(held_out)

        def merits(log_power: float) -> Floats:
            """Return the log likelihood at each floor, with the log prior of the power."""
            odds = np.exp(np.maximum(np.exp(log_power) * behind, _LEAST_EXPONENT))
            of_true_class = odds[true_cells] / odds.sum(axis=0)
            floored = (1 - floors) * of_true_class + floors / n_possible
            sharpening = max(log_power - np.log(natural_power), 0.0) / _SHARPENING_DEVIATION
            return np.asarray(np.log(floored) @ counts - sharpening**2 / 2)

        low = np.log(min(_LEAST_LEAD / _typical_lead(behind, counts), natural_power))
        high = np.log(_MOST_SHARPENING * natural_power)
        for _ in range(_ZOOMS):
            log_powers = np.linspace(low, high, _POWERS)
            # Rounding keeps the order of the rows from deciding among equally good points.
            table = np.array([merits(log_power) for log_power in log_powers]).round(6)
            best_power, best_floor = np.unravel_index(table.argmax(), table.shape)
            low = log_powers[max(int(best_power) - 1, 0)]
            high = log_powers[min(int(best_power) + 1, _POWERS - 1)]
        power = float(f"{np.exp(log_powers[best_power]):.3g}")
        return Tempering(power, float(floors[best_floor, 0]), possible)

    @lazy
    def floors(self) -> Floats:
        """Each class's part of the floor, shape (n_classes,)."""
        return np.asarray(self.floor * self.possible / self.possible.sum())

    def posterior(self, scores: Floats) -> Floats:
        """Return the calibrated posteriors. Both arrays have shape (n_classes, n_samples)."""
        return (1 - self.floor) * decisions.posterior(self.power * scores) + self.floors[:, None]

    def scores(self, scores: Floats) -> Floats:
        """Return the logarithms of the calibrated posteriors, shaped like the scores."""
        return decisions.log(self.posterior(scores))

    def log_odds_before(self, posterior: float) -> float | None:
        """Return the log odds of one of two classes that become this calibrated posterior.

        None means that the floor keeps every row from reaching it.
        """
        unfloored = (posterior - self.floor / 2) / (1 - self.floor)
        if not 0 < unfloored < 1:
            return None
        return float(np.log(unfloored / (1 - unfloored)) / self.power)

    def posterior_formula(self, scores: Formula) -> Formula:
        """Return `posterior` as a formula."""
        return (scores * self.power).posterior() * (1 - self.floor) + self.floors

    def formula(self, scores: Formula) -> Formula:
        """Return `scores` as a formula."""
        return self.posterior_formula(scores).floored_log()


def _typical_lead(behind: Floats, weights: Floats) -> float:
    """Return the geometric mean of the best score's lead, of the rows in which it is finite.

    `behind` is each score less its row's best, of shape (n_classes, n_samples).
    """
    leads = -np.where(behind < 0, behind, -np.inf).max(axis=0)
    finite = np.isfinite(leads)
    if not finite.any():
        return 1.0
    return float(np.exp(np.average(np.log(leads[finite]), weights=weights[finite])))


def _normal_power(held_out: HeldOutScores) -> float:
    """Return the power that would make log odds of distances in any units, were they normal.

    Between two normal classes, true log odds have a variance of twice their mean.
    """
    margins = decisions.margins(held_out.scores, probabilistic=False)
    of_true_class = margins[held_out.codes, np.arange(len(held_out))]
    finite = np.isfinite(of_true_class)
    if not of_true_class[finite].any():
        return 1.0
    values = of_true_class[finite]
    weights = held_out.weights[finite]
    size = np.average(np.abs(values), weights=weights)
    variance = np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)
    return float(2 * size / variance if variance > 0 else 1 / size)


@dataclass(frozen=True, kw_only=True)
class CalibratedRule(Rule):
    """A rule with its posteriors calibrated. Its distances and its axes are the rule's own."""

    plain: Rule
    tempering: Tempering

    @staticmethod
    def of(rule: Rule, tempering: Tempering) -> CalibratedRule:
        return CalibratedRule(
            plain=rule,
            tempering=tempering,
            moments=rule.moments,
            priors=rule.priors,
            costs=rule.costs,
            tie=rule.tie,
        )

    @lazy
    def block_size(self) -> int:
        return self.plain.block_size

    def block_scores(self, block: Floats) -> Floats:
        return self.tempering.scores(self.plain.block_scores(block))

    def block_posterior(self, block: Floats) -> Floats:
        return self.tempering.posterior(self.plain.block_scores(block))

    def formula(self, x: Formula) -> Formula | None:
        scores = self.plain.formula(x)
        return None if scores is None else self.tempering.formula(scores)

    def block_distances(self, block: Floats) -> Floats:
        return self.plain.block_distances(block)

    def distance_formula(self, x: Formula) -> Formula:
        return self.plain.distance_formula(x)

    def block_features(self, block: Floats) -> Floats:
        return self.plain.block_features(block)

    def block_textbook_function(self, block: Floats) -> Floats:
        return self.plain.block_textbook_function(block)

    @property
    def score_bias(self) -> Floats | None:
        return self.plain.score_bias
