"""95% intervals for rates and areas."""

import numpy as np
from scipy.special import expit, stdtrit

from discrim.core.arrays import Floats

Z = 1.959963984540054


def ratio(top: Floats | float, bottom: Floats | float) -> Floats:
    """NaN, for undefined, where there is nothing under the line."""
    return np.asarray(top / np.where(np.asarray(bottom) > 0, bottom, np.nan))


def wilson(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    pull = ratio(Z**2, n)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (rate + pull / 2 - half) / (1 + pull), (rate + pull / 2 + half) / (1 + pull)
    return np.where(rate == 0, 0.0, low), np.where(rate == 1, 1.0, high)


def effective_size(rate: Floats, variance: Floats, groups: Floats, rows: Floats) -> Floats:
    """The independent rows whose interval would be as wide as the groups' (Korn and Graubard).

    With no variation to go by, each group counts as one row.
    """
    worth = np.minimum(ratio(rate * (1 - rate), variance.round(20)), rows)
    worth = np.where(np.isnan(worth), groups, worth) * (Z / student(groups)) ** 2
    return np.asarray(np.maximum(worth, np.minimum(groups, rows) * (Z / student(groups)) ** 2))


def student(groups: Floats | float) -> Floats:
    """What stands for `Z` when a variance is estimated from so many groups."""
    return np.asarray(stdtrit(np.maximum(groups - 1, 1), 0.975))


def auc_score_interval(auc: float, first: float, second: float) -> tuple[float, float]:
    """Newcombe's (2006): each limit is judged by Hanley and McNeil's variance at that limit."""
    areas = expit(np.linspace(-16, 16, 6401))
    spread = (1 - areas) / (2 - areas) + areas / (1 + areas)
    variances = areas * (1 - areas) * (1 + ((first + second) / 2 - 1) * spread) / (first * second)
    inside = areas[np.square(areas - auc) <= Z**2 * variances]
    return float(inside.min(initial=auc)), float(inside.max(initial=auc))


def ratio_interval(
    top: tuple[float, float, float], bottom: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Of two independent rates, each with its limits: Donner and Zou's (2012) MOVER-R."""

    def least(a: float, a_low: float, b: float, b_high: float) -> float:
        # The smaller root, in the form that holds when its square's coefficient is 0.
        near, far = a_low * (2 * a - a_low), b_high * (2 * b - b_high)
        return float(ratio(near, a * b + np.sqrt(max((a * b) ** 2 - near * far, 0)))) if a else 0.0

    (a, a_low, a_high), (b, b_low, b_high) = top, bottom
    with np.errstate(divide="ignore", invalid="ignore"):
        value, high = np.divide([a, 1.0], [b, least(b, b_low, a, a_high)]).tolist()
    if np.isnan(value):
        return value, value, value
    return value, least(a, a_low, b, b_high), high
