"""The linear rule on a kernel's held-out fitted values, which judges it and gives posteriors."""

import numpy as np

from discrim.core import decisions
from discrim.core.arrays import Floats, Mask
from discrim.core.kernels.summing import class_sums
from discrim.core.scatter import invert_upper
from discrim.rules.leave_one_out import regularized_densities
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss
from discrim.tuning.shrinkage import class_means

# As shares of the scores' mean square. The second is divided by a class's rows, or groups.
_SCORE_RIDGE, _SMALL_CLASS_RIDGE = 0.3, 5.0


def best_ridge(trial: InnerCV, values: Floats) -> CandidateScore:
    """From `left_out`. Its option `at` is the ridge's place."""
    densities = np.array(
        [_held_out_densities(remove_loo_bias(each, trial), trial) for each in values]
    )
    return least_loss(trial.score([{"at": at} for at in range(len(values))], densities))


def remove_loo_bias(values: Floats, trial: InnerCV) -> Floats:
    """One ridge's `left_out` values, without what would mislead a rule that is fitted to them."""
    # A row of great leverage is fitted wildly once left out, which would swamp a covariance.
    values = values / np.linalg.norm(values, axis=0).clip(1)
    # Where there is no signal, the values lean away from their own class, and so give it away.
    roots = np.sqrt(trial.counts.clip(1e-9))
    sums = class_sums(values.T, trial.batch.codes, trial.batch.frequencies, len(roots))
    sums -= np.outer(trial.counts / trial.counts.sum(), sums.sum(axis=0))
    leanings, directions = np.linalg.eigh((sums + sums.T) / roots / roots[:, None])
    against = directions[:, leanings < -1e-9]
    kept = values - roots[:, None] * against @ (against.T / roots @ values)
    return np.asarray(kept * (np.abs(kept).max() > 1e-4 * np.abs(values).max()))  # Or rounding.


def _whitened(scores: Floats, trial: InnerCV, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For the linear rule on scores × rows: its whitening, and the class counts and means."""
    codes = trial.batch.codes
    counts, means = class_means(scores.T, codes, weights, len(trial.counts))
    residuals = scores.T - means[codes]
    covariance = residuals.T * weights @ residuals / weights.sum()
    # Leaving a row out moves its scores slightly away from its own class. Without a firm ridge,
    # the rule would read the class from that, along a direction in which the scores hardly vary.
    ridge = _SCORE_RIDGE + _SMALL_CLASS_RIDGE * len(scores) / (trial.units.max() + 1)
    covariance += (ridge * np.square(scores).mean() + 1e-200) * np.eye(len(scores))
    whitening = invert_upper(np.linalg.cholesky(covariance, upper=True))
    return whitening, counts, means @ whitening


def _held_out_densities(scores: Floats, trial: InnerCV) -> Floats:
    """On its own rows it would look far too good, with a score for each of many small classes."""
    batch = trial.batch
    if batch.groups is None:
        whitening, counts, means = _whitened(scores, trial, batch.frequencies)
        residuals = scores.T @ whitening - means[batch.codes]
        return regularized_densities(residuals, means, batch, counts, float(counts.sum()))

    def of_fold(held: Mask) -> Floats:
        whitening, counts, means = _whitened(scores, trial, batch.frequencies * ~held)
        found = means @ whitening.T @ scores[:, held] - 0.5 * np.vecdot(means, means)[:, None]
        found[counts == 0] = found.min(axis=0) - 1
        return np.asarray(found)

    return trial.over_folds(of_fold)


def calibrated(scores: Floats, trial: InnerCV) -> tuple[Floats, Floats]:
    """The rule's slopes and constants, scaled to give the rows' classes the most likelihood."""
    whitening, _, means = _whitened(scores, trial, trial.batch.frequencies)
    slopes, constants = means @ whitening.T, -0.5 * np.vecdot(means, means)
    densities, present = _held_out_densities(scores, trial), trial.counts > 0
    codes, bias = trial.batch.codes, decisions.log(trial.class_loss_weights + 1e-300)[present, None]
    # As in Platt's method, half a row of doubt keeps the scale finite under perfect separation.
    doubts = 0.5 / (len(codes) + 2) / present.sum()
    targets = (np.flatnonzero(present)[:, None] == codes) * (1 - doubts * present.sum()) + doubts
    low, high = -8.0, 4.0
    for _ in range(14):
        middle = (low + high) / 2
        found = decisions.posterior(np.exp(middle) * densities[present] + bias)
        rising = ((targets - found) * densities[present]).sum(axis=0) @ trial.shares > 0
        low, high = (middle, high) if rising else (low, middle)
    return np.exp(low) * slopes, np.exp(low) * constants
