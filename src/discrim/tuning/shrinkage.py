"""How far to shrink the pooled correlations toward zero."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.kernels.summing import class_sums
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows, count_codes
from discrim.core.scatter import matrix_root
from discrim.rules.leave_one_out import regularized_densities
from discrim.tuning.inner_cv import CandidateScore, InnerCV, least_loss

# The estimate is zero when all residuals lie on one line, which would leave wide data singular.
_LEAST_AMOUNT = 1e-6
# Smooth spectra need the very small ones.
AMOUNTS = (1.0, 0.8, 0.5, 0.25, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5)
# With more rows and columns than this, a fold is costly, and one has rows enough.
_LARGE = 600
# A row that is left out makes its class smaller, and has had a part in the columns' scale. Each
# moves its score by about √columns / rows^1.5 standard deviations.
_HARMLESS_BIAS = 0.02


def ledoit_wolf(moments: Moments, rows: Rows, columns: Ints) -> float:
    """Ledoit and Wolf's (2004) amount for the standardized within-class residuals."""
    n, means = moments.n, moments.means
    columns = columns[~flat_columns(moments, moments.within, n)[columns]]
    precisions = np.zeros(moments.width)
    precisions[columns] = n / moments.within.diagonal[columns]

    def fourth_moments(batch: Batch) -> float:
        weights = batch.frequencies

        def of_block(span: slice) -> float:
            residuals = means[batch.codes[span]]
            np.subtract(batch.X[span], residuals, out=residuals)
            return float(
                weights[span] @ np.square(np.square(residuals, out=residuals) @ precisions)
            )

        blocks = spans(0, len(batch), 4 * cached_rows(len(precisions)))
        return float(sum(threads.parallel_map(of_block, blocks)))

    squares = moments.within.select(columns).squared_correlations()
    sampling_error = (rows.batches.map(fourth_moments).reduce(float.__add__) / n - squares) / n
    distance = squares - len(columns)
    if distance <= sampling_error:
        return 1.0
    return max(sampling_error / max(distance, 1e-300), _LEAST_AMOUNT)


def held_out_amount(moments: Moments, rows: Rows, columns: Ints, emphasis: Floats) -> float:
    """The amount that classifies held-out rows best, or Ledoit and Wolf's if that is near it."""
    trial, amounts = InnerCV.of(rows, emphasis), (ledoit_wolf(moments, rows, columns), *AMOUNTS)
    if min(trial.batch.X.shape) > _LARGE:
        held = trial.folds == 0
        densities = linear_densities(trial, trial.batch.X, held, amounts)
        trial = replace(trial, batch=trial.batch.take(held), folds=trial.folds[held])
        tried = trial.score([{"shrinkage": amount} for amount in amounts], densities)
    else:
        tried = tried_amounts(trial, amounts)
    return float(trial.simplest_within_se([tried[0], least_loss(tried)]).options["shrinkage"])


def tried_amounts(trial: InnerCV, amounts: Sequence[float]) -> list[CandidateScore]:
    densities = trial.over_folds(lambda held: linear_densities(trial, trial.batch.X, held, amounts))
    return trial.score([{"shrinkage": amount} for amount in amounts], densities)


def tried_without_each_row(trial: InnerCV, amounts: Sequence[float]) -> list[CandidateScore]:
    """By leave-one-out, as the kernel rule is judged; by the folds if grouped, or few and wide."""
    if trial.batch.groups is not None or trial.width > _HARMLESS_BIAS**2 * len(trial.batch) ** 3:
        return tried_amounts(trial, amounts)
    densities = left_out_densities(trial, amounts)
    return trial.score([{"shrinkage": amount} for amount in amounts], densities)


def left_out_densities(trial: InnerCV, amounts: Sequence[float]) -> Floats:
    """Amounts × classes × rows. One eigendecomposition serves every amount and every row."""
    batch = trial.batch
    Z = fold_coordinates(trial, batch.X, np.zeros(len(batch), bool))
    counts, means = class_means(Z, batch.codes, batch.frequencies, len(trial.counts))
    residuals, dof = Z - means[batch.codes], max(counts.sum() - np.count_nonzero(counts), 1)
    values, vectors = np.linalg.eigh(residuals.T * batch.frequencies @ residuals / dof)
    residuals, means = residuals @ vectors, means @ vectors

    def of_amount(amount: float) -> Floats:
        scale = ((1 - amount) * values.clip(0) + amount) ** -0.5
        return regularized_densities(
            residuals * scale, means * scale, batch, counts, dof / (1 - amount)
        )

    densities = np.array([of_amount(each) for each in np.clip(amounts, 1e-9, 1 - 1e-9)])
    densities[:, counts == 0] = -np.inf
    return densities


def linear_densities(trial: InnerCV, X: Floats, held: Mask, amounts: Sequence[float]) -> Floats:
    """The linear rule's log densities for the held rows: amounts × classes × rows."""
    Z, codes = fold_coordinates(trial, X, held), trial.batch.codes[~held]
    weights, training = trial.batch.frequencies[~held], Z[~held]
    counts, means = class_means(training, codes, weights, len(trial.counts))
    residuals = (training - means[codes]) * np.sqrt(weights)[:, None]
    covariance = residuals.T @ residuals / max(counts.sum() - np.count_nonzero(counts), 1)
    densities = shrunk_densities(covariance, means, Z[held], amounts)
    densities[:, counts == 0] = -np.inf
    return densities


def shrunk_densities(
    covariance: Floats, means: Floats, Z: Floats, amounts: Sequence[float]
) -> Floats:
    """Amounts × means × rows, toward the identity. One eigendecomposition serves every amount."""
    values, vectors = np.linalg.eigh(covariance)
    shrinkages, means = np.maximum(amounts, 1e-9)[:, None, None], means @ vectors
    slopes = means / ((1 - shrinkages) * values.clip(0) + shrinkages)
    return np.asarray(slopes @ (Z @ vectors).T - 0.5 * (slopes * means).sum(axis=2, keepdims=True))


def class_means(X: Floats, codes: Ints, weights: Floats, classes: int) -> tuple[Floats, Floats]:
    counts = count_codes(codes, classes, weights)
    return counts, class_sums(X, codes, weights, classes) / counts.clip(1e-300)[:, None]


def fold_coordinates(trial: InnerCV, X: Floats, held: Mask) -> Floats:
    """All the rows, in units of the others' within-class deviations.

    Wide rows are turned into the space that they span, which changes no distance.
    """
    if len(X) >= X.shape[1]:
        return _standardized(trial, X, held)
    products = np.zeros((len(X), len(X)))
    for columns in spans(0, X.shape[1], 1024):
        Z = _standardized(trial, X[:, columns], held)
        products += Z @ Z.T
    products += 1e-13 * products.diagonal().max() * np.eye(len(X))
    return matrix_root(products).T


def _standardized(trial: InnerCV, X: Floats, held: Mask) -> Floats:
    codes, weights = trial.batch.codes, trial.batch.frequencies * ~held
    Z = X - X[weights.argmax()]
    counts, means = class_means(Z, codes, weights, len(trial.counts))
    squares = means[codes]
    np.square(np.subtract(Z, squares, out=squares), out=squares)
    within, centre = weights @ squares, counts @ means / counts.sum()
    overall = (within + counts @ np.square(means - centre)) / counts.sum()
    within = np.where(within > 1e-20 * overall, within, overall)
    dof = max(counts.sum() - np.count_nonzero(counts), 1)
    Z -= centre
    Z *= np.sqrt(np.divide(dof, within, np.zeros(len(within)), where=within > 0))
    return np.asarray(Z)
