"""Agreement between actual and predicted classes that are grades, so that a miss has a size."""

import numpy as np
from scipy.special import betaincinv

from discrim.core.arrays import Floats, Ints
from discrim.validation.intervals import Z_95, Estimate

_TAIL = 0.025  # On either side of a 95% interval.
# A variance of kappa below this is zero but for rounding.
_NO_VARIANCE = 1e-14


def grade_agreement(confusion: Floats, ranks: Ints, n: float) -> dict[str, Estimate]:
    """Return "within_one", "kappa_linear" and "kappa_quadratic", each with its 95% limits.

    Parameters
    ----------
    confusion : array of shape (n_classes, n_classes)
        The count of each actual class (down) and predicted class (across).
    ranks : array of shape (n_classes,)
        Each class's place on the scale. A grade that is no class leaves a gap.
    n : float
        The number of independent observations behind the counts, which sets the intervals' width.
    """
    if not confusion.any():
        return {}
    shares = confusion / confusion.sum()
    steps = np.abs(ranks[:, None] - ranks).astype(np.float64)
    return {
        "within_one": _exact_rate(1 - float(shares[steps > 1].sum()), n),
        "kappa_linear": _weighted_kappa(shares, steps, n),
        "kappa_quadratic": _weighted_kappa(shares, steps**2, n),
    }


def _exact_rate(rate: float, n: float) -> Estimate:
    """Return a rate with Clopper and Pearson's limits.

    This rate is usually within a few misses of 1, which is where Wilson's interval covers worst.
    """
    hits = rate * n
    misses = n - hits
    low = betaincinv(hits, misses + 1, _TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses > 0 else 1.0
    return Estimate(rate, float(low), float(high))


def _weighted_kappa(shares: Floats, penalties: Floats, n: float) -> Estimate:
    """Return Cohen's weighted kappa, with limits from Fleiss, Cohen and Everitt's (1969) variance.

    That variance is zero if, for instance, no row is misclassified. The limits are then undefined,
    since an interval of no width would claim certainty.
    """
    actual = shares.sum(axis=1)
    predicted = shares.sum(axis=0)
    by_chance = float(actual @ penalties @ predicted)
    if not by_chance:  # Every row is of one grade, and is given it.
        return Estimate()
    kappa = 1 - float((shares * penalties).sum()) / by_chance

    # How much a row in each cell moves kappa, up to a constant.
    margins = (penalties @ predicted)[:, None] + actual @ penalties
    influences = (margins * (1 - kappa) - penalties) / by_chance
    variance = float((shares * np.square(influences - (shares * influences).sum())).sum())
    if variance < _NO_VARIANCE:
        return Estimate(kappa)
    margin = Z_95 * float(np.sqrt(variance / n))
    return Estimate(kappa, max(kappa - margin, -1.0), min(kappa + margin, 1.0))
