"""Labelled rows, in batches, wherever they are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base import threads
from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.base.parts import Parts
from discrim.core.arrays import Floats, Ints, Labels, Mask, block_rows, pick_rows, spans

DOUBLE_PRECISION = float(np.finfo(np.float64).eps)
SINGLE_PRECISION = float(np.finfo(np.float32).eps)
THREADED_LABELS = 1 << 19  # To a task.
_MOST_FRACTIONAL_CLASSES = 10
_BY_ROW = ("codes", "weights", "groups", "test")


@dataclass(frozen=True)
class Schema:
    """The names of the columns and classes, and the precision each column was stored in."""

    columns: Sequence[str]
    classes: Sequence[str]
    precision: Floats | float = DOUBLE_PRECISION
    former: Sequence[str] = ()  # The columns' names before a step renamed them.

    def of(self, columns: Ints) -> list[str]:
        return [self.columns[column] for column in columns]

    def select(self, columns: Ints) -> Schema:
        precision = np.broadcast_to(self.precision, len(self.columns))[columns]
        former = [self.former[column] for column in columns] if self.former else ()
        return Schema(self.of(columns), self.classes, precision, former)


@dataclass(frozen=True)
class Batch:
    """Rows with class codes from 0. `start` and `before` place them among all the rows."""

    X: Floats
    codes: Ints
    weights: Floats | None = None
    groups: Ints | None = None
    test: Mask | None = None  # Rows that the user set aside for testing.
    start: int = 0
    before: Ints | None = None  # Rows of each class in earlier batches.
    index: Ints | None = None  # Set once rows have been picked out.

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def positions(self) -> Ints:
        return self.start + np.arange(len(self)) if self.index is None else self.index

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def sizes(self, classes: int) -> Ints:
        """The rows of each class, counted once."""
        if classes not in self._sizes:
            self._sizes[classes] = count_codes(self.codes, classes)
        return self._sizes[classes]

    @lazy
    def _sizes(self) -> dict[int, Ints]:
        return {}

    def take(self, rows: Ints | Mask) -> Batch:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        picked = {
            name: values[rows] for name in _BY_ROW if (values := getattr(self, name)) is not None
        }
        index = self.start + rows if self.index is None else self.index[rows]
        return Batch(pick_rows(self.X, rows), **picked, index=index)

    def expanded(self, copies: Ints) -> Batch:
        """Return the batch with row i written out `copies[i]` times, and with no weights.

        The copies keep their row's position and group.
        """
        written = self.take(np.repeat(np.arange(len(self)), copies))
        return replace(written, weights=None)

    @staticmethod
    def joined(batches: Sequence[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        fields = {
            name: np.concatenate([getattr(batch, name) for batch in batches])
            for name in ("X", *_BY_ROW, "positions")
            if getattr(batches[0], name) is not None
        }
        index = fields.pop("positions")
        return replace(batches[0], **fields, start=0, before=None, index=index)


@dataclass(frozen=True)
class Rows:
    batches: Parts[Batch]
    schema: Schema
    sizes: Ints  # Rows of each class, unweighted. After `where`, an upper bound.
    weighted: bool = False
    sampling: bool = False  # Whether the weights are sampling weights, and not counts.
    whole_rows: bool = False  # Whether a row is one observation, whatever its weight.
    picked: bool = False  # Whether `where` has left some out.
    # For an estimator's arrays. An analysis is too short, or too bound by its file, to gain.
    may_compile: bool = False

    @staticmethod
    def of(batch: Batch, schema: Schema, may_compile: bool = False) -> Rows:
        sizes = batch.sizes(len(schema.classes))
        return Rows(
            Parts.of([batch]), schema, sizes, batch.weights is not None, may_compile=may_compile
        )

    @property
    def count(self) -> int:
        return int(self.sizes.sum())

    def totals(self) -> Floats:
        """Each class's weight."""
        if not (self.weighted or self.picked):
            return self.sizes
        classes = len(self.sizes)
        return self.batches.map(
            lambda batch: count_codes(batch.codes, classes, batch.weights)
        ).reduce(np.add)

    def counted(self) -> Ints:
        """Each class's rows, exactly."""
        classes = len(self.sizes)
        return self.batches.map(lambda batch: count_codes(batch.codes, classes)).reduce(np.add)

    def where(self, keep: Callable[[Batch], Mask]) -> Rows:
        return replace(
            self, batches=self.batches.map(lambda batch: batch.take(keep(batch))), picked=True
        )

    def select(self, columns: Ints) -> Rows:
        batches = self.batches.map(lambda batch: replace(batch, X=batch.X[:, columns]))
        return replace(self, batches=batches, schema=self.schema.select(columns))

    def transformed(self, change: Callable[[Floats], Floats], schema: Schema | None = None) -> Rows:
        """With X changed: once, when first needed, if they lie in memory; else at each pass."""
        batches = self.batches.map(lambda batch: replace(batch, X=change(batch.X)))
        return replace(self, batches=batches.remembered(), schema=schema or self.schema)

    def concatenate(self) -> Batch:
        return Batch.joined(self.batches.collect())

    def with_batch(self, batch: Batch) -> Rows:
        return replace(
            Rows.of(batch, self.schema),
            sampling=self.sampling,
            whole_rows=self.whole_rows,
            may_compile=self.may_compile,
        )


