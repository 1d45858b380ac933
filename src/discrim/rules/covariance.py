"""From moments to metrics: of the pooled covariance, or of each class's own.

A metric whitens rows (`core/whitening.py`). Where a covariance is singular, these functions leave
out the redundant columns with a notice, or refuse with the cause. The amounts of shrinkage and
pooling are numbers here; `tuning/` chooses them.
"""

from typing import NamedTuple

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError, Message, sample_count
from discrim.core import rank
from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.moments import to_full_accuracy
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.scatter import Scatter, sum_scatters
from discrim.core.whitening import DenseMetric, Metric, log_dets, shrunk_metric, triangular_metric

# With fewer columns, factoring a class's covariance takes less time than handing it to a thread.
_THREADED_COLUMNS = 100


class PooledMetric(NamedTuple):
    """The metric of the pooled covariance, with what went into it."""

    moments: Moments  # As they were used: ill-conditioned ones are summed again from the rows.
    metric: Metric
    shrinkage: float
    notices: list[Message]


class ClassMetrics(NamedTuple):
    """The metric of each class that has rows, with what went into them."""

    moments: Moments
    metrics: list[Metric]
    notices: list[Message]


def require_spread(moments: Moments) -> None:
    """Refuse rows that are no more than their classes, and so show no spread within them."""
    if moments.dof <= 0:
        raise DiscrimError(
            "too_few_rows", samples=sample_count(moments.n), classes=moments.n_present
        )


def pooled_metric(moments: Moments, rows: Rows | None, shrinkage: float) -> PooledMetric:
    """Return the metric of the pooled covariance S, or of (1 − shrinkage) S + shrinkage diag(S)."""
    require_spread(moments)
    columns, notices = rank.regularized_columns(moments)
    return pooled_metric_on(columns, moments, rows, shrinkage, notices)


def pooled_metric_on(
    columns: Ints, moments: Moments, rows: Rows | None, shrinkage: float, notices: list[Message]
) -> PooledMetric:
    """Return `pooled_metric`, given the columns and notices of `rank.regularized_columns`."""
    if shrinkage > 0:
        metric = shrunk_metric(rank.floored_within(moments), moments.dof, shrinkage, columns)
        return PooledMetric(moments, metric, shrinkage, notices)
    if notices:  # One may be of a column that separates the classes perfectly, which this refuses.
        rank.varying_columns(moments)
    if _too_wide(moments, columns):
        raise DiscrimError("too_wide", samples=sample_count(moments.n), columns=len(columns))
    moments = to_full_accuracy(moments, rows)
    factor, redundancy_notices = rank.pooled_factor(moments, columns)
    metric = triangular_metric(factor.inverse_root, moments.dof, factor.kept, moments.width)
    return PooledMetric(moments, metric, 0.0, notices + redundancy_notices)


def class_metrics(
    moments: Moments, rows: Rows | None, pooling: float = 0.0, shrinkage: float = 0.0
) -> ClassMetrics:
    """Return the metrics of the classes' own covariances, first pooled and then shrunk."""
    if not pooling and not shrinkage:
        # The usual case: all the classes are well conditioned, and are factored in one call.
        inverse_roots = rank.batched_inverse_roots(moments)
        if inverse_roots is not None:
            matrices = inverse_roots * np.sqrt(moments.counts - 1)[:, None, None]
            metrics: list[Metric] = list(map(DenseMetric, matrices, log_dets(matrices).tolist()))
            return ClassMetrics(moments, metrics, [])
    require_spread(moments)
    if shrinkage:
        return _shrunk_class_metrics(moments, pooling, shrinkage)
    return _unshrunk_class_metrics(moments, rows, pooling)


def floored_covariance(moments: Moments, label: int, pooling: float, floors: Floats) -> Scatter:
    """Return a class's partly pooled covariance, with a variance for any column that has none.

    Shrinking toward the diagonal cannot mend a zero on it. `floors` are `rank.total_variances`.
    """
    covariance = _partly_pooled(moments, label, pooling)
    flat = rank.flat_columns(moments, covariance, 1.0, label)
    return covariance.floored(flat, floors / max(moments.counts[label] - 1, 1))


