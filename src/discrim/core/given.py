"""Make moments from means and covariances that a person gives, where there are no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.moments import KNOWN_EXACTLY, Moments
from discrim.core.priors import as_numbers, by_class
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter

# Both limits are on the correlation scale, and both are judgements. Mirrored entries may differ by
# the rounding of a computed matrix, but not by a slip in typing.
_MOST_ASYMMETRY = 1e-6
# A smaller eigenvalue could be the rounding error of a singular matrix.
_LEAST_EIGENVALUE = 1e-13


@dataclass(frozen=True)
class CovarianceFault:
    """Why a matrix cannot be a covariance."""

    # The row and column of the entry that differs most from its mirror image. None means that the
    # matrix is symmetric, but not positive definite.
    asymmetric_cell: tuple[int, int] | None


def covariance_fault(matrix: Floats) -> CovarianceFault | None:
    """Return why a finite square matrix is not symmetric and positive definite, or None if it is.

    It is judged on the correlation scale, so the variables' units do not matter.
    """
    correlation = Scatter(matrix).correlation()
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > _MOST_ASYMMETRY:
        row, column = np.unravel_index(asymmetry.argmax(), asymmetry.shape)
        return CovarianceFault(asymmetric_cell=(int(row), int(column)))
    if np.linalg.eigvalsh(correlation)[0] < _LEAST_EIGENVALUE:
        return CovarianceFault(asymmetric_cell=None)
    return None


def is_per_class(covariance: Any) -> bool:
    """Return whether a given covariance is a matrix for each class, and not one for them all."""
    return isinstance(covariance, Mapping) or np.array(covariance, dtype=object).ndim == 3


def given_moments(schema: Schema, means: Floats, covariance: Any, counts: Any) -> Moments:
    """Return the moments of classes with the given parameters, with a scatter for each class.

    Parameters
    ----------
    schema : Schema
        The names of the columns and classes.
    means : array of shape (n_classes, n_features)
        The class means.
    covariance : array-like, mapping or None
        One matrix for all classes, or one for each, in class order or by label. None stands for
        the identity.
    counts : array-like of shape (n_classes,), mapping or None
        The class sizes, which weight the covariances when they are pooled. None means that the
        parameters are known exactly.
    """
    sizes = _given_sizes(counts, schema.classes)
    matrices = _given_covariances(covariance, schema.classes, means.shape[1])
    scatters = []
    for label, matrix, size in zip(schema.classes, matrices, sizes, strict=True):
        if covariance_fault(matrix) is not None:
            raise DiscrimError("bad_covariance", label=label)
        symmetric = (matrix + matrix.T) / 2
        scatters.append(Scatter(symmetric * (size - 1)))
    return Moments(
        schema=schema,
        counts=sizes,
        anchors=means,
        offsets=np.zeros_like(means),
        scatters=tuple(scatters),
        separate=True,
    )


def _given_sizes(counts: Any, classes: Sequence[str]) -> Floats:
    """Return the class sizes, of shape (n_classes,), each of which must exceed 1."""
    if counts is None:
        return np.full(len(classes), KNOWN_EXACTLY)
    if hasattr(counts, "items"):
        counts = by_class(counts, classes, "counts")
    sizes = as_numbers(counts, (len(classes),), "counts")
    if (sizes <= 1).any():
        raise DiscrimError("bad_counts")
    return sizes


def _given_covariances(covariance: Any, classes: Sequence[str], n_features: int) -> Floats:
    """Return a covariance for each class, of shape (n_classes, n_features, n_features)."""
    if covariance is None:
        covariance = np.eye(n_features)
    if isinstance(covariance, Mapping):
        matrices = by_class(covariance, classes, "covariance")
    elif is_per_class(covariance):
        matrices = covariance
    else:
        matrices = [covariance] * len(classes)
    if n_features == 1:  # A lone variance may be given as a number.
        matrices = [np.reshape(matrix, (1, -1)) for matrix in matrices]
    return as_numbers(matrices, (len(classes), n_features, n_features), "covariance")
