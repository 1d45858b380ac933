"""95% confidence intervals for rates, for ratios of rates, and for the area under a ROC curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from discrim.core.arrays import Floats
from discrim.validation.arithmetic import ratio

Z_95 = 1.959963984540054  # The 97.5% point of the standard normal distribution.

# The limits of an AUC are found by trying areas that are evenly spaced in log odds. These reach
# to about 1e-7 from 0 and from 1, in steps of 0.005, which is at most 0.00125 in area.
_AUC_GRID_LOG_ODDS = 16
_AUC_GRID_POINTS = 6401


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% limits. NaN stands for one that is undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def t_quantile(n_groups: Floats | float) -> Floats:
    """Return what replaces `Z_95` when a variance is estimated from `n_groups` groups."""
    return np.asarray(stdtrit(np.maximum(n_groups - 1, 1), 0.975))


def wilson(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Return the lower and upper limits of Wilson's score interval for a rate among n trials."""
    pull = ratio(Z_95**2, n)  # How strongly the interval's centre is drawn towards one half.
    half_width = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low = (rate + pull / 2 - half_width) / (1 + pull)
    high = (rate + pull / 2 + half_width) / (1 + pull)
    # Rounding must not leave a rate of exactly 0 or 1 outside its own interval.
    return np.where(rate == 0, 0.0, low), np.where(rate == 1, 1.0, high)


def effective_size(rate: Floats, variance: Floats, n_groups: Floats, n_rows: Floats) -> Floats:
    """Return how many independent rows would give as wide an interval as grouped rows do.

    This is Korn and Graubard's (1998) effective sample size: the n at which the binomial variance
    of `rate` equals the `variance` found between groups, lowered because that variance is itself
    an estimate. Before it is lowered, it is held between the numbers of groups and of rows.

    With no error at all, each group counts as one row, since the next might be wholly wrong. A few
    scattered errors do not make that less likely. So the size is also kept small enough that the
    interval claims no more than that of a perfect result.
    """
    # Rounding turns a variance that is mere rounding error into zero.
    size = np.minimum(ratio(rate * (1 - rate), variance.round(20)), n_rows)
    size = np.where(np.isnan(size), n_groups, size)
    few_groups_factor = (Z_95 / t_quantile(n_groups)) ** 2
    least_size = np.minimum(n_groups, n_rows) * few_groups_factor
    perfect_limit = least_size / (least_size + Z_95**2)
    # Wilson's formula, solved for the n that puts its limit there. A low rate is the mirror case.
    excess = (np.maximum(rate, 1 - rate) - perfect_limit).clip(0)
    greatest_size = ratio(Z_95**2 * perfect_limit * (1 - perfect_limit), excess**2)
    return np.asarray(np.maximum(np.fmin(size * few_groups_factor, greatest_size), least_size))


def auc_score_interval(auc: float, n_negative: float, n_positive: float) -> tuple[float, float]:
    """Return the limits of Newcombe's (2006) score interval for an AUC.

    An area is inside if `auc` is within 1.96 standard errors of it, by Hanley and McNeil's
    variance at that area. The interval therefore has some width even when `auc` is 1.
    """
    areas = expit(np.linspace(-_AUC_GRID_LOG_ODDS, _AUC_GRID_LOG_ODDS, _AUC_GRID_POINTS))
    mean_size = (n_negative + n_positive) / 2
    # The correlations between two pairs that share a positive row, and that share a negative one.
    correlations = (1 - areas) / (2 - areas) + areas / (1 + areas)
    n_pairs = n_negative * n_positive
    variances = areas * (1 - areas) * (1 + (mean_size - 1) * correlations) / n_pairs
    inside = areas[np.square(areas - auc) <= Z_95**2 * variances]
    return float(inside.min(initial=auc)), float(inside.max(initial=auc))


def ratio_interval(numerator: Estimate, denominator: Estimate) -> Estimate:
    """Return the ratio of two independent rates, with limits by Donner and Zou's (2012) MOVER-R.

    The ratio and its upper limit are infinite if only the denominator is 0, and all is NaN if
    both rates are.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(np.divide(numerator.value, denominator.value))
        # The upper limit of a/b is one over the lower limit of b/a.
        high = float(np.divide(1.0, _lower_limit_of_ratio(denominator, numerator)))
    if np.isnan(value):
        return Estimate()
    return Estimate(value, _lower_limit_of_ratio(numerator, denominator), high)


def _lower_limit_of_ratio(a: Estimate, b: Estimate) -> float:
    """Return MOVER-R's lower limit of a/b, which is the smaller root of a quadratic.

    The root is written in the form that still holds when the leading coefficient is 0.
    """
    if a.value == 0:
        return 0.0
    constant = a.low * (2 * a.value - a.low)
    leading = b.high * (2 * b.value - b.high)
    product = a.value * b.value
    discriminant = max(product**2 - constant * leading, 0)
    return float(ratio(constant, product + np.sqrt(discriminant)))