def class_spectra(
    moments: Moments, labels: Ints, pooling: float, floors: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the `scale` and the `spectrum` of each of these classes' `floored_covariance`.

    The shapes are (n_labels, n_features), (n_labels, n_values) and (n_labels, n_features,
    n_values). If the scatters are roots, there must be only one label.
    """
    if moments.factored:
        covariance = floored_covariance(moments, labels.item(), pooling, floors)
        values, vectors = covariance.spectrum()
        return covariance.scale[None], values[None], vectors[None]

    class_dof = moments.counts[labels] - 1
    own_shares = np.where(class_dof > 0, 1 - pooling, 0.0)
    covariances = np.array([moments.scatters[label].values for label in labels])
    covariances *= (own_shares / class_dof.clip(1e-300))[:, None, None]
    covariances += ((1 - own_shares) / moments.dof)[:, None, None] * moments.within.values
    variances = covariances.diagonal(axis1=1, axis2=2).clip(0)
    flat = rank.is_flat(variances, np.abs(moments.means[labels]))
    scales = np.sqrt(np.where(flat, floors / class_dof.clip(1)[:, None], variances))
    values, vectors = np.linalg.eigh(covariances / scales[:, None] / scales[:, :, None])
    return scales, values.clip(0), vectors


def _partly_pooled(moments: Moments, label: int, pooling: float) -> Scatter:
    """Return (1 − pooling) S_j + pooling S. A class of one row has no S_j, and takes S."""
    class_dof = moments.counts[label] - 1
    if pooling == 1 or class_dof <= 0:
        return moments.within.times(1 / moments.dof)
    class_part = moments.scatters[label].times((1 - pooling) / class_dof)
    if not pooling:
        return class_part
    return sum_scatters([class_part, moments.within.times(pooling / moments.dof)])


def _shrunk_class_metrics(moments: Moments, pooling: float, shrinkage: float) -> ClassMetrics:
    columns, notices = rank.regularized_columns(moments)
    floors = rank.total_variances(moments)

    def metric_of(label: int) -> Metric:
        covariance = floored_covariance(moments, label, pooling, floors)
        return shrunk_metric(covariance, 1.0, shrinkage, columns)

    labels = np.flatnonzero(moments.present).tolist()
    metrics = threads.parallel_map(metric_of, labels, len(columns) > _THREADED_COLUMNS)
    return ClassMetrics(moments, metrics, notices)


def _unshrunk_class_metrics(moments: Moments, rows: Rows | None, pooling: float) -> ClassMetrics:
    columns, notices = rank.varying_columns(moments)
    if _too_wide(moments, columns):
        raise DiscrimError(
            "too_wide_for_classes",
            samples=sample_count(moments.n),
            columns=len(columns),
            **_smallest_class(moments),
        )
    moments = to_full_accuracy(moments, rows)
    factor, redundancy_notices = rank.pooled_factor(moments, columns)
    columns = factor.kept
    if not pooling and moments.counts[moments.present].min() <= len(columns):
        raise DiscrimError("small_class", columns=len(columns), **_smallest_class(moments))

    def metric_of(label: int) -> Metric:
        return _unshrunk_class_metric(moments, label, columns, pooling)

    labels = np.flatnonzero(moments.present).tolist()
    metrics = threads.parallel_map(metric_of, labels, len(columns) > _THREADED_COLUMNS)
    return ClassMetrics(moments, metrics, notices + redundancy_notices)


def _unshrunk_class_metric(moments: Moments, label: int, columns: Ints, pooling: float) -> Metric:
    """Return one class's metric, or refuse with the columns that make its covariance singular."""
    name = moments.schema.classes[label]
    size = moments.counts[label]
    if pooling:
        scatter = _partly_pooled(moments, label, pooling).times(size)
        dof = size
    else:
        scatter = moments.scatters[label]
        dof = size - 1
    flat = columns[rank.flat_columns(moments, scatter, size, label)[columns]]
    if len(flat):
        raise DiscrimError("flat_in_class", label=name, columns=moments.schema.of(flat))
    factor = rank.factor(moments, scatter, columns, label)
    if factor.relations.size:
        dependent = moments.schema.of(rank.involved_columns(scatter, factor.relations))
        raise DiscrimError("singular_class", label=name, columns=dependent)
    return triangular_metric(factor.inverse_root, dof, columns, moments.width)


def _too_wide(moments: Moments, columns: Ints) -> bool:
    """Return True if the rows are too few for a pooled covariance of full rank."""
    return moments.dof < len(columns) or moments.within.select(columns).wide


def _smallest_class(moments: Moments) -> dict[str, object]:
    """Return the name and size of the smallest class, as the fields of a message."""
    label = int(np.where(moments.present, moments.counts, np.inf).argmin())
    return {"label": moments.schema.classes[label], "size": sample_count(moments.counts[label])}
