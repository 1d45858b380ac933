"""A test of whether rows are too like a model's training rows to be a fresh sample.

A saved model holds no training row, so the test compares moments. Those of two independent samples
differ by a known amount, and shared rows make the difference smaller. The squared differences are
therefore referred to the *lower* tail of a chi-square distribution. The test is approximate. It
decides only whether a notice is shown, and its p-value is never reported.
"""

import numpy as np
from scipy.special import chdtr

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.whitening import Metric
from discrim.rules.linear import nearest_mean

# The nominal chance that a fresh sample is taken for the training rows. It trades false notices
# against missed ones, and is a judgement.
_LEVEL = 0.001

# The whitened statistic is multiplied by this before its lower tail is looked up, which makes the
# notice rarer than `_LEVEL` says and lets more partly shared samples pass. It is a safety margin:
# whitening by the training sample's own covariance, and columns with few distinct values, leave the
# statistic's scale a little off. benchmarks/error_rates.py measures the rate with it and without.
_SAFETY_FACTOR = 1.3

# With fewer degrees of freedom than this for each column, the inverse of the training covariance
# is taken to be too noisy to whiten by. The value is a judgement.
_LEAST_DOF_PER_COLUMN = 2


def too_alike(trained: Moments, new: Moments) -> bool:
    """Return whether two sets of moments agree too closely to come from independent samples.

    `trained` are the moments of the model's training rows, and `new` those of the rows in
    question, with the same columns and classes.
    """
    trained = trained.pooled()
    differences = _mean_differences(trained, new)
    metric = _reliable_metric(trained)
    if metric is None:
        return _standardized_p_value(trained, differences) < _LEVEL
    return _whitened_p_value(trained, new, differences, metric) < _LEVEL


def _mean_differences(trained: Moments, new: Moments) -> Floats:
    """Return the differences between the two samples' class means, for the classes in both.

    The shape is (n_shared_classes, n_features). Each row is scaled so that, for independent
    samples, its covariance is the within-class covariance.
    """
    shared = trained.present & new.present
    scale = np.sqrt(1 / (1 / trained.counts[shared] + 1 / new.counts[shared]))
    return np.asarray(new.means_from(trained.means)[shared] * scale[:, None])


def _reliable_metric(trained: Moments) -> Metric | None:
    """Return the metric of the pooled covariance, or None if the rows are too few or give none."""
    if trained.dof < _LEAST_DOF_PER_COLUMN * trained.width:
        return None
    try:
        return nearest_mean(trained).metric
    except DiscrimError:
        return None


def _whitened_p_value(trained: Moments, new: Moments, differences: Floats, metric: Metric) -> float:
    """Return the lower-tail p-value from the means and covariances, after whitening both."""
    statistic = np.square(metric.whiten(differences)).sum()
    df: float = len(differences) * metric.rank
    if new.dof > 0:
        # The training covariance whitens to the identity. Only the entries off the diagonal are
        # compared with it, since the variance of an indicator follows from its mean.
        covariance = metric.whiten(metric.whiten(new.within.dense()).T) / new.dof
        statistic += np.square(np.triu(covariance, 1)).sum() / (1 / trained.dof + 1 / new.dof)
        df += metric.rank * (metric.rank - 1) / 2
    return float(chdtr(df, _SAFETY_FACTOR * statistic))


def _standardized_p_value(trained: Moments, differences: Floats) -> float:
    """Return the lower-tail p-value from the means alone, with each column standardized.

    The p-value is 1 if no column varies within the classes, since nothing can then be tested.
    """
    varying = ~flat_columns(trained, trained.within, trained.n)
    if trained.dof <= 0 or not varying.any():
        return 1.0
    p = varying.sum()
    statistic = np.square(differences[:, varying] / trained.deviations[varying]).sum()
    # Columns that move together count for fewer (Satterthwaite). The redundancy is the mean of a
    # column's summed squared correlations, less the p / dof that chance alone would add.
    redundancy = max(trained.within.squared_correlations() / p - p / trained.dof, 1)
    return float(chdtr(len(differences) * p / redundancy, statistic / redundancy))
