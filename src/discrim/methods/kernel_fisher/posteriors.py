"""The linear rule on a kernel regression's leave-one-out values.

It scores each ridge, and gives the final rule its posteriors. It is itself judged on held-out
rows. With a value for each of many small classes, it would look far too good on its own rows.
"""

from typing import NamedTuple

import numpy as np

from discrim.core import decisions
from discrim.core.arrays import Floats
from discrim.methods.kernel_fisher.ridge import LeftOutValues
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.paths import ridge_densities, ridge_fit

# Leaving a row out moves its values slightly away from its own class. Without a firm ridge, the
# linear rule would read the class from that, along a direction in which the values hardly vary.
# Both are shares of the values' mean square; the second is divided by the rows, or groups, that
# there are for each value. They are judgements.
_FIXED_RIDGE = 0.3
_SMALL_CLASS_RIDGE = 5.0
_LEAST_RIDGE = 1e-60  # For values that are all zero. Single precision holds its root's inverse.
# If removing the bias leaves less than this share of the values, only rounding error is left.
_ROUNDING_SHARE = 1e-4
# The log of the posteriors' sharpness is found in this range, by bisection, to about 0.001.
_LOG_SHARPNESS_RANGE = (-8.0, 4.0)
_BISECTION_STEPS = 14


class BestRidge(NamedTuple):
    position: int  # Among the ridges that were tried.
    score: CandidateScore


def best_ridge(cv: InnerCV, values: LeftOutValues, start: int | None = None) -> BestRidge:
    """Return the ridge with the lowest held-out Brier score.

    All are tried, unless a position is given from which to `start` a search. With many small
    classes the loss can have two dips, and a search may stop in the shallower one.
    """

    def score_of(position: int) -> CandidateScore:
        unbiased = remove_loo_bias(values.at(position), cv)
        densities = ridge_densities(cv, unbiased, _ridge_for(unbiased, cv))
        (score,) = cv.score([{"position": position}], densities[None])
        return score

    if start is None:
        best = least_loss([score_of(position) for position in range(values.n_ridges)])
    else:
        best = least_loss(cv.search(values.n_ridges, score_of, start))
    return BestRidge(best.options["position"], best)


def remove_loo_bias(values: Floats, cv: InnerCV) -> Floats:
    """Return one ridge's leave-one-out values, less what would mislead a rule fitted to them.

    Both have shape (n_classes, n_samples), and the same precision.
    """
    # A row of great leverage is fitted wildly once left out, which would swamp a covariance.
    values = values / np.sqrt(np.einsum("kr,kr->r", values, values)).clip(1)
    # Where there is no signal, a row's value for its own class is biased downward, which gives the
    # class away. So every direction in which the values covary negatively with the class
    # indicators is projected out.
    root_counts = np.sqrt(cv.counts.clip(1e-9))
    sums = cv.class_sums(values, cv.batch.frequencies)
    sums -= np.outer(cv.counts / cv.counts.sum(), sums.sum(axis=0))
    covariances, directions = np.linalg.eigh((sums + sums.T) / root_counts / root_counts[:, None])
    negative = directions[:, covariances < -1e-9]
    largest = np.abs(values).max()
    on_negative = (negative.T / root_counts).astype(values.dtype) @ values
    values -= (root_counts[:, None] * negative).astype(values.dtype) @ on_negative
    if np.abs(values).max() <= _ROUNDING_SHARE * largest:
        values[:] = 0.0
    return np.asarray(values)


def calibrated_linear_form(scores: Floats, cv: InnerCV) -> tuple[Floats, Floats, Floats]:
    """Return the slopes and constants that take scores to log densities, and the rows' own.

    `scores` are held out, and have shape (n_axes, n_samples). The results have shapes
    (n_classes, n_axes), (n_classes,) and (n_classes, n_samples). The last are held out too.
    """
    ridge = _ridge_for(scores, cv)
    whitening, _, means, _ = ridge_fit(cv, scores, cv.batch.frequencies, ridge)
    slopes = means @ whitening.T
    constants = -0.5 * np.vecdot(means, means)
    log_densities = ridge_densities(cv, scores, ridge)
    sharpness = _best_sharpness(log_densities, cv)
    return sharpness * slopes, sharpness * constants, sharpness * log_densities


def _best_sharpness(log_densities: Floats, cv: InnerCV) -> float:
    """Return the factor on held-out log densities that makes the rows' classes most likely."""
    present = cv.counts > 0
    codes = cv.batch.codes
    log_densities = log_densities[present]
    log_priors = decisions.log(cv.class_loss_weights + 1e-300)[present, None]
    # As in Platt's method, half a row of doubt keeps the factor finite under perfect separation.
    doubt = 0.5 / (len(codes) + 2) / present.sum()
    is_member = np.flatnonzero(present)[:, None] == codes
    targets = is_member * (1 - doubt * present.sum()) + doubt
    low, high = _LOG_SHARPNESS_RANGE
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        posteriors = decisions.posterior(np.exp(middle) * log_densities + log_priors)
        likelihood_slope = ((targets - posteriors) * log_densities).sum(axis=0) @ cv.shares
        if likelihood_slope > 0:
            low = middle
        else:
            high = middle
    return float(np.exp(low))


def _ridge_for(scores: Floats, cv: InnerCV) -> float:
    n_units = cv.units.max() + 1
    share = _FIXED_RIDGE + _SMALL_CLASS_RIDGE * len(scores) / float(n_units)
    return share * float(np.square(scores).mean()) + _LEAST_RIDGE
