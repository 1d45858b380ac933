"""Tests of the normal model: equal covariances, and normal residuals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, spans
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.rules.covariance import class_metrics, pooled_metric


@dataclass(frozen=True)
class BoxM:
    M: float
    chi2: float
    df: float
    p_value_chi2: float
    F: float
    df1: float
    df2: float
    p_value: float
    log_det_pooled: float
    log_dets: Floats


def box_m(moments: Moments, rows: Rows | None) -> BoxM:
    """Box's (1949) test, with its chi-square and F approximations."""
    moments, metrics, _ = class_metrics(moments, rows)
    pooled = pooled_metric(moments, None, 0.0)[1]
    p, k, dofs = pooled.rank, moments.n_present, moments.counts - 1
    log_dets = np.array([metric.log_det for metric in metrics])
    M = max(float(dofs @ (pooled.log_det - log_dets)), 0.0)
    c1 = (
        float((1 / dofs).sum() - 1 / moments.dof) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * (k - 1))
    )
    c2 = float((1 / dofs**2).sum() - 1 / moments.dof**2) * (p - 1) * (p + 2) / (6 * (k - 1))
    df1 = p * (p + 1) * (k - 1) / 2
    df2 = (df1 + 2) / max(abs(c2 - c1**2), 1e-300)
    if c2 > c1**2:
        F = M * (1 - c1 - df1 / df2) / df1
    else:
        bound = df2 / (1 - c1 + 2 / df2)
        F = df2 * M / (df1 * (bound - M)) if bound > M else math.inf
    chi2 = (1 - c1) * M
    p_values = float(chdtrc(df1, chi2)), float(fdtrc(df1, df2, F))
    return BoxM(M, chi2, df1, p_values[0], F, df1, df2, p_values[1], pooled.log_det, log_dets)


@dataclass(frozen=True)
class MardiaTest:
    test: str
    statistic: float
    chi2: float | None
    df: float | None
    z: float | None
    p_value: float


def mardia(rows: Rows) -> list[MardiaTest]:
    """Mardia's skewness and kurtosis of the within-class residuals.

    Each is given in its large-sample form (1970) and corrected for the sample's size (1974);
    the first rejects normal data too often when the columns are many.
    """
    moments, metric, _, _ = pooled_metric(moments_of(rows, False), rows, 0.0)
    batch, n, dof, p = rows.concatenate(), moments.n, moments.dof, metric.rank
    if dof <= max(p + 1, 3):
        raise DiscrimError("too_few_to_test", rows=f"{n:g}", columns=p)
    whitened = metric.whiten(batch.X - moments.means[batch.codes]) * math.sqrt(n / dof)
    shares = batch.frequencies / n
    skewness = 0.0
    for span in spans(0, len(batch), 128):
        products = whitened[span] @ whitened.T
        skewness += float(shares[span] @ (products * products * products) @ shares)
    skewness = max(skewness, 0.0)
    kurtosis = float(shares @ np.square(np.square(whitened).sum(axis=1)))

    def of_skewness(test: str, size: float) -> MardiaTest:
        chi2, df = size * skewness / 6, p * (p + 1) * (p + 2) / 6
        return MardiaTest(test, skewness, chi2, df, None, float(chdtrc(df, chi2)))

    def of_kurtosis(test: str, mean: float, variance: float) -> MardiaTest:
        z = (kurtosis - mean * p * (p + 2)) / math.sqrt(variance * 8 * p * (p + 2))
        return MardiaTest(test, kurtosis, None, None, z, math.erfc(abs(z) / math.sqrt(2)))

    # The exact means, for k class means: a row's leverage is (1 − 1/n_j) times a beta variable.
    sizes, m = moments.counts[moments.present], dof + 1
    scale = n * float(sizes @ np.square(1 - 1 / sizes)) / (dof * (dof + 2))
    cubes = float(((sizes - 1) * (sizes - 2) / sizes).sum())
    size = (p + 1) * dof * (dof + 2) * (dof + 4) / (n * ((dof + 2) * (p + 1) - 6))
    size *= dof * (dof - 1) / m / cubes if cubes > 0 else 1.0
    variance = (m - 3) * (m - p - 1) * (m - p + 1) / ((m + 1) ** 2 * (m + 3) * (m + 5))
    return [
        of_skewness("skewness", n),
        of_kurtosis("kurtosis", 1.0, 1 / n),
        of_skewness("skewness_corrected", size * m / dof),
        of_kurtosis("kurtosis_corrected", scale, variance),
    ]
