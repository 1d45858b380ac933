"""Exact error rates for two normal classes with one covariance."""

import math
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.decisions import log


@dataclass(frozen=True)
class TheoreticalErrors:
    """What the rule would do if the fitted means and covariance were the true ones."""

    squared_distance: float
    cutoff: float  # The first class is chosen when W(x) is at least this.
    second_given_first: float  # P(2|1)
    first_given_second: float  # P(1|2)
    expected_cost: float


def log_cost_ratio(costs: Floats | None) -> float:
    """ln L(2|1) − ln L(1|2), each net of the cost of being right."""
    if costs is None:
        return 0.0
    regrets = log(np.maximum([costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]], 0.0))
    return float(regrets[0]) - float(regrets[1])


def theoretical_errors(
    squared: float, cutoff: float, priors: Floats, costs: Floats | None
) -> TheoreticalErrors:
    """W(x) is normal with variance D², and mean D²/2 in the first class, −D²/2 in the second."""
    if squared == 0:
        errors = [float(cutoff > 0), float(cutoff <= 0)]
    else:
        gaps = (squared / 2 - cutoff, squared / 2 + cutoff)
        errors = [0.5 * math.erfc(gap / math.sqrt(2 * squared)) for gap in gaps]
    costs = 1 - np.eye(2) if costs is None else costs
    expected = sum(
        priors[true] * (error * costs[true][1 - true] + (1 - error) * costs[true][true])
        for true, error in enumerate(errors)
    )
    return TheoreticalErrors(squared, cutoff, errors[0], errors[1], float(expected))
