"""Choosing the quadratic rule's pooling and shrinkage by cross-validation on moments."""

import numpy as np

from discrim.backends.moments import fold_moments
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints
from discrim.core.moments import Moments, merged
from discrim.core.rank import varying_columns
from discrim.core.rows import Batch, Rows, count_codes
from discrim.core.sampling import class_sample, shuffled_ranks
from discrim.messages import DiscrimError
from discrim.rules.covariance import mixed_covariance
from discrim.runtime import threads

# Most regularized first, so that a tie goes to the simpler rule.
POOLINGS = (1.0, 0.75, 0.5, 0.25, 0.0)
SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.005, 0.0)
FOLDS = 5
_MOST_SCORED_ROWS = 5000


def tune(
    moments: Moments, rows: Rows, priors: Floats, pooling: float | str, shrinkage: float | str
) -> tuple[float, float]:
    """The pair with the least held-out Brier score. An amount given as a number stays fixed."""
    poolings = POOLINGS if isinstance(pooling, str) else (pooling,)
    shrinkages = np.array(SHRINKAGES if isinstance(shrinkage, str) else (shrinkage,))
    columns, _ = varying_columns(moments)
    sample = class_sample(rows, _MOST_SCORED_ROWS, 0)
    sizes = count_codes(sample.codes, len(priors))
    if sample.groups is None:
        folds = (shuffled_ranks(sample, sizes, (0,)) + sizes.cumsum()[sample.codes]) % FOLDS
    else:
        folds = np.unique(sample.groups, return_inverse=True)[1] % FOLDS
    positions = sample.positions

    def folds_of(batch: Batch) -> Ints:
        at = np.searchsorted(positions, batch.positions).clip(max=len(positions) - 1)
        return np.where(positions[at] == batch.positions, folds[at], -1)

    parts = [part.select(columns) for part in fold_moments(rows, folds_of, FOLDS, moments)]
    weights = sample.frequencies
    weights = (
        weights
        * priors[sample.codes]
        / count_codes(sample.codes, len(priors), weights).clip(1e-300)[sample.codes]
    )

    def losses(fold: int) -> Floats:
        training, held = merged(parts[:fold] + parts[fold + 1 :]), folds == fold
        if training.dof <= 0 or not held.any():
            return np.zeros((len(poolings), len(shrinkages)))
        X, truth = sample.X[held][:, columns], np.arange(len(priors))[:, None] == sample.codes[held]
        result = []
        for amount in poolings:
            scores = np.full((len(priors), len(shrinkages), len(X)), -np.inf)
            for label in np.flatnonzero(training.present).tolist():
                density = _log_densities(training, label, amount, shrinkages, X)
                scores[label] = density + decisions.log(priors[label])
            with np.errstate(invalid="ignore"):
                errors = np.square(decisions.posterior(scores) - truth[:, None]).sum(axis=0)
            result.append(errors @ weights[held])
        return np.array(result)

    total = np.nan_to_num(sum(threads.gathered(losses, list(range(FOLDS)))), nan=np.inf)
    if np.isinf(total).all():
        raise DiscrimError("cannot_tune")
    best = np.unravel_index(total.round(12).argmin(), total.shape)
    return float(poolings[best[0]]), float(shrinkages[best[1]])


def _log_densities(
    moments: Moments, label: int, pooling: float, shrinkages: Floats, X: Floats
) -> Floats:
    """Shrinkages × rows, NaN where singular. One eigendecomposition serves every shrinkage."""
    covariance = mixed_covariance(moments, label, pooling)
    values, vectors = covariance.spectrum()
    standardized = (X - moments.means[label]) / covariance.scale
    squares = np.square(standardized @ vectors)
    shrunk = (1 - shrinkages[:, None]) * values + shrinkages[:, None]
    singular = shrunk.min(axis=1, initial=1.0) < 1e-12
    singular |= not covariance.diagonal.all() or (not pooling and moments.counts[label] <= 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = (1 / shrunk) @ squares.T + np.log(shrunk).sum(axis=1)[:, None]
        if missing := moments.width - len(values):
            # Off the span of a wide scatter, the variance is the shrinkage itself.
            beyond = np.square(standardized).sum(axis=1) - squares.sum(axis=1)
            terms += beyond / shrinkages[:, None] + missing * np.log(shrinkages)[:, None]
            singular |= shrinkages == 0
    terms[singular] = np.nan
    return np.asarray(-0.5 * terms - np.log(covariance.scale).sum())
