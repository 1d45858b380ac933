"""The linear rule's log odds for two normal classes, with 95% intervals on its coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtr, stdtr, stdtrit

from discrim.core.arrays import Floats
from discrim.rules.linear import LinearRule

_NODES, _HALVINGS = 40, 42
_TAILS = np.array([[0.025], [0.975]])


@dataclass(frozen=True)
class Coefficients:
    """For each column, and then the constant. NaN for a column that the rule left out."""

    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    p_value: Floats


def log_odds(
    rule: LinearRule, positive: int, log_prior_odds: float, estimated: bool
) -> Coefficients:
    """`rule` is the classical one. `estimated` says that the priors are the classes' shares.

    Regress a column on the class and the other columns: its coefficient in the log odds is δ/σ²,
    the class's effect over the residual variance. The t test of δ is exact, and is F to remove.
    """
    moments, metric, dof = rule.moments, rule.metric, rule.moments.dof
    gap = metric.whiten(moments.centred_means[[positive]] - moments.centred_means[[1 - positive]])
    slopes, squared = metric.directions(gap)[0], float(np.square(gap).sum())
    precisions = np.square(metric.whiten(np.eye(moments.width))).sum(axis=1)
    precisions[precisions == 0] = np.nan
    left, share = dof - metric.rank + 1, float((1 / moments.counts).sum())
    # The variance of δ's estimate, over σ². The classes' distance on the other columns adds to it.
    leverage = share + (squared - slopes**2 / precisions).clip(0) / dof
    unit = np.sqrt(leverage * precisions / dof)
    t = slopes / (unit * dof) * np.sqrt(left)
    limits = unit * _pivot_limits(t / np.sqrt(left), left)
    errors = unit * np.sqrt(left + 2 * t**2)

    # The constant's is by the delta method, about an estimate without the inverse's bias.
    middle, shrink = moments.means.mean(axis=0), left / dof
    middles = metric.whiten(middle[None])
    means = metric.whiten(moments.means)
    offset = float(slopes @ middle)
    of_means = np.square(means).sum(axis=1) @ (1 / moments.counts)
    of_covariance = (squared * np.square(middles).sum() + offset**2) / dof
    error = np.sqrt(shrink * (of_means + of_covariance) + share * estimated)
    ends = log_prior_odds - shrink * offset + stdtrit(left, _TAILS) * error

    estimate, (low, high) = np.append(slopes, log_prior_odds - offset), np.hstack([limits, ends])
    p_values = 2 * stdtr(left, -np.abs(np.append(t, ends.mean() / error)))
    # With many columns for the rows, the rule's own coefficient can be too large for its interval.
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    return Coefficients(estimate, np.append(errors, error), low, high, p_values)


def _pivot_limits(ratios: Floats, dof: float) -> Floats:
    """The 2.5% and 97.5% points of ratio·U + Z√U, for U chi-square and Z normal.

    That is the generalized pivot of δ/σ² (Weerahandi, 1993). It excludes 0 when the t test rejects.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    squares, weights = chdtri(dof, ndtr(nodes).clip(1e-15, 1 - 1e-15)), weights / weights.sum()
    reach = 8 * np.sqrt(dof * (1 + 2 * ratios**2)) + 8 * np.abs(ratios)
    found = np.tile(ratios * dof, (2, 1))
    for _ in range(_HALVINGS):
        below = ndtr((found[..., None] - ratios[:, None] * squares) / np.sqrt(squares)) @ weights
        reach = reach / 2
        found += np.where(below < _TAILS, reach, -reach)
    return np.asarray(found)
