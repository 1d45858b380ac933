"""Whether two classes' posteriors can be taken at their word, and what acting on them gains."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, logit

from discrim.core.arrays import Floats, Ints, Mask
from discrim.validation.intervals import Z, ratio, student, wilson
from discrim.validation.roc import RocSample

THRESHOLDS = np.arange(1, 100) / 100
_FARTHEST = 36.0  # In log odds: past it, a posterior rounds to 1.
_MOST_BINS, _ROWS_A_BIN = 10, 20
_MOST_STEPS = 60


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Forecasts:
    """Held-out log odds of the positive class, and what the rows turned out to be."""

    log_odds: Floats
    positive: Mask
    weights: Floats  # Those of all the repeats add up to one repeat's.
    units: Ints  # The independent observation or group that each row belongs to,
    counts: Floats  # and how many alike each of those stands for.
    plain: bool  # Whether the rows are a simple random sample, with no weights or groups.

    @staticmethod
    def of(sample: RocSample, label: int, prevalence: float | None = None) -> Forecasts:
        """Given a `prevalence`, the classes are weighted to it."""
        rows, tallier = sample.rows, sample.tallier
        positive, weights = rows.codes == label, sample.weights / sample.repeats
        if prevalence is not None:
            share = weights @ positive / weights.sum()
            weights = weights * np.where(
                positive, ratio(prevalence, share), ratio(1 - prevalence, 1 - share)
            )
        _, firsts, units = np.unique(rows.groups, return_index=True, return_inverse=True)
        counted = not (tallier.grouped or tallier.whole_rows)
        counts = rows.weights[firsts] if counted else np.ones(len(firsts))
        plain = counted and prevalence is None and not tallier.sampled
        log_odds = sample.margins[label].clip(-_FARTHEST, _FARTHEST)
        return Forecasts(log_odds, positive, weights, units, counts, plain)

    @cached_property
    def posteriors(self) -> Floats:
        return np.asarray(expit(self.log_odds))

    @cached_property
    def prevalence(self) -> float:
        return float(self.weights @ self.positive / self.weights.sum())

    def _spread(self, terms: Floats) -> Floats:
        """The covariance of the weighted sums of these terms, from how they vary between units."""
        sums = np.array([np.bincount(self.units, self.weights * each) for each in terms])
        count = self.counts.sum()
        return np.asarray(sums / self.counts @ sums.T * ratio(count, count - 1))

    @property
    def _reach(self) -> float:
        return Z if self.plain else float(student(self.counts.sum()))

    def brier(self) -> Estimate:
        """The mean squared error of the posterior. Its interval is on the logit scale."""
        errors, total = np.square(self.posteriors - self.positive), self.weights.sum()
        score = float(self.weights @ errors / total)
        if not 0 < score < 1:
            return Estimate(score)
        half = self._reach * np.sqrt(self._spread((errors - score)[None]).item()) / total
        ends = expit(logit(score) + np.array([-half, half]) / (score * (1 - score)))
        return Estimate(score, *ends.tolist())

    def intercept(self) -> Estimate:
        """What must be added to every log odds to forecast as many positives as there are."""
        return self._regressed(np.ones((1, len(self.log_odds))), self.log_odds)

    def slope(self, crossed: bool) -> Estimate:
        """Cox's (1958): the logistic regression of the class on the log odds.

        It has no finite value if some cut-off makes no error. If the rows are `crossed`, each also
        trained the rule for the others, which widens the interval as far as the rule overfits.
        """
        inside, outside = self.log_odds[self.positive], self.log_odds[~self.positive]
        if inside.min() >= outside.max() or inside.max() <= outside.min():
            return Estimate()
        design = np.array([np.ones(len(self.log_odds)), self.log_odds])
        found = self._regressed(design, np.zeros(len(self.log_odds)))
        # The amount is from simulation: without it, 85% to 92% of intervals hold the rule's slope.
        half = (found.high - found.value) * (1 + crossed * float(np.clip(1 - found.value, 0, 1)))
        return Estimate(found.value, found.value - half, found.value + half)

    def _regressed(self, design: Floats, offsets: Floats) -> Estimate:
        """The last coefficient of a logistic regression, by Newton's method with step halving."""
        signs = np.where(self.positive, 1.0, -1.0)

        def likelihood(coefficients: Floats) -> float:
            return float(self.weights @ log_expit(signs * (coefficients @ design + offsets)))

        # From 0, or from a last coefficient of 1, near which a slope usually ends.
        found = max(np.zeros(len(design)), np.eye(len(design))[-1], key=likelihood)
        best = likelihood(found)
        for _ in range(_MOST_STEPS):
            misses = expit(-signs * (found @ design + offsets))
            inverse = np.linalg.pinv(design * (self.weights * misses * (1 - misses)) @ design.T)
            step = inverse @ (design @ (self.weights * signs * misses))
            if np.abs(step).max() < 1e-8:
                break
            while (tried := likelihood(found + step)) < best - 1e-12 * abs(best):
                step /= 2
            found, best = found + step, tried
        else:
            return Estimate()
        if not self.plain:
            inverse = inverse @ self._spread(design * signs * misses) @ inverse
        value, half = float(found[-1]), self._reach * float(np.sqrt(inverse[-1, -1]))
        return Estimate(value, value - half, value + half)

    def bins(self) -> dict[str, Floats]:
        """Rows in order of posterior, in parts of about equal weight. Ties stay together."""
        levels = np.unique(self.log_odds.round(9), return_inverse=True)[1]
        masses, total = np.bincount(levels, self.weights), self.weights.sum()
        count = int(np.clip(self.counts.sum() // _ROWS_A_BIN, 3, _MOST_BINS))
        places = ((masses.cumsum() - masses / 2) / total * count).astype(np.intp)
        bins = np.unique(places, return_inverse=True)[1][levels]
        rows, forecast, found = (
            np.bincount(bins, self.weights * each) for each in (1, self.posteriors, self.positive)
        )
        # Kish's effective size, with the rows of one unit in one bin as one.
        keys, cells = np.unique(bins * len(self.counts) + self.units, return_inverse=True)
        squares = np.bincount(cells, self.weights) ** 2 / self.counts[keys % len(self.counts)]
        observed = (found / rows).clip(0, 1)
        low, high = wilson(observed, rows**2 / np.bincount(keys // len(self.counts), squares))
        return {
            "n": rows,
            "predicted": forecast / rows,
            "observed": observed,
            "low": low,
            "high": high,
        }

    def net_benefits(self) -> dict[str, Floats]:
        """Vickers and Elkin's (2006): true positives less false ones, weighted by the odds."""
        passed = np.searchsorted(logit(THRESHOLDS), self.log_odds + 1e-10, "right")
        true, false = (
            np.bincount(passed, self.weights * side, len(THRESHOLDS) + 1)[:0:-1].cumsum()[::-1]
            for side in (self.positive, ~self.positive)
        )
        odds = THRESHOLDS / (1 - THRESHOLDS)
        return {
            "threshold": THRESHOLDS,
            "net_benefit": (true - false * odds) / self.weights.sum(),
            "treat_all": self.prevalence - (1 - self.prevalence) * odds,
        }
