"""From rows to moments: which form to use, and when to read the rows a second time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Ints
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows


def _form(rows: Rows, separate: bool) -> ScatterForm:
    return ScatterForm(
        rows.schema, separate, rows.count <= len(rows.schema.columns), rows.may_compile
    )


def _read(rows: Rows, form: ScatterForm) -> Moments:
    return rows.batches.map(lambda batch: accumulate(batch, form)).reduce(Moments.merge)


def moments_of(rows: Rows, separate: bool) -> Moments:
    return _read(rows, _form(rows, separate))


def to_full_accuracy(moments: Moments, rows: Rows | None) -> Moments:
    """The same moments to full accuracy: by a second pass if they are ill conditioned."""
    if rows is None or moments.factored or _well_conditioned(moments):
        return moments
    return _read(rows, replace(_form(rows, moments.separate), guide=moments))


def _well_conditioned(moments: Moments) -> bool:
    varying = np.flatnonzero(~flat_columns(moments, moments.within, moments.n))
    scatters = [moments.within]
    if moments.separate:
        scatters += [
            s for s, n in zip(moments.scatters, moments.counts, strict=True) if n > len(varying)
        ]
    factors = threads.parallel_map(
        lambda s: s.select(varying).inverse_root, scatters, len(varying) > 100
    )
    return all(factor is not None for factor in factors)


def fold_moments(
    rows: Rows, folds_of: Callable[[Batch], Ints], count: int, like: Moments
) -> list[Moments]:
    """Moments of folds 0 to `count` − 1 and, last, of the rows in fold −1, in one pass."""
    form = _form(rows, like.separate)
    if like.factored and not form.keep_rows:
        form = replace(form, guide=like)

    def of_batch(batch: Batch) -> list[Moments]:
        folds = folds_of(batch)
        return threads.parallel_map(
            lambda fold: accumulate(batch, form, np.flatnonzero(folds == fold)),
            [*range(count), -1],
            batch.X.size > 1 << 18,
        )

    return rows.batches.map(of_batch).reduce(lambda a, b: list(map(Moments.merge, a, b)))


def mergeable_moments(rows: Rows, separate: bool) -> Moments:
    """Moments of rows that cannot be read again: as roots, which merge by QR without loss."""
    return to_full_accuracy(moments_of(rows, separate), rows).as_roots()
