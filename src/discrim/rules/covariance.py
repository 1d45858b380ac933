"""The metrics of the pooled covariance and of each class's own, or the reason there is none."""

import numpy as np

from discrim.base import threads
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core import rank
from discrim.core.arrays import Floats, Ints
from discrim.core.kernels.moments import to_full_accuracy
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.scatter import Scatter, total
from discrim.core.whitening import DenseMetric, Metric, log_dets, shrunk_metric, triangular_metric
from discrim.tuning.shrinkage import held_out_amount, ledoit_wolf

# The values of `shrinkage` that leave the rule classical if there are rows enough.
BY_DEFAULT = ("when-needed", "when-singular")
_MANY_COLUMNS = 20


def require_spread(moments: Moments) -> None:
    if moments.dof <= 0:
        raise DiscrimError("too_few_rows", rows=f"{moments.n:g}", classes=moments.n_present)


def rows_are_few(rows: float, columns: int) -> bool:
    """Whether the classical rule, even if it can be fitted, mostly fits noise."""
    return columns >= _MANY_COLUMNS and rows < 2 * columns


def _amount(
    moments: Moments, rows: Rows | None, shrinkage: str, columns: Ints, emphasis: Floats | None
) -> tuple[float, list[Message]]:
    sizes = {"rows": f"{moments.n:g}", "columns": len(columns)}
    # Heavy weights on few rows raise n, but not the rank.
    too_few = rows is not None and rows.count - moments.n_present < len(columns)
    by_default = shrinkage in BY_DEFAULT
    if by_default and not too_few and moments.dof > len(columns):
        if shrinkage == "when-singular" or not rows_are_few(moments.n, len(columns)):
            return 0.0, []
        if rows is None:
            return 0.0, [notice("unshrunk", **sizes)]
    if rows is None:
        raise DiscrimError("shrinkage_needs_rows", **sizes)
    if shrinkage == "auto":
        return ledoit_wolf(moments, rows, columns), []
    amount = held_out_amount(
        moments, rows, columns, moments.counts if emphasis is None else emphasis
    )
    return amount, [notice("shrunk", amount=amount, **sizes)] * by_default


def pooled_metric(
    moments: Moments, rows: Rows | None, shrinkage: float | str, emphasis: Floats | None = None
) -> tuple[Moments, Metric, float, list[Message]]:
    """The moments as used, the pooled metric, the amount of shrinkage, and any notices."""
    require_spread(moments)
    columns, notices = rank.regularized_columns(moments)
    if isinstance(shrinkage, str):
        shrinkage, said = _amount(moments, rows, shrinkage, columns, emphasis)
        notices += said
    if shrinkage > 0:
        metric = shrunk_metric(rank.floored_within(moments), moments.dof, shrinkage, columns)
        return moments, metric, shrinkage, notices
    rank.varying_columns(moments)
    if moments.dof < len(columns) or moments.within.select(columns).wide:
        raise DiscrimError("too_wide", rows=f"{moments.n:g}", columns=len(columns))
    moments = to_full_accuracy(moments, rows)
    found, redundant = rank.pooled_factor(moments, columns)
    metric = triangular_metric(found.inverse_root, moments.dof, found.kept, moments.width)
    return moments, metric, 0.0, notices + redundant


def mixed_covariance(moments: Moments, label: int, pooling: float) -> Scatter:
    """(1 − pooling) S_j + pooling S. A class of one row has no S_j and takes S."""
    own_dof = moments.counts[label] - 1
    if pooling == 1 or own_dof <= 0:
        return moments.within.times(1 / moments.dof)
    own = moments.scatters[label].times((1 - pooling) / own_dof)
    return total([own, moments.within.times(pooling / moments.dof)]) if pooling else own


def floored_covariance(moments: Moments, label: int, pooling: float, floors: Floats) -> Scatter:
    """The same, ready to be shrunk though some column is flat in the class."""
    covariance, size = mixed_covariance(moments, label, pooling), moments.counts[label]
    flat = rank.flat_columns(moments, covariance, 1.0, label)
    return covariance.floored(flat, floors / max(size - 1, 1))


def class_metrics(
    moments: Moments, rows: Rows | None, pooling: float = 0.0, shrinkage: float = 0.0
) -> tuple[Moments, list[Metric], list[Message]]:
    """The moments as used, a metric for each class that has rows, and any notices."""
    if not pooling and not shrinkage and (inverses := rank.sound_classes(moments)) is not None:
        matrices = inverses * np.sqrt(moments.counts - 1)[:, None, None]
        return moments, list(map(DenseMetric, matrices, log_dets(matrices).tolist())), []
    require_spread(moments)
    if shrinkage:
        (columns, notices), floors = rank.regularized_columns(moments), rank.floors(moments)

        def metric_of(label: int) -> Metric:
            covariance = floored_covariance(moments, label, pooling, floors)
            return shrunk_metric(covariance, 1.0, shrinkage, columns)

    else:
        columns, notices = rank.varying_columns(moments)
        if moments.dof < len(columns) or moments.within.select(columns).wide:
            raise DiscrimError(
                "too_wide_for_classes",
                rows=f"{moments.n:g}",
                columns=len(columns),
                **_smallest(moments),
            )
        moments = to_full_accuracy(moments, rows)
        found, redundant = rank.pooled_factor(moments, columns)
        columns, notices = found.kept, notices + redundant
        if not pooling and moments.counts[moments.present].min() <= len(columns):
            raise DiscrimError("small_class", columns=len(columns), **_smallest(moments))

        def metric_of(label: int) -> Metric:
            return _class_metric(moments, label, columns, pooling)

    labels = np.flatnonzero(moments.present).tolist()
    return moments, threads.parallel_map(metric_of, labels, len(columns) > 100), notices


def _smallest(moments: Moments) -> dict[str, str]:
    label = int(np.where(moments.present, moments.counts, np.inf).argmin())
    return {"label": moments.schema.classes[label], "size": f"{moments.counts[label]:g}"}


def _class_metric(moments: Moments, label: int, columns: Ints, pooling: float) -> Metric:
    name, n = moments.schema.classes[label], moments.counts[label]
    scatter, dof = moments.scatters[label], n - 1
    if pooling:
        scatter, dof = mixed_covariance(moments, label, pooling).times(n), n
    flat = columns[rank.flat_columns(moments, scatter, n, label)[columns]]
    if len(flat):
        raise DiscrimError("flat_in_class", label=name, columns=moments.schema.of(flat))
    found = rank.factor(moments, scatter, columns, label)
    if found.relations.size:
        names = moments.schema.of(rank.involved(scatter, found.relations))
        raise DiscrimError("singular_class", label=name, columns=names)
    return triangular_metric(found.inverse_root, dof, columns, moments.width)
