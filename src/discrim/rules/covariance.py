"""The metrics of the pooled covariance and of each class's own, or the reason there is none."""

import numpy as np

from discrim.backends.moments import to_full_accuracy
from discrim.core import rank
from discrim.core.arrays import Ints
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.scatter import Scatter, total
from discrim.core.whitening import DenseMetric, Metric, log_dets, shrunk_metric, triangular_metric
from discrim.messages import DiscrimError, Message, notice
from discrim.rules.shrinkage import ledoit_wolf
from discrim.runtime import threads


def _require_spread(moments: Moments) -> None:
    if moments.dof <= 0:
        raise DiscrimError("too_few_rows", rows=f"{moments.n:g}", classes=moments.k)


def pooled_metric(
    moments: Moments, rows: Rows | None, shrinkage: float | str
) -> tuple[Moments, Metric, float, list[Message]]:
    """The moments as used, the pooled metric, the amount of shrinkage, and any notices."""
    _require_spread(moments)
    columns, notices = rank.varying_columns(moments)
    # Heavy weights on few rows raise n, but not the rank.
    too_few = rows is not None and rows.count - moments.k < len(columns)
    sizes = {"rows": f"{moments.n:g}", "columns": len(columns)}
    if shrinkage == "auto" or (
        shrinkage == "when-needed" and (too_few or moments.dof <= len(columns))
    ):
        if rows is None:
            raise DiscrimError("shrinkage_needs_rows", **sizes)
        amount = ledoit_wolf(moments, rows, columns)
        if shrinkage == "when-needed":
            notices.append(notice("shrunk", amount=amount, **sizes))
    else:
        amount = 0.0 if isinstance(shrinkage, str) else shrinkage
    if amount > 0:
        return moments, shrunk_metric(moments.within, moments.dof, amount, columns), amount, notices
    if moments.dof < len(columns) or moments.within.select(columns).wide:
        raise DiscrimError("too_wide", **sizes)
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


def class_metrics(
    moments: Moments, rows: Rows | None, pooling: float = 0.0, shrinkage: float = 0.0
) -> tuple[Moments, list[Metric], list[Message]]:
    """The moments as used, a metric for each class that has rows, and any notices."""
    if not pooling and not shrinkage and (inverses := rank.sound_classes(moments)) is not None:
        matrices = inverses * np.sqrt(moments.counts - 1)[:, None, None]
        return moments, list(map(DenseMetric, matrices, log_dets(matrices).tolist())), []
    _require_spread(moments)
    columns, notices = rank.varying_columns(moments)
    if not shrinkage:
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
    smallest = moments.counts[moments.present].min()
    if not pooling and smallest <= (1 if shrinkage else len(columns)):
        raise DiscrimError("small_class", columns=len(columns), **_smallest(moments))
    metrics = threads.gathered(
        lambda label: _class_metric(moments, label, columns, pooling, shrinkage),
        np.flatnonzero(moments.present).tolist(),
        len(columns) > 100,
    )
    return moments, metrics, notices


def _smallest(moments: Moments) -> dict[str, str]:
    label = int(np.where(moments.present, moments.counts, np.inf).argmin())
    return {"label": moments.schema.classes[label], "size": f"{moments.counts[label]:g}"}


def _class_metric(
    moments: Moments, label: int, columns: Ints, pooling: float, shrinkage: float
) -> Metric:
    name, n = moments.schema.classes[label], moments.counts[label]
    scatter, dof = moments.scatters[label], n - 1
    if pooling:
        scatter, dof = mixed_covariance(moments, label, pooling).times(n), n
    flat = columns[rank.flat_columns(moments, scatter, n, label)[columns]]
    if len(flat):
        raise DiscrimError("flat_in_class", label=name, columns=moments.schema.of(flat))
    if shrinkage:
        return shrunk_metric(scatter, dof, shrinkage, columns)
    found = rank.factor(moments, scatter, columns, label)
    if found.relations.size:
        names = moments.schema.of(rank.involved(scatter, found.relations))
        raise DiscrimError("singular_class", label=name, columns=names)
    return triangular_metric(found.inverse_root, dof, columns, moments.width)
