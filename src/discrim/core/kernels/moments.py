"""Compute the moments of a `Rows`: choose their form, and decide when to read the rows again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Ints
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows
from discrim.core.scatter import Scatter, qr_root

# Smaller work does not repay the threads.
_THREADED_FACTOR_COLUMNS = 100
_THREADED_FOLD_CELLS = 1 << 18
# Whitening takes two eigendecompositions for each scatter. With at most so many rows to a column
# in each, a QR of the rows themselves is quicker.
_MOST_QR_ROWS_PER_COLUMN = 4


def _form_for(rows: Rows, separate: bool) -> ScatterForm:
    is_wide = rows.count <= len(rows.schema.columns)
    return ScatterForm(rows.schema, separate, keep_rows=is_wide, may_compile=rows.may_compile)


def _read(rows: Rows, form: ScatterForm) -> Moments:
    """Return the merged moments of all the batches, by one pass over them."""
    return rows.batches.map(lambda batch: accumulate(batch, form)).reduce(Moments.merge)


def moments_of(rows: Rows, separate: bool) -> Moments:
    """Return the moments of the rows, by one pass, with a scatter for each class if `separate`."""
    return _read(rows, _form_for(rows, separate))


def to_full_accuracy(moments: Moments, rows: Rows | None) -> Moments:
    """Return the moments of `rows` accurately enough to invert, given those from a first pass.

    If they are ill conditioned, a second pass computes them again as roots. They are returned as
    they are if they are well conditioned or roots already, or if there are no rows to read.
    """
    if rows is None or moments.factored or _well_conditioned(moments):
        return moments
    form = _form_for(rows, moments.separate)
    if rows.count > _MOST_QR_ROWS_PER_COLUMN * moments.width * len(moments.scatters):
        return _read(rows, replace(form, guide=moments))
    centred = _read(rows, replace(form, keep_rows=True))
    roots = tuple(Scatter(qr_root(scatter.values), factored=True) for scatter in centred.scatters)
    return replace(centred, scatters=roots)


def _well_conditioned(moments: Moments) -> bool:
    """Return whether every scatter that could have full rank is well conditioned.

    Flat columns, and classes with too few rows, are passed over: no second pass would mend them.
    """
    varying = np.flatnonzero(~flat_columns(moments, moments.within, moments.n))
    scatters = [moments.within]
    if moments.separate:
        for scatter, count in zip(moments.scatters, moments.counts, strict=True):
            if count > len(varying):
                scatters.append(scatter)
    inverse_roots = threads.parallel_map(
        lambda scatter: scatter.select(varying).inverse_root,
        scatters,
        parallel=len(varying) > _THREADED_FACTOR_COLUMNS,
    )
    return all(inverse_root is not None for inverse_root in inverse_roots)


def fold_moments(
    rows: Rows, folds_of: Callable[[Batch], Ints], count: int, like: Moments
) -> list[Moments]:
    """Return the moments of each fold's rows, all from one pass.

    Parameters
    ----------
    rows : Rows
        The rows to divide.
    folds_of : callable
        Returns the fold of each row of a batch. Fold −1 holds the rows that are always trained on.
    count : int
        The number of folds.
    like : Moments
        The moments of all the rows. The folds' moments take the same form and accuracy.

    Returns
    -------
    list of Moments, of length count + 1
        Those of folds 0 to `count` − 1 and, last, those of fold −1.
    """
    form = _form_for(rows, like.separate)
    if like.factored and not form.keep_rows:
        form = replace(form, guide=like)

    def of_batch(batch: Batch) -> list[Moments]:
        folds = folds_of(batch)
        return threads.parallel_map(
            lambda fold: accumulate(batch, form, np.flatnonzero(folds == fold)),
            [*range(count), -1],
            parallel=batch.X.size > _THREADED_FOLD_CELLS,
        )

    def merge_by_fold(first: list[Moments], second: list[Moments]) -> list[Moments]:
        return list(map(Moments.merge, first, second))

    return rows.batches.map(of_batch).reduce(merge_by_fold)


def mergeable_moments(rows: Rows, separate: bool) -> Moments:
    """Return moments that can be merged with later ones at full accuracy, as `partial_fit` needs.

    These rows will not be there for a second pass, so the scatters are roots, which merge by QR.
    """
    return to_full_accuracy(moments_of(rows, separate), rows).as_roots()
