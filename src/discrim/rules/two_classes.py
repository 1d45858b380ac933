"""Exact error rates for two normal classes with one covariance."""

import math
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.decisions import log


@dataclass(frozen=True)
class TheoreticalErrors:
    """What the rule would do if the fitted means and covariance were the true ones."""

    squared_distance: float  # Mahalanobis's D² between the two means.
    cutoff: float  # The first class is chosen when W(x) is at least this.
    second_given_first: float  # P(2|1)
    first_given_second: float  # P(1|2)
    expected_cost: float


def log_cost_ratio(costs: Floats | None) -> float:
    """Return ln L(2|1) − ln L(1|2), where each cost is net of the cost of being right."""
    if costs is None:
        return 0.0
    regrets = [costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]]
    log_regrets = log(np.maximum(regrets, 0.0))
    return float(log_regrets[0]) - float(log_regrets[1])


def theoretical_errors(
    squared_distance: float, cutoff: float, priors: Floats, costs: Floats | None
) -> TheoreticalErrors:
    """Return the error rates of the rule that chooses the first class when W(x) ≥ `cutoff`.

    W(x) is normal with variance D². Its mean is D²/2 in the first class and −D²/2 in the second.
    """
    if squared_distance == 0:
        errors = [float(cutoff > 0), float(cutoff <= 0)]
    else:
        margins = (squared_distance / 2 - cutoff, squared_distance / 2 + cutoff)
        errors = [0.5 * math.erfc(margin / math.sqrt(2 * squared_distance)) for margin in margins]
    if costs is None:
        costs = 1 - np.eye(2)
    expected_cost = sum(
        priors[true] * (error * costs[true][1 - true] + (1 - error) * costs[true][true])
        for true, error in enumerate(errors)
    )
    return TheoreticalErrors(
        squared_distance=squared_distance,
        cutoff=cutoff,
        second_given_first=errors[0],
        first_given_second=errors[1],
        expected_cost=float(expected_cost),
    )
