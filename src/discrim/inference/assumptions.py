"""Tests of what the linear rule assumes: equal class covariances, and normal residuals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from discrim.base.messages import DiscrimError, sample_count
from discrim.core.arrays import Floats, spans
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.rules.covariance import class_metrics, pooled_metric

# Skewness needs the product of every pair of rows. Forming them for this many rows at a time
# avoids an (n_samples, n_samples) matrix.
_BLOCK_ROWS = 128


@dataclass(frozen=True)
class BoxM:
    """Box's test that the classes share one covariance. The field names are table columns."""

    M: float
    # The chi-square approximation.
    chi2: float
    df: float
    p_value_chi2: float
    # The F approximation.
    F: float
    df1: float
    df2: float
    p_value: float
    # The log determinants of the pooled covariance, and of each class's: (n_classes,).
    log_det_pooled: float
    log_dets: Floats


def box_m(moments: Moments, rows: Rows | None) -> BoxM:
    """Return Box's (1949) test, with its chi-square and F approximations.

    `moments` must hold a scatter for each class. `rows`, if given, are read a second time when
    the moments are too ill conditioned to use as they are.
    """
    moments, metrics, _ = class_metrics(moments, rows)
    _, pooled, _, _ = pooled_metric(moments, None, 0.0)
    p = pooled.rank
    k = moments.n_present
    class_dofs = moments.counts - 1
    log_dets = np.array([metric.log_det for metric in metrics])
    # M is negative only by rounding.
    M = max(float(class_dofs @ (pooled.log_det - log_dets)), 0.0)

    # Box's two corrections for the sizes of the classes.
    reciprocals = float((1 / class_dofs).sum() - 1 / moments.dof)
    squared_reciprocals = float((1 / class_dofs**2).sum() - 1 / moments.dof**2)
    c1 = reciprocals * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (k - 1))
    c2 = squared_reciprocals * (p - 1) * (p + 2) / (6 * (k - 1))

    chi2 = (1 - c1) * M
    df1 = p * (p + 1) * (k - 1) / 2
    df2 = (df1 + 2) / max(abs(c2 - c1**2), 1e-300)
    if c2 > c1**2:
        F = M * (1 - c1 - df1 / df2) / df1
    else:
        # Here the approximating distribution of M has an upper bound.
        bound = df2 / (1 - c1 + 2 / df2)
        F = df2 * M / (df1 * (bound - M)) if bound > M else math.inf
    return BoxM(
        M=M,
        chi2=chi2,
        df=df1,
        p_value_chi2=float(chdtrc(df1, chi2)),
        F=F,
        df1=df1,
        df2=df2,
        p_value=float(fdtrc(df1, df2, F)),
        log_det_pooled=pooled.log_det,
        log_dets=log_dets,
    )


@dataclass(frozen=True)
class MardiaTest:
    """One of Mardia's tests of multivariate normality. The field names are table columns."""

    test: str  # "skewness" or "kurtosis", perhaps followed by "_corrected".
    statistic: float
    chi2: float | None  # For skewness only.
    df: float | None  # For skewness only.
    z: float | None  # For kurtosis only.
    p_value: float


def mardia(rows: Rows, moments: Moments | None = None) -> list[MardiaTest]:
    """Return Mardia's tests of skewness and kurtosis on the within-class residuals.

    The first two tests are the large-sample forms (Mardia, 1970), which reject normal data too
    often when the columns are many. The last two are corrected for the sample's size (Mardia,
    1974) and for the fitting of k class means.

    The time taken is quadratic in the number of rows, so pass a sample of a large table. Pass
    the rows' pooled `moments` if they are at hand.
    """
    moments, metric, _, _ = pooled_metric(moments or moments_of(rows, False), rows, 0.0)
    batch = rows.concatenate()
    n = moments.n
    p = metric.rank
    # The corrected variance of the kurtosis vanishes at dof = p and at dof = 2. Ask for more than
    # one degree of freedom beyond both.
    if moments.dof <= max(p + 1, 3):
        raise DiscrimError("too_few_to_test", samples=sample_count(n), columns=p)

    # Mardia whitens by the maximum-likelihood covariance, whose divisor is n.
    residuals = batch.X - moments.means[batch.codes]
    whitened = metric.whiten(residuals) * math.sqrt(n / moments.dof)
    shares = batch.frequencies / n
    skewness = _skewness(whitened, shares)
    squared_distances = np.square(whitened).sum(axis=1)
    kurtosis = float(shares @ np.square(squared_distances))

    mean_factor, variance_factor = _corrected_kurtosis_factors(moments, p)
    return [
        _skewness_test("skewness", skewness, p, size=n),
        _kurtosis_test("kurtosis", kurtosis, p, mean_factor=1.0, variance_factor=1 / n),
        _skewness_test("skewness_corrected", skewness, p, size=_corrected_size(moments, p)),
        _kurtosis_test("kurtosis_corrected", kurtosis, p, mean_factor, variance_factor),
    ]


