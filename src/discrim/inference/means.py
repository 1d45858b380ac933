"""Tests of whether the class means differ. The F approximations are those of R's `manova`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.incomplete import Observed
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.rules.linear import LinearRule

MANOVA_TESTS = ("wilks", "pillai", "hotelling_lawley", "roy")


@dataclass(frozen=True)
class FTests:
    """A statistic and its F test, for each variable, pair of classes or MANOVA criterion.

    Every field has shape (n_tests,), with NaN where it is undefined. The field names are table
    columns.
    """

    statistic: Floats
    F: Floats
    df1: Floats
    df2: Floats
    p_value: Floats

    def named(self, statistic: str) -> dict[str, Floats]:
        """Return the fields as a table's columns, with the first under the given name."""
        return {
            statistic: self.statistic,
            "F": self.F,
            "df1": self.df1,
            "df2": self.df2,
            "p_value": self.p_value,
        }


def _f_tests(statistic: Floats, ratio: Floats, df1: Floats | float, df2: Floats | float) -> FTests:
    """Return the F tests for `ratio`, the sum of squares for the hypothesis over that for error."""
    hypothesis_df = np.broadcast_to(df1, ratio.shape).astype(np.float64)
    error_df = np.broadcast_to(df2, ratio.shape).astype(np.float64)
    error_df[error_df <= 0] = np.nan
    F = ratio * error_df / hypothesis_df
    p_value = fdtrc(hypothesis_df, error_df, F)
    return FTests(statistic=statistic, F=F, df1=hypothesis_df, df2=error_df, p_value=p_value)


def univariate(moments: Moments) -> FTests:
    """Return Wilks' lambda and the one-way F test of each column.

    A column that does not vary within the classes gets NaN.
    """
    flat = flat_columns(moments, moments.within, moments.n)
    ratio = moments.between.diagonal / np.where(flat, np.nan, moments.within.diagonal)
    return _f_tests(1 / (1 + ratio), ratio, moments.n_present - 1, moments.dof)


def univariate_observed(observed: Observed) -> FTests:
    """Return the tests of `univariate` for incomplete rows, using the values each column has."""
    counts = observed.counts  # (n_classes, n_features)
    n = counts.sum(axis=0)
    k = np.count_nonzero(counts, axis=0)
    overall_means = (counts * observed.means).sum(axis=0) / n.clip(1e-300)
    differences = observed.means - overall_means
    between = (counts * differences**2).sum(axis=0)
    within = observed.squares.sum(axis=0)
    testable = (within > 0) & (k > 1)
    ratio = between / np.where(testable, within, np.nan)
    return _f_tests(1 / (1 + ratio), ratio, (k - 1).clip(1), n - k)


def manova(eigenvalues: Floats, rank: int, moments: Moments) -> FTests:
    """Return the four multivariate tests, in the order of `MANOVA_TESTS`.

    `eigenvalues` are those of W⁻¹B, largest first, with one for each canonical function. `rank` is
    the number of independent variables. Roy's F is an upper bound, so its p-value is a lower one.
    """
    # The usual parameters of the four null distributions. Here n is not the number of rows.
    dof = moments.dof
    p = rank
    q = moments.n_present - 1
    s = min(p, q)
    m = (abs(p - q) - 1) / 2
    n = (dof - p - 1) / 2

    # Wilks' lambda, by Rao's approximation.
    minus_log_wilks = np.log1p(eigenvalues).sum()
    wilks = np.exp(-minus_log_wilks)
    root = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
    wilks_ratio = np.expm1(minus_log_wilks / root)
    wilks_df2 = (dof - (p - q + 1) / 2) * root - (p * q - 2) / 2

    # The divisor is s − pillai, summed in a form that does not cancel.
    pillai = (eigenvalues / (1 + eigenvalues)).sum()
    pillai_ratio = pillai / (1 / (1 + eigenvalues)).sum()

    hotelling_lawley = eigenvalues.sum()
    roy = eigenvalues[0]
    trace_df1 = s * (2 * m + s + 1)
    return _f_tests(
        statistic=np.array([wilks, pillai, hotelling_lawley, roy]),
        ratio=np.array([wilks_ratio, pillai_ratio, hotelling_lawley / s, roy]),
        df1=np.array([p * q, trace_df1, trace_df1, max(p, q)]),
        df2=np.array([wilks_df2, s * (2 * n + s + 1), 2 * (s * n + 1), dof - max(p, q) + q]),
    )


def pairwise(rule: LinearRule) -> tuple[Ints, Ints, FTests]:
    """Return Hotelling's F test for each pair of classes, with no adjustment for their number.

    Returns
    -------
    first, second : ndarray of shape (n_pairs,)
        The codes of the two classes.
    tests : FTests
        The statistic is the squared Mahalanobis distance between the two means, in the covariance
        pooled over all the classes.
    """
    moments = rule.moments
    p = rule.metric.rank
    first, second = np.triu_indices(rule.n_classes, 1)
    squared_distances = rule.separations[first, second]
    pair_sizes = 1 / (1 / moments.counts[first] + 1 / moments.counts[second])
    t_squared = pair_sizes * squared_distances
    tests = _f_tests(squared_distances, t_squared / moments.dof, p, moments.dof - p + 1)
    return first, second, tests


@dataclass(frozen=True)
class FunctionTests:
    """Bartlett's tests that the canonical functions from the j-th on add nothing, for each j.

    Every field has shape (n_functions,), and its name is a table column.
    """

    wilks: Floats
    chi2: Floats
    df: Ints
    p_value: Floats


def wilks_by_function(eigenvalues: Floats, rank: int, moments: Moments) -> FunctionTests:
    """Return Bartlett's tests of the canonical functions. The arguments are those of `manova`."""
    k = moments.n_present
    # Summing from the last eigenvalue gives −log Λ for each function and all that follow it.
    minus_log_wilks = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    chi2 = (moments.n - 1 - (rank + k) / 2) * minus_log_wilks
    n_earlier = np.arange(len(eigenvalues))
    df = (rank - n_earlier) * (k - 1 - n_earlier)
    return FunctionTests(wilks=np.exp(-minus_log_wilks), chi2=chi2, df=df, p_value=chdtrc(df, chi2))
