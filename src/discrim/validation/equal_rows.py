"""Finds the rows of a batch that are exactly equal, by a hash of each, and merges them."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from discrim.core.arrays import Ints, cached_rows, spans
from discrim.core.rows import Batch
from discrim.core.sampling import mix
from discrim.validation.arithmetic import sum_by


def row_keys(batch: Batch) -> Ints:
    """Return a 64-bit hash of each row's values and class, shape (n_samples,)."""
    keys = mix(batch.codes, 2)
    for span in spans(0, len(batch), cached_rows(batch.X.shape[1])):
        # Adding zero makes −0 into 0.
        values = np.add(batch.X[span], 0.0, dtype=np.float64, order="C")
        # A round number has no low bits, so each half of its bits has a multiplier of its own.
        halves = values.view(np.uint32)
        keys[span] += halves @ odd_multipliers(halves.shape[1])
    return keys


@cache
def odd_multipliers(count: int) -> Ints:
    """Return the multiplier of each of so many columns in a row's key."""
    return mix(np.arange(count), 1) | np.uint64(1)


def first_copies(keys: Ints) -> tuple[Ints, Ints]:
    """Return the index and the inverse of `np.unique(keys)`, but in order of first appearance.

    Returns
    -------
    first_rows : array of shape (n_distinct,)
        The first row that has each key, in ascending order.
    inverse : array of shape (n_samples,)
        For each row, the place in `first_rows` of the row with its key.
    """
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    return first_rows[order], np.argsort(order)[inverse]


def merge_copies(batch: Batch) -> tuple[Batch, Ints]:
    """Return one row for each set of exact copies, and each original row's place among those.

    A merged row has the total weight of its copies. A test row is not merged with a training row.
    """
    keys = row_keys(batch)
    if batch.test is not None:
        keys = keys + batch.test
    first_rows, inverse = first_copies(keys)
    if len(first_rows) == len(batch):
        return batch, inverse
    weights = sum_by(inverse, batch.frequencies)
    return replace(batch.take(first_rows), weights=weights, index=None), inverse