def count_codes(codes: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """`np.bincount`, in pieces, because it copies narrow integers to 64 bits."""
    if 0 < len(codes) <= 1 << 16:
        return np.bincount(codes, weights, classes)

    def of_stretch(stretch: slice) -> Floats:
        if weights is None and classes <= 16 and codes.itemsize == 1:  # Comparing bytes is quicker.
            return np.array(
                [np.count_nonzero(codes[stretch] == at) for at in range(classes)], np.intp
            )
        total = np.zeros(classes, dtype=np.intp if weights is None else np.float64)
        for span in spans(stretch.start, stretch.stop, 1 << 16):
            total += np.bincount(codes[span], None if weights is None else weights[span], classes)
        return total

    stretches = spans(0, len(codes), THREADED_LABELS) or [slice(0, 0)]
    return np.asarray(np.sum(threads.parallel_map(of_stretch, stretches), axis=0))


def not_finite(X: Floats, columns: Sequence[str], start: int = 0) -> DiscrimError:
    """The error for rows whose arithmetic gave NaN or infinity, naming the first bad cell."""
    largest = np.zeros(X.shape[1])
    for span in spans(0, len(X), block_rows(X.shape[1])):
        sizes = np.abs(np.asarray(X[span], np.float64))
        bad, largest = np.argwhere(~np.isfinite(sizes)), np.maximum(largest, sizes.max(axis=0))
        if len(bad):
            row, column = int(bad[0, 0]) + span.start, int(bad[0, 1])
            code = "missing_value" if np.isnan(X[row : row + 1, column][0]) else "infinite_value"
            return DiscrimError(code, column=columns[column], row=start + row)
    return DiscrimError("too_large", column=columns[int(largest.argmax())])


def check_classes(classes: Labels, counts: Floats, target: str = "y") -> None:
    """Refuse a target that has one class, or that is a measurement or an identifier."""
    present, n = int(np.count_nonzero(counts)), float(counts.sum())
    if not present:
        raise DiscrimError("zero_weights")
    if present < 2:
        raise DiscrimError("one_class", target=target, label=str(classes[int(counts.argmax())]))
    fractional = classes.dtype.kind == "f" and bool((classes % 1).any())
    if (n >= 5 and present > 0.6 * n) or (fractional and present > _MOST_FRACTIONAL_CLASSES):
        raise DiscrimError("too_many_classes", target=target, classes=present, rows=f"{n:g}")


def precision_of(dtypes: Sequence[Any]) -> Floats:
    """From NumPy's, pandas's, Arrow's or polars's name for single precision."""
    single = {dtype: str(dtype).lower().startswith(("float32", "float[")) for dtype in set(dtypes)}
    return np.where([single[dtype] for dtype in dtypes], SINGLE_PRECISION, DOUBLE_PRECISION)
