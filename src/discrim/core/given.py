"""Moments from means and covariances that are typed in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.moments import KNOWN, Moments
from discrim.core.priors import as_numbers, by_class
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter


def is_per_class(covariance: Any) -> bool:
    return isinstance(covariance, Mapping) or np.array(covariance, dtype=object).ndim == 3


def given_moments(schema: Schema, means: Floats, covariance: Any, counts: Any) -> Moments:
    """`covariance` is one matrix, or one for each class; `counts` weight them when pooled."""
    classes, width = means.shape
    if counts is None:
        sizes = np.full(classes, KNOWN)
    else:
        listed = by_class(counts, schema.classes, "counts") if hasattr(counts, "items") else counts
        sizes = as_numbers(listed, (classes,), "counts")
        if (sizes <= 1).any():
            raise DiscrimError("bad_counts")
    if covariance is None:
        covariance = np.eye(width)
    if isinstance(covariance, Mapping):
        covariance = by_class(covariance, schema.classes, "covariance")
    elif not is_per_class(covariance):
        covariance = [covariance] * classes
    if width == 1:
        covariance = [np.reshape(matrix, (1, -1)) for matrix in covariance]
    matrices = as_numbers(covariance, (classes, width, width), "covariance")
    scatters = []
    for label, matrix, size in zip(schema.classes, matrices, sizes, strict=True):
        correlation = Scatter(matrix).correlation()
        if (
            np.abs(correlation - correlation.T).max() > 1e-6
            or np.linalg.eigvalsh(correlation)[0] < 1e-13
        ):
            raise DiscrimError("bad_covariance", label=label)
        scatters.append(Scatter((matrix + matrix.T) / 2 * (size - 1)))
    return Moments(schema, sizes, means, np.zeros_like(means), tuple(scatters), separate=True)
