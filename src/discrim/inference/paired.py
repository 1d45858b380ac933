"""Tests of the difference between two classifiers that were scored on the same rows.

Every test is two-sided, and every difference is the first classifier's figure less the second's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, ndtr, ndtri, stdtr, stdtrit

from discrim.core.arrays import Floats, Ints, Mask

_UPPER_TAIL = 0.975  # Of a two-sided 95% interval.
# A difference or a standard error no greater than this is zero but for rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class PairedTest:
    """A difference with its 95% limits and its test. NaN stands for what is undefined."""

    test: str  # "mcnemar", "delong", "corrected_t" or "clustered_t".
    difference: float
    low: float
    high: float
    statistic: float = np.nan
    df: float = np.nan
    p_value: float


def mcnemar(only_first: float, only_second: float, n: float) -> PairedTest:
    """Return McNemar's exact test of two accuracies on `n` independent test rows.

    `only_first` and `only_second` count the rows that just one classifier gets right. The limits
    are Bonett and Price's (2012), which add one row to each of those counts.
    """
    fewer = min(only_first, only_second)
    more = max(only_first, only_second)
    # The binomial distribution function at `fewer`, with a chance of one half.
    tail = betainc(more, fewer + 1, 0.5) if more else 1.0

    first_share = (only_first + 1) / (n + 2)
    second_share = (only_second + 1) / (n + 2)
    centre = first_share - second_share
    margin = ndtri(_UPPER_TAIL) * np.sqrt((first_share + second_share - centre**2) / (n + 2))
    return PairedTest(
        test="mcnemar",
        difference=(only_first - only_second) / n,
        low=float(max(centre - margin, -1)),
        high=float(min(centre + margin, 1)),
        p_value=float(min(2 * tail, 1)),
    )


def delong(differences: Floats, positive: Mask, counts: Floats) -> PairedTest:
    """Return DeLong's test of two AUCs on independent test rows (DeLong et al., 1988).

    `differences` are those of each row's two placements, and `counts` say how many cases each row
    stands for. All three arrays have shape (n_samples,).
    """
    difference = float(np.average(differences[positive], weights=counts[positive]))
    variance = 0.0
    for side in (positive, ~positive):
        n = counts[side].sum()
        squares = counts[side] @ (differences[side] - difference) ** 2
        variance += squares / (n * (n - 1)) if n > 1 else np.nan
    return _by_standard_error("delong", difference, np.sqrt(variance), df=np.nan)


def corrected_t(differences: Floats, test_over_train: float) -> PairedTest:
    """Return Nadeau and Bengio's (2003) corrected t test of cross-validated figures.

    `differences` has one entry for each fold of each repeat. The folds share training rows, so the
    variance of their mean gains a term in the ratio of a fold's rows to its training part's.
    """
    n_folds = len(differences)
    variance = differences.var(ddof=1) * (1 / n_folds + test_over_train)
    return _by_standard_error(
        "corrected_t", float(differences.mean()), np.sqrt(variance), df=n_folds - 1
    )


def clustered_t(differences: Floats, weights: Floats, groups: Ints, sides: Ints) -> PairedTest:
    """Return the t test of a difference on test rows whose independent units are `groups`.

    The variance is that between the groups' sums (Obuchowski, 1997 and 1998). For accuracies, the
    `differences` are −1, 0 or 1, and `sides` is all 0. For AUCs they are those of placements, and
    `sides` is 1 for a positive row. All four arrays have shape (n_samples,).
    """
    shares = weights / np.bincount(sides, weights)[sides]
    difference = float(np.average(differences, weights=shares))
    _, numbered = np.unique(groups, return_inverse=True)
    residuals = np.bincount(numbered, shares * (differences - difference))
    n_groups = len(residuals)
    variance = residuals @ residuals * n_groups / (n_groups - 1) if n_groups > 1 else np.nan
    return _by_standard_error("clustered_t", difference, float(np.sqrt(variance)), df=n_groups - 1)


def _by_standard_error(test: str, difference: float, error: float, df: float) -> PairedTest:
    """Return the t test of a difference, or the z test if `df` is NaN.

    With no variation there is no interval. The test then finds nothing if there is no difference
    either, and is otherwise undefined.
    """
    if not error > _ROUNDING:
        p_value = 1.0 if abs(difference) <= _ROUNDING else np.nan
        return PairedTest(
            test=test, difference=difference, low=np.nan, high=np.nan, df=df, p_value=p_value
        )
    statistic = difference / error
    if np.isnan(df):
        quantile = ndtri(_UPPER_TAIL)
        tail = ndtr(-abs(statistic))
    else:
        quantile = stdtrit(df, _UPPER_TAIL)
        tail = stdtr(df, -abs(statistic))
    return PairedTest(
        test=test,
        difference=difference,
        low=float(max(difference - quantile * error, -1)),
        high=float(min(difference + quantile * error, 1)),
        statistic=float(statistic),
        df=df,
        p_value=float(2 * tail),
    )


def holm(p_values: Floats) -> Floats:
    """Return the p-values adjusted for their number by Holm's (1979) method. NaN stays NaN."""
    order = np.argsort(p_values)  # NaN comes last.
    n_larger = len(p_values) - np.arange(len(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * n_larger)
    return adjusted.clip(max=1)
