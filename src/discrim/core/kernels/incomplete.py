"""Moments from rows with gaps: of each column's own values, and of them all by EM."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.base import threads
from discrim.base.progress import checkpoint
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.gaps import conditional, filling_metric, gap_block_rows
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.kernels.summing import class_sums
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows, count_codes, not_finite
from discrim.core.scatter import Scatter
from discrim.core.whitening import LowRankMetric, Metric

_MOST_ROUNDS = 500
# Factors are refitted to their own fills, so a few rounds gain all that there is.
_FACTOR_ROUNDS = 4


@dataclass(frozen=True)
class Observed:
    """Classes × columns, from the values that are there."""

    counts: Floats
    means: Floats  # The column's mean, where a class has no value.
    squares: Floats  # About the class's mean.
    complete: Floats  # The weight of each class's rows that lack nothing.
    totals: Floats  # And of all its rows.

    @staticmethod
    def of(rows: Rows) -> Observed:
        classes = len(rows.sizes)

        def sums(origins: Floats | None, batch: Batch) -> Floats:
            if np.isinf(batch.X).any():
                raise not_finite(
                    np.nan_to_num(batch.X, posinf=np.inf, neginf=np.inf),
                    rows.schema.columns,
                    batch.start,
                )
            there = ~np.isnan(batch.X)
            values = batch.X if origins is None else np.square(batch.X - origins[batch.codes])
            layers = [there, np.where(there, values, 0.0), there.all(axis=1, keepdims=True)]
            return class_sums(np.hstack(layers), batch.codes, batch.weights, classes)

        first = rows.batches.map(partial(sums, None)).reduce(np.add)
        counts, totals = np.hsplit(first[:, :-1], 2)
        overall = totals.sum(axis=0) / counts.sum(axis=0).clip(1e-300)
        means = np.where(counts > 0, totals / counts.clip(1e-300), overall)
        squares = np.hsplit(rows.batches.map(partial(sums, means)).reduce(np.add)[:, :-1], 2)[1]
        return Observed(counts, means, squares, first[:, -1], rows.totals())

    @property
    def share(self) -> float:
        """Of a column's values that are there: the harmonic mean, as variances add."""
        counts = self.counts.sum(axis=0)
        return float(1 / np.mean(self.totals.sum() / counts[counts > 0])) if counts.any() else 1.0

    def enough(self, complete: Floats, total: Floats, classes: int) -> bool:
        """With fewer rows, the likelihood grows without bound as the covariance turns singular."""
        pairs, width = (total - classes) * self.share**2, self.means.shape[1]
        return bool(((complete - classes >= 2 * width) | (pairs >= 12 * width)).all())

    def pin_a_covariance(self, rows: int) -> bool:
        """Whether a full covariance can be estimated, and not just a few factors."""
        classes = np.count_nonzero(self.totals)
        return rows > self.means.shape[1] and self.enough(
            self.complete.sum(), self.totals.sum(), int(classes)
        )


def estimated_moments(
    rows: Rows, observed: Observed, apart: bool, separate: bool, tolerance: float
) -> Moments:
    """The expected moments of the complete rows, at the normal model's greatest likelihood.

    The classes share a covariance unless it is wanted `apart` and each has the rows for its own.
    EM stops once no mean or covariance moves by `tolerance` on the correlation scale.
    """
    width, present = observed.means.shape[1], observed.totals > 0

    full = observed.pin_a_covariance(rows.count)
    apart = (
        apart and full and observed.enough(observed.complete[present], observed.totals[present], 1)
    )
    spreads = np.sqrt(observed.squares.sum(axis=0) / observed.counts.sum(axis=0).clip(1e-300))
    varying = spreads > 1e-14 * np.abs(observed.means).max(axis=0)
    start = LowRankMetric.diagonal(np.divide(1, spreads, np.zeros(width), where=varying))
    moments = _expected(rows, observed.means, [start], apart)
    for _ in range(_MOST_ROUNDS if full else _FACTOR_ROUNDS):
        checkpoint()
        earlier, moments = moments, _expected(rows, moments.means, _metrics(moments, full), apart)
        if full and _change(earlier, moments) < tolerance:
            break
    if separate and not apart:
        moments = _expected(rows, moments.means, _metrics(moments, full), True)
    # As roots, so that no later pass over the filled rows takes their place.
    return moments.as_roots()


def _metrics(moments: Moments, full: bool) -> list[Metric]:
    sizes = moments.counts.clip(1e-300) if moments.separate else [moments.n]
    return [
        filling_metric(scatter, n, np.flatnonzero(~flat_columns(moments, scatter, n)), full)
        for scatter, n in zip(moments.scatters, sizes, strict=True)
    ]


def _change(earlier: Moments, later: Moments) -> float:
    scale = later.within.scale
    means = np.abs(later.means - earlier.means)[later.present] / scale * np.sqrt(later.n)
    scatters = np.abs(later.within.dense() - earlier.within.dense()) / scale / scale[:, None]
    return float(max(means.max(), scatters.max()))


def _expected(rows: Rows, means: Floats, metrics: Sequence[Metric], separate: bool) -> Moments:
    """One round: the moments of the rows filled from their class, and the fills' uncertainty."""
    form = ScatterForm(rows.schema, separate, rows.count <= means.shape[1])

    def of_batch(batch: Batch) -> tuple[Moments, list[Floats | float]]:
        filled, weights = np.array(batch.X, np.float64, order="C"), batch.frequencies
        added: list[Floats | float] = [0.0] * (len(means) if separate else 1)

        def fill(task: tuple[int, Ints]) -> tuple[int, Floats]:
            label, chosen = task
            values, centres = filled[chosen], means[batch.codes[chosen]]
            missing = np.isnan(values)
            given = conditional(metrics[label % len(metrics)], missing)
            filled[chosen] = np.where(missing, centres + given.complete(values - centres), values)
            return label, given.uncertainty(weights[chosen])

        def take(result: tuple[int, Floats]) -> None:
            added[result[0]] = added[result[0]] + result[1]

        lacking = np.flatnonzero(np.isnan(filled).any(axis=1))
        labels = batch.codes[lacking] if separate else np.zeros(len(lacking), np.intp)
        members = np.split(
            lacking[np.argsort(labels, kind="stable")], count_codes(labels, len(added)).cumsum()
        )
        size = gap_block_rows(means.shape[1])
        tasks = [
            (at, each[span])
            for at, each in enumerate(members)
            for span in spans(0, len(each), size)
        ]
        threads.each(fill, tasks, take, filled.size > 1 << 17)
        return accumulate(replace(batch, X=filled), form), added

    moments, added = rows.batches.map(of_batch).reduce(
        lambda a, b: (a[0].merge(b[0]), [x + y for x, y in zip(a[1], b[1], strict=True)])
    )
    return replace(moments, scatters=tuple(map(_widened, moments.scatters, added)))


def _widened(scatter: Scatter, added: Floats | float) -> Scatter:
    if not np.any(added):
        return scatter
    if scatter.factored:
        # A wide root has no room for a diagonal, so its columns are stretched to the same spread.
        return Scatter(scatter.values * np.sqrt(1 + added / scatter.scale**2), True)
    return Scatter(scatter.values + (np.diag(added) if np.ndim(added) == 1 else added))
