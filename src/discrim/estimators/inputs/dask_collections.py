"""Reads Dask arrays and frames as rows, and returns results as Dask arrays.

Each partition becomes one batch, on the worker that holds it. Dask is optional, and is imported
only once one of its collections has been passed in.
"""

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
from discrim.estimators.inputs.arrays import as_batch, as_matrix, is_dask_collection, schema_of
from discrim.estimators.inputs.labels import class_indices, encode_labels, union_of_classes


def dask_rows(X: Any, y: Any, sample_weight: Any, classes: Labels | None) -> tuple[Rows, Labels]:
    """Return a Dask collection's rows, and the classes that their codes stand for.

    The labels are read at once, to find and count the classes. The batches are not computed until
    they are used. `y` and `sample_weight` may be Dask collections or may be in memory. `classes`,
    if given, must include every label.
    """
    label_partitions = _partitions_like(y, X, "y")
    classes, counts = _count_classes(label_partitions, classes)
    counts_before = counts.cumsum(axis=0) - counts

    def make_batch(partition: Sequence[Any], before: Ints) -> Batch:
        values, labels, weights = partition
        batch, _ = as_batch(as_matrix(values, least_rows=0), labels, weights, classes)
        return replace(batch, start=int(before.sum()), before=before)

    weight_partitions = _partitions_like(sample_weight, X, "sample_weight")
    triples = zip(_partitions(X), label_partitions, weight_partitions, strict=True)
    delayed = import_module("dask").delayed
    partitions: Parts[Sequence[Any]] = ClusterParts.delayed(
        [delayed(list(triple)) for triple in triples]
    )
    rows = Rows(
        batches=partitions.map(make_batch, list(counts_before)),
        schema=schema_of(X, X.shape[1], classes),
        sizes=counts.sum(axis=0),
        weighted=sample_weight is not None,
    )
    return rows, classes


def map_partitions(X: Any, compute: Callable[[Any], Floats], like: Floats) -> Floats:
    """Return a Dask array of `compute(partition)` for the partitions of X, end to end.

    `compute` must return one entry for each row. `like` is an example of its result.
    """
    results = ClusterParts.delayed(_partitions(X)).map(compute)
    return as_dask_array(results, like, _partition_lengths(X))


def as_dask_array(
    parts: Parts[Floats], like: Floats, lengths: Sequence[float] | None = None
) -> Floats:
    """Return the arrays on a cluster, end to end, as a Dask array that is not yet computed.

    `like` has their dtype, and their shape past the first axis. `lengths` are their numbers of
    rows, where those are known.
    """
    assert isinstance(parts, ClusterParts)
    dask_array = import_module("dask.array")
    lengths = lengths or [np.nan] * parts.count
    chunks = [
        dask_array.from_delayed(task, (length, *like.shape[1:]), like.dtype)
        for task, length in zip(parts.tasks(), lengths, strict=True)
    ]
    joined: Floats = dask_array.concatenate(chunks)
    return joined


def _partitions(collection: Any) -> list[Any]:
    """Return a delayed object for each run of whole rows in a Dask array, frame or series."""
    if hasattr(collection, "rechunk"):  # An array, whose chunks may also divide the columns.
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        return list(whole_rows.to_delayed(optimize_graph=False).ravel())
    return list(collection.to_delayed())


def _partition_lengths(X: Any) -> Sequence[float]:
    """Return the number of rows in each partition, or NaN where Dask does not know it."""
    return list(X.chunks[0]) if hasattr(X, "chunks") else [np.nan] * X.npartitions


def _partitions_like(values: Any, X: Any, name: str) -> list[Any]:
    """Return the labels or weights in `values`, cut where X is cut; a list of None for None.

    Values of known length are cut anew. Any others must be partitioned as X is already. `name` is
    what an error calls them.
    """
    lengths = _partition_lengths(X)
    if values is None:
        return [None] * len(lengths)
    in_memory = not is_dask_collection(values)
    if in_memory or (hasattr(values, "chunks") and not np.isnan(values.shape[0])):
        if np.isnan(lengths).any():
            lengths = ClusterParts.delayed(_partitions(X)).map(len).collect()
        if len(values) != sum(lengths):
            raise DiscrimError("length_mismatch", name=name, length=len(values), rows=sum(lengths))
        if in_memory:
            values = import_module("dask.array").from_array(np.asarray(values), chunks=-1)
        values = values.rechunk({0: tuple(lengths)})
    partitions = _partitions(values)
    if len(partitions) != len(lengths):
        raise DiscrimError("partitions_differ", name=name)
    return partitions


def _count_classes(label_partitions: list[Any], classes: Labels | None) -> tuple[Labels, Ints]:
    """Return the classes, and their sizes in each partition, of shape (n_partitions, n_classes).

    If `classes` is None, they are all those that occur.
    """
    by_partition = ClusterParts.delayed(label_partitions).map(_classes_and_sizes).collect()
    if classes is None:
        classes = union_of_classes([present for present, _ in by_partition])
    counts = np.zeros((len(by_partition), len(classes)), np.int64)
    for partition, (present, sizes) in enumerate(by_partition):
        counts[partition, class_indices(present, classes)] = sizes
    return classes, counts


def _classes_and_sizes(labels: Any) -> tuple[Labels, Ints]:
    """Return the classes in one partition's labels, and how many rows each has."""
    classes, codes = encode_labels(labels)
    return classes, count_codes(codes, len(classes)).astype(np.int64, copy=False)
