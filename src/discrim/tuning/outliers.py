"""Finds gross errors, by their distance from a core of rows that they cannot have influenced."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import fdtri

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import Batch, Rows, count_codes
from discrim.core.scatter import Scatter
from discrim.core.whitening import Metric, shrunk_metric
from discrim.tuning.inner_cv import InnerCV
from discrim.tuning.pooling import quadratic_densities
from discrim.tuning.shrinkage import class_means, linear_densities

_MOST_ROWS = 20_000
_CORE = 0.7  # The share of each class that the search starts from.
_TAIL = 1e-3
# Real classes have longer tails than the normal law, and a rule does worse without them.
_LENIENCE = 2.0
_LIMITS = (1.0, 2.0, 4.0, np.inf)
_TOLERATED = 1.05
_LEAST_CLASS = 4
_MOST_STEPS = 8
_USUAL_DEPARTURE = 0.25  # In a column that is mostly one value, its least share of the others.
_FAR_DEPARTURE = 4.0  # Times the usual one.
_STRAYS = 0.02


@dataclass(frozen=True)
class Outliers:
    positions: Ints
    codes: Ints
    ratios: Floats  # Each row's robust distance over the limit.
    columns: Ints  # Where each lies farthest from its class.

    def take(self, rows: Ints | Mask) -> Outliers:
        return Outliers(*(each[rows] for each in vars(self).values()))


@dataclass(frozen=True)
class _Screen:
    columns: Ints
    means: Floats
    deviations: Floats
    metric: Metric
    limits: Floats  # On the squared distance, by class; infinite for a class that it leaves alone.

    def aside(self, batch: Batch) -> Outliers:
        batch = batch.take(np.isfinite(self.limits)[batch.codes] & (batch.frequencies > 0))
        residuals = batch.X[:, self.columns] - self.means[batch.codes]
        ratios = np.square(self.metric.whiten(residuals)).sum(axis=1) / self.limits[batch.codes]
        far = ratios > 1
        worst = self.columns[np.abs(residuals[far] / self.deviations).argmax(axis=1)]
        return Outliers(batch.positions[far], batch.codes[far], np.sqrt(ratios[far]), worst)


@dataclass(frozen=True)
class _Departures:
    """For columns that are mostly one value, such as indicators and grades, each alone."""

    columns: Ints
    labels: Ints
    medians: Floats
    limits: Floats

    def aside(self, batch: Batch) -> Outliers:
        batch = batch.take(np.isin(batch.codes, self.labels) & (batch.frequencies > 0))
        ratios = np.abs(batch.X[:, self.columns] - self.medians[batch.codes]) / self.limits
        far = (most := ratios.max(axis=1)) > 1
        worst = self.columns[ratios[far].argmax(axis=1)]
        return Outliers(batch.positions[far], batch.codes[far], most[far], worst)


def without_outliers(
    rows: Rows, separate: bool, emphasis: Floats
) -> Iterator[tuple[Rows, Outliers]]:
    """The rows to keep and those set aside; then by laxer limits, should a rule refuse those."""
    aside, least = far_rows(rows, InnerCV.of(rows, emphasis, _MOST_ROWS).batch, separate), np.inf
    if len(aside.positions):
        least = _validated_limit(InnerCV.of(rows, emphasis), aside, separate)
    for limit in _LIMITS[_LIMITS.index(least) :]:
        far = aside.take(aside.ratios > limit)
        yield _others(rows, far), far


def _others(rows: Rows, aside: Outliers) -> Rows:
    """Weighted up, so that each class keeps its size."""
    if not len(aside.positions):
        return rows
    kept = rows.where(lambda batch: ~np.isin(batch.positions, aside.positions))
    factors = rows.totals() / kept.totals().clip(1e-300)
    batches = kept.batches.map(
        lambda batch: replace(batch, weights=batch.frequencies * factors[batch.codes])
    )
    return replace(kept, batches=batches.remembered(), sizes=kept.counted(), weighted=True)


def far_rows(rows: Rows, sample: Batch, separate: bool) -> Outliers:
    """Those past the strictest limit, which is found from the sample."""
    classes = len(rows.schema.classes)
    judged = np.flatnonzero(count_codes(sample.codes, classes) >= _LEAST_CLASS)
    sets = judged[:, None] if separate else judged[None]
    found = [Outliers(*(np.empty(0, np.intp) for _ in range(4)))]
    for labels in sets if len(judged) else ():
        for screen in _screens(sample.take(np.isin(sample.codes, labels)), classes):
            found += rows.batches.map(screen.aside).collect()
    fields = zip(*(vars(part).values() for part in found), strict=True)
    aside = Outliers(*map(np.concatenate, fields))
    aside = aside.take(np.argsort(-aside.ratios, kind="stable"))
    return aside.take(np.unique(aside.positions, return_index=True)[1])


def _validated_limit(trial: InnerCV, aside: Outliers, separate: bool) -> float:
    """The strictest of a few limits, unless a laxer one classifies clearly better.

    A class with long tails has far rows that are no errors, and its rule needs them.
    """
    batch, found, before = trial.batch, [], -1
    amount = 0.0 if trial.counts.sum() > 2 * trial.width else 0.3
    for limit in _LIMITS:
        far = aside.positions[aside.ratios > limit]
        if len(far) == before:
            continue
        before, without = len(far), trial.without(far)
        if separate:
            densities = quadratic_densities(without, (0.0,), (max(amount, 1e-9),))
        else:
            densities = without.over_folds(
                partial(linear_densities, without, batch.X, amounts=(amount,))
            )
        found += trial.score([{"limit": limit}], densities)
    # A rule that has learned the errors may classify them, but the ordinary rows pay for it.
    ordinary = trial.shares * ~np.isin(batch.positions, aside.positions)
    most = found[0].losses @ ordinary * _TOLERATED + 1 / len(batch)
    harmless = [each for each in found if each.losses @ ordinary <= most]
    return float(trial.simplest_within_se(harmless).options["limit"])


def _screens(batch: Batch, classes: int) -> Iterator[_Screen | _Departures]:
    labels, medians = np.unique(batch.codes), np.zeros((classes, batch.X.shape[1]))
    medians[labels] = [np.median(batch.X[batch.codes == label], axis=0) for label in labels]
    departures = np.abs(batch.X - medians[batch.codes])
    spread = np.median(departures, axis=0) > 0
    if len(columns := np.flatnonzero(spread)):
        yield _screen(batch, classes, columns, departures[:, columns])
    columns = np.flatnonzero(~spread & departures.any(axis=0))
    limits = _FAR_DEPARTURE * np.array([_usual(each[each > 0]) for each in departures.T[columns]])
    if (graded := np.isfinite(limits)).any():
        yield _Departures(columns[graded], labels, medians[:, columns[graded]], limits[graded])


def _usual(departures: Floats) -> float:
    """Infinite if none is, or if they tail off toward the limit, as amounts and counts do."""
    values, counts = np.unique(departures, return_counts=True)
    common = values[counts >= _USUAL_DEPARTURE * max(len(departures), 12)]
    usual = float(common[-1]) if len(common) else np.inf
    tail = (departures > 2 * usual) & (departures <= _FAR_DEPARTURE * usual)
    return usual if tail.mean() <= _STRAYS else np.inf


def _screen(batch: Batch, classes: int, columns: Ints, departures: Floats) -> _Screen:
    """From the medians, Rousseeuw's concentration step; then all rows that fit are let in."""
    X, codes, labels = batch.X[:, columns], batch.codes, np.unique(batch.codes)
    spreads = np.quantile(departures, 0.75, axis=0)
    distances = np.square(departures / spreads).sum(axis=1)

    def by_class(values: Floats, share: float) -> Floats:
        found = np.full(classes, np.inf)
        found[labels] = [np.quantile(values[codes == label], share) for label in labels]
        return found

    core = distances <= by_class(distances, _CORE)[codes]
    for step in range(_MOST_STEPS):
        screen, distances, reach = _fitted(X, batch, core, classes, spreads)
        limits = by_class(distances, _CORE)
        if step >= 1:
            limits = np.maximum(limits, reach * by_class(distances, 0.5).clip(np.median(distances)))
        before, core = core, distances <= limits[codes]
        if step >= 1 and (before == core).all():
            break
    return replace(screen, columns=columns, limits=limits.clip(1e-300))


