"""Whether rows repeat, exactly or nearly, more than chance would have them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from discrim.core.arrays import Floats, Ints, cached_rows, spans
from discrim.core.kernels.summing import class_residuals
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import mix
from discrim.core.scatter import qr_root

_SAMPLED_ROWS = 3000
_MOST_COLUMNS = 256
# Exact copies: so many of the distinct rows repeat, and so many times more than chance gives.
_LEAST_REPEATED, BEYOND_CHANCE = 0.03, 10.0
# Near copies: so many of the rows that are probed lie in a clump of at most so many.
_PROBES, _LEAST_CLUMPED, _LARGEST_CLUMP = 64, 0.2, 12
_TREE_COLUMNS = 12


@cache
def _multipliers(count: int) -> Ints:
    return mix(np.arange(count), 1) | np.uint64(1)


def row_keys(batch: Batch) -> Ints:
    """A 64-bit hash of each row's values and class."""
    keys = mix(batch.codes, 2)
    for span in spans(0, len(batch), cached_rows(batch.X.shape[1])):
        # Adding zero makes −0 into 0. By halves, since a round number has no low bits.
        halves = np.add(batch.X[span], 0.0, dtype=np.float64, order="C").view(np.uint32)
        keys[span] += halves @ _multipliers(halves.shape[1])
    return keys


def first_copies(keys: Ints) -> tuple[Ints, Ints]:
    """The first row with each key, in order, and each row's place among those."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[places]


@dataclass(frozen=True)
class Nearness:
    """Rows of one class are near copies if, on these scaled columns, they are within 1."""

    columns: Ints
    centre: Floats
    scale: Floats

    def _points(self, batch: Batch) -> Floats:
        return np.asarray(np.nan_to_num((batch.X[:, self.columns] - self.centre) * self.scale))

    def groups(self, batch: Batch) -> Ints:
        """Each row's clump, wherever its copies lie."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components
        from scipy.spatial import KDTree

        points = sketch = self._points(batch)
        count, width = points.shape
        if width > _TREE_COLUMNS:
            # A tree is quick only in a few dimensions, so it finds candidates in a random few.
            sketch = points @ np.random.default_rng(0).normal(size=(width, _TREE_COLUMNS))
            sketch /= 1.5 * np.sqrt(_TREE_COLUMNS)
        sketch = np.column_stack([sketch, 2.0 * batch.codes])
        found = KDTree(sketch).query(sketch, _LARGEST_CLUMP + 1, distance_upper_bound=1.0)[1]
        first, second = np.nonzero(found < count)[0], found[found < count]
        near = np.concatenate(
            [
                np.square(points[first[span]] - points[second[span]]).sum(axis=1) <= 1
                for span in spans(0, len(first), cached_rows(width))
            ]
        )
        links = coo_array((near[near], (first[near], second[near])), shape=(count, count))
        return first_copies(connected_components(links, directed=False)[1])[1]

    def run_starts(self, batch: Batch) -> Ints:
        """For each row, the first of the consecutive rows that are near copies of it."""
        steps = np.square(np.diff(self._points(batch), axis=0)).sum(axis=1)
        starts = np.arange(len(batch))
        starts[1:][(steps <= 1) & (batch.codes[1:] == batch.codes[:-1])] = 0
        return np.maximum.accumulate(starts)


