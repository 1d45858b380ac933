"""Tests of whether the class means differ. The F approximations are those of R's `manova`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.incomplete import Observed
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.rules.linear import LinearRule


@dataclass(frozen=True)
class FTests:
    """A statistic and its F test, for each variable, pair or criterion. NaN where undefined."""

    statistic: Floats
    F: Floats
    df1: Floats
    df2: Floats
    p_value: Floats

    def named(self, statistic: str) -> dict[str, Floats]:
        return {
            statistic if name == "statistic" else name: each for name, each in vars(self).items()
        }


def _f_tests(statistic: Floats, ratio: Floats, df1: Floats | float, df2: Floats | float) -> FTests:
    """`ratio` is the sum of squares for the hypothesis over that for error."""
    first, second = (np.broadcast_to(df, ratio.shape).astype(np.float64) for df in (df1, df2))
    second[second <= 0] = np.nan
    F = ratio * second / first
    return FTests(statistic, F, first, second, fdtrc(first, second, F))


def univariate(moments: Moments) -> FTests:
    """Wilks' lambda and the one-way F of each column."""
    flat = flat_columns(moments, moments.within, moments.n)
    ratio = moments.between.diagonal / np.where(flat, np.nan, moments.within.diagonal)
    return _f_tests(1 / (1 + ratio), ratio, moments.n_present - 1, moments.dof)


def univariate_observed(observed: Observed) -> FTests:
    """The same, for each column from the values that it has."""
    counts, within = observed.counts, observed.squares.sum(axis=0)
    n, k = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    gaps = observed.means - (counts * observed.means).sum(axis=0) / n.clip(1e-300)
    ratio = (counts * gaps**2).sum(axis=0) / np.where((within > 0) & (k > 1), within, np.nan)
    return _f_tests(1 / (1 + ratio), ratio, (k - 1).clip(1), n - k)


MANOVA_TESTS = ("wilks", "pillai", "hotelling_lawley", "roy")


def manova(eigenvalues: Floats, rank: int, moments: Moments) -> FTests:
    """The four statistics, in the order of `MANOVA_TESTS`, from the eigenvalues of W⁻¹B."""
    p, q, dof = rank, moments.n_present - 1, moments.dof
    s, m, n = min(p, q), (abs(p - q) - 1) / 2, (dof - p - 1) / 2
    log_inverse = np.log1p(eigenvalues).sum()
    root = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
    pillai, trace, largest = (
        (eigenvalues / (1 + eigenvalues)).sum(),
        eigenvalues.sum(),
        eigenvalues[0],
    )
    ratios = [
        np.expm1(log_inverse / root),
        pillai / (1 / (1 + eigenvalues)).sum(),
        trace / s,
        largest,
    ]
    df1 = [p * q, s * (2 * m + s + 1), s * (2 * m + s + 1), max(p, q)]
    rao = (dof - (p - q + 1) / 2) * root - (p * q - 2) / 2
    df2 = [rao, s * (2 * n + s + 1), 2 * (s * n + 1), dof - max(p, q) + q]
    statistics = np.array([np.exp(-log_inverse), pillai, trace, largest])
    return _f_tests(statistics, np.array(ratios), np.array(df1), np.array(df2))


def pairwise(rule: LinearRule) -> tuple[Ints, Ints, FTests]:
    """Each pair's squared Mahalanobis distance and Hotelling's F, with no adjustment."""
    moments, p = rule.moments, rule.metric.rank
    first, second = np.triu_indices(rule.n_classes, 1)
    squared = rule.separations[first, second]
    size = 1 / (1 / moments.counts[first] + 1 / moments.counts[second])
    return first, second, _f_tests(squared, size * squared / moments.dof, p, moments.dof - p + 1)


@dataclass(frozen=True)
class FunctionTests:
    """Bartlett's test that functions j to r add nothing, for each j."""

    wilks: Floats
    chi2: Floats
    df: Ints
    p_value: Floats


def wilks_by_function(eigenvalues: Floats, rank: int, moments: Moments) -> FunctionTests:
    log_inverse = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    chi2 = (moments.n - 1 - (rank + moments.n_present) / 2) * log_inverse
    earlier = np.arange(len(eigenvalues))
    df = (rank - earlier) * (moments.n_present - 1 - earlier)
    return FunctionTests(np.exp(-log_inverse), chi2, df, chdtrc(df, chi2))
