"""Make one pass over a batch: cut it into tasks for a kernel, and turn their sums into moments.

Sums of squares lose their digits when the data lies far from the origin. So each class's rows are
first shifted by an anchor, a point near the class. The mean is then the anchor plus a small offset,
and the scatter needs only a small correction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Floats, Ints, balanced_size, block_rows, cached_rows, spans
from discrim.core.kernels.choice import kernel_for
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.kernels.summing import SumKernel, SumTask, class_sums
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Schema, count_codes, not_finite_error
from discrim.core.scatter import Scatter, matrix_root

# If the correction for the mean is this many times the sum of squares that it leaves, three digits
# have been lost, and the pass is made again. It is a judgement between accuracy and time.
_MOST_CANCELLATION = 1e3
# A first pass's correlations are good to a few machine epsilons, so a smaller eigenvalue is noise.
_LEAST_EIGENVALUE = 1e-14

_TASK_CELLS = 1 << 20  # About how many cells one task sums.
_LEAST_THREADED_CELLS = _TASK_CELLS // 4  # Fewer do not repay the threads.
_SORTED_ROWS_PER_CLASS = 2048  # A stretch that is sorted by class has at least so many, on average.
_ANCHOR_SEARCH_ROWS = 1 << 13  # How many rows at a time are searched for a member of each class.


@dataclass(frozen=True)
class ScatterForm:
    """Which scatters to accumulate, and how.

    Attributes
    ----------
    schema : Schema
        The names of the columns and classes.
    separate : bool
        Whether to keep a scatter for each class, or only their sum.
    keep_rows : bool
        Whether to keep the centred rows themselves as the root, as suits wide data.
    may_compile : bool
        Whether the kernel compiled by Numba may be loaded.
    guide : Moments or None
        The result of a first pass. If it is given, this pass whitens the rows by it, and so gives
        roots that are accurate even for ill-conditioned data.
    """

    schema: Schema
    separate: bool
    keep_rows: bool = False
    may_compile: bool = False
    guide: Moments | None = None


def accumulate(batch: Batch, form: ScatterForm, rows: Ints | None = None) -> Moments:
    """Return the moments of the batch, or of those of its rows that have the indices `rows`.

    Missing or infinite values are refused. They are noticed in the sums, which spares a scan.
    """
    n_classes = len(form.schema.classes)
    codes = batch.codes if rows is None else batch.codes[rows]
    if batch.weights is not None:
        weights = batch.weights if rows is None else batch.weights[rows]
        counts = count_codes(codes, n_classes, weights)
    elif rows is None:
        counts = batch.sizes(n_classes).astype(np.float64)
    else:
        counts = count_codes(codes, n_classes).astype(np.float64)

    if form.guide is not None:
        anchors = form.guide.means
    elif isinstance(batch.X, ForeignRows) and batch.X.mostly_zeros:
        anchors = np.zeros((n_classes, batch.X.shape[1]))
    else:
        anchors = _member_of_each_class(batch.X, codes, rows, counts)

    with np.errstate(invalid="ignore", over="ignore"):
        moments, lost_digits = _one_pass(batch, rows, form, counts, anchors)
        if not all(scatter.is_finite for scatter in moments.scatters):
            raise not_finite_error(batch.X, form.schema.columns, batch.start)
        if lost_digits:
            moments, _ = _one_pass(batch, rows, form, counts, moments.means)
    return moments


def _member_of_each_class(X: Floats, codes: Ints, rows: Ints | None, counts: Floats) -> Floats:
    """Return an early row of each class to be its anchor, of shape (n_classes, n_features).

    `codes` are those of `X[rows]`. A class of which no row is found gets the last row.
    """
    if not len(codes):
        return np.zeros((len(counts), X.shape[1]))
    members = np.full(len(counts), -1)
    for span in spans(0, len(codes), _ANCHOR_SEARCH_ROWS):
        members[codes[span]] = np.arange(span.start, span.stop)
        if span.stop == len(codes) or np.count_nonzero(members >= 0) >= np.count_nonzero(counts):
            break
    return np.asarray(X[members if rows is None else rows[members]], np.float64, order="C")


class _Basis(NamedTuple):
    """A change of basis in which rows are nearly white. Both are (n_features, n_features)."""

    forward: Floats
    inverse: Floats


def _whitening_basis(scatter: Scatter) -> _Basis:
    """Return the basis that whitens rows with this scatter, as far as its accuracy allows.

    Products formed in that basis are well conditioned, so their root is as accurate as a QR of the
    rows would give. This is the idea of CholeskyQR2.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(scatter.correlation())
    lengths = np.sqrt(np.maximum(eigenvalues, _LEAST_EIGENVALUE))
    return _Basis(
        forward=eigenvectors / lengths / scatter.scale[:, None],
        inverse=(eigenvectors * lengths).T * np.sqrt(scatter.diagonal),
    )


def _one_pass(
    batch: Batch, rows: Ints | None, form: ScatterForm, counts: Floats, anchors: Floats
) -> tuple[Moments, bool]:
    """Return the moments about `anchors`, and whether those lay far enough off to lose digits."""
    divisors = np.where(counts > 0, counts, 1.0)[:, None]
    if form.keep_rows:
        chosen = batch if rows is None else batch.take(rows)
        offsets, scatters = _centred_rows(chosen, form.separate, anchors, divisors)
        lost_digits = False
    else:
        bases = []
        if form.guide is not None:
            bases = [_whitening_basis(scatter) for scatter in form.guide.scatters]
        sums, grams = _sum_tasks(batch, rows, form, anchors, bases)
        offsets = sums / divisors
        scatters, lost_digits = _centred_grams(
            grams, sums / np.sqrt(divisors), form.separate, bases
        )
    moments = Moments(form.schema, counts, anchors, offsets, scatters, separate=form.separate)
    return moments, lost_digits


