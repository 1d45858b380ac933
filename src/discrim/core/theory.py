"""Exact error rates for two normal classes with one covariance."""

import math
from dataclasses import dataclass

from discrim.core.fisher import log_cost_ratio
from discrim.core.linear import LinearRule


@dataclass(frozen=True)
class TheoreticalErrors:
    """What the rule would do if the fitted means and covariance were the true ones."""

    squared_distance: float
    cutoff: float  # The first class is chosen when W(x) is at least this.
    second_given_first: float  # P(2|1)
    first_given_second: float  # P(1|2)
    expected_cost: float


def theoretical_errors(rule: LinearRule) -> TheoreticalErrors:
    """W(x) is normal with variance D², and mean D²/2 in the first class, −D²/2 in the second."""
    assert rule.priors is not None
    squared = float(rule.separations[0, 1])
    cutoff = float(rule.bias[1] - rule.bias[0]) - log_cost_ratio(rule.costs)
    if squared == 0:
        errors = [float(cutoff > 0), float(cutoff <= 0)]
    else:
        gaps = (squared / 2 - cutoff, squared / 2 + cutoff)
        errors = [0.5 * math.erfc(gap / math.sqrt(2 * squared)) for gap in gaps]
    costs = [[0, 1], [1, 0]] if rule.costs is None else rule.costs
    expected = sum(
        rule.priors[true] * (error * costs[true][1 - true] + (1 - error) * costs[true][true])
        for true, error in enumerate(errors)
    )
    return TheoreticalErrors(squared, cutoff, errors[0], errors[1], float(expected))