def _fitted(
    X: Floats, batch: Batch, core: Mask, classes: int, spreads: Floats
) -> tuple[_Screen, Floats, float]:
    """The core's fit; each row's distance as if left out; and the limit over their median."""
    codes, width, weights = batch.codes, X.shape[1], batch.frequencies * core
    weights = weights / weights[core].mean()
    counts, means = class_means(X, codes, weights, classes)
    residuals, dof = X - means[codes], max(core.sum() - np.count_nonzero(counts), 1)
    scatter = Scatter(residuals[core] * np.sqrt(weights[core])[:, None], True)
    scatter = scatter.floored(scatter.diagonal < 1e-12 * spreads**2, dof * spreads**2)
    amount = float(np.clip((width / dof) ** 2, 1e-3, 1.0))
    metric = shrunk_metric(scatter, dof, amount, np.arange(width))
    distances = np.square(metric.whiten(residuals)).sum(axis=1)
    distances /= (1 - (1 - amount) * weights * distances / dof).clip(1e-3)
    # Shrinking leaves some correlation, so the distance has fewer degrees of freedom.
    spanned = width if amount < 1 else width**2 / max(scatter.squared_correlations(), width)
    tail, middle = fdtri(spanned, max(dof - width * (1 - amount), 3), [1 - _TAIL, 0.5])
    screen = _Screen(np.arange(width), means, scatter.scale, metric, np.empty(0))
    return screen, distances, _LENIENCE * tail / middle