class CopySearch:
    """It looks at all the rows or, if they are many, at all those in one small region."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._classes = rows, len(rows.sizes)
        if rows.count <= _SAMPLED_ROWS:
            self._spread = self._close = _distinct(rows.concatenate(), rows.sampling)
            return
        stride = rows.count // _SAMPLED_ROWS + 1

        def spaced(batch: Batch) -> Batch:
            return batch.take(np.arange(-batch.start % stride, len(batch), stride))

        self._spread = _distinct(Batch.joined(rows.batches.map(spaced).collect()), rows.sampling)
        self._close = collapsed(Batch.joined(self._region(rows, 1 / stride)))[0]
        if len(self._close) > 3 * _SAMPLED_ROWS:  # No box is small if most values are the same.
            self._close = self._close.take(np.sort(row_keys(self._close).argsort()[:_SAMPLED_ROWS]))

    def _region(self, rows: Rows, share: float) -> list[Batch]:
        """A random sample would part copies from each other. A box around a row keeps them."""
        sample, sampling = self._spread, rows.sampling
        richness = _distinct_values(sample.X[:200])
        columns = np.argsort(-richness, kind="stable")
        columns = columns[: max(int((np.log(richness[columns]).cumsum() < 15).sum()), 1)]
        values = np.nan_to_num(sample.X[:, columns].astype(np.float64))
        centres = np.full((self._classes, len(columns)), np.inf)
        centres[sample.codes] = values
        reach = values.std(axis=0).clip(1e-300)
        reach *= np.quantile(
            np.abs((values - centres[sample.codes]) / reach).max(axis=1), max(share, 0.005)
        )

        def inside(batch: Batch) -> Batch:
            kept = np.abs(batch.X[:, columns[0]] - centres[:, 0].take(batch.codes)) <= reach[0]
            chosen = np.flatnonzero(kept)
            for at, column in enumerate(columns[1:], 1):
                gaps = batch.X[chosen, column] - centres[batch.codes[chosen], at]
                chosen = chosen[~(np.abs(gaps) > reach[at])]
            distinct = _distinct(batch.take(chosen), sampling)
            return replace(distinct, weights=distinct.frequencies)

        return rows.batches.map(inside).collect()

    def exact(self) -> bool:
        times = self._close.frequencies
        if (times > 1).sum() < max(_LEAST_REPEATED * len(times), 3):
            return False
        return bool(
            times.mean() - 1 > BEYOND_CHANCE * self.chance_ties()[self._close.codes].mean() / 2
        )

    def chance_ties(self) -> Floats:
        """By class, how many other cases one would equal by chance, with columns so coarse.

        Two rows agree in a column as often as the distinct rows do, or as two normal values do
        that are rounded to its finest step, given that they agree in the columns before it.
        """
        X, codes = self._values(self._spread), self._spread.codes
        residuals = class_residuals(X, codes)
        upper = qr_root(residuals) if len(X) > 2 * X.shape[1] else None
        spreads = np.linalg.norm(residuals, axis=0) if upper is None else np.abs(upper.diagonal())
        rounded = _finest_steps(X) / (2 * np.sqrt(np.pi / len(X)) * spreads).clip(1e-150)
        least = np.maximum(rounded, _agreement(X)).clip(max=1.0)
        chances = np.zeros(self._classes)
        for label in np.unique(codes):
            chances[label] = np.maximum(least, _agreement(X[codes == label])).prod()
        return np.asarray(
            chances * (self._rows.sizes if self._rows.sampling else self._rows.totals())
        )

    def near(self) -> Nearness | None:
        """A row is clumped if its j nearest neighbours are under half as far as the next.

        In D dimensions, chance gives such a ratio r with probability r^(jD).
        """
        spread, close = self._spread, self._close
        some = self._values(spread)
        measured = _distinct_values(some[:200]) >= np.clip(len(some) // 3, 4, 15)
        if len(close) < 12 or measured.sum() < 2:
            return None
        columns, centre = self._columns[measured], some[0, measured]
        variances = np.square(class_residuals(some[:500, measured], spread.codes[:500])).mean(
            axis=0
        )
        scale = np.divide(1, np.sqrt(variances), np.zeros(len(columns)), where=variances > 0)
        points = Nearness(columns, centre, scale)._points(close)
        probes = np.unique(np.linspace(0, len(close) - 1, _PROBES).astype(np.intp))
        lengths = np.einsum("ij,ij->i", points, points)
        squares = (-2 * points[probes]) @ points.T
        squares += lengths
        squares[close.codes[probes, None] != close.codes] = np.inf
        count = min(2 * _LARGEST_CLUMP + 1, len(close))
        squares.partition(count - 1, axis=1)
        # Rows cannot be seen to be closer than the step to which they are rounded.
        least = max(np.square(_finest_steps(some[:500, measured]) * scale).max(), 1e-12)
        squares = np.sort(squares[:, :count], axis=1)[:, 1:] + lengths[probes, None]
        nearest = np.sqrt(squares.clip(least))
        others = np.isfinite(nearest).sum(axis=1)
        nearest, others = nearest[others >= 4], others[others >= 4]
        if not len(others):
            return None
        each, ranks = np.arange(len(others)), np.arange(1, count - 1)
        growth = np.log(nearest[each, others - 1] / nearest[each, others // 2 - 1])
        growth = growth.clip(max(np.median(growth), 0.1))
        powers = ranks * (np.log(2) / growth[:, None]).clip(1.0)
        possible = (ranks < _LARGEST_CLUMP) & (2 * ranks < others[:, None])
        ratios = np.divide(nearest[:, :-1], nearest[:, 1:], np.ones(possible.shape), where=possible)
        # A gap that is no surprise in one row is one if most rows have it at the same rank.
        usual = ((ratios < 0.5).mean(axis=0) > (1 + 0.5 ** np.median(powers, axis=0)) / 2) & (
            len(others) >= 24
        )
        chances = np.where(ratios < 0.5, ratios**powers * ~usual, 1.0)
        last = chances.argmin(axis=1)
        clumped = chances[each, last] < 0.015
        if clumped.sum() < max(_LEAST_CLUMPED * len(probes), 8):
            return None
        inner = np.quantile(nearest[each, last][clumped], 0.9)
        outer = np.median(nearest[each, last + 1][clumped])
        return Nearness(columns, centre, scale / min(3 * inner, np.sqrt(inner * outer)))

    @property
    def _columns(self) -> Ints:
        width = self._spread.X.shape[1]
        return np.arange(0, width, -(-width // _MOST_COLUMNS))

    def _values(self, batch: Batch) -> Floats:
        X = batch.X[:, self._columns].astype(np.float64, copy=False)
        if np.isfinite(X.sum()):
            return X
        there = np.isfinite(X)
        return np.where(there, X, X.sum(axis=0, where=there) / there.sum(axis=0).clip(1))


def collapsed(batch: Batch) -> tuple[Batch, Ints]:
    """One row for each set of copies, with their total weight; and each row's place among those."""
    keys = row_keys(batch)
    firsts, places = first_copies(keys if batch.test is None else keys + batch.test)
    if len(firsts) == len(batch):
        return batch, places
    return replace(
        batch.take(firsts), weights=np.bincount(places, batch.frequencies), index=None
    ), places


def _distinct(batch: Batch, sampling: bool) -> Batch:
    """With how many cases each stands for, as its weight."""
    if batch.weights is not None:
        batch = batch.take(batch.weights > 0)
    return collapsed(Batch(batch.X, batch.codes, None if sampling else batch.weights))[0]


def _distinct_values(X: Floats) -> Ints:
    return np.asarray(1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0))


def _finest_steps(X: Floats) -> Floats:
    steps = np.diff(np.sort(X, axis=0), axis=0)
    return np.asarray(np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf))


def _agreement(X: Floats) -> Floats:
    """By column, the share of the pairs of rows that have the same value."""
    places = np.arange(len(X))[:, None]
    new = np.diff(np.sort(X, axis=0), axis=0, prepend=-np.inf) > 0
    pairs = (places - np.maximum.accumulate(places * new, axis=0)).sum(axis=0)
    return np.asarray(pairs / max(len(X) * (len(X) - 1) / 2, 1))
