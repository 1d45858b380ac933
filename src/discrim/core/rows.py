"""Labelled rows, in batches, wherever they are kept; and the checks that every fit makes of them.

A `Batch` is some rows in memory. `Rows` is a whole training set, as a lazy sequence of batches that
may come from memory, a file or a cluster. A class is known by its code: its index, from 0, among
the classes of the `Schema`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from discrim.base import threads
from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError, sample_count
from discrim.base.parts import Parts
from discrim.core.arrays import Floats, Ints, Labels, Mask, ScalarT, block_rows, pick_rows, spans

DOUBLE_PRECISION = float(np.finfo(np.float64).eps)
SINGLE_PRECISION = float(np.finfo(np.float32).eps)

THREADED_LABELS = 1 << 19  # How many labels one thread's task takes.
_BINCOUNT_CODES = 1 << 16  # How many codes `np.bincount` is given at a time.
_MOST_COMPARED_CLASSES = 16  # Up to here, one comparison of bytes for each class beats `bincount`.

# A target is taken for a measurement or an identifier if its distinct values are over this share of
# its rows, or if they include fractions and are over this many. Both are judgements: stricter
# limits would refuse small classes, and looser ones would fit a rule to a wrongly named column.
_MOST_CLASSES_PER_ROW = 0.6
_MOST_FRACTIONAL_CLASSES = 10
_LEAST_ROWS_TO_JUDGE_SHARE = 5  # With fewer rows, even three real classes would exceed the share.


@dataclass(frozen=True)
class Schema:
    """The names of the columns and classes, and the precision that each column was stored in."""

    columns: Sequence[str]
    classes: Sequence[str]
    # The machine epsilon of the stored values: one for all columns, or of shape (n_features,).
    precision: Floats | float = DOUBLE_PRECISION
    former_columns: Sequence[str] = ()  # The columns' names before a step renamed them, if one did.

    def of(self, columns: Ints) -> list[str]:
        """Return the names of the columns with these indices."""
        return [self.columns[column] for column in columns]

    def select(self, columns: Ints) -> Schema:
        """Return the schema of the columns with these indices."""
        precision = np.broadcast_to(self.precision, len(self.columns))[columns]
        former = [self.former_columns[column] for column in columns] if self.former_columns else ()
        return Schema(self.of(columns), self.classes, precision, former)


@dataclass(frozen=True)
class Batch:
    """Some labelled rows, and where they stand among all the rows.

    Attributes
    ----------
    X : array of shape (n_samples, n_features)
        For sparse or device data, a `kernels.foreign.ForeignRows` stands in for the array.
    codes : array of shape (n_samples,)
        Each row's class code.
    weights : array of shape (n_samples,), or None
        Each row's weight. None means that all are 1.
    groups : array of shape (n_samples,), or None
        Codes of the groups whose rows are held out together in validation.
    test : array of shape (n_samples,), or None
        Marks the rows that the user set aside for testing.
    start : int
        The number of rows in earlier batches.
    before : array of shape (n_classes,), or None
        The number of rows of each class in earlier batches. None means that there are none.
    index : array of shape (n_samples,), or None
        Each row's position among all the rows. It is set once rows have been picked out, and until
        then the positions run on from `start`.
    """

    X: Floats
    codes: Ints
    weights: Floats | None = None
    groups: Ints | None = None
    test: Mask | None = None
    start: int = 0
    before: Ints | None = None
    index: Ints | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def positions(self) -> Ints:
        """Each row's position among all the rows, of shape (n_samples,)."""
        return self.start + np.arange(len(self)) if self.index is None else self.index

    @property
    def frequencies(self) -> Floats:
        """The weights, or ones if there are none, of shape (n_samples,)."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def sizes(self, classes: int) -> Ints:
        """Return the number of rows in each of `classes` classes, unweighted. It is cached."""
        if classes not in self._cached_sizes:
            self._cached_sizes[classes] = count_codes(self.codes, classes)
        return self._cached_sizes[classes]

    @lazy
    def _cached_sizes(self) -> dict[int, Ints]:
        return {}

    def is_training(self) -> Mask:
        """Return which rows the user did not mark for testing, shape (n_samples,)."""
        return np.ones(len(self), bool) if self.test is None else ~self.test

    def take(self, rows: Ints | Mask) -> Batch:
        """Return the batch of the rows with these indices, or in this mask. Positions are kept."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else np.asarray(rows, np.intp)
        return Batch(
            X=pick_rows(self.X, indices),
            codes=self.codes[indices],
            weights=None if self.weights is None else self.weights[indices],
            groups=None if self.groups is None else self.groups[indices],
            test=None if self.test is None else self.test[indices],
            index=self.start + indices if self.index is None else self.index[indices],
        )

    def expanded(self, copies: Ints) -> Batch:
        """Return the batch with row i written out `copies[i]` times, and with no weights.

        The copies keep their row's position and group.
        """
        written = self.take(np.repeat(np.arange(len(self)), copies))
        return replace(written, weights=None)

    @staticmethod
    def joined(batches: Sequence[Batch]) -> Batch:
        """Return one batch of all these batches' rows, which keep their positions."""
        if len(batches) == 1:
            return batches[0]
        return Batch(
            X=np.concatenate([batch.X for batch in batches]),
            codes=np.concatenate([batch.codes for batch in batches]),
            weights=_concatenate_optional([batch.weights for batch in batches]),
            groups=_concatenate_optional([batch.groups for batch in batches]),
            test=_concatenate_optional([batch.test for batch in batches]),
            index=np.concatenate([batch.positions for batch in batches]),
        )


