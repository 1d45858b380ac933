"""The kernel that reads rows into moments, a cache-sized block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, block_rows, cached_rows, pick_rows, spans
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Schema, count_codes, not_finite
from discrim.core.scatter import Scatter, matrix_root
from discrim.runtime import threads

_TASK_CELLS = 1 << 20
_ONE_HOT_CLASSES = 12
# Subtracting the mean afterwards may cancel this much before the pass is made again.
_MOST_CANCELLATION = 1e3


@dataclass(frozen=True)
class Form:
    """Which scatters to accumulate, and how."""

    schema: Schema
    separate: bool
    keep_rows: bool = False  # Wide data: the centred rows are themselves a root.
    guide: Moments | None = None  # A first pass, by which to whiten the rows of a second.


def accumulate(batch: Batch, form: Form, rows: Ints | None = None) -> Moments:
    """The moments of the batch, or of the given `rows` of it."""
    classes = len(form.schema.classes)
    codes = batch.codes if rows is None else batch.codes[rows]
    weights = batch.weights if rows is None or batch.weights is None else batch.weights[rows]
    counts = count_codes(codes, classes, weights).astype(np.float64)
    if form.guide is not None:
        anchors = form.guide.means
    else:
        anchors = _member_of_each_class(batch.X, codes, rows, counts)
    with np.errstate(invalid="ignore", over="ignore"):
        moments, cancelled = _pass(batch, rows, form, counts, anchors)
        if not np.isfinite(sum(scatter.diagonal.sum() for scatter in moments.scatters)):
            raise not_finite(batch.X, form.schema.columns, batch.start)
        if cancelled:
            moments, _ = _pass(batch, rows, form, counts, moments.means)
    return moments


def _member_of_each_class(X: Floats, codes: Ints, rows: Ints | None, counts: Floats) -> Floats:
    member = np.full(len(counts), -1)
    for span in spans(0, len(codes), 1 << 13):
        member[codes[span]] = np.arange(span.start, span.stop)
        if np.count_nonzero(member >= 0) >= np.count_nonzero(counts):
            break
    if not len(codes):
        return np.zeros((len(counts), X.shape[1]))
    return np.asarray(X[member if rows is None else rows[member]], np.float64, order="C")


def _pass(
    batch: Batch, rows: Ints | None, form: Form, counts: Floats, anchors: Floats
) -> tuple[Moments, bool]:
    """One pass, shifted by `anchors`; and whether they lay too far from the means."""
    width = anchors.shape[1]
    divisors = np.where(counts > 0, counts, 1.0)[:, None]
    if form.keep_rows:
        offsets, scatters = _centred_rows(
            batch if rows is None else batch.take(rows), form, anchors, divisors
        )
        return Moments(form.schema, counts, anchors, offsets, scatters, form.separate), False

    bases = None if form.guide is None else [_basis(scatter) for scatter in form.guide.scatters]
    sums = np.zeros_like(anchors)
    grams = [np.zeros((width, width)) for _ in range(len(counts) if form.separate else 1)]

    def work(task: tuple[int | None, Ints | slice]) -> tuple[int | None, Floats, Floats]:
        label, chosen = task
        basis = bases[label or 0][0] if bases else None
        return label, *_sum_blocks(batch, chosen, anchors, label, basis)

    def take(result: tuple[int | None, Floats, Floats]) -> None:
        label, part_sums, gram = result
        sums[slice(None) if label is None else label] += part_sums
        grams[label or 0] += gram

    tasks = _tasks(batch, rows, len(counts), form.separate)
    threads.each(
        work, tasks, take, (len(batch) if rows is None else len(rows)) * width > _TASK_CELLS // 4
    )

    offsets, shifts = sums / divisors, sums / np.sqrt(divisors)
    finished, cancelled = [], False
    for at, gram in enumerate(grams):
        shift = shifts[at : at + 1] if form.separate else shifts
        if bases:
            shift = shift @ bases[at][0]
        correction = shift.T @ shift
        gram -= correction
        if bases:
            finished.append(Scatter(matrix_root(gram) @ bases[at][1], True))
        else:
            cancelled |= bool((correction.diagonal() > _MOST_CANCELLATION * gram.diagonal()).any())
            finished.append(Scatter(gram))
    return Moments(form.schema, counts, anchors, offsets, tuple(finished), form.separate), cancelled


def _basis(scatter: Scatter) -> tuple[Floats, Floats]:
    """A transform that nearly whitens rows with this scatter, and its inverse (CholeskyQR2)."""
    values, vectors = np.linalg.eigh(scatter.correlation())
    lengths = np.sqrt(np.maximum(values, 1e-14))
    inverse = (vectors * lengths).T * np.sqrt(scatter.diagonal)
    return vectors / lengths / scatter.scale[:, None], inverse


def _tasks(
    batch: Batch, rows: Ints | None, classes: int, separate: bool
) -> Iterator[tuple[int | None, Ints | slice]]:
    """Runs of rows, each of one class if `separate`."""
    count, width = len(batch) if rows is None else len(rows), max(batch.X.shape[1], 1)
    size = max(_TASK_CELLS // width, 4 * block_rows(width))
    size = -(-count // (2 * -(-count // (2 * size)))) if count * width > _TASK_CELLS // 4 else size
    if not separate:
        for span in spans(0, count, size):
            yield None, span if rows is None else rows[span]
        return
    # Sorting a stretch at a time keeps the index small and the rows near each other.
    for span in spans(0, count, max(size, 2048 * classes)):
        codes = batch.codes[span if rows is None else rows[span]]
        order = np.argsort(codes, kind="stable")
        order += span.start
        members = order if rows is None else rows[order]
        first = 0
        for label, last in enumerate(np.bincount(codes, minlength=classes).cumsum().tolist()):
            for run in spans(first, last, size):
                yield label, members[run]
            first = last


def _sum_blocks(
    batch: Batch, chosen: Ints | slice, anchors: Floats, label: int | None, basis: Floats | None
) -> tuple[Floats, Floats]:
    """Class sums and the cross-product of the chosen rows, less their classes' anchors."""
    X, width = batch.X, anchors.shape[1]
    size = block_rows(width)
    blocks: Sequence[Ints | slice]
    if isinstance(chosen, slice):
        blocks = spans(chosen.start, chosen.stop, size)
    else:
        blocks = [chosen[span] for span in spans(0, len(chosen), size)]
    by_column = X.strides[0] < X.strides[1]
    sums, gram = np.zeros_like(anchors if label is None else anchors[0]), np.zeros((width, width))
    for block in blocks:
        values, codes = pick_rows(X, block), batch.codes[block]
        if label is not None:
            shifted = values - anchors[label]
        else:
            shifted = anchors.T.take(codes, axis=1).T if by_column else anchors.take(codes, axis=0)
            np.subtract(values, shifted, out=shifted)
        weights = None if batch.weights is None else batch.weights[block]
        if label is None:
            sums += class_sums(shifted, codes, weights, len(anchors))
        else:
            sums += (np.ones(len(codes)) if weights is None else weights) @ shifted
        if weights is not None:
            shifted *= np.sqrt(weights)[:, None]
        if basis is not None:
            shifted = shifted @ basis
        gram += shifted.T @ shifted
    return sums, gram


