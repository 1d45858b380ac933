"""Calibration of a two-class rule's posteriors, and the net benefit of acting on them.

A rule is calibrated if, of the rows to which it gives a posterior of 0.3, about 30% are positive.
`analysis.tables.clinical` turns the figures computed here into tables.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit, logit

from discrim.core.arrays import Floats, Ints, Mask
from discrim.validation.arithmetic import ratio, sum_by
from discrim.validation.intervals import Z_95, Estimate, t_quantile, wilson
from discrim.validation.roc import RocSample

# The posteriors at which the decision curve is worked out: 0.01 to 0.99.
_DECISION_THRESHOLDS = np.arange(1, 100) / 100
# Added to log odds, so that a posterior equal to a threshold reaches it whatever the rounding.
_THRESHOLD_NUDGE = 1e-10
# Log odds are clipped to this, since a posterior beyond it rounds to 1.
_MAX_LOG_ODDS = 36.0

# The calibration curve has a point for about every 20 observations, but 3 to 10 points in all.
# This is a judgement: more points show more of its shape, and each is less precise.
_OBSERVATIONS_PER_BIN = 20
_MIN_BINS = 3
_MAX_BINS = 10
# Log odds that agree to this many decimals differ by rounding alone, and share a bin.
_TIE_DECIMALS = 9

# Newton's method stops at a step this small. If it has not after so many, there is no estimate.
_NEWTON_TOLERANCE = 1e-8
_MAX_NEWTON_STEPS = 60
# A relative fall in the log likelihood that is put down to rounding, and does not halve the step.
_LIKELIHOOD_TOLERANCE = 1e-12

# Under cross-validation each row also trains the rule for the others, so the plain intervals are
# too narrow, and the more so the more the rule overfits. With a calibration slope b below 1, they
# are widened by the factor 1 + (1 − b), up to this value. No theory gives that factor;
# benchmarks/error_rates.py measures the coverage with it and without.
_MAX_WIDENING = 2.0


@dataclass(frozen=True)
class Forecasts:
    """Held-out log odds of the positive class, and what the rows turned out to be.

    A row appears once for each repeat of the validation that held it out.

    Attributes
    ----------
    log_odds : array of shape (n_samples,)
    positive : boolean array of shape (n_samples,)
        True for the rows of the positive class.
    weights : array of shape (n_samples,)
        Scaled so that the weights of all the repeats add up to those of one repeat.
    units : array of shape (n_samples,)
        The independent unit (an observation, or a group) of each row, numbered from 0.
    unit_counts : array of shape (n_units,)
        How many independent cases each unit stands for: 1, unless it is a row with a count.
    simple_sample : bool
        Whether the rows are a simple random sample, with no sampling weights or groups. If not,
        intervals rest on the variation between units, and on Student's t.
    """

    log_odds: Floats
    positive: Mask
    weights: Floats
    units: Ints
    unit_counts: Floats
    simple_sample: bool

    @staticmethod
    def of(sample: RocSample, label: int, prevalence: float | None = None) -> Forecasts:
        """Return the forecasts of the class with code `label`.

        Given a `prevalence`, the rows are weighted so that the class has that share of the weight.
        """
        rows = sample.rows
        tallier = sample.tallier
        positive = rows.codes == label
        weights = sample.weights / sample.repeats
        if prevalence is not None:
            share = weights @ positive / weights.sum()
            positive_factor = ratio(prevalence, share)
            negative_factor = ratio(1 - prevalence, 1 - share)
            weights = weights * np.where(positive, positive_factor, negative_factor)

        _, first_rows, units = np.unique(rows.groups, return_index=True, return_inverse=True)
        weights_are_counts = not (tallier.grouped or tallier.whole_rows)
        unit_counts = rows.weights[first_rows] if weights_are_counts else np.ones(len(first_rows))
        return Forecasts(
            log_odds=sample.margins[label].clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS),
            positive=positive,
            weights=weights,
            units=units,
            unit_counts=unit_counts,
            simple_sample=weights_are_counts and prevalence is None and not tallier.sampled,
        )

    @cached_property
    def posteriors(self) -> Floats:
        """The forecast probability that each row is positive, shape (n_samples,)."""
        return np.asarray(expit(self.log_odds))

    @cached_property
    def prevalence(self) -> float:
        """The weighted share of the rows that are positive."""
        return float(self.weights @ self.positive / self.weights.sum())

    def brier(self, cross_validated: bool) -> Estimate:
        """Return the Brier score, which is the mean squared error of the posterior.

        Its interval is symmetric on the logit scale, and so stays between 0 and 1. If the rows
        were `cross_validated`, it is widened as the slope's is.
        """
        squared_errors = np.square(self.posteriors - self.positive)
        total = self.weights.sum()
        score = float(self.weights @ squared_errors / total)
        if not 0 < score < 1:
            return Estimate(score)
        variance_of_sum = self._covariance_of_sums((squared_errors - score)[None]).item()
        half_width = self._quantile * np.sqrt(variance_of_sum) / total
        if cross_validated:
            half_width *= _widening(self.slope(cross_validated=False).value)
        logit_offsets = np.array([-half_width, half_width]) / (score * (1 - score))
        low, high = expit(logit(score) + logit_offsets).tolist()
        return Estimate(score, low, high)

    def intercept(self) -> Estimate:
        """Return what must be added to every log odds to forecast as many positives as there are.

        This is the calibration intercept with the slope held at 1. It is 0 for a calibrated rule.
        """
        constant = np.ones((1, len(self.log_odds)))
        return self._last_logistic_coefficient(constant, offsets=self.log_odds)

    def slope(self, cross_validated: bool) -> Estimate:
        """Return Cox's (1958) calibration slope, from a logistic regression on the log odds.

        It is 1 for a calibrated rule, and less for one that is too sure. It has no finite value,
        and is NaN, if some cut-off makes no error.

        If the rows were `cross_validated`, each also trained the rule that scored the others. The
        interval is then widened, the more so the more the rule overfits.
        """
        positives = self.log_odds[self.positive]
        negatives = self.log_odds[~self.positive]
        if positives.min() >= negatives.max() or positives.max() <= negatives.min():
            return Estimate()
        design = np.array([np.ones(len(self.log_odds)), self.log_odds])
        slope = self._last_logistic_coefficient(design, offsets=np.zeros(len(self.log_odds)))
        half_width = slope.high - slope.value
        if cross_validated:
            half_width *= _widening(slope.value)
        return Estimate(slope.value, slope.value - half_width, slope.value + half_width)

    def bins(self) -> dict[str, Floats]:
        """Return the points of the calibration curve, as columns of shape (n_bins,).

        `n` is a bin's weight, `predicted` its mean posterior, and `observed` its share of
        positives, with Wilson's limits `low` and `high`.
        """
        bins = self._bin_of_each_row()
        totals = sum_by(bins, self.weights)
        predicted = sum_by(bins, self.weights * self.posteriors) / totals
        observed = (sum_by(bins, self.weights * self.positive) / totals).clip(0, 1)
        low, high = wilson(observed, self._effective_bin_sizes(bins, totals))
        return {"n": totals, "predicted": predicted, "observed": observed, "low": low, "high": high}

    def net_benefits(self) -> dict[str, Floats]:
        """Return Vickers and Elkin's (2006) decision curve, as columns of shape (n_thresholds,).

        `net_benefit` is that of treating the rows whose posterior reaches the `threshold`: the
        share of true positives, less the share of false positives times the threshold's odds.
        `treat_all` is the same for treating every row.
        """
        thresholds = _DECISION_THRESHOLDS
        n_reached = np.searchsorted(logit(thresholds), self.log_odds + _THRESHOLD_NUDGE, "right")

        def weight_treated(among: Mask) -> Floats:
            by_n_reached = sum_by(n_reached, self.weights * among, len(thresholds) + 1)
            # Threshold i, from 0, treats the rows that reach more than i thresholds.
            return by_n_reached[1:][::-1].cumsum()[::-1]

        true_positives = weight_treated(self.positive)
        false_positives = weight_treated(~self.positive)
        odds = thresholds / (1 - thresholds)
        return {
            "threshold": thresholds,
            "net_benefit": (true_positives - false_positives * odds) / self.weights.sum(),
            "treat_all": self.prevalence - (1 - self.prevalence) * odds,
        }

    @property
    def _quantile(self) -> float:
        """The number of standard errors in half a 95% interval."""
        return Z_95 if self.simple_sample else float(t_quantile(self.unit_counts.sum()))

    def _covariance_of_sums(self, terms: Floats) -> Floats:
        """Return the covariance of the terms' weighted sums, from how they vary between units.

        `terms` has shape (n_terms, n_samples), and each has a weighted mean of zero. The result
        has shape (n_terms, n_terms).
        """
        unit_sums = np.array([sum_by(self.units, self.weights * term) for term in terms])
        n = self.unit_counts.sum()
        return np.asarray(unit_sums / self.unit_counts @ unit_sums.T * ratio(n, n - 1))

    def _last_logistic_coefficient(self, design: Floats, offsets: Floats) -> Estimate:
        """Return the last coefficient of a logistic regression of the class, with Wald's interval.

        `design` has shape (n_terms, n_samples), and `offsets` (n_samples,). The fit is by Newton's
        method with step halving. The estimate is NaN if that does not converge.
        """
        signs = np.where(self.positive, 1.0, -1.0)

        def log_likelihood(coefficients: Floats) -> float:
            return float(self.weights @ log_expit(signs * (coefficients @ design + offsets)))

        # Start from 0, or from a last coefficient of 1, near which a slope usually ends.
        coefficients = max(np.zeros(len(design)), np.eye(len(design))[-1], key=log_likelihood)
        likelihood = log_likelihood(coefficients)
        for _ in range(_MAX_NEWTON_STEPS):
            # The fitted probability of the class that each row is not in.
            misses = expit(-signs * (coefficients @ design + offsets))
            information = design * (self.weights * misses * (1 - misses)) @ design.T
            covariance = np.linalg.pinv(information)
            step = covariance @ (design @ (self.weights * signs * misses))
            if np.abs(step).max() < _NEWTON_TOLERANCE:
                break
            lowest_accepted = likelihood - _LIKELIHOOD_TOLERANCE * abs(likelihood)
            likelihood = log_likelihood(coefficients + step)
            while likelihood < lowest_accepted:
                step /= 2
                likelihood = log_likelihood(coefficients + step)
            coefficients = coefficients + step
        else:
            return Estimate()

        if not self.simple_sample:  # The sandwich estimator.
            covariance = covariance @ self._covariance_of_sums(design * signs * misses) @ covariance
        value = float(coefficients[-1])
        half_width = self._quantile * float(np.sqrt(covariance[-1, -1]))
        return Estimate(value, value - half_width, value + half_width)

    def _bin_of_each_row(self) -> Ints:
        """Return each row's bin, from 0 in order of posterior, shape (n_samples,).

        The bins have about equal weight. Tied rows stay together, and no bin is empty.
        """
        _, ranks = np.unique(self.log_odds.round(_TIE_DECIMALS), return_inverse=True)
        rank_weights = sum_by(ranks, self.weights)
        affordable_bins = self.unit_counts.sum() // _OBSERVATIONS_PER_BIN
        n_bins = int(np.clip(affordable_bins, _MIN_BINS, _MAX_BINS))
        mid_quantiles = (rank_weights.cumsum() - rank_weights / 2) / self.weights.sum()
        _, bin_of_rank = np.unique((mid_quantiles * n_bins).astype(np.intp), return_inverse=True)
        return bin_of_rank[ranks]

    def _effective_bin_sizes(self, bins: Ints, totals: Floats) -> Floats:
        """Return Kish's effective size (Σw)²/Σw² of each bin, whose Σw are the `totals`.

        The rows that one unit has in one bin count as a single row, with their total weight.
        """
        n_units = len(self.unit_counts)
        cell_keys, cells = np.unique(bins * n_units + self.units, return_inverse=True)
        cell_bins, cell_units = np.divmod(cell_keys, n_units)
        squares = sum_by(cells, self.weights) ** 2 / self.unit_counts[cell_units]
        return totals**2 / sum_by(cell_bins, squares)


def _widening(slope: float) -> float:
    """Return the factor for a cross-validated interval. A slope that is NaN gives 1."""
    return 1 + float(np.clip(np.nan_to_num(1 - slope), 0, _MAX_WIDENING - 1))
