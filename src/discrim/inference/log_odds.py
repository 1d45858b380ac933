"""The linear rule's log odds for two normal classes, with 95% intervals on its coefficients.

The log odds are linear in x, as in logistic regression. The slopes are S⁻¹(m₁ − m₀), for the class
means m₁ and m₀, and the constant is the log prior odds less the slopes times the means' midpoint.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtr, stdtr, stdtrit

from discrim.core.arrays import Floats
from discrim.rules.linear import LinearRule

# The probabilities at the two ends of a 95% interval. As a column, they give limits of shape
# (2, n_coefficients).
_TAILS = np.array([[0.025], [0.975]])

# The next three govern the numerical search for a limit. Each trades time against accuracy, and
# its value is a judgement.
_QUADRATURE_NODES = 40
_BRACKET_DEVIATIONS = 8  # A limit is sought within about this many standard deviations of the mean.
_BISECTIONS = 42  # These leave 2⁻⁴², or about 2e-13, of that distance.


@dataclass(frozen=True)
class Coefficients:
    """The coefficients of the log odds: a slope for each column, and then the constant.

    Every field has shape (n_features + 1,), and its name is a table column. A column that the rule
    left out has an estimate of zero, and NaN in the other fields.
    """

    estimate: Floats
    se: Floats
    low: Floats  # The ends of the 95% interval.
    high: Floats
    p_value: Floats


def log_odds(
    rule: LinearRule, positive: int, log_prior_odds: float, priors_estimated: bool
) -> Coefficients:
    """Return the coefficients of the log odds of one class against the other, with their tests.

    Parameters
    ----------
    rule : LinearRule
        The classical rule for two classes, without shrinkage.
    positive : int
        The code, 0 or 1, of the class whose odds are wanted.
    log_prior_odds : float
        The log of that class's prior over the other's.
    priors_estimated : bool
        Whether the priors are the classes' shares of the sample, which adds their sampling error
        to that of the constant.
    """
    moments = rule.moments
    metric = rule.metric
    difference = moments.centred_means[[positive]] - moments.centred_means[[1 - positive]]
    whitened_difference = metric.whiten(difference)
    terms = _SharedTerms(
        slopes=metric.directions(whitened_difference)[0],
        squared_distance=float(np.square(whitened_difference).sum()),
        residual_dof=moments.dof - metric.rank + 1,
        reciprocal_sizes=float((1 / moments.counts).sum()),
    )
    slopes = _slope_inference(rule, terms)
    constant = _constant_inference(rule, terms, log_prior_odds, priors_estimated)

    estimate = np.append(slopes.estimate, constant.estimate)
    # With many columns for the rows, the rule's own coefficient can be too large for its interval,
    # which is then stretched to hold it.
    return Coefficients(
        estimate=estimate,
        se=np.append(slopes.se, constant.se),
        low=np.minimum(np.append(slopes.low, constant.low), estimate),
        high=np.maximum(np.append(slopes.high, constant.high), estimate),
        p_value=np.append(slopes.p_value, constant.p_value),
    )


@dataclass(frozen=True)
class _SharedTerms:
    """The quantities that enter the errors of both the slopes and the constant."""

    slopes: Floats  # (n_features,)
    squared_distance: float  # Mahalanobis's D² between the two class means.
    residual_dof: float  # Of the regression of one column on the class and the other columns.
    reciprocal_sizes: float  # 1/n₀ + 1/n₁


def _slope_inference(rule: LinearRule, terms: _SharedTerms) -> Coefficients:
    """Return the slopes with their errors, intervals and tests, each of shape (n_features,).

    Regress a column on the class and the other columns. The column's slope in the log odds is
    δ/σ²: the class's effect over the residual variance. The t test of δ is exact, and its square is
    stepwise selection's F to remove.
    """
    dof = rule.moments.dof
    slopes = terms.slopes
    residual_dof = terms.residual_dof
    # The diagonal of S⁻¹. It is zero for a column that the rule left out.
    precisions = np.square(rule.metric.whiten(np.eye(rule.moments.width))).sum(axis=1)
    precisions[precisions == 0] = np.nan

    # The variance of δ's estimate, over σ². The classes' distance on the other columns adds to it.
    distance_on_others = (terms.squared_distance - slopes**2 / precisions).clip(0)
    leverage = terms.reciprocal_sizes + distance_on_others / dof
    # What turns the pivot of `_pivot_limits` into a slope.
    unit = np.sqrt(leverage * precisions / dof)
    t = slopes / (unit * dof) * np.sqrt(residual_dof)
    low, high = unit * _pivot_limits(t / np.sqrt(residual_dof), residual_dof)
    return Coefficients(
        estimate=slopes,
        se=unit * np.sqrt(residual_dof + 2 * t**2),  # The pivot's standard deviation.
        low=low,
        high=high,
        p_value=2 * stdtr(residual_dof, -np.abs(t)),
    )


def _constant_inference(
    rule: LinearRule, terms: _SharedTerms, log_prior_odds: float, priors_estimated: bool
) -> Coefficients:
    """Return the constant with its error, interval and test, each of shape (1,).

    The error is by the delta method. S⁻¹ is too large on average, so the interval and the test are
    centred on an estimate that is shrunk to offset that bias.
    """
    moments = rule.moments
    midpoint = moments.means.mean(axis=0)
    whitened_midpoint = rule.metric.whiten(midpoint[None])
    whitened_means = rule.metric.whiten(moments.means)
    offset = float(terms.slopes @ midpoint)
    shrink = terms.residual_dof / moments.dof

    from_means = np.square(whitened_means).sum(axis=1) @ (1 / moments.counts)
    squared_midpoint = np.square(whitened_midpoint).sum()
    from_covariance = (terms.squared_distance * squared_midpoint + offset**2) / moments.dof
    variance = shrink * (from_means + from_covariance)
    if priors_estimated:
        variance += terms.reciprocal_sizes  # The variance of log(n₁/n₀).
    error = np.sqrt(variance)

    limits = log_prior_odds - shrink * offset + stdtrit(terms.residual_dof, _TAILS) * error
    t = limits.mean() / error
    return Coefficients(
        estimate=np.array([log_prior_odds - offset]),
        se=np.array([error]),
        low=limits[0],
        high=limits[1],
        p_value=np.array([2 * stdtr(terms.residual_dof, -np.abs(t))]),
    )


def _pivot_limits(ratios: Floats, dof: float) -> Floats:
    """Return the 2.5% and 97.5% points of ratio·U + Z√U, of shape (2, len(ratios)).

    U is chi-square on `dof` degrees of freedom, and Z is standard normal. That is the generalized
    pivot of δ/σ² (Weerahandi, 1993). Its interval excludes 0 when the t test rejects.

    Given U the pivot is normal, so its distribution function is an average over U. The average is
    taken by Gauss-Hermite quadrature, and inverted by bisection.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_NODES)
    weights = weights / weights.sum()
    # Each normal node becomes a quantile of U. The clipping keeps it finite and above zero.
    chi_squares = chdtri(dof, ndtr(nodes).clip(1e-15, 1 - 1e-15))

    deviations = np.sqrt(dof * (1 + 2 * ratios**2))
    step = _BRACKET_DEVIATIONS * deviations + _BRACKET_DEVIATIONS * np.abs(ratios)
    limits = np.tile(ratios * dof, (2, 1))  # Both start at the pivot's mean.
    for _ in range(_BISECTIONS):
        z = (limits[..., None] - ratios[:, None] * chi_squares) / np.sqrt(chi_squares)
        probability_below = ndtr(z) @ weights
        step = step / 2
        limits += np.where(probability_below < _TAILS, step, -step)
    return np.asarray(limits)