def class_sums(block: Floats, codes: Ints, weights: Floats | None, classes: int) -> Floats:
    if classes <= _ONE_HOT_CLASSES or len(codes) * classes <= 1 << 13:
        members = np.arange(classes, dtype=codes.dtype)[:, None] == codes
        return np.asarray(
            (members.astype(np.float64) if weights is None else members * weights) @ block
        )
    from scipy.sparse import csc_array

    values = np.ones(len(codes)) if weights is None else weights
    members = csc_array((values, codes, np.arange(len(codes) + 1)), shape=(classes, len(codes)))
    return np.asarray(members @ block)


def _centred_rows(
    batch: Batch, form: Form, anchors: Floats, divisors: Floats
) -> tuple[Floats, tuple[Scatter, ...]]:
    shifted = anchors[batch.codes]
    np.subtract(batch.X, shifted, out=shifted)
    offsets = class_sums(shifted, batch.codes, batch.weights, len(anchors)) / divisors
    for span in spans(0, len(batch), cached_rows(shifted.shape[1])):
        shifted[span] -= offsets[batch.codes[span]]
    if batch.weights is not None:
        shifted *= np.sqrt(batch.weights)[:, None]
    if not form.separate:
        return offsets, (Scatter(shifted, True),)
    return offsets, tuple(Scatter(shifted[batch.codes == at], True) for at in range(len(anchors)))


def class_residuals(X: Floats, codes: Ints) -> Floats:
    """A small sample's rows, less their classes' means."""
    sizes = np.bincount(codes).clip(1)[:, None]
    return np.asarray(X - (class_sums(X, codes, None, len(sizes)) / sizes)[codes])