def _sum_tasks(
    batch: Batch, rows: Ints | None, form: ScatterForm, anchors: Floats, bases: Sequence[_Basis]
) -> tuple[Floats, Floats]:
    """Return the class sums and the Gram matrices of the rows less their anchors, on all cores.

    The shapes are (n_classes, n_features) and (n_scatters, n_features, n_features). If there are
    `bases`, one for each scatter, the Gram matrices are formed in them, but the sums are not.
    """
    n_classes, n_features = anchors.shape
    n_scatters = n_classes if form.separate else 1
    sums = np.zeros_like(anchors)
    grams = np.zeros((n_scatters, n_features, n_features))
    n_samples = len(batch) if rows is None else len(rows)
    kernel = kernel_for(batch, n_samples, n_scatters, form.may_compile)

    def sum_task(task: SumTask) -> tuple[SumTask, tuple[Floats, Floats]]:
        if not bases:
            basis = None
        elif task.scatters > 1:
            basis = np.array([class_basis.forward for class_basis in bases])
        else:
            basis = bases[0 if task.label is None else task.label].forward
        return task, kernel.sum(batch, task, anchors, basis)

    def add_up(result: tuple[SumTask, tuple[Floats, Floats]]) -> None:
        task, (task_sums, task_grams) = result
        classes = slice(None) if task.label is None else slice(task.label, task.label + 1)
        sums[classes] += task_sums
        grams[classes] += task_grams

    parallel = kernel.threaded and n_samples * n_features > _LEAST_THREADED_CELLS
    threads.run_in_order(
        sum_task, _tasks(batch, rows, n_scatters, form.separate, kernel), add_up, parallel
    )
    return sums, grams


def _centred_grams(
    grams: Floats, shifts: Floats, separate: bool, bases: Sequence[_Basis]
) -> tuple[tuple[Scatter, ...], bool]:
    """Return the scatters about the class means, and whether centring them lost too many digits.

    `grams` are about the anchors, and are overwritten. `shifts`, of shape (n_classes, n_features),
    holds each class's offset times the root of its weight. With `bases`, the scatters are roots.
    """
    scatters = []
    for index, gram in enumerate(grams):
        shift = shifts[index : index + 1] if separate else shifts
        if bases:
            shift = shift @ bases[index].forward
        gram -= shift.T @ shift
        if bases:
            scatters.append(Scatter(matrix_root(gram) @ bases[index].inverse, factored=True))
        else:
            scatters.append(Scatter(gram))
    if bases:  # The anchors were the means.
        return tuple(scatters), False
    corrections = np.square(shifts) if separate else np.square(shifts).sum(axis=0)
    lost_digits = (corrections > _MOST_CANCELLATION * grams.diagonal(axis1=1, axis2=2)).any()
    return tuple(scatters), bool(lost_digits)


def _task_rows(n_samples: int, n_features: int, kernel: SumKernel) -> int:
    """Return how many rows go to a task.

    It does not depend on the number of threads, so neither does the rounding of the sums.
    """
    if not kernel.threaded:
        return max(n_samples, 1)
    size = max(_TASK_CELLS // n_features, 4 * block_rows(n_features))
    if n_samples * n_features > _LEAST_THREADED_CELLS:
        return balanced_size(n_samples, size)
    return size


def _tasks(
    batch: Batch, rows: Ints | None, n_scatters: int, separate: bool, kernel: SumKernel
) -> Iterator[SumTask]:
    """Yield runs of rows, each of one class if `separate` and the kernel does not sort them."""
    n_samples = len(batch) if rows is None else len(rows)
    size = _task_rows(n_samples, max(batch.X.shape[1], 1), kernel)
    if not separate or kernel.sorts:
        for span in spans(0, n_samples, size):
            yield SumTask(span if rows is None else rows[span], None, n_scatters)
        return

    # Sorting a stretch at a time keeps the index small and the rows near each other.
    for stretch in spans(0, n_samples, max(size, _SORTED_ROWS_PER_CLASS * n_scatters)):
        codes = batch.codes[stretch if rows is None else rows[stretch]]
        order = np.argsort(codes, kind="stable")
        order += stretch.start
        by_class = order if rows is None else rows[order]
        class_stops = np.bincount(codes, minlength=n_scatters).cumsum().tolist()
        class_start = 0
        for label, class_stop in enumerate(class_stops):
            for run in spans(class_start, class_stop, size):
                yield SumTask(by_class[run], label)
            class_start = class_stop


def _centred_rows(
    batch: Batch, separate: bool, anchors: Floats, divisors: Floats
) -> tuple[Floats, tuple[Scatter, ...]]:
    """Return the means' offsets from the anchors, and scatters whose roots are the centred rows.

    `divisors` holds each class's weight, or 1 if it has none, in shape (n_classes, 1).
    """
    centred = anchors[batch.codes]
    np.subtract(batch.X, centred, out=centred)
    offsets = class_sums(centred, batch.codes, batch.weights, len(anchors)) / divisors
    for span in spans(0, len(batch), cached_rows(centred.shape[1])):
        centred[span] -= offsets[batch.codes[span]]
    if batch.weights is not None:
        centred *= np.sqrt(batch.weights)[:, None]
    if not separate:
        return offsets, (Scatter(centred, factored=True),)
    class_roots = [centred[batch.codes == label] for label in range(len(anchors))]
    return offsets, tuple(Scatter(root, factored=True) for root in class_roots)
