"""Held-out log densities along a path of settings, for `InnerCV.score`.

Fitting the real rule for every setting in every fold would be slow. These functions give the same
densities for a whole grid at once, mostly from one eigendecomposition. Their results have the
settings first and the rows last, and may be off by a term that a row's classes share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.kernels.summing import class_sums
from discrim.core.moments import Moments, merged
from discrim.core.rank import regularized_columns, total_variances
from discrim.core.rows import Batch, count_codes
from discrim.core.scatter import invert_upper, matrix_root
from discrim.rules.covariance import class_spectra
from discrim.rules.leave_one_out import Removal
from discrim.tuning.inner_cv import InnerCV

# This stands for no shrinkage, since a fold may be singular where all the rows are not.
LEAST_SHRINKAGE = 1e-9
# A covariance is singular if an eigenvalue of its correlation matrix is below this.
_SINGULAR_EIGENVALUE = 1e-12
# A column is constant within the classes if its scatter there is below this share of its variance.
_FLAT_SHARE = 1e-20
# Wide rows are standardized so many columns at a time, which bounds the memory.
_BLOCK_COLUMNS = 1024
# Rotating wide rows into the space that they span pays only if it about halves the columns.
_MOST_UNROTATED_COLUMNS_PER_ROW = 2


# The linear rule, by amount of shrinkage.


def linear_densities(cv: InnerCV, X: Floats, held_out: Mask, amounts: Sequence[float]) -> Floats:
    """Return one fold's log densities, shape (n_amounts, n_classes, n_held_out).

    X is all the rows of `cv`, on any of its columns.
    """
    if X.shape[1] > _MOST_UNROTATED_COLUMNS_PER_ROW * len(X):
        Z = fold_coordinates(cv, X, held_out)
    else:
        Z = _standardized(cv, X, held_out)
    training = Z[~held_out]
    codes = cv.batch.codes[~held_out]
    weights = cv.batch.frequencies[~held_out]
    counts, means = class_means(training, codes, weights, cv.n_classes)
    root = (training - means[codes]) * np.sqrt(weights / _pooled_dof(counts))[:, None]
    if len(root) < root.shape[1]:
        densities = _shrunk_densities_by_rows(root, means, Z[held_out], amounts)
    else:
        densities = shrunk_densities(root.T @ root, means, Z[held_out], amounts)
    densities[:, counts == 0] = -np.inf
    return densities


def shrunk_densities(
    covariance: Floats, means: Floats, Z: Floats, amounts: Sequence[float]
) -> Floats:
    """Return the log densities of the rows Z about each mean: (n_amounts, n_means, n_samples).

    The covariance is shrunk toward the identity, which keeps its eigenvectors.
    """
    values, vectors = np.linalg.eigh(covariance)
    shrinkages = np.maximum(amounts, LEAST_SHRINKAGE)[:, None, None]
    means = means @ vectors
    slopes = means / ((1 - shrinkages) * values.clip(0) + shrinkages)
    constants = 0.5 * (slopes * means).sum(axis=2, keepdims=True)
    return np.asarray(slopes @ (Z @ vectors).T - constants)


def _shrunk_densities_by_rows(
    root: Floats, means: Floats, Z: Floats, amounts: Sequence[float]
) -> Floats:
    """Return `shrunk_densities` for the covariance R'R, where the root R is wide.

    Only the smaller RR' is decomposed. By Woodbury's identity, the inverse of (1 − a) R'R + aI is
    (I − (1 − a) R' ((1 − a) RR' + aI)⁻¹ R) / a.
    """
    values, vectors = np.linalg.eigh(root @ root.T)
    shrinkages = np.maximum(amounts, LEAST_SHRINKAGE)[:, None, None]
    rotated_means = means @ root.T @ vectors
    rotated_rows = Z @ root.T @ vectors
    slopes = rotated_means * (1 - shrinkages) / ((1 - shrinkages) * values.clip(0) + shrinkages)
    products = means @ Z.T - slopes @ rotated_rows.T
    squared_lengths = np.vecdot(means, means) - np.vecdot(slopes, rotated_means)
    return np.asarray((products - 0.5 * squared_lengths[:, :, None]) / shrinkages)


class LinearForm(NamedTuple):
    """Log densities as linear functions of a row: slopes @ z + constants."""

    slopes: Floats  # (n_means, n_features)
    constants: Floats  # (n_means,)
    log_det: float  # Of the covariance.


def shrunk_linear_form(covariance: Floats, means: Floats, amount: float) -> LinearForm:
    """Return the functions that give `shrunk_densities` at one amount, for use on any rows."""
    amount = max(amount, LEAST_SHRINKAGE)
    shrunk = (1 - amount) * covariance + amount * np.eye(len(covariance))
    slopes = np.linalg.solve(shrunk, means.T).T
    constants = -0.5 * (slopes * means).sum(axis=1)
    return LinearForm(slopes, constants, float(np.linalg.slogdet(shrunk)[1]))


def leave_one_out_densities(cv: InnerCV, amounts: Sequence[float]) -> Floats:
    """Return each row's log densities without it, shape (n_amounts, n_classes, n_samples).

    The columns' scale, toward which the covariance is shrunk, is that of all the rows.
    """
    batch = cv.batch
    Z = fold_coordinates(cv, batch.X, np.zeros(len(batch), bool))
    counts, means = class_means(Z, batch.codes, batch.frequencies, cv.n_classes)
    residuals = Z - means[batch.codes]
    dof = _pooled_dof(counts)
    values, vectors = np.linalg.eigh(residuals.T * batch.frequencies @ residuals / dof)
    residuals = vectors.T @ residuals.T
    means = means @ vectors

    def of_amount(amount: float) -> Floats:
        scale = ((1 - amount) * values.clip(0) + amount) ** -0.5
        return _without_each_row(
            residuals * scale[:, None], means * scale, batch, counts, dof / (1 - amount)
        )

    inside = np.clip(amounts, LEAST_SHRINKAGE, 1 - LEAST_SHRINKAGE)
    densities = np.array([of_amount(amount) for amount in inside])
    densities[:, counts == 0] = -np.inf
    return densities


def _without_each_row(
    residuals: Floats, means: Floats, batch: Batch, counts: Floats, dof: float
) -> Floats:
    """Return a linear rule's leave-one-out log densities, shape (n_classes, n_samples).

    The residuals and means are whitened by the scatter over `dof`, plus a part that stays fixed.
    Their shapes are (n_features, n_samples) and (n_classes, n_features).
    """
    codes = batch.codes
    gram = means @ means.T
    separations = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    # A row lies at its residual u from its own mean μ, and so at u + μ − ν from another mean ν.
    distances: Floats = (-2 * means) @ residuals
    own_terms = distances[codes, np.arange(len(codes))]
    distances += np.einsum("ij,ij->j", residuals, residuals) - own_terms
    distances += separations.take(codes, axis=1)
    removal = Removal(distances, codes, batch.frequencies, counts[codes], dof=dof)
    distances = removal.update_pooled(distances, separations)
    alone = removal.unfitted  # Such a row's class is gone with it, and so is the least likely.
    distances[codes[alone], alone] = distances[:, alone].max(axis=0) + 1
    distances *= -0.5
    return distances


# The linear rule on a few scores, with a fixed ridge.


class RidgeFit(NamedTuple):
    """The linear rule whose pooled covariance has a ridge added."""

    whitening: Floats  # (n_scores, n_scores)
    counts: Floats  # (n_classes,)
    means: Floats  # (n_classes, n_scores), whitened.
    residuals: Floats  # (n_scores, n_samples): from the class means, not whitened.


def ridge_fit(cv: InnerCV, scores: Floats, weights: Floats, ridge: float) -> RidgeFit:
    """Return the fit to `scores`, of shape (n_scores, n_samples), with these row weights.

    It has the precision of the scores.
    """
    precision = scores.dtype
    codes = cv.batch.codes
    counts = count_codes(codes, cv.n_classes, weights)
    means = (cv.class_sums(scores, weights) / counts.clip(1e-300)[:, None]).astype(precision)
    residuals = scores - means.T.take(codes, axis=1)
    root = residuals * np.sqrt(weights / weights.sum()).astype(precision)
    covariance = root @ root.T + ridge * np.eye(len(scores))
    whitening = invert_upper(np.linalg.cholesky(covariance, upper=True)).astype(precision)
    return RidgeFit(whitening, counts, means @ whitening, residuals)


def ridge_densities(cv: InnerCV, scores: Floats, ridge: float) -> Floats:
    """Return the held-out log densities of `ridge_fit`, shape (n_classes, n_samples).

    They are by leave-one-out or, if there are groups, by the folds.
    """
    batch = cv.batch
    if batch.groups is None:
        whitening, counts, means, residuals = ridge_fit(cv, scores, batch.frequencies, ridge)
        return _without_each_row(whitening.T @ residuals, means, batch, counts, float(counts.sum()))

    def of_fold(held_out: Mask) -> Floats:
        whitening, counts, means, _ = ridge_fit(cv, scores, batch.frequencies * ~held_out, ridge)
        constants = 0.5 * np.vecdot(means, means)[:, None]
        densities = means @ whitening.T @ scores[:, held_out] - constants
        densities[counts == 0] = densities.min(axis=0) - 1
        return np.asarray(densities)

    return cv.over_folds(of_fold)


# The linear rule, by number of components.


def whitened_directions(moments: Moments, directions: Floats) -> Floats:
    """Return directions whose scores have unit pooled covariance: (n_features, n_components).

    For every k, the first k of them span what the first k given ones do.
    """
    within = moments.within.project(directions).dense()
    overall = within.diagonal() + moments.between.project(directions).diagonal
    # Wide rows can be fitted exactly, which would leave no variance within the classes.
    covariance = (within + LEAST_SHRINKAGE * np.diag(overall)) / max(moments.dof, 1)
    return directions @ invert_upper(np.linalg.cholesky(covariance, upper=True))


def nested_densities(moments: Moments, directions: Floats, X: Floats, most: int) -> Floats:
    """Return the log densities of X on the first 1 to `most` directions.

    The shape is (most, n_classes, n_samples). Whitened directions each add one term to a sum.
    """
    directions = whitened_directions(moments, directions[:, :most])
    n_directions = directions.shape[1]
    means = np.zeros((most, len(moments.counts), 1))
    means[:n_directions, :, 0] = (moments.centred_means @ directions).T
    scores = np.zeros((most, 1, len(X)))
    scores[:n_directions, 0] = ((X - moments.centre) @ directions).T
    densities = (means * (scores - means / 2)).cumsum(axis=0)
    densities[:, ~moments.present] = -np.inf
    return np.asarray(densities)


# The quadratic rule, by amounts of pooling and shrinkage.


def quadratic_densities(
    cv: InnerCV,
    poolings: Sequence[float],
    shrinkages: Sequence[float],
    unsampled: Sequence[Moments] = (),
) -> Floats:
    """Return the held-out log densities, shape (n_poolings × n_shrinkages, n_classes, n_samples).

    Every fold also trains on `unsampled`, the moments of any rows that are not in `cv`.
    """
    by_fold = {fold: cv.moments(cv.folds == fold, True) for fold in np.unique(cv.folds)}
    whole = merged([*by_fold.values(), *unsampled])
    columns, _ = regularized_columns(whole)
    variance_floors = total_variances(whole)[columns]
    amounts = np.array(shrinkages)

    def of_fold(held_out: Mask) -> Floats:
        this_fold = cv.folds[held_out.argmax()]
        other_folds = [moments for fold, moments in by_fold.items() if fold != this_fold]
        training = merged([*other_folds, *unsampled]).select(columns)
        X = np.asfortranarray(cv.batch.X[held_out][:, columns])
        densities = np.full((len(poolings), len(amounts), cv.n_classes, len(X)), -np.inf)
        if training.dof > 0:
            for labels in _classes_in_turns(training, len(X)):
                for of_pooling, pooling in zip(densities, poolings, strict=True):
                    of_pooling[:, labels] = _class_densities(
                        training, labels, pooling, amounts, X, variance_floors
                    )
        return densities.reshape(-1, *densities.shape[2:])

    return cv.over_folds(of_fold)


def _classes_in_turns(moments: Moments, n_samples: int) -> list[Ints]:
    """Return the classes that have rows, in runs that are scored together.

    With few columns, a class by itself costs more in calls than in arithmetic. Classes whose
    scatters are roots are taken singly, since those differ in shape.
    """
    labels = np.flatnonzero(moments.present)
    cells_each = moments.width * max(n_samples, moments.width)
    at_a_time = 1 if moments.factored else cached_rows(cells_each)
    return [labels[span] for span in spans(0, len(labels), at_a_time)]


def _class_densities(
    moments: Moments,
    labels: Ints,
    pooling: float,
    shrinkages: Floats,
    X: Floats,
    variance_floors: Floats,
) -> Floats:
    """Return some classes' log densities: (n_shrinkages, n_labels, n_samples); NaN if singular."""
    scales, values, vectors = class_spectra(moments, labels, pooling, variance_floors)
    standardized = (X.T - moments.means[labels, :, None]) / scales[:, :, None]
    squares = np.square(vectors.mT @ standardized)  # (n_labels, n_values, n_samples)
    amounts = shrinkages[:, None]
    shrunk = (1 - amounts) * values[:, None] + amounts  # (n_labels, n_shrinkages, n_values)
    singular = shrunk.min(axis=2, initial=1.0) < _SINGULAR_EIGENVALUE
    if not pooling:
        singular |= (moments.counts[labels, None] <= 1) & (shrinkages == 0)
    n_unspanned = moments.width - values.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        log_dets = np.log(shrunk).sum(axis=2) + 2 * np.log(scales).sum(axis=1, keepdims=True)
        terms = (1 / shrunk) @ squares + log_dets[:, :, None]
        if n_unspanned:
            # Off the span of a wide scatter, the variance is the shrinkage itself.
            beyond = np.square(standardized).sum(axis=1) - squares.sum(axis=1)
            terms += beyond[:, None] / amounts + n_unspanned * np.log(amounts)
            singular |= shrinkages == 0
    terms[singular] = np.nan
    return np.asarray(-0.5 * terms.swapaxes(0, 1))