def _concatenate_optional(arrays: Sequence[NDArray[ScalarT] | None]) -> NDArray[ScalarT] | None:
    """Concatenate a field that either every batch has, or none has."""
    if arrays[0] is None:
        return None
    return np.concatenate([array for array in arrays if array is not None])


@dataclass(frozen=True)
class Rows:
    """A whole set of labelled rows, as a lazy sequence of batches.

    Attributes
    ----------
    batches : Parts of Batch
        The rows. Each pass over them may read a file again.
    schema : Schema
        The names of the columns and classes.
    sizes : array of shape (n_classes,)
        The number of rows in each class, unweighted. After `where` it is only an upper bound.
    weighted : bool
        Whether the batches have weights.
    sampling : bool
        Whether the weights are sampling weights, and not counts of cases. See `core.weights`.
    whole_rows : bool
        Whether a row is one observation whatever its weight, so that it is held out whole.
    picked : bool
        Whether `where` may have left some rows out.
    may_compile : bool
        Whether the kernel compiled by Numba may be loaded. It is for an estimator's arrays: an
        analysis is too short, or too bound by reading its file, to gain.
    declared_counts : bool
        Whether the weights are known to be counts of cases, even if some are not whole.
    """

    batches: Parts[Batch]
    schema: Schema
    sizes: Ints
    weighted: bool = False
    sampling: bool = False
    whole_rows: bool = False
    picked: bool = False
    may_compile: bool = False
    declared_counts: bool = False

    @staticmethod
    def of(batch: Batch, schema: Schema, may_compile: bool = False) -> Rows:
        """Return the rows of a single batch in memory."""
        return Rows(
            Parts.of([batch]),
            schema,
            sizes=batch.sizes(len(schema.classes)),
            weighted=batch.weights is not None,
            may_compile=may_compile,
        )

    @lazy
    def count(self) -> int:
        """The number of rows, unweighted. After `where` it is only an upper bound."""
        return int(self.sizes.sum())

    def totals(self) -> Floats:
        """Return each class's total weight, of shape (n_classes,).

        This takes a pass over the batches if the rows are weighted or picked.
        """
        if not (self.weighted or self.picked):
            return self.sizes.astype(np.float64)
        n_classes = len(self.sizes)

        def of_batch(batch: Batch) -> Floats:
            return count_codes(batch.codes, n_classes, batch.weights).astype(np.float64)

        return self.batches.map(of_batch).reduce(np.add)

    def exact_sizes(self) -> Ints:
        """Return the number of rows in each class, by a pass. Unlike `sizes`, it is exact."""
        n_classes = len(self.sizes)
        return self.batches.map(lambda batch: count_codes(batch.codes, n_classes)).reduce(np.add)

    def where(self, keep: Callable[[Batch], Mask]) -> Rows:
        """Return the rows that `keep` marks in each batch. They are picked anew at each pass."""
        batches = self.batches.map(lambda batch: batch.take(keep(batch)))
        return replace(self, batches=batches, picked=True)

    def select(self, columns: Ints) -> Rows:
        """Return the same rows with only the columns that have these indices."""
        batches = self.batches.map(lambda batch: replace(batch, X=batch.X[:, columns]))
        return replace(self, batches=batches, schema=self.schema.select(columns))

    def transformed(self, change: Callable[[Floats], Floats], schema: Schema | None = None) -> Rows:
        """Return the rows with `change(X)` for each batch's X, and with `schema` if it is given.

        Rows in memory are changed once, when first needed. Others are changed at each pass.
        """
        batches = self.batches.map(lambda batch: replace(batch, X=change(batch.X)))
        return replace(self, batches=batches.remembered(), schema=schema or self.schema)

    def concatenate(self) -> Batch:
        """Return all the rows as one batch in memory."""
        return Batch.joined(self.batches.collect())

    def with_batch(self, batch: Batch) -> Rows:
        """Return the rows of `batch`, with this schema and this meaning of their weights."""
        return replace(
            Rows.of(batch, self.schema),
            sampling=self.sampling,
            whole_rows=self.whole_rows,
            may_compile=self.may_compile,
            declared_counts=self.declared_counts,
        )


