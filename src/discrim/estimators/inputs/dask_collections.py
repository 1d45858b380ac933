"""Dask arrays and data frames as the core's rows, and lazy results as Dask arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from discrim.base.cluster import ClusterParts
from discrim.base.messages import DiscrimError
from discrim.base.parts import Parts
from discrim.core.arrays import Floats, Ints, Labels
from discrim.core.rows import Batch, Rows, count_codes
from discrim.estimators.inputs.arrays import as_batch, as_matrix, is_lazy, schema_of
from discrim.estimators.inputs.labels import encode, places_in, united


def _partitions(X: Any) -> list[Any]:
    if hasattr(X, "rechunk"):
        whole_rows = X.rechunk({1: -1}) if X.ndim == 2 else X
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    return list(X.to_delayed())


def _lengths(X: Any) -> Sequence[float]:
    return list(X.chunks[0]) if hasattr(X, "chunks") else [np.nan] * X.npartitions


def _aligned(values: Any, X: Any, name: str) -> list[Any]:
    """`values`, cut where X is cut."""
    lengths = _lengths(X)
    if values is None:
        return [None] * len(lengths)
    if not is_lazy(values) or (hasattr(values, "chunks") and not np.isnan(values.shape[0])):
        if np.isnan(lengths).any():
            lengths = ClusterParts.delayed(_partitions(X)).map(len).collect()
        if len(values) != sum(lengths):
            raise DiscrimError("length_mismatch", name=name, length=len(values), rows=sum(lengths))
        lazy = (
            values
            if is_lazy(values)
            else import_module("dask.array").from_array(np.asarray(values), -1)
        )
        values = lazy.rechunk({0: tuple(lengths)})
    partitions = _partitions(values)
    if len(partitions) != len(lengths):
        raise DiscrimError("partitions_differ", name=name)
    return partitions


def _class_counts(labels: Any) -> tuple[Labels, Ints]:
    classes, codes = encode(labels)
    return classes, count_codes(codes, len(classes))


def lazy_rows(X: Any, y: Any, sample_weight: Any, classes: Labels | None) -> tuple[Rows, Labels]:
    labels = _aligned(y, X, "y")
    found_by_part = ClusterParts.delayed(labels).map(_class_counts).collect()
    known = united([found for found, _ in found_by_part]) if classes is None else classes
    counts = np.zeros((len(found_by_part), len(known)), np.int64)
    for row, (found, sizes) in zip(counts, found_by_part, strict=True):
        row[places_in(found, known)] = sizes

    def batch(partition: Sequence[Any], before: Ints) -> Batch:
        made, _ = as_batch(as_matrix(partition[0], 0), partition[1], partition[2], known)
        return replace(made, start=int(before.sum()), before=before)

    triples = zip(_partitions(X), labels, _aligned(sample_weight, X, "sample_weight"), strict=True)
    delayed = import_module("dask").delayed
    partitions: Parts[Sequence[Any]] = ClusterParts.delayed(
        [delayed(list(triple)) for triple in triples]
    )
    batches = partitions.map(batch, list(counts.cumsum(axis=0) - counts))
    width = X.shape[1]
    return Rows(
        batches, schema_of(X, width, known), counts.sum(axis=0), sample_weight is not None
    ), known


def lazy_array(
    parts: Parts[Floats], like: Floats, lengths: Sequence[float] | None = None
) -> Floats:
    """The parts, end to end. `like` has their dtype and their shape past the first axis."""
    assert isinstance(parts, ClusterParts)
    array = import_module("dask.array")
    pieces = [
        array.from_delayed(task, (length, *like.shape[1:]), like.dtype)
        for task, length in zip(parts.tasks(), lengths or [np.nan] * parts.count, strict=True)
    ]
    lazy: Floats = array.concatenate(pieces)
    return lazy


def lazy_result(X: Any, work: Callable[[Any], Floats], like: Floats) -> Floats:
    return lazy_array(ClusterParts.delayed(_partitions(X)).map(work), like, _lengths(X))