def _skewness(whitened: Floats, shares: Floats) -> float:
    """Return Mardia's skewness: the mean, over all pairs of rows, of their inner product cubed.

    `whitened` has shape (n_samples, p), and `shares`, of shape (n_samples,), are the rows' weights
    as fractions of their total.
    """
    skewness = 0.0
    for block in spans(0, len(whitened), _BLOCK_ROWS):
        products = whitened[block] @ whitened.T
        skewness += float(shares[block] @ (products * products * products) @ shares)
    return max(skewness, 0.0)


def _skewness_test(name: str, skewness: float, p: int, size: float) -> MardiaTest:
    """Return the test that refers size × skewness / 6 to a chi-square distribution."""
    chi2 = size * skewness / 6
    df = p * (p + 1) * (p + 2) / 6
    p_value = float(chdtrc(df, chi2))
    return MardiaTest(test=name, statistic=skewness, chi2=chi2, df=df, z=None, p_value=p_value)


def _kurtosis_test(
    name: str, kurtosis: float, p: int, mean_factor: float, variance_factor: float
) -> MardiaTest:
    """Return the two-sided z test of the kurtosis.

    For normal data its mean is `mean_factor` × p(p + 2), and its variance is
    `variance_factor` × 8p(p + 2).
    """
    mean = mean_factor * p * (p + 2)
    variance = variance_factor * 8 * p * (p + 2)
    z = (kurtosis - mean) / math.sqrt(variance)
    p_value = math.erfc(abs(z) / math.sqrt(2))
    return MardiaTest(test=name, statistic=kurtosis, chi2=None, df=None, z=z, p_value=p_value)


def _corrected_size(moments: Moments, p: int) -> float:
    """Return what replaces n in the test of skewness, so that its chi-square has the right mean.

    With one class, this is n times Mardia's (1974) correction factor.
    """
    n = moments.n
    dof = moments.dof
    m = dof + 1  # The size of a single sample with the same degrees of freedom.
    size = (p + 1) * dof * (dof + 2) * (dof + 4) / (n * ((dof + 2) * (p + 1) - 6))
    # The sum of the cubed entries of the matrix that subtracts the class means. For a single
    # sample of m rows it is dof (dof − 1) / m.
    class_sizes = moments.counts[moments.present]
    cubes = float(((class_sizes - 1) * (class_sizes - 2) / class_sizes).sum())
    if cubes > 0:
        size *= dof * (dof - 1) / m / cubes
    return size * m / dof


def _corrected_kurtosis_factors(moments: Moments, p: int) -> tuple[float, float]:
    """Return the factors that give the kurtosis its mean and its variance in a finite sample.

    The mean is exact for k class means, since the leverage of a row in a class of n_j rows is
    (1 − 1/n_j) times a beta variable. The variance is Mardia's (1974) for a single sample with the
    same degrees of freedom.
    """
    dof = moments.dof
    class_sizes = moments.counts[moments.present]
    squared_leverages = float(class_sizes @ np.square(1 - 1 / class_sizes))
    mean_factor = moments.n * squared_leverages / (dof * (dof + 2))
    m = dof + 1
    variance_factor = (m - 3) * (m - p - 1) * (m - p + 1) / ((m + 1) ** 2 * (m + 3) * (m + 5))
    return mean_factor, variance_factor
