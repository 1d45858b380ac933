"""One pass from rows to moments: the tasks for a kernel, and what is made of their sums."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Floats, Ints, block_rows, cached_rows, spans
from discrim.core.kernels.summing import TASK_CELLS, SumKernel, SumTask, class_sums, kernel_for
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Schema, count_codes, not_finite
from discrim.core.scatter import Scatter, matrix_root

# Subtracting the mean afterwards may cancel this much before the pass is made again.
_MOST_CANCELLATION = 1e3


@dataclass(frozen=True)
class ScatterForm:
    """Which scatters to accumulate, and how."""

    schema: Schema
    separate: bool
    keep_rows: bool = False  # Wide data: the centred rows are themselves a root.
    may_compile: bool = False
    guide: Moments | None = None  # A first pass, by which to whiten the rows of a second.


def accumulate(batch: Batch, form: ScatterForm, rows: Ints | None = None) -> Moments:
    """The moments of the batch, or of the given `rows` of it."""
    classes = len(form.schema.classes)
    codes = batch.codes if rows is None else batch.codes[rows]
    weights = batch.weights if rows is None or batch.weights is None else batch.weights[rows]
    whole = rows is None and weights is None
    counts = (batch.sizes(classes) if whole else count_codes(codes, classes, weights)).astype(
        np.float64
    )
    if form.guide is not None:
        anchors = form.guide.means
    elif getattr(batch.X, "mostly_zeros", False):
        anchors = np.zeros((classes, batch.X.shape[1]))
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
    batch: Batch, rows: Ints | None, form: ScatterForm, counts: Floats, anchors: Floats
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
    grams = np.zeros((len(counts) if form.separate else 1, width, width))
    kernel = kernel_for(batch, len(counts), form.may_compile)

    def work(task: SumTask) -> tuple[int | None, Floats, Floats]:
        basis = bases[task.label or 0][0] if bases else None
        if bases and task.scatters > 1:
            basis = np.array([each for each, _ in bases])
        return task.label, *kernel.sum(batch, task, anchors, basis)

    def take(result: tuple[int | None, Floats, Floats]) -> None:
        own = slice(None) if result[0] is None else slice(result[0], result[0] + 1)
        sums[own] += result[1]
        grams[own] += result[2]

    many = (len(batch) if rows is None else len(rows)) * width > TASK_CELLS // 4
    threads.each(
        work, _tasks(batch, rows, len(grams), form.separate, kernel), take, many and kernel.threaded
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
    batch: Batch, rows: Ints | None, scatters: int, separate: bool, kernel: SumKernel
) -> Iterator[SumTask]:
    """Runs of rows, each of one class if `separate` and the kernel does not sort them."""
    count, width = len(batch) if rows is None else len(rows), max(batch.X.shape[1], 1)
    size = max(TASK_CELLS // width, 4 * block_rows(width))
    size = -(-count // (2 * -(-count // (2 * size)))) if count * width > TASK_CELLS // 4 else size
    size = size if kernel.threaded else max(count, 1)
    if not separate or kernel.sorts:
        for span in spans(0, count, size):
            yield SumTask(span if rows is None else rows[span], None, scatters)
        return
    # Sorting a stretch at a time keeps the index small and the rows near each other.
    for span in spans(0, count, max(size, 2048 * scatters)):
        codes = batch.codes[span if rows is None else rows[span]]
        order = np.argsort(codes, kind="stable")
        order += span.start
        members = order if rows is None else rows[order]
        first = 0
        for label, last in enumerate(np.bincount(codes, minlength=scatters).cumsum().tolist()):
            for run in spans(first, last, size):
                yield SumTask(members[run], label)
            first = last


def _centred_rows(
    batch: Batch, form: ScatterForm, anchors: Floats, divisors: Floats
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