@overload
def count_codes(codes: Ints, classes: int, weights: None = None) -> Ints: ...


@overload
def count_codes(codes: Ints, classes: int, weights: Floats) -> Floats: ...


def count_codes(codes: Ints, classes: int, weights: Floats | None = None) -> Ints | Floats:
    """Return the number of rows with each code or, given weights, their total weight.

    The result has shape (classes,). This is `np.bincount`, but on all cores and in pieces, because
    that function first copies narrow integers to 64 bits.
    """
    if 0 < len(codes) <= _BINCOUNT_CODES:
        return np.bincount(codes, weights, classes)

    def count_task(task: slice) -> Ints | Floats:
        if weights is None and classes <= _MOST_COMPARED_CLASSES and codes.itemsize == 1:
            counts = [np.count_nonzero(codes[task] == code) for code in range(classes)]
            return np.array(counts, np.intp)
        total: Ints | Floats = np.zeros(classes, np.intp) if weights is None else np.zeros(classes)
        for span in spans(task.start, task.stop, _BINCOUNT_CODES):
            total += np.bincount(codes[span], None if weights is None else weights[span], classes)
        return total

    tasks = spans(0, len(codes), THREADED_LABELS) or [slice(0, 0)]
    total: Ints | Floats = np.sum(threads.parallel_map(count_task, tasks), axis=0)
    return total


def not_finite_error(X: Floats, columns: Sequence[str], start: int = 0) -> DiscrimError:
    """Return the error to raise for rows whose arithmetic gave NaN or infinity.

    It names the first cell that is missing or infinite, counting rows from `start`. If there is
    none, the arithmetic overflowed, and it names the column with the largest value.
    """
    largest = np.zeros(X.shape[1])
    for span in spans(0, len(X), block_rows(X.shape[1])):
        magnitudes = np.abs(np.asarray(X[span], np.float64))
        bad_cells = np.argwhere(~np.isfinite(magnitudes))
        if len(bad_cells):
            row, column = bad_cells[0].tolist()
            code = "missing_value" if np.isnan(magnitudes[row, column]) else "infinite_value"
            return DiscrimError(code, column=columns[column], row=start + span.start + row)
        largest = np.maximum(largest, magnitudes.max(axis=0))
    return DiscrimError("too_large", column=columns[int(largest.argmax())])


def check_classes(classes: Labels, counts: Ints | Floats, target: str = "y") -> None:
    """Refuse a target that has one class, or that looks like a measurement or an identifier.

    `classes` holds the labels and `counts` their total weights, both of shape (n_classes,).
    `target` is the name that the error gives the column.
    """
    n_present = int(np.count_nonzero(counts))
    if n_present == 0:
        raise DiscrimError("zero_weights", option="weights")
    if n_present == 1:
        raise DiscrimError("one_class", target=target, label=str(classes[int(counts.argmax())]))

    n = float(counts.sum())
    mostly_distinct = n >= _LEAST_ROWS_TO_JUDGE_SHARE and n_present > _MOST_CLASSES_PER_ROW * n
    has_fractions = classes.dtype.kind == "f" and bool((classes % 1).any())
    if mostly_distinct or (has_fractions and n_present > _MOST_FRACTIONAL_CLASSES):
        raise DiscrimError(
            "too_many_classes", target=target, classes=n_present, samples=sample_count(n)
        )


def precision_of(dtypes: Sequence[Any]) -> Floats:
    """Return the machine epsilon of each column, of shape (n_features,), from its dtype.

    Single precision is known by the name that NumPy, pandas, Arrow or polars gives it. Any other
    dtype counts as double precision.
    """
    is_single = {
        dtype: str(dtype).lower().startswith(("float32", "float[")) for dtype in set(dtypes)
    }
    return np.where([is_single[dtype] for dtype in dtypes], SINGLE_PRECISION, DOUBLE_PRECISION)
