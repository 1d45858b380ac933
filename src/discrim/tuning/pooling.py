"""Choosing the quadratic rule's pooling and shrinkage by cross-validation on moments."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from discrim.core.arrays import Floats, Mask
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import Moments, merged
from discrim.core.rank import floors, regularized_columns
from discrim.core.rows import Rows
from discrim.rules.covariance import floored_covariance
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss

# Most regularized first, so that a tie goes to the simpler rule.
POOLINGS = (1.0, 0.75, 0.5, 0.25, 0.0)
SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.005, 0.0)
_MOST_SCORED_ROWS = 5000


def tune(
    rows: Rows, emphasis: Floats, pooling: float | str, shrinkage: float | str
) -> tuple[float, float]:
    """The most pooled pair that is near the best. An amount given as a number stays fixed."""
    poolings = POOLINGS if isinstance(pooling, str) else (pooling,)
    # A fold may be singular where the whole is not.
    shrinkages = SHRINKAGES if isinstance(shrinkage, str) else (max(shrinkage, 1e-9),)
    trial, others = InnerCV.of(rows, emphasis, _MOST_SCORED_ROWS), []
    if rows.count > _MOST_SCORED_ROWS:
        scored = trial.batch.positions
        others = [moments_of(rows.where(lambda batch: ~np.isin(batch.positions, scored)), True)]
    tried = tried_pairs(trial, poolings, shrinkages, others)
    by_pooling = groupby(tried, lambda each: each.options["pooling"])
    best = trial.simplest_within_se([least_loss(list(each)) for _, each in by_pooling]).options
    return best["pooling"], best["shrinkage"] if isinstance(shrinkage, str) else shrinkage


def tried_pairs(
    trial: InnerCV,
    poolings: Sequence[float],
    shrinkages: Sequence[float],
    others: Sequence[Moments] = (),
) -> list[CandidateScore]:
    # In a fold, a class of two rows has one, and takes the pooled covariance whatever is asked.
    if len(poolings) > 1 and 2 * (trial.counts == 2).sum() > 0.05 * trial.counts.sum():
        poolings = (1.0,)
    pairs = [{"pooling": one, "shrinkage": other} for one in poolings for other in shrinkages]
    return trial.score(pairs, quadratic_densities(trial, poolings, shrinkages, others))


def quadratic_densities(
    trial: InnerCV,
    poolings: Sequence[float],
    shrinkages: Sequence[float],
    others: Sequence[Moments] = (),
) -> Floats:
    """Held out: pairs × classes × rows. Every fold also trains on the `others`."""
    parts = {fold: trial.moments(trial.folds == fold, True) for fold in np.unique(trial.folds)}
    whole = merged([*parts.values(), *others])
    columns, _ = regularized_columns(whole)
    least, amounts = floors(whole)[columns], np.array(shrinkages)

    def densities(held: Mask) -> Floats:
        fold, X = trial.folds[held.argmax()], trial.batch.X[held][:, columns]
        training = merged([*(part for at, part in parts.items() if at != fold), *others])
        training = training.select(columns)
        found = np.full((len(poolings), len(amounts), len(trial.counts), len(X)), -np.inf)
        for label in np.flatnonzero(training.present).tolist() if training.dof > 0 else ():
            for at, pooling in enumerate(poolings):
                found[at, :, label] = _log_densities(training, label, pooling, amounts, X, least)
        return found.reshape(-1, *found.shape[2:])

    return trial.over_folds(densities)


def _log_densities(
    moments: Moments, label: int, pooling: float, shrinkages: Floats, X: Floats, least: Floats
) -> Floats:
    """Shrinkages × rows, NaN where singular. One eigendecomposition serves every shrinkage."""
    covariance = floored_covariance(moments, label, pooling, least)
    values, vectors = covariance.spectrum()
    standardized = (X - moments.means[label]) / covariance.scale
    squares = np.square(standardized @ vectors)
    shrunk = (1 - shrinkages[:, None]) * values + shrinkages[:, None]
    singular = shrunk.min(axis=1, initial=1.0) < 1e-12
    singular |= (shrinkages == 0) & (not pooling and moments.counts[label] <= 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = (1 / shrunk) @ squares.T + np.log(shrunk).sum(axis=1)[:, None]
        if missing := moments.width - len(values):
            # Off the span of a wide scatter, the variance is the shrinkage itself.
            beyond = np.square(standardized).sum(axis=1) - squares.sum(axis=1)
            terms += beyond / shrinkages[:, None] + missing * np.log(shrinkages)[:, None]
            singular |= shrinkages == 0
    terms[singular] = np.nan
    return np.asarray(-0.5 * terms - np.log(covariance.scale).sum())