# What the paths share.


def class_means(X: Floats, codes: Ints, weights: Floats, n_classes: int) -> tuple[Floats, Floats]:
    """Return the classes' weights and means, shapes (n_classes,) and (n_classes, n_features).

    This is for rows whose scatter is not wanted, where `Moments` would cost far more.
    """
    counts = count_codes(codes, n_classes, weights)
    return counts, class_sums(X, codes, weights, n_classes) / counts.clip(1e-300)[:, None]


def fold_coordinates(cv: InnerCV, X: Floats, held_out: Mask) -> Floats:
    """Return all the rows, in units of the training rows' within-class standard deviations.

    Wide rows are rotated into the space that they span, which changes no distance. So the shape
    is (n_samples, min(n_samples, n_features)).
    """
    if len(X) >= X.shape[1]:
        return _standardized(cv, X, held_out)
    gram = np.zeros((len(X), len(X)))
    for columns in spans(0, X.shape[1], _BLOCK_COLUMNS):
        Z = _standardized(cv, X[:, columns], held_out)
        gram += Z @ Z.T
    gram += 1e-13 * gram.diagonal().max() * np.eye(len(X))  # Centred rows make it singular.
    return matrix_root(gram).T


def _standardized(cv: InnerCV, X: Floats, held_out: Mask) -> Floats:
    """Return X centred and scaled by the other rows. A constant column becomes zeros."""
    codes = cv.batch.codes
    weights = cv.batch.frequencies * ~held_out
    Z = X - X[weights.argmax()]  # Measuring from a row keeps the digits of far-off columns.
    counts, means = class_means(Z, codes, weights, cv.n_classes)
    squares = means[codes]
    np.subtract(Z, squares, out=squares)
    np.square(squares, out=squares)
    within = weights @ squares
    centre = counts @ means / counts.sum()
    overall = (within + counts @ np.square(means - centre)) / counts.sum()
    within = np.where(within > _FLAT_SHARE * overall, within, overall)
    Z -= centre
    Z *= np.sqrt(np.divide(_pooled_dof(counts), within, np.zeros(len(within)), where=within > 0))
    return np.asarray(Z)


def _pooled_dof(counts: Floats) -> float:
    return float(max(counts.sum() - np.count_nonzero(counts), 1))
